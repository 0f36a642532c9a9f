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

fn successor_of(store: &Path) -> PathBuf {
    with_suffix(store, "-successor")
}

impl Handover {
    /// It waits for one that is under way.
    pub fn begin(store: &Path) -> io::Result<Self> {
        let path = marker_of(store);
        let file = File::options().write(true).create(true).truncate(false).open(&path)?;
        file.lock().map(|()| Self { path, _locked: file })
    }

    /// Puts a file in place of a store that readers have open. Not every file system lets that be
    /// replaced, but all let it be moved away.
    pub fn replace_open_file(&self, new: &Path, store: &Path) -> io::Result<()> {
        match fs::rename(new, store) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
            renamed => return renamed,
        }
        let successor = successor_of(store);
        let outdated =
            with_suffix(store, &format!(".{:x}.outdated", getrandom::u32().unwrap_or(0)));
        fs::rename(new, &successor)?;
        fs::rename(store, &outdated).inspect_err(|_| _ = fs::remove_file(&successor))?;
        fs::rename(&successor, store)?;
        fs::remove_file(outdated)
    }

    /// Finishes what [`replace_open_file`](Self::replace_open_file) left half done, or clears it away.
    /// A store is missing only while its successor is whole.
    pub fn settle(&self, store: &Path) -> io::Result<()> {
        match (successor_of(store).try_exists()?, store.try_exists()?) {
            (false, _) => Ok(()),
            (true, false) => fs::rename(successor_of(store), store),
            (true, true) => fs::remove_file(successor_of(store)),
        }
    }

    /// Before a writer opens or makes a store: a crash may have come during a handover.
    pub fn settle_after_crash(store: &Path) -> io::Result<()> {
        let may_be_needed = cfg!(windows) && successor_of(store).try_exists()?;
        if may_be_needed { Self::begin(store)?.settle(store) } else { Ok(()) }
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
