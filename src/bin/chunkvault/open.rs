//! Opening stores, scopes and output files, with advice where that fails.

use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::path::Path;
use std::time::Duration;

use chunkvault::{ErrorKind, Options, Run, Scope, Snapshot, Store};

use crate::console::{Console, Failure, Outcome, fail};

/// A tool's work is one pass, which a large cache would not speed up.
const MEMORY_BYTES: usize = 96 << 20;
const SUGGESTIONS: usize = 5;
const STORE_MAGIC: &[u8] = b"redb\x1a";

pub fn options(console: &Console) -> Options {
    Options::new().pass_host_flags().memory_budget(MEMORY_BYTES).job(&console.job)
}

/// Opens read-only, at the revision that the file has now.
pub fn to_read(console: &Console, path: &Path) -> Outcome<Store> {
    with(&options(console).read_only().save_interval(Duration::from_secs(1 << 30)), path)
}

pub fn to_write(console: &Console, path: &Path) -> Outcome<Store> {
    with(&options(console).create(false), path)
}

pub fn to_write_or_create(console: &Console, path: &Path) -> Outcome<Store> {
    with(&options(console), path)
}

/// A dry run changes no byte of the file, and works beside a server.
pub fn to_run(console: &Console, path: &Path, apply: bool) -> Outcome<(Store, Run)> {
    match apply {
        true => Ok((to_write(console, path)?, Run::Apply)),
        false => Ok((with(&options(console).scratch(), path)?, Run::Dry)),
    }
}

pub fn with(options: &Options, path: &Path) -> Outcome<Store> {
    options.open(path).map_err(advise)
}

pub fn advise(error: chunkvault::Error) -> Failure {
    match error.kind() {
        ErrorKind::NotFound if error.to_string().ends_with("no such store") => {
            Failure::Message(format!(
                "{error}; check the path, or make one with `chunkvault import` or `chunkvault demo`"
            ))
        }
        ErrorKind::NotAStore => {
            Failure::Message(format!("{error}; check the order of the arguments with --help"))
        }
        _ => error.into(),
    }
}

pub fn scope(snapshot: &Snapshot, key: &str) -> Outcome<Scope> {
    if let Some(scope) = snapshot.find_scope(key)? {
        return Ok(scope);
    }
    let mut keys: Vec<String> =
        snapshot.scopes().flatten().map(|scope| scope.key().to_owned()).collect();
    keys.sort_by_cached_key(|other| {
        (other.is_empty(), strsim::levenshtein(&other.to_lowercase(), &key.to_lowercase()))
    });
    let nearest: Vec<String> =
        keys.iter().take(SUGGESTIONS).map(|key| format!("{key:?}")).collect();
    fail(format_args!(
        "there is no scope {key:?}; the nearest are {} (`chunkvault scope STORE list` shows all)",
        nearest.join(", ")
    ))
}

pub fn is_store(path: &Path) -> bool {
    let mut start = [0; STORE_MAGIC.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == STORE_MAGIC
}

/// Writes a file that gets its name only when it is whole, and never in place of a store.
pub fn write_file<T>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> chunkvault::Result<T>,
) -> Outcome<T> {
    if is_store(path) {
        return fail(format_args!(
            "{} is a store, and is not overwritten; choose another output file",
            path.display()
        ));
    }
    let write_to = |file: &File| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        Ok::<_, Failure>(write(&mut out).and_then(|value| Ok(out.flush().map(|()| value)?))?)
    };
    let named = |error: std::io::Error| Failure::from(error).within(path.display());
    // A device, a pipe or a link is written through, not replaced.
    if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
        return write_to(&File::create(path).map_err(named)?);
    }
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let file = tempfile::Builder::new()
        .suffix(".partial")
        .make_in(folder, |path| File::create_new(path))
        .map_err(named)?;
    let value = write_to(file.as_file())?;
    file.persist(path).map(|_| value).map_err(|failure| named(failure.error))
}
