//! Before a server starts: guards what tools have written ahead of its generator.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use foldhash::HashSet;

use super::changed::{changed_blocks, mark};
use super::world_files::{store_files, write_file};
use crate::error::{ErrorKind, Result};
use crate::interchange::luanti::block::Header;
use crate::interchange::luanti::block_maker::has_nodes;
use crate::interchange::luanti::early_edits::{
    EarlyEdits, LIST, Written, is_edited, write_guarding_mod,
};
use crate::interchange::luanti::land::{MapChunks, header_of};
use crate::{Area, Chunk, Coord, Intent, Job, Scope, Snapshot, Store};

/// Edits up to this mark are guarded, so a start need not read the whole map.
const GUARDED_NOTE: &str = "chunkvault/luanti guarded";

pub(super) fn guard_early_edits(store: &Store, world: &Path) -> Result<()> {
    let (snapshot, scope) = (store.snapshot()?, store.scope("")?);
    let map_chunks = MapChunks::of(&snapshot, &scope)?;
    let mut early_edits = EarlyEdits::new(map_chunks);
    for map_chunk in edited_map_chunks(&snapshot, &scope, map_chunks)? {
        for chunk in snapshot.chunks(&scope, map_chunk) {
            let block = past_damage(chunk.and_then(|chunk| as_written(&snapshot, &chunk)))?;
            block.inspect(|block| early_edits.note(block));
        }
    }
    if let Some(guard) = early_edits.guard() {
        let earlier = match fs::read(world.join(LIST)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read?,
        };
        write_file(&snapshot, &world.join(LIST), earlier.chain(guard.lines.as_bytes()))?;
        write_guarding_mod(|name, text| write_file(&snapshot, &world.join(name), text.as_bytes()))?;
        // A backup that has the note must also have the list.
        store_files(store, world, &Job::new())?;
        log::info!(
            "{} edited blocks lie in land that is not generated yet, so the world has got a mod that guards them",
            guard.blocks
        );
    }
    let noted = store.write_as(&Intent::imported(), |tx| {
        mark(tx, &scope, GUARDED_NOTE, snapshot.revision());
        Ok(())
    });
    noted.map(drop)
}

/// Those that have a block which the server has not written, and that have changed since the last start.
fn edited_map_chunks(
    snapshot: &Snapshot,
    scope: &Scope,
    map_chunks: MapChunks,
) -> Result<Vec<Area>> {
    let (mut changed, mut corners) = (HashSet::default(), HashSet::default());
    let is_all_known = changed_blocks(snapshot, scope, GUARDED_NOTE, |at, _| {
        changed.insert(map_chunks.around(at).min());
    })?;
    for area in if is_all_known { areas_of(changed, map_chunks) } else { vec![Area::ALL] } {
        for found in snapshot.heads(scope, area) {
            let edited = past_damage(found)?.filter(|(_, head)| is_edited(head));
            corners.extend(edited.map(|(at, _)| map_chunks.around(at).min()));
        }
    }
    Ok(areas_of(corners, map_chunks))
}

fn areas_of(corners: HashSet<Coord>, map_chunks: MapChunks) -> Vec<Area> {
    corners.into_iter().map(|corner| map_chunks.around(corner)).collect()
}

fn as_written(snapshot: &Snapshot, chunk: &Chunk) -> Result<Written> {
    if !has_nodes(chunk) {
        // Only a block that is kept as it came has state without nodes.
        let is_generated = chunk.head().has_state();
        return Ok(Written { at: chunk.at(), is_generated, is_edited: false });
    }
    Ok(Written {
        at: chunk.at(),
        is_generated: chunk.is_whole()
            && header_of(snapshot, chunk)?.is_none_or(Header::is_generated),
        is_edited: is_edited(chunk.head()),
    })
}

/// One damaged block must not keep the server from starting.
fn past_damage<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(error) if error.kind() == ErrorKind::Damaged => {
            log::warn!("looking for edits ahead of the generator: {error}");
            Ok(None)
        }
        read => read.map(Some),
    }
}
