//! Turns a chunk and its records into a map block.

use std::collections::BTreeMap;

use super::block::{Block, Header, OPAQUE_MAGIC};
use super::node_state::NodeState;
use super::objects::{Object, was_imported_in};
use super::stored_files::Clock;
use super::{AIR, CHANNELS, land};
use crate::chunks::Origin;
use crate::error::Result;
use crate::interchange::exported::Tally;
use crate::interchange::palettes::index_in_first_order;
use crate::page::index_of;
use crate::runtime::AnyChannel;
use crate::{Area, Chunk, PAGE_BYTES, Scope, Snapshot};

pub(super) struct BlockMaker {
    scope: Scope,
    names: BTreeMap<u16, String>,
    /// Old worlds have names of any form, which the game's aliases resolve.
    was_imported: bool,
    pub channels: [Option<AnyChannel>; 2],
    pub has_records: bool,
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

impl BlockMaker {
    pub fn new(snapshot: &Snapshot, scope: &Scope, was_imported: bool) -> Result<Self> {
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
            scope: scope.clone(),
            names,
            was_imported,
            channels,
            has_records,
            // An imported scope may lack the mark.
            has_generator: was_imported || snapshot.has_generator(scope)?,
            clock: Clock::of(snapshot, scope)?,
        })
    }

    pub fn block(&self, snapshot: &Snapshot, chunk: Chunk, tally: &mut Tally) -> Result<Block> {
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
        let header = land::header_of(snapshot, &chunk)?;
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
            let records = snapshot.records_in_area(&self.scope, Area::new(at, at));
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
        let chunk = snapshot.load_channels(&self.scope, chunk, wanted)?;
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

pub(super) fn has_nodes(chunk: &Chunk) -> bool {
    chunk.types().is_some() || chunk.overrides().len() > 0
}

/// For a chunk without nodes: the block that it keeps as it came, if it does.
pub(super) fn opaque_block(
    snapshot: &Snapshot,
    scope: &Scope,
    chunk: &Chunk,
) -> Result<Option<Vec<u8>>> {
    let state = snapshot.chunk_state(scope, chunk.at())?;
    Ok(state.and_then(|state| state.strip_prefix(OPAQUE_MAGIC).map(Vec::from)))
}
