//! Makes a whole store of the rows that a salvage saved.

use std::collections::{BTreeMap, BTreeSet};

use super::channels::UsedChannels;
use super::missing::name_missing;
use super::state::{Salvage, saved_format, unless_damaged};
use crate::error::Result;
use crate::format::chunk::{read_part, write_part};
use crate::format::file::{loose_key, read_file_row};
use crate::format::grid::{
    read_directory, read_grid, read_identity, read_place, read_setting, write_directory,
    write_grid, write_identity,
};
use crate::format::journal::{self, row_cost};
use crate::format::meta::{self, Ids, Revisions};
use crate::format::record::{self, RecordRow, read_record};
use crate::format::{Flag, Reader, Role, Span, Table, Writer, key, pyramid, row};
use crate::keys::{Coord, RuntimeId};
use crate::maintenance::cross_checks::{check_file, count_contents};
use crate::maintenance::damage::Damage;
use crate::model::{
    CommitHeader, Contents, Entry, Grid, Head, Home, Identity, JournalState, PUBLIC_GRID, Part,
};
use crate::storage::{Step, Tables};

struct Rebuild<'a, 'b> {
    salvage: &'a mut Salvage<'b>,
    /// The rows that were saved, before any of this.
    saved: &'a Tables,
    grids: BTreeMap<u32, Grid>,
    channels: UsedChannels,
    /// The chunks that were given a new head.
    adopted: BTreeSet<(u32, Coord)>,
    /// The highest revision and grid number that any row shows.
    revision: u64,
    last_grid: u32,
}

/// Returns the revisions of the new store.
pub(super) fn rebuild(salvage: &mut Salvage<'_>) -> Result<Revisions> {
    let saved = salvage.file.tables()?;
    let stored =
        unless_damaged(salvage.damaged.get(Table::Meta, meta::REVISIONS, Revisions::read))?
            .flatten();
    let revision = stored.map_or(0, |stored| stored.saved);
    let mut rebuild = Rebuild {
        salvage,
        saved: &saved,
        grids: BTreeMap::new(),
        channels: UsedChannels::find(&saved)?,
        adopted: BTreeSet::new(),
        revision,
        last_grid: PUBLIC_GRID,
    };
    let claimed = rebuild.find_grids()?;
    let with_role = |roles: [Role; 2]| {
        Table::ALL.into_iter().filter(move |table| roles.contains(&table.role()))
    };
    for table in with_role([Role::Content, Role::ChunkContent]) {
        rebuild.table(table)?;
    }
    let journal = rebuild.journal()?;
    rebuild.channels.declare_lost(rebuild.salvage, &saved, &rebuild.grids)?;
    name_missing(rebuild.salvage, &saved, &rebuild.grids, journal.floor)?;
    rebuild.write_grids(&claimed)?;
    rebuild.write_meta(&journal)?;
    // The grids' counts give away what is missing from `parts`.
    for table in with_role([Role::Content, Role::Journal]).filter(|&table| table != Table::Parts) {
        let is_named = rebuild
            .salvage
            .report
            .lost
            .iter()
            .chain(&rebuild.salvage.report.filled)
            .any(|named| named.table == Some(table.name()))
            || rebuild.salvage.lacks_commits;
        if rebuild.has_holes(table) && !is_named {
            rebuild.salvage.lose(Damage::general(
                Some(table),
                format_args!("some rows of {} may be lost", table.name()),
            ));
        }
    }
    Ok(Revisions { saved: rebuild.revision, reserved: rebuild.revision })
}

impl Rebuild<'_, '_> {
    fn put(&mut self, table: Table, key: &[u8], write: impl FnOnce(&mut Writer)) -> Result<()> {
        let mut out = Writer::default();
        write(&mut out);
        self.salvage.file.put(table, key, &out.0)
    }

    fn lose(&mut self, table: Table, key: &[u8], what: impl std::fmt::Display) {
        self.salvage.lose(Damage::of_row(self.saved, table, key, what));
    }

    fn has_holes(&self, table: Table) -> bool {
        self.salvage.lacks_commits || self.salvage.holes.iter().any(|(holed, _)| *holed == table)
    }

    /// Returns the grids' own rows, with their old counts.
    fn find_grids(&mut self) -> Result<BTreeMap<u32, Grid>> {
        let mut claimed = BTreeMap::new();
        self.saved.scan(Table::Grids, &Span::all(), |_, row| {
            read_grid(row)
                .map(|grid| claimed.insert(grid.identity.number, grid))
                .map(|_| Step::Next)
        })?;
        let mut identities = vec![Grid::public().identity];
        self.saved.scan(Table::GridIndex, &Span::all(), |key, row| {
            identities.extend(
                key.starts_with(&key::grid_by_key("")).then(|| read_identity(row)).transpose()?,
            );
            self.salvage.file.delete(Table::GridIndex, key).map(|()| Step::Next)
        })?;
        self.grids = claimed
            .iter()
            .map(|(&number, grid)| {
                (number, Grid { instances: 0, chunks: 0, records: 0, ..grid.clone() })
            })
            .collect();
        for identity in
            identities.into_iter().filter(|identity| !claimed.contains_key(&identity.number))
        {
            let loss = Damage::general(
                Some(Table::Grids),
                "its cell size, and whether it was planar or sealed, are lost",
            );
            self.salvage.lose(Damage { scope_key: Some(identity.key.clone()), ..loss });
            self.grids.insert(identity.number, Grid::new(identity));
        }
        // Of two with one key, the older was dropped in a commit that is lost.
        let mut keys = BTreeSet::new();
        let outdated =
            self.grids.iter().rev().filter(|(_, grid)| !keys.insert(grid.identity.key.clone()));
        for number in outdated.map(|(&number, _)| number).collect::<Vec<_>>() {
            self.grids.remove(&number);
            self.recover_grid(number);
        }
        let named: Vec<u32> = self
            .grids
            .values()
            .flat_map(|grid| [grid.identity.host, grid.identity.template])
            .flatten()
            .collect();
        named.into_iter().for_each(|number| self.recover_grid(number));
        Ok(claimed)
    }

    /// Gives a grid whose key is lost a new one. Its stored ids are kept, as those of a custom shape are.
    fn recover_grid(&mut self, number: u32) {
        if !self.grids.contains_key(&number) {
            let key = format!("recovered/{number}");
            let loss = Damage::general(Some(Table::Grids), "its real key is lost");
            self.salvage.lose(Damage { scope_key: Some(key.clone()), ..loss });
            let identity = Identity {
                number,
                key,
                host: None,
                template: None,
                geometry: Some("recovered".into()),
            };
            self.grids.insert(number, Grid::new(identity));
        }
    }

    fn table(&mut self, table: Table) -> Result<()> {
        let (saved, mut last_home) = (self.saved, None);
        let may_lack_grids = self.has_holes(Table::Grids) && self.has_holes(Table::GridIndex);
        saved.scan(table, &Span::all(), |key, value| {
            self.salvage.step("building the indexes")?;
            let Some(grid) = row::owner(table, key, value)? else { return Ok(Step::Next) };
            self.last_grid = self.last_grid.max(grid);
            if may_lack_grids && !saved.contains(Table::Meta, &meta::dropped(grid))? {
                self.recover_grid(grid);
            }
            let keep = match table {
                _ if !self.grids.contains_key(&grid) => false,
                Table::Parts => self.chunk(grid, key, value)?,
                Table::Places => {
                    let part = Reader::row(table, key, Reader::place)?.1;
                    self.put(Table::Directory, &key::directory(read_place(value)?), |out| {
                        write_directory(out, grid, &part)
                    })
                    .map(|()| true)?
                }
                Table::Overrides | Table::Blobs => {
                    let home = Reader(key).home()?;
                    match last_home {
                        Some((last, keep)) if last == home => keep,
                        _ => last_home.insert((home, self.adopt_orphans(table, home)?)).1,
                    }
                }
                Table::Channels => self.adopt_channel_page(key)?,
                Table::Settings => self.is_whole_setting(key, value)?,
                Table::Records => self.record(key, value).map(|()| true)?,
                _ => true,
            };
            if keep { Ok(()) } else { self.salvage.file.delete(table, key) }.map(|()| Step::Next)
        })
    }

    /// False for a world's file that has lost a part.
    fn is_whole_setting(&mut self, key: &[u8], value: &[u8]) -> Result<bool> {
        let ([_, _, _, _, key::FILE_TAG, name @ ..], Some(value)) = (key, read_setting(value)?)
        else {
            return Ok(true);
        };
        let file = read_file_row(&value)?;
        if unless_damaged(check_file(self.saved, &file))?.is_some() {
            return Ok(true);
        }
        let name = String::from_utf8_lossy(name);
        self.lose(Table::Settings, key, format_args!("the world's file {name:?} is lost"));
        self.put(Table::Files, &loose_key(file.id), |_| {}).map(|()| false)
    }

    /// Returns whether to keep the row.
    fn chunk(&mut self, grid: u32, key: &[u8], value: &[u8]) -> Result<bool> {
        let at = key::parse_chunk(Table::Parts, key)?.1;
        let Some(part) = read_part(at, value)? else {
            let hides = self.hides(grid, at)?;
            self.count_chunks(grid, -i64::from(hides));
            return Ok(hides);
        };
        let (mut head, home) = (part.head, Home { grid, id: part.head.id });
        self.revision = self.revision.max(head.revision);
        if head.contents != Contents::default()
            || !self.salvage.holes.is_empty()
            || self.salvage.lacks_commits
        {
            head.contents = self.contents(home, at)?.with_inline(part.head.contents.inline);
        }
        for (number, width, _) in head.contents.inline.fills() {
            self.channels.note(grid, number, width);
        }
        if head != part.head {
            let describe = |of: Contents| {
                let channels = match part.head.contents.channels | head.contents.channels {
                    0 => String::new(),
                    _ => format!("{} pages of channels, ", of.channels.count_ones()),
                };
                format!(
                    "{channels}{} overrides, {} LODs and {} state",
                    of.overrides,
                    of.lods,
                    if of.has_state { "its" } else { "no" }
                )
            };
            self.lose(
                Table::Parts,
                key,
                format_args!(
                    "it had {}, and has {}",
                    describe(part.head.contents),
                    describe(head.contents)
                ),
            );
            self.put(Table::Parts, key, |out| write_part(out, at, &head, part.page))?;
        }
        self.index_chunk(home, at).map(|()| true)
    }

    fn contents(&self, home: Home, at: Coord) -> Result<Contents> {
        let channels = self.channels.of_chunk(self.saved, home.grid, at)?;
        Ok(Contents { channels, ..count_contents(self.saved, home)? })
    }

    fn index_chunk(&mut self, home: Home, at: Coord) -> Result<()> {
        self.count_chunks(home.grid, 1 - i64::from(self.hides(home.grid, at)?));
        match home.grid {
            PUBLIC_GRID => Ok(()),
            grid => self.put(Table::Directory, &key::directory(home.id), |out| {
                write_directory(out, grid, &Part::Chunk(at))
            }),
        }
    }

    fn hides(&self, grid: u32, at: Coord) -> Result<bool> {
        let template = self.grids.get(&grid).and_then(|grid| grid.identity.template);
        template.map_or(Ok(false), |template| {
            self.saved.contains(Table::Parts, &key::chunk(template, at))
        })
    }

    fn count_chunks(&mut self, grid: u32, change: i64) {
        self.grids
            .entry(grid)
            .and_modify(|grid| grid.chunks = grid.chunks.wrapping_add_signed(change));
    }

    /// Gives overrides and blobs whose head is lost a chunk without a page. Returns whether they
    /// have a chunk now.
    fn adopt_orphans(&mut self, table: Table, home: Home) -> Result<bool> {
        if !self.has_holes(Table::Parts) && self.salvage.report.filled.is_empty() {
            return Ok(true);
        }
        let listed = unless_damaged(self.salvage.damaged.get(
            Table::Directory,
            &key::directory(home.id),
            read_directory,
        ))?
        .flatten();
        let at = match listed {
            _ if home.grid == PUBLIC_GRID => home.id.unpack(),
            Some((grid, Part::Chunk(at))) if grid == home.grid => at,
            _ => {
                self.lose(
                    table,
                    &key::home(home),
                    format_args!("the rows of {} have no known chunk", home.id.container_id()),
                );
                return Ok(false);
            }
        };
        self.adopt(home, at)
    }

    /// As [`adopt_orphans`](Self::adopt_orphans).
    fn adopt_channel_page(&mut self, key: &[u8]) -> Result<bool> {
        let (grid, _, at) = key::parse_channel_page(key)?;
        let has_head = |row: &[u8]| Ok(read_part(at, row)?.is_some());
        if let Some(has_head) = self.saved.get(Table::Parts, &key::chunk(grid, at), has_head)? {
            return Ok(has_head);
        }
        let identity = self.grids.get(&grid).map(|grid| &grid.identity);
        match identity.filter(|identity| identity.geometry.is_none()) {
            Some(identity) => RuntimeId::of_chunk(&identity.key, at)
                .map_or(Ok(false), |id| self.adopt(Home { grid, id }, at)),
            // Only the game knows the id.
            None => Ok(self.adopted.contains(&(grid, at))),
        }
    }

    fn adopt(&mut self, home: Home, at: Coord) -> Result<bool> {
        let key = key::chunk(home.grid, at);
        if let Some(is_chunk) =
            self.saved.get(Table::Parts, &key, |row| Ok(read_part(at, row)?.is_some()))?
        {
            return Ok(is_chunk);
        }
        if !self.salvage.is_in_hole(Table::Parts, &key) {
            return Ok(false);
        }
        if self.adopted.insert((home.grid, at)) {
            let head =
                Head { contents: self.contents(home, at)?, ..Head::new(home.id, self.revision, 0) };
            self.lose(Table::Parts, &key, "its page and head are lost; all else of it is kept");
            self.put(Table::Parts, &key, |out| write_part(out, at, &head, None))?;
            self.index_chunk(home, at)?;
        }
        Ok(true)
    }

    fn record(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let RecordRow::Live(record, spot) = read_record(row::record_key(key)?, value)? else {
            return Ok(());
        };
        self.grids.entry(spot.scope).and_modify(|scope| scope.records += 1);
        record::index_keys(&record.key, &record.place, spot)
            .try_for_each(|(table, key)| self.put(table, &key, |_| {}))
    }

    /// Builds the journal's indexes.
    fn journal(&mut self) -> Result<JournalState> {
        let saved = self.saved;
        let stored = saved.get(Table::Meta, meta::JOURNAL, meta::read_journal_state)?;
        let mut state = JournalState { bytes: 0, ..stored.clone().unwrap_or_default() };
        let (mut commit, is_long) = (None, saved_format(saved)?.has(Flag::LongHistory));
        saved.scan(Table::Journal, &Span::all(), |key, value| {
            self.salvage.step("building the indexes")?;
            let ((revision, number), mut entries) = (key::parse_journal(key)?, value);
            if number == 0 {
                let header;
                (header, entries) = journal::read_header(value)?;
                state.latest_time = state.latest_time.max(Some(header.latest_time));
                state.setback = state.setback.max(header.latest_time.abs_diff(header.time));
                if stored.is_none() && is_long {
                    // Nothing tells up to where notes were removed, so the feed must start again.
                    state.floor = revision;
                } else if stored.is_none() && commit.is_none() {
                    state.floor = revision.saturating_sub(1);
                }
                commit = Some((revision, header));
            }
            let is_kept =
                |header: &CommitHeader| revision > state.floor || is_long && header.recorded;
            let Some((_, header)) =
                commit.as_ref().filter(|(of, header)| *of == revision && is_kept(header))
            else {
                return self.salvage.file.delete(Table::Journal, key).map(|()| Step::Next);
            };
            let entries = journal::read_entries(entries)?;
            self.revision = self.revision.max(revision);
            state.bytes += row_cost(key, value);
            for (table, key) in journal::index_keys(revision, number, header, &entries) {
                state.bytes += row_cost(&key, &[]);
                self.put(table, &key, |_| {})?;
            }
            for entry in &entries {
                let Entry::Chunk { grid, values, .. } = *entry else { continue };
                self.last_grid = self.last_grid.max(grid);
                if !values.is_empty() && self.has_holes(Table::Settings) {
                    for patch in journal::read_chunk_delta(values)?.channels {
                        self.channels.note(grid, patch.number, patch.before.width());
                    }
                }
            }
            Ok(Step::Next)
        })?;
        Ok(state)
    }

    fn write_grids(&mut self, claimed: &BTreeMap<u32, Grid>) -> Result<()> {
        for Identity { number, host, template, .. } in
            self.grids.values().map(|grid| grid.identity.clone()).collect::<Vec<_>>()
        {
            if let Some(template) = template.and_then(|template| self.grids.get_mut(&template)) {
                template.instances += u64::from(host.is_none());
                template.sealed |= host.is_none();
                let inherited = template.chunks;
                self.count_chunks(number, inherited.cast_signed());
            }
        }
        for (number, mut grid) in std::mem::take(&mut self.grids) {
            // What was lost was not deleted, so a push must leave a remote's copy of it alone.
            let has_losses = claimed
                .get(&number)
                .is_none_or(|old| old.chunks > grid.chunks || old.records > grid.records);
            if has_losses {
                grid.partial = true;
                grid.known.clear();
            }
            self.last_grid = self.last_grid.max(number);
            self.put(Table::Grids, &key::grid(number), |out| write_grid(out, &grid))?;
            self.put(Table::GridIndex, &key::grid_by_key(&grid.identity.key), |out| {
                write_identity(out, &grid.identity)
            })?;
            grid.identity.host.map_or(Ok(()), |host| {
                self.put(Table::GridIndex, &key::hosted(host, number), |_| {})
            })?;
            self.restart_pyramid(number)?;
            self.salvage.report.chunks += grid.chunks;
            self.salvage.report.records += grid.records;
            if let Some(old) = claimed
                .get(&number)
                .filter(|old| old.chunks > grid.chunks || old.records > grid.records)
            {
                let counts = format_args!(
                    "it had {} chunks and {} records, and has {} and {}",
                    old.chunks, old.records, grid.chunks, grid.records
                );
                self.lose(Table::Grids, &key::grid(number), counts);
            }
        }
        Ok(())
    }

    /// Only its plan is kept, from which the store builds it again.
    fn restart_pyramid(&mut self, grid: u32) -> Result<()> {
        let key = pyramid::plan_key(grid);
        match unless_damaged(self.salvage.damaged.get(Table::Pyramid, &key, pyramid::read_plan))? {
            Some(Some(plan)) if saved_format(self.saved)?.has(Flag::Pyramid) => {
                let plan =
                    pyramid::Plan { inherits: false, stage: pyramid::Stage::Clearing, ..plan };
                self.put(Table::Pyramid, &key, |out| _ = pyramid::write_plan(out, &plan))
            }
            Some(None) => Ok(()),
            _ => {
                self.lose(Table::Pyramid, &key, "if it had a pyramid, that must be built again");
                Ok(())
            }
        }
    }

    fn write_meta(&mut self, journal: &JournalState) -> Result<()> {
        let (saved, file) = (self.saved, &mut self.salvage.file);
        saved.scan(Table::Meta, &Span::prefix(meta::DROPPED), |key, _| {
            file.delete(Table::Meta, key).map(|()| Step::Next)
        })?;
        file.delete(Table::Meta, meta::BACKUP)?;
        let ids =
            saved.get(Table::Meta, meta::IDS, Ids::read)?.map_or_else(Ids::fresh, Ids::renewed)?;
        let next_grid: u32 =
            saved.get(Table::Meta, meta::NEXT_GRID, meta::read_number)?.unwrap_or(0);
        let format = saved_format(saved)?.to_row();
        for (key, row) in [
            (meta::FORMAT, format.clone()),
            (meta::FORMAT_COPY, format),
            (meta::IDS, ids.to_row()),
            (meta::NEXT_GRID, meta::number(next_grid.max(self.last_grid.saturating_add(1)))),
        ] {
            file.put(Table::Meta, key, &row)?;
        }
        if self.has_holes(Table::Meta) && !self.salvage.lacks_commits {
            self.salvage.lose(Damage::general(
                Some(Table::Meta),
                "the retention, pins or host flags may be lost; set them again",
            ));
        }
        self.put(Table::Meta, meta::JOURNAL, |out| meta::write_journal_state(out, journal))
    }
}
