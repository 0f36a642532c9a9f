//! The key of every row. Numbers are big-endian, so that byte order is their order.

use smallvec::SmallVec;

use super::{Reader, Table, malformed};
use crate::error::Result;
use crate::keys::{Coord, Position, RuntimeId, morton};
use crate::limits::MAX_CHANNELS;
use crate::model::{Holder, Home, Part, Spot};

const INLINE_BYTES: usize = 32;

pub(crate) type Key = SmallVec<[u8; INLINE_BYTES]>;

/// Stands for the grid of a record whose chunk is not known, and so sorts after all real ones.
pub(crate) const NO_GRID: u32 = u32::MAX;

/// The keys from `start` up to, but without, `end`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Span {
    pub start: Key,
    pub end: Option<Key>,
}

impl Span {
    pub fn all() -> Self {
        Self::default()
    }

    pub fn prefix(prefix: &[u8]) -> Self {
        Self { start: prefix.into(), end: past(prefix) }
    }

    /// From `first` through every key that begins with `last`.
    pub fn through(first: Key, last: &[u8]) -> Self {
        Self { start: first, end: past(last) }
    }

    /// Without the keys below `start`.
    #[must_use]
    pub fn from(mut self, start: &[u8]) -> Self {
        if *start > *self.start {
            self.start = start.into();
        }
        self
    }

    pub fn contains(&self, key: &[u8]) -> bool {
        *self.start <= *key && !self.ends_before(key)
    }

    #[inline]
    pub fn ends_before(&self, key: &[u8]) -> bool {
        self.end.as_deref().is_some_and(|end| key >= end)
    }
}

/// The lowest key above all that begin with `prefix`.
pub(crate) fn past(prefix: &[u8]) -> Option<Key> {
    let kept = prefix.iter().rposition(|&byte| byte != u8::MAX)?;
    let mut end = Key::from_slice(prefix.get(..=kept)?);
    *end.last_mut()? += 1;
    Some(end)
}

/// The lowest key above `key`.
pub(crate) fn after(key: &[u8]) -> Key {
    join(&[key, &[0]])
}

/// Inlined, pieces of a known length become plain moves.
#[inline(always)]
pub(crate) fn join(pieces: &[&[u8]]) -> Key {
    let (mut bytes, mut end) = ([0; INLINE_BYTES], 0);
    for piece in pieces {
        let Some(room) = bytes.get_mut(end..end + piece.len()) else {
            return pieces.concat().into();
        };
        room.copy_from_slice(piece);
        end += piece.len();
    }
    Key::from_buf_and_len(bytes, end)
}

#[inline]
pub(crate) fn code_bytes(code: u128) -> [u8; 12] {
    let [_, _, _, _, bytes @ ..] = code.to_be_bytes();
    bytes
}

#[inline]
pub(crate) fn cell(at: Coord) -> [u8; 12] {
    code_bytes(morton::encode(at))
}

#[inline]
pub(crate) fn position_bytes(position: Position) -> [u8; 6] {
    bytemuck::must_cast(position.map(|axis| (axis ^ i16::MIN).to_be_bytes()))
}

/// The key in `grids`, and the prefix of a grid's rows in most other tables.
pub(crate) fn grid(number: u32) -> Key {
    join(&[&number.to_be_bytes()])
}

pub(crate) fn grid_by_key(key: &str) -> Key {
    join(&[&[0], key.as_bytes()])
}

pub(crate) fn hosted_by(host: u32) -> Key {
    join(&[&[1], &host.to_be_bytes()])
}

pub(crate) fn hosted(host: u32, number: u32) -> Key {
    join(&[&hosted_by(host), &number.to_be_bytes()])
}

pub(crate) const TYPE_TAG: u8 = 0;
pub(crate) const SETTING_TAG: u8 = 1;
pub(crate) const CHANNEL_TAG: u8 = 2;
pub(crate) const FILE_TAG: u8 = 3;

/// A type's name within its grid's settings.
pub(crate) fn type_name(voxel_type: u16) -> Key {
    join(&[&[TYPE_TAG], &(voxel_type.cast_signed() ^ i16::MIN).to_be_bytes()])
}

pub(crate) fn file_name(name: &str) -> Key {
    join(&[&[FILE_TAG], name.as_bytes()])
}

pub(crate) fn setting_name(name: &str) -> Key {
    join(&[&[SETTING_TAG], name.as_bytes()])
}

pub(crate) fn channel_name(number: u8) -> Key {
    join(&[&[CHANNEL_TAG, number]])
}

/// Each channel's pages lie together, in spatial order.
pub(crate) fn channel_page(grid: u32, number: u8, at: Coord) -> Key {
    join(&[&grid.to_be_bytes(), &[number], &cell(at)])
}

pub(crate) fn setting(grid: u32, name: &[u8]) -> Key {
    join(&[&grid.to_be_bytes(), name])
}

/// The key in `parts` and in `remote`, and the prefix in `journal_by_chunk`.
#[inline]
pub(crate) fn chunk(grid: u32, at: Coord) -> Key {
    join(&[&grid.to_be_bytes(), &cell(at)])
}

pub(crate) fn place(grid: u32, part: &Part) -> Key {
    match part {
        Part::Chunk(at) => join(&[&grid.to_be_bytes(), &[0], &cell(*at)]),
        Part::Named(name) => join(&[&grid.to_be_bytes(), &[1], name.as_bytes()]),
    }
}

pub(crate) fn directory(id: RuntimeId) -> Key {
    join(&[&id.0.to_be_bytes()])
}

/// The prefix of a chunk's rows in `overrides` and `blobs`, and the key of its state.
#[inline]
pub(crate) fn home(home: Home) -> Key {
    join(&[&home.grid.to_be_bytes(), &home.id.0.to_be_bytes()])
}

#[inline]
pub(crate) fn override_at(chunk: Home, position: Position) -> Key {
    join(&[&chunk.grid.to_be_bytes(), &chunk.id.0.to_be_bytes(), &position_bytes(position)])
}

pub(crate) fn lod(chunk: Home, level: u32) -> Key {
    join(&[&home(chunk), &level.to_be_bytes()])
}

pub(crate) fn records_of_grid(scope: u32, grid: u32) -> Key {
    join(&[&scope.to_be_bytes(), &grid.to_be_bytes()])
}

pub(crate) fn record_by_place(spot: Spot, key: &str) -> Key {
    let (grid, at) = spot.chunk.unwrap_or((NO_GRID, [0; 3]));
    join(&[&records_of_grid(spot.scope, grid), &cell(at), key.as_bytes()])
}

/// Begins the key of each holder that is a carrier.
pub(crate) const CARRIER_TAG: u8 = 2;

pub(crate) fn holder(holder: Holder<'_>) -> Key {
    let named =
        |tag: u8, name: &str| join(&[&[tag], &(name.len() as u16).to_be_bytes(), name.as_bytes()]);
    match holder {
        Holder::Runtime(id) => join(&[&[0], &id.0.to_be_bytes()]),
        Holder::Static(name) => named(1, name),
        Holder::Carrier(key) => named(CARRIER_TAG, key),
    }
}

pub(crate) fn record_by_holder(held_by: Holder<'_>, scope: u32, key: &str) -> Key {
    join(&[&holder(held_by), &scope.to_be_bytes(), key.as_bytes()])
}

pub(crate) fn journal(revision: u64, row: u32) -> Key {
    join(&[&revision.to_be_bytes(), &row.to_be_bytes()])
}

/// Ends a key of a journal index. It is inverted, so that the newest commit comes first.
pub(crate) fn newest_first(prefix: &[u8], revision: u64) -> Key {
    join(&[prefix, &(!revision).to_be_bytes()])
}

/// The pieces of keys.
impl Reader<'_> {
    #[inline]
    pub fn be_u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline]
    pub fn be_u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_be_bytes)
    }

    pub fn be_i16(&mut self) -> Result<i16> {
        self.array().map(|bytes| i16::from_be_bytes(bytes) ^ i16::MIN)
    }

    #[inline]
    pub fn code(&mut self) -> Result<u128> {
        Ok(u128::from(self.be_u32()?) << 64 | u128::from(self.be_u64()?))
    }

    #[inline]
    pub fn cell(&mut self) -> Result<Coord> {
        self.code().map(morton::decode)
    }

    pub fn position(&mut self) -> Result<Position> {
        Ok([self.be_i16()?, self.be_i16()?, self.be_i16()?])
    }

    pub fn channel_number(&mut self) -> Result<u8> {
        Some(self.byte()?)
            .filter(|&number| usize::from(number) < MAX_CHANNELS)
            .ok_or_else(malformed)
    }

    pub fn home(&mut self) -> Result<Home> {
        Ok(Home { grid: self.be_u32()?, id: RuntimeId(self.be_u64()?) })
    }

    pub fn place(&mut self) -> Result<(u32, Part)> {
        let grid = self.be_u32()?;
        match self.byte()? {
            0 => Ok((grid, Part::Chunk(self.cell()?))),
            1 => Ok((grid, Part::Named(self.rest_as_text()?.into()))),
            _ => Err(malformed()),
        }
    }
}

pub(crate) fn parse_chunk(table: Table, key: &[u8]) -> Result<(u32, Coord)> {
    Reader::row(table, key, |key| Ok((key.be_u32()?, key.cell()?)))
}

/// The grid and the type, if it is the key in `settings` of an entry of a palette.
pub(crate) fn parse_type_setting(key: &[u8]) -> Option<(u32, u16)> {
    let mut key = Reader(key);
    let grid = key.be_u32().ok()?;
    parse_type_name(key.rest()).map(|kind| (grid, kind))
}

/// The reverse of [`type_name`].
pub(crate) fn parse_type_name(name: &[u8]) -> Option<u16> {
    let [TYPE_TAG, high, low] = *name else { return None };
    Some((i16::from_be_bytes([high, low]) ^ i16::MIN).cast_unsigned())
}

pub(crate) fn parse_channel_page(key: &[u8]) -> Result<(u32, u8, Coord)> {
    Reader::row(Table::Channels, key, |key| Ok((key.be_u32()?, key.channel_number()?, key.cell()?)))
}

pub(crate) fn parse_override(key: &[u8]) -> Result<(Home, Position)> {
    Reader::row(Table::Overrides, key, |key| Ok((key.home()?, key.position()?)))
}

/// The level is `None` for a chunk's state.
pub(crate) fn parse_blob(key: &[u8]) -> Result<(Home, Option<u32>)> {
    Reader::row(Table::Blobs, key, |key| {
        Ok((key.home()?, key.when(!key.is_empty(), Reader::be_u32)?))
    })
}

pub(crate) fn parse_journal(key: &[u8]) -> Result<(u64, u32)> {
    Reader::row(Table::Journal, key, |key| Ok((key.be_u64()?, key.be_u32()?)))
}

pub(crate) fn parse_newest_first(table: Table, key: &[u8]) -> Result<u64> {
    key.last_chunk()
        .map(|bytes| !u64::from_be_bytes(*bytes))
        .ok_or_else(|| table.damage(malformed()))
}

/// The record's key in a key of one of the two record indexes.
pub(crate) fn parse_record_index(table: Table, key: &[u8]) -> Result<&str> {
    Reader::row(table, key, |key| {
        let before_key = match table {
            Table::RecordsByPlace => 4 + 4 + 12,
            _ if key.byte()? == 0 => 8 + 4,
            _ => usize::from(u16::from_be_bytes(key.array()?)) + 4,
        };
        key.raw(before_key)?;
        key.rest_as_text()
    })
}
