//! Entities become records, and block entities the state of their voxel.

use super::remarks::Remarks;
use crate::error::{Error, Result};
use crate::interchange::nbt::{Compound, Tag};
use crate::records::Pose;
use crate::{Coord, Record, Scope};

pub(super) const SAVED_BY: &str = "anvil";

/// The world coordinates that a block entity names.
pub(super) fn block_entity_position(nbt: &[u8]) -> Result<[i32; 3]> {
    let fields = Compound::of_file(nbt)?;
    let axis = |name| {
        fields.int(name).ok_or_else(|| Error::invalid(format_args!("it has no number `{name}`")))
    };
    Ok([axis("x")?, axis("y")?, axis("z")?])
}

pub(super) fn numbers<const N: usize>(list: Option<Tag<'_>>) -> Option<[f64; N]> {
    let finite = |item: Tag<'_>| item.number().filter(|number| number.abs() < 1e10);
    list?.items().map(finite).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// With its dashes.
pub(super) fn uuid(entity: &Compound<'_>) -> Option<String> {
    uuid_number(entity).map(show_uuid)
}

pub(super) fn uuid_number(entity: &Compound<'_>) -> Option<u128> {
    let half = |name| Some(u128::from(entity.get(name)?.integer()?.cast_unsigned()));
    match entity.get("UUID").and_then(Tag::ints) {
        Some(parts) if parts.len() == 4 => {
            Some(parts.fold(0, |all, part| all << 32 | u128::from(part.cast_unsigned())))
        }
        _ => Some(half("UUIDMost")? << 64 | half("UUIDLeast")?),
    }
}

pub(super) fn show_uuid(uuid: u128) -> String {
    let hex = format!("{uuid:032x}");
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

/// The chunk and the pose of an entity in its column, whose own data says that it is at
/// `own_column`. Fields that cannot be read are left at their defaults.
pub(super) fn pose(
    entity: &Compound<'_>,
    [x, z]: [i32; 2],
    own_column: [i32; 2],
    remarks: &mut Remarks,
) -> (Coord, Pose) {
    let [position, motion, rotation] = ["Pos", "Motion", "Rotation"].map(|name| entity.get(name));
    let (position, velocity, angles) = (numbers(position), numbers(motion), numbers(rotation));
    remarks.count(
        "Entities without a readable Pos, put at their chunk's corner at y 0",
        position.is_none().into(),
    );
    remarks.count(
        "Entities whose Motion or Rotation cannot be read, and is only in their state",
        (motion.is_some() && velocity.is_none() || rotation.is_some() && angles.is_none()).into(),
    );
    let [px, py, pz] = position.unwrap_or([f64::from(x) * 16.0, 0.0, f64::from(z) * 16.0]);
    let [named_x, y, named_z] = [px, py, pz].map(|axis| (axis / 16.0).floor() as i32);
    // A tool that moves a chunk may have moved its entities already.
    let [from_x, from_z] = if [named_x, named_z] == [x, z] { [x, z] } else { own_column };
    remarks.count(
        "Entities that lie outside the chunk that holds them, and are filed under it",
        ([named_x, named_z] != [from_x, from_z]).into(),
    );
    let mut pose = Pose {
        position: [(px, from_x), (py, y), (pz, from_z)]
            .map(|(world, chunk)| (world - f64::from(chunk) * 16.0) as f32),
        velocity: velocity.unwrap_or_default().map(|speed| speed as f32),
        ..Pose::default()
    };
    if let Some([yaw, pitch]) = angles.map(|angles| angles.map(|angle| angle as f32)) {
        // Minecraft's yaw turns from +z towards -x, which is the negative way about y.
        let ((sin_yaw, cos_yaw), (sin_pitch, cos_pitch)) =
            ((-yaw.to_radians() / 2.0).sin_cos(), (pitch.to_radians() / 2.0).sin_cos());
        pose.rotation =
            [cos_yaw * sin_pitch, sin_yaw * cos_pitch, -sin_yaw * sin_pitch, cos_yaw * cos_pitch];
    }
    ([x, y, z], pose)
}

/// The entity as a record. Its key is its UUID, or empty if it has none.
pub(super) fn record(
    nbt: Vec<u8>,
    scope: &Scope,
    column: [i32; 2],
    own_column: [i32; 2],
    remarks: &mut Remarks,
) -> Result<Record> {
    let entity = Compound::of_file(&nbt)?;
    let kind = entity.text("id");
    remarks.count("Entities without an id, whose kind is left empty", kind.is_none().into());
    remarks.count(
        "Entities whose passengers stay within their state",
        entity.get("Passengers").is_some().into(),
    );
    let mut record = Record::new(uuid(&entity).unwrap_or_default(), kind.unwrap_or_default());
    let (at, pose) = pose(&entity, column, own_column, remarks);
    (record.place, record.pose) = (scope.place(at)?, pose);
    (record.state, record.saved_by) = (nbt, SAVED_BY.into());
    Ok(record)
}
