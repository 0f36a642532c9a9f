//! The export of a scope as a Luanti world.

use std::collections::BTreeMap;
use std::path::Path;

use super::block::{Block, Header};
use super::database::{MAP_FILE, MapWriter, Schema};
use super::early_edits::{EarlyEdits, Written};
use super::land::{self, MapChunks};
use super::node_state::NodeState;
use super::objects::{Object, was_imported_in};
use super::stored_files::Clock;
use super::{AIR, CHANNELS, GAME, own_files};
use crate::chunks::Origin;
use crate::error::{Error, Result};
use crate::interchange::exported::{Exported, Tally};
use crate::interchange::new_folder::NewFolder;
use crate::interchange::palettes::index_in_first_order;
use crate::interchange::pipeline::in_order;
use crate::interchange::{LUANTI_SCHEMA, left_out, world_files};
use crate::page::index_of;
use crate::runtime::AnyChannel;
use crate::{Area, Chunk, Job, PAGE_BYTES, Scope, Snapshot};

const BATCH_CHUNKS: usize = 64;
const WANTED_NAMES: &str = "Luanti needs names such as default:stone";

struct Source<'a> {
    snapshot: &'a Snapshot,
    scope: &'a Scope,
    names: BTreeMap<u16, String>,
    /// Old worlds have names of any form, which the game's aliases resolve.
    was_imported: bool,
    channels: [Option<AnyChannel>; 2],
    has_records: bool,
    has_generator: bool,
    clock: Clock,
}

fn is_node_name(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    [AIR, super::IGNORE].contains(&name)
        || name.split_once(':').is_some_and(|(owner, own)| {
            is_word(owner) && is_word(own) && owner.parse::<u32>().is_err()
        })
}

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
    let world = NewFolder::create(folder.as_ref(), snapshot)?;
    let columns = snapshot.setting(scope, LUANTI_SCHEMA)?;
    let is_xyz = columns.as_deref() == Some(Schema::Xyz.columns().as_bytes());
    let schema = if is_xyz { Schema::Xyz } else { Schema::Pos };
    let mut tally = Tally::default();
    world.create_file(MAP_FILE.as_ref())?;
    let source = Source::new(snapshot, scope, columns.is_some())?;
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
        |batch| source.encode(batch),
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
        &source.channels.each_ref().map(Option::as_ref),
        tally.report.entities,
    )?;
    tally.report.warnings.extend(left_out::lacking_terrain(snapshot, scope, GAME)?);
    world_files::write_back(snapshot, scope, GAME, &world, &mut tally.report, job)?;
    own_files::complete(&world, early_edits, &mut tally)?;
    job.step("saving", 0, 0)?;
    world.publish().map(|()| tally.finish())
}

type Encoded = Vec<(Written, Vec<u8>)>;

impl<'a> Source<'a> {
    fn new(snapshot: &'a Snapshot, scope: &'a Scope, was_imported: bool) -> Result<Self> {
        let palette = snapshot.palette(scope)?.into_iter();
        let mut names: BTreeMap<_, _> = palette.map(|(kind, info)| (kind, info.name)).collect();
        if names.get(&0).is_none_or(|name| !is_node_name(name) || name.ends_with(":air")) {
            names.insert(0, AIR.into());
        }
        let declared = snapshot.any_channels(scope)?;
        let channel =
            |name| declared.iter().find(|one| one.info().name == name && one.info().bits == 8);
        let has_records = snapshot.scope_info(scope.root())?.records > 0;
        let channels = CHANNELS.map(|name| channel(name).cloned());
        Ok(Self {
            snapshot,
            scope,
            names,
            was_imported,
            channels,
            has_records,
            // The first release's import did not say so.
            has_generator: was_imported || snapshot.has_generator(scope)?,
            clock: Clock::of(snapshot, scope)?,
        })
    }

    fn encode(&self, chunks: Vec<Chunk>) -> Result<(Tally, Encoded)> {
        let (mut tally, mut blocks) = (Tally::default(), Vec::new());
        let mut compressor = zstd::bulk::Compressor::new(0)?;
        for chunk in chunks {
            let at = chunk.at();
            if chunk.types().is_none() && chunk.overrides().len() == 0 {
                continue;
            }
            let at_place = |error: Error| error.within(self.scope.chunk_name(at));
            if !land::is_within_reach(at) {
                return Err(at_place(Error::invalid(format_args!(
                    "{}; undo what wrote it, or prune all outside the box -1937,-1937,-1937:1937,1937,1937 of any origin",
                    land::beyond_the_edge()
                ))));
            }
            let is_edited = chunk.head().origin != Origin::Imported;
            let block = self.block(chunk, &mut tally).map_err(at_place)?;
            let written = Written { at, is_generated: block.header.is_generated(), is_edited };
            blocks.push((written, block.encode(&mut compressor).map_err(at_place)?));
            tally.report.chunks += 1;
        }
        Ok((tally, blocks))
    }

    fn block(&self, chunk: Chunk, tally: &mut Tally) -> Result<Block> {
        let (mut block, mut types, at) = (Block::empty(), [0; PAGE_BYTES], chunk.at());
        chunk.resolved_types(&mut types);
        for (id, kind) in (0..).zip(index_in_first_order(&mut types)) {
            match self.names.get(&kind) {
                Some(name) if self.was_imported || is_node_name(name) => {
                    block.names.push((id, name.clone()))
                }
                Some(name) => tally.refused.named(name),
                None => tally.refused.unnamed(kind),
            }
        }
        block.ids = types.into();
        let header = land::header_of(self.snapshot, &chunk)?;
        let has_other_state = chunk.head().has_state() && header.is_none();
        tally.warn("Chunks whose state is left out", has_other_state.into());
        block.header = match header {
            Some(header) if chunk.head().origin == Origin::Imported => header,
            _ => {
                tally.note("Blocks that are new or edited, whose light may need /fixlight", 1);
                header.unwrap_or(Header::NEW).with_stale_light()
            }
        };
        if self.has_generator && !chunk.is_whole() {
            leave_to_the_engine(&chunk, &mut block);
            tally.note(
                "Blocks that are not generated yet, and are `ignore` but for what reached in",
                1,
            );
        }
        for (position, entry) in chunk.overrides() {
            match (index_of(position), entry.voxel.state().map(NodeState::decode)) {
                (None, _) => {
                    tally.warn("Overrides outside their chunk's 16³, which are left out", 1)
                }
                (_, Some(None)) => {
                    tally.warn("Voxels whose state is not a node's, and is left out", 1)
                }
                (Some(index), state) => {
                    block.states.extend(state.flatten().map(|state| (index as u16, state)))
                }
            }
        }
        if self.has_records {
            let records = self.snapshot.records_in_area(self.scope, Area::new(at, at));
            let mut records = records.collect::<Result<Vec<_>>>()?;
            // The index in a key has no leading zeros.
            records.sort_by_key(|record| record.key.len());
            block.objects =
                records.iter().filter_map(|record| Object::of_record(record, at)).collect();
            if records.iter().any(|record| !was_imported_in(record, at)) {
                block.header = block.header.keeping_objects(self.clock);
            }
        }
        let wanted =
            self.channels.iter().flatten().fold(0, |bits, channel| bits | channel.info().bit());
        let chunk = self.snapshot.load_channels(self.scope, chunk, wanted)?;
        for (page, channel) in block.params.iter_mut().zip(&self.channels) {
            let Some(channel) = channel else { continue };
            let default = || crate::page::Samples::filled(1, channel.info().default);
            *page = Some(channel.page_in(&chunk)?.cloned().unwrap_or_else(default));
        }
        tally.report.block_entities += block.states.len() as u64;
        tally.report.entities += block.objects.len() as u64;
        Ok(block)
    }
}

/// The engine's generator fills the nodes that are `ignore`, in a block that is marked for it.
fn leave_to_the_engine(chunk: &Chunk, block: &mut Block) {
    let known = block.names.iter().find(|(_, name)| name == super::IGNORE).map(|&(id, _)| id);
    let ignore = known.unwrap_or(block.names.len() as u16);
    block.names.extend(known.is_none().then(|| (ignore, super::IGNORE.into())));
    for (id, is_written) in block.ids.iter_mut().zip(chunk.0.written()) {
        *id = if is_written { *id } else { ignore };
    }
    block.header = block.header.ungenerated();
}
