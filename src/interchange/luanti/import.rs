//! The import of a world, in one pass over its database.

use std::path::{Path, PathBuf};

use parking_lot::RwLock;

use super::batches::{Rows, Sorter};
use super::convert::Converter;
use super::database::{MAP_FILE, MapReader};
use super::writer::Writer;
use super::{CHANNELS, FILES, is_solid};
use crate::error::{Error, Result};
use crate::importing::Replaced;
use crate::interchange::LUANTI_SCHEMA;
use crate::interchange::incoming::declare_channel;
use crate::interchange::pipeline::in_order;
use crate::interchange::replacing::{Commits, stand_in};
use crate::interchange::world_files::{self, WorldFolder};
use crate::{ChannelKind, Job, Run, Store};

/// Fewer are done sooner than a save is.
const FEWEST_BLOCKS_BESIDE_A_SAVE: u64 = 2048;

/// What an import of a Luanti world did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Imported {
    /// Map blocks, each now a chunk.
    pub chunks: u64,
    /// Nodes other than `air` and `ignore`.
    pub nodes: u64,
    /// Their distinct names.
    pub names: u64,
    /// Nodes with metadata or a timer, which are now their voxel's state.
    pub nodes_with_state: u64,
    /// Objects, each now a record.
    pub objects: u64,
    /// The files that were kept as they are, such as `world.mt`.
    pub files: u64,
    /// What was not read, in sentences for people.
    pub warnings: Vec<String>,
    /// What was there before, and is now changed or gone.
    pub replaced: Replaced,
    /// How many blocks, or parts of one, could not be imported.
    pub unreadable_count: u64,
    /// The first 10,000 of them, each named in its message.
    pub unreadable: Vec<Error>,
}

/// Imports a world's folder or its `map.sqlite` into a scope, which is made if need be.
///
/// A map block becomes the chunk at the same coordinate, with a type for each node name, the
/// channels `param1` and `param2`, metadata and timers as voxel state, and objects as records. What
/// cannot be read is listed in the result, and the rest is imported. A commit that replaces anything
/// is recorded, with the cause `import`. `threads` decode at once.
///
/// ```no_run
/// use chunkvault::{Job, Run, Store, luanti};
///
/// let store = Store::open("world.vault")?;
/// let done = luanti::import(&store, "worlds/myworld", "", 4, Run::Apply, &Job::new())?;
/// println!("{} blocks, {} unreadable", done.chunks, done.unreadable_count);
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// `InvalidInput` if there is no map in SQLite there. `InUse` while a server is saving it.
/// `Cancelled`, and those of [`Store::write`].
pub fn import(
    store: &Store,
    source: impl AsRef<Path>,
    scope_key: &str,
    threads: usize,
    run: Run,
    job: &Job,
) -> Result<Imported> {
    let source = source.as_ref();
    let map = MapReader::open(source)
        .map_err(|error| error.within(format_args!("the Luanti world {}", source.display())))?;
    let empty = if run == Run::Dry { stand_in(store, scope_key)? } else { None };
    let store = empty.as_ref().unwrap_or(store);
    let (scope, mut commits) = (&store.scope(scope_key)?, Commits::new(store, run));
    world_files::set(&mut commits, scope, LUANTI_SCHEMA, Some(map.schema.columns().as_bytes()))?;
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
        if (FEWEST_BLOCKS_BESIDE_A_SAVE..=save_with_left).contains(&left) {
            store.core.engine.hasten_bulk_save();
            save_with_left = left / 2;
        }
        Ok(spent)
    };
    in_order(threads, produce, |rows| converter.convert(rows), write)?;

    let Writer { mut commits, mut report, .. } = writer;
    report.warnings = map.warnings;
    if let Some(root) = &map.world {
        let passed_over =
            ["", "-journal", "-wal", "-shm"].map(|end| format!("{MAP_FILE}{end}").into());
        let folder =
            WorldFolder { root, starts: vec![PathBuf::new()], passed_over: passed_over.into() };
        report.files = folder.keep(&mut commits, scope, FILES, &mut report.warnings, job)?;
    }
    report.names = converter.types.read().keys().filter(|name| is_solid(name)).count() as u64;
    Ok(Imported { replaced: commits.replaced, ..report })
}
