//! Putting back what one commit did to one chunk.

use super::report::{Conflict, Reversal};
use crate::error::Result;
use crate::keys::{Coord, Position, join_voxel};
use crate::model::{ChunkDelta, Override, Resolved, Values, VoxelEdit};
use crate::page::{Page, index_of};
use crate::store::chunks::drafting::Visibility::Noted;
use crate::store::chunks::editor::Editor;
use crate::store::{Scope, Transaction};

/// The chunk that a journal entry is about, and the one voxel of it that is wanted, if only one is.
pub(super) struct Target<'a> {
    pub revision: u64,
    pub scope: &'a Scope,
    pub at: Coord,
    pub only: Option<Position>,
}

impl Transaction<'_> {
    pub(super) fn revert_chunk(
        &mut self,
        target: &Target<'_>,
        delta: &ChunkDelta,
        report: &mut Reversal,
    ) -> Result<()> {
        let &Target { revision, scope, at, only } = target;
        let current = self.chunk(scope, at)?;
        let still_stands = |edit: &VoxelEdit| {
            Resolved::same_value(
                &current.as_ref().and_then(|chunk| chunk.0.resolve(edit.position)),
                &edit.after,
            )
        };
        let swapped =
            delta.page_swap(current.as_ref().map(|chunk| &*chunk.0)).filter(|_| only.is_none());
        let (edits, changed): (Vec<_>, Vec<_>) = match swapped {
            Some(_) => Default::default(),
            None => delta.voxel_edits(only).into_iter().partition(still_stands),
        };
        let count = swapped.unwrap_or(edits.len());
        for edit in &changed {
            report.conflict(|| Conflict::Voxel {
                revision,
                scope: scope.clone(),
                at: join_voxel(at, edit.position),
            });
        }
        let mut state = delta.state.as_ref().filter(|_| only.is_none());
        if let Some(Values { after, .. }) = state {
            let with_state = current.as_ref().filter(|chunk| chunk.head().has_state());
            if with_state.map(|chunk| self.snapshot.state_at(chunk.0.home)).transpose()? != *after {
                report.conflict(|| Conflict::ChunkState { revision, scope: scope.clone(), at });
                state = None;
            }
        }
        let whole = only.is_none() && changed.is_empty();
        let had_chunk = current.is_some();
        drop(current);
        if count == 0 && state.is_none() && !(whole && (had_chunk || delta.deleted)) {
            return Ok(());
        }
        report.reverted += count as u64 + u64::from(state.is_some());
        self.attempt(|tx| {
            let is_empty = tx.edit(scope, at, Noted, |editor| {
                if !edits.is_empty() || whole && delta.pages.is_some() {
                    restore_voxels(editor, delta, edits, only.is_none(), whole)?;
                }
                if let Some(state) = state {
                    editor.changed_content(false);
                    editor.set_state(state.before.clone())?;
                }
                if let Some(birth) = delta.birth.filter(|_| !had_chunk) {
                    (editor.chunk.head.created_at, editor.chunk.head.outside_id) = birth;
                }
                for (level, lod) in delta.old_lods.iter().filter(|_| whole) {
                    editor.set_lod(*level, lod.as_ref())?;
                }
                Ok(editor.chunk.is_empty())
            })?;
            if is_empty && !delta.existed {
                tx.remove_chunk(scope, at, Noted)?;
            }
            Ok(())
        })
    }
}

/// `all` unless one voxel was asked for; `whole` if besides none of them has changed since.
fn restore_voxels(
    editor: &mut Editor<'_>,
    delta: &ChunkDelta,
    edits: Vec<VoxelEdit>,
    all: bool,
    whole: bool,
) -> Result<()> {
    let bytes = |page: &Option<Page>| page.as_ref().map(|page| *page.voxels());
    let current = bytes(&editor.chunk.page);
    let mut page = current;
    let page_was_added = delta.pages.as_ref().is_some_and(|pages| pages.before.is_none());
    if let Some(pages) = &delta.pages {
        let is_untouched = current == bytes(&pages.after);
        if all && is_untouched && current.is_none() || whole && (is_untouched || page_was_added) {
            page = bytes(&pages.before);
            unfold_kept_overrides(editor, delta, pages)?;
        }
    }
    editor.changed_voxels(false);
    for VoxelEdit { position, before, .. } in edits {
        let in_page = page.as_mut().zip(index_of(position)).map(|(page, index)| &mut page[index]);
        match (before, in_page) {
            (Some(Resolved { voxel, in_page: true, .. }), Some(byte)) => {
                *byte = voxel.as_page_byte().unwrap_or(*byte)
            }
            (Some(Resolved { voxel, author, .. }), _) => {
                editor.set_override(
                    position,
                    Override { author, written_at: Some(editor.now()), ..Override::new(voxel) },
                )?;
                continue;
            }
            // The page must stay for the voxels that conflict, and a page cannot hold "nothing".
            (None, Some(byte)) if page_was_added => *byte = 0,
            (None, _) => {}
        }
        editor.remove_override(position);
    }
    if page != current {
        editor.replace_page(page.as_ref().map(Page::new));
    }
    Ok(())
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
        let written =
            pages.after.as_ref().zip(index_of(*position)).map(|(page, index)| page.voxels()[index]);
        if now.voxel == kept.voxel || now.voxel.as_page_byte() != written {
            let author = kept.author.filter(|_| now.voxel == kept.voxel);
            editor.set_override(
                *position,
                Override { author, written_at: Some(editor.now()), ..Override::new(now.voxel) },
            )?;
        }
    }
    Ok(())
}
