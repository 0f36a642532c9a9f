//! A chunk's overrides, as sorted runs that its revisions share.
//!
//! An edit goes into a small new run, and runs are merged as they catch up with each other. That
//! copies far less than a persistent tree, which clones a whole node at each level for each edit.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Override;
use crate::error::Result;
use crate::keys::Position;

/// A run takes entries out of order until it has so many.
const OPEN_ENTRIES: usize = 32;
const RUNS_A_MERGE: usize = 3;
/// A run's place in the list, and the allocator's share of it.
const RUN_BYTES: usize = 72;

/// A position as one number, in the same order, which a search compares without a branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Slot(u64);

impl Slot {
    fn of(position: Position) -> Self {
        Self(
            position
                .into_iter()
                .fold(0, |bits, axis| bits << 16 | u64::from((axis ^ i16::MIN).cast_unsigned())),
        )
    }

    fn position(self) -> Position {
        [32, 16, 0].map(|shift| (self.0 >> shift) as i16 ^ i16::MIN)
    }
}

/// `None` hides what the older runs have.
type Entry = (Slot, Option<Override>);

#[derive(Clone, Default)]
pub(super) struct Overrides {
    /// Oldest first.
    runs: Vec<Arc<Vec<Entry>>>,
    len: usize,
    /// The room of all runs, in entries.
    capacity: usize,
}

impl Overrides {
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn get(&self, position: Position) -> Option<&Override> {
        let slot = Slot::of(position);
        let found = self.runs.iter().rev().find_map(|run| Some(&run[find(run, slot).ok()?]));
        found?.1.as_ref()
    }

    /// `had_one` says whether there is an override at the position now.
    #[inline]
    pub fn set(&mut self, position: Position, value: Option<Override>, had_one: bool) {
        self.len = self.len + usize::from(value.is_some()) - usize::from(had_one);
        if self.len == 0 {
            *self = Self::default();
            return;
        }
        let slot = Slot::of(position);
        if let Some(run) = self.runs.last_mut().and_then(Arc::get_mut) {
            let room = run.capacity();
            match find(run, slot) {
                Ok(index) => run[index].1 = value,
                Err(index) if run.len() - index < OPEN_ENTRIES => {
                    // A second edit seldom comes alone.
                    run.reserve(if room == 1 { OPEN_ENTRIES / 2 - 1 } else { 1 });
                    run.insert(index, (slot, value));
                }
                Err(_) => return self.begin_run((slot, value)),
            }
            self.capacity += run.capacity() - room;
        } else {
            self.begin_run((slot, value));
        }
    }

    fn begin_run(&mut self, first: Entry) {
        self.merge_if_due();
        self.runs.push(vec![first].into());
        self.capacity += 1;
    }

    fn merge_if_due(&mut self) {
        let (mut count, mut total) = (0, 0);
        for run in self.runs.iter().rev() {
            if count > 0 && run.len() > 2 * total.max(OPEN_ENTRIES / 4) {
                break;
            }
            (count, total) = (count + 1, total + run.len());
        }
        // Otherwise entries that were removed or written again could pile up.
        let is_wasteful = self.capacity > 3 * self.len + 2 * OPEN_ENTRIES;
        if count < RUNS_A_MERGE && !is_wasteful {
            return;
        }
        let kept = if is_wasteful { 0 } else { self.runs.len() - count };
        let mut run = Vec::with_capacity(if kept == 0 { self.len } else { total });
        run.extend(
            Merged::of(&self.runs[kept..])
                .filter(|(_, value)| kept > 0 || value.is_some())
                .cloned(),
        );
        self.runs.truncate(kept);
        self.runs.push(run.into());
        self.capacity = self.runs.iter().map(|run| run.capacity()).sum();
    }

    /// Ordered by x, y, z.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Position, &Override)> {
        let mut entries = Merged::of(&self.runs)
            .filter_map(|(slot, value)| Some((slot.position(), value.as_ref()?)));
        (0..self.len).map(move |_| entries.next().expect("`len` counts them"))
    }

    #[inline]
    pub fn memory_bytes(&self) -> usize {
        self.runs.len() * RUN_BYTES + self.capacity * size_of::<Entry>()
    }
}

#[inline]
fn find(run: &[Entry], slot: Slot) -> Result<usize, usize> {
    match run.last() {
        Some((last, _)) if *last < slot => Err(run.len()),
        _ => run.binary_search_by_key(&slot, |(slot, _)| *slot),
    }
}

/// The newest entry for each slot.
struct Merged<'a>(SmallVec<[&'a [Entry]; 8]>);

impl<'a> Merged<'a> {
    fn of(runs: &'a [Arc<Vec<Entry>>]) -> Self {
        Self(runs.iter().map(|run| &run[..]).collect())
    }
}

impl<'a> Iterator for Merged<'a> {
    type Item = &'a Entry;

    #[inline]
    fn next(&mut self) -> Option<&'a Entry> {
        let runs = &mut self.0[..];
        let lowest = runs.iter().filter_map(|run| run.first()).map(|(slot, _)| *slot).min()?;
        let at_lowest =
            runs.iter_mut().filter(|run| run.first().is_some_and(|(slot, _)| *slot == lowest));
        at_lowest.fold(None, |_, run| run.split_off_first())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn every_revision_agrees_with_a_map_and_stays_shallow() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut overrides, mut map, mut kept) =
            (Overrides::default(), BTreeMap::new(), Vec::new());
        for step in 0..40_000 {
            let position = [rng.i16(-2..14), rng.i16(0..16), rng.i16(0..8)];
            let value = (rng.u8(..100) >= [5, 40, 99, 20][step / 10_000])
                .then(|| Override::new(step as u16));
            assert_eq!(overrides.get(position), map.get(&position));
            overrides.set(position, value.clone(), map.remove(&position).is_some());
            map.extend(value.map(|value| (position, value)));
            assert!(overrides.runs.len() < 20 && overrides.capacity < 8 * map.len() + 200);
            if rng.usize(..if step % 4000 < 1000 { 8 } else { 400 }) == 0 {
                kept.push((overrides.clone(), (kept.len() % 16 == 0).then(|| map.clone())));
            }
        }
        for (overrides, map) in kept {
            assert!(
                map.is_none_or(|map| overrides
                    .iter()
                    .eq(map.iter().map(|(at, value)| (*at, value))))
            );
        }
    }
}
