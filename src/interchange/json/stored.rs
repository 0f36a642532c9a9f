//! Whether an imported chunk would change what is stored.

use super::parse::GivenChunk;
use crate::error::Result;
use crate::{Chunk, Override, Page, Scope, Snapshot, SyncState};

/// Whether the chunk already has all that is given.
pub(super) fn is_stored(
    before: &Snapshot,
    scope: &Scope,
    old: &Chunk,
    given: &GivenChunk,
) -> Result<bool> {
    fn agrees<T: PartialEq>(given: Option<T>, stored: T) -> bool {
        given.is_none_or(|given| given == stored)
    }
    let (head, at) = (old.head(), old.at());
    let same_override = |(new, stored): (&(_, Override), (_, &Override))| {
        let ((position, new), (stored_position, stored)) = (new, stored);
        (*position, &new.voxel) == (stored_position, &stored.voxel)
            && agrees(new.author.map(Some), stored.author)
            && agrees(new.written_at.map(Some), stored.written_at)
    };
    let same_overrides = |given: &Vec<_>| {
        given.len() == head.override_count()
            && given.iter().zip(old.overrides_as_written()).all(same_override)
    };
    let same_so_far =
        agrees(given.page.as_ref().map(|page| page.as_ref().map(Page::voxels)), old.page())
            && given.overrides.as_ref().is_none_or(same_overrides)
            && agrees(
                given.id.map(|id| id.unwrap_or(head.id().0)),
                head.outside_id.unwrap_or(head.id().0),
            )
            && agrees(given.origin, head.origin)
            && agrees(given.owner, head.owner)
            && agrees(given.created_at, head.created_at)
            && agrees(given.updated_at, head.updated_at)
            && agrees(given.voxels_updated_at, head.voxels_updated_at)
            && agrees(given.uploaded_at, head.uploaded_at);
    if !same_so_far
        || !agrees(
            given.state.as_ref().map(Option::as_deref),
            before.chunk_state(scope, at)?.as_deref(),
        )
    {
        return Ok(false);
    }
    let mut lods: Option<Vec<_>> =
        given.lods.as_ref().map(|lods| lods.iter().map(|lod| (lod.level, &*lod.data)).collect());
    lods.iter_mut().for_each(|lods| lods.sort_unstable());
    Ok(agrees(
        lods,
        before.lods(scope, at, ..)?.iter().map(|lod| (lod.level(), lod.data())).collect(),
    ) && agrees(
        given.sync_tag.clone().map(|tag| SyncState::InSync { tag }),
        before.sync_state(scope, at)?,
    ))
}
