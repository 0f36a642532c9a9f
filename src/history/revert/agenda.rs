//! The journal entries that a rollback or an undo is to put back, found before any lock is taken.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use super::report::Reversal;
use super::{OnConflict, Revert};
use crate::access::Snapshot;
use crate::commit::changes::Address;
use crate::error::{Error, Result};
use crate::format::{Table, key};
use crate::history::actors::is_actors_name;
use crate::history::filter::HistoryFilter;
use crate::history::search::Search;
use crate::job::Job;
use crate::model::{Entry, ScopeEvent, Spot};
use crate::storage::Step;

const STAGE: &str = "finding the edits";

/// A chunk, a record or a setting, in a form that sorts chunks into storage order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Thing(pub [u8; 17]);

impl Thing {
    fn new(kind: u8, name: [u8; 16]) -> Self {
        let mut bytes = [kind; 17];
        bytes[1..].copy_from_slice(&name);
        Self(bytes)
    }

    fn named(kind: u8, name: &[u8]) -> Self {
        Self::new(kind, xxhash_rust::xxh3::xxh3_128(name).to_be_bytes())
    }

    pub fn is_chunk(self) -> bool {
        self.0[0] == 1
    }

    pub fn address(self) -> Option<Address> {
        key::parse_chunk(Table::Parts, &self.0[1..]).ok().filter(|_| self.is_chunk())
    }

    pub fn is_record(self) -> bool {
        self.0[0] == 2
    }

    /// Stands for a set of records, of which this is the first, that go back in one step. Those come last.
    pub fn as_set(mut self) -> Self {
        self.0[0] = 3;
        self
    }

    pub fn record(key: &str) -> Self {
        Self::named(2, key.as_bytes())
    }

    pub fn of(entry: &Entry<'_>) -> Option<Self> {
        match *entry {
            Entry::Setting { grid, name, .. } => Some(Self::named(0, &key::setting(grid, name))),
            Entry::Chunk { grid, at, .. } => {
                key::chunk(grid, at).first_chunk().map(|key| Self::new(1, *key))
            }
            Entry::Record { key, .. } => Some(Self::record(key)),
            Entry::Scope { .. } => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Take,
    /// A record that is not put back, and is reported.
    Leave,
    /// As `Leave`, but its items follow those of the commit's other records.
    ItemsOnly,
    Ignore,
}

impl From<bool> for Choice {
    fn from(is_wanted: bool) -> Self {
        if is_wanted { Self::Take } else { Self::Ignore }
    }
}

/// Where an entry is.
#[derive(Clone, Copy)]
pub(super) struct Item {
    pub thing: Thing,
    pub revision: u64,
    pub row: u32,
    pub index: u32,
    pub value_bytes: u32,
    pub is_items_only: bool,
}

pub(super) struct Agenda {
    /// Keeps the entries from retention while the work lasts.
    pub past: Snapshot,
    /// Newest first, until they are [grouped](Self::group_by_thing).
    pub items: Vec<Item>,
    /// Says which voxels of each entry are wanted.
    pub filter: HistoryFilter,
    pub on_conflict: OnConflict,
    /// The commits that the items are from.
    pub revisions: HashSet<u64>,
    /// The records that they are about.
    pub records: HashSet<Thing>,
    /// Other records that hold an item which one of those had.
    pub bystanders: Vec<String>,
    /// For each record and setting, the latest recorded commit that changed it and is not taken back.
    /// Only [`OnConflict::ForceUnrecorded`] needs it.
    pub recorded_later: HashMap<Thing, u64>,
    takes_records: bool,
    records_left: HashSet<Thing>,
    /// What is known before anything is reverted.
    pub blank_report: Reversal,
}

impl Agenda {
    pub fn new(past: &Snapshot, request: &Revert) -> Self {
        Self {
            past: past.clone(),
            items: Vec::new(),
            filter: HistoryFilter::new(),
            on_conflict: request.on_conflict,
            revisions: HashSet::default(),
            records: HashSet::default(),
            bystanders: Vec::new(),
            recorded_later: HashMap::default(),
            takes_records: request.takes_records,
            records_left: HashSet::default(),
            blank_report: Reversal::default(),
        }
    }

    pub fn of_rollback(mut self, filter: &HistoryFilter, job: &Job) -> Result<Self> {
        let past = &self.past.clone();
        let (mut search, floor_time) =
            (Search::new(past, filter, past.revision())?, past.journal_state()?.floor_time);
        // Without an actor this reads all of the time window, which a mere list of what is left is not worth.
        if filter.types.is_none() && (self.takes_records || filter.actors.is_some()) {
            search = search.with_records();
        }
        self.filter = filter.clone();
        self.blank_report.reaches_past_journal =
            floor_time.is_some_and(|floor| filter.since.is_none_or(|since| since <= floor));
        while let Some((revision, header)) = search.next(past)? {
            job.step(STAGE, self.items.len() as u64, 0)?;
            match header.purged {
                true => {
                    self.blank_report.purged_commits +=
                        u64::from(past.wrote_within(&mut search, revision, false)?)
                }
                false => self.add_matching_commit(revision, &mut search)?,
            }
        }
        Ok(self)
    }

    fn add_matching_commit(&mut self, revision: u64, search: &mut Search) -> Result<()> {
        let (past, mut has_records, mut has_match) = (&self.past.clone(), false, false);
        self.add_commit(revision, |entry| match *entry {
            Entry::Chunk { grid, at, derived: false, .. } => {
                Ok(search.scope_of(past, grid, at)?.is_some().into())
            }
            _ => {
                has_records |= matches!(entry, Entry::Record { values: [_, ..], .. });
                has_match = has_match || search.takes_record(past, entry)?;
                Ok(Choice::Ignore)
            }
        })?;
        if !has_records || !has_match && !past.wrote_within(search, revision, true)? {
            return Ok(());
        }
        let takes_records = self.takes_records;
        self.add_commit(revision, |entry| {
            let Entry::Record { from, to, values: [_, ..], .. } = *entry else {
                return Ok(Choice::Ignore);
            };
            let mut is_covered = search.filter.scope.is_none();
            for Spot { chunk, .. } in from.into_iter().chain(to) {
                is_covered |= chunk.map_or(Ok(true), |(grid, at)| {
                    search.scope_of(past, grid, at).map(|found| found.is_some())
                })?;
            }
            Ok(match (takes_records, is_covered) {
                (true, true) => Choice::Take,
                (true, false) => Choice::ItemsOnly,
                (false, _) => Choice::Leave,
            })
        })
    }

    pub fn of_undo(mut self, revisions: &BTreeSet<u64>, job: &Job) -> Result<Self> {
        for &revision in revisions.iter().rev() {
            job.step(STAGE, self.items.len() as u64, 0)?;
            self.add_undone_commit(revision).map_err(|error| {
                error.within(format_args!("revision {revision} cannot be undone"))
            })?;
        }
        Ok(self)
    }

    fn add_undone_commit(&mut self, revision: u64) -> Result<()> {
        match self.past.commit_header(revision)? {
            // That of a transaction which changed nothing.
            None if revision == 0 => return Ok(()),
            None if self.past.left_no_history(revision)? => return Ok(()),
            None => return Err(Error::not_found("it is not in the journal")),
            Some(header) if header.purged => {
                return Err(Error::not_found("its values were purged"));
            }
            Some(header) if !header.recorded && self.past.is_derived_only(revision)? => {
                return Ok(());
            }
            Some(header) if !header.recorded => {
                return Err(Error::not_found("it was not recorded"));
            }
            Some(_) => {}
        }
        let takes_records = self.takes_records;
        self.add_commit(revision, |entry| match *entry {
            Entry::Scope { key, event, .. } if event != ScopeEvent::Created => {
                Err(Error::invalid(format_args!("it changed or dropped the scope {key:?}")))
            }
            Entry::Record { values: [_, ..], .. } if !takes_records => Ok(Choice::Leave),
            Entry::Setting { name, .. } if !takes_records || is_actors_name(name) => {
                Ok(Choice::Ignore)
            }
            _ => Ok((!entry.values().is_empty()).into()),
        })
    }

    fn add_commit(
        &mut self,
        revision: u64,
        mut choose: impl FnMut(&Entry<'_>) -> Result<Choice>,
    ) -> Result<()> {
        let first = self.items.len();
        self.past.scan_journal(key::journal(revision, 0), revision, |row| {
            for (index, entry) in (0..).zip(&row.entries) {
                let choice = choose(entry)?;
                if let (Choice::Leave | Choice::ItemsOnly, Entry::Record { key, .. }) =
                    (choice, entry)
                    && self.records_left.insert(Thing::record(key))
                {
                    self.blank_report.leave_record(key);
                }
                if matches!(choice, Choice::Take | Choice::ItemsOnly)
                    && let Some(thing) = Thing::of(entry)
                {
                    let value_bytes = u32::try_from(entry.values().len()).unwrap_or(u32::MAX);
                    self.items.push(Item {
                        thing,
                        revision,
                        row: row.number,
                        index,
                        value_bytes,
                        is_items_only: choice == Choice::ItemsOnly,
                    });
                    self.records.extend(thing.is_record().then_some(thing));
                }
            }
            Ok(Step::Next)
        })?;
        self.revisions.extend((self.items.len() > first).then_some(revision));
        // A commit can write one record or setting more than once.
        if !self.items[first..].iter().all(|item| item.thing.is_chunk()) {
            self.items[first..].reverse();
        }
        Ok(())
    }

    /// Brings together all that happened to each thing, newest first. A run of whole things can
    /// then be reverted, or rehearsed, without the others.
    pub fn group_by_thing(&mut self) {
        self.items.sort_unstable_by_key(|item| {
            (item.thing, std::cmp::Reverse((item.revision, item.row, item.index)))
        });
    }

    /// Hands out the entry of each item. `items` are some of the agenda's own.
    pub fn read(
        &self,
        items: &[Item],
        mut take: impl FnMut(&Item, &Entry<'_>) -> Result<()>,
    ) -> Result<()> {
        for of_row in items.chunk_by(|a, b| (a.revision, a.row) == (b.revision, b.row)) {
            let Item { revision, row, .. } = of_row[0];
            self.past.scan_journal(key::journal(revision, row), revision, |row| {
                for item in of_row {
                    row.entries
                        .get(item.index as usize)
                        .map_or(Ok(()), |entry| take(item, entry))?;
                }
                Ok(Step::Stop)
            })?;
        }
        Ok(())
    }
}

impl Snapshot {
    fn is_derived_only(&self, revision: u64) -> Result<bool> {
        let mut is_derived = true;
        self.scan_journal(key::journal(revision, 0), revision, |row| {
            is_derived =
                row.entries.iter().all(|entry| matches!(entry, Entry::Chunk { derived: true, .. }));
            Ok(if is_derived { Step::Next } else { Step::Stop })
        })?;
        Ok(is_derived)
    }

    /// Whether a revision that the journal lacks is a commit with nothing to undo, such as a fold,
    /// and not one that retention or a crash took, or that is still to come.
    fn left_no_history(&self, revision: u64) -> Result<bool> {
        let is_after_oldest = self.commit_from(0)?.is_some_and(|(oldest, _)| oldest < revision);
        let is_covered = revision > self.journal_state()?.floor || is_after_oldest;
        Ok(is_covered && revision <= self.revision() && !self.was_lost(revision)?)
    }
}
