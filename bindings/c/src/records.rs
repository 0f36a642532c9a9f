//! Records. A handle holds the whole record, so a save keeps the fields that the caller never read.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use chunkvault::ids::SavedPlace;
use chunkvault::{Cargo, Record, Transaction};

use crate::record_handle::CvRecord;
use crate::status::{CvStatus, Outcome, free, give, guarded, invalid, required};
use crate::store::{CvScope, CvStore};
use crate::transaction::{CvTransaction, expecting, within};
use crate::values::{CvBytes, CvCoord, CvText};

/// A record's fields, but for its lists. The store sets `version` and `saved_at` when it saves.
#[repr(C)]
pub struct CvRecordFields {
    key: CvBytes,
    kind: CvBytes,
    scope_key: CvBytes,
    container_id: CvBytes,
    part_id: CvBytes,
    carrier_key: CvBytes,
    name: CvBytes,
    saved_by: CvBytes,
    state: CvBytes,
    prefab_id: i64,
    scene_id: i64,
    version: u64,
    saved_at: i64,
    position: [f32; 3],
    rotation: [f32; 4],
    velocity: [f32; 3],
    epoch: u32,
    server_driven: bool,
    owned: bool,
}

impl CvRecordFields {
    pub(crate) fn lend(record: &Record) -> Self {
        let (place, text) = (record.place.saved(), |text: &str| CvBytes::lend(Some(text)));
        Self {
            key: text(&record.key),
            kind: text(&record.kind),
            scope_key: text(place.scope_key),
            container_id: text(place.container_id),
            part_id: text(place.part_id),
            carrier_key: text(place.carrier_key),
            name: text(&record.name),
            saved_by: text(&record.saved_by),
            state: CvBytes::lend(Some(&record.state)),
            prefab_id: record.prefab_id,
            scene_id: record.scene_id,
            version: record.version,
            saved_at: record.saved_at,
            position: record.pose.position,
            rotation: record.pose.rotation,
            velocity: record.pose.velocity,
            epoch: record.epoch,
            server_driven: record.server_driven,
            owned: record.owned,
        }
    }
}

/// Is given each record of a read, and returns whether to go on.
pub type CvRecordVisitor = Option<extern "C" fn(user: *mut c_void, record: &CvRecord) -> bool>;

/// Makes a record that is nowhere in the public scope.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record_new(
    key: CvText,
    kind: CvText,
    record: Option<&mut MaybeUninit<Box<CvRecord>>>,
) -> CvStatus {
    guarded(|| {
        required!(record);
        give(record, CvRecord::new(Record::new(key.get("key")?, kind.get("kind")?)).into())
    })
}

/// A copy of your own, such as of a record that a visitor was lent.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record_copy(record: Option<&CvRecord>) -> Option<Box<CvRecord>> {
    record.map(|record| record.clone().into())
}

/// Frees a record.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record_free(record: Option<Box<CvRecord>>) {
    free(record);
}

/// A record's fields. Their bytes are valid until the record is changed or freed.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record_fields(
    record: Option<&CvRecord>,
    fields: Option<&mut MaybeUninit<CvRecordFields>>,
) -> CvStatus {
    guarded(|| {
        required!(record, fields);
        give(fields, CvRecordFields::lend(record))
    })
}

/// Replaces all of a record's fields, such as with a changed copy of `cv_record_fields`. None is empty.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record_set_fields(
    record: Option<&mut CvRecord>,
    fields: Option<&CvRecordFields>,
) -> CvStatus {
    guarded(|| {
        required!(record, fields);
        fn text(bytes: &CvBytes) -> Outcome<&str> {
            bytes.text().map(Option::unwrap_or_default)
        }
        // The fields may point into the record, so all are copied before it changes.
        let mut new = Record::new(text(&fields.key)?, text(&fields.kind)?);
        let (scope_key, container_id) = (text(&fields.scope_key)?, text(&fields.container_id)?);
        new.place = SavedPlace {
            scope_key,
            container_id,
            part_id: text(&fields.part_id)?,
            carrier_key: text(&fields.carrier_key)?,
        }
        .into();
        (new.name, new.saved_by) = (text(&fields.name)?.into(), text(&fields.saved_by)?.into());
        new.state = fields.state.get()?.unwrap_or_default().into();
        (new.prefab_id, new.scene_id, new.version, new.saved_at) =
            (fields.prefab_id, fields.scene_id, fields.version, fields.saved_at);
        (new.pose.position, new.pose.rotation, new.pose.velocity) =
            (fields.position, fields.rotation, fields.velocity);
        (new.epoch, new.server_driven, new.owned) =
            (fields.epoch, fields.server_driven, fields.owned);
        new.lists = std::mem::take(&mut record.lists);
        **record = new;
        Ok(())
    })
}

/// Puts a record in a chunk.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record_place(
    record: Option<&mut CvRecord>,
    scope: Option<&CvScope>,
    at: CvCoord,
) -> CvStatus {
    guarded(|| {
        required!(record, scope);
        record.place = scope.0.place(at.into())?;
        Ok(())
    })
}

/// Whether two records differ only in minted ids, times and versions. False for null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record_same_content(
    record: Option<&CvRecord>,
    other: Option<&CvRecord>,
) -> bool {
    record.zip(other).is_some_and(|(record, other)| record.same_content(other))
}

/// Reads a record. `record` becomes null if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn cv_record(
    store: Option<&CvStore>,
    key: CvText,
    record: Option<&mut MaybeUninit<Option<Box<CvRecord>>>>,
) -> CvStatus {
    guarded(|| {
        required!(store, record);
        give(
            record,
            store.0.snapshot()?.record(key.get("key")?)?.map(|found| CvRecord::new(found).into()),
        )
    })
}

/// As `cv_record`, with this transaction's writes.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_record(
    tx: Option<&mut CvTransaction<'_, '_>>,
    key: CvText,
    record: Option<&mut MaybeUninit<Option<Box<CvRecord>>>>,
) -> CvStatus {
    within(tx, |tx| {
        required!(record);
        give(record, tx.record(key.get("key")?)?.map(|found| CvRecord::new(found).into()))
    })
}

/// Fails with `CV_STATUS_CONFLICT` unless the record has this version. 0 demands that it is absent.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_require_record(
    tx: Option<&mut CvTransaction<'_, '_>>,
    key: CvText,
    version: u64,
) -> CvStatus {
    within(tx, |tx| Ok(tx.require_record(key.get("key")?, expecting(version))?))
}

/// Saves a record, and gives the handle its version, time and element ids. With `create`, the record
/// must not exist, and passes a delete marker.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_save_record(
    tx: Option<&mut CvTransaction<'_, '_>>,
    record: Option<&mut CvRecord>,
    create: bool,
) -> CvStatus {
    save_within(tx, record, |tx, record| {
        Ok(if create { tx.create_record(record) } else { tx.save_record(record) }?)
    })
}

/// Runs a save, and gives the handle what was saved.
pub(crate) fn save_within(
    mut tx: Option<&mut CvTransaction<'_, '_>>,
    record: Option<&mut CvRecord>,
    save: impl FnOnce(&mut Transaction<'_>, &Record) -> Outcome<Record>,
) -> CvStatus {
    let fate = tx.as_mut().map(|tx| tx.fate()).unwrap_or_default();
    within(tx, |tx| {
        required!(record);
        let saved = save(tx, record)?;
        record.take_saved(saved, fate);
        Ok(())
    })
}

/// A record that carries others is a conflict.
pub const CV_CARGO_REFUSE: u8 = 0;
/// What it carries is deleted too.
pub const CV_CARGO_DELETE: u8 = 1;
/// What it carries stays, in its place and at its position.
pub const CV_CARGO_SET_DOWN: u8 = 2;

/// Deletes a record, and keeps late saves of it out. `epoch` is 0 in a game that has no use for epochs.
/// `cargo` is one of the `CV_CARGO` values.
#[unsafe(no_mangle)]
pub extern "C" fn cv_tx_delete_record(
    tx: Option<&mut CvTransaction<'_, '_>>,
    key: CvText,
    epoch: u32,
    cargo: u8,
) -> CvStatus {
    within(tx, |tx| {
        let cargo = match cargo {
            CV_CARGO_REFUSE => Cargo::Refuse,
            CV_CARGO_DELETE => Cargo::Delete,
            CV_CARGO_SET_DOWN => Cargo::SetDown,
            _ => return Err(invalid("`cargo` is none of the `CV_CARGO` values")),
        };
        Ok(tx.delete_record(key.get("key")?, epoch, cargo).map(drop)?)
    })
}
