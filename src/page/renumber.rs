//! The kernels that take a page of bytes from one palette's numbers to another's.

use bytemuck::must_cast;

use super::Voxels;
use super::kernels::Palette;
use super::row_delta::Row;
use super::vector::Lanes;

/// So many rows share a branch.
const ROWS_AT_ONCE: usize = 4;
type Rows = [Row; ROWS_AT_ONCE];

#[inline(always)]
pub(super) fn distinct<L: Lanes>(lanes: L, bytes: &Voxels) -> Palette {
    // For each low nibble, a bit for each high one with which it has not been met.
    let (mut unmet, mut found) = ([[u8::MAX; 16]; 2], Palette::new());
    let zero: L::Vector = must_cast([0_u8; 16]);
    for rows in bytemuck::must_cast_slice::<_, Rows>(std::slice::from_ref(bytes)) {
        let mut any = zero;
        for &row in rows {
            any = lanes.max(any, unmet_lanes(lanes, row, unmet));
        }
        if lanes.differing(any, zero) == 0 {
            continue;
        }
        for &row in rows {
            let mut new = lanes.differing(unmet_lanes(lanes, row, unmet), zero);
            while new != 0 {
                let byte = row[new.trailing_zeros() as usize];
                unmet[usize::from(byte >> 7)][usize::from(byte & 15)] &= !(1 << (byte >> 4 & 7));
                found.push(byte.into());
                new &= lanes.differing(must_cast(row), must_cast([byte; 16]));
            }
        }
    }
    found
}

/// 0 in the lanes whose byte has been met.
#[inline(always)]
fn unmet_lanes<L: Lanes>(lanes: L, row: Row, [lower, upper]: [Row; 2]) -> L::Vector {
    let [low, high] = lanes.halves(must_cast(row));
    let (lower, upper) =
        (lanes.shuffle(must_cast(lower), low), lanes.shuffle(must_cast(upper), low));
    let bit = lanes.shuffle(must_cast([[1_u8, 2, 4, 8, 16, 32, 64, 128]; 2]), high);
    lanes.and(lanes.select(must_cast(row), upper, lower), bit)
}

/// A shuffle looks up 16 entries, so the result is a sum over those sixteenths of the table that
/// are not all 0.
#[inline(always)]
pub(super) fn translate<L: Lanes>(lanes: L, bytes: &mut Voxels, table: &[u8; 256]) {
    let zero: L::Vector = must_cast([0_u8; 16]);
    let (mut parts, mut used) = ([[zero; 2]; 16], 0);
    for (high, part) in table.as_chunks::<16>().0.iter().enumerate() {
        let is_own: Row = std::array::from_fn(|other| if other == high { u8::MAX } else { 0 });
        parts[used] = [must_cast(*part), must_cast(is_own)];
        used += usize::from(*part != [0; 16]);
    }
    for rows in bytemuck::must_cast_slice_mut::<_, Rows>(std::slice::from_mut(bytes)) {
        let (mut halves, mut sums) = ([[zero; 2]; ROWS_AT_ONCE], [zero; ROWS_AT_ONCE]);
        for row in 0..ROWS_AT_ONCE {
            halves[row] = lanes.halves(must_cast(rows[row]));
        }
        for &[part, is_own] in &parts[..used] {
            for (sum, [low, high]) in sums.iter_mut().zip(halves) {
                let own = lanes.and(lanes.shuffle(part, low), lanes.shuffle(is_own, high));
                *sum = lanes.add(*sum, own);
            }
        }
        *rows = must_cast(sums);
    }
}
