//! The report that the imports of all formats give.

use super::replacing::{Commits, Replaced};
use crate::error::Error;

const MAX_LISTED_UNREADABLE: usize = 10_000;

/// What an import did, or in a dry run would do.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Imported<Details> {
    /// The keys of the scopes that it went into.
    pub scopes: Vec<String>,
    /// Chunks that now have what the source gives for them.
    pub chunks: u64,
    /// Records that do. Minecraft's entities and Luanti's objects are records.
    pub records: u64,
    /// What was there before, and is now changed or gone.
    pub replaced: Replaced,
    /// The recorded commits. [Undoing](crate::Store::undo) them together brings back all that was
    /// replaced.
    pub revisions: Vec<u64>,
    /// What was changed or guessed on the way, in sentences for people.
    pub notes: Vec<String>,
    /// What was not understood or not read, in sentences for people.
    pub warnings: Vec<String>,
    /// How many parts of the source were damaged or refused. All else was imported.
    pub unreadable_count: u64,
    /// The first 10,000 of them, each with its place in the source.
    pub unreadable: Vec<Error>,
    /// What only this format has to report.
    pub details: Details,
}

impl<Details> Imported<Details> {
    #[cfg_attr(not(any(feature = "anvil", feature = "json", feature = "luanti")), allow(dead_code))]
    pub(super) fn note_unreadable(&mut self, fault: Error) {
        self.unreadable_count += 1;
        if self.unreadable.len() < MAX_LISTED_UNREADABLE {
            self.unreadable.push(fault);
        }
    }

    /// Adds what these commits replaced.
    pub(super) fn add_commits(&mut self, commits: Commits<'_>) {
        self.replaced.absorb(commits.replaced);
        self.revisions.extend(commits.recorded);
    }

    /// Adds the report of a later part of the import, whose sentences get `start` before them.
    /// Returns that part's details.
    #[cfg(feature = "anvil")]
    pub(super) fn absorb(&mut self, later: Self, start: &str) -> Details {
        self.scopes.extend(later.scopes);
        self.chunks += later.chunks;
        self.records += later.records;
        self.replaced.absorb(later.replaced);
        self.revisions.extend(later.revisions);
        self.notes.extend(later.notes.iter().map(|note| format!("{start}{note}")));
        self.warnings.extend(later.warnings.iter().map(|warning| format!("{start}{warning}")));
        self.unreadable_count += later.unreadable_count;
        self.unreadable.extend(later.unreadable);
        self.unreadable.truncate(MAX_LISTED_UNREADABLE);
        later.details
    }
}
