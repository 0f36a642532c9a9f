//! What is to happen to one row, and how rows are laid out in memory: as in a frame of the log.

use std::sync::{Arc, LazyLock};

use xxhash_rust::xxh3::xxh3_64_with_seed;
use zerocopy::{FromBytes, IntoBytes};

use crate::format::log::{ROW_HEAD_BYTES, RowHead};

/// What the allocator and the reference count add to a value.
const ALLOCATION_BYTES: usize = 96;
/// In place of a value's length: four bytes follow, which index the values that are held apart.
const HELD: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(crate) enum Change<'a> {
    Delete,
    Put(&'a [u8]),
    Deferred(&'a Deferred),
}

impl<'a> Change<'a> {
    /// `None` for a deletion.
    #[inline]
    pub fn value(self) -> Option<&'a [u8]> {
        match self {
            Self::Delete => None,
            Self::Put(value) => Some(value),
            Self::Deferred(deferred) => Some(deferred.value()),
        }
    }

    /// The same, with its value made.
    #[inline]
    pub(super) fn made(self) -> Self {
        self.value().map_or(Self::Delete, Self::Put)
    }

    /// The value's length, as far as it is known without making it.
    pub(super) fn known_length(self) -> usize {
        if let Self::Put(value) = self { value.len() } else { 0 }
    }
}

type Make = Box<dyn FnOnce() -> Vec<u8> + Send>;

/// A value that takes time to make. The first thread that needs it makes it.
#[derive(Clone)]
pub(crate) struct Deferred {
    value: Arc<LazyLock<Vec<u8>, Make>>,
    held_bytes: usize,
}

impl Deferred {
    /// `held_bytes` is the memory that `make` holds, and that the value will.
    pub fn new(held_bytes: usize, make: impl FnOnce() -> Vec<u8> + Send + 'static) -> Self {
        Self { value: Arc::new(LazyLock::new(Box::new(make))), held_bytes }
    }

    pub fn value(&self) -> &[u8] {
        &self.value
    }
}

#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub table: u8,
    pub key: &'a [u8],
    pub change: Change<'a>,
}

#[inline]
pub(in crate::storage) fn hash_of(table: u8, key: &[u8]) -> u64 {
    xxh3_64_with_seed(key, table.into())
}

/// Rows, one after another in one buffer. Each is known by where it starts.
#[derive(Default)]
pub(super) struct Rows {
    pub bytes: Vec<u8>,
    held: Vec<Deferred>,
    held_bytes: usize,
}

impl Rows {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), ..Self::default() }
    }

    #[inline]
    pub fn push(&mut self, Row { table, key, change }: Row<'_>) -> u32 {
        let (start, index) = (self.bytes.len() as u32, (self.held.len() as u32).to_le_bytes());
        let (value_tag, value): (u32, &[u8]) = match change {
            Change::Delete => (0, &[]),
            Change::Put(value) => (value.len() as u32 + 1, value),
            Change::Deferred(deferred) => {
                self.held.push(deferred.clone());
                self.held_bytes += ALLOCATION_BYTES + deferred.held_bytes;
                (HELD, &index)
            }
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
            HELD => Change::Deferred(
                &self.held[u32::from_le_bytes([rest[0], rest[1], rest[2], rest[3]]) as usize],
            ),
            tag => Change::Put(&rest[..tag as usize - 1]),
        };
        Row { table: head.table, key, change }
    }

    pub fn has_deferred(&self) -> bool {
        !self.held.is_empty()
    }

    #[inline]
    pub fn memory_bytes(&self) -> usize {
        self.bytes.capacity() + self.held_bytes
    }
}

/// Takes the first row off a frame's body, unless it does not fit there.
#[deny(clippy::indexing_slicing, clippy::unwrap_used)]
pub(super) fn split_row(body: &[u8]) -> Option<(Row<'_>, &[u8])> {
    let (head, rest) = RowHead::read_from_prefix(body).ok()?;
    let (key, rest) = rest.split_at_checked(head.key_bytes.get().into())?;
    let (change, rest) = match head.value_tag.get().checked_sub(1) {
        None => (Change::Delete, rest),
        Some(length) => rest
            .split_at_checked(length as usize)
            .map(|(value, rest)| (Change::Put(value), rest))?,
    };
    Some((Row { table: head.table, key, change }, rest))
}
