//! One verified copy of every row, for a backup, a restore, a compaction or a renumbering.

use std::collections::BTreeSet;

use super::digest::{Digest, describes_copy};
use super::packing::{Packing, packed_densely};
use crate::error::{Error, Result};
use crate::format::journal::row_cost;
use crate::format::meta::{self, BackupSeal, Ids, Revisions};
use crate::format::{Flag, FlagPolicy, Format, Key, Span, Table, Writer, row};
use crate::job::Job;
use crate::storage::{FileReader, NewFile, Step, Tables};

pub(crate) const READ_CACHE_BYTES: usize = 8 << 20;
const JOURNAL_TABLES: [Table; 3] = [Table::Journal, Table::JournalByChunk, Table::JournalByActor];

/// A copy that was written, read back and found whole.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Copied {
    /// The revision that it holds.
    pub revision: u64,
    /// Its rows.
    pub rows: u64,
    /// The size of its file.
    pub file_bytes: u64,
    /// The BLAKE3 digest of its rows.
    pub digest: [u8; 32],
}

/// What becomes of a row.
pub(crate) enum Edit {
    Keep,
    Replace(Vec<u8>),
    /// It goes under another key of its table.
    Move(Key, Vec<u8>),
    Remove,
}

/// Changes the rows on their way into a copy.
pub(crate) trait Rewrite {
    fn row(&mut self, table: Table, key: &[u8], value: &[u8]) -> Result<Edit>;
    /// It is asked after all rows.
    fn format(&mut self, format: Format) -> Format;
}

pub(crate) struct RowCopy<'a> {
    pub from: &'a Tables,
    pub flags: &'a FlagPolicy,
    pub packing: Packing,
    pub job: &'a Job,
    /// Whether the store's later commits are to be saved into the copy.
    pub is_followed: bool,
}

impl RowCopy<'_> {
    /// Fills a new file and verifies it.
    pub fn write(&self, file: &mut NewFile, ids: Ids, revisions: Revisions) -> Result<Copied> {
        let mut format = self.from.admitted_format(self.flags, true)?;
        if self.packing == Packing::Dense && format.set(Flag::DensePages) {
            self.flags.allow_setting(Flag::DensePages.name())?;
        }
        // A save point has a part of the journal, and the present figure of its size.
        let journal_bytes = self.from.is_save_point().then(|| self.journal_bytes()).transpose()?;
        let mut digest = Digest::in_order();
        self.each_row(|table, key, value| {
            let changed = match (table, key, journal_bytes) {
                (Table::Meta, meta::FORMAT | meta::FORMAT_COPY, _) => Some(format.to_row()),
                (Table::Meta, meta::JOURNAL, Some(bytes)) => Some(self.journal_state(bytes)?),
                _ if self.packing == Packing::Dense => packed_densely(table, key, value)?,
                _ => None,
            };
            let value = changed.as_deref().unwrap_or(value);
            digest.add(table, key, value);
            digest.report("copying", self.from, self.job)?;
            file.put(table, key, value)
        })?;
        let (rows, digest) = (digest.rows, digest.finish());
        let seal = BackupSeal { revision: revisions.saved, digest };
        file.put(Table::Meta, meta::BACKUP, &seal.to_row())?;
        let file_bytes = self.finish(file, ids, revisions, Digest::in_order(), digest)?;
        Ok(Copied { revision: revisions.saved, rows, file_bytes, digest })
    }

    /// As [`write`](Self::write), with changes.
    pub fn rewrite(
        &self,
        file: &mut NewFile,
        ids: Ids,
        revisions: Revisions,
        rewrite: &mut dyn Rewrite,
    ) -> Result<()> {
        let format = self.from.admitted_format(self.flags, true)?;
        let (mut digest, mut journal_bytes) = (Digest::in_any_order(), 0);
        let mut put = |table: Table, key: &[u8], value: &[u8]| {
            digest.add(table, key, value);
            digest.report("copying", self.from, self.job)?;
            file.put(table, key, value)
        };
        self.each_row(|table, key, value| {
            if table == Table::Meta
                && [meta::FORMAT, meta::FORMAT_COPY, meta::JOURNAL].contains(&key)
            {
                return Ok(());
            }
            let edit = rewrite.row(table, key, value)?;
            let (key, value) = match &edit {
                Edit::Keep => (key, value),
                Edit::Replace(value) => (key, &value[..]),
                Edit::Move(key, value) => (&key[..], &value[..]),
                Edit::Remove => return Ok(()),
            };
            journal_bytes += if JOURNAL_TABLES.contains(&table) { row_cost(key, value) } else { 0 };
            put(table, key, value)
        })?;
        let format = rewrite.format(format).to_row();
        put(Table::Meta, meta::FORMAT, &format)?;
        put(Table::Meta, meta::FORMAT_COPY, &format)?;
        put(Table::Meta, meta::JOURNAL, &self.journal_state(journal_bytes)?)?;
        self.finish(file, ids, revisions, Digest::in_any_order(), digest.finish()).map(drop)
    }

    /// The rows of dropped grids are left behind, unless a save point or a later commit may need them.
    fn each_row(&self, mut visit: impl FnMut(Table, &[u8], &[u8]) -> Result<()>) -> Result<()> {
        let mut dropped = BTreeSet::new();
        if !self.is_followed && self.from.save_point_revisions()?.is_empty() {
            self.from.scan(Table::Meta, &Span::prefix(meta::DROPPED), |key, _| {
                meta::parse_dropped(key).map(|grid| dropped.insert(grid)).map(|_| Step::Next)
            })?;
        }
        let is_left_behind = |table: Table, key: &[u8], value: &[u8]| match table {
            _ if dropped.is_empty() => Ok(false),
            Table::Meta => Ok(key.starts_with(meta::DROPPED)),
            _ => row::owner(table, key, value)
                .map(|grid| grid.is_some_and(|grid| dropped.contains(&grid))),
        };
        for table in Table::ALL {
            self.from.scan_as_saved(table, |key, value| {
                let value = value?;
                match describes_copy(table, key) || is_left_behind(table, key, value)? {
                    true => Ok(()),
                    false => visit(table, key, value),
                }
            })?;
        }
        Ok(())
    }

    fn journal_bytes(&self) -> Result<u64> {
        let mut bytes = 0;
        for table in JOURNAL_TABLES {
            self.job.step("measuring the history", 0, 0)?;
            self.from.scan(table, &Span::all(), |key, value| {
                bytes += row_cost(key, value);
                Ok(Step::Next)
            })?;
        }
        Ok(bytes)
    }

    fn journal_state(&self, bytes: u64) -> Result<Vec<u8>> {
        let (mut state, mut out) =
            (self.from.required(meta::JOURNAL, meta::read_journal_state)?, Writer::default());
        state.bytes = bytes;
        meta::write_journal_state(&mut out, &state);
        Ok(out.0)
    }

    /// Closes the file and reads it back. Returns its size.
    fn finish(
        &self,
        file: &mut NewFile,
        ids: Ids,
        revisions: Revisions,
        read_back: Digest,
        written: [u8; 32],
    ) -> Result<u64> {
        file.put(Table::Meta, meta::IDS, &ids.to_row())?;
        let medium = file.finish(revisions, true)?;
        let tables = FileReader::open(medium, READ_CACHE_BYTES)?.tables()?;
        if read_back.of(&tables, self.job)?.finish() != written {
            return Err(Error::damaged("the copy does not read back as it was written"));
        }
        medium.size()
    }
}
