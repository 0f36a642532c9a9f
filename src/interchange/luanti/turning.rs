//! What a turn or a mirroring makes of a node's `param2`.

use std::array;

use super::nodes::Node;
use super::param2::{Direction, Facing, Param2, Symmetry, Table};
use crate::error::{Error, Result};
use crate::keys::Orientation;

const EAST: Direction = [1, 0, 0];

const UP: Direction = [0, 1, 0];

const NORTH: Direction = [0, 0, 1];

/// By the value of `wallmounted`. The last two lie crosswise to the first two.
const WALLS: [Direction; 8] = [UP, [0, -1, 0], EAST, [-1, 0, 0], NORTH, [0, 0, -1], UP, [0, -1, 0]];

const CROSSWISE: u8 = 6;

/// Where a direction of a node's own points in the world.
fn faced(facedir: u8, direction: Direction) -> Direction {
    let [x, y, z] = (0..facedir % 4).fold(direction, |[x, y, z], _| [z, y, -x]);
    match facedir / 4 {
        0 => [x, y, z],
        1 => [x, -z, y],
        2 => [x, z, -y],
        3 => [y, -x, z],
        4 => [-y, x, z],
        _ => [-x, -y, z],
    }
}

/// What a copy makes of each `facedir`.
fn turned_faces(node: &Node, turn: Orientation) -> Result<[u8; 24]> {
    let Symmetry(flip) = match node.symmetry {
        _ if !turn.is_mirrored() => Symmetry(|direction| direction),
        Some(symmetry) => symmetry,
        None => {
            return Err(Error::invalid(
                "its shape has no mirror image; replace it first, or give it a `mirror=` in the list of nodes",
            ));
        }
    };
    let faces: [u8; 24] = array::from_fn(|old| {
        let wanted = [UP, NORTH].map(|own| turn.apply(faced(old as u8, flip(own))));
        (0..24).find(|&new| [UP, NORTH].map(|own| faced(new, own)) == wanted).unwrap_or_default()
    });
    let only_stands = node.is_door || node.param2.facing == Facing::Angle || node.param2.count == 4;
    if only_stands && faces[0] >= 4 {
        return Err(Error::invalid(
            "it can only stand upright; turn it about y, or mirror it along x or z",
        ));
    }
    Ok(faces)
}

fn turned_wall(node: &Node, turn: Orientation, old: u8) -> u8 {
    let wall = WALLS[usize::from(old)];
    let new = WALLS.iter().position(|&other| other == turn.apply(wall)).unwrap_or_default() as u8;
    let stays_vertical = new < 2 && wall[1] != 0;
    let is_turned_across = node.turns_when_vertical && turn.apply(EAST)[0] == 0;
    if stays_vertical && (old >= CROSSWISE) != is_turned_across { new + CROSSWISE } else { new }
}

/// `None` for a node that faces no way. A value that means nothing stays.
pub(super) fn turned(node: &Node, turn: Orientation) -> Result<Option<Table>> {
    let Param2 { facing, mask, count, .. } = node.param2;
    let facings: Vec<u8> = match facing {
        Facing::None => return Ok(None),
        Facing::Faces => turned_faces(node, turn)?[..count.into()].into(),
        Facing::Wall => (0..count).map(|old| turned_wall(node, turn, old)).collect(),
        Facing::Angle => {
            let faces = turned_faces(node, turn)?;
            let circle = i32::from(count);
            // A `facedir` counts clockwise.
            let start = -i32::from(faces[0]) * circle / 4;
            let sign = if faces[1] == (faces[0] + 1) % 4 { 1 } else { -1 };
            (0..circle).map(|old| (start + sign * old).rem_euclid(circle) as u8).collect()
        }
    };
    Ok(Some(array::from_fn(|old| {
        let old = old as u8;
        facings.get(usize::from(old & mask)).map_or(old, |new| old & !mask | new)
    })))
}
