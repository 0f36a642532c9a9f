//! Presents a disk and its locks to redb.

use std::fmt;
use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use redb::{BackendError, Builder, ConcurrencyMode, StorageBackend};

use super::disk::{Disk, Meter};
use super::locks::Locks;

type Outcome<T> = Result<T, BackendError>;

pub(crate) struct Backend {
    pub disk: Arc<dyn Disk>,
    pub locks: Locks,
    /// Set for a reading handle: raised when a failed read has ended the handle.
    pub read_failed: Option<Arc<AtomicBool>>,
    pub meter: Option<Meter>,
}

impl Backend {
    pub fn new(disk: Arc<dyn Disk>, locks: Locks) -> Self {
        Self { disk, locks, read_failed: None, meter: None }
    }
}

/// Every handle names the same mode, so that readers can follow a writer.
pub(crate) fn builder(cache_bytes: usize) -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(cache_bytes).set_concurrency_mode(ConcurrencyMode::SingleWriter);
    builder
}

/// redb commits no leaf without rows, but would read on past one, so that its rows seemed absent.
/// Zeros in its place fail the read.
fn is_emptied_leaf(page: &[u8]) -> bool {
    const LEAF: u8 = 1;
    page.len() >= 4096 && matches!(page, [LEAF, _, 0, 0, ..])
}

impl StorageBackend for Backend {
    fn len(&self) -> Outcome<u64> {
        Ok(self.disk.size()?)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome<()> {
        if let Some(meter) = &self.meter {
            meter.count(out.len())?;
        }
        let Err(error) = self.disk.read(offset, out) else {
            if self.read_failed.is_some() && is_emptied_leaf(out) {
                out.fill(0);
            }
            return Ok(());
        };
        let past_end =
            self.disk.size().is_ok_and(|size| offset.saturating_add(out.len() as u64) > size);
        match &self.read_failed {
            // An error would end the handle for every reader. The zeros that redb passed in fail
            // only the read that followed the damaged pointer.
            Some(_) if past_end => return Ok(()),
            Some(failed) => failed.store(true, Ordering::Relaxed),
            None if past_end => {
                return Err(std::io::Error::from(std::io::ErrorKind::UnexpectedEof).into());
            }
            None => {}
        }
        Err(error.into())
    }

    fn set_len(&self, len: u64) -> Outcome<()> {
        Ok(self.disk.resize(len)?)
    }

    fn sync_data(&self) -> Outcome<()> {
        Ok(self.disk.sync()?)
    }

    fn write(&self, offset: u64, data: &[u8]) -> Outcome<()> {
        Ok(self.disk.write(offset, data)?)
    }

    fn close(&self) -> Outcome<()> {
        self.locks.release_all()
    }

    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.locks.acquire((start, end), false, false)
    }

    fn try_lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.locks.acquire((start, end), true, false)
    }

    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<()> {
        self.locks.acquire((start, end), false, true).map(drop)
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<()> {
        self.locks.acquire((start, end), true, true).map(drop)
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<()> {
        self.locks.release((start, end))
    }

    fn query_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.locks.held_elsewhere((start, end))
    }
}

/// The file's handle is used again, so its locks would not end by themselves.
impl Drop for Backend {
    fn drop(&mut self) {
        let _ = self.locks.release_all();
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backend").finish_non_exhaustive()
    }
}
