//! The import of a world, in one pass over its database.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use parking_lot::RwLock;

use super::batches::{Rows, Sorter};
use super::convert::{Batch, Converter, Decoded, Prepared};
use super::database::{MAP_FILE, MapReader};
use super::objects::SAVED_BY;
use super::{AIR, CHANNELS, FILES, is_solid};
use crate::error::{Error, Result};
use crate::interchange::LUANTI_SCHEMA;
use crate::interchange::incoming::{declare_channel, write_record};
use crate::interchange::naming::Naming;
use crate::interchange::pipeline::in_order;
use crate::interchange::replacing::{Commits, Tally, stand_in};
use crate::interchange::world_files::{self, WorldFolder};
use crate::{Area, ChannelKind, Coord, Job, Replaced, Run, Scope, Store, Transaction};

const MAX_LISTED_UNREADABLE: usize = 10_000;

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
    let (mut naming, mut report) = (Naming::new(&commits, scope, AIR)?, Imported::default());
    let had_records = store.snapshot()?.scope_info(scope.root())?.records > 0;
    commits.note_if_empty(scope)?;

    let produce = |hand_over: &mut dyn FnMut(Rows) -> Result<()>| {
        let (mut sorter, mut done, total) = (Sorter::default(), 0, map.estimate_count());
        let mut hand_over = |rows: Rows| {
            job.step("importing", done.min(total), total)?;
            done += (rows.blocks.len() + rows.faults.len()) as u64;
            hand_over(rows)
        };
        map.each(|row| sorter.push(row, &mut hand_over))?;
        sorter.finish(&mut hand_over).and_then(|()| job.step("importing", total, total))
    };
    let mut written = BlockSet::default();
    let take = |Batch { distinct, blocks, faults }| {
        faults.into_iter().for_each(|fault| report.note_fault(fault, &map.file));
        let mut ready = Vec::with_capacity(distinct.len());
        for decoded in distinct {
            let prepared = match decoded {
                Ok(Decoded::Waiting(at, block)) => {
                    if !converter.has_types_for(&block) {
                        let names = block.names.iter().map(|(_, name)| name.as_str());
                        let types = naming.assign(&mut commits, names)?;
                        converter.types.write().extend(types);
                    }
                    converter.prepare(at, *block)
                }
                Ok(Decoded::Ready(prepared)) => Ok(prepared),
                Err(error) => Err(error),
            };
            ready.push(prepared);
        }
        let mut sound = Vec::with_capacity(blocks.len());
        for (at, index) in blocks {
            match &ready[index] {
                Err(error) => report.note_fault(at_block(error, at), &map.file),
                Ok(block) => {
                    report.count(at, block, &map.file);
                    sound.push((at, block, written.insert(at)));
                }
            }
        }
        commits.write(|commits, tx, tally| {
            let is_empty = commits.has_only_our_chunks(tx);
            tx.drafts.reserve(sound.len());
            sound.iter().try_for_each(|&(at, block, is_first)| {
                write_block(tx, scope, at, block, is_empty && is_first, had_records, tally)
            })
        })
    };
    in_order(threads, produce, |rows| converter.convert(rows), take)?;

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

/// A bit for each block, in cubes of 8³. A table without its primary key can have a block twice.
#[derive(Default)]
struct BlockSet(HashMap<Coord, [u64; 8]>);

impl BlockSet {
    /// Returns whether it is new.
    fn insert(&mut self, at @ [x, y, z]: Coord) -> bool {
        let word = &mut self.0.entry(at.map(|axis| axis >> 3)).or_default()[(z & 7) as usize];
        let bit = 1 << ((x & 7) + 8 * (y & 7));
        std::mem::replace(word, *word | bit) & bit == 0
    }
}

fn at_block(error: &Error, [x, y, z]: Coord) -> Error {
    error.clone().within(format_args!("block {x},{y},{z}"))
}

impl Imported {
    fn count(&mut self, at: Coord, block: &Prepared<'_>, file: &Path) {
        self.chunks += 1;
        self.nodes += block.solid;
        self.nodes_with_state += block.chunk.overrides.len() as u64;
        self.objects += block.records.len() as u64;
        block.faults.iter().for_each(|fault| self.note_fault(at_block(fault, at), file));
    }

    fn note_fault(&mut self, fault: Error, file: &Path) {
        self.unreadable_count += 1;
        if self.unreadable.len() < MAX_LISTED_UNREADABLE {
            self.unreadable.push(fault.within(file.display()));
        }
    }
}

fn write_block(
    tx: &mut Transaction<'_>,
    scope: &Scope,
    at: Coord,
    block: &Prepared<'_>,
    is_empty: bool,
    had_records: bool,
    tally: &mut Tally,
) -> Result<()> {
    if is_empty {
        block.chunk.create(tx, scope, at, tally)?;
    } else {
        let old = tx.chunk(scope, at)?;
        block.chunk.write(tx, scope, at, old.as_ref(), tally)?;
    }
    if had_records {
        for old in tx.snapshot().records_in_area(scope, Area::new(at, at)) {
            let old = old?;
            let is_gone =
                old.saved_by == SAVED_BY && block.records.iter().all(|new| new.key != old.key);
            if is_gone && tx.cargo_of(&old.key)?.is_empty() {
                tx.discard_record(&old.key)?;
                tally.replaced.records += 1;
            }
        }
    }
    block.records.iter().try_for_each(|record| write_record(tx, record, tally))
}
