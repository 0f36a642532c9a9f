//! Keeps writers out while a store's file is replaced on Windows. There the replacer must close the
//! file first, and its lock ends with that.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use super::log_file::with_suffix;

/// A lock on `<store>-replacing`. A file that a crash left behind is not locked, and means nothing.
pub(crate) struct Handover {
    path: PathBuf,
    _locked: File,
}

fn marker_of(store: &Path) -> PathBuf {
    with_suffix(store, "-replacing")
}

impl Handover {
    /// Only the store's owner may begin one.
    pub fn begin(store: &Path) -> io::Result<Self> {
        let path = marker_of(store);
        let file = File::options().write(true).create(true).truncate(false).open(&path)?;
        file.lock().map(|()| Self { path, _locked: file })
    }

    pub fn is_under_way(store: &Path) -> bool {
        File::open(marker_of(store))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

impl Drop for Handover {
    fn drop(&mut self) {
        if self.path.metadata().is_ok_and(|found| found.len() == 0) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
