//! The byte-range locks by which redb's handles agree.

use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{Condvar, Mutex};
use redb::{BackendError, StorageBackend};

use super::disk::FileDisk;

pub(super) type Range = (Bound<u64>, Bound<u64>);
type Outcome<T> = Result<T, BackendError>;

/// One handle's locks.
pub(crate) enum Locks {
    /// The operating system's, seen by other processes.
    File(Arc<FileDisk>),
    /// For handles that are all in this process.
    Local { table: Arc<LockTable>, holder: u64 },
}

#[derive(Default)]
pub(crate) struct LockTable {
    held: Mutex<Vec<Held>>,
    released: Condvar,
    holders: AtomicU64,
}

#[derive(Clone, Copy, PartialEq)]
struct Held {
    holder: u64,
    first: u64,
    last: u64,
    shared: bool,
}

impl Held {
    fn new(holder: u64, (start, end): Range, shared: bool) -> Self {
        let first = match start {
            Bound::Included(first) => first,
            Bound::Excluded(before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let last = match end {
            Bound::Included(last) => last,
            Bound::Excluded(after) => after.saturating_sub(1),
            Bound::Unbounded => u64::MAX,
        };
        Self { holder, first, last, shared }
    }

    fn blocks(&self, other: &Self) -> bool {
        let overlap = self.first <= other.last && other.first <= self.last;
        overlap && self.holder != other.holder && !(self.shared && other.shared)
    }

    fn same_lock(&self, other: &Self) -> bool {
        *self == Self { shared: self.shared, ..*other }
    }
}

impl LockTable {
    fn acquire(&self, wanted: Held, wait: bool) -> bool {
        let mut held = self.held.lock();
        while held.iter().any(|lock| lock.blocks(&wanted)) {
            if !wait {
                return false;
            }
            self.released.wait(&mut held);
        }
        held.retain(|lock| !lock.same_lock(&wanted));
        held.push(wanted);
        self.released.notify_all();
        true
    }

    fn release(&self, matches: impl Fn(&Held) -> bool) {
        self.held.lock().retain(|lock| !matches(lock));
        self.released.notify_all();
    }
}

impl Locks {
    pub fn local(table: &Arc<LockTable>) -> Self {
        Self::Local { table: table.clone(), holder: table.holders.fetch_add(1, Ordering::Relaxed) }
    }

    pub fn acquire(&self, range @ (start, end): Range, shared: bool, wait: bool) -> Outcome<bool> {
        match self {
            Self::Local { table, holder } => {
                Ok(table.acquire(Held::new(*holder, range, shared), wait))
            }
            Self::File(file) => match (shared, wait) {
                (false, false) => file.0.try_lock_range(start, end),
                (true, false) => file.0.try_lock_shared_range(start, end),
                (false, true) => file.0.lock_range(start, end).map(|()| true),
                (true, true) => file.0.lock_shared_range(start, end).map(|()| true),
            },
        }
    }

    pub fn release(&self, range @ (start, end): Range) -> Outcome<()> {
        match self {
            Self::File(file) => return file.0.unlock_range(start, end),
            Self::Local { table, holder } => {
                table.release(|lock| lock.same_lock(&Held::new(*holder, range, false)));
            }
        }
        Ok(())
    }

    pub fn release_all(&self) -> Outcome<()> {
        match self {
            Self::File(file) => return file.0.close(),
            Self::Local { table, holder } => table.release(|lock| lock.holder == *holder),
        }
        Ok(())
    }

    pub fn held_elsewhere(&self, range @ (start, end): Range) -> Outcome<bool> {
        match self {
            Self::File(file) => file.0.query_lock_range(start, end),
            Self::Local { table, holder } => {
                let wanted = Held::new(*holder, range, false);
                Ok(table.held.lock().iter().any(|lock| lock.blocks(&wanted)))
            }
        }
    }
}
