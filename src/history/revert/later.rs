//! What other commits have done since the ones that are taken back.

use std::collections::{BTreeSet, hash_map};

use foldhash::HashMap;

use super::agenda::{Agenda, Thing};
use crate::access::Snapshot;
use crate::error::Result;
use crate::format::journal::read_chunk_delta;
use crate::format::{Span, Table, key};
use crate::keys::{Coord, Position};
use crate::model::{ChunkDelta, Entry, Selection};
use crate::page::{PAGE_BYTES, position_of};
use crate::storage::Step;

/// What recorded commits that stay have written in one chunk.
#[derive(Default)]
pub(super) struct Spared {
    pub voxels: BTreeSet<Position>,
    pub state: bool,
    /// A commit's values were purged, so it may have written anything.
    pub all: bool,
    /// The commits after this one have been read.
    read_down_to: Option<u64>,
}

/// Remembers what it has read of the journal, for the length of one transaction.
#[derive(Default)]
pub(super) struct LaterEdits {
    spared: HashMap<(u32, Coord), Spared>,
    /// For each commit that was met, the row of each of its chunks.
    rows: HashMap<u64, HashMap<(u32, Coord), u32>>,
}

impl LaterEdits {
    /// Ask for each chunk with falling revisions.
    pub fn after(
        &mut self,
        now: &Snapshot,
        agenda: &Agenda,
        revision: u64,
        (grid, at): (u32, Coord),
    ) -> Result<&Spared> {
        let spared = self.spared.entry((grid, at)).or_default();
        let newest = spared.read_down_to.replace(revision).unwrap_or(u64::MAX);
        let [start, end] =
            [newest, revision].map(|revision| key::newest_first(&key::chunk(grid, at), revision));
        let mut commits = Vec::new();
        now.tables.scan(Table::JournalByChunk, &Span { start, end: Some(end) }, |key, _| {
            commits.push(key::parse_newest_first(Table::JournalByChunk, key)?);
            Ok(Step::Next)
        })?;
        for later in commits {
            let is_taken = agenda.revisions.contains(&later);
            if is_taken && agenda.filter.types.is_none() {
                continue;
            }
            let rows = match self.rows.entry(later) {
                hash_map::Entry::Occupied(known) => known.into_mut(),
                hash_map::Entry::Vacant(new) => new.insert(now.rows_of_chunks(later)?),
            };
            let Some(&row) = rows.get(&(grid, at)) else { continue };
            now.scan_journal(key::journal(later, row), later, |row| {
                spared.all |= row.header.purged;
                for entry in &row.entries {
                    if let Entry::Chunk { grid: of, at: here, values: values @ [_, ..], .. } =
                        *entry
                        && (of, here) == (grid, at)
                    {
                        let delta = read_chunk_delta(values)?;
                        let taken = is_taken.then(|| agenda.filter.selection(at, &delta)).flatten();
                        let stays = |position: &Position| {
                            !taken.as_ref().is_some_and(|taken| taken.contains(*position))
                        };
                        spared.voxels.extend(written(&delta, None).into_iter().filter(stays));
                        spared.state |= delta.state.is_some();
                    }
                }
                Ok(Step::Stop)
            })?;
        }
        Ok(spared)
    }
}

/// The voxels whose type, state or value in a channel an entry changed, in order.
pub(super) fn written(delta: &ChunkDelta, only: Option<&Selection>) -> BTreeSet<Position> {
    let mut positions =
        BTreeSet::from_iter(delta.voxel_edits(only).iter().map(|edit| edit.position));
    for patch in &delta.channels {
        let changed =
            (0..PAGE_BYTES).filter(|&index| patch.before.get(index) != patch.after.get(index));
        positions.extend(
            changed.map(position_of).filter(|&at| only.is_none_or(|only| only.contains(at))),
        );
    }
    positions
}

impl Snapshot {
    fn rows_of_chunks(&self, revision: u64) -> Result<HashMap<(u32, Coord), u32>> {
        let mut rows = HashMap::default();
        self.scan_journal(key::journal(revision, 0), revision, |row| {
            for entry in &row.entries {
                if let Entry::Chunk { grid, at, .. } = *entry {
                    rows.insert((grid, at), row.number);
                }
            }
            Ok(Step::Next)
        })?;
        Ok(rows)
    }

    /// Visits the entries of the commits after `revision` that are not taken back, while `go_on` says so.
    /// It is also told each one's revision, and whether that is recorded.
    pub(super) fn scan_others(
        &self,
        agenda: &Agenda,
        revision: u64,
        mut go_on: impl FnMut(u64, bool, &Entry<'_>) -> bool,
    ) -> Result<()> {
        self.scan_journal(key::journal(revision + 1, 0), u64::MAX, |row| {
            if agenda.revisions.contains(&row.revision) {
                return Ok(Step::SkipTo(key::journal(row.revision + 1, 0)));
            }
            let goes_on =
                row.entries.iter().all(|entry| go_on(row.revision, row.header.recorded, entry));
            Ok(if goes_on { Step::Next } else { Step::Stop })
        })
    }

    /// For each record and setting, the latest recorded commit after `revision` that changed it and stays.
    pub(super) fn recorded_after(
        &self,
        agenda: &Agenda,
        revision: u64,
    ) -> Result<HashMap<Thing, u64>> {
        let mut latest = HashMap::default();
        self.scan_others(agenda, revision, |later, is_recorded, entry| {
            if is_recorded && !matches!(entry, Entry::Chunk { .. }) {
                latest.extend(Thing::of(entry).map(|thing| (thing, later)));
            }
            true
        })?;
        Ok(latest)
    }

    /// Whether a commit that stays may have written voxels in a grid after `revision`. If so, a type that
    /// was named then may be in use: in a chunk, or in a value that an undo can bring back.
    pub(super) fn may_have_painted(
        &self,
        agenda: &Agenda,
        revision: u64,
        grid: u32,
    ) -> Result<bool> {
        let mut has_painted = self.journal_state()?.floor > revision;
        self.scan_others(agenda, revision, |_, _, entry| {
            has_painted |=
                matches!(*entry, Entry::Chunk { grid: of, derived: false, .. } if of == grid);
            !has_painted
        })?;
        Ok(has_painted)
    }
}
