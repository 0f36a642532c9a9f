//! Row changes that are not in the file yet.

use imbl::OrdMap;

use crate::format::{Key, Table};
use crate::model::Blob;

/// `None` deletes the row.
pub(super) type Changes = OrdMap<Key, Option<Blob>>;

/// What a row costs in memory besides its bytes: its slot in a half-full node, and the allocation.
const ROW_OVERHEAD_BYTES: usize = 2 * size_of::<(Key, Option<Blob>)>() + 32;

/// Cheap to clone: a clone shares all nodes until one side changes them.
#[derive(Clone, Default)]
pub(crate) struct Layer {
    tables: [Changes; Table::ALL.len()],
    bytes: usize,
    row_bytes: usize,
}

impl Layer {
    pub fn put(&mut self, table: Table, key: Key, value: &[u8]) {
        // The empty slice is shared, and index rows are many.
        self.set(table, key, Some(if value.is_empty() { Blob::default() } else { value.into() }));
    }

    pub fn delete(&mut self, table: Table, key: Key) {
        self.set(table, key, None);
    }

    fn set(&mut self, table: Table, key: Key, value: Option<Blob>) {
        let length = |value: &Option<Blob>| value.as_deref().map_or(0, <[u8]>::len);
        let (key_bytes, value_bytes) = (key.len(), length(&value));
        match self.tables[table as usize].insert(key, value) {
            Some(old) => {
                self.row_bytes = self.row_bytes + value_bytes - length(&old);
                self.bytes = self.bytes + value_bytes - length(&old);
            }
            None => {
                self.row_bytes += key_bytes + value_bytes;
                self.bytes += key_bytes + value_bytes + ROW_OVERHEAD_BYTES;
            }
        }
    }

    /// Takes in later changes.
    pub(super) fn absorb(&mut self, later: Layer) {
        if self.is_empty() {
            *self = later;
            return;
        }
        for (table, changes) in Table::ALL.into_iter().zip(&later.tables) {
            for (key, value) in changes {
                self.set(table, Key::from_slice(key), value.clone());
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.bytes == 0
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Keys and values alone.
    pub fn row_bytes(&self) -> usize {
        self.row_bytes
    }

    #[inline]
    pub(super) fn changes(&self, table: Table) -> &Changes {
        &self.tables[table as usize]
    }
}
