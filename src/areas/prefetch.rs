use std::collections::VecDeque;
use std::fmt::Debug;
use std::sync::Arc;

use foldhash::HashSet;
use parking_lot::Mutex;

use super::reads::{InOrder, Loader};
use crate::background::contain;
use crate::condvar::Condvar;
use crate::error::{Error, ErrorKind, Result};
use crate::job::Job;
use crate::keys::{Area, Coord, PACKABLE};
use crate::limits::MAX_WAITING_PREFETCHES;
use crate::model::PUBLIC_GRID;
use crate::process::Process;
use crate::runtime::{Core, Scope};

/// How often a chunk is read again because commits keep touching its stripe of the cache.
const ATTEMPTS: usize = 16;

/// An area that is being loaded in the background. Dropping it lets the loading go on.
#[derive(Clone, Debug)]
pub struct Prefetch {
    job: Job,
    outcome: Arc<(Mutex<Option<Result<()>>>, Condvar)>,
    process: Process,
}

/// Those that wait for a worker, oldest first.
pub(crate) struct Prefetches {
    core: Arc<Core>,
    waiting: Mutex<VecDeque<Request>>,
}

impl Prefetches {
    pub fn new(core: &Arc<Core>) -> Arc<Self> {
        Arc::new(Self { core: core.clone(), waiting: Mutex::default() })
    }

    pub fn start(self: &Arc<Self>, scope: &Scope, area: Area, channels: u32) -> Result<Prefetch> {
        scope.admit(&self.core.scopes, self.core.snapshot()?.revision())?;
        let prefetch =
            Prefetch { job: Job::new(), outcome: Arc::default(), process: Process::default() };
        let mut waiting = self.waiting.lock();
        waiting.push_back(Request {
            scope: scope.clone(),
            area,
            channels,
            prefetch: prefetch.clone(),
        });
        if waiting.len() <= MAX_WAITING_PREFETCHES {
            let own = self.clone();
            self.core
                .workers
                .spawn(move || own.serve_oldest())
                .inspect_err(|_| drop(waiting.pop_back()))?;
        } else if let Some(oldest) = waiting.pop_front() {
            // The newest is the likeliest to be still wanted.
            drop(waiting);
            let message =
                "it gave way to later ones, as too many were waiting (MAX_WAITING_PREFETCHES)";
            oldest.finish(&self.core, Err(Error::new(ErrorKind::Busy, message)));
        }
        Ok(prefetch)
    }

    fn serve_oldest(&self) {
        let Some(request) = self.waiting.lock().pop_front() else { return };
        let outcome = contain(|| load(&self.core, &request));
        request.finish(&self.core, outcome);
    }
}

struct Request {
    scope: Scope,
    area: Area,
    channels: u32,
    prefetch: Prefetch,
}

impl Request {
    fn finish(self, core: &Core, outcome: Result<()>) {
        use ErrorKind::{Cancelled, Closed, NotFound};
        if let Err(error) = &outcome
            && !matches!(error.kind(), Cancelled | Closed | NotFound)
        {
            core.engine.incidents().report("a prefetch", error.clone());
        }
        *self.prefetch.outcome.0.lock() = Some(outcome);
        self.prefetch.outcome.1.notify_all();
    }
}

impl Prefetch {
    /// Waits for the end.
    ///
    /// # Errors
    /// `Cancelled`, `Closed`, `Busy` if [too many](MAX_WAITING_PREFETCHES) came after it, or the
    /// first damage that was met; the other chunks were loaded.
    pub fn wait(&self) -> Result<()> {
        self.process.refuse_child()?;
        let (outcome, done) = &*self.outcome;
        let mut outcome = outcome.lock();
        done.wait_while(&mut outcome, |outcome| outcome.is_none());
        outcome.clone().unwrap_or(Ok(()))
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_done(&self) -> bool {
        self.process.is_inherited() || self.outcome.0.lock().is_some()
    }

    /// Stops the loading soon. What was loaded stays.
    pub fn cancel(&self) {
        self.job.cancel();
    }
}

fn load(core: &Arc<Core>, request: &Request) -> Result<()> {
    let &Request { ref scope, area, channels, prefetch: Prefetch { ref job, .. } } = request;
    let go_on = || {
        if core.workers.is_stopped() { Err(Error::closed()) } else { job.step("prefetching", 0, 0) }
    };
    go_on()?;
    let snapshot = core.snapshot()?;
    // A scope that is not committed yet looks empty, which an instance is not.
    let notes_absent =
        snapshot.reader(scope)?.cached && area.volume() <= core.cache.room_for_absent() as u128;
    let (mut loader, mut rows) = (Loader::new(&snapshot, scope, true), InOrder::new(area));
    let (mut present, mut damage) = (HashSet::default(), None);
    let (mut chunks, mut outdated) = (Vec::new(), Vec::new());
    let fill = |chunks: Vec<(Coord, _)>, revision| {
        let chunks = chunks.into_iter().map(|(at, chunk)| ((scope.number(), at), chunk));
        core.cache.fill(chunks, revision).into_iter().map(|(_, at)| at)
    };
    while loader.advance(&snapshot, |reader| rows.next(reader, &[]), |chunk| chunks.push(chunk))? {
        go_on()?;
        let mut with_channels = Vec::new();
        for chunk in chunks.drain(..) {
            let loaded = chunk.and_then(|chunk| {
                present.extend(notes_absent.then(|| chunk.at()));
                let is_whole = chunk.0.unloaded(channels) == 0;
                (!is_whole).then(|| snapshot.load_channels(scope, chunk, channels)).transpose()
            });
            match loaded {
                Ok(chunk) => with_channels.extend(chunk.map(|chunk| (chunk.at(), Some(chunk)))),
                Err(error) => damage = damage.take().or(Some(error)),
            }
        }
        if !with_channels.is_empty() {
            outdated.extend(fill(with_channels, snapshot.revision()));
        }
    }
    // A damaged row may be that of any cell, so none counts as absent.
    damage.map_or(Ok(()), Err)?;
    outdated.extend(loader.outdated);
    if notes_absent {
        let exists = |at: &Coord| scope.number() != PUBLIC_GRID || PACKABLE.contains(*at);
        let absent: Vec<_> = area
            .cells()
            .filter(|at| exists(at) && !present.contains(at))
            .map(|at| (at, None))
            .collect();
        for some in absent.chunks(1024) {
            outdated.extend(fill(some.to_vec(), snapshot.revision()));
        }
    }
    for at in outdated {
        go_on()?;
        for _ in 0..ATTEMPTS {
            let snapshot = core.snapshot()?;
            let chunk = snapshot.reader(scope)?.load(at)?;
            let chunk = chunk.map(|chunk| snapshot.load_channels(scope, chunk, channels));
            if fill(vec![(at, chunk.transpose()?)], snapshot.revision()).next().is_none() {
                break;
            }
        }
    }
    Ok(())
}
