//! The objects that are stored with a block, such as dropped items and mobs. Each becomes a record.
#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

use super::bytes::{Input, write_count};
use crate::error::{Error, Result};
use crate::interchange::games::motion::Motion;
use crate::keys::Orientation;
use crate::{Coord, Record, Scope};

pub(super) const SAVED_BY: &str = "luanti";
const MAGIC: &[u8] = b"obj\x01";
const LUA_ENTITY: u8 = 7;
const UNITS_PER_NODE: i64 = 10_000;
const UNITS_PER_BLOCK: i64 = 16 * UNITS_PER_NODE;
/// Angles are in thousandths of a degree.
const QUARTER_TURN: i64 = 90_000;

pub(super) struct Object {
    kind: u8,
    /// In the world.
    position: [i32; 3],
    data: Vec<u8>,
}

fn in_nodes(units: i64) -> f32 {
    (units as f64 / UNITS_PER_NODE as f64) as f32
}

fn start_of_key([x, y, z]: Coord) -> String {
    format!("luanti:{x},{y},{z}:")
}

pub(super) fn was_imported_in(record: &Record, at: Coord) -> bool {
    record.key.starts_with(&start_of_key(at))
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
    pub fn to_record(&self, scope: &Scope, at: Coord, index: usize) -> Result<Record> {
        let key = format!("{}{index}@{}", start_of_key(at), scope.key());
        let mut record = Record::new(key.trim_end_matches('@'), self.name());
        record.saved_by = SAVED_BY.into();
        self.store_in(&mut record, scope, at).map(|()| record)
    }

    /// Gives a record its place, its pose and its state.
    pub fn store_in(&self, record: &mut Record, scope: &Scope, at: Coord) -> Result<()> {
        record.place = scope.place(at)?;
        record.state = MAGIC.into();
        self.write(&mut record.state)?;
        for ((within, world), block) in record.pose.position.iter_mut().zip(self.position).zip(at) {
            *within = in_nodes(i64::from(world) - i64::from(block) * UNITS_PER_BLOCK);
        }
        Ok(())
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

    /// The node that it is in. A node's coordinate is that of its centre.
    pub fn node(&self) -> [i64; 3] {
        self.position.map(|axis| (i64::from(axis) + UNITS_PER_NODE / 2).div_euclid(UNITS_PER_NODE))
    }

    /// Takes it along with a copy. What the game keeps in its state is the game's, and stays as it is.
    pub fn carry(&mut self, motion: &Motion, new_id: Option<u128>) -> Result<()> {
        let units = UNITS_PER_NODE as f64;
        let moved = motion.feet(self.position.map(|axis| f64::from(axis) / units + 0.5));
        for (axis, moved) in self.position.iter_mut().zip(moved) {
            *axis = i32::try_from(((moved - 0.5) * units).round() as i64).map_err(|_| {
                Error::invalid(
                    "an object cannot be so far outside Luanti's world; copy it nearer to 0,0,0",
                )
            })?;
        }
        if self.kind == LUA_ENTITY {
            // An older one ends sooner, and what it lacks needs no change.
            _ = carry_entity(&mut self.data, motion.turn, new_id);
        }
        Ok(())
    }
}

/// After its name, its state and its health, an entity has its velocity and yaw; a second version; its
/// pitch and roll; and its GUID.
fn carry_entity(data: &mut [u8], turn: Orientation, new_id: Option<u128>) -> Option<()> {
    let mut input = Input(data);
    input.u8().ok().filter(|&version| version >= 1)?;
    input.string().and(input.long_string()).and(input.u16()).ok()?;
    let start = data.len() - input.0.len();
    let mut rest = data.get_mut(start..)?;
    let number = |bytes: &[u8; 4]| i64::from(i32::from_be_bytes(*bytes));
    let bytes = |number: i64| (number as i32).to_be_bytes();

    let [x, y, z, yaw] = rest.split_off_mut(..16)?.as_chunks_mut().0 else { return None };
    [*x, *y, *z] = turn.apply([number(x), number(y), number(z)]).map(bytes);
    let heading = turned_heading(turn);
    if let Some((start, sign)) = heading {
        *yaw = bytes((start + sign * number(yaw)).rem_euclid(4 * QUARTER_TURN));
    }
    let version = *rest.split_off_first_mut().filter(|version| **version >= 1)?;
    let [_pitch, roll] = rest.split_off_mut(..8)?.as_chunks_mut().0 else { return None };
    if let Some((_, -1)) = heading {
        *roll = bytes(-number(roll));
    }
    let id = new_id.filter(|_| version >= 2)?;
    *rest.first_chunk_mut()? = id.to_be_bytes();
    Some(())
}

/// What becomes of a yaw of 0, and whether the others count on from there or back. `None` if the copy
/// keeps every heading, or tips the box over: an entity stays upright.
fn turned_heading(turn: Orientation) -> Option<(i64, i64)> {
    // Anticlockwise from north.
    const HEADINGS: [[i32; 3]; 4] = [[0, 0, 1], [-1, 0, 0], [0, 0, -1], [1, 0, 0]];
    let quarters = |heading| (0..).zip(HEADINGS).find(|(_, own)| *own == turn.apply(heading));
    let (north, _) = quarters(HEADINGS[0])?;
    let (west, _) = quarters(HEADINGS[1])?;
    let sign = if west == (north + 1) % 4 { 1 } else { -1 };
    Some((north * QUARTER_TURN, sign)).filter(|&heading| heading != (0, 1))
}
