//! A page's types in the form that is quickest to read one by one.

use std::sync::Arc;

use super::wide::Wide;
use super::{PAGE_BYTES, Page, Voxels};

/// It shares its memory with the page. A voxel that is not written has the type 0.
pub(crate) struct PlainTypes {
    bytes: Arc<Voxels>,
    wide: Option<Arc<Wide>>,
}

impl PlainTypes {
    pub fn of(page: &Page) -> Self {
        let decoded = page.decoded();
        Self { bytes: decoded.bytes.clone(), wide: decoded.wide.clone() }
    }

    #[inline]
    pub fn get(&self, index: usize) -> u16 {
        let index = index % PAGE_BYTES;
        match &self.wide {
            None => self.bytes[index].into(),
            Some(wide) => wide.types(&self.bytes).get(index),
        }
    }
}
