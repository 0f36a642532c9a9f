//! The list that says how the nodes of a Luanti game are turned.

use std::path::PathBuf;

use chunkvault::luanti;
use pyo3::prelude::*;

use crate::failure::Outcome;
use crate::fields::Scope;
use crate::jobs::watch;
use crate::store::Store;

/// Puts a mod into a Luanti world's folder, which writes `chunkvault_nodes.txt` there when the server
/// starts. An import takes that list, as does `set_luanti_nodes`.
#[pyfunction]
pub fn add_luanti_nodes_mod(world: PathBuf) -> Outcome<()> {
    Ok(luanti::add_nodes_mod(world)?)
}

/// Gives a scope the text of that list, so that a copy can turn its game's nodes. Returns how many it has.
#[pyfunction]
pub fn set_luanti_nodes(py: Python<'_>, store: &Store, scope: Scope, text: &str) -> Outcome<u64> {
    let store = store.writer()?;
    let set = |_: &_| store.write(|tx| luanti::set_nodes(tx, &scope.0, text.as_bytes()));
    Ok(watch(py, None, set)?.into_value())
}
