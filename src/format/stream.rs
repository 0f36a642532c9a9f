//! The objects of a replicated store: a chain of segments, and bases that are made of parts.

use super::log::{FrameRow, split_row};
use super::meta::{self, Ids};
use super::{Reader, Table, Writer, malformed};
use crate::error::{Error, ErrorKind, Result};

const SEGMENT_MAGIC: &[u8; 15] = b"chunkvault seg ";
const BASE_MAGIC: &[u8; 15] = b"chunkvault bas ";
const PART_MAGIC: &[u8; 15] = b"chunkvault par ";
const VERSION: u8 = b'1';
/// No object is larger, packed or not. The largest holds a transaction at its limit.
pub(crate) const MAX_OBJECT_BYTES: usize = 1 << 30;
/// Every other segment is longer, so a listing shows which are fences.
pub(crate) const FENCE_BYTES: usize = 16 + 8 + 32 + 32 + 8 + 3 * 8 + 1 + 32;

pub(crate) type Digest = [u8; 32];

/// The rows of the commit that leads from one revision to another.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CommitRows {
    pub after: u64,
    pub revision: u64,
    pub time: i64,
    /// As the body of a frame of the log.
    pub rows: Vec<u8>,
}

impl CommitRows {
    /// What it makes of a row of `meta`, if it writes that.
    pub fn meta_row(&self, wanted: &[u8]) -> Option<&[u8]> {
        let rows = rows_of(&self.rows).map_while(Result::ok);
        let mut meta = rows.take_while(|(table, ..)| *table == Table::Meta as u8);
        meta.find(|(_, key, _)| *key == wanted)?.2
    }

    pub fn write(&self, out: &mut Writer) {
        out.number(self.after).number(self.revision).signed(self.time).bytes(&self.rows);
    }

    pub fn read(from: &mut Reader<'_>) -> Result<Self> {
        let (after, revision) = (read_revision(from)?, read_revision(from)?);
        let commit = Self { after, revision, time: from.signed()?, rows: from.bytes()?.into() };
        if after < revision { Ok(commit) } else { Err(malformed()) }
    }
}

/// Half the range of a revision leaves room to count on without overflow.
fn checked_revision(number: u64) -> Result<u64> {
    if number < 1 << 62 { Ok(number) } else { Err(malformed()) }
}

fn read_revision(from: &mut Reader<'_>) -> Result<u64> {
    from.number().and_then(checked_revision)
}

pub(crate) fn rows_of(mut body: &[u8]) -> impl Iterator<Item = Result<FrameRow<'_>>> {
    std::iter::from_fn(move || {
        let split = (!body.is_empty()).then(|| split_row(body))?;
        body = split.map_or(&[], |(_, rest)| rest);
        Some(split.map(|(row, _)| row).ok_or_else(malformed))
    })
}

/// What a store is at, as far as that shows without reading it all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct State {
    pub revision: u64,
    /// A hash of the journal's row in `meta`. It tells apart copies of a file that went different ways.
    pub journal: u64,
}

impl State {
    pub fn new(revision: u64, journal_row: &[u8]) -> Self {
        Self { revision, journal: xxhash_rust::xxh3::xxh3_64(journal_row) }
    }

    pub fn after(self, commit: &CommitRows) -> Self {
        let revision = commit.revision;
        commit
            .meta_row(meta::JOURNAL)
            .map_or(Self { revision, ..self }, |row| Self::new(revision, row))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Content {
    /// A writer begins. With `is_cut` its store does not descend from the state before, and a base follows.
    Fence {
        is_cut: bool,
    },
    Commits(Vec<CommitRows>),
    /// Makes the base of this number valid. One that `replaces` has a state that no commits lead to.
    Base {
        digest: Digest,
        replaces: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Segment {
    pub number: u64,
    /// The digest of the segment before.
    pub previous: Digest,
    pub writer: Ids,
    /// Drawn at each start, so that no two writers make the same bytes.
    pub session: [u8; 8],
    /// What the stream is at after this segment.
    pub state: State,
    pub time: i64,
    pub content: Content,
}

impl Segment {
    /// Its bytes and their digest.
    pub fn encode(&self) -> (Vec<u8>, Digest) {
        let mut out = begin(SEGMENT_MAGIC);
        out.raw(&self.number.to_le_bytes()).raw(&self.previous);
        out.raw(&self.writer.to_row()).raw(&self.session);
        out.raw(&self.state.revision.to_le_bytes()).raw(&self.state.journal.to_le_bytes());
        out.raw(&self.time.to_le_bytes());
        match &self.content {
            Content::Fence { is_cut } => out.byte(u8::from(*is_cut)),
            Content::Base { digest, replaces } => out.byte(2 + u8::from(*replaces)).raw(digest),
            Content::Commits(commits) => {
                let mut body = Writer::default();
                body.count(commits.len());
                commits.iter().for_each(|commit| commit.write(&mut body));
                out.byte(4).blob(&body.0)
            }
        };
        sealed(out)
    }

    pub fn decode(bytes: &[u8]) -> Result<(Self, Digest)> {
        read_sealed(SEGMENT_MAGIC, bytes, |from| {
            let wide = |from: &mut Reader<'_>| from.array().map(u64::from_le_bytes);
            Ok(Self {
                number: wide(from).and_then(checked_revision)?,
                previous: from.array()?,
                writer: Ids { store: from.array()?, lineage: from.array()? },
                session: from.array()?,
                state: State {
                    revision: wide(from).and_then(checked_revision)?,
                    journal: wide(from)?,
                },
                time: wide(from)?.cast_signed(),
                content: match from.byte()? {
                    kind @ (0 | 1) => Content::Fence { is_cut: kind == 1 },
                    kind @ (2 | 3) => Content::Base { digest: from.array()?, replaces: kind == 3 },
                    4 => {
                        let body = from.blob_up_to(MAX_OBJECT_BYTES)?;
                        Content::Commits(read_all(&body, |body| body.list(CommitRows::read))?)
                    }
                    _ => return Err(malformed()),
                },
            })
        })
    }
}

/// Names a stretch of a base's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PartId {
    /// Of the rows, before they are packed.
    pub digest: Digest,
    /// Drawn at each upload, so that a writer that has been replaced deletes nothing that its successor sends.
    pub upload: [u8; 8],
}

pub(crate) fn encode_part(rows: &[u8]) -> Vec<u8> {
    begin(PART_MAGIC).blob(rows).finish()
}

/// Its rows, as the body of a frame.
pub(crate) fn decode_part(bytes: &[u8], id: PartId) -> Result<Vec<u8>> {
    let rows = read_all(after_magic(PART_MAGIC, bytes)?, |from| from.blob_up_to(MAX_OBJECT_BYTES))?;
    if blake3::hash(&rows) == id.digest { Ok(rows.into()) } else { Err(failed_digest()) }
}

/// All rows of one revision.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Base {
    pub revision: u64,
    pub time: i64,
    /// The segment after which the stream is at this revision.
    pub segment: u64,
    /// Of its parts, before they are packed.
    pub bytes: u64,
    pub parts: Vec<PartId>,
}

impl Base {
    pub fn encode(&self) -> (Vec<u8>, Digest) {
        let mut out = begin(BASE_MAGIC);
        out.number(self.revision).signed(self.time).number(self.segment).number(self.bytes);
        out.count(self.parts.len());
        self.parts.iter().for_each(|part| _ = out.raw(&part.digest).raw(&part.upload));
        sealed(out)
    }

    pub fn decode(bytes: &[u8]) -> Result<(Self, Digest)> {
        read_sealed(BASE_MAGIC, bytes, |from| {
            Ok(Self {
                revision: read_revision(from)?,
                time: from.signed()?,
                segment: read_revision(from)?,
                bytes: from.number()?,
                parts: from
                    .list(|from| Ok(PartId { digest: from.array()?, upload: from.array()? }))?,
            })
        })
    }
}

/// How far a recovered store has come in its stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    /// The id of the store that this was written for. Its copies have others.
    pub store: [u8; 16],
    /// The last segment that it has all of.
    pub segment: u64,
    pub digest: Digest,
    /// The store may also have some commits of the next segment.
    pub revision: u64,
    pub time: i64,
    /// Whether the last fence was a cut.
    pub is_cut: bool,
}

impl Position {
    pub fn to_row(self) -> Vec<u8> {
        let mut out = Writer::default();
        out.raw(&self.store).number(self.segment).raw(&self.digest);
        out.number(self.revision).signed(self.time).flags([self.is_cut]).finish()
    }

    pub fn read(row: &[u8]) -> Result<Self> {
        Reader::row(Table::Meta, row, |row| {
            Ok(Self {
                store: row.array()?,
                segment: read_revision(row)?,
                digest: row.array()?,
                revision: read_revision(row)?,
                time: row.signed()?,
                is_cut: row.flags::<1>()? == [true],
            })
        })
    }
}

fn begin(magic: &[u8]) -> Writer {
    Writer([magic, &[VERSION]].concat())
}

fn sealed(mut out: Writer) -> (Vec<u8>, Digest) {
    let digest = blake3::hash(&out.0).into();
    (out.raw(&digest as &Digest).finish(), digest)
}

fn after_magic<'a>(magic: &[u8], bytes: &'a [u8]) -> Result<&'a [u8]> {
    match bytes.strip_prefix(magic).and_then(<[u8]>::split_first) {
        Some((&VERSION, rest)) => Ok(rest),
        Some((b'2'..=b'9', _)) => {
            Err(Error::new(ErrorKind::TooNew, "it has a later format; use a newer build"))
        }
        _ => Err(Error::damaged("it is not what chunkvault wrote there")),
    }
}

fn read_sealed<T>(
    magic: &[u8],
    bytes: &[u8],
    read: impl FnOnce(&mut Reader<'_>) -> Result<T>,
) -> Result<(T, Digest)> {
    after_magic(magic, bytes)?;
    match bytes.split_last_chunk() {
        Some((covered, digest)) if blake3::hash(covered) == *digest => {
            Ok((read_all(after_magic(magic, covered)?, read)?, *digest))
        }
        _ => Err(failed_digest()),
    }
}

fn read_all<'a, T>(bytes: &'a [u8], read: impl FnOnce(&mut Reader<'a>) -> Result<T>) -> Result<T> {
    let mut from = Reader(bytes);
    let value = read(&mut from).ok().filter(|_| from.is_empty());
    value.ok_or_else(|| Error::damaged("it does not decode"))
}

fn failed_digest() -> Error {
    Error::damaged("it does not match its digest")
}
