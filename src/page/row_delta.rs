//! Row delta: each row of 16 voxels is stored as its differences from an earlier row.
//!
//! This file lays out the bytes (see `docs/format.md`) and checks them. The work on rows is done by
//! one set of [`Kernels`], which see only fixed-size arrays.

use super::{PAGE_BYTES, Voxels};

pub(super) const ROWS: usize = 256;
pub(super) const ROWS_PER_SLICE: usize = 16;
pub(super) type Row = [u8; 16];

const BITMAP_BYTES: usize = ROWS / 8;
const PALETTE_TYPES: usize = 16;

/// A vector may be loaded or stored at the very end of the literals.
pub(super) const LITERAL_ROOM: usize = PAGE_BYTES + 32;
pub(super) type Literals = [u8; LITERAL_ROOM];

pub(super) const MAX_BYTES: usize = 2 * BITMAP_BYTES + 2 * ROWS + 1 + PAGE_BYTES;

/// How each row differs from its prediction.
pub(super) struct Deltas {
    /// A bit a row: set if it is predicted from z - 1, clear if from the row before it.
    pub from_slice: [u8; BITMAP_BYTES],
    /// For each row, a bit for each x that differs.
    pub masks: [u16; ROWS],
    /// The voxels that differ, in page order.
    pub literals: Literals,
}

impl Deltas {
    #[inline(always)]
    fn empty() -> Self {
        Self { from_slice: [0; BITMAP_BYTES], masks: [0; ROWS], literals: [0; LITERAL_ROOM] }
    }
}

/// One implementation of the inner loops. All give the same results.
#[derive(Clone, Copy)]
pub(crate) struct Kernels {
    #[cfg_attr(not(any(test, feature = "internals")), expect(dead_code))]
    pub name: &'static str,
    /// Fills empty deltas and returns the number of literals.
    pub(super) diff: fn(&Voxels, &mut Deltas) -> usize,
    pub(super) apply: fn(&Deltas, &mut Voxels),
    /// Looks each nibble up in the palette, and returns the highest nibble.
    pub(super) unpack: fn(&[u8], &Row, &mut Literals) -> u8,
}

/// Returns the length written.
pub(super) fn encode(kernels: Kernels, page: &Voxels, out: &mut [u8; MAX_BYTES]) -> usize {
    let mut deltas = Deltas::empty();
    let count = (kernels.diff)(page, &mut deltas);
    out[..BITMAP_BYTES].copy_from_slice(&deltas.from_slice);
    let mut end = 2 * BITMAP_BYTES;
    for (group, masks) in deltas.masks.as_chunks::<8>().0.iter().enumerate() {
        let mut differing = 0;
        for (bit, &mask) in masks.iter().enumerate() {
            // Always writing, and advancing only past a real mask, spares a branch that mispredicts.
            out[end..end + 2].copy_from_slice(&mask.to_le_bytes());
            end += 2 * usize::from(mask != 0);
            differing |= u8::from(mask != 0) << bit;
        }
        out[BITMAP_BYTES + group] = differing;
    }
    end + write_literals(&deltas.literals[..count], &mut out[end..])
}

fn write_literals(literals: &[u8], out: &mut [u8]) -> usize {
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
    let (pairs, odd) = literals.as_chunks::<2>();
    for (byte, &[low, high]) in nibbles.iter_mut().zip(pairs) {
        *byte = nibble_of[usize::from(low)] | nibble_of[usize::from(high)] << 4;
    }
    if let &[last] = odd {
        nibbles[pairs.len()] = nibble_of[usize::from(last)];
    }
    1 + packed_bytes
}

#[deny(clippy::indexing_slicing, clippy::unwrap_used)]
pub(super) fn decode(kernels: Kernels, body: &[u8], page: &mut Voxels) -> Option<()> {
    let (from_slice, body) = body.split_first_chunk::<BITMAP_BYTES>()?;
    let (differing, mut body) = body.split_first_chunk::<BITMAP_BYTES>()?;
    let mut deltas = Deltas::empty();
    deltas.from_slice = *from_slice;

    let groups = deltas.masks.as_chunks_mut::<64>().0;
    for (masks, rows) in groups.iter_mut().zip(differing.as_chunks::<8>().0) {
        let mut rows = u64::from_le_bytes(*rows);
        let stored;
        (stored, body) = body.split_at_checked(2 * rows.count_ones() as usize)?;
        for mask in stored.as_chunks::<2>().0 {
            *masks.get_mut(rows.trailing_zeros() as usize % 64)? = u16::from_le_bytes(*mask);
            rows &= rows - 1;
        }
    }
    let words: [u64; ROWS / 4] = bytemuck::must_cast(deltas.masks);
    let count = words.iter().map(|word| word.count_ones() as usize).sum();

    let (&kinds, body) = body.split_first()?;
    if kinds == 0 {
        (body.len() == count).then_some(())?;
        deltas.literals.get_mut(..count)?.copy_from_slice(body);
    } else {
        let (types, nibbles) = body.split_at_checked(kinds.into())?;
        let mut palette = [0; PALETTE_TYPES];
        palette.get_mut(..types.len())?.copy_from_slice(types);
        (nibbles.len() == count.div_ceil(2)).then_some(())?;
        ((kernels.unpack)(nibbles, &palette, &mut deltas.literals) < kinds).then_some(())?;
    }
    (kernels.apply)(&deltas, page);
    Some(())
}
