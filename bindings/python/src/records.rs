//! Records, which Python holds as dataclasses.

use std::collections::BTreeMap;

use chunkvault::ids::SavedPlace;
use chunkvault::{Cargo, ElementId};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::failure::{Outcome, choose};
use crate::fields::Scope;
use crate::listing::Listing;
use crate::reader::Reader;
use crate::transaction::Transaction;
use crate::values::{Corners, Value, area_of, tuple, value};
use crate::writes::expecting;

#[derive(FromPyObject)]
struct Element {
    data: PyBackedBytes,
    name: Option<String>,
    id: Option<String>,
    derived: bool,
}

#[derive(FromPyObject)]
pub struct Record {
    key: String,
    kind: String,
    scope_key: String,
    container_id: String,
    part_id: String,
    carrier_key: String,
    position: [f32; 3],
    rotation: [f32; 4],
    velocity: [f32; 3],
    name: String,
    state: PyBackedBytes,
    lists: BTreeMap<String, Vec<Element>>,
    epoch: u32,
    prefab_id: i64,
    scene_id: i64,
    server_driven: bool,
    owned: bool,
    saved_by: String,
    version: u64,
}

impl Element {
    fn get(self) -> Outcome<chunkvault::Element> {
        let data = self.data.to_vec();
        let mut element = match (self.id, self.derived) {
            (Some(id), false) => chunkvault::Element::with_id(ElementId::parse_minted(&id)?, data),
            (None, false) => chunkvault::Element::new(data),
            (id, true) => {
                chunkvault::Element::derived(&id.or(self.name.clone()).unwrap_or_default(), data)
            }
        };
        element.name = self.name;
        Ok(element)
    }
}

impl Record {
    pub fn get(self) -> Outcome<chunkvault::Record> {
        let mut record = chunkvault::Record::new(self.key, self.kind);
        let place = SavedPlace {
            scope_key: &self.scope_key,
            container_id: &self.container_id,
            part_id: &self.part_id,
            carrier_key: &self.carrier_key,
        };
        record.place = place.into();
        (record.pose.position, record.pose.rotation, record.pose.velocity) =
            (self.position, self.rotation, self.velocity);
        (record.name, record.state, record.saved_by) =
            (self.name, self.state.to_vec(), self.saved_by);
        (record.epoch, record.prefab_id, record.scene_id) =
            (self.epoch, self.prefab_id, self.scene_id);
        (record.server_driven, record.owned) = (self.server_driven, self.owned);
        record.version = self.version;
        for (name, list) in self.lists {
            record.lists.insert(name, list.into_iter().map(Element::get).collect::<Outcome<_>>()?);
        }
        Ok(record)
    }
}

pub fn record_value(py: Python<'_>, record: chunkvault::Record) -> Outcome<Value> {
    let element_value = |element: &chunkvault::Element| {
        let (id, derived) = (
            element.id().map(ElementId::to_string),
            matches!(element.id(), Some(ElementId::Derived(_))),
        );
        value!(py, Element, element { data, name }, id = id, derived = derived)
    };
    let mut lists = BTreeMap::new();
    for (name, list) in &record.lists {
        lists.insert(name, list.iter().map(element_value).collect::<Outcome<Vec<_>>>()?);
    }
    let (place, pose) = (record.place.saved(), &record.pose);
    value!(
        py,
        Record,
        record {
            key,
            kind,
            name,
            state,
            epoch,
            prefab_id,
            scene_id,
            server_driven,
            owned,
            saved_by,
            version,
            saved_at
        },
        scope_key = place.scope_key,
        container_id = place.container_id,
        part_id = place.part_id,
        carrier_key = place.carrier_key,
        position = tuple(pose.position),
        velocity = tuple(pose.velocity),
        rotation = <(f32, f32, f32, f32)>::from(pose.rotation),
        lists = lists
    )
}

#[pymethods]
impl Reader {
    fn record(&self, py: Python<'_>, key: &str) -> Outcome<Option<Value>> {
        self.read(py, |now| now.record(key))?.map(|record| record_value(py, record)).transpose()
    }

    /// The records of the store, or of a scope.
    #[pyo3(signature = (scope = None))]
    fn records(&self, scope: Option<Scope>) -> Outcome<Listing> {
        let now = self.snapshot()?;
        Ok(Listing::of(
            scope.map_or_else(|| now.all_records(), |scope| now.records(&scope.0)),
            record_value,
        ))
    }

    /// The records in a box of chunks. Their cargo is not among them.
    fn records_in_area(&self, scope: Scope, area: Corners) -> Outcome<Listing> {
        Ok(Listing::of(
            self.snapshot()?.records_in_area(&scope.0, area_of(Some(area))),
            record_value,
        ))
    }

    /// A record's scope and its position there, if its chunk is known.
    #[allow(clippy::type_complexity, reason = "it is Python's tuple")]
    fn record_position(
        &self,
        py: Python<'_>,
        key: &str,
    ) -> Outcome<Option<(Scope, (f64, f64, f64))>> {
        Ok(self
            .read(py, |now| now.record_position(key))?
            .map(|(scope, at)| (Scope(scope), tuple(at))))
    }
}

#[pymethods]
impl Transaction {
    /// Returns the record as it was saved, with its version, its time and its elements' ids.
    fn save_record(&self, py: Python<'_>, record: Record) -> Outcome<Value> {
        let record = record.get()?;
        record_value(py, self.run(py, move |tx| tx.save_record(&record))?)
    }

    /// As save_record, for a record that must not exist. It passes a delete marker.
    fn create_record(&self, py: Python<'_>, record: Record) -> Outcome<Value> {
        let record = record.get()?;
        record_value(py, self.run(py, move |tx| tx.create_record(&record))?)
    }

    /// Moves a stored record to a position in a scope, changes nothing else of it, and returns it.
    fn set_record_position(
        &self,
        py: Python<'_>,
        key: String,
        scope: Scope,
        position: [f64; 3],
    ) -> Outcome<Value> {
        record_value(py, self.run(py, move |tx| tx.set_record_position(&key, &scope.0, position))?)
    }

    /// As save_record, at a position in a scope. A bare new Record stands for the stored one, if there is one.
    fn move_record(
        &self,
        py: Python<'_>,
        record: Record,
        scope: Scope,
        position: [f64; 3],
    ) -> Outcome<Value> {
        let record = record.get()?;
        record_value(py, self.run(py, move |tx| tx.move_record(&record, &scope.0, position))?)
    }

    /// Deletes a record, and keeps late saves of it out. Returns whether there was one.
    #[pyo3(signature = (key, epoch = 0, *, cargo = "refuse"))]
    fn delete_record(&self, py: Python<'_>, key: String, epoch: u32, cargo: &str) -> Outcome<bool> {
        let rules =
            [("refuse", Cargo::Refuse), ("delete", Cargo::Delete), ("set_down", Cargo::SetDown)];
        let cargo = choose("cargo", cargo, &rules)?;
        self.run(py, move |tx| tx.delete_record(&key, epoch, cargo))
    }

    /// Raises ConflictError unless the record has this version. None demands that it is absent.
    fn require_record(&self, py: Python<'_>, key: String, version: Option<u64>) -> Outcome {
        self.run(py, move |tx| tx.require_record(&key, expecting(version)))
    }
}
