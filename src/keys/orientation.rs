use std::array;
use std::ops::Neg;

use super::VoxelBox;

/// One of the world's three directions. In most games y is up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are their names")]
pub enum Axis {
    X,
    Y,
    Z,
}

/// How a [copy](crate::maintenance::VoxelCopy) is turned and mirrored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Orientation {
    /// For each axis of the result, the axis of the original that lies along it, and whether that
    /// runs backwards.
    sources: [(usize, bool); 3],
}

impl Orientation {
    pub(crate) const UNCHANGED: Self = Self { sources: [(0, false), (1, false), (2, false)] };

    /// Where a direction of the original points in the copy, such as `[0, 0, -1]` for a stair that
    /// faces towards -z.
    pub fn apply<T: Copy + Neg<Output = T>>(&self, direction: [T; 3]) -> [T; 3] {
        self.sources.map(|(source, is_backwards)| match is_backwards {
            true => -direction[source],
            false => direction[source],
        })
    }

    /// Whether left and right change places, as they do after an odd number of mirrorings.
    pub fn is_mirrored(&self) -> bool {
        let reversals = self.sources.iter().filter(|(_, is_backwards)| *is_backwards).count();
        let are_axes_swapped = (self.sources[0].0 + 1) % 3 != self.sources[1].0;
        (reversals % 2 == 1) != are_axes_swapped
    }

    pub(crate) fn turn(&mut self, about: Axis, quarters: i32) {
        let (first, second) = ((about as usize + 1) % 3, (about as usize + 2) % 3);
        for _ in 0..quarters.rem_euclid(4) {
            self.sources.swap(first, second);
            self.sources[first].1 ^= true;
        }
    }

    pub(crate) fn mirror(&mut self, along: Axis) {
        self.sources[along as usize].1 ^= true;
    }

    /// Where a box goes if its lowest corner is to be `corner`.
    pub(crate) fn place(&self, original: VoxelBox, corner: [i64; 3]) -> VoxelBox {
        let size = original.size();
        let far =
            array::from_fn(|i| corner[i].saturating_add_unsigned(size[self.sources[i].0] - 1));
        VoxelBox::new(corner, far)
    }

    /// The voxel of `original` that goes to a voxel of `placed`.
    #[inline]
    pub(crate) fn origin_of(&self, at: [i64; 3], placed: VoxelBox, original: VoxelBox) -> [i64; 3] {
        let mut origin = [0; 3];
        for (axis, &(source, is_backwards)) in self.sources.iter().enumerate() {
            let offset = at[axis] - placed.min()[axis];
            origin[source] = match is_backwards {
                true => original.max()[source] - offset,
                false => original.min()[source] + offset,
            };
        }
        origin
    }

    /// The other way round.
    pub(crate) fn image_of(&self, at: [i64; 3], original: VoxelBox, placed: VoxelBox) -> [i64; 3] {
        array::from_fn(|axis| match self.sources[axis] {
            (source, true) => placed.min()[axis] + (original.max()[source] - at[source]),
            (source, false) => placed.min()[axis] + (at[source] - original.min()[source]),
        })
    }

    /// Rearranges the buffer of a box into that of the box where it is placed.
    pub(crate) fn rearrange<T: Copy>(&self, original: VoxelBox, values: &[T]) -> Vec<T> {
        let size = original.size().map(|side| side as usize);
        let strides = [1, size[0], size[0] * size[1]];
        let [xs, ys, zs] = self.sources.map(|(source, is_backwards)| {
            let step = |i: usize| if is_backwards { size[source] - 1 - i } else { i };
            (0..size[source]).map(|i| step(i) * strides[source]).collect::<Vec<_>>()
        });
        let mut placed = Vec::with_capacity(values.len());
        for row in zs.iter().flat_map(|z| ys.iter().map(move |y| y + z)) {
            placed.extend(xs.iter().map(|x| values[row + x]));
        }
        placed
    }
}
