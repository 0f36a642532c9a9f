//! The threads that prefetch and help to decode.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crossbeam_channel::{self as channel, Sender};
use parking_lot::Mutex;

use crate::background::Incidents;
use crate::error::{Error, Result};
use crate::process::Process;

const MAX_WAITING_TASKS: usize = 1024;
/// They keep pages alive that no budget counts.
const MAX_WAITING_PIECES: usize = 32;

type Work = Box<dyn FnOnce() + Send>;

pub(crate) struct Workers {
    count: usize,
    state: Mutex<State>,
    incidents: Arc<Incidents>,
    process: Process,
}

enum State {
    /// No thread runs until there is work for one.
    Idle,
    Running(Sender<Work>, Vec<JoinHandle<()>>),
    Stopped,
}

impl Workers {
    pub fn new(count: usize, incidents: Arc<Incidents>) -> Self {
        Self { count, state: State::Idle.into(), incidents, process: Process::default() }
    }

    pub fn spawn(&self, work: impl FnOnce() + Send + 'static) -> Result<()> {
        let mut state = self.state.lock();
        if let State::Idle = *state {
            let (sender, queue) = channel::unbounded::<Work>();
            let start = |_| {
                let (queue, incidents) = (queue.clone(), self.incidents.clone());
                thread::Builder::new().name("chunkvault-worker".into()).spawn(move || {
                    for work in queue {
                        incidents.watch("a worker", || {
                            work();
                            Ok(())
                        });
                    }
                })
            };
            *state = State::Running(
                sender,
                (0..self.count.max(1)).map(start).collect::<Result<_, _>>()?,
            );
        }
        match &*state {
            State::Running(sender, _) => sender.send(Box::new(work)).map_err(|_| Error::closed()),
            State::Idle | State::Stopped => Err(Error::closed()),
        }
    }

    /// For work that somebody else does if no worker has: it is dropped unless a worker is about free.
    pub fn offer(&self, work: impl FnOnce() + Send + 'static) {
        self.spawn_unless_behind(self.count, work);
    }

    /// As [`offer`](Self::offer), for a piece of a large commit, which may queue behind the other pieces.
    pub fn offer_piece(&self, work: impl FnOnce() + Send + 'static) {
        self.spawn_unless_behind(MAX_WAITING_PIECES, work);
    }

    fn spawn_unless_behind(&self, most_waiting: usize, work: impl FnOnce() + Send + 'static) {
        if self.process.is_inherited() {
            return;
        }
        let is_busy =
            matches!(&*self.state.lock(), State::Running(queue, _) if queue.len() >= most_waiting);
        if self.count > 0 && !is_busy {
            let _ = self.spawn(work);
        }
    }

    pub fn is_stopped(&self) -> bool {
        matches!(*self.state.lock(), State::Stopped)
    }

    pub fn pipeline<T>(&self) -> Pipeline<T> {
        Pipeline { tasks: VecDeque::new(), depth: 1, max_depth: 1 + 4 * self.count }
    }

    pub fn stop(&self) {
        let state = std::mem::replace(&mut *self.state.lock(), State::Stopped);
        if let State::Running(sender, threads) = state {
            drop(sender);
            threads.into_iter().for_each(|thread| drop(thread.join()));
        }
    }
}

/// Tasks whose results are wanted in order. Whoever comes to a task first runs it, so the caller
/// never waits for a worker that has not started.
pub(crate) struct Pipeline<T> {
    tasks: VecDeque<Arc<Mutex<Task<T>>>>,
    /// Starts low, so that a reader who wants few results pays for few.
    depth: usize,
    max_depth: usize,
}

struct Task<T> {
    work: Option<Box<dyn FnOnce() -> T + Send>>,
    /// A panic belongs to whoever wants the result, whichever thread met it.
    result: Option<thread::Result<T>>,
}

impl<T> Task<T> {
    /// Returns whether there was anything to do.
    fn run(&mut self) -> bool {
        self.work
            .take()
            .map(|work| self.result = Some(panic::catch_unwind(AssertUnwindSafe(work))))
            .is_some()
    }
}

impl<T: Send + 'static> Pipeline<T> {
    pub fn has_room(&self) -> bool {
        self.tasks.len() < self.depth
    }

    pub fn push(&mut self, workers: &Workers, work: impl FnOnce() -> T + Send + 'static) {
        let task = Arc::new(Mutex::new(Task { work: Some(Box::new(work)), result: None }));
        if !self.tasks.is_empty() && workers.count > 0 {
            let task = Arc::downgrade(&task);
            // If no worker can be had, `pop` does the work.
            workers.spawn_unless_behind(MAX_WAITING_TASKS, move || {
                task.upgrade().map(|task| task.try_lock().map(|mut task| task.run()));
            });
        }
        self.tasks.push_back(task);
    }

    pub fn pop(&mut self) -> Option<T> {
        self.depth = (self.depth * 4).min(self.max_depth);
        let first = self.tasks.pop_front()?;
        let help =
            || self.tasks.iter().any(|task| task.try_lock().is_some_and(|mut task| task.run()));
        while first.is_locked() && help() {}
        let mut first = first.lock();
        first.run();
        first.result.take().map(|result| result.unwrap_or_else(|cause| panic::resume_unwind(cause)))
    }
}
