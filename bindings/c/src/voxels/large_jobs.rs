//! Brushes and copies that may take many transactions.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use chunkvault::boxes::Painted;
use chunkvault::maintenance::{VoxelCopy, copy_voxels};
use chunkvault::{Axis, Error, ErrorKind};

use super::shapes::{CvBrush, CvPoint, CvVoxelBox};
use crate::editor_cache::CvCoordVisitor;
use crate::history::CvRevisions;
use crate::running::job::{CvJob, job_of, run_of};
use crate::snapshot::CvSnapshot;
use crate::status::{CvStatus, Failure, Outcome, free, give, guarded, invalid, required};
use crate::store::{CvScope, CvStore};
use crate::transaction::{CvTransaction, Loan};
use crate::values::{CvCoord, CvIntent, intent_of};

/// What a large job did, or in a dry run would do.
pub struct CvPainted(Painted);

/// Writes one part of a brush, as a `CvWork` does, and sets `changed`.
pub type CvStep = Option<
    extern "C" fn(
        user: *mut c_void,
        tx: &mut CvTransaction<'_, '_>,
        part: &CvBrush,
        changed: &mut u64,
    ) -> i32,
>;

/// Cuts a brush of any size into parts, and calls `step` with each in a transaction of its own.
/// If one fails, those before it stay. `intent` and `job` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_write_in_steps(
    store: Option<&CvStore>,
    scope: Option<&CvScope>,
    brush: Option<&CvBrush>,
    intent: Option<&CvIntent>,
    dry_run: bool,
    job: Option<&CvJob>,
    step: CvStep,
    user: *mut c_void,
    painted: Option<&mut MaybeUninit<Box<CvPainted>>>,
) -> CvStatus {
    guarded(|| {
        required!(store, scope, brush, step, painted);
        let (intent, run, job) = (intent_of(intent)?, run_of(dry_run), job_of(job));
        // The revision of the latest step, if the host let it commit.
        let (mut loan, mut offered) = (Loan::default(), None);
        let done =
            store.0.write_in_steps(&scope.0, brush.get()?, &intent, run, &job, |tx, part| {
                let (Some(part), mut changed) = (part.bounds(), 0) else { return Ok(0) };
                let outcome = loan.lend(tx, |tx| step(user, tx, &brush.cut_to(part), &mut changed));
                if dry_run {
                    loan.mark_undone();
                }
                offered = outcome.is_ok().then(|| tx.revision());
                outcome.map(|()| changed)
            });
        let done = done.map_err(|error| {
            // The failure may be that of a later step, which has not begun.
            let has_committed = error.kind() != ErrorKind::OverLimit
                && offered.is_some_and(|revision| revision <= store.0.counters().revision);
            if !has_committed {
                loan.mark_undone();
            }
            Failure::from(error).with_status_of(loan.cause)
        })?;
        give(painted, CvPainted(done).into())
    })
}

/// Where the original's +x, +y and +z point in a copy.
#[repr(C)]
pub struct CvOrientation {
    x: CvCoord,
    y: CvCoord,
    z: CvCoord,
    /// Whether left and right change places.
    is_mirrored: bool,
}

/// Sets `turned` to the type of the source that `voxel_type` becomes in a turned or mirrored copy, and returns 0.
/// Anything else refuses the copy. It is called on the caller's thread, before anything is written.
pub type CvTurnType = Option<
    extern "C" fn(
        user: *mut c_void,
        voxel_type: u16,
        turn: &CvOrientation,
        turned: &mut u16,
    ) -> i32,
>;

/// Where a box of voxels is copied to. It is mirrored first, and then turned.
#[repr(C)]
pub struct CvVoxelCopy {
    voxels: CvVoxelBox,
    /// The lowest corner of the copy.
    to: CvPoint,
    quarters: i32,
    /// 0, 1 or 2 for x, y or z.
    turned_about: u8,
    /// As `turned_about`. Counts only with `is_mirrored`.
    mirrored_along: u8,
    is_mirrored: bool,
    /// Null leaves every type as it is.
    turn_type: CvTurnType,
    /// For `turn_type`.
    user: *mut c_void,
}

impl CvVoxelCopy {
    fn with_its_function(&self, plan: VoxelCopy) -> VoxelCopy {
        let Some(turn_type) = self.turn_type else { return plan };
        // A plan may go to another thread, which a pointer may not. This one never does.
        let user = self.user.expose_provenance();
        plan.turn_type(move |kind, turn| {
            let [x, y, z] = [[1, 0, 0], [0, 1, 0], [0, 0, 1]].map(|axis| turn.apply(axis).into());
            let turn = CvOrientation { x, y, z, is_mirrored: turn.is_mirrored() };
            let mut turned = kind;
            match turn_type(std::ptr::with_exposed_provenance_mut(user), kind, &turn, &mut turned) {
                0 => Ok(turned),
                status => Err(Error::aborted(format!("turning the type {kind} returned {status}"))),
            }
        })
    }
}

fn axis(number: u8) -> Outcome<Axis> {
    let found = [Axis::X, Axis::Y, Axis::Z].get(usize::from(number)).copied();
    found.ok_or_else(|| invalid(format!("{number} is no axis")))
}

/// Copies a box with its voxel state and channels, also into another store. `intent` and `job` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_copy_voxels(
    source: Option<&CvSnapshot>,
    from: Option<&CvScope>,
    target: Option<&CvStore>,
    into: Option<&CvScope>,
    copy: Option<&CvVoxelCopy>,
    intent: Option<&CvIntent>,
    dry_run: bool,
    job: Option<&CvJob>,
    painted: Option<&mut MaybeUninit<Box<CvPainted>>>,
) -> CvStatus {
    guarded(|| {
        required!(source, from, target, into, copy, painted);
        let mut plan = VoxelCopy::new(&from.0, (&copy.voxels).into(), &into.0, copy.to.into());
        if copy.is_mirrored {
            plan = plan.mirrored(axis(copy.mirrored_along)?);
        }
        let plan = plan.turned(axis(copy.turned_about)?, copy.quarters).intent(&intent_of(intent)?);
        let plan = copy.with_its_function(plan);
        let done = copy_voxels(&source.0, &target.0, &plan, run_of(dry_run), &job_of(job))?;
        give(painted, CvPainted(done).into())
    })
}

/// How many values the job changed. 0 for null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_painted_changed(painted: Option<&CvPainted>) -> u64 {
    painted.map_or(0, |painted| painted.0.changed)
}

/// The job's commits, to undo together. They are valid until `painted` is freed.
#[unsafe(no_mangle)]
pub extern "C" fn cv_painted_revisions(painted: Option<&CvPainted>) -> CvRevisions {
    CvRevisions::lend(painted.map_or(&[], |painted| &painted.0.revisions))
}

/// Visits the cells that the job left out, as `cv_commit_skipped` does.
#[unsafe(no_mangle)]
pub extern "C" fn cv_painted_skipped(
    painted: Option<&CvPainted>,
    visit: CvCoordVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(painted, visit);
        painted.0.skipped.iter().all(|&at| visit(user, &at.into()));
        Ok(())
    })
}

/// Frees a job's report.
#[unsafe(no_mangle)]
pub extern "C" fn cv_painted_free(painted: Option<Box<CvPainted>>) {
    free(painted);
}
