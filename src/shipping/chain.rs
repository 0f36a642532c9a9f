//! Adding segments to a stream, so that of two writers only one can.
//!
//! A segment is created only if its name is free. Each writer's first is a fence, and fences are never
//! deleted. So the name that a replaced writer tries next is taken for good, however long it has slept.

use std::time::{Duration, Instant};

use crate::bucket::stream::{Stream, segment_name};
use crate::error::{Error, ErrorKind, Result};
use crate::format::meta::{Ids, random_bytes};
use crate::format::stream::{Content, Digest, Segment, State};

/// A writer that sends so many segments within that time may leave a standby no gap for its fence.
const BUSY_SEGMENTS: u64 = 16;
const BUSY_WITHIN: Duration = Duration::from_secs(8);
const PAUSE: Duration = Duration::from_secs(2);

/// A stream's last segment. The default is that of an empty one.
#[derive(Clone, Copy, Default)]
pub(super) struct Head {
    pub number: u64,
    pub digest: Digest,
    pub state: State,
}

pub(super) struct Chain {
    pub stream: Stream,
    pub head: Head,
    writer: Ids,
    session: [u8; 8],
    /// A segment that may have landed or not. No other can be sent until that is known.
    in_doubt: Option<(Vec<u8>, Head)>,
    /// The bytes of the last segment that was sent.
    pub last_bytes: u64,
    counting_since: Instant,
}

impl Chain {
    pub fn new(stream: Stream, writer: Ids) -> Result<Self> {
        let session = random_bytes()?;
        Ok(Self {
            stream,
            head: Head::default(),
            writer,
            session,
            in_doubt: None,
            last_bytes: 0,
            counting_since: Instant::now(),
        })
    }

    /// Readies the next segment. [`send`](Self::send) must succeed before another is.
    pub fn prepare(&mut self, content: Content, state: State, time: i64) {
        debug_assert!(self.in_doubt.is_none());
        let Self { writer, session, head: Head { number, digest: previous, .. }, .. } = *self;
        let number = number + 1;
        let (bytes, digest) =
            Segment { number, previous, writer, session, state, time, content }.encode();
        self.in_doubt = Some((bytes, Head { number, digest, state }));
    }

    /// Fails with `Fenced` if another writer was first.
    pub fn send(&mut self) -> Result<()> {
        let Some((bytes, next)) = &self.in_doubt else { return Ok(()) };
        let (other, next) = (self.stream.create_segment(next.number, bytes)?, *next);
        (self.last_bytes, self.in_doubt) = (bytes.len() as u64, None);
        if other.is_some() {
            return Err(self.fenced(format_args!("{} is another's", segment_name(next.number))));
        }
        self.head = next;
        self.give_way();
        Ok(())
    }

    fn give_way(&mut self) {
        if !self.head.number.is_multiple_of(BUSY_SEGMENTS) {
            return;
        }
        let is_busy = self.counting_since.elapsed() < BUSY_WITHIN;
        // If the bucket is failing, the next segment says so.
        if is_busy && self.stream.take_request_for_a_pause().unwrap_or(false) {
            std::thread::sleep(PAUSE);
        }
        self.counting_since = Instant::now();
    }

    fn fenced(&self, reason: impl std::fmt::Display) -> Error {
        let bucket = &self.stream.bucket.name;
        Error::new(
            ErrorKind::Fenced,
            format_args!(
                "another store has taken over {bucket} ({reason}); this one keeps what it had not sent"
            ),
        )
    }
}
