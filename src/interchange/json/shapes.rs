//! The JSON that is written, field by field.

use std::collections::BTreeMap;

use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;
use serde::ser::Error as _;
use serde::{Serialize, Serializer};

use crate::{Coord, Element, ElementId, Record};

pub(super) struct Base64<'a>(pub &'a [u8]);

impl Serialize for Base64<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&Base64Display::new(self.0, &STANDARD))
    }
}

/// A number that a double could not hold.
pub(super) struct Decimal<T>(pub T);

impl<T: std::fmt::Display> Serialize for Decimal<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

pub(super) struct Time(pub i64);

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let beyond =
            |_| S::Error::custom(format_args!("the time {} ms lies beyond the calendar", self.0));
        serializer.collect_str(&format_args!(
            "{:.3}",
            jiff::Timestamp::from_millisecond(self.0).map_err(beyond)?
        ))
    }
}

#[derive(Serialize)]
pub(super) struct Xyz<T> {
    x: T,
    y: T,
    z: T,
}

impl<T> From<[T; 3]> for Xyz<T> {
    fn from([x, y, z]: [T; 3]) -> Self {
        Self { x, y, z }
    }
}

pub(super) fn coordinates(at: Coord) -> Xyz<Decimal<i32>> {
    at.map(Decimal).into()
}

/// A field that is an outer `None` is left out.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ChunkShape<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope_key: Option<&'a str>,
    pub chunk_id: Decimal<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app_id: Option<&'a str>,
    pub coordinates: Xyz<Decimal<i32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub voxels: Option<Option<Base64<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub packed_voxels: Option<Option<Base64<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wide_voxels: Option<Base64<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written_voxels: Option<Base64<'a>>,
    pub voxel_states: Vec<OverrideShape<'a>>,
    pub voxel_states_truncated: bool,
    pub owner: Option<Decimal<u64>>,
    #[serde(flatten)]
    pub times: Option<ChunkTimes>,
    pub chunk_state: Option<Base64<'a>>,
    pub lods: Option<Vec<LodShape<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sync_tag: Option<Base64<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub palette: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub declared_channels: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channels: Option<BTreeMap<&'a str, Base64<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub packed_channels: Option<BTreeMap<&'a str, Base64<'a>>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub derived_only: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ChunkTimes {
    pub created_at: Time,
    pub updated_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub voxels_updated_at: Option<Time>,
    pub cdn_uploaded_at: Option<Time>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct OverrideShape<'a> {
    pub voxel_coord: Xyz<i16>,
    pub voxel_type: i16,
    pub state: Option<Base64<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<Decimal<u64>>,
}

#[derive(Serialize)]
pub(super) struct LodShape<'a> {
    pub level: u32,
    pub data: Base64<'a>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stale: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RecordShape<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    entry: Option<&'static str>,
    key: &'a str,
    prefab_id: i64,
    prefab_name: &'a str,
    scene_id: i64,
    scope_key: &'a str,
    container_id: &'a str,
    part_id: &'a str,
    carrier_key: &'a str,
    position: [f32; 3],
    rotation: [f32; 4],
    velocity: [f32; 3],
    epoch: u32,
    server_driven: bool,
    owned: bool,
    name: &'a str,
    state: Base64<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    saved_at: Option<i64>,
    saved_by: &'a str,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    lists: BTreeMap<&'a str, Vec<ElementShape<'a>>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ElementShape<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    derived_id: Option<String>,
    name: Option<&'a str>,
    data: Base64<'a>,
}

impl<'a> RecordShape<'a> {
    pub fn new(record: &'a Record, entry: Option<&'static str>, canonical: bool) -> Self {
        let place = record.place.saved();
        let element = |element: &'a Element| {
            let id = |derived: bool| {
                element
                    .id()
                    .filter(|id| matches!(id, ElementId::Derived(_)) == derived)
                    .map(ElementId::to_string)
            };
            ElementShape {
                id: id(false),
                derived_id: id(true),
                name: element.name.as_deref(),
                data: Base64(&element.data),
            }
        };
        Self {
            entry,
            key: &record.key,
            prefab_id: record.prefab_id,
            prefab_name: &record.kind,
            scene_id: record.scene_id,
            scope_key: place.scope_key,
            container_id: place.container_id,
            part_id: place.part_id,
            carrier_key: place.carrier_key,
            position: record.pose.position,
            rotation: record.pose.rotation,
            velocity: record.pose.velocity,
            epoch: record.epoch,
            server_driven: record.server_driven,
            owned: record.owned,
            name: &record.name,
            state: Base64(&record.state),
            version: (!canonical).then_some(record.version),
            saved_at: (!canonical).then_some(record.saved_at),
            saved_by: &record.saved_by,
            lists: record
                .lists
                .iter()
                .map(|(name, list)| (&**name, list.iter().map(element).collect()))
                .collect(),
        }
    }
}
