//! The bytes of the write-ahead log: a header, and then a ring of frames.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::{Reader, Table, Writer};
use crate::error::Result;

pub(crate) const MAGIC: &[u8; 16] = b"chunkvault log 1";
/// After the magic and the store's id.
pub(crate) const FIRST_FRAME: u64 = 32;
/// Frames begin at multiples of this, so that a search for them is quick.
pub(crate) const FRAME_ALIGNMENT: usize = 8;
pub(crate) const FRAME_HEAD_BYTES: usize = size_of::<StoredHead>();
pub(crate) const ROW_HEAD_BYTES: usize = size_of::<RowHead>();
/// No log is longer.
pub(crate) const MAX_LOG_BYTES: u64 = 64 << 20;

/// Names one frame of one log. The file has that of the last frame that it has taken in, which the
/// log keeps: so a log of another moment cannot pass for the right one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    /// Drawn anew each time that a log is begun.
    pub log: u64,
    pub sequence: u64,
    pub offset: u64,
}

impl Mark {
    pub fn to_row(self) -> Vec<u8> {
        Writer::default()
            .raw(&self.log.to_le_bytes())
            .number(self.sequence)
            .number(self.offset)
            .finish()
    }

    pub fn read(row: &[u8]) -> Result<Self> {
        Reader::row(Table::Meta, row, |row| {
            let log = u64::from_le_bytes(row.array()?);
            // Reading them as narrower types leaves room to count on without overflow.
            let (sequence, offset) =
                (row.number::<i64>()?.cast_unsigned(), row.number::<u32>()?.into());
            Ok(Self { log, sequence, offset })
        })
    }
}

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
struct StoredHead {
    log: U64,
    sequence: U64,
    after: U64,
    through: U64,
    body_checksum: U64,
    body_bytes: U32,
    checksum: U32,
}

impl StoredHead {
    /// The offset goes in, so that a copy of a frame within another's rows is no frame.
    fn checksum(&self, offset: u64) -> u32 {
        xxh3_64_with_seed(self.as_bytes().split_at(FRAME_HEAD_BYTES - 4).0, offset) as u32
    }
}

/// The rows of the commits after one revision, through another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub mark: Mark,
    pub after: u64,
    pub through: u64,
    pub body_bytes: usize,
    body_checksum: u64,
}

impl Frame {
    pub fn new(mark: Mark, [after, through]: [u64; 2], body: &[u8]) -> Self {
        Self { mark, after, through, body_bytes: body.len(), body_checksum: xxh3_64(body) }
    }

    /// What a frame with such a body takes of the log.
    pub fn size_for(body_bytes: usize) -> u64 {
        (FRAME_HEAD_BYTES + body_bytes).next_multiple_of(FRAME_ALIGNMENT) as u64
    }

    pub fn end(&self) -> u64 {
        self.mark.offset + Self::size_for(self.body_bytes)
    }

    pub fn holds(&self, body: &[u8]) -> bool {
        xxh3_64(body) == self.body_checksum
    }

    pub fn write_head(&self, out: &mut Vec<u8>) {
        let mut head = StoredHead {
            log: self.mark.log.into(),
            sequence: self.mark.sequence.into(),
            after: self.after.into(),
            through: self.through.into(),
            body_checksum: self.body_checksum.into(),
            body_bytes: (self.body_bytes as u32).into(),
            checksum: 0.into(),
        };
        head.checksum = head.checksum(self.mark.offset).into();
        out.extend_from_slice(head.as_bytes());
    }

    /// The frame that begins these bytes, which lie at `offset`, if its head is sound.
    pub fn read_head(bytes: &[u8], offset: u64) -> Option<Self> {
        let (head, _) = StoredHead::ref_from_prefix(bytes).ok()?;
        let frame = Self {
            mark: Mark { log: head.log.get(), sequence: head.sequence.get(), offset },
            after: head.after.get(),
            through: head.through.get(),
            body_bytes: head.body_bytes.get() as usize,
            body_checksum: head.body_checksum.get(),
        };
        let fits = frame.end() <= MAX_LOG_BYTES
            && frame.after <= frame.through
            && frame.through.max(frame.mark.sequence) <= i64::MAX as u64;
        (head.checksum.get() == head.checksum(offset) && fits).then_some(frame)
    }
}

/// Begins each row of a frame's body. The key and the value follow.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub(crate) struct RowHead {
    pub table: u8,
    pub key_bytes: U16,
    /// The value's length plus 1, or 0 for a row that is deleted.
    pub value_tag: U32,
}

/// A table's number, a key, and a value unless the row is deleted.
pub(crate) type FrameRow<'a> = (u8, &'a [u8], Option<&'a [u8]>);

/// Takes the first row off a frame's body, unless it does not fit there.
#[inline]
pub(crate) fn split_row(body: &[u8]) -> Option<(FrameRow<'_>, &[u8])> {
    let (head, rest) = RowHead::read_from_prefix(body).ok()?;
    let (key, rest) = rest.split_at_checked(head.key_bytes.get().into())?;
    let Some(length) = head.value_tag.get().checked_sub(1) else {
        return Some(((head.table, key, None), rest));
    };
    let (value, rest) = rest.split_at_checked(length as usize)?;
    Some(((head.table, key, Some(value)), rest))
}

pub(crate) fn push_row(body: &mut Vec<u8>, table: Table, key: &[u8], value: &[u8]) {
    let (key_bytes, value_tag) = (key.len() as u16, value.len() as u32 + 1);
    let head =
        RowHead { table: table as u8, key_bytes: key_bytes.into(), value_tag: value_tag.into() };
    [head.as_bytes(), key, value].into_iter().for_each(|bytes| body.extend_from_slice(bytes));
}
