//! The 4,096-byte page and its codecs. Pure.

pub(crate) mod codec;
mod dense;
#[cfg(target_arch = "aarch64")]
mod neon;
mod range_coder;
mod row_delta;
mod scalar;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::keys::Position;

/// The size of a page: one byte for each voxel of a 16³ chunk, at index x + 16y + 256z.
pub const PAGE_BYTES: usize = 4096;

pub(crate) type Voxels = [u8; PAGE_BYTES];

/// A page that is ready to store. Cheap to clone.
///
/// [`put_page`](crate::Transaction::put_page) also takes a plain `&[u8; 4096]`, which it copies.
/// Making a `Page` first does the copying and the encoding on the thread that generated it.
#[derive(Clone)]
pub struct Page {
    voxels: Arc<Voxels>,
    /// Kept while the chunk is being written to, since every edit rewrites its row.
    encoded: Option<Arc<[u8]>>,
}

impl Page {
    /// Copies and encodes the voxels.
    pub fn new(voxels: &[u8; PAGE_BYTES]) -> Self {
        let mut page = Self::from(voxels);
        page.encoded();
        page
    }

    /// The voxels, at index x + 16y + 256z.
    pub fn voxels(&self) -> &[u8; PAGE_BYTES] {
        &self.voxels
    }

    pub(crate) fn decode(encoded: &[u8]) -> crate::Result<Self> {
        let mut page = Self::from(&[0; PAGE_BYTES]);
        codec::decode(encoded, Arc::make_mut(&mut page.voxels))?;
        Ok(page)
    }

    /// Decodes into this page's memory, unless another handle shares it.
    pub(crate) fn decode_over(mut self, encoded: &[u8]) -> Option<Self> {
        codec::decode(encoded, Arc::get_mut(&mut self.voxels)?).ok()?;
        Some(Self { encoded: None, ..self })
    }

    pub(crate) fn is_encoded(&self) -> bool {
        self.encoded.is_some()
    }

    pub(crate) fn encoded(&mut self) -> &[u8] {
        self.encoded.get_or_insert_with(|| codec::with_encoded(&self.voxels, |bytes| bytes.into()))
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        match self.encoded.as_deref() {
            Some(encoded) if codec::uniform_type(encoded).is_some() => 0,
            encoded => PAGE_BYTES + encoded.map_or(0, <[u8]>::len),
        }
    }
}

/// One page for each type that fills whole chunks, such as air, for all those chunks to share.
pub(crate) struct UniformPages([OnceLock<Page>; 256]);

impl UniformPages {
    pub fn new() -> Self {
        Self([const { OnceLock::new() }; 256])
    }

    pub fn decode(&self, encoded: &[u8]) -> crate::Result<Page> {
        codec::uniform_type(encoded)
            .map_or_else(|| Page::decode(encoded), |voxel| Ok(self.of(voxel)))
    }

    pub fn share(&self, page: Page) -> Page {
        let only_type = page
            .encoded
            .as_deref()
            .map_or_else(|| codec::only_type(page.voxels()), codec::uniform_type);
        only_type.map_or(page, |voxel| self.of(voxel))
    }

    fn of(&self, voxel: u8) -> Page {
        self.0[usize::from(voxel)].get_or_init(|| Page::new(&[voxel; PAGE_BYTES])).clone()
    }
}

/// Copies the voxels, and leaves the encoding for later.
impl From<&[u8; PAGE_BYTES]> for Page {
    fn from(voxels: &[u8; PAGE_BYTES]) -> Self {
        // Going by way of a slice copies once; `Arc::new` would copy to the stack first.
        let copy = Arc::<[u8]>::from(&voxels[..]).try_into().unwrap_or_else(|_| Arc::new(*voxels));
        Self { voxels: copy, encoded: None }
    }
}

impl From<&Page> for Page {
    fn from(page: &Page) -> Self {
        page.clone()
    }
}

impl fmt::Debug for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Page").finish_non_exhaustive()
    }
}

/// Where a position lies in a page, if it lies in one.
pub(crate) fn index_of([x, y, z]: Position) -> Option<usize> {
    ((x | y | z) & !15 == 0).then(|| (x + 16 * y + 256 * z) as usize)
}

pub(crate) fn position_of(index: usize) -> Position {
    [index % 16, index / 16 % 16, index / 256].map(|axis| axis as i16)
}
