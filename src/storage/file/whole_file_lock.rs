//! For a system without byte-range locks, such as Android and the BSDs. There one process at a time
//! has a store: it locks the whole file, and its handles agree through one table.

use std::fs::File;
use std::io;

use same_file::Handle;

use crate::error::{Error, ErrorKind};

pub(super) struct WholeFileLock(pub Handle);

impl WholeFileLock {
    /// Fails at once if another process has it, which may keep it for good.
    pub fn acquire(&self) -> io::Result<()> {
        set_lock(self.0.as_file(), true).map_err(|error| match error.kind() {
            io::ErrorKind::WouldBlock => {
                let message = "the store is in use by another process, and without byte-range \
                               locks this system cannot share it; stop that program";
                io::Error::new(error.kind(), Error::new(ErrorKind::InUse, message))
            }
            _ => io::Error::other(Error::from(error).within("the store's file cannot be locked")),
        })
    }

    pub fn release(&self) -> io::Result<()> {
        set_lock(self.0.as_file(), false)
    }
}

/// The standard library does not offer this on every system that has it.
#[cfg(unix)]
fn set_lock(file: &File, is_locked: bool) -> io::Result<()> {
    use rustix::fs::FlockOperation::{NonBlockingLockExclusive, Unlock};
    Ok(rustix::fs::flock(file, if is_locked { NonBlockingLockExclusive } else { Unlock })?)
}

#[cfg(not(unix))]
fn set_lock(file: &File, is_locked: bool) -> io::Result<()> {
    if is_locked { Ok(file.try_lock()?) } else { file.unlock() }
}
