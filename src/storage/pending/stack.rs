//! Runs, each above the ones before it.
//!
//! A run that makes a save point is never merged with later ones, so that the rows can be told apart
//! into those before the point and those after it.

use std::sync::Arc;

use super::change::Change;
use super::late::Late;
use super::merge::{Merge, merged};
use super::run::Run;
use crate::format::Table;

/// A merge waits for this many runs, so that a row is copied seldom.
const RUNS_A_MERGE: usize = 4;
/// Keeps a run's offsets within 32 bits.
const MAX_MERGE_BYTES: usize = 1 << 30;

#[derive(Clone)]
enum Storey {
    Run(Arc<Run>),
    Late(Arc<Late>),
}

impl Storey {
    #[inline]
    fn run(&self) -> &Run {
        match self {
            Self::Run(run) => run,
            Self::Late(late) => late.run(),
        }
    }

    #[inline]
    fn tables(&self) -> u32 {
        match self {
            Self::Run(run) => run.tables(),
            Self::Late(late) => late.tables(),
        }
    }

    fn save_point(&self) -> Option<u64> {
        (self.tables() & Table::SavePoints.bit() != 0).then(|| self.run().save_point())?
    }

    fn row_bytes(&self) -> usize {
        match self {
            Self::Run(run) => run.row_bytes(),
            Self::Late(late) => late.row_bytes(),
        }
    }

    fn memory_bytes(&self) -> usize {
        match self {
            Self::Run(run) => run.memory_bytes(),
            Self::Late(late) => late.memory_bytes(),
        }
    }
}

/// Cheap to clone: the runs are shared.
#[derive(Clone, Default)]
pub(crate) struct Stack {
    /// Oldest first.
    storeys: Vec<Storey>,
    bytes: usize,
    /// A bit for each table that may have rows.
    tables: u32,
}

impl Stack {
    pub fn push(&mut self, run: Arc<Run>) {
        self.add(Storey::Run(run));
    }

    pub(super) fn push_late(&mut self, late: Late) {
        self.add(Storey::Late(late.into()));
    }

    fn add(&mut self, storey: Storey) {
        self.bytes += storey.memory_bytes();
        self.tables |= storey.tables();
        self.storeys.push(storey);
    }

    pub fn append(&mut self, newer: &Self) {
        self.storeys.extend_from_slice(&newer.storeys);
        self.bytes += newer.bytes;
        self.tables |= newer.tables;
    }

    /// Makes the runs that were put off.
    pub fn make_runs(&self) {
        self.storeys.iter().for_each(|storey| _ = storey.run());
    }

    /// Merges the newest runs if that is due, and copies at most `most_bytes` for it. A run joins
    /// those above it only once they have caught up with its size, so the stack stays shallow.
    pub fn tidy(&mut self, most_bytes: usize) {
        let count = self.due_for_merging(most_bytes);
        if count > 0 {
            let newest = self.storeys.split_off(self.storeys.len() - count);
            self.bytes -= newest.iter().map(Storey::memory_bytes).sum::<usize>();
            self.push(merged(newest.iter().rev().map(Storey::run)).into());
        }
    }

    pub fn due_for_merging(&self, most_bytes: usize) -> usize {
        let (mut count, mut total) = (0, 0);
        for storey in self.storeys.iter().rev() {
            let bytes = storey.row_bytes();
            let may_join =
                count == 0 || bytes <= total + total / 2 && storey.save_point().is_none();
            if !may_join || total + bytes > most_bytes.min(MAX_MERGE_BYTES) {
                break;
            }
            (count, total) = (count + 1, total + bytes);
        }
        if count < RUNS_A_MERGE { 0 } else { count }
    }

    /// The stretches between its save points, oldest first, each with the point that ends it.
    pub fn stretches(&self) -> impl Iterator<Item = (Self, Option<u64>)> {
        self.storeys.split_inclusive(|storey| storey.save_point().is_some()).map(|storeys| {
            let mut stretch = Self::default();
            storeys.iter().for_each(|storey| stretch.add(storey.clone()));
            (stretch, storeys.last().and_then(Storey::save_point))
        })
    }

    /// Takes out the first of its [`stretches`](Self::stretches).
    pub fn take_stretch(&mut self) -> Option<(Self, Option<u64>)> {
        let (first, point) = self.stretches().next()?;
        for storey in std::mem::take(self).storeys.split_off(first.height()) {
            self.add(storey);
        }
        Some((first, point))
    }

    /// One stretch as one run that can be the body of a frame.
    pub fn flattened(&self) -> Arc<Run> {
        match &self.storeys[..] {
            [Storey::Run(only)] if only.as_frame().is_some() => only.clone(),
            [Storey::Late(only)] => only.run().clone(),
            storeys => merged(storeys.iter().rev().map(Storey::run)).into(),
        }
    }

    /// Those that may have rows of a table, newest first.
    #[inline]
    pub fn runs(&self, table: Table) -> impl Iterator<Item = &Run> {
        let storeys = self.storeys.iter().rev();
        storeys.filter(move |storey| storey.tables() & table.bit() != 0).map(Storey::run)
    }

    /// The newest change to a row.
    #[inline]
    pub(in crate::storage) fn get(
        &self,
        table: Table,
        key: &[u8],
        hash: u64,
    ) -> Option<Change<'_>> {
        if self.tables & table.bit() == 0 {
            return None;
        }
        self.storeys.iter().rev().find_map(|storey| match storey {
            Storey::Run(run) => run.get(table, key, hash),
            Storey::Late(late) => late.get(table, key, hash),
        })
    }

    pub fn changes(&self, table: Table, from: &[u8]) -> Merge<'_> {
        Merge::new(self.runs(table), table, from)
    }

    pub fn height(&self) -> usize {
        self.storeys.len()
    }

    pub fn is_empty(&self) -> bool {
        self.storeys.is_empty()
    }

    /// The memory that it holds.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}
