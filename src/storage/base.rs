//! The tables of one redb snapshot.

use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};

use redb::{
    ReadOnlyTable, ReadTransaction, ReadableTable, ReadableTableMetadata, TableDefinition,
    TableError,
};

use super::failure::{Ours, guarded, not_a_store};
use super::held::Held;
use super::pending::layer::Layer;
use super::pending::stack::Stack;
use crate::error::{ErrorKind, Result};
use crate::format::log::Mark;
use crate::format::{Flag, Format, Table, meta};
use crate::process::Process;

pub(super) type Bytes = &'static [u8];
pub(super) type StoredTable = ReadOnlyTable<Bytes, Bytes>;

pub(super) const fn definition(table: Table) -> TableDefinition<'static, Bytes, Bytes> {
    TableDefinition::new(table.name())
}

pub(super) struct Base {
    /// A table that cannot be opened fails its own reads and no others. `None` for one whose flag
    /// is not set yet.
    tables: Vec<Result<Option<StoredTable>>>,
    /// Where the log goes on, if the file has one.
    pub log: Result<Option<Mark>>,
    /// Hides the log's flag and row, which are about this file and not about the world in it.
    pub mask: Stack,
    /// The rows that views hold, and the revision that the file has in this state.
    pub held: OnceLock<(Arc<Held>, u64)>,
    /// A bit for each table that a read has found to be empty.
    pub found_empty: AtomicU32,
    /// Keeps the handle open. It is dropped after the tables.
    pub handle: Arc<dyn Send + Sync>,
    pub process: Process,
}

impl Drop for Base {
    fn drop(&mut self) {
        // Ending the snapshot would let go of the parent's locks.
        if self.process.is_inherited() {
            std::mem::forget((std::mem::take(&mut self.tables), self.handle.clone()));
        }
    }
}

/// Where a table's bytes went.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TableSize {
    pub rows: u64,
    pub row_bytes: u64,
    pub file_bytes: u64,
}

impl Base {
    pub fn open(transaction: &ReadTransaction, handle: Arc<dyn Send + Sync>) -> Result<Self> {
        let mut tables = Vec::with_capacity(Table::ALL.len());
        for table in Table::ALL {
            let opened = guarded(|| match transaction.open_table(definition(table)) {
                Err(TableError::TableDoesNotExist(_) | TableError::TableTypeMismatch(_)) => {
                    Ok(None)
                }
                other => other.ours().map(Some),
            });
            tables.push(match opened {
                Err(error) if error.kind() != ErrorKind::Damaged => return Err(error),
                Ok(None) if should_exist(table, &tables) => Err(table.damage("it is missing")),
                Ok(opened) => Ok(opened),
                Err(error) => Err(table.damage(error)),
            });
        }
        // Another program's redb file may well have a table called `meta`.
        let is_ours = |table: Table| tables[table as usize].is_ok();
        if !is_ours(Table::Parts) && !is_ours(Table::RecordsByHolder) && !is_ours(Table::Meta) {
            return Err(not_a_store());
        }
        let (mut log, mut mask) = (Ok(None), Layer::default());
        let formats = [meta::FORMAT, meta::FORMAT_COPY]
            .map(|key| (key, meta_row(&tables, key, Format::read)));
        for (key, format) in formats {
            match format {
                Ok(Some(format)) if format.has(Flag::Log) => {
                    mask.put(Table::Meta, key, &format.with(Flag::Log, false).to_row())
                }
                Err(error) if ![ErrorKind::Damaged, ErrorKind::TooNew].contains(&error.kind()) => {
                    return Err(error);
                }
                _ => {}
            }
        }
        if !mask.is_empty() {
            mask.delete(Table::Meta, meta::LOG);
            let missing = || Table::Meta.damage("it does not say where the log goes on");
            log = meta_row(&tables, meta::LOG, Mark::read)
                .and_then(|mark| mark.ok_or_else(missing).map(Some));
        }
        let (mask, held, found_empty) = (mask.into_stack(), OnceLock::new(), AtomicU32::new(0));
        Ok(Self { tables, log, mask, held, found_empty, handle, process: Process::default() })
    }

    #[inline]
    pub fn table(&self, table: Table) -> Result<Option<&StoredTable>> {
        self.process.refuse_child()?;
        self.tables[table as usize].as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    /// The number of rows that redb has noted.
    pub fn row_count(&self, table: Table) -> Result<u64> {
        self.table(table)?.map_or(Ok(0), |stored| stored.len().ours())
    }

    /// Reads every page of the table.
    pub fn size(&self, table: Table) -> Result<TableSize> {
        let Some(stored) = self.table(table)? else { return Ok(TableSize::default()) };
        let stats = guarded(|| stored.stats().ours())?;
        Ok(TableSize {
            rows: self.row_count(table)?,
            row_bytes: stats.stored_bytes(),
            file_bytes: stats.stored_bytes() + stats.metadata_bytes() + stats.fragmented_bytes(),
        })
    }
}

/// `opened` begins with `meta`. Where the format cannot be read, that is the damage to report.
fn should_exist(table: Table, opened: &[Result<Option<StoredTable>>]) -> bool {
    let is_set = |flag| {
        meta_row(opened, meta::FORMAT, Format::read)
            .is_ok_and(|found| found.is_some_and(|format| format.has(flag)))
    };
    table.flag().is_none_or(is_set)
}

fn meta_row<T>(
    opened: &[Result<Option<StoredTable>>],
    key: &[u8],
    read: fn(&[u8]) -> Result<T>,
) -> Result<Option<T>> {
    let Some(Ok(Some(rows))) = opened.first() else { return Ok(None) };
    guarded(|| {
        rows.get(key).ours()?.map(|row| read(Table::Meta.unseal(key, row.value())?)).transpose()
    })
}
