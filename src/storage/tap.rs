//! Hands the rows of each commit, once it is durable, to a job that follows the store.

use std::collections::VecDeque;
use std::io::{BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tempfile::SpooledTempFile;
use zerocopy::little_endian::U64;
use zerocopy::{FromZeros, IntoBytes};

use super::pending::run::Run;
use super::pending::stack::Stack;
use crate::error::{Error, ErrorKind, Result};
use crate::format::stream::CommitRows;

/// Past this much, what waits in a tap goes to a file that has no name.
const MEMORY_BYTES: usize = 4 << 20;
/// While saving fails, the store merges its commits and a tap cannot. It gives up at so many times their size.
const UNMERGED_FACTOR: usize = 4;

impl Stack {
    /// Adds a commit whose rows come from outside.
    pub(super) fn push_commit(&mut self, commit: &CommitRows) -> Result<()> {
        let revision = commit.revision;
        let malformed =
            || Error::damaged(format_args!("the rows of revision {revision} are malformed"));
        self.push(Run::from_frame(&commit.rows).ok_or_else(malformed)?.into());
        self.tidy(usize::MAX);
        Ok(())
    }
}

pub(crate) struct Tap {
    folder: PathBuf,
    most_bytes: u64,
    /// `None` once commits have been missed.
    unsaved: Mutex<Option<Unsaved>>,
    /// Once commits have been missed, it has only the reason.
    waiting: Mutex<Result<Spool>>,
}

#[derive(Default)]
struct Unsaved {
    /// Each with its revision and its time.
    commits: VecDeque<(u64, i64, Stack)>,
    bytes: usize,
}

struct Spool {
    file: SpooledTempFile,
    bytes: u64,
}

impl Tap {
    pub(super) fn new(folder: PathBuf, most_bytes: u64) -> Self {
        let (unsaved, waiting) = (Some(Unsaved::default()), Ok(Spool::within(&folder)));
        Self { unsaved: unsaved.into(), waiting: waiting.into(), folder, most_bytes }
    }

    /// `allowed_bytes` is what the store itself may hold of unsaved commits.
    pub(super) fn note_commit(&self, revision: u64, time: i64, rows: &Stack, allowed_bytes: usize) {
        let mut unsaved = self.unsaved.lock();
        unsaved
            .take_if(|unsaved| unsaved.bytes > UNMERGED_FACTOR * allowed_bytes.max(MEMORY_BYTES));
        if let Some(unsaved) = &mut *unsaved {
            unsaved.bytes += rows.bytes();
            unsaved.commits.push_back((revision, time, rows.clone()));
        }
    }

    pub(super) fn note_durable(&self, durable: u64) {
        let mut waiting = self.waiting.lock();
        let Ok(spool) = &mut *waiting else { return };
        if let Err(error) = self.spool_through(durable, spool) {
            *waiting = Err(error);
            *self.unsaved.lock() = None;
        }
    }

    fn spool_through(&self, durable: u64, spool: &mut Spool) -> Result<()> {
        let too_many = || Error::new(ErrorKind::Busy, "too many commits came meanwhile");
        loop {
            let mut guard = self.unsaved.lock();
            let unsaved = guard.as_mut().ok_or_else(too_many)?;
            let next = unsaved.commits.pop_front_if(|(revision, ..)| *revision <= durable);
            let Some((revision, time, rows)) = next else { return Ok(()) };
            unsaved.bytes -= rows.bytes();
            drop(guard);
            if spool.bytes > self.most_bytes {
                return Err(too_many());
            }
            spool.push(revision, time, rows.flattened().as_frame().unwrap_or_default())?;
        }
    }

    /// All that has become durable since the last call.
    pub fn drain(&self) -> Result<Drained> {
        let mut waiting = self.waiting.lock();
        let spool = waiting.as_mut().map_err(|error| error.clone())?;
        let Spool { mut file, bytes } = std::mem::replace(spool, Spool::within(&self.folder));
        file.rewind().map_err(Error::from).inspect_err(|error| *waiting = Err(error.clone()))?;
        Ok(Drained { file: BufReader::new(file), bytes })
    }
}

impl Spool {
    fn within(folder: &Path) -> Self {
        Self { file: tempfile::spooled_tempfile_in(MEMORY_BYTES, folder), bytes: 0 }
    }

    fn push(&mut self, revision: u64, time: i64, rows: &[u8]) -> Result<()> {
        let head = [revision, time.cast_unsigned(), rows.len() as u64].map(U64::new);
        self.file.write_all(head.as_bytes())?;
        self.file.write_all(rows)?;
        self.bytes += (size_of_val(&head) + rows.len()) as u64;
        Ok(())
    }
}

/// Commits, oldest first.
pub(crate) struct Drained {
    file: BufReader<SpooledTempFile>,
    /// What is left of them.
    pub bytes: u64,
}

impl Iterator for Drained {
    type Item = Result<CommitRows>;

    fn next(&mut self) -> Option<Result<CommitRows>> {
        let read = |own: &mut Self| {
            let mut head = <[U64; 3]>::new_zeroed();
            own.file.read_exact(head.as_mut_bytes())?;
            let [revision, time, length] = head.map(U64::get);
            let mut rows = vec![0; length.min(own.bytes) as usize];
            own.file.read_exact(&mut rows)?;
            own.bytes = own.bytes.saturating_sub(size_of_val(&head) as u64 + length);
            Ok(CommitRows {
                after: revision.saturating_sub(1),
                revision,
                time: time.cast_signed(),
                rows,
            })
        };
        (self.bytes > 0).then(|| read(self))
    }
}
