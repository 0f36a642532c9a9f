//! What commits and waiters share with the thread that saves or follows.

use std::fmt::Debug;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use arc_swap::{ArcSwap, ArcSwapOption};
use parking_lot::Mutex;

use super::base::Base;
use super::file::log_file::LogPlace;
use super::file::medium::{Medium, Source};
use super::held::Held;
use super::log::replay::{Latest, Replay};
use super::notifier::Notifier;
use super::pending::stack::Stack;
use super::reader::FileReader;
use super::saving::schedule::Pace;
use super::tables::Published;
use super::tap::Tap;
use crate::background::Incidents;
use crate::condvar::Condvar;
use crate::error::{Error, Result};
use crate::format::FlagPolicy;
use crate::job::Job;
use crate::process::Process;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Write,
    /// Reads, and follows the commits of another process.
    Follow,
    /// Reads the file as it is now, and never saves its own commits.
    Scratch,
}

pub(crate) type StatusObserver = Arc<dyn Fn(Option<&Error>) + Send + Sync>;
pub(super) type Receipt = Box<dyn FnOnce(Result<()>) + Send>;

#[derive(Clone)]
pub(crate) struct Settings {
    pub mode: Mode,
    pub exclusive: bool,
    /// Whether a writer may keep a log.
    pub log: bool,
    /// Whether to go on if the log that the file names is missing or damaged.
    pub abandons_log: bool,
    /// `None` checks a small file whole, and of any other each page before it is written to.
    pub full_check: Option<bool>,
    /// Watches the full check.
    pub job: Job,
    pub flags: FlagPolicy,
    pub interval: Duration,
    pub pending_bytes: usize,
    pub read_cache_bytes: usize,
    pub write_cache_bytes: usize,
    pub on_status: Option<StatusObserver>,
}

impl Settings {
    pub(super) fn pace(&self) -> Pace {
        Pace { interval: self.interval, pending_bytes: self.pending_bytes, may_log: self.log }
    }

    pub(super) fn replay<'a>(&'a self, reader: &'a FileReader, place: &'a LogPlace) -> Replay<'a> {
        Replay { reader, place, flags: &self.flags, for_writing: self.mode == Mode::Write }
    }

    pub(super) fn latest(&self, replay: Replay<'_>, known: Option<&Latest>) -> Result<Latest> {
        if !self.abandons_log {
            return replay.whole(known);
        }
        let (latest, fault) = replay.latest(known)?;
        if let Some(fault) = fault.filter(|_| known.is_none()) {
            log::warn!("{fault}; going on without them");
        }
        Ok(latest)
    }
}

pub(super) struct Shared {
    pub process: Process,
    pub source: Source,
    pub settings: Settings,
    /// `None` once closed, so that a receipt or a snapshot that lives on keeps no file open.
    pub medium: Mutex<Option<Medium>>,
    /// Replaced only under `queue`. `None` once closed.
    pub published: ArcSwapOption<Published>,
    pub queue: Mutex<Queue>,
    /// Wakes the writer or follower thread.
    pub work: Condvar,
    /// Wakes those who wait for room, durability or a new revision.
    pub progress: Condvar,
    pub notifier: Notifier,
    pub incidents: Arc<Incidents>,
    pub held: Arc<Held>,
    /// Replaced only under `queue`.
    pub taps: ArcSwap<Vec<Weak<Tap>>>,
    /// The file's earlier states that snapshots may still hold, and since when each is outdated.
    outdated: Mutex<Vec<(Weak<Base>, Instant)>>,
}

#[derive(Default)]
pub(super) struct Queue {
    pub durable: u64,
    /// The last revision that the file allows us to hand out.
    pub reserved: u64,
    /// The latest revision that someone waits for.
    pub awaited: u64,
    /// The latest revision that the file was made to hold without a log, and the latest that someone
    /// wants it to.
    pub flushed: u64,
    pub flush_awaited: u64,
    /// When the writer's thread will next look for work, unless it is woken.
    pub wakes_at: Option<Instant>,
    /// What bulk loads have added to the commits that the writer has not taken.
    pub bulk_bytes: usize,
    /// Whether a [load](super::Traffic::Load) is among those.
    pub has_load: bool,
    /// While a job has the budget for pending rows nearly full, the game may go on up to this.
    pub overdraft_limit: usize,
    pub active_since: Option<Instant>,
    pub saving_since: Option<Instant>,
    pub failure: Option<Error>,
    pub failed_attempts: u64,
    pub saves: u64,
    /// Since when a reader in any process has held an outdated state of the file.
    pub read_outdated_since: Option<Instant>,
    pub receipts: Vec<(u64, Receipt)>,
    /// Why no more commits are taken, although the store is open.
    pub refusal: Option<Error>,
    pub closing: bool,
    /// Nothing more will be saved.
    pub ended: bool,
}

impl Queue {
    pub fn admit_commit(&self) -> Result<()> {
        if self.closing { Err(Error::closed()) } else { self.refusal.clone().map_or(Ok(()), Err) }
    }
}

impl Shared {
    pub fn new(source: Source, medium: Medium, settings: Settings, durable: u64) -> Self {
        let incidents = Arc::new(Incidents::new(&source));
        Self {
            process: Process::default(),
            source,
            settings,
            medium: Some(medium).into(),
            published: ArcSwapOption::empty(),
            queue: Queue { durable, flushed: durable, reserved: u64::MAX, ..Queue::default() }
                .into(),
            work: Condvar::default(),
            progress: Condvar::default(),
            notifier: Notifier::new(incidents.clone()),
            incidents,
            held: Arc::default(),
            taps: ArcSwap::default(),
            outdated: Mutex::default(),
        }
    }

    /// For how long a snapshot has kept an earlier state of the file alive.
    pub fn oldest_snapshot(&self) -> Option<Duration> {
        let outdated = self.outdated.lock();
        let held = outdated.iter().find(|(base, _)| base.strong_count() > 0);
        held.map(|(_, since)| since.elapsed())
    }

    pub fn publish(&self, revision: u64, active: Stack, taken: Stack, base: Arc<Base>) {
        let newest = Arc::as_ptr(&base);
        let old = self
            .published
            .swap(Some(Published { revision, active, taken: taken.into(), base }.into()));
        if let Some(old) = old.filter(|old| Arc::as_ptr(&old.base) != newest) {
            let mut outdated = self.outdated.lock();
            outdated.retain(|(base, _)| base.strong_count() > 0);
            outdated.push((Arc::downgrade(&old.base), Instant::now()));
        }
    }

    /// Brings the held rows to a new state of the file, which `saved` has led to.
    pub fn with_held_rows(&self, base: Arc<Base>, saved: &Stack, revision: u64) -> Arc<Base> {
        self.held.advance(saved, revision);
        base.held.get_or_init(|| (self.held.clone(), revision));
        base
    }

    pub fn current(&self) -> Result<Arc<Published>> {
        self.process.refuse_child()?;
        self.published.load_full().ok_or_else(Error::closed)
    }

    /// Notes how the last attempt to save or to follow went, and tells all who wait.
    pub fn report(&self, queue: &mut Queue, failure: Option<Error>) {
        if let Some(observer) = self.settings.on_status.clone()
            && failure.is_some() != queue.failure.is_some()
        {
            let failure = failure.clone();
            self.notifier.send(move || observer(failure.as_ref()));
        }
        queue.failed_attempts += u64::from(failure.is_some());
        let durable = queue.durable;
        let settled =
            |(revision, _): &mut (u64, Receipt)| *revision <= durable || failure.is_some();
        for (revision, receipt) in queue.receipts.extract_if(.., settled) {
            let outcome = failure.clone().filter(|_| revision > durable).map_or(Ok(()), Err);
            self.notifier.send(move || receipt(outcome));
        }
        queue.failure = failure;
        self.progress.notify_all();
    }
}
