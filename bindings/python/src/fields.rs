//! Scopes and channels: what a box is read from or written to.

use chunkvault::ChannelKind;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::failure::{Outcome, invalid};

/// A world, a dimension or a ship in a store. As a field, it stands for its voxel types.
#[pyclass(frozen, from_py_object, module = "chunkvault")]
#[derive(Clone)]
pub struct Scope(pub chunkvault::Scope);

#[pymethods]
impl Scope {
    #[getter]
    fn key(&self) -> &str {
        self.0.key()
    }

    fn __repr__(&self) -> String {
        format!("<Scope \"{}\">", self.key())
    }
}

/// A further value for each voxel of a scope, such as light.
#[pyclass(frozen, module = "chunkvault")]
pub struct Channel {
    field: Field,
    info: chunkvault::channels::ChannelInfo,
}

impl Channel {
    pub fn new<T: chunkvault::channels::Sample>(
        own: chunkvault::Channel<T>,
        wrap: fn(chunkvault::Channel<T>) -> Field,
    ) -> Self {
        Self { info: own.info().clone(), field: wrap(own) }
    }
}

#[pymethods]
impl Channel {
    #[getter]
    fn name(&self) -> &str {
        &self.info.name
    }

    #[getter]
    fn bits(&self) -> u8 {
        self.info.bits
    }

    #[getter]
    fn default(&self) -> u32 {
        self.info.default
    }

    /// A derived channel stays out of history.
    #[getter]
    fn derived(&self) -> bool {
        self.info.kind == ChannelKind::Derived
    }

    fn __repr__(&self) -> String {
        format!("<Channel \"{}\" of {} bits>", self.name(), self.bits())
    }
}

#[derive(Clone)]
pub enum Field {
    Types(chunkvault::Scope),
    Bits8(chunkvault::Channel<u8>),
    Bits16(chunkvault::Channel<u16>),
    Bits32(chunkvault::Channel<u32>),
}

impl Field {
    pub fn scope(&self) -> &chunkvault::Scope {
        match self {
            Self::Types(scope) => scope,
            Self::Bits8(channel) => channel.scope(),
            Self::Bits16(channel) => channel.scope(),
            Self::Bits32(channel) => channel.scope(),
        }
    }
}

impl FromPyObject<'_, '_> for Field {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        match (given.cast::<Scope>(), given.cast::<Channel>()) {
            (Ok(scope), _) => Ok(Self::Types(scope.get().0.clone())),
            (_, Ok(channel)) => Ok(channel.get().field.clone()),
            _ => Err(PyTypeError::new_err(format!(
                "a field is a Scope or a Channel, not {}",
                given.get_type().name()?
            ))),
        }
    }
}

/// Runs the same code for types and for a channel of any width.
macro_rules! with_field {
    ($any:expr, |$field:ident| $work:expr) => {
        match $any {
            Field::Types($field) => $work,
            Field::Bits8($field) => $work,
            Field::Bits16($field) => $work,
            Field::Bits32($field) => $work,
        }
    };
}
pub(crate) use with_field;

pub fn narrowed<T: TryFrom<u32>>(value: u32) -> Outcome<T> {
    let bits = 8 * size_of::<T>();
    T::try_from(value).map_err(|_| invalid(format!("{value} does not fit the field's {bits} bits")))
}

pub fn all_narrowed<T: TryFrom<u32>>(values: Vec<u32>) -> Outcome<Vec<T>> {
    values.into_iter().map(narrowed).collect()
}
