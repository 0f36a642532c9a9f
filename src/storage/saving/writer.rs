//! The steps of saving. Whoever holds the writer takes them: its thread, or a caller who waits anyway.
//!
//! The log is only a quicker way. Whatever goes wrong with it or with a checkpoint in the background,
//! the next step saves straight into the file and ends the log, and only that step's failure is one
//! of saving.

use crate::storage::new_file::NewFile;
use crate::storage::tap::Tap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::checkpoints::{Checkpoints, Goal};
use super::schedule::LOG_LINGERS;
use crate::error::{Error, Result};
use crate::format::meta::{self, Ids, RESERVED_REVISIONS};
use crate::format::{Flag, Format, Table};
use crate::storage::base::Base;
use crate::storage::file::log_file::LogPlace;
use crate::storage::file::medium::Medium;
use crate::storage::file::ownership::Ownership;
use crate::storage::log::appender::Appender;
use crate::storage::log::replay::Latest;
use crate::storage::pending::layer::Layer;
use crate::storage::pending::stack::Stack;
use crate::storage::replica::replica_rows;
use crate::storage::shared::{Queue, Shared};

const FIRST_LOG_PAUSE: Duration = Duration::from_secs(1);
const LAST_LOG_PAUSE: Duration = Duration::from_secs(3600);
/// What a caller who waits for a commit may be made to copy for a merge.
const QUICK_MERGE_BYTES: usize = 32 << 10;

pub(in crate::storage) struct Writer {
    pub(super) shared: Arc<Shared>,
    store_id: [u8; 16],
    pub(super) log: Option<Appender>,
    /// The rows that are not in the file, oldest first: those that the background is moving there,
    /// those that are durable in the log, and those that are not durable yet.
    moving: Stack,
    pub(super) logged: Stack,
    unsaved: Stack,
    pub(super) durable: u64,
    /// The last revision that was taken from the commits.
    taken: u64,
    /// Whether the store was closing then, so that no more can come.
    has_taken_all: bool,
    /// Set until all is in the file and the log is gone.
    pub(super) must_settle: bool,
    pub(super) saved_at: Option<Instant>,
    /// When the log last failed, and for how long to do without one.
    log_pause: Option<(Instant, Duration)>,
    pub(super) file: Checkpoints,
}

impl Writer {
    pub fn start(
        shared: Arc<Shared>,
        medium: Medium,
        ownership: Ownership,
        found: Latest,
    ) -> Result<Self> {
        let (source, tables) = (&shared.source, found.tables());
        let store_id = tables.required(meta::IDS, Ids::read)?.store;
        let format = tables.required(meta::FORMAT, Format::read)?;
        drop(tables);
        let Latest { logged: mut rows, revisions, in_file, base, has_whole_log, .. } = found;
        drop(base);
        let mut revision = revisions.saved;
        if revisions.reserved > revisions.saved {
            let mut lost = Layer::default();
            lost.put(
                Table::Meta,
                &meta::lost(revisions.reserved),
                &meta::number(revisions.saved + 1),
            );
            rows.append(&lost.into_stack());
            revision = revisions.reserved + 1;
        }
        if format.has(Flag::Replica) {
            rows.append(&replica_rows(format, None));
            log::info!(
                "{source}: it follows its bucket no more, and goes on from revision {revision}"
            );
        } else if revision > revisions.saved {
            log::warn!(
                "{source}: it was not closed; recovered all through revision {}, and going on from {revision}",
                revisions.saved
            );
        }
        let mut file =
            Checkpoints::start(&shared.settings, medium, ownership, (in_file, &rows, revision))?;
        shared.incidents.watch("removing an old log", || file.medium.log.clear(has_whole_log));
        shared.incidents.watch("removing what a compaction has left", || {
            NewFile::remove_successor_of(&file.medium)
        });
        let base = shared.with_held_rows(file.base(&shared.settings)?, &Stack::default(), revision);
        shared.publish(revision, Stack::default(), Stack::default(), base);
        let mut queue = shared.queue.lock();
        (queue.durable, queue.flushed, queue.reserved) =
            (revision, revision, revision + RESERVED_REVISIONS);
        drop(queue);
        let [moving, logged, unsaved] = Default::default();
        Ok(Self {
            shared,
            store_id,
            log: None,
            moving,
            logged,
            unsaved,
            durable: revision,
            taken: revision,
            has_taken_all: false,
            must_settle: false,
            saved_at: None,
            log_pause: None,
            file,
        })
    }

    /// Takes over the commits so far.
    pub(super) fn take_commits(&mut self, queue: &mut Queue) -> Result<()> {
        let current = self.shared.current()?;
        self.has_taken_all = queue.closing;
        if current.revision > self.taken {
            self.unsaved.append(&current.active);
            self.taken = current.revision;
            queue.bulk_bytes = 0;
            self.file.has_load |= std::mem::take(&mut queue.has_load);
            queue.saving_since = queue.saving_since.or(queue.active_since.take());
            self.shared.publish(self.taken, Stack::default(), self.rows(), current.base.clone());
        }
        Ok(())
    }

    pub(super) fn has_unsaved(&self) -> bool {
        self.taken > self.durable
    }

    fn rows(&self) -> Stack {
        let mut rows = self.moving.clone();
        rows.append(&self.logged);
        rows.append(&self.unsaved);
        rows
    }

    /// Shows readers the rows as they are kept now, and tells all who wait how far saving has come.
    fn announce(&self, base: Option<Arc<Base>>, is_save: bool) -> Result<()> {
        let (shared, rows) = (&*self.shared, self.rows());
        let mut queue = shared.queue.lock();
        let old = shared.current()?;
        shared.publish(
            old.revision,
            old.active.clone(),
            rows,
            base.unwrap_or_else(|| old.base.clone()),
        );
        (queue.durable, queue.reserved) =
            (self.durable, self.file.reached.revision + RESERVED_REVISIONS);
        if is_save {
            queue.saving_since = queue.saving_since.filter(|_| self.has_unsaved());
            queue.saves += 1;
            queue.flushed = if self.log.is_none() { self.durable } else { queue.flushed };
            shared.report(&mut queue, None);
        } else {
            shared.progress.notify_all();
        }
        // Freeing many rows takes a while, and commits need the queue.
        drop(queue);
        Ok(())
    }

    /// Makes the commits that were taken durable in the log, and returns whether that worked.
    pub(super) fn append(&mut self, is_awaited: bool) -> Result<bool> {
        while self.has_unsaved() {
            if !self.append_stretch(is_awaited)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A frame ends at a save point, so that a replay can tell which rows came after it.
    fn append_stretch(&mut self, is_awaited: bool) -> Result<bool> {
        let Some(log) = self.log.as_mut().filter(|_| !self.must_settle) else { return Ok(false) };
        let mut rest = self.unsaved.clone();
        let (before, point) = rest.take_stretch().unwrap_or_default();
        let (run, through) = (before.flattened(), point.unwrap_or(self.taken));
        let body = run.as_frame().ok_or_else(|| Error::invalid("the rows do not make a frame"));
        match body.and_then(|body| log.append([self.durable, through], body, is_awaited)) {
            Ok(true) => {}
            Ok(false) => return Ok(false),
            Err(error) => {
                self.give_up_log(error);
                return Ok(false);
            }
        }
        // A file that has lost its name would not be found with its log.
        if !matches!(self.file.ownership.check(), Ok(false)) {
            self.must_settle = true;
            return Ok(false);
        }
        self.unsaved = rest;
        self.logged.push(run);
        self.logged.tidy(QUICK_MERGE_BYTES);
        self.note_durable(through);
        self.saved_at = Some(Instant::now());
        self.announce(None, true).map(|()| true)
    }

    fn note_durable(&mut self, revision: u64) {
        self.shared
            .taps
            .load()
            .iter()
            .filter_map(Weak::upgrade)
            .for_each(|tap| tap.note_durable(revision));
        self.durable = revision;
    }

    pub(super) fn give_up_log(&mut self, error: Error) {
        let pause =
            self.log_pause.map_or(FIRST_LOG_PAUSE, |(_, pause)| LAST_LOG_PAUSE.min(2 * pause));
        (self.log_pause, self.must_settle) = (Some((Instant::now(), pause)), true);
        self.shared.incidents.report(
            "logging",
            error.within(format_args!("saving goes on without {}", self.file.medium.log)),
        );
    }

    /// A save that comes alone is done sooner without a log, which would have to be made and removed.
    fn is_log_worth_starting(&self) -> bool {
        self.shared.settings.log
            && !matches!(self.file.medium.log, LogPlace::Nowhere)
            && self.saved_at.is_some_and(|at| at.elapsed() < LOG_LINGERS)
            && self.log_pause.is_none_or(|(failed_at, pause)| failed_at.elapsed() >= pause)
    }

    /// Saves all that was taken straight into the file. Unless `wants_log`, that is one file afterwards.
    pub(super) fn save_to_file(&mut self, wants_log: bool) -> Result<()> {
        self.end_checkpoint()?;
        self.file.attach(&self.shared).inspect_err(|_| self.must_settle = true)?;
        let is_moved = self.file.ownership.check().inspect_err(|_| self.must_settle = true)?;
        let wants_log = wants_log && !is_moved && !self.must_settle;
        if wants_log && self.log.is_none() && self.is_log_worth_starting() {
            match Appender::start(
                &self.file.medium.log,
                self.store_id,
                self.shared.settings.pending_bytes,
            ) {
                Ok(log) => self.log = Some(log),
                Err(error) => self.give_up_log(error),
            }
        }
        let mark = self.log.as_ref().filter(|_| wants_log).map(Appender::mark);
        let (settings, rows) = (&self.shared.settings, self.rows());
        self.must_settle = true;
        let is_last = self.has_taken_all && mark.is_none();
        self.file.save(settings, &rows, Goal { revision: self.taken, mark, is_last })?;
        self.saved_at = if self.has_unsaved() { Some(Instant::now()) } else { self.saved_at };
        self.note_durable(self.taken);
        let settings = &self.shared.settings;
        let base = self.shared.with_held_rows(self.file.base(settings)?, &rows, self.taken);
        match (mark, &mut self.log) {
            (Some(mark), Some(log)) => log.release_before(mark),
            (_, log) => self
                .shared
                .incidents
                .watch("removing the log", || log.take().map_or(Ok(()), Appender::remove)),
        }
        (self.moving, self.logged, self.unsaved, self.must_settle) = Default::default();
        self.announce(Some(base), true)
    }

    /// Goes on in a new file, once that has taken in the last of the tap's commits.
    pub(in crate::storage) fn move_to(&mut self, mut new: NewFile, tap: &Tap) -> Result<()> {
        self.save_to_file(false)?;
        new.catch_up(tap.drain()?)?;
        new.seal()?;
        self.must_settle = true;
        let moved = self.file.move_to(&self.shared, new);
        moved.and(self.save_to_file(false))
    }

    /// Starts to move what is in the log into the file, on another thread.
    pub(super) fn begin_checkpoint(&mut self) {
        let mark = self.log.as_ref().map(Appender::mark);
        let goal = Goal { revision: self.durable, mark, is_last: false };
        self.moving.append(&std::mem::take(&mut self.logged));
        if let Err(error) = self.file.begin(&self.shared, self.moving.clone(), goal) {
            self.checkpoint_failed(error);
        }
    }

    /// Waits for the checkpoint that is under way, if one is.
    pub(super) fn end_checkpoint(&mut self) -> Result<()> {
        if !self.file.is_under_way() {
            return Ok(());
        }
        match self.file.finish().and_then(|()| self.file.base(&self.shared.settings)) {
            Ok(base) => {
                if let Some((log, mark)) = self.log.as_mut().zip(self.file.reached.mark) {
                    log.release_before(mark);
                }
                let base =
                    self.shared.with_held_rows(base, &self.moving, self.file.reached.revision);
                self.moving = Stack::default();
                self.announce(Some(base), false)
            }
            Err(error) => {
                self.checkpoint_failed(error);
                Ok(())
            }
        }
    }

    fn checkpoint_failed(&mut self, error: Error) {
        self.must_settle = true;
        self.shared.incidents.report("a checkpoint", error);
    }

    /// Keeps the runs few that a read must look through, and lets go of rows that were written again.
    pub(super) fn merge_logged(&mut self) -> Result<()> {
        self.logged.tidy(usize::MAX);
        self.announce(None, false)
    }
}
