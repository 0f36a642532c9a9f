//! A condition variable for `parking_lot`'s mutexes that leaves nothing behind in a forked child.
//!
//! `parking_lot`'s own lists its sleepers in one table for the whole process, by pointers into their
//! threads. A child gives that memory to new threads, and a store that it opens then hangs or crashes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{self, PoisonError};
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

/// A wait may end without cause.
#[derive(Debug, Default)]
pub(crate) struct Condvar {
    /// Spares a commit the system call when nobody waits.
    may_have_sleepers: AtomicBool,
    notices: sync::Mutex<u64>,
    noticed: sync::Condvar,
}

impl Condvar {
    pub fn notify_all(&self) {
        if self.may_have_sleepers.swap(false, Ordering::SeqCst) {
            *self.notices() += 1;
            self.noticed.notify_all();
        }
    }

    pub fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
        self.wait_until(guard, None);
    }

    /// Returns false if the deadline came first.
    pub fn wait_until<T>(&self, guard: &mut MutexGuard<'_, T>, deadline: Option<Instant>) -> bool {
        let seen = *self.notices();
        self.may_have_sleepers.store(true, Ordering::SeqCst);
        MutexGuard::unlocked(guard, || {
            let is_quiet = |notices: &mut u64| *notices == seen;
            let Some(deadline) = deadline else {
                drop(self.noticed.wait_while(self.notices(), is_quiet));
                return true;
            };
            let left = deadline.saturating_duration_since(Instant::now());
            let waited = self.noticed.wait_timeout_while(self.notices(), left, is_quiet);
            !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
        })
    }

    pub fn wait_while<T>(&self, guard: &mut MutexGuard<'_, T>, holds: impl Fn(&T) -> bool) {
        self.wait_while_for(guard, holds, Duration::MAX);
    }

    pub fn wait_while_for<T>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        holds: impl Fn(&T) -> bool,
        timeout: Duration,
    ) {
        let deadline = Instant::now().checked_add(timeout);
        while holds(guard) && self.wait_until(guard, deadline) {}
    }

    fn notices(&self) -> sync::MutexGuard<'_, u64> {
        self.notices.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
