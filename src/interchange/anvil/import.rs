//! The two passes of an import: count the block states, then write.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use super::column::Column;
use super::layout::WorldFiles;
use super::prepared::{HighTypes, Prepared};
use super::walk::Walk;
use super::writer::{MAX_LISTED_UNREADABLE, Writer};
use crate::error::{Error, Result};
use crate::importing::Replaced;
use crate::interchange::block_names::{AIR, is_air};
use crate::interchange::replacing::{Commits, stand_in};
use crate::maintenance::TypeAssigner;
use crate::{Intent, Job, Run, Store, TypeInfo};

const LEFT_OUT: &str = "Light, biomes, heightmaps, structures, scheduled ticks, points of interest, \
    players and the time that a chunk was inhabited are not imported. Cave air and void air become air.";

/// What an import of a Minecraft world did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Imported {
    /// Minecraft chunks that were read.
    pub columns: u64,
    /// Those of them that hold more than air.
    pub columns_with_blocks: u64,
    /// Those with blocks that the game had not finished generating. They are imported as they are.
    pub unfinished_columns: u64,
    /// Chunks of 16³ that are now as the world has them. Those of air alone are not stored.
    pub chunks: u64,
    /// Blocks other than air.
    pub blocks: u64,
    /// Those of them that are overrides, since a page of bytes has no type left for their state.
    /// [`import_whole`](super::import_whole) makes none.
    pub overridden_blocks: u64,
    /// Distinct block states other than air.
    pub states: u64,
    /// Block entities, each now the state of its voxel.
    pub block_entities: u64,
    /// Entities, each now a record.
    pub entities: u64,
    /// After [`import_whole`](super::import_whole), the key of each dimension's scope.
    pub scopes: Vec<String>,
    /// After `import_whole`, the files that were kept as they are, such as `level.dat`.
    pub files: u64,
    /// What was left out or changed on the way, in sentences for people.
    pub notes: Vec<String>,
    /// What was not understood or not read, and may have held blocks, in sentences for people.
    pub warnings: Vec<String>,
    /// What was there before, and is now changed or gone.
    pub replaced: Replaced,
    /// How many things could not be imported.
    pub unreadable_count: u64,
    /// The first 10,000 of them.
    pub unreadable: Vec<Unreadable>,
}

impl Imported {
    /// Adds the report of one dimension, whose sentences get its name.
    pub(super) fn absorb(&mut self, other: Self, dimension: Option<&str>) {
        self.columns += other.columns;
        self.columns_with_blocks += other.columns_with_blocks;
        self.unfinished_columns += other.unfinished_columns;
        self.chunks += other.chunks;
        self.blocks += other.blocks;
        self.states += other.states;
        self.block_entities += other.block_entities;
        self.entities += other.entities;
        let start = dimension.map(|name| format!("In {name}: ")).unwrap_or_default();
        self.notes.extend(other.notes.iter().map(|note| format!("{start}{note}")));
        self.warnings.extend(other.warnings.iter().map(|warning| format!("{start}{warning}")));
        self.replaced.absorb(other.replaced);
        self.unreadable_count += other.unreadable_count;
        self.unreadable.extend(other.unreadable);
        self.unreadable.truncate(MAX_LISTED_UNREADABLE);
    }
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
/// A column replaces the earlier import of it, sections and entities alike. A commit that replaces
/// anything is recorded, with the cause `import`; the others are not.
///
/// `threads` parse at once, and at least one does. [`import_whole`](super::import_whole) keeps far more.
///
/// ```no_run
/// use chunkvault::{Job, Store, anvil};
///
/// let store = Store::open("world.vault")?;
/// let done = anvil::import(&store, "saves/MyWorld", "survival", 4, &Job::new())?;
/// println!("{} blocks came in, and {} columns could not be read", done.blocks, done.unreadable.len());
/// # Ok::<(), chunkvault::Error>(())
/// ```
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
    run_import(store, source.as_ref(), scope_key, threads, Run::Apply, job)
}

/// Says what [`import`] would do, and changes nothing.
///
/// ```no_run
/// # use chunkvault::{Job, Store, anvil};
/// # let store = Store::open("world.vault")?;
/// let would = anvil::rehearse(&store, "saves/MyWorld", "survival", 4, &Job::new())?;
/// println!("it would replace {} chunks", would.replaced.chunks);
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// As [`import`].
pub fn rehearse(
    store: &Store,
    source: impl AsRef<Path>,
    scope_key: &str,
    threads: usize,
    job: &Job,
) -> Result<Imported> {
    let empty = stand_in(store, scope_key)?;
    run_import(empty.as_ref().unwrap_or(store), source.as_ref(), scope_key, threads, Run::Dry, job)
}

fn run_import(
    store: &Store,
    source: &Path,
    scope_key: &str,
    threads: usize,
    run: Run,
    job: &Job,
) -> Result<Imported> {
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
    let types: HashMap<String, u16> = ranked.into_iter().map(assign).collect::<Result<_>>()?;
    drop(before);
    store.core.run(run, &Intent::imported(), |tx| assigner.save(tx))?;

    let type_of = |state: &str| match types.get(state) {
        Some(kind) => Ok(*kind),
        None if is_air(state) => Ok(0),
        None => Err(Error::invalid("it changed during the import; stop the server first")),
    };
    let mut writer = Writer::new(Commits::new(store, run), &scope)?;
    for (stage, paths) in
        [("importing terrain", &files.terrain), ("importing entities", &files.entities)]
    {
        walk.columns(
            stage,
            paths,
            |column| Prepared::new(column, &scope, HighTypes::Overrides, type_of, |_| false),
            |file, at, prepared| writer.write(file, at, prepared),
        )?;
    }
    let mut report = writer.finish(job)?;
    report.states = types.len() as u64;
    report.notes.insert(0, LEFT_OUT.into());
    report.notes.extend(files.notes);
    report.warnings.extend(files.warnings);
    Ok(report)
}

fn state_counts(column: Column) -> Vec<(String, u64)> {
    let mut counts = Vec::new();
    for blocks in column.sections.values() {
        let solid = blocks.states.iter().enumerate().filter(|(_, state)| !state.is_air);
        counts
            .extend(solid.map(|(entry, state)| (state.name.clone(), blocks.indices.count(entry))));
    }
    counts
}
