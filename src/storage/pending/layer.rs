//! The row changes of a transaction that is under way.
//!
//! They are sorted into a run only when something needs their order, which for most transactions is
//! after the commit.

use std::sync::{Arc, OnceLock};

use super::buffer::Buffer;
use super::change::{Change, Row, hash_of};
use super::late::{Estimate, Late, Unwritten};
use super::merge::Merge;
use super::run::Run;
use super::stack::Stack;
use crate::format::Table;

/// Past this the buffer is sorted, which also lets go of the rows that were written over.
const OPEN_BYTES: usize = 4 << 20;
/// A merge needs this much memory a second time.
const MERGE_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(crate) struct Layer {
    open: Buffer,
    /// The buffer as a run, once a reader has needed that.
    sorted: OnceLock<Arc<Run>>,
    sealed: Stack,
    row_bytes: usize,
}

impl Layer {
    #[inline]
    pub fn put(&mut self, table: Table, key: &[u8], value: &[u8]) {
        self.set(table, key, Some(value));
    }

    #[inline]
    pub fn delete(&mut self, table: Table, key: &[u8]) {
        self.set(table, key, None);
    }

    pub fn set(&mut self, table: Table, key: &[u8], value: Option<&[u8]>) {
        if self.sorted.get().is_some() || self.open.rows.bytes.len() >= OPEN_BYTES {
            self.seal();
        }
        let change = value.map_or(Change::Delete, Change::Put);
        let hash = hash_of(table as u8, key);
        // Only a large transaction is near the limit for which the rows are counted.
        let is_large = self.sealed.bytes() >= OPEN_BYTES;
        let replaced = (self.open.set(Row { table: table as u8, key, change }, hash))
            .or_else(|| is_large.then(|| self.sealed.get(table, key, hash)).flatten());
        self.row_bytes += key.len() + change.length();
        self.row_bytes -= replaced.map_or(0, |old| key.len() + old.length());
    }

    /// Takes in another layer's changes to one table.
    pub fn copy_table(&mut self, from: &Self, table: Table) {
        let mut changes = Merge::new(from.runs(table), table, &[]);
        while let Some((key, change)) = changes.next_if(|_| true) {
            self.set(table, key, change.value());
        }
    }

    fn sorted(&self) -> Option<&Arc<Run>> {
        let has_rows = !self.open.starts.is_empty();
        has_rows.then(|| self.sorted.get_or_init(|| self.open.to_run().into()))
    }

    fn seal(&mut self) {
        let open = std::mem::take(&mut self.open);
        if !open.starts.is_empty() {
            self.sealed.push(self.sorted.take().unwrap_or_else(|| open.into_run().into()));
            self.sealed.tidy(MERGE_BYTES);
        }
    }

    pub fn into_stack(mut self) -> Stack {
        self.seal();
        self.sealed
    }

    /// Its rows beneath those of `values`, with all the sorting and the writing put off.
    pub fn into_late_stack(mut self, values: Arc<dyn Unwritten>, estimate: Estimate) -> Stack {
        self.sealed.push_late(Late::new(self.open, values, estimate));
        self.sealed
    }

    pub fn is_empty(&self) -> bool {
        self.open.starts.is_empty() && self.sealed.is_empty()
    }

    /// The memory that it holds.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.open.memory_bytes() + self.sealed.bytes()
    }

    /// Its keys and values.
    #[inline]
    pub fn row_bytes(&self) -> usize {
        self.row_bytes
    }

    pub fn unsorted_rows(&self) -> usize {
        self.open.starts.len()
    }

    #[inline]
    pub(in crate::storage) fn get(
        &self,
        table: Table,
        key: &[u8],
        hash: u64,
    ) -> Option<Change<'_>> {
        self.open.get(table, key, hash).or_else(|| self.sealed.get(table, key, hash))
    }

    /// The runs that have all its rows of a table, newest first.
    pub(in crate::storage) fn runs(&self, table: Table) -> impl Iterator<Item = &Run> {
        let open = (self.open.tables & table.bit() != 0).then(|| self.sorted()).flatten();
        open.map(|run| &**run).into_iter().chain(self.sealed.runs(table))
    }
}

/// A clone shares the rows, in sorted runs.
impl Clone for Layer {
    fn clone(&self) -> Self {
        let mut sealed = self.sealed.clone();
        self.sorted().into_iter().for_each(|run| sealed.push(run.clone()));
        Self { sealed, row_bytes: self.row_bytes, ..Self::default() }
    }
}
