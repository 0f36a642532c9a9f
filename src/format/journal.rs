//! The rows of `journal`. A commit's row 0 begins with its header; the rest of it, and its further
//! rows, are entries.

use super::chunk::{lod_from, write_lod};
use super::record::{read_spot, write_spot};
use super::{Key, Reader, Table, Writer, key, malformed};
use crate::error::Result;
use crate::keys::Coord;
use crate::model::{
    Blob, ChannelPatch, ChunkDelta, CommitHeader, Entry, RecordDelta, Resolved, ScopeEvent, Values,
    Voxel, VoxelEdit,
};
use crate::page::{Effort, PAGE_BYTES, Page, Samples, index_of, position_of};

/// Four rows of this size fill a page of the file.
const ROW_TARGET_BYTES: usize = 960;

const CHUNK_TAG: u8 = 0x80;
/// In the first byte of a commit's header.
const RECORDED: u8 = 1 << 2;
/// A step of -2 to 3 on each axis fits one byte.
const SHORT_STEPS: std::ops::RangeInclusive<i32> = -2..=3;

/// Packs a commit's entries into rows.
#[derive(Default)]
pub(crate) struct CommitRows {
    rows: Vec<Vec<u8>>,
    open: RowWriter,
    has_entries: bool,
    /// Whether there is an entry that is not about derived channels alone.
    has_authored: bool,
    has_unnamed: bool,
    full_row_bytes: usize,
}

impl CommitRows {
    pub fn new(header: &CommitHeader) -> Self {
        Self { open: RowWriter::new(Some(header)), ..Self::default() }
    }

    pub fn push(&mut self, entry: &Entry<'_>) {
        if !self.open.out.0.is_empty()
            && self.open.out.0.len() + entry.values().len() > ROW_TARGET_BYTES
        {
            self.full_row_bytes += self.open.out.0.len();
            self.rows.push(std::mem::take(&mut self.open).finish());
            self.open.out.0.reserve(ROW_TARGET_BYTES + ROW_TARGET_BYTES / 8);
        }
        self.open.push(entry);
        self.has_entries = true;
        self.has_authored |= !matches!(entry, Entry::Chunk { derived: true, .. });
    }

    /// Notes that a chunk changed without an entry, as in a fold. An empty last row says so.
    pub fn leave_unnamed(&mut self) {
        self.has_unnamed = true;
    }

    pub fn bytes(&self) -> usize {
        self.full_row_bytes + self.open.out.0.len()
    }

    pub fn has_authored(&self) -> bool {
        self.has_authored
    }

    /// No rows if nothing was pushed. A commit of derived values alone is never a recorded one.
    pub fn finish(mut self) -> Vec<Vec<u8>> {
        self.rows.extend(self.has_entries.then(|| self.open.finish()));
        self.rows.extend((self.has_entries && self.has_unnamed).then(Vec::new));
        if let Some([flags, ..]) =
            self.rows.first_mut().map(Vec::as_mut_slice).filter(|_| !self.has_authored)
        {
            *flags &= !RECORDED;
        }
        self.rows
    }
}

/// Writes one row. A chunk is named by its step from the row's previous chunk.
#[derive(Default)]
pub(crate) struct RowWriter {
    out: Writer,
    previous: (u32, Coord),
}

impl RowWriter {
    pub fn new(header: Option<&CommitHeader>) -> Self {
        let mut row = Self::default();
        header.iter().for_each(|header| write_header(&mut row.out, header));
        row
    }

    pub fn push(&mut self, entry: &Entry<'_>) {
        let out = &mut self.out;
        match *entry {
            Entry::Chunk { grid, at, deleted, derived, values } => {
                let (last_grid, last) = std::mem::replace(&mut self.previous, (grid, at));
                let step @ [x, y, z] = zip_axes(at, last, i32::wrapping_sub);
                let is_short = step.iter().all(|axis| SHORT_STEPS.contains(axis));
                let flags = [deleted, !values.is_empty(), grid != last_grid, is_short, derived];
                out.byte(
                    CHUNK_TAG
                        | flags.iter().rev().fold(0, |bits, &flag| bits << 1 | u8::from(flag)),
                );
                out.when(Some(grid).filter(|&grid| grid != last_grid), Writer::number);
                match is_short {
                    true => out.byte(((x + 2) * 36 + (y + 2) * 6 + z + 2) as u8),
                    false => out.coord(step),
                };
                out.when(Some(values).filter(|values| !values.is_empty()), Writer::bytes)
            }
            Entry::Record { key, from, to, values } => {
                out.byte(0).flags([from.is_some(), to.is_some()]).text(key);
                out.when(from, write_spot).when(to, write_spot).bytes(values)
            }
            Entry::Setting { grid, name, values } => {
                out.byte(1).number(grid).bytes(name).bytes(values)
            }
            Entry::Scope { key, host, event } => out
                .byte(2 + event as u8)
                .flags([host.is_some()])
                .text(key)
                .when(host, Writer::number),
        };
    }

    pub fn finish(self) -> Vec<u8> {
        self.out.0
    }
}

fn zip_axes([a, b, c]: Coord, [x, y, z]: Coord, combine: fn(i32, i32) -> i32) -> Coord {
    [combine(a, x), combine(b, y), combine(c, z)]
}

fn write_header(out: &mut Writer, header: &CommitHeader) {
    out.flags([header.actor.is_some(), header.cause.is_some(), header.recorded, header.purged])
        .signed(header.time)
        .signed(header.latest_time.wrapping_sub(header.time))
        .when(header.actor, Writer::number)
        .when(header.cause.as_deref(), Writer::text);
}

/// The header in a commit's row 0, and the entries after it.
pub(crate) fn read_header(row: &[u8]) -> Result<(CommitHeader, &[u8])> {
    Reader::row(Table::Journal, row, |row| {
        let [actor, cause, recorded, purged] = row.flags()?;
        let time: i64 = row.signed()?;
        let latest_time = time.wrapping_add(row.signed()?);
        let (actor, cause) = (row.when(actor, Reader::number)?, row.when(cause, Reader::string)?);
        Ok((CommitHeader { time, latest_time, actor, cause, recorded, purged }, row.rest()))
    })
}

pub(crate) fn read_entries(bytes: &[u8]) -> Result<Vec<Entry<'_>>> {
    let mut previous = (0, [0; 3]);
    Reader::row(Table::Journal, bytes, |row| {
        std::iter::from_fn(|| (!row.is_empty()).then(|| read_entry(row, &mut previous))).collect()
    })
}

fn read_entry<'a>(row: &mut Reader<'a>, previous: &mut (u32, Coord)) -> Result<Entry<'a>> {
    Ok(match row.byte()? {
        0 => {
            let ([from, to], key) = (row.flags()?, row.text()?);
            let (from, to) = (row.when(from, read_spot)?, row.when(to, read_spot)?);
            Entry::Record { key, from, to, values: row.bytes()? }
        }
        1 => Entry::Setting { grid: row.number()?, name: row.bytes()?, values: row.bytes()? },
        tag @ 2..=4 => {
            let events = [ScopeEvent::Created, ScopeEvent::Changed, ScopeEvent::Dropped];
            let ([hosted], event) =
                (row.flags()?, *events.get(usize::from(tag - 2)).ok_or_else(malformed)?);
            Entry::Scope { key: row.text()?, host: row.when(hosted, Reader::number)?, event }
        }
        tag => {
            let [deleted, has_values, has_grid, is_short, derived] =
                Reader(&[tag ^ CHUNK_TAG]).flags()?;
            let grid = row.when(has_grid, Reader::number)?.unwrap_or(previous.0);
            let step = match row.when(is_short, Reader::byte)?.map(i32::from) {
                Some(short @ ..216) => [short / 36 - 2, short / 6 % 6 - 2, short % 6 - 2],
                Some(_) => return Err(malformed()),
                None => row.coord()?,
            };
            *previous = (grid, zip_axes(previous.1, step, i32::wrapping_add));
            let values = row.when(has_values, Reader::bytes)?.unwrap_or_default();
            Entry::Chunk { grid, at: previous.1, deleted, derived, values }
        }
    })
}

pub(crate) fn by_actor(actor: u64, revision: u64) -> Key {
    key::newest_first(&actor.to_be_bytes(), revision)
}

pub(crate) fn by_chunk(grid: u32, at: Coord, revision: u64) -> Key {
    key::newest_first(&key::chunk(grid, at), revision)
}

/// The index rows that lead to one row of a commit. Their values are empty. A purged commit
/// keeps them, so that a rollback can tell that it reaches into purged history.
pub(crate) fn index_keys<'a>(
    revision: u64,
    row: u32,
    header: &CommitHeader,
    entries: &'a [Entry<'a>],
) -> impl Iterator<Item = (Table, Key)> + use<'a> {
    let actor = header.actor.filter(|_| row == 0);
    let actor = actor.map(|actor| (Table::JournalByActor, by_actor(actor, revision)));
    let chunks = entries.iter().filter_map(move |entry| match *entry {
        Entry::Chunk { grid, at, derived: false, .. } => {
            Some((Table::JournalByChunk, by_chunk(grid, at, revision)))
        }
        _ => None,
    });
    let keys = actor.into_iter().chain(chunks);
    header.recorded.then_some(keys).into_iter().flatten()
}

pub(crate) fn write_chunk_delta(out: &mut Writer, delta: &ChunkDelta) {
    out.flags([
        delta.existed,
        delta.deleted,
        delta.pages.is_some(),
        delta.state.is_some(),
        delta.birth.is_some(),
        delta.is_patch,
        !delta.channels.is_empty(),
    ]);
    if let Some((created_at, outside_id)) = delta.birth {
        out.flags([outside_id.is_some()]).signed(created_at).when(outside_id, Writer::number);
    }
    if let Some(Values { before, after }) = &delta.pages {
        for page in [before, after] {
            match page {
                Some(page) => page.with_encoded(|encoded| out.bytes(encoded)),
                None => out.bytes(&[]),
            };
        }
    }
    out.when(delta.state.as_ref(), write_blobs).count(delta.edits.len());
    for VoxelEdit { position, before, after } in &delta.edits {
        match index_of(*position) {
            Some(index) => out.count(index),
            None => out.count(PAGE_BYTES).coord(position.map(i32::from)),
        };
        write_resolved(out, before.as_ref());
        write_resolved(out, after.as_ref());
    }
    out.count(delta.old_lods.len());
    for (level, lod) in &delta.old_lods {
        out.number(*level).flags([lod.is_some()]);
        lod.iter().for_each(|lod| write_lod(out, lod));
    }
    if !delta.channels.is_empty() {
        out.count(delta.channels.len());
    }
    for ChannelPatch { number, before, after } in &delta.channels {
        out.byte(*number).bytes(&before.encode(Effort::Fast)).bytes(&after.encode(Effort::Fast));
    }
}

pub(crate) fn read_chunk_delta(values: &[u8]) -> Result<ChunkDelta> {
    let page = |row: &mut Reader<'_>| {
        Some(row.bytes()?).filter(|encoded| !encoded.is_empty()).map(Page::decode).transpose()
    };
    let edit = |row: &mut Reader<'_>| {
        let position = match row.number()? {
            index @ ..PAGE_BYTES => position_of(index),
            PAGE_BYTES => [row.signed()?, row.signed()?, row.signed()?],
            _ => return Err(malformed()),
        };
        Ok(VoxelEdit { position, before: read_resolved(row)?, after: read_resolved(row)? })
    };
    let channel = |row: &mut Reader<'_>| {
        let number = row.channel_number()?;
        let (before, after) = (Samples::decode(row.bytes()?)?, Samples::decode(row.bytes()?)?);
        let is_sound = before.width() == after.width();
        is_sound.then_some(ChannelPatch { number, before, after }).ok_or_else(malformed)
    };
    Reader::row(Table::Journal, values, |row| {
        let [existed, deleted, pages, state, birth, is_patch, channels] = row.flags()?;
        let delta = ChunkDelta {
            existed,
            deleted,
            is_patch,
            birth: row.when(birth, |row| {
                let [outside_id] = row.flags()?;
                Ok((row.signed()?, row.when(outside_id, Reader::number)?))
            })?,
            pages: row.when(pages, |row| Ok(Values { before: page(row)?, after: page(row)? }))?,
            state: row.when(state, read_blobs)?,
            edits: row.list(edit)?,
            old_lods: row.list(|row| {
                let (level, [present]) = (row.number()?, row.flags()?);
                Ok((level, row.when(present, |row| lod_from(row, level))?))
            })?,
            channels: row.when(channels, |row| row.list(channel))?.unwrap_or_default(),
        };
        (delta.patch().is_some() == is_patch).then_some(delta).ok_or_else(malformed)
    })
}

fn write_resolved(out: &mut Writer, value: Option<&Resolved>) {
    match value {
        None => out.flags([false]),
        Some(Resolved { voxel, author, in_page }) => out
            .flags([true, *in_page, author.is_some(), voxel.state.is_some()])
            .signed(voxel.voxel_type.cast_signed())
            .when(*author, Writer::number)
            .when(voxel.state(), Writer::blob),
    };
}

fn read_resolved(row: &mut Reader<'_>) -> Result<Option<Resolved>> {
    let [present, in_page, author, state] = row.flags()?;
    row.when(present, |row| {
        let voxel_type = row.signed::<i16>()?.cast_unsigned();
        let author = row.when(author, Reader::number)?;
        let voxel = Voxel { voxel_type, state: row.when(state, Reader::blob)? };
        voxel.check().map(|()| Resolved { voxel, author, in_page })
    })
}

pub(crate) fn write_blobs<'w>(
    out: &'w mut Writer,
    Values { before, after }: &Values<Blob>,
) -> &'w mut Writer {
    out.flags([before.is_some(), after.is_some()]);
    out.when(before.as_deref(), Writer::blob).when(after.as_deref(), Writer::blob)
}

fn read_blobs(row: &mut Reader<'_>) -> Result<Values<Blob>> {
    let [before, after] = row.flags()?;
    Ok(Values { before: row.when(before, Reader::blob)?, after: row.when(after, Reader::blob)? })
}

pub(crate) fn read_setting_delta(values: &[u8]) -> Result<Values<Blob>> {
    Reader::row(Table::Journal, values, read_blobs)
}

pub(crate) fn write_record_delta(
    out: &mut Writer,
    RecordDelta { before, after_digest }: &RecordDelta,
) {
    out.flags([before.is_some(), after_digest.is_some()]);
    out.when(before.as_deref(), Writer::bytes).when(*after_digest, |out, digest| out.raw(&digest));
}

pub(crate) fn read_record_delta(values: &[u8]) -> Result<RecordDelta> {
    Reader::row(Table::Journal, values, |row| {
        let [before, after] = row.flags()?;
        let before = row.when(before, Reader::bytes)?.map(Blob::from);
        Ok(RecordDelta { before, after_digest: row.when(after, Reader::array)? })
    })
}

/// What a row counts towards the journal's size: its bytes, its checksum and redb's two offsets.
pub(crate) fn row_cost(key: &[u8], value: &[u8]) -> u64 {
    (key.len() + value.len() + 12) as u64
}
