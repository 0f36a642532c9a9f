//! Row changes in the order in which they came, and a hash table that finds them.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::change::{Change, Row, Rows, in_order};
use super::run::Run;
use crate::format::Table;

const FIRST_BYTES: usize = 2048;
const FIRST_ROWS: usize = 14;
/// A smaller buffer is copied into order, so that the log can take it as it is.
const TAKE_OVER_FROM_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Buffer {
    pub rows: Rows,
    /// For each key, as they came, where its latest row starts.
    pub starts: Vec<u32>,
    /// Half of each key's hash, and its place in `starts`.
    index: HashTable<(u32, u32)>,
    /// A bit for each table that has rows.
    pub tables: u32,
    /// Whether it has rows that were written over, which a copy leaves behind.
    has_dead_rows: bool,
}

impl Buffer {
    /// Returns the change that this one replaces.
    pub fn set(&mut self, row: Row<'_>, hash: u64) -> Option<Change<'_>> {
        if self.starts.is_empty() {
            self.rows = Rows::with_capacity(FIRST_BYTES);
            self.starts = Vec::with_capacity(FIRST_ROWS);
            self.index = HashTable::with_capacity(FIRST_ROWS);
        }
        self.tables |= 1 << row.table;
        let start = self.rows.push(row);
        let half = hash as u32;
        let is_same = |&(other, place): &(u32, u32)| {
            other == half && self.rows.key_at(self.starts[place as usize]) == (row.table, row.key)
        };
        match self.index.entry(doubled(half), is_same, |&(half, _)| doubled(half)) {
            Entry::Occupied(entry) => {
                self.has_dead_rows = true;
                let replaced = std::mem::replace(&mut self.starts[entry.get().1 as usize], start);
                Some(self.rows.at(replaced).change)
            }
            Entry::Vacant(entry) => {
                entry.insert((half, self.starts.len() as u32));
                self.starts.push(start);
                None
            }
        }
    }

    #[inline]
    pub fn get(&self, table: Table, key: &[u8], hash: u64) -> Option<Change<'_>> {
        let half = hash as u32;
        let start = |place: u32| self.starts[place as usize];
        let is_same = |&(other, place): &(u32, u32)| {
            other == half && self.rows.key_at(start(place)) == (table as u8, key)
        };
        self.index.find(doubled(half), is_same).map(|&(_, place)| self.rows.at(start(place)).change)
    }

    pub fn to_run(&self) -> Run {
        Run::copied(&self.rows, &in_order(&self.rows, &self.starts))
    }

    pub fn into_run(self) -> Run {
        if self.rows.bytes.len() < TAKE_OVER_FROM_BYTES || self.has_dead_rows {
            return self.to_run();
        }
        let order = in_order(&self.rows, &self.starts);
        Run::around(self.rows, &order)
    }

    #[inline]
    pub fn memory_bytes(&self) -> usize {
        self.rows.bytes.capacity() + 16 * self.index.capacity()
    }
}

/// The table looks at both ends of a hash.
#[inline]
fn doubled(half: u32) -> u64 {
    u64::from(half) << 32 | u64::from(half)
}
