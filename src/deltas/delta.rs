use std::fmt;
use std::sync::Arc;

use crate::format::patch::ChangedVoxels;
use crate::keys::{Coord, Position};
use crate::model::{DeltaKind, Site, Tag};
use crate::page::position_of;

/// One message from a [view](crate::ViewPlan::deltas) to its client. Cheap to clone, and shared by all
/// the views that have the same to say.
///
/// ```
/// use chunkvault::{Store, ViewEvent, ViewPlan, WireParts};
///
/// let store = Store::in_memory()?;
/// let world = store.scope("")?;
/// store.write(|tx| tx.put_page(&world, [0, 0, 0], &[1; 4096]))?;
/// let mut view = store.view(ViewPlan::new(&world, [0, 0, 0], 0).deltas(WireParts::new()))?;
/// view.wait();
/// while view.poll()?.is_some() {}
///
/// store.write(|tx| tx.set_voxel(&world, [3, 4, 5], 54))?;
/// while let Some(event) = view.poll()? {
///     if let ViewEvent::Delta(delta) = event {
///         assert!(delta.voxels().eq([[3, 4, 5]]) && delta.bytes().len() <= 24);
///     }
/// }
/// # Ok::<(), chunkvault::Error>(())
/// ```
#[derive(Clone)]
pub struct Delta(Arc<Made>);

struct Made {
    kind: DeltaKind,
    site: Site,
    tag: Option<Tag>,
    bytes: Box<[u8]>,
    voxels: ChangedVoxels,
}

impl Delta {
    pub(super) fn new(kind: DeltaKind, site: Site, tag: Option<Tag>, bytes: Vec<u8>) -> Self {
        Self::of_change(kind, site, tag, bytes, ChangedVoxels::default())
    }

    pub(super) fn of_change(
        kind: DeltaKind,
        site: Site,
        tag: Option<Tag>,
        bytes: Vec<u8>,
        voxels: ChangedVoxels,
    ) -> Self {
        Self(Arc::new(Made { kind, site, tag, bytes: bytes.into(), voxels }))
    }

    /// What to send, for [`ClientWorld::apply`](crate::streaming::ClientWorld::apply).
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    /// What it does on the client.
    pub fn kind(&self) -> DeltaKind {
        self.0.kind
    }

    /// 0 for a chunk, else the level of a [distant page](crate::ViewPlan::distant).
    pub fn level(&self) -> u8 {
        self.0.site.level
    }

    /// The coordinate of the chunk or the page.
    pub fn at(&self) -> Coord {
        self.0.site.at
    }

    /// The tag of what the client then has in sight there, if anything.
    pub fn tag(&self) -> Option<Tag> {
        self.0.tag
    }

    /// The voxels whose type has changed since the view's last delta for this chunk, or whose state
    /// has, if that is sent. There are none when the chunk comes into the view.
    pub fn voxels(&self) -> impl Iterator<Item = Position> {
        let ChangedVoxels { in_page, outside } = &self.0.voxels;
        let rows = in_page.iter().flat_map(|rows| rows.iter().enumerate());
        let in_page = rows.filter(|(_, bits)| **bits != 0).flat_map(|(row, &bits)| {
            (0..16).filter(move |x| bits >> x & 1 == 1).map(move |x| position_of(16 * row + x))
        });
        in_page.chain(outside.iter().copied())
    }
}

impl fmt::Debug for Delta {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delta")
            .field("kind", &self.kind())
            .field("level", &self.level())
            .field("at", &self.at())
            .field("bytes", &self.bytes().len())
            .finish_non_exhaustive()
    }
}
