//! A page of types, decoded or encoded or both.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::wide::{self, Wide};
use super::{Effort, PAGE_BYTES, RowMasks, Types, Voxels, WideVoxels, codec, sparse};

/// A page that is ready to store. Cheap to clone.
///
/// [`put_page`](crate::Transaction::put_page) also takes a plain `&[u8; 4096]`, which it copies.
/// Making a `Page` first does the copying and the encoding on the thread that generated it.
#[derive(Clone)]
pub struct Page {
    form: Form,
    /// Kept while the chunk is being written to, since every edit rewrites its row.
    pub(super) encoded: Option<Arc<[u8]>>,
}

/// Filling a `OnceLock` takes longer than all else in making or cloning a page, so most have none.
#[derive(Clone)]
enum Form {
    Decoded(Decoded),
    /// Empty until the voxels are wanted.
    Packed(OnceLock<Decoded>),
}

#[derive(Clone)]
pub(super) struct Decoded {
    /// The types, unless `wide` says what else they are.
    pub(super) bytes: Arc<Voxels>,
    pub(super) wide: Option<Arc<Wide>>,
    /// The voxels that have a type, unless all do.
    pub(super) written: Option<Arc<RowMasks>>,
}

impl Decoded {
    fn narrow(voxels: &Voxels) -> Self {
        // Going by way of a slice copies once; `Arc::new` would copy to the stack first.
        let bytes = Arc::<[u8]>::from(&voxels[..]).try_into().unwrap_or_else(|_| Arc::new(*voxels));
        Self { bytes, wide: None, written: None }
    }

    pub(super) fn from_types(types: &WideVoxels) -> Self {
        let mut page = Self::narrow(&[0; PAGE_BYTES]);
        page.wide = Wide::split(types, Arc::make_mut(&mut page.bytes)).map(Arc::new);
        page
    }

    fn from_encoded(encoded: &[u8]) -> crate::Result<Self> {
        let (mask, types) = sparse::split(encoded);
        let mut page = Self::narrow(&[0; PAGE_BYTES]);
        page.wide = wide::decode(types, Arc::make_mut(&mut page.bytes))?.map(Arc::new);
        if let Some(mask) = mask {
            page.written = Some(sparse::decode_mask(mask, &page.types().to_array())?.into());
        }
        Ok(page)
    }

    #[inline]
    fn types(&self) -> Types<'_> {
        match &self.wide {
            None => Types::Bytes { types: &self.bytes },
            Some(wide) => wide.types(&self.bytes),
        }
    }
}

impl From<Decoded> for Page {
    fn from(decoded: Decoded) -> Self {
        Self { form: Form::Decoded(decoded), encoded: None }
    }
}

impl Page {
    /// Copies and encodes the voxels.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let generator = std::thread::spawn(|| Page::new(&[1; 4096]));
    /// let page = generator.join().expect("it does not panic");
    /// store.write_as(&Intent::generated(), |tx| tx.generate_page(&world, [0, 0, 0], page))?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(voxels: &[u8; PAGE_BYTES]) -> Self {
        let mut page = Self::from(voxels);
        page.encoded();
        page
    }

    /// A page of any of the 65,536 types. If one is above 255 the page is *wide*: it takes about
    /// the same room, and storing it sets the format flag `wide-pages`.
    ///
    /// ```
    /// let store = chunkvault::Store::in_memory()?;
    /// let world = store.scope("")?;
    /// store.write(|tx| tx.put_page(&world, [0, 0, 0], chunkvault::Page::from_types(&[700; 4096])))?;
    /// assert_eq!(store.voxel(&world, [1, 2, 3])?, Some(700.into()));
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    pub fn from_types(types: &[u16; PAGE_BYTES]) -> Self {
        Decoded::from_types(types).into()
    }

    /// Encodes the page and lets go of its voxels, which leaves about an eighth of the memory. It is
    /// for loading a world in bulk, with [`Intent::imported`](crate::Intent::imported), where pages
    /// are made on other threads and never read. A read decodes it again.
    ///
    /// ```
    /// let page = chunkvault::Page::from(&[3; 4096]).packed();
    /// assert_eq!(page.types().get(0), 3);
    /// ```
    #[must_use]
    pub fn packed(mut self) -> Self {
        self.encoded();
        Self { form: Form::Packed(OnceLock::new()), encoded: self.encoded }
    }

    #[inline]
    pub(super) fn decoded(&self) -> &Decoded {
        match &self.form {
            Form::Decoded(decoded) => decoded,
            Form::Packed(unpacked) => unpacked.get_or_init(|| {
                let encoded = self.encoded.as_deref().unwrap_or_default();
                Decoded::from_encoded(encoded).expect("the page has made these bytes itself")
            }),
        }
    }

    #[inline]
    fn if_decoded(&self) -> Option<&Decoded> {
        match &self.form {
            Form::Decoded(decoded) => Some(decoded),
            Form::Packed(unpacked) => unpacked.get(),
        }
    }

    #[cfg(any(feature = "anvil", feature = "luanti"))]
    pub(super) fn of_encoded(encoded: &[u8]) -> Self {
        Self { form: Form::Packed(OnceLock::new()), encoded: Some(encoded.into()) }
    }

    /// The type of each voxel, borrowed in the form that the page has.
    #[inline]
    pub fn types(&self) -> Types<'_> {
        self.decoded().types()
    }

    /// Whether every voxel is written. A page that a brush has made in empty land has only the
    /// brush's voxels, and its [types](Self::types) are 0 elsewhere.
    #[inline]
    pub fn is_whole(&self) -> bool {
        match (self.if_decoded(), self.encoded.as_deref()) {
            (Some(decoded), _) => decoded.written.is_none(),
            (None, encoded) => !encoded.is_some_and(Self::is_sparse),
        }
    }

    /// `None` where nothing is written.
    #[inline]
    pub(crate) fn type_at(&self, index: usize) -> Option<u16> {
        let page = self.decoded();
        let is_written = page.written.as_ref().is_none_or(|masks| sparse::is_set(masks, index));
        is_written.then(|| page.types().get(index))
    }

    /// With these types at these indices, the later one winning.
    pub(crate) fn with_types(&self, changes: &[(u16, u16)]) -> Self {
        let old = self.decoded();
        let mut page = if old.wide.is_none() && changes.iter().all(|&(_, kind)| kind <= 255) {
            let mut page = Decoded::narrow(&old.bytes);
            let bytes = Arc::make_mut(&mut page.bytes);
            changes.iter().for_each(|&(index, kind)| bytes[usize::from(index)] = kind as u8);
            page
        } else {
            let mut types = old.types().to_array();
            changes.iter().for_each(|&(index, kind)| types[usize::from(index)] = kind);
            Decoded::from_types(&types)
        };
        if let Some(mut rows) = old.written.as_deref().copied() {
            changes
                .iter()
                .for_each(|&(index, _)| rows[usize::from(index / 16)] |= 1 << (index % 16));
            page.written = (rows != [u16::MAX; _]).then(|| rows.into());
        }
        page.into()
    }

    /// With 0 for each voxel that is not written.
    pub(crate) fn made_whole(self) -> Self {
        if self.is_whole() {
            self
        } else {
            Decoded { written: None, ..self.decoded().clone() }.into()
        }
    }

    /// With each type replaced by its entry in a table of all, unless that changes none. 0 must stay 0.
    pub(crate) fn renumbered(&self, table: &[u16]) -> Option<Self> {
        let table: &[u16; 1 << 16] = table.try_into().ok()?;
        let old = self.types().to_array();
        let mut new = old;
        for row in new.as_chunks_mut::<16>().0 {
            *row = match *row == [row[0]; 16] {
                true => [table[usize::from(row[0])]; 16],
                false => row.map(|kind| table[usize::from(kind)]),
            };
        }
        let written = self.decoded().written.clone();
        (new != old).then(|| Decoded { written, ..Decoded::from_types(&new) }.into())
    }

    pub(crate) fn is_wide(&self) -> bool {
        match (self.if_decoded(), self.encoded.as_deref()) {
            (Some(decoded), _) => decoded.wide.is_some(),
            (None, encoded) => {
                let (_, types) = sparse::split(encoded.unwrap_or_default());
                matches!(types, [codec::INDEXED | codec::PLANES, ..])
            }
        }
    }

    pub(crate) fn decode(encoded: &[u8]) -> crate::Result<Self> {
        Decoded::from_encoded(encoded).map(Self::from)
    }

    /// Decodes a whole page into this page's memory, unless another handle shares it.
    pub(crate) fn decode_over(self, encoded: &[u8]) -> Option<Self> {
        let Form::Decoded(mut page) = self.form else { return None };
        page.written = None;
        let wide = wide::decode(encoded, Arc::get_mut(&mut page.bytes)?).ok()?;
        match (page.wide.as_mut().and_then(Arc::get_mut), wide) {
            (Some(room), Some(wide)) => *room = wide,
            (_, wide) => page.wide = wide.map(Arc::new),
        }
        Some(page.into())
    }

    #[inline]
    pub(crate) fn known_encoding(&self) -> Option<&[u8]> {
        self.encoded.as_deref()
    }

    pub(crate) fn encoded(&mut self) -> &[u8] {
        if self.encoded.is_none() {
            self.encoded = Some(self.with_encoded(|bytes| bytes.into()));
        }
        self.encoded.as_deref().unwrap_or_default()
    }

    /// Lends the fast encoding to `take`.
    pub(crate) fn with_encoded<T>(&self, take: impl FnOnce(&[u8]) -> T) -> T {
        match &self.encoded {
            Some(encoded) => take(encoded),
            None if !self.is_wide() && self.is_whole() => {
                codec::with_encoded(&self.decoded().bytes, take)
            }
            None => take(&self.encode(Effort::Fast)),
        }
    }

    pub(crate) fn encode_densely(&self) -> Vec<u8> {
        self.encode(Effort::Dense)
    }

    fn encode(&self, effort: Effort) -> Vec<u8> {
        let types = wide::encode(self.types(), effort);
        match &self.decoded().written {
            Some(masks) => [sparse::encode_mask(masks, effort), types].concat(),
            None => types,
        }
    }

    pub(crate) fn is_sparse(encoded: &[u8]) -> bool {
        encoded.first() == Some(&codec::SPARSE)
    }

    pub(crate) fn is_dense(encoded: &[u8]) -> bool {
        let (mask, types) = sparse::split(encoded);
        mask.is_some_and(codec::is_dense) || wide::is_dense(types)
    }

    /// The type that fills the page, if it is encoded as uniform.
    pub(crate) fn uniform_type(encoded: &[u8]) -> Option<u16> {
        codec::uniform_type(encoded).map(u16::from).or_else(|| wide::uniform_type(encoded))
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        match self.encoded.as_deref() {
            Some(encoded) if Self::uniform_type(encoded).is_some() => 0,
            encoded => {
                let wide = self
                    .if_decoded()
                    .and_then(|page| page.wide.as_deref())
                    .map_or(0, Wide::memory_bytes);
                let mask = if self.is_whole() { 0 } else { size_of::<RowMasks>() };
                PAGE_BYTES + wide + mask + encoded.map_or(0, <[u8]>::len)
            }
        }
    }
}

/// Copies the voxels, and leaves the encoding for later.
impl From<&[u8; PAGE_BYTES]> for Page {
    fn from(voxels: &[u8; PAGE_BYTES]) -> Self {
        Decoded::narrow(voxels).into()
    }
}

impl From<&Page> for Page {
    fn from(page: &Page) -> Self {
        page.clone()
    }
}

/// Pages are equal if they have the same voxels written, with the same types.
impl PartialEq for Page {
    fn eq(&self, other: &Self) -> bool {
        self.decoded().written == other.decoded().written && self.types() == other.types()
    }
}

impl fmt::Debug for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Page").finish_non_exhaustive()
    }
}
