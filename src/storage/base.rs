//! The tables of one redb snapshot.

use std::sync::Arc;

use redb::{ReadOnlyTable, ReadTransaction, ReadableTableMetadata, TableDefinition, TableError};

use super::failure::{Ours, guarded, not_a_store};
use crate::error::Result;
use crate::format::Table;

pub(super) type Bytes = &'static [u8];
pub(super) type StoredTable = ReadOnlyTable<Bytes, Bytes>;

pub(super) const fn definition(table: Table) -> TableDefinition<'static, Bytes, Bytes> {
    TableDefinition::new(table.name())
}

pub(super) struct Base {
    /// A table that cannot be opened fails its own reads and no others.
    tables: Vec<Result<StoredTable>>,
    /// Keeps the handle open. It is dropped after the tables.
    _handle: Arc<dyn Send + Sync>,
}

/// Where a table's bytes went.
#[derive(Clone, Copy, Debug)]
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
                Err(error) if error.kind() != crate::ErrorKind::Damaged => return Err(error),
                Ok(None) => Err(table.damage("it is missing")),
                Ok(Some(opened)) => Ok(opened),
                Err(error) => Err(table.damage(error)),
            });
        }
        // Another program's redb file may well have a table called `meta`.
        let is_ours = |table: Table| tables[table as usize].is_ok();
        if !is_ours(Table::Parts) && !is_ours(Table::RecordsByHolder) && !is_ours(Table::Meta) {
            return Err(not_a_store());
        }
        Ok(Self { tables, _handle: handle })
    }

    #[inline]
    pub fn table(&self, table: Table) -> Result<&StoredTable> {
        self.tables[table as usize].as_ref().map_err(Clone::clone)
    }

    /// The number of rows that redb has noted.
    pub fn row_count(&self, table: Table) -> Result<u64> {
        self.table(table)?.len().ours()
    }

    /// Reads every page of the table.
    pub fn size(&self, table: Table) -> Result<TableSize> {
        let stats = guarded(|| self.table(table)?.stats().ours())?;
        Ok(TableSize {
            rows: self.row_count(table)?,
            row_bytes: stats.stored_bytes(),
            file_bytes: stats.stored_bytes() + stats.metadata_bytes() + stats.fragmented_bytes(),
        })
    }
}
