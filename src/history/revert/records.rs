//! Putting back records. They are worked out in memory and written last, so that
//! [their items](super::items) can be settled among them first.

use foldhash::HashSet;
use indexmap::IndexMap;

use super::agenda::{Agenda, Thing};
use super::forcing::Forcing;
use super::plan::{Moves, Planned, RecordPlan, item_ids};
use super::report::{Conflict, Reversal};
use crate::access::Transaction;
use crate::error::Result;
use crate::format::journal::read_record_delta;
use crate::format::record::{RecordRow, content_digest};
use crate::history::record_edits::record_before;
use crate::limits::{MAX_CARRIER_DEPTH, check_limit};
use crate::model::Record;
use crate::records::filing::NewRow;

/// How much of a record an entry may put back.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Whole,
    /// Only the items that passed between it and other records.
    Items,
}

impl<'a> RecordPlan<'a> {
    pub fn new(agenda: &'a Agenda, forcing: &'a Forcing<'a>) -> Self {
        Self { agenda, forcing, records: IndexMap::default(), moves: Moves::default(), bytes: 0 }
    }

    /// The record's number in the plan.
    pub fn load(&mut self, tx: &mut Transaction<'_>, key: &str) -> Result<usize> {
        if let Some(number) = self.records.get_index_of(key) {
            return Ok(number);
        }
        let planned = match tx.live_row(key)? {
            Some(RecordRow::Live(record, spot)) => Planned {
                stored_items: item_ids(Some(&record)),
                is_sealed: tx.grid_by_number(spot.scope)?.is_some_and(|scope| scope.sealed),
                epoch: record.epoch,
                version: record.version,
                fence: record.fence.0,
                now: Some(*record),
                ..Planned::default()
            },
            Some(RecordRow::Deleted(marker)) => {
                Planned { epoch: marker.epoch, version: marker.version, ..Planned::default() }
            }
            None => Planned::default(),
        };
        self.bytes += planned.now.as_ref().map_or(0, Record::bulk_bytes);
        Ok(self.records.insert_full(key.into(), planned).0)
    }

    /// Entries come newest first.
    pub fn take_back(
        &mut self,
        tx: &mut Transaction<'_>,
        revision: u64,
        key: &str,
        values: &[u8],
        reach: Reach,
        report: &mut Reversal,
    ) -> Result<()> {
        self.begin_commit(revision);
        let (number, before) = (self.load(tx, key)?, record_before(key, values)?);
        let planned = &self.records[number];
        let digest = planned.now.as_ref().map(Record::storable).transpose()?.map(content_digest);
        let has_changed = digest != read_record_delta(values)?.after_digest;
        let may_go_back = reach == Reach::Whole
            && !planned.is_sealed
            && (!has_changed || self.forcing.applies(Thing::record(key), revision))
            && !self.would_carry_itself(tx, before.as_ref())?;
        if !may_go_back {
            if reach == Reach::Whole {
                self.records[number].is_reported = true;
                report.conflict(|| Conflict::Record { revision, key: key.into() });
            }
            self.note_left(number, revision, before.as_ref());
            return Ok(());
        }
        report.reverted += 1;
        report.forced += u64::from(has_changed);
        self.note_put_back(number, revision, before.as_ref(), has_changed);
        let planned = &mut self.records[number];
        self.bytes += before.as_ref().map_or(0, Record::bulk_bytes);
        if before.is_none() && planned.now.is_some() {
            planned.created_by = Some(revision);
        }
        let replaced = std::mem::replace(&mut planned.now, before);
        planned.is_changed |= replaced.is_some() || planned.now.is_some();
        self.bytes = self.bytes.saturating_sub(replaced.map_or(0, |record| record.bulk_bytes()));
        check_limit!(MAX_TRANSACTION_MEMORY_BYTES, "the records to put back", self.bytes)
    }

    fn carrier_of(&self, tx: &mut Transaction<'_>, key: &str) -> Result<String> {
        let carrier = match self.records.get(key) {
            Some(planned) => planned.now.as_ref().map(|record| record.place.carrier_key.clone()),
            None => tx.record(key)?.map(|record| record.place.carrier_key),
        };
        Ok(carrier.unwrap_or_default())
    }

    fn would_carry_itself(
        &self,
        tx: &mut Transaction<'_>,
        record: Option<&Record>,
    ) -> Result<bool> {
        let Some(record) = record else { return Ok(false) };
        let mut carrier = record.place.carrier_key.clone();
        for _ in 0..=MAX_CARRIER_DEPTH {
            if carrier.is_empty() || carrier == record.key {
                return Ok(!carrier.is_empty());
            }
            carrier = self.carrier_of(tx, &carrier)?;
        }
        Ok(true)
    }

    /// Reports a record as a conflict, unless it is already.
    pub fn report(&mut self, number: usize, revision: u64, report: &mut Reversal) {
        if let Some((key, planned)) = self.records.get_index_mut(number)
            && !std::mem::replace(&mut planned.is_reported, true)
        {
            report.conflict(|| Conflict::Record { revision, key: key.clone() });
        }
    }

    /// Lets a record stay that was to go, because something else would go with it.
    pub fn keep(
        &mut self,
        tx: &mut Transaction<'_>,
        number: usize,
        report: &mut Reversal,
    ) -> Result<()> {
        let Some((key, planned)) = self.records.get_index_mut(number) else { return Ok(()) };
        (planned.now, planned.is_changed) = (tx.record(key)?, false);
        planned.had_all_along = Some(HashSet::default());
        let revision = planned.created_by.take().unwrap_or_default();
        report.reverted = report.reverted.saturating_sub(1);
        self.report(number, revision, report);
        Ok(())
    }

    /// What was loaded onto a record since, and is not put back. Unless the plan `is_whole`, cargo that
    /// another step deals with is not ours to judge.
    fn stranded_cargo(
        &self,
        tx: &mut Transaction<'_>,
        key: &str,
        is_whole: bool,
    ) -> Result<Vec<Record>> {
        let mut cargo = tx.cargo_of(key)?;
        cargo.retain(|record| match self.records.get(&record.key) {
            Some(planned) => planned.now.as_ref().is_some_and(|now| now.place.carrier_key == key),
            None => is_whole || !self.agenda.records.contains(&Thing::record(&record.key)),
        });
        Ok(cargo)
    }

    fn is_to_go(&self, number: usize) -> Option<(String, u64)> {
        let (key, planned) =
            self.records.get_index(number).filter(|(_, planned)| planned.now.is_none())?;
        Some((key.clone(), planned.created_by?))
    }

    /// Keeping one carrier can strand it on the next.
    fn keep_carriers(
        &mut self,
        tx: &mut Transaction<'_>,
        report: &mut Reversal,
        is_whole: bool,
    ) -> Result<()> {
        let mut open = Vec::from_iter(0..self.records.len());
        while let Some(number) = open.pop() {
            if let Some((key, revision)) = self.is_to_go(number)
                && !self.forcing.applies(Thing::record(&key), revision)
                && tx.record(&key)?.is_some()
                && !self.stranded_cargo(tx, &key, is_whole)?.is_empty()
            {
                self.keep(tx, number, report)?;
                open.extend(self.records.get_index_of(&self.carrier_of(tx, &key)?));
            }
        }
        Ok(())
    }

    pub fn write(
        mut self,
        tx: &mut Transaction<'_>,
        report: &mut Reversal,
        is_whole: bool,
    ) -> Result<()> {
        self.keep_carriers(tx, report, is_whole)?;
        self.settle_items(tx, report)?;
        let mut gone = Vec::new();
        for (key, planned) in self.records.iter().filter(|(_, planned)| planned.is_changed) {
            match &planned.now {
                Some(record) => planned.write(tx, record.clone())?,
                None => {
                    if let Some(stored) = tx.record(key)? {
                        tx.leave_marker(key, stored.epoch, stored.version)?;
                        gone.push(stored);
                    }
                }
            }
        }
        // By force, a carrier goes although it has cargo. One may have stood on another.
        for carrier in &gone {
            let cargo = self.stranded_cargo(tx, &carrier.key, is_whole)?;
            if !cargo.is_empty() {
                let below = |above: &&Record| {
                    gone.iter().find(|other| other.key == above.place.carrier_key)
                };
                let lowest =
                    std::iter::successors(Some(carrier), below).take(MAX_CARRIER_DEPTH).last();
                tx.set_down(cargo, lowest.unwrap_or(carrier))?;
            }
        }
        Ok(())
    }
}

impl Planned {
    fn write(&self, tx: &mut Transaction<'_>, mut record: Record) -> Result<()> {
        let version = self.version.max(record.version);
        // A copy that the game still holds would save an item a second time, or save it away.
        let has_same_items = item_ids(Some(&record)) == self.stored_items;
        record.fence =
            tx.fence(if has_same_items { self.fence.max(record.fence.0) } else { version })?;
        record.epoch = record.epoch.max(self.epoch);
        (record.version, record.saved_at) = (version.saturating_add(1), tx.header.time);
        let spot = tx.spot_for(&record.place)?;
        tx.replace_record(&record.key, NewRow::Live(record.storable()?, spot))
    }
}
