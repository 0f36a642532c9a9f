//! Pages with types above 255: byte pages again, of indices or of the types' two halves.

use smallvec::SmallVec;

use super::codec::{self, INDEXED, PLANES};
use super::kernels::Palette;
use super::{Effort, PAGE_BYTES, Types, Voxels, WideVoxels};
use crate::error::Result;

/// What makes types of a page's bytes.
pub(super) struct Wide {
    /// Empty if there is a `high` plane.
    palette: Palette,
    high: Option<Box<Voxels>>,
}

impl Wide {
    fn new(palette: Palette, high: Option<Box<Voxels>>) -> Self {
        Self { palette, high }
    }

    pub fn uniform(only: u16) -> Self {
        Self::new(SmallVec::from_slice(&[only]), None)
    }

    /// Fills `bytes`, and returns what more it takes to know the types, if anything.
    pub fn split(types: &WideVoxels, bytes: &mut Voxels) -> Option<Self> {
        let has_high_bits = |slice: &[u16]| slice.iter().fold(0, |bits, &kind| bits | kind) > 255;
        let is_wide = types.chunks(256).any(has_high_bits);
        if is_wide && let Some(palette) = (codec::fastest().index)(types, bytes) {
            return Some(Self::new(palette, None));
        }
        bytes.iter_mut().zip(types).for_each(|(byte, &kind)| *byte = kind as u8);
        is_wide
            .then(|| Self::new(SmallVec::new(), Some(types.map(|kind| (kind >> 8) as u8).into())))
    }

    #[inline]
    pub fn types<'a>(&'a self, bytes: &'a Voxels) -> Types<'a> {
        match &self.high {
            None => Types::Indexed { indices: bytes, palette: &self.palette },
            Some(high) => Types::Planes { low: bytes, high },
        }
    }

    pub fn memory_bytes(&self) -> usize {
        let spilled = if self.palette.spilled() { 2 * self.palette.capacity() } else { 0 };
        size_of::<Self>() + spilled + self.high.as_ref().map_or(0, |_| PAGE_BYTES)
    }
}

pub(super) fn encode(types: Types<'_>, effort: Effort) -> Vec<u8> {
    let mut out = Vec::with_capacity(PAGE_BYTES / 4);
    match types {
        Types::Bytes { types } => codec::append(types, effort, &mut out),
        Types::Indexed { indices, palette } => {
            out.extend([INDEXED, (palette.len() - 1) as u8]);
            out.extend(palette.iter().flat_map(|kind| kind.to_le_bytes()));
            if palette.len() > 1 {
                codec::append(indices, effort, &mut out);
            }
        }
        Types::Planes { low, high } => {
            out.push(PLANES);
            codec::append_with_length(low, effort, &mut out);
            codec::append(high, effort, &mut out);
        }
    }
    out
}

/// Decodes a page of any kind.
#[deny(clippy::indexing_slicing, clippy::unwrap_used)]
#[inline]
pub(super) fn decode(encoded: &[u8], bytes: &mut Voxels) -> Result<Option<Wide>> {
    match encoded {
        [INDEXED, body @ ..] => {
            let (palette, indices) = split_palette(body).ok_or_else(codec::undecodable)?;
            match (palette.len(), indices) {
                (1, []) => bytes.fill(0),
                (1, _) => return Err(codec::undecodable()),
                _ => codec::decode(indices, bytes)?,
            }
            if usize::from((codec::fastest().highest)(bytes)) >= palette.len() {
                return Err(codec::undecodable());
            }
            let palette = palette.iter().map(|&kind| u16::from_le_bytes(kind)).collect();
            Ok(Some(Wide::new(palette, None)))
        }
        [PLANES, body @ ..] => {
            let (low, encoded_high) =
                codec::split_by_length(body).ok_or_else(codec::undecodable)?;
            let mut high = Box::new([0; PAGE_BYTES]);
            codec::decode(low, bytes)?;
            codec::decode(encoded_high, &mut high)?;
            Ok(Some(Wide::new(SmallVec::new(), Some(high))))
        }
        _ => codec::decode(encoded, bytes).map(|()| None),
    }
}

fn split_palette(body: &[u8]) -> Option<(&[[u8; 2]], &[u8])> {
    let (&last, body) = body.split_first()?;
    let (palette, indices) = body.split_at_checked(2 * (usize::from(last) + 1))?;
    Some((palette.as_chunks().0, indices))
}

pub(super) fn uniform_type(encoded: &[u8]) -> Option<u16> {
    match encoded {
        &[INDEXED, 0, low, high] => Some(u16::from_le_bytes([low, high])),
        _ => None,
    }
}

pub(super) fn is_dense(encoded: &[u8]) -> bool {
    match encoded {
        [INDEXED, body @ ..] => split_palette(body).is_some_and(|(_, rest)| codec::is_dense(rest)),
        [PLANES, body @ ..] => codec::split_by_length(body)
            .is_some_and(|(low, high)| codec::is_dense(low) || codec::is_dense(high)),
        _ => codec::is_dense(encoded),
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Page, Window, Within};
    use super::*;
    use crate::keys::VoxelBox;

    fn pages() -> impl Iterator<Item = WideVoxels> {
        let mut rng = fastrand::Rng::with_seed(5);
        (0..300).map(move |_| {
            let count = rng.choice([1, 2, 8, 9, 16, 17, 33, 64, 65, 256, 257, 900]).unwrap();
            let highest = rng.choice([255, 20_000, u16::MAX]).unwrap();
            let kinds: Vec<u16> = (0..count).map(|_| rng.u16(..=highest)).collect();
            let mut page = std::array::from_fn(|index| kinds[index / 16 % 16 % count]);
            for _ in 0..rng.choice([0, 30, 20_000]).unwrap() {
                page[rng.usize(..PAGE_BYTES)] = kinds[rng.usize(..count)];
            }
            page
        })
    }

    #[test]
    fn every_form_round_trips_in_both_encodings() {
        let mut tags = std::collections::BTreeSet::new();
        for (number, types) in pages().enumerate() {
            let mut page = Page::from_types(&types);
            assert_eq!(page.is_wide(), types.iter().any(|&kind| kind > 255));
            assert_eq!(page.types().as_bytes().is_none(), page.is_wide());
            let dense = (number % 5 == 0).then(|| page.encode_densely());
            for encoded in [page.encoded().to_vec()].into_iter().chain(dense) {
                tags.insert(encoded[0]);
                assert_eq!(Page::decode(&encoded).unwrap().types().to_array(), types);
            }
            assert!(Page::decode(page.encoded().split_last().unwrap().1).is_err());
        }
        assert!(tags.contains(&INDEXED) && tags.contains(&PLANES));
    }

    #[test]
    fn every_kernel_gives_the_same_indices_and_copies_any_part_alike() {
        let mut rng = fastrand::Rng::with_seed(6);
        for types in pages() {
            let mut corner = || [(); 3].map(|()| rng.choice([-1, 0, 0, 7, 15, 15, 16]).unwrap());
            let voxels = VoxelBox::new(corner(), corner());
            if voxels.intersection(VoxelBox::of_chunk([0; 3])).is_none() {
                continue;
            }
            let (page, window) = (Page::from_types(&types), Window::new(voxels, voxels, [0; 3]));
            let mut expected = vec![7; voxels.volume()];
            for (index, &kind) in types.iter().enumerate() {
                let position = super::super::position_of(index);
                if Within::of(voxels, [0; 3]).contains(position) {
                    expected[voxels.index_of(position.map(i64::from)).unwrap()] = kind;
                }
            }
            let (mut indices, mut reference) = ([1; PAGE_BYTES], [2; PAGE_BYTES]);
            let palette = (codec::portable().index)(&types, &mut reference);
            for kernels in codec::all_kernels() {
                assert_eq!((kernels.index)(&types, &mut indices), palette);
                assert!(palette.is_none() || indices == reference);
                let mut out = vec![7; voxels.volume()];
                (kernels.widen)(page.types(), &window, &mut out);
                assert_eq!(out, expected, "{}", kernels.name);
            }
        }
    }

    #[test]
    fn the_bytes_are_pinned_and_an_index_past_the_palette_is_refused() {
        assert_eq!(Page::from_types(&[0x1234; PAGE_BYTES]).encoded(), [INDEXED, 0, 0x34, 0x12]);
        assert_eq!(Page::from_types(&[9; PAGE_BYTES]).encoded(), Page::new(&[9; _]).encoded());
        assert_eq!(Page::decode(&[INDEXED, 1, 1, 0, 2, 3, 0, 1]).unwrap().types().get(5), 0x302);
        assert!(Page::decode(&[INDEXED, 1, 1, 0, 2, 3, 0, 2]).is_err());
        assert_eq!(Page::decode(&[PLANES, 2, 0, 0, 1, 0, 2]).unwrap().types().get(5), 0x201);
    }
}
