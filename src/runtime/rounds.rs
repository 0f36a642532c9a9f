//! A thread that does rounds of background work when it is nudged, and now and then by itself.

use std::time::{Duration, Instant};

use crossbeam_channel::{self as channel, RecvTimeoutError, Sender};
use parking_lot::Mutex;

use crate::background::{HostThread, Incidents};
use crate::error::Result;

/// How often it looks for commits that have grown too old, and tries again after a failure.
const ROUND: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Rounds(Mutex<State>);

#[derive(Default)]
enum State {
    #[default]
    Idle,
    Running(Sender<()>, HostThread),
    Stopped,
}

impl Rounds {
    /// `rest` passes before each round, so that work can gather.
    pub fn start_or_nudge(
        &self,
        name: &'static str,
        rest: Duration,
        round: impl Fn() + Send + 'static,
    ) -> Result<()> {
        let mut state = self.0.lock();
        match &*state {
            State::Idle => {}
            State::Running(sender, _) => {
                let _ = sender.try_send(());
                return Ok(());
            }
            State::Stopped => return Ok(()),
        }
        let (sender, nudges) = channel::bounded(1);
        let thread = HostThread::spawn(name, move |_| {
            let is_stopped = |outcome| outcome == Err(RecvTimeoutError::Disconnected);
            loop {
                let rested = Instant::now() + rest;
                while Instant::now() < rested {
                    if is_stopped(nudges.recv_deadline(rested)) {
                        return;
                    }
                }
                round();
                if is_stopped(nudges.recv_timeout(ROUND)) {
                    return;
                }
            }
        })?;
        *state = State::Running(sender, thread);
        Ok(())
    }

    pub fn nudge(&self) {
        if let State::Running(sender, _) = &*self.0.lock() {
            let _ = sender.try_send(());
        }
    }

    pub fn stop(&self, incidents: &Incidents) {
        let running = std::mem::replace(&mut *self.0.lock(), State::Stopped);
        if let State::Running(sender, thread) = running {
            drop(sender);
            thread.join(incidents);
        }
    }
}
