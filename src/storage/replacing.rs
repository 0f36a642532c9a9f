//! Following the commits of an open store, and putting a new file in the place of its own.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::engine::Engine;
use super::new_file::NewFile;
use super::saving::writer::Writer;
use super::tables::Tables;
use super::tap::Tap;
use crate::background::contain;
use crate::error::{Error, Result};
use crate::job::Job;

/// So little is taken in while saving waits.
const LAST_CATCH_UP_BYTES: u64 = 1 << 20;
const MAX_CATCH_UPS: u64 = 16;
/// Longer than a tick keeps a snapshot.
const OLD_FILE_LINGERS: Duration = Duration::from_millis(250);

impl Engine {
    /// Commits go on meanwhile, but none is saved.
    fn with_writer<T>(&self, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        self.refuse_unless_writing()?;
        let mut writer = self.writer.lock();
        let outcome = contain(|| work(writer.as_mut().ok_or_else(Error::closed)?));
        drop(writer);
        // Under the lock, so that the writer's thread cannot miss it between looking and sleeping.
        let _queue = self.shared.queue.lock();
        self.shared.work.notify_all();
        outcome
    }

    /// The present revision, and a tap for all later ones. It fails once more than so much waits in it.
    pub fn tap(&self, most_bytes: u64) -> Result<(Tables, Arc<Tap>)> {
        self.refuse_unless_writing()?;
        let medium = self.medium()?;
        let folder = medium.path().and_then(|path| path.parent());
        let tap =
            Arc::new(Tap::new(folder.map_or_else(std::env::temp_dir, Into::into), most_bytes));
        let _queue = self.shared.queue.lock();
        let mut taps = Vec::clone(&self.shared.taps.load());
        taps.retain(|other| other.strong_count() > 0);
        taps.push(Arc::downgrade(&tap));
        self.shared.taps.store(taps.into());
        Ok((self.tables()?, tap))
    }

    /// An empty file for [`replace_file`](Self::replace_file). There can be only one at a time.
    pub fn successor(&self) -> Result<NewFile> {
        if cfg!(windows) && self.shared.settings.exclusive {
            return Err(Error::invalid("Windows cannot replace the file of an exclusive store"));
        }
        NewFile::successor_of(&self.medium()?)
    }

    /// Goes on in a finished copy of the revision at which `tap` was opened.
    pub fn replace_file(&self, mut new: NewFile, tap: &Tap, job: &Job) -> Result<()> {
        new.leave_room()?;
        // This leaves the writer little to do once it is held up.
        self.flush()?;
        for round in 0..MAX_CATCH_UPS {
            job.step("catching up", round, 0)?;
            let commits = tap.drain()?;
            let is_last = commits.bytes <= LAST_CATCH_UP_BYTES;
            new.catch_up(commits)?;
            if is_last {
                break;
            }
        }
        let old_file = self.shared.current()?.base.handle.clone();
        self.with_writer(|writer| writer.move_to(new, tap))?;
        // Whoever lets go of a deleted file last waits while it is freed, and that should not be a tick.
        let replaced_at = Instant::now();
        while Arc::strong_count(&old_file) > 1 && replaced_at.elapsed() < OLD_FILE_LINGERS {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }
}
