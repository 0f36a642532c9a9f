//! The export of a scope as a Luanti world.

use std::path::Path;

use super::block_maker::{BlockMaker, has_nodes, opaque_block};
use super::database::{MAP_FILE, MapWriter, Schema};
use super::early_edits::{EarlyEdits, Written, is_edited};
use super::land::{self, MapChunks};
use super::{GAME, UNFINISHED_SAVE, own_files};
use crate::error::{Error, Result};
use crate::interchange::exported::{Exported, Tally};
use crate::interchange::new_folder::NewFolder;
use crate::interchange::pipeline::in_order;
use crate::interchange::{LUANTI_SCHEMA, left_out, world_files};
use crate::{Area, Chunk, Job, Scope, Snapshot};

const BATCH_CHUNKS: usize = 64;
const WANTED_NAMES: &str = "Luanti needs names such as default:stone";

/// Writes a scope as a Luanti world, into a folder that is new or empty. The folder gets its name
/// only when it is whole.
///
/// After an [`import`](super::import) it has the source's schema and its other files. Any other
/// scope must have types with Luanti's names. Blocks are written in version 29, which Luanti reads
/// from 5.5 on. `threads` encode at once.
///
/// ```
/// use chunkvault::{Job, Store, TypeInfo, luanti};
///
/// # let temporary = tempfile::tempdir()?;
/// # let folder = temporary.path().join("myworld");
/// let store = Store::in_memory()?;
/// let world = store.scope("")?;
/// store.write(|tx| {
///     tx.set_type(&world, 1, Some(&TypeInfo::new("default:stone", None)))?;
///     tx.put_page(&world, [0, -1, 0], &[1; 4096])
/// })?;
/// let done = luanti::export(&store.snapshot()?, &world, &folder, 2, &Job::new())?;
/// assert!(done.chunks == 1 && folder.join("map.sqlite").exists());
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// `Conflict` if the folder is not empty. `InvalidInput` with the types that Luanti cannot have, or
/// for a chunk beyond its world's edge. `Damaged`, `DiskFull`, `Io`, `Cancelled`.
pub fn export(
    snapshot: &Snapshot,
    scope: &Scope,
    folder: impl AsRef<Path>,
    threads: usize,
    job: &Job,
) -> Result<Exported> {
    if snapshot.files(scope)?.iter().any(|file| file.name == UNFINISHED_SAVE) {
        return Err(Error::conflict(
            "the map is in the middle of a very large save; try again, or run its server on it once",
        ));
    }
    let world = NewFolder::create(folder.as_ref(), snapshot)?;
    let columns = snapshot.setting(scope, LUANTI_SCHEMA)?;
    let is_xyz = columns.as_deref() == Some(Schema::Xyz.columns().as_bytes());
    let schema = if is_xyz { Schema::Xyz } else { Schema::Pos };
    let mut tally = Tally::default();
    world.create_file(MAP_FILE.as_ref())?;
    let maker = BlockMaker::new(snapshot, scope, columns.is_some())?;
    let map = MapWriter::create(&world.path_of(MAP_FILE.as_ref())?, schema)?;
    let mut early_edits = EarlyEdits::new(MapChunks::of(snapshot, scope)?);
    let produce = |hand_over: &mut dyn FnMut(Vec<Chunk>) -> Result<()>| {
        let (mut chunks, total) =
            (snapshot.chunks(scope, Area::ALL), snapshot.scope_info(scope)?.chunks);
        for done in (0..).step_by(BATCH_CHUNKS) {
            job.step("exporting", done, total)?;
            match chunks.by_ref().take(BATCH_CHUNKS).collect::<Result<Vec<_>>>()? {
                batch if batch.is_empty() => break,
                batch => hand_over(batch)?,
            }
        }
        Ok(())
    };
    in_order(
        threads,
        produce,
        |batch| encode(&maker, snapshot, scope, batch),
        |encoded| {
            let (own, blocks) = encoded?;
            tally.absorb(own);
            blocks.iter().for_each(|(block, _)| early_edits.note(block));
            map.add(blocks.iter().map(|(block, data)| (block.at, &data[..])))
        },
    )?;
    tally.refused.check(scope, WANTED_NAMES)?;
    map.finish()?;
    tally.end_scope(
        snapshot,
        scope,
        &maker.channels.each_ref().map(Option::as_ref),
        tally.report.entities,
    )?;
    tally.report.warnings.extend(left_out::lacking_terrain(snapshot, scope, GAME)?);
    world_files::write_back(snapshot, scope, GAME, &world, &mut tally.report, job)?;
    own_files::complete(&world, early_edits, &mut tally)?;
    job.step("saving", 0, 0)?;
    world.publish().map(|()| tally.finish())
}

type Encoded = Vec<(Written, Vec<u8>)>;

fn encode(
    maker: &BlockMaker,
    snapshot: &Snapshot,
    scope: &Scope,
    chunks: Vec<Chunk>,
) -> Result<(Tally, Encoded)> {
    let (mut tally, mut blocks) = (Tally::default(), Vec::new());
    let mut compressor = zstd::bulk::Compressor::new(0)?;
    for chunk in chunks {
        let at = chunk.at();
        if !has_nodes(&chunk) {
            if let Some(block) = opaque_block(snapshot, scope, &chunk)? {
                blocks.push((Written { at, is_generated: true, is_edited: false }, block));
                tally.report.chunks += 1;
            }
            continue;
        }
        let at_place = |error: Error| error.within(scope.chunk_name(at));
        if !land::is_within_reach(at) {
            return Err(at_place(Error::invalid(format_args!(
                "{}; undo what wrote it, or prune all outside the box -1937,-1937,-1937:1937,1937,1937 of any origin",
                land::beyond_the_edge()
            ))));
        }
        let is_edited = is_edited(chunk.head());
        let block = maker.block(snapshot, chunk, &mut tally).map_err(at_place)?;
        let written = Written { at, is_generated: block.header.is_generated(), is_edited };
        blocks.push((written, block.encode(&mut compressor).map_err(at_place)?));
        tally.report.chunks += 1;
    }
    Ok((tally, blocks))
}
