//! The change feed: what was touched since a revision.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::edits::CommitInfo;
use crate::access::listing::{BATCH_ITEMS, Kind, start_again};
use crate::access::{Cursor, Listing, Snapshot};
use crate::error::Result;
use crate::format::{Key, Reader, Span, Table, key, meta};
use crate::keys::Coord;
use crate::model::{Entry, ScopeEvent, Spot};
use crate::runtime::{Core, Scope};
use crate::storage::Step;

/// One thing that a commit wrote or deleted. Read the thing itself for its value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The commit.
    pub commit: CommitInfo,
    /// What it touched.
    pub subject: Subject,
    /// Whether it deleted the chunk or record, or dropped the scope.
    pub deleted: bool,
}

/// What a [`Change`] is about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// A chunk.
    #[non_exhaustive]
    Chunk {
        /// Its scope or hosted grid.
        scope: Scope,
        /// Its coordinate.
        at: Coord,
        /// Whether the commit wrote nothing of it but [derived](crate::ChannelKind::Derived)
        /// channels, so that its mesh and its LODs still hold.
        derived_only: bool,
    },
    /// A record.
    #[non_exhaustive]
    Record {
        /// Its key.
        key: String,
        /// Where it was, and where it went if that differs: a grid and a chunk, or a scope alone.
        places: Vec<(Scope, Option<Coord>)>,
    },
    /// A scope or hosted grid was made, sealed, reshaped or dropped, or its palette, channels or
    /// settings changed. A drop stands for all its chunks and records, whose earlier changes are left out.
    #[non_exhaustive]
    Scope {
        /// Its key.
        key: String,
        /// For a hosted grid, its host, unless that was dropped too.
        host: Option<Scope>,
    },
}

impl Snapshot {
    /// The position in the change feed just after this snapshot. Read what you need from the
    /// snapshot, keep this, and later ask for the [`changes`](Self::changes) since.
    pub fn feed_cursor(&self) -> Cursor {
        self.feed_cursor_after(self.revision())
    }

    pub(crate) fn feed_cursor_after(&self, revision: u64) -> Cursor {
        self.cursor_at(Kind::Feed, after_revision(revision))
    }

    /// All that was changed or deleted after a cursor, oldest first. The listing's own
    /// [cursor](Listing::cursor) continues it, also in another process.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let mut cursor = store.snapshot()?.feed_cursor();
    /// store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 1))?;
    ///
    /// let mut changes = store.snapshot()?.changes(&cursor)?;
    /// assert_eq!(changes.by_ref().count(), 1);
    /// cursor = changes.cursor();
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `StartAgain` if there would be a gap: retention has passed the cursor, a crash took back its
    /// revision, or it is from another store.
    pub fn changes(&self, since: &Cursor) -> Result<Listing<Change>> {
        let position = self.position_of(Kind::Feed, since)?;
        let next = Reader(&position).be_u64().unwrap_or(1);
        // A position within a commit has seen a part of it, and needs the rest.
        let seen = if position.len() > 8 { next } else { next.saturating_sub(1) };
        let floor = self.journal_state()?.floor;
        if next <= floor {
            return Err(start_again(format_args!("the journal begins after revision {floor}")));
        }
        if seen > self.revision() && self.core.engine.mode() != crate::storage::Mode::Follow
            || self.was_lost(seen)?
        {
            return Err(start_again(format_args!("the store does not have revision {seen}")));
        }
        self.feed().after(since)
    }

    /// As [`changes`](Self::changes), from just after a revision of this store; 0 is its beginning.
    /// Prefer a cursor, which also knows its store.
    pub fn changes_since(&self, revision: u64) -> Result<Listing<Change>> {
        // Only a cursor, which knows its store, may be ahead of what a read-only store has seen.
        if revision > self.revision() {
            return Err(start_again(format_args!("the store does not have revision {revision}")));
        }
        self.changes(&self.feed_cursor_after(revision))
    }

    pub(crate) fn was_lost(&self, revision: u64) -> Result<bool> {
        let mut lost = false;
        self.tables.scan(
            Table::Meta,
            &Span::prefix(meta::LOST).from(&meta::lost(revision)),
            |_, first| {
                lost = meta::read_number::<u64>(first)? <= revision;
                Ok(Step::Stop)
            },
        )?;
        Ok(lost)
    }

    fn feed(&self) -> Listing<Change> {
        self.listing(Kind::Feed, |snapshot, batch| {
            let mut scopes = ScopesByNumber { snapshot, found: HashMap::default() };
            batch.finish_at(after_revision(snapshot.revision()));
            snapshot.scan_journal(key::join(&[&batch.start_bytes::<12>()]), u64::MAX, |row| {
                if batch.len() >= BATCH_ITEMS {
                    batch.resume(row.key.into());
                    return Ok(Step::Stop);
                }
                for (index, entry) in (0_u32..).zip(&row.entries) {
                    if let Some((subject, deleted)) = scopes.subject(entry)? {
                        let change = Change {
                            commit: CommitInfo::new(row.revision, row.header),
                            subject,
                            deleted,
                        };
                        batch.push(key::join(&[row.key, &index.to_be_bytes()]), Ok(change));
                    }
                }
                Ok(Step::Next)
            })
        })
    }
}

fn after_revision(revision: u64) -> Key {
    key::join(&[&revision.saturating_add(1).to_be_bytes()])
}

struct ScopesByNumber<'a> {
    snapshot: &'a Snapshot,
    found: HashMap<u32, Option<Scope>>,
}

impl ScopesByNumber<'_> {
    fn get(&mut self, number: u32) -> Result<Option<Scope>> {
        if let Some(found) = self.found.get(&number) {
            return Ok(found.clone());
        }
        self.snapshot
            .scope_by_number(number)
            .inspect(|found| drop(self.found.insert(number, found.clone())))
    }

    fn subject(&mut self, entry: &Entry<'_>) -> Result<Option<(Subject, bool)>> {
        Ok(match *entry {
            Entry::Chunk { grid, at, deleted, derived: derived_only, .. } => {
                self.get(grid)?.map(|scope| (Subject::Chunk { scope, at, derived_only }, deleted))
            }
            Entry::Setting { grid, .. } => self.get(grid)?.map(|scope| {
                (Subject::Scope { key: scope.key().into(), host: scope.host().cloned() }, false)
            }),
            Entry::Scope { key, host, event } => {
                let host = host.map(|host| self.get(host)).transpose()?.flatten();
                Some((Subject::Scope { key: key.into(), host }, event == ScopeEvent::Dropped))
            }
            Entry::Record { key, from, to, .. } => {
                let mut places = Vec::new();
                for Spot { scope, chunk } in [from, to.filter(|_| to != from)].into_iter().flatten()
                {
                    let (grid, at) = chunk.map_or((scope, None), |(grid, at)| (grid, Some(at)));
                    places.extend(self.get(grid)?.map(|grid| (grid, at)));
                }
                (!places.is_empty())
                    .then(|| (Subject::Record { key: key.into(), places }, to.is_none()))
            }
        })
    }
}

/// Follows the change feed from within the process. It only keeps a cursor, so a slow subscriber
/// holds up no writer and costs no memory. It does not keep the store open.
pub struct Subscription {
    core: Arc<Core>,
    cursor: Cursor,
}

impl Subscription {
    pub(crate) fn new(snapshot: &Snapshot, since: Option<&Cursor>) -> Result<Self> {
        let cursor = since.map_or_else(
            || Ok(snapshot.feed_cursor()),
            |since| snapshot.changes(since).map(|feed| feed.cursor()),
        )?;
        Ok(Self { core: snapshot.core.clone(), cursor })
    }

    /// The next changes, at most `limit` of them. It waits up to `timeout` for the first, and
    /// returns none if there is none by then.
    ///
    /// # Errors
    /// `StartAgain` if the subscriber fell behind the journal's retention, or `Closed`.
    pub fn next_changes(&mut self, limit: usize, timeout: Duration) -> Result<Vec<Change>> {
        let started = std::time::Instant::now();
        loop {
            let snapshot = self.core.snapshot()?;
            let (revision, mut feed) = (snapshot.revision(), snapshot.changes(&self.cursor)?);
            let changes: Vec<Change> = feed.by_ref().take(limit).collect::<Result<_>>()?;
            self.cursor = feed.cursor();
            drop((snapshot, feed));
            if !changes.is_empty()
                || !self
                    .core
                    .engine
                    .wait_past(revision, timeout.saturating_sub(started.elapsed()))?
            {
                return Ok(changes);
            }
        }
    }

    /// The position after the changes that were handed out, to save for the next run.
    pub fn cursor(&self) -> &Cursor {
        &self.cursor
    }
}

impl std::fmt::Debug for Subscription {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Subscription").field("cursor", &self.cursor).finish_non_exhaustive()
    }
}
