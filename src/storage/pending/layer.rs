//! Row changes that are not in the file yet.
//!
//! The newest are in persistent maps, which a snapshot can share. Adding many rows to a shared map
//! copies most of it, so a map that has grown is packed into a sorted run and a new one is begun.

use std::ops::Bound;
use std::sync::Arc;

use imbl::OrdMap;
use xxhash_rust::xxh3::xxh3_64;

use super::change::{Change, Deferred};
use super::merge::Changes;
use crate::format::{Key, Table};

/// A row's slot in a half-full node.
const OPEN_ROW_BYTES: usize = 2 * size_of::<(Key, Change)>();
const KEYS_A_FILTER_WORD: usize = 4;
const LARGE_BYTES: usize = 64 << 20;

/// Cheap to clone: a clone shares all nodes until one side changes them.
#[derive(Clone, Default)]
pub(crate) struct Layer {
    open: [OrdMap<Key, Change>; Table::ALL.len()],
    open_bytes: usize,
    row_bytes: usize,
    /// Oldest first.
    runs: Vec<Arc<[Run; Table::ALL.len()]>>,
    run_bytes: usize,
}

/// One table's changes, by key.
#[derive(Default)]
struct Run {
    keys: Vec<u8>,
    /// Each with where its key lies in `keys`.
    changes: Vec<([u32; 2], Change)>,
    /// A Bloom filter, since most lookups are for keys that a run does not have.
    filter: Vec<u64>,
}

impl Run {
    fn pack(rows: &OrdMap<Key, Change>) -> Self {
        let filter = vec![0; rows.len().div_ceil(KEYS_A_FILTER_WORD)];
        let mut run = Self { keys: Vec::new(), changes: Vec::with_capacity(rows.len()), filter };
        for (key, change) in rows {
            let (start, (word, bits)) = (run.keys.len(), run.filter_bits(xxh3_64(key)));
            run.filter[word] |= bits;
            run.keys.extend_from_slice(key);
            run.changes.push(([start, run.keys.len()].map(|offset| offset as u32), change.clone()));
        }
        run.keys.shrink_to_fit();
        run
    }

    fn filter_bits(&self, hash: u64) -> (usize, u64) {
        (
            (((hash >> 32) * self.filter.len() as u64) >> 32) as usize,
            [0, 6, 12, 18].iter().fold(0, |bits, shift| bits | 1 << (hash >> shift & 63)),
        )
    }

    fn get(&self, key: &[u8], hash: u64) -> Option<&Change> {
        let (word, bits) = self.filter_bits(hash);
        self.filter.get(word).filter(|&word| word & bits == bits)?;
        self.from(key).next().filter(|(found, _)| *found == key).map(|(_, change)| change)
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.filter)
            + self.keys.len()
            + self.changes.iter().map(|row| size_of_val(row) + row.1.held_bytes()).sum::<usize>()
    }

    fn from(&self, first: &[u8]) -> impl ExactSizeIterator<Item = (&[u8], &Change)> + use<'_> {
        let key = |[start, end]: [u32; 2]| &self.keys[start as usize..end as usize];
        let skipped = self.changes.partition_point(|(place, _)| key(*place) < first);
        self.changes[skipped..].iter().map(move |(place, change)| (key(*place), change))
    }
}

impl Layer {
    #[inline]
    pub fn put(&mut self, table: Table, key: Key, value: &[u8]) {
        self.set(table, key, Change::put(value));
    }

    pub fn put_deferred(&mut self, table: Table, key: Key, value: Deferred) {
        self.set(table, key, Change::Deferred(value));
    }

    pub fn delete(&mut self, table: Table, key: Key) {
        self.set(table, key, Change::Delete);
    }

    fn set(&mut self, table: Table, key: Key, change: Change) {
        let key_bytes = key.len();
        self.row_bytes += change.known_length();
        self.open_bytes += change.held_bytes();
        match self.open[table as usize].insert(key, change) {
            Some(old) => {
                self.row_bytes -= old.known_length();
                self.open_bytes -= old.held_bytes();
            }
            None => {
                self.row_bytes += key_bytes;
                self.open_bytes += key_bytes + OPEN_ROW_BYTES;
            }
        }
    }

    /// Takes in a transaction's changes. Each run counts as at least `run_bytes`, so that the
    /// budget also bounds how many runs a read must look through.
    pub(crate) fn absorb(&mut self, later: Self, run_bytes: usize) {
        if self.open_bytes + later.open_bytes >= run_bytes {
            self.pack(run_bytes);
        } else if !later.runs.is_empty() {
            self.pack(0);
        }
        self.runs.extend(later.runs);
        self.run_bytes += later.run_bytes;
        if self.open_bytes == 0 {
            (self.open, self.open_bytes, self.row_bytes) =
                (later.open, later.open_bytes, later.row_bytes);
            return;
        }
        for (table, changes) in Table::ALL.into_iter().zip(&later.open) {
            for (key, change) in changes {
                self.set(table, Key::from_slice(key), change.clone());
            }
        }
    }

    /// Keeps a large transaction's rows in about a third of the memory.
    #[inline]
    pub fn pack_if_large(&mut self) {
        if self.open_bytes >= LARGE_BYTES {
            self.pack(0);
        }
    }

    fn pack(&mut self, least_bytes: usize) {
        if self.open_bytes > 0 {
            let run = std::mem::take(&mut self.open).map(|rows| Run::pack(&rows));
            self.run_bytes += least_bytes.max(run.iter().map(Run::bytes).sum());
            self.runs.push(run.into());
            self.open_bytes = 0;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.bytes() == 0
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.open_bytes + self.run_bytes
    }

    /// The keys and values of a transaction's layer.
    pub fn row_bytes(&self) -> usize {
        self.row_bytes
    }

    #[inline]
    pub(crate) fn get(&self, table: Table, key: &[u8]) -> Option<&Change> {
        self.open[table as usize].get(key).or_else(|| {
            let hash = self.runs.first().map(|_| xxh3_64(key))?;
            self.runs.iter().rev().find_map(|run| run[table as usize].get(key, hash))
        })
    }

    /// Sorted changes from a key on. Those of an earlier sequence are newer.
    pub(crate) fn sequences<'a>(
        &'a self,
        table: Table,
        from: &'a [u8],
    ) -> impl Iterator<Item = Changes<'a>> {
        let open = Some(&self.open[table as usize]).filter(|rows| !rows.is_empty()).map(|rows| {
            let rows = rows.range::<_, [u8]>((Bound::Included(from), Bound::Unbounded));
            Box::new(rows.map(|(key, change)| (key.as_slice(), change))) as Changes<'a>
        });
        let runs = self.runs.iter().rev().map(move |run| run[table as usize].from(from));
        open.into_iter()
            .chain(runs.filter(|rows| rows.len() > 0).map(|rows| Box::new(rows) as Changes<'a>))
    }
}
