//! What clients are sent of a chunk at one moment. Views share these, and with them the work.

use std::sync::{Arc, OnceLock, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::delta::Delta;
use crate::access::Snapshot;
use crate::chunks::wire::WireParts;
use crate::error::Result;
use crate::format::delta as bytes;
use crate::format::patch::Patch;
use crate::keys::Position;
use crate::model::{Chunk, ChunkData, DeltaKind, Site, Tag, Voxel, WireChunk};
use crate::page::Page;
use crate::runtime::meter::{Charge, Meter};
use crate::runtime::{Core, Scope};

/// A version with its places in the tables, and the node that has its channels.
const VERSION_BYTES: usize = 448;
const CHANNELS_BYTES: usize = 576;
/// A shorter patch is not worth encoding the whole chunk to compare it with.
const TRY_WHOLE_FROM_BYTES: usize = 25;

pub(crate) struct Version {
    pub site: Site,
    pub tag: Tag,
    /// It shares its pages with the chunk that it was made from.
    pub content: WireChunk,
    source: Weak<ChunkData>,
    whole: OnceLock<Result<(Delta, Charge)>>,
    /// Where the last view went from here. So it is freed when all have moved on.
    next: Mutex<Option<Step>>,
    charge: Charge,
}

struct Step {
    to: Weak<Version>,
    /// `None` if a client would see no difference.
    delta: Option<Delta>,
}

impl Version {
    fn is_of(&self, chunk: &Chunk) -> bool {
        std::ptr::eq(self.source.as_ptr(), Arc::as_ptr(&chunk.0))
    }

    pub fn whole(&self) -> Result<Delta> {
        let make = || {
            let bytes = bytes::whole(self.site.level, &self.content.flattened())?;
            let charge = self.charge.meter().charge(bytes.len());
            Ok((Delta::new(DeltaKind::Whole, self.site, Some(self.tag), bytes), charge))
        };
        self.whole.get_or_init(make).as_ref().map(|(delta, _)| delta.clone()).map_err(Clone::clone)
    }

    /// The step to the version of this chunk, if another view has taken it.
    pub fn known_step_to(&self, chunk: &Chunk) -> Option<(Arc<Self>, Option<Delta>)> {
        let next = self.next.lock();
        let Step { to, delta } = next.as_ref()?;
        to.upgrade().filter(|to| to.is_of(chunk)).map(|to| (to, delta.clone()))
    }

    pub fn delta_to(&self, to: &Arc<Self>) -> Result<Option<Delta>> {
        let mut next = self.next.lock();
        if let Some(step) = next.as_ref().filter(|step| step.to.as_ptr() == Arc::as_ptr(to)) {
            return Ok(step.delta.clone());
        }
        let delta = (self.tag != to.tag).then(|| self.make_delta(to)).transpose()?;
        *next = Some(Step { to: Arc::downgrade(to), delta: delta.clone() });
        Ok(delta)
    }

    fn make_delta(&self, to: &Self) -> Result<Delta> {
        let patch = Patch::between(&self.content, &to.content);
        let patch_bytes = bytes::patch(self.site, self.tag, &patch);
        let whole = (patch_bytes.len() >= TRY_WHOLE_FROM_BYTES).then(|| to.whole()).transpose()?;
        let (kind, bytes) = match whole.filter(|whole| whole.bytes().len() <= patch_bytes.len()) {
            Some(whole) => (DeltaKind::Whole, whole.bytes().to_vec()),
            None => (DeltaKind::Patch, patch_bytes),
        };
        Ok(Delta::of_change(kind, self.site, Some(to.tag), bytes, patch.voxels))
    }
}

/// What makes one client's version of a site differ from another's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    grid: u32,
    site: Site,
    flags: [bool; 3],
    channels: u32,
}

/// The latest version of each site that a view still has.
#[derive(Default)]
pub(crate) struct Versions {
    latest: Mutex<HashMap<Key, Weak<Version>>>,
    pub near: Meter,
    pub distant: Meter,
}

impl Versions {
    /// Of a generated chunk that has its channels loaded. The state and the LODs come from `blobs`.
    pub fn of_chunk(
        &self,
        core: &Core,
        scope: &Scope,
        chunk: &Chunk,
        parts: &WireParts,
        blobs: Option<&Snapshot>,
    ) -> Result<Arc<Version>> {
        let key = Key {
            grid: scope.number(),
            site: Site::of_chunk(chunk.at()),
            flags: [parts.voxel_state, parts.state, parts.lods],
            channels: parts.as_changed().channels,
        };
        if let Some(known) = self.find(key).filter(|known| known.is_of(chunk)) {
            return Ok(known);
        }
        let mut content = parts.voxels_of(chunk);
        content.revision = 0;
        content.page = content.page.map(Page::made_whole);
        blobs.map_or(Ok(()), |snapshot| snapshot.add_blobs(chunk, parts, &mut content))?;
        for channel in &parts.channels {
            let info = channel.info();
            let default = || core.uniform_pages.samples_of(info.width(), info.default);
            let page = channel.page_in(chunk)?.cloned().unwrap_or_else(default);
            content.channels.insert(info.name.clone(), page);
        }
        let charge = self.near.charge(own_bytes(&content));
        let tag = content.tag();
        Ok(self.enter(key, tag, content, Arc::downgrade(&chunk.0), charge))
    }

    pub fn of_distant_page(&self, scope: &Scope, site: Site, page: Page) -> Arc<Version> {
        let key = Key { grid: scope.number(), site, flags: [false; 3], channels: 0 };
        let page_bytes = page.memory_bytes();
        let content = WireChunk { page: Some(page), ..WireChunk::new(site.at) };
        let tag = content.tag();
        self.find(key).filter(|known| known.tag == tag).unwrap_or_else(|| {
            let charge = self.distant.charge(VERSION_BYTES + page_bytes);
            self.enter(key, tag, content, Weak::new(), charge)
        })
    }

    fn find(&self, key: Key) -> Option<Arc<Version>> {
        self.latest.lock().get(&key)?.upgrade()
    }

    fn enter(
        &self,
        key: Key,
        tag: Tag,
        content: WireChunk,
        source: Weak<ChunkData>,
        charge: Charge,
    ) -> Arc<Version> {
        let (whole, next) = Default::default();
        let version =
            Arc::new(Version { site: key.site, tag, content, source, whole, next, charge });
        let mut latest = self.latest.lock();
        if latest.len() == latest.capacity() {
            latest.retain(|_, version| version.strong_count() > 0);
            // Without room to spare, each of the next few would clean up again.
            let live = latest.len();
            latest.reserve(live);
        }
        latest.insert(key, Arc::downgrade(&version));
        version
    }
}

/// What it does not share with the resident chunk.
fn own_bytes(content: &WireChunk) -> usize {
    VERSION_BYTES
        + if content.channels.is_empty() { 0 } else { CHANNELS_BYTES }
        + content.overrides.len() * size_of::<(Position, Voxel)>()
        + content.state.as_deref().map_or(0, <[u8]>::len)
        + content.lods.iter().map(|lod| lod.data.len()).sum::<usize>()
}
