//! How `param2` says which way a node faces, and what a turn, a mirroring or another node makes of it.

use std::array;

use super::nodes::Node;
use crate::error::{Error, Result};
use crate::keys::Orientation;

type Direction = [i32; 3];

const EAST: Direction = [1, 0, 0];
const UP: Direction = [0, 1, 0];
const NORTH: Direction = [0, 0, 1];
/// By the value of `wallmounted`. The last two lie crosswise to the first two.
const WALLS: [Direction; 8] = [UP, [0, -1, 0], EAST, [-1, 0, 0], NORTH, [0, 0, -1], UP, [0, -1, 0]];
const CROSSWISE: u8 = 6;

#[derive(Clone, Copy, PartialEq)]
enum Facing {
    /// It has a level, a colour, or something of the game's own.
    None,
    /// Which way its top points, and four turns about that.
    Faces,
    Wall,
    /// Anticlockwise from above.
    Angle,
}

/// A `paramtype2`. The bits above those of the facing are a colour, and stay.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Param2 {
    name: &'static str,
    facing: Facing,
    mask: u8,
    /// The values within the mask that mean something.
    count: u8,
}

const KINDS: [(&str, Facing, u8, u8); 14] = [
    ("none", Facing::None, 0, 0),
    ("color", Facing::None, 0, 0),
    ("flowingliquid", Facing::None, 0, 0),
    ("glasslikeliquidlevel", Facing::None, 0, 0),
    ("leveled", Facing::None, 0, 0),
    ("meshoptions", Facing::None, 0, 0),
    ("facedir", Facing::Faces, 31, 24),
    ("colorfacedir", Facing::Faces, 31, 24),
    ("4dir", Facing::Faces, 3, 4),
    ("color4dir", Facing::Faces, 3, 4),
    ("wallmounted", Facing::Wall, 7, 8),
    ("colorwallmounted", Facing::Wall, 7, 8),
    ("degrotate", Facing::Angle, 255, 240),
    ("colordegrotate", Facing::Angle, 31, 24),
];

/// A new value for each.
pub(super) type Table = [u8; 256];

impl Param2 {
    pub fn named(name: &str) -> Option<Self> {
        let &(name, facing, mask, count) = KINDS.iter().find(|kind| kind.0 == name)?;
        Some(Self { name, facing, mask, count })
    }

    /// For a node of the kind `new` in this one's place: it faces the same way if it can. `None` if all stays.
    pub fn converted(self, new: Self) -> Option<Table> {
        let convert = |value: usize| {
            let facing = value as u8 & self.mask;
            match self.facing {
                _ if self.facing != new.facing || facing >= self.count => 0,
                Facing::Angle => {
                    (u32::from(facing) * u32::from(new.count) / u32::from(self.count)) as u8
                }
                _ => facing % new.count,
            }
        };
        (self != new).then(|| array::from_fn(convert))
    }
}

/// A mirroring that leaves a node's shape as it is. A node cannot be mirrored, but with this it can
/// be turned into its own mirror image.
#[derive(Clone, Copy)]
pub(super) struct Symmetry(fn(Direction) -> Direction);

impl Symmetry {
    pub fn named(name: &str) -> Option<Self> {
        Some(Self(match name {
            "x" => |[x, y, z]| [-x, y, z],
            "y" => |[x, y, z]| [x, -y, z],
            "z" => |[x, y, z]| [x, y, -z],
            "x=z" => |[x, y, z]| [z, y, x],
            "x=-z" => |[x, y, z]| [-z, y, -x],
            _ => return None,
        }))
    }
}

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
