//! Entities become records, and block entities the state of their voxel.

use fastnbt::Value;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::column::from_nbt;
use super::remarks::Remarks;
use crate::error::Result;
use crate::{Record, Scope};

pub(super) const SAVED_BY: &str = "anvil";

/// Any value is taken, so that one odd field does not cost the others.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct EntityNbt {
    #[serde(rename = "id")]
    id: Option<Value>,
    #[serde(rename = "UUID")]
    uuid: Option<Value>,
    #[serde(rename = "UUIDMost")]
    uuid_most: Option<Value>,
    #[serde(rename = "UUIDLeast")]
    uuid_least: Option<Value>,
    pos: Option<Value>,
    motion: Option<Value>,
    /// Yaw and pitch, in degrees.
    rotation: Option<Value>,
    passengers: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct BlockEntityNbt {
    x: i32,
    y: i32,
    z: i32,
}

/// The world coordinates that a block entity names.
pub(super) fn block_entity_position(nbt: &[u8]) -> Result<[i32; 3]> {
    from_nbt(nbt).map(|BlockEntityNbt { x, y, z }| [x, y, z])
}

fn numbers<const N: usize>(list: &Option<Value>) -> Option<[f64; N]> {
    let Some(Value::List(list)) = list else { return None };
    let finite = |number: &Value| number.as_f64().filter(|number| number.abs() < 1e10);
    list.iter().map(finite).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// The entity as a record in its column, whose own data says that it is at `own_column`. Its key is
/// its UUID, or empty if it has none. Fields that cannot be read are left at their defaults: the
/// state has them all the same.
pub(super) fn record(
    nbt: Vec<u8>,
    scope: &Scope,
    [x, z]: [i32; 2],
    own_column: [i32; 2],
    remarks: &mut Remarks,
) -> Result<Record> {
    let entity: EntityNbt = from_nbt(&nbt).unwrap_or_default();
    let join = |parts: &[i64], bits: u32| {
        parts.iter().fold(0_u128, |all, &part| {
            all << bits | u128::from(part.cast_unsigned() << (64 - bits) >> (64 - bits))
        })
    };
    let half = |half: &Option<Value>| half.as_ref().and_then(Value::as_i64);
    let uuid = match (&entity.uuid, half(&entity.uuid_most).zip(half(&entity.uuid_least))) {
        (Some(Value::IntArray(parts)), _) if parts.len() == 4 => {
            Some(join(&[0, 1, 2, 3].map(|part| i64::from(parts[part])), 32))
        }
        (_, Some((most, least))) => Some(join(&[most, least], 64)),
        _ => None,
    };
    let key = uuid
        .map(|uuid| format!("{uuid:032x}"))
        .map(|hex| [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"));
    let kind = entity.id.as_ref().and_then(Value::as_str);
    let (position, motion, rotation) =
        (numbers(&entity.pos), numbers(&entity.motion), numbers(&entity.rotation));
    let has_odd_pose = entity.motion.is_some() && motion.is_none()
        || entity.rotation.is_some() && rotation.is_none();
    for (remark, applies) in [
        ("Entities without an id, whose kind is left empty", kind.is_none()),
        ("Entities without a readable Pos, put at their chunk's corner at y 0", position.is_none()),
        (
            "Entities whose Motion or Rotation cannot be read, and is only in their state",
            has_odd_pose,
        ),
        ("Entities whose passengers stay within their state", entity.passengers.is_some()),
    ] {
        remarks.count(remark, applies.into());
    }
    let mut record = Record::new(key.unwrap_or_default(), kind.unwrap_or_default());
    let [px, py, pz] = position.unwrap_or([f64::from(x) * 16.0, 0.0, f64::from(z) * 16.0]);
    let [named_x, y, named_z] = [px, py, pz].map(|axis| (axis / 16.0).floor() as i32);
    // A tool that moves a chunk may have moved its entities already.
    let [from_x, from_z] = if [named_x, named_z] == [x, z] { [x, z] } else { own_column };
    remarks.count(
        "Entities that lie outside the chunk that holds them, and are filed under it",
        ([named_x, named_z] != [from_x, from_z]).into(),
    );
    record.place = scope.place([x, y, z])?;
    record.pose.position = [(px, from_x), (py, y), (pz, from_z)]
        .map(|(world, chunk)| (world - f64::from(chunk) * 16.0) as f32);
    record.pose.velocity = motion.unwrap_or_default().map(|speed| speed as f32);
    if let Some([yaw, pitch]) = rotation.map(|angles| angles.map(|angle| angle as f32)) {
        // Minecraft's yaw turns from +z towards -x, which is the negative way about y.
        let ((sin_yaw, cos_yaw), (sin_pitch, cos_pitch)) =
            ((-yaw.to_radians() / 2.0).sin_cos(), (pitch.to_radians() / 2.0).sin_cos());
        record.pose.rotation =
            [cos_yaw * sin_pitch, sin_yaw * cos_pitch, -sin_yaw * sin_pitch, cos_yaw * cos_pitch];
    }
    (record.state, record.saved_by) = (nbt, SAVED_BY.into());
    Ok(record)
}
