//! The objects that are stored with a block, such as dropped items and mobs. Each becomes a record.
#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

use super::bytes::{Input, write_count};
use crate::error::Result;
use crate::{Coord, Record, Scope};

pub(super) const SAVED_BY: &str = "luanti";
const MAGIC: &[u8] = b"obj\x01";
const LUA_ENTITY: u8 = 7;
const UNITS_PER_NODE: i64 = 10_000;
const UNITS_PER_BLOCK: i64 = 16 * UNITS_PER_NODE;

pub(super) struct Object {
    kind: u8,
    /// In the world.
    position: [i32; 3],
    data: Vec<u8>,
}

fn in_nodes(units: i64) -> f32 {
    (units as f64 / UNITS_PER_NODE as f64) as f32
}

impl Object {
    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.data.len()
    }

    pub fn read(input: &mut Input<'_>) -> Result<Self> {
        let kind = input.u8()?;
        let position = [input.u32()?, input.u32()?, input.u32()?].map(u32::cast_signed);
        Ok(Self { kind, position, data: input.string()?.into() })
    }

    pub fn write(&self, out: &mut Vec<u8>) -> Result<()> {
        out.push(self.kind);
        out.extend(self.position.iter().flat_map(|axis| axis.to_be_bytes()));
        write_count(out, self.data.len(), "an object's data").map(|()| out.extend(&self.data))
    }

    fn name(&self) -> String {
        let mut data = Input(self.data.get(1..).unwrap_or_default());
        let name = data.string().ok().and_then(|name| str::from_utf8(name).ok());
        let name = name
            .filter(|name| self.kind == LUA_ENTITY && name.len() <= crate::limits::MAX_KEY_BYTES);
        name.map_or_else(|| format!("object:{}", self.kind), String::from)
    }

    /// Most objects have no id, so the key is made of where it is stored.
    pub fn to_record(&self, scope: &Scope, at @ [x, y, z]: Coord, index: usize) -> Result<Record> {
        let key = format!("luanti:{x},{y},{z}:{index}@{}", scope.key());
        let mut record = Record::new(key.trim_end_matches('@'), self.name());
        (record.place, record.saved_by, record.state) =
            (scope.place(at)?, SAVED_BY.into(), MAGIC.into());
        self.write(&mut record.state)?;
        for ((within, world), block) in record.pose.position.iter_mut().zip(self.position).zip(at) {
            *within = in_nodes(i64::from(world) - i64::from(block) * UNITS_PER_BLOCK);
        }
        Ok(record)
    }

    /// At the record's place and pose. `None` if the record is not an object.
    pub fn of_record(record: &Record, at: Coord) -> Option<Self> {
        let mut object = Self::read(&mut Input(record.state.strip_prefix(MAGIC)?)).ok()?;
        for ((world, within), block) in object.position.iter_mut().zip(record.pose.position).zip(at)
        {
            let corner = i64::from(block) * UNITS_PER_BLOCK;
            if in_nodes(i64::from(*world) - corner) != within {
                let units = (f64::from(within) * UNITS_PER_NODE as f64).round() as i64;
                *world = corner.saturating_add(units).try_into().ok()?;
            }
        }
        Some(object)
    }
}
