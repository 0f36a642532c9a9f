//! The reads that a store and a snapshot share.

use std::borrow::Cow;
use std::collections::BTreeMap;

use chunkvault::boxes::Gaps;
use chunkvault::{Cell, Coord};
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::arrays::filled;
use crate::chunk::Chunk;
use crate::failure::{Outcome, closed};
use crate::fields::{Channel, Field, Scope, with_field};
use crate::listing::Listing;
use crate::shapes::VoxelBox;
use crate::values::{Corners, Value, area_of, bytes, tuple, value, voxel_value};

/// What both a Store and a Snapshot can read. A Store reads its latest commit.
#[pyclass(frozen, subclass, module = "chunkvault")]
pub struct Reader(pub Source);

pub enum Source {
    Latest(chunkvault::Store),
    Fixed(Mutex<Option<chunkvault::Snapshot>>),
}

impl Reader {
    pub fn snapshot(&self) -> Outcome<chunkvault::Snapshot> {
        match &self.0 {
            Source::Latest(store) => Ok(store.snapshot()?),
            Source::Fixed(snapshot) => {
                let snapshot = snapshot.lock().clone();
                snapshot.ok_or_else(|| closed("snapshot"))
            }
        }
    }

    pub fn read<T: Send>(
        &self,
        py: Python<'_>,
        read: impl FnOnce(&chunkvault::Snapshot) -> chunkvault::Result<T> + Send,
    ) -> Outcome<T> {
        let snapshot = self.snapshot()?;
        Ok(py.detach(|| read(&snapshot))?)
    }
}

#[pymethods]
impl Reader {
    #[getter]
    fn revision(&self) -> Outcome<u64> {
        Ok(self.snapshot()?.revision())
    }

    /// Every scope and hosted grid.
    fn scopes(&self) -> Outcome<Listing> {
        Ok(Listing::of(self.snapshot()?.scopes(), |py, scope| {
            Ok(Py::new(py, Scope(scope))?.into_any())
        }))
    }

    fn find_scope(&self, py: Python<'_>, key: &str) -> Outcome<Option<Scope>> {
        Ok(self.read(py, |now| now.find_scope(key))?.map(Scope))
    }

    fn scope_info(&self, py: Python<'_>, scope: Scope) -> Outcome<Value> {
        let info = self.read(py, |now| now.scope_info(&scope.0))?;
        value!(py, ScopeInfo, info { chunks, records, instances, sealed, partial, has_generator })
    }

    /// The name and colour of each type that has them.
    fn palette(&self, py: Python<'_>, scope: Scope) -> Outcome<BTreeMap<u16, Value>> {
        let entry = |(voxel_type, info): (u16, chunkvault::TypeInfo)| {
            let colour = info.colour.map(<(u8, u8, u8, u8)>::from);
            Ok((voxel_type, value!(py, TypeInfo, info { name }, colour = colour)?))
        };
        self.read(py, |now| now.palette(&scope.0))?.into_iter().map(entry).collect()
    }

    fn settings(&self, py: Python<'_>, scope: Scope) -> Outcome<BTreeMap<String, Vec<u8>>> {
        let all = self.read(py, |now| now.settings(&scope.0))?;
        Ok(all.into_iter().map(|(name, value)| (name, value.to_vec())).collect())
    }

    /// A scope's channels, by name.
    fn channels(&self, py: Python<'_>, scope: Scope) -> Outcome<BTreeMap<String, Channel>> {
        self.read(py, |now| {
            let open = |info: chunkvault::channels::ChannelInfo| {
                let channel = match info.bits {
                    8 => Channel::new(now.channel(&scope.0, &info.name)?, Field::Bits8),
                    16 => Channel::new(now.channel(&scope.0, &info.name)?, Field::Bits16),
                    _ => Channel::new(now.channel(&scope.0, &info.name)?, Field::Bits32),
                };
                Ok((info.name, channel))
            };
            now.channels(&scope.0)?.into_iter().map(open).collect()
        })
    }

    /// Whether the cell at a chunk coordinate is "unknown" to a partial scope, "ungenerated" or "generated".
    fn cell(&self, py: Python<'_>, scope: Scope, at: Coord) -> Outcome<&'static str> {
        Ok(match self.read(py, |now| now.cell(&scope.0, at))? {
            Cell::Unknown => "unknown",
            Cell::Ungenerated => "ungenerated",
            Cell::Generated => "generated",
        })
    }

    fn chunk(&self, py: Python<'_>, scope: Scope, at: Coord) -> Outcome<Option<Chunk>> {
        Ok(self.read(py, |now| now.chunk(&scope.0, at))?.map(Chunk))
    }

    /// The chunks between two corners, or all, in storage order.
    #[pyo3(signature = (scope, area = None))]
    fn chunks(&self, scope: Scope, area: Option<Corners>) -> Outcome<Listing> {
        let chunks = self.snapshot()?.chunks(&scope.0, area_of(area));
        Ok(Listing::of(chunks, |py, chunk| Ok(Py::new(py, Chunk(chunk))?.into_any())))
    }

    fn chunk_state(
        &self,
        py: Python<'_>,
        scope: Scope,
        at: Coord,
    ) -> Outcome<Option<Cow<'static, [u8]>>> {
        Ok(bytes(self.read(py, |now| now.chunk_state(&scope.0, at))?))
    }

    /// The voxel at a world coordinate, with its state. None in a cell that is not generated, where
    /// nothing was written.
    fn voxel(&self, py: Python<'_>, scope: Scope, at: [i64; 3]) -> Outcome<Option<Value>> {
        voxel_value(py, self.read(py, |now| now.voxel(&scope.0, at))?.as_ref())
    }

    /// A box as an array that is indexed [x, y, z], with the overrides applied. The cells that are not
    /// generated are appended to the list `gaps`; what is not written there reads as 0, or as the channel's
    /// default. `out` is filled in place of a new array, and needs order="F".
    #[pyo3(signature = (field, voxels, *, out = None, gaps = None))]
    fn read_box(
        &self,
        py: Python<'_>,
        field: Field,
        voxels: &VoxelBox,
        out: Option<&Bound<'_, PyAny>>,
        gaps: Option<&Bound<'_, PyList>>,
    ) -> Outcome<Value> {
        let (now, mut found) = (self.snapshot()?, Gaps::default());
        let array = with_field!(field, |own| filled(py, voxels.0, out, |out| {
            found = now.read_box(&own, voxels.0, out)?;
            Ok(())
        }))?;
        if let Some(gaps) = gaps {
            found.absent().iter().try_for_each(|&at| gaps.append(tuple(at)))?;
        }
        Ok(array)
    }
}

/// The whole store at one revision. Close it soon: the file cannot reuse the space that it reads.
#[pyclass(frozen, extends = Reader, module = "chunkvault")]
pub struct Snapshot;

impl Snapshot {
    pub fn new(py: Python<'_>, snapshot: chunkvault::Snapshot) -> Outcome<Py<Self>> {
        let reader = Reader(Source::Fixed(Some(snapshot).into()));
        Ok(Py::new(py, PyClassInitializer::from(reader).add_subclass(Self))?)
    }
}

#[pymethods]
impl Snapshot {
    fn close(own: &Bound<'_, Self>) {
        if let Source::Fixed(snapshot) = &own.as_super().get().0 {
            *snapshot.lock() = None;
        }
    }

    fn __enter__(own: Py<Self>) -> Py<Self> {
        own
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(own: &Bound<'_, Self>, _exception: Value) {
        Self::close(own);
    }
}
