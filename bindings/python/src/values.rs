//! Plain values, to and from the dataclasses of the Python half.

use std::borrow::Cow;

use chunkvault::chunks::Origin;
use chunkvault::{Area, Coord};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::failure::{Outcome, choose};

pub type Value = Py<PyAny>;

/// Makes a dataclass. Its fields are those named of a Rust struct, and then those given one by one.
macro_rules! value {
    ($py:expr, $class:ident, $from:ident { $($field:ident),* } $(, $name:ident = $given:expr)*) => {
        value!($py, $class $(, $field = &$from.$field)* $(, $name = $given)*)
    };
    ($py:expr, $class:ident $(, $name:ident = $given:expr)*) => {{
        let fields = pyo3::types::PyDict::new($py);
        $(fields.set_item(stringify!($name), $given)?;)*
        $crate::values::make(stringify!($class), &fields)
    }};
}
pub(crate) use value;

pub fn make(class: &str, fields: &Bound<'_, pyo3::types::PyDict>) -> Outcome<Value> {
    Ok(fields.py().import("chunkvault._values")?.call_method(class, (), Some(fields))?.unbind())
}

/// An array would become a list.
pub fn tuple<T>(axes: [T; 3]) -> (T, T, T) {
    axes.into()
}

pub fn texts<T: ToString>(items: &[T]) -> Vec<String> {
    items.iter().map(T::to_string).collect()
}

pub fn bytes(given: Option<impl AsRef<[u8]>>) -> Option<Cow<'static, [u8]>> {
    given.map(|given| given.as_ref().to_vec().into())
}

/// Two corners, in chunks.
pub type Corners = [Coord; 2];

pub fn area_of(corners: Option<Corners>) -> Area {
    corners.map_or(Area::ALL, |[corner, opposite]| Area::new(corner, opposite))
}

const ORIGINS: [(&str, Origin); 3] =
    [("edited", Origin::Edited), ("generated", Origin::Generated), ("imported", Origin::Imported)];

pub fn origin_of(word: &str) -> Outcome<Origin> {
    choose("origin", word, &ORIGINS)
}

pub fn word_for(origin: Origin) -> &'static str {
    ORIGINS.iter().find(|(_, own)| *own == origin).map_or("edited", |(word, _)| word)
}

#[derive(FromPyObject)]
pub struct Intent {
    actor: Option<u64>,
    cause: Option<String>,
    origin: String,
    recorded: Option<bool>,
}

pub fn intent_of(given: Option<Intent>) -> Outcome<chunkvault::Intent> {
    let Some(given) = given else { return Ok(chunkvault::Intent::edit()) };
    let intent = match origin_of(&given.origin)? {
        Origin::Generated => chunkvault::Intent::generated(),
        Origin::Imported => chunkvault::Intent::imported(),
        _ => chunkvault::Intent::edit(),
    };
    let intent =
        given.recorded.into_iter().fold(intent.actor(given.actor), chunkvault::Intent::recorded);
    Ok(given.cause.into_iter().fold(intent, chunkvault::Intent::cause))
}

pub fn voxel_value(py: Python<'_>, voxel: Option<&chunkvault::Voxel>) -> Outcome<Option<Value>> {
    let Some(voxel) = voxel else { return Ok(None) };
    value!(py, Voxel, voxel_type = voxel.voxel_type(), state = voxel.state()).map(Some)
}

pub fn voxel_of(voxel_type: u16, state: Option<PyBackedBytes>) -> chunkvault::Voxel {
    state.map_or(voxel_type.into(), |state| chunkvault::Voxel::with_state(voxel_type, state))
}
