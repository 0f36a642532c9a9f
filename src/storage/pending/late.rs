//! A commit whose run is made by the first thread that needs it, so that the game's need not.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::buffer::Buffer;
use super::change::{Change, Row, Rows, in_order};
use super::run::{Run, RunBuilder};
use crate::format::Table;

/// Takes a row, or with `None` its deletion.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(Table, &[u8], Option<&[u8]>);

/// Values that are still to become rows.
pub(crate) trait Unwritten: Send + Sync {
    /// It may say yes for a row that it does not have, but never no for one that it has.
    fn may_have(&self, table: Table, key: &[u8]) -> bool;
    fn write(&self, sink: Sink<'_>);
}

/// What [`Unwritten`] values will come to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Estimate {
    /// A bit for each table that may get rows.
    pub tables: u32,
    pub bytes: usize,
}

pub(super) struct Late {
    /// The rows that the transaction wrote itself. They can be looked up without the run.
    early: Buffer,
    /// They go once the run is made.
    values: Mutex<Option<Arc<dyn Unwritten>>>,
    estimate: Estimate,
    run: OnceLock<Arc<Run>>,
}

impl Late {
    pub fn new(early: Buffer, values: Arc<dyn Unwritten>, estimate: Estimate) -> Self {
        Self { early, values: Some(values).into(), estimate, run: OnceLock::new() }
    }

    pub fn run(&self) -> &Arc<Run> {
        if let Some(run) = self.run.get() {
            return run;
        }
        let run = self.run.get_or_init(|| self.make().into());
        let spent = self.values.lock().take();
        drop(spent);
        run
    }

    fn make(&self) -> Run {
        let (mut late, mut starts) = (Rows::default(), Vec::new());
        if let Some(values) = self.values() {
            // A page shrinks to about a sixth as it is encoded.
            late.bytes.reserve(self.estimate.bytes / 4);
            values.write(&mut |table, key, value| {
                let change = value.map_or(Change::Delete, Change::Put);
                starts.push(late.push(Row { table: table as u8, key, change }));
            });
        }
        let early = &self.early.rows;
        let mut run = RunBuilder::new(
            self.early.starts.len() + starts.len(),
            early.bytes.len() + late.bytes.len(),
        );
        let mut early_rows =
            in_order(early, &self.early.starts).into_iter().map(|start| early.at(start)).peekable();
        for row in in_order(&late, &starts).into_iter().map(|start| late.at(start)) {
            while let Some(before) = early_rows.next_if(|early| early.place() < row.place()) {
                run.push(before);
            }
            early_rows.next_if(|replaced| replaced.place() == row.place());
            run.push(row);
        }
        early_rows.for_each(|row| run.push(row));
        run.finish()
    }

    fn values(&self) -> Option<Arc<dyn Unwritten>> {
        self.values.lock().clone()
    }

    #[inline]
    pub fn get(&self, table: Table, key: &[u8], hash: u64) -> Option<Change<'_>> {
        let needs_the_run = self.run.get().is_some()
            || self.estimate.tables & table.bit() != 0
                && self.values().is_none_or(|values| values.may_have(table, key));
        if needs_the_run {
            self.run().get(table, key, hash)
        } else {
            self.early.get(table, key, hash)
        }
    }

    pub fn tables(&self) -> u32 {
        self.early.tables | self.estimate.tables
    }

    pub fn row_bytes(&self) -> usize {
        self.early.rows.bytes.len() + self.estimate.bytes
    }

    pub fn memory_bytes(&self) -> usize {
        self.early.memory_bytes() + self.row_bytes()
    }
}
