//! What one commit did to one chunk, by value.

use std::collections::BTreeSet;

use super::{Blob, ChunkData, Lod, Values, Voxel};
use crate::keys::Position;
use crate::page::{PAGE_BYTES, Page, position_of};

/// A voxel's value, and whether an override gave it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Resolved {
    pub voxel: Voxel,
    pub author: Option<u64>,
    pub in_page: bool,
}

impl Resolved {
    pub fn of_page(byte: u8) -> Self {
        Self { voxel: i16::from(byte).into(), author: None, in_page: true }
    }

    pub fn of_override(voxel: Voxel, author: Option<u64>) -> Self {
        Self { voxel, author, in_page: false }
    }

    /// Compares type and state alone, so that folding makes no difference.
    pub fn same_value(a: &Option<Self>, b: &Option<Self>) -> bool {
        a.as_ref().map(|a| &a.voxel) == b.as_ref().map(|b| &b.voxel)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct VoxelEdit {
    pub position: Position,
    pub before: Option<Resolved>,
    pub after: Option<Resolved>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ChunkDelta {
    pub existed: bool,
    pub deleted: bool,
    /// When a deleted chunk was created, and its outside id.
    pub birth: Option<(i64, Option<u64>)>,
    /// Set if the page was replaced, added or removed.
    pub pages: Option<Values<Page>>,
    /// Ordered by position. With `pages`, also each override that hid the page and still does.
    pub edits: Vec<VoxelEdit>,
    pub state: Option<Values<Blob>>,
    /// For each level that was written, what it held.
    pub old_lods: Vec<(u32, Option<Lod>)>,
}

impl ChunkDelta {
    /// The change of voxels between two states of a chunk. Unless `page_written`, only `touched`
    /// can differ in value.
    pub fn between(
        before: Option<&ChunkData>,
        after: Option<&ChunkData>,
        mut touched: Vec<Position>,
        page_written: bool,
    ) -> Self {
        let [old_page, new_page] = [before, after].map(|chunk| chunk?.page.clone());
        let pages = Some(Values { before: old_page, after: new_page }).filter(|pages| {
            page_written
                && pages.before.as_ref().map(Page::voxels) != pages.after.as_ref().map(Page::voxels)
        });
        if page_written {
            touched.extend(
                before
                    .iter()
                    .chain(&after)
                    .flat_map(|chunk| chunk.overrides().map(|(position, _)| position)),
            );
        }
        touched.sort_unstable();
        touched.dedup();
        let edit = |position| VoxelEdit {
            position,
            before: before.and_then(|chunk| chunk.resolve(position)),
            after: after.and_then(|chunk| chunk.resolve(position)),
        };
        let edits = touched.into_iter().map(edit);
        let edits = edits.filter(|edit| pages.is_some() || edit.before != edit.after).collect();
        Self {
            existed: before.is_some(),
            deleted: after.is_none(),
            birth: before
                .filter(|_| after.is_none())
                .map(|chunk| (chunk.head.created_at, chunk.head.outside_id)),
            pages,
            edits,
            state: None,
            old_lods: Vec::new(),
        }
    }

    /// If this only replaced a page, and the chunk still shows just that page: how many voxels differ.
    pub fn page_swap(&self, now: Option<&ChunkData>) -> Option<usize> {
        let pages = self.pages.as_ref().filter(|_| self.edits.is_empty())?;
        let [before, after] =
            [&pages.before, &pages.after].map(|page| page.as_ref().map(Page::voxels));
        let shown = now.and_then(|chunk| chunk.page.as_ref()).map(Page::voxels);
        let is_untouched = shown == after && now.is_none_or(|chunk| chunk.overrides().len() == 0);
        is_untouched.then(|| match before.zip(after) {
            Some((before, after)) => {
                before.iter().zip(after).filter(|(old, new)| old != new).count()
            }
            None => PAGE_BYTES,
        })
    }

    /// Every voxel that was written, or `only` one, those of a replaced page included, ordered by
    /// position.
    pub fn voxel_edits(&self, only: Option<Position>) -> Vec<VoxelEdit> {
        let wanted = |position: Position| only.is_none_or(|only| only == position);
        let written =
            self.edits.iter().filter(|edit| edit.before != edit.after && wanted(edit.position));
        let mut edits: Vec<_> = written.cloned().collect();
        if let Some(Values { before, after }) = &self.pages {
            let listed: BTreeSet<Position> = self.edits.iter().map(|edit| edit.position).collect();
            for index in 0..PAGE_BYTES {
                let [before, after] =
                    [before, after].map(|page| Some(page.as_ref()?.voxels()[index]));
                let position = position_of(index);
                if before != after && wanted(position) && !listed.contains(&position) {
                    let [before, after] = [before, after].map(|byte| byte.map(Resolved::of_page));
                    edits.push(VoxelEdit { position, before, after });
                }
            }
            edits.sort_unstable_by_key(|edit| edit.position);
        }
        edits
    }
}
