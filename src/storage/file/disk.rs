//! Where the bytes are.

use std::fmt::Debug;
use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use redb::backends::{FileBackend, InMemoryBackend};
use redb::{BackendError, StorageBackend};

use crate::job::Job;
use crate::storage::failure::{in_use, unguarded};
use crate::sync::or_plain_sync;

/// Windows refuses to read bytes that another handle has locked, as redb does with the header
/// while it commits. Such a read fails with `WouldBlock`.
const ERROR_LOCK_VIOLATION: i32 = 33;

/// Covers redb's two commit slots, which no two states of any two stores share.
pub(super) const HEADER_BYTES: usize = 512;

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

    /// An empty disk to which a store that is on this one can be compacted.
    fn successor(&self) -> io::Result<Arc<dyn Disk>> {
        Ok(Arc::new(MemoryDisk::default()))
    }

    /// Makes a [successor](Self::successor) the store's disk, at once and durably.
    fn take_name(&self) -> io::Result<()> {
        Ok(())
    }
}

/// One of redb's own backends, which know each platform's positioned reads and locks.
#[derive(Debug, Default)]
pub(crate) struct RedbDisk<B>(pub B);

pub(crate) type MemoryDisk = RedbDisk<InMemoryBackend>;

pub(crate) struct FileDisk {
    pub(super) backend: RedbDisk<FileBackend>,
    /// The same file, which the backend does not give out.
    file: File,
}

impl FileDisk {
    pub(crate) fn of(file: File) -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self { backend: RedbDisk(FileBackend::new(file.try_clone()?)), file }))
    }
}

impl Disk for FileDisk {
    fn size(&self) -> io::Result<u64> {
        self.backend.size()
    }

    fn resize(&self, size: u64) -> io::Result<()> {
        self.backend.resize(size)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        self.backend.read(offset, out)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.backend.write(offset, bytes)
    }

    fn sync(&self) -> io::Result<()> {
        or_plain_sync(self.file.sync_data(), &self.file)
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
        self.0.read(offset, out).map_err(io_error).map_err(|error| {
            if cfg!(windows) && error.raw_os_error() == Some(ERROR_LOCK_VIOLATION) {
                return io::Error::new(io::ErrorKind::WouldBlock, in_use());
            }
            error
        })
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.write(offset, bytes).map_err(io_error)
    }

    fn sync(&self) -> io::Result<()> {
        self.0.sync_data().map_err(io_error)
    }
}

/// Whether a disk begins with these bytes. `None` while a writer has them locked.
pub(super) fn has_header(disk: &dyn Disk, header: &[u8]) -> io::Result<Option<bool>> {
    let mut found = [0; HEADER_BYTES];
    let found = &mut found[..header.len()];
    match disk.read(0, found) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
        read => read.map(|()| Some(found == header)),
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

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;

    use super::super::overlay::Overlay;
    use super::super::witness::Witness;
    use super::*;
    use crate::error::{Error, ErrorKind};

    /// Enforces a lock on the header as Windows does, and Wine does not.
    #[derive(Default)]
    struct Enforcing {
        is_locked: AtomicBool,
    }

    impl Disk for Enforcing {
        fn size(&self) -> io::Result<u64> {
            Ok(8192)
        }

        fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
            if offset == 0 && self.is_locked.load(Ordering::Relaxed) {
                return Err(io::Error::new(io::ErrorKind::WouldBlock, in_use()));
            }
            out.fill(1);
            Ok(())
        }

        fn resize(&self, _: u64) -> io::Result<()> {
            unreachable!()
        }

        fn write(&self, _: u64, _: &[u8]) -> io::Result<()> {
            unreachable!()
        }

        fn sync(&self) -> io::Result<()> {
            unreachable!()
        }
    }

    #[test]
    fn a_locked_header_means_a_commit_and_not_a_failing_disk() {
        let disk = Arc::new(Enforcing::default());
        let (witness, overlay) =
            (Witness::of(&*disk).unwrap(), Overlay::new(disk.clone()).unwrap());
        disk.is_locked.store(true, Ordering::Relaxed);
        witness.check(&*disk).unwrap();
        for refusal in [overlay.read(4096, &mut [0]).err(), Overlay::new(disk).err()] {
            assert_eq!(Error::from(refusal.unwrap()).kind(), ErrorKind::InUse);
        }
    }
}
