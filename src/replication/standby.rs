//! A copy that follows a bucket, and can become its writer.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam_channel::{RecvTimeoutError, Sender};
use parking_lot::Mutex;

use super::copy::{Moment, Stop, StreamCopy};
use crate::background::contain;
use crate::bucket::Bucket;
use crate::bucket::stream::{Stream, base_name, segment_name};
use crate::error::{Error, ErrorKind, Result};
use crate::format::meta::{Ids, random_bytes};
use crate::format::stream::{Content, Segment};
use crate::job::Job;
use crate::process::Process;
use crate::runtime::Options;
use crate::store::Store;

/// After so many rounds without news it makes sure that it has not been left behind.
const QUIET_ROUNDS: u32 = 10;
const LOSSES_BEFORE_ASKING: u32 = 2;

/// A copy of a replicated store that keeps up with its bucket, on a thread of its own. Dropping it stops
/// that, and a later one goes on from where the file is.
///
/// ```
/// # use chunkvault::{*, replication::*};
/// # let folder = tempfile::tempdir()?;
/// # let (bucket, path) = (Bucket::folder(folder.path().join("bucket")), folder.path().join("standby.vault"));
/// # Options::new().replicate(&bucket).open_in_memory()?.close()?;
/// let standby = Standby::follow(&bucket, path, &Options::new())?;
/// println!("it has revision {}", standby.store().snapshot()?.revision());
/// let store = standby.take_over()?; // once the game has decided that the old server is gone
/// # store.close()?;
/// # Ok::<(), chunkvault::Error>(())
/// ```
pub struct Standby {
    shared: Arc<Shared>,
    /// Dropping the sender ends the thread.
    thread: Option<(Sender<()>, JoinHandle<()>)>,
    process: Process,
}

struct Shared {
    /// `None` once it has taken over.
    following: Mutex<Option<Following>>,
    reader: Mutex<Store>,
    failure: Mutex<Option<Error>>,
    job: Job,
}

struct Following {
    copy: StreamCopy,
    quiet_rounds: u32,
}

impl Standby {
    /// Makes the file or brings it up to date, as [`recover`](super::recover) does, and then keeps it so.
    /// `options` are those of the store that it may become.
    ///
    /// # Errors
    /// Those of [`recover`](super::recover).
    pub fn follow(bucket: &Bucket, path: impl AsRef<Path>, options: &Options) -> Result<Self> {
        let mut copy = StreamCopy::new(bucket, path.as_ref(), options)?;
        copy.update(Moment::Latest, &options.job)?;
        // It may be cancelled later, which must not break a take-over.
        copy.options.job = Job::new();
        let shared = Arc::new(Shared {
            reader: open_reader(&copy)?.into(),
            following: Some(Following { copy, quiet_rounds: 0 }).into(),
            failure: Mutex::default(),
            job: Job::new(),
        });
        let ((sender, stop), own, interval) =
            (crossbeam_channel::bounded(0), shared.clone(), bucket.interval);
        let thread = thread::Builder::new().name("chunkvault-standby".into()).spawn(move || {
            while stop.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) && own.round() {}
        })?;
        Ok(Self { shared, thread: Some((sender, thread)), process: Process::default() })
    }

    /// The copy, for reading. Ask again for each piece of work: after the writer was restored or renumbered,
    /// and after a long time away, it is another store, and the old one stands still.
    pub fn store(&self) -> Store {
        self.shared.reader.lock().clone()
    }

    /// Why it cannot keep up, if it cannot. It keeps trying.
    pub fn failure(&self) -> Option<Error> {
        self.shared.failure.lock().clone()
    }

    /// Fences the old writer out, takes in its last commits, and opens the file for writing, replicated to
    /// the same bucket. The store has every commit that was acknowledged as replicated. What
    /// [`store`](Self::store) gave is closed.
    ///
    /// # Errors
    /// The bucket's, and then it goes on following and can be asked again. `Fenced` if another standby took
    /// over at the same moment. `Closed` if it has taken over already.
    pub fn take_over(&self) -> Result<Store> {
        self.process.refuse_child()?;
        let mut following = self.shared.following.lock();
        let copy = &mut following.as_mut().ok_or_else(Error::closed)?.copy;
        fence_out_the_writer(copy, &self.shared.job)?;
        let mut bucket = copy.stream.bucket.clone();
        bucket.takes_over = false;
        let (options, path) =
            (copy.options.clone().create(false).replicate(&bucket), copy.path.clone());
        copy.close()?;
        *following = None;
        // A reader has nothing to lose.
        let _ = self.store().close();
        options.open(path)
    }
}

fn open_reader(copy: &StreamCopy) -> Result<Store> {
    // The standby says when there is something new.
    copy.options.clone().read_only().save_interval(Duration::from_secs(3600)).open(&copy.path)
}

fn fence_out_the_writer(copy: &mut StreamCopy, job: &Job) -> Result<()> {
    copy.stream.check_creation()?;
    let mut fenced = None;
    loop {
        let (reached, ids) = (copy.update(Moment::Latest, job)?.segment, copy.replica()?.ids);
        match fenced {
            Some((fence, _)) if reached > fence => {
                let message =
                    format_args!("another store has taken over {} too", copy.stream.bucket.name);
                return Err(Error::new(ErrorKind::Fenced, message));
            }
            Some(done) if done == (reached, ids) => return Ok(()),
            // The old writer's very last segments may have given the copy a new id.
            _ => fenced = Some((append_fence(&copy.stream, reached, ids)?, ids)),
        }
    }
}

/// Races a live writer for the next number, and returns the one that it got. A fence needs the digest of the
/// segment before, so it can never overtake a writer that sends without a break.
fn append_fence(stream: &Stream, mut after: u64, writer: Ids) -> Result<u64> {
    let (session, mut losses) = (random_bytes()?, 0);
    loop {
        let (last, previous) = stream.required_segment(after)?;
        let (number, content) = (after + 1, Content::Fence { is_cut: false });
        let fence = Segment { number, previous, writer, session, content, ..last };
        if stream.create_segment(number, &fence.encode().0)?.is_none() {
            if losses >= LOSSES_BEFORE_ASKING {
                // One that is left only makes a later writer pause once.
                let _ = stream.take_request_for_a_pause();
            }
            return Ok(number);
        }
        losses += 1;
        if losses >= LOSSES_BEFORE_ASKING {
            stream.ask_for_a_pause()?;
        }
        after = stream.list_segments(number)?.last().map_or(number, |&(latest, _)| latest);
    }
}

impl Shared {
    /// Returns whether it still follows.
    fn round(&self) -> bool {
        let mut following = self.following.lock();
        let Some(following) = following.as_mut() else { return false };
        let caught_up = contain(|| following.catch_up(&self.job));
        let failure = caught_up.and(contain(|| self.show_latest(&following.copy))).err();
        let (path, before) = (following.copy.path.display(), self.failure.lock().clone());
        let _ = contain(|| {
            following
                .copy
                .passed_over
                .drain(..)
                .for_each(|fault| log::warn!("{path}: passed over {fault}"));
            match (&before, &failure) {
                (None, Some(error)) if !self.job.is_cancelled() => {
                    log::error!("{path}: cannot follow: {error}")
                }
                (Some(_), None) => log::info!("{path}: following again"),
                _ => {}
            }
            Ok(())
        });
        *self.failure.lock() = failure;
        true
    }

    fn show_latest(&self, copy: &StreamCopy) -> Result<()> {
        let reader = self.reader.lock().clone();
        match reader.refresh() {
            Err(error) if [ErrorKind::StartAgain, ErrorKind::Closed].contains(&error.kind()) => {
                *self.reader.lock() = open_reader(copy)?;
                Ok(())
            }
            outcome => outcome,
        }
    }
}

impl Following {
    /// It asks for the next segment by name, and lists the bucket only if that does not lead on.
    fn catch_up(&mut self, job: &Job) -> Result<()> {
        let before = self.copy.replica()?.position.segment;
        let needs_listing = match self.copy.advance(Moment::Latest, 0, 0, job) {
            Ok(Stop::Base) => true,
            Ok(_) => {
                let is_quiet = self.copy.replica()?.position.segment == before;
                self.quiet_rounds = if is_quiet { self.quiet_rounds + 1 } else { 0 };
                self.quiet_rounds >= QUIET_ROUNDS && self.is_left_behind(before)?
            }
            Err(error) if error.kind() == ErrorKind::Damaged => true,
            Err(error) => return Err(error),
        };
        if needs_listing {
            self.copy.update(Moment::Latest, job)?;
        }
        self.quiet_rounds %= QUIET_ROUNDS;
        Ok(())
    }

    /// A segment that was trimmed or lost looks like one that is yet to come.
    fn is_left_behind(&self, reached: u64) -> Result<bool> {
        let stream = &self.copy.stream;
        let has_base =
            self.copy.known_base.map_or(Ok(false), |base| stream.has(&base_name(base)))?;
        Ok(!has_base || stream.has(&segment_name(reached + 2))?)
    }
}

impl Drop for Standby {
    fn drop(&mut self) {
        let Some((sender, thread)) = self.thread.take() else { return };
        if self.process.is_inherited() {
            // Its file and its thread are the parent's.
            return std::mem::forget((sender, thread, self.shared.clone()));
        }
        self.shared.job.cancel();
        drop(sender);
        let _ = thread.join();
    }
}

impl fmt::Debug for Standby {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Standby").field("store", &self.store()).finish_non_exhaustive()
    }
}
