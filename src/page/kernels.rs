//! The inner loops, as they are compiled for one kind of processor.

use smallvec::SmallVec;

use super::row_delta::{Deltas, Encoded, Row};
use super::{PAGE_BYTES, Types, Voxels, WideVoxels, Window};

/// The types of a page, at most 256. Real terrain seldom has more than fit here without an allocation.
pub(super) type Palette = SmallVec<[u16; 24]>;

/// The inner loops of wide pages and channels. All implementations give the same results.
pub(super) trait Planes: Copy {
    /// The types in the order of their first voxels, unless there are too many, and where each
    /// voxel's is among them.
    fn index(self, types: &WideVoxels, indices: &mut Voxels) -> Option<Palette>;
    /// Copies a part of a page, with each index replaced by its type. No index is past the palette.
    fn look_up(self, indices: &Voxels, palette: &[u16], window: &Window, out: &mut [u16]);
    /// The bytes that a page has, in the order of their first voxels.
    fn distinct(self, bytes: &Voxels) -> Palette;
    /// Replaces each byte by its entry in the table.
    fn translate(self, bytes: &mut Voxels, table: &[u8; 256]);
    /// For each bit, highest first, a mask of the row's values that have it.
    fn bit_masks(self, row: &Row) -> [u16; 8];
    /// The row of the last few of its `bit_masks`, the others being 0.
    fn join_bits(self, masks: &[[u8; 2]]) -> Row;
}

#[derive(Clone, Copy)]
pub(crate) struct Kernels {
    #[cfg_attr(not(any(test, feature = "internals")), expect(dead_code))]
    pub name: &'static str,
    pub(super) encode: fn(&Voxels, &mut Deltas, &mut Encoded) -> usize,
    pub(super) decode: fn(&[u8], &mut Deltas, &mut Voxels) -> Option<()>,
    pub(super) index: fn(&WideVoxels, &mut Voxels) -> Option<Palette>,
    pub(super) widen: fn(Types<'_>, &Window, &mut [u16]),
    #[cfg_attr(not(feature = "anvil"), expect(dead_code))]
    pub(super) distinct: fn(&Voxels) -> Palette,
    #[cfg_attr(not(any(feature = "anvil", feature = "luanti")), expect(dead_code))]
    pub(super) translate: fn(&mut Voxels, &[u8; 256]),
    #[cfg_attr(not(feature = "luanti"), expect(dead_code))]
    pub(super) narrow: fn(&WideVoxels, &mut Voxels) -> u16,
    pub(super) highest: fn(&Voxels) -> u8,
    pub(super) pack_bits: fn(&Voxels, &mut Vec<u8>),
    pub(super) unpack_bits: for<'a> fn(&'a [u8], &mut Voxels) -> Option<&'a [u8]>,
}

#[inline(always)]
pub(super) fn widen(code: impl Planes, types: Types<'_>, window: &Window, out: &mut [u16]) {
    match types {
        Types::Indexed { indices, palette } => code.look_up(indices, palette, window, out),
        Types::Bytes { types } => {
            let rows: &[Row; PAGE_BYTES / 16] = bytemuck::must_cast_ref(types);
            window.write(
                out,
                #[inline(always)]
                |row| std::array::from_fn(|x| rows[row][x].into()),
                |index| types[index].into(),
            );
        }
        Types::Planes { .. } => window.write(
            out,
            |row| std::array::from_fn(|x| types.get(row * 16 + x)),
            |index| types.get(index),
        ),
    }
}

#[inline(always)]
pub(super) fn highest(bytes: &Voxels) -> u8 {
    bytes.iter().fold(0, |highest, &byte| highest.max(byte))
}

#[inline(always)]
pub(super) fn narrow(values: &WideVoxels, bytes: &mut Voxels) -> u16 {
    bytes.iter_mut().zip(values).fold(0, |highest, (byte, &value)| {
        *byte = value as u8;
        highest.max(value)
    })
}
