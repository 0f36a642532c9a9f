//! Turns map blocks into chunks and records, a batch at a time.

use foldhash::HashMap;
use parking_lot::RwLock;

use super::batches::Rows;
use super::block::Block;
use super::is_solid;
use super::objects::Object;
use crate::chunks::packed::PackedChunk;
use crate::error::{Error, Result};
use crate::interchange::palettes::{Indices, Palette, count_of};
use crate::limits::check_limit;
use crate::page::{PackedSamples, Samples, narrow, position_of};
use crate::runtime::AnyChannel;
use crate::{Coord, Override, PAGE_BYTES, Page, Record, Scope, Voxel};

/// A few bytes of a block can inflate to megabytes.
const MAX_BATCH_WEIGHT: usize = 4 << 20;
/// A block above this size seldom has a twin, and is not worth hashing.
const MAX_ALIKE_BYTES: usize = 256;
/// About what a row costs in a transaction.
const ROW_WEIGHT: usize = 128;

/// Much of a world is sky or rock, whose blocks have the same bytes. Those are decoded once.
pub(super) struct Batch<'a> {
    /// Its errors do not name a place.
    pub distinct: Vec<Result<Decoded<'a>>>,
    /// Where each block lies, and which of those it is.
    pub blocks: Vec<(Coord, usize)>,
    pub faults: Vec<Error>,
    /// What was too much for one commit.
    pub rest: Option<Rows>,
}

#[allow(clippy::large_enum_variant, reason = "nearly all are of the large one")]
pub(super) enum Decoded<'a> {
    Ready(Prepared<'a>),
    /// It has a name that has no type yet.
    Waiting(Coord, Box<Block>),
}

pub(super) struct Prepared<'a> {
    pub chunk: PackedChunk<'a>,
    pub records: Vec<Record>,
    pub solid: u64,
    pub faults: Vec<Error>,
}

pub(super) struct Converter<'a> {
    pub scope: &'a Scope,
    /// `None` in a dry run, where the scope does not have them yet.
    pub channels: [Option<AnyChannel>; 2],
    /// Only the writing thread adds to it, so the types do not depend on which thread is faster.
    pub types: RwLock<HashMap<String, u16>>,
}

/// The memory that it takes besides its pages.
fn weigh(block: &Block) -> usize {
    let states = block.states.values().map(|state| state.metadata.len());
    let names = block.names.iter().map(|(_, name)| name.len()).sum::<usize>();
    let rows = states.chain(block.objects.iter().map(Object::memory_bytes));
    names + rows.map(|bytes| ROW_WEIGHT + bytes).sum::<usize>()
}

impl Converter<'_> {
    pub fn convert(&self, mut rows: Rows) -> Batch<'_> {
        let (mut distinct, mut blocks) = (Vec::new(), Vec::with_capacity(rows.blocks.len()));
        let (mut known, mut weight) = (HashMap::default(), 0);
        for (at, range) in &rows.blocks {
            let data = &rows.bytes[range.clone()];
            let may_repeat = data.len() <= MAX_ALIKE_BYTES;
            let twin = may_repeat.then(|| known.get(data).copied()).flatten();
            let (index, own_weight) = twin.unwrap_or_else(|| {
                let block = Block::decode(data);
                let found = (distinct.len(), block.as_ref().map_or(0, weigh));
                // Objects become records, whose keys name their place.
                if may_repeat && block.as_ref().is_ok_and(|block| block.objects.is_empty()) {
                    known.insert(data, found);
                }
                distinct.push(block.and_then(|block| match self.types_of(&block) {
                    Some(types) => self.prepare(*at, block, &types).map(Decoded::Ready),
                    None => Ok(Decoded::Waiting(*at, block.into())),
                }));
                found
            });
            blocks.push((*at, index));
            weight += own_weight;
            if weight >= MAX_BATCH_WEIGHT {
                break;
            }
        }
        rows.blocks.drain(..blocks.len());
        let faults = std::mem::take(&mut rows.faults);
        Batch { distinct, blocks, faults, rest: (!rows.blocks.is_empty()).then_some(rows) }
    }

    /// One for each of its names, if they all have one.
    pub fn types_of(&self, block: &Block) -> Option<Palette> {
        let types = self.types.read();
        block.names.iter().map(|(_, name)| types.get(name).copied()).collect()
    }

    pub fn prepare(&self, at: Coord, block: Block, types: &[u16]) -> Result<Prepared<'_>> {
        let (page, solid) = usual_page(&block, types).map_or_else(|| page(&block, types), Ok)?;
        let (mut overrides, mut records, mut faults) =
            (Vec::new(), Vec::new(), Vec::from_iter(block.fault));
        for (index, state) in block.states {
            let (index, state) = (usize::from(index), state.encode());
            match check_limit!(MAX_VOXEL_STATE_BYTES, "its size", state.len()) {
                Ok(()) => {
                    let voxel = Voxel::with_state(page.types().get(index), state);
                    overrides.push((position_of(index), Override::new(voxel)));
                }
                Err(error) => faults.push(error.within("a node's metadata is left out")),
            }
        }
        for (index, object) in block.objects.iter().enumerate() {
            records.push(object.to_record(self.scope, at, index)?);
        }
        let pack = |page: Option<Samples>| {
            page.as_ref().map_or_else(|| PackedSamples::filled(1, 0), PackedSamples::of)
        };
        let channels = self.channels.iter().zip(block.params);
        let channels = channels
            .filter_map(|(channel, page)| Some((channel.as_ref()?, Some(pack(page)))))
            .collect();
        let chunk = PackedChunk {
            page: Some(page),
            overrides,
            names_overrides: true,
            state: Some(block.header.to_state()),
            channels,
        };
        Ok(Prepared { chunk, records, solid, faults })
    }
}

/// The engine numbers a block's names from 0, so its ids are indices already. That will do for a
/// page of bytes, which need not know whether each name is in use.
fn usual_page(block: &Block, types: &[u16]) -> Option<(Page, u64)> {
    let ids = block.ids.first_chunk::<PAGE_BYTES>()?;
    let mut by_id = [u16::MAX; 256];
    let by_id = by_id.get_mut(..block.names.len())?;
    for ((id, _), &kind) in block.names.iter().zip(types) {
        *by_id.get_mut(usize::from(*id))? = kind;
    }
    let mut bytes = [0; PAGE_BYTES];
    if by_id.iter().any(|&kind| kind > 255) || usize::from(narrow(ids, &mut bytes)) >= by_id.len() {
        return None;
    }
    let hollow = block.names.iter().filter(|(_, name)| !is_solid(name));
    let hollow: u64 = hollow.map(|(id, _)| count_of(&bytes, *id as u8)).sum();
    Some((Page::packed_indexed(&mut bytes, by_id), PAGE_BYTES as u64 - hollow))
}

/// Also counts the nodes that are solid.
fn page(block: &Block, types: &[u16]) -> Result<(Page, u64)> {
    let (ids, indices) = match block.ids.first_chunk() {
        Some(ids) => Indices::of(ids),
        None => (Palette::from_slice(&block.ids), Indices::Zero),
    };
    // Of two names for one id, the later counts.
    let mut names = Vec::from_iter(block.names.iter().zip(types).rev());
    names.sort_by_key(|((id, _), _)| *id);
    let (mut palette, mut solid) = (Palette::new(), PAGE_BYTES as u64);
    for (entry, id) in ids.iter().enumerate() {
        let found = names.get(names.partition_point(|((own, _), _)| own < id));
        let Some(&((_, name), &kind)) = found.filter(|((own, _), _)| own == id) else {
            return Err(Error::invalid("a node has an id without a name"));
        };
        palette.push(kind);
        solid -= if is_solid(name) { 0 } else { indices.count(entry) };
    }
    Ok((indices.into_page(&palette), solid))
}
