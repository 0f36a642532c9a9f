//! The result of a transaction. Publishing it is the commit.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::draft::Draft;
use crate::keys::Coord;
use crate::model::ChangedParts;

/// A grid's number and a coordinate.
pub(crate) type Address = (u32, Coord);
pub(crate) type Drafts = IndexMap<Address, Draft, RandomState>;

pub(crate) struct Changes {
    pub revision: u64,
    pub drafts: Drafts,
    /// The rows of `journal`.
    pub journal: Vec<Vec<u8>>,
    /// Whether history can find the commit, and under which actor.
    pub is_recorded: bool,
    pub actor: Option<u64>,
    /// The grids whose pyramids fall behind by it.
    pub pyramids: Vec<u32>,
    /// What it did in cells besides changing their chunks.
    pub other_news: Vec<(Address, News)>,
    /// Whether it leaves rows to be freed, or the journal over its bound.
    pub leaves_waste: bool,
}

/// What a commit did in one cell.
#[derive(Clone, Copy)]
pub(crate) enum News {
    Chunk(ChangedParts),
    /// A record came or went.
    Records,
    /// It was marked as in sync with a remote.
    Remote,
    /// Other empty cells of the grid, and of those that it hosts, are unknown than before. The cell means nothing.
    Known,
    /// The cell is that of a page of this level of the pyramid, which was written.
    Distant(u8),
    /// The grid has another pyramid, or none. The cell means nothing.
    Pyramid,
}

impl Changes {
    pub fn chunks(&self) -> impl DoubleEndedIterator<Item = (Address, &Draft)> {
        let changed = self.drafts.iter().filter(|(_, draft)| draft.is_changed);
        changed.map(|(&address, draft)| (address, draft))
    }

    pub fn news(&self) -> impl Iterator<Item = (Address, News)> {
        let chunks = self.chunks().map(|(address, draft)| (address, News::Chunk(draft.changed)));
        self.other_news.iter().copied().chain(chunks)
    }
}
