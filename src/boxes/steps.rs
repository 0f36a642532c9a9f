//! A write by brush that is too large for one transaction.

use std::fmt::Debug;
use std::sync::Arc;

use crate::access::{Run, Snapshot, Transaction};
use crate::boxes::paint::refuse_off_the_plane;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::keys::{Area, Coord, VoxelBox};
use crate::limits::check_limit;
use crate::model::{Brush, Intent, Shape};
use crate::runtime::{Core, Scope};

/// A step takes a cube of this many chunks each way, which holds the write lock for milliseconds.
const STEP_SIDE: u32 = 8;

/// What a write [in steps](crate::Store::write_in_steps) did, or in a dry run would do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Painted {
    /// The values that changed.
    pub changed: u64,
    /// The commits that it made. [Undo](crate::Store::undo) them together.
    pub revisions: Vec<u64>,
    /// The cells that it [left out](Transaction::skipped), wholly or in part.
    pub skipped: Vec<Coord>,
}

impl Snapshot {
    /// The chunks of a box, if a job in steps can write them all.
    pub(crate) fn admit_stepped(&self, scope: &Scope, voxels: VoxelBox) -> Result<Area> {
        let area = scope.chunks_of(voxels)?;
        check_limit!(MAX_STEPPED_BOX_CHUNKS, "the number of chunks in the box", area.cell_count())?;
        let planar = self.scope_info(scope)?.layout.shape == Shape::Planar;
        refuse_off_the_plane(scope, planar, area).map(|()| area)
    }
}

impl Painted {
    fn broken_off(&self, error: Error) -> Error {
        match (self.revisions.first(), self.revisions.last()) {
            (Some(first), Some(last)) => error.within(format_args!(
                "stopped after changing {} values in revisions {first} to {last}",
                self.changed
            )),
            _ => error,
        }
    }
}

impl Core {
    pub fn write_in_steps(
        self: &Arc<Self>,
        scope: &Scope,
        brush: impl Into<Brush>,
        intent: &Intent,
        run: Run,
        job: &Job,
        mut step: impl FnMut(&mut Transaction<'_>, Brush) -> Result<u64>,
    ) -> Result<Painted> {
        let (brush, mut painted) = (brush.into(), Painted::default());
        let Some(bounds) = brush.bounds() else { return Ok(painted) };
        let area = self.snapshot()?.admit_stepped(scope, bounds)?;
        let last =
            std::array::from_fn(|i| (area.max()[i].abs_diff(area.min()[i]) / STEP_SIDE) as i32);
        let cubes = Area::new([0; 3], last);
        for (done, cube) in (0..).zip(cubes.cells_by_row()) {
            let low: [i32; 3] = std::array::from_fn(|i| area.min()[i] + cube[i] * STEP_SIDE as i32);
            let high = low.map(|axis| axis.saturating_add_unsigned(STEP_SIDE - 1));
            let part = brush.within(VoxelBox::from(Area::new(low, high)));
            let outcome = job.step("writing", done, cubes.cell_count() as u64).and_then(|()| {
                let work = |tx: &mut Transaction<'_>| {
                    let changed = step(tx, part)?;
                    painted.skipped.extend(tx.skipped().map(|(_, at)| at));
                    Ok(changed)
                };
                if run == Run::Dry {
                    return self.rehearse(intent, work);
                }
                let commit = self.write(intent, work)?;
                painted.revisions.extend(commit.changed().then(|| commit.revision()));
                Ok(commit.into_value())
            });
            painted.changed += outcome.map_err(|error| painted.broken_off(error))?;
        }
        Ok(painted)
    }
}
