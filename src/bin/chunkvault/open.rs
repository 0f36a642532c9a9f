//! Opening stores, scopes and output files, with advice where that fails.

use std::error::Error as _;
use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::path::Path;
use std::time::Duration;

use chunkvault::save_points::SavePoint;
use chunkvault::{ErrorKind, Options, Run, Scope, Snapshot, Store};

use crate::console::{Console, Failure, Outcome, fail};
use crate::modes::Access;
use crate::sync::{sync_file, sync_name};
use crate::values;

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

/// As [`to_write_or_create`]. A store that it makes is open to no more users than `source` is.
pub fn to_copy_into(console: &Console, path: &Path, source: &Path) -> Outcome<Store> {
    if !path.exists() {
        to_write_or_create(console, path)?.close()?;
        Access::of(source).narrow(&File::open(path)?);
    }
    to_write(console, path)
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
    // Only a missing file has the system's error behind it.
    let is_from_system = error.source().is_some_and(|source| source.is::<std::io::Error>());
    match error.kind() {
        ErrorKind::NotFound if is_from_system => Failure::Message(format!(
            "{error}; check the path, or make one with `chunkvault import` or `chunkvault demo`"
        )),
        ErrorKind::NotAStore => {
            Failure::Message(format!("{error}; check the order of the arguments with --help"))
        }
        _ => error.into(),
    }
}

/// The present, or the save point that `--as-of` names.
pub fn snapshot(console: &Console, store: &Store) -> Outcome<Snapshot> {
    let present = store.snapshot()?;
    match &console.as_of {
        Some(moment) => Ok(present.as_of(&save_point(&present, moment)?.name)?),
        None => Ok(present),
    }
}

pub fn refuse_the_past(console: &Console) -> Outcome<()> {
    match console.as_of {
        Some(_) => fail(
            "--as-of is only for reading a store; `backup --as-of` makes a store of a save point",
        ),
        None => Ok(()),
    }
}

/// The one with that name, or else the latest up to that time.
pub fn save_point(present: &Snapshot, moment: &str) -> Outcome<SavePoint> {
    let (points, time) = (present.save_points()?, values::end_time(moment).ok());
    let named = points.iter().find(|point| point.name == moment);
    let earlier =
        points.iter().filter(|point| Some(point.time) <= time).max_by_key(|point| point.time);
    let advice = "`chunkvault savepoint STORE list` shows all";
    match (named.or(earlier), time) {
        (Some(point), _) => Ok(point.clone()),
        (None, Some(time)) => {
            fail(format_args!("there is no save point up to {}; {advice}", values::show_time(time)))
        }
        (None, None) => fail(format_args!("there is no save point {moment:?}; {advice}")),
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

/// Writes a file that gets its name only when it is whole, and never in place of a store. It is open
/// to no more users than the store at `source` is.
pub fn write_file<T>(
    console: &Console,
    source: &Path,
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> chunkvault::Result<T>,
) -> Outcome<T> {
    let logged_for = path.to_str().and_then(|path| path.strip_suffix("-log"));
    if is_store(path) || logged_for.is_some_and(|store| is_store(store.as_ref())) {
        return fail(format_args!(
            "{} is a store or its log, and is not overwritten; choose another output file",
            path.display()
        ));
    }
    let write_to = |out: &mut dyn Write| {
        let value = write(out)?;
        out.flush()?;
        Ok::<_, Failure>(value)
    };
    let named = |error: std::io::Error| Failure::from(error).within(path.display());
    let access = Access::of(source);
    // A device, a pipe or a link is written through, not replaced.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return write_to(&mut console.pipe(path.into()).map_err(named)?);
    }
    if path.is_symlink() {
        let file = File::create(path).map_err(named)?;
        access.narrow(&file);
        let value = write_to(&mut BufWriter::with_capacity(1 << 16, &file))?;
        sync_file(&file).and_then(|()| sync_name(&path.canonicalize()?)).map_err(named)?;
        return Ok(value);
    }
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let file = tempfile::Builder::new()
        .suffix(".partial")
        .make_in(folder, |path| access.create_new(path))
        .map_err(named)?;
    let value = write_to(&mut BufWriter::with_capacity(1 << 16, file.as_file()))?;
    sync_file(file.as_file()).map_err(named)?;
    file.persist(path).map_err(|failure| named(failure.error))?;
    sync_name(path).map(|()| value).map_err(named)
}
