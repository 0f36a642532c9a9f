//! Checks each row against the rows that it implies.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use crate::access::Snapshot;
use crate::error::{Error, Result};
use crate::format::chunk::{read_lod, read_override, read_part, read_state};
use crate::format::file::{BLOCK_BYTES, block_key, read_file_row};
use crate::format::grid::{
    read_channel_info, read_directory, read_grid, read_identity, read_place, read_setting,
};
use crate::format::journal::{self, row_cost};
use crate::format::record::{self, RecordRow, read_record};
use crate::format::{Key, Reader, Span, Table, key, meta, row};
use crate::keys::{Coord, RuntimeId};
use crate::model::{Contents, FileRow, Grid, Home, PUBLIC_GRID, Part, channel_numbers};
use crate::page::Samples;
use crate::storage::{Step, Tables};

/// What a grid's row and its heads say, or what was found.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Tally {
    /// For an instance, the difference from its template.
    chunks: i64,
    records: u64,
    instances: u64,
    overrides: u64,
    blobs: u64,
    channel_pages: u64,
}

/// Is given the tables in their order, so it knows the grids before it meets their rows.
pub(super) struct CrossChecks<'a> {
    snapshot: &'a Snapshot,
    dropped: BTreeSet<u32>,
    grids: BTreeMap<u32, Grid>,
    claimed: BTreeMap<u32, Tally>,
    found: BTreeMap<u32, Tally>,
    /// The bytes of a value, for each grid and channel that it declares.
    widths: BTreeMap<(u32, u8), usize>,
    journal_bytes: u64,
    /// Those that the journal implies, less those that were met.
    journal_index_rows: i64,
}

impl<'a> CrossChecks<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let (dropped, grids, claimed, found, widths) = Default::default();
        Self {
            snapshot,
            dropped,
            grids,
            claimed,
            found,
            widths,
            journal_bytes: 0,
            journal_index_rows: 0,
        }
    }

    pub fn row(&mut self, table: Table, key: &[u8], value: &[u8]) -> Result<()> {
        let tables = &self.snapshot.tables;
        let expect = |holds: bool, what: &str| if holds { Ok(()) } else { Err(table.damage(what)) };
        let owner = row::owner(table, key, value)?;
        if let Some(grid) = owner.filter(|grid| !self.grids.contains_key(grid)) {
            return expect(self.dropped.contains(&grid), "a row belongs to no grid");
        }
        let number = owner.unwrap_or_default();
        match table {
            Table::Meta if key.starts_with(meta::DROPPED) => {
                self.dropped.insert(meta::parse_dropped(key)?);
            }
            Table::Meta | Table::Remote | Table::Pyramid | Table::Terrain | Table::Files => {}
            Table::SavePoints | Table::Kept => {}
            Table::Settings => {
                if let [_, _, _, _, key::FILE_TAG, ..] = *key
                    && let Some(value) = read_setting(value)?
                {
                    check_file(tables, &read_file_row(&value)?)?;
                }
                if let [_, _, _, _, key::CHANNEL_TAG, channel] = *key
                    && let Some(value) = read_setting(value)?
                {
                    self.widths
                        .insert((number, channel), read_channel_info(channel, &value)?.width());
                }
            }
            Table::Channels => {
                self.found.entry(number).or_default().channel_pages += 1;
                let channel = key::parse_channel_page(key)?.1;
                let declared = self.declared_width(number, channel);
                expect(
                    declared == Samples::width_of(value),
                    "a page's channel is not declared so",
                )?;
            }
            Table::Grids => return self.grid(read_grid(value)?),
            Table::GridIndex => {
                let is_known = match key.split_first() {
                    Some((0, _)) => read_identity(value).map(|named| {
                        self.grids.get(&named.number).is_some_and(|grid| grid.identity == named)
                    })?,
                    _ => key.last_chunk().is_some_and(|number| {
                        self.grids.contains_key(&u32::from_be_bytes(*number))
                    }),
                };
                expect(is_known, "it names a grid that does not exist")?;
            }
            Table::Parts => return self.chunk(number, key::parse_chunk(table, key)?.1, value),
            Table::Places => {
                let listed = self.snapshot.directory_row(read_place(value)?)?;
                expect(
                    listed == Some(Reader::row(table, key, Reader::place)?),
                    "a place is not in the directory",
                )?;
            }
            Table::Directory => {
                let (id, (grid, part)) =
                    (RuntimeId(Reader::row(table, key, Reader::be_u64)?), read_directory(value)?);
                let mut stored = tables.get(Table::Places, &key::place(grid, &part), read_place)?;
                if let (None, Part::Chunk(at)) = (stored, part) {
                    stored = tables
                        .get(Table::Parts, &key::chunk(grid, at), |row| {
                            Ok(read_part(at, row)?.map(|part| part.head.id))
                        })?
                        .flatten();
                }
                expect(stored == Some(id), "it names a place that does not have the id")?;
            }
            Table::Overrides => self.found.entry(number).or_default().overrides += 1,
            Table::Blobs => self.found.entry(number).or_default().blobs += 1,
            Table::Records => {
                if let RecordRow::Live(record, spot) = read_record(row::record_key(key)?, value)? {
                    self.found.entry(number).or_default().records += 1;
                    require_rows(tables, record::index_keys(&record.key, &record.place, spot))?;
                }
            }
            Table::RecordsByPlace | Table::RecordsByHolder => {
                let is_implied =
                    match self.snapshot.record_row(key::parse_record_index(table, key)?)? {
                        Some(RecordRow::Live(record, spot)) => {
                            record::index_keys(&record.key, &record.place, spot)
                                .any(|index| index == (table, key.into()))
                        }
                        _ => false,
                    };
                expect(is_implied, "it lists a record that is not there")?;
            }
            Table::Journal => {
                self.journal_bytes += row_cost(key, value);
                self.snapshot.scan_journal(key.into(), key::parse_journal(key)?.0, |row| {
                    let index_keys =
                        journal::index_keys(row.revision, row.number, row.header, &row.entries);
                    require_rows(tables, index_keys.inspect(|_| self.journal_index_rows += 1))
                        .map(|()| Step::Stop)
                })?;
            }
            Table::JournalByChunk | Table::JournalByActor => {
                self.journal_bytes += row_cost(key, value);
                self.journal_index_rows -= 1;
            }
        }
        Ok(())
    }

    fn grid(&mut self, grid: Grid) -> Result<()> {
        let (identity, tables) = (grid.identity.clone(), &self.snapshot.tables);
        let inherited = identity
            .template
            .and_then(|template| self.grids.get(&template))
            .map(|template| template.chunks);
        let chunks = grid.chunks.wrapping_sub(inherited.unwrap_or(0)).cast_signed();
        self.claimed.insert(
            identity.number,
            Tally { chunks, records: grid.records, instances: grid.instances, ..Tally::default() },
        );
        self.grids.insert(identity.number, grid);
        if let (Some(template), None) = (identity.template, identity.host) {
            self.found.entry(template).or_default().instances += 1;
        }
        if [identity.host, identity.template]
            .iter()
            .flatten()
            .any(|other| !self.grids.contains_key(other))
        {
            return Err(Table::Grids.damage("a grid's host or template is missing"));
        }
        let hosted = identity.host.map(|host| key::hosted(host, identity.number));
        require_rows(
            tables,
            hosted
                .into_iter()
                .chain([key::grid_by_key(&identity.key)])
                .map(|key| (Table::GridIndex, key)),
        )
    }

    fn chunk(&mut self, grid: u32, at: Coord, value: &[u8]) -> Result<()> {
        let (tables, part) = (&self.snapshot.tables, read_part(at, value)?);
        let template = self.grids.get(&grid).and_then(|grid| grid.identity.template);
        let hides = template.map_or(Ok(false), |template| {
            tables.contains(Table::Parts, &key::chunk(template, at))
        })?;
        self.found.entry(grid).or_default().chunks += i64::from(part.is_some()) - i64::from(hides);
        let Some(head) = part.map(|part| part.head) else {
            return if hides {
                Ok(())
            } else {
                Err(Table::Parts.damage("a deletion marker hides nothing"))
            };
        };
        let is_declared = |(channel, width, _)| self.declared_width(grid, channel) == Some(width);
        if !head.contents.inline.fills().all(is_declared) {
            return Err(Table::Parts.damage("a page's channel is not declared so"));
        }
        let (claimed, contents) = (self.claimed.entry(grid).or_default(), head.contents.in_rows());
        claimed.overrides += u64::from(contents.overrides);
        claimed.blobs += u64::from(contents.lods) + u64::from(contents.has_state);
        let channels = contents.channels;
        claimed.channel_pages += u64::from(channels.count_ones());
        let page_key = |number| (Table::Channels, key::channel_page(grid, number, at));
        require_rows(tables, channel_numbers(channels).map(page_key))?;
        let others = Contents { channels: 0, ..contents };
        if others != Contents::default()
            && others != count_contents(tables, Home { grid, id: head.id })?
        {
            return Err(Table::Parts.damage(
                "the chunk's overrides, state or LODs are not those that its head counts",
            ));
        }
        if grid != PUBLIC_GRID
            && self.snapshot.directory_row(head.id)? != Some((grid, Part::Chunk(at)))
        {
            return Err(Table::Directory.damage("the chunk is not in it"));
        }
        Ok(())
    }

    fn declared_width(&self, grid: u32, channel: u8) -> Option<usize> {
        let template = self.grids.get(&grid).and_then(|grid| grid.identity.template);
        let mut declarers = [Some(grid), template].into_iter().flatten();
        declarers.find_map(|grid| self.widths.get(&(grid, channel)).copied())
    }

    pub fn miscounts(&self) -> Result<Vec<(Table, Key, Error)>> {
        let mut faults = Vec::new();
        for (&grid, claimed) in &self.claimed {
            let found = self.found.get(&grid).copied().unwrap_or_default();
            if found != *claimed {
                faults.push((
                    Table::Grids,
                    key::grid(grid),
                    Table::Grids
                        .damage(format_args!("it counts {claimed:?}, and there is {found:?}")),
                ));
            }
        }
        if self.journal_index_rows != 0
            || self.journal_bytes != self.snapshot.journal_state()?.bytes
        {
            faults.push((
                Table::Journal,
                Key::new(),
                Table::Journal.damage("its size or its indexes do not match its rows"),
            ));
        }
        Ok(faults)
    }
}

fn require_rows(tables: &Tables, mut rows: impl Iterator<Item = (Table, Key)>) -> Result<()> {
    rows.try_for_each(|(table, key)| {
        if tables.contains(table, &key)? { Ok(()) } else { Err(table.damage("a row is missing")) }
    })
}

/// What a head should say, from the chunk's sound rows, but for its channels.
pub(super) fn count_contents(tables: &Tables, home: Home) -> Result<Contents> {
    let (mut contents, span) = (Contents::default(), Span::prefix(&key::home(home)));
    tables.scan_past_damage(Table::Overrides, &span, |_, row| {
        if let Ok(row) = row {
            contents.overrides += 1;
            contents.order_sum = contents.order_sum.wrapping_add(read_override(row)?.order);
        }
        Ok(Step::Next)
    })?;
    tables.scan_past_damage(Table::Blobs, &span, |key, row| {
        let Ok(row) = row else { return Ok(Step::Next) };
        let level = key::parse_blob(key)?.1;
        let length = level
            .map_or_else(|| read_state(row), |level| read_lod(level, row).map(|lod| lod.data))?
            .len();
        contents.has_state |= level.is_none();
        contents.lods += u32::from(level.is_some());
        contents.blob_bytes = contents.blob_bytes.saturating_add(length as u32);
        Ok(Step::Next)
    })?;
    Ok(contents)
}

/// Each block is checked as a row, so it is enough that none is missing.
pub(super) fn check_file(tables: &Tables, file: &FileRow) -> Result<()> {
    for index in 0..file.bytes.div_ceil(BLOCK_BYTES as u64) {
        if !tables.contains(Table::Files, &block_key(file.id, index as u32))? {
            return Err(Table::Files.damage("a part of a world's file is missing"));
        }
    }
    Ok(())
}
