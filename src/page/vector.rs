//! The row kernels, written once over a 16-byte vector. Safe code: every load and store is a
//! bounds-checked slice, so no input can reach past an array.

use bytemuck::must_cast;

use super::row_delta::{Deltas, Literals, ROWS, ROWS_PER_SLICE, Row};
use super::{PAGE_BYTES, Voxels};

/// The operations that a processor must supply. A value of the type proves that it has them.
pub(super) trait Lanes: Copy {
    type Vector: bytemuck::Pod;

    /// `table[index]` in each lane, and 0 where the index is [`NO_LANE`] or a little above it.
    fn shuffle(self, table: Self::Vector, indices: Self::Vector) -> Self::Vector;
    /// A bit for each lane that differs.
    fn differing(self, a: Self::Vector, b: Self::Vector) -> u16;
    /// `set` in the lanes where `chooser` has its top bit, else `clear`.
    fn select(self, chooser: Self::Vector, set: Self::Vector, clear: Self::Vector) -> Self::Vector;
    /// The 32 nibbles, a lane each, low nibble first.
    fn nibbles(self, bytes: Self::Vector) -> [Self::Vector; 2];
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
}

const NO_LANE: u8 = 0x80;
const EVERY_BYTE: u64 = u64::MAX / 255;

/// For eight lanes and a mask: the lanes that are set, in order, and the reverse of that.
static GATHER: [[u8; 8]; 256] = shuffles().0;
static SCATTER: [[u8; 8]; 256] = shuffles().1;

const fn shuffles() -> ([[u8; 8]; 256], [[u8; 8]; 256]) {
    let (mut gather, mut scatter) = ([[0; 8]; 256], [[NO_LANE; 8]; 256]);
    let mut mask = 0;
    while mask < 256 {
        let (mut lane, mut rank) = (0, 0);
        while lane < 8 {
            if mask >> lane & 1 == 1 {
                gather[mask][rank] = lane as u8;
                scatter[mask][lane] = rank as u8;
                rank += 1;
            }
            lane += 1;
        }
        mask += 1;
    }
    (gather, scatter)
}

/// Joins the table rows for both halves of a mask, adding `offset` to the indices of the upper.
#[inline(always)]
fn indices<L: Lanes>(table: &[[u8; 8]; 256], mask: u16, offset: u32) -> L::Vector {
    let [low, high] = mask.to_le_bytes().map(usize::from);
    let upper = u64::from_le_bytes(table[high]) + u64::from(offset) * EVERY_BYTE;
    must_cast([table[low], upper.to_le_bytes()])
}

#[inline(always)]
pub(super) fn diff<L: Lanes>(lanes: L, page: &Voxels, deltas: &mut Deltas) -> usize {
    let rows: &[Row; ROWS] = bytemuck::must_cast_ref(page);
    let mut before: L::Vector = must_cast([0_u8; 16]);
    let mut count = 0;
    for group in 0..ROWS / 8 {
        let mut choices = 0;
        for bit in 0..8 {
            let row = group * 8 + bit;
            let voxels: L::Vector = must_cast(rows[row]);
            let slice = if row < ROWS_PER_SLICE { [0; 16] } else { rows[row - ROWS_PER_SLICE] };
            let by_row = lanes.differing(voxels, before);
            let by_slice = lanes.differing(voxels, must_cast(slice));
            let from_slice = by_slice.count_ones() < by_row.count_ones();
            let mask = std::hint::select_unpredictable(from_slice, by_slice, by_row);
            choices |= u8::from(from_slice) << bit;
            deltas.masks[row] = mask;

            let [low, high]: [[u8; 8]; 2] =
                must_cast(lanes.shuffle(voxels, indices::<L>(&GATHER, mask, 8)));
            // The count never passes a page; saying so removes the bounds checks.
            let start = count % PAGE_BYTES;
            let middle = start + (mask as u8).count_ones() as usize;
            deltas.literals[start..start + 8].copy_from_slice(&low);
            deltas.literals[middle..middle + 8].copy_from_slice(&high);
            count += mask.count_ones() as usize;
            before = voxels;
        }
        deltas.from_slice[group] = choices;
    }
    count
}

#[inline(always)]
pub(super) fn apply<L: Lanes>(lanes: L, deltas: &Deltas, page: &mut Voxels) {
    static ALL_OR_NONE: [Row; 2] = [[0; 16], [0xff; 16]];
    let rows: &mut [Row; ROWS] = bytemuck::must_cast_mut(page);
    let mut before: L::Vector = must_cast([0_u8; 16]);
    let mut used = 0;
    for group in 0..ROWS / 8 {
        let choices = usize::from(deltas.from_slice[group]);
        for bit in 0..8 {
            let row = group * 8 + bit;
            let slice = if row < ROWS_PER_SLICE { [0; 16] } else { rows[row - ROWS_PER_SLICE] };
            let from_slice = must_cast(ALL_OR_NONE[choices >> bit & 1]);
            let predicted = lanes.select(from_slice, must_cast(slice), before);

            let mask = deltas.masks[row];
            let start = used % PAGE_BYTES;
            let literals = bytemuck::pod_read_unaligned(&deltas.literals[start..start + 16]);
            let scatter = indices::<L>(&SCATTER, mask, (mask as u8).count_ones());
            before = lanes.select(scatter, predicted, lanes.shuffle(literals, scatter));
            rows[row] = must_cast(before);
            used += mask.count_ones() as usize;
        }
    }
}

#[inline(always)]
pub(super) fn unpack<L: Lanes>(lanes: L, nibbles: &[u8], palette: &Row, out: &mut Literals) -> u8 {
    let (whole, rest) = nibbles.as_chunks::<16>();
    let mut last = [0; 16];
    last[..rest.len()].copy_from_slice(rest);
    let palette: L::Vector = must_cast(*palette);
    let mut highest: L::Vector = must_cast([0_u8; 16]);
    for (bytes, literals) in whole.iter().chain([&last]).zip(out.as_chunks_mut::<32>().0) {
        let [first, second] = lanes.nibbles(must_cast(*bytes));
        highest = lanes.max(highest, lanes.max(first, second));
        *literals = must_cast([lanes.shuffle(palette, first), lanes.shuffle(palette, second)]);
    }
    must_cast::<_, Row>(highest).into_iter().fold(0, u8::max)
}
