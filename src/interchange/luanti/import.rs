//! The import of a world, in one pass over its database.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::RwLock;

use super::batches::{Rows, Sorter};
use super::convert::Converter;
use super::database::{MAP_FILE, MapReader, SET_ASIDE_MAP};
use super::details::ImportDetails;
use super::nodes::{NODES, NODES_FILE, Nodes};
use super::writer::Writer;
use super::{CHANNELS, GAME, VAULT_FILE, is_solid};
use crate::error::Result;
use crate::importing::{ImportOptions, Imported};
use crate::interchange::LUANTI_SCHEMA;
use crate::interchange::incoming::declare_channel;
use crate::interchange::left_out::remember_unreadable;
use crate::interchange::pipeline::in_order;
use crate::interchange::replacing::{Commits, set_setting, stand_in};
use crate::interchange::world_files::Keeper;
use crate::interchange::world_folder::{WorldFolder, guard_store};
use crate::limits::check_limit;
use crate::{ChannelKind, Job, Run, Scope, Store};

/// Fewer are done sooner than a save is.
const FEWEST_BLOCKS_BESIDE_A_SAVE: u64 = 2048;

/// The list that our mod has written, if the world has one.
fn take_nodes(
    commits: &mut Commits<'_>,
    scope: &Scope,
    world: Option<&Path>,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let is_no_link = |file: &PathBuf| file.symlink_metadata().is_ok_and(|found| found.is_file());
    let Some(file) = world.map(|world| world.join(NODES_FILE)).filter(is_no_link) else {
        return Ok(());
    };
    let read = || {
        let list = fs::read(&file)?;
        check_limit!(MAX_BLOB_BYTES, "its size", list.len())?;
        Nodes::default().add(&list).map(|_| list)
    };
    match read() {
        Ok(list) => set_setting(commits, scope, NODES, Some(&list))?,
        Err(error) => warnings.push(format!("{} is not used: {error}.", file.display())),
    }
    Ok(())
}

/// Imports a world's folder or its `map.sqlite`, so that [`export`](super::export()) can give it back.
///
/// A map block becomes the chunk at the same coordinate, with a type for each node name, the
/// channels `param1` and `param2`, metadata and timers as voxel state, and objects as records. What
/// cannot be read is listed in the result, and the rest is imported.
///
/// ```no_run
/// use chunkvault::importing::ImportOptions;
/// use chunkvault::{Job, Run, Store, luanti};
///
/// let (store, options) = (Store::open("world.vault")?, ImportOptions::new());
/// let done = luanti::import(&store, "worlds/myworld", &options, Run::Apply, &Job::new())?;
/// println!("{} blocks, {} unreadable", done.chunks, done.unreadable_count);
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// `InvalidInput` if there is no map in SQLite there. `InUse` if a server has the world, or the map changes
/// meanwhile; the map is never locked, so that server comes to no harm. `Cancelled`, and those of [`Store::write`].
pub fn import(
    store: &Store,
    source: impl AsRef<Path>,
    options: &ImportOptions,
    run: Run,
    job: &Job,
) -> Result<Imported<ImportDetails>> {
    options.refuse_a_shift()?;
    let (source, scope_key) = (source.as_ref(), &*options.scope_key);
    let map = MapReader::open(source)
        .map_err(|error| error.within(format_args!("the Luanti world {}", source.display())))?;
    let files =
        map.world.as_deref().map(|root| other_files(root).find_files(store, job)).transpose()?;
    let guarded = guard_store(store, [&*map.file], files.as_ref(), run);
    let empty = stand_in(store, scope_key, run)?;
    let store = empty.as_ref().unwrap_or(store);
    let (scope, mut commits) = (&store.scope(scope_key)?, Commits::of_chunks(store, options, run));
    set_setting(&mut commits, scope, LUANTI_SCHEMA, Some(map.schema.columns().as_bytes()))?;
    commits.write(|_, tx, _| tx.note_generator(scope))?;
    let mut declare =
        |name| declare_channel(&mut commits, scope, name, ChannelKind::Authored, 0_u8);
    let channels = [declare(CHANNELS[0])?, declare(CHANNELS[1])?];
    let converter = Converter { scope, channels, types: RwLock::default() };
    let mut writer = Writer::new(commits, &converter, &map.file)?;
    let total = map.estimate_count();
    let produce = |hand_over: &mut dyn FnMut(Rows) -> Result<()>| {
        let (mut sorter, mut done) = (Sorter::default(), 0);
        let mut hand_over = |rows: Rows| {
            job.step("importing", done.min(total), total)?;
            map.watch.check()?;
            done += (rows.blocks.len() + rows.faults.len()) as u64;
            hand_over(rows)
        };
        map.each(|row| sorter.push(row, &mut hand_over))?;
        sorter.finish(&mut hand_over).and_then(|()| job.step("importing", total, total))
    };
    // Saving goes in ever smaller steps towards the end, so that little is left for after it.
    let mut save_with_left = total / 2;
    let write = |batch| {
        let spent = writer.write(batch)?;
        let left = total.saturating_sub(writer.report.chunks);
        if run == Run::Apply && (FEWEST_BLOCKS_BESIDE_A_SAVE..=save_with_left).contains(&left) {
            // A wait starts the save, although it gives up at once.
            let _ = store.write(|_| Ok(()))?.wait_durable_for(Duration::ZERO);
            save_with_left = left / 2;
        }
        Ok(spent)
    };
    in_order(options.threads, produce, |rows| converter.convert(rows), write)?;

    let Writer { mut commits, mut report, .. } = writer;
    report.warnings = map.warnings;
    report.notes.extend(guarded);
    let folder = map.file.parent().unwrap_or(source);
    remember_unreadable(&mut commits, scope, GAME, &report, folder, None)?;
    if let Some(files) = files {
        let keeper = Keeper { commits: &mut commits, scope, game: GAME, which: options.files, job };
        report.details.files = keeper.keep(files, &mut report)?;
    }
    take_nodes(&mut commits, scope, map.world.as_deref(), &mut report.warnings)?;
    map.watch.check()?;
    report.details.names =
        converter.types.read().keys().filter(|name| is_solid(name)).count() as u64;
    report.scopes.push(scope_key.into());
    report.add_commits(commits);
    Ok(report)
}

/// All but the map, in whichever form, and with whatever lies beside that.
pub(super) fn other_files(root: &Path) -> WorldFolder<'_> {
    let names = root.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let is_of_a_map = |name: &str| {
        ["", "-journal", "-wal", "-shm"].iter().any(|end| name.strip_prefix(MAP_FILE) == Some(end))
            || name.starts_with(SET_ASIDE_MAP)
            || name.starts_with(VAULT_FILE)
    };
    let passed_over =
        names.filter(|name| name.to_str().is_some_and(is_of_a_map)).map(PathBuf::from).collect();
    WorldFolder { root, starts: vec![PathBuf::new()], passed_over }
}
