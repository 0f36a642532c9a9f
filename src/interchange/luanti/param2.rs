//! How `param2` says which way a node faces, and what another node makes of it.

use std::array;

pub(super) type Direction = [i32; 3];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Facing {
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
    pub facing: Facing,
    pub mask: u8,
    /// The values within the mask that mean something.
    pub count: u8,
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
pub(super) struct Symmetry(pub fn(Direction) -> Direction);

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
