//! Commits into the pending layer, and waits for them to be saved.

use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::file::disk::MemoryDisk;
use super::file::medium::{Medium, Source};
use super::follower::{Followed, Follower, RefreshHook};
use super::pending::stack::Stack;
use super::reader::FileReader;
use super::saving::thread::{SharedWriter, WriterThread, lend_a_hand};
use super::saving::writer::Writer;
use super::shared::{Mode, Queue, Receipt, Settings, Shared};
use super::tables::{Published, Tables};
use crate::background::{Incidents, contain};
use crate::error::{Error, ErrorKind, Result};
use crate::process::Process;

/// Checking so much takes a few milliseconds, and finds damage before any commit depends on the file.
const QUICKLY_CHECKED_BYTES: u64 = 8 << 20;
/// What a commit may be made to copy for a merge.
const COMMIT_MERGE_BYTES: usize = 512 << 10;
/// A load's rows are seldom looked up before they are saved, so this many runs stay unmerged.
const UNMERGED_LOAD_RUNS: usize = 48;
/// What the game may add to a job's pending rows, as one part in so many of their budget.
const OVERDRAFT_PARTS: usize = 16;

/// What is to be expected of a commit's rows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Traffic {
    /// They may well be written again soon.
    Live,
    /// They are not likely to be.
    Bulk,
    /// Besides, they are new, and many more are to follow.
    Load,
}

pub(crate) struct Engine {
    pub(super) shared: Arc<Shared>,
    pub(super) writer: SharedWriter,
    follower: Option<Arc<Follower>>,
    thread: Mutex<Option<JoinHandle<Result<()>>>>,
}

#[derive(Default)]
pub(crate) struct Status {
    pub revision: u64,
    pub durable: u64,
    pub pending_bytes: usize,
    pub oldest_unsaved: Option<Duration>,
    pub oldest_snapshot: Option<Duration>,
    pub failure: Option<Error>,
    pub saves: u64,
}

impl Engine {
    pub fn open(source: &Source, settings: Settings) -> Result<Self> {
        let started = Instant::now();
        let (medium, ownership) = match settings.mode {
            Mode::Write => {
                Medium::for_writing(source, settings.exclusive).map(|(m, o)| (m, Some(o)))?
            }
            Mode::Follow | Mode::Scratch => (Medium::for_reading(source)?, None),
        };
        medium.check_length(ownership.is_some())?;
        let reader = FileReader::open(&medium, settings.read_cache_bytes)?;
        let latest = settings.latest(settings.replay(&reader, &medium.log), None)?;
        let is_quickly_checked =
            settings.mode == Mode::Write && medium.size()? <= QUICKLY_CHECKED_BYTES;
        if settings.full_check.unwrap_or(is_quickly_checked) {
            medium.check_every_page(ownership.is_some(), &settings.job)?;
        }
        let source = &match source {
            // Keeping the disk would keep its memory after a compaction.
            Source::Disk(_) if ownership.is_some() => Source::Disk(Arc::new(MemoryDisk::default())),
            source => source.clone(),
        };
        let shared =
            Arc::new(Shared::new(source.clone(), medium.clone(), settings, latest.revisions.saved));
        let mut engine = Self {
            shared: shared.clone(),
            writer: SharedWriter::default(),
            follower: None,
            thread: None.into(),
        };
        if shared.settings.on_status.is_some() {
            shared.notifier.start()?;
        }
        if let Some(ownership) = ownership {
            drop(reader);
            *engine.writer.lock() = Some(Writer::start(shared.clone(), medium, ownership, latest)?);
            let writer = engine.writer.clone();
            engine.spawn("chunkvault-writer", move || WriterThread::run(shared, &writer))?;
        } else {
            if engine.mode() == Mode::Scratch {
                shared.with_held_rows(latest.base.clone(), &Stack::default(), latest.in_file);
            }
            shared.publish(
                latest.revisions.saved,
                Stack::default(),
                latest.logged.clone(),
                latest.base.clone(),
            );
            engine.follower =
                Some(Follower::new(shared, Followed { medium, reader, latest }).into());
        }
        let purpose = match engine.mode() {
            Mode::Write => "writing",
            Mode::Follow => "reading",
            Mode::Scratch => "scratch work",
        };
        let (revision, took) = (engine.status().revision, started.elapsed());
        log::info!("{source}: opened for {purpose} at revision {revision}, in {took:.1?}");
        Ok(engine)
    }

    fn spawn(&self, name: &str, run: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
        let thread = thread::Builder::new().name(name.into()).spawn(|| contain(run))?;
        *self.thread.lock() = Some(thread);
        Ok(())
    }

    /// Starts to follow the file's commits. Each goes through `hook`.
    pub fn follow(&self, hook: RefreshHook) -> Result<()> {
        let Some(follower) = self.follower.clone().filter(|_| self.mode() == Mode::Follow) else {
            return Ok(());
        };
        follower.set_hook(hook);
        self.spawn("chunkvault-follower", move || follower.run())
    }

    pub fn process(&self) -> &Process {
        &self.shared.process
    }

    fn queue(&self) -> Result<MutexGuard<'_, Queue>> {
        self.process().refuse_child().map(|()| self.shared.queue.lock())
    }

    pub fn refresh(&self) -> Result<()> {
        self.process().refuse_child()?;
        self.follower
            .iter()
            .filter(|_| self.mode() == Mode::Follow)
            .try_for_each(|follower| follower.refresh())
    }

    pub fn mode(&self) -> Mode {
        self.shared.settings.mode
    }

    pub fn incidents(&self) -> &Arc<Incidents> {
        &self.shared.incidents
    }

    pub fn held_bytes(&self) -> usize {
        self.shared.held.bytes()
    }

    pub fn source(&self) -> &Source {
        &self.shared.source
    }

    pub fn medium(&self) -> Result<Medium> {
        self.process().refuse_child()?;
        self.shared.medium.lock().clone().ok_or_else(Error::closed)
    }

    pub fn tables(&self) -> Result<Tables> {
        self.shared.current().map(Tables::new)
    }

    /// Waits until a transaction may start, for as long as saving works. `Busy` at the deadline.
    pub fn make_room(&self, is_job: bool, deadline: Option<Instant>) -> Result<()> {
        let shared = &*self.shared;
        let mut queue = self.queue()?;
        loop {
            let current = shared.current()?;
            queue.admit_commit()?;
            // What a scratch store has read from a log is not its own doing.
            let own_bytes = if self.mode() == Mode::Scratch {
                current.active.bytes()
            } else {
                current.pending_bytes()
            };
            let budget = shared.settings.pending_bytes;
            if own_bytes + budget / OVERDRAFT_PARTS < budget {
                queue.overdraft_limit = 0;
            }
            let limit = if is_job { budget } else { budget.max(queue.overdraft_limit) };
            if own_bytes < limit && current.revision < queue.reserved {
                return Ok(());
            }
            if self.mode() == Mode::Scratch {
                let message =
                    "the scratch store's changes have filled its share of the memory budget";
                return Err(Error::new(ErrorKind::OverLimit, message));
            }
            if let Some(failure) = queue.failure.clone() {
                return Err(failure.within("there is no room for more unsaved commits"));
            }
            queue.awaited = current.revision;
            drop(current);
            shared.work.notify_all();
            if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return Err(Error::new(ErrorKind::Busy, "too much is waiting to be saved"));
            }
            shared.progress.wait_until(&mut queue, deadline);
        }
    }

    /// Makes a transaction's rows the next revision. `around` is given the step that makes them
    /// visible, and must take it.
    pub fn commit(
        &self,
        rows: &Stack,
        traffic: Traffic,
        is_job: bool,
        time: i64,
        around: impl FnOnce(&mut dyn FnMut()),
    ) -> Result<()> {
        let shared = &*self.shared;
        let mut queue = self.queue()?;
        let current = shared.current()?;
        queue.admit_commit()?;
        let mut active = current.active.clone();
        // The new rows stay out of the merge, since their run may not be made yet.
        active.tidy(match self.mode() {
            Mode::Write if traffic == Traffic::Load && active.height() < UNMERGED_LOAD_RUNS => 0,
            Mode::Write => COMMIT_MERGE_BYTES,
            // A scratch store keeps its changes for good, so it must let go of all that are written again.
            _ => usize::MAX,
        });
        active.append(rows);
        queue.bulk_bytes += if traffic == Traffic::Live { 0 } else { rows.bytes() };
        queue.has_load |= traffic == Traffic::Load;
        let is_large = shared.settings.pace().is_worth_saving(active.bytes(), queue.bulk_bytes);
        let (taken, base) = (current.taken.clone(), current.base.clone());
        let next = Published { revision: current.revision + 1, active, taken, base };
        if is_job && self.mode() == Mode::Write {
            queue.overdraft_limit =
                next.pending_bytes() + shared.settings.pending_bytes / OVERDRAFT_PARTS;
        }
        let mut next = Some(next.into());
        around(&mut || shared.published.store(next.take()));
        for tap in shared.taps.load().iter().filter_map(Weak::upgrade) {
            tap.note_commit(current.revision + 1, time, rows, shared.settings.pending_bytes);
        }
        let mut is_in_time = true;
        if queue.active_since.is_none() {
            let now = *queue.active_since.insert(Instant::now());
            is_in_time = queue
                .wakes_at
                .is_some_and(|at| at.saturating_duration_since(now) <= shared.settings.interval);
        }
        if is_large || !is_in_time {
            shared.work.notify_all();
        }
        drop(queue);
        shared.progress.notify_all();
        Ok(())
    }

    /// `None` while the revision is on its way to the disk.
    fn outcome(
        &self,
        queue: &Queue,
        revision: u64,
        attempts_seen: Option<u64>,
    ) -> Option<Result<()>> {
        if revision <= queue.durable {
            return Some(Ok(()));
        }
        if self.mode() != Mode::Write {
            return Some(Err(Error::read_only("a scratch store saves nothing")));
        }
        let failure = queue
            .failure
            .clone()
            .filter(|_| queue.ended || attempts_seen != Some(queue.failed_attempts));
        failure.or_else(|| queue.ended.then(Error::closed)).map(Err)
    }

    pub fn is_durable(&self, revision: u64) -> Result<bool> {
        let queue = self.queue()?;
        Ok(self.outcome(&queue, revision, None).transpose()?.is_some())
    }

    /// Waits until the revision is durable, or until an attempt to save it fails.
    pub fn wait_durable(&self, revision: u64, timeout: Duration) -> Result<()> {
        let deadline = Instant::now().checked_add(timeout);
        let mut queue = self.queue()?;
        let attempts = Some(queue.failed_attempts);
        if revision > queue.durable {
            queue.awaited = queue.awaited.max(revision);
            // A sync that stalls cannot be given up on, so only a wait without an end may make one.
            if deadline.is_some() || lend_a_hand(&self.writer, &mut queue) {
                self.shared.work.notify_all();
            }
        }
        loop {
            if let Some(outcome) = self.outcome(&queue, revision, attempts) {
                return outcome;
            }
            if !self.shared.progress.wait_until(&mut queue, deadline) {
                let message = format_args!("revision {revision} is not durable after {timeout:?}");
                let timed_out = || Err(Error::new(ErrorKind::TimedOut, message));
                return self.outcome(&queue, revision, attempts).unwrap_or_else(timed_out);
            }
        }
    }

    /// Waits until the file alone holds every commit so far, or until an attempt at that fails.
    pub fn flush(&self) -> Result<()> {
        let mut queue = self.queue()?;
        let (revision, attempts) = (self.shared.current()?.revision, queue.failed_attempts);
        if self.mode() != Mode::Write {
            return self.outcome(&queue, revision, None).unwrap_or(Ok(()));
        }
        queue.flush_awaited = queue.flush_awaited.max(revision);
        self.shared.work.notify_all();
        while queue.flushed < revision {
            match queue.failure.clone().filter(|_| queue.ended || attempts != queue.failed_attempts)
            {
                Some(failure) => return Err(failure),
                None if queue.ended => return Err(Error::closed()),
                None => self.shared.progress.wait(&mut queue),
            }
        }
        Ok(())
    }

    pub fn on_durable(&self, revision: u64, receipt: Receipt) -> Result<()> {
        let mut queue = self.queue()?;
        if queue.closing {
            return Err(Error::closed());
        }
        self.shared.notifier.start()?;
        match self.outcome(&queue, revision, Some(queue.failed_attempts)) {
            Some(outcome) => self.shared.notifier.send(move || receipt(outcome)),
            None => queue.receipts.push((revision, receipt)),
        }
        Ok(())
    }

    /// Returns whether a revision after this one came in time.
    pub fn wait_past(&self, revision: u64, timeout: Duration) -> Result<bool> {
        let deadline = Instant::now().checked_add(timeout);
        let mut queue = self.queue()?;
        while self.shared.current()?.revision <= revision {
            if !self.shared.progress.wait_until(&mut queue, deadline) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn status(&self) -> Status {
        let queue = match self.queue() {
            Ok(queue) => queue,
            Err(refusal) => return Status { failure: Some(refusal), ..Status::default() },
        };
        let current = self.shared.current().ok();
        Status {
            oldest_snapshot: self
                .shared
                .oldest_snapshot()
                .max(queue.read_outdated_since.map(|since| since.elapsed())),
            revision: current.as_ref().map_or(queue.durable, |current| current.revision),
            durable: queue.durable,
            pending_bytes: current.map_or(0, |current| current.pending_bytes()),
            oldest_unsaved: queue.saving_since.or(queue.active_since).map(|since| since.elapsed()),
            failure: queue.failure.clone(),
            saves: queue.saves,
        }
    }

    pub fn refuse_if_closing(&self) -> Result<()> {
        if self.queue()?.closing { Err(Error::closed()) } else { Ok(()) }
    }

    pub fn refuse_unless_writing(&self) -> Result<()> {
        self.refuse_if_closing()?;
        match self.mode() {
            Mode::Write => Ok(()),
            Mode::Follow | Mode::Scratch => {
                Err(Error::read_only("the store was not opened for writing"))
            }
        }
    }

    /// Further commits fail with this error. Reading and saving go on.
    pub fn refuse_commits(&self, reason: Error) {
        self.shared.queue.lock().refusal = Some(reason);
        self.shared.progress.notify_all();
    }

    /// Runs the host's code on the thread for callbacks.
    pub fn call_back(&self, call: impl FnOnce() + Send + 'static) -> Result<()> {
        let queue = self.queue()?;
        if queue.ended {
            return Err(Error::closed());
        }
        self.shared.notifier.start().map(|()| self.shared.notifier.send(call))
    }

    /// Refuses further commits, and wakes those who wait for room.
    pub fn begin_closing(&self) {
        self.shared.queue.lock().closing = true;
        self.shared.work.notify_all();
        self.shared.progress.notify_all();
    }

    /// Saves what is pending and lets go of the file. A second call repeats the first's answer.
    pub fn close(&self) -> Result<()> {
        self.process().refuse_child()?;
        self.begin_closing();
        let mut thread = self.thread.lock();
        let outcome =
            thread.take().map(|thread| thread.join().unwrap_or_else(|_| Err(Error::closed())));
        self.follower.iter().for_each(|follower| follower.close());
        self.writer.lock().take();
        self.shared.medium.lock().take();
        let mut queue = self.shared.queue.lock();
        if !std::mem::replace(&mut queue.ended, true) {
            self.shared.published.store(None);
            self.shared.report(&mut queue, outcome.and_then(Result::err));
        }
        let failure = queue.failure.clone();
        drop((queue, thread));
        self.shared.notifier.stop();
        failure.map_or(Ok(()), Err)
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        let _ = self.close();
    }
}
