//! Row delta: each row of 16 voxels is stored as its differences from an earlier row.
//!
//! This file lays out the bytes (see `docs/format.md`) and checks them. The work on rows is done by
//! one implementation of [`Rows`], which sees only fixed-size arrays.

use super::{PAGE_BYTES, Voxels};

pub(super) const ROWS: usize = 256;
pub(super) const ROWS_PER_SLICE: usize = 16;
pub(super) type Row = [u8; 16];

pub(super) const BITMAP_BYTES: usize = ROWS / 8;
const PALETTE_TYPES: usize = 16;

/// The literals of one slice, and a row's vector that is loaded or stored at their very end.
pub(super) const SLICE_ROOM: usize = PAGE_BYTES / ROWS_PER_SLICE + 16;
const LITERAL_ROOM: usize = PAGE_BYTES + SLICE_ROOM;
pub(super) type Literals = [u8; LITERAL_ROOM];

pub(super) const MAX_BYTES: usize = 2 * BITMAP_BYTES + 2 * ROWS + 1 + PAGE_BYTES;

/// How each row differs from its prediction. One serves for page after page, without being cleared.
pub(super) struct Deltas {
    /// A bit a row: set if it is predicted from z - 1, clear if from the row before it.
    pub from_slice: [u8; BITMAP_BYTES],
    /// A bit for each row whose mask is not 0. Only `diff` fills it.
    pub differing: [u8; BITMAP_BYTES],
    /// For each row, a bit for each x that differs.
    pub masks: [u16; ROWS],
    /// The voxels that differ, in page order.
    pub literals: Literals,
}

impl Deltas {
    pub const fn empty() -> Self {
        Self {
            from_slice: [0; BITMAP_BYTES],
            differing: [0; BITMAP_BYTES],
            masks: [0; ROWS],
            literals: [0; LITERAL_ROOM],
        }
    }
}

/// The rows that a bitmap names, ascending.
pub(super) struct SetBits {
    words: [u64; ROWS / 64],
    word: usize,
    bits: u64,
}

impl SetBits {
    #[inline(always)]
    pub fn of(bitmap: [u8; BITMAP_BYTES]) -> Self {
        let words = bytemuck::must_cast::<_, [[u8; 8]; ROWS / 64]>(bitmap).map(u64::from_le_bytes);
        Self { words, word: 0, bits: words[0] }
    }
}

impl Iterator for SetBits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            self.word += 1;
            self.bits = *self.words.get(self.word)?;
        }
        let row = self.word * 64 + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(row % ROWS)
    }
}

/// The inner loops. All implementations give the same results.
pub(super) trait Rows: Copy {
    /// Fills the deltas and returns the number of literals.
    fn diff(self, page: &Voxels, deltas: &mut Deltas) -> usize;
    fn apply(self, deltas: &Deltas, page: &mut Voxels);
    /// Looks each nibble up in the palette, and returns the highest nibble.
    fn unpack(self, nibbles: &[u8], palette: &Row, literals: &mut Literals) -> u8;

    /// Writes the nibbles of the first literals, two to a byte. It may spoil 32 bytes after them.
    #[inline(always)]
    fn pack(self, literals: &Literals, count: usize, nibble_of: &[u8; 256], out: &mut [u8]) {
        let (pairs, odd) = literals[..count].as_chunks::<2>();
        for (byte, &[low, high]) in out.iter_mut().zip(pairs) {
            *byte = nibble_of[usize::from(low)] | nibble_of[usize::from(high)] << 4;
        }
        if let &[last] = odd {
            out[pairs.len()] = nibble_of[usize::from(last)];
        }
    }

    /// Writes the masks that are not 0, and returns their length.
    #[inline(always)]
    fn write_masks(self, deltas: &Deltas, out: &mut [u8; 2 * ROWS]) -> usize {
        let (out, mut count) = (out.as_chunks_mut::<2>().0, 0);
        for row in SetBits::of(deltas.differing) {
            out[count % ROWS] = deltas.masks[row].to_le_bytes();
            count += 1;
        }
        2 * count
    }

    /// Reads the masks of the rows that differ. Returns how many literals they call for, and the rest of the body.
    #[deny(clippy::indexing_slicing, clippy::unwrap_used)]
    #[inline(always)]
    fn read_masks<'a>(
        self,
        differing: &[u8; BITMAP_BYTES],
        mut body: &'a [u8],
        masks: &mut [u16; ROWS],
    ) -> Option<(usize, &'a [u8])> {
        *masks = [0; ROWS];
        let (groups, mut count) = (masks.as_chunks_mut::<64>().0, 0);
        for (masks, rows) in groups.iter_mut().zip(differing.as_chunks::<8>().0) {
            let mut rows = u64::from_le_bytes(*rows);
            let stored;
            (stored, body) = body.split_at_checked(2 * rows.count_ones() as usize)?;
            for mask in stored.as_chunks::<2>().0.iter().map(|mask| u16::from_le_bytes(*mask)) {
                *masks.get_mut(rows.trailing_zeros() as usize % 64)? = mask;
                count += mask.count_ones() as usize;
                rows &= rows - 1;
            }
        }
        Some((count, body))
    }
}

pub(super) type Encoded = [u8; MAX_BYTES];

/// Returns the length written.
#[inline(always)]
pub(super) fn encode(
    code: impl Rows,
    page: &Voxels,
    deltas: &mut Deltas,
    out: &mut Encoded,
) -> usize {
    let count = code.diff(page, deltas);
    out[..BITMAP_BYTES].copy_from_slice(&deltas.from_slice);
    out[BITMAP_BYTES..][..BITMAP_BYTES].copy_from_slice(&deltas.differing);
    let masks = out[2 * BITMAP_BYTES..].first_chunk_mut().expect("there is room for all masks");
    let end = 2 * BITMAP_BYTES + code.write_masks(deltas, masks);
    end + write_literals(code, &deltas.literals, count, &mut out[end..])
}

#[inline(always)]
fn write_literals(code: impl Rows, room: &Literals, count: usize, out: &mut [u8]) -> usize {
    let literals = &room[..count];
    let mut present = [0_u8; 256];
    for &voxel in literals {
        present[usize::from(voxel)] = 1;
    }
    let kinds: usize = present.iter().map(|&flag| usize::from(flag)).sum();
    let packed_bytes = kinds + literals.len().div_ceil(2);
    if kinds > PALETTE_TYPES || packed_bytes >= literals.len() {
        out[0] = 0;
        out[1..=literals.len()].copy_from_slice(literals);
        return 1 + literals.len();
    }
    out[0] = kinds as u8;
    let (palette, nibbles) = out[1..].split_at_mut(kinds);
    let mut nibble_of = [0_u8; 256];
    let mut next = 0;
    for (group, flags) in present.as_chunks::<8>().0.iter().enumerate() {
        let mut flags = u64::from_le_bytes(*flags);
        while flags != 0 {
            let voxel = group * 8 + flags.trailing_zeros() as usize / 8;
            (palette[next], nibble_of[voxel]) = (voxel as u8, next as u8);
            next += 1;
            flags &= flags - 1;
        }
    }
    code.pack(room, count, &nibble_of, nibbles);
    1 + packed_bytes
}

#[deny(clippy::indexing_slicing, clippy::unwrap_used)]
#[inline(always)]
pub(super) fn decode(
    code: impl Rows,
    body: &[u8],
    deltas: &mut Deltas,
    page: &mut Voxels,
) -> Option<()> {
    let (from_slice, body) = body.split_first_chunk::<BITMAP_BYTES>()?;
    let (differing, body) = body.split_first_chunk::<BITMAP_BYTES>()?;
    deltas.from_slice = *from_slice;
    let (count, body) = code.read_masks(differing, body, &mut deltas.masks)?;
    let (&kinds, body) = body.split_first()?;
    if kinds == 0 {
        (body.len() == count).then_some(())?;
        deltas.literals.get_mut(..count)?.copy_from_slice(body);
    } else {
        let (types, nibbles) = body.split_at_checked(kinds.into())?;
        let mut palette = [0; PALETTE_TYPES];
        palette.get_mut(..types.len())?.copy_from_slice(types);
        (nibbles.len() == count.div_ceil(2)).then_some(())?;
        (code.unpack(nibbles, &palette, &mut deltas.literals) < kinds).then_some(())?;
    }
    code.apply(deltas, page);
    Some(())
}
