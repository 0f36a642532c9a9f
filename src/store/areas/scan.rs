//! Visiting many chunks on several threads.

use std::{panic, thread};

use parking_lot::Mutex;

use super::reads::{InOrder, is_recyclable, recycle};
use super::rows::{Found, PartRows};
use crate::error::Result;
use crate::keys::Area;
use crate::model::Chunk;
use crate::store::access::snapshot::GridReader;
use crate::store::{Scope, Snapshot};

impl Snapshot {
    /// Visits the chunks in a box in no particular order, on the caller's thread and on as many
    /// more as [`Options::worker_threads`](crate::Options::worker_threads) allows. Each thread has
    /// a state of its own, and all the states are returned. Inside a transaction it uses one thread.
    ///
    /// A chunk is visited by the thread that decoded it, so this is faster than
    /// [`chunks`](Self::chunks). The chunks do not become resident.
    ///
    /// ```
    /// # let store = chunkvault::Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// # store.write(|tx| tx.put_page(&world, [0, 0, 0], &[1; 4096]))?;
    /// let counts = store.snapshot()?.scan(&world, chunkvault::Area::ALL, |solid: &mut usize, chunk| {
    ///     *solid += chunk.page().into_iter().flatten().filter(|&&voxel| voxel != 0).count();
    ///     Ok(())
    /// })?;
    /// assert_eq!(counts.iter().sum::<usize>(), 4096);
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// One of `visit` or of a read, which ends the scan. To go on past damage, use `chunks`.
    pub fn scan<S: Default + Send>(
        &self,
        scope: &Scope,
        area: Area,
        visit: impl Fn(&mut S, &Chunk) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let reader = self.reader(scope)?;
        // `None` once a thread has failed.
        let in_order = Mutex::new(Some(InOrder::new(area)));
        let next = || in_order.lock().as_mut().map_or(Ok(None), |rows| rows.next(&reader, &[]));
        let visit_all = || {
            let (mut state, mut spare) = (S::default(), Vec::new());
            while let Some(rows) = next()? {
                for found in &rows.found {
                    let chunk = decode(&reader, &rows, found, &mut spare)?;
                    visit(&mut state, &chunk)?;
                    if spare.is_empty() && is_recyclable(&chunk) {
                        spare.push(chunk);
                    }
                }
            }
            Ok(state)
        };
        let work = || visit_all().inspect_err(|_| *in_order.lock() = None);

        // A write inside a write is refused only on the transaction's thread. On another it would hang.
        let is_writing = self.core.ledger.is_owned_by_current_thread();
        let helpers = if is_writing { 0 } else { self.core.options.worker_count() };

        thread::scope(|threads| {
            let start = |_| {
                thread::Builder::new().name("chunkvault-scan".into()).spawn_scoped(threads, work)
            };
            // Where no thread can be had, the caller's does the work.
            let helpers: Vec<_> = (0..helpers).flat_map(start).collect();
            let own = work();
            let others = helpers
                .into_iter()
                .map(|helper| helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
            [own].into_iter().chain(others).collect()
        })
    }
}

fn decode(
    reader: &GridReader<'_>,
    rows: &PartRows,
    found: &Found,
    spare: &mut Vec<Chunk>,
) -> Result<Chunk> {
    let anew = || {
        let shell =
            reader.with_row(&rows.bytes, found, |row| reader.shell(found.grid, found.at, row))?;
        reader.complete(shell).map_err(|error| error.at_damage(reader.scope.chunk_name(found.at)))
    };
    recycle(spare, rows, found).map_or_else(anew, Ok).map(|chunk| reader.own(chunk))
}
