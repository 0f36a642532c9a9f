use std::collections::{BTreeMap, HashMap};

use dot_vox::DotVoxData;

use super::scene::{self, Placed};
use super::{COLOUR_PROPERTY, NAME_PROPERTY, TYPE_PROPERTY, distinct_colours, to_world};
use crate::error::{Error, Result};
use crate::limits::check_limit;
use crate::maintenance::TypeAssigner;
use crate::page::{index_of, position_of};
use crate::{
    ChunkUpdate, Coord, Intent, Job, Override, PAGE_BYTES, Scope, Snapshot, Store, Transaction,
    TypeInfo, split_voxel,
};

/// In place of a colour's index: a voxel that the file empties.
const EMPTY: u8 = u8::MAX;
const STEP_CHUNKS: usize = 256;

/// What the file says of some of a chunk's voxels: their index in the page, and their colour's.
type Writes = Vec<(u16, u8)>;

/// What an import of a `.vox` file did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Imported {
    /// The models that the scene places, each time that it does.
    pub instances: u64,
    /// Those of them that are hidden in the editor. They are imported too.
    pub hidden_instances: u64,
    /// Their voxels, counting each of two that overlap.
    pub placed_voxels: u64,
    /// The voxels that this comes to in the world.
    pub voxels: u64,
    /// The types that those have.
    pub colours: u64,
    /// The chunks that changed.
    pub chunks: u64,
    /// The commits that changed them, to [undo](Store::undo) them together.
    pub revisions: Vec<u64>,
}

/// Adds a file's scene to a scope, which is made if need be, shifted by `offset` voxels.
///
/// A colour that the scope has becomes that type, and any other a new type named `#rrggbb`. A voxel
/// whose type does not change keeps its state. A box from [`export`](super::export) goes back to
/// where it came from, and what was erased in it becomes type 0.
///
/// # Errors
/// `InvalidInput` or `OverLimit` for the file, before anything is written. `Cancelled`, and those
/// of [`Store::write`].
pub fn import(
    store: &Store,
    file: &[u8],
    scope_key: &str,
    offset: [i64; 3],
    intent: &Intent,
    job: &Job,
) -> Result<Imported> {
    let data = scene::load(file)?;
    let placed = scene::place_models(&data)?;
    let mut report = Imported { instances: placed.len() as u64, ..Imported::default() };
    report.hidden_instances = placed.iter().filter(|placed| placed.is_hidden).count() as u64;
    report.placed_voxels = placed.iter().map(|placed| placed.model.voxels.len() as u64).sum();
    let chunks = gather(&placed, offset, job)?;
    if scope_key.is_empty() {
        chunks.keys().try_for_each(|&at| crate::RuntimeId::of_chunk("", at).map(drop))?;
    }

    let mut used = [false; 256];
    placed
        .iter()
        .flat_map(|placed| &placed.model.voxels)
        .for_each(|voxel| used[usize::from(voxel.i)] = true);
    let scope = store.scope(scope_key)?;
    let (types, mut assigner) = assign_types(&store.snapshot()?, &scope, &data, &used)?;
    store.write_as(&Intent::imported(), |tx| assigner.save(tx))?;
    let mut present = std::collections::BTreeSet::new();
    let chunks: Vec<_> = chunks.into_iter().collect();
    for (step, chunks_of_step) in chunks.chunks(STEP_CHUNKS).enumerate() {
        job.step("importing", (step * STEP_CHUNKS) as u64, chunks.len() as u64)?;
        let commit = store.write_as(intent, |tx| {
            for (at, writes) in chunks_of_step {
                let mut given = [None; PAGE_BYTES];
                writes.iter().for_each(|&(index, colour)| {
                    given[usize::from(index)] = Some(types[usize::from(colour)])
                });
                let solid = given.iter().flatten().filter(|&&voxel_type| voxel_type != 0);
                report.voxels += solid.map(|&voxel_type| present.insert(voxel_type)).count() as u64;
                report.chunks += u64::from(merge(tx, &scope, *at, &given)?);
            }
            Ok(tx.revision())
        })?;
        report
            .revisions
            .extend(Some(commit.revision()).filter(|revision| revision == commit.value()));
    }
    Ok(Imported { colours: present.len() as u64, ..report })
}

/// The writes to each chunk, in order: first the boxes are emptied, then the models are placed.
fn gather(placed: &[Placed<'_>], offset: [i64; 3], job: &Job) -> Result<BTreeMap<Coord, Writes>> {
    let size =
        |placed: &Placed<'_>| [placed.model.size.x, placed.model.size.y, placed.model.size.z];
    let cost = |placed: &Placed<'_>| {
        placed.model.voxels.len()
            + if placed.is_box { size(placed).iter().product::<u32>() as usize } else { 0 }
    };
    check_limit!(
        MAX_VOX_VOXELS,
        "the number of voxels in the scene",
        placed.iter().map(cost).fold(0, usize::saturating_add)
    )?;
    let mut chunks = HashMap::<Coord, Writes, foldhash::fast::RandomState>::default();
    let mut write = |placed: &Placed<'_>, local: [u8; 3], colour: u8| {
        let world = to_world(placed.locate(local));
        let (at, position) =
            split_voxel(std::array::from_fn(|axis| world[axis].saturating_add(offset[axis])))?;
        chunks
            .entry(at)
            .or_default()
            .extend(index_of(position).map(|index| (index as u16, colour)));
        Ok::<_, Error>(())
    };
    for placed in placed.iter().filter(|placed| placed.is_box) {
        job.step("placing models", 0, 0)?;
        let [xs, ys, zs] = size(placed).map(|side| 0..=(side - 1) as u8);
        let mut cells = xs
            .flat_map(|x| ys.clone().map(move |y| (x, y)))
            .flat_map(|(x, y)| zs.clone().map(move |z| [x, y, z]));
        cells.try_for_each(|local| write(placed, local, EMPTY))?;
    }
    for placed in placed {
        job.step("placing models", 0, 0)?;
        placed
            .model
            .voxels
            .iter()
            .try_for_each(|voxel| write(placed, [voxel.x, voxel.y, voxel.z], voxel.i))?;
    }
    Ok(chunks.into_iter().collect())
}

/// The type for each colour's index.
fn assign_types(
    snapshot: &Snapshot,
    scope: &Scope,
    data: &DotVoxData,
    used: &[bool; 256],
) -> Result<([i16; 256], TypeAssigner)> {
    let mut assigner = TypeAssigner::new(snapshot, scope)?;
    let by_colour: HashMap<_, _> = distinct_colours(assigner.palette())
        .into_iter()
        .filter(|(number, _)| *number != 0)
        .map(|(number, colour)| (colour, number))
        .collect();
    let mut types = [0; 256];
    for index in (0..256).filter(|&index| used[index]) {
        let colour = data
            .palette
            .get(index)
            .ok_or_else(|| Error::invalid("a voxel has a colour that the file's palette lacks"))?;
        let colour = [colour.r, colour.g, colour.b, colour.a];
        let properties = data
            .materials
            .iter()
            .find(|material| material.id as usize == index + 1)
            .map(|material| &material.properties);
        let property = |name: &str| properties.and_then(|properties| properties.get(name));
        let (number, name) = (
            property(TYPE_PROPERTY).and_then(|number| number.parse().ok()),
            property(NAME_PROPERTY),
        );
        types[index] = match (number, name, by_colour.get(&colour)) {
            (_, Some(name), _) => {
                let colour = property(COLOUR_PROPERTY)
                    .and_then(|text| hex::decode(text).ok()?.try_into().ok());
                assigner.assign(snapshot, &TypeInfo::new(name, colour), number)?
            }
            (Some(number), None, _) if !assigner.palette().contains_key(&number) => number,
            (_, _, Some(&known)) => known,
            _ => {
                let digits = if colour[3] == u8::MAX { &colour[..3] } else { &colour[..] };
                assigner.assign(
                    snapshot,
                    &TypeInfo::new(format!("#{}", hex::encode(digits)), Some(colour)),
                    None,
                )?
            }
        };
    }
    Ok((types, assigner))
}

/// Writes the voxels whose type differs, and returns whether there were any.
fn merge(
    tx: &mut Transaction<'_>,
    scope: &Scope,
    at: Coord,
    given: &[Option<i16>; PAGE_BYTES],
) -> Result<bool> {
    let old = tx.chunk(scope, at)?;
    let mut page = old.as_ref().and_then(|old| old.page()).copied().unwrap_or([0; PAGE_BYTES]);
    let mut overrides: Vec<_> = old
        .iter()
        .flat_map(|old| old.overrides_as_written())
        .map(|(position, entry)| (position, entry.clone()))
        .collect();
    let mut current = page.map(i16::from);
    overrides.iter().for_each(|(position, entry)| {
        index_of(*position).into_iter().for_each(|index| current[index] = entry.voxel.voxel_type())
    });
    let changed = |index: usize| given[index].filter(|&new| new != current[index]);
    if (0..PAGE_BYTES).all(|index| changed(index).is_none()) {
        return Ok(false);
    }
    overrides.retain(|(position, _)| index_of(*position).and_then(changed).is_none());
    for (index, new) in (0..PAGE_BYTES).filter_map(|index| Some((index, changed(index)?))) {
        match u8::try_from(new) {
            Ok(byte) => page[index] = byte,
            Err(_) => overrides.push((position_of(index), Override::new(new))),
        }
    }
    tx.update_chunk(scope, at, ChunkUpdate::new().page(&page).overrides(overrides)).map(|()| true)
}
