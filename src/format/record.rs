//! The rows of `records`.

use std::fmt::Debug;

use super::{Key, Reader, Table, Writer, key, malformed};
use crate::error::Result;
use crate::keys::SavedPlace;
use crate::limits::MAX_RECORD_BYTES;
use crate::model::{
    Blob, DeleteMarker, Element, ElementId, Fence, Place, Pose, Record, Spot, Storable,
};

/// Packing less than this saves few bytes, and costs an autosave a fifth of its time.
const PACK_FROM_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum RecordRow {
    Live(Box<Record>, Spot),
    Deleted(DeleteMarker),
}

pub(crate) fn write_marker(out: &mut Writer, marker: DeleteMarker) {
    out.flags([false]).number(marker.epoch).number(marker.version).signed(marker.deleted_at);
}

/// Tells a marker from a live record without decoding either.
pub(crate) fn is_marker(row: &[u8]) -> bool {
    row.first() == Some(&0)
}

pub(crate) fn write_record(out: &mut Writer, storable: Storable<'_>, spot: Spot) {
    let record = storable.record();
    let fence = Some(record.fence.0).filter(|&version| version > 0);
    out.flags([true, fence.is_some()])
        .number(record.epoch)
        .number(record.version)
        .signed(record.saved_at);
    out.when(fence, Writer::number);
    write_spot(out, spot).text(&record.saved_by);
    let start = out.0.len();
    write_content(out, storable);
    match out.0.len() - start {
        length @ ..PACK_FROM_BYTES => {
            // As a blob that is not packed, whose length comes first.
            let length_bytes = out.count(length << 1).0.len() - start - length;
            out.0.split_at_mut(start).1.rotate_right(length_bytes);
        }
        _ => {
            let content = out.0.split_off(start);
            out.blob(&content);
        }
    }
}

/// Covers all that an undo compares: not the epoch, version, time or writer.
pub(crate) fn content_digest(storable: Storable<'_>) -> [u8; 16] {
    let mut digest = [0; 16];
    let mut content = Writer(Vec::with_capacity(PACK_FROM_BYTES + storable.record().state.len()));
    write_content(&mut content, storable);
    blake3::Hasher::new().update(&content.0).finalize_xof().fill(&mut digest);
    digest
}

fn write_content(out: &mut Writer, storable: Storable<'_>) {
    let record = storable.record();
    let (place, pose) = (&record.place, &record.pose);

    out.flags([record.server_driven, record.owned]);
    out.text(&record.kind).signed(record.prefab_id).signed(record.scene_id).text(&record.name);
    out.text(&place.scope_key)
        .text(&place.container_id)
        .text(&place.part_id)
        .text(&place.carrier_key);
    out.floats(&pose.position).floats(&pose.rotation).floats(&pose.velocity);
    out.bytes(&record.state).count(record.lists.len());
    for (name, list) in &record.lists {
        out.text(name).count(list.len());
        for (id, element) in storable.elements(list) {
            out.flags([matches!(id, ElementId::Derived(_)), element.name.is_some()]);
            match id {
                ElementId::Minted(bits) => out.raw(bits.to_le_bytes().split_at(6).0),
                ElementId::Derived(name) => out.text(name),
            };
            out.when(element.name.as_deref(), Writer::text).bytes(&element.data);
        }
    }
}

/// What a live record's row has besides its content.
struct Front<'a> {
    epoch: u32,
    version: u64,
    saved_at: i64,
    fence: Fence,
    spot: Spot,
    saved_by: &'a str,
}

/// What its content begins with.
struct Identity<'a> {
    server_driven: bool,
    owned: bool,
    kind: &'a str,
    prefab_id: i64,
    scene_id: i64,
    name: &'a str,
    place: SavedPlace<'a>,
}

/// Hands a live record's row to `take`, with the rest of its content.
#[inline]
fn read_start<T>(
    row: &[u8],
    take: impl FnOnce(Front<'_>, Identity<'_>, &mut Reader<'_>) -> Result<T>,
) -> Result<Result<T, DeleteMarker>> {
    Reader::row(Table::Records, row, |row| {
        let [live, is_fenced] = row.flags()?;
        let (epoch, version, time) = (row.number()?, row.number()?, row.signed()?);
        if !live {
            let marker = DeleteMarker { epoch, version, deleted_at: time };
            return (!is_fenced).then_some(Err(marker)).ok_or_else(malformed);
        }
        let fence = Fence(row.when(is_fenced, Reader::number)?.unwrap_or(0));
        let front = Front {
            epoch,
            version,
            saved_at: time,
            fence,
            spot: read_spot(row)?,
            saved_by: row.text()?,
        };
        // The limit leaves out the fixed fields and the short texts.
        let content = row.blob_up_to(MAX_RECORD_BYTES + (1 << 14))?;
        let content = &mut Reader(&content);
        let [server_driven, owned] = content.flags()?;
        let identity = Identity {
            server_driven,
            owned,
            kind: content.text()?,
            prefab_id: content.signed()?,
            scene_id: content.signed()?,
            name: content.text()?,
            place: SavedPlace {
                scope_key: content.text()?,
                container_id: content.text()?,
                part_id: content.text()?,
                carrier_key: content.text()?,
            },
        };
        take(front, identity, content).map(Ok)
    })
}

/// All that a write needs to know of the record that it replaces.
pub(crate) struct Filed {
    pub epoch: u32,
    pub version: u64,
    pub fence: Fence,
    pub spot: Spot,
    /// Its kind and its place, where they are not those of the record that is to replace it.
    pub other_kind: Option<String>,
    pub other_place: Option<Place>,
    /// The whole row, if that was asked for.
    pub row: Option<Blob>,
}

/// Much quicker than [`read_record`], since it allocates only for what differs from `new`.
pub(crate) fn read_filed(
    row: &[u8],
    new: Option<&Record>,
    keeps_row: bool,
) -> Result<Result<Filed, DeleteMarker>> {
    read_start(row, |Front { epoch, version, fence, spot, .. }, Identity { kind, place, .. }, _| {
        Ok(Filed {
            epoch,
            version,
            fence,
            spot,
            other_kind: new.filter(|new| new.kind != kind).map(|_| kind.into()),
            other_place: new.is_none_or(|new| new.place.saved() != place).then(|| place.into()),
            row: keeps_row.then(|| row.into()),
        })
    })
}

/// False for a delete marker.
pub(crate) fn is_of_kind(row: &[u8], kind: &str) -> Result<bool> {
    Ok(read_start(row, |_, identity, _| Ok(identity.kind == kind))?.unwrap_or(false))
}

pub(crate) fn read_record(key: &str, row: &[u8]) -> Result<RecordRow> {
    let live = read_start(row, |front, identity, content| {
        let record = Record {
            key: key.into(),
            kind: identity.kind.into(),
            prefab_id: identity.prefab_id,
            scene_id: identity.scene_id,
            name: identity.name.into(),
            place: identity.place.into(),
            pose: Pose {
                position: content.floats()?,
                rotation: content.floats()?,
                velocity: content.floats()?,
            },
            state: content.bytes()?.into(),
            lists: content.list(|content| Ok((content.string()?, content.list(read_element)?)))?,
            saved_at: front.saved_at,
            epoch: front.epoch,
            server_driven: identity.server_driven,
            owned: identity.owned,
            version: front.version,
            saved_by: front.saved_by.into(),
            fence: front.fence,
        };
        record.storable()?;
        content.is_empty().then(|| RecordRow::Live(record.into(), front.spot)).ok_or_else(malformed)
    })?;
    Ok(live.unwrap_or_else(RecordRow::Deleted))
}

fn read_element(row: &mut Reader<'_>) -> Result<Element> {
    let [derived, named] = row.flags()?;
    let id = if derived {
        ElementId::Derived(row.string()?)
    } else {
        let [a, b, c, d, e, f] = row.array()?;
        ElementId::Minted(u64::from_le_bytes([a, b, c, d, e, f, 0, 0]))
    };
    Ok(Element { id: Some(id), name: row.when(named, Reader::string)?, data: row.bytes()?.into() })
}

pub(super) fn write_spot(out: &mut Writer, spot: Spot) -> &mut Writer {
    out.flags([spot.chunk.is_some()]).number(spot.scope);
    out.when(spot.chunk, |out, (grid, at)| out.number(grid).coord(at))
}

pub(super) fn read_spot(row: &mut Reader<'_>) -> Result<Spot> {
    let [located] = row.flags()?;
    Ok(Spot {
        scope: row.number()?,
        chunk: row.when(located, |row| Ok((row.number()?, row.coord()?)))?,
    })
}

/// The index rows of a record. Their values are empty.
pub(crate) fn index_keys(
    key: &str,
    place: &Place,
    spot: Spot,
) -> impl Iterator<Item = (Table, Key)> + Clone + use<> {
    let by_holder = place.holder().map(|holder| key::record_by_holder(holder, spot.scope, key));
    let by_place = (Table::RecordsByPlace, key::record_by_place(spot, key));
    [by_place].into_iter().chain(by_holder.map(|key| (Table::RecordsByHolder, key)))
}
