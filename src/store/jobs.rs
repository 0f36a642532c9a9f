//! Long work, which goes in steps.

use super::handle::Store;
use crate::access::Run;
use crate::access::Transaction;
use crate::boxes::Painted;
use crate::chunks::{Loaded, PackedChunk};
use crate::compaction::Packing;
use crate::error::Result;
use crate::job::Job;
use crate::keys::Coord;
use crate::model::{Brush, Intent};
use crate::runtime::Scope;

impl Store {
    /// Writes any number of chunks, in steps that let the game's commits through. It is the fastest way
    /// into a store: see [`PackedChunk`] for an example. The chunks count as imported, and do not become
    /// resident. One that is stored just so already is left alone, and replacing another can be undone.
    ///
    /// # Errors
    /// `Cancelled`, and those of [`load_chunk`](Transaction::load_chunk) and [`write`](Self::write). The
    /// steps before stay.
    pub fn bulk_load<'a>(
        &self,
        scope: &Scope,
        chunks: impl IntoIterator<Item = (Coord, PackedChunk<'a>)>,
        job: &Job,
    ) -> Result<Loaded> {
        self.core.bulk_load(scope, chunks.into_iter(), job)
    }

    /// Does a job of any size, a part of the brush at a time. Each part is a transaction of its own,
    /// so the game's commits get through between them. A brush of at most 8 × 8 × 8 chunks is one.
    ///
    /// ```
    /// use chunkvault::{Intent, Job, Run, Store, VoxelBox};
    ///
    /// let store = Store::in_memory()?;
    /// let world = store.scope("")?;
    /// let sea = VoxelBox::new([0, 0, 0], [255, 9, 255]);
    /// let (intent, job) = (Intent::edit(), Job::new());
    /// let flood = store.write_in_steps(&world, sea, &intent, Run::Apply, &job, |tx, part| {
    ///     tx.replace(&world, part, &[0], 9)
    /// })?;
    /// assert_eq!((flood.changed, flood.revisions.len()), (256 * 10 * 256, 4));
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` if the brush reaches past the scope's range, or `OverLimit` past
    /// [`MAX_STEPPED_BOX_CHUNKS`](crate::limits::MAX_STEPPED_BOX_CHUNKS), before any step. `Cancelled`,
    /// and those of `step` and of [`write`](Self::write): the steps before stay, and the message names
    /// their revisions.
    pub fn write_in_steps(
        &self,
        scope: &Scope,
        brush: impl Into<Brush>,
        intent: &Intent,
        run: Run,
        job: &Job,
        step: impl FnMut(&mut Transaction<'_>, Brush) -> Result<u64>,
    ) -> Result<Painted> {
        self.core.write_in_steps(scope, brush, intent, run, job, step)
    }

    /// Evicts chunks that are in sync, farthest from `centre` first, until the scope's chunks take
    /// about `keep_bytes` in the file or only dirty ones are left. Returns how many went.
    ///
    /// An eviction is no deletion: the feed does not show it, and it is never pushed. The cell is
    /// [unknown](crate::Cell::Unknown) until it is filled again.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let (camera, keep_bytes) = ([0, 4, 0], 500 << 20);
    /// let evicted = store.evict(&world, camera, keep_bytes, &Job::new())?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` for an instance. `Cancelled`, and those of [`write`](Self::write).
    pub fn evict(&self, scope: &Scope, centre: Coord, keep_bytes: u64, job: &Job) -> Result<u64> {
        self.core.evict(scope, centre, keep_bytes, job)
    }

    /// Removes the markers of the records and scopes that were deleted before a time, in UTC
    /// milliseconds, and counts those of records. The store does that by itself after a week.
    ///
    /// # Errors
    /// `Cancelled`, and those of [`write`](Self::write).
    pub fn purge_delete_markers(&self, before: i64, run: Run, job: &Job) -> Result<u64> {
        self.core.purge_markers(before, run, job)
    }

    /// Does now what the store otherwise does in the background: frees the rows of dropped scopes and
    /// save points, applies retention and the schedule of save points, removes old delete markers, brings
    /// the pyramids up to date, and compacts a file that has become mostly waste.
    /// For a tool that is about to close the store.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let arena = store.scope("arena")?;
    /// store.write(|tx| tx.drop_scope(&arena))?;
    /// store.tidy(&Job::new())?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `Cancelled`, `Damaged` once all else is done, and those of [`write`](Self::write).
    pub fn tidy(&self, job: &Job) -> Result<()> {
        self.core.refuse_inside_transaction()?;
        self.parts.janitor.tidy(&self.parts.pyramids, job)?;
        self.parts.compactor.tidy(job)
    }

    /// Gives the file's free space back while the game goes on: copies the store in key order, verifies
    /// the copy, adds the commits that came meanwhile, and puts it in the file's place. Call it on a thread
    /// that can wait. The store does this by itself once most of the file is waste.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// store.compact(maintenance::Packing::Dense, &Job::new())?;
    /// println!("it takes {} bytes now", store.counters().file_bytes);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `DiskFull` without room for the copy, `Damaged`, `Cancelled`, `ReadOnly` or `Closed`. The store
    /// goes on in the file that it had.
    pub fn compact(&self, packing: Packing, job: &Job) -> Result<()> {
        self.core.refuse_inside_transaction()?;
        self.parts.compactor.compact(packing, job)
    }
}
