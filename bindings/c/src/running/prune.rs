//! Deleting the chunks that a game can make again.

use std::mem::MaybeUninit;

use chunkvault::Area;
use chunkvault::chunks::Origin;
use chunkvault::maintenance::{PrunePlan, prune};

use super::job::{CvJob, job_of, run_of};
use crate::status::{CvStatus, give, guarded, required};
use crate::store::{CvScope, CvStore};
use crate::values::CvCoord;

/// Which chunks a prune deletes. Start from `cv_prune_plan`.
#[repr(C)]
pub struct CvPrunePlan {
    /// Only those last written before this time. `INT64_MAX` is any.
    updated_before: i64,
    /// Only in this box of chunks.
    corner: CvCoord,
    opposite: CvCoord,
    /// With `has_except`, not in this one.
    except_corner: CvCoord,
    except_opposite: CvCoord,
    /// Not within this many chunks of a chunk of another origin.
    margin: u32,
    has_except: bool,
    /// The origins that go.
    generated: bool,
    imported: bool,
    edited: bool,
    /// Whether a chunk that holds records goes too, with them.
    with_records: bool,
}

/// What a prune did, or in a dry run would do.
#[repr(C)]
pub struct CvPruned {
    chunks: u64,
    records: u64,
    chunks_with_state: u64,
    voxels_with_state: u64,
    columns_cut: u64,
    kept_for_origin: u64,
    kept_for_age: u64,
    kept_for_margin: u64,
    kept_for_records: u64,
}

/// The default plan: generated chunks anywhere, but for those next to others and those with records.
#[unsafe(no_mangle)]
pub extern "C" fn cv_prune_plan(
    scope: Option<&CvScope>,
    plan: Option<&mut MaybeUninit<CvPrunePlan>>,
) -> CvStatus {
    guarded(|| {
        required!(scope, plan);
        let own = PrunePlan::new(&scope.0);
        let plain = CvPrunePlan {
            updated_before: i64::MAX,
            corner: own.area.min().into(),
            opposite: own.area.max().into(),
            except_corner: CvCoord::default(),
            except_opposite: CvCoord::default(),
            margin: own.margin,
            has_except: false,
            generated: own.origins.contains(&Origin::Generated),
            imported: own.origins.contains(&Origin::Imported),
            edited: own.origins.contains(&Origin::Edited),
            with_records: own.with_records,
        };
        give(plan, plain)
    })
}

/// Deletes the chunks that a plan selects, in steps that let other commits through. It cannot be
/// undone. `job` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_prune(
    store: Option<&CvStore>,
    scope: Option<&CvScope>,
    plan: Option<&CvPrunePlan>,
    dry_run: bool,
    job: Option<&CvJob>,
    pruned: Option<&mut MaybeUninit<CvPruned>>,
) -> CvStatus {
    guarded(|| {
        required!(store, scope, plan, pruned);
        let mut own = PrunePlan::new(&scope.0);
        let except = Area::new(plan.except_corner.into(), plan.except_opposite.into());
        let origins = [
            plan.generated.then_some(Origin::Generated),
            plan.imported.then_some(Origin::Imported),
            plan.edited.then_some(Origin::Edited),
        ];
        own.area = Area::new(plan.corner.into(), plan.opposite.into());
        own.except = plan.has_except.then_some(except);
        own.updated_before = Some(plan.updated_before).filter(|&time| time != i64::MAX);
        own.origins = origins.into_iter().flatten().collect();
        (own.margin, own.with_records) = (plan.margin, plan.with_records);
        let done = prune(&store.0, &own, run_of(dry_run), &job_of(job))?;
        let plain = CvPruned {
            chunks: done.chunks,
            records: done.records,
            chunks_with_state: done.chunks_with_state,
            voxels_with_state: done.voxels_with_state,
            columns_cut: done.columns_cut,
            kept_for_origin: done.kept_for_origin,
            kept_for_age: done.kept_for_age,
            kept_for_margin: done.kept_for_margin,
            kept_for_records: done.kept_for_records,
        };
        give(pruned, plain)
    })
}
