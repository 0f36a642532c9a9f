//! What the stages of a salvage share.

use crate::error::{ErrorKind, Result};
use crate::format::{Format, Span, Table, meta};
use crate::job::Job;
use crate::maintenance::ROWS_PER_STEP;
use crate::maintenance::damage::{Damage, MAX_LISTED};
use crate::storage::{NewFile, Tables};

/// What a salvage saved and lost.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Salvaged {
    /// The chunks in the new store.
    pub chunks: u64,
    /// The records in the new store.
    pub records: u64,
    /// What was lost or may have been: the first 10,000.
    pub lost: Vec<Damage>,
    /// What came from the backup, and is as old as that: the first 10,000.
    pub filled: Vec<Damage>,
}

/// A salvage under way.
pub(super) struct Salvage<'a> {
    pub damaged: &'a Tables,
    pub file: NewFile,
    pub job: &'a Job,
    pub report: Salvaged,
    /// For each table, the stretches of keys in which rows may be missing, in order.
    pub holes: Vec<(Table, Span)>,
    /// Whether commits are missing from the log, so that any row may be older than its neighbours.
    pub lacks_commits: bool,
    rows: u64,
}

impl<'a> Salvage<'a> {
    pub fn new(damaged: &'a Tables, file: NewFile, job: &'a Job) -> Self {
        Self {
            damaged,
            file,
            job,
            report: Salvaged::default(),
            holes: Vec::new(),
            lacks_commits: false,
            rows: 0,
        }
    }

    pub fn lose(&mut self, damage: Damage) {
        if self.report.lost.len() < MAX_LISTED && !self.report.lost.contains(&damage) {
            self.report.lost.push(damage);
        }
    }

    pub fn is_in_hole(&self, table: Table, key: &[u8]) -> bool {
        let is_before = |(holed, hole): &(Table, Span)| {
            *holed < table || *holed == table && hole.ends_before(key)
        };
        let first = self.holes.get(self.holes.partition_point(is_before));
        first.is_some_and(|(holed, hole)| *holed == table && hole.contains(key))
    }

    pub fn step(&mut self, stage: &'static str) -> Result<()> {
        self.rows += 1;
        if self.rows % ROWS_PER_STEP == 1 {
            self.job.step(stage, self.rows, 2 * self.damaged.stored_rows())
        } else {
            Ok(())
        }
    }
}

pub(super) fn unless_damaged<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::Damaged => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Without either copy, any flag may have been set.
pub(super) fn saved_format(saved: &Tables) -> Result<Format> {
    let found = saved.get(Table::Meta, meta::FORMAT, Format::read)?.or(saved.get(
        Table::Meta,
        meta::FORMAT_COPY,
        Format::read,
    )?);
    Ok(found.unwrap_or_else(Format::with_every_flag))
}
