//! Entities become records, and block entities the state of their voxel.

use fastnbt::IntArray;
use serde::Deserialize;

use super::column::from_nbt;
use crate::error::Result;
use crate::{Position, Record, Scope};

pub(super) const SAVED_BY: &str = "anvil";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct EntityNbt {
    #[serde(rename = "id")]
    id: String,
    #[serde(rename = "UUID")]
    uuid: Option<IntArray>,
    #[serde(rename = "UUIDMost")]
    uuid_most: Option<i64>,
    #[serde(rename = "UUIDLeast")]
    uuid_least: Option<i64>,
    pos: Vec<f64>,
    motion: Vec<f64>,
    /// Yaw and pitch, in degrees.
    rotation: Vec<f32>,
}

#[derive(Deserialize)]
struct BlockEntityNbt {
    x: i32,
    y: i32,
    z: i32,
}

/// The section that a block entity is in, and its position there.
pub(super) fn block_entity_position(nbt: &[u8]) -> Result<(i32, Position)> {
    let BlockEntityNbt { x, y, z } = from_nbt(nbt)?;
    Ok((y >> 4, [x, y, z].map(|axis| (axis & 15) as i16)))
}

/// The entity as a record in its column. Its key is its UUID, or empty if it has none. Fields that
/// cannot be read are left at their defaults: the state has them all the same.
pub(super) fn record(nbt: Vec<u8>, scope: &Scope, [x, z]: [i32; 2]) -> Result<Record> {
    let entity: EntityNbt = from_nbt(&nbt).unwrap_or_default();
    let join = |parts: &[i64], bits: u32| {
        parts.iter().fold(0_u128, |all, &part| {
            all << bits | u128::from(part.cast_unsigned() << (64 - bits) >> (64 - bits))
        })
    };
    let uuid = match (entity.uuid.as_deref(), entity.uuid_most.zip(entity.uuid_least)) {
        (Some(&[a, b, c, d]), _) => Some(join(&[a, b, c, d].map(i64::from), 32)),
        (_, Some((most, least))) => Some(join(&[most, least], 64)),
        _ => None,
    };
    let key = uuid
        .map(|uuid| format!("{uuid:032x}"))
        .map(|hex| [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"));
    let mut record = Record::new(key.unwrap_or_default(), entity.id);
    let finite = |numbers: &[f64]| {
        <[f64; 3]>::try_from(numbers)
            .ok()
            .filter(|numbers| numbers.iter().all(|number| number.abs() < 1e10))
    };
    let [px, py, pz] =
        finite(&entity.pos).unwrap_or([f64::from(x) * 16.0, 0.0, f64::from(z) * 16.0]);
    let y = (py / 16.0).floor() as i32;
    record.place = scope.place([x, y, z])?;
    record.pose.position =
        [(px, x), (py, y), (pz, z)].map(|(world, chunk)| (world - f64::from(chunk) * 16.0) as f32);
    record.pose.velocity = finite(&entity.motion).unwrap_or_default().map(|speed| speed as f32);
    if let [yaw, pitch] = entity.rotation[..]
        && (yaw + pitch).is_finite()
    {
        // Minecraft's yaw turns from +z towards -x, which is the negative way about y.
        let ((sin_yaw, cos_yaw), (sin_pitch, cos_pitch)) =
            ((-yaw.to_radians() / 2.0).sin_cos(), (pitch.to_radians() / 2.0).sin_cos());
        record.pose.rotation =
            [cos_yaw * sin_pitch, sin_yaw * cos_pitch, -sin_yaw * sin_pitch, cos_yaw * cos_pitch];
    }
    (record.state, record.saved_by) = (nbt, SAVED_BY.into());
    Ok(record)
}
