//! The row kernels in plain code: the fallback, and the reference for the vector code.

use super::Voxels;
use super::row_delta::{self, Deltas, Kernels, Literals, ROWS, ROWS_PER_SLICE, Row, Rows};

pub(super) const KERNELS: Kernels = Kernels {
    name: "scalar",
    encode: |page, out| row_delta::encode(Scalar, page, out),
    decode: |body, page| row_delta::decode(Scalar, body, page),
};

#[derive(Clone, Copy)]
struct Scalar;

/// Rows before the first are zeros.
fn earlier(rows: &[Row; ROWS], row: usize, by: usize) -> Row {
    row.checked_sub(by).map_or([0; 16], |earlier| rows[earlier])
}

impl Rows for Scalar {
    fn diff(self, page: &Voxels, deltas: &mut Deltas) -> usize {
        let rows: &[Row; ROWS] = bytemuck::must_cast_ref(page);
        let mut count = 0;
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
