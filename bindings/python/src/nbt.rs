//! Minecraft's block entities and entities as dicts.

use chunkvault::anvil::Nbt;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict};

use crate::values::Value;

/// The state of a Minecraft block entity or entity as a dict, or None if it is not NBT. An array of bytes
/// becomes bytes, and one of wider numbers a list.
#[pyfunction]
pub fn read_nbt(py: Python<'_>, state: Option<PyBackedBytes>) -> PyResult<Option<Value>> {
    state.and_then(|state| Nbt::of_state(&state)).map(|nbt| plain(py, nbt)).transpose()
}

fn plain(py: Python<'_>, nbt: Nbt) -> PyResult<Value> {
    match nbt {
        Nbt::Integer(number) => number.into_py_any(py),
        Nbt::Float(number) => number.into_py_any(py),
        Nbt::Text(text) => text.into_py_any(py),
        Nbt::Bytes(bytes) => PyBytes::new(py, &bytes).into_py_any(py),
        Nbt::List(items) => items
            .into_iter()
            .map(|item| plain(py, item))
            .collect::<PyResult<Vec<_>>>()?
            .into_py_any(py),
        Nbt::Compound(fields) => {
            let dict = PyDict::new(py);
            for (name, value) in fields {
                dict.set_item(name, plain(py, value)?)?;
            }
            dict.into_py_any(py)
        }
    }
}
