//! Writes frames round the log's ring, never over one that the file still needs.

use std::io;

use crate::error::{Error, ErrorKind, Result};
use crate::format::log::{FIRST_FRAME, Frame, MAGIC, MAX_LOG_BYTES, Mark};
use crate::storage::file::log_file::{LogFile, LogPlace};

const MIN_LOG_BYTES: u64 = 16 << 10;
/// A sync is quicker if the file need not grow, so small frames that someone waits for get zeros
/// written ahead of them.
const AHEAD_BYTES: u64 = 256 << 10;

pub(in crate::storage) struct Appender {
    file: LogFile,
    capacity: u64,
    /// Where the oldest frame is that must stay.
    kept_from: u64,
    last: Frame,
    file_bytes: u64,
    buffer: Vec<u8>,
}

impl Appender {
    /// Makes a log whose first frame is empty, and durable, for the file to name.
    pub fn start(place: &LogPlace, store_id: [u8; 16], capacity: usize) -> Result<Self> {
        let log = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
        let last = Frame::new(Mark { log, sequence: 0, offset: FIRST_FRAME }, [0; 2], &[]);
        let (file, mut buffer) = (place.create()?, [*MAGIC, store_id].concat());
        last.write_head(&mut buffer);
        if let Err(error) = file.disk.write(0, &buffer).and_then(|()| file.disk.sync()) {
            let _ = file.remove();
            return Err(error.into());
        }
        let capacity = (capacity as u64).clamp(MIN_LOG_BYTES, MAX_LOG_BYTES);
        Ok(Self { file, capacity, kept_from: FIRST_FRAME, last, file_bytes: last.end(), buffer })
    }

    /// Names the latest frame.
    pub fn mark(&self) -> Mark {
        self.last.mark
    }

    /// Lets the frames before this one be written over, now that the file names it.
    pub fn release_before(&mut self, mark: Mark) {
        self.kept_from = mark.offset;
    }

    fn has_wrapped(&self) -> bool {
        self.last.mark.offset < self.kept_from
    }

    pub fn is_half_full(&self) -> bool {
        let lap = if self.has_wrapped() { self.capacity } else { 0 };
        lap + self.last.end() - self.kept_from >= self.capacity / 2
    }

    /// Where a frame with such a body would go, if there is room.
    fn place_for(&self, body_bytes: usize) -> Option<u64> {
        let (size, next) = (Frame::size_for(body_bytes), self.last.end());
        match self.has_wrapped() {
            true => (next + size <= self.kept_from).then_some(next),
            false if next + size <= self.capacity => Some(next),
            false => (FIRST_FRAME + size <= self.kept_from).then_some(FIRST_FRAME),
        }
    }

    /// Makes the commits after one revision, through another, durable. Returns whether there was room.
    /// After a failure it must not be called again.
    pub fn append(&mut self, revisions: [u64; 2], body: &[u8], is_awaited: bool) -> Result<bool> {
        let Some(offset) = self.place_for(body.len()) else { return Ok(false) };
        let mark = Mark { sequence: self.last.mark.sequence + 1, offset, ..self.last.mark };
        let frame = Frame::new(mark, revisions, body);
        let grows_by_little =
            frame.end() > self.file_bytes && (body.len() as u64) < AHEAD_BYTES / 8;
        let ahead =
            if is_awaited && grows_by_little { AHEAD_BYTES.min(self.capacity / 16) } else { 0 };
        let end = self.capacity.min(frame.end() + ahead);
        self.buffer.clear();
        frame.write_head(&mut self.buffer);
        self.buffer.extend_from_slice(body);
        self.buffer.resize((end - offset) as usize, 0);
        // The write could hide that the file was cut short.
        if end > self.file_bytes {
            self.check()?;
        }
        self.file.save_frame(mark, &self.buffer)?;
        (self.last, self.file_bytes) = (frame, self.file_bytes.max(end));
        if self.buffer.capacity() as u64 > 4 * AHEAD_BYTES {
            self.buffer = Vec::new();
        }
        self.check().map(|()| true)
    }

    /// Fails if the next open would not find all that was appended.
    pub fn check(&self) -> Result<()> {
        match self.file.is_intact(self.file_bytes)? {
            true => Ok(()),
            false => Err(Error::new(
                ErrorKind::Io,
                "another program has deleted, moved or overwritten it",
            )),
        }
    }

    pub fn remove(self) -> Result<()> {
        Ok(self.file.remove()?)
    }
}
