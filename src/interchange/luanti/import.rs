//! The import of a world, in one pass over its database.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use parking_lot::RwLock;

use super::block::Block;
use super::database::{MAP_FILE, MapReader};
use super::objects::SAVED_BY;
use super::{AIR, CHANNELS, FILES, IGNORE};
use crate::error::{Error, Result};
use crate::interchange::LUANTI_SCHEMA;
use crate::interchange::incoming::{Incoming, declare_channel, write_record};
use crate::interchange::naming::Naming;
use crate::interchange::pipeline::in_order;
use crate::interchange::replacing::{Commits, Tally, stand_in};
use crate::interchange::world_files::{self, WorldFolder};
use crate::limits::check_limit;
use crate::page::position_of;
use crate::store::AnyChannel;
use crate::{
    Area, ChannelKind, Coord, Job, Override, PAGE_BYTES, Page, Record, Replaced, Run, Scope, Store,
    Transaction, Voxel,
};

/// A thread is handed this many blocks at a time, or fewer if they are large. They make one commit.
const BATCH_BLOCKS: usize = 64;
const BATCH_BYTES: usize = 1 << 16;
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

    let produce = |hand_over: &mut dyn FnMut(Vec<_>) -> Result<()>| {
        let (mut batch, mut bytes, mut done, total) = (Vec::new(), 0, 0, map.estimate_count());
        map.each(|row| {
            bytes += row.as_ref().map_or(0, |(_, data)| data.len());
            batch.push(row.map(|(at, data)| (at, Vec::from(data))));
            if batch.len() >= BATCH_BLOCKS || bytes >= BATCH_BYTES {
                (done, bytes) = (done + batch.len() as u64, 0);
                job.step("importing", done, total)?;
                hand_over(std::mem::take(&mut batch))?;
            }
            Ok(())
        })?;
        job.step("importing", total, total).and_then(|()| hand_over(batch))
    };
    let decode = |batch: Vec<_>| Vec::from_iter(batch.into_iter().map(|row| converter.decode(row)));
    in_order(threads, produce, decode, |batch| {
        let mut ready = Vec::with_capacity(batch.len());
        for decoded in batch {
            let prepared = match decoded {
                Ok(Decoded::Waiting(at, block)) => {
                    let names = block.names.iter().map(|(_, name)| name.as_str());
                    let types = naming.assign(&mut commits, names)?;
                    converter.types.write().extend(types);
                    converter.prepare(at, block)
                }
                Ok(Decoded::Ready(prepared)) => Ok(prepared),
                Err(error) => Err(error),
            };
            report.count(&prepared, &map.file);
            ready.extend(prepared);
        }
        commits.write(|commits, tx, tally| {
            let is_empty = commits.has_only_our_chunks(tx);
            ready.iter().try_for_each(|block| block.write(tx, scope, is_empty, had_records, tally))
        })
    })?;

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

fn is_solid(name: &str) -> bool {
    name != AIR && name != IGNORE
}

impl Imported {
    fn count(&mut self, block: &Result<Prepared>, file: &Path) {
        if let Ok(block) = block {
            self.chunks += 1;
            self.nodes += block.solid;
            self.nodes_with_state += block.chunk.overrides.len() as u64;
            self.objects += block.records.len() as u64;
        }
        for fault in block.as_ref().map_or_else(std::slice::from_ref, |block| &block.faults) {
            self.unreadable_count += 1;
            if self.unreadable.len() < MAX_LISTED_UNREADABLE {
                self.unreadable.push(fault.clone().within(file.display()));
            }
        }
    }
}

struct Converter<'a> {
    scope: &'a Scope,
    /// `None` in a dry run, where the scope does not have them yet.
    channels: [Option<AnyChannel>; 2],
    /// Only the writing thread adds to it, so the types do not depend on which thread is faster.
    types: RwLock<HashMap<String, u16>>,
}

enum Decoded {
    Ready(Prepared),
    /// It has a name that has no type yet.
    Waiting(Coord, Block),
}

struct Prepared {
    at: Coord,
    chunk: Incoming,
    records: Vec<Record>,
    solid: u64,
    faults: Vec<Error>,
}

fn at_block(error: Error, [x, y, z]: Coord) -> Error {
    error.within(format_args!("block {x},{y},{z}"))
}

impl Converter<'_> {
    fn decode(&self, row: Result<(Coord, Vec<u8>)>) -> Result<Decoded> {
        let (at, data) = row?;
        let block = Block::decode(&data).map_err(|error| at_block(error, at))?;
        let types = self.types.read();
        let is_known = block.names.iter().all(|(_, name)| types.contains_key(name));
        drop(types);
        if is_known {
            self.prepare(at, block).map(Decoded::Ready)
        } else {
            Ok(Decoded::Waiting(at, block))
        }
    }

    fn prepare(&self, at: Coord, block: Block) -> Result<Prepared> {
        let (page, solid) = self.page(&block).map_err(|error| at_block(error, at))?;
        let (mut overrides, mut records, mut faults) =
            (Vec::new(), Vec::new(), Vec::from_iter(block.fault));
        for (index, state) in block.states {
            let (index, state) = (usize::from(index), state.encode());
            match check_limit!(MAX_VOXEL_STATE_BYTES, "its size", state.len()) {
                Ok(()) => {
                    let voxel = Voxel::with_state(page.types().get(index).cast_signed(), state);
                    overrides.push((position_of(index), Override::new(voxel)));
                }
                Err(error) => faults.push(error.within("a node's metadata is left out")),
            }
        }
        for (index, object) in block.objects.iter().enumerate() {
            records.push(
                object.to_record(self.scope, at, index).map_err(|error| at_block(error, at))?,
            );
        }
        let channels = self.channels.iter().zip(block.params);
        let channels =
            channels.filter_map(|(channel, page)| Some((channel.clone()?, page))).collect();
        let chunk = Incoming {
            page: Some(page),
            overrides,
            state: Some(block.header.to_state()),
            channels,
        };
        let faults = faults.into_iter().map(|fault| at_block(fault, at)).collect();
        Ok(Prepared { at, chunk, records, solid, faults })
    }

    /// Also counts the nodes that are solid.
    fn page(&self, block: &Block) -> Result<(Page, u64)> {
        const NAMED: u32 = 1 << 16;
        const SOLID: u32 = 1 << 17;
        let highest = block.ids.iter().fold(0, |highest, &id| highest.max(id));
        let (mut table, known) = (vec![0; usize::from(highest) + 1], self.types.read());
        for (id, name) in block.names.iter().filter(|(id, _)| *id <= highest) {
            let kind = u32::from(known.get(name).copied().unwrap_or(0));
            table[usize::from(*id)] = kind | NAMED | if is_solid(name) { SOLID } else { 0 };
        }
        let (mut types, mut all, mut solid) =
            ([table[usize::from(highest)] as u16; PAGE_BYTES], NAMED, 0);
        for (kind, &id) in types.iter_mut().zip(&block.ids) {
            let entry = table[usize::from(id)];
            (*kind, all, solid) = (entry as u16, all & entry, solid + entry / SOLID);
        }
        if all == 0 {
            return Err(Error::invalid("a node has an id without a name"));
        }
        let mut page = Page::from_types(&types);
        page.encoded();
        Ok((page, u64::from(solid) * (PAGE_BYTES / block.ids.len()) as u64))
    }
}

impl Prepared {
    fn write(
        &self,
        tx: &mut Transaction<'_>,
        scope: &Scope,
        is_empty: bool,
        had_records: bool,
        tally: &mut Tally,
    ) -> Result<()> {
        let old = if is_empty { None } else { tx.chunk(scope, self.at)? };
        self.chunk.write(tx, scope, self.at, old.as_ref(), tally)?;
        if had_records {
            for old in tx.snapshot().records_in_area(scope, Area::new(self.at, self.at)) {
                let old = old?;
                let is_gone =
                    old.saved_by == SAVED_BY && self.records.iter().all(|new| new.key != old.key);
                if is_gone && tx.cargo_of(&old.key)?.is_empty() {
                    tx.discard_record(&old.key)?;
                    tally.replaced.records += 1;
                }
            }
        }
        self.records.iter().try_for_each(|record| write_record(tx, record, tally))
    }
}
