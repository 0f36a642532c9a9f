//! A Minecraft chunk in the store's terms.

use std::collections::BTreeMap;

use super::blocks::Blocks;
use super::column::Column;
use super::entities;
use super::packing::transposed;
use super::remarks::Remarks;
use crate::chunks::packed::PackedChunk;
use crate::error::Error;
use crate::interchange::palettes::Palette;
use crate::limits::check_limit;
use crate::page::index_of;
use crate::runtime::AnyChannel;
use crate::{Override, Page, Position, Record, Scope, Voxel};

#[derive(Default)]
pub(super) struct Prepared<'a> {
    pub position: [i32; 2],
    pub is_terrain: bool,
    pub is_finished: bool,
    /// `None` for a section of air alone.
    pub sections: BTreeMap<i32, Option<PackedChunk<'a>>>,
    /// A channel to clear in the column's other chunks.
    pub light: Option<&'a AnyChannel>,
    pub blocks: u64,

    pub block_entities: u64,
    /// Each with its index in the chunk's list.
    pub entities: Vec<(usize, Record)>,
    pub remarks: Remarks,
    /// What is left out, although the rest can be written.
    pub faults: Vec<Error>,
}

type States = BTreeMap<Position, Vec<u8>>;

impl<'a> Prepared<'a> {
    pub fn empty(position: [i32; 2]) -> Self {
        Self { position, ..Self::default() }
    }

    /// A section is stored if it has any type but 0, or a block entity, or `is_wanted` says so.
    pub fn new(
        column: Column,
        scope: &Scope,
        type_of: impl Fn(&str) -> u16,
        is_wanted: impl Fn(i32) -> bool,
    ) -> Self {
        let Column { position, own_position, is_terrain, is_finished, mut sections, .. } = column;
        let mut prepared =
            Self { is_terrain, is_finished, remarks: column.remarks, ..Self::empty(position) };
        let mut states = prepared.states_by_section(column.block_entities, own_position);
        for &y in states.keys() {
            sections.entry(y).or_insert_with(Blocks::air);
        }
        let mut types = Palette::new();
        for (y, blocks) in sections {
            types.clear();
            for state in &blocks.states {
                types.push(type_of(&state.name));
            }
            let states = states.remove(&y).unwrap_or_default();
            prepared.blocks += blocks.count_solid();
            prepared.block_entities += states.len() as u64;
            let is_stored =
                types.iter().any(|&kind| kind != 0) || !states.is_empty() || is_wanted(y);
            let stored = is_stored.then(|| section(blocks, &types, states));
            prepared.sections.insert(y, stored);
        }
        prepared.add_entities(column.entities, own_position, scope);
        prepared
    }

    pub fn add_entities(&mut self, entities: Vec<Vec<u8>>, own_position: [i32; 2], scope: &Scope) {
        for (index, nbt) in (self.entities.len()..).zip(entities) {
            let record = check_limit!(MAX_RECORD_BYTES, "its size", nbt.len()).and_then(|()| {
                entities::record(nbt, scope, self.position, own_position, &mut self.remarks)
            });
            match record {
                Ok(record) => self.entities.push((index, record)),
                Err(error) => self.faults.push(error.within("an entity is left out")),
            }
        }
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

fn section<'a>(blocks: Blocks, types: &[u16], states: States) -> PackedChunk<'a> {
    let indices = transposed(blocks.indices);
    if states.is_empty() {
        return PackedChunk { page: Some(indices.into_page(types)), ..PackedChunk::default() };
    }
    let page = indices.looked_up(types);
    let with_state = |(position, nbt): (Position, Vec<u8>)| {
        let kind = index_of(position).map_or(0, |index| page[index]);
        (position, Override::new(Voxel::with_state(kind, nbt)))
    };
    let overrides = states.into_iter().map(with_state).collect();
    PackedChunk {
        page: Some(Page::from_types(&page).packed()),
        overrides,
        ..PackedChunk::default()
    }
}
