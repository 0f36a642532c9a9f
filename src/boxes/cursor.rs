//! Reading single voxels of resident chunks, quickly.

use std::fmt;
use std::sync::Arc;

use crate::error::Result;
use crate::keys::Coord;
use crate::model::Chunk;
use crate::page::{PlainTypes, position_of};
use crate::runtime::cache::LATEST;
use crate::runtime::{Core, Scope};

/// It has a slot for each chunk of any cube with this side.
const SIDE: usize = 8;
const SLOTS: usize = SIDE * SIDE * SIDE;

/// What a [`VoxelCursor`] finds at a voxel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sight {
    /// The voxel's type.
    Type(u16),
    /// Its [cell](crate::Cell) is ungenerated or unknown, and nobody has written the voxel.
    Absent,
    /// Only the disk knows: no [view](crate::View) holds its chunk, or has loaded it yet.
    NotLoaded,
}

/// Reads voxels for physics, pathfinding and aiming. It never touches the disk and never allocates,
/// and each answer is as of the latest commit. Keep one for each thread.
///
/// It remembers up to 512 chunks, which stay in memory until it reads others in their place.
///
/// ```
/// use chunkvault::boxes::Sight;
/// use chunkvault::Store;
///
/// let store = Store::in_memory()?;
/// let world = store.scope("")?;
/// let mut cursor = store.cursor(&world)?;
/// store.write(|tx| tx.put_page(&world, [0, 0, 0], &[3; 4096]))?;
/// assert_eq!(cursor.get([1, 2, 3]), Sight::Type(3));
/// assert_eq!(cursor.get([100, 2, 3]), Sight::NotLoaded);
/// # Ok::<(), chunkvault::Error>(())
/// ```
pub struct VoxelCursor {
    core: Arc<Core>,
    scope: Scope,
    slots: Box<[Slot; SLOTS]>,
}

/// What is known of one chunk. A read touches one line of the processor's cache.
#[repr(align(64))]
pub(super) struct Slot {
    /// Its lowest voxel.
    origin: [i64; 3],
    /// The cache's, when the slot was filled. It is right for as long as that stays.
    generation: u64,
    /// Set if the page alone gives each type.
    plain: Option<PlainTypes>,
    content: Content,
}

enum Content {
    Generated(Chunk),
    /// Some voxels may have reached in.
    Ungenerated(Chunk),
    Absent,
    NotLoaded,
}

impl Slot {
    /// No voxel has this origin.
    const EMPTY: Self =
        Self { origin: [1; 3], generation: 0, plain: None, content: Content::NotLoaded };

    #[inline]
    pub fn sight(&self, index: usize) -> Sight {
        match &self.plain {
            Some(types) => Sight::Type(types.get(index)),
            None => self.resolve(index),
        }
    }

    /// Why none of its voxels has a type, if there is no chunk to ask.
    pub fn lack(&self) -> Option<Sight> {
        match self.content {
            Content::Generated(_) | Content::Ungenerated(_) => None,
            Content::Absent => Some(Sight::Absent),
            Content::NotLoaded => Some(Sight::NotLoaded),
        }
    }

    fn resolve(&self, index: usize) -> Sight {
        let type_in = |chunk: &Chunk| match chunk.0.override_at(position_of(index)) {
            Some(entry) => Some(entry.voxel.voxel_type),
            None => chunk.0.page.as_ref()?.type_at(index),
        };
        match &self.content {
            Content::Generated(chunk) => Sight::Type(type_in(chunk).unwrap_or(0)),
            Content::Ungenerated(chunk) => type_in(chunk).map_or(Sight::Absent, Sight::Type),
            Content::Absent => Sight::Absent,
            Content::NotLoaded => Sight::NotLoaded,
        }
    }
}

/// Where a world voxel is in its chunk's page.
#[inline]
pub(super) fn index_in_page([x, y, z]: [i64; 3]) -> usize {
    ((x & 15) | (y & 15) << 4 | (z & 15) << 8) as usize
}

impl VoxelCursor {
    pub(crate) fn new(core: &Arc<Core>, scope: &Scope) -> Result<Self> {
        core.snapshot()?.reader(scope)?;
        Ok(Self { core: core.clone(), scope: scope.clone(), slots: Box::new([Slot::EMPTY; SLOTS]) })
    }

    /// What is at a world voxel coordinate. Once the store is closed or the scope is dropped, nothing
    /// is loaded.
    #[inline]
    pub fn get(&mut self, at: [i64; 3]) -> Sight {
        self.slot_of(at).sight(index_in_page(at))
    }

    /// That of the chunk which has this voxel.
    #[inline]
    pub(super) fn slot_of(&mut self, at @ [x, y, z]: [i64; 3]) -> &Slot {
        let along = |axis: i64| (axis >> 4) as usize % SIDE;
        let place = along(x) + SIDE * (along(y) + SIDE * along(z));
        let Slot { origin, generation, .. } = &self.slots[place];
        let is_same_chunk =
            ((x & !15) ^ origin[0]) | ((y & !15) ^ origin[1]) | ((z & !15) ^ origin[2]) == 0;
        if !is_same_chunk || *generation != self.core.cache.generation() {
            self.fill(place, at[0], at[1], at[2]);
        }
        &self.slots[place]
    }

    /// It takes the axes one by one, so that the caller can keep them in registers.
    #[cold]
    fn fill(&mut self, place: usize, x: i64, y: i64, z: i64) {
        // Read first: a commit during the look-up then only has the slot filled once more.
        let generation = self.core.cache.generation();
        let content = self.look_up([x, y, z]);
        let plain = match &content {
            Content::Generated(Chunk(chunk)) if chunk.head.override_count() == 0 => {
                chunk.page.as_ref().map(PlainTypes::of)
            }
            _ => None,
        };
        self.slots[place] = match content {
            // A chunk may be loaded at any time, without a commit.
            Content::NotLoaded => Slot::EMPTY,
            content => Slot { origin: [x & !15, y & !15, z & !15], generation, plain, content },
        };
    }

    fn look_up(&self, voxel: [i64; 3]) -> Content {
        let Some(at) = chunk_of(voxel) else { return Content::Absent };
        let is_usable = || self.scope.is_usable(&self.core.scopes);
        let found = is_usable().then(|| self.core.cache.peek((self.scope.number(), at), LATEST));
        // The look-up may have waited for the commit that drops the scope.
        match found.flatten().filter(|_| is_usable()) {
            Some(Some(chunk)) if self.scope.is_generated(Some(&chunk)) => Content::Generated(chunk),
            Some(Some(chunk)) => Content::Ungenerated(chunk),
            Some(None) => Content::Absent,
            None => Content::NotLoaded,
        }
    }
}

/// `None` beyond the last chunk. Unlike `split_voxel`, it makes no message.
fn chunk_of(voxel: [i64; 3]) -> Option<Coord> {
    let [x, y, z] = voxel.map(|axis| i32::try_from(axis >> 4).ok());
    Some([x?, y?, z?])
}

impl fmt::Debug for VoxelCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VoxelCursor").field("scope", &self.scope).finish_non_exhaustive()
    }
}
