use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::parts::Parts;
use crate::access::{Commit, Snapshot, Transaction};
use crate::error::{Error, Result};
use crate::model::Intent;
use crate::runtime::{Core, Options, Scope};
use crate::storage::Mode;

/// An open world. Clones are handles to the same store, and any thread may use one.
///
/// Dropping the last clone closes the store as [`close`](Self::close) does, but can only log a failure.
///
/// To a process that is forked while it is open, the store is closed: calls fail with `Closed`, and
/// dropping it does nothing. The child may open it anew.
#[derive(Clone)]
pub struct Store {
    pub(crate) core: Arc<Core>,
    pub(super) parts: Arc<Parts>,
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

    /// For a new store that passes data on to this one: the same flags and geometries, and nothing else.
    #[cfg(feature = "object-storage")]
    pub(crate) fn options_for_staging(&self) -> Options {
        let mut options = Options::new();
        options.flags = self.core.options.flags.clone();
        options.geometries = self.core.options.geometries.clone();
        options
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

    /// The scope or hosted grid with this key. If there is none, a scope is made, which takes a
    /// commit. `""` is the public scope, which always exists.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let nether = store.scope("nether")?;
    /// assert_eq!(store.scope("nether")?, nether);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `NotFound` if it is missing from a read-only store; else those of [`write`](Self::write).
    pub fn scope(&self, key: &str) -> Result<Scope> {
        match self.snapshot()?.find_scope(key)? {
            Some(scope) => Ok(scope),
            None if self.core.engine.mode() == Mode::Follow => {
                Err(Error::not_found(format_args!("there is no scope {key:?}")))
            }
            None => self.write(|tx| tx.scope(key)).map(Commit::into_value),
        }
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
        self.core.write(&Intent::edit(), work)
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
        self.core.write(intent, work)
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
        let outcome = self.core.write(intent, |tx| {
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
        let mut tx = self.core.begin(Cow::Borrowed(intent), Duration::ZERO)?;
        let value = work(&mut tx)?;
        tx.commit_with(value)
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
    pub fn try_begin(&self, intent: &Intent, timeout: Duration) -> Result<Transaction<'static>> {
        self.core.begin(Cow::Owned(intent.clone()), timeout)
    }

    /// A dry run: runs a transaction on the store as it is now, and throws its changes away. It waits
    /// for no other transaction and holds up none, and works on a read-only store too.
    ///
    /// # Errors
    /// That of `work`; `Closed`.
    pub fn rehearse<T>(
        &self,
        intent: &Intent,
        work: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        self.core.rehearse(intent, work)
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

    /// Why [replication](Options::replicate) is failing, if it is. The game goes on, and the store keeps trying.
    /// Only `Fenced` is final.
    pub fn replication_failure(&self) -> Option<Error> {
        self.core.engine.process().refuse_child().ok()?;
        self.core.backlog.as_ref()?.progress.lock().failure.clone()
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
    /// or overwritten while it was open. For a replicated store, the bucket's error if all is saved but not all was sent.
    pub fn close(self) -> Result<()> {
        self.core.refuse_inside_transaction()?;
        self.parts.close()
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store")
            .field("revision", &self.core.engine.status().revision)
            .finish_non_exhaustive()
    }
}
