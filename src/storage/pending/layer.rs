//! The row changes of a transaction that is under way.
//!
//! New rows go to the end of a buffer, and a hash table finds them. They are sorted into a run only
//! when something needs their order, which for most transactions is the commit.

use std::sync::{Arc, OnceLock};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::change::{Change, Deferred, Row, Rows, hash_of};
use super::run::{Run, RunBuilder};
use super::stack::Stack;
use crate::format::Table;

/// Past this the buffer is sorted, which also lets go of the rows that were written over.
const OPEN_BYTES: usize = 4 << 20;
const FIRST_BUFFER_BYTES: usize = 2048;
/// A smaller buffer is copied into order, so that the log can take it as it is.
const TAKE_OVER_FROM_BYTES: usize = 16 << 10;
/// A merge needs this much memory a second time.
const MERGE_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(crate) struct Layer {
    open: Rows,
    /// For each key that is in the buffer, as they came, where its latest row starts.
    starts: Vec<u32>,
    /// Half of each key's hash, and its place in `starts`.
    index: HashTable<(u32, u32)>,
    /// A bit for each table that has rows in the buffer.
    open_tables: u32,
    /// Whether the buffer has rows that were written over, which a copy leaves behind.
    has_dead_rows: bool,
    /// The buffer as a run, once a reader has needed that.
    sorted: OnceLock<Arc<Run>>,
    sealed: Stack,
    row_bytes: usize,
}

impl Layer {
    #[inline]
    pub fn put(&mut self, table: Table, key: &[u8], value: &[u8]) {
        self.set(table, key, Change::Put(value));
    }

    pub fn put_deferred(&mut self, table: Table, key: &[u8], value: &Deferred) {
        self.set(table, key, Change::Deferred(value));
    }

    #[inline]
    pub fn delete(&mut self, table: Table, key: &[u8]) {
        self.set(table, key, Change::Delete);
    }

    /// Spares the buffer its growing, for so many more rows with so many bytes.
    #[cfg(feature = "luanti")]
    pub fn reserve(&mut self, rows: usize, bytes: usize) {
        self.open.bytes.reserve(bytes);
        self.starts.reserve(rows);
        self.index.reserve(rows, |&(half, _)| doubled(half));
    }

    fn set(&mut self, table: Table, key: &[u8], change: Change<'_>) {
        if self.sorted.get().is_some() || self.open.bytes.len() >= OPEN_BYTES {
            self.seal();
        }
        if self.open.bytes.capacity() == 0 {
            self.open = Rows::with_capacity(FIRST_BUFFER_BYTES);
            (self.starts, self.index) = (Vec::with_capacity(14), HashTable::with_capacity(14));
        }
        let (table, open) = (table as u8, &mut self.open);
        let (hash, start) = (hash_of(table, key), open.push(Row { table, key, change }));
        let (half, starts) = (hash as u32, &mut self.starts);
        let is_same = |&(other, place): &(u32, u32)| {
            other == half && open.key_at(starts[place as usize]) == (table, key)
        };
        let old = match self.index.entry(doubled(half), is_same, |&(half, _)| doubled(half)) {
            Entry::Occupied(entry) => {
                self.has_dead_rows = true;
                Some(open.at(std::mem::replace(&mut starts[entry.get().1 as usize], start)).change)
            }
            Entry::Vacant(entry) => {
                entry.insert((half, starts.len() as u32));
                starts.push(start);
                // Only a large transaction is near the limit for which the rows are counted.
                let is_large = self.sealed.bytes() >= OPEN_BYTES;
                let mut sealed = self.sealed.newest_first().take_while(|_| is_large);
                sealed.find_map(|run| run.get(Table::ALL[usize::from(table)], key, hash))
            }
        };
        let replaced = old.map_or(0, |old| key.len() + old.known_length());
        self.row_bytes = self.row_bytes + key.len() + change.known_length() - replaced;
        self.open_tables |= 1 << table;
    }

    fn sorted(&self) -> Option<&Arc<Run>> {
        (!self.index.is_empty()).then(|| self.sorted.get_or_init(|| self.sort().into()))
    }

    fn sort(&self) -> Run {
        let mut run = RunBuilder::new(self.starts.len(), self.open.bytes.len());
        self.order().for_each(|start| run.push(self.open.at(start)));
        run.finish()
    }

    /// Most keys differ within their first bytes, which compare quickly as numbers. And rows mostly
    /// come in the order of their keys, which a stable sort makes use of.
    fn order(&self) -> impl ExactSizeIterator<Item = u32> + use<> {
        let with_prefix = |&start: &u32| {
            let ((table, key), mut prefix) = (self.open.key_at(start), [[0; 16]; 2]);
            let (bytes, length) = (prefix.as_flattened_mut(), key.len().min(27));
            bytes[0] = table;
            bytes[1..=length].copy_from_slice(&key[..length]);
            (u128::from_be_bytes(prefix[0]), u128::from_be_bytes(prefix[1]) | u128::from(start))
        };
        let mut order: Vec<_> = self.starts.iter().map(with_prefix).collect();
        order.sort_by(|a, b| if a.0 == b.0 { a.1.cmp(&b.1) } else { a.0.cmp(&b.0) });
        for tied in order
            .chunk_by_mut(|a, b| (a.0, a.1 >> 32) == (b.0, b.1 >> 32))
            .filter(|tied| tied.len() > 1)
        {
            tied.sort_by_key(|&(_, start)| self.open.key_at(start as u32));
        }
        order.into_iter().map(|(_, start)| start as u32)
    }

    fn seal(&mut self) {
        let can_take_over = self.open.bytes.len() >= TAKE_OVER_FROM_BYTES
            && !self.has_dead_rows
            && self.sorted.get().is_none();
        let run = if can_take_over {
            let order = self.order();
            Some(Run::around(std::mem::take(&mut self.open), order).into())
        } else {
            self.sorted().cloned()
        };
        if let Some(run) = run {
            (self.open, self.starts, self.index, self.sorted) = Default::default();
            (self.open_tables, self.has_dead_rows) = (0, false);
            self.sealed.push(run);
            self.sealed.tidy(MERGE_BYTES);
        }
    }

    pub fn into_stack(mut self) -> Stack {
        self.seal();
        self.sealed
    }

    pub fn is_empty(&self) -> bool {
        self.index.is_empty() && self.sealed.is_empty()
    }

    /// The memory that it holds.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.open.memory_bytes() + 16 * self.index.capacity() + self.sealed.bytes()
    }

    /// Its keys and values.
    #[inline]
    pub fn row_bytes(&self) -> usize {
        self.row_bytes
    }

    #[inline]
    pub(in crate::storage) fn get(
        &self,
        table: Table,
        key: &[u8],
        hash: u64,
    ) -> Option<Change<'_>> {
        let (half, start) = (hash as u32, |place: u32| self.starts[place as usize]);
        let is_same = |&(other, place): &(u32, u32)| {
            other == half && self.open.key_at(start(place)) == (table as u8, key)
        };
        match self.index.find(doubled(half), is_same) {
            Some(&(_, place)) => Some(self.open.at(start(place)).change),
            None => self.sealed.get(table, key, hash),
        }
    }

    /// The runs that have all its rows of a table, newest first.
    pub(in crate::storage) fn runs(&self, table: Table) -> impl Iterator<Item = &Run> {
        let open = (self.open_tables >> table as u8 & 1 == 1).then(|| self.sorted()).flatten();
        open.map(|run| &**run).into_iter().chain(self.sealed.newest_first())
    }
}

/// The table looks at both ends of a hash.
#[inline]
fn doubled(half: u32) -> u64 {
    u64::from(half) << 32 | u64::from(half)
}

/// A clone shares the rows, in sorted runs.
impl Clone for Layer {
    fn clone(&self) -> Self {
        let mut sealed = self.sealed.clone();
        self.sorted().into_iter().for_each(|run| sealed.push(run.clone()));
        Self { sealed, row_bytes: self.row_bytes, ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::super::merge::Merge;
    use super::*;

    #[test]
    fn a_layer_agrees_with_a_map_however_it_is_sorted_merged_and_framed() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut layer, mut map, tables) =
            (Layer::default(), BTreeMap::new(), [Table::Meta, Table::Parts, Table::Channels]);
        let listed = |mut merge: Merge<'_>| {
            std::iter::from_fn(|| {
                merge
                    .next_if(|_| true)
                    .map(|(key, change)| (key.to_vec(), change.value().map(<[u8]>::to_vec)))
            })
            .collect::<Vec<_>>()
        };
        let expected = |map: &BTreeMap<(Table, Vec<u8>), Option<Vec<u8>>>,
                        table: Table,
                        from: &[u8]| {
            let rows = map.range((table, from.to_vec())..).take_while(|((of, _), _)| *of == table);
            rows.map(|((_, key), value)| (key.clone(), value.clone())).collect::<Vec<_>>()
        };
        for _ in 0..3000 {
            // Some keys agree in all of the prefix that is sorted by, and some differ in trailing zeros.
            let (table, mut key) =
                (rng.choice(tables).unwrap(), vec![0; rng.choice([0, 1, 15, 26, 30]).unwrap()]);
            key.extend((0..rng.usize(..3)).map(|_| rng.u8(..4)));
            let value = (rng.u8(..5) > 0).then(|| vec![rng.u8(..); rng.usize(..40)]);
            match value.clone() {
                None => layer.delete(table, &key),
                Some(value) if rng.bool() => layer.put(table, &key, &value),
                Some(value) => layer.put_deferred(table, &key, &Deferred::new(0, || value)),
            }
            map.insert((table, key.clone()), value);
            let ((table, wanted), value) = map.iter().nth(rng.usize(..map.len())).unwrap();
            assert_eq!(
                layer.get(*table, wanted, hash_of(*table as u8, wanted)).unwrap().value(),
                value.as_deref()
            );
            if rng.u8(..20) == 0 {
                assert_eq!(
                    listed(Merge::new(layer.runs(*table), *table, &key)),
                    expected(&map, *table, &key)
                );
            }
        }
        let stack = layer.clone().into_stack();
        assert!(stack.newest_first().count() < 12);
        let framed = Run::from_frame(stack.flattened().as_frame().unwrap()).unwrap();
        for table in tables {
            assert_eq!(
                listed(Merge::new([&framed].into_iter(), table, &[])),
                expected(&map, table, &[])
            );
        }
    }

    #[test]
    fn a_buffer_that_is_taken_over_reads_and_is_framed_in_the_order_of_its_keys() {
        let (mut layer, mut numbers) = (Layer::default(), Vec::from_iter(0..2000_u32));
        fastrand::Rng::with_seed(2).shuffle(&mut numbers);
        let table_of = |number: u32| [Table::Channels, Table::Parts][number as usize % 2];
        for number in numbers {
            layer.put(table_of(number), &number.to_be_bytes(), &number.to_le_bytes());
        }
        let taken_over = layer.into_stack();
        assert!(taken_over.newest_first().all(|run| run.as_frame().is_none()));
        let mut framed = Stack::default();
        framed.push(Run::from_frame(taken_over.flattened().as_frame().unwrap()).unwrap().into());
        for stack in [taken_over, framed] {
            let mut listings = [0, 1].map(|number| stack.changes(table_of(number), &[]));
            for number in 0..2000_u32 {
                let (table, key) = (table_of(number), number.to_be_bytes());
                let (listed, change) = listings[number as usize % 2].next_if(|_| true).unwrap();
                let found = stack.get(table, &key, hash_of(table as u8, &key)).unwrap();
                assert_eq!(listed, key);
                assert_eq!(
                    [change, found].map(Change::value),
                    [Some(&number.to_le_bytes()[..]); 2]
                );
            }
            assert!(listings.iter().all(Merge::is_empty));
        }
    }
}
