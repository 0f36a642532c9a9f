//! Runs the host's callbacks on a thread of their own, so that none can hold up saving.

use std::panic::{self, AssertUnwindSafe};
use std::thread::{self, JoinHandle};

use crossbeam_channel::{self as channel, Sender};
use parking_lot::Mutex;

use crate::error::Result;

type Call = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(super) struct Notifier(Mutex<Option<(Sender<Call>, JoinHandle<()>)>>);

impl Notifier {
    /// Starts the thread unless it runs already. Most hosts never need it.
    pub fn start(&self) -> Result<()> {
        let mut running = self.0.lock();
        if running.is_none() {
            let (sender, calls) = channel::unbounded::<Call>();
            let thread =
                thread::Builder::new().name("chunkvault-callbacks".into()).spawn(|| {
                    // One callback's panic must not silence the others.
                    calls
                        .into_iter()
                        .for_each(|call| drop(panic::catch_unwind(AssertUnwindSafe(call))));
                })?;
            *running = Some((sender, thread));
        }
        Ok(())
    }

    pub fn send(&self, call: impl FnOnce() + Send + 'static) {
        if let Some((sender, _)) = &*self.0.lock() {
            let _ = sender.send(Box::new(call));
        }
    }

    /// Waits for the calls that were sent.
    pub fn stop(&self) {
        let running = self.0.lock().take();
        if let Some((sender, thread)) = running {
            drop(sender);
            // A callback may itself have dropped the last handle to the store.
            if thread.thread().id() != thread::current().id() {
                let _ = thread.join();
            }
        }
    }
}
