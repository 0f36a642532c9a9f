//! Minecraft's directions, and what a turn makes of them.

use crate::error::{Error, Result};
use crate::keys::Orientation;

/// In the order of the game's numbers for them.
const DIRECTIONS: [(&str, [i32; 3]); 6] = [
    ("down", [0, -1, 0]),
    ("up", [0, 1, 0]),
    ("north", [0, 0, -1]),
    ("south", [0, 0, 1]),
    ("west", [-1, 0, 0]),
    ("east", [1, 0, 0]),
];

/// Clockwise from above, as the game counts yaw and a sign's rotation.
pub(super) const FROM_SOUTH: [&str; 4] = ["south", "west", "north", "east"];

#[derive(Clone, Copy)]
pub(super) struct Compass(pub Orientation);

impl Compass {
    /// `None` if the word is no direction.
    pub fn direction(self, word: &str) -> Option<&'static str> {
        let (_, vector) = DIRECTIONS.iter().find(|(name, _)| *name == word)?;
        let turned = self.0.apply(*vector);
        DIRECTIONS.iter().find(|(_, vector)| *vector == turned).map(|(name, _)| *name)
    }

    /// One of the six, by its number.
    pub fn numbered(self, number: i64) -> Option<i64> {
        let turned = self.direction(DIRECTIONS.get(usize::try_from(number).ok()?)?.0)?;
        (0..).zip(DIRECTIONS).find(|(_, (name, _))| *name == turned).map(|(number, _)| number)
    }

    pub fn is_upside_down(self) -> bool {
        self.direction("up") == Some("down")
    }

    /// Whether what was upright now lies on its side.
    pub fn is_tilted(self) -> bool {
        !matches!(self.direction("up"), Some("up" | "down"))
    }

    /// Whether left and right change places, as seen from above.
    pub fn swaps_hands(self) -> bool {
        self.0.is_mirrored() != self.is_upside_down()
    }

    /// The quarters from south, clockwise, to where south is turned.
    fn quarters(self) -> Result<i32> {
        let south = self.direction("south").filter(|_| !self.is_tilted());
        let quarters = (0..).zip(FROM_SOUTH).find(|(_, name)| Some(*name) == south);
        quarters.map(|(quarters, _)| quarters).ok_or_else(cannot_tilt)
    }

    /// An angle from south, in units of which `steps` make a circle.
    pub fn angle(self, angle: i32, steps: i32) -> Result<i32> {
        let angle = angle.rem_euclid(steps);
        let angle = if self.swaps_hands() { -angle } else { angle };
        Ok((self.quarters()? * steps / 4 + angle).rem_euclid(steps))
    }

    /// In degrees. An entity stays upright, so a tilt leaves it as it is.
    pub fn yaw(self, yaw: f32) -> f32 {
        let turned = match (self.quarters(), self.swaps_hands()) {
            (Err(_), _) | (Ok(0), false) => return yaw,
            (Ok(quarters), false) => f64::from(quarters * 90) + f64::from(yaw),
            (Ok(quarters), true) => f64::from(quarters * 90) - f64::from(yaw),
        };
        ((turned + 180.0).rem_euclid(360.0) - 180.0) as f32
    }
}

pub(super) fn cannot_tilt() -> Error {
    Error::invalid(
        "Minecraft cannot have it that way up; turn the copy about y, or replace it first",
    )
}
