//! The byte-range locks by which redb's handles agree.

use std::fs::File;
use std::io;
use std::ops::Bound;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, Weak};

use parking_lot::Mutex;
use redb::{BackendError, StorageBackend};
use same_file::Handle;

use super::disk::FileDisk;
use super::whole_file_lock::WholeFileLock;
use crate::condvar::Condvar;
use crate::error::Result;
use crate::process::Process;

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
    /// Keeps other processes out for as long as any lock is held.
    whole_file: Option<WholeFileLock>,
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
    /// The one table that this process has for the file.
    pub(super) fn of_whole_file(file: &File) -> io::Result<Arc<Self>> {
        static TABLES: std::sync::Mutex<Vec<(Process, Weak<LockTable>)>> =
            std::sync::Mutex::new(Vec::new());
        let file = Handle::from_file(file.try_clone()?)?;
        let mut tables = TABLES.lock().unwrap_or_else(PoisonError::into_inner);
        tables.retain(|(process, table)| !process.is_inherited() && table.strong_count() > 0);
        let known = tables
            .iter()
            .filter_map(|(_, table)| table.upgrade())
            .find(|table| table.whole_file.as_ref().is_some_and(|lock| lock.0 == file));
        Ok(known.unwrap_or_else(|| {
            let table = Arc::new(Self { whole_file: Some(WholeFileLock(file)), ..Self::default() });
            tables.push((Process::default(), Arc::downgrade(&table)));
            table
        }))
    }

    fn acquire(&self, wanted: Held, wait: bool) -> io::Result<bool> {
        let mut held = self.held.lock();
        while held.iter().any(|lock| lock.blocks(&wanted)) {
            if !wait {
                return Ok(false);
            }
            self.released.wait(&mut held);
        }
        if let Some(whole_file) = self.whole_file.as_ref().filter(|_| held.is_empty()) {
            whole_file.acquire()?;
        }
        held.retain(|lock| !lock.same_lock(&wanted));
        held.push(wanted);
        self.released.notify_all();
        Ok(true)
    }

    fn release(&self, matches: impl Fn(&Held) -> bool) -> io::Result<()> {
        let mut held = self.held.lock();
        held.retain(|lock| !matches(lock));
        self.released.notify_all();
        self.whole_file.as_ref().filter(|_| held.is_empty()).map_or(Ok(()), WholeFileLock::release)
    }

    fn is_blocked(&self, wanted: Held) -> io::Result<bool> {
        let held = self.held.lock();
        let Some(whole_file) = self.whole_file.as_ref().filter(|_| held.is_empty()) else {
            return Ok(held.iter().any(|lock| lock.blocks(&wanted)));
        };
        match whole_file.acquire() {
            Ok(()) => whole_file.release().map(|()| false),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(true),
            Err(error) => Err(error),
        }
    }
}

impl Locks {
    pub fn local(table: &Arc<LockTable>) -> Self {
        Self::Local { table: table.clone(), holder: table.holders.fetch_add(1, Ordering::Relaxed) }
    }

    pub fn acquire(&self, range @ (start, end): Range, shared: bool, wait: bool) -> Outcome<bool> {
        match self {
            Self::Local { table, holder } => {
                Ok(table.acquire(Held::new(*holder, range, shared), wait)?)
            }
            Self::File(file) => match (shared, wait) {
                (false, false) => file.backend.0.try_lock_range(start, end),
                (true, false) => file.backend.0.try_lock_shared_range(start, end),
                (false, true) => file.backend.0.lock_range(start, end).map(|()| true),
                (true, true) => file.backend.0.lock_shared_range(start, end).map(|()| true),
            },
        }
    }

    pub fn release(&self, range @ (start, end): Range) -> Outcome<()> {
        match self {
            Self::File(file) => file.backend.0.unlock_range(start, end),
            Self::Local { table, holder } => {
                Ok(table.release(|lock| lock.same_lock(&Held::new(*holder, range, false)))?)
            }
        }
    }

    pub fn release_all(&self) -> Outcome<()> {
        match self {
            Self::File(file) => file.backend.0.close(),
            Self::Local { table, holder } => Ok(table.release(|lock| lock.holder == *holder)?),
        }
    }

    pub fn held_elsewhere(&self, range @ (start, end): Range) -> Outcome<bool> {
        match self {
            Self::File(file) => file.backend.0.query_lock_range(start, end),
            Self::Local { table, holder } => {
                Ok(table.is_blocked(Held::new(*holder, range, false))?)
            }
        }
    }
}

/// Held by a writer for as long as the store is open, also while redb's handle is closed after a
/// failure. It lies past any data and below redb's own lock bytes.
pub(super) const OWNER_BYTE: Range = (Bound::Included(1 << 61), Bound::Included(1 << 61));
