//! Whether an imported chunk would change what is stored.

use super::parse::GivenChunk;
use super::wide::{high_types, low_types};
use crate::error::Result;
use crate::{Chunk, Override, Scope, Snapshot, SyncState};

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
    // Without `wideVoxels`, the API's shape has a wide page as its bytes, and its other types before the overrides.
    let is_narrowed = matches!(&given.page, Some(Some(page)) if !page.is_wide());
    let high = if is_narrowed { high_types(old) } else { Vec::new() };
    let same_overrides = |given: &Vec<_>| {
        let stored = high.iter().map(|(position, entry)| (*position, entry));
        given.len() == high.len() + head.override_count()
            && given.iter().zip(stored.chain(old.overrides_as_written())).all(same_override)
    };
    let same_page = match &given.page {
        Some(Some(page)) if !high.is_empty() && given.overrides.is_some() => {
            Some(low_types(page.types())) == old.types().map(low_types)
        }
        page => agrees(page.as_ref(), &old.0.page),
    };
    let same_channels = match &given.channels {
        Some(pages) => {
            let mut stored = before.named_pages(scope, old)?;
            stored.retain(|name, _| given.speaks_of(name));
            *pages == stored
        }
        None => true,
    };
    let same_so_far = same_page
        && same_channels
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
