//! The file as its writer has it, and the commits that move rows into it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use crate::background::contain;
use crate::error::{Error, Result};
use crate::format::log::Mark;
use crate::format::meta::{RESERVED_REVISIONS, Revisions};
use crate::storage::base::Base;
use crate::storage::file::checked::Checked;
use crate::storage::file::handover::Handover;
use crate::storage::file::medium::{Medium, Source};
use crate::storage::file::ownership::Ownership;
use crate::storage::new_file::NewFile;
use crate::storage::pending::stack::Stack;
use crate::storage::reader::FileReader;
use crate::storage::saver::Saver;
use crate::storage::shared::{Settings, Shared};

/// What the file is to be brought to.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Goal {
    pub revision: u64,
    /// Where its log goes on, if it is to have one.
    pub mark: Option<Mark>,
    /// No commit can follow, so the reservation is given back, which marks a clean close.
    pub is_last: bool,
}

impl Goal {
    fn revisions(self) -> Revisions {
        let ahead = if self.is_last { 0 } else { RESERVED_REVISIONS };
        Revisions { saved: self.revision, reserved: self.revision + ahead }
    }
}

/// A checkpoint on a thread of its own, beside which the log takes more commits.
struct Background {
    goal: Goal,
    is_done: Arc<AtomicBool>,
    thread: JoinHandle<Result<Saver>>,
}

pub(super) struct Checkpoints {
    pub medium: Medium,
    /// `None` after a failure, which ends a redb handle, and while the background has it.
    saver: Option<Saver>,
    /// Reads have a handle of their own, so that they outlive a failed write.
    reader: FileReader,
    /// Whether the reader is still that of a file which has been replaced.
    has_old_reader: bool,
    /// Set while we have let go of the file to replace it, as Windows demands.
    handover: Option<Handover>,
    background: Option<Background>,
    /// What the file is known to hold.
    pub reached: Goal,
    /// Whether a commit that reported an error may have landed all the same.
    is_in_doubt: bool,
    /// Whether the next save has a load's rows, for which it joins its writes.
    pub has_load: bool,
    pub count: u64,
    /// It is dropped last.
    pub ownership: Ownership,
}

impl Checkpoints {
    /// Makes a file that is at the revision `found` take in `rows`, and do without its log.
    pub fn start(
        settings: &Settings,
        medium: Medium,
        mut ownership: Ownership,
        (found, rows, revision): (u64, &Stack, u64),
    ) -> Result<Self> {
        let (saver, reached) = (
            open_saver(settings, &medium, &mut ownership)?,
            Goal { revision, mark: None, is_last: false },
        );
        saver.save(rows, reached.revisions(), None, found..=found)?;
        let reader = FileReader::open(&medium, settings.read_cache_bytes)?;
        Ok(Self {
            medium,
            saver: Some(saver),
            reader,
            has_old_reader: false,
            handover: None,
            background: None,
            reached,
            is_in_doubt: false,
            has_load: false,
            count: 0,
            ownership,
        })
    }

    fn take_saver(&mut self, settings: &Settings) -> Result<Saver> {
        let open = || open_saver(settings, &self.medium, &mut self.ownership);
        let saver = self.saver.take().map_or_else(open, Ok)?;
        let has_load = std::mem::take(&mut self.has_load);
        saver.disk.set_room(if has_load { settings.pending_bytes / 4 } else { 0 });
        Ok(saver)
    }

    pub fn save(&mut self, settings: &Settings, rows: &Stack, goal: Goal) -> Result<()> {
        debug_assert!(self.background.is_none());
        // After a failed sync, what the system shows may never reach the disk, so all is written again.
        if self.reached == goal && !self.is_in_doubt {
            return Ok(());
        }
        let saver = self.take_saver(settings)?;
        self.is_in_doubt = true;
        saver.save(rows, goal.revisions(), goal.mark, self.reached.revision..=goal.revision)?;
        self.note_saved(saver, goal)
    }

    fn note_saved(&mut self, saver: Saver, goal: Goal) -> Result<()> {
        self.saver = Some(saver);
        self.ownership.check()?;
        (self.reached, self.is_in_doubt, self.count) = (goal, false, self.count + 1);
        Ok(())
    }

    pub fn begin(&mut self, shared: &Arc<Shared>, rows: Stack, goal: Goal) -> Result<()> {
        let (saver, is_done) = (self.take_saver(&shared.settings)?, Arc::<AtomicBool>::default());
        let (shared, done, from) = (shared.clone(), is_done.clone(), self.reached.revision);
        self.is_in_doubt = true;
        let thread =
            thread::Builder::new().name("chunkvault-checkpoint".into()).spawn(move || {
                let outcome = contain(|| {
                    saver.save(&rows, goal.revisions(), goal.mark, from..=goal.revision)
                });
                // Under the lock, so that the writer cannot miss it between looking and sleeping.
                let queue = shared.queue.lock();
                done.store(true, Ordering::Release);
                shared.work.notify_all();
                drop(queue);
                outcome.map(|()| saver)
            })?;
        self.background = Some(Background { goal, is_done, thread });
        Ok(())
    }

    pub fn is_under_way(&self) -> bool {
        self.background.is_some()
    }

    pub fn has_finished(&self) -> bool {
        self.background
            .as_ref()
            .is_some_and(|background| background.is_done.load(Ordering::Acquire))
    }

    /// Waits for the one that is under way, if any is.
    pub fn finish(&mut self) -> Result<()> {
        let Some(Background { goal, thread, .. }) = self.background.take() else { return Ok(()) };
        let saver = thread.join().unwrap_or_else(|_| Err(Error::closed()))?;
        self.note_saved(saver, goal)
    }

    /// Goes on in a file that has all that this one has. The next save opens it.
    pub fn move_to(&mut self, shared: &Shared, new: NewFile) -> Result<()> {
        if self.ownership.check()? {
            return Err(Error::conflict("the store's file has been moved since it was opened"));
        }
        let Some(path) = self.medium.path().filter(|_| cfg!(windows)) else {
            let (medium, ownership) = new.succeed(&self.medium, shared.settings.exclusive)?;
            self.adopt(shared, medium, ownership);
            return Ok(());
        };
        let handover = self.handover.insert(Handover::begin(path)?);
        (self.saver, self.ownership) = Default::default();
        self.medium.forget_writing_handles();
        new.succeed_within(handover)
    }

    /// Ends a handover by taking the file that has the name now, which is the old one if it failed.
    pub fn attach(&mut self, shared: &Shared) -> Result<()> {
        let Some((handover, path)) = self.handover.as_ref().zip(self.medium.path()) else {
            return Ok(());
        };
        handover.settle(path)?;
        let (medium, ownership) =
            Medium::for_writing_within(&Source::Path(path.into()), false, Some(handover))?;
        self.adopt(shared, medium, ownership);
        self.handover = None;
        Ok(())
    }

    fn adopt(&mut self, shared: &Shared, medium: Medium, ownership: Ownership) {
        self.saver = None;
        *shared.medium.lock() = Some(medium.clone());
        (self.medium, self.ownership) = (medium, ownership);
        (self.is_in_doubt, self.has_old_reader) = (true, true);
    }

    pub fn needs_new_reader(&self) -> bool {
        self.has_old_reader || self.reader.is_spent()
    }

    /// The file's latest commit.
    pub fn base(&mut self, settings: &Settings) -> Result<Arc<Base>> {
        if self.needs_new_reader() {
            self.reader.reopen(&self.medium, settings.read_cache_bytes)?;
            self.has_old_reader = false;
        }
        self.reader.base()
    }

    /// Lets go of the file. With `is_whole` it is marked as closed cleanly.
    pub fn close(&mut self, is_whole: bool) -> Result<()> {
        let _ = self.finish();
        self.reader.close();
        let Some(saver) = self.saver.take().filter(|_| is_whole && !self.reached.is_last) else {
            return Ok(());
        };
        let last = Goal { is_last: true, ..self.reached };
        saver.save(&Stack::default(), last.revisions(), None, last.revision..=last.revision)
    }
}

pub(in crate::storage) fn open_saver(
    settings: &Settings,
    medium: &Medium,
    ownership: &mut Ownership,
) -> Result<Saver> {
    let mut backend = medium.backend(true)?;
    ownership.watch(&mut backend)?;
    if settings.full_check.is_none() {
        backend.disk = Checked::over(backend.disk.clone())?;
    }
    Saver::open(backend, settings.write_cache_bytes)
}
