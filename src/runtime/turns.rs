//! Transactions run one at a time, in the order in which they asked. So a job that goes in steps
//! holds up the game for one step at most.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use crate::condvar::Condvar;
use crate::error::{Error, ErrorKind, Result};
use crate::process::Process;

const NOBODY: u64 = 0;

pub(crate) struct Turns<T> {
    line: Mutex<Line<T>>,
    turn_ended: Condvar,
    /// The thread that last used the turn.
    holder: AtomicU64,
    process: Process,
}

struct Line<T> {
    /// What the one whose turn it is works with, while it is nobody's.
    shared: Option<T>,
    waiting: VecDeque<u64>,
    next_ticket: u64,
    is_closed: bool,
}

/// It ends when it is dropped, which may be on any thread.
pub(crate) struct Turn<T: Default> {
    shared: T,
    /// `None` for work beside the line, which is thrown away.
    turns: Option<Arc<Turns<T>>>,
}

fn this_thread() -> u64 {
    static THREADS: AtomicU64 = AtomicU64::new(NOBODY + 1);
    thread_local!(static OWN: u64 = THREADS.fetch_add(1, Ordering::Relaxed));
    OWN.with(|own| *own)
}

impl<T: Default> Turns<T> {
    pub fn new(shared: T) -> Arc<Self> {
        let line = Line {
            shared: Some(shared),
            waiting: VecDeque::new(),
            next_ticket: 0,
            is_closed: false,
        };
        Arc::new(Self {
            line: line.into(),
            turn_ended: Condvar::default(),
            holder: NOBODY.into(),
            process: Process::default(),
        })
    }

    /// Fails with `Busy` if the deadline comes first.
    pub fn take(self: &Arc<Self>, deadline: Option<Instant>) -> Result<Turn<T>> {
        let mut line = self.line.lock();
        let ticket = line.next_ticket;
        line.next_ticket += 1;
        line.waiting.push_back(ticket);
        let refusal = loop {
            if line.is_closed {
                break Error::closed();
            }
            if line.waiting.front() == Some(&ticket)
                && let Some(shared) = line.shared.take()
            {
                line.waiting.pop_front();
                self.holder.store(this_thread(), Ordering::Relaxed);
                return Ok(Turn { shared, turns: Some(self.clone()) });
            }
            if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                break Error::new(ErrorKind::Busy, "another transaction is running");
            }
            self.turn_ended.wait_until(&mut line, deadline);
        };
        line.waiting.retain(|&other| other != ticket);
        self.turn_ended.notify_all();
        Err(refusal)
    }

    pub fn is_held_here(&self) -> bool {
        self.holder.load(Ordering::Relaxed) == this_thread()
    }

    /// Sends away all who wait, as the turn that is under way may never end.
    pub fn close(&self) {
        self.line.lock().is_closed = true;
        self.turn_ended.notify_all();
    }
}

impl<T: Default> Turn<T> {
    pub fn beside_the_line(shared: T) -> Self {
        Self { shared, turns: None }
    }

    #[inline]
    pub fn note_this_thread(&self) {
        self.turns.iter().for_each(|turns| turns.holder.store(this_thread(), Ordering::Relaxed));
    }
}

impl<T: Default> Drop for Turn<T> {
    fn drop(&mut self) {
        // A forked child may have inherited the mutex locked.
        let Some(turns) = self.turns.as_ref().filter(|turns| !turns.process.is_inherited()) else {
            return;
        };
        turns.holder.store(NOBODY, Ordering::Relaxed);
        turns.line.lock().shared = Some(std::mem::take(&mut self.shared));
        turns.turn_ended.notify_all();
    }
}

impl<T: Default> Deref for Turn<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.shared
    }
}

impl<T: Default> DerefMut for Turn<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.shared
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_go_in_the_order_of_asking_and_one_who_gives_up_holds_up_nobody() {
        let turns = Turns::new(Vec::new());
        let first = turns.take(None).unwrap();
        std::thread::scope(|threads| {
            for number in 0..4 {
                let turns = &turns;
                threads.spawn(move || turns.take(None).unwrap().push(number));
                while turns.line.lock().waiting.len() <= number {
                    std::thread::yield_now();
                }
                assert_eq!(turns.take(Some(Instant::now())).err().unwrap().kind(), ErrorKind::Busy);
            }
            drop(first);
            assert_eq!(*turns.take(None).unwrap(), [0, 1, 2, 3]);
        });
    }
}
