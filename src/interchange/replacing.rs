//! What every import does about data that is there already: count it, and record it.

use std::fmt::Debug;

use crate::error::{Error, Result};
use crate::importing::ImportOptions;
use crate::runtime::Scope;
use crate::{Intent, Run, Store, Transaction};

/// What an import changed or deleted of the data that was there before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Replaced {
    /// Chunks.
    pub chunks: u64,
    /// Records.
    pub records: u64,
    /// Settings and palette entries.
    pub settings: u64,
}

impl Replaced {
    /// Whether nothing was replaced.
    pub fn is_empty(&self) -> bool {
        self.chunks + self.records + self.settings == 0
    }

    /// Adds what a later part of the same import replaced.
    pub(super) fn absorb(&mut self, later: Self) {
        self.chunks += later.chunks;
        self.records += later.records;
        self.settings += later.settings;
    }
}

/// What one transaction replaces.
#[derive(Default)]
pub(super) struct Tally {
    pub replaced: Replaced,
    /// It goes on with what a recorded commit began, so the two must be undone together.
    pub continues_recorded: bool,
}

/// Makes the commits of one import.
pub(super) struct Commits<'a> {
    pub store: &'a Store,
    pub run: Run,
    intent: Intent,
    /// The intent of a commit that replaces something.
    replacing: Intent,
    /// Ascending.
    own_revisions: Vec<u64>,
    /// A revision at which the scope had no chunks, less the count of our commits until then.
    #[cfg_attr(not(feature = "anvil"), allow(dead_code))]
    empty_at: Option<u64>,
    pub replaced: Replaced,
    /// Those of our commits that can be undone.
    pub recorded: Vec<u64>,
}

impl<'a> Commits<'a> {
    /// For whole chunks. Only what replaces something is recorded, so that an import into empty land
    /// stays fast.
    #[cfg(any(feature = "anvil", feature = "json", feature = "luanti"))]
    pub fn of_chunks(store: &'a Store, options: &ImportOptions, run: Run) -> Self {
        if let Some(intent) = &options.intent {
            return Self::with_intent(store, run, intent);
        }
        let replacing = Intent::imported().recorded(true).cause("import");
        Self { replacing, ..Self::with_intent(store, run, &Intent::imported()) }
    }

    /// For a build that someone places. It is an edit, so that no prune takes it for terrain.
    #[cfg(any(feature = "schematic", feature = "vox"))]
    pub fn of_paste(store: &'a Store, options: &ImportOptions, run: Run, cause: &str) -> Self {
        let edit = Intent::edit().cause(cause);
        Self::with_intent(store, run, options.intent.as_ref().unwrap_or(&edit))
    }

    /// Every commit has this intent, whatever it replaces.
    fn with_intent(store: &'a Store, run: Run, intent: &Intent) -> Self {
        Self {
            store,
            run,
            intent: intent.clone(),
            replacing: intent.clone(),
            own_revisions: Vec::new(),
            empty_at: None,
            replaced: Replaced::default(),
            recorded: Vec::new(),
        }
    }

    /// The commits that changed anything, ascending.
    #[cfg(feature = "json")]
    pub fn own_revisions(&self) -> &[u64] {
        &self.own_revisions
    }

    #[cfg(feature = "anvil")]
    pub fn note_if_empty(&mut self, scope: &crate::Scope) -> Result<()> {
        let snapshot = self.store.snapshot()?;
        let is_empty = snapshot.heads(scope, crate::Area::ALL).next().is_none();
        self.empty_at = is_empty.then(|| snapshot.revision() - self.own_revisions.len() as u64);
        Ok(())
    }

    /// Where the scope was empty and nobody else has written, there is nothing to look for.
    #[cfg(feature = "anvil")]
    pub fn has_only_our_chunks(&self, tx: &Transaction<'_>) -> bool {
        self.empty_at.is_some_and(|at| tx.revision() == at + self.own_revisions.len() as u64 + 1)
    }

    /// `work` runs a second time, now recorded, if the first shows that it replaces something.
    pub fn write<T>(
        &mut self,
        work: impl Fn(&Self, &mut Transaction<'_>, &mut Tally) -> Result<T>,
    ) -> Result<T> {
        let mut intent = &self.intent;
        loop {
            let (mut tally, mut must_record) = (Tally::default(), false);
            let attempt = |tx: &mut Transaction<'_>| {
                let value = work(self, tx, &mut tally)?;
                must_record = self.run == Run::Apply
                    && *intent != self.replacing
                    && (tally.continues_recorded || !tally.replaced.is_empty());
                if must_record { Err(Error::aborted("it must be recorded")) } else { Ok(value) }
            };
            let outcome = match self.run {
                Run::Dry => self.store.rehearse(intent, attempt).map(|done| (None, done)),
                Run::Apply => self.store.write_as(intent, attempt).map(|commit| {
                    (commit.changed().then(|| commit.revision()), commit.into_value())
                }),
            };
            if must_record {
                intent = &self.replacing;
                continue;
            }
            let (revision, value) = outcome?;
            self.own_revisions.extend(revision);
            self.recorded.extend(revision.filter(|_| intent.recorded));
            self.replaced.absorb(tally.replaced);
            return Ok(value);
        }
    }
}

/// An empty store for a dry run, if the real one lacks the scope: a dry run must not make it.
#[cfg(any(feature = "anvil", feature = "luanti", feature = "vox"))]
pub(super) fn stand_in(store: &Store, scope_key: &str, run: Run) -> Result<Option<Store>> {
    let is_needed = run == Run::Dry && store.snapshot()?.find_scope(scope_key)?.is_none();
    is_needed.then(Store::in_memory).transpose()
}

/// The record keys that an import has met, as digests, which take a fraction of the room.
#[cfg(any(feature = "anvil", feature = "json"))]
#[derive(Default)]
pub(super) struct KeySet(foldhash::HashSet<u128>);

#[cfg(any(feature = "anvil", feature = "json"))]
impl KeySet {
    pub fn insert(&mut self, key: &str) {
        self.0.insert(xxhash_rust::xxh3::xxh3_128(key.as_bytes()));
    }

    pub fn contains(&self, key: &str) -> bool {
        self.0.contains(&xxhash_rust::xxh3::xxh3_128(key.as_bytes()))
    }
}

#[cfg(any(feature = "anvil", feature = "luanti"))]
/// Sets a setting, and counts it if that replaces another value.
pub(super) fn set_setting(
    commits: &mut Commits<'_>,
    scope: &Scope,
    name: &str,
    value: Option<&[u8]>,
) -> Result<()> {
    commits.write(|_, tx, tally| {
        let old = tx.snapshot().setting(scope, name)?;
        tally.replaced.settings += u64::from(old.is_some() && old.as_deref() != value);
        tx.set_setting(scope, name, value)
    })
}
