//! What a view tells the tick.

use std::fmt::Debug;

use super::sighting::SeenRecord;
use crate::deltas::delta::Delta;
use crate::keys::Coord;
use crate::model::{ChangedParts, Chunk, Tag};
use crate::page::Page;

/// News from a [`View`](crate::View). Each gives the latest state, so several changes may come as one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ViewEvent {
    /// A [generated](crate::Cell) cell has come into the view, or one in it has been generated.
    Ready(Chunk),
    /// A chunk that was ready has changed.
    Changed(Chunk, ChangedParts),
    /// The cell has no terrain: [generate](crate::Transaction::generate_page) it. There may be a chunk
    /// all the same, with voxels that reached in, state, light or a LOD. It also comes when a ready
    /// chunk is deleted.
    Ungenerated(Coord),
    /// A [partial](crate::Transaction::set_partial) scope has no chunk here, and does not know whether
    /// the remote has one.
    NotPulled(Coord),
    /// A cell that was reported is no longer held.
    Left(Coord),
    /// The views together do not fit their share of the memory budget, so all keep to one distance from
    /// their centres. This one has every cell within this many chunks, and lacks some beyond.
    Limited(u32),
    /// A view that was limited has all its cells again.
    Unlimited,
    /// Bytes for the client, if the plan asks for [deltas](crate::ViewPlan::deltas). Send them all, in
    /// order. One follows each other event that changes what the client should see.
    Delta(Delta),
    /// A [watched](crate::ViewPlan::watch_records) record is in the view now.
    RecordEntered(SeenRecord),
    /// Its place or its pose has changed, and nothing else.
    RecordMoved(SeenRecord),
    /// Something else of it has changed. It may have moved too.
    RecordChanged(SeenRecord),
    /// It has gone out of the view, or was deleted. This is the record as it was last reported.
    RecordLeft(SeenRecord),
    /// A page of a [distant ring](crate::ViewPlan::distant) has come into the view, or has changed.
    Distant(DistantPage),
    /// A distant page that was reported has gone out of its ring, or has become empty.
    DistantLeft {
        /// Its level.
        level: u8,
        /// Its coordinate at that level.
        at: Coord,
    },
    /// The view lacks its farthest distant pages, because those of all views take half of the views'
    /// share of the memory budget.
    DistantLimited,
    /// It has room for all of them again.
    DistantUnlimited,
}

/// A page of the [pyramid](crate::Store::build_pyramid) that a view holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DistantPage {
    /// From 1 on. The page covers 2^level chunks each way.
    pub level: u8,
    /// The coordinate of any of its chunks, shifted right by the level.
    pub at: Coord,
    /// Its types.
    pub page: Page,
    /// The tag of those.
    pub tag: Tag,
}

/// Tells the views of one open store apart. A view keeps its id for as long as it lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ViewId(pub u64);
