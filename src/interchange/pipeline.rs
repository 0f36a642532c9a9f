//! Work on several threads whose results are taken in order, with little in flight.

use std::collections::VecDeque;
use std::thread;

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

use crate::error::{Error, ErrorKind, Result};

/// Enough that no thread runs dry while the caller's is busy.
const AHEAD_PER_THREAD: usize = 4;
const AHEAD_FOR_CALLER: usize = 8;

/// A result, and the way back to the thread that made it.
type Made<O, Spent> = (O, Option<Sender<Spent>>);

/// `produce` hands each item to the function that it is given. `work` runs on `threads` at once,
/// and `take` gets its results on the caller's, in the order of the items.
///
/// What `take` returns is dropped by the thread that made the result. Many small values that
/// another thread frees would have the two wait for each other in the allocator.
pub(super) fn in_order<I: Send, O: Send, Spent: Send>(
    threads: usize,
    produce: impl FnOnce(&mut dyn FnMut(I) -> Result<()>) -> Result<()>,
    work: impl Fn(I) -> O + Sync,
    mut take: impl FnMut(O) -> Result<Spent>,
) -> Result<()> {
    let threads = threads.max(1);
    // Without a core to spare, another thread would only keep the caller's, on which all depends,
    // from running. So that one works too, whenever it would wait.
    let caller_works =
        threads > 1 && thread::available_parallelism().is_ok_and(|cores| threads >= cores.get());
    let (items, queue) = unbounded::<(I, Sender<Made<O, Spent>>)>();
    let (queue, work) = (&queue, &work);
    thread::scope(move |scope| {
        for _ in usize::from(caller_works)..threads {
            let serve = move || {
                let (maker, spent) = unbounded();
                for (item, reply) in queue {
                    spent.try_iter().for_each(drop);
                    _ = reply.send((work(item), Some(maker.clone())));
                }
            };
            thread::Builder::new().name("chunkvault-convert".into()).spawn_scoped(scope, serve)?;
        }
        let mut finish = |oldest: Receiver<Made<O, Spent>>| {
            while caller_works
                && oldest.is_empty()
                && let Ok((item, reply)) = queue.try_recv()
            {
                _ = reply.send((work(item), None));
            }
            let lost = |_| Error::new(ErrorKind::Panicked, "a converting thread panicked");
            let (result, maker) = oldest.recv().map_err(lost)?;
            take(result).map(|spent| _ = maker.map(|maker| maker.send(spent)))
        };
        let mut waiting = VecDeque::new();
        let outcome = produce(&mut |item| {
            let (reply, result) = bounded(1);
            _ = items.send((item, reply));
            waiting.push_back(result);
            let is_full = waiting.len() > threads * AHEAD_PER_THREAD + AHEAD_FOR_CALLER;
            waiting.pop_front_if(|oldest| is_full || !oldest.is_empty()).map_or(Ok(()), &mut finish)
        });
        let outcome = outcome.and_then(|()| waiting.into_iter().try_for_each(finish));
        // After an error nobody wants the rest.
        queue.try_iter().for_each(drop);
        outcome
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_in_order_with_few_ahead_and_an_error_ends_the_work() {
        for threads in [0, 1, 2, 64] {
            let (produced, mut taken) = (std::cell::Cell::new(0), 0);
            let outcome = in_order(
                threads,
                |hand_over| (0..).try_for_each(|item| hand_over(produced.replace(item + 1))),
                |item: usize| {
                    (0..item % 7).for_each(|_| thread::yield_now());
                    Box::new(item)
                },
                |result| {
                    assert_eq!(*result, taken);
                    taken += 1;
                    assert!(produced.get() - taken <= 4 * threads.max(1) + 8);
                    if taken < 1000 { Ok(result) } else { Err(Error::aborted("enough")) }
                },
            );
            assert_eq!((outcome.unwrap_err().kind(), taken), (ErrorKind::Aborted, 1000));
        }
    }
}
