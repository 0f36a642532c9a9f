//! Locks on the log, by which its writer tells readers which frame is not durable yet.
//!
//! A frame can be read as soon as it is written, which is before its sync has ended.

use std::io;
use std::ops::Bound;
use std::sync::Arc;

use super::disk::{FileDisk, io_error};
use super::locks::{Locks, Range};

/// Held by the log's writer. It lies past any data, and the bytes of the frames follow it.
const WRITER_BYTE: u64 = 1 << 61;
/// Keeps those below the bytes that redb reserves.
const FRAME_BYTES: u64 = 1 << 60;

pub(super) struct LogLocks {
    locks: Locks,
    is_writer: bool,
}

fn byte(offset: u64) -> Range {
    (Bound::Included(offset), Bound::Included(offset))
}

fn byte_of_frame(sequence: u64) -> Range {
    byte(WRITER_BYTE + 1 + sequence % FRAME_BYTES)
}

impl LogLocks {
    pub fn for_reading(log: Arc<FileDisk>) -> Self {
        Self { locks: Locks::File(log), is_writer: false }
    }

    /// Where the lock cannot be had, readers find no writer to ask, and sync the log themselves.
    pub fn for_writing(log: Arc<FileDisk>) -> Self {
        let locks = Locks::File(log);
        let is_writer = locks.acquire(byte(WRITER_BYTE), false, false).unwrap_or(false);
        Self { locks, is_writer }
    }

    /// Keeps readers from the frame until `save` has succeeded, and for good if it fails.
    pub fn hiding(&self, sequence: u64, save: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        if !self.is_writer {
            return save();
        }
        if !self.locks.acquire(byte_of_frame(sequence), false, false).map_err(io_error)? {
            return Err(io::Error::other("another program has locked it"));
        }
        save()?;
        self.locks.release(byte_of_frame(sequence)).map_err(io_error)
    }

    /// Whether a frame that has been read is durable. `None` if no writer is there to say.
    pub fn is_durable(&self, sequence: u64) -> Option<bool> {
        // In this order, since a writer that is killed lets go of the frame too.
        let is_hidden = self.locks.held_elsewhere(byte_of_frame(sequence)).ok()?;
        let has_writer = self.locks.held_elsewhere(byte(WRITER_BYTE)).ok()?;
        has_writer.then_some(!is_hidden)
    }
}

/// Closing the file is not enough while a child process shares it.
impl Drop for LogLocks {
    fn drop(&mut self) {
        let _ = self.locks.release_all();
    }
}
