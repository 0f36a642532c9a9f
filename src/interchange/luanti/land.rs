//! Where a world ends, and how the engine generates it.

use std::array;
use std::ops::RangeInclusive;

use super::block::Header;
use super::stored_files::{GENERATOR_FILE, value_in};
use crate::error::{Error, Result};
use crate::{Area, Chunk, Coord, Scope, Snapshot};

/// The blocks that the engine loads. The world ends at ±31,007 nodes.
pub(super) const REACH: RangeInclusive<i32> = -1937..=1937;
const USUAL_SIDE: i32 = 5;

pub(super) fn is_within_reach(at: Coord) -> bool {
    at.iter().all(|axis| REACH.contains(axis))
}

pub(super) fn beyond_the_edge() -> Error {
    Error::invalid("it lies outside the world, which Luanti ends at block ±1937")
}

/// The engine generates a *map chunk* of blocks at once, over all that is there, as soon as it misses one of them.
#[derive(Clone, Copy)]
pub(crate) struct MapChunks {
    sides: [i32; 3],
}

impl MapChunks {
    pub fn of(snapshot: &Snapshot, scope: &Scope) -> Result<Self> {
        let text = value_in(snapshot, scope, GENERATOR_FILE, "chunksize")?;
        Ok(Self::parse(&text.unwrap_or_default()))
    }

    /// One number, or in newer worlds three in brackets. The engine takes 1 to 10.
    fn parse(text: &str) -> Self {
        let numbers = text.split(['(', ',', ')', ' ']).filter_map(|word| word.parse::<i32>().ok());
        let sides = match numbers.collect::<Vec<_>>()[..] {
            [side] => [side; 3],
            [x, y, z] => [x, y, z],
            _ => [USUAL_SIDE; 3],
        };
        Self { sides: sides.map(|side| side.clamp(1, 10)) }
    }

    /// The map chunk that has a block. One beyond the world's edge is by itself.
    pub fn around(self, at: Coord) -> Area {
        if !is_within_reach(at) {
            return Area::new(at, at);
        }
        let side = |axis: usize| self.sides[axis];
        let low: Coord = array::from_fn(|i| at[i] - (at[i] + side(i) / 2).rem_euclid(side(i)));
        let high: Coord = array::from_fn(|i| low[i] + side(i) - 1);
        let within = |axis: i32| axis.clamp(*REACH.start(), *REACH.end());
        Area::new(low.map(within), high.map(within))
    }
}

/// What the import kept of a block besides its nodes. `None` for state of any other kind.
pub(super) fn header_of(snapshot: &Snapshot, chunk: &Chunk) -> Result<Option<Header>> {
    if !chunk.head().has_state() {
        return Ok(None);
    }
    Ok(Header::of_state(&snapshot.state_at(chunk.head(), chunk.0.home)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn map_chunks_lie_around_the_origin() {
        for (size, at, low, high) in [
            ("", [0, -3, 3], [-2, -7, 3], [2, -3, 7]),
            ("5", [1937, -1937, -2], [1933, -1937, -2], [1937, -1933, 2]),
            ("4", [1, 2, -3], [-2, 2, -6], [1, 5, -3]),
            ("(3, 10, 1)", [2, 4, 9], [2, -5, 9], [4, 4, 9]),
            ("0", [7, 8, 9], [7, 8, 9], [7, 8, 9]),
            ("5", [1938, 0, 0], [1938, 0, 0], [1938, 0, 0]),
        ] {
            assert_eq!(MapChunks::parse(size).around(at), Area::new(low, high), "{size} {at:?}");
        }
    }
}
