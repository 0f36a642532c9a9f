//! What one commit did to one chunk, by value.

use std::collections::BTreeSet;
use std::fmt::Debug;

use super::voxel::Resolved;
use super::{Blob, ChannelPatch, ChunkData, Lod, Selection, Values, patch};
use crate::keys::Position;
use crate::page::{Canvas, PAGE_BYTES, Page, index_of, position_of};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct VoxelEdit {
    pub position: Position,
    pub before: Option<Resolved>,
    pub after: Option<Resolved>,
}

/// What a transaction has done to a chunk's page. A later kind takes in the earlier ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PageWrite {
    #[default]
    None,
    Patched,
    Replaced,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ChunkDelta {
    pub existed: bool,
    pub deleted: bool,
    /// When a deleted chunk was created, and its outside id.
    pub birth: Option<(i64, Option<u64>)>,
    /// Set if the page was replaced, added or removed.
    pub pages: Option<Values<Page>>,
    /// Whether `pages` are the two sides of a [patch](super::patch), and not whole pages.
    pub is_patch: bool,
    /// Ordered by position. With `pages`, also each override that hid the page and still does.
    pub edits: Vec<VoxelEdit>,
    pub state: Option<Values<Blob>>,
    pub channels: Vec<ChannelPatch>,
    /// For each level that was written, what it held.
    pub old_lods: Vec<(u32, Option<Lod>)>,
}

impl ChunkDelta {
    /// The change of voxels between two states of a chunk. Unless the page was written, only
    /// `touched` can differ in value.
    pub fn between(
        before: Option<&ChunkData>,
        after: Option<&ChunkData>,
        mut touched: Vec<Position>,
        write: PageWrite,
    ) -> Self {
        let (pages, is_patch) = match (write, [before, after].map(|chunk| chunk?.page.as_ref())) {
            (PageWrite::None, _) => (None, false),
            (PageWrite::Patched, [Some(old), Some(new)]) if old.is_whole() && new.is_whole() => {
                (patch::of_types(old, new).map(|pages| pages.map(Some)), true)
            }
            (_, [old, new]) => ((old != new).then(|| [old.cloned(), new.cloned()]), false),
        };
        touched.sort_unstable();
        touched.dedup();
        let edit = |position| VoxelEdit {
            position,
            before: before.and_then(|chunk| chunk.resolve(position)),
            after: after.and_then(|chunk| chunk.resolve(position)),
        };
        let mut edits: Vec<_> = touched.iter().copied().map(edit).collect();
        edits.retain(|edit| pages.is_some() || edit.before != edit.after);

        // An override that nobody touched may have been folded, and its voxel then written.
        let overrides = before.filter(|_| write != PageWrite::None).map(ChunkData::overrides);
        let hides_a_change = |position| match &pages {
            Some([Some(old), Some(new)]) if is_patch => {
                index_of(position).is_some_and(|index| old.type_at(index) != new.type_at(index))
            }
            pages => pages.is_some(),
        };
        for (position, _) in overrides.into_iter().flatten() {
            let is_kept = after.is_some_and(|chunk| chunk.override_at(position).is_some());
            if touched.binary_search(&position).is_ok() || is_kept && !hides_a_change(position) {
                continue;
            }
            let edit = edit(position);
            if !Resolved::same_value(&edit.before, &edit.after) {
                edits.push(edit);
            } else if hides_a_change(position) {
                edits.push(VoxelEdit { after: edit.before.clone(), ..edit });
            }
        }
        edits.sort_by_key(|edit| edit.position);
        Self {
            existed: before.is_some(),
            deleted: after.is_none(),
            birth: before
                .filter(|_| after.is_none())
                .map(|chunk| (chunk.head.created_at, chunk.head.outside_id)),
            is_patch: is_patch && pages.is_some(),
            pages: pages.map(|[before, after]| Values { before, after }),
            edits,
            ..Self::default()
        }
    }

    /// The two sides of the page's patch, if it has one.
    pub fn patch(&self) -> Option<[&Page; 2]> {
        let pages = self.pages.as_ref().filter(|_| self.is_patch)?;
        Some([pages.before.as_ref()?, pages.after.as_ref()?])
    }

    /// If this only replaced a page, and the chunk still shows just that page: how many voxels differ.
    pub fn page_swap(&self, now: Option<&ChunkData>) -> Option<usize> {
        let Values { before, after } =
            self.pages.as_ref().filter(|_| self.edits.is_empty() && !self.is_patch)?;
        let is_untouched = now.and_then(|chunk| chunk.page.as_ref()) == after.as_ref()
            && now.is_none_or(|chunk| chunk.overrides().len() == 0);
        is_untouched.then(|| {
            let [before, after] = [before, after].map(|page| Canvas::of(page.as_ref()));
            (0..PAGE_BYTES).filter(|&index| before.get(index) != after.get(index)).count()
        })
    }

    /// The edits that are listed one by one, of all voxels or `only` of some.
    pub fn listed_edits(&self, only: Option<&Selection>) -> impl Iterator<Item = &VoxelEdit> {
        self.edits.iter().filter(move |edit| {
            edit.before != edit.after && only.is_none_or(|only| only.contains(edit.position))
        })
    }

    /// Every voxel whose type or state was written, those of the page included, ordered by position.
    pub fn voxel_edits(&self, only: Option<&Selection>) -> Vec<VoxelEdit> {
        let mut edits: Vec<_> = self.listed_edits(only).cloned().collect();
        if let Some(Values { before, after }) = &self.pages {
            let listed: BTreeSet<Position> = self.edits.iter().map(|edit| edit.position).collect();

            for index in only.unwrap_or(Selection::PAGE).indices() {
                let [before, after] = [before, after].map(|page| page.as_ref()?.type_at(index));
                let position = position_of(index);
                if before != after && !listed.contains(&position) {
                    let [before, after] = [before, after].map(|kind| kind.map(Resolved::of_page));
                    edits.push(VoxelEdit { position, before, after });
                }
            }
            edits.sort_unstable_by_key(|edit| edit.position);
        }
        edits
    }
}
