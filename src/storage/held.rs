//! Stretches of the file's rows that stay in memory, so that reading them never waits for the disk.
//!
//! They are always as the file's latest state has them. A reader of an earlier state may use them
//! too, if its pending rows reach at least as far: those hide whatever differs.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use parking_lot::RwLock;

use super::pending::stack::Stack;
use crate::format::{Key, Span, Table};
use crate::process::Process;

/// Their places in a tree and a list that may be half empty.
const STRETCH_BYTES: usize = 240;
const ROW_BYTES: usize = 128;

/// In order.
pub(super) type HeldRows = Arc<Vec<(Key, Box<[u8]>)>>;

#[derive(Default)]
pub(crate) struct Held {
    state: RwLock<State>,
    /// A bit for each table that has had a stretch.
    tables: AtomicU32,
    bytes: AtomicUsize,
    process: Process,
}

#[derive(Default)]
struct State {
    /// The file's.
    revision: u64,
    /// By their first keys. Two of one table must be the same, or not overlap.
    stretches: [BTreeMap<Key, Stretch>; Table::ALL.len()],
}

struct Stretch {
    end: Option<Key>,
    rows: Option<HeldRows>,
    holders: u32,
}

impl Stretch {
    fn bytes(&self) -> usize {
        STRETCH_BYTES
            + self
                .rows
                .iter()
                .flat_map(|rows| &**rows)
                .map(|(_, row)| ROW_BYTES + row.len())
                .sum::<usize>()
    }

    fn reaches(&self, key: &[u8]) -> bool {
        self.end.as_deref().is_none_or(|end| key < end)
    }
}

fn up_to(key: &[u8]) -> (Bound<&[u8]>, Bound<&[u8]>) {
    (Bound::Unbounded, Bound::Included(key))
}

impl Held {
    pub fn bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }

    /// The rows of the stretch that has `from`, and the rest of `span` if that is given. `revision` is
    /// the reader's.
    #[inline]
    pub(super) fn find(
        &self,
        table: Table,
        from: &[u8],
        span: Option<&Span>,
        revision: u64,
    ) -> Option<Option<HeldRows>> {
        if self.tables.load(Ordering::Relaxed) >> table as u8 & 1 == 0 {
            return None;
        }
        let state = self.state.read();
        let (_, stretch) =
            state.stretches[table as usize].range::<[u8], _>(up_to(from)).next_back()?;
        let has_end = span.is_none_or(|span| {
            stretch.end.is_none() || span.end.is_some() && span.end <= stretch.end
        });
        (state.revision <= revision && stretch.reaches(from) && has_end)
            .then(|| stretch.rows.clone())
    }

    /// Adds a holder to the stretch that begins at a key. Returns whether there is one.
    pub(super) fn join(&self, table: Table, start: &[u8]) -> bool {
        let mut state = self.state.write();
        state.stretches[table as usize].get_mut(start).map(|found| found.holders += 1).is_some()
    }

    /// Returns false if the file is no longer at the revision that the rows are from.
    pub(super) fn insert(
        &self,
        table: Table,
        span: &Span,
        rows: Vec<(Key, Box<[u8]>)>,
        revision: u64,
    ) -> bool {
        let mut state = self.state.write();
        if state.revision != revision {
            return false;
        }
        let stretch =
            state.stretches[table as usize].entry(span.start.clone()).or_insert_with(|| {
                let rows = (!rows.is_empty()).then(|| rows.into());
                let stretch = Stretch { end: span.end.clone(), rows, holders: 0 };
                self.bytes.fetch_add(stretch.bytes(), Ordering::Relaxed);
                self.tables.fetch_or(1 << table as u8, Ordering::Relaxed);
                stretch
            });
        stretch.holders += 1;
        true
    }

    pub(super) fn release(&self, starts: &[(Table, Key)]) {
        if self.process.is_inherited() {
            return;
        }
        let mut state = self.state.write();
        for (table, start) in starts {
            let stretches = &mut state.stretches[*table as usize];
            let Some(stretch) = stretches.get_mut(start) else { continue };
            stretch.holders -= 1;
            if stretch.holders == 0 {
                self.bytes.fetch_sub(stretch.bytes(), Ordering::Relaxed);
                stretches.remove(start);
            }
        }
    }

    /// Takes in the rows that have brought the file to `revision`.
    pub(super) fn advance(&self, saved: &Stack, revision: u64) {
        // From here on no stretch of the older state is added, and no reader sees a row too new for it.
        self.state.write().revision = revision;
        let tables = self.tables.load(Ordering::Relaxed);
        for table in Table::ALL.into_iter().filter(|&table| tables >> table as u8 & 1 == 1) {
            let mut changes = saved.changes(table, &[]);
            while let Some((key, change)) = changes.next_if(|_| true) {
                self.apply(table, key, change.value());
            }
        }
    }

    fn apply(&self, table: Table, key: &[u8], value: Option<&[u8]>) {
        let mut state = self.state.write();
        let found = state.stretches[table as usize].range_mut::<[u8], _>(up_to(key)).next_back();
        let Some((_, stretch)) = found.filter(|(_, stretch)| stretch.reaches(key)) else { return };
        let rows = Arc::make_mut(stretch.rows.get_or_insert_default());
        let place = rows.binary_search_by(|(other, _)| (**other).cmp(key));
        if let Ok(place) = place {
            self.bytes.fetch_sub(ROW_BYTES + rows.remove(place).1.len(), Ordering::Relaxed);
        }
        if let Some(value) = value {
            rows.insert(place.unwrap_or_else(|place| place), (key.into(), value.into()));
            self.bytes.fetch_add(ROW_BYTES + value.len(), Ordering::Relaxed);
        }
    }
}
