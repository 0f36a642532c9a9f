//! The bytes that keep a client's copy up to date, and those in which it says what it has.

use super::patch::Patch;
use super::wire::{ill_formed, read_parts, sealed, unsealed};
use super::{Reader, Writer, malformed};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::check_limit;
use crate::model::{Site, Tag, WireChunk};

/// A delta's first byte has this bit, the level in the four below it, and the form in the last three.
const DELTA: u8 = 0x80;
const START: u8 = 0;
const WHOLE: u8 = 1;
const TYPES: u8 = 2;
const PATCH: u8 = 3;
const SAME: u8 = 4;
const LEFT: u8 = 5;
const GONE: u8 = 6;

/// The first bytes of the other two messages.
const HOLDINGS: u8 = 0x40;
const SAVED: u8 = 0x41;
/// Up to here a first byte is the version of a chunk on the wire.
const LAST_CHUNK_VERSION: u8 = 2;

/// The low half of the tag that a delta builds on. It is as sure as the checksum.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Base([u8; 4]);

impl From<Tag> for Base {
    fn from(tag: Tag) -> Self {
        Self((tag.0 as u32).to_le_bytes())
    }
}

pub(crate) enum Message<'a> {
    Start,
    Whole(Box<WireChunk>),
    Patch { base: Base, body: &'a [u8], has_only_types: bool },
    Same(Base),
    Left,
    Gone,
}

fn begin(level: u8, form: u8) -> Writer {
    let mut out = Writer(Vec::with_capacity(32));
    out.byte(DELTA | level << 3 | form);
    out
}

fn about(site: Site, form: u8, rest: &[&[u8]]) -> Vec<u8> {
    let mut out = begin(site.level, form);
    rest.iter().fold(out.coord(site.at), |out, bytes| out.raw(bytes));
    sealed(out)
}

pub(crate) fn start() -> Vec<u8> {
    sealed(begin(0, START))
}

pub(crate) fn whole(level: u8, chunk: &WireChunk) -> Result<Vec<u8>> {
    chunk.encode_after(begin(level, WHOLE))
}

pub(crate) fn patch(site: Site, base: Tag, patch: &Patch) -> Vec<u8> {
    let form = if patch.has_only_types { TYPES } else { PATCH };
    about(site, form, &[&Base::from(base).0, &patch.body])
}

pub(crate) fn same(site: Site, base: Tag) -> Vec<u8> {
    about(site, SAME, &[&Base::from(base).0])
}

pub(crate) fn left(site: Site) -> Vec<u8> {
    about(site, LEFT, &[])
}

pub(crate) fn gone(site: Site) -> Vec<u8> {
    about(site, GONE, &[])
}

/// For a message that is sound, but not `what` it should be.
fn other_message(what: &str, first: u8) -> Error {
    let is_delta = first & DELTA != 0 && first & 7 <= GONE;
    if is_delta || first <= LAST_CHUNK_VERSION || [HOLDINGS, SAVED].contains(&first) {
        return Error::invalid(format_args!("these bytes are another message than {what}"));
    }
    let message = format_args!("{what} begins with the byte {first}, which needs a newer build");
    Error::new(ErrorKind::TooNew, message)
}

fn check_level(level: u8) -> Result<u8> {
    check_limit!(MAX_PYRAMID_LEVELS, "the level", level.into()).map(|()| level)
}

pub(crate) fn read_delta(bytes: &[u8]) -> Result<(Site, Message<'_>)> {
    const WHAT: &str = "the delta";
    check_limit!(MAX_WIRE_BYTES, WHAT, bytes.len())?;
    let (first, mut row) = unsealed(WHAT, bytes)?;
    if first & DELTA == 0 || first & 7 > GONE {
        return Err(other_message(WHAT, first));
    }
    let (level, form) = (check_level(first >> 3 & 15)?, first & 7);
    let mut read = || {
        let (at, message) = match form {
            START => ([0; 3], Message::Start),
            WHOLE => read_parts(&mut row).map(|chunk| (chunk.at, Message::Whole(chunk.into())))?,
            SAME => (row.coord()?, Message::Same(Base(row.array()?))),
            LEFT => (row.coord()?, Message::Left),
            GONE => (row.coord()?, Message::Gone),
            _ => {
                let (at, base) = (row.coord()?, Base(row.array()?));
                (at, Message::Patch { base, body: row.rest(), has_only_types: form == TYPES })
            }
        };
        row.is_empty().then_some((Site { level, at }, message)).ok_or_else(malformed)
    };
    read().map_err(|error| ill_formed(WHAT, error))
}

/// The sites are in order, so most are the next along z after the one before.
pub(crate) fn holdings(tags: &[(Site, Tag)]) -> Vec<u8> {
    let mut out = Writer(Vec::with_capacity(16 + 9 * tags.len()));
    out.byte(HOLDINGS).count(tags.len());
    let is_next = |(a, _): &(Site, Tag), (b, _): &(Site, Tag)| {
        let [x, y, z] = a.at;
        a.level == b.level && z.checked_add(1).is_some_and(|z| b.at == [x, y, z])
    };
    for row in tags.chunk_by(is_next) {
        if let Some((first, _)) = row.first() {
            out.byte(first.level).coord(first.at).count(row.len());
        }
        row.iter().fold(&mut out, |out, (_, tag)| out.raw(&tag.0.to_le_bytes()));
    }
    sealed(out)
}

pub(crate) fn read_holdings(bytes: &[u8]) -> Result<Vec<(Site, Tag)>> {
    const WHAT: &str = "the client's holdings";
    check_limit!(MAX_WIRE_BYTES, WHAT, bytes.len())?;
    let (first, mut row) = unsealed(WHAT, bytes)?;
    if first != HOLDINGS {
        return Err(other_message(WHAT, first));
    }
    let mut read = || {
        let (count, mut tags) = (read_count(&mut row)?, Vec::new());
        while tags.len() < count {
            let (level, [x, y, z]) = (check_level(row.byte()?)?, row.coord()?);
            let length: u32 = row.number()?;
            if length == 0 || length as usize > count - tags.len() {
                return Err(malformed());
            }
            for step in 0..length {
                let at = [x, y, z.checked_add_unsigned(step).ok_or_else(malformed)?];
                tags.push((Site { level, at }, Tag(u64::from_le_bytes(row.array()?))));
            }
        }
        row.is_empty().then_some(tags).ok_or_else(malformed)
    };
    read().map_err(|error| ill_formed(WHAT, error))
}

fn read_count(row: &mut Reader<'_>) -> Result<usize> {
    let count = row.number()?;
    check_limit!(MAX_CLIENT_CHUNKS, "the number of a client's chunks", count).map(|()| count)
}

/// A client's whole copy, as a whole delta for each chunk.
pub(crate) fn saved(chunks: &[(Site, &WireChunk)]) -> Result<Vec<u8>> {
    let mut out = Writer::default();
    out.byte(SAVED).count(chunks.len());
    for (site, chunk) in chunks {
        out.bytes(&whole(site.level, chunk)?);
    }
    Ok(sealed(out))
}

pub(crate) fn read_saved(bytes: &[u8]) -> Result<Vec<&[u8]>> {
    const WHAT: &str = "the client's saved world";
    let (first, mut row) = unsealed(WHAT, bytes)?;
    if first != SAVED {
        return Err(other_message(WHAT, first));
    }
    let mut read = || {
        let deltas = (0..read_count(&mut row)?).map(|_| row.bytes()).collect::<Result<_>>()?;
        row.is_empty().then_some(deltas).ok_or_else(malformed)
    };
    read().map_err(|error| ill_formed(WHAT, error))
}
