//! Finds the frames of a log. Bytes that are no sound frame are no error here, only an absence.
#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

use std::io;

use crate::error::Result;
use crate::format::log::{
    FIRST_FRAME, FRAME_ALIGNMENT, FRAME_HEAD_BYTES, Frame, MAGIC, MAX_LOG_BYTES, Mark,
};
use crate::storage::file::disk::Disk;
use crate::storage::pending::run::Run;

const SEARCH_BYTES: u64 = 1 << 20;

pub(super) struct Frames<'a>(pub &'a dyn Disk);

impl Frames<'_> {
    fn read(&self, offset: u64, length: usize) -> Result<Option<Vec<u8>>> {
        if offset + length as u64 > self.0.size()? {
            return Ok(None);
        }
        let mut bytes = vec![0; length];
        match self.0.read(offset, &mut bytes) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
            outcome => Ok(outcome.map(|()| Some(bytes))?),
        }
    }

    /// The id of the store that the log was made for.
    pub fn store_id(&self) -> Result<Option<[u8; 16]>> {
        let start = self.read(0, FIRST_FRAME as usize)?;
        Ok(start.and_then(|start| start.strip_prefix(MAGIC)?.try_into().ok()))
    }

    /// The frame with this mark, if its head is there and sound.
    pub fn at(&self, mark: Mark) -> Result<Option<Frame>> {
        let head = self.read(mark.offset, FRAME_HEAD_BYTES)?;
        Ok(head
            .and_then(|head| Frame::read_head(&head, mark.offset))
            .filter(|frame| frame.mark == mark))
    }

    /// The next frame lies just behind this one, or at the start of the ring.
    pub fn after(&self, frame: &Frame) -> Result<Option<Frame>> {
        let at = |offset| self.at(Mark { sequence: frame.mark.sequence + 1, offset, ..frame.mark });
        at(frame.end())?.map_or_else(|| at(FIRST_FRAME), |next| Ok(Some(next)))
    }

    pub fn rows(&self, frame: &Frame) -> Result<Option<Run>> {
        let body = self.read(frame.mark.offset + FRAME_HEAD_BYTES as u64, frame.body_bytes)?;
        Ok(body.filter(|body| frame.holds(body)).and_then(|body| Run::from_frame(&body)))
    }

    /// Every frame whose head is sound, of one log or of any, wherever it lies, by sequence.
    pub fn search(&self, log: Option<u64>) -> Result<Vec<Frame>> {
        let (size, mut found) = (self.0.size()?.min(MAX_LOG_BYTES), Vec::new());
        for start in (FIRST_FRAME..size).step_by(SEARCH_BYTES as usize) {
            let length = (size - start).min(SEARCH_BYTES + FRAME_HEAD_BYTES as u64 - 1);
            let bytes = self.read(start, length as usize)?.unwrap_or_default();
            for (offset, head) in
                (start..).zip(bytes.windows(FRAME_HEAD_BYTES)).step_by(FRAME_ALIGNMENT)
            {
                if log.is_none_or(|log| head.first_chunk() == Some(&log.to_le_bytes())) {
                    found.extend(Frame::read_head(head, offset));
                }
            }
        }
        found.sort_by_key(|frame| frame.mark.sequence);
        Ok(found)
    }
}
