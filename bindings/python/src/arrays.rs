//! NumPy arrays, indexed `[x, y, z]`. In memory x runs fastest, which is Fortran's order.

use chunkvault::VoxelBox;
use numpy::ndarray::{ArrayView3, ShapeBuilder};
use numpy::prelude::*;
use numpy::{Element, PyArray3, PyUntypedArray};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::failure::{Outcome, invalid};
use crate::values::{Value, tuple};

pub fn one_chunk() -> VoxelBox {
    VoxelBox::of_chunk([0; 3])
}

fn checked<'py, T: Element>(
    name: &str,
    given: &Bound<'py, PyAny>,
    voxels: VoxelBox,
) -> Outcome<Bound<'py, PyArray3<T>>> {
    let wanted = numpy::dtype::<T>(given.py());
    let wrong_type = |found: String| {
        PyTypeError::new_err(format!("`{name}` must be a NumPy array of {wanted}, not {found}"))
    };
    let Ok(array) = given.cast::<PyUntypedArray>() else {
        return Err(wrong_type(given.get_type().name()?.to_string()).into());
    };
    let masked_array = given.py().import("numpy.ma")?.getattr("MaskedArray")?;
    if given.is_instance(&masked_array)? {
        return Err(wrong_type("a masked one, whose mask would be ignored".into()).into());
    }
    if !array.dtype().is_equiv_to(&wanted) {
        return Err(wrong_type(format!("of {}", array.dtype())).into());
    }
    if !array.shape().iter().map(|&side| side as u64).eq(voxels.size()) {
        let (found, size) = (given.getattr("shape")?, tuple(voxels.size()));
        return Err(invalid(format!("`{name}` has the shape {found}, and the box has {size:?}")));
    }
    Ok(given.cast::<PyArray3<T>>().map_err(PyErr::from)?.clone())
}

/// The values of an array of any layout, x fastest. Other threads may change the array afterwards.
pub fn copied<T: Element + Copy>(
    name: &str,
    given: &Bound<'_, PyAny>,
    voxels: VoxelBox,
) -> Outcome<Vec<T>> {
    let array = checked::<T>(name, given, voxels)?;
    let numpy = given.py().import("numpy")?;
    let in_order = numpy.call_method1("require", (array, None::<()>, "FA"))?;
    in_order
        .cast::<PyArray3<T>>()
        .map_err(PyErr::from)?
        .to_vec()
        .map_err(|error| invalid(format!("`{name}`: {error}")))
}

/// As `copied`, for an array of bool. Any byte but 0 is true to NumPy, and only 1 is to Rust.
pub fn copied_flags(name: &str, given: &Bound<'_, PyAny>, voxels: VoxelBox) -> Outcome<Vec<bool>> {
    let bytes = checked::<bool>(name, given, voxels)?.call_method1("view", ("uint8",))?;
    Ok(copied::<u8>(name, &bytes, voxels)?.into_iter().map(|byte| byte != 0).collect())
}

/// Fills `out`, or a new array, without the GIL.
pub fn filled<T: Element + Copy>(
    py: Python<'_>,
    voxels: VoxelBox,
    out: Option<&Bound<'_, PyAny>>,
    fill: impl FnOnce(&mut [T]) -> Outcome + Send,
) -> Outcome<Value> {
    // NumPy's own call raises where there is no such memory.
    let new = || {
        py.import("numpy")?
            .call_method1("empty", (tuple(voxels.size()), numpy::dtype::<T>(py), "F"))
    };
    let array = match out {
        Some(out) => checked::<T>("out", out, voxels)?,
        None => checked("out", &new()?, voxels)?,
    };
    let unfit = |cause: &dyn std::fmt::Display| invalid(format!("`out` cannot be filled: {cause}"));
    if !array.is_fortran_contiguous() {
        return Err(unfit(&"it must be made with order=\"F\", so that x runs fastest"));
    }
    let mut borrowed = array.try_readwrite().map_err(|error| unfit(&error))?;
    let values = borrowed.as_slice_mut().map_err(|error| unfit(&error))?;
    py.detach(|| fill(values))?;
    Ok(array.clone().into_any().unbind())
}

/// A read-only array over a page, which keeps `owner` alive.
///
/// # Safety
/// The values must neither move nor change for as long as `owner` lives.
pub unsafe fn borrowed<T: Element>(values: &[T; 4096], owner: &Bound<'_, PyAny>) -> Outcome<Value> {
    let view = ArrayView3::from_shape((16, 16, 16).f(), values)
        .map_err(|error| invalid(error.to_string()))?;
    // SAFETY: the caller's promise, and the array is made read-only before Python sees it.
    let array = unsafe { PyArray3::borrow_from_array(&view, owner.clone()) };
    array.call_method1("setflags", (false,))?;
    Ok(array.into_any().unbind())
}
