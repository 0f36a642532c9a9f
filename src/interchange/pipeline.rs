//! Work on several threads whose results are taken in order, with little in flight.

use std::collections::VecDeque;
use std::thread;

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

use crate::error::{Error, ErrorKind, Result};

/// Enough that no thread runs dry while the caller's is busy.
const AHEAD_PER_THREAD: usize = 4;

/// `produce` hands each item to the function that it is given. `work` runs on `threads` others,
/// and `take` gets its results on the caller's, in the order of the items.
pub(super) fn in_order<I: Send, O: Send>(
    threads: usize,
    produce: impl FnOnce(&mut dyn FnMut(I) -> Result<()>) -> Result<()>,
    work: impl Fn(I) -> O + Sync,
    mut take: impl FnMut(O) -> Result<()>,
) -> Result<()> {
    let threads = threads.max(1);
    let (items, queue) = unbounded::<(I, Sender<O>)>();
    let (queue, work) = (&queue, &work);
    thread::scope(move |scope| {
        for _ in 0..threads {
            let serve = || queue.iter().for_each(|(item, reply)| _ = reply.send(work(item)));
            thread::Builder::new().name("chunkvault-convert".into()).spawn_scoped(scope, serve)?;
        }
        let lost = |_| Error::new(ErrorKind::Panicked, "a converting thread panicked");
        let mut waiting = VecDeque::<Receiver<O>>::new();
        produce(&mut |item| {
            let (reply, result) = bounded(1);
            _ = items.send((item, reply));
            waiting.push_back(result);
            let is_full = waiting.len() > threads * AHEAD_PER_THREAD;
            match waiting.pop_front_if(|_| is_full) {
                Some(oldest) => take(oldest.recv().map_err(lost)?),
                None => Ok(()),
            }
        })?;
        waiting.into_iter().try_for_each(|oldest| take(oldest.recv().map_err(lost)?))
    })
}
