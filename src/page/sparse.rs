//! Pages in which only some voxels are written, as where a brush reaches into empty land.

use super::codec::{self, SPARSE};
use super::{Effort, PAGE_BYTES, RowMasks, WideVoxels};
use crate::error::Result;

pub(super) fn flags_of(masks: &RowMasks) -> [bool; PAGE_BYTES] {
    std::array::from_fn(|index| is_set(masks, index))
}

pub(super) fn masks_of(flags: &[bool; PAGE_BYTES]) -> RowMasks {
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
