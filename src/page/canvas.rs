//! A page that is being painted, whose voxels need not all be written.

use super::sparse::{flags_of, masks_of};
use super::type_page::Decoded;
use super::{PAGE_BYTES, Page, WideVoxels};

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
        let mut page = Decoded::from_types(&self.types);
        page.written = (!self.is_whole()).then(|| masks_of(&self.written).into());
        Some(page.into())
    }
}
#[cfg(test)]
mod tests {
    use super::*;
    use crate::page::codec::SPARSE;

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
