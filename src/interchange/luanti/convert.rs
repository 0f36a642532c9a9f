//! Turns map blocks into chunks and records, a batch at a time.

use std::ops::Range;

use foldhash::HashMap;
use parking_lot::RwLock;

use super::batches::Rows;
use super::block::Block;
use super::is_solid;
use crate::error::{Error, Result};
use crate::interchange::incoming::Incoming;
use crate::interchange::palettes::{Indices, Palette};
use crate::limits::check_limit;
use crate::page::{PackedSamples, Samples, position_of};
use crate::store::AnyChannel;
use crate::{Coord, Override, PAGE_BYTES, Page, Record, Scope, Voxel};

/// Much of a world is sky or rock, whose blocks have the same bytes. Those are decoded once.
pub(super) struct Batch<'a> {
    /// Its errors do not name a place.
    pub distinct: Vec<Result<Decoded<'a>>>,
    /// Where each block lies, and which of those it is.
    pub blocks: Vec<(Coord, usize)>,
    pub faults: Vec<Error>,
}

#[allow(clippy::large_enum_variant, reason = "nearly all are of the large one")]
pub(super) enum Decoded<'a> {
    Ready(Prepared<'a>),
    /// It has a name that has no type yet.
    Waiting(Coord, Box<Block>),
}

pub(super) struct Prepared<'a> {
    pub chunk: Incoming<'a>,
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

impl Converter<'_> {
    pub fn convert(&self, Rows { bytes, blocks, faults }: Rows) -> Batch<'_> {
        let (mut distinct, mut known) = (Vec::new(), HashMap::default());
        let find = |(at, range): (Coord, Range<u32>)| {
            let data = &bytes[range.start as usize..range.end as usize];
            if let Some(&same) = known.get(data) {
                return (at, same);
            }
            let block = Block::decode(data);
            // Objects become records, whose keys name their place.
            if block.as_ref().is_ok_and(|block| block.objects.is_empty()) {
                known.insert(data, distinct.len());
            }
            distinct.push(block.and_then(|block| match self.has_types_for(&block) {
                true => self.prepare(at, block).map(Decoded::Ready),
                false => Ok(Decoded::Waiting(at, block.into())),
            }));
            (at, distinct.len() - 1)
        };
        let blocks = blocks.into_iter().map(find).collect();
        Batch { distinct, blocks, faults }
    }

    pub fn has_types_for(&self, block: &Block) -> bool {
        let types = self.types.read();
        block.names.iter().all(|(_, name)| types.contains_key(name))
    }

    pub fn prepare(&self, at: Coord, block: Block) -> Result<Prepared<'_>> {
        let (page, solid) = self.page(&block)?;
        let (mut overrides, mut records, mut faults) =
            (Vec::new(), Vec::new(), Vec::from_iter(block.fault));
        for (index, state) in block.states {
            let (index, state) = (usize::from(index), state.encode());
            match check_limit!(MAX_VOXEL_STATE_BYTES, "its size", state.len()) {
                Ok(()) => {
                    let voxel = Voxel::with_state(page.types().get(index).cast_signed(), state);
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
        let chunk = Incoming {
            page: Some(page),
            overrides,
            state: Some(block.header.to_state()),
            channels,
        };
        Ok(Prepared { chunk, records, solid, faults })
    }

    /// Also counts the nodes that are solid.
    fn page(&self, block: &Block) -> Result<(Page, u64)> {
        let (ids, indices) = match block.ids.first_chunk() {
            Some(ids) => Indices::of(ids),
            None => (Palette::from_slice(&block.ids), Indices::Zero),
        };
        // Of two names for one id, the later counts.
        let mut names = Vec::from_iter(block.names.iter().rev());
        names.sort_by_key(|(id, _)| *id);
        let (known, mut types, mut solid) = (self.types.read(), Palette::new(), PAGE_BYTES as u64);
        for (entry, id) in ids.iter().enumerate() {
            let found = names.get(names.partition_point(|(own, _)| own < id));
            let Some((_, name)) = found.filter(|(own, _)| own == id) else {
                return Err(Error::invalid("a node has an id without a name"));
            };
            types.push(known.get(name).copied().unwrap_or(0));
            solid -= if is_solid(name) { 0 } else { indices.count(entry) };
        }
        Ok((indices.to_page(&types), solid))
    }
}
