//! Arrays of small numbers, as Minecraft packs them.

use crate::PAGE_BYTES;
use crate::channels::Sample;
use crate::interchange::palettes::Indices;

/// How indices lie in big-endian longs.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    pub bits: usize,
    /// Whether an index never straddles two longs.
    pub is_padded: bool,
}

impl Packing {
    /// The game's own choice for a palette.
    pub fn for_palette(entries: usize, least_bits: usize, is_padded: bool) -> Self {
        Self { bits: (entries.next_power_of_two().ilog2() as usize).max(least_bits), is_padded }
    }

    pub fn longs_for(self, count: usize) -> usize {
        match self.is_padded {
            true => count.div_ceil(64 / self.bits),
            false => (count * self.bits).div_ceil(64),
        }
    }

    /// Returns whether all bits between the indices are clear. `longs` must be as many as needed,
    /// and `T` wide enough.
    pub fn unpack<T: Sample>(self, longs: &[[u8; 8]], indices: &mut [T]) -> bool {
        // A width that is a constant makes this several times faster.
        match self.bits {
            4 if indices.len() == PAGE_BYTES => unpack_nibbles(longs, indices),
            5 if self.is_padded => unpack_padded(longs, 5, indices),
            6 if self.is_padded => unpack_padded(longs, 6, indices),
            bits if self.is_padded => unpack_padded(longs, bits, indices),
            bits => {
                let (mut longs, mut held, mut count) = (longs.iter(), 0_u128, 0);
                for index in indices {
                    if count < bits {
                        let long = longs.next().map_or(0, |long| u64::from_be_bytes(*long));
                        (held, count) = (held | u128::from(long) << count, count + 64);
                    }
                    *index = T::cut(held as u32 & ((1 << bits) - 1));
                    (held, count) = (held >> bits, count - bits);
                }
                true
            }
        }
    }

    pub fn pack<T: Copy + Into<u64>>(self, indices: &[T], out: &mut Vec<u8>) {
        match self.bits {
            4 if indices.len() == PAGE_BYTES => pack_nibbles(indices, out),
            5 if self.is_padded => pack_padded(indices, 5, out),
            6 if self.is_padded => pack_padded(indices, 6, out),
            bits if self.is_padded => pack_padded(indices, bits, out),
            bits => {
                let (mut held, mut count) = (0_u128, 0);
                for &index in indices {
                    (held, count) = (held | u128::from(index.into()) << count, count + bits);
                    if count >= 64 {
                        out.extend((held as u64).to_be_bytes());
                        (held, count) = (held >> 64, count - 64);
                    }
                }
            }
        }
    }
}

/// Nine sections in ten have four bits. In two plain passes the compiler takes many at a time.
fn unpack_nibbles<T: Sample>(longs: &[[u8; 8]], indices: &mut [T]) -> bool {
    let mut bytes = [[0; 8]; PAGE_BYTES / 16];
    for (bytes, long) in bytes.iter_mut().zip(longs) {
        *bytes = u64::from_be_bytes(*long).to_le_bytes();
    }
    for (pair, &byte) in indices.as_chunks_mut().0.iter_mut().zip(bytes.as_flattened()) {
        *pair = [T::cut((byte & 15).into()), T::cut((byte >> 4).into())];
    }
    true
}

fn pack_nibbles<T: Copy + Into<u64>>(indices: &[T], out: &mut Vec<u8>) {
    let mut bytes = [[0; 8]; PAGE_BYTES / 16];
    for (byte, &[low, high]) in bytes.as_flattened_mut().iter_mut().zip(indices.as_chunks().0) {
        let pair = low.into() as u16 | (high.into() as u16) << 8;
        *byte = (pair | pair >> 4) as u8;
    }
    bytes.iter_mut().for_each(|long| *long = u64::from_le_bytes(*long).to_be_bytes());
    out.extend_from_slice(bytes.as_flattened());
}

#[inline(always)]
fn unpack_padded<T: Sample>(longs: &[[u8; 8]], bits: usize, indices: &mut [T]) -> bool {
    let mut spare_bits = 0;
    let mut unpack = |group: &mut [T], long: &[u8; 8]| {
        let mut long = u64::from_be_bytes(*long);
        for index in group {
            *index = T::cut(long as u32 & ((1 << bits) - 1));
            long >>= bits;
        }
        spare_bits |= long;
    };
    let mut groups = indices.chunks_exact_mut(64 / bits);
    groups.by_ref().zip(longs).for_each(|(group, long)| unpack(group, long));
    if let (rest @ [_, ..], Some(long)) = (groups.into_remainder(), longs.last()) {
        unpack(rest, long);
    }
    spare_bits == 0
}

#[inline(always)]
fn pack_padded<T: Copy + Into<u64>>(indices: &[T], bits: usize, out: &mut Vec<u8>) {
    let long = |group: &[T]| {
        group.iter().rev().fold(0_u64, |long, &index| long << bits | index.into()).to_be_bytes()
    };
    let groups = indices.chunks_exact(64 / bits);
    let rest = groups.remainder();
    let start = out.len();
    out.resize(start + 8 * groups.len(), 0);
    out[start..]
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip(groups)
        .for_each(|(out, group)| *out = long(group));
    out.extend((!rest.is_empty()).then(|| long(rest)).into_iter().flatten());
}

/// Minecraft's order is x, then z, then y. Swapping y and z leads to a page's, and back.
#[inline]
pub(super) fn transpose<T: Copy>(values: &mut [T; PAGE_BYTES]) {
    let rows = values.as_chunks_mut::<16>().0;
    for z in 0..16 {
        for y in 0..z {
            (rows[y + 16 * z], rows[z + 16 * y]) = (rows[z + 16 * y], rows[y + 16 * z]);
        }
    }
}

/// The same blocks in the other of the two orders.
pub(super) fn transposed(mut indices: Indices) -> Indices {
    match &mut indices {
        Indices::Zero => {}
        Indices::Bytes(indices) => transpose(indices),
        Indices::Wide(indices) => transpose(indices),
    }
    indices
}

type Nibbles = [u8; PAGE_BYTES / 2];

/// A page with the sky's light in the high half of each byte, and that of blocks in the low.
pub(super) fn join_light(sky: Option<&Nibbles>, block: Option<&Nibbles>) -> [u8; PAGE_BYTES] {
    let [sky, block] = [sky, block].map(|nibbles| nibbles.unwrap_or(&[0; _]));
    let mut page = [0; PAGE_BYTES];
    for ((pair, sky), block) in page.as_chunks_mut::<2>().0.iter_mut().zip(sky).zip(block) {
        let [first, second] = [sky << 4 | block & 15, sky & 0xf0 | block >> 4].map(u16::from);
        *pair = (first | second << 8).to_le_bytes();
    }
    transpose(&mut page);
    page
}

/// Appends the sky's light with a `shift` of 4, and that of blocks with 0.
pub(super) fn pack_light(page: &[u8; PAGE_BYTES], shift: u32, out: &mut Vec<u8>) {
    let mut rows = [[0; 8]; PAGE_BYTES / 16];
    // Taken as one number, pairs are done many at a time.
    for (byte, &pair) in rows.as_flattened_mut().iter_mut().zip(page.as_chunks().0) {
        let pair = u16::from_le_bytes(pair) >> shift & 0x0f0f;
        *byte = (pair | pair >> 4) as u8;
    }
    let turned: [_; PAGE_BYTES / 16] = std::array::from_fn(|row| rows[row >> 4 | (row & 15) << 4]);
    out.extend_from_slice(turned.as_flattened());
}
