//! The writing handle: moves pending rows into the file in one durable commit.

use std::ops::{Bound, RangeInclusive};
use std::sync::Arc;

use redb::{CompactionMode, Database, ReadableTable, WriteTransaction};

use super::base::{Bytes, definition};
use super::failure::{Ours, guarded};
use super::file::backend::{Backend, builder};
use super::file::gather::Gathering;
use super::past::keeping::keep_earlier_rows;
use super::pending::merge::Merge;
use super::pending::stack::Stack;
use crate::error::{Error, Result};
use crate::format::log::Mark;
use crate::format::meta::{self, Revisions};
use crate::format::{Flag, Format, Table};

/// After this many new rows in a row, more are likely, and a cursor inserts them faster.
const FRESH_ROWS_BEFORE_CURSOR: usize = 2;

pub(super) struct Saver {
    database: Option<Database>,
    pub disk: Arc<Gathering>,
    /// Each save first makes the tables that every file has, and keeps nothing for save points.
    pub is_for_new_file: bool,
}

impl Saver {
    pub fn open(mut backend: Backend, cache_bytes: usize) -> Result<Self> {
        let disk = Gathering::over(backend.disk.clone());
        backend.disk = disk.clone();
        guarded(|| builder(cache_bytes).create_with_backend(backend).ours()).map(|database| Self {
            database: Some(database),
            disk,
            is_for_new_file: false,
        })
    }

    /// Saves the rows and the revisions, if the file is at one of the `expected` revisions. With a
    /// `mark` the file says that it has a log, and without one that it has none.
    pub fn save(
        &self,
        rows: &Stack,
        revisions: Revisions,
        mark: Option<Mark>,
        expected: RangeInclusive<u64>,
    ) -> Result<()> {
        self.commit(|transaction| {
            if self.is_for_new_file {
                create_tables(transaction, &Format::default())?;
            }
            let mut format = rows.changes(Table::Meta, meta::FORMAT);
            if let Some(row) =
                format.next_if(|key| key == meta::FORMAT).and_then(|(_, change)| change.value())
            {
                // A format that is too new for us has no tables that we know of.
                create_tables(transaction, &Format::read(row).unwrap_or_default())?;
            }
            let open_meta = || transaction.open_table(definition(Table::Meta)).ours().map(MetaRows);
            let found = open_meta()?.get(meta::REVISIONS, Revisions::read)?;
            let found = found.map_or(*expected.start(), |found| found.saved);
            if !expected.contains(&found) {
                let message =
                    format_args!("the file is at revision {found}, not at {}", expected.start());
                return Err(Error::damaged(message));
            }
            if self.is_for_new_file {
                apply_all(transaction, rows)?;
            } else {
                for (stretch, _) in rows.stretches() {
                    let format = open_meta()?.get(meta::FORMAT, Format::read)?;
                    if format.is_some_and(|format| format.has(Flag::SavePoints)) {
                        keep_earlier_rows(transaction, &stretch, found > *expected.start())?;
                    }
                    apply_all(transaction, &stretch)?;
                }
            }
            let mut meta = open_meta()?;
            meta.put(meta::REVISIONS, &revisions.to_row())?;
            meta.name_log(mark)
        })
    }

    fn commit(&self, change: impl FnOnce(&WriteTransaction) -> Result<()>) -> Result<()> {
        guarded(|| {
            let mut transaction =
                self.database.as_ref().ok_or_else(Error::closed)?.begin_write().ours()?;
            transaction.set_quick_repair(true);
            change(&transaction)?;
            transaction.commit().ours()
        })
    }

    /// Packs the pages and cuts off the free space. No reader may be open.
    pub fn shrink(&mut self) -> Result<()> {
        let database = self.database.as_mut().ok_or_else(Error::closed)?;
        guarded(|| database.compact(CompactionMode::Maximum).ours().map(drop))
    }

    pub fn close(&mut self) -> Result<()> {
        guarded(|| self.database.take().map_or(Ok(()), Database::close).ours())
    }
}

impl Drop for Saver {
    fn drop(&mut self) {
        let _ = self.close();
    }
}

struct MetaRows<'a>(redb::Table<'a, Bytes, Bytes>);

impl MetaRows<'_> {
    fn get<T>(&self, key: &[u8], read: fn(&[u8]) -> Result<T>) -> Result<Option<T>> {
        self.0.get(key).ours()?.map(|row| read(Table::Meta.unseal(key, row.value())?)).transpose()
    }

    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let mut stored = Vec::new();
        Table::Meta.seal(key, value, &mut stored);
        self.0.insert(key, stored.as_slice()).ours().map(drop)
    }

    /// The flag is what keeps a build that knows no log from taking the file for whole.
    fn name_log(&mut self, mark: Option<Mark>) -> Result<()> {
        match mark {
            Some(mark) => self.put(meta::LOG, &mark.to_row())?,
            None if self.0.remove(meta::LOG).ours()?.is_some() => {}
            None => return Ok(()),
        }
        let format = self
            .get(meta::FORMAT, Format::read)?
            .ok_or_else(|| Table::Meta.damage("it has no format"))?;
        let row = format.with(Flag::Log, mark.is_some()).to_row();
        [meta::FORMAT, meta::FORMAT_COPY].into_iter().try_for_each(|key| self.put(key, &row))
    }
}

fn create_tables(transaction: &WriteTransaction, format: &Format) -> Result<()> {
    let mut tables = Table::ALL.into_iter().filter(|&table| format.has_table(table));
    tables.try_for_each(|table| transaction.open_table(definition(table)).ours().map(drop))
}

fn apply_all(transaction: &WriteTransaction, rows: &Stack) -> Result<()> {
    for table in Table::ALL {
        let changes = rows.changes(table, &[]);
        if !changes.is_empty() {
            apply(table, &mut transaction.open_table(definition(table)).ours()?, changes)?;
        }
    }
    Ok(())
}

fn apply(
    table: Table,
    rows: &mut redb::Table<'_, Bytes, Bytes>,
    mut changes: Merge<'_>,
) -> Result<()> {
    let stored = &mut Vec::new();
    let (mut fresh, mut patience) = (0, FRESH_ROWS_BEFORE_CURSOR);
    while let Some((key, change)) = changes.next_if(|_| true) {
        let Some(value) = change.value() else {
            rows.remove(key).ours()?;
            fresh = 0;
            continue;
        };
        table.seal(key, value, stored);
        let is_new = rows.insert(key, stored.as_slice()).ours()?.is_none();
        fresh = if is_new { fresh + 1 } else { 0 };
        if fresh < patience {
            continue;
        }
        let mut cursor = rows.lower_bound_mut(Bound::Excluded(key)).ours()?;
        let gap_end = cursor.peek_next().ours()?.map(|(key, _)| key.value().to_vec());
        let in_gap = |key: &[u8]| gap_end.as_deref().is_none_or(|end| key < end);
        let mut inserted = 0;
        while let Some((key, change)) = changes.next_if(in_gap) {
            if let Some(value) = change.value() {
                table.seal(key, value, stored);
                cursor.insert_before(key, stored.as_slice()).ours()?;
                inserted += 1;
            }
        }
        cursor.close().ours()?;
        // New rows that are scattered among old ones gain nothing from a cursor.
        patience = if inserted < FRESH_ROWS_BEFORE_CURSOR {
            patience * 2
        } else {
            FRESH_ROWS_BEFORE_CURSOR
        };
        fresh = 0;
    }
    Ok(())
}
