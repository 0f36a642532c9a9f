use std::borrow::Cow;
use std::fmt::{self, Debug};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crate::access::transaction::Ledger;
use crate::access::{Commit, Snapshot, Transaction};
use crate::error::{Error, ErrorKind, Result};
use crate::format::meta;
use crate::model::Intent;
use crate::runtime::turns::Turn;
use crate::runtime::{Core, Options};
use crate::storage::Mode;

/// Lets work gather, and keeps a journal that a pin holds over its bound from keeping the janitor busy.
const JANITORS_REST: Duration = Duration::from_millis(5);

/// An open world. Clones are handles to the same store, and any thread may use one.
///
/// Dropping the last clone closes the store as [`close`](Self::close) does, but can only log a failure.
///
/// To a process that is forked while it is open, the store is closed: calls fail with `Closed`, and
/// dropping it does nothing. The child may open it anew.
#[derive(Clone)]
pub struct Store {
    pub(crate) core: Arc<Core>,
    _closer: Arc<Closer>,
}

struct Closer(Arc<Core>);

impl Drop for Closer {
    fn drop(&mut self) {
        if self.0.engine.process().is_inherited() {
            // Its files, locks and threads are the parent's, so it must never be taken apart.
            return std::mem::forget(self.0.clone());
        }
        let _ = self.0.close();
    }
}

/// Whether a call that destroys something does so, or only reports what it would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Run {
    /// Change nothing. This works on a read-only store too.
    Dry,
    /// Make the change.
    Apply,
}

impl Store {
    /// Opens the store in this file for writing, and creates it if there is none.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("world.vault");
    /// let store = Store::open(path)?;
    /// let overworld = store.scope("")?;
    /// store.close()?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// See [`Options::open`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Options::new().open(path)
    }

    /// Makes a store that lives in memory alone, for tests.
    ///
    /// ```
    /// # use chunkvault::*;
    /// let store = Store::in_memory()?;
    /// assert_eq!(store.snapshot()?.scopes().count(), 1); // the public scope
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// See [`Options::open_in_memory`].
    pub fn in_memory() -> Result<Self> {
        Options::new().open_in_memory()
    }

    pub(crate) fn start(core: Arc<Core>) -> Result<Self> {
        let store = Self { _closer: Closer(core.clone()).into(), core };
        if store.core.engine.mode() == Mode::Write {
            let core = store.core.clone();
            store.core.janitor.start_or_nudge("chunkvault-janitor", JANITORS_REST, move || {
                core.tidy_in_background()
            })?;
            store.core.engine.incidents().watch("finding the pyramids", || {
                store.core.find_pyramids().map(|grids| store.core.note_pyramids_due(grids))
            });
        }
        Ok(store)
    }

    /// The store as it is now, for reads that must agree with one another.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let before = store.snapshot()?;
    /// store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 1))?;
    /// assert_eq!(before.voxel(&world, [0, 0, 0])?, None);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `Closed`.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.core.snapshot()
    }

    /// Runs a transaction as an [edit](Intent::edit) by nobody in particular.
    ///
    /// Transactions run one at a time and read their own writes. If `work` fails or panics, nothing
    /// changes. Otherwise the commit is visible when this returns, and is saved in the background.
    /// It waits only for another transaction, or while too much is unsaved. To give up for a reason
    /// of your own, use [`transact`](Self::transact).
    ///
    /// ```
    /// let store = chunkvault::Store::in_memory()?;
    /// let world = store.scope("")?;
    /// let commit = store.write(|tx| tx.set_voxel(&world, [3, 4, 5], 54))?;
    /// assert_eq!(store.voxel(&world, [3, 4, 5])?, Some(54.into()));
    /// commit.wait_durable()?;
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// That of `work`; `ReadOnly`; `Closed`; `InvalidInput` inside another transaction; or the
    /// disk's error if saving is failing and no more can be kept in memory.
    pub fn write<T>(
        &self,
        work: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<Commit<T>> {
        self.core.transact(&Intent::edit(), true, work)
    }

    /// As [`write`](Self::write), with an actor, a cause or an origin.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let by_a_creeper = Intent::edit().actor(902).cause("explosion");
    /// store.write_as(&by_a_creeper, |tx| tx.fill(&world, Brush::sphere([5, 64, 5], 3), 0))?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn write_as<T>(
        &self,
        intent: &Intent,
        work: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<Commit<T>> {
        self.core.transact(intent, true, work)
    }

    /// As [`write_as`](Self::write_as), where `work` can fail with an error type of your own.
    ///
    /// ```
    /// use chunkvault::{Intent, Store};
    ///
    /// #[derive(Debug)]
    /// enum Refusal {
    ///     Occupied,
    ///     Store(chunkvault::Error),
    /// }
    /// impl From<chunkvault::Error> for Refusal {
    ///     fn from(error: chunkvault::Error) -> Self {
    ///         Self::Store(error)
    ///     }
    /// }
    ///
    /// let store = Store::in_memory()?;
    /// let world = store.scope("")?;
    /// let place = || {
    ///     store.transact(&Intent::edit(), |tx| match tx.voxel(&world, [1, 2, 3])? {
    ///         Some(_) => Err(Refusal::Occupied),
    ///         None => Ok(tx.set_voxel(&world, [1, 2, 3], 54)?),
    ///     })
    /// };
    /// assert!(place().is_ok() && matches!(place(), Err(Refusal::Occupied)));
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    pub fn transact<T, E: From<Error>>(
        &self,
        intent: &Intent,
        work: impl FnOnce(&mut Transaction<'_>) -> Result<T, E>,
    ) -> Result<Commit<T>, E> {
        let mut own_error = None;
        let outcome = self.core.transact(intent, true, |tx| {
            work(tx).map_err(|error| {
                own_error = Some(error);
                Error::aborted("the host gave up")
            })
        });
        outcome.map_err(|error| own_error.unwrap_or_else(|| error.into()))
    }

    /// As [`write_as`](Self::write_as), but where that would wait, fails with `Busy` before `work`
    /// is called.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// match store.try_write_as(&Intent::edit(), |tx| tx.set_voxel(&world, [0, 0, 0], 1)) {
    ///     Err(error) if error.kind() == ErrorKind::Busy => println!("keep it for the next tick"),
    ///     outcome => drop(outcome?),
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    pub fn try_write_as<T>(
        &self,
        intent: &Intent,
        work: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<Commit<T>> {
        self.core.transact(intent, false, work)
    }

    /// Starts a transaction that lasts until it is [committed](Transaction::commit), for code that
    /// does not fit a closure. If it is dropped instead, nothing changes. Other transactions wait for it.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let mut tx = store.begin(&Intent::edit().actor(7))?;
    /// tx.set_voxel(&world, [1, 70, -3], 5)?;
    /// tx.commit()?.wait_durable()?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`write`](Self::write).
    pub fn begin(&self, intent: &Intent) -> Result<Transaction<'static>> {
        self.try_begin(intent, Duration::MAX)
    }

    /// As [`begin`](Self::begin), but fails with `Busy` once it has waited that long.
    pub fn try_begin(&self, intent: &Intent, patience: Duration) -> Result<Transaction<'static>> {
        self.core.begin(Cow::Owned(intent.clone()), patience)
    }

    /// Waits until every commit so far is durable in the store's one file, and the write-ahead log is
    /// gone. For durability alone, [`Commit::wait_durable`] is far quicker.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let folder = tempfile::tempdir()?;
    /// # let store = Store::open(folder.path().join("world.vault"))?;
    /// store.write(|tx| tx.scope("nether").map(drop))?;
    /// store.flush()?;
    /// assert_eq!(store.counters().pending_bytes, 0);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// See [`Commit::wait_durable`].
    pub fn flush(&self) -> Result<()> {
        self.core.engine.flush()
    }

    /// Makes a read-only store look for new commits now, not at its next interval. Other stores
    /// have nothing to look for.
    ///
    /// # Errors
    /// `TooNew` if the writer has set an unknown flag, or `StartAgain` if another store has taken
    /// the file's name. The store goes on showing what it had.
    pub fn refresh(&self) -> Result<()> {
        self.core.engine.refresh()
    }

    /// Why saving is failing, if it is. The store keeps trying, and keeps every commit meanwhile.
    pub fn save_failure(&self) -> Option<Error> {
        self.core.engine.status().failure
    }

    /// The latest failure of other work that has no caller: tidying, retention, a prefetch, or a
    /// callback that panicked. Each is also logged and [counted](crate::monitoring::Counters::background_failures),
    /// and none stops unrelated work.
    pub fn background_failure(&self) -> Option<Error> {
        self.core.engine.incidents().latest()
    }

    /// Saves what is pending, stops the store's threads and lets go of the file. Clones and
    /// snapshots fail with `Closed` from then on; chunks that were read stay valid.
    ///
    /// It waits for the callbacks that are due, so do not hold a lock that one of them takes. A
    /// callback that has not returned after five seconds is logged, and left to finish by itself.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// if let Err(error) = store.close() {
    ///     eprintln!("the world was not saved whole: {error}");
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// The disk's error, with the revisions that are lost. `Io` if the file was deleted, replaced
    /// or overwritten while it was open.
    pub fn close(self) -> Result<()> {
        self.core.refuse_inside_transaction()?;
        self.core.close()
    }
}

impl Core {
    pub fn transact<T>(
        self: &Arc<Self>,
        intent: &Intent,
        wait: bool,
        work: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<Commit<T>> {
        let patience = if wait { Duration::MAX } else { Duration::ZERO };
        let mut tx = self.begin(Cow::Borrowed(intent), patience)?;
        let value = work(&mut tx)?;
        tx.commit_with(value)
    }

    fn begin<'a>(
        self: &Arc<Self>,
        intent: Cow<'a, Intent>,
        patience: Duration,
    ) -> Result<Transaction<'a>> {
        self.refuse_inside_transaction()?;
        if self.engine.mode() == Mode::Follow {
            return Err(Error::read_only("the store was opened read-only"));
        }
        let deadline = Instant::now().checked_add(patience);
        loop {
            let turn = self.turns.take(deadline)?;
            match self.engine.make_room(Some(Instant::now())) {
                Ok(()) => return Transaction::begin(self.snapshot()?, turn, intent),
                // So that those who may not wait hear why, the wait for the disk is outside the turn.
                Err(error) if error.kind() == ErrorKind::Busy => drop(turn),
                Err(error) => return Err(error),
            }
            self.engine.make_room(deadline)?;
        }
    }

    /// Runs a transaction beside the real ones, and throws it away.
    pub fn rehearse<T>(
        self: &Arc<Self>,
        intent: &Intent,
        work: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        let snapshot = self.snapshot()?;
        // Another process may have used grid numbers since this one opened the store.
        self.next_grid.fetch_max(
            snapshot.tables.required(meta::NEXT_GRID, meta::read_number)?,
            Ordering::Relaxed,
        );
        let ledger = Turn::beside_the_line(Ledger::read(&snapshot.tables)?);
        work(&mut Transaction::begin(snapshot, ledger, Cow::Borrowed(intent))?)
    }

    /// A transaction or its rehearsal.
    pub fn run<T>(
        self: &Arc<Self>,
        run: Run,
        intent: &Intent,
        work: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        match run {
            Run::Dry => self.rehearse(intent, work),
            Run::Apply => self.transact(intent, true, work).map(Commit::into_value),
        }
    }

    pub fn refuse_inside_transaction(&self) -> Result<()> {
        self.engine.process().refuse_child()?;
        match self.turns.is_held_here() {
            true => {
                Err(Error::invalid("this cannot be done inside a transaction; use the transaction"))
            }
            false => Ok(()),
        }
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store")
            .field("revision", &self.core.engine.status().revision)
            .finish_non_exhaustive()
    }
}
