use std::array;

use crate::error::{Error, Result};

/// The x, y and z of a chunk in its grid.
pub type Coord = [i32; 3];

/// The x, y and z of a voxel within its chunk. The page covers 0 to 15 on each axis; an override
/// may lie anywhere.
pub type Position = [i16; 3];

const SIDE: i64 = 16;

/// Splits a world voxel coordinate into its chunk and its position there, rounding down.
///
/// ```
/// assert_eq!(chunkvault::split_voxel([-1, 16, 3])?, ([-1, 1, 0], [15, 0, 3]));
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// `InvalidInput` if the chunk coordinate does not fit `i32`.
#[inline]
pub fn split_voxel(voxel: [i64; 3]) -> Result<(Coord, Position)> {
    match voxel.map(|axis| i32::try_from(axis.div_euclid(SIDE))) {
        [Ok(x), Ok(y), Ok(z)] => Ok(([x, y, z], voxel.map(|axis| axis.rem_euclid(SIDE) as i16))),
        _ => Err(Error::invalid(format_args!("voxel {voxel:?} lies beyond the last chunk"))),
    }
}

pub(crate) fn join_voxel(chunk: Coord, position: Position) -> [i64; 3] {
    array::from_fn(|axis| i64::from(chunk[axis]) * SIDE + i64::from(position[axis]))
}

/// Chebyshev distance.
pub(crate) fn distance(a: Coord, b: Coord) -> u32 {
    a[0].abs_diff(b[0]).max(a[1].abs_diff(b[1])).max(a[2].abs_diff(b[2]))
}

/// A box of chunks, both corners included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Area {
    min: Coord,
    max: Coord,
}

impl Area {
    /// Every coordinate.
    pub const ALL: Self = Self { min: [i32::MIN; 3], max: [i32::MAX; 3] };

    /// The box between two opposite corners, in either order.
    pub fn new(a: Coord, b: Coord) -> Self {
        Self { min: array::from_fn(|i| a[i].min(b[i])), max: array::from_fn(|i| a[i].max(b[i])) }
    }

    /// The chunks within a Chebyshev distance of `centre`, cut off at the ends of `i32`.
    ///
    /// ```
    /// # use chunkvault::*;
    /// assert_eq!(Area::around([0, 4, 0], 2), Area::new([-2, 2, -2], [2, 6, 2]));
    /// ```
    pub fn around(centre: Coord, radius: u32) -> Self {
        Self {
            min: centre.map(|axis| axis.saturating_sub_unsigned(radius)),
            max: centre.map(|axis| axis.saturating_add_unsigned(radius)),
        }
    }

    /// The corner with the lowest x, y and z.
    pub const fn min(&self) -> Coord {
        self.min
    }

    /// The corner with the highest x, y and z.
    pub const fn max(&self) -> Coord {
        self.max
    }

    /// Whether the chunk lies in the box.
    pub fn contains(&self, at: Coord) -> bool {
        (0..3).all(|axis| (self.min[axis]..=self.max[axis]).contains(&at[axis]))
    }

    pub(crate) const fn cube(min: i32, max: i32) -> Self {
        Self { min: [min; 3], max: [max; 3] }
    }

    /// The boxes, at most six, that make up this one without `hole`, which lies within it.
    pub(crate) fn without(mut self, hole: Area) -> Vec<Area> {
        let mut slabs = Vec::new();
        for axis in 0..3 {
            if self.min[axis] < hole.min[axis] {
                let mut below = self;
                below.max[axis] = hole.min[axis] - 1;
                slabs.push(below);
            }
            if self.max[axis] > hole.max[axis] {
                let mut above = self;
                above.min[axis] = hole.max[axis] + 1;
                slabs.push(above);
            }
            (self.min[axis], self.max[axis]) = (hole.min[axis], hole.max[axis]);
        }
        slabs
    }

    /// The cells of one area that the other lacks.
    pub(crate) fn difference(
        of: Option<Area>,
        without: Option<Area>,
    ) -> impl Iterator<Item = Coord> {
        let pieces = of.map(|of| match without.and_then(|other| of.intersection(other)) {
            Some(hole) => of.without(hole),
            None => vec![of],
        });
        pieces.into_iter().flatten().flat_map(Area::cells_by_row)
    }

    pub(crate) fn intersection(self, other: Area) -> Option<Area> {
        let min: Coord = std::array::from_fn(|axis| self.min[axis].max(other.min[axis]));
        let max: Coord = std::array::from_fn(|axis| self.max[axis].min(other.max[axis]));
        (0..3).all(|axis| min[axis] <= max[axis]).then_some(Self { min, max })
    }

    /// How many chunks the box has room for.
    pub(crate) fn volume(&self) -> u128 {
        (0..3).map(|axis| u128::from(self.max[axis].abs_diff(self.min[axis])) + 1).product()
    }

    /// As [`volume`](Self::volume), but at most `usize::MAX`.
    #[inline]
    pub(crate) fn cell_count(&self) -> usize {
        self.volume().try_into().unwrap_or(usize::MAX)
    }

    /// Every coordinate, in the order of a box's buffer: x fastest.
    #[inline]
    pub(crate) fn cells_by_row(self) -> impl Iterator<Item = Coord> {
        let mut next = Some(self.min);
        std::iter::from_fn(move || {
            let at @ [x, y, z] = next?;
            next = match () {
                () if x < self.max[0] => Some([x + 1, y, z]),
                () if y < self.max[1] => Some([self.min[0], y + 1, z]),
                () => (z < self.max[2]).then(|| [self.min[0], self.min[1], z + 1]),
            };
            Some(at)
        })
    }

    /// Every coordinate, ascending, x outermost.
    pub(crate) fn cells(self) -> impl Iterator<Item = Coord> {
        let along = move |axis: usize| self.min[axis]..=self.max[axis];
        along(0).flat_map(move |x| along(1).flat_map(move |y| along(2).map(move |z| [x, y, z])))
    }
}
