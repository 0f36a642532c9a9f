//! Pastes a scene into a scope.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Debug;
use std::io::Read;

use super::file::VoxFile;
use super::scene::{self, Placed};
use super::{COLOUR_PROPERTY, NAME_PROPERTY, TYPE_PROPERTY, distinct_colours, note, to_world};
use crate::error::{Error, Result};
use crate::importing::{ImportOptions, Imported};
use crate::interchange::paste::{self, Given};
use crate::interchange::replacing::{Commits, Tally, stand_in};
use crate::limits::{MAX_VOX_BYTES, check_limit};
use crate::maintenance::TypeAssigner;
use crate::page::index_of;
use crate::{
    Coord, Intent, Job, PAGE_BYTES, Run, Scope, Snapshot, Store, Transaction, TypeInfo, split_voxel,
};

/// In place of a colour's index: a voxel that the file empties.
const EMPTY: u8 = u8::MAX;
const STEP_CHUNKS: usize = 256;

/// What the file says of some of a chunk's voxels: their index in the page, and their colour's.
type Writes = Vec<(u16, u8)>;

/// What an [`import`] found in a `.vox` file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImportDetails {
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
    pub changed_chunks: u64,
}

/// Adds a file's scene to a scope, with its origin [at](ImportOptions::at) a voxel.
///
/// A colour that the scope has becomes that type, and any other a new type named `#rrggbb`. A voxel
/// whose type does not change keeps its state. A box from [`export`](super::export()) goes back to
/// where it came from, and what was erased in it becomes type 0. A chunk counts as replaced if it
/// loses a voxel that was not type 0, or that had state.
///
/// ```no_run
/// use chunkvault::importing::ImportOptions;
/// use chunkvault::{Job, Run, Store, vox};
///
/// let (store, file) = (Store::open("world.vault")?, std::fs::read("castle.vox")?);
/// let options = ImportOptions::new().at([100, 64, 0]);
/// if vox::import(&store, &*file, &options, Run::Dry, &Job::new())?.replaced.is_empty() {
///     vox::import(&store, &*file, &options, Run::Apply, &Job::new())?;
/// }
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
    let mut bytes = Vec::new();
    source.take(MAX_VOX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    let (file, scope_key) = (VoxFile::read(&bytes)?, &*options.scope_key);
    let mut report = Imported { notes: file.notes.clone(), ..Imported::default() };
    let placed = scene::place_models(&file, &mut report.notes)?;
    report.details = ImportDetails {
        instances: placed.len() as u64,
        hidden_instances: placed.iter().filter(|placed| placed.is_hidden).count() as u64,
        placed_voxels: placed.iter().map(|placed| placed.model.voxels.len() as u64).sum(),
        ..ImportDetails::default()
    };
    let chunks = gather(&placed, options.at.unwrap_or_default(), &mut report.notes, job)?;
    if scope_key.is_empty() {
        chunks.keys().try_for_each(|&at| crate::RuntimeId::of_chunk("", at).map(drop))?;
    }

    let mut used = [false; 256];
    placed
        .iter()
        .flat_map(|placed| &placed.model.voxels)
        .for_each(|voxel| used[usize::from(voxel.i)] = true);
    let empty = stand_in(store, scope_key, run)?;
    let store = empty.as_ref().unwrap_or(store);
    let (scope, mut commits) =
        (store.scope(scope_key)?, Commits::of_paste(store, options, run, "vox"));
    paste::admit(&store.snapshot()?, &scope, chunks.keys().copied())?;
    let (types, mut assigner) = assign_types(&store.snapshot()?, &scope, &file, &used)?;
    if commits.run == Run::Apply {
        store.write_as(&Intent::imported(), |tx| assigner.save(tx))?;
    }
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
        report.details.voxels += voxels;
        report.details.changed_chunks += changed;
        present.extend(step_types);
    }
    report.details.colours = present.len() as u64;
    report.chunks = chunks.len() as u64;
    report.scopes.push(scope_key.into());
    report.add_commits(commits);
    Ok(report)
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
            property(TYPE_PROPERTY).and_then(|number| parse_type(number)),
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

/// The first release's exports have the types above 32,767 as negative numbers.
fn parse_type(text: &str) -> Option<u16> {
    text.parse().or_else(|_| text.parse().map(i16::cast_unsigned)).ok()
}

/// Returns whether the chunk changed.
fn merge(
    tx: &mut Transaction<'_>,
    scope: &Scope,
    at: Coord,
    given: &Given,
    tally: &mut Tally,
) -> Result<bool> {
    let (old, mut current) = (tx.chunk(scope, at)?, [0; PAGE_BYTES]);
    old.iter().for_each(|old| old.resolved_types(&mut current));
    let differs = |index: usize| given[index].is_some_and(|new| new != current[index]);
    let loses_voxel = (0..PAGE_BYTES).any(|index| current[index] != 0 && differs(index));
    let loses_state = old.iter().flat_map(|old| old.overrides()).any(|(position, entry)| {
        entry.voxel.state().is_some() && index_of(position).is_some_and(differs)
    });
    tally.replaced.chunks += u64::from(loses_voxel || loses_state);
    paste::write_types(tx, scope, at, given).map(|changed| changed > 0)
}
