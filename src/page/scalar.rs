//! The row kernels in plain code: the fallback, and the reference for the vector code.

use super::kernels::{self, Kernels, Palette, Planes};
use super::row_delta::{self, Deltas, Literals, ROWS, ROWS_PER_SLICE, Row, Rows};
use super::{Voxels, WideVoxels, Window, smooth};

pub(super) const KERNELS: Kernels = Kernels {
    name: "scalar",
    encode: |page, deltas, out| row_delta::encode(Scalar, page, deltas, out),
    decode: |body, deltas, page| row_delta::decode(Scalar, body, deltas, page),
    index: |types, indices| Scalar.index(types, indices),
    widen: |types, window, out| kernels::widen(Scalar, types, window, out),
    distinct: |bytes| Scalar.distinct(bytes),
    translate: |bytes, table| Scalar.translate(bytes, table),
    narrow: kernels::narrow,
    highest: kernels::highest,
    pack_bits: |plane, out| smooth::pack_bits(Scalar, plane, out),
    unpack_bits: |body, plane| smooth::unpack_bits(Scalar, body, plane),
};

#[derive(Clone, Copy)]
pub(super) struct Scalar;

/// Rows before the first are zeros.
fn earlier(rows: &[Row; ROWS], row: usize, by: usize) -> Row {
    row.checked_sub(by).map_or([0; 16], |earlier| rows[earlier])
}

impl Rows for Scalar {
    fn diff(self, page: &Voxels, deltas: &mut Deltas) -> usize {
        let rows: &[Row; ROWS] = bytemuck::must_cast_ref(page);
        let mut count = 0;
        (deltas.from_slice, deltas.differing) = Default::default();
        for (row, voxels) in rows.iter().enumerate() {
            let [by_row, by_slice] = [1, ROWS_PER_SLICE].map(|by| {
                let predicted = earlier(rows, row, by);
                (0..16).fold(0_u16, |mask, x| mask | u16::from(voxels[x] != predicted[x]) << x)
            });
            let from_slice = by_slice.count_ones() < by_row.count_ones();
            let mask = if from_slice { by_slice } else { by_row };
            deltas.from_slice[row / 8] |= u8::from(from_slice) << (row % 8);
            deltas.differing[row / 8] |= u8::from(mask != 0) << (row % 8);
            deltas.masks[row] = mask;
            for x in (0..16).filter(|x| mask >> x & 1 == 1) {
                deltas.literals[count] = voxels[x];
                count += 1;
            }
        }
        count
    }

    fn apply(self, deltas: &Deltas, page: &mut Voxels) {
        let rows: &mut [Row; ROWS] = bytemuck::must_cast_mut(page);
        let mut used = 0;
        for (row, mask) in deltas.masks.iter().enumerate() {
            let from_slice = deltas.from_slice[row / 8] >> (row % 8) & 1 == 1;
            rows[row] = earlier(rows, row, if from_slice { ROWS_PER_SLICE } else { 1 });
            for x in (0..16).filter(|x| mask >> x & 1 == 1) {
                rows[row][x] = deltas.literals[used];
                used += 1;
            }
        }
    }

    fn unpack(self, nibbles: &[u8], palette: &Row, literals: &mut Literals) -> u8 {
        let mut highest = 0;
        for (&byte, pair) in nibbles.iter().zip(literals.as_chunks_mut::<2>().0) {
            let (low, high) = (byte & 15, byte >> 4);
            *pair = [palette[usize::from(low)], palette[usize::from(high)]];
            highest = highest.max(low).max(high);
        }
        highest
    }
}

impl Planes for Scalar {
    fn index(self, types: &WideVoxels, indices: &mut Voxels) -> Option<Palette> {
        // The last type met with each low byte, and its index.
        let (mut palette, mut recent) = (Palette::new(), [None; 256]);
        for (&kind, index) in types.iter().zip(indices) {
            *index = match &mut recent[usize::from(kind as u8)] {
                Some((known, index)) if *known == kind => *index,
                slot => {
                    let place = palette.iter().position(|&known| known == kind);
                    let index = u8::try_from(place.unwrap_or(palette.len())).ok()?;
                    palette.extend(place.is_none().then_some(kind));
                    slot.insert((kind, index)).1
                }
            };
        }
        Some(palette)
    }

    #[inline]
    fn look_up(self, indices: &Voxels, palette: &[u16], window: &Window, out: &mut [u16]) {
        let type_at = |index: usize| palette[usize::from(indices[index])];
        window.write(out, |row| std::array::from_fn(|x| type_at(row * 16 + x)), type_at);
    }

    fn distinct(self, bytes: &Voxels) -> Palette {
        let mut is_met = [false; 256];
        let is_new = |&&byte: &&u8| !std::mem::replace(&mut is_met[usize::from(byte)], true);
        bytes.iter().filter(is_new).map(|&byte| byte.into()).collect()
    }

    fn translate(self, bytes: &mut Voxels, table: &[u8; 256]) {
        bytes.iter_mut().for_each(|byte| *byte = table[usize::from(*byte)]);
    }

    fn bit_masks(self, row: &Row) -> [u16; 8] {
        std::array::from_fn(|from_top| {
            (0..16).fold(0, |mask, x| mask | u16::from(row[x] >> (7 - from_top) & 1) << x)
        })
    }

    fn join_bits(self, masks: &[[u8; 2]]) -> Row {
        std::array::from_fn(|x| {
            masks
                .iter()
                .fold(0, |value, &mask| value << 1 | (u16::from_le_bytes(mask) >> x & 1) as u8)
        })
    }
}
