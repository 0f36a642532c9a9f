//! The right to write a file, and the watch that its holder keeps over it.

use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::backend::Backend;
use super::disk::{FileDisk, io_error};
use super::handover::Handover;
use super::locks::{Locks, OWNER_BYTE, Range};
use super::named::{Name, NamedFile};
use super::witness::Witness;
use crate::error::{Error, ErrorKind, Result};
use crate::storage::failure::in_use;
use crate::sync::sync_name;

pub(super) const WHOLE_FILE: Range = (Bound::Unbounded, Bound::Unbounded);
/// On Windows redb waits for a byte past this range whenever it finds a lock taken, so a lock on the
/// whole file would make the next open hang.
const EXCLUSIVE: Range =
    if cfg!(windows) { (Bound::Unbounded, Bound::Excluded((1 << 62) + 896)) } else { WHOLE_FILE };
/// A reader of redb's transaction n locks the byte n places after this one.
const FIRST_READER_BYTE: u64 = (1 << 62) + 1024;
const LAST_LOCKABLE_BYTE: u64 = i64::MAX as u64;

/// It ends on drop, and with the process. Empty for a disk that no other program can reach.
#[derive(Default)]
pub(crate) struct Ownership(pub(super) Option<Owned>);

pub(super) struct Owned {
    file: Arc<NamedFile>,
    disk: Arc<FileDisk>,
    locks: Locks,
    witness: Option<Witness>,
    /// Whether it has a new name, which a power cut could still take from it.
    has_unsynced_name: AtomicBool,
}

impl Drop for Owned {
    fn drop(&mut self) {
        // Closing the file is not enough while a child process that is starting shares it.
        let _ = self.locks.release_all();
    }
}

impl Ownership {
    /// Also returns the handle that holds the lock.
    pub(super) fn take(
        file: &Arc<NamedFile>,
        exclusive: bool,
        own_handover: Option<&Handover>,
    ) -> Result<(Self, Arc<FileDisk>)> {
        let disk = file.handle(true)?;
        let locks = file.locks_of(&disk);
        let range = if exclusive { EXCLUSIVE } else { OWNER_BYTE };
        let acquired = locks.acquire(range, false, false).map_err(io_error)?;
        let owned = Owned {
            file: file.clone(),
            disk: disk.clone(),
            locks,
            witness: None,
            has_unsynced_name: false.into(),
        };
        let is_handed_over =
            cfg!(windows) && own_handover.is_none() && Handover::is_under_way(&file.path());
        // A compaction may have put another file under the name while we held the old one.
        if !acquired || is_handed_over || file.name() == Name::Taken {
            return Err(in_use());
        }
        Ok((Self(Some(owned)), disk))
    }

    /// We have given the file this name ourselves. The next [`check`](Self::check) makes that durable.
    pub fn note_renamed(&self, path: &Path) {
        if let Some(owned) = &self.0 {
            owned.file.note_renamed(path);
            owned.has_unsynced_name.store(true, Ordering::Relaxed);
        }
    }

    /// From the first call on, the file may change only through the backends given here.
    pub fn watch(&mut self, backend: &mut Backend) -> Result<()> {
        let Some(owned) = &mut self.0 else { return Ok(()) };
        let witness = match &mut owned.witness {
            Some(witness) => witness,
            none => none.insert(Witness::of(&*owned.disk)?),
        };
        backend.disk = witness.watch(backend.disk.clone());
        Ok(())
    }

    /// Fails if a commit that was saved now would not be there when the store is next opened.
    /// Returns whether the file has been moved, which loses nothing.
    pub fn check(&self) -> Result<bool> {
        let Some(owned) = &self.0 else { return Ok(false) };
        if owned.has_unsynced_name.load(Ordering::Relaxed) {
            sync_name(&owned.file.path())?;
            owned.has_unsynced_name.store(false, Ordering::Relaxed);
        }
        let name = owned.file.name();
        let fault = match name {
            Name::Taken => "another file has taken the store's name",
            Name::Deleted => "the store's file was deleted",
            Name::Kept | Name::Moved => {
                owned.witness.iter().try_for_each(|witness| witness.check(&*owned.disk))?;
                return Ok(name == Name::Moved);
            }
        };
        let advice = "to keep the world, back up the open store before closing it";
        Err(Error::new(ErrorKind::Io, format_args!("{fault} while it was open; {advice}")))
    }

    /// The oldest state of the file that any handle in any process reads, if it is `from` or later.
    pub fn oldest_read(&self, from: u64) -> Option<u64> {
        let locks = &self.0.as_ref()?.locks;
        let first = FIRST_READER_BYTE + from;
        let is_read_through = |last: u64| {
            locks.held_elsewhere((Bound::Included(first), Bound::Included(last))).unwrap_or(false)
        };
        // It is nearly always close by, so gallop before bisecting.
        let (mut low, mut high) = (first, first);
        while !is_read_through(high) {
            if high == LAST_LOCKABLE_BYTE {
                return None;
            }
            (low, high) =
                (high + 1, (high + 4 * (high - first + 1).min(1 << 60)).min(LAST_LOCKABLE_BYTE));
        }
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if is_read_through(middle) { (low, middle) } else { (middle + 1, high) };
        }
        Some(low - FIRST_READER_BYTE)
    }
}
