//! Iterators over a snapshot.

use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::failure::{Outcome, invalid};
use crate::values::Value;

type Next = Box<dyn FnMut(Python<'_>) -> Outcome<Option<Value>> + Send>;

/// An iterator that reads in batches, all at one revision.
#[pyclass(frozen, module = "chunkvault")]
pub struct Listing(Mutex<Option<Next>>);

impl Listing {
    pub fn of<T: Send + 'static>(
        mut items: chunkvault::listing::Listing<T>,
        convert: fn(Python<'_>, T) -> Outcome<Value>,
    ) -> Self {
        Self(Mutex::new(Some(Box::new(move |py| {
            // A loop such as list()'s runs no bytecode, and so would not see Ctrl-C.
            py.check_signals()?;
            py.detach(|| items.next()).transpose()?.map(|item| convert(py, item)).transpose()
        }))))
    }
}

#[pymethods]
impl Listing {
    fn __iter__(own: Py<Self>) -> Py<Self> {
        own
    }

    fn __next__(&self, py: Python<'_>) -> Outcome<Option<Value>> {
        let mut next =
            self.0.try_lock().ok_or_else(|| invalid("another thread is using this iterator"))?;
        let item = next.as_mut().map_or(Ok(None), |next| next(py))?;
        if item.is_none() {
            // Its snapshot keeps the file from reusing space.
            *next = None;
        }
        Ok(item)
    }

    #[classmethod]
    #[pyo3(signature = (item, /))]
    fn __class_getitem__(class: &Bound<'_, PyType>, item: Value) -> PyResult<Value> {
        Ok(class.py().import("types")?.call_method1("GenericAlias", (class, item))?.unbind())
    }
}
