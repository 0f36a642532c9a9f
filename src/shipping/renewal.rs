//! Makes a new base now and then and trims the bucket, on a thread of its own, while commits go on being sent.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::bases::{KnownParts, Uploaded, upload};
use super::chain::Head;
use super::trim::trim;
use crate::background::contain;
use crate::bucket::stream::{Stream, Survey};
use crate::error::{Error, Result};
use crate::format::stream::Base;
use crate::job::Job;
use crate::runtime::Core;

/// A request costs a recovery about as much as so many bytes.
const REQUEST_BYTES: u64 = 16 << 10;
/// Less is so quickly replayed that a base is not worth its requests.
const MIN_WEIGHT: u64 = 16 << 20;
/// In intervals.
const PAUSE_AFTER_FAILURE: u32 = 60;

pub(super) struct Renewal {
    core: Arc<Core>,
    stream: Stream,
    job: Job,
    pub known: KnownParts,
    /// What the segments since the latest base cost a recovery, in bytes.
    weight: u64,
    base_bytes: u64,
    base_time: i64,
    not_before: Instant,
    uploading: Option<Uploading>,
    trimming: Option<JoinHandle<()>>,
}

struct Uploading {
    revision: u64,
    time: i64,
    /// The one that ends at the revision, once that is sent.
    segment: Option<u64>,
    thread: JoinHandle<(KnownParts, Result<Uploaded>)>,
}

impl Renewal {
    pub fn new(core: Arc<Core>, stream: Stream, job: Job) -> Self {
        Self {
            core,
            stream,
            job,
            known: KnownParts::default(),
            weight: 0,
            base_bytes: 0,
            base_time: i64::MIN,
            not_before: Instant::now(),
            uploading: None,
            trimming: None,
        }
    }

    /// Takes up the count where the last writer left it. A base that cannot be read is renewed soon.
    pub fn resume(&mut self, survey: &Survey) {
        let Some(&number) = survey.bases.last() else { return };
        if let Ok(Some((base, _))) = self.stream.base(number) {
            (self.base_bytes, self.base_time) = (base.bytes, base.time);
        }
        let later = survey.latest_segments.iter().filter(|(later, _)| *later > number);
        self.weight = later.map(|(_, bytes)| bytes + REQUEST_BYTES).sum();
    }

    /// The revision at which a segment must end.
    pub fn boundary(&self) -> Option<u64> {
        self.uploading.as_ref().filter(|base| base.segment.is_none()).map(|base| base.revision)
    }

    pub fn note_commits(&mut self, head: Head, bytes: u64) {
        self.weight += bytes + REQUEST_BYTES;
        self.note_head(head);
    }

    fn note_head(&mut self, head: Head) {
        if let Some(base) =
            self.uploading.as_mut().filter(|base| base.revision == head.state.revision)
        {
            base.segment = Some(head.number);
        }
    }

    fn retention_millis(&self) -> i64 {
        self.stream.bucket.retention.as_millis().try_into().unwrap_or(i64::MAX)
    }

    /// Nothing can be trimmed but up to a base, so one is also due by age.
    pub fn start_if_due(&mut self, head: Head) -> Result<()> {
        let is_heavy = self.weight >= self.base_bytes.max(MIN_WEIGHT);
        let is_old = self.core.now().saturating_sub(self.base_time) >= self.retention_millis() / 2;
        let is_busy = self.uploading.is_some()
            || self.trimming.as_ref().is_some_and(|trim| !trim.is_finished());
        if is_busy || Instant::now() < self.not_before || !(is_heavy || is_old) {
            return Ok(());
        }
        let (tables, stream, job) =
            (self.core.engine.tables()?, self.stream.clone(), self.job.clone());
        let (revision, time, mut known) =
            (tables.revision(), self.core.now(), std::mem::take(&mut self.known));
        let thread = thread::Builder::new().name("chunkvault-base".into()).spawn(move || {
            let outcome = contain(|| upload(&tables, &stream, &mut known, &job));
            (known, outcome)
        })?;
        self.uploading = Some(Uploading { revision, time, segment: None, thread });
        self.note_head(head);
        Ok(())
    }

    /// A base that is ready to be made valid, with the parts that were there before it.
    pub fn take_finished(&mut self, may_wait: bool) -> Option<(Base, Vec<String>)> {
        let is_ready = |base: &mut Uploading| {
            base.segment.is_some() && (may_wait || base.thread.is_finished())
        };
        let Uploading { revision, time, segment, thread } = self.uploading.take_if(is_ready)?;
        let Uploaded { parts, bytes, earlier_parts } = self.join(thread)?;
        Some((Base { revision, time, segment: segment?, bytes, parts }, earlier_parts))
    }

    fn join(&mut self, thread: JoinHandle<(KnownParts, Result<Uploaded>)>) -> Option<Uploaded> {
        let outcome;
        (self.known, outcome) =
            thread.join().unwrap_or_else(|_| (KnownParts::default(), Err(Error::closed())));
        let report = |error| {
            let pause =
                self.stream.bucket.interval.min(Duration::from_secs(1)) * PAUSE_AFTER_FAILURE;
            self.not_before = Instant::now() + pause;
            self.core.engine.incidents().watch("sending a new base", || Err(error));
        };
        outcome.map_err(report).ok()
    }

    /// Waits for what is under way, and lets go of a base that is not valid yet.
    pub fn wait(&mut self) {
        if let Some(base) = self.uploading.take() {
            self.join(base.thread);
        }
        self.trimming.take().into_iter().for_each(|thread| drop(thread.join()));
    }

    /// A base has been made valid.
    pub fn note_base(&mut self, base: &Base, earlier_parts: Vec<String>) -> Result<()> {
        (self.weight, self.base_bytes, self.base_time) = (0, base.bytes, base.time);
        self.known = KnownParts::default();
        let since = self.core.now().saturating_sub(self.retention_millis());
        let (stream, incidents) = (self.stream.clone(), self.core.engine.incidents().clone());
        let trim =
            move || incidents.watch("trimming the bucket", || trim(&stream, since, earlier_parts));
        self.trimming = Some(thread::Builder::new().name("chunkvault-trim".into()).spawn(trim)?);
        Ok(())
    }
}
