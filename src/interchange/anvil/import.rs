//! The two passes of an import: count the block states, then write.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use super::blocks::Blocks;
use super::column::Column;
use super::entities::{self, SAVED_BY};
use super::layout::{WorldFiles, region_position};
use super::region::{Payload, Region, Slot};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::check_limit;
use crate::maintenance::TypeAssigner;
use crate::page::{index_of, position_of};
use crate::{
    ChunkUpdate, Intent, Job, Override, PAGE_BYTES, Position, Record, Scope, Store, Transaction,
    TypeInfo, Voxel,
};

/// Each thread parses this many Minecraft chunks at a time.
const COLUMNS_PER_THREAD: usize = 32;
/// The NBT crate recurses once for each level of nesting.
const PARSER_STACK_BYTES: usize = 16 << 20;
const MAX_LISTED_UNREADABLE: usize = 10_000;
const AIR: &str = "minecraft:air";

/// What an import of a Minecraft world did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Imported {
    /// Minecraft chunks that were read.
    pub columns: u64,
    /// Chunks of 16³ that were written. Those of air alone are not stored.
    pub chunks: u64,
    /// Blocks other than air.
    pub blocks: u64,
    /// Distinct block states other than air.
    pub states: u64,
    /// Block entities, each now the state of its voxel.
    pub block_entities: u64,
    /// Entities, each now a record.
    pub entities: u64,
    /// What was left out or changed on the way, in sentences for people.
    pub notes: Vec<String>,
    /// How many things could not be imported.
    pub unreadable_count: u64,
    /// The first 10,000 of them.
    pub unreadable: Vec<Unreadable>,
}

/// A Minecraft chunk, a block entity in one, or a whole region file that could not be imported.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unreadable {
    /// The region file.
    pub file: PathBuf,
    /// The chunk's x and z, unless it is the whole file.
    pub column: Option<[i32; 2]>,
    /// Why.
    pub cause: Error,
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let column = self.column.map(|[x, z]| format!("chunk {x},{z}: ")).unwrap_or_default();
        write!(f, "{}: {column}{}", self.file.display(), self.cause)
    }
}

/// Imports a world's folder, its `region` folder or one region file into a scope, which is made if
/// need be. Air is type 0, the commonest states get the page's other types, and the rest become
/// overrides. Names that the scope's palette has already keep their types. What cannot be read is
/// listed in the result, and the rest is imported.
///
/// `threads` parse at once, and at least one does.
///
/// # Errors
/// `InvalidInput` if there is no Anvil world there. `Cancelled`, and those of [`Store::write`].
pub fn import(
    store: &Store,
    source: impl AsRef<Path>,
    scope_key: &str,
    threads: usize,
    job: &Job,
) -> Result<Imported> {
    let source = source.as_ref();
    let files = WorldFiles::find(source).map_err(|error| error.within(source.display()))?;
    let walk = Walk { threads: threads.max(1), job };
    let mut counts = HashMap::<String, u64>::new();
    walk.columns(
        "counting block states",
        &files.terrain,
        |column| Ok(state_counts(column)),
        |_, _, found| {
            found
                .into_iter()
                .flatten()
                .for_each(|(state, count)| *counts.entry(state).or_default() += count);
            Ok(())
        },
    )?;
    let scope = store.scope(scope_key)?;
    let before = store.snapshot()?;
    let mut assigner = TypeAssigner::new(&before, &scope)?;
    if !assigner.palette().contains_key(&0) {
        assigner.assign(&before, &TypeInfo::new(AIR, None), Some(0))?;
    }
    let mut ranked: Vec<_> = counts.into_iter().collect();
    ranked.sort_unstable_by(|(a, a_count), (b, b_count)| (b_count, a).cmp(&(a_count, b)));
    let assign = |(state, _): (String, u64)| {
        Ok((state.clone(), assigner.assign(&before, &TypeInfo::new(state, None), None)?))
    };
    let types: HashMap<String, i16> = ranked.into_iter().map(assign).collect::<Result<_>>()?;
    store.write_as(&Intent::imported(), |tx| assigner.save(tx))?;

    let report = Imported { states: types.len() as u64, ..Imported::default() };
    let (had_chunks, started) = (before.scope_info(&scope)?.chunks > 0, store.core.now());
    let mut writer = Writer {
        store,
        scope: &scope,
        had_chunks,
        started,
        report,
        remarks: BTreeMap::new(),
        repeats: HashMap::new(),
    };
    drop(before);
    for (stage, paths, is_terrain) in [
        ("importing terrain", &files.terrain, true),
        ("importing entities", &files.entities, false),
    ] {
        walk.columns(
            stage,
            paths,
            |column| Prepared::new(column, &types),
            |file, at, prepared| writer.write(file, at, prepared, is_terrain),
        )?;
    }
    let Writer { mut report, remarks, .. } = writer;
    report.notes.push(
        "Light, biomes, heightmaps, structures, scheduled ticks and players are not imported."
            .into(),
    );
    report.notes.extend(remarks.into_iter().map(|(remark, count)| format!("{remark}: {count}.")));
    report.notes.extend(files.other_dimensions.iter().map(|folder| {
        format!("{folder} is another dimension; import it into a scope of its own.")
    }));
    Ok(report)
}

fn state_counts(column: Column) -> Vec<(String, u64)> {
    let of_section = |blocks: Blocks| {
        blocks
            .counts()
            .into_iter()
            .zip(blocks.states)
            .filter_map(|(count, state)| Some((state?, count)))
    };
    column.sections.into_values().flat_map(of_section).filter(|(_, count)| *count > 0).collect()
}

struct Walk<'a> {
    threads: usize,
    job: &'a Job,
}

impl Walk<'_> {
    /// Parses and converts every chunk of some files on several threads, and takes them in order.
    fn columns<T: Send>(
        &self,
        stage: &'static str,
        paths: &[PathBuf],
        convert: impl Fn(Column) -> Result<T> + Sync,
        mut take: impl FnMut(&Path, Option<[i32; 2]>, Result<T>) -> Result<()>,
    ) -> Result<()> {
        for (index, path) in (0..).zip(paths) {
            let first = region_position(path);
            let open =
                || Region::read(File::open(path)?, path.parent().map(Path::to_owned).zip(first));
            let mut region = match open() {
                Ok(region) => region,
                Err(error) => {
                    take(path, None, Err(error))?;
                    continue;
                }
            };
            let parse = |(slot, payload): (Slot, Result<Payload>)| {
                convert(Column::parse(&payload?.inflate()?, slot, first)?)
            };
            for slots in region.slots().chunks(self.threads * COLUMNS_PER_THREAD) {
                self.job.step(stage, index * 32 + slots[0][1] as u64, paths.len() as u64 * 32)?;
                let converted = std::thread::scope(|threads| {
                    let start = |share: &[Slot]| {
                        let payloads: Vec<_> =
                            share.iter().map(|&slot| (slot, region.payload(slot))).collect();
                        let thread = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES);
                        thread.spawn_scoped(threads, || {
                            payloads.into_iter().map(parse).collect::<Vec<_>>()
                        })
                    };
                    let running = slots
                        .chunks(slots.len().div_ceil(self.threads))
                        .map(start)
                        .collect::<Result<Vec<_>, _>>()?;
                    let panicked = |_| {
                        Error::invalid(format_args!("{}: the NBT parser gave up", path.display()))
                    };
                    running
                        .into_iter()
                        .map(|thread| thread.join().map_err(panicked))
                        .collect::<Result<Vec<_>>>()
                })?;
                let [first_x, first_z] = first.unwrap_or_default();
                for (&[x, z], outcome) in slots.iter().zip(converted.into_iter().flatten()) {
                    take(path, Some([first_x + x, first_z + z]), outcome)?;
                }
            }
        }
        Ok(())
    }
}

/// A column in the store's terms.
struct Prepared {
    position: [i32; 2],
    is_relocated: bool,
    /// `None` for a section of air alone.
    sections: Vec<(i32, Option<ChunkUpdate>)>,
    blocks: u64,
    block_entities: u64,
    shadowed_block_entities: u64,
    entities: Vec<Vec<u8>>,
    faults: Vec<Error>,
}

impl Prepared {
    fn new(mut column: Column, types: &HashMap<String, i16>) -> Result<Self> {
        let (mut states, mut faults, mut shadowed) =
            (BTreeMap::<i32, BTreeMap<Position, Vec<u8>>>::new(), Vec::new(), 0);
        for nbt in column.kept.block_entities {
            match check_limit!(MAX_VOXEL_STATE_BYTES, "its size", nbt.len())
                .and_then(|()| entities::block_entity_position(&nbt))
            {
                Ok((y, position)) => {
                    shadowed +=
                        u64::from(states.entry(y).or_default().insert(position, nbt).is_some());
                    column
                        .sections
                        .entry(y)
                        .or_insert(Blocks { states: vec![None], indices: None });
                }
                Err(error) => faults.push(error.within("a block entity is left out")),
            }
        }
        let (block_entities, mut blocks, mut sections) =
            (states.values().map(|states| states.len() as u64).sum(), 0, Vec::new());
        for (y, section) in column.sections {
            let (counts, states) = (section.counts(), states.remove(&y).unwrap_or_default());
            let solid: u64 = counts
                .iter()
                .zip(&section.states)
                .filter(|(_, state)| state.is_some())
                .map(|(count, _)| count)
                .sum();
            blocks += solid;
            sections.push((
                y,
                (solid > 0 || !states.is_empty())
                    .then(|| section_update(&section, &counts, states, types))
                    .transpose()?,
            ));
        }
        let (position, is_relocated, entities) =
            (column.position, column.is_relocated, column.kept.entities);
        Ok(Self {
            position,
            is_relocated,
            sections,
            blocks,
            block_entities,
            shadowed_block_entities: shadowed,
            entities,
            faults,
        })
    }
}

fn section_update(
    section: &Blocks,
    counts: &[u64],
    states: BTreeMap<Position, Vec<u8>>,
    types: &HashMap<String, i16>,
) -> Result<ChunkUpdate> {
    let type_of =
        |(state, &count): (&Option<String>, &u64)| match state.as_ref().filter(|_| count > 0) {
            Some(state) => types.get(state).copied().ok_or_else(|| {
                Error::invalid("it changed during the import; stop the server first")
            }),
            None => Ok(0),
        };
    let types: Vec<i16> = section.states.iter().zip(counts).map(type_of).collect::<Result<_>>()?;
    let type_at = |index: usize| {
        types[section.indices.as_ref().map_or(0, |indices| usize::from(indices[index]))]
    };
    let (mut page, mut overrides) = ([0; PAGE_BYTES], Vec::new());
    for (index, byte) in page.iter_mut().enumerate() {
        match u8::try_from(type_at(index)) {
            Ok(small) => *byte = small,
            Err(_) => overrides.push((position_of(index), Override::new(type_at(index)))),
        }
    }
    for (position, nbt) in states {
        overrides.push((
            position,
            Override::new(Voxel::with_state(index_of(position).map_or(0, type_at), nbt)),
        ));
    }
    Ok(ChunkUpdate::new().page(&page).overrides(overrides))
}

struct Writer<'a> {
    store: &'a Store,
    scope: &'a Scope,
    had_chunks: bool,
    /// The time on this import's records, by which it knows them from an earlier import's.
    started: i64,
    report: Imported,
    remarks: BTreeMap<&'static str, u64>,
    repeats: HashMap<String, u64>,
}

impl Writer<'_> {
    fn write(
        &mut self,
        file: &Path,
        column: Option<[i32; 2]>,
        prepared: Result<Prepared>,
        is_terrain: bool,
    ) -> Result<()> {
        let faults = match prepared.map(|prepared| self.commit(prepared, is_terrain)) {
            Ok(Ok(faults)) => faults,
            Ok(Err(error))
                if !matches!(
                    error.kind(),
                    ErrorKind::InvalidInput | ErrorKind::OverLimit | ErrorKind::IdClash
                ) =>
            {
                return Err(error);
            }
            Ok(Err(error)) | Err(error) => vec![error],
        };
        self.report.unreadable_count += faults.len() as u64;
        let listed = faults.into_iter().take(MAX_LISTED_UNREADABLE - self.report.unreadable.len());
        self.report.unreadable.extend(listed.map(|cause| Unreadable {
            file: file.into(),
            column,
            cause,
        }));
        Ok(())
    }

    /// Writes a column, and returns the faults that it was written in spite of.
    fn commit(&mut self, prepared: Prepared, is_terrain: bool) -> Result<Vec<Error>> {
        let Prepared { position: [x, z], sections, entities, mut faults, .. } = prepared;
        let (store, scope, chunks) = (
            self.store,
            self.scope,
            sections.iter().filter(|(_, update)| update.is_some()).count(),
        );
        let mut saved = 0;
        store.write_as(&Intent::imported(), |tx| {
            for (y, update) in sections {
                match update {
                    Some(update) => tx.update_chunk(scope, [x, y, z], update)?,
                    None if self.had_chunks => _ = tx.delete_chunk(scope, [x, y, z])?,
                    None => {}
                }
            }
            for (index, nbt) in entities.into_iter().enumerate() {
                match check_limit!(MAX_RECORD_BYTES, "its size", nbt.len())
                    .and_then(|()| entities::record(nbt, scope, [x, z]))
                {
                    Ok(record) => self
                        .save_entity(tx, record, || format!("entity:{x},{z}:{index}"))
                        .map(|()| saved += 1)?,
                    Err(error) => faults.push(error.within("an entity is left out")),
                }
            }
            Ok(())
        })?;
        self.report.columns += u64::from(is_terrain);
        self.report.chunks += chunks as u64;
        self.report.blocks += prepared.blocks;
        self.report.block_entities += prepared.block_entities;
        self.report.entities += saved;
        self.remark(
            "Chunks that name another position than their place in the file, which decides",
            prepared.is_relocated.into(),
        );
        self.remark(
            "Block entities left out for a later one at the same position",
            prepared.shadowed_block_entities,
        );
        Ok(faults)
    }

    fn save_entity(
        &mut self,
        tx: &mut Transaction<'_>,
        mut record: Record,
        stand_in: impl FnOnce() -> String,
    ) -> Result<()> {
        if record.key.is_empty() {
            record.key = stand_in();
            self.remark("Entities without a UUID, keyed entity:<x>,<z>:<index>", 1);
        }
        let (mut base, own_scope) = (record.key.clone(), record.place.clone());
        while let Some(old) = tx.record(&record.key)? {
            if old.place.saved().scope_key != own_scope.saved().scope_key {
                base = format!("{}@{}", record.key, self.scope.key());
                record.key.clone_from(&base);
                self.remark("Entities whose UUID another scope has, keyed <uuid>@<scope>", 1);
            } else if old.saved_at == self.started && old.saved_by == SAVED_BY {
                let repeat = self.repeats.entry(base.clone()).or_insert(1);
                *repeat += 1;
                record.key = format!("{base}#{repeat}");
                self.remark("Entities with a repeated UUID, keyed <uuid>#2 and so on", 1);
            } else {
                tx.discard_record(&old.key)?;
                record.epoch = old.epoch;
            }
        }
        record.saved_at = self.started;
        tx.import_record(&record).map(drop)
    }

    fn remark(&mut self, remark: &'static str, count: u64) {
        if count > 0 {
            *self.remarks.entry(remark).or_default() += count;
        }
    }
}
