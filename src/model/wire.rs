use std::collections::BTreeMap;

use super::{Blob, Chunk, Lod, Voxel};
use crate::keys::{Coord, Position};
use crate::page::{Canvas, PAGE_BYTES, Page, Sample, Samples, index_of};

/// A chunk on its way between a server and a client. It needs no store.
///
/// ```
/// use chunkvault::{Page, WireChunk};
///
/// let mut sent = WireChunk::new([4, 0, -2]);
/// sent.page = Some(Page::from_types(&[700; 4096]));
/// sent.set_channel("light", &[15_u8; 4096]);
/// let received = WireChunk::from_bytes(&sent.to_bytes()?)?;
/// assert_eq!(received.channel::<u8>("light"), Some(&[15; 4096]));
/// # Ok::<(), chunkvault::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct WireChunk {
    /// The chunk's coordinate.
    pub at: Coord,
    /// Its revision at the sender, by which a receiver can tell the later of two.
    pub revision: u64,
    /// Its types, without the overrides.
    pub page: Option<Page>,
    /// The voxels that stand above the page. Their authors and times stay behind.
    pub overrides: Vec<(Position, Voxel)>,
    /// The chunk's state.
    pub state: Option<Blob>,
    /// Its LODs.
    pub lods: Vec<Lod>,
    pub(crate) channels: BTreeMap<String, Samples>,
}

impl WireChunk {
    /// One that has no parts yet.
    pub fn new(at: Coord) -> Self {
        Self { at, ..Self::default() }
    }

    /// The values of a channel, if it has them and they have this width.
    pub fn channel<T: Sample>(&self, name: &str) -> Option<&[T; PAGE_BYTES]> {
        self.channels.get(name)?.values()
    }

    /// Adds or replaces the values of a channel.
    pub fn set_channel<T: Sample>(&mut self, name: &str, values: &[T; PAGE_BYTES]) {
        self.channels.insert(name.into(), Samples::new(values));
    }

    /// As [`Chunk::resolved_types`].
    pub fn resolved_types(&self, out: &mut [u16; PAGE_BYTES]) {
        match &self.page {
            Some(page) => page.types().copy_to(&crate::page::Window::PAGE, out),
            None => out.fill(0),
        }
        for (position, voxel) in &self.overrides {
            index_of(*position).into_iter().for_each(|index| out[index] = voxel.voxel_type);
        }
    }

    /// The overrides that say more than a page can: those with state, and those outside it.
    pub(crate) fn extras(&self) -> BTreeMap<Position, &Voxel> {
        let mut extras = BTreeMap::new();
        for (position, voxel) in &self.overrides {
            match voxel.state.is_some() || index_of(*position).is_none() {
                true => extras.insert(*position, voxel),
                false => extras.remove(position),
            };
        }
        extras
    }

    /// Which voxels have a type, unless all do.
    pub(crate) fn written(&self) -> Option<[bool; PAGE_BYTES]> {
        if self.page.as_ref().is_some_and(Page::is_whole) {
            return None;
        }
        let mut written = Canvas::of(self.page.as_ref()).written;
        let overridden = self.overrides.iter().filter_map(|(position, _)| index_of(*position));
        overridden.for_each(|index| written[index] = true);
        Some(written)
    }

    /// With all its types in a whole page, and no other overrides than its [extras](Self::extras).
    pub(crate) fn flattened(&self) -> Self {
        let mut flat = self.clone();
        if !self.overrides.is_empty() || !self.page.as_ref().is_some_and(Page::is_whole) {
            let mut types = [0; PAGE_BYTES];
            self.resolved_types(&mut types);
            flat.page = Some(Page::from_types(&types));
            flat.overrides =
                self.extras().into_iter().map(|(at, voxel)| (at, voxel.clone())).collect();
        }
        flat
    }
}

/// Takes the page, and the overrides without their state, which a client should seldom see.
impl From<&Chunk> for WireChunk {
    fn from(chunk: &Chunk) -> Self {
        let overrides = chunk
            .overrides()
            .map(|(position, entry)| (position, entry.voxel.voxel_type.into()))
            .collect();
        Self {
            revision: chunk.head().revision,
            page: chunk.0.page.clone(),
            overrides,
            ..Self::new(chunk.at())
        }
    }
}
