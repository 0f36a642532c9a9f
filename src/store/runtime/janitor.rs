//! The thread that frees dropped scopes and applies retention.

use std::thread;
use std::time::Duration;

use crossbeam_channel::{self as channel, RecvTimeoutError, Sender};
use parking_lot::Mutex;

use crate::background::{HostThread, Incidents};
use crate::error::Result;

/// How often it looks for commits that have grown too old, and tries again after a failure.
const ROUND: Duration = Duration::from_secs(10);
/// Lets work gather, and keeps a journal that a pin holds over its bound from keeping it busy.
const REST: Duration = Duration::from_millis(5);

#[derive(Default)]
pub(crate) struct Janitor(Mutex<Option<(Sender<()>, HostThread)>>);

impl Janitor {
    pub fn start(&self, round: impl Fn() + Send + 'static) -> Result<()> {
        let (sender, nudges) = channel::bounded(1);
        let thread = HostThread::spawn("chunkvault-janitor", move |_| {
            loop {
                round();
                if nudges.recv_timeout(ROUND) == Err(RecvTimeoutError::Disconnected) {
                    return;
                }
                thread::sleep(REST);
            }
        })?;
        *self.0.lock() = Some((sender, thread));
        Ok(())
    }

    pub fn nudge(&self) {
        self.0.lock().iter().for_each(|(sender, _)| _ = sender.try_send(()));
    }

    pub fn stop(&self, incidents: &Incidents) {
        let running = self.0.lock().take();
        if let Some((sender, thread)) = running {
            drop(sender);
            thread.join(incidents);
        }
    }
}
