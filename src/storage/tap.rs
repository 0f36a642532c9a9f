//! Hands the rows of each commit, once it is durable, to a job that follows the store.

use std::io::{BufReader, Read, Seek, Write};
use std::path::PathBuf;

use parking_lot::Mutex;
use tempfile::SpooledTempFile;
use zerocopy::little_endian::U64;
use zerocopy::{FromZeros, IntoBytes};

use super::pending::run::Run;
use super::pending::stack::Stack;
use crate::error::{Error, ErrorKind, Result};

/// Past this much, what waits in a tap goes to a file that has no name.
const MEMORY_BYTES: usize = 4 << 20;

/// The rows of the commits after one revision, through another. No save point lies between them.
pub(crate) struct Stretch {
    pub after: u64,
    pub through: u64,
    /// As the body of a frame of the log.
    pub rows: Vec<u8>,
}

impl Stretch {
    pub(super) fn to_stack(&self) -> Result<Stack> {
        let malformed = || Error::damaged("the rows of a commit are malformed");
        let mut rows = Stack::default();
        rows.push(Run::from_frame(&self.rows).ok_or_else(malformed)?.into());
        Ok(rows)
    }
}

pub(crate) struct Tap {
    folder: PathBuf,
    most_bytes: u64,
    /// Once commits have been missed, it has only the reason.
    waiting: Mutex<Result<Spool>>,
}

struct Spool {
    file: SpooledTempFile,
    bytes: u64,
}

impl Tap {
    pub(super) fn new(folder: PathBuf, most_bytes: u64) -> Self {
        Self { waiting: Mutex::new(Ok(Spool::within(&folder))), folder, most_bytes }
    }

    pub(super) fn take_in(&self, [mut after, last]: [u64; 2], rows: &Stack) {
        let mut waiting = self.waiting.lock();
        for (stretch, point) in rows.stretches() {
            let Ok(spool) = &mut *waiting else { return };
            let (run, through) = (stretch.flattened(), point.unwrap_or(last));
            let pushed = match spool.bytes > self.most_bytes {
                true => Err(Error::new(ErrorKind::Busy, "too many commits came meanwhile")),
                false => spool.push([after, through], run.as_frame().unwrap_or_default()),
            };
            if let Err(error) = pushed {
                *waiting = Err(error);
            }
            after = through;
        }
    }

    /// All that has come since the last call.
    pub fn drain(&self) -> Result<Drained> {
        let mut waiting = self.waiting.lock();
        let spool = waiting.as_mut().map_err(|error| error.clone())?;
        spool.file.rewind().inspect_err(|_| spool.bytes = u64::MAX)?;
        let Spool { file, bytes } = std::mem::replace(spool, Spool::within(&self.folder));
        Ok(Drained { file: BufReader::new(file), bytes })
    }
}

impl Spool {
    fn within(folder: &std::path::Path) -> Self {
        Self { file: tempfile::spooled_tempfile_in(MEMORY_BYTES, folder), bytes: 0 }
    }

    fn push(&mut self, [after, through]: [u64; 2], rows: &[u8]) -> Result<()> {
        let head = [after, through, rows.len() as u64].map(U64::new);
        self.file.write_all(head.as_bytes())?;
        self.file.write_all(rows)?;
        self.bytes += (size_of_val(&head) + rows.len()) as u64;
        Ok(())
    }
}

/// Stretches, oldest first.
pub(crate) struct Drained {
    file: BufReader<SpooledTempFile>,
    /// What is left of them.
    pub bytes: u64,
}

impl Iterator for Drained {
    type Item = Result<Stretch>;

    fn next(&mut self) -> Option<Result<Stretch>> {
        let read = |own: &mut Self| {
            let mut head = <[U64; 3]>::new_zeroed();
            own.file.read_exact(head.as_mut_bytes())?;
            let [after, through, length] = head.map(U64::get);
            let mut rows = vec![0; length.min(own.bytes) as usize];
            own.file.read_exact(&mut rows)?;
            own.bytes = own.bytes.saturating_sub(size_of_val(&head) as u64 + length);
            Ok(Stretch { after, through, rows })
        };
        (self.bytes > 0).then(|| read(self))
    }
}
