//! A client's copy of what a view shows.

use std::fmt;

use foldhash::HashMap;

use crate::error::{Error, Result};
use crate::format::delta::{self as bytes, Base, Message};
use crate::format::patch::patched;
use crate::format::wire::ill_formed;
use crate::keys::{Coord, split_voxel};
use crate::limits::check_limit;
use crate::model::{DeltaKind, Site, Tag, WireChunk};
use crate::page::{Page, index_of};

/// What a client knows of a world. It needs no store: give it each of a view's
/// [deltas](crate::ViewPlan::deltas), in order.
///
/// It shows only what the server has vouched for. Besides that it keeps chunks that are out of sight,
/// so that they need not be sent again when the player comes back or reconnects.
///
/// ```
/// use chunkvault::streaming::ClientWorld;
/// use chunkvault::{Store, ViewEvent, ViewPlan, WireParts};
///
/// let store = Store::in_memory()?;
/// let world = store.scope("")?;
/// store.write(|tx| tx.put_page(&world, [0, 0, 0], &[7; 4096]))?;
///
/// let mut client = ClientWorld::new();
/// let mut view = store.view(ViewPlan::new(&world, [0, 0, 0], 1).deltas(WireParts::new()))?;
/// view.wait();
/// while let Some(event) = view.poll()? {
///     if let ViewEvent::Delta(delta) = event {
///         client.apply(delta.bytes())?; // on the other side of the network
///     }
/// }
/// assert_eq!((client.voxel([1, 2, 3]), client.voxel([-1, 2, 3])), (Some(7), None));
/// # Ok::<(), chunkvault::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct ClientWorld {
    held: HashMap<Site, Held>,
}

#[derive(Clone)]
struct Held {
    /// Its page is whole, and has all its types.
    chunk: WireChunk,
    tag: Tag,
    is_in_sight: bool,
}

impl Held {
    fn in_sight(chunk: &WireChunk) -> Self {
        let chunk = chunk.flattened();
        Self { tag: chunk.tag(), chunk, is_in_sight: true }
    }
}

/// What a delta has done to a [`ClientWorld`], so that the game knows what to mesh or to unload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Applied {
    /// What it has done.
    pub kind: DeltaKind,
    /// 0 for a chunk, else the level of a distant page.
    pub level: u8,
    /// The coordinate of the chunk or the page.
    pub at: Coord,
}

impl ClientWorld {
    /// One that has nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes in one delta. It is safe on anything that a server may send.
    ///
    /// ```
    /// # use chunkvault::{ErrorKind, streaming::ClientWorld};
    /// let refusal = ClientWorld::new().apply(b"not a delta").unwrap_err();
    /// assert_eq!(refusal.kind(), ErrorKind::InvalidInput);
    /// ```
    ///
    /// # Errors
    /// `Conflict` if it builds on another chunk than the one that is here, as when a delta was lost.
    /// That chunk is then out of sight. `InvalidInput` if the bytes are cut short or damaged, `TooNew`
    /// if a later release made them, and `OverLimit`; these change nothing. After any of them, send the
    /// server the [`holdings`](Self::holdings), and it puts things right.
    pub fn apply(&mut self, delta: &[u8]) -> Result<Applied> {
        let (site, message) = bytes::read_delta(delta)?;
        let kind = match message {
            Message::Start => {
                self.hide_all();
                DeltaKind::Start
            }
            Message::Whole(chunk) => {
                let count = self.held.len() + usize::from(!self.held.contains_key(&site));
                check_limit!(MAX_CLIENT_CHUNKS, "the number of a client's chunks", count)?;
                self.held.insert(site, Held::in_sight(&chunk));
                DeltaKind::Whole
            }
            Message::Patch { base, body, has_only_types } => {
                let held = self.base(site, base)?;
                let chunk = patched(&held.chunk, body, has_only_types);
                *held = Held::in_sight(&chunk.map_err(|error| ill_formed("the delta", error))?);
                DeltaKind::Patch
            }
            Message::Same(base) => {
                self.base(site, base)?.is_in_sight = true;
                DeltaKind::Same
            }
            Message::Left => {
                self.held.entry(site).and_modify(|held| held.is_in_sight = false);
                DeltaKind::Left
            }
            Message::Gone => {
                self.held.remove(&site);
                DeltaKind::Gone
            }
        };
        Ok(Applied { kind, level: site.level, at: site.at })
    }

    fn base(&mut self, site: Site, base: Base) -> Result<&mut Held> {
        let fault = match self.held.get_mut(&site) {
            Some(held) if Base::from(held.tag) == base => return Ok(held),
            Some(held) => {
                held.is_in_sight = false;
                "another version of it"
            }
            None => "nothing there",
        };
        Err(Error::conflict(format_args!(
            "the delta builds on {site}, and the client has {fault}; send the server its holdings"
        )))
    }

    fn hide_all(&mut self) {
        self.held.values_mut().for_each(|held| held.is_in_sight = false);
    }

    fn in_sight(&self, site: Site) -> Option<&WireChunk> {
        self.held.get(&site).filter(|held| held.is_in_sight).map(|held| &held.chunk)
    }

    /// The chunk, if it is in sight. Its page has all its types. Its overrides are only those that
    /// have state or lie outside the page, and its revision is 0.
    pub fn chunk(&self, at: Coord) -> Option<&WireChunk> {
        self.in_sight(Site::of_chunk(at))
    }

    /// All chunks in sight, in no order.
    pub fn chunks(&self) -> impl Iterator<Item = &WireChunk> {
        let near = self.held.iter().filter(|(site, held)| site.level == 0 && held.is_in_sight);
        near.map(|(_, held)| &held.chunk)
    }

    /// The type at a world voxel coordinate, if its chunk is in sight.
    pub fn voxel(&self, at: [i64; 3]) -> Option<u16> {
        let (at, position) = split_voxel(at).ok()?;
        Some(self.chunk(at)?.page.as_ref()?.types().get(index_of(position)?))
    }

    /// The [distant page](crate::ViewPlan::distant) of a level, if it is in sight.
    pub fn distant(&self, level: u8, at: Coord) -> Option<&Page> {
        self.in_sight(Site { level, at })?.page.as_ref()
    }

    /// The tags of all that it has, in about 9 bytes each, for
    /// [`View::client_has`](crate::View::client_has). Send them first on each connection.
    pub fn holdings(&self) -> Vec<u8> {
        let mut tags = Vec::from_iter(self.held.iter().map(|(&site, held)| (site, held.tag)));
        tags.sort_unstable_by_key(|&(site, _)| site);
        bytes::holdings(&tags)
    }

    /// All that it has, to keep in a file until the game is next started.
    ///
    /// ```
    /// # use chunkvault::streaming::ClientWorld;
    /// # let client = ClientWorld::new();
    /// let cache_file = client.to_bytes()?;
    /// let next_day = ClientWorld::from_bytes(&cache_file).unwrap_or_default();
    /// assert_eq!(next_day.holdings(), client.holdings());
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// `OverLimit` if a chunk has more than a stored one could.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut chunks = Vec::from_iter(self.held.iter().map(|(&site, held)| (site, &held.chunk)));
        chunks.sort_unstable_by_key(|&(site, _)| site);
        bytes::saved(&chunks)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) made. Nothing is in sight until a server vouches for it.
    ///
    /// # Errors
    /// `InvalidInput`, `TooNew` and `OverLimit`, as for a delta.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut world = Self::new();
        for delta in bytes::read_saved(bytes)? {
            let (site, Message::Whole(chunk)) = bytes::read_delta(delta)? else {
                return Err(Error::invalid("the client's saved world holds more than chunks"));
            };
            world.held.insert(site, Held::in_sight(&chunk));
        }
        world.hide_all();
        Ok(world)
    }
}

impl fmt::Debug for ClientWorld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientWorld").field("held", &self.held.len()).finish_non_exhaustive()
    }
}
