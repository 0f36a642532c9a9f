//! Moving a world's map into a store, and out again.
//!
//! `world.mt` says which map is the world's, and is replaced last. So however either is broken off, the
//! world starts on one whole map. No map is ever deleted.

use std::fs;
use std::path::{Path, PathBuf};

use super::blocks_in::furnish;
use super::blocks_out::BlocksOut;
use super::guarding::guard_early_edits;
use super::save::LiveMap;
use super::world_files::put_files_back;
use super::world_settings::{Backend, WorldSettings};
use crate::error::{Error, ErrorKind, Result};
use crate::importing::{Exported, ImportOptions};
use crate::interchange::luanti::block::Block;
use crate::interchange::luanti::database::{MAP_FILE, MapReader, SET_ASIDE_MAP, UNREADABLE_REST};
use crate::interchange::luanti::live::beside;
use crate::interchange::luanti::own_files::NEW_SETTINGS;
use crate::interchange::luanti::{VAULT_FILE, export, import};
use crate::maintenance::Packing;
use crate::sync::{create_folders, sync_name};
use crate::{Job, Options, Run, Store};

const SET_ASIDE_VAULT: &str = "map.vault.old";

/// Afterwards the world's map is the store's.
pub(super) fn open_world(
    world: &Path,
    new_game: Option<&str>,
    options: &Options,
    job: &Job,
) -> Result<Store> {
    let (vault, mut settings) = (world.join(VAULT_FILE), WorldSettings::read(world)?);
    let backend = settings.as_ref().map_or(Ok(Backend::Sqlite), WorldSettings::backend)?;
    let has_sqlite = backend == Backend::Sqlite
        && world.join(MAP_FILE).metadata().is_ok_and(|found| found.len() > 0);
    if backend == Backend::Vault && !vault.try_exists()? {
        return Err(Error::not_found("its map.vault is missing; put a backup or a recovery there"));
    }
    let no_game =
        || Error::not_found("it has no world.mt; for a new world, give the server --gameid");
    let new_settings = || {
        new_game
            .map(|game| WorldSettings(NEW_SETTINGS.replacen("minetest", game, 1).into()))
            .ok_or_else(no_game)
    };
    if settings.is_none() && (has_sqlite || !vault.try_exists()?) {
        settings = Some(new_settings()?);
        create_folders(world)?;
    }
    if has_sqlite {
        take_in(world, options, job)?;
    }
    let store = options.open(&vault)?;
    furnish(&store).map_err(|error| error.within(VAULT_FILE))?;
    let settings = match settings {
        Some(settings) => settings,
        None => put_files_back(&store, world)?.map_or_else(new_settings, Ok)?,
    };
    store.flush()?;
    settings.on_the_vault(None).write(world)?;
    Ok(store)
}

fn take_in(world: &Path, options: &Options, job: &Job) -> Result<()> {
    let (partial, mut options) = (beside(&world.join(VAULT_FILE), ".partial"), options.clone());
    options.bucket = None;
    for left in [&partial, &world.join(VAULT_FILE)] {
        match options.clone().create(false).open(left) {
            Err(error) if error.kind() == ErrorKind::InUse => return Err(error),
            _ => {}
        }
    }
    remove_store(&partial)?;
    let store = options.open(&partial)?;
    let outcome = import_and_check(&store, world, job).and(store.close());
    outcome.inspect_err(|_| _ = remove_store(&partial))?;
    if let Some(kept) = set_aside(&world.join(VAULT_FILE), SET_ASIDE_VAULT, &["-log"])? {
        log::warn!(
            "the world was on map.sqlite, so an earlier map.vault is now {}",
            kept.display()
        );
    }
    fs::rename(&partial, world.join(VAULT_FILE))?;
    Ok(sync_name(&partial)?)
}

fn remove_store(path: &Path) -> Result<()> {
    let files = ["", "-log", ".compacting.partial"].map(|ending| beside(path, ending));
    Ok(files.iter().filter(|file| file.exists()).try_for_each(fs::remove_file)?)
}

/// Gives a file, and those beside it, a name that is free.
fn set_aside(file: &Path, name: &str, companions: &[&str]) -> Result<Option<PathBuf>> {
    let numbered = |number: u32| {
        file.with_file_name(if number == 1 { name.into() } else { format!("{name}{number}") })
    };
    let Some(kept) =
        (1..).map(numbered).find(|kept| kept.symlink_metadata().is_err()).filter(|_| file.exists())
    else {
        return Ok(None);
    };
    for ending in [""].iter().chain(companions).filter(|ending| beside(file, ending).exists()) {
        fs::rename(beside(file, ending), beside(&kept, ending))?;
    }
    Ok(Some(kept))
}

/// Whether the server gets from `served` all that `original` had.
fn has_same_content(original: &[u8], served: &[u8]) -> bool {
    let canonical = |bytes| {
        let block =
            Block::decode(bytes).ok().filter(|block| block.fault.is_none() && !block.has_more)?;
        block.into_canonical().ok()
    };
    original == served
        || canonical(original).is_some_and(|original| Some(original) == canonical(served))
}

/// Reads each block back as the server will. One that the import could not take whole is kept as it came.
fn import_and_check(store: &Store, world: &Path, job: &Job) -> Result<()> {
    import(
        store,
        world.join(MAP_FILE),
        &ImportOptions::new().without_private_files(),
        Run::Apply,
        job,
    )?;
    furnish(store)?;
    let (source, mut served, mut map) = (
        MapReader::open(&world.join(MAP_FILE))?,
        BlocksOut::new(store)?,
        LiveMap::new(store, world.into())?,
    );
    map.keeps_history = false;
    let (total, mut checked) = (source.estimate_count(), 0);
    source.each(|row| {
        job.step("checking the import", checked, total)?;
        checked += 1;
        let (at, original) = match row {
            Ok(block) => block,
            Err(fault) if fault.to_string().starts_with(UNREADABLE_REST) => {
                return Err(fault.within(MAP_FILE));
            }
            // The server could not load it either.
            Err(fault) => {
                log::warn!("{MAP_FILE}: {fault}");
                return Ok(());
            }
        };
        let mut is_served = || {
            Ok::<_, Error>(served.read(at)?.is_some_and(|block| has_same_content(original, &block)))
        };
        if !is_served()? {
            map.transact(|blocks| blocks.put(at, Some(original)).map(|()| true))?;
            if !is_served()? {
                return Err(Error::damaged(format_args!(
                    "block {at:?} does not come back as it went in; the world stays on SQLite"
                )));
            }
        }
        Ok(())
    })?;
    source.watch.check()?;
    log::info!("{}: imported and checked {checked} blocks", world.display());
    store.compact(Packing::Unchanged, job)
}

/// Puts a [live world](super::LiveWorld) back on `map.sqlite`, with all that was played since. The earlier `map.sqlite` and the store stay
/// in the folder, with `.old` added to their names.
///
/// # Errors
/// `InUse` while it is served. `InvalidInput` if it is not on a store. Those of [`export`](crate::luanti::export()).
pub fn leave(world: impl AsRef<Path>, options: &Options, job: &Job) -> Result<Exported> {
    let world = world.as_ref();
    let leave = || {
        let settings =
            WorldSettings::read(world)?.ok_or_else(|| Error::not_found("it has no world.mt"))?;
        if settings.backend()? == Backend::Sqlite {
            return Err(Error::invalid("it is on map.sqlite already"));
        }
        let store = options.clone().create(false).open(world.join(VAULT_FILE))?;
        LiveMap::new(&store, world.into())?.finish_large_save()?;
        guard_early_edits(&store, world)?;
        let workshop = beside(&world.join(VAULT_FILE), ".leaving");
        if workshop.exists() {
            fs::remove_dir_all(&workshop)?;
        }
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let exported = export(&store.snapshot()?, &store.scope("")?, &workshop, threads, job)?;
        set_aside(&world.join(MAP_FILE), SET_ASIDE_MAP, &["-journal", "-wal", "-shm"])?;
        fs::rename(workshop.join(MAP_FILE), world.join(MAP_FILE))?;
        sync_name(&world.join(MAP_FILE))?;
        settings.on_sqlite().write(world)?;
        store.close()?;
        set_aside(&world.join(VAULT_FILE), SET_ASIDE_VAULT, &["-log"])?;
        fs::remove_dir_all(&workshop)?;
        Ok(exported)
    };
    leave()
        .map_err(|error: Error| error.within(format_args!("the Luanti world {}", world.display())))
}
