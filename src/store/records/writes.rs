//! Saving and deleting records: fences, versions, kinds and carriers.

use super::filing::NewRow;
use super::reads::record_name;
use crate::error::{Error, ErrorKind, Result};
use crate::format::record::{RecordRow, read_record};
use crate::format::{Flag, Key, Span, Table, key};
use crate::job::Job;
use crate::limits::check_limit;
use crate::model::{DeleteMarker, Holder, Intent, Record};
use crate::storage::Step;
use crate::store::{Expect, Run, Store, Transaction};

const PURGE_STEP_ROWS: usize = 2048;

/// What deleting a record does to the records that it carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cargo {
    /// Fail with `Conflict` if there are any.
    Refuse,
    /// Delete them too, and what they carry.
    Delete,
}

#[derive(Clone, Copy, PartialEq)]
enum Save {
    Update,
    Create,
    Import,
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
    pub fn record(&mut self, key: &str) -> Result<Option<Record>> {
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
    /// next save mints other ids. The version is not checked: [`require_record`](Self::require_record) does.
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
    /// `Fenced` if its epoch is below the stored record's, or not above a delete marker's.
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

    fn save_checked(&mut self, mut record: Record, how: Save) -> Result<Record> {
        let old = self.live_row(&record.key)?;
        let stored_version = match &old {
            None => 0,
            Some(RecordRow::Deleted(marker))
                if how == Save::Update && record.epoch <= marker.epoch =>
            {
                return Err(fenced(record.epoch, "it was deleted in", marker.epoch));
            }
            Some(RecordRow::Deleted(marker)) => marker.version,
            Some(RecordRow::Live(old, _)) if how == Save::Create => {
                return Err(Error::conflict("it exists already").with_current(Some(old.version)));
            }
            Some(RecordRow::Live(old, _)) if record.epoch < old.epoch => {
                return Err(fenced(record.epoch, "it is now in", old.epoch));
            }
            Some(RecordRow::Live(old, _)) if record.kind != old.kind => {
                let message = format_args!(
                    "it is a {:?} and cannot become a {:?}; delete it and create it again",
                    old.kind, record.kind
                );
                return Err(Error::invalid(message));
            }
            Some(RecordRow::Live(old, _)) => old.version,
        };
        if how == Save::Import {
            Record::mint_legacy_ids([&mut record]);
        }
        for list in record.lists.values_mut() {
            list.mint(|_, _| self.random_bits())?;
        }
        if how != Save::Import || record.version == 0 {
            record.version = stored_version.saturating_add(1);
        }
        if how != Save::Import || record.saved_at == 0 {
            record.saved_at = self.header.time;
        }
        let storable = record.storable()?;
        self.refuse_carrier_cycle(&record)?;
        if record.has_elements() {
            self.set_flag(Flag::ElementIds)?;
        }
        let spot = match &old {
            // A chunk that is known stays known.
            Some(RecordRow::Live(old, spot))
                if old.place == record.place
                    && spot.chunk.is_some_and(|(grid, _)| grid == spot.scope) =>
            {
                self.scope(&record.place.scope_key)
                    .and_then(|scope| self.writable(&scope).map(|_| *spot))?
            }
            _ => self.spot_for(&record.place)?,
        };
        self.replace_record(&record.key, old, NewRow::Live(storable, spot)).map(|()| record)
    }

    /// Deletes a record, and leaves a marker that fences saves from `epoch` and before. Returns
    /// whether there was a record; the marker is left either way.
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
            while let Some(record) = carried.pop() {
                tx.leave_marker(&record.key, record.epoch, record.version)?;
                carried.extend(tx.cargo_of(&record.key)?);
            }
            Ok(true)
        })
    }

    /// Puts a record in place of whatever has its key, for a restore or a copy. Its epoch and its
    /// version never fall.
    pub(crate) fn overwrite_record(&mut self, record: &Record) -> Result<()> {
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
        self.import_record(&record).map(drop)
    }

    /// Deletes a record whatever its epoch, and leaves its cargo.
    pub(crate) fn discard_record(&mut self, key: &str) -> Result<()> {
        self.attempt(|tx| {
            tx.record(key)?.map_or(Ok(()), |old| tx.leave_marker(key, old.epoch, old.version))
        })
    }

    pub(crate) fn leave_marker(&mut self, key: &str, epoch: u32, version: u64) -> Result<()> {
        let marker = DeleteMarker { epoch, version, deleted_at: self.header.time };
        self.replace_record(key, None, NewRow::Deleted(marker))
    }

    pub(crate) fn cargo_of(&mut self, key: &str) -> Result<Vec<Record>> {
        let keys = self.keys_under(&key::holder(Holder::Carrier(key)))?;
        keys.iter().filter_map(|key| self.record(key).transpose()).collect()
    }

    /// A record's row, unless it went with its scope.
    pub(crate) fn live_row(&mut self, key: &str) -> Result<Option<RecordRow>> {
        match self.snapshot.record_row(key)? {
            Some(RecordRow::Live(_, spot)) if self.grid_by_number(spot.scope)?.is_none() => {
                Ok(None)
            }
            row => Ok(row),
        }
    }

    pub(crate) fn refuse_carrier_cycle(&mut self, record: &Record) -> Result<()> {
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

impl Store {
    /// Removes the markers of records that were deleted before a time, in UTC milliseconds, and
    /// counts them. A late save can then bring such a record back.
    ///
    /// # Errors
    /// `Cancelled`, and those of [`write`](Self::write).
    pub fn purge_delete_markers(&self, before: i64, run: Run, job: &Job) -> Result<u64> {
        let is_old = |row: Option<RecordRow>| matches!(row, Some(RecordRow::Deleted(marker)) if marker.deleted_at < before);
        let (mut from, mut purged) = (Some(Key::new()), 0);
        while let Some(start) = from.take() {
            job.step("purging delete markers", purged, 0)?;
            let (mut old, mut seen) = (Vec::new(), 0);
            self.snapshot()?.tables.scan(
                Table::Records,
                &Span::all().from(&start),
                |key, row| {
                    let name = String::from_utf8_lossy(key);
                    old.extend(is_old(Some(read_record(&name, row)?)).then(|| name.into_owned()));
                    seen += 1;
                    from = (seen == PURGE_STEP_ROWS).then(|| key::after(key));
                    Ok(if from.is_some() { Step::Stop } else { Step::Next })
                },
            )?;
            let purge = |tx: &mut Transaction<'_>| {
                let mut count = 0;
                for key in &old {
                    if is_old(tx.snapshot.record_row(key)?) {
                        tx.delete(Table::Records, key.as_bytes().into());
                        count += 1;
                    }
                }
                Ok(count)
            };
            purged += self.core.run(run, &Intent::imported(), purge)?;
        }
        Ok(purged)
    }
}
