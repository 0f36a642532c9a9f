//! Saving and deleting records: fences, versions, kinds and carriers.

use std::fmt::Debug;

use super::filing::NewRow;
use crate::access::Transaction;
use crate::chunks::writes::Expect;
use crate::error::{Error, ErrorKind, Result};
use crate::format::record::{Filed, RecordRow};
use crate::format::{Flag, key};
use crate::keys::parse_hosted_part_id;
use crate::limits::check_limit;
use crate::model::{DeleteMarker, Fence, Holder, Place, Record, Spot, record_name};

/// What deleting a record does to the records that it carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cargo {
    /// Fail with `Conflict` if there are any.
    Refuse,
    /// Delete them too, and what they carry.
    Delete,
    /// Keep them, in the carrier's place and at its position.
    SetDown,
}

#[derive(Clone, Copy, PartialEq)]
enum Save {
    Update,
    Create,
    Import,
    /// An import that shuts out the copies of what it replaces.
    Restore,
}

impl Save {
    fn is_import(self) -> bool {
        matches!(self, Self::Import | Self::Restore)
    }
}

impl Transaction<'_> {
    /// The record with this key, with this transaction's writes.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # store.write(|tx| tx.save_record(&Record::new("player:7", "Player")))?;
    /// store.write(|tx| {
    ///     let mut player = tx.record("player:7")?.expect("it was saved before");
    ///     player.list_mut("items").push(Element::new("apple"));
    ///     tx.save_record(&player)
    /// })?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn record(&self, key: &str) -> Result<Option<Record>> {
        Ok(match self.live_row(key)? {
            Some(RecordRow::Live(record, _)) => Some(*record),
            _ => None,
        })
    }

    /// Makes the writes that follow conditional on a record's version: put `?` after it.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let seen = store.write(|tx| tx.save_record(&Record::new("chest:1", "Chest")))?.into_value();
    /// store.write(|tx| {
    ///     tx.require_record("chest:1", Expect::At(seen.version))?;
    ///     tx.save_record(&seen)
    /// })?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `Conflict`, with the record's [current version](Error::current).
    pub fn require_record(&mut self, key: &str, expect: Expect) -> Result<()> {
        expect.check(self.record(key)?.map(|record| record.version), record_name(key), "version")
    }

    /// Saves a record, new or not, and makes its scope if need be. Returns it as saved: with its
    /// version, its time, and a minted id on each element that had none. Go on with that one, or the
    /// next save mints other ids. It replaces all that is stored, unless
    /// [`require_record`](Self::require_record) objects.
    ///
    /// ```
    /// use chunkvault::{Element, Record, Store};
    ///
    /// let store = Store::in_memory()?;
    /// let mut chest = Record::new("chest:1", "Chest");
    /// chest.place = store.scope("dungeon/7")?.place([0, 0, 0])?;
    /// chest.list_mut("items").push(Element::new("torch"));
    /// let saved = store.write(|tx| tx.save_record(&chest))?.into_value();
    /// assert!(saved.version == 1 && saved.list("items")[0].id().is_some());
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// `Fenced` for a late save: from an earlier epoch, of a copy
    /// from before a delete, or into a scope that was dropped.
    /// `InvalidInput` for another kind than the stored one, a carrier cycle or a bad element id.
    /// `FlagNotAllowed` for the flag `element-ids`.
    pub fn save_record(&mut self, record: &Record) -> Result<Record> {
        self.save(record, Save::Update)
    }

    /// As [`save_record`](Self::save_record), for a record that must not exist. It passes a delete
    /// marker, and continues the marker's count of versions.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let claim = || store.write(|tx| tx.create_record(&Record::new("plot:4", "Plot")));
    /// claim()?;
    /// assert_eq!(claim().unwrap_err().kind(), ErrorKind::Conflict);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Also `Conflict` if the record exists.
    pub fn create_record(&mut self, record: &Record) -> Result<Record> {
        self.save(record, Save::Create)
    }

    /// As [`save_record`](Self::save_record), but keeps the version and time that the record has,
    /// unless those are 0; passes a delete marker; and gives elements without an id their
    /// [legacy ids](Record::mint_legacy_ids).
    pub fn import_record(&mut self, record: &Record) -> Result<Record> {
        self.save(record, Save::Import)
    }

    fn save(&mut self, record: &Record, how: Save) -> Result<Record> {
        let saved = self.attempt(|tx| tx.save_checked(record.clone(), how));
        saved.map_err(|error| match error.kind() {
            ErrorKind::Damaged => error,
            _ => error.within(record_name(
                record.key.get(..record.key.floor_char_boundary(200)).unwrap_or_default(),
            )),
        })
    }

    fn refuse_dropped_place(&mut self, place: &Place) -> Result<()> {
        if !self.has_flag(Flag::RecordFences) {
            return Ok(());
        }
        let hosted = parse_hosted_part_id(&place.part_id).map(|(key, _)| key);
        for key in [&*place.scope_key].into_iter().chain(hosted) {
            if self.was_dropped(key)? {
                return Err(late(format_args!("its scope {key:?} was dropped")));
            }
        }
        Ok(())
    }

    fn save_checked(&mut self, mut record: Record, how: Save) -> Result<Record> {
        let filed = self.filed(&record.key, Some(&record))?;
        let old = match &filed {
            // One that went with its scope is a marker, also before it is swept.
            Some(Ok(old)) if self.grid_by_number(old.spot.scope)?.is_none() => {
                Some(Err(DeleteMarker {
                    epoch: old.epoch,
                    version: old.version,
                    deleted_at: self.header.time,
                }))
            }
            Some(Ok(old)) => Some(Ok(old)),
            Some(Err(marker)) => Some(Err(*marker)),
            None => None,
        };
        let stored_version = match &old {
            None => 0,
            // Where epochs are in use they alone tell a new record from a late one.
            Some(Err(marker))
                if how == Save::Update && marker.epoch > 0 && record.epoch <= marker.epoch =>
            {
                return Err(fenced(record.epoch, "it was deleted in", marker.epoch));
            }
            Some(Err(_)) if how == Save::Update && record.epoch == 0 && record.version > 0 => {
                return Err(late("this copy is from before it was deleted"));
            }
            Some(Err(marker)) => marker.version,
            Some(Ok(old)) if how == Save::Create => {
                return Err(Error::conflict("it exists already").with_current(Some(old.version)));
            }
            Some(Ok(old)) if record.epoch < old.epoch => {
                return Err(fenced(record.epoch, "it is now in", old.epoch));
            }
            Some(Ok(old))
                if how == Save::Update
                    && record.epoch == old.epoch
                    && (1..=old.fence.0).contains(&record.version) =>
            {
                return Err(late(
                    "this copy is from before it was deleted or rolled back; read it again",
                ));
            }
            Some(Ok(Filed { other_kind: Some(kind), .. })) => {
                let message = format_args!(
                    "it is a {:?} and cannot become a {:?}; delete it and create it again",
                    kind, record.kind
                );
                return Err(Error::invalid(message));
            }
            Some(Ok(old)) => old.version,
        };
        if how == Save::Update {
            self.refuse_dropped_place(&record.place)?;
        }
        // Below the marker's epoch, a copy from before the delete would pass for a later owner's.
        if let (Save::Create, Some(Err(marker))) = (how, &old) {
            record.epoch = record.epoch.max(marker.epoch);
        }
        // A higher epoch keeps the old copies out by itself.
        let fence = match &old {
            Some(_) if how == Save::Restore => stored_version,
            Some(Ok(old)) if record.epoch == old.epoch => old.fence.0,
            Some(Err(marker))
                if !how.is_import() && record.version == 0 && record.epoch <= marker.epoch =>
            {
                marker.version
            }
            _ => 0,
        };
        let is_live = matches!(old, Some(Ok(_)));
        if how.is_import() {
            Record::mint_legacy_ids([&mut record]);
        }
        for list in record.lists.values_mut() {
            list.mint(|_, _| self.random_bits())?;
        }
        if !how.is_import() || record.version == 0 {
            record.version = stored_version.saturating_add(1);
        }
        if !how.is_import() || record.saved_at == 0 {
            record.saved_at = self.header.time;
        }
        record.fence = self.fence(fence.min(record.version - 1))?;
        let storable = record.storable()?;
        self.refuse_carrier_cycle(&record)?;
        if record.has_elements() {
            self.set_flag(Flag::ElementIds)?;
        }
        let new_row = |spot| NewRow::Live(storable, spot);
        match filed.and_then(Result::ok) {
            // A chunk that is known stays known.
            Some(old)
                if is_live
                    && old.other_place.is_none()
                    && old.spot.chunk.is_some_and(|(grid, _)| grid == old.spot.scope) =>
            {
                let spot = old.spot;
                self.refuse_sealed(spot.scope, &record.place.scope_key)?;
                self.replace_filed(&record.key, Some(old), new_row(spot))?;
            }
            // Finding the new spot may refile an old row whose chunk was not known.
            Some(Filed { spot: Spot { chunk: None, .. }, .. }) => {
                let spot = self.spot_for(&record.place)?;
                self.replace_record(&record.key, new_row(spot))?;
            }
            old => {
                let spot = self.spot_for(&record.place)?;
                self.replace_filed(&record.key, old, new_row(spot))?;
            }
        }
        Ok(record)
    }

    fn refuse_sealed(&mut self, number: u32, key: &str) -> Result<()> {
        if self.grid_by_number(number)?.is_some_and(|grid| grid.sealed) {
            let scope = self.scope(key)?;
            self.writable(&scope)?;
        }
        Ok(())
    }

    /// Deletes a record, and leaves a marker that keeps late saves out for a week. Returns whether there
    /// was a record; the marker is left either way. `epoch` is 0 in a game that has no use for epochs.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let cow = store.write(|tx| tx.save_record(&Record::new("cow:1", "Cow")))?.into_value();
    /// store.write(|tx| tx.delete_record("cow:1", cow.epoch, Cargo::Refuse))?;
    /// let late_autosave = store.write(|tx| tx.save_record(&cow));
    /// assert_eq!(late_autosave.unwrap_err().kind(), ErrorKind::Fenced);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `Fenced` if `epoch` is below the record's. `Conflict` for cargo that is to be refused.
    pub fn delete_record(&mut self, key: &str, epoch: u32, cargo: Cargo) -> Result<bool> {
        self.attempt(|tx| {
            Record::new(key, "").storable()?;
            let old = match tx.live_row(key)? {
                Some(RecordRow::Live(old, _)) => old,
                Some(RecordRow::Deleted(marker)) if epoch <= marker.epoch => return Ok(false),
                Some(RecordRow::Deleted(marker)) => {
                    return tx.leave_marker(key, epoch, marker.version).map(|()| false);
                }
                None => return tx.leave_marker(key, epoch, 0).map(|()| false),
            };
            if epoch < old.epoch {
                return Err(fenced(epoch, "it is now in", old.epoch).within(record_name(key)));
            }
            let mut carried = tx.cargo_of(key)?;
            if let (Cargo::Refuse, Some(first)) = (cargo, carried.first()) {
                return Err(Error::conflict(format_args!(
                    "{} carries {}",
                    record_name(key),
                    record_name(&first.key)
                )));
            }
            tx.leave_marker(key, epoch, old.version)?;
            if cargo == Cargo::SetDown {
                return tx.set_down(carried, &old).map(|()| true);
            }
            while let Some(record) = carried.pop() {
                tx.leave_marker(&record.key, record.epoch, record.version)?;
                carried.extend(tx.cargo_of(&record.key)?);
            }
            Ok(true)
        })
    }

    pub(crate) fn set_down(&mut self, cargo: Vec<Record>, carrier: &Record) -> Result<()> {
        cargo.into_iter().try_for_each(|mut record| {
            (record.place, record.pose.position) = (carrier.place.clone(), carrier.pose.position);
            self.save_record(&record).map(drop)
        })
    }

    /// A program that may not set the flag does without fences.
    pub(crate) fn fence(&mut self, version: u64) -> Result<Fence> {
        if version == 0 || !self.may_use(Flag::RecordFences) {
            return Ok(Fence(0));
        }
        self.set_flag(Flag::RecordFences).map(|()| Fence(version))
    }

    /// Puts a record in place of whatever has its key, for a restore or a copy. Its epoch and its
    /// version never fall.
    pub(crate) fn overwrite_record(&mut self, record: &Record) -> Result<()> {
        self.overwrite(record, Save::Import)
    }

    /// As [`overwrite_record`](Self::overwrite_record), where the game's next autosave must not undo it.
    pub(crate) fn restore_record(&mut self, record: &Record) -> Result<()> {
        self.overwrite(record, Save::Restore)
    }

    fn overwrite(&mut self, record: &Record, how: Save) -> Result<()> {
        let mut record = record.clone();
        let (epoch, version) = match self.live_row(&record.key)? {
            Some(RecordRow::Live(old, _))
                if old.same_content(&record) && old.lists == record.lists =>
            {
                return Ok(());
            }
            Some(RecordRow::Live(old, _)) => {
                if old.kind != record.kind {
                    self.leave_marker(&old.key, old.epoch, old.version)?;
                }
                (old.epoch, old.version)
            }
            Some(RecordRow::Deleted(marker)) => (marker.epoch, marker.version),
            None => (0, 0),
        };
        (record.epoch, record.version) =
            (record.epoch.max(epoch), record.version.max(version.saturating_add(1)));
        self.save(&record, how).map(drop)
    }

    /// Deletes a record whatever its epoch, and leaves its cargo.
    pub(crate) fn discard_record(&mut self, key: &str) -> Result<()> {
        self.attempt(|tx| {
            tx.record(key)?.map_or(Ok(()), |old| tx.leave_marker(key, old.epoch, old.version))
        })
    }

    pub(crate) fn leave_marker(&mut self, key: &str, epoch: u32, version: u64) -> Result<()> {
        let marker = DeleteMarker { epoch, version, deleted_at: self.header.time };
        self.replace_record(key, NewRow::Deleted(marker))
    }

    pub(crate) fn marker_for(&self, record: &Record) -> DeleteMarker {
        DeleteMarker { epoch: record.epoch, version: record.version, deleted_at: self.header.time }
    }

    pub(crate) fn cargo_of(&mut self, key: &str) -> Result<Vec<Record>> {
        let keys = self.keys_under(&key::holder(Holder::Carrier(key)))?;
        keys.iter().filter_map(|key| self.record(key).transpose()).collect()
    }

    /// A record's row. One that went with its scope is a marker, also before it is swept.
    pub(crate) fn live_row(&self, key: &str) -> Result<Option<RecordRow>> {
        match self.snapshot.record_row(key)? {
            Some(RecordRow::Live(old, spot)) if self.peek_grid_by_number(spot.scope)?.is_none() => {
                Ok(Some(RecordRow::Deleted(self.marker_for(&old))))
            }
            row => Ok(row),
        }
    }

    fn refuse_carrier_cycle(&mut self, record: &Record) -> Result<()> {
        let (mut carrier, mut depth) = (record.place.carrier_key.clone(), 0);
        while !carrier.is_empty() {
            if carrier == record.key {
                return Err(Error::invalid(format_args!(
                    "carrier {:?} is carried by it: a cycle",
                    record.place.carrier_key
                )));
            }
            depth += 1;
            check_limit!(MAX_CARRIER_DEPTH, "its chain of carriers", depth)?;
            carrier =
                self.record(&carrier)?.map(|above| above.place.carrier_key).unwrap_or_default();
        }
        Ok(())
    }

    fn random_bits(&self) -> Result<u64> {
        match &self.snapshot.core.options.random {
            Some(random) => Ok(random()),
            None => getrandom::u64().map_err(|error| Error::new(ErrorKind::Io, error)),
        }
    }
}

fn fenced(epoch: u32, relation: &str, stored: u32) -> Error {
    Error::new(
        ErrorKind::Fenced,
        format_args!("epoch {epoch} is fenced out: {relation} epoch {stored}"),
    )
}

fn late(reason: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Fenced, format_args!("the save is fenced out: {reason}"))
}
