//! The worlds and schematics of other games, in and out.
#![allow(clippy::too_many_arguments, reason = "they are keywords")]

use std::path::PathBuf;

use chunkvault::games::Allow;
use chunkvault::importing::{Exported, ImportOptions};
use chunkvault::schematic::{self, Version};
use chunkvault::{anvil, luanti};
use pyo3::prelude::*;

use crate::failure::{Outcome, invalid};
use crate::fields::Scope;
use crate::formats::{imported_value, into_new_file, open_file, paste_options};
use crate::jobs::{run_of, watch};
use crate::reader::Reader;
use crate::shapes::VoxelBox;
use crate::store::Store;
use crate::values::{Intent, Value, value};

fn threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn exported_value(py: Python<'_>, done: Exported) -> Outcome<Value> {
    value!(
        py,
        Exported,
        done {
            scopes,
            columns,
            edited_columns,
            chunks,
            block_entities,
            entities,
            files,
            notes,
            warnings
        }
    )
}

fn world_options(scope_key: &str, whole: bool) -> ImportOptions {
    let options = ImportOptions::new().scope(scope_key);
    if whole { options } else { options.without_private_files() }
}

/// Imports a Minecraft Java world with every dimension. `whole=False` leaves out its private files,
/// such as players' data.
#[pyfunction]
#[pyo3(signature = (store, source, scope_key = "", *, whole = true, dry_run = false, progress = None))]
pub fn import_anvil(
    py: Python<'_>,
    store: &Store,
    source: PathBuf,
    scope_key: &str,
    whole: bool,
    dry_run: bool,
    progress: Option<Value>,
) -> Outcome<Value> {
    let (store, options) = (store.writer()?, world_options(scope_key, whole));
    let done =
        watch(py, progress, |job| anvil::import(store, source, &options, run_of(dry_run), job))?;
    imported_value(py, done)
}

/// Writes a scope as a Minecraft Java world, into a folder that is new or empty.
#[pyfunction]
#[pyo3(signature = (source, scope, to, *, data_version = None, progress = None))]
pub fn export_anvil(
    py: Python<'_>,
    source: &Reader,
    scope: Scope,
    to: PathBuf,
    data_version: Option<i32>,
    progress: Option<Value>,
) -> Outcome<Value> {
    let now = source.snapshot()?;
    exported_value(
        py,
        watch(py, progress, |job| anvil::export(&now, &scope.0, to, data_version, threads(), job))?,
    )
}

/// Imports a Luanti world. `whole=False` leaves out its private files, such as players' passwords.
#[pyfunction]
#[pyo3(signature = (store, source, scope_key = "", *, whole = true, dry_run = false, progress = None))]
pub fn import_luanti(
    py: Python<'_>,
    store: &Store,
    source: PathBuf,
    scope_key: &str,
    whole: bool,
    dry_run: bool,
    progress: Option<Value>,
) -> Outcome<Value> {
    let (store, options) = (store.writer()?, world_options(scope_key, whole));
    let done =
        watch(py, progress, |job| luanti::import(store, source, &options, run_of(dry_run), job))?;
    imported_value(py, done)
}

/// Writes a scope as a Luanti world, into a folder that is new or empty.
#[pyfunction]
#[pyo3(signature = (source, scope, to, *, progress = None))]
pub fn export_luanti(
    py: Python<'_>,
    source: &Reader,
    scope: Scope,
    to: PathBuf,
    progress: Option<Value>,
) -> Outcome<Value> {
    let now = source.snapshot()?;
    exported_value(
        py,
        watch(py, progress, |job| luanti::export(&now, &scope.0, to, threads(), job))?,
    )
}

/// Pastes a Sponge schematic, moved by an offset. By default that is a recorded edit. `ungenerated` and
/// `drop_state` are as for copy_voxels.
#[pyfunction]
#[pyo3(signature = (store, source, scope_key = "", *, offset = None, ungenerated = false, drop_state = false,
    intent = None, dry_run = false, progress = None))]
pub fn import_schematic(
    py: Python<'_>,
    store: &Store,
    source: PathBuf,
    scope_key: &str,
    offset: Option<[i64; 3]>,
    ungenerated: bool,
    drop_state: bool,
    intent: Option<Intent>,
    dry_run: bool,
    progress: Option<Value>,
) -> Outcome<Value> {
    let (store, options) = (store.writer()?, paste_options(scope_key, offset, intent)?);
    let options = options.allow(Allow::new().ungenerated(ungenerated).drop_state(drop_state));
    let done = watch(py, progress, |job| {
        schematic::import(store, open_file(&source)?, &options, run_of(dry_run), job)
    })?;
    imported_value(py, done)
}

/// Writes a box to a new Sponge schematic, of version 2 or 3.
#[pyfunction]
#[pyo3(signature = (source, scope, to, voxels, *, version = 3, data_version = None, progress = None))]
pub fn export_schematic(
    py: Python<'_>,
    source: &Reader,
    scope: Scope,
    to: PathBuf,
    voxels: &VoxelBox,
    version: u32,
    data_version: Option<i32>,
    progress: Option<Value>,
) -> Outcome<Value> {
    let version = match version {
        2 => Version::V2,
        3 => Version::V3,
        other => return Err(invalid(format!("a schematic's version is 2 or 3, not {other}"))),
    };
    let now = source.snapshot()?;
    let done = watch(py, progress, |job| {
        into_new_file(&to, |out| {
            schematic::export(out, &now, &scope.0, voxels.0, version, data_version, job)
        })
    });
    exported_value(py, done?)
}
