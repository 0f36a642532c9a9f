//! Boxes and brushes.

use chunkvault::{Area, Coord, Unpaged};
use pyo3::prelude::*;

use crate::failure::{Outcome, choose};
use crate::values::tuple;

/// A box of world voxels, with both its corners.
#[pyclass(frozen, eq, module = "chunkvault")]
#[derive(PartialEq)]
pub struct VoxelBox(pub chunkvault::VoxelBox);

#[pymethods]
impl VoxelBox {
    #[new]
    fn new(corner: [i64; 3], opposite: [i64; 3]) -> Self {
        Self(chunkvault::VoxelBox::new(corner, opposite))
    }

    /// The voxels of one chunk, or of a box of chunks.
    #[staticmethod]
    #[pyo3(signature = (at, opposite = None))]
    fn of_chunk(at: Coord, opposite: Option<Coord>) -> Self {
        Self(Area::new(at, opposite.unwrap_or(at)).into())
    }

    fn grown(&self, by: u32) -> Self {
        Self(self.0.grown(by))
    }

    #[getter]
    fn min(&self) -> (i64, i64, i64) {
        tuple(self.0.min())
    }

    #[getter]
    fn max(&self) -> (i64, i64, i64) {
        tuple(self.0.max())
    }

    /// The shape of an array for it.
    #[getter]
    fn size(&self) -> (u64, u64, u64) {
        tuple(self.0.size())
    }

    fn __repr__(&self) -> String {
        format!("VoxelBox({:?}, {:?})", self.min(), self.max())
    }
}

/// The voxels that a bulk edit may write. A plain VoxelBox serves as one too.
#[pyclass(frozen, module = "chunkvault")]
pub struct Brush {
    pub brush: chunkvault::Brush,
    /// What an array for it covers.
    pub frame: chunkvault::VoxelBox,
}

#[pymethods]
impl Brush {
    #[new]
    fn new(voxels: &VoxelBox) -> Self {
        Self { brush: voxels.0.into(), frame: voxels.0 }
    }

    #[staticmethod]
    fn sphere(centre: [i64; 3], radius: u32) -> Self {
        let frame = chunkvault::VoxelBox::new(centre, centre).grown(radius);
        Self { brush: chunkvault::Brush::sphere(centre, radius), frame }
    }

    /// Leaves out what lies outside a box.
    fn within(&self, limits: &VoxelBox) -> Self {
        Self { brush: self.brush.within(limits.0), ..*self }
    }

    /// What happens in a cell that is not generated. By default it will "keep" just the brush's voxels. It
    /// can also be left by "skip", take them as "overrides", or get "zeros" for the rest.
    fn unpaged(&self, rule: &str) -> Outcome<Self> {
        let rules = [
            ("keep", Unpaged::Keep),
            ("skip", Unpaged::Skip),
            ("overrides", Unpaged::Overrides),
            ("zeros", Unpaged::Zeros),
        ];
        Ok(Self { brush: self.brush.unpaged(choose("rule", rule, &rules)?), ..*self })
    }
}

impl FromPyObject<'_, '_> for Brush {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        match given.cast::<VoxelBox>() {
            Ok(voxels) => Ok(Self::new(voxels.get())),
            Err(_) => Ok(Self { ..*given.cast::<Self>()?.get() }),
        }
    }
}
