//! Runs the host's callbacks on a thread of their own, so that none can hold up saving.

use std::sync::Arc;

use crossbeam_channel::Sender;
use parking_lot::Mutex;

use crate::background::{HostThread, Incidents};
use crate::error::Result;

type Call = Box<dyn FnOnce() + Send>;

pub(super) struct Notifier {
    running: Mutex<Option<(Sender<Call>, HostThread)>>,
    incidents: Arc<Incidents>,
}

impl Notifier {
    pub fn new(incidents: Arc<Incidents>) -> Self {
        Self { running: Mutex::default(), incidents }
    }

    /// Starts the thread unless it runs already. Most hosts never need it.
    pub fn start(&self) -> Result<()> {
        let mut running = self.running.lock();
        if running.is_none() {
            let (sender, calls) = crossbeam_channel::unbounded::<Call>();
            let incidents = self.incidents.clone();
            let thread = HostThread::spawn("chunkvault-callbacks", move |pulse| {
                for call in calls {
                    incidents.watch("a callback", || {
                        call();
                        Ok(())
                    });
                    pulse.beat();
                }
            })?;
            *running = Some((sender, thread));
        }
        Ok(())
    }

    pub fn send(&self, call: impl FnOnce() + Send + 'static) {
        if let Some((sender, _)) = &*self.running.lock() {
            let _ = sender.send(Box::new(call));
        }
    }

    /// Waits for the calls that were sent, unless one is stuck.
    pub fn stop(&self) {
        let running = self.running.lock().take();
        if let Some((sender, thread)) = running {
            drop(sender);
            thread.join(&self.incidents);
        }
    }
}
