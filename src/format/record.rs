//! The rows of `records`.

use super::{Key, Reader, Table, Writer, key, malformed};
use crate::error::Result;
use crate::limits::MAX_RECORD_BYTES;
use crate::model::{DeleteMarker, Element, ElementId, Fence, Place, Pose, Record, Spot, Storable};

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
    write_spot(out, spot).text(&record.saved_by).blob(&content(storable));
}

/// Covers all that an undo compares: not the epoch, version, time or writer.
pub(crate) fn content_digest(storable: Storable<'_>) -> [u8; 16] {
    let mut digest = [0; 16];
    blake3::Hasher::new().update(&content(storable)).finalize_xof().fill(&mut digest);
    digest
}

fn content(storable: Storable<'_>) -> Vec<u8> {
    let record = storable.record();
    let (place, pose) = (&record.place, &record.pose);
    let mut out = Writer(Vec::with_capacity(192 + record.state.len()));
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
    out.finish()
}

pub(crate) fn read_record(key: &str, row: &[u8]) -> Result<RecordRow> {
    Reader::row(Table::Records, row, |row| {
        let [live, is_fenced] = row.flags()?;
        let (epoch, version, time) = (row.number()?, row.number()?, row.signed()?);
        if !live {
            let marker = DeleteMarker { epoch, version, deleted_at: time };
            return (!is_fenced).then_some(RecordRow::Deleted(marker)).ok_or_else(malformed);
        }
        let fence = Fence(row.when(is_fenced, Reader::number)?.unwrap_or(0));
        let (spot, saved_by) = (read_spot(row)?, row.string()?);
        // The limit leaves out the fixed fields and the short texts.
        let content = row.blob_up_to(MAX_RECORD_BYTES + (1 << 14))?;
        let content = &mut Reader(&content);
        let [server_driven, owned] = content.flags()?;
        let record = Record {
            key: key.into(),
            kind: content.string()?,
            prefab_id: content.signed()?,
            scene_id: content.signed()?,
            name: content.string()?,
            place: Place {
                scope_key: content.string()?,
                container_id: content.string()?,
                part_id: content.string()?,
                carrier_key: content.string()?,
            },
            pose: Pose {
                position: content.floats()?,
                rotation: content.floats()?,
                velocity: content.floats()?,
            },
            state: content.bytes()?.into(),
            lists: content.list(|content| Ok((content.string()?, content.list(read_element)?)))?,
            saved_at: time,
            epoch,
            server_driven,
            owned,
            version,
            saved_by,
            fence,
        };
        record.storable()?;
        content.is_empty().then(|| RecordRow::Live(record.into(), spot)).ok_or_else(malformed)
    })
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
    record: &Record,
    spot: Spot,
) -> impl Iterator<Item = (Table, Key)> + use<> {
    let by_holder =
        record.place.holder().map(|holder| key::record_by_holder(holder, spot.scope, &record.key));
    let by_place = (Table::RecordsByPlace, key::record_by_place(spot, &record.key));
    [Some(by_place), by_holder.map(|key| (Table::RecordsByHolder, key))].into_iter().flatten()
}
