//! A transaction's life: what it gathers, and how that becomes a commit.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::receipt::Commit;
use super::snapshot::Snapshot;
use crate::chunks::draft::Draft;
use crate::error::{Error, ErrorKind, Result};
use crate::format::journal::{CommitRows, index_keys, read_entries, read_header};
use crate::format::{Flag, FlagGuards, Format, Key, Table, Writer, grid, host_flag, key, meta};
use crate::history::journal::row_cost;
use crate::keys::Coord;
use crate::limits::check_limit;
use crate::model::{CommitHeader, Grid, Intent, JournalState, Origin};
use crate::runtime::Scope;
use crate::runtime::cache::Address;
use crate::runtime::turns::Turn;
use crate::storage::Tables;
use crate::views::registry::News;

/// Past this many, the ledger forgets its grids and reads them again as they are needed.
const MAX_REMEMBERED_GRIDS: usize = 1024;
const PAGES_WORTH_A_WORKER: usize = 32;
/// Parking looks at every draft, so it waits until they have grown by this much each.
const BYTES_WORTH_PARKING: usize = 64;
/// A draft's place in a table that doubles as it grows, and the rows that its commit will add.
const DRAFT_BYTES: usize = 768;

/// The committed state that every transaction needs, kept so that none has to ask the disk for it.
#[derive(Default)]
pub(crate) struct Ledger {
    journal: JournalState,
    format: Format,
    grids: HashMap<u32, Grid>,
    pub scopes: HashMap<String, Scope>,
}

impl Ledger {
    pub fn read(tables: &Tables) -> Result<Self> {
        Ok(Self {
            journal: tables.required(meta::JOURNAL, meta::read_journal_state)?,
            format: tables.required(meta::FORMAT, Format::read)?,
            grids: HashMap::default(),
            scopes: HashMap::default(),
        })
    }

    pub fn remember_scope(&mut self, scope: &Scope) {
        self.scopes.insert(scope.key().into(), scope.clone());
    }
}

/// The reads and writes of one call to [`Store::write`](crate::Store::write), or those from
/// [`Store::begin`](crate::Store::begin) to [`commit`](Self::commit).
///
/// A write that fails with `Conflict` or `Fenced` has changed nothing, and the transaction may go
/// on. After any other failure it cannot commit, even if the error is ignored.
///
/// Any write can fail with `OverLimit`, with `ReadOnly` in a sealed scope, with `NotPulled` in an
/// [unknown](crate::Cell::Unknown) cell, with `IdClash` if it makes a place whose id another has, and
/// as a [`Snapshot`]'s reads can.
#[must_use = "it changes nothing unless it is committed"]
pub struct Transaction<'a> {
    /// It comes first, so that the next transaction need not wait while the rest is freed.
    pub(crate) ledger: Turn<Ledger>,
    /// The store as the transaction found it, and above that the rows that it has written. The
    /// rows of `parts` and `grids` are written late, by `flush`.
    pub(crate) snapshot: Snapshot,
    pub(crate) intent: Cow<'a, Intent>,
    pub(crate) header: CommitHeader,
    pub(crate) drafts: IndexMap<Address, Draft, RandomState>,
    /// The grids that it has changed; `None` for one that it has dropped.
    pub(crate) grids: HashMap<u32, Option<Grid>>,
    /// The drafts and the grids whose rows `flush` is still to write.
    pub(crate) stale_drafts: Vec<Address>,
    stale_grids: BTreeSet<u32>,
    /// Handles that must die with the transaction if it fails.
    pub(crate) created: Vec<Scope>,
    /// For the views, besides what the drafts say.
    pub(crate) news: Vec<(Address, News)>,
    marked_pyramids: Vec<u32>,
    pub(crate) journal: CommitRows,
    pub(crate) journal_state: JournalState,
    format: Option<Format>,
    /// Pages and blobs, before they are packed.
    pub(crate) written_bytes: usize,
    /// What the drafts hold in memory, and what they held when they were last parked.
    pub(crate) draft_bytes: usize,
    parked_bytes: usize,
    pub(crate) row: Writer,
    /// The chunks whose revisions the host has [vouched for](Self::require).
    pub(crate) required: HashSet<Address>,
    /// See [`bringing_in`](Self::bringing_in).
    pub(crate) is_bringing_in: bool,
    pub(crate) skipped: IndexSet<(Scope, Coord), RandomState>,
    failure: Option<Error>,
}

impl<'a> Transaction<'a> {
    pub(crate) fn begin(
        snapshot: Snapshot,
        mut ledger: Turn<Ledger>,
        intent: Cow<'a, Intent>,
    ) -> Result<Self> {
        check_limit!(MAX_KEY_BYTES, "the cause", intent.cause.as_deref().map_or(0, str::len))?;
        if ledger.grids.len().max(ledger.scopes.len()) > MAX_REMEMBERED_GRIDS {
            ledger.grids.clear();
            ledger.scopes.clear();
        }
        let time = snapshot.core.now();
        let header = CommitHeader {
            time,
            latest_time: ledger.journal.latest_time.map_or(time, |latest| latest.max(time)),
            actor: intent.actor,
            cause: intent.cause.clone(),
            recorded: intent.recorded,
            purged: false,
        };
        Ok(Self {
            journal: CommitRows::new(&header),
            journal_state: ledger.journal.clone(),
            snapshot,
            ledger,
            intent,
            header,
            drafts: IndexMap::default(),
            grids: HashMap::default(),
            stale_drafts: Vec::new(),
            stale_grids: BTreeSet::new(),
            created: Vec::new(),
            news: Vec::new(),
            marked_pyramids: Vec::new(),
            format: None,
            written_bytes: 0,
            draft_bytes: 0,
            parked_bytes: 0,
            row: Writer::default(),
            required: HashSet::default(),
            is_bringing_in: false,
            skipped: IndexSet::default(),
            failure: None,
        })
    }

    /// The revision that the commit will have, if it changes anything.
    pub fn revision(&self) -> u64 {
        self.snapshot.revision() + 1
    }

    /// The store with this transaction's writes so far, for the reads that a transaction does not
    /// have itself. Later writes do not show in it.
    pub fn snapshot(&mut self) -> Snapshot {
        self.flush();
        Snapshot {
            cached: self.snapshot.cached && !self.snapshot.tables.has_staged(),
            ..self.snapshot.clone()
        }
    }

    /// Sets a format flag of the host's own, to keep the host's older builds away from blobs that
    /// they would misread. Set it in the commit that first writes such a blob. It is never cleared.
    ///
    /// # Errors
    /// `FlagNotAllowed` unless [`Options::host_flag`](crate::Options::host_flag) declared it.
    pub fn set_host_flag(&mut self, name: &str, guards: FlagGuards) -> Result<()> {
        self.attempt(|tx| {
            check_limit!(MAX_KEY_BYTES, "the flag's name", name.len())?;
            tx.set_named_flag(&host_flag(name), guards)
        })
    }

    pub(crate) fn has_flag(&self, flag: Flag) -> bool {
        self.format.as_ref().unwrap_or(&self.ledger.format).has(flag)
    }

    /// Whether the flag is set, or this program may set it.
    pub(crate) fn may_use(&self, flag: Flag) -> bool {
        self.has_flag(flag) || self.snapshot.core.options.flags.allows(flag)
    }

    pub(crate) fn set_flag(&mut self, flag: Flag) -> Result<()> {
        self.set_named_flag(flag.name(), flag.guards())
    }

    fn set_named_flag(&mut self, flag: &str, guards: FlagGuards) -> Result<()> {
        if self.format.as_mut().unwrap_or(&mut self.ledger.format).flags_mut(guards).contains(flag)
        {
            return Ok(());
        }
        self.snapshot.core.options.flags.allow_setting(flag)?;
        let format = self.format.get_or_insert_with(|| self.ledger.format.clone());
        format.flags_mut(guards).insert(flag.into());
        for key in [meta::FORMAT, meta::FORMAT_COPY] {
            self.snapshot.tables.staged().put(Table::Meta, key, &format.to_row());
        }
        Ok(())
    }

    /// Runs a public write. One that fails half done must keep the transaction from committing.
    #[inline]
    pub(crate) fn attempt<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.ledger.note_this_thread();
        let outcome = write(self).and_then(|value| self.check_size().map(|()| value));
        if let Err(error) = &outcome
            && !matches!(error.kind(), ErrorKind::Conflict | ErrorKind::Fenced)
        {
            self.failure.get_or_insert_with(|| error.clone());
        }
        outcome
    }

    #[inline]
    fn check_size(&mut self) -> Result<()> {
        let room =
            self.snapshot.core.options.draft_bytes().max(self.drafts.len() * BYTES_WORTH_PARKING);
        if self.draft_bytes > self.parked_bytes + room {
            self.park_drafts();
            self.parked_bytes = self.draft_bytes;
        }
        let rows = self.snapshot.tables.staged();
        let drafts = self.draft_bytes + self.drafts.len() * DRAFT_BYTES;
        let held = rows.bytes() + drafts + self.journal.bytes();
        check_limit!(MAX_TRANSACTION_MEMORY_BYTES, "the transaction's memory", held)?;
        self.check_row_bytes()
    }

    #[inline]
    pub(crate) fn check_row_bytes(&mut self) -> Result<()> {
        let rows = self.snapshot.tables.staged().row_bytes() + self.journal.bytes();
        check_limit!(MAX_TRANSACTION_BYTES, "the transaction", rows.max(self.written_bytes))
    }

    #[inline]
    pub(crate) fn put(&mut self, table: Table, key: Key, write: impl FnOnce(&mut Writer)) {
        self.row.0.clear();
        write(&mut self.row);
        self.snapshot.tables.staged().put(table, &key, &self.row.0);
    }

    pub(crate) fn delete(&mut self, table: Table, key: Key) {
        self.snapshot.tables.staged().delete(table, &key);
    }

    /// The values of a journal entry: none unless the transaction is recorded.
    pub(crate) fn values(&self, write: impl FnOnce(&mut Writer)) -> Vec<u8> {
        let mut out = Writer::default();
        if self.intent.recorded {
            write(&mut out);
        }
        out.0
    }

    /// `None` if the grid was dropped.
    pub(crate) fn grid_by_number(&mut self, number: u32) -> Result<Option<&Grid>> {
        if let Some(changed) = self.grids.get(&number) {
            return Ok(changed.as_ref());
        }
        if !self.ledger.grids.contains_key(&number) {
            self.ledger.grids.extend(self.snapshot.grid(number)?.map(|grid| (number, grid)));
        }
        Ok(self.ledger.grids.get(&number))
    }

    pub(crate) fn grid(&mut self, scope: &Scope) -> Result<&Grid> {
        scope.admit(&self.snapshot.core.scopes, self.snapshot.revision())?;
        self.grid_by_number(scope.number())?.ok_or_else(|| scope.dropped())
    }

    pub(crate) fn grid_mut(&mut self, scope: &Scope) -> Result<&mut Grid> {
        self.grid_mut_by_number(scope.number())
    }

    pub(crate) fn grid_mut_by_number(&mut self, number: u32) -> Result<&mut Grid> {
        if !self.grids.contains_key(&number) {
            let grid = self.grid_by_number(number)?.cloned();
            self.grids.insert(number, grid);
        }
        self.stale_grids.insert(number);
        let grid = self.grids.get_mut(&number).and_then(Option::as_mut);
        grid.ok_or_else(|| Table::Grids.damage(format_args!("grid {number} is missing")))
    }

    /// The grid, if it takes writes.
    pub(crate) fn writable(&mut self, scope: &Scope) -> Result<&Grid> {
        if self.grid(scope.root())?.sealed {
            return Err(Error::read_only(format_args!(
                "{} is sealed; fork it, or unseal it",
                scope.root()
            )));
        }
        self.grid(scope)
    }

    /// Writes the rows that were put off because they change again and again.
    pub(crate) fn flush(&mut self) {
        let rows = self.snapshot.tables.staged();
        let deferred: Vec<_> = self
            .stale_drafts
            .drain(..)
            .filter_map(|address| self.drafts.get_mut(&address)?.flush(rows, &mut self.row))
            .collect();
        if deferred.len() >= PAGES_WORTH_A_WORKER {
            // The writer starts at the front, so the two meet rather than wait for each other.
            self.snapshot
                .core
                .workers
                .offer(move || deferred.iter().rev().for_each(|row| _ = row.value()));
        }
        for number in std::mem::take(&mut self.stale_grids) {
            if let Some(Some(changed)) = self.grids.get(&number) {
                self.row.0.clear();
                grid::write_grid(&mut self.row, changed);
                rows.put(Table::Grids, &key::grid(number), &self.row.0);
            }
        }
    }

    /// Writes the last rows, after which only publishing them is left. Returns whether there are any.
    pub(crate) fn prepare(&mut self) -> Result<bool> {
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        self.note_chunks()?;
        self.fold_large_chunks()?;
        self.marked_pyramids = self.mark_pyramids()?;
        self.flush();
        self.write_journal()?;
        self.check_row_bytes()?;
        Ok(self.snapshot.tables.has_staged())
    }

    /// Ends a transaction from [`Store::begin`](crate::Store::begin). The commit is visible when this
    /// returns, and is saved in the background.
    ///
    /// # Errors
    /// That of an earlier write which failed half done; `OverLimit`; `Closed`. Nothing has changed then.
    pub fn commit(self) -> Result<Commit> {
        self.commit_with(())
    }

    pub(crate) fn commit_with<T>(mut self, value: T) -> Result<Commit<T>> {
        self.snapshot.core.engine.process().refuse_child()?;
        let revision = self.publish()?;
        let mut commit =
            Commit::new(self.snapshot.core.clone(), revision, revision == self.revision(), value);
        commit.skipped = std::mem::take(&mut self.skipped).into_iter().collect();
        Ok(commit)
    }

    /// Returns the revision at which the transaction's effects are visible.
    fn publish(&mut self) -> Result<u64> {
        if !self.prepare()? {
            return Ok(self.snapshot.revision());
        }
        let (core, revision) = (self.snapshot.core.clone(), self.revision());
        let keep = self.intent.origin != Origin::Imported;
        let (mut updates, mut news) =
            (Vec::with_capacity(self.drafts.len()), std::mem::take(&mut self.news));
        for draft in self.drafts.values_mut() {
            let Some(update) = draft.take_update(keep) else { continue };
            news.push((update.address, News::Chunk(draft.changed)));
            updates.push(update);
        }
        let dropped: Vec<u32> = self
            .grids
            .iter()
            .filter(|(_, grid)| grid.is_none())
            .map(|(&number, _)| number)
            .collect();
        let mut evicted = Vec::new();
        let is_bulk = self.intent.origin != Origin::Edited;
        core.engine.commit(std::mem::take(self.snapshot.tables.staged()), is_bulk, |publish| {
            evicted = core.cache.commit(updates, revision, || {
                dropped
                    .iter()
                    .filter_map(|&number| core.scopes.find(number))
                    .for_each(|scope| scope.mark_dropped(revision));
                for (&number, grid) in &self.grids {
                    let was = self.ledger.grids.get(&number).map(|grid| grid.has_generator);
                    if let Some(grid) = grid.as_ref().filter(|grid| Some(grid.has_generator) != was)
                    {
                        core.scopes
                            .find(number)
                            .inspect(|scope| scope.note_generator(grid.has_generator));
                    }
                }
                publish();
            });
        })?;
        let needs_tidying = !dropped.is_empty()
            || self.journal_state.retention != self.ledger.journal.retention
            || self
                .journal_state
                .retention
                .max_bytes
                .is_some_and(|max| self.journal_state.bytes > max);
        self.update_ledger(&dropped);
        core.views.tell(&core, &news);
        if !self.marked_pyramids.is_empty() {
            core.note_pyramids_due(self.marked_pyramids.drain(..));
        }
        if needs_tidying {
            core.janitor.nudge();
        }
        Ok(revision)
    }

    fn write_journal(&mut self) -> Result<()> {
        self.header.recorded &= self.journal.has_authored();
        let rows = std::mem::take(&mut self.journal).finish();
        let (revision, state, staged) =
            (self.revision(), &mut self.journal_state, self.snapshot.tables.staged());
        let has_rows = !rows.is_empty();
        for (number, row) in (0..).zip(rows) {
            let mut put = |table: Table, key: Key, value: &[u8]| {
                state.bytes += row_cost(&key, value);
                staged.put(table, &key, value);
            };
            put(Table::Journal, key::journal(revision, number), &row);
            if self.header.recorded {
                let entries = read_entries(if number == 0 { read_header(&row)?.1 } else { &row })?;
                index_keys(revision, number, &self.header, &entries)
                    .for_each(|(table, key)| put(table, key, &[]));
            }
        }
        if has_rows {
            state.latest_time = Some(self.header.latest_time);
            state.setback = state.setback.max(self.header.latest_time.abs_diff(self.header.time));
        }
        if self.journal_state != self.ledger.journal {
            let state = self.journal_state.clone();
            self.put(Table::Meta, meta::JOURNAL.into(), |out| {
                meta::write_journal_state(out, &state)
            });
        }
        Ok(())
    }

    fn update_ledger(&mut self, dropped: &[u32]) {
        self.created.clear();
        self.ledger.journal = self.journal_state.clone();
        if let Some(format) = self.format.take() {
            self.ledger.format = format;
        }
        if !dropped.is_empty() {
            self.ledger.scopes.retain(|_, scope| !dropped.contains(&scope.number()));
        }
        for (number, grid) in self.grids.drain() {
            match grid {
                Some(grid) => self.ledger.grids.insert(number, grid),
                None => self.ledger.grids.remove(&number),
            };
        }
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        self.created.iter().for_each(|scope| scope.mark_dropped(0));
    }
}

impl fmt::Debug for Transaction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").field("revision", &self.revision()).finish_non_exhaustive()
    }
}
