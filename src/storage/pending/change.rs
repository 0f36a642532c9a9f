//! What is to happen to one row, and how rows are laid out in memory: as in a frame of the log.

use xxhash_rust::xxh3::xxh3_64_with_seed;
use zerocopy::{FromBytes, IntoBytes};

use crate::format::log::{ROW_HEAD_BYTES, RowHead};

#[derive(Clone, Copy)]
pub(crate) enum Change<'a> {
    Delete,
    Put(&'a [u8]),
}

impl<'a> Change<'a> {
    /// `None` for a deletion.
    #[inline]
    pub fn value(self) -> Option<&'a [u8]> {
        match self {
            Self::Delete => None,
            Self::Put(value) => Some(value),
        }
    }

    pub(super) fn length(self) -> usize {
        if let Self::Put(value) = self { value.len() } else { 0 }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub table: u8,
    pub key: &'a [u8],
    pub change: Change<'a>,
}

impl<'a> Row<'a> {
    /// What rows are ordered by.
    #[inline]
    pub fn place(&self) -> (u8, &'a [u8]) {
        (self.table, self.key)
    }
}

#[inline]
pub(in crate::storage) fn hash_of(table: u8, key: &[u8]) -> u64 {
    xxh3_64_with_seed(key, table.into())
}

/// Rows, one after another in one buffer. Each is known by where it starts.
#[derive(Default)]
pub(super) struct Rows {
    pub bytes: Vec<u8>,
}

impl Rows {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes) }
    }

    #[inline]
    pub fn push(&mut self, Row { table, key, change }: Row<'_>) -> u32 {
        let start = self.bytes.len() as u32;
        let (value_tag, value): (u32, &[u8]) = match change {
            Change::Delete => (0, &[]),
            Change::Put(value) => (value.len() as u32 + 1, value),
        };
        debug_assert!(key.len() <= usize::from(u16::MAX));
        let head =
            RowHead { table, key_bytes: (key.len() as u16).into(), value_tag: value_tag.into() };
        self.bytes.extend_from_slice(head.as_bytes());
        self.bytes.extend_from_slice(key);
        self.bytes.extend_from_slice(value);
        start
    }

    #[inline]
    fn split(&self, start: u32) -> (RowHead, &[u8], &[u8]) {
        let (head, rest) = self.bytes[start as usize..].split_at(ROW_HEAD_BYTES);
        let head = RowHead::read_from_bytes(head).expect("it has just that length");
        let (key, rest) = rest.split_at(head.key_bytes.get().into());
        (head, key, rest)
    }

    #[inline]
    pub fn key_at(&self, start: u32) -> (u8, &[u8]) {
        let (head, key, _) = self.split(start);
        (head.table, key)
    }

    #[inline]
    pub fn at(&self, start: u32) -> Row<'_> {
        let (head, key, rest) = self.split(start);
        let change = match head.value_tag.get() {
            0 => Change::Delete,
            tag => Change::Put(&rest[..tag as usize - 1]),
        };
        Row { table: head.table, key, change }
    }
}

/// The rows that begin at `starts`, by table and key. Of two with one key, the later in the buffer stays.
///
/// Most keys differ within their first bytes, which compare quickly as numbers. And rows mostly come
/// in the order of their keys, which a stable sort makes use of.
pub(super) fn in_order(rows: &Rows, starts: &[u32]) -> Vec<u32> {
    let with_prefix = |&start: &u32| {
        let (table, key) = rows.key_at(start);
        let mut prefix = [[0; 16]; 2];
        let (bytes, length) = (prefix.as_flattened_mut(), key.len().min(27));
        bytes[0] = table;
        bytes[1..=length].copy_from_slice(&key[..length]);
        (u128::from_be_bytes(prefix[0]), u128::from_be_bytes(prefix[1]) | u128::from(start))
    };
    let mut by_prefix: Vec<_> = starts.iter().map(with_prefix).collect();
    by_prefix.sort_by(|a, b| if a.0 == b.0 { a.1.cmp(&b.1) } else { a.0.cmp(&b.0) });
    let mut order = Vec::with_capacity(starts.len());
    for tied in by_prefix.chunk_by_mut(|a, b| (a.0, a.1 >> 32) == (b.0, b.1 >> 32)) {
        let key_of = |&(_, start): &(u128, u128)| rows.key_at(start as u32);
        tied.sort_by_key(key_of);
        let latest = tied.chunk_by(|a, b| key_of(a) == key_of(b)).filter_map(<[_]>::last);
        order.extend(latest.map(|&(_, start)| start as u32));
    }
    order
}
