//! The thread that saves behind the tick, and keeps trying when the disk fails.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::base::Base;
use super::file::medium::Medium;
use super::file::ownership::Ownership;
use super::pending::layer::Layer;
use super::reader::FileReader;
use super::readers::ReaderWatch;
use super::saver::Saver;
use super::shared::Shared;
use crate::background::contain;
use crate::error::{Error, ErrorKind, Result};
use crate::format::Table;
use crate::format::meta::{self, Revisions};

/// Revisions are visible before they are durable, so the file reserves this many ahead, and an
/// open after a crash skips them.
const RESERVED_REVISIONS: u64 = 1 << 20;
const SLOW_SAVE: Duration = Duration::from_secs(1);
const FIRST_BACK_OFF: Duration = Duration::from_millis(5);
const LAST_BACK_OFF: Duration = Duration::from_secs(1);
/// How often the writer looks at the file and its readers, whether or not it has work.
const IDLE_CHECK: Duration = Duration::from_millis(250);

pub(super) struct Writer {
    shared: Arc<Shared>,
    medium: Medium,
    /// `None` after a failure, which ends a redb handle.
    saver: Option<Saver>,
    /// Reads have a handle of their own, so that they outlive a failed write.
    reader: FileReader,
    saved: u64,
    /// The last revision of the layer that is being saved.
    saving: u64,
    ownership: Ownership,
    readers: ReaderWatch,
    looked_at: Instant,
    is_moved: bool,
}

impl Writer {
    pub fn start(
        shared: Arc<Shared>,
        medium: Medium,
        mut ownership: Ownership,
        found: Revisions,
    ) -> Result<Self> {
        let mut rows = Layer::default();
        let mut revision = found.saved;
        if found.reserved > found.saved {
            rows.put(Table::Meta, meta::lost(found.reserved), &meta::number(found.saved + 1));
            revision = found.reserved + 1;
            log::warn!(
                "{}: it was not closed; recovered all through revision {}, and going on from {revision}",
                shared.source,
                found.saved
            );
        }
        let saver = open_saver(&shared, &medium, &mut ownership)?;
        let revisions = Revisions { saved: revision, reserved: revision + RESERVED_REVISIONS };
        saver.save(&rows, revisions, [found.saved; 2])?;
        let reader = FileReader::open(&medium, shared.settings.read_cache_bytes)?;
        shared.publish(revision, Layer::default(), None, reader.base()?);
        let mut queue = shared.queue.lock();
        (queue.durable, queue.reserved) = (revision, revisions.reserved);
        drop(queue);
        Ok(Self {
            shared,
            medium,
            saver: Some(saver),
            reader,
            saved: revision,
            saving: revision,
            ownership,
            readers: ReaderWatch::default(),
            looked_at: Instant::now(),
            is_moved: false,
        })
    }

    pub fn run(mut self) -> Result<()> {
        let outcome = self.outlast_panics().and_then(|()| self.ownership.check().map(drop));
        self.reader.close();
        let source = &self.shared.source;
        outcome.inspect_err(|error| log::error!("{source}: closing: {error}"))?;
        // Giving back the reservation and closing cleanly are optional: every commit is durable.
        if let Some(saver) = &self.saver {
            let revisions = Revisions { saved: self.saved, reserved: self.saved };
            if let Err(error) = saver.save(&Layer::default(), revisions, [self.saved; 2]) {
                log::warn!(
                    "{source}: all is saved, but the next open will take this for a crash: {error}"
                );
            }
        }
        log::info!("{source}: closed at revision {}", self.saved);
        Ok(())
    }

    /// Saving itself fails with an error. This is for what lies around it, such as the host's logger.
    fn outlast_panics(&mut self) -> Result<()> {
        loop {
            match contain(|| self.save_until_closed()) {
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

    fn save_until_closed(&mut self) -> Result<()> {
        let mut back_off = FIRST_BACK_OFF;
        while let Some((layer, closing)) = self.next_layer()? {
            let started = Instant::now();
            let outcome = contain(|| self.save(&layer));
            let shared = self.shared.clone();
            shared.incidents.watch("the log", || {
                let was_failing = back_off > FIRST_BACK_OFF;
                self.log_attempt(outcome.as_ref().err(), started.elapsed(), was_failing);
                Ok(())
            });
            let mut queue = shared.queue.lock();
            let current = shared.current()?;
            match outcome {
                Ok(base) => {
                    shared.publish(current.revision, current.active.clone(), None, base);
                    (queue.durable, queue.reserved) = (self.saved, self.saved + RESERVED_REVISIONS);
                    queue.saving_since = None;
                    queue.saves += 1;
                    shared.report(&mut queue, None);
                    back_off = FIRST_BACK_OFF;
                }
                Err(error) if closing => {
                    queue.durable = self.saved;
                    let (first, last) = (self.saved + 1, current.revision);
                    let lost =
                        format_args!("revisions {first} to {last} could not be saved and are lost");
                    return if first > last { Ok(()) } else { Err(error.within(lost)) };
                }
                Err(error) => {
                    queue.durable = self.saved;
                    shared.report(&mut queue, Some(error.within("saving failed")));
                    shared.work.wait_while_for(&mut queue, |queue| !queue.closing, back_off);
                    back_off = (back_off * 2).min(LAST_BACK_OFF);
                }
            }
            // Freeing a large layer takes a while, and commits need the queue.
            drop(queue);
        }
        Ok(())
    }

    fn log_attempt(&self, failure: Option<&Error>, took: Duration, was_failing: bool) {
        let (source, revision) = (&self.shared.source, self.saving);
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

    /// Waits for something to save, and says whether this is the last chance to save it.
    fn next_layer(&mut self) -> Result<Option<(Arc<Layer>, bool)>> {
        let shared = self.shared.clone();
        let mut queue = shared.queue.lock();
        loop {
            let is_lost = self.looked_at.elapsed() >= IDLE_CHECK && {
                let saves = queue.saves;
                let is_lost = MutexGuard::unlocked(&mut queue, || self.look_around(saves));
                queue.read_outdated_since = self.readers.outdated_since;
                is_lost
            };
            let current = shared.current()?;
            if let Some(unsaved) = &current.saving {
                return Ok(Some((unsaved.clone(), queue.closing)));
            }
            let waited = queue.active_since.map(|since| since.elapsed());
            let urgent = queue.closing
                || queue.awaited > self.saved
                || current.active.bytes() >= shared.settings.pending_bytes / 4;
            let is_due = waited.is_some_and(|waited| urgent || waited >= shared.settings.interval);
            // Saving nothing is how a fault that no commit has met yet gets reported and mended.
            if is_due || !queue.closing && (is_lost || self.reader.is_spent()) {
                let layer = Arc::new(current.active.clone());
                shared.publish(
                    current.revision,
                    Layer::default(),
                    Some(layer.clone()),
                    current.base.clone(),
                );
                queue.saving_since = queue.active_since.take();
                self.saving = current.revision;
                return Ok(Some((layer, queue.closing)));
            }
            if queue.closing {
                return Ok(None);
            }
            drop(current);
            let pause = waited.map_or(IDLE_CHECK, |waited| shared.settings.interval - waited);
            shared.work.wait_until(&mut queue, Instant::now() + pause.min(IDLE_CHECK));
        }
    }

    /// Returns whether the file is no longer one to save to.
    fn look_around(&mut self, saves: u64) -> bool {
        self.looked_at = Instant::now();
        let source = &self.shared.source;
        if self.readers.look(&self.ownership, saves) {
            log::warn!(
                "{source}: the file cannot reuse space, and grows, because a snapshot in this \
                 process or a reader in another keeps an old revision"
            );
        }
        let Ok(is_moved) = self.ownership.check() else { return true };
        if !std::mem::replace(&mut self.is_moved, is_moved) && is_moved {
            log::warn!(
                "{source}: the file has been moved, and is still saved to under its new name"
            );
        }
        false
    }

    fn save(&mut self, layer: &Layer) -> Result<Arc<Base>> {
        let settings = &self.shared.settings;
        self.ownership.check()?;
        if self.saved < self.saving {
            let saver = match self.saver.take() {
                Some(saver) => saver,
                None => open_saver(&self.shared, &self.medium, &mut self.ownership)?,
            };
            // A commit that reported an error may have landed. Its rows are written again all the
            // same: after a failed sync, what the system shows may never reach the disk.
            let revisions =
                Revisions { saved: self.saving, reserved: self.saving + RESERVED_REVISIONS };
            saver.save(layer, revisions, [self.saved, self.saving])?;
            self.saver = Some(saver);
            self.ownership.check()?;
            self.saved = self.saving;
        }
        if self.reader.is_spent() {
            self.reader.close();
            self.reader = FileReader::open(&self.medium, settings.read_cache_bytes)?;
        }
        self.reader.base()
    }
}

fn open_saver(shared: &Shared, medium: &Medium, ownership: &mut Ownership) -> Result<Saver> {
    let mut backend = medium.backend(true)?;
    ownership.watch(&mut backend)?;
    Saver::open(backend, shared.settings.write_cache_bytes)
}
