//! Visiting many chunks on several threads.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{panic, thread};

use parking_lot::Mutex;

use super::nearest::halves;
use super::reads::{BATCH_BYTES, InOrder, is_recyclable, recycle};
use super::rows::{Found, PartRows, Row};
use crate::access::Snapshot;
use crate::access::listing::BATCH_ITEMS;
use crate::access::snapshot::GridReader;
use crate::error::Result;
use crate::keys::Area;
use crate::model::Chunk;
use crate::runtime::Scope;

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
    ///     *solid += chunk.types().into_iter().flat_map(|types| types.to_array()).filter(|&kind| kind != 0).count();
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
        share_rows(&reader, &[area], self.helper_count(), |state, spare, rows| {
            for found in &rows.found {
                let chunk = recycle(spare, rows, found)
                    .map_or_else(|| decode(&reader, rows, found), Ok)
                    .map(|chunk| reader.own(chunk))?;
                visit(state, &chunk)?;
                if spare.is_empty() && is_recyclable(&chunk) {
                    spare.push(chunk);
                }
            }
            Ok(())
        })
    }

    /// As [`scan`](Self::scan), but the chunks become resident, and those that already are come
    /// from the cache. Where order does not matter, this is faster than [`near`](Self::near). A
    /// small box is read on the caller's thread alone.
    ///
    /// ```
    /// # use chunkvault::{Area, Chunk, Intent, Residence};
    /// # let store = chunkvault::Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// # store.write_as(&Intent::imported(), |tx| tx.put_page(&world, [1, 4, 0], &[1; 4096]))?;
    /// let in_view = Area::around([0, 4, 0], 8);
    /// let to_mesh = store.snapshot()?.load(&world, in_view, |kept: &mut Vec<Chunk>, chunk| {
    ///     kept.push(chunk.clone());
    ///     Ok(())
    /// })?;
    /// assert_eq!(to_mesh.concat().len(), 1);
    /// assert!(matches!(store.try_chunk(&world, [1, 4, 0])?, Residence::Resident(_)));
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// One of `visit` or of a read, which ends the load. To go on past damage, use `near`.
    pub fn load<S: Default + Send>(
        &self,
        scope: &Scope,
        area: Area,
        visit: impl Fn(&mut S, &Chunk) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let reader = self.reader(scope)?;
        // Starting a thread costs more than sharing one batch would gain.
        let helpers = if area.volume() > BATCH_ITEMS as u128 { self.helper_count() } else { 0 };
        // Only a whole grid that is read in one piece is checked against its count of chunks.
        let pieces = match helpers == 0 || area == Area::ALL {
            true => vec![area],
            false => halves(area, 2).flat_map(|half| halves(half, 0)).collect(),
        };
        share_rows(&reader, &pieces, helpers, |state, _, rows| {
            load_batch(&reader, rows, |chunk| visit(state, chunk))
        })
    }

    fn helper_count(&self) -> usize {
        // A write inside a write is refused only on the transaction's thread. On another it would hang.
        let is_writing = self.core.turns.is_held_here();
        if is_writing { 0 } else { self.core.options.worker_count() }
    }
}

/// Hands each batch of rows to one thread, with that thread's state and spare chunks. The
/// threads start in different pieces, so that none waits for another's reads until the end.
fn share_rows<S: Default + Send>(
    reader: &GridReader<'_>,
    pieces: &[Area],
    helpers: usize,
    take: impl Fn(&mut S, &mut Vec<Chunk>, &PartRows) -> Result<()> + Sync,
) -> Result<Vec<S>> {
    let pieces: Vec<_> = pieces.iter().map(|&piece| Mutex::new(InOrder::new(piece))).collect();
    let has_failed = AtomicBool::new(false);
    let next = |piece: &Mutex<InOrder>| match has_failed.load(Ordering::Relaxed) {
        true => Ok(None),
        false => piece.lock().next(reader, &[]),
    };
    let take_all = |thread: usize| {
        let (mut state, mut spare) = (S::default(), Vec::new());
        let (before, from) = pieces.split_at(thread * pieces.len() / (helpers + 1));
        for piece in from.iter().chain(before.iter().rev()) {
            while let Some(rows) = next(piece)? {
                take(&mut state, &mut spare, &rows)?;
            }
        }
        Ok(state)
    };
    let work = |thread| take_all(thread).inspect_err(|_| has_failed.store(true, Ordering::Relaxed));

    // The store's workers cannot run what borrows from the caller.
    thread::scope(|threads| {
        let start = |thread| {
            let builder = thread::Builder::new().name("chunkvault-scan".into());
            builder.spawn_scoped(threads, move || work(thread))
        };
        // Where no thread can be had, the caller's does the work.
        let helpers: Vec<_> = (1..=helpers).flat_map(start).collect();
        let own = work(0);
        let others = helpers
            .into_iter()
            .map(|helper| helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        [own].into_iter().chain(others).collect()
    })
}

/// Takes the cache's lock once to look, and as a rule once to fill.
fn load_batch(
    reader: &GridReader<'_>,
    rows: &PartRows,
    mut visit: impl FnMut(&Chunk) -> Result<()>,
) -> Result<()> {
    let (cache, revision) = (&reader.snapshot.core.cache, reader.snapshot.revision());
    let addresses = rows.found.iter().map(|found| (found.grid, found.at)).filter(|_| reader.cached);
    let mut resident = Vec::with_capacity(rows.found.len());
    cache.get_each(addresses, revision, |found| resident.push(found.flatten()));

    let (mut resident, own_grid) = (resident.into_iter(), reader.scope.number());
    let (mut fills, mut bytes) = (Vec::with_capacity(rows.found.len()), 0);
    let fill = |fills: &mut Vec<_>| {
        if reader.cached && !fills.is_empty() {
            cache.fill(fills.drain(..), revision);
        }
        fills.clear();
    };
    for found in &rows.found {
        let stored = match resident.next().flatten() {
            Some(chunk) if !matches!(found.row, Row::Damaged(_)) => chunk,
            _ => {
                let chunk = decode(reader, rows, found)?;
                bytes += chunk.0.memory_bytes();
                fills.push(((found.grid, found.at), Some(chunk.clone())));
                chunk
            }
        };
        let chunk = reader.own(stored);
        visit(&chunk)?;
        if found.grid != own_grid {
            fills.push(((own_grid, found.at), Some(chunk)));
        }
        if bytes >= BATCH_BYTES {
            fill(&mut fills);
            bytes = 0;
        }
    }
    fill(&mut fills);
    Ok(())
}

fn decode(reader: &GridReader<'_>, rows: &PartRows, found: &Found) -> Result<Chunk> {
    let shell =
        reader.with_row(&rows.bytes, found, |row| reader.shell(found.grid, found.at, row))?;
    reader.complete(shell).map_err(|error| error.at_damage(reader.scope.chunk_name(found.at)))
}
