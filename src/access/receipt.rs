use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::keys::Coord;
use crate::runtime::backlog::Backlog;
use crate::runtime::{Core, Scope};

/// The receipt of a transaction: its revision, the value it returned, and ways to learn when it is
/// durable. Dropping it changes nothing; the commit is saved all the same.
#[derive(Clone)]
pub struct Commit<T = ()> {
    core: Arc<Core>,
    /// Its own revision, or if it changed nothing the one that it read. Waits are for this one.
    revision: u64,
    changed: bool,
    value: T,
    pub(crate) skipped: Vec<(Scope, Coord)>,
}

impl<T> Commit<T> {
    pub(crate) fn new(core: Arc<Core>, revision: u64, changed: bool, value: T) -> Self {
        Self { core, revision, changed, value, skipped: Vec::new() }
    }

    /// The commit's revision. Revisions rise and never repeat, even across a crash. A transaction
    /// that changed nothing has 0, which is no commit's, and undoing that does nothing.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| tx.set_voxel(&world, [0; 3], 1))?;
    /// let stroke = store.write(|tx| tx.replace(&world, VoxelBox::new([0; 3], [2; 3]), &[5], 6))?;
    /// store.undo(&[stroke.revision()], &Intent::edit(), Run::Apply)?; // there was no 5
    /// assert_eq!(store.voxel(&world, [0; 3])?, Some(1.into()));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn revision(&self) -> u64 {
        if self.changed { self.revision } else { 0 }
    }

    /// Whether the transaction changed anything.
    pub fn changed(&self) -> bool {
        self.changed
    }

    /// The cells that its brushes [left out](crate::Transaction::skipped).
    pub fn skipped(&self) -> &[(Scope, Coord)] {
        &self.skipped
    }

    /// What the transaction returned.
    pub fn value(&self) -> &T {
        &self.value
    }

    /// What the transaction returned.
    pub fn into_value(self) -> T {
        self.value
    }

    /// Starts saving at once, and waits until this commit and all before it would survive a power cut.
    /// If it changed nothing, that is all that it could read.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let purchase = store.write(|tx| tx.save_record(&Record::new("deed:9", "Deed")))?;
    /// purchase.wait_durable()?;
    /// println!("now tell the buyer");
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `DiskFull` or `Io` as soon as an attempt to save fails. The commit is kept, and can be
    /// waited for again. `ReadOnly` in a scratch store.
    pub fn wait_durable(&self) -> Result<()> {
        self.wait_durable_for(Duration::MAX)
    }

    /// As [`wait_durable`](Self::wait_durable), but gives up with `TimedOut`.
    pub fn wait_durable_for(&self, timeout: Duration) -> Result<()> {
        self.core.engine.wait_durable(self.revision, timeout)
    }

    /// Whether the commit is durable, without waiting.
    ///
    /// # Errors
    /// The disk's error, while saving is failing and the commit is not durable.
    pub fn is_durable(&self) -> Result<bool> {
        self.core.engine.is_durable(self.revision)
    }

    /// Calls `callback` once, with what [`wait_durable`](Self::wait_durable) would return. Callbacks
    /// run one at a time on a thread of their own, and may use the store. Unlike a wait, this does
    /// not hurry the save, so it can be used on every tick.
    ///
    /// [Closing](crate::Store::close) waits up to five seconds for each callback, so do not close
    /// the store while you hold a lock that `callback` takes.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let commit = store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 1))?;
    /// commit.on_durable(|outcome| println!("saved: {}", outcome.is_ok()))?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `Closed`, and then `callback` is not called.
    pub fn on_durable(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        self.core.engine.on_durable(self.revision, Box::new(callback))
    }

    /// Sends this commit and all before it at once, and waits until they are durable and in the
    /// [bucket](crate::Options::replicate). Every recovery and every take-over then has them.
    ///
    /// # Errors
    /// Those of [`wait_durable`](Self::wait_durable), and the bucket's as soon as an attempt fails. The commit is kept, and
    /// can be waited for again. `Fenced` if another server has taken over. `InvalidInput` if the store is not replicated.
    pub fn wait_replicated(&self) -> Result<()> {
        self.wait_replicated_for(Duration::MAX)
    }

    /// As [`wait_replicated`](Self::wait_replicated), but gives up with `TimedOut`.
    pub fn wait_replicated_for(&self, timeout: Duration) -> Result<()> {
        let (backlog, started) = (self.backlog()?, Instant::now());
        self.wait_durable_for(timeout)?;
        backlog.wait(self.revision, timeout.saturating_sub(started.elapsed()))
    }

    /// Whether the commit is in the bucket, without waiting and without hurrying it.
    ///
    /// # Errors
    /// The bucket's error, while replication is failing and the commit is not there. `InvalidInput` as above.
    pub fn is_replicated(&self) -> Result<bool> {
        self.backlog()?.has(self.revision)
    }

    fn backlog(&self) -> Result<&Backlog> {
        self.core.engine.process().refuse_child()?;
        let none =
            || Error::invalid("the store is not replicated; open it with Options::replicate");
        self.core.backlog.as_ref().ok_or_else(none)
    }

    pub(crate) fn split(self) -> (Commit, T) {
        let Self { core, revision, changed, value, skipped } = self;
        (Commit { core, revision, changed, value: (), skipped }, value)
    }
}

impl<T: fmt::Debug> fmt::Debug for Commit<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Commit")
            .field("revision", &self.revision())
            .field("value", &self.value)
            .finish()
    }
}
