//! The entities that come along with a copy.

use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::game::{Passage, Traveller, refusal_at};
use super::trip::Trip;
use crate::error::Result;
use crate::maintenance::transfer::Transfer;
use crate::{Area, Coord, Intent, Job, Record, Run, Scope, Snapshot, Store, VoxelBox, split_voxel};

pub(super) struct Party {
    pub records: Vec<Record>,
    /// Those that cannot be converted, and may be dropped.
    pub left_out: u64,
}

pub(super) fn chunk_of(snapshot: &Snapshot, record: &Record) -> Result<Option<Coord>> {
    Ok(snapshot.record_location(&record.key)?.and_then(|location| location.at))
}

/// The game's entities in the source's box, with the voxel that each stands in.
pub(super) fn in_box(trip: &Trip<'_>, area: Area) -> Result<Vec<(Traveller, [i64; 3])>> {
    let source = trip.journey.source;
    let mut found = Vec::new();
    for record in source.records_in_area(trip.journey.from, area) {
        let record = record?;
        let Some(at) = chunk_of(source, &record)? else { continue };
        let Some(voxel) = trip.game.entity_voxel(&record, at) else { continue };
        let version = trip.origin.entity_version(at)?;
        found.push((Traveller { record, at, version, new_id: None }, voxel));
    }
    Ok(found)
}

/// Whether an entity can go into a cell of the target, as far as the versions go.
pub(super) fn admits(
    trip: &Trip<'_>,
    traveller: &Traveller,
    voxel: [i64; 3],
    into: Coord,
) -> Result<bool> {
    let passage = Passage { from: traveller.version, to: trip.game.entity_version(into)? };
    let Record { kind, state, .. } = &traveller.record;
    trip.admits(state, passage).map_err(|error| refusal_at(error, kind, voxel))
}

/// The entities of a copy of voxels, as the target is to have them.
pub(super) fn copies(trip: &Trip<'_>, target: &Snapshot, into: &Scope) -> Result<Party> {
    let motion = &trip.journey.motion;
    let mut travellers = Vec::new();
    let mut left_out = 0;
    // An entity may stand in a voxel next to the chunk that holds it.
    let around = motion.original.grown(1).chunks().or_else(|_| motion.original.chunks())?;
    for (mut traveller, voxel) in in_box(trip, around)? {
        let Some(image) = motion.voxel(voxel) else { continue };
        let cell = split_voxel(image)?.0;
        if trip.land(cell)?.is_none() || target.is_unknown(into, cell)? {
            continue;
        }
        if !admits(trip, &traveller, voxel, cell)? {
            left_out += 1;
            continue;
        }
        traveller.new_id = new_id(trip, target, into, &traveller.record.key)?;
        travellers.push(traveller);
    }
    trip.game.carry_entities(&mut travellers, motion)?;
    let rekeyed = |Traveller { mut record, new_id, .. }| {
        if let Some(id) = new_id {
            record.key = trip.game.entity_key(id);
            record.forget_minted_ids();
        }
        record
    };
    Ok(Party { records: travellers.into_iter().map(rekeyed).collect(), left_out })
}

/// `None` for an entity that stands where the copy lands: like the blocks there, it gives way to its
/// own copy. The id is the same each time, so that a copy that is repeated does not make a crowd.
fn new_id(trip: &Trip<'_>, target: &Snapshot, into: &Scope, key: &str) -> Result<Option<u128>> {
    let placed = trip.journey.motion.placed;
    let is_under_copy = |key: &str| stands_in(trip, target, into, key, placed);
    if is_under_copy(key)? == Some(true) {
        return Ok(None);
    }
    let name = format!("{key} {} {placed}", into.key());
    let mut attempt = 0;
    loop {
        let id = xxh3_128_with_seed(name.as_bytes(), attempt);
        // An earlier copy that has walked away since is someone else by now.
        if is_under_copy(&trip.game.entity_key(id))? != Some(false) {
            return Ok(Some(id));
        }
        attempt += 1;
    }
}

/// `None` if the target has no record of that key.
fn stands_in(
    trip: &Trip<'_>,
    target: &Snapshot,
    into: &Scope,
    key: &str,
    voxels: VoxelBox,
) -> Result<Option<bool>> {
    let Some(record) = target.record(key)? else { return Ok(None) };
    let at = chunk_of(target, &record)?.filter(|_| record.place.saved().scope_key == into.key());
    let voxel = at.and_then(|at| trip.game.entity_voxel(&record, at));
    Ok(Some(voxel.is_some_and(|voxel| voxels.contains(voxel))))
}

/// Returns the revisions.
pub(super) fn write(
    source: &Snapshot,
    target: &Store,
    records: Vec<Record>,
    intent: &Intent,
    run: Run,
    job: &Job,
) -> Result<Vec<u64>> {
    let mut transfer = Transfer::new(source, target, intent, run, job);
    let sized = records.into_iter().map(|record| {
        let bytes = record.bulk_bytes();
        Ok((record, bytes))
    });
    transfer.in_steps(sized, |tx, record, _| tx.overwrite_record(&record))?;
    Ok(transfer.report.revisions)
}
