//! Arrays of small numbers, as Minecraft packs them.

use crate::PAGE_BYTES;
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

    /// Returns whether all bits between the indices are clear. `longs` must be as many as needed.
    pub fn unpack(self, longs: &[[u8; 8]], indices: &mut [u16]) -> bool {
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
                    *index = (held & ((1 << bits) - 1)) as u16;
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
fn unpack_nibbles(longs: &[[u8; 8]], indices: &mut [u16]) -> bool {
    let mut bytes = [[0; 8]; PAGE_BYTES / 16];
    for (bytes, long) in bytes.iter_mut().zip(longs) {
        *bytes = u64::from_be_bytes(*long).to_le_bytes();
    }
    for (pair, &byte) in indices.as_chunks_mut().0.iter_mut().zip(bytes.as_flattened()) {
        *pair = [byte & 15, byte >> 4].map(u16::from);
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
fn unpack_padded(longs: &[[u8; 8]], bits: usize, indices: &mut [u16]) -> bool {
    let mut spare_bits = 0;
    let mut unpack = |group: &mut [u16], long: &[u8; 8]| {
        let mut long = u64::from_be_bytes(*long);
        for index in group {
            *index = (long & ((1 << bits) - 1)) as u16;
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
pub(super) fn transpose<T: Copy>(from: &[T; PAGE_BYTES], into: &mut [T; PAGE_BYTES]) {
    let from = from.as_chunks::<16>().0;
    for (row, into) in into.as_chunks_mut::<16>().0.iter_mut().enumerate() {
        *into = from[row >> 4 | (row & 15) << 4];
    }
}

/// The same blocks in the other of the two orders.
pub(super) fn transposed(indices: &Indices) -> Indices {
    fn boxed<T: Copy + Default>(from: &[T; PAGE_BYTES]) -> Box<[T; PAGE_BYTES]> {
        let mut into = Box::new([T::default(); PAGE_BYTES]);
        transpose(from, &mut into);
        into
    }
    match indices {
        Indices::Zero => Indices::Zero,
        Indices::Bytes(indices) => Indices::Bytes(boxed(indices)),
        Indices::Wide(indices) => Indices::Wide(boxed(indices)),
    }
}

type Nibbles = [u8; PAGE_BYTES / 2];

/// A page with the sky's light in the high half of each byte, and that of blocks in the low.
pub(super) fn join_light(sky: Option<&Nibbles>, block: Option<&Nibbles>) -> [u8; PAGE_BYTES] {
    let [sky, block] = [sky, block].map(|nibbles| nibbles.unwrap_or(&[0; _]));
    let (mut joined, mut page) = ([0; PAGE_BYTES], [0; PAGE_BYTES]);
    for ((pair, sky), block) in joined.as_chunks_mut::<2>().0.iter_mut().zip(sky).zip(block) {
        *pair = [sky << 4 | block & 15, sky & 0xf0 | block >> 4];
    }
    transpose(&joined, &mut page);
    page
}

/// The sky's light, and that of blocks.
pub(super) fn split_light(page: &[u8; PAGE_BYTES]) -> [Nibbles; 2] {
    let (mut joined, mut sky, mut block) = ([0; PAGE_BYTES], [0; _], [0; _]);
    transpose(page, &mut joined);
    for ((&[first, second], sky), block) in
        joined.as_chunks().0.iter().zip(&mut sky).zip(&mut block)
    {
        (*sky, *block) = (first >> 4 | second & 0xf0, first & 15 | second << 4);
    }
    [sky, block]
}
