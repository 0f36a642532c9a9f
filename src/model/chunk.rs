use std::fmt::{self, Debug};
use std::sync::Arc;

use super::overrides::Overrides;
use super::{Head, Override, Resolved, Voxel};
use crate::error::Result;
use crate::keys::{Coord, Position, RuntimeId};
use crate::limits::check_limit;
use crate::page::{Canvas, PAGE_BYTES, Page, RowMasks, Samples, Types, Window, index_of};

/// What an override counts towards a chunk's limit, besides its state.
const OVERRIDE_BYTES: usize = 16;
/// What a loaded page of a channel takes besides its values.
const CHANNEL_MEMORY_BYTES: usize = 64;

/// One chunk at one revision: its head, page and overrides. A cheap handle that never changes and
/// keeps no snapshot alive.
///
/// [State](crate::Snapshot::chunk_state), LODs and [channels](crate::Store::channel_page) are reads
/// of their own.
#[derive(Clone)]
pub struct Chunk(pub(crate) Arc<ChunkData>);

/// Under which grid and id a chunk's overrides, state and LODs are stored. For a chunk that an
/// instance inherits, these are the template's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Home {
    pub grid: u32,
    pub id: RuntimeId,
}

/// The page comes first, so that a read finds it in the cache line of the reference count.
#[derive(Clone)]
#[repr(C)]
pub(crate) struct ChunkData {
    pub page: Option<Page>,
    overrides: Overrides,
    /// For each row of the page, a bit for each x that has an override. It spares most
    /// searches, and shows a read of a box where to look.
    overridden: Option<Box<RowMasks>>,
    /// Those of its channels' pages that have been loaded, each with its channel's number.
    channels: Vec<(u8, Samples)>,
    pub at: Coord,
    pub head: Head,
    pub home: Home,
    voxel_state_bytes: usize,
    next_order: u64,
}

impl Chunk {
    /// The chunk's coordinate.
    pub fn at(&self) -> Coord {
        self.0.at
    }

    /// Its id, revisions, times and owner.
    pub fn head(&self) -> &Head {
        &self.0.head
    }

    /// The page's types, without the overrides and without a copy. Unless the chunk
    /// [is whole](Self::is_whole), they are 0 where nothing is written.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// # store.write(|tx| tx.put_page(&world, [0, 0, 0], Page::from_types(&[700; 4096])))?;
    /// let chunk = store.chunk(&world, [0, 0, 0])?.expect("it is there");
    /// let [x, y, z] = [3, 4, 5];
    /// assert_eq!(chunk.types().map(|types| types.get(x + 16 * y + 256 * z)), Some(700));
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn types(&self) -> Option<Types<'_>> {
        self.0.page.as_ref().map(Page::types)
    }

    /// Whether it has a page, and a type for each voxel of that. If not, ask for its
    /// [cell](crate::Store::cell) before you take the rest for air.
    pub fn is_whole(&self) -> bool {
        self.0.page.as_ref().is_some_and(Page::is_whole)
    }

    /// Fills `out` with the page's types, or with zeros if there is no page, and applies every
    /// override that lies within it. To take in the neighbours too,
    /// [read a box](crate::Store::read_box).
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| tx.put_page(&world, [0, 0, 0], &[1; 4096]).and(tx.set_voxel(&world, [1, 0, 0], 700)))?;
    /// let mut types = [0; 4096];
    /// store.chunk(&world, [0, 0, 0])?.expect("it is there").resolved_types(&mut types);
    /// assert_eq!(types[..3], [1, 700, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn resolved_types(&self, out: &mut [u16; PAGE_BYTES]) {
        self.0.copy_types(&Window::PAGE, out);
    }

    /// The override at a position, else the page's type, else nothing if it was never written.
    pub fn voxel(&self, position: Position) -> Option<Voxel> {
        self.0.resolve(position).map(|value| value.voxel)
    }

    /// The override at a position.
    pub fn override_at(&self, position: Position) -> Option<&Override> {
        self.0.override_at(position)
    }

    /// The overrides, ordered by x, y, z.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write_as(&Intent::edit().actor(7), |tx| tx.set_voxel(&world, [3, 4, 5], 54))?;
    /// let chunk = store.chunk(&world, [0, 0, 0])?.expect("it is there");
    /// assert!(chunk.overrides().map(|(position, entry)| (position, entry.author)).eq([([3, 4, 5], Some(7))]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn overrides(&self) -> impl ExactSizeIterator<Item = (Position, &Override)> {
        self.0.overrides()
    }

    /// The overrides, earliest written first.
    pub fn overrides_as_written(&self) -> Vec<(Position, &Override)> {
        let mut overrides: Vec<_> = self.overrides().collect();
        overrides.sort_unstable_by_key(|(_, entry)| entry.order);
        overrides
    }

    /// Whether an [`OverrideBudget`](super::OverrideBudget) cut overrides from this handle.
    pub fn is_truncated(&self) -> bool {
        self.0.overrides.len() < self.0.head.override_count()
    }
}

impl ChunkData {
    /// A chunk whose overrides are still to be [inserted](Self::insert).
    pub fn new(at: Coord, mut head: Head, home: Home, page: Option<Page>) -> Self {
        (head.contents.overrides, head.contents.order_sum) = (0, 0);
        let (overrides, channels) = (Overrides::default(), Vec::new());
        Self {
            at,
            head,
            home,
            page,
            overrides,
            overridden: None,
            channels,
            voxel_state_bytes: 0,
            next_order: 0,
        }
    }

    pub fn overrides(&self) -> impl ExactSizeIterator<Item = (Position, &Override)> {
        self.overrides.iter()
    }

    #[inline]
    pub fn override_at(&self, position: Position) -> Option<&Override> {
        if let Some(index) = index_of(position) {
            self.overridden.as_ref().filter(|masks| masks[index / 16] >> (index % 16) & 1 == 1)?;
        }
        self.overrides.get(position)
    }

    /// A clone would count one more holder of the page, which is likely not in the processor's cache.
    #[inline]
    pub fn without_page(&self) -> Self {
        let Self { overrides, overridden, channels, .. } = self;
        Self {
            page: None,
            overrides: overrides.clone(),
            overridden: overridden.clone(),
            channels: channels.clone(),
            ..*self
        }
    }

    /// The order of an override that is written now.
    pub fn next_order(&self) -> u64 {
        self.next_order
    }

    pub fn insert(&mut self, position: Position, entry: Override) {
        let had_one = self.forget(position);
        let contents = &mut self.head.contents;
        contents.overrides += 1;
        contents.order_sum = contents.order_sum.wrapping_add(entry.order);
        self.voxel_state_bytes += entry.voxel.state_bytes();
        self.next_order = self.next_order.max(entry.order.saturating_add(1));
        if let Some(index) = index_of(position) {
            self.overridden.get_or_insert_with(|| Box::new([0; _]))[index / 16] |=
                1 << (index % 16);
        }
        self.overrides.set(position, Some(entry), had_one);
    }

    /// Returns whether there was an override.
    pub fn remove(&mut self, position: Position) -> bool {
        if !self.forget(position) {
            return false;
        }
        if let (Some(masks), Some(index)) = (&mut self.overridden, index_of(position)) {
            masks[index / 16] &= !(1 << (index % 16));
        }
        self.overrides.set(position, None, true);
        true
    }

    /// Takes the override at a position out of the counts, and returns whether there is one.
    #[inline]
    fn forget(&mut self, position: Position) -> bool {
        let Some((order, state_bytes)) =
            self.override_at(position).map(|old| (old.order, old.voxel.state_bytes()))
        else {
            return false;
        };
        let contents = &mut self.head.contents;
        contents.overrides -= 1;
        contents.order_sum = contents.order_sum.wrapping_sub(order);
        self.voxel_state_bytes -= state_bytes;
        true
    }

    pub fn page_type(&self, position: Position) -> Option<u16> {
        self.page.as_ref()?.type_at(index_of(position)?)
    }

    /// Copies a part of the types, with the overrides applied, to its place in a box's buffer.
    #[inline]
    pub fn copy_types(&self, window: &Window, out: &mut [u16]) {
        match &self.page {
            Some(page) => page.types().copy_to(window, out),
            None => window.fill(out, 0),
        }
        if let Some(overridden) = &self.overridden {
            window.each_marked(overridden, |position, place| {
                if let Some(entry) = self.overrides.get(position) {
                    out[place] = entry.voxel.voxel_type;
                }
            });
        }
    }

    /// The positions of the overrides at those voxels of the page that are `wanted`.
    pub fn overridden(&self, wanted: &[bool; PAGE_BYTES]) -> Vec<Position> {
        let mut found = Vec::new();
        if let Some(overridden) = &self.overridden {
            Window::PAGE.each_marked(overridden, |position, index| {
                found.extend(wanted[index].then_some(position));
            });
        }
        found
    }

    /// A channel's page, if it has one and that is loaded.
    #[inline]
    pub fn channel(&self, number: u8) -> Option<&Samples> {
        self.channels.iter().find(|(loaded, _)| *loaded == number).map(|(_, page)| page)
    }

    pub fn loaded_channels(&self) -> &[(u8, Samples)] {
        &self.channels
    }

    /// Those of a set of channels of which it has a page that is not loaded.
    #[inline]
    pub fn unloaded(&self, wanted: u32) -> u32 {
        let stored = wanted & self.head.contents.channels;
        self.channels.iter().fold(stored, |left, (number, _)| left & !(1 << number))
    }

    pub fn set_channel(&mut self, number: u8, page: Option<Samples>) {
        self.channels.retain(|(loaded, _)| *loaded != number);
        self.head.contents.channels &= !(1 << number);
        if let Some(page) = page {
            self.head.contents.channels |= 1 << number;
            self.channels.reserve_exact(1);
            self.channels.push((number, page));
        }
    }

    pub fn resolve(&self, position: Position) -> Option<Resolved> {
        match self.override_at(position) {
            Some(entry) => Some(Resolved::of_override(entry.voxel.clone(), entry.author)),
            None => self.page_type(position).map(Resolved::of_page),
        }
    }

    /// For each voxel of the page, whether it or an override has a type there.
    pub fn written(&self) -> [bool; PAGE_BYTES] {
        let mut written = Canvas::of(self.page.as_ref()).written;
        if let Some(overridden) = &self.overridden {
            Window::PAGE.each_marked(overridden, |_, index| written[index] = true);
        }
        written
    }

    /// Whether it has no voxels, no state, and no page of these channels.
    pub fn is_empty(&self, channels: u32) -> bool {
        let contents = self.head.contents;
        self.page.is_none()
            && self.overrides.len() == 0
            && !contents.has_state
            && contents.channels & channels == 0
    }

    pub fn check(&self) -> Result<()> {
        check_limit!(MAX_CHUNK_OVERRIDES, "the number of overrides", self.overrides.len())?;
        let bytes = self.page.as_ref().map_or(0, |_| PAGE_BYTES)
            + self.overrides.len() * OVERRIDE_BYTES
            + self.voxel_state_bytes
            + self.head.contents.blob_bytes as usize;
        check_limit!(MAX_CHUNK_BYTES, "the chunk", bytes)
    }

    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>()
            + self.page.as_ref().map_or(0, Page::memory_bytes)
            + self
                .channels
                .iter()
                .map(|(_, page)| CHANNEL_MEMORY_BYTES + page.memory_bytes())
                .sum::<usize>()
            + self.overridden.as_deref().map_or(0, size_of_val)
            + self.overrides.memory_bytes()
            + self.voxel_state_bytes
    }
}

impl From<ChunkData> for Chunk {
    fn from(data: ChunkData) -> Self {
        Self(Arc::new(data))
    }
}

impl fmt::Debug for Chunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chunk")
            .field("at", &self.at())
            .field("head", self.head())
            .field("has_page", &self.0.page.is_some())
            .finish_non_exhaustive()
    }
}
