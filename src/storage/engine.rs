//! Commits into the pending layer, and waits for them to be saved.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::file::medium::{Medium, Source};
use super::follower::{Follower, RefreshHook};
use super::pending::layer::Layer;
use super::reader::FileReader;
use super::shared::{Mode, Queue, Receipt, Settings, Shared, admit};
use super::view::{Published, View};
use super::writer::Writer;
use crate::background::{Incidents, contain};
use crate::error::{Error, ErrorKind, Result};

/// A full pending layer has at most about this many runs.
const MAX_RUNS: usize = 128;

pub(crate) struct Engine {
    shared: Arc<Shared>,
    follower: Option<Arc<Follower>>,
    thread: Mutex<Option<JoinHandle<Result<()>>>>,
    /// `None` once closed, so that a receipt or a snapshot that lives on keeps no file open.
    medium: Mutex<Option<Medium>>,
}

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
        let (base, revisions) = admit(&reader, &settings)?;
        if let Some(job) = &settings.full_check {
            medium.check_every_page(ownership.is_some(), job)?;
        }
        let shared = Arc::new(Shared::new(source.clone(), settings, revisions.saved));
        let mut engine = Self {
            shared: shared.clone(),
            follower: None,
            thread: None.into(),
            medium: Some(medium.clone()).into(),
        };
        if shared.settings.on_status.is_some() {
            shared.notifier.start()?;
        }
        if let Some(ownership) = ownership {
            drop((base, reader));
            let writer = Writer::start(shared, medium, ownership, revisions)?;
            engine.spawn("chunkvault-writer", move || writer.run())?;
        } else {
            shared.publish(revisions.saved, Layer::default(), None, base);
            engine.follower = Some(Follower::new(shared, medium, reader).into());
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

    pub fn refresh(&self) -> Result<()> {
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

    pub fn source(&self) -> &Source {
        &self.shared.source
    }

    pub fn medium(&self) -> Result<Medium> {
        self.medium.lock().clone().ok_or_else(Error::closed)
    }

    pub fn view(&self) -> Result<View> {
        self.shared.current().map(View::new)
    }

    /// Whether a transaction may start now. With `wait`, waits for that while saving works.
    pub fn make_room(&self, wait: bool) -> Result<()> {
        let shared = &*self.shared;
        let mut queue = shared.queue.lock();
        loop {
            let current = shared.current()?;
            if queue.closing {
                return Err(Error::closed());
            }
            if current.pending_bytes() < shared.settings.pending_bytes
                && current.revision < queue.reserved
            {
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
            shared.work.notify_one();
            if !wait {
                return Err(Error::new(ErrorKind::Busy, "too much is waiting to be saved"));
            }
            shared.progress.wait(&mut queue);
        }
    }

    /// Makes a transaction's rows the next revision. `around` is given the step that makes them
    /// visible, and must take it.
    pub fn commit(&self, rows: Layer, around: impl FnOnce(&mut dyn FnMut())) -> Result<()> {
        let shared = &*self.shared;
        let mut queue = shared.queue.lock();
        let current = shared.current()?;
        if queue.closing {
            return Err(Error::closed());
        }
        let mut active = current.active.clone();
        // A scratch store keeps its changes for good, so it needs the maps' merging of rewrites.
        let is_saved = self.mode() == Mode::Write;
        active.absorb(
            rows,
            if is_saved { shared.settings.pending_bytes / MAX_RUNS } else { usize::MAX },
        );
        let is_large = active.bytes() >= shared.settings.pending_bytes / 4;
        let (saving, base) = (current.saving.clone(), current.base.clone());
        let mut next =
            Some(Published { revision: current.revision + 1, active, saving, base }.into());
        around(&mut || shared.published.store(next.take()));
        if queue.active_since.is_none() || is_large {
            queue.active_since.get_or_insert_with(Instant::now);
            shared.work.notify_one();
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
        Ok(self.outcome(&self.shared.queue.lock(), revision, None).transpose()?.is_some())
    }

    /// Waits until the revision is durable, or until an attempt to save it fails.
    pub fn wait_durable(&self, revision: u64, timeout: Duration) -> Result<()> {
        let deadline = Instant::now().checked_add(timeout);
        let mut queue = self.shared.queue.lock();
        let attempts = Some(queue.failed_attempts);
        self.hurry(&mut queue, revision);
        loop {
            if let Some(outcome) = self.outcome(&queue, revision, attempts) {
                return outcome;
            }
            if !self.wait_for_progress(&mut queue, deadline) {
                let message = format_args!("revision {revision} is not durable after {timeout:?}");
                let timed_out = || Err(Error::new(ErrorKind::TimedOut, message));
                return self.outcome(&queue, revision, attempts).unwrap_or_else(timed_out);
            }
        }
    }

    pub fn on_durable(&self, revision: u64, receipt: Receipt) -> Result<()> {
        let mut queue = self.shared.queue.lock();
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

    fn hurry(&self, queue: &mut Queue, revision: u64) {
        if revision > queue.awaited.max(queue.durable) {
            queue.awaited = revision;
            self.shared.work.notify_one();
        }
    }

    /// Returns whether a revision after this one came in time.
    pub fn wait_past(&self, revision: u64, timeout: Duration) -> Result<bool> {
        let deadline = Instant::now().checked_add(timeout);
        let mut queue = self.shared.queue.lock();
        while self.shared.current()?.revision <= revision {
            if !self.wait_for_progress(&mut queue, deadline) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn wait_for_progress(
        &self,
        queue: &mut parking_lot::MutexGuard<'_, Queue>,
        deadline: Option<Instant>,
    ) -> bool {
        match deadline {
            Some(deadline) => !self.shared.progress.wait_until(queue, deadline).timed_out(),
            None => {
                self.shared.progress.wait(queue);
                true
            }
        }
    }

    pub fn status(&self) -> Status {
        let queue = self.shared.queue.lock();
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
        if self.shared.queue.lock().closing { Err(Error::closed()) } else { Ok(()) }
    }

    /// Refuses further commits, and wakes those who wait for room.
    pub fn begin_closing(&self) {
        self.shared.queue.lock().closing = true;
        self.shared.work.notify_all();
        self.shared.progress.notify_all();
    }

    /// Saves what is pending and lets go of the file. A second call repeats the first's answer.
    pub fn close(&self) -> Result<()> {
        self.begin_closing();
        let mut thread = self.thread.lock();
        let outcome =
            thread.take().map(|thread| thread.join().unwrap_or_else(|_| Err(Error::closed())));
        self.follower.iter().for_each(|follower| follower.close());
        self.medium.lock().take();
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
