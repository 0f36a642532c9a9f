use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::file::VoxFile;
use super::scene::{self, Placed};
use super::{COLOUR_PROPERTY, NAME_PROPERTY, TYPE_PROPERTY, distinct_colours, note, to_world};
use crate::error::{Error, Result};
use crate::importing::Replaced;
use crate::interchange::replacing::{Commits, Tally, stand_in};
use crate::limits::check_limit;
use crate::maintenance::TypeAssigner;
use crate::page::{index_of, position_of};
use crate::{
    ChunkUpdate, Coord, Intent, Job, Override, PAGE_BYTES, Page, Run, Scope, Snapshot, Store,
    Transaction, TypeInfo, split_voxel,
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
    /// The chunks in which it changed a voxel that was not type 0, or that had state.
    pub replaced: Replaced,
    /// What was left out or guessed on the way, in sentences for people.
    pub notes: Vec<String>,
}

/// Adds a file's scene to a scope, which is made if need be, shifted by `offset` voxels.
///
/// A colour that the scope has becomes that type, and any other a new type named `#rrggbb`. A voxel
/// whose type does not change keeps its state. A box from [`export`](super::export) goes back to
/// where it came from, and what was erased in it becomes type 0. `intent` decides whether the
/// import is recorded.
///
/// ```no_run
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// let file = std::fs::read("castle.vox")?;
/// vox::import(&store, &file, "", [100, 64, 0], &Intent::edit(), &Job::new())?;
/// # Ok::<(), Error>(())
/// ```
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
    run_import(Commits::with_intent(store, Run::Apply, intent), file, scope_key, offset, job)
}

/// Says what [`import`] would do, and changes nothing.
///
/// ```no_run
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// let file = std::fs::read("castle.vox")?;
/// let is_free = vox::rehearse(&store, &file, "", [100, 64, 0], &Job::new())?.replaced.is_empty();
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As [`import`].
pub fn rehearse(
    store: &Store,
    file: &[u8],
    scope_key: &str,
    offset: [i64; 3],
    job: &Job,
) -> Result<Imported> {
    let empty = stand_in(store, scope_key)?;
    let commits =
        Commits::with_intent(empty.as_ref().unwrap_or(store), Run::Dry, &Intent::imported());
    run_import(commits, file, scope_key, offset, job)
}

fn run_import(
    mut commits: Commits<'_>,
    file: &[u8],
    scope_key: &str,
    offset: [i64; 3],
    job: &Job,
) -> Result<Imported> {
    let (store, file) = (commits.store, VoxFile::read(file)?);
    let mut report = Imported { notes: file.notes.clone(), ..Imported::default() };
    let placed = scene::place_models(&file, &mut report.notes)?;
    report.instances = placed.len() as u64;
    report.hidden_instances = placed.iter().filter(|placed| placed.is_hidden).count() as u64;
    report.placed_voxels = placed.iter().map(|placed| placed.model.voxels.len() as u64).sum();
    let chunks = gather(&placed, offset, &mut report.notes, job)?;
    if scope_key.is_empty() {
        chunks.keys().try_for_each(|&at| crate::RuntimeId::of_chunk("", at).map(drop))?;
    }

    let mut used = [false; 256];
    placed
        .iter()
        .flat_map(|placed| &placed.model.voxels)
        .for_each(|voxel| used[usize::from(voxel.i)] = true);
    let scope = store.scope(scope_key)?;
    let (types, mut assigner) = assign_types(&store.snapshot()?, &scope, &file, &used)?;
    store.core.run(commits.run, &Intent::imported(), |tx| assigner.save(tx))?;
    let is_special = |colour: &u32| {
        let kind = file.materials.get(&(colour + 1)).and_then(|material| material.get("_type"));
        used[*colour as usize] && kind.is_some_and(|kind| kind != "_diffuse")
    };
    report.notes.extend(note(
        "Colours whose material, such as glass or metal, is left out",
        (0..256).filter(is_special).count() as u64,
    ));

    let chunks: Vec<_> = chunks.into_iter().collect();
    let mut present = BTreeSet::new();
    for (step, chunks_of_step) in chunks.chunks(STEP_CHUNKS).enumerate() {
        job.step("importing", (step * STEP_CHUNKS) as u64, chunks.len() as u64)?;
        let (voxels, changed, step_types) = commits.write(|_, tx, tally| {
            let (mut voxels, mut changed, mut step_types) = (0, 0, BTreeSet::new());
            for (at, writes) in chunks_of_step {
                let mut given = [None; PAGE_BYTES];
                for &(index, colour) in writes {
                    given[usize::from(index)] = Some(types[usize::from(colour)]);
                }
                for &voxel_type in given.iter().flatten().filter(|&&voxel_type| voxel_type != 0) {
                    step_types.insert(voxel_type);
                    voxels += 1;
                }
                changed += u64::from(merge(tx, &scope, *at, &given, tally)?);
            }
            Ok((voxels, changed, step_types))
        })?;
        report.voxels += voxels;
        report.chunks += changed;
        present.extend(step_types);
    }
    report.revisions = commits.own_revisions().into();
    Ok(Imported { colours: present.len() as u64, replaced: commits.replaced, ..report })
}

/// The writes to each chunk, in order: first the boxes are emptied, then the models are placed.
fn gather(
    placed: &[Placed<'_>],
    offset: [i64; 3],
    notes: &mut Vec<String>,
    job: &Job,
) -> Result<BTreeMap<Coord, Writes>> {
    let size =
        |placed: &Placed<'_>| [placed.model.size.x, placed.model.size.y, placed.model.size.z];
    let cost = |placed: &Placed<'_>| {
        placed.model.voxels.len()
            + if placed.box_origin.is_some() {
                size(placed).iter().product::<u32>() as usize
            } else {
                0
            }
    };
    check_limit!(
        MAX_VOX_VOXELS,
        "the number of voxels in the scene",
        placed.iter().map(cost).fold(0, usize::saturating_add)
    )?;
    // What an artist has added beside an exported box goes where the box goes.
    let mut origins = placed.iter().filter_map(|placed| placed.box_origin);
    let scene_origin = origins.next().unwrap_or_default();
    if origins.any(|origin| origin != scene_origin) {
        notes.push("Boxes of several exports each go back to their own place, and other models go with the first.".into());
    }
    let mut chunks = HashMap::<Coord, Writes, foldhash::fast::RandomState>::default();
    let mut write = |placed: &Placed<'_>, local: [u8; 3], colour: u8| {
        let world = to_world(placed.locate(local));
        let origin = placed.box_origin.unwrap_or(scene_origin);
        let (at, position) = split_voxel(std::array::from_fn(|axis| {
            world[axis].saturating_add(origin[axis]).saturating_add(offset[axis])
        }))?;
        chunks
            .entry(at)
            .or_default()
            .extend(index_of(position).map(|index| (index as u16, colour)));
        Ok::<_, Error>(())
    };
    for placed in placed.iter().filter(|placed| placed.box_origin.is_some()) {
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
    file: &VoxFile,
    used: &[bool; 256],
) -> Result<([u16; 256], TypeAssigner)> {
    let mut assigner = TypeAssigner::new(snapshot, scope)?;
    let by_colour: HashMap<_, _> = distinct_colours(assigner.palette())
        .into_iter()
        .filter(|(number, _)| *number != 0)
        .map(|(number, colour)| (colour, number))
        .collect();
    let mut types = [0; 256];
    for index in (0..256).filter(|&index| used[index]) {
        let colour = *file
            .palette
            .get(index)
            .ok_or_else(|| Error::invalid("a voxel has a colour that the file's palette lacks"))?;
        let properties = file.materials.get(&(index as u32 + 1));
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
    given: &[Option<u16>; PAGE_BYTES],
    tally: &mut Tally,
) -> Result<bool> {
    let old = tx.chunk(scope, at)?;
    let old_page = old.as_ref().and_then(|old| old.0.page.as_ref());
    let mut page = old_page.map_or([0; PAGE_BYTES], |page| page.types().to_array());
    // A page that is narrow stays so, for the builds that know no other.
    let highest = if old_page.is_some_and(Page::is_wide) { u16::MAX } else { u8::MAX.into() };
    let mut overrides: Vec<_> = old
        .iter()
        .flat_map(|old| old.overrides_as_written())
        .map(|(position, entry)| (position, entry.clone()))
        .collect();
    let mut current = page;
    overrides.iter().for_each(|(position, entry)| {
        index_of(*position).into_iter().for_each(|index| current[index] = entry.voxel.voxel_type())
    });
    let changed = |index: usize| given[index].filter(|&new| new != current[index]);
    if (0..PAGE_BYTES).all(|index| changed(index).is_none()) {
        return Ok(false);
    }
    let loses_voxel = (0..PAGE_BYTES).any(|index| current[index] != 0 && changed(index).is_some());
    let loses_state = overrides.iter().any(|(position, entry)| {
        entry.voxel.state().is_some() && index_of(*position).and_then(changed).is_some()
    });
    tally.replaced.chunks += u64::from(loses_voxel || loses_state);
    overrides.retain(|(position, _)| index_of(*position).and_then(changed).is_none());
    for (index, new) in (0..PAGE_BYTES).filter_map(|index| Some((index, changed(index)?))) {
        match new {
            kind if kind <= highest => page[index] = kind,
            _ => overrides.push((position_of(index), Override::new(new))),
        }
    }
    tx.update_chunk(
        scope,
        at,
        ChunkUpdate::new().page(Page::from_types(&page)).overrides(overrides),
    )
    .map(|()| true)
}
