//! Finding the commits that a filter can match, newest first, without reading the others.
//!
//! The index by chunk has the whole answer for a place, but only once all of that place is read. The
//! journal gives the newest commits at once, but most may be elsewhere. Neither cost is known
//! beforehand, so the two take turns until the index is through.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::filter::HistoryFilter;
use super::place_index::PlaceIndex;
use crate::access::Snapshot;
use crate::error::Result;
use crate::format::journal::read_header;
use crate::format::{Span, Table, key};
use crate::keys::{Area, Coord, VoxelBox};
use crate::model::CommitHeader;
use crate::runtime::Scope;
use crate::storage::Step;

/// A turn at the journal. It takes a fraction of the time of a turn at the index.
const BATCH_REVISIONS: usize = 32;
const MAX_BATCH_REVISIONS: usize = 1 << 16;

pub(super) struct Search {
    pub filter: HistoryFilter,
    area: Option<Area>,
    /// The revisions that have not been looked at.
    left: std::ops::Range<u64>,
    /// Oldest first.
    found: Vec<u64>,
    by_place: Option<PlaceIndex>,
    /// For each grid that was met, its scope if the filter covers it.
    scopes: HashMap<u32, Option<Scope>>,
}

impl Search {
    /// Searches the revisions up to `highest`.
    pub fn new(snapshot: &Snapshot, filter: &HistoryFilter, highest: u64) -> Result<Self> {
        let (area, is_void) =
            match (filter.voxels.as_ref().map(VoxelBox::chunks).transpose()?, filter.area) {
                (Some(one), Some(other)) => one
                    .intersection(other)
                    .map_or((Some(one), true), |both| (Some(both), filter.is_void)),
                (one, other) => (one.or(other), filter.is_void),
            };
        let setback = snapshot.journal_state()?.setback;
        let first_after = |time: i64| snapshot.bisect(1, |header| header.latest_time > time);
        let lowest = filter.since.map_or(Ok(1), |since| first_after(since.saturating_sub(1)))?;
        let end = match filter.until {
            Some(until) => first_after(until.saturating_add_unsigned(setback))?,
            None => snapshot.revision() + 1,
        };
        let by_place = filter.scope.as_ref().map(|scope| PlaceIndex::new(snapshot, scope, area));
        Ok(Self {
            filter: filter.clone(),
            area,
            left: if is_void { 0..0 } else { lowest..end.min(highest.saturating_add(1)) },
            found: Vec::new(),
            by_place: by_place.transpose()?,
            scopes: HashMap::default(),
        })
    }

    /// Also finds the commits that changed only records there, which the index by chunk does not know.
    pub fn with_records(self) -> Self {
        Self { by_place: None, ..self }
    }

    /// The next recorded commit whose actor, cause and time match. It may have been purged, or
    /// have written elsewhere only.
    pub fn next(&mut self, snapshot: &Snapshot) -> Result<Option<(u64, CommitHeader)>> {
        loop {
            while let Some(revision) = self.found.pop() {
                let missing = || {
                    Table::Journal
                        .damage(format_args!("revision {revision} is indexed but missing"))
                };
                let header = snapshot.commit_header(revision)?.ok_or_else(missing)?;
                if self.filter.matches(&header) {
                    return Ok(Some((revision, header)));
                }
            }
            if self.left.is_empty() {
                return Ok(None);
            }
            self.found = self.next_batch(snapshot)?;
            self.left.end = self.found.first().copied().unwrap_or(0);
        }
    }

    /// Empty only at the end.
    fn next_batch(&mut self, snapshot: &Snapshot) -> Result<Vec<u64>> {
        if let (Some(scope), Some(area)) = (&self.filter.scope, self.area)
            && area.volume() == 1
            && self.by_place.is_some()
        {
            let chunk = key::chunk(scope.number(), area.min());
            return self.newest_under(snapshot, Table::JournalByChunk, &chunk);
        }
        let by_actors = self.filter.actors.as_deref();
        let plain = by_actors.map(|actors| self.newest_by(snapshot, actors)).transpose()?;
        // An actor with so few commits needs no other index.
        let is_last = plain.as_ref().is_some_and(|found| found.len() < BATCH_REVISIONS);
        if let Some(index) = self.by_place.as_mut().filter(|_| !is_last)
            && index.read_on(snapshot, &self.left)?
        {
            return Ok(index.newest(&self.left, BATCH_REVISIONS));
        }
        plain.map_or_else(|| self.newest_in_journal(snapshot), Ok)
    }

    /// The scope of a chunk that the filter covers, unless it was dropped.
    pub fn scope_of(&mut self, snapshot: &Snapshot, grid: u32, at: Coord) -> Result<Option<Scope>> {
        let wanted = self.filter.scope.as_ref();
        if let Some(area) = self.area {
            return Ok(wanted.filter(|scope| scope.number() == grid && area.contains(at)).cloned());
        }
        if let Some(known) = self.scopes.get(&grid) {
            return Ok(known.clone());
        }
        let is_covered = |found: &Scope| {
            wanted.is_none_or(|wanted| wanted == found || Some(wanted) == found.host())
        };
        let scope = snapshot.scope_by_number(grid)?.filter(is_covered);
        self.scopes.insert(grid, scope.clone());
        Ok(scope)
    }

    fn newest_by(&self, snapshot: &Snapshot, actors: &[u64]) -> Result<Vec<u64>> {
        let mut found = Vec::new();
        for actor in actors {
            found.extend(self.newest_under(
                snapshot,
                Table::JournalByActor,
                &actor.to_be_bytes(),
            )?);
        }
        found.sort_unstable();
        // Below these, an actor may have commits that were not read.
        Ok(found.split_off(found.len().saturating_sub(BATCH_REVISIONS)))
    }

    fn newest_under(&self, snapshot: &Snapshot, index: Table, prefix: &[u8]) -> Result<Vec<u64>> {
        let [newest, oldest] = [self.left.end - 1, self.left.start]
            .map(|revision| key::newest_first(prefix, revision));
        let mut found = Vec::new();
        snapshot.tables.scan(index, &Span::through(newest, &oldest), |key, _| {
            found.push(key::parse_newest_first(index, key)?);
            Ok(if found.len() < BATCH_REVISIONS { Step::Next } else { Step::Stop })
        })?;
        found.reverse();
        Ok(found)
    }

    /// Reads ever wider windows, since a crash, retention or a run of folds leaves gaps. Beside the
    /// index it takes any commit, so that a long run of others does not keep the index waiting.
    fn newest_in_journal(&self, snapshot: &Snapshot) -> Result<Vec<u64>> {
        let (mut found, mut end, mut width) =
            (VecDeque::new(), self.left.end, BATCH_REVISIONS as u64);
        while found.is_empty() && end > self.left.start {
            let start = end.saturating_sub(width).max(self.left.start);
            let span = Span { start: key::journal(start, 0), end: Some(key::journal(end, 0)) };
            snapshot.tables.scan(Table::Journal, &span, |key, row| {
                let (revision, number) = key::parse_journal(key)?;
                if number > 0 {
                    return Ok(Step::SkipTo(key::journal(revision + 1, 0)));
                }
                if self.by_place.is_some() || self.filter.matches(&read_header(row)?.0) {
                    found.push_back(revision);
                }
                if found.len() > MAX_BATCH_REVISIONS {
                    found.pop_front();
                }
                Ok(Step::Next)
            })?;
            (end, width) = (start, width.saturating_mul(2));
        }
        Ok(found.into())
    }
}

impl Snapshot {
    /// The lowest revision from `low` on from which every commit is `late`.
    fn bisect(&self, mut low: u64, late: impl Fn(&CommitHeader) -> bool) -> Result<u64> {
        let mut high = self.revision() + 1;
        while low < high {
            let middle = low.midpoint(high);
            match self.commit_from(middle)? {
                Some((revision, header)) if !late(&header) => low = revision + 1,
                _ => high = middle,
            }
        }
        Ok(low)
    }
}
