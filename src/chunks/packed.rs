//! A whole chunk, encoded ahead for a bulk load.

use std::collections::BTreeMap;
use std::fmt;

use smallvec::SmallVec;

use crate::keys::Position;
use crate::model::{Chunk, Inline, InlineItem, Override};
use crate::page::{PAGE_BYTES, PackedSamples, Page, Sample, Samples};
use crate::runtime::{AnyChannel, Channel};

/// A chunk for a [bulk load](crate::Store::bulk_load). Making it does the encoding, so make it on the
/// threads that read or convert. What it does not name stays as the store has it.
///
/// ```
/// use chunkvault::chunks::PackedChunk;
/// use chunkvault::{Job, Store};
///
/// let store = Store::in_memory()?;
/// let world = store.scope("")?;
/// let ground = (0..100).map(|x| ([x, 0, 0], PackedChunk::new().page(&[1; 4096])));
/// assert_eq!(store.bulk_load(&world, ground, &Job::new())?.chunks, 100);
/// # Ok::<(), chunkvault::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct PackedChunk<'a> {
    pub(crate) page: Option<Page>,
    pub(crate) overrides: Vec<(Position, Override)>,
    /// Whether they replace the stored ones even if there are none, and no page.
    pub(crate) names_overrides: bool,
    pub(crate) state: Option<Vec<u8>>,
    /// Each at most once. A page of `None` is the channel's default.
    pub(crate) channels: SmallVec<[(&'a AnyChannel, Option<PackedSamples>); 2]>,
}

impl<'a> PackedChunk<'a> {
    /// A chunk that names nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Its voxels, in place of the stored page and all stored overrides.
    pub fn page(mut self, page: impl Into<Page>) -> Self {
        self.page = Some(page.into().packed());
        self
    }

    /// Its overrides, in place of the stored ones. Where a position comes twice, the later one wins.
    pub fn overrides(mut self, overrides: impl IntoIterator<Item = (Position, Override)>) -> Self {
        (self.overrides, self.names_overrides) = (overrides.into_iter().collect(), true);
        self
    }

    /// Its state.
    pub fn state(mut self, state: impl Into<Vec<u8>>) -> Self {
        self.state = Some(state.into());
        self
    }

    /// Its page of one of the scope's channels.
    pub fn channel<T: Sample>(mut self, channel: &'a Channel<T>, values: &[T; PAGE_BYTES]) -> Self {
        let channel = &channel.0;
        self.channels.retain(|(other, _)| {
            (other.scope(), other.info()) != (channel.scope(), channel.info())
        });
        self.channels.push((channel, Some(PackedSamples::of(&Samples::new(values)))));
        self
    }

    pub(super) fn names_voxels(&self) -> bool {
        self.page.is_some() || self.names_overrides || !self.overrides.is_empty()
    }

    pub(super) fn has_voxels_of(&self, chunk: &Chunk) -> bool {
        let given = self.overrides.iter().map(|(position, entry)| (*position, &entry.voxel));
        let stored = chunk.overrides().map(|(position, entry)| (position, &entry.voxel));
        let has_page = self.page.is_none() || self.page == chunk.0.page;
        !self.names_voxels() || has_page && BTreeMap::from_iter(given).into_iter().eq(stored)
    }

    /// About what its rows take.
    pub(crate) fn bytes(&self) -> usize {
        let page = self.page.as_ref().and_then(Page::known_encoding).map_or(0, <[u8]>::len);
        let overrides =
            self.overrides.iter().map(|(_, entry)| size_of_val(entry) + entry.voxel.state_bytes());
        let channels = self.stored_channels().map(|(_, page)| page.bytes().len());
        page + self.state.as_ref().map_or(0, Vec::len) + overrides.chain(channels).sum::<usize>()
    }

    pub(super) fn stored_channels(&self) -> impl Iterator<Item = (&AnyChannel, &PackedSamples)> {
        let pages =
            self.channels.iter().filter_map(|(channel, page)| Some((*channel, page.as_ref()?)));
        pages.filter(|(channel, page)| page.only_value() != Some(channel.info().default))
    }

    pub(super) fn inline(&self) -> Inline {
        let mut inline = Inline::default();
        self.state.iter().for_each(|state| _ = inline.push(InlineItem::State(state)));
        for (channel, page) in self.stored_channels() {
            if let Some(value) = page.only_value() {
                let info = channel.info();
                inline.push(InlineItem::Fill(info.number, &value.to_le_bytes()[..info.width()]));
            }
        }
        inline
    }
}

impl fmt::Debug for PackedChunk<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PackedChunk").finish_non_exhaustive()
    }
}
