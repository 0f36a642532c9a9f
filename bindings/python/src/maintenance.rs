//! Backups, checks, copies and pruning.
#![allow(clippy::too_many_arguments, reason = "they are keywords")]

use std::path::PathBuf;

use chunkvault::games::{self, Allow};
use chunkvault::maintenance::{self, Copied, Packing, PrunePlan, VoxelCopy};
use chunkvault::{Axis, Options};
use pyo3::prelude::*;

use crate::edits::painted_value;
use crate::failure::{Outcome, choose};
use crate::fields::Scope;
use crate::jobs::{run_of, watch};
use crate::reader::Reader;
use crate::shapes::VoxelBox;
use crate::store::Store;
use crate::values::{Corners, Intent, Value, area_of, intent_of, origin_of, texts, value};

pub fn packing(dense: bool) -> Packing {
    if dense { Packing::Dense } else { Packing::Unchanged }
}

fn copied_value(py: Python<'_>, copied: Copied) -> Outcome<Value> {
    value!(py, Copied, copied { revision, rows, file_bytes })
}

/// Writes a verified copy of one revision to a new file, which is itself a store.
#[pyfunction]
#[pyo3(signature = (source, to, *, dense = false, progress = None))]
pub fn backup(
    py: Python<'_>,
    source: &Reader,
    to: PathBuf,
    dense: bool,
    progress: Option<Value>,
) -> Outcome<Value> {
    let now = source.snapshot()?;
    copied_value(py, watch(py, progress, |job| maintenance::backup(&now, to, packing(dense), job))?)
}

/// Gives a closed store's free space back.
#[pyfunction]
#[pyo3(signature = (path, *, dense = false, progress = None))]
pub fn compact(
    py: Python<'_>,
    path: PathBuf,
    dense: bool,
    progress: Option<Value>,
) -> Outcome<Value> {
    let options = Options::new().pass_host_flags();
    copied_value(
        py,
        watch(py, progress, |job| maintenance::compact(path, packing(dense), &options, job))?,
    )
}

/// Reads everything, and reports what is damaged.
#[pyfunction]
#[pyo3(signature = (store, *, progress = None))]
pub fn verify(py: Python<'_>, store: &Store, progress: Option<Value>) -> Outcome<Value> {
    let store = store.writer()?;
    let found = watch(py, progress, |job| maintenance::verify(store, job))?;
    value!(py, Verified, found { rows, damage_count }, damage = texts(&found.damage))
}

/// Deletes chunks that the game can make again: by default the generated ones, but for those next to
/// others and those with records. A column from Minecraft, or a map chunk of Luanti's, goes whole or not at all.
/// It cannot be undone.
#[pyfunction]
#[pyo3(signature = (store, scope, *, area = None, except_area = None, updated_before = None, origins = None,
    margin = None, with_records = false, dry_run = false, progress = None))]
pub fn prune(
    py: Python<'_>,
    store: &Store,
    scope: Scope,
    area: Option<Corners>,
    except_area: Option<Corners>,
    updated_before: Option<i64>,
    origins: Option<Vec<String>>,
    margin: Option<u32>,
    with_records: bool,
    dry_run: bool,
    progress: Option<Value>,
) -> Outcome<Value> {
    let (store, mut plan) = (store.writer()?, PrunePlan::new(&scope.0));
    (plan.area, plan.except) = (area_of(area), except_area.map(|corners| area_of(Some(corners))));
    (plan.updated_before, plan.with_records) = (updated_before, with_records);
    plan.margin = margin.unwrap_or(plan.margin);
    if let Some(words) = origins {
        plan.origins = words.iter().map(|word| origin_of(word)).collect::<Outcome<_>>()?;
    }
    let done =
        watch(py, progress, |job| chunkvault::games::prune(store, &plan, run_of(dry_run), job))?;
    value!(
        py,
        Pruned,
        done {
            chunks,
            records,
            chunks_with_state,
            voxels_with_state,
            columns_cut,
            kept_for_origin,
            kept_for_age,
            kept_for_margin,
            kept_for_records,
            kept_for_map_chunk
        }
    )
}

/// Copies a box with its voxel state and channels, so that its lowest corner lands on `to`. It is mirrored
/// first, and then turned by quarters. In a world of Minecraft's or Luanti's the blocks turn too, and entities
/// come along. `ungenerated` writes also where the game has not generated the land, and `drop_state` leaves out
/// block entities and entities of another version, where the default is to refuse.
#[pyfunction]
#[pyo3(signature = (source, scope, voxels, target, into, to, *, mirrored = None, quarters = 0, about = "y",
    ungenerated = false, drop_state = false, intent = None, dry_run = false, progress = None))]
pub fn copy_voxels(
    py: Python<'_>,
    source: &Reader,
    scope: Scope,
    voxels: &VoxelBox,
    target: &Store,
    into: Scope,
    to: [i64; 3],
    mirrored: Option<&str>,
    quarters: i32,
    about: &str,
    ungenerated: bool,
    drop_state: bool,
    intent: Option<Intent>,
    dry_run: bool,
    progress: Option<Value>,
) -> Outcome<Value> {
    let axes = [("x", Axis::X), ("y", Axis::Y), ("z", Axis::Z)];
    let mut plan = VoxelCopy::new(&scope.0, voxels.0, &into.0, to).intent(&intent_of(intent)?);
    if let Some(along) = mirrored {
        plan = plan.mirrored(choose("mirrored", along, &axes)?);
    }
    let (now, target, plan) = (
        source.snapshot()?,
        target.writer()?,
        plan.turned(choose("about", about, &axes)?, quarters),
    );
    painted_value(
        py,
        watch(py, progress, |job| {
            let allow = Allow::new().ungenerated(ungenerated).drop_state(drop_state);
            games::copy_voxels(&now, target, &plan, allow, run_of(dry_run), job)
        })?,
    )
}
