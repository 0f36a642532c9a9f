//! Pages in which only some voxels are written, as where a brush reaches into empty land.

use super::codec::{self, SPARSE};
use super::{Effort, PAGE_BYTES, Page, RowMasks, WideVoxels};
use crate::error::Result;

/// A page that is being changed, in which any voxel may lack a type.
#[derive(Clone, PartialEq)]
pub(crate) struct Canvas {
    /// 0 where nothing is written.
    pub types: WideVoxels,
    pub written: [bool; PAGE_BYTES],
}

impl Canvas {
    pub fn of(page: Option<&Page>) -> Self {
        let Some(page) = page else {
            return Self { types: [0; _], written: [false; _] };
        };
        let written = page.decoded().written.as_deref().map_or([true; _], flags_of);
        Self { types: page.types().to_array(), written }
    }

    pub fn get(&self, index: usize) -> Option<u16> {
        self.written[index].then(|| self.types[index])
    }

    pub fn set(&mut self, index: usize, kind: Option<u16>) {
        (self.types[index], self.written[index]) = (kind.unwrap_or(0), kind.is_some());
    }

    pub fn is_whole(&self) -> bool {
        self.written == [true; PAGE_BYTES]
    }

    /// Gives the voxels that are not written these types.
    pub fn complete_with(&mut self, types: &WideVoxels) {
        for ((own, is_written), &given) in self.types.iter_mut().zip(self.written).zip(types) {
            *own = if is_written { *own } else { given };
        }
        self.written = [true; _];
    }

    /// `None` if nothing is written.
    pub fn to_page(&self) -> Option<Page> {
        if self.written == [false; PAGE_BYTES] {
            return None;
        }
        let mut page = super::Decoded::from_types(&self.types);
        page.written = (!self.is_whole()).then(|| masks_of(&self.written).into());
        Some(page.into())
    }
}

fn flags_of(masks: &RowMasks) -> [bool; PAGE_BYTES] {
    std::array::from_fn(|index| is_set(masks, index))
}

fn masks_of(flags: &[bool; PAGE_BYTES]) -> RowMasks {
    let rows = flags.as_chunks::<16>().0;
    std::array::from_fn(|row| rows[row].iter().rev().fold(0, |bits, &is| bits << 1 | u16::from(is)))
}

#[inline]
pub(super) fn is_set(masks: &RowMasks, index: usize) -> bool {
    masks[index / 16] >> (index % 16) & 1 == 1
}

/// What stands before the encoded types: a page of bytes that has 1 for each written voxel.
pub(super) fn encode_mask(masks: &RowMasks, effort: Effort) -> Vec<u8> {
    let mut out = vec![SPARSE];
    codec::append_with_length(&flags_of(masks).map(u8::from), effort, &mut out);
    out
}

/// The encoded mask, if the page has one, and the encoded types.
pub(super) fn split(encoded: &[u8]) -> (Option<&[u8]>, &[u8]) {
    match encoded.strip_prefix(&[SPARSE]).and_then(codec::split_by_length) {
        Some((mask, types)) => (Some(mask), types),
        None => (None, encoded),
    }
}

pub(super) fn decode_mask(encoded: &[u8], types: &WideVoxels) -> Result<RowMasks> {
    let mut bytes = [0; PAGE_BYTES];
    codec::decode(encoded, &mut bytes)?;
    let is_sound =
        bytes.iter().zip(types).all(|(&byte, &kind)| byte == 1 || (byte, kind) == (0, 0));
    if !is_sound || codec::only_type(&bytes).is_some() {
        return Err(codec::undecodable());
    }
    Ok(masks_of(&bytes.map(|byte| byte == 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sparse_page_keeps_its_mask_in_both_encodings() {
        for kind in [0, 9, 700] {
            let mut canvas = Canvas::of(None);
            (100..900).for_each(|index| canvas.set(index, Some(kind)));
            let mut page = canvas.to_page().unwrap();
            assert_ne!(page, Page::from_types(&canvas.types));
            for encoded in [page.encode_densely(), page.encoded().to_vec()] {
                let decoded = Page::decode(&encoded).unwrap();
                assert_eq!((decoded.type_at(99), decoded.type_at(100)), (None, Some(kind)));
                assert_eq!(decoded, page);
            }
            let packed = page.packed();
            assert_eq!((packed.is_whole(), packed.is_wide()), (false, kind > 255));
        }
    }

    #[test]
    fn a_mask_of_one_value_is_refused() {
        for all in [0, 1, 2] {
            assert!(Page::decode(&[SPARSE, 2, 0, 0, all, 0, 0]).is_err());
        }
    }
}
