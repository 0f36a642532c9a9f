//! Choosing edits and commits.

use chunkvault::HistoryFilter;

use crate::arrays::CvIn;
use crate::status::{CvStatus, Outcome, free, guarded, required};
use crate::store::CvScope;
use crate::values::CvText;
use crate::voxels::shapes::{CvPoint, CvVoxelBox};

/// Which edits a query, a rollback or a purge is about. Each call narrows it, in any order.
/// It is not for two threads while it is changed.
pub struct CvHistoryFilter(pub(super) HistoryFilter);

fn narrow(
    filter: Option<&mut CvHistoryFilter>,
    change: impl FnOnce(HistoryFilter) -> Outcome<HistoryFilter>,
) -> CvStatus {
    guarded(|| {
        required!(filter);
        filter.0 = change(filter.0.clone())?;
        Ok(())
    })
}

/// Makes a filter that matches everything.
#[unsafe(no_mangle)]
pub extern "C" fn cv_filter_new() -> Box<CvHistoryFilter> {
    CvHistoryFilter(HistoryFilter::new()).into()
}

/// Only this actor's.
#[unsafe(no_mangle)]
pub extern "C" fn cv_filter_actor(filter: Option<&mut CvHistoryFilter>, actor: u64) -> CvStatus {
    narrow(filter, |filter| Ok(filter.actor(actor)))
}

/// Only those of the actors in an array of `uint64_t`, or with `except` only the others.
#[unsafe(no_mangle)]
pub extern "C" fn cv_filter_actors(
    filter: Option<&mut CvHistoryFilter>,
    actors: CvIn,
    bytes: usize,
    except: bool,
) -> CvStatus {
    narrow(filter, |filter| {
        let actors = actors.get::<u64>("actors", bytes)?.iter().copied();
        Ok(if except { filter.except_actors(actors) } else { filter.actors(actors) })
    })
}

/// Only voxels that had or got one of the types in an array of 16-bit numbers.
#[unsafe(no_mangle)]
pub extern "C" fn cv_filter_types(
    filter: Option<&mut CvHistoryFilter>,
    types: CvIn,
    bytes: usize,
) -> CvStatus {
    narrow(filter, |filter| Ok(filter.types(types.get::<u16>("types", bytes)?.iter().copied())))
}

/// Only those with this cause.
#[unsafe(no_mangle)]
pub extern "C" fn cv_filter_cause(filter: Option<&mut CvHistoryFilter>, cause: CvText) -> CvStatus {
    narrow(filter, |filter| Ok(filter.cause(cause.get("cause")?)))
}

/// Only from this time on, in UTC milliseconds.
#[unsafe(no_mangle)]
pub extern "C" fn cv_filter_since(filter: Option<&mut CvHistoryFilter>, time: i64) -> CvStatus {
    narrow(filter, |filter| Ok(filter.since(time)))
}

/// Only up to this time, and at it.
#[unsafe(no_mangle)]
pub extern "C" fn cv_filter_until(filter: Option<&mut CvHistoryFilter>, time: i64) -> CvStatus {
    narrow(filter, |filter| Ok(filter.until(time)))
}

/// Only in this scope.
#[unsafe(no_mangle)]
pub extern "C" fn cv_filter_scope(
    filter: Option<&mut CvHistoryFilter>,
    scope: Option<&CvScope>,
) -> CvStatus {
    narrow(filter, |filter| {
        required!(scope);
        Ok(filter.scope(&scope.0))
    })
}

/// Only in this box of a scope.
#[unsafe(no_mangle)]
pub extern "C" fn cv_filter_voxels(
    filter: Option<&mut CvHistoryFilter>,
    scope: Option<&CvScope>,
    voxels: Option<&CvVoxelBox>,
) -> CvStatus {
    narrow(filter, |filter| {
        required!(scope, voxels);
        Ok(filter.voxels(&scope.0, voxels.into()))
    })
}

/// Only within `radius` voxels of a point of a scope.
#[unsafe(no_mangle)]
pub extern "C" fn cv_filter_sphere(
    filter: Option<&mut CvHistoryFilter>,
    scope: Option<&CvScope>,
    centre: CvPoint,
    radius: u32,
) -> CvStatus {
    narrow(filter, |filter| {
        required!(scope);
        Ok(filter.sphere(&scope.0, centre.into(), radius))
    })
}

/// Frees a filter.
#[unsafe(no_mangle)]
pub extern "C" fn cv_filter_free(filter: Option<Box<CvHistoryFilter>>) {
    free(filter);
}
