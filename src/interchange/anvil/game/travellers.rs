//! The entities of a copy: their new ids, and their records at the new place.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::links::{Holder, Relinker};
use crate::anvil::entities::{numbers, pose, show_uuid, uuid_number};
use crate::anvil::export::entity_as_it_stands;
use crate::anvil::remarks::Remarks;
use crate::anvil::versions::FLAT_FRAMES_FROM;
use crate::error::Result;
use crate::interchange::games::game::{Traveller, refusal_at};
use crate::interchange::games::motion::Motion;
use crate::interchange::nbt::{Compound, Tag};
use crate::{Coord, Record, Scope};

/// Marked as a random one, which is what the game gives its entities.
fn as_uuid(id: u128) -> u128 {
    id & !(0xf << 76 | 0x3 << 62) | 0x4 << 76 | 0x2 << 62
}

pub(super) fn key(id: u128) -> String {
    show_uuid(as_uuid(id))
}

pub(super) fn voxel(record: &Record, at: Coord) -> Option<[i64; 3]> {
    Compound::of_file(&record.state).ok()?.get("id")?;
    let within = record.pose.position;
    Some(
        [0, 1, 2]
            .map(|axis| (i64::from(at[axis]) * 16).saturating_add(within[axis].floor() as i64)),
    )
}

/// Notes a new UUID for an entity, and for each that rides on it or that it rides.
fn renew(entity: Compound<'_>, id: u128, ids: &mut HashMap<u128, u128>) {
    let mut waiting = vec![(entity, id)];
    while let Some((entity, id)) = waiting.pop() {
        ids.extend(uuid_number(&entity).map(|old| (old, as_uuid(id))));
        let passengers = entity.get("Passengers").into_iter().flat_map(Tag::compounds).flatten();
        for (seat, other) in (0..).zip(passengers.chain(entity.compound("Riding"))) {
            waiting.push((other, xxh3_128([id, seat].map(u128::to_le_bytes).as_flattened())));
        }
    }
}

pub(super) fn carry(
    travellers: &mut [Traveller],
    motion: &Motion,
    dimensions: [&str; 2],
    into: &Scope,
) -> Result<()> {
    let mut ids = HashMap::default();
    for Traveller { record, at, new_id, .. } in &mut *travellers {
        if let Some(state) = entity_as_it_stands(record, *at) {
            record.state = state;
        }
        if let Some(id) = new_id {
            renew(Compound::of_file(&record.state)?, *id, &mut ids);
        }
    }
    for Traveller { record, at, version, .. } in travellers {
        let has_flat_frames = version.is_none_or(|version| version >= FLAT_FRAMES_FROM);
        let relinker = Relinker { motion, ids: &ids, dimensions, has_flat_frames };
        let was_at = voxel(record, *at).unwrap_or_default();
        let state = relinker.rewrite(&record.state, Holder::Entity);
        let Some(state) = state.map_err(|error| refusal_at(error, &record.kind, was_at))? else {
            continue;
        };
        let fields = Compound::of_file(&state)?;
        let by_pose = || {
            motion.feet(
                [0, 1, 2]
                    .map(|axis| f64::from(at[axis]) * 16.0 + f64::from(record.pose.position[axis])),
            )
        };
        let [x, _, z] = numbers(fields.get("Pos")).unwrap_or_else(by_pose);
        let column = [x, z].map(|axis| (axis / 16.0).floor() as i32);
        let (at, pose) = pose(&fields, column, column, &mut Remarks::default());
        record.place = into.place(at)?;
        record.pose = pose;
        record.state = state;
    }
    Ok(())
}
