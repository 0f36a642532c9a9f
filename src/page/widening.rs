//! A page's types as `u16`, by the fastest kernel.

use super::{PAGE_BYTES, Types, WideVoxels, Window, codec};

impl Types<'_> {
    /// All the types.
    #[inline]
    pub fn to_array(self) -> [u16; PAGE_BYTES] {
        let mut types: WideVoxels = [0; PAGE_BYTES];
        self.copy_to(&Window::PAGE, &mut types);
        types
    }

    /// Copies a part of the page to its place in a box's buffer.
    #[inline]
    pub(crate) fn copy_to(self, window: &Window, out: &mut [u16]) {
        match self {
            Self::Indexed { palette: &[only], .. } => window.fill(out, only),
            _ => (codec::fastest().widen)(self, window, out),
        }
    }
}

/// Compares the types, whatever form they have.
impl PartialEq for Types<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bytes { types }, Self::Bytes { types: others }) => types == others,
            _ => self.to_array() == other.to_array(),
        }
    }
}
