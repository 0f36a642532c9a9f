//! Rays and boxes against the voxels of a cursor.

use super::cursor::{Sight, VoxelCursor, index_in_page};
use crate::error::{Error, Result};
use crate::keys::VoxelBox;
use crate::limits::check_limit;

/// No chunk lies farther out, and up to here an `f64` tells voxels apart with room to spare.
const FARTHEST: f64 = (1_u64 << 36) as f64;

/// Where a [ray](VoxelCursor::ray) has stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The voxel.
    pub at: [i64; 3],
    /// Its solid type, or why it has none.
    pub sight: Sight,
    /// From the ray's start to where it enters the voxel.
    pub distance: f64,
    /// Points out of the face through which it enters, so `at` plus this is where a block would be
    /// placed. All 0 if the ray starts in the voxel.
    pub normal: [i8; 3],
}

/// A voxel that is in the way of a [box](VoxelCursor::obstacle).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Obstacle {
    /// The voxel.
    pub at: [i64; 3],
    /// Its solid type, or why it has none.
    pub sight: Sight,
}

#[inline]
fn check_point(what: &str, point: [f64; 3]) -> Result<()> {
    match point.iter().all(|axis| axis.abs() <= FARTHEST) {
        true => Ok(()),
        false => Err(Error::invalid(format_args!("{what} {point:?} is no position in a world"))),
    }
}

/// `f64::floor` is a call into the C library unless the build assumes a newer processor.
#[inline]
fn floor(number: f64) -> i64 {
    let cut = number as i64;
    cut - i64::from(cut as f64 > number)
}

/// A ray's progress along one axis.
#[derive(Clone, Copy)]
struct Stride {
    voxel: i64,
    step: i64,
    /// The distance along the ray at which it next leaves the voxel, and that between two such.
    next: f64,
    spacing: f64,
}

impl Stride {
    #[inline]
    fn new(start: f64, direction: f64, length: f64) -> Self {
        let (voxel, spacing) = (floor(start), length / direction.abs());
        let behind = start - voxel as f64;
        let (step, ahead) = if direction < 0.0 { (-1, behind) } else { (1, 1.0 - behind) };
        let next = if spacing.is_finite() { ahead * spacing } else { f64::INFINITY };
        Self { voxel, step, next, spacing }
    }

    /// Steps into the next voxel. Returns the distance, and whether the voxel is in another chunk.
    #[inline]
    fn advance(&mut self) -> (f64, bool) {
        let (distance, before) = (self.next, self.voxel);
        self.voxel += self.step;
        self.next += self.spacing;
        (distance, (before ^ self.voxel) > 15 || (before ^ self.voxel) < 0)
    }
}

impl VoxelCursor {
    /// Follows a ray for at most `reach` voxels, to the first voxel that is solid or that has no
    /// type. So land that is not there stops it, and [`Hit::sight`] says so. Positions are in voxels:
    /// voxel 0,0,0 spans 0 to 1 on each axis. The direction may have any length.
    ///
    /// ```
    /// # use chunkvault::{Store, boxes::Sight};
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| tx.put_page(&world, [0, 0, 0], &[0; 4096]).and(tx.set_voxel(&world, [8, 2, 8], 5)))?;
    /// let mut cursor = store.cursor(&world)?;
    /// let hit = cursor.ray([8.5, 10.0, 8.5], [0.0, -1.0, 0.0], 20.0, |kind| kind != 0)?.expect("it hits");
    /// assert_eq!((hit.sight, hit.distance, hit.normal), (Sight::Type(5), 7.0, [0, 1, 0]));
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` for a start that is no position, a direction that is 0 or not finite, or a reach
    /// that is negative or no number.
    #[inline]
    pub fn ray(
        &mut self,
        from: [f64; 3],
        direction: [f64; 3],
        reach: f64,
        mut is_solid: impl FnMut(u16) -> bool,
    ) -> Result<Option<Hit>> {
        check_point("the ray's start", from)?;
        let length = direction.iter().map(|axis| axis * axis).sum::<f64>().sqrt();
        if !length.is_normal() || reach.is_nan() || reach < 0.0 {
            let message =
                format_args!("no ray has the direction {direction:?} and the reach {reach}");
            return Err(Error::invalid(message));
        }
        let [mut x, mut y, mut z] =
            [0, 1, 2].map(|axis| Stride::new(from[axis], direction[axis], length));
        let (mut distance, mut last_axis) = (0.0, None);
        loop {
            let slot = self.slot_of([x.voxel, y.voxel, z.voxel]);
            let mut has_left_chunk = false;
            while !has_left_chunk {
                let at = [x.voxel, y.voxel, z.voxel];
                let sight = slot.sight(index_in_page(at));
                if !matches!(sight, Sight::Type(kind) if !is_solid(kind)) {
                    let steps = [x.step, y.step, z.step];
                    let normal = [0, 1, 2]
                        .map(|axis| if last_axis == Some(axis) { -steps[axis] as i8 } else { 0 });
                    return Ok(Some(Hit { at, sight, distance, normal }));
                }
                (last_axis, (distance, has_left_chunk)) = if x.next <= y.next && x.next <= z.next {
                    (Some(0), x.advance())
                } else if y.next <= z.next {
                    (Some(1), y.advance())
                } else {
                    (Some(2), z.advance())
                };
                if distance > reach {
                    return Ok(None);
                }
            }
        }
    }

    /// Tests the box between two corners, such as a player's: `None` if it is clear. Otherwise a solid
    /// voxel that it overlaps, or failing that one that has no type. To touch a face is no overlap.
    ///
    /// ```
    /// # use chunkvault::Store;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| tx.put_page(&world, [0, 0, 0], &[0; 4096]).and(tx.set_voxel(&world, [8, 2, 8], 5)))?;
    /// let mut cursor = store.cursor(&world)?;
    /// let mut fits = |y| cursor.obstacle([8.2, y, 8.2], [8.8, y + 1.8, 8.8], |kind| kind != 0);
    /// assert!(fits(3.0)?.is_none() && fits(2.9)?.is_some());
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` for a corner that is no position. `OverLimit` past
    /// [`MAX_BOX_CHUNKS`](crate::limits::MAX_BOX_CHUNKS).
    pub fn obstacle(
        &mut self,
        corner: [f64; 3],
        opposite: [f64; 3],
        mut is_solid: impl FnMut(u16) -> bool,
    ) -> Result<Option<Obstacle>> {
        check_point("the corner", corner).and(check_point("the corner", opposite))?;
        let min = [0, 1, 2].map(|axis| floor(corner[axis].min(opposite[axis])));
        // A box without thickness still lies in a voxel.
        let max =
            [0, 1, 2].map(|axis| min[axis].max(-floor(-corner[axis].max(opposite[axis])) - 1));
        let voxels = VoxelBox::new(min, max);
        let chunks = voxels.chunks()?;
        check_limit!(MAX_BOX_CHUNKS, "the number of chunks in the box", chunks.cell_count())?;
        let mut missing = None;
        for part in
            chunks.cells_by_row().filter_map(|at| voxels.intersection(VoxelBox::of_chunk(at)))
        {
            let (slot, min, max) = (self.slot_of(part.min()), part.min(), part.max());
            if let Some(sight) = slot.lack() {
                missing.get_or_insert(Obstacle { at: min, sight });
                continue;
            }
            for z in min[2]..=max[2] {
                for y in min[1]..=max[1] {
                    for at in (min[0]..=max[0]).map(|x| [x, y, z]) {
                        match slot.sight(index_in_page(at)) {
                            Sight::Type(kind) if !is_solid(kind) => {}
                            sight @ Sight::Type(_) => return Ok(Some(Obstacle { at, sight })),
                            sight => _ = missing.get_or_insert(Obstacle { at, sight }),
                        }
                    }
                }
            }
        }
        Ok(missing)
    }
}
