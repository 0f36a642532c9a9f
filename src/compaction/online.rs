//! Compacts a store that is in use: copies one revision, catches up, and swaps the files.

use std::sync::Arc;

use super::packing::Packing;
use super::row_copy::RowCopy;
use crate::error::{Error, ErrorKind, Result};
use crate::format::meta::Revisions;
use crate::format::{Flag, Table};
use crate::job::Job;
use crate::model::Intent;
use crate::runtime::Core;
use crate::storage::Tables;

/// What redb adds to a row, in a page that is full.
const ROW_OVERHEAD_BYTES: u64 = 8;
/// What the store's own saves must still find on the disk while the copy is there.
const SPARE_BYTES: u64 = 64 << 20;

/// The least that a file with these rows can take. It reads all of them.
pub(super) fn live_bytes(tables: &Tables) -> Result<u64> {
    let size = |table| {
        tables.table_size(table).map(|size| size.row_bytes + size.rows * ROW_OVERHEAD_BYTES)
    };
    Table::ALL.into_iter().map(size).sum()
}

impl Core {
    /// One at a time.
    pub(super) fn compact(self: &Arc<Self>, packing: Packing, job: &Job) -> Result<()> {
        let (core, watched) = (self.clone(), job.clone());
        let job = &Job::with_check(move |progress| {
            core.engine.refuse_if_closing()?;
            watched.step(progress.stage, progress.done, progress.total)
        });
        self.engine.refuse_unless_writing()?;
        let room = self.room_beside_a_copy()?;
        // The copy would give a damaged page's rows new checksums.
        self.engine.medium()?.check_every_page(false, job)?;
        if packing == Packing::Dense {
            self.write(&Intent::imported(), |tx| tx.set_flag(Flag::DensePages))?;
        }
        self.engine.flush()?;
        // The commits that come meanwhile wait in the tap, and then go into the copy.
        let ((from, tap), mut file) = (self.engine.tap(room / 3)?, self.engine.successor()?);
        let revisions = Revisions { saved: from.revision(), reserved: from.revision() };
        let copy =
            RowCopy { from: &from, flags: &self.options.flags, packing, job, is_followed: true };
        copy.write(&mut file, self.ids, revisions)?;
        drop(from);
        self.engine.replace_file(file, &tap, job)
    }

    /// A compaction must not be what fills the disk, since saving would fail with it.
    fn room_beside_a_copy(&self) -> Result<u64> {
        let medium = self.engine.medium()?;
        let Some(path) = medium.path() else { return Ok(u64::MAX) };
        let (free, live) = (fs4::available_space(path)?, live_bytes(&self.engine.tables()?)?);
        let copy = live + live / 2;
        if free < copy + SPARE_BYTES {
            let (needed, free) = ((copy + SPARE_BYTES).div_ceil(1 << 20), free >> 20);
            let message = format_args!(
                "a compaction needs {needed} MiB beside the store, and {free} MiB are free"
            );
            return Err(Error::new(ErrorKind::DiskFull, message));
        }
        Ok(free - copy)
    }
}
