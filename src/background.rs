//! The store's own threads: none fails in silence, and none can keep a close waiting for ever.

use std::any::Any;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use parking_lot::Mutex;

use crate::error::{Error, ErrorKind, Result};
use crate::process::Process;

/// For how long closing waits for one call into the host's code.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) fn panic_text(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no detail")
}

/// Turns a panic into an error.
pub(crate) fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let message = format_args!("it panicked: {}", panic_text(&*payload));
        Err(Error::new(ErrorKind::Panicked, message))
    })
}

/// The failures that have no caller to be returned to.
pub(crate) struct Incidents {
    store: String,
    process: Process,
    /// How many there were, and the latest.
    seen: Mutex<(u64, Option<Error>)>,
}

impl Incidents {
    pub fn new(store: impl Display) -> Self {
        Self { store: store.to_string(), process: Process::default(), seen: Mutex::default() }
    }

    pub fn report(&self, work: &str, error: Error) {
        let error = error.within(format_args!("{work} failed"));
        let mut seen = self.seen.lock();
        let is_repeat = seen.1.as_ref().is_some_and(|last| last.to_string() == error.to_string());
        *seen = (seen.0 + 1, Some(error.clone()));
        drop(seen);
        let level = if is_repeat { log::Level::Debug } else { log::Level::Error };
        // The logger is the host's code too, and may be what panicked.
        let _ =
            panic::catch_unwind(AssertUnwindSafe(|| log::log!(level, "{}: {error}", self.store)));
    }

    /// Runs the work, and reports its failure or panic. That the store is closing is neither.
    pub fn watch(&self, name: &str, work: impl FnOnce() -> Result<()>) {
        match contain(work) {
            Err(error) if error.kind() != ErrorKind::Closed => self.report(name, error),
            _ => {}
        }
    }

    pub fn count(&self) -> u64 {
        if self.process.is_inherited() { 0 } else { self.seen.lock().0 }
    }

    pub fn latest(&self) -> Option<Error> {
        if self.process.is_inherited() { None } else { self.seen.lock().1.clone() }
    }
}

/// A thread that runs the host's code, which may be waiting for a lock that the closer holds.
pub(crate) struct HostThread {
    handle: JoinHandle<()>,
    beats: Receiver<()>,
}

/// Tells whoever waits for a [`HostThread`] that it is not stuck.
pub(crate) struct Pulse(Sender<()>);

impl Pulse {
    pub fn beat(&self) {
        let _ = self.0.try_send(());
    }
}

impl HostThread {
    pub fn spawn(name: &str, run: impl FnOnce(&Pulse) + Send + 'static) -> Result<Self> {
        let (pulse, beats) = crossbeam_channel::bounded(1);
        let handle = thread::Builder::new().name(name.into()).spawn(move || run(&Pulse(pulse)))?;
        Ok(Self { handle, beats })
    }

    /// Waits for its end for as long as it makes progress, and else leaves it to end by itself.
    pub fn join(self, incidents: &Incidents) {
        // A callback may itself have dropped the last handle to the store.
        if self.handle.thread().id() == thread::current().id() {
            return;
        }
        loop {
            match self.beats.recv_timeout(PATIENCE) {
                Ok(()) => {}
                Err(RecvTimeoutError::Disconnected) => return drop(self.handle.join()),
                Err(RecvTimeoutError::Timeout) => break,
            }
        }
        let message = format_args!(
            "the thread {} has been in one call for {PATIENCE:?}, and is left running; \
             does the caller of close hold a lock that a callback needs?",
            self.handle.thread().name().unwrap_or_default()
        );
        incidents.report("waiting for it on closing", Error::new(ErrorKind::TimedOut, message));
    }
}
