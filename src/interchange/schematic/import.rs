//! Pastes a schematic into a scope.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::io::Read;

use super::VOID;
use super::file::Schematic;
use super::landing::{Landing, place_in, voxel_at};
use crate::anvil::{DATA_VERSION, NEWEST_KNOWN, newest_version};
use crate::error::{Error, Result};
use crate::importing::{ImportOptions, Imported};
use crate::interchange::block_names::{AIR, is_air};
use crate::interchange::games::game::Version;
use crate::interchange::games::titles;
use crate::interchange::naming::Naming;
use crate::interchange::nbt::{Compound, Out};
use crate::interchange::paste;
use crate::interchange::replacing::{Commits, Tally, set_setting, stand_in};
use crate::keys::join_voxel;
use crate::limits::MAX_NBT_BYTES;
use crate::page::{index_of, position_of};
use crate::{Coord, Job, Position, Run, Scope, Store, Transaction, Voxel, VoxelBox, split_voxel};

const CHUNKS_PER_COMMIT: usize = 512;

/// What an [`import`] found in a schematic.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ImportDetails {
    /// Along x, y and z.
    pub size: [u16; 3],
    /// Its blocks other than air.
    pub blocks: u64,
    /// Its block entities, each now the state of its voxel.
    pub block_entities: u64,
    /// The chunks that changed.
    pub changed_chunks: u64,
    /// The chunks that were left out, since the game has not generated them.
    pub skipped_chunks: u64,
}

/// Pastes a schematic of version 1, 2 or 3, with its lowest corner [at](ImportOptions::at) a voxel.
/// All of its box is replaced, also where it has air, but not where it has `structure_void`. Types are
/// found by name, and made where the palette lacks them. Entities and biomes are left out, with a warning.
///
/// As with [`games::copy_voxels`](crate::games::copy_voxels), blocks are converted to the version of
/// each column, and land that the game has not generated is left out unless the options
/// [allow](ImportOptions::allow) it.
///
/// ```no_run
/// use chunkvault::importing::ImportOptions;
/// use chunkvault::{Intent, Job, Run, Store, schematic};
///
/// let (store, file) = (Store::open("world.vault")?, std::fs::File::open("house.schem")?);
/// let options = ImportOptions::new().at([40, 64, -8]);
/// let done = schematic::import(&store, file, &options, Run::Apply, &Job::new())?;
/// store.undo(&done.revisions, &Intent::edit(), Run::Apply)?;
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// `InvalidInput` or `OverLimit` for the file, for what cannot be converted or lands beyond the
/// dimension's height, and for a scope of Luanti's, and `NotPulled` for an [unknown](crate::Cell::Unknown)
/// cell, before anything is written. `Cancelled`, and those of `source` and of [`Store::write`].
pub fn import(
    store: &Store,
    source: impl Read,
    options: &ImportOptions,
    run: Run,
    job: &Job,
) -> Result<Imported<ImportDetails>> {
    let (scope_key, at) = (&*options.scope_key, options.at.unwrap_or_default());
    let mut file = Vec::new();
    source.take(MAX_NBT_BYTES as u64 + 1).read_to_end(&mut file)?;
    let mut schematic = Schematic::decode(&file)?;
    drop(file);
    if schematic.indices.is_empty() {
        return Err(Error::invalid("its box is empty"));
    }
    let far = [0, 1, 2].map(|axis| at[axis].saturating_add(i64::from(schematic.size[axis]) - 1));
    let (voxels, mut warnings) = (VoxelBox::new(at, far), std::mem::take(&mut schematic.warnings));
    let area = voxels.chunks()?;
    let empty = stand_in(store, scope_key, run)?;
    let store = empty.as_ref().unwrap_or(store);
    let (scope, mut commits) =
        (store.scope(scope_key)?, Commits::of_paste(store, options, run, "schematic"));
    scope.runtime_id(area.min()).and(scope.runtime_id(area.max()))?;
    paste::admit(&store.snapshot()?, &scope, area.cells_by_row())?;
    let game = titles::or_minecraft(&store.snapshot()?, &scope)?;
    let landing = Landing::survey(&mut schematic, voxels, &*game, options.allow, job)?;
    if let (None, Some(own)) = (newest_version(&store.snapshot()?, &scope)?, schematic.data_version)
    {
        let text = own.min(NEWEST_KNOWN).to_string();
        set_setting(&mut commits, &scope, DATA_VERSION, Some(text.as_bytes()))?;
    }
    let names = landing.names.values().flatten().flatten().map(String::as_str);
    let types = Naming::new(&commits, &scope, AIR)?.assign(&mut commits, names)?;
    let paste = Paste::new(&schematic, &scope, voxels, &landing, &types.into_iter().collect())?;
    let (cells, mut changed, mut overwritten) = (&landing.cells, 0, 0);
    for (step, some) in cells.chunks(CHUNKS_PER_COMMIT).enumerate() {
        job.step("pasting", (step * CHUNKS_PER_COMMIT) as u64, cells.len() as u64)?;
        let (chunks, states) = commits.write(|_, tx, tally| {
            let mut chunks = 0;
            let mut states = 0;
            for &(at, version) in some {
                states += paste.states_overwritten(tx, at, version)?;
                chunks += u64::from(paste.write(tx, at, version, tally)?);
            }
            Ok((chunks, states))
        })?;
        changed += chunks;
        overwritten += states;
    }
    if overwritten > 0 {
        let verb = if run == Run::Dry { "would lose" } else { "lost" };
        warnings.push(format!(
            "{overwritten} voxels of the target {verb} their state, such as a chest's contents."
        ));
    }
    if let Some([x, y, z]) = landing.skipped.first() {
        warnings.push(format!(
            "Left out: {} chunks where the game has not generated the land, such as {x},{y},{z}. --ungenerated pastes there too.",
            landing.skipped.len()
        ));
    }
    if landing.states_lost > 0 {
        warnings
            .push(format!("Left out: {} block entities of another version.", landing.states_lost));
    }
    let is_solid: Vec<bool> =
        schematic.names.iter().map(|name| !is_air(name) && name != VOID).collect();
    let details = ImportDetails {
        size: schematic.size,
        blocks: schematic.indices.iter().filter(|&&index| is_solid[usize::from(index)]).count()
            as u64,
        block_entities: schematic.block_entities.len() as u64,
        changed_chunks: changed,
        skipped_chunks: landing.skipped.len() as u64,
    };
    let (scopes, chunks) = (vec![scope_key.into()], cells.len() as u64);
    let mut report = Imported { scopes, chunks, warnings, details, ..Imported::default() };
    report.add_commits(commits);
    Ok(report)
}

struct Paste<'a> {
    schematic: &'a Schematic,
    scope: &'a Scope,
    voxels: VoxelBox,
    /// In each version, for each of its names. `None` leaves a voxel alone.
    types: BTreeMap<Version, Vec<Option<u16>>>,
    states: BTreeMap<Coord, BTreeMap<Position, Vec<u8>>>,
}

impl<'a> Paste<'a> {
    fn new(
        schematic: &'a Schematic,
        scope: &'a Scope,
        voxels: VoxelBox,
        landing: &Landing,
        by_name: &HashMap<String, u16>,
    ) -> Result<Self> {
        let type_of = |name: &Option<String>| by_name.get(name.as_ref()?).copied();
        let versions = landing.names.iter();
        let types =
            versions.map(|(&version, names)| (version, names.iter().map(type_of).collect()));
        let mut paste =
            Self { schematic, scope, voxels, types: types.collect(), states: BTreeMap::new() };
        for (&place, nbt) in &schematic.block_entities {
            let at = voxel_at(voxels, place);
            let mut state = Out(nbt[..nbt.len() - 1].into());
            state.int("x", at[0] as i32).int("y", at[1] as i32).int("z", at[2] as i32).end();
            let (chunk, position) = split_voxel(at)?;
            paste.states.entry(chunk).or_default().insert(position, state.0);
        }
        Ok(paste)
    }

    fn type_at(&self, at: [i64; 3], types: &[Option<u16>]) -> Option<u16> {
        let place = self.voxels.contains(at).then(|| place_in(self.voxels, at))?;
        types[usize::from(self.schematic.indices[self.schematic.index_of(place)])]
    }

    /// Counts the states in a chunk that the paste does not bring back.
    fn states_overwritten(
        &self,
        tx: &mut Transaction<'_>,
        at: Coord,
        version: Version,
    ) -> Result<u64> {
        let Some(chunk) = tx.chunk(self.scope, at)? else { return Ok(0) };
        let mut lost = 0;
        for (position, entry) in chunk.overrides() {
            let Some(old) = entry.voxel.state() else { continue };
            let is_pasted = index_of(position).is_some()
                && self.type_at(join_voxel(at, position), &self.types[&version]).is_some();
            let new = self.states.get(&at).and_then(|states| states.get(&position));
            lost += u64::from(is_pasted && !new.is_some_and(|new| has_all_of(new, old)));
        }
        Ok(lost)
    }

    /// Returns whether the chunk changed.
    fn write(
        &self,
        tx: &mut Transaction<'_>,
        at: Coord,
        version: Version,
        tally: &mut Tally,
    ) -> Result<bool> {
        let types = &self.types[&version];
        let existed = tx.chunk(self.scope, at)?.is_some_and(|old| old.head().has_content());
        let given =
            std::array::from_fn(|index| self.type_at(join_voxel(at, position_of(index)), types));
        let mut changed = paste::write_types(tx, self.scope, at, &given)?;

        // Where the type stays, so does the state: a chest that is pasted over must lose its items.
        let (now, mut wanted) = (tx.chunk(self.scope, at)?, BTreeMap::new());
        for (position, entry) in now.iter().flat_map(|chunk| chunk.overrides()) {
            let is_pasted = index_of(position).is_some_and(|index| given[index].is_some());
            if entry.voxel.state().is_some() && is_pasted {
                wanted.insert(position, Voxel::from(entry.voxel.voxel_type()));
            }
        }
        for (&position, state) in self.states.get(&at).into_iter().flatten() {
            let kind = index_of(position).and_then(|index| given[index]);
            wanted.extend(kind.map(|kind| (position, Voxel::with_state(kind, state))));
        }
        for (position, voxel) in wanted {
            if now.as_ref().and_then(|chunk| chunk.voxel(position)).as_ref() != Some(&voxel) {
                tx.set_override(self.scope, at, position, voxel)?;
                changed += 1;
            }
        }
        tally.replaced.chunks += u64::from(existed && changed > 0);
        Ok(changed > 0)
    }
}

/// Whether a block entity has every field of another, in any order. A schematic has its own.
fn has_all_of(new: &[u8], old: &[u8]) -> bool {
    let (Ok(new), Ok(old)) = (Compound::of_file(new), Compound::of_file(old)) else { return false };
    old.0.iter().all(|field| new.0.contains(field))
}
