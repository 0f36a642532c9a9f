//! Turns and mirrors the blocks from before 1.13, each of which has its own way to use four bits of data.

use super::compass::{Compass, cannot_tilt};
use super::turning::turned_value;
use crate::error::{Error, Result};

/// The game's own ids end here.
const LAST_ID: u32 = 255;

/// The bits of the data that hold a direction, the property that they became in 1.13, and its value
/// for each of theirs. An empty one is no direction.
type Meaning = (u32, &'static str, &'static [&'static str]);

#[rustfmt::skip]
const RAILS: &[&str] = &[
    "north_south", "east_west", "ascending_east", "ascending_west", "ascending_north", "ascending_south",
    "south_east", "south_west", "north_west", "north_east",
];

#[rustfmt::skip]
fn meaning(id: u32, data: u32) -> Option<Meaning> {
    Some(match id {
        // Stairs.
        53 | 67 | 108 | 109 | 114 | 128 | 134..=136 | 156 | 163 | 164 | 180 | 203 =>
            (3, "facing", &["east", "west", "south", "north"]),
        // Dispensers, pistons, chests, furnaces, ladders, what hangs on walls, and the like.
        23 | 29 | 33 | 34 | 36 | 54 | 61 | 62 | 65 | 68 | 130 | 137 | 144 | 146 | 154 | 158 | 177 | 198 | 210 | 211 | 218..=234 =>
            (7, "facing", &["", "", "north", "south", "west", "east"]),
        // Beds, pumpkins, repeaters, gates, anvils, glazed terracotta, and the like.
        26 | 86 | 91 | 93 | 94 | 107 | 120 | 127 | 131 | 145 | 149 | 150 | 183..=187 | 235..=250 =>
            (3, "facing", &["south", "west", "north", "east"]),
        // Levers on a floor and on a ceiling.
        69 if matches!(data & 7, 5 | 6) => (7, "axis", &["", "", "", "", "", "z", "x"]),
        69 if matches!(data & 7, 0 | 7) => (7, "axis", &["x", "", "", "", "", "", "", "z"]),
        // Torches, the other levers, and buttons.
        50 | 69 | 75..=77 | 143 => (7, "facing", &["", "east", "west", "south", "north"]),
        // A door's upper half has its hinge, and the lower its facing.
        64 | 71 | 193..=197 if data & 8 != 0 => (1, "hinge", &["left", "right"]),
        64 | 71 | 193..=197 => (3, "facing", &["east", "south", "west", "north"]),
        // Trapdoors.
        96 | 167 => (3, "facing", &["north", "south", "west", "east"]),
        // Logs and other pillars, that of quartz, and portals.
        17 | 162 | 170 | 202 | 216 => (12, "axis", &["", "x", "z"]),
        155 => (7, "axis", &["", "", "", "x", "z"]),
        90 => (3, "axis", &["", "x", "z"]),
        66 => (15, "shape", RAILS),
        27 | 28 | 157 => (7, "shape", &RAILS[..6]),
        // The caps of huge mushrooms.
        99 | 100 => (15, "shape", &["", "north_west", "north", "north_east", "west", "", "east", "south_west", "south", "south_east"]),
        _ => return None,
    })
}

/// Returns the new data.
pub(super) fn turned([id, data]: [u32; 2], compass: Compass) -> Result<u32> {
    const SIGN: u32 = 63;
    const VINE: u32 = 106;
    const BANNER: u32 = 176;
    if id > LAST_ID {
        return Err(Error::invalid(
            "it is a mod's block, and how that keeps its facing is not known; replace it, or copy without a turn",
        ));
    }
    let meaning = meaning(id, data);
    let is_slab = matches!(id, 44 | 126 | 182 | 205);
    let has_a_way_up = meaning.is_some() || is_slab || matches!(id, SIGN | VINE | BANNER);
    if has_a_way_up && compass.direction("up") != Some("up") {
        return Err(cannot_tilt());
    }
    if matches!(id, SIGN | BANNER) {
        return Ok(data & !15 | compass.angle((data & 15).cast_signed(), 16)?.cast_unsigned());
    }
    if id == VINE {
        // A bit for each side, clockwise from the south.
        let mut sides = (0..4).filter(|side| data >> side & 1 == 1);
        return sides.try_fold(data & !15, |all, side| Ok(all | 1 << compass.angle(side, 4)?));
    }
    let Some((mask, key, values)) = meaning else { return Ok(data) };
    let shift = mask.trailing_zeros();
    let value = values.get(((data & mask) >> shift) as usize).filter(|value| !value.is_empty());
    let Some(value) = value else { return Ok(data) };
    let value = turned_value(key, value, compass)?;
    let found = (0..).zip(values).find(|(_, own)| **own == value);
    Ok(found.map_or(data, |(index, _)| data & !mask | index << shift))
}
