//! Keeps a copy of the world's other files in the store, so that a backup or a bucket is a whole world.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path};

use super::world_settings::WorldSettings;
use crate::error::{Error, Result};
use crate::files::FileInfo;
use crate::interchange::luanti::GAME;
use crate::interchange::luanti::database::SETTINGS_FILE;
use crate::interchange::luanti::import::other_files;
use crate::interchange::luanti::live::{Watch, beside};
use crate::interchange::world_folder::{guard_store, portable};
use crate::sync::{create_folders, sync_file, sync_name};
use crate::{Intent, Job, Run, Scope, Snapshot, Store};

/// A larger one is a log or a web map's tiles, and would be stored anew each hour.
const MAX_FILE_BYTES: u64 = 256 << 20;
/// How the name of a database's write-ahead log ends.
const LOG: &str = "-wal";

/// A file that the server changes meanwhile stays as it was stored last. None is locked, so the server never waits.
pub(super) fn store_files(store: &Store, world: &Path, job: &Job) -> Result<()> {
    let (scope, found) = (store.scope("")?, other_files(world).find_files(store, job)?);
    guard_store(store, [], Some(&found), Run::Apply).inspect(|note| log::warn!("{note}"));
    let stored =
        store.snapshot()?.files(&scope)?.into_iter().filter(|file| file.name.starts_with(GAME));
    let mut stored: BTreeMap<_, _> = stored.map(|file| (file.name.clone(), file)).collect();
    let lacks = |name: &Path, cause: &Error| {
        log::warn!("backups of the map will lack {}: {cause}", world.join(name).display())
    };
    found.left_out.iter().for_each(|(name, cause)| lacks(name, cause));
    for (name, _) in &found.files {
        job.step("keeping the world's other files", 0, 0)?;
        let outcome = portable(name).and_then(|own| match is_beside_a_database(world, &own) {
            true => Ok(()),
            false => store_file(store, &scope, &world.join(name), &own, &mut stored, job),
        });
        outcome.or_else(|cause| {
            job.step("keeping the world's other files", 0, 0).map(|()| lacks(name, &cause))
        })?;
    }
    store
        .write_as(&Intent::imported(), |tx| {
            stored.keys().try_for_each(|gone| tx.set_file(&scope, gone, None))
        })
        .map(drop)
}

fn is_beside_a_database(world: &Path, name: &str) -> bool {
    let mut databases = ["-journal", LOG, "-shm"].iter().filter_map(|end| name.strip_suffix(end));
    databases.any(|database| world.join(database).is_file())
}

/// A database is stored together with its write-ahead log, since neither fits the other's earlier state.
/// Takes both out of `stored`.
fn store_file(
    store: &Store,
    scope: &Scope,
    path: &Path,
    own_name: &str,
    stored: &mut BTreeMap<String, FileInfo>,
    job: &Job,
) -> Result<()> {
    let names = ["", LOG].map(|end| format!("{GAME}{own_name}{end}"));
    let is_too_large =
        |path: &Path| path.metadata().is_ok_and(|found| found.len() > MAX_FILE_BYTES);
    if is_too_large(path) || is_too_large(&beside(path, LOG)) {
        return Err(Error::invalid("it has more than 256 MiB"));
    }
    let old = names.each_ref().map(|name| stored.remove(name).map(|file| file.digest));
    let watch = Watch::now(path)?;
    let paths = [Some(path.to_owned()), watch.has_log().then(|| beside(path, LOG))];
    let open = |path: &Path| -> Result<Box<dyn Read>> {
        match own_name == SETTINGS_FILE {
            // An export has its map in SQLite.
            true => Ok(Box::new(io::Cursor::new(WorldSettings(fs::read(path)?).on_sqlite().0))),
            false => Ok(Box::new(File::open(path)?)),
        }
    };
    let mut changes = Vec::new();
    let mut is_steady = watch.is_at_rest();
    for ((name, old), path) in names.iter().zip(old).zip(&paths) {
        let Some(path) = path else {
            changes.extend(old.map(|_| (name, None)));
            continue;
        };
        let digest = blake3::Hasher::new().update_reader(open(path)?)?.finalize();
        if old.is_none_or(|old| digest != old) {
            let staged = store.stage_file()?.read(open(path)?, job)?.finish()?;
            is_steady &= digest == staged.digest();
            changes.push((name, Some(staged)));
        }
    }
    if changes.is_empty() {
        return Ok(());
    }
    if !is_steady || watch.check().is_err() {
        log::info!("{} is being written, and stays as it was last stored", path.display());
        return Ok(());
    }
    let written = store.write_as(&Intent::imported(), |tx| {
        changes.iter().try_for_each(|(name, file)| tx.set_file(scope, name, file.as_ref()))
    });
    written.map(drop)
}

/// For a folder that has only a backup or a recovery. Returns the stored `world.mt`, and writes the other files that are missing.
pub(super) fn put_files_back(store: &Store, world: &Path) -> Result<Option<WorldSettings>> {
    let (snapshot, scope, mut settings) = (store.snapshot()?, store.scope("")?, None);
    // A log comes before its database, and only with it.
    for file in snapshot.files(&scope)?.into_iter().rev() {
        let Some(name) = file.name.strip_prefix(GAME) else { continue };
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(Error::invalid(format_args!(
                "the store names the file {name:?}, which would lie outside the world's folder"
            )));
        }
        let (mut source, path) = (snapshot.open_file(&scope, &file.name)?, world.join(name));
        if name == SETTINGS_FILE {
            source.read_to_end(&mut settings.insert(WorldSettings(Vec::new())).0)?;
        } else if path.symlink_metadata().is_err() && !is_beside_a_database(world, name) {
            write_file(&snapshot, &path, source)?;
        }
    }
    Ok(settings)
}

/// At once and durably, and open to no more users than the snapshot's store is.
pub(super) fn write_file(snapshot: &Snapshot, path: &Path, mut source: impl Read) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    create_folders(folder)?;
    let mut new =
        tempfile::Builder::new().make_in(folder, |path| snapshot.access().create_new(path))?;
    io::copy(&mut source, &mut new)?;
    sync_file(new.as_file())?;
    new.persist(path).map_err(|failure| failure.error)?;
    Ok(sync_name(path)?)
}
