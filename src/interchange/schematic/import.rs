//! Pastes a schematic into a scope.

use std::collections::BTreeMap;
use std::io::Read;

use super::VOID;
use super::file::{Place, Schematic};
use crate::anvil::{DATA_VERSION, newest_version};
use crate::error::{Error, Result};
use crate::importing::{ImportOptions, Imported};
use crate::interchange::block_names::{AIR, is_air};
use crate::interchange::naming::Naming;
use crate::interchange::nbt::Out;
use crate::interchange::paste;
use crate::interchange::replacing::{Commits, Tally, stand_in};
use crate::interchange::world_files;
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
}

/// Pastes a schematic of version 1, 2 or 3, with its lowest corner [at](ImportOptions::at) a voxel.
/// All of its box is replaced, also where it has air, but not where it has `structure_void`. Types are
/// found by name, and made where the palette lacks them. Entities and biomes are left out, with a warning.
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
/// `InvalidInput` or `OverLimit` for the file, and `NotPulled` for an [unknown](crate::Cell::Unknown)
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
    let known = newest_version(&store.snapshot()?, &scope)?;
    match (known, schematic.data_version) {
        (None, Some(own)) => {
            world_files::set(&mut commits, &scope, DATA_VERSION, Some(own.to_string().as_bytes()))?;
        }
        (Some(known), Some(own)) if known != own => warnings.push(format!(
            "It has DataVersion {own}, and {scope} has {known}. Names and block entities are not converted."
        )),
        _ => {}
    }
    let names = schematic.names.iter().map(String::as_str);
    let types = Naming::new(&commits, &scope, AIR)?.assign(&mut commits, names)?;
    let types = types.into_iter().map(|(name, kind)| (name != VOID).then_some(kind)).collect();
    let paste = Paste::new(&schematic, &scope, voxels, types)?;
    let along = |axis: usize| area.min()[axis]..=area.max()[axis];
    let chunks =
        along(0).flat_map(|x| along(2).flat_map(move |z| along(1).map(move |y| [x, y, z])));
    let (chunks, mut changed) = (chunks.collect::<Vec<_>>(), 0);
    for (step, some) in chunks.chunks(CHUNKS_PER_COMMIT).enumerate() {
        job.step("pasting", (step * CHUNKS_PER_COMMIT) as u64, chunks.len() as u64)?;
        changed += commits.write(|_, tx, tally| {
            some.iter().map(|&at| paste.write(tx, at, tally).map(u64::from)).sum::<Result<u64>>()
        })?;
    }
    let is_solid: Vec<bool> =
        schematic.names.iter().map(|name| !is_air(name) && name != VOID).collect();
    let details = ImportDetails {
        size: schematic.size,
        blocks: schematic.indices.iter().filter(|&&index| is_solid[usize::from(index)]).count()
            as u64,
        block_entities: schematic.block_entities.len() as u64,
        changed_chunks: changed,
    };
    let (scopes, chunks) = (vec![scope_key.into()], chunks.len() as u64);
    let mut report = Imported { scopes, chunks, warnings, details, ..Imported::default() };
    report.add_commits(commits);
    Ok(report)
}

struct Paste<'a> {
    schematic: &'a Schematic,
    scope: &'a Scope,
    voxels: VoxelBox,
    /// For each of its names. `None` leaves a voxel alone.
    types: Vec<Option<u16>>,
    with_state: BTreeMap<Coord, BTreeMap<Position, Voxel>>,
}

impl<'a> Paste<'a> {
    fn new(
        schematic: &'a Schematic,
        scope: &'a Scope,
        voxels: VoxelBox,
        types: Vec<Option<u16>>,
    ) -> Result<Self> {
        let mut paste = Self { schematic, scope, voxels, types, with_state: BTreeMap::new() };
        for (&place, nbt) in &schematic.block_entities {
            let at = [0, 1, 2].map(|axis| voxels.min()[axis] + i64::from(place[axis]));
            let Some(kind) = paste.type_at(at) else { continue };
            let mut state = Out(nbt[..nbt.len() - 1].into());
            state.int("x", at[0] as i32).int("y", at[1] as i32).int("z", at[2] as i32).end();
            let (voxel, (chunk, position)) = (Voxel::with_state(kind, state.0), split_voxel(at)?);
            paste.with_state.entry(chunk).or_default().insert(position, voxel);
        }
        Ok(paste)
    }

    fn type_at(&self, at: [i64; 3]) -> Option<u16> {
        if !self.voxels.contains(at) {
            return None;
        }
        let place: Place = [0, 1, 2].map(|axis| (at[axis] - self.voxels.min()[axis]) as u16);
        self.types[usize::from(self.schematic.indices[self.schematic.index_of(place)])]
    }

    /// Returns whether the chunk changed.
    fn write(&self, tx: &mut Transaction<'_>, at: Coord, tally: &mut Tally) -> Result<bool> {
        let existed = tx.chunk(self.scope, at)?.is_some_and(|old| old.head().has_content());
        let given = std::array::from_fn(|index| self.type_at(join_voxel(at, position_of(index))));
        let mut changed = paste::write_types(tx, self.scope, at, &given)?;

        // Where the type stays, so does the state: a chest that is pasted over must lose its items.
        let (now, mut wanted) = (tx.chunk(self.scope, at)?, BTreeMap::new());
        for (position, entry) in now.iter().flat_map(|chunk| chunk.overrides()) {
            let is_pasted = index_of(position).is_some_and(|index| given[index].is_some());
            if entry.voxel.state().is_some() && is_pasted {
                wanted.insert(position, Voxel::from(entry.voxel.voxel_type()));
            }
        }
        wanted.extend(self.with_state.get(&at).cloned().unwrap_or_default());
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
