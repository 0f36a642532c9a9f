//! A wide page in the borrowed shape, whose `voxels` hold bytes alone. Its types above 255 are
//! listed before the overrides, and `wideVoxels` beside them tells the two apart.

use super::node::{Node, Parsed};
use crate::page::{index_of, position_of};
use crate::{Chunk, Override, PAGE_BYTES, Page, Position, Types};

/// The types that fit a byte, and 0 where [`high_types`] has one.
pub(super) fn low_types(types: Types<'_>) -> [u8; PAGE_BYTES] {
    let narrow = |kind: u16| u8::try_from(kind).unwrap_or(0);
    types.as_bytes().copied().unwrap_or_else(|| types.to_array().map(narrow))
}

/// The types that do not fit a byte, and that no override hides.
pub(super) fn high_types(chunk: &Chunk) -> Vec<(Position, Override)> {
    let Some(page) = chunk.0.page.as_ref().filter(|page| page.is_wide()) else { return Vec::new() };
    let types = (0..PAGE_BYTES).map(|index| (position_of(index), page.types().get(index)));
    let shown =
        types.filter(|&(position, kind)| kind > 255 && chunk.override_at(position).is_none());
    shown.map(|(position, kind)| (position, Override::new(kind))).collect()
}

/// Puts the high types back into the page, and takes them off the list of overrides.
///
/// A program that knows only the borrowed fields may have changed those and left `wide` as it was,
/// so they decide what each voxel is. `wide` adds only where it is kept, and what lies beneath.
pub(super) fn rejoin(
    bytes: &Page,
    wide: &Page,
    overrides: Option<&mut Vec<(Position, Override)>>,
) -> Page {
    let (mut types, wide) = (bytes.types().to_array(), wide.types().to_array());
    let mut is_pending: [bool; PAGE_BYTES] =
        std::array::from_fn(|index| types[index] == 0 && wide[index] > 255);
    let Some(overrides) = overrides else {
        let joined = |index: usize| if is_pending[index] { wide[index] } else { types[index] };
        return Page::from_types(&std::array::from_fn(joined));
    };
    overrides.retain(|(position, entry)| {
        let Some(index) = index_of(*position).filter(|&index| is_pending[index]) else {
            return true;
        };
        is_pending[index] = false;
        types[index] = wide[index];
        let is_bare = entry.author.is_none() && entry.written_at.is_none();
        !is_bare || entry.voxel != wide[index].into()
    });
    Page::from_types(&types)
}

/// Little-endian, x fastest.
pub(super) fn to_bytes(page: &Page) -> Vec<u8> {
    page.types().to_array().into_iter().flat_map(u16::to_le_bytes).collect()
}

pub(super) fn parse(node: Node<'_>) -> Parsed<Page> {
    let bytes = node.bytes()?;
    let pairs = bytes.as_chunks::<2>().0;
    if bytes.len() != 2 * PAGE_BYTES {
        return Err(
            node.fault(format_args!("a wide page has 8192 bytes, and this has {}", bytes.len()))
        );
    }
    Ok(Page::from_types(&std::array::from_fn(|index| u16::from_le_bytes(pairs[index]))))
}
