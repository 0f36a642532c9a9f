//! Finding out, before any lock is taken, where the items of an agenda's records are now.

use foldhash::{HashMap, HashSet};

use super::agenda::{Agenda, Item, Thing};
use crate::error::{ErrorKind, Result};
use crate::history::record_edits::record_before;
use crate::job::Job;
use crate::model::{Entry, Record};

/// All records with items go back in one step, unless they come to more than this.
const ONE_STEP_BYTES: usize = 32 << 20;

/// The records of an agenda that have items, or had some.
#[derive(Default)]
pub(super) struct Holders {
    /// For each, another that it shares an item with, or at the end of such a chain itself.
    linked: HashMap<Thing, Thing>,
    by_item: HashMap<u64, Thing>,
    bytes: usize,
}

impl Holders {
    fn add(&mut self, thing: Thing, record: &Record) {
        self.bytes += record.items().next().map_or(0, |_| record.bulk_bytes());
        for (id, ..) in record.items() {
            self.linked.entry(thing).or_insert(thing);
            let other = *self.by_item.entry(id).or_insert(thing);
            let (own, other) = (self.first_of_set(thing), self.first_of_set(other));
            self.linked.insert(own.max(other), own.min(other));
        }
    }

    fn first_of_set(&mut self, thing: Thing) -> Thing {
        let mut first = thing;
        while let Some(&next) = self.linked.get(&first).filter(|&&next| next != first) {
            first = next;
        }
        self.linked.insert(thing, first);
        first
    }

    /// Gives records that may pass items among them one name, so that no step comes between them.
    pub fn join(mut self, items: &mut [Item]) {
        let Some(&lowest) = self.linked.keys().min() else { return };
        for item in items {
            if self.linked.contains_key(&item.thing) {
                let first = if self.bytes > ONE_STEP_BYTES {
                    self.first_of_set(item.thing)
                } else {
                    lowest
                };
                item.thing = first.as_set();
            }
        }
    }
}

impl Agenda {
    /// Also finds the [bystanders](Self::bystanders). No index leads from an item to its record, so if
    /// one has left the agenda's records, this reads all others.
    pub fn survey_items(&mut self, job: &Job) -> Result<Holders> {
        let records =
            Vec::from_iter(self.items.iter().copied().filter(|item| item.thing.is_record()));
        let (mut holders, mut seen, mut present) =
            (Holders::default(), HashSet::default(), HashSet::default());
        self.read(&records, |item, entry| {
            let Entry::Record { key, values, .. } = *entry else { return Ok(()) };
            if let Some(before) = record_before(key, values)? {
                holders.add(item.thing, &before);
            }
            if seen.insert(item.thing)
                && let Some(now) = self.past.record(key)?
            {
                holders.add(item.thing, &now);
                present.extend(now.items().map(|(id, ..)| id));
            }
            Ok(())
        })?;
        if holders.by_item.len() == present.len() {
            return Ok(holders);
        }
        let is_missing = |id| holders.by_item.contains_key(&id) && !present.contains(&id);
        for (count, record) in (0..).zip(self.past.all_records()) {
            if count % 1024 == 0 {
                job.step("looking for items", count, 0)?;
            }
            match record {
                Ok(record) if record.items().any(|(id, ..)| is_missing(id)) => {
                    self.bystanders.push(record.key)
                }
                // Nobody has the use of what a damaged record holds.
                Err(error) if error.kind() != ErrorKind::Damaged => return Err(error),
                _ => {}
            }
        }
        Ok(holders)
    }
}
