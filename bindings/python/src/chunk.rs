//! One chunk.

use chunkvault::Types;
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{borrowed, filled, one_chunk};
use crate::failure::{Outcome, invalid};
use crate::values::{Value, tuple, value, voxel_value, word_for};

/// One chunk at one revision. It never changes, and outlives its store.
#[pyclass(frozen, module = "chunkvault")]
pub struct Chunk(pub chunkvault::Chunk);

#[pymethods]
impl Chunk {
    #[getter]
    fn at(&self) -> (i32, i32, i32) {
        tuple(self.0.at())
    }

    #[getter]
    fn head(&self, py: Python<'_>) -> Outcome<Value> {
        let head = self.0.head();
        value!(
            py,
            Head,
            head { owner, created_at, updated_at },
            id = head.id().0,
            revision = head.revision(),
            voxel_revision = head.voxel_revision(),
            origin = word_for(head.origin),
            has_state = head.has_state()
        )
    }

    /// The page as it lies in memory: read-only arrays, without a copy and without the overrides.
    #[getter]
    fn types(own: &Bound<'_, Self>) -> Outcome<Option<Value>> {
        let (py, chunk) = (own.py(), &own.get().0);
        // SAFETY: the chunk owns the page, and the class is frozen.
        let lend = |values| unsafe { borrowed(values, own.as_any()) };
        match chunk.types() {
            None => return Ok(None),
            Some(Types::Bytes { types, .. }) => value!(py, Types, bytes = lend(types)?),
            Some(Types::Indexed { indices, palette, .. }) => {
                let palette = PyArray1::from_slice(py, palette);
                value!(py, Types, indices = lend(indices)?, palette = palette)
            }
            Some(Types::Planes { low, high, .. }) => {
                value!(py, Types, low = lend(low)?, high = lend(high)?)
            }
            Some(_) => Err(invalid("this page cannot be borrowed; use resolved_types()")),
        }
        .map(Some)
    }

    /// A new array of what a player sees: the page, or zeros, with the overrides applied.
    fn resolved_types(&self, py: Python<'_>) -> Outcome<Value> {
        filled(py, one_chunk(), None, |out: &mut [u16]| {
            out.as_chunks_mut().0.iter_mut().for_each(|page| self.0.resolved_types(page));
            Ok(())
        })
    }

    /// Whether it has a page, and a type for each voxel of that.
    #[getter]
    fn is_whole(&self) -> bool {
        self.0.is_whole()
    }

    /// A new array of bool: whether the page or an override has a type for each voxel.
    fn written(&self, py: Python<'_>) -> Outcome<Value> {
        // A new array has any bytes, and not all are a `bool` to Rust.
        let flags = filled(py, one_chunk(), None, |out: &mut [u8]| {
            for (index, flag) in (0..).zip(out) {
                *flag = self.0.voxel([index % 16, index / 16 % 16, index / 256]).is_some().into();
            }
            Ok(())
        });
        Ok(flags?.call_method1(py, "view", ("bool",))?)
    }

    /// The voxels that stand above the page, by their position in the chunk.
    fn overrides<'py>(&self, py: Python<'py>) -> Outcome<Bound<'py, PyDict>> {
        let all = PyDict::new(py);
        for (position, entry) in self.0.overrides() {
            all.set_item(tuple(position), voxel_value(py, Some(&entry.voxel))?)?;
        }
        Ok(all)
    }

    fn __repr__(&self) -> String {
        format!("<Chunk {:?}>", self.at())
    }
}
