//! Runs, each above the ones before it.

use std::sync::Arc;

use super::change::Change;
use super::merge::{Merge, Values, merged};
use super::run::Run;
use crate::format::Table;

/// A merge waits for this many runs, so that a row is copied seldom.
const RUNS_A_MERGE: usize = 4;
/// Keeps a run's offsets within 32 bits.
const MAX_MERGE_BYTES: usize = 1 << 30;

/// Cheap to clone: the runs are shared.
#[derive(Clone, Default)]
pub(crate) struct Stack {
    /// Oldest first.
    runs: Vec<Arc<Run>>,
    bytes: usize,
    /// A bit for each table that has rows.
    tables: u32,
}

impl Stack {
    pub fn push(&mut self, run: Arc<Run>) {
        self.bytes += run.memory_bytes();
        self.tables |= run.tables();
        self.runs.push(run);
    }

    pub fn append(&mut self, newer: &Self) {
        self.runs.extend_from_slice(&newer.runs);
        self.bytes += newer.bytes;
        self.tables |= newer.tables;
    }

    /// Merges the newest runs if that is due, and copies at most `most_bytes` for it. A run joins
    /// those above it only once they have caught up with its size, so the stack stays shallow.
    pub fn tidy(&mut self, most_bytes: usize) {
        let count = self.due_for_merging(most_bytes);
        if count > 0 {
            let newest = self.runs.split_off(self.runs.len() - count);
            self.bytes -= newest.iter().map(|run| run.memory_bytes()).sum::<usize>();
            self.push(merged(newest.iter().rev().map(|run| &**run), Values::AsTheyAre).into());
        }
    }

    pub fn due_for_merging(&self, most_bytes: usize) -> usize {
        let (mut count, mut total) = (0, 0);
        for run in self.runs.iter().rev() {
            let has_caught_up = count == 0 || run.row_bytes() <= total + total / 2;
            if !has_caught_up || total + run.row_bytes() > most_bytes.min(MAX_MERGE_BYTES) {
                break;
            }
            (count, total) = (count + 1, total + run.row_bytes());
        }
        if count < RUNS_A_MERGE { 0 } else { count }
    }

    /// All of it as one run without deferred values, which can be the body of a frame.
    pub fn flattened(&self) -> Arc<Run> {
        match &self.runs[..] {
            [only] if only.as_frame().is_some() => only.clone(),
            _ => merged(self.newest_first(), Values::Made).into(),
        }
    }

    #[inline]
    pub fn newest_first(&self) -> impl Iterator<Item = &Run> + Clone {
        self.runs.iter().rev().map(|run| &**run)
    }

    /// The newest change to a row.
    #[inline]
    pub(in crate::storage) fn get(
        &self,
        table: Table,
        key: &[u8],
        hash: u64,
    ) -> Option<Change<'_>> {
        if self.tables >> table as u8 & 1 == 0 {
            return None;
        }
        self.newest_first().find_map(|run| run.get(table, key, hash))
    }

    pub fn changes(&self, table: Table, from: &[u8]) -> Merge<'_> {
        Merge::new(self.newest_first(), table, from)
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// The memory that it holds.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}
