//! Save points, restoring from them, and compacting an open store.
#![allow(clippy::too_many_arguments, reason = "they are keywords")]

use std::time::Duration;

use chunkvault::maintenance::{self, Transferred};
use chunkvault::save_points::Schedule;
use pyo3::prelude::*;

use crate::failure::{Outcome, invalid};
use crate::jobs::{run_of, watch};
use crate::maintenance::packing;
use crate::reader::{Reader, Snapshot};
use crate::store::Store;
use crate::values::{Corners, Intent, Value, area_of, intent_of, value};

#[pymethods]
impl Reader {
    /// The save points, oldest first. `with_bytes` reads all that they keep, to say what each costs.
    #[pyo3(signature = (*, with_bytes = false))]
    fn save_points(&self, py: Python<'_>, with_bytes: bool) -> Outcome<Vec<Value>> {
        let now = self.snapshot()?;
        let costs =
            with_bytes.then(|| watch(py, None, |job| now.save_point_bytes(job))).transpose()?;
        let point_value = |point: &chunkvault::save_points::SavePoint| {
            let bytes = costs.as_ref().map(|costs| costs[&point.name]);
            value!(py, SavePoint, point { name, revision, time, is_scheduled }, bytes = bytes)
        };
        py.detach(|| now.save_points())?.iter().map(point_value).collect()
    }

    /// The store as it was at a save point.
    fn as_of(&self, py: Python<'_>, name: &str) -> Outcome<Py<Snapshot>> {
        Snapshot::new(py, self.read(py, |now| now.as_of(name))?)
    }

    /// The version of the game whose types the store holds.
    #[getter]
    fn game_version(&self, py: Python<'_>) -> Outcome<u32> {
        self.read(py, chunkvault::Snapshot::game_version)
    }
}

#[pymethods]
impl Store {
    /// Names the present moment, and returns its revision.
    fn create_save_point(&self, py: Python<'_>, name: &str) -> Outcome<u64> {
        let store = self.writer()?;
        Ok(py.detach(|| store.create_save_point(name))?.revision())
    }

    fn drop_save_point(&self, py: Python<'_>, name: &str) -> Outcome {
        let store = self.writer()?;
        Ok(py.detach(|| store.drop_save_point(name)).map(drop)?)
    }

    /// Makes save points and thins them out while the store is open. Each pair says how many to keep, and how
    /// many seconds apart. By default hourly for a day, and daily for a month.
    #[pyo3(signature = (keep = None))]
    fn schedule_save_points(&self, keep: Option<Vec<(usize, f64)>>) -> Outcome {
        let add = |schedule: Schedule, (count, seconds)| match Duration::try_from_secs_f64(seconds)
        {
            Ok(every) => Ok(schedule.keep(count, every)),
            Err(_) => Err(invalid(format!("{seconds} is no number of seconds"))),
        };
        let schedule =
            keep.map(|keep| keep.into_iter().try_fold(Schedule::none(), add)).transpose()?;
        Ok(self.writer()?.schedule_save_points(schedule.unwrap_or_default())?)
    }

    /// Gives the file's free space back while other threads go on writing.
    #[pyo3(signature = (*, dense = false, progress = None))]
    fn compact(&self, py: Python<'_>, dense: bool, progress: Option<Value>) -> Outcome {
        let store = self.writer()?;
        watch(py, progress, |job| store.compact(packing(dense), job))
    }
}

fn restored_value(py: Python<'_>, done: Transferred) -> Outcome<Value> {
    value!(py, Restored, done { chunks, records, chunks_replaced, records_replaced, revisions })
}

/// Puts a scope, or an area of it, back as a save point or a backup has it. It can be undone.
#[pyfunction]
#[pyo3(signature = (source, store, scope_key = "", *, area = None, intent = None, dry_run = false, progress = None))]
pub fn restore_scope(
    py: Python<'_>,
    source: &Reader,
    store: &Store,
    scope_key: &str,
    area: Option<Corners>,
    intent: Option<Intent>,
    dry_run: bool,
    progress: Option<Value>,
) -> Outcome<Value> {
    let (then, store, intent) = (source.snapshot()?, store.writer()?, intent_of(intent)?);
    let (area, run) = (area.map(|corners| area_of(Some(corners))), run_of(dry_run));
    let restore =
        |job: &_| maintenance::restore_scope(&then, store, scope_key, area, &intent, run, job);
    restored_value(py, watch(py, progress, restore)?)
}

/// Puts one record back with all that it carried, in one commit.
#[pyfunction]
#[pyo3(signature = (source, store, key, *, intent = None, dry_run = false))]
pub fn restore_record(
    py: Python<'_>,
    source: &Reader,
    store: &Store,
    key: &str,
    intent: Option<Intent>,
    dry_run: bool,
) -> Outcome<Value> {
    let (then, store, intent) = (source.snapshot()?, store.writer()?, intent_of(intent)?);
    restored_value(
        py,
        py.detach(|| maintenance::restore_record(&then, store, key, &intent, run_of(dry_run)))?,
    )
}
