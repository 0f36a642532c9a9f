//! The journal entries that a rollback or an undo is to put back, found before any lock is taken.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::report::Reversal;
use super::{OnConflict, Revert};
use crate::error::{Error, Result};
use crate::format::key;
use crate::job::Job;
use crate::model::{Entry, ScopeEvent, Spot};
use crate::storage::Step;
use crate::store::history::search::Search;
use crate::store::{HistoryFilter, Snapshot};

const STAGE: &str = "finding the edits";

/// A chunk, a record or a setting, in a form that sorts chunks into storage order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Subject(pub [u8; 17]);

impl Subject {
    fn new(kind: u8, name: [u8; 16]) -> Self {
        let mut bytes = [kind; 17];
        bytes[1..].copy_from_slice(&name);
        Self(bytes)
    }

    fn named(kind: u8, name: &[u8]) -> Self {
        Self::new(kind, xxhash_rust::xxh3::xxh3_128(name).to_be_bytes())
    }

    fn is_chunk(self) -> bool {
        self.0[0] == 1
    }

    pub fn record(key: &str) -> Self {
        Self::named(2, key.as_bytes())
    }

    fn of(entry: &Entry<'_>) -> Option<Self> {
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
    pub subject: Subject,
    pub revision: u64,
    pub row: u32,
    pub index: u32,
    pub value_bytes: u32,
}

pub(super) struct Agenda {
    /// Keeps the entries from retention while the work lasts.
    pub past: Snapshot,
    /// Newest first, until they are [grouped](Self::group_by_subject).
    pub items: Vec<Item>,
    /// Says which voxels of each entry are wanted.
    pub filter: HistoryFilter,
    pub force: bool,
    takes_records: bool,
    records_left: HashSet<Subject>,
    /// What is known before anything is reverted.
    pub blank_report: Reversal,
}

impl Agenda {
    pub fn new(past: &Snapshot, request: &Revert) -> Self {
        Self {
            past: past.clone(),
            items: Vec::new(),
            filter: HistoryFilter::new(),
            force: request.on_conflict == OnConflict::Force,
            takes_records: request.takes_records,
            records_left: HashSet::default(),
            blank_report: Reversal::default(),
        }
    }

    pub fn of_rollback(mut self, filter: &HistoryFilter, job: &Job) -> Result<Self> {
        let past = &self.past.clone();
        let (mut search, floor_time) =
            (Search::new(past, filter, past.revision())?, past.journal_state()?.floor_time);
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
        let (past, mut has_records) = (&self.past.clone(), false);
        self.add_commit(revision, |entry| match *entry {
            Entry::Chunk { grid, at, derived: false, .. } => {
                Ok(search.scope_of(past, grid, at)?.is_some().into())
            }
            _ => {
                has_records |= matches!(entry, Entry::Record { values: [_, ..], .. });
                Ok(Choice::Ignore)
            }
        })?;
        let is_narrowed = search.filter.scope.is_some() || search.filter.types.is_some();
        if !has_records || is_narrowed && !past.wrote_within(search, revision, true)? {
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
            Ok(if takes_records && is_covered { Choice::Take } else { Choice::Leave })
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
            Entry::Setting { .. } if !takes_records => Ok(Choice::Ignore),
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
                if let (Choice::Leave, Entry::Record { key, .. }) = (choice, entry)
                    && self.records_left.insert(Subject::record(key))
                {
                    self.blank_report.leave_record(key);
                }
                if choice == Choice::Take
                    && let Some(subject) = Subject::of(entry)
                {
                    let value_bytes = u32::try_from(entry.values().len()).unwrap_or(u32::MAX);
                    self.items.push(Item {
                        subject,
                        revision,
                        row: row.number,
                        index,
                        value_bytes,
                    });
                }
            }
            Ok(Step::Next)
        })?;
        // A commit can write one record or setting more than once.
        if !self.items[first..].iter().all(|item| item.subject.is_chunk()) {
            self.items[first..].reverse();
        }
        Ok(())
    }

    /// Brings together all that happened to each subject, newest first. A run of whole subjects can
    /// then be reverted, or rehearsed, without the others.
    pub fn group_by_subject(&mut self) {
        self.items.sort_unstable_by_key(|item| {
            (item.subject, std::cmp::Reverse((item.revision, item.row, item.index)))
        });
    }

    /// Only for items that are grouped.
    pub fn has(&self, subject: Subject) -> bool {
        self.items.binary_search_by_key(&subject, |item| item.subject).is_ok()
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
