//! A part of a page, and its place in the buffer of a larger box.

use super::{PAGE_BYTES, index_of, position_of};
use crate::keys::{Coord, Position, VoxelBox};

/// For each row of a page, a bit for each x.
pub(crate) type RowMasks = [u16; PAGE_BYTES / 16];

/// A box of voxels within one page, which is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Within {
    pub start: [usize; 3],
    /// One past the last.
    pub end: [usize; 3],
}

impl Within {
    pub const PAGE: Self = Self { start: [0; 3], end: [16; 3] };

    /// What a box covers of a chunk that it touches.
    #[inline]
    pub fn of(voxels: VoxelBox, chunk: Coord) -> Self {
        let local = |corner: [i64; 3], axis: usize| {
            corner[axis].saturating_sub(i64::from(chunk[axis]) * 16).clamp(0, 15) as usize
        };
        Self {
            start: std::array::from_fn(|axis| local(voxels.min(), axis)),
            end: std::array::from_fn(|axis| local(voxels.max(), axis) + 1),
        }
    }

    #[inline]
    pub fn contains(&self, position: Position) -> bool {
        let is_within =
            |axis: usize| (self.start[axis]..self.end[axis]).contains(&(position[axis] as usize));
        index_of(position).is_some() && (0..3).all(is_within)
    }

    /// A flag for each voxel of the page.
    pub fn cover(&self) -> [bool; PAGE_BYTES] {
        let (mut cover, window) = ([false; PAGE_BYTES], Window { part: *self, ..Window::PAGE });
        window.fill(&mut cover[self.first_index()..], true);
        cover
    }

    /// The index of each voxel, in the order of positions.
    pub fn indices(self) -> impl Iterator<Item = usize> {
        let along = move |axis: usize| self.start[axis]..self.end[axis];
        along(0).flat_map(move |x| {
            along(1).flat_map(move |y| along(2).map(move |z| x + 16 * y + 256 * z))
        })
    }

    fn first_index(&self) -> usize {
        self.start[0] + 16 * self.start[1] + 256 * self.start[2]
    }
}

/// Lays a part of a page over a buffer in which x runs fastest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    pub part: Within,
    /// Where the part's first voxel is in the buffer.
    offset: usize,
    row_stride: usize,
    slice_stride: usize,
}

impl Window {
    pub const PAGE: Self =
        Self { part: Within::PAGE, offset: 0, row_stride: 16, slice_stride: 256 };

    /// For a chunk's share of `part`, in the buffer of `whole`, which contains it and fits in memory.
    #[inline]
    pub fn new(whole: VoxelBox, part: VoxelBox, chunk: Coord) -> Self {
        let (part, [width, height, _]) = (Within::of(part, chunk), whole.size());
        let (row_stride, slice_stride) = (width as usize, (width * height) as usize);
        let [x, y, z]: [usize; 3] = std::array::from_fn(|axis| {
            (i64::from(chunk[axis]) * 16 + part.start[axis] as i64 - whole.min()[axis]) as usize
        });
        Self { part, offset: x + y * row_stride + z * slice_stride, row_stride, slice_stride }
    }

    #[inline]
    fn width(&self) -> usize {
        self.part.end[0] - self.part.start[0]
    }

    /// Visits each voxel of the part that has its bit set, with its place in the buffer.
    #[inline]
    pub fn each_marked(&self, masks: &RowMasks, mut visit: impl FnMut(Position, usize)) {
        let (first, wanted) = (self.part.start[0], u16::MAX >> (16 - self.width()));
        self.each_row(|row, place| {
            let mut marked = masks[row] >> first & wanted;
            while marked != 0 {
                let along = marked.trailing_zeros() as usize;
                visit(position_of(row * 16 + first + along), place + along);
                marked &= marked - 1;
            }
        });
    }

    /// Visits each row with its number in the page, and where its part begins in the buffer.
    #[inline(always)]
    fn each_row(&self, mut visit: impl FnMut(usize, usize)) {
        let Within { start: [_, y0, z0], end: [_, y1, z1] } = self.part;
        let mut slice_place = self.offset;
        for z in z0..z1 {
            let mut place = slice_place;
            for y in y0..y1 {
                visit((y + 16 * z) % 256, place);
                place += self.row_stride;
            }
            slice_place += self.slice_stride;
        }
    }

    /// Writes the part into the buffer, from a source of whole rows and one of single voxels.
    #[inline(always)]
    pub fn write<T: Copy>(
        &self,
        out: &mut [T],
        row_at: impl Fn(usize) -> [T; 16],
        voxel_at: impl Fn(usize) -> T,
    ) {
        let (first, width) = (self.part.start[0] % 16, self.width());
        // The two widths of a mesher's box get loops without a call to copy.
        match width {
            16 => self.each_row(
                #[inline(always)]
                |row, place| out[place..place + 16].copy_from_slice(&row_at(row)),
            ),
            1 => self.each_row(
                #[inline(always)]
                |row, place| out[place] = voxel_at(row * 16 + first),
            ),
            _ => self.each_row(
                #[inline(always)]
                |row, place| out[place..][..width].copy_from_slice(&row_at(row)[first..][..width]),
            ),
        }
    }

    #[inline]
    pub fn fill<T: Copy>(&self, out: &mut [T], value: T) {
        self.write(out, |_| [value; 16], |_| value);
    }

    #[inline]
    pub fn copy_out<T: Copy>(&self, page: &[T; PAGE_BYTES], out: &mut [T]) {
        let rows = page.as_chunks::<16>().0;
        self.write(out, |row| rows[row], |index| page[index]);
    }

    pub fn copy_in<T: Copy>(&self, buffer: &[T], page: &mut [T; PAGE_BYTES]) {
        let (first, width) = (self.part.start[0], self.width());
        self.each_row(|row, place| match width {
            16 => page[row * 16..][..16].copy_from_slice(&buffer[place..][..16]),
            _ => page[row * 16 + first..][..width].copy_from_slice(&buffer[place..][..width]),
        });
    }
}
