//! Row changes in the order of their tables and keys. A run never changes, so snapshots share it.

use super::change::{Change, Row, Rows, hash_of};
use crate::format::Table;
use crate::format::log::split_row;
use crate::format::save_point::parse_point_key;

const KEYS_A_FILTER_WORD: usize = 3;

#[derive(Default)]
pub(crate) struct Run {
    rows: Rows,
    starts: Vec<u32>,
    /// For each table, where in `starts` its rows end.
    ends: [u32; Table::ALL.len()],
    /// A bit for each table that has rows.
    tables: u32,
    /// A Bloom filter, since most lookups are for keys that a run does not have.
    filter: Vec<u64>,
    /// Whether the rows lie in their buffer as they came, and only `starts` has their order.
    is_scattered: bool,
}

/// Takes rows in their order.
pub(super) struct RunBuilder(Run);

impl RunBuilder {
    /// For at most so many rows.
    pub fn new(rows: usize, bytes: usize) -> Self {
        let (starts, filter) =
            (Vec::with_capacity(rows), vec![0; rows.div_ceil(KEYS_A_FILTER_WORD).max(1)]);
        Self(Run { rows: Rows::with_capacity(bytes), starts, filter, ..Run::default() })
    }

    #[inline]
    pub fn push(&mut self, row: Row<'_>) {
        let start = self.0.rows.push(row);
        self.0.list(start, row.table, hash_of(row.table, row.key));
    }

    pub fn finish(self) -> Run {
        let mut run = self.0;
        for table in 1..run.ends.len() {
            run.ends[table] = run.ends[table].max(run.ends[table - 1]);
        }
        if run.rows.bytes.len() < run.rows.bytes.capacity() / 8 * 7 {
            run.rows.bytes.shrink_to_fit();
            run.starts.shrink_to_fit();
        }
        run
    }
}

impl Run {
    pub(super) fn copied(rows: &Rows, order: &[u32]) -> Self {
        let mut run = RunBuilder::new(order.len(), rows.bytes.len());
        order.iter().for_each(|&start| run.push(rows.at(start)));
        run.finish()
    }

    /// Takes the buffer over without copying it. `order` has the starts of the rows that count.
    pub(super) fn around(rows: Rows, order: &[u32]) -> Self {
        let mut run = Self { rows, is_scattered: true, ..RunBuilder::new(order.len(), 0).0 };
        for &start in order {
            let (table, key) = run.rows.key_at(start);
            run.list(start, table, hash_of(table, key));
        }
        RunBuilder(run).finish()
    }

    #[inline]
    fn list(&mut self, start: u32, table: u8, hash: u64) {
        let (word, bits) = self.filter_bits(hash);
        self.filter[word] |= bits;
        self.tables |= 1 << table;
        self.starts.push(start);
        self.ends[usize::from(table)] = self.starts.len() as u32;
    }

    /// `None` unless the bytes are rows in order. Those of tables that a later build has added are
    /// left out: its format flags say whether that will do.
    pub fn from_frame(mut body: &[u8]) -> Option<Self> {
        let (bytes, mut rows) = (body.len(), Vec::<Row<'_>>::new());
        while !body.is_empty() {
            let ((table, key, value), rest) = split_row(body)?;
            let row = Row { table, key, change: value.map_or(Change::Delete, Change::Put) };
            body = rest;
            rows.last().is_none_or(|last| last.place() < row.place()).then_some(())?;
            rows.push(row);
        }
        let mut run = RunBuilder::new(rows.len(), bytes);
        rows.into_iter()
            .filter(|row| usize::from(row.table) < Table::ALL.len())
            .for_each(|row| run.push(row));
        Some(run.finish())
    }

    /// The body of a frame, if the rows lie in order.
    pub fn as_frame(&self) -> Option<&[u8]> {
        (!self.is_scattered).then_some(&self.rows.bytes)
    }

    #[inline]
    fn filter_bits(&self, hash: u64) -> (usize, u64) {
        let word = ((hash >> 32) * self.filter.len() as u64) >> 32;
        (
            word as usize,
            [0, 6, 12, 18, 24].iter().fold(0, |bits, shift| bits | 1 << (hash >> shift & 63)),
        )
    }

    #[inline]
    fn starts_of(&self, table: Table) -> &[u32] {
        let first = (table as usize).checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.starts[first as usize..self.ends[table as usize] as usize]
    }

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
        let (word, bits) = self.filter_bits(hash);
        self.filter.get(word).filter(|&word| word & bits == bits)?;
        self.from(table, key).next().filter(|row| row.key == key).map(|row| row.change)
    }

    /// A table's rows from a key on.
    #[inline]
    pub(super) fn from(&self, table: Table, first: &[u8]) -> Cursor<'_> {
        let starts = self.starts_of(table);
        let is_before = |&start: &u32| self.rows.key_at(start).1 < first;
        let skipped = if first.is_empty() { 0 } else { starts.partition_point(is_before) };
        Cursor { rows: &self.rows, starts: starts[skipped..].iter() }
    }

    /// The revision of the save point that it makes, which is then its last.
    pub(super) fn save_point(&self) -> Option<u64> {
        let made = self.from(Table::SavePoints, &[]).filter(|row| row.change.value().is_some());
        parse_point_key(made.last()?.key).ok()
    }

    pub(super) fn tables(&self) -> u32 {
        self.tables
    }

    pub fn row_count(&self) -> usize {
        self.starts.len()
    }

    /// What a merge has to copy.
    pub fn row_bytes(&self) -> usize {
        self.rows.bytes.len()
    }

    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>()
            + self.rows.bytes.capacity()
            + 4 * self.starts.capacity()
            + size_of_val(&*self.filter)
    }
}

pub(super) struct Cursor<'a> {
    rows: &'a Rows,
    starts: std::slice::Iter<'a, u32>,
}

impl<'a> Iterator for Cursor<'a> {
    type Item = Row<'a>;

    #[inline]
    fn next(&mut self) -> Option<Row<'a>> {
        self.starts.next().map(|&start| self.rows.at(start))
    }
}
