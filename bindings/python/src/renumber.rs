//! Giving types new numbers.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use chunkvault::maintenance::{self, RenumberedType, Renumbering};
use chunkvault::{Error, Options};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyMapping;

use crate::failure::Outcome;
use crate::jobs::{run_of, watch};
use crate::records::{Record, record_value};
use crate::values::{Value, value};

/// Keeps what the caller's function has raised, to raise it again once the job has stopped.
#[derive(Clone, Default)]
struct Raised(Arc<OnceLock<PyErr>>);

impl Raised {
    fn call<T>(&self, call: impl FnOnce(Python<'_>) -> Outcome<T>) -> chunkvault::Result<T> {
        Python::attach(call).map_err(|failure| {
            _ = self.0.set(failure.into());
            Error::aborted("the function raised an exception")
        })
    }
}

/// Gives types new numbers throughout a closed store, history and save points included, or changes nothing.
/// `table` maps old numbers or names to new numbers. `records` changes a record in place, and `voxel_states`
/// gives a voxel's new state for its old type and state. Both must do the same each time.
#[pyfunction]
#[pyo3(signature = (path, table, *, scope_key = None, from_version = None, to_version = None, records = None,
    voxel_states = None, dry_run = false, progress = None))]
#[allow(clippy::too_many_arguments, reason = "they are keywords")]
pub fn renumber(
    py: Python<'_>,
    path: PathBuf,
    table: &Bound<'_, PyMapping>,
    scope_key: Option<&str>,
    from_version: Option<u32>,
    to_version: Option<u32>,
    records: Option<Value>,
    voxel_states: Option<Value>,
    dry_run: bool,
    progress: Option<Value>,
) -> Outcome<Vec<Value>> {
    let mut request = scope_key.into_iter().fold(Renumbering::new(), Renumbering::scope);
    request = to_version.into_iter().fold(request, Renumbering::to_version);
    for (from, to) in table.items()?.extract::<Vec<(Bound<'_, PyAny>, u16)>>()? {
        request = match from.extract::<String>() {
            Ok(name) => request.name(&name, to),
            Err(_) => request.number(from.extract()?, to),
        };
    }
    let raised = Raised::default();
    if let Some((change, raised)) = records.zip(Some(raised.clone())) {
        request = request.records(move |record| {
            *record = raised.call(|py| {
                let lent = record_value(py, record.clone())?;
                change.call1(py, (&lent,))?;
                lent.extract::<Record>(py)?.get()
            })?;
            Ok(())
        });
    }
    if let Some((change, raised)) = voxel_states.zip(Some(raised.clone())) {
        request = request.voxel_states(move |kind, state| {
            raised.call(|py| {
                Ok(change
                    .call1(py, (kind, state))?
                    .extract::<PyBackedBytes>(py)
                    .map_err(PyErr::from)?
                    .to_vec())
            })
        });
    }
    let options =
        from_version.into_iter().fold(Options::new().pass_host_flags(), Options::game_version);
    let done = watch(py, progress, |job| {
        maintenance::renumber(path, &request, &options, run_of(dry_run), job)
    });
    if let Some(exception) = raised.0.get() {
        return Err(exception.clone_ref(py).into());
    }
    let type_value = |kind: &RenumberedType| {
        value!(py, RenumberedType, kind { name, voxels }, old = kind.from, new = kind.to)
    };
    done?.types.iter().map(type_value).collect()
}
