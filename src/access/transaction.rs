//! What a transaction gathers, and the limits on that.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::size::Size;
use super::snapshot::Snapshot;
use crate::commit::changes::{Address, Drafts, News};
use crate::error::{Error, ErrorKind, Result};
use crate::format::grid::write_grid;
use crate::format::journal::CommitRows;
use crate::format::{Format, Key, Table, Writer, key};
use crate::keys::Coord;
use crate::limits::check_limit;
use crate::model::{CommitHeader, Grid, Intent, JournalState};
use crate::runtime::Scope;
use crate::runtime::ledger::Ledger;
use crate::runtime::turns::Turn;
use crate::storage::Layer;

/// One step of background work holds the write lock for about this many rows.
pub(crate) const STEP_ROWS: usize = 1024;
/// Parking looks at every draft, so it waits until they have grown by this much each.
const BYTES_WORTH_PARKING: usize = 64;
/// A draft's place in a table that doubles as it grows, and the rows that its commit will add.
const DRAFT_BYTES: usize = 768;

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
    /// rows of drafts and grids are written only by `flush`, or after the commit.
    pub(crate) snapshot: Snapshot,
    pub(crate) intent: Cow<'a, Intent>,
    pub(crate) header: CommitHeader,
    pub(crate) drafts: Drafts,
    /// The scopes of the drafts.
    pub(crate) scopes: HashMap<u32, Scope>,
    /// The grids that it has changed; `None` for one that it has dropped.
    pub(crate) grids: HashMap<u32, Option<Grid>>,
    /// The drafts and the grids whose rows `flush` is still to write.
    pub(crate) stale_drafts: Vec<Address>,
    pub(crate) stale_grids: BTreeSet<u32>,
    /// Handles that must die with the transaction if it fails.
    pub(crate) created: Vec<Scope>,
    /// Besides what the drafts say.
    pub(crate) news: Vec<(Address, News)>,
    /// Whether it has [loaded](Self::load_chunk) new land.
    pub(crate) has_loaded: bool,
    pub(crate) journal: CommitRows,
    pub(crate) journal_state: JournalState,
    pub(crate) format: Option<Format>,
    /// Pages and blobs, before they are packed.
    pub(crate) written_bytes: usize,
    /// What the drafts hold in memory, and what they held when they were last parked.
    pub(crate) draft_bytes: usize,
    pub(crate) parked_bytes: usize,
    pub(crate) has_parked: bool,
    pub(crate) row: Writer,
    /// The chunks whose revisions the host has [vouched for](Self::require).
    pub(crate) required: HashSet<Address>,
    /// See [`bringing_in`](Self::bringing_in).
    pub(crate) is_bringing_in: bool,
    pub(crate) skipped: IndexSet<(Scope, Coord), RandomState>,
    pub(crate) failure: Option<Error>,
}

impl<'a> Transaction<'a> {
    pub(crate) fn begin(
        snapshot: Snapshot,
        mut ledger: Turn<Ledger>,
        intent: Cow<'a, Intent>,
    ) -> Result<Self> {
        check_limit!(MAX_KEY_BYTES, "the cause", intent.cause.as_deref().map_or(0, str::len))?;
        ledger.keep_small();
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
            drafts: Drafts::default(),
            scopes: HashMap::default(),
            grids: HashMap::default(),
            stale_drafts: Vec::new(),
            stale_grids: BTreeSet::new(),
            created: Vec::new(),
            news: Vec::new(),
            has_loaded: false,
            format: None,
            written_bytes: 0,
            draft_bytes: 0,
            parked_bytes: 0,
            has_parked: false,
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
        self.with_own_writes()
    }

    /// As [`snapshot`](Self::snapshot), which is quicker when it is called again and again.
    pub(crate) fn with_own_writes(&self) -> Snapshot {
        let mut snapshot = self.snapshot.clone();
        if !self.stale_drafts.is_empty() || !self.stale_grids.is_empty() {
            self.write_stale_rows(snapshot.tables.staged());
        }
        snapshot.cached &= !snapshot.tables.has_staged();
        snapshot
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
            self.has_parked = true;
            self.parked_bytes = self.draft_bytes;
        }
        self.size().check()
    }

    #[inline]
    pub(crate) fn size(&mut self) -> Size {
        let (rows, journal) = (self.snapshot.tables.staged(), self.journal.bytes());
        Size {
            row_bytes: rows.row_bytes() + journal,
            written_bytes: self.written_bytes,
            memory_bytes: rows.bytes()
                + self.draft_bytes
                + self.drafts.len() * DRAFT_BYTES
                + journal,
        }
    }

    #[inline]
    pub(crate) fn put(&mut self, table: Table, key: Key, write: impl FnOnce(&mut Writer)) {
        self.snapshot.tables.staged().put(table, &key, self.row.only(write));
    }

    pub(crate) fn delete(&mut self, table: Table, key: Key) {
        self.snapshot.tables.staged().delete(table, &key);
    }

    /// Writes the rows that were put off, for a read that needs them.
    pub(crate) fn flush(&mut self) {
        let mut rows = std::mem::take(self.snapshot.tables.staged());
        self.write_stale_rows(&mut rows);
        *self.snapshot.tables.staged() = rows;
        self.stale_grids.clear();
        for address in self.stale_drafts.drain(..) {
            if let Some(draft) = self.drafts.get_mut(&address) {
                draft.stale = None;
                draft.reweigh(&mut self.draft_bytes);
            }
        }
    }

    fn write_stale_rows(&self, rows: &mut Layer) {
        let mut row = Writer::default();
        for &address in &self.stale_drafts {
            if let Some(draft) = self.drafts.get(&address) {
                draft.write_rows(address, &mut row, &mut |table, key, value| {
                    rows.set(table, key, value)
                });
            }
        }
        for number in &self.stale_grids {
            if let Some(Some(grid)) = self.grids.get(number) {
                rows.put(Table::Grids, &key::grid(*number), row.only(|out| write_grid(out, grid)));
            }
        }
    }

    /// The values of a journal entry: none unless the transaction is recorded.
    pub(crate) fn values(&self, write: impl FnOnce(&mut Writer)) -> Vec<u8> {
        let mut out = Writer::default();
        if self.intent.recorded {
            write(&mut out);
        }
        out.0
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
