//! The export of a scope as a Luanti world.

use std::collections::BTreeMap;
use std::path::Path;

use super::block::{Block, Header};
use super::database::{MAP_FILE, MapWriter, REACH, SETTINGS_FILE, Schema};
use super::node_state::NodeState;
use super::objects::Object;
use super::{AIR, CHANNELS, GAME};
use crate::chunks::Origin;
use crate::error::Result;
use crate::interchange::LUANTI_SCHEMA;
use crate::interchange::exported::{Exported, Tally};
use crate::interchange::new_folder::NewFolder;
use crate::interchange::palettes::index_in_first_order;
use crate::interchange::pipeline::in_order;
use crate::interchange::{left_out, world_files};
use crate::page::index_of;
use crate::store::AnyChannel;
use crate::{Area, Chunk, Coord, Job, PAGE_BYTES, Scope, Snapshot};

const BATCH_CHUNKS: usize = 64;
const WANTED_NAMES: &str = "Luanti needs names such as default:stone";
const DEFAULT_SETTINGS: &str = "gameid = minetest\nbackend = sqlite3\n";

struct Source<'a> {
    snapshot: &'a Snapshot,
    scope: &'a Scope,
    names: BTreeMap<u16, String>,
    /// Old worlds have names of any form, which the game's aliases resolve.
    was_imported: bool,
    channels: [Option<AnyChannel>; 2],
    has_records: bool,
    has_generator: bool,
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
/// `Conflict` if the folder is not empty. `InvalidInput` with the types that Luanti cannot have.
/// `Damaged`, `DiskFull`, `Io`, `Cancelled`.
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
    let source = Source::new(snapshot, scope, columns.is_some())?;
    world.create_file(MAP_FILE.as_ref())?;
    let schema = if is_xyz { Schema::Xyz } else { Schema::Pos };
    let (map, mut tally) =
        (MapWriter::create(&world.path_of(MAP_FILE.as_ref())?, schema)?, Tally::default());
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
            map.add(&blocks)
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
    if !world.has(SETTINGS_FILE) {
        world.write(SETTINGS_FILE.as_ref(), DEFAULT_SETTINGS.as_bytes())?;
        let note =
            "The scope has no world.mt, so the world got one. Its gameid is the stock game's.";
        tally.report.notes.push(note.into());
    }
    job.step("saving", 0, 0)?;
    world.publish().map(|()| tally.finish())
}

type Encoded = Vec<(Coord, Vec<u8>)>;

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
            has_generator: snapshot.has_generator(scope)?,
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
            if !at.iter().all(|axis| REACH.contains(axis)) {
                tally.warn("Chunks that are left out, since Luanti's world ends before ±32,768", 1);
                continue;
            }
            let encoded =
                self.block(chunk, &mut tally).and_then(|block| block.encode(&mut compressor));
            blocks.push((at, encoded.map_err(|error| error.within(self.scope.chunk_name(at)))?));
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
        let state = chunk
            .head()
            .has_state()
            .then(|| self.snapshot.state_at(chunk.head(), chunk.0.home))
            .transpose()?;
        let header = state.as_deref().and_then(Header::of_state);
        tally.warn("Chunks whose state is left out", (state.is_some() && header.is_none()).into());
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
