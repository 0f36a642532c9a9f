//! Tells the process that opened a store from one that was forked from it.
//!
//! A child has none of the store's threads, has its mutexes as they were at that instant, and shares
//! the parent's file locks. So it must not use or take apart anything that it has inherited.

use crate::error::{Error, ErrorKind, Result};

/// The process that made this value. Asking costs one load from memory.
#[derive(Clone, Debug, Default)]
pub(crate) struct Process(forkguard::Guard);

impl Process {
    /// True in a child alone.
    #[inline]
    pub fn is_inherited(&self) -> bool {
        // A guard tells of a fork only once, so a copy is asked.
        self.0.clone().detected_fork()
    }

    #[inline]
    pub fn refuse_child(&self) -> Result<()> {
        if self.is_inherited() { Err(inherited()) } else { Ok(()) }
    }
}

#[cold]
fn inherited() -> Error {
    let message = "the store was opened before this process was forked, and is closed to it; \
                   open it anew here, read-only while the parent writes";
    Error::new(ErrorKind::Closed, message)
}
