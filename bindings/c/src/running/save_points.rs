//! Named moments of a store.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::time::Duration;

use chunkvault::save_points::Schedule;

use super::job::{CvJob, job_of};
use crate::changes::CvCommit;
use crate::snapshot::CvSnapshot;
use crate::status::{CvStatus, free, give, give_if_asked, guarded, required};
use crate::store::{CvScope, CvStore};
use crate::values::{CvBytes, CvText};

/// When a store makes save points by itself, and which of those it keeps.
pub struct CvSchedule(Schedule);

/// A moment of the whole store that has a name.
#[repr(C)]
pub struct CvSavePoint {
    name: CvBytes,
    revision: u64,
    /// UTC milliseconds.
    time: i64,
    /// The rows that changed between it and the next, if that was asked for.
    bytes: u64,
    is_scheduled: bool,
}

/// Is given each save point, and returns whether to go on.
pub type CvSavePointVisitor = Option<extern "C" fn(user: *mut c_void, point: &CvSavePoint) -> bool>;

/// Names the present moment, in one small commit. A name that is taken is a conflict. `commit` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_create_save_point(
    store: Option<&CvStore>,
    name: CvText,
    commit: Option<&mut MaybeUninit<Box<CvCommit>>>,
) -> CvStatus {
    guarded(|| {
        required!(store);
        give_if_asked(commit, CvCommit(store.0.create_save_point(name.get("name")?)?).into())
    })
}

/// Drops a save point for good.
#[unsafe(no_mangle)]
pub extern "C" fn cv_drop_save_point(store: Option<&CvStore>, name: CvText) -> CvStatus {
    guarded(|| {
        required!(store);
        Ok(store.0.drop_save_point(name.get("name")?).map(drop)?)
    })
}

/// Visits the save points, oldest first. `with_bytes` reads all that they keep. `job` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_save_points(
    snapshot: Option<&CvSnapshot>,
    with_bytes: bool,
    job: Option<&CvJob>,
    visit: CvSavePointVisitor,
    user: *mut c_void,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, visit);
        let costs = with_bytes.then(|| snapshot.0.save_point_bytes(&job_of(job))).transpose()?;
        for point in snapshot.0.save_points()? {
            let plain = CvSavePoint {
                name: CvBytes::lend(Some(&point.name)),
                revision: point.revision,
                time: point.time,
                bytes: costs.as_ref().map_or(0, |costs| costs[&point.name]),
                is_scheduled: point.is_scheduled,
            };
            if !visit(user, &plain) {
                break;
            }
        }
        Ok(())
    })
}

/// The store as it was at a save point. It reads as any snapshot does.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_as_of(
    snapshot: Option<&CvSnapshot>,
    name: CvText,
    then: Option<&mut MaybeUninit<Box<CvSnapshot>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, then);
        give(then, CvSnapshot(snapshot.0.as_of(name.get("name")?)?).into())
    })
}

/// As `cv_find_scope`, in a snapshot, which may have one that has been dropped since.
#[unsafe(no_mangle)]
pub extern "C" fn cv_snapshot_find_scope(
    snapshot: Option<&CvSnapshot>,
    key: CvText,
    scope: Option<&mut MaybeUninit<Option<Box<CvScope>>>>,
) -> CvStatus {
    guarded(|| {
        required!(snapshot, scope);
        give(scope, snapshot.0.find_scope(key.get("key")?)?.map(|found| CvScope(found).into()))
    })
}

/// Makes a schedule that makes no save points yet.
#[unsafe(no_mangle)]
pub extern "C" fn cv_schedule_new() -> Box<CvSchedule> {
    CvSchedule(Schedule::none()).into()
}

/// Also keeps the first save point of each of the last `count` periods of that length that have one.
#[unsafe(no_mangle)]
pub extern "C" fn cv_schedule_keep(
    schedule: Option<&mut CvSchedule>,
    count: u32,
    every_ms: u64,
) -> CvStatus {
    guarded(|| {
        required!(schedule);
        schedule.0 = schedule.0.clone().keep(count as usize, Duration::from_millis(every_ms));
        Ok(())
    })
}

/// Frees a schedule.
#[unsafe(no_mangle)]
pub extern "C" fn cv_schedule_free(schedule: Option<Box<CvSchedule>>) {
    free(schedule);
}

/// Makes the store create save points and thin them out, for as long as it is open. A null `schedule`
/// is hourly for a day, and daily for a month.
#[unsafe(no_mangle)]
pub extern "C" fn cv_schedule_save_points(
    store: Option<&CvStore>,
    schedule: Option<&CvSchedule>,
) -> CvStatus {
    guarded(|| {
        required!(store);
        let schedule = schedule.map(|schedule| schedule.0.clone()).unwrap_or_default();
        Ok(store.0.schedule_save_points(schedule)?)
    })
}
