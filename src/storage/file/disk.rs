//! Where the bytes are.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use redb::backends::{FileBackend, InMemoryBackend};
use redb::{BackendError, StorageBackend};

use crate::job::Job;
use crate::storage::failure::unguarded;

/// A file as the store uses it.
#[allow(missing_docs, reason = "each is the file operation of that name")]
pub trait Disk: Send + Sync {
    fn size(&self) -> io::Result<u64>;
    fn resize(&self, size: u64) -> io::Result<()>;
    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()>;
    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;

    /// The disk for the write-ahead log of a store that is on this one. It is empty while there is none.
    fn log(&self) -> Option<Arc<dyn Disk>> {
        None
    }
}

/// One of redb's own backends, which know each platform's positioned reads and locks.
#[derive(Debug, Default)]
pub(crate) struct RedbDisk<B>(pub B);

pub(crate) type MemoryDisk = RedbDisk<InMemoryBackend>;
pub(crate) type FileDisk = RedbDisk<FileBackend>;

impl FileDisk {
    pub(crate) fn of(file: File) -> Arc<Self> {
        Arc::new(Self(FileBackend::new(file)))
    }
}

pub(super) fn io_error(error: BackendError) -> io::Error {
    match error {
        BackendError::Io(error) => error,
        BackendError::Unsupported => io::ErrorKind::Unsupported.into(),
        other => io::Error::other(other.to_string()),
    }
}

impl<B: StorageBackend> Disk for RedbDisk<B> {
    fn size(&self) -> io::Result<u64> {
        self.0.len().map_err(io_error)
    }

    fn resize(&self, size: u64) -> io::Result<()> {
        self.0.set_len(size).map_err(io_error)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        self.0.read(offset, out).map_err(io_error)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.write(offset, bytes).map_err(io_error)
    }

    fn sync(&self) -> io::Result<()> {
        self.0.sync_data().map_err(io_error)
    }
}

/// Gives redb's full check, which has no hooks of its own, progress and a way to cancel.
pub(crate) struct Meter {
    job: Job,
    total: u64,
    done: AtomicU64,
}

impl Meter {
    const REPORT_EVERY_BYTES: u64 = 1 << 20;

    pub fn new(job: &Job, total: u64) -> Self {
        Self { job: job.clone(), total, done: AtomicU64::new(0) }
    }

    pub fn count(&self, bytes: usize) -> io::Result<()> {
        let before = self.done.fetch_add(bytes as u64, Ordering::Relaxed);
        if before % Self::REPORT_EVERY_BYTES >= bytes as u64 {
            return Ok(());
        }
        unguarded(|| self.job.step("checking the file", before.min(self.total), self.total))
            .map_err(io::Error::other)
    }
}
