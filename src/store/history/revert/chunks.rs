//! Putting back what one commit did to one chunk.

use super::patches::{UnpatchedPage, unpatch};
use super::report::{Conflict, Reversal};
use crate::error::Result;
use crate::format::Table;
use crate::keys::{Coord, join_voxel};
use crate::model::{
    ChannelPatch, Chunk, ChunkDelta, Override, Resolved, Selection, Values, VoxelEdit,
};
use crate::page::{PAGE_BYTES, Page, Samples, Window, by_width, index_of, position_of};
use crate::store::chunks::drafting::Visibility::Noted;
use crate::store::chunks::editor::Editor;
use crate::store::{AnyChannel, Scope, Sealed, Transaction};

/// The chunk that a journal entry is about, and the part of it that is wanted, if not all is.
pub(super) struct Target<'a> {
    pub revision: u64,
    pub scope: &'a Scope,
    pub at: Coord,
    pub only: Option<&'a Selection>,
    /// Whether what has changed since is put back too.
    pub force: bool,
}

/// The types that are to be put back.
struct TypePlan {
    /// The page with a patch taken off it.
    unpatched: Option<[u16; PAGE_BYTES]>,
    /// The voxels that go one by one.
    edits: Vec<VoxelEdit>,
    count: usize,
    /// Whether all of the chunk was asked for, and none of its voxels is left out.
    whole: bool,
}

impl TypePlan {
    fn new(
        target: &Target<'_>,
        current: Option<&Chunk>,
        delta: &ChunkDelta,
        report: &mut Reversal,
    ) -> Self {
        let (&Target { revision, scope, at, only, force }, current) =
            (target, current.map(|chunk| &*chunk.0));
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
        let (mut edits, outdated): (Vec<_>, Vec<_>) = edits.into_iter().partition(|edit| {
            Resolved::same_value(
                &current.and_then(|chunk| chunk.resolve(edit.position)),
                &edit.after,
            )
        });
        changed.extend(outdated.iter().map(|edit| edit.position));
        changed.sort_unstable();
        for &position in &changed {
            let at = join_voxel(at, position);
            report.overrules(force, || Conflict::Voxel { revision, scope: scope.clone(), at });
        }
        edits.extend(outdated.into_iter().filter(|_| force));
        let whole = only.is_none() && (force || changed.is_empty());
        Self { unpatched, count: in_page + edits.len(), edits, whole }
    }
}

impl Transaction<'_> {
    pub(super) fn revert_chunk(
        &mut self,
        target: &Target<'_>,
        delta: &ChunkDelta,
        report: &mut Reversal,
    ) -> Result<()> {
        let &Target { revision, scope, at, only, force } = target;
        let current = self.chunk(scope, at)?;
        let types = TypePlan::new(target, current.as_ref(), delta, report);
        let mut state = delta.state.as_ref().filter(|_| only.is_none());
        if let Some(Values { after, .. }) = state {
            let with_state = current.as_ref().filter(|chunk| chunk.head().has_state());
            if with_state
                .map(|chunk| self.snapshot.state_at(chunk.head(), chunk.0.home))
                .transpose()?
                != *after
            {
                let conflict = || Conflict::ChunkState { revision, scope: scope.clone(), at };
                state = state.filter(|_| report.overrules(force, conflict));
            }
        }
        let has_channels =
            current.as_ref().is_some_and(|chunk| chunk.head().contents.channels != 0);
        let declared = match has_channels || !delta.channels.is_empty() {
            true => self.snapshot.any_channels(scope)?,
            false => Vec::new(),
        };
        let mut channels = Vec::new();
        for patch in &delta.channels {
            channels.extend(self.unpatch_channel(target, &declared, patch, report)?);
        }
        let had_chunk = current.is_some_and(|chunk| chunk.head().authored_revision().is_some());
        let whole = types.whole;
        let has_values = types.count > 0 || state.is_some() || !channels.is_empty();
        if !has_values && !(whole && (had_chunk || delta.deleted)) {
            return Ok(());
        }
        report.reverted += types.count as u64 + u64::from(state.is_some());
        let authored = declared.iter().map(AnyChannel::info).filter(|info| !info.is_derived());
        let authored = authored.fold(0, |set, info| set | info.bit());
        self.attempt(|tx| {
            let is_empty = tx.edit(scope, at, Noted, |editor| {
                if types.count > 0 || whole && delta.pages.is_some() {
                    restore_voxels(editor, delta, types, only.is_none())?;
                }
                for (channel, page) in channels {
                    editor.changed_voxels(false);
                    let info = channel.info();
                    editor.set_channel(info, Some(page).filter(|page| !info.is_default(page)))?;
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
                Ok(editor.chunk.is_empty(authored))
            })?;
            if is_empty && !delta.existed {
                tx.remove_chunk(scope, at, Noted)?;
            }
            Ok(())
        })
    }

    /// The channel's page with the patch taken off, unless that changes nothing.
    fn unpatch_channel<'a>(
        &mut self,
        target: &Target<'_>,
        declared: &'a [AnyChannel],
        patch: &ChannelPatch,
        report: &mut Reversal,
    ) -> Result<Option<(&'a AnyChannel, Samples)>> {
        let &Target { revision, scope, at, only, force } = target;
        let unfit = || Table::Journal.damage("an entry does not fit the channels of its scope");
        let channel = declared.iter().find(|channel| channel.info().number == patch.number);
        let channel = channel.ok_or_else(unfit)?;
        let chunk = self.chunk_with(scope, at, channel.info().bit())?;
        let (voxels, page) = by_width!(channel.info().width(), T => {
            let (before, after) = patch.before.values().zip(patch.after.values()).ok_or_else(unfit)?;
            let mut now: [T; PAGE_BYTES] = [0; _];
            channel.source().copy(chunk.as_ref(), &Window::PAGE, &mut now)?;
            let voxels = unpatch(&mut now, [before, after], only.unwrap_or(Selection::PAGE).cover(), force);
            (voxels, Samples::new(&now))
        });
        for index in voxels.conflicts {
            report.overrules(force, || Conflict::Channel {
                revision,
                scope: scope.clone(),
                channel: channel.info().name.clone(),
                at: join_voxel(at, position_of(index)),
            });
        }
        report.reverted += voxels.count as u64;
        Ok((voxels.count > 0).then_some((channel, page)))
    }
}

/// `all` unless a part of the chunk was asked for.
fn restore_voxels(
    editor: &mut Editor<'_>,
    delta: &ChunkDelta,
    plan: TypePlan,
    all: bool,
) -> Result<()> {
    let types = |page: &Option<Page>| page.as_ref().map(|page| page.types().to_array());
    let current = types(&editor.chunk.page);
    let mut page = plan.unpatched.or(current);
    let page_was_added = delta.pages.as_ref().is_some_and(|pages| pages.before.is_none());
    if let Some(pages) = delta.pages.as_ref().filter(|_| !delta.is_patch) {
        let is_untouched = current == types(&pages.after);
        if all && is_untouched && current.is_none()
            || plan.whole && (is_untouched || page_was_added)
        {
            page = types(&pages.before);
            unfold_kept_overrides(editor, delta, pages)?;
        }
    }
    editor.changed_voxels(false);
    for VoxelEdit { position, before, .. } in plan.edits {
        let index = index_of(position);
        match (before, page.as_mut().zip(index).map(|(page, index)| &mut page[index])) {
            (Some(Resolved { voxel, in_page: true, .. }), Some(kind)) => *kind = voxel.voxel_type,
            (Some(Resolved { voxel, author, .. }), in_page) => {
                // A brush wrote the page as well, beneath the override that it removed.
                if let (Some(kind), Some((patch, index))) = (in_page, delta.patch().zip(index)) {
                    let [old, new] = patch.map(|page| page.types().get(index));
                    *kind = if *kind == new { old } else { *kind };
                }
                let entry = Override { author, ..editor.written_now(voxel) };
                editor.set_override(position, entry)?;
                continue;
            }
            // The page must stay for the voxels that conflict, and a page cannot hold "nothing".
            (None, Some(kind)) if page_was_added => *kind = 0,
            (None, _) => {}
        }
        editor.remove_override(position);
    }
    match page.as_ref().filter(|_| delta.is_patch) {
        _ if page == current => {}
        Some(types) => editor.patch_page(Page::from_types(types)),
        None => editor.replace_page(page.as_ref().map(Page::from_types)),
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
        let written = pages
            .after
            .as_ref()
            .zip(index_of(*position))
            .map(|(page, index)| page.types().get(index));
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
