//! The thread that takes the steps of saving, and keeps trying when the disk fails.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::readers::ReaderWatch;
use super::schedule::{Checkpoint, Log, Situation, Step};
use super::writer::Writer;
use crate::background::contain;
use crate::error::{Error, ErrorKind, Result};
use crate::format::meta::RESERVED_REVISIONS;
use crate::storage::shared::{Queue, Shared};

const SLOW_SAVE: Duration = Duration::from_secs(1);
const FIRST_BACK_OFF: Duration = Duration::from_millis(5);
const LAST_BACK_OFF: Duration = Duration::from_secs(1);
/// How often the writer looks at the file and its readers, whether or not it has work.
const IDLE_CHECK: Duration = Duration::from_millis(250);

/// `None` once the store is closed. It is locked before the queue.
pub(in crate::storage) type SharedWriter = Arc<Mutex<Option<Writer>>>;

impl Writer {
    fn next_step(&self, queue: &Queue) -> Result<Option<Step>> {
        let log = self.log.as_ref().map(|log| Log {
            bytes: self.logged.bytes(),
            is_half_full: log.is_half_full(),
            needs_merging: self.logged.due_for_merging(usize::MAX) > 0,
        });
        let checkpoint = match self.file.is_under_way() {
            true if self.file.has_finished() => Checkpoint::Finished,
            true => Checkpoint::UnderWay,
            false => Checkpoint::None,
        };
        let situation = Situation {
            waiting_for: queue.active_since.map(|since| since.elapsed()),
            waiting_bytes: self.shared.current()?.active.bytes(),
            bulk_bytes: queue.bulk_bytes,
            has_load: queue.has_load,
            is_awaited: queue.awaited > self.durable,
            has_taken_commits: self.has_unsaved(),
            since_last_save: self.saved_at.map_or(Duration::MAX, |at| at.elapsed()),
            wants_one_file: queue.closing || queue.flush_awaited > queue.flushed,
            must_settle: self.must_settle,
            is_short_of_revisions: self.durable - self.file.reached.revision
                >= RESERVED_REVISIONS / 2,
            log,
            checkpoint,
        };
        Ok(situation.next_step(self.shared.settings.pace()))
    }

    fn take(&mut self, step: Step, is_awaited: bool) -> Result<()> {
        match step {
            Step::Append if self.append(is_awaited)? => Ok(()),
            // The checkpoint that is under way may make room.
            Step::Append if self.file.is_under_way() => self.end_checkpoint(),
            Step::Append => self.save_to_file(true),
            Step::SaveToFile { wants_log } => self.save_to_file(wants_log),
            Step::BeginCheckpoint => {
                self.begin_checkpoint();
                Ok(())
            }
            Step::EndCheckpoint => self.end_checkpoint(),
            Step::Merge => self.merge_logged(),
        }
    }
}

/// Lets a caller who waits append to the log itself, which spares it two changes of thread. Anything
/// else is left to the writer's thread. Returns whether that has work to do.
pub(in crate::storage) fn lend_a_hand(
    writer: &SharedWriter,
    queue: &mut MutexGuard<'_, Queue>,
) -> bool {
    let mut writer = writer.try_lock();
    let Some(writer) = writer.as_mut().and_then(|writer| writer.as_mut()) else { return true };
    if !matches!(writer.next_step(queue), Ok(Some(Step::Append)))
        || writer.take_commits(queue).is_err()
    {
        return true;
    }
    let outcome = MutexGuard::unlocked(queue, || contain(|| writer.append(true)));
    writer.must_settle |= outcome.is_err();
    queue.closing || queue.active_since.is_some() || !matches!(writer.next_step(queue), Ok(None))
}

pub(in crate::storage) struct WriterThread {
    shared: Arc<Shared>,
    readers: ReaderWatch,
    looked_at: Instant,
    is_moved: bool,
    back_off: Duration,
}

impl WriterThread {
    pub fn run(shared: Arc<Shared>, writer: &SharedWriter) -> Result<()> {
        let (readers, looked_at) = (ReaderWatch::default(), Instant::now());
        let mut thread =
            Self { shared, readers, looked_at, is_moved: false, back_off: FIRST_BACK_OFF };
        let outcome = thread.outlast_panics(writer);
        let Some(mut writer) = writer.lock().take() else { return outcome };
        let outcome = outcome.and_then(|()| writer.file.ownership.check().map(drop));
        let (source, is_one_file) = (&thread.shared.source, writer.log.is_none());
        // Closing cleanly is optional: every commit is durable.
        let closed = writer.file.close(outcome.is_ok() && is_one_file && !writer.must_settle);
        outcome.inspect_err(|error| log::error!("{source}: closing: {error}"))?;
        if let Err(error) = closed {
            log::warn!(
                "{source}: all is saved, but the next open will take this for a crash: {error}"
            );
        } else if !is_one_file {
            log::warn!(
                "{source}: all is saved, but partly in {}, which must stay beside it",
                writer.file.medium.log
            );
        }
        log::info!("{source}: closed at revision {}", writer.durable);
        Ok(())
    }

    /// Saving itself fails with an error. This is for what lies around it, such as the host's logger.
    fn outlast_panics(&mut self, writer: &SharedWriter) -> Result<()> {
        loop {
            match contain(|| self.save_until_closed(writer)) {
                Err(panic)
                    if panic.kind() == ErrorKind::Panicked && !self.shared.queue.lock().closing =>
                {
                    self.shared.incidents.report("the writer", panic);
                    std::thread::sleep(FIRST_BACK_OFF);
                }
                outcome => return outcome,
            }
        }
    }

    fn save_until_closed(&mut self, writer: &SharedWriter) -> Result<()> {
        let (shared, interval) = (self.shared.clone(), self.shared.settings.interval);
        let usual_pause = if interval.is_zero() { IDLE_CHECK } else { interval.min(IDLE_CHECK) };
        loop {
            let mut queue = shared.queue.lock();
            // Queueing behind a caller who lends a hand would make each of its commits wake this
            // thread. That caller says so if it leaves work.
            let Some(mut held) = writer.try_lock() else {
                let until = *queue.wakes_at.insert(Instant::now() + usual_pause);
                shared.work.wait_until(&mut queue, Some(until));
                continue;
            };
            drop(queue);
            let writer = held.as_mut().ok_or_else(Error::closed)?;
            if self.looked_at.elapsed() >= IDLE_CHECK {
                self.look_around(writer);
            }
            let mut queue = shared.queue.lock();
            // Saving nothing is how a fault that no commit has met yet gets reported and mended.
            writer.must_settle |= !queue.closing && writer.file.needs_new_reader();
            let Some(step) = writer.next_step(&queue)? else {
                if queue.closing {
                    return Ok(());
                }
                // While there is a log, commits are coming, and none of them need wake this thread.
                let usual = if writer.log.is_some() { usual_pause } else { IDLE_CHECK };
                let pause = queue
                    .active_since
                    .map_or(usual, |since| interval.saturating_sub(since.elapsed()));
                let until = Instant::now() + pause.min(IDLE_CHECK);
                drop(held);
                queue.wakes_at = Some(until);
                shared.work.wait_until(&mut queue, Some(until));
                continue;
            };
            let is_save = matches!(step, Step::Append | Step::SaveToFile { .. });
            if is_save {
                writer.take_commits(&mut queue)?;
            }
            let (closing, is_awaited, started) =
                (queue.closing, queue.awaited > writer.durable, Instant::now());
            drop(queue);
            let outcome = contain(|| writer.take(step, is_awaited));
            shared.incidents.watch("the host's logger", || {
                if is_save || outcome.is_err() {
                    self.log_attempt(outcome.as_ref().err(), writer.durable, started.elapsed());
                }
                Ok(())
            });
            let Err(error) = outcome else {
                self.back_off = FIRST_BACK_OFF;
                continue;
            };
            writer.must_settle = true;
            let mut queue = shared.queue.lock();
            queue.durable = writer.durable;
            if closing {
                let (first, last) = (writer.durable + 1, shared.current()?.revision);
                let lost =
                    format_args!("revisions {first} to {last} could not be saved and are lost");
                return if first > last { Ok(()) } else { Err(error.within(lost)) };
            }
            shared.report(&mut queue, Some(error.within("saving failed")));
            shared.work.wait_while_for(&mut queue, |queue| !queue.closing, self.back_off);
            self.back_off = (self.back_off * 2).min(LAST_BACK_OFF);
        }
    }

    fn log_attempt(&self, failure: Option<&Error>, revision: u64, took: Duration) {
        let (source, was_failing) = (&self.shared.source, self.back_off > FIRST_BACK_OFF);
        match failure {
            Some(error) if was_failing => log::debug!("{source}: saving failed again: {error}"),
            Some(error) => log::error!("{source}: saving failed, and will be tried again: {error}"),
            None if was_failing => {
                log::info!("{source}: saving works again, at revision {revision}")
            }
            None if took >= SLOW_SAVE => {
                log::warn!("{source}: saving revision {revision} took {took:.1?}")
            }
            None => {}
        }
    }

    fn look_around(&mut self, writer: &mut Writer) {
        self.looked_at = Instant::now();
        let (source, ownership) = (&self.shared.source, &writer.file.ownership);
        let is_held_up = self.readers.look(ownership, writer.file.count);
        self.shared.queue.lock().read_outdated_since = self.readers.outdated_since;
        let (name, was_moved) = (ownership.check(), self.is_moved);
        self.is_moved = *name.as_ref().unwrap_or(&was_moved);
        writer.must_settle |= name.is_err() || self.is_moved && writer.log.is_some();
        if let Some(Err(error)) =
            writer.log.as_ref().filter(|_| !writer.must_settle).map(|log| log.check())
        {
            writer.give_up_log(error);
        }
        if is_held_up {
            log::warn!(
                "{source}: the file cannot reuse space, and grows, because a snapshot in this \
                 process or a reader in another keeps an old revision"
            );
        }
        if self.is_moved && !was_moved {
            log::warn!(
                "{source}: the file has been moved, and is still saved to under its new name"
            );
        }
    }
}
