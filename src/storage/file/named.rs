//! A file that was opened by its name, which it may lose.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use redb::BackendError;
use same_file::Handle;

use super::disk::FileDisk;
use super::locks::{LockTable, Locks, OWNER_BYTE};
use crate::error::{Error, ErrorKind, Result};

/// More than a writer, its reader and a check need at once.
const KEPT_HANDLES: usize = 8;

pub(super) struct NamedFile {
    path: Mutex<PathBuf>,
    identity: Handle,
    /// Each with whether it can write. They are kept for use again, since a file that has been
    /// moved or deleted cannot be opened anew.
    handles: Mutex<Vec<(Arc<FileDisk>, bool)>>,
    /// Stands in for byte-range locks where the system has none.
    lock_table: Option<Arc<LockTable>>,
}

/// What has become of the name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Name {
    Kept,
    /// Nothing has it, and the file has another.
    Moved,
    Taken,
    Deleted,
}

impl NamedFile {
    pub fn open(path: &Path) -> Result<Self> {
        let identity = Handle::from_file(open_file(path, false)?)?;
        let probe = Locks::File(FileDisk::of(identity.as_file().try_clone()?)?);
        let lacks_range_locks = cfg!(unix)
            && matches!(probe.held_elsewhere(OWNER_BYTE), Err(BackendError::Unsupported));
        let lock_table =
            lacks_range_locks.then(|| LockTable::of_whole_file(identity.as_file())).transpose()?;
        Ok(Self {
            path: fs::canonicalize(path)?.into(),
            identity,
            handles: Mutex::default(),
            lock_table,
        })
    }

    pub fn locks_of(&self, handle: &Arc<FileDisk>) -> Locks {
        self.lock_table.as_ref().map_or_else(|| Locks::File(handle.clone()), Locks::local)
    }

    /// A handle that nobody else uses, since locks belong to the handle.
    pub fn handle(&self, writable: bool) -> Result<Arc<FileDisk>> {
        let mut handles = self.handles.lock();
        let is_idle = |(disk, writes): &&(Arc<FileDisk>, bool)| {
            Arc::strong_count(disk) == 1 && *writes == writable
        };
        if let Some((disk, _)) = handles.iter().find(is_idle) {
            return Ok(disk.clone());
        }
        let file = open_file(&self.path(), writable)?;
        if Handle::from_file(file.try_clone()?)? != self.identity {
            return Err(Error::new(ErrorKind::InUse, "another file has taken the store's name"));
        }
        let disk = FileDisk::of(file)?;
        if handles.len() < KEPT_HANDLES {
            handles.push((disk.clone(), writable));
        }
        Ok(disk)
    }

    pub fn path(&self) -> PathBuf {
        self.path.lock().clone()
    }

    /// We have given it this name ourselves.
    pub fn note_renamed(&self, path: &Path) {
        *self.path.lock() = path.into();
    }

    pub fn forget_writing_handles(&self) {
        self.handles.lock().retain(|(_, writes)| !writes);
    }

    pub fn size(&self) -> io::Result<u64> {
        Ok(self.identity.as_file().metadata()?.len())
    }

    /// Without the holes that growing has left in it.
    pub fn allocated_size(&self) -> io::Result<u64> {
        Ok(fs4::FileExt::allocated_size(self.identity.as_file())?.min(self.size()?))
    }

    pub fn name(&self) -> Name {
        match Handle::from_path(self.path()) {
            Ok(now) if now == self.identity => Name::Kept,
            Ok(_) => Name::Taken,
            Err(_) if self.has_no_name() => Name::Deleted,
            Err(error) if error.kind() == io::ErrorKind::NotFound => Name::Moved,
            // Such as a process that is out of handles, which says nothing about the file.
            Err(_) => Name::Kept,
        }
    }

    #[cfg(unix)]
    fn has_no_name(&self) -> bool {
        use std::os::unix::fs::MetadataExt;
        self.identity.as_file().metadata().is_ok_and(|found| found.nlink() == 0)
    }

    /// The standard library cannot count a file's names here, so a move counts as a deletion.
    #[cfg(not(unix))]
    fn has_no_name(&self) -> bool {
        self.path().try_exists().is_ok_and(|exists| !exists)
    }
}

/// On Windows a deleted file may keep its name until it is closed, so a writer could not notice the
/// loss. There it keeps others from deleting or renaming the file instead.
pub(super) fn for_writing() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(windows)]
    {
        const SHARE_READ_AND_WRITE: u32 = 1 | 2;
        std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, SHARE_READ_AND_WRITE);
    }
    options.write(true);
    options
}

fn open_file(path: &Path, writable: bool) -> Result<File> {
    // Opening a named pipe would wait for its other end.
    match fs::metadata(path) {
        Ok(found) if found.is_file() => {
            let mut options = if writable { for_writing() } else { File::options() };
            Ok(options.read(true).open(path)?)
        }
        Ok(_) => {
            Err(Error::new(ErrorKind::NotAStore, "a store is one ordinary file, and this is not"))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(io::Error::new(error.kind(), "there is no such store").into())
        }
        Err(error) => Err(error.into()),
    }
}
