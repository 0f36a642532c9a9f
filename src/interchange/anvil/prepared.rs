//! A Minecraft chunk in the store's terms.

use std::collections::{BTreeMap, HashMap};

use super::blocks::Blocks;
use super::column::Column;
use super::entities;
use super::remarks::Remarks;
use super::skim::Kept;
use crate::error::{Error, Result};
use crate::limits::check_limit;
use crate::page::{index_of, position_of};
use crate::{Chunk, ChunkUpdate, Override, PAGE_BYTES, Page, Position, Record, Scope, Voxel};

pub(super) struct Prepared {
    pub position: [i32; 2],
    pub is_terrain: bool,
    pub is_finished: bool,
    /// `None` for a section of air alone.
    pub sections: BTreeMap<i32, Option<Section>>,
    pub blocks: u64,
    pub block_entities: u64,
    /// Each with its index in the chunk's list.
    pub entities: Vec<(usize, Record)>,
    pub remarks: Remarks,
    /// What is left out, although the rest can be written.
    pub faults: Vec<Error>,
}

pub(super) struct Section {
    page: Page,
    /// Where a position comes twice, the later one wins.
    overrides: Vec<(Position, Override)>,
}

type States = BTreeMap<Position, Vec<u8>>;

impl Prepared {
    pub fn new(column: Column, types: &HashMap<String, i16>, scope: &Scope) -> Result<Self> {
        let Column { position, own_position, is_terrain, is_finished, mut sections, kept } = column;
        let Kept { block_entities, entities, remarks } = kept;
        let mut prepared = Self {
            position,
            is_terrain,
            is_finished,
            sections: BTreeMap::new(),
            blocks: 0,
            block_entities: 0,
            entities: Vec::new(),
            remarks,
            faults: Vec::new(),
        };
        let mut states = prepared.states_by_section(block_entities, own_position);
        for &y in states.keys() {
            sections.entry(y).or_insert(Blocks { states: vec![None], indices: None });
        }
        for (y, blocks) in sections {
            let (counts, states) = (blocks.counts(), states.remove(&y).unwrap_or_default());
            let not_air = counts.iter().zip(&blocks.states).filter(|(_, state)| state.is_some());
            let solid: u64 = not_air.map(|(count, _)| count).sum();
            prepared.blocks += solid;
            prepared.block_entities += states.len() as u64;
            let is_stored = solid > 0 || !states.is_empty();
            let stored = is_stored.then(|| section(&blocks, &counts, states, types)).transpose()?;
            prepared.sections.insert(y, stored);
        }
        for (index, nbt) in entities.into_iter().enumerate() {
            let record = check_limit!(MAX_RECORD_BYTES, "its size", nbt.len()).and_then(|()| {
                entities::record(nbt, scope, position, own_position, &mut prepared.remarks)
            });
            match record {
                Ok(record) => prepared.entities.push((index, record)),
                Err(error) => prepared.faults.push(error.within("an entity is left out")),
            }
        }
        Ok(prepared)
    }

    fn states_by_section(
        &mut self,
        block_entities: Vec<Vec<u8>>,
        own_position: [i32; 2],
    ) -> BTreeMap<i32, States> {
        let mut sections = BTreeMap::<i32, States>::new();
        for nbt in block_entities {
            let named = check_limit!(MAX_VOXEL_STATE_BYTES, "its size", nbt.len())
                .and_then(|()| entities::block_entity_position(&nbt));
            let [x, y, z] = match named {
                Ok(named) => named,
                Err(error) => {
                    self.faults.push(error.within("a block entity is left out"));
                    continue;
                }
            };
            self.remarks.count(
                "Block entities that name a place in another chunk, and are put into their own",
                (![self.position, own_position].contains(&[x >> 4, z >> 4])).into(),
            );
            let position = [x, y, z].map(|axis| (axis & 15) as i16);
            self.remarks.count(
                "Block entities left out for a later one at the same position",
                sections.entry(y >> 4).or_default().insert(position, nbt).is_some().into(),
            );
        }
        sections
    }
}

impl Section {
    pub fn update(&self) -> ChunkUpdate {
        ChunkUpdate::new().page(self.page.clone()).overrides(self.overrides.iter().cloned())
    }

    pub fn is_stored_as(&self, chunk: &Chunk) -> bool {
        let mut given = BTreeMap::new();
        given.extend(self.overrides.iter().map(|(position, entry)| (*position, &entry.voxel)));
        chunk.types() == Some(self.page.types())
            && chunk.overrides().len() == given.len()
            && chunk
                .overrides()
                .all(|(position, entry)| given.get(&position) == Some(&&entry.voxel))
    }
}

fn section(
    blocks: &Blocks,
    counts: &[u64],
    states: States,
    types: &HashMap<String, i16>,
) -> Result<Section> {
    let type_of =
        |(state, &count): (&Option<String>, &u64)| match state.as_ref().filter(|_| count > 0) {
            Some(state) => types.get(state).copied().ok_or_else(|| {
                Error::invalid("it changed during the import; stop the server first")
            }),
            None => Ok(0),
        };
    let types: Vec<i16> = blocks.states.iter().zip(counts).map(type_of).collect::<Result<_>>()?;
    let type_at = |index: usize| {
        types[blocks.indices.as_ref().map_or(0, |indices| usize::from(indices[index]))]
    };
    let (mut page, mut overrides) = ([0; PAGE_BYTES], Vec::new());
    for (index, byte) in page.iter_mut().enumerate() {
        match u8::try_from(type_at(index)) {
            Ok(small) => *byte = small,
            Err(_) => overrides.push((position_of(index), Override::new(type_at(index)))),
        }
    }
    for (position, nbt) in states {
        overrides.push((
            position,
            Override::new(Voxel::with_state(index_of(position).map_or(0, type_at), nbt)),
        ));
    }
    Ok(Section { page: Page::new(&page), overrides })
}
