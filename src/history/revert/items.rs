//! Keeping each item in exactly one record, when some records can be put back and others cannot.
//!
//! An item is an element with a minted id. The journal has each record as it was before a commit, but
//! only a digest of what it became. So a move shows in that one record lacks an item that it had, and
//! another has it that lacked it.

use foldhash::{HashMap, HashSet};

use super::agenda::Thing;
use super::plan::{RecordPlan, Slot, item_ids};
use super::report::Reversal;
use crate::access::Transaction;
use crate::error::Result;
use crate::model::{Entry, Record};

/// The items of one state of a record that another state lacks.
fn surplus(of: Option<&Record>, shared: &HashSet<u64>, record: usize, revision: u64) -> Vec<Slot> {
    let items = of.into_iter().flat_map(Record::items).filter(|(id, ..)| !shared.contains(id));
    items
        .map(|(id, list, index, element)| Slot {
            id,
            record,
            list: list.into(),
            index,
            element: element.clone(),
            revision,
        })
        .collect()
}

impl RecordPlan<'_> {
    pub fn note_put_back(
        &mut self,
        number: usize,
        revision: u64,
        before: Option<&Record>,
        is_forced: bool,
    ) {
        let now = self.records[number].now.as_ref();
        for slot in surplus(now, &item_ids(before), number, revision) {
            // In a record that has changed since, it may have come from anywhere.
            self.moves.must_turn_up.extend(is_forced.then_some(slot.id));
            self.moves.taken.entry(slot.id).or_default().push(slot);
        }
        for slot in surplus(before, &item_ids(now), number, revision) {
            self.moves.given.entry(slot.id).or_default().insert(number, revision);
        }
    }

    pub fn note_left(&mut self, number: usize, revision: u64, before: Option<&Record>) {
        let (planned, had) = (&mut self.records[number], item_ids(before));
        planned.had_all_along.get_or_insert_with(|| had.clone()).retain(|id| had.contains(id));
        self.moves.claims.extend(surplus(
            before,
            &item_ids(planned.now.as_ref()),
            number,
            revision,
        ));
        self.moves.left.push((number, had));
    }

    /// Takes back what the commit before this one passed between records that were both left.
    pub fn begin_commit(&mut self, revision: u64) {
        let ended = std::mem::replace(&mut self.moves.revision, revision);
        if ended == revision {
            return;
        }
        let mut takers = HashMap::default();
        for (number, had) in std::mem::take(&mut self.moves.left) {
            let planned = &self.records[number];
            let gained = surplus(planned.now.as_ref(), &had, number, ended);
            takers.extend(
                gained.into_iter().filter(|_| !planned.is_sealed).map(|slot| (slot.id, slot)),
            );
        }
        for claim in self.moves.claims.split_off(self.moves.first_new).into_iter().rev() {
            match takers.remove(&claim.id).filter(|_| self.is_open(claim.record)) {
                Some(taker) => {
                    self.remove(taker.record, claim.id);
                    self.moves.must_turn_up.insert(claim.id);
                    self.moves.taken.entry(claim.id).or_default().push(taker);
                    self.give(claim);
                }
                None => self.moves.claims.push(claim),
            }
        }
        self.moves.first_new = self.moves.claims.len();
    }

    pub fn settle_items(&mut self, tx: &mut Transaction<'_>, report: &mut Reversal) -> Result<()> {
        self.begin_commit(0);
        self.lose_none(tx, report)?;
        self.double_none(tx, report)
    }

    /// A stored item that no record holds any more goes to the one that had it first, and failing that
    /// stays where it is. One that no record had before was made by a commit, and goes with it.
    fn lose_none(&mut self, tx: &mut Transaction<'_>, report: &mut Reversal) -> Result<()> {
        let holders = self.holders();
        for claim in std::mem::take(&mut self.moves.claims) {
            self.moves.must_turn_up.insert(claim.id);
            self.moves.taken.entry(claim.id).and_modify(|homes| homes.push(claim));
        }
        for (id, homes) in std::mem::take(&mut self.moves.taken) {
            if holders.contains_key(&id) || !self.moves.must_turn_up.contains(&id) {
                continue;
            }
            let stored =
                homes.iter().find(|slot| self.records[slot.record].stored_items.contains(&id));
            let Some(stored) = stored else { continue };
            let open = homes.iter().rev().filter(|slot| self.is_open(slot.record));
            match open.min_by_key(|slot| slot.revision) {
                Some(home) => self.give(home.clone()),
                None => self.keep(tx, stored.record, report)?,
            }
        }
        Ok(())
    }

    /// An item that a record gets back leaves the one that has it now. If it may not, it stays there.
    fn double_none(&mut self, tx: &mut Transaction<'_>, report: &mut Reversal) -> Result<()> {
        let (holders, mut sources) = (self.holders(), HashSet::default());
        for planned in self.records.values() {
            sources
                .extend(planned.stored_items.difference(&item_ids(planned.now.as_ref())).copied());
        }
        let mut elsewhere = None;
        for (id, mut gainers) in std::mem::take(&mut self.moves.given) {
            let holders = holders.get(&id).map_or(&[][..], Vec::as_slice);
            gainers.retain(|number, _| {
                holders.contains(number) && !self.records[*number].stored_items.contains(&id)
            });
            // Within one commit it may have passed through records that were left. Any others each had a copy.
            let turns = Vec::from_iter(gainers.iter().map(|(&number, &revision)| {
                (number, (revision, self.has_taken(number, id).then_some(number)))
            }));
            let Some(first @ (oldest, _)) = turns.iter().map(|&(_, turn)| turn).min() else {
                continue;
            };
            for &(number, (revision, _)) in turns.iter().filter(|(_, turn)| *turn > first) {
                self.remove(number, id);
                self.report(number, revision, report);
            }
            let (takers, mut keepers): (Vec<_>, Vec<_>) = holders
                .iter()
                .filter(|number| !gainers.contains_key(number))
                .partition(|&&number| self.has_taken(number, id));
            takers.iter().for_each(|&number| self.remove(number, id));
            if !takers.is_empty() || sources.contains(&id) {
                continue;
            }
            if keepers.is_empty() {
                let elsewhere = match &mut elsewhere {
                    Some(known) => known,
                    None => elsewhere.insert(self.holders_elsewhere(tx)?),
                };
                for key in elsewhere.get(&id).into_iter().flatten() {
                    keepers.push(self.load(tx, key)?);
                }
            }
            // An id that several records have was copied, and says nothing about where this item went.
            let [keeper] = keepers[..] else { continue };
            let Some((key, planned)) = self.records.get_index(keeper) else { continue };
            if !planned.is_sealed && self.forcing.applies(Thing::record(key), oldest) {
                report.forced += 1;
                self.remove(keeper, id);
            } else {
                gainers.keys().for_each(|&number| self.remove(number, id));
                self.report(keeper, oldest, report);
            }
        }
        Ok(())
    }

    /// Whether a record that was left got the item with one of those commits, or after it.
    fn has_taken(&self, number: usize, id: u64) -> bool {
        let planned = &self.records[number];
        !planned.is_sealed && planned.had_all_along.as_ref().is_some_and(|had| !had.contains(&id))
    }

    fn is_open(&self, number: usize) -> bool {
        self.records[number].now.is_some() && !self.records[number].is_sealed
    }

    fn holders(&self) -> HashMap<u64, Vec<usize>> {
        let mut holders = HashMap::<_, Vec<_>>::default();
        for (number, planned) in self.records.values().enumerate() {
            item_ids(planned.now.as_ref())
                .into_iter()
                .for_each(|id| holders.entry(id).or_default().push(number));
        }
        holders
    }

    /// The items of the bystanders, and of whatever was saved since they were looked for. A template's
    /// are only patterns.
    fn holders_elsewhere(&self, tx: &mut Transaction<'_>) -> Result<HashMap<u64, Vec<String>>> {
        let mut keys = HashSet::from_iter(self.agenda.bystanders.iter().cloned());
        tx.snapshot.scan_others(self.agenda, self.agenda.past.revision(), |_, _, entry| {
            if let Entry::Record { key, .. } = *entry {
                keys.insert(key.into());
            }
            true
        })?;
        let mut holders = HashMap::<_, Vec<_>>::default();
        for key in keys.into_iter().filter(|key| !self.records.contains_key(key)) {
            let Some((record, spot)) = tx.snapshot.filed_record(&key)? else { continue };
            if tx.grid_by_number(spot.scope)?.is_some_and(|scope| !scope.sealed) {
                item_ids(Some(&record))
                    .into_iter()
                    .for_each(|id| holders.entry(id).or_default().push(key.clone()));
            }
        }
        Ok(holders)
    }

    fn give(&mut self, Slot { id, record, list, index, element, revision }: Slot) {
        let planned = &mut self.records[record];
        if let Some(now) =
            planned.now.as_mut().filter(|now| now.items().all(|(other, ..)| other != id))
        {
            now.list_mut(&list).insert_near(index, element);
            planned.is_changed = true;
            self.moves.given.entry(id).or_default().insert(record, revision);
        }
    }

    fn remove(&mut self, number: usize, id: u64) {
        let planned = &mut self.records[number];
        for list in planned.now.iter_mut().flat_map(|record| record.lists.values_mut()) {
            list.retain(|element| element.minted_id() != Some(id));
        }
        planned.is_changed = true;
    }
}
