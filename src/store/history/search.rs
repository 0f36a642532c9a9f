//! Finding the commits that a filter can match, newest first, without reading the others.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::format::{Span, Table, key};
use crate::keys::{Area, Coord, Position, split_voxel};
use crate::model::CommitHeader;
use crate::storage::Step;
use crate::store::{Scope, Snapshot};

const BATCH_REVISIONS: usize = 512;
/// A box with more chunks than this is searched through the journal itself, since each batch from
/// the index by chunk visits every chunk of the box that has a history.
const MAX_INDEXED_VOLUME: u128 = 1 << 18;

/// Which recorded edits to list, roll back or purge. Each part that is set narrows it.
///
/// ```
/// # use chunkvault::{Area, HistoryFilter, Store};
/// # let world = Store::in_memory()?.scope("")?;
/// let griefing = HistoryFilter::new().actor(13).area(&world, Area::around([0, 4, 0], 3));
/// # Ok::<(), chunkvault::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct HistoryFilter {
    actor: Option<u64>,
    cause: Option<String>,
    pub(crate) since: Option<i64>,
    until: Option<i64>,
    pub(crate) scope: Option<Scope>,
    area: Option<Area>,
    voxel: Option<[i64; 3]>,
}

impl HistoryFilter {
    /// Everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// By this actor.
    pub fn actor(mut self, actor: u64) -> Self {
        self.actor = Some(actor);
        self
    }

    /// With this cause.
    pub fn cause(mut self, cause: impl Into<String>) -> Self {
        self.cause = Some(cause.into());
        self
    }

    /// At or after this time, in UTC milliseconds.
    pub fn since(mut self, time: i64) -> Self {
        self.since = Some(time);
        self
    }

    /// At or before this time.
    pub fn until(mut self, time: i64) -> Self {
        self.until = Some(time);
        self
    }

    /// In this scope or a grid that it hosts.
    pub fn scope(self, scope: &Scope) -> Self {
        Self { scope: Some(scope.clone()), area: None, voxel: None, ..self }
    }

    /// In a box of chunks.
    pub fn area(self, scope: &Scope, area: Area) -> Self {
        Self { area: Some(area), ..self.scope(scope) }
    }

    /// Of one world voxel.
    pub fn voxel(self, scope: &Scope, at: [i64; 3]) -> Self {
        Self { voxel: Some(at), ..self.scope(scope) }
    }
}

pub(super) struct Search {
    filter: HistoryFilter,
    area: Option<Area>,
    pub position: Option<Position>,
    lowest: u64,
    /// The highest revision that has not been looked at.
    highest: Option<u64>,
    /// Oldest first.
    found: Vec<u64>,
}

impl Search {
    /// Searches the revisions up to `highest`.
    pub fn new(snapshot: &Snapshot, filter: &HistoryFilter, highest: u64) -> Result<Self> {
        filter.scope.iter().try_for_each(|scope| snapshot.reader(scope).map(drop))?;
        let voxel = filter.voxel.map(split_voxel).transpose()?;
        let state = snapshot.journal_state()?;
        let first_after =
            |time: i64| snapshot.bisect(state.floor + 1, |header| header.latest_time > time);
        let lowest = filter
            .since
            .map_or(Ok(state.floor + 1), |since| first_after(since.saturating_sub(1)))?;
        let end = filter
            .until
            .map(|until| first_after(until.saturating_add_unsigned(state.setback)))
            .transpose()?;
        Ok(Self {
            filter: filter.clone(),
            area: voxel.map(|(chunk, _)| Area::new(chunk, chunk)).or(filter.area),
            position: voxel.map(|(_, position)| position),
            lowest,
            highest: Some(highest.min(end.map_or(snapshot.revision(), |end| end - 1))),
            found: Vec::new(),
        })
    }

    /// The next recorded commit whose actor, cause and time match. It may have been purged.
    pub fn next(&mut self, snapshot: &Snapshot) -> Result<Option<(u64, CommitHeader)>> {
        loop {
            while let Some(revision) = self.found.pop() {
                let missing = || {
                    Table::Journal
                        .damage(format_args!("revision {revision} is indexed but missing"))
                };
                let header = snapshot.commit_header(revision)?.ok_or_else(missing)?;
                if self.matches(&header) {
                    return Ok(Some((revision, header)));
                }
            }
            let Some(highest) = self.highest.filter(|&highest| highest >= self.lowest) else {
                return Ok(None);
            };
            let area = self
                .filter
                .scope
                .as_ref()
                .zip(self.area)
                .filter(|(_, area)| area.volume() <= MAX_INDEXED_VOLUME);
            // With both, an actor's commits are fewer to read than all those of a whole box, unless
            // the box is one chunk.
            self.found = match (self.filter.actor, area) {
                (Some(actor), area) if area.is_none_or(|(_, area)| area.volume() > 1) => {
                    self.by_actor(snapshot, actor, highest)?
                }
                (_, Some((scope, area))) => self.by_area(snapshot, scope, area, highest)?,
                (_, None) => self.by_revision(snapshot, highest)?,
            };
            self.highest = self.found.first().and_then(|oldest| oldest.checked_sub(1));
        }
    }

    fn matches(&self, header: &CommitHeader) -> bool {
        let HistoryFilter { actor, cause, since, until, .. } = &self.filter;
        header.recorded
            && (actor.is_none() || *actor == header.actor)
            && (cause.is_none() || *cause == header.cause)
            && since.is_none_or(|since| header.time >= since)
            && until.is_none_or(|until| header.time <= until)
    }

    /// The scope of a chunk that the filter covers, unless it was dropped.
    pub fn scope_of(&self, snapshot: &Snapshot, grid: u32, at: Coord) -> Result<Option<Scope>> {
        match (&self.filter.scope, self.area) {
            (Some(scope), area) if scope.number() == grid => {
                Ok(area.is_none_or(|area| area.contains(at)).then(|| scope.clone()))
            }
            (_, Some(_)) => Ok(None),
            (wanted, None) => Ok(snapshot
                .scope_by_number(grid)?
                .filter(|found| wanted.is_none() || found.host() == wanted.as_ref())),
        }
    }

    fn by_actor(&self, snapshot: &Snapshot, actor: u64, highest: u64) -> Result<Vec<u64>> {
        let (actor, mut found) = (actor.to_be_bytes(), Vec::new());
        let span = Span::through(
            key::newest_first(&actor, highest),
            &key::newest_first(&actor, self.lowest),
        );
        snapshot.view.scan(Table::JournalByActor, &span, |key, _| {
            found.push(key::parse_newest_first(Table::JournalByActor, key)?);
            Ok(if found.len() < BATCH_REVISIONS { Step::Next } else { Step::Stop })
        })?;
        found.reverse();
        Ok(found)
    }

    fn by_area(
        &self,
        snapshot: &Snapshot,
        scope: &Scope,
        area: Area,
        highest: u64,
    ) -> Result<Vec<u64>> {
        let (table, mut newest, mut lowest) = (Table::JournalByChunk, BTreeSet::new(), self.lowest);
        snapshot.view.scan_area(table, &key::grid(scope.number()), area, &[], |at, key, row| {
            let (revision, chunk) = (
                row.and_then(|_| key::parse_newest_first(table, key))?,
                key::chunk(scope.number(), at),
            );
            if revision > highest {
                return Ok(Step::SkipTo(key::newest_first(&chunk, highest)));
            }
            if revision < lowest {
                return Ok(key::past(&chunk).map_or(Step::Stop, Step::SkipTo));
            }
            newest.insert(revision);
            if newest.len() > 16 * BATCH_REVISIONS {
                lowest = newest.pop_first().map_or(lowest, |dropped| dropped + 1);
            }
            Ok(Step::Next)
        })?;
        Ok(newest.into_iter().collect())
    }

    /// Reads ever wider windows below `highest`, since a crash or a run of folds leaves gaps.
    fn by_revision(&self, snapshot: &Snapshot, highest: u64) -> Result<Vec<u64>> {
        let (mut found, mut end, mut width) =
            (std::collections::VecDeque::new(), highest + 1, BATCH_REVISIONS as u64);
        while found.is_empty() && end > self.lowest {
            let start = end.saturating_sub(width).max(self.lowest);
            let span = Span { start: key::journal(start, 0), end: Some(key::journal(end, 0)) };
            snapshot.view.scan(Table::Journal, &span, |key, _| {
                let (revision, number) = key::parse_journal(key)?;
                if number > 0 {
                    return Ok(Step::SkipTo(key::journal(revision + 1, 0)));
                }
                found.push_back(revision);
                if found.len() > 128 * BATCH_REVISIONS {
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
