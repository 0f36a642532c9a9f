//! The row kernels, written once over a 16-byte vector. Safe code: every load and store is a
//! bounds-checked slice, so no input can reach past an array.

use bytemuck::must_cast;

use super::row_delta::{Deltas, Literals, ROWS, ROWS_PER_SLICE, Row, Rows, SLICE_ROOM, SetBits};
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
    /// The low four bits of each lane, and the high four.
    fn halves(self, bytes: Self::Vector) -> [Self::Vector; 2];
    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// The lanes of the two in turn, beginning with `a`'s.
    fn zip(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];
    /// The reverse of `zip`.
    fn unzip(self, zipped: [Self::Vector; 2]) -> [Self::Vector; 2];
    /// 1 in the lanes whose bit is set in the mask, else 0.
    fn spread(self, mask: u16) -> Self::Vector;
    /// The top bit of each lane.
    fn top_bits(self, bytes: Self::Vector) -> u16;
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Wraps around in each lane.
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
}

type Slice = [Row; ROWS_PER_SLICE];

const SLICES: usize = ROWS / ROWS_PER_SLICE;
/// What stands for the slice before the first.
const ZEROS: Slice = [[0; 16]; ROWS_PER_SLICE];
const NO_LANE: u8 = 0x80;

/// A shuffle for a 16-bit mask is the sum of an entry for its low byte and one for its high byte.
#[repr(align(16))]
struct Shuffles([[Row; 256]; 2]);

/// Each half's lanes that are set, in order, at the start of that half.
static GATHER: Shuffles = shuffles().0;
/// For each lane that is set, how many lanes before it are.
static SCATTER: Shuffles = shuffles().1;

const fn shuffles() -> (Shuffles, Shuffles) {
    let (mut gather, mut scatter) = ([[[0; 16]; 256]; 2], [[[0; 16]; 256]; 2]);
    let mut mask = 0;
    while mask < 256 {
        let (mut lane, mut rank) = (0, 0);
        while lane < 8 {
            let is_set = mask >> lane & 1 == 1;
            if is_set {
                (gather[0][mask][rank], gather[1][mask][8 + rank]) = (lane as u8, 8 + lane as u8);
            }
            scatter[0][mask][lane] = if is_set { rank as u8 } else { NO_LANE };
            scatter[1][mask][8 + lane] = scatter[0][mask][lane];
            scatter[0][mask][8 + lane] = mask.count_ones() as u8;
            rank += is_set as usize;
            lane += 1;
        }
        mask += 1;
    }
    (Shuffles(gather), Shuffles(scatter))
}

#[inline(always)]
fn indices<L: Lanes>(lanes: L, Shuffles([by_low, by_high]): &Shuffles, mask: u16) -> L::Vector {
    let [low, high] = mask.to_le_bytes().map(usize::from);
    lanes.add(must_cast(by_low[low]), must_cast(by_high[high]))
}

impl<L: Lanes> Rows for L {
    #[inline(always)]
    fn diff(self, page: &Voxels, deltas: &mut Deltas) -> usize {
        // Three passes, so that the choice is made for many rows at once and without a branch.
        let slices: &[Slice; SLICES] = bytemuck::must_cast_ref(page);
        let (mut by_row, mut by_slice) = ([0; ROWS], [0; ROWS]);
        let (mut before, mut earlier): (L::Vector, &Slice) = (must_cast([0_u8; 16]), &ZEROS);
        for (number, slice) in slices.iter().enumerate() {
            for row in 0..ROWS_PER_SLICE {
                let voxels: L::Vector = must_cast(slice[row]);
                by_row[number * ROWS_PER_SLICE + row] = self.differing(voxels, before);
                by_slice[number * ROWS_PER_SLICE + row] =
                    self.differing(voxels, must_cast(earlier[row]));
                before = voxels;
            }
            earlier = slice;
        }

        let (mut from_slice, mut differs) = ([0_u8; ROWS], [0_u8; ROWS]);
        for row in 0..ROWS {
            let is_fewer = by_slice[row].count_ones() < by_row[row].count_ones();
            deltas.masks[row] =
                std::hint::select_unpredictable(is_fewer, by_slice[row], by_row[row]);
            (from_slice[row], differs[row]) = (is_fewer.into(), (deltas.masks[row] != 0).into());
        }
        for (flags, bitmap) in
            [(&from_slice, &mut deltas.from_slice), (&differs, &mut deltas.differing)]
        {
            for (flags, bits) in flags.as_chunks::<16>().0.iter().zip(bitmap.as_chunks_mut::<2>().0)
            {
                *bits = self.differing(must_cast(*flags), must_cast([0_u8; 16])).to_le_bytes();
            }
        }

        let (rows, mut count): (&[Row; ROWS], _) = (bytemuck::must_cast_ref(page), 0);
        for row in SetBits::of(deltas.differing) {
            let mask = deltas.masks[row];
            let [low, high]: [[u8; 8]; 2] =
                must_cast(self.shuffle(must_cast(rows[row]), indices(self, &GATHER, mask)));
            // The count never passes a page; saying so removes the bounds checks.
            let start = count % PAGE_BYTES;
            deltas.literals[start..][..8].copy_from_slice(&low);
            deltas.literals[start + (mask as u8).count_ones() as usize..][..8]
                .copy_from_slice(&high);
            count += mask.count_ones() as usize;
        }
        count
    }

    #[inline(always)]
    fn apply(self, deltas: &Deltas, page: &mut Voxels) {
        let slices: &mut [Slice; SLICES] = bytemuck::must_cast_mut(page);
        let masks: &[[[u16; 8]; 2]; SLICES] = bytemuck::must_cast_ref(&deltas.masks);
        let (mut before, mut earlier): (L::Vector, &Slice) = (must_cast([0_u8; 16]), &ZEROS);
        let mut count = 0;
        for ((slice, masks), from_slice) in
            slices.iter_mut().zip(masks).zip(deltas.from_slice.as_chunks::<2>().0)
        {
            let (literals, mut used) = (&deltas.literals[count % PAGE_BYTES..][..SLICE_ROOM], 0);
            for half in 0..2 {
                // Doubling brings each row's bit to the top in turn.
                let mut choices: L::Vector = must_cast([from_slice[half].reverse_bits(); 16]);
                for (row, &mask) in (8 * half..).zip(&masks[half]) {
                    let predicted = self.select(choices, must_cast(earlier[row]), before);
                    let scatter = indices(self, &SCATTER, mask);
                    let differing = self
                        .shuffle(bytemuck::pod_read_unaligned(&literals[used..][..16]), scatter);
                    before = self.select(scatter, predicted, differing);
                    slice[row] = must_cast(before);
                    choices = self.add(choices, choices);
                    used += mask.count_ones() as usize;
                }
            }
            (earlier, count) = (slice, count + used);
        }
    }

    #[inline(always)]
    fn unpack(self, nibbles: &[u8], palette: &Row, out: &mut Literals) -> u8 {
        let (whole, rest) = nibbles.as_chunks::<16>();
        let mut last = [0; 16];
        last[..rest.len()].copy_from_slice(rest);
        let palette: L::Vector = must_cast(*palette);
        let mut highest: L::Vector = must_cast([0_u8; 16]);
        for (bytes, literals) in whole.iter().chain([&last]).zip(out.as_chunks_mut::<32>().0) {
            let [low, high] = self.halves(must_cast(*bytes));
            let [first, second] = self.zip(low, high);
            highest = self.max(highest, self.max(first, second));
            *literals = must_cast([self.shuffle(palette, first), self.shuffle(palette, second)]);
        }
        must_cast::<_, Row>(highest).into_iter().fold(0, u8::max)
    }
}
