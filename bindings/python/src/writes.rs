//! What a transaction does with voxels, chunks and scopes.

use chunkvault::{ChannelKind, Coord, Expect, Leave, Page, TypeInfo};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::arrays::{copied, copied_flags, one_chunk};
use crate::failure::{Outcome, invalid};
use crate::fields::{Channel, Field, Scope, all_narrowed, narrowed, with_field};
use crate::reader::Snapshot;
use crate::shapes::Brush;
use crate::transaction::Transaction;
use crate::values::voxel_of;

pub fn expecting(number: Option<u64>) -> Expect {
    number.map_or(Expect::Absent, Expect::At)
}

fn page_of(given: &Bound<'_, PyAny>) -> Outcome<Page> {
    let types = copied("types", given, one_chunk())?;
    Ok(Page::from_types(types.first_chunk().ok_or_else(|| invalid("a page has 4,096 types"))?))
}

#[pymethods]
impl Transaction {
    /// The store with this transaction's writes so far.
    fn snapshot(&self, py: Python<'_>) -> Outcome<Py<Snapshot>> {
        Snapshot::new(py, self.run(py, |tx| Ok(tx.snapshot()))?)
    }

    /// The scope with this key, made if need be.
    fn scope(&self, py: Python<'_>, key: String) -> Outcome<Scope> {
        self.run(py, move |tx| tx.scope(&key)).map(Scope)
    }

    /// Drops a scope with its chunks and records, for good. Records that stand nowhere, such as players who
    /// logged out there, must be moved to another scope or be deleted expressly.
    #[pyo3(signature = (scope, *, move_unplaced = None, delete_unplaced = false))]
    fn drop_scope(
        &self,
        py: Python<'_>,
        scope: Scope,
        move_unplaced: Option<Scope>,
        delete_unplaced: bool,
    ) -> Outcome {
        use chunkvault::scopes::Unplaced;
        if delete_unplaced && move_unplaced.is_some() {
            let cause = "unplaced records are either moved or deleted";
            return Err(pyo3::exceptions::PyValueError::new_err(cause).into());
        }
        let otherwise = if delete_unplaced { Unplaced::Delete } else { Unplaced::Refuse };
        self.run(py, move |tx| {
            tx.drop_scope_with(
                &scope.0,
                move_unplaced.as_ref().map_or(otherwise, |to| Unplaced::MoveTo(&to.0)),
            )
        })
    }

    /// Gives every voxel under a brush one value, and returns how many changed.
    fn fill(&self, py: Python<'_>, field: Field, brush: Brush, value: u32) -> Outcome<u64> {
        with_field!(field, |own| {
            let value = narrowed(value)?;
            self.run(py, move |tx| tx.fill(&own, brush.brush, value))
        })
    }

    /// As fill, but only where a voxel has one of the old values. What a generator is still to fill has
    /// none yet, and is listed in `skipped`.
    fn replace(
        &self,
        py: Python<'_>,
        field: Field,
        brush: Brush,
        old: Vec<u32>,
        new: u32,
    ) -> Outcome<u64> {
        with_field!(field, |own| {
            let (old, new) = (all_narrowed(old)?, narrowed(new)?);
            self.run(py, move |tx| tx.replace(&own, brush.brush, &old, new))
        })
    }

    /// As fill, with an array that is indexed [x, y, z]. `leave` is a value that is not written, such as
    /// the air around a tree, or an array of bool that is true for the voxels that stay.
    #[pyo3(signature = (field, brush, values, *, leave = None))]
    fn write_box(
        &self,
        py: Python<'_>,
        field: Field,
        brush: Brush,
        values: &Bound<'_, PyAny>,
        leave: Option<&Bound<'_, PyAny>>,
    ) -> Outcome<u64> {
        let (mask, left) = match leave {
            Some(mask) if mask.is_instance_of::<numpy::PyUntypedArray>() => {
                (Some(copied_flags("leave", mask, brush.frame)?), None)
            }
            value => (None, value.map(|value| value.extract::<u32>()).transpose()?),
        };
        with_field!(field, |own| {
            let (values, left) =
                (copied("values", values, brush.frame)?, left.map(narrowed).transpose()?);
            self.run(py, move |tx| {
                let leave = mask.as_deref().map(Leave::Masked).or(left.map(Leave::Value));
                tx.write_box(&own, brush.brush, &values, leave.unwrap_or(Leave::Nothing))
            })
        })
    }

    /// Replaces a chunk's page with a 16 x 16 x 16 array of uint16, and removes its overrides.
    fn put_page(
        &self,
        py: Python<'_>,
        scope: Scope,
        at: Coord,
        types: &Bound<'_, PyAny>,
    ) -> Outcome {
        let page = page_of(types)?;
        self.run(py, move |tx| tx.put_page(&scope.0, at, page))
    }

    /// As put_page, but only where the cell is not generated yet, and keeps the voxels that reached in.
    /// Returns whether it did.
    fn generate_page(
        &self,
        py: Python<'_>,
        scope: Scope,
        at: Coord,
        types: &Bound<'_, PyAny>,
    ) -> Outcome<bool> {
        let page = page_of(types)?;
        self.run(py, move |tx| tx.generate_page(&scope.0, at, page))
    }

    /// Says whether a generator will fill the scope's empty land. The first generate_page says so by itself.
    fn set_has_generator(&self, py: Python<'_>, scope: Scope, has_generator: bool) -> Outcome {
        self.run(py, move |tx| tx.set_has_generator(&scope.0, has_generator))
    }

    /// Sets the override at a world coordinate.
    #[pyo3(signature = (scope, at, voxel_type, state = None))]
    fn set_voxel(
        &self,
        py: Python<'_>,
        scope: Scope,
        at: [i64; 3],
        voxel_type: u16,
        state: Option<PyBackedBytes>,
    ) -> Outcome {
        let voxel = voxel_of(voxel_type, state);
        self.run(py, move |tx| tx.set_voxel(&scope.0, at, voxel))
    }

    /// Sets a chunk's state, or with None clears it.
    fn set_chunk_state(
        &self,
        py: Python<'_>,
        scope: Scope,
        at: Coord,
        state: Option<PyBackedBytes>,
    ) -> Outcome {
        self.run(py, move |tx| tx.set_chunk_state(&scope.0, at, state.as_deref()))
    }

    /// Returns whether there was one.
    fn delete_chunk(&self, py: Python<'_>, scope: Scope, at: Coord) -> Outcome<bool> {
        self.run(py, move |tx| tx.delete_chunk(&scope.0, at))
    }

    /// Raises ConflictError unless the chunk is at this revision. None demands that it is absent.
    fn require(&self, py: Python<'_>, scope: Scope, at: Coord, revision: Option<u64>) -> Outcome {
        self.run(py, move |tx| tx.require(&scope.0, at, expecting(revision)))
    }

    /// Sets an entry of a scope's palette, or with no name removes it.
    #[pyo3(signature = (scope, voxel_type, name, colour = None))]
    fn set_type(
        &self,
        py: Python<'_>,
        scope: Scope,
        voxel_type: u16,
        name: Option<String>,
        colour: Option<[u8; 4]>,
    ) -> Outcome {
        let info = name.map(|name| TypeInfo::new(name, colour));
        self.run(py, move |tx| tx.set_type(&scope.0, voxel_type, info.as_ref()))
    }

    /// Sets a setting, or with None removes it.
    fn set_setting(
        &self,
        py: Python<'_>,
        scope: Scope,
        name: String,
        value: Option<PyBackedBytes>,
    ) -> Outcome {
        self.run(py, move |tx| tx.set_setting(&scope.0, &name, value.as_deref()))
    }

    /// Declares a channel of 8, 16 or 32 bits a voxel. Doing so again in the same way changes nothing.
    #[pyo3(signature = (scope, name, bits, *, derived = false, default = 0))]
    fn declare_channel(
        &self,
        py: Python<'_>,
        scope: Scope,
        name: String,
        bits: u8,
        derived: bool,
        default: u32,
    ) -> Outcome<Channel> {
        let kind = if derived { ChannelKind::Derived } else { ChannelKind::Authored };
        macro_rules! declare {
            ($width:ident) => {{
                let default = narrowed(default)?;
                Channel::new(
                    self.run(py, move |tx| tx.declare_channel(&scope.0, &name, kind, default))?,
                    Field::$width,
                )
            }};
        }
        Ok(match bits {
            8 => declare!(Bits8),
            16 => declare!(Bits16),
            32 => declare!(Bits32),
            _ => {
                return Err(invalid(format!("a channel has 8, 16 or 32 bits a voxel, not {bits}")));
            }
        })
    }
}
