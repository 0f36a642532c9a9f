//! MagicaVoxel and JSON, in and out, and the map.
#![allow(clippy::too_many_arguments, reason = "they are keywords")]

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use chunkvault::importing::{ImportOptions, Imported};
use chunkvault::{Area, Result, json, map, vox};
use pyo3::prelude::*;

use crate::failure::Outcome;
use crate::fields::Scope;
use crate::jobs::{run_of, watch};
use crate::reader::Reader;
use crate::shapes::VoxelBox;
use crate::store::Store;
use crate::values::{Intent, Value, intent_of, texts, value};

fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// Never writes over a file, and leaves none behind if the work fails.
pub fn into_new_file<T>(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> Result<T>,
) -> Result<T> {
    let mut out = BufWriter::new(File::create_new(path).map_err(naming(path))?);
    let written = write(&mut out).and_then(|done| Ok(out.flush().map(|()| done)?));
    drop(out);
    written.inspect_err(|_| _ = fs::remove_file(path))
}

pub fn open_file(path: &Path) -> Result<File> {
    Ok(File::open(path).map_err(naming(path))?)
}

pub fn paste_options(
    scope_key: &str,
    offset: Option<[i64; 3]>,
    intent: Option<Intent>,
) -> Outcome<ImportOptions> {
    let options = ImportOptions::new().scope(scope_key).at(offset.unwrap_or_default());
    Ok(if intent.is_some() { options.intent(intent_of(intent)?) } else { options })
}

pub fn imported_value<Details>(py: Python<'_>, done: Imported<Details>) -> Outcome<Value> {
    value!(
        py,
        Imported,
        done { chunks, records, notes, warnings, scopes, revisions, unreadable_count },
        unreadable = texts(&done.unreadable),
        replaced_chunks = done.replaced.chunks,
        replaced_records = done.replaced.records
    )
}

/// Pastes a MagicaVoxel file, moved by an offset. By default that is a recorded edit.
#[pyfunction]
#[pyo3(signature = (store, source, scope_key = "", *, offset = None, intent = None, dry_run = false, progress = None))]
pub fn import_vox(
    py: Python<'_>,
    store: &Store,
    source: PathBuf,
    scope_key: &str,
    offset: Option<[i64; 3]>,
    intent: Option<Intent>,
    dry_run: bool,
    progress: Option<Value>,
) -> Outcome<Value> {
    let (store, options) = (store.writer()?, paste_options(scope_key, offset, intent)?);
    let done = watch(py, progress, |job| {
        vox::import(store, open_file(&source)?, &options, run_of(dry_run), job)
    })?;
    imported_value(py, done)
}

/// Writes a box to a new MagicaVoxel file. Returns how many voxels it has.
#[pyfunction]
#[pyo3(signature = (source, scope, to, voxels, *, progress = None))]
pub fn export_vox(
    py: Python<'_>,
    source: &Reader,
    scope: Scope,
    to: PathBuf,
    voxels: &VoxelBox,
    progress: Option<Value>,
) -> Outcome<u64> {
    let now = source.snapshot()?;
    let done = watch(py, progress, |job| {
        into_new_file(&to, |out| vox::export(out, &now, &scope.0, voxels.0, job))
    });
    Ok(done?.voxels)
}

/// Imports chunk JSON, record JSON, or what export_json wrote.
#[pyfunction]
#[pyo3(signature = (store, source, scope_key = "", *, dry_run = false, progress = None))]
pub fn import_json(
    py: Python<'_>,
    store: &Store,
    source: PathBuf,
    scope_key: &str,
    dry_run: bool,
    progress: Option<Value>,
) -> Outcome<Value> {
    let (store, options) = (store.writer()?, ImportOptions::new().scope(scope_key));
    let done = watch(py, progress, |job| {
        json::import(store, open_file(&source)?, &options, run_of(dry_run), job)
    })?;
    imported_value(py, done)
}

/// Writes the whole store, or one scope, to a new file of JSON lines.
#[pyfunction]
#[pyo3(signature = (source, to, scope = None, *, progress = None))]
pub fn export_json(
    py: Python<'_>,
    source: &Reader,
    to: PathBuf,
    scope: Option<Scope>,
    progress: Option<Value>,
) -> Outcome {
    let (now, only) = (source.snapshot()?, scope.as_ref().map(|scope| &scope.0));
    watch(py, progress, |job| {
        into_new_file(&to, |out| json::export_store(out, &now, only, json::Detail::All, job))
    })
    .map(drop)
}

/// Draws a box, or the whole scope, from above into a new PNG file. With a `ceiling` it looks down
/// from that height, through any rock, as for caves. `changed_since` tints what differs from a save point.
#[pyfunction]
#[pyo3(signature = (source, scope, to, voxels = None, *, max_side = 2048, ceiling = None, grid = false,
    changed_since = None, progress = None))]
pub fn draw_map(
    py: Python<'_>,
    source: &Reader,
    scope: Scope,
    to: PathBuf,
    voxels: Option<&VoxelBox>,
    max_side: u32,
    ceiling: Option<i64>,
    grid: bool,
    changed_since: Option<&Reader>,
    progress: Option<Value>,
) -> Outcome<Value> {
    let now = source.snapshot()?;
    let style = ceiling.into_iter().fold(map::Style::new().max_side(max_side), map::Style::ceiling);
    let style = if grid { style.grid() } else { style };
    let earlier = changed_since.map(Reader::snapshot).transpose()?;
    let style = earlier.into_iter().fold(style, map::Style::changed_since);
    let (voxels, style) = match voxels {
        Some(voxels) => (voxels.0, style),
        None => (Area::ALL.into(), style.without_outliers()),
    };
    let drawn = watch(py, progress, |job| {
        into_new_file(&to, |out| map::draw(out, &now, &scope.0, voxels, &style, job))
    })?;
    value!(
        py,
        Drawn,
        drawn { width, height, voxels_per_pixel, is_z_up, chunks_left_out },
        corner = <(i64, i64)>::from(drawn.corner)
    )
}
