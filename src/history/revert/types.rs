//! Putting back the types of one chunk, in its page and in its overrides.

use super::patches::UnpatchedPage;
use super::report::{Conflict, Reversal};
use crate::chunks::editor::Editor;
use crate::error::Result;
use crate::keys::{Coord, join_voxel};
use crate::model::{
    Chunk, ChunkData, ChunkDelta, Origin, Override, Resolved, Selection, Values, VoxelEdit,
};
use crate::page::{Canvas, PAGE_BYTES, Page, index_of, position_of};
use crate::runtime::Scope;

/// The types that are to be put back.
pub(super) struct TypePlan {
    /// The page with a patch taken off it.
    unpatched: Option<[u16; PAGE_BYTES]>,
    /// The voxels that go one by one.
    edits: Vec<VoxelEdit>,
    pub count: usize,
    /// Whether all of the chunk was asked for.
    is_all: bool,
    /// Whether besides none of its voxels is left out.
    pub whole: bool,
}

/// What a voxel that had no value becomes, in a page that has one for it now.
pub(super) struct Unwritten {
    /// What the generator made of the cell, if it came after an edit.
    pub terrain: Option<Page>,
    /// Whether this program may store a page that is not whole.
    pub may_be_sparse: bool,
}

impl TypePlan {
    pub fn new(
        target: &Target<'_>,
        current: Option<&Chunk>,
        delta: &ChunkDelta,
        report: &mut Reversal,
    ) -> Self {
        let &Target { revision, scope, at, only, force } = target;
        let current = current.map(|chunk| &*chunk.0);
        let patched = current.and_then(|chunk| UnpatchedPage::new(chunk, delta, only, force));
        let swapped = if only.is_none() { delta.page_swap(current) } else { None };
        let (unpatched, in_page, mut changed, edits) = match (patched, swapped) {
            (Some(UnpatchedPage { types, voxels, edits }), _) => {
                let changed = voxels.conflicts.into_iter().map(position_of).collect();
                (Some(types), voxels.count, changed, edits)
            }
            (None, Some(count)) => (None, count, Vec::new(), Vec::new()),
            (None, None) => (None, 0, Vec::new(), delta.voxel_edits(only)),
        };
        let (mut edits, outdated): (Vec<_>, Vec<_>) =
            edits.into_iter().partition(|edit| still_stands(edit, current));
        changed.extend(outdated.iter().map(|edit| edit.position));
        changed.sort_unstable();
        for &position in &changed {
            let at = join_voxel(at, position);
            report.overrules(force, || Conflict::Voxel { revision, scope: scope.clone(), at });
        }
        edits.extend(outdated.into_iter().filter(|_| force));
        let is_all = only.is_none();
        let whole = is_all && (force || changed.is_empty());
        Self { unpatched, count: in_page + edits.len(), edits, is_all, whole }
    }

    /// Whether [`apply`](Self::apply) may need the cell's terrain.
    pub fn has_first_writes(&self, delta: &ChunkDelta) -> bool {
        let wrote_sparsely = delta.pages.as_ref().is_some_and(|pages| !is_whole(&pages.before));
        wrote_sparsely || self.edits.iter().any(|edit| edit.before.is_none())
    }

    pub fn apply(
        self,
        editor: &mut Editor<'_>,
        delta: &ChunkDelta,
        unwritten: Unwritten,
    ) -> Result<()> {
        let current = Canvas::of(editor.chunk.page.as_ref());
        let mut page = current.clone();
        page.types = self.unpatched.unwrap_or(page.types);
        if let Some(pages) = delta.pages.as_ref().filter(|_| self.swaps_pages(delta, editor.chunk))
        {
            page = Canvas::of(pages.before.as_ref());
            unfold_kept_overrides(editor, delta, pages)?;
        }
        let blank = unwritten.canvas(editor.chunk, delta, &page);
        // A fold may have put a later value beneath an override. Without terrain, the page is all we have.
        let knows_beneath = unwritten.terrain.is_some() || !page.is_whole();
        editor.changed_voxels(false);
        for VoxelEdit { position, before, .. } in self.edits {
            let index = index_of(position);
            let is_in_page = editor.chunk.override_at(position).is_none();
            if let Some(index) = index {
                // What the commit wrote into the page, perhaps beneath an override.
                let written = delta.pages.as_ref().map(|pages| {
                    [&pages.before, &pages.after].map(|page| page.as_ref()?.type_at(index))
                });
                let replaced = written.filter(|[old, new]| old != new && *new == page.get(index));
                match (&before, replaced) {
                    (Some(Resolved { voxel, in_page: true, .. }), _) => {
                        page.set(index, Some(voxel.voxel_type));
                    }
                    (_, Some([old, _])) => page.set(index, old.or(blank.get(index))),
                    (None, None) if is_in_page || knows_beneath => {
                        page.set(index, blank.get(index))
                    }
                    (_, None) => {}
                }
            }
            match before {
                Some(Resolved { voxel, author, in_page }) if !in_page || index.is_none() => {
                    editor
                        .set_override(position, Override { author, ..editor.written_now(voxel) })?;
                }
                _ => editor.remove_override(position),
            }
        }
        if page == current {
            return Ok(());
        }
        match page
            .to_page()
            .map(|page| if unwritten.may_be_sparse { page } else { page.made_whole() })
        {
            Some(page) if delta.is_patch => editor.patch_page(page),
            page => editor.replace_page(page),
        }
        Ok(())
    }

    /// Whether the earlier page can simply take the place of the present one.
    fn swaps_pages(&self, delta: &ChunkDelta, chunk: &ChunkData) -> bool {
        let Some(pages) = delta.pages.as_ref().filter(|_| !delta.is_patch) else { return false };
        let is_untouched = chunk.page == pages.after;
        let is_still_missing = is_untouched && chunk.page.is_none();
        let was_added_whole = pages.before.is_none() && is_whole(&pages.after);
        self.is_all && is_still_missing || self.whole && (is_untouched || was_added_whole)
    }
}

impl Unwritten {
    /// The value for each voxel that loses its own, in a chunk whose page is to be `page`.
    fn canvas(&self, chunk: &ChunkData, delta: &ChunkDelta, page: &Canvas) -> Canvas {
        let made_it_whole = delta
            .pages
            .as_ref()
            .is_some_and(|pages| !is_whole(&pages.before) && is_whole(&pages.after));
        let is_generated_since = page.is_whole() && !made_it_whole;
        match &self.terrain {
            Some(terrain) if is_generated_since => Canvas::of(Some(terrain)),
            // Earlier releases kept no terrain, and the cell must not be generated a second time.
            None if is_generated_since && chunk.head.voxels_updated_at.is_some() => {
                Canvas { types: [0; _], written: [true; _] }
            }
            _ => Canvas::of(None),
        }
    }
}

fn is_whole(page: &Option<Page>) -> bool {
    page.as_ref().is_some_and(Page::is_whole)
}

/// Whether the voxel is as the edit left it. Terrain that has come where it left nothing is no change.
fn still_stands(edit: &VoxelEdit, chunk: Option<&ChunkData>) -> bool {
    let now = chunk.and_then(|chunk| chunk.resolve(edit.position));
    let is_terrain = chunk.is_some_and(|chunk| chunk.head.origin == Origin::Generated);
    Resolved::same_value(&now, &edit.after) || edit.after.is_none() && is_terrain
}

/// An override that outlasted a new page may have been folded into it since. It must not go with it.
fn unfold_kept_overrides(
    editor: &mut Editor<'_>,
    delta: &ChunkDelta,
    pages: &Values<Page>,
) -> Result<()> {
    for VoxelEdit { position, after, .. } in
        delta.edits.iter().filter(|edit| edit.before == edit.after)
    {
        let (Some(kept), Some(now @ Resolved { in_page: true, .. })) =
            (after, editor.chunk.resolve(*position))
        else {
            continue;
        };
        let written = pages
            .after
            .as_ref()
            .zip(index_of(*position))
            .and_then(|(page, index)| page.type_at(index));
        if now.voxel == kept.voxel || Some(now.voxel.voxel_type) != written {
            let author = kept.author.filter(|_| now.voxel == kept.voxel);
            editor.set_override(
                *position,
                Override { author, written_at: Some(editor.now()), ..Override::new(now.voxel) },
            )?;
        }
    }
    Ok(())
}

/// The chunk that a journal entry is about, and the part of it that is wanted, if not all is.
pub(super) struct Target<'a> {
    pub revision: u64,
    pub scope: &'a Scope,
    pub at: Coord,
    pub only: Option<&'a Selection>,
    /// Whether what has changed since is put back too.
    pub force: bool,
}
