//! Takes a column apart: into what the store has a place for, and what is only kept.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::PAGE_BYTES;
use crate::anvil::biomes::{BiomeArray, Cells};
use crate::anvil::blocks::{Blocks, Form, holds_blocks};
use crate::anvil::column::{BLOCK_ENTITIES, ChunkTags, Column, ENTITIES, SECTIONS, is_one_of};
use crate::anvil::kept::{ANCHOR_Y, Kept, Part, blocks_digest, item_digest, light_digest, taken};
use crate::anvil::packing::join_light;
use crate::anvil::versions::Era;
use crate::anvil::walk::Stored;
use crate::error::Error;
use crate::interchange::nbt::{self, Compound, Out};
use crate::page::{PackedSamples, Samples};

const USUAL_KEPT_BYTES: usize = 8 << 10;

#[derive(Default)]
pub(super) struct Split {
    pub terrain: Option<Column>,
    pub entities: Option<Column>,
    pub data_version: Option<i32>,
    /// The sections up to this one are stored. Above it there is only air, without light.
    pub top: Option<i32>,
    /// `None` where all is dark.
    pub light: BTreeMap<i32, Option<PackedSamples>>,
    /// For runs of sections that have the same, from the bottom up.
    pub biomes: Vec<(RangeInclusive<i32>, Option<Cells>)>,
    /// `None` if the terrain cannot be read, so that an earlier import of it stays.
    pub state: Option<Vec<u8>>,
    /// What cannot be read, by the index of its file.
    pub faults: Vec<(usize, Error)>,
}

impl Split {
    pub fn new(Stored { slot, first, payloads }: Stored) -> Self {
        let mut split = Self::default();
        let mut kept = Kept {
            era: Era::Containers,
            inhabited_ticks: 0,
            blocks_digest: 0,
            light_digest: 0,
            parts: [None, None, None],
        };
        let has_entity_file = payloads[1].is_some();
        for (index, payload) in payloads.into_iter().enumerate() {
            let Some(payload) = payload else { continue };
            let read = payload.and_then(|payload| {
                let (saved_at, file) = (payload.saved_at, payload.inflate()?);
                if index == 2 {
                    Compound::of_file(&file)?;
                    return Ok((index, Part { saved_at, nbt: file }));
                }
                let tags = ChunkTags::read(&file)?;
                let column = Column::read(&tags, slot, first)?;
                // Another file that is given in place of the terrain's must not pass for a column of air.
                let stands_for_entities = !has_entity_file && tags.fields.any(&ENTITIES).is_some();
                if index == 0 && column.is_terrain {
                    Ok((0, Part { saved_at, nbt: split.take_terrain(&tags, column, &mut kept) }))
                } else if index == 1 || stands_for_entities {
                    split.entities = Some(column);
                    Ok((1, Part { saved_at, nbt: without_lists(&tags, |_| {}) }))
                } else {
                    Err(Error::invalid("it holds no terrain"))
                }
            });
            match read {
                Ok((index, part)) => kept.parts[index] = Some(part),
                Err(error) => split.faults.push((index, error)),
            }
        }
        let has_terrain_fault = split.faults.iter().any(|(index, _)| *index == 0);
        if !has_terrain_fault && kept.parts.iter().any(Option::is_some) {
            match kept.encode() {
                Ok(state) => split.state = Some(state),
                Err(error) => split.faults.push((0, error.within("only its blocks are taken"))),
            }
        }
        split
    }

    fn take_terrain(
        &mut self,
        tags: &ChunkTags<'_>,
        mut column: Column,
        kept: &mut Kept,
    ) -> Vec<u8> {
        let era = column.sections.values().next().map(|blocks| blocks.era);
        kept.era = era.unwrap_or(Era::of(tags.data_version));
        let inhabited = tags.fields.get("InhabitedTime").and_then(|ticks| ticks.integer());
        kept.inhabited_ticks = inhabited.unwrap_or(0);
        for (&y, blocks) in column.sections.iter().filter(|(_, blocks)| !blocks.is_plain_air()) {
            let states = blocks.states.iter().map(|state| state.digest);
            let digest = blocks_digest(y, states, &blocks.indices);
            kept.blocks_digest = kept.blocks_digest.wrapping_add(digest);
            self.top = Some(y);
        }
        let nbt = without_lists(tags, |out| {
            for section in &tags.sections {
                self.take_section(section, &column.sections, kept, out);
            }
        });
        column.sections.entry(ANCHOR_Y).or_insert_with(Blocks::air);

        self.take_biomes(tags, &mut column);
        (self.terrain, self.data_version) = (Some(column), Some(tags.data_version));
        nbt
    }

    fn take_biomes(&mut self, tags: &ChunkTags<'_>, column: &mut Column) {
        let array = tags.fields.get("Biomes").and_then(BiomeArray::read);
        let containers: BTreeMap<_, _> = tags
            .sections
            .iter()
            .filter_map(|section| section.int("Y").zip(section.any(&["biomes", "noise_biomes"])))
            .collect();
        let mut below = None;
        for &y in column.sections.keys().filter(|&&y| Some(y) <= self.top || y == ANCHOR_Y) {
            let container = containers.get(&y).copied();
            let source = (container, array.as_ref().and_then(|array| array.numbers_for(y)));
            let is_as_below = below.replace((y, source)) == Some((y.wrapping_sub(1), source));
            match (self.biomes.last_mut().filter(|_| is_as_below), source) {
                (Some((run, _)), _) => *run = *run.start()..=y,
                (_, (Some(container), _)) => {
                    self.biomes.push((y..=y, Cells::of_container(container)))
                }
                (_, (None, numbers)) => self.biomes.push((y..=y, numbers.map(Cells::of_numbers))),
            }
            column.remarks.count(
                "Sections whose biomes cannot be read, and are only kept for an export",
                (container.is_some() && matches!(self.biomes.last(), Some((_, None)))).into(),
            );
        }
    }

    fn take_section(
        &mut self,
        section: &Compound<'_>,
        sections: &BTreeMap<i32, Blocks>,
        kept: &mut Kept,
        out: &mut Out,
    ) {
        let y = section.int("Y");
        let [sky, block] = ["SkyLight", "BlockLight"].map(|name| {
            let nibbles: &[u8; PAGE_BYTES / 2] = section.get(name)?.bytes()?.try_into().ok()?;
            y.is_some_and(|y| !self.light.contains_key(&y)).then_some(nibbles)
        });
        if let Some(y) = y.filter(|_| sky.or(block).is_some()) {
            let page = join_light(sky, block);
            kept.light_digest = kept.light_digest.wrapping_add(light_digest(y, &page));
            let is_lit = page != [0; PAGE_BYTES];
            self.light.insert(y, is_lit.then(|| PackedSamples::of(&Samples::new(&page))));
            self.top = self.top.max(Some(y));
        }
        let has_blocks = section.any(&["block_states", "Palette", "Blocks", "Blocks16"]).is_some();
        let blocks = y.filter(|_| has_blocks).and_then(|y| sections.get(&y));
        let form =
            blocks.map(|blocks| if blocks.era == kept.era { blocks.form } else { Form::Odd });
        let marks = sky.map_or(0, |_| taken::SKY_LIGHT)
            | block.map_or(0, |_| taken::BLOCK_LIGHT)
            | match form {
                None => 0,
                Some(Form::Usual) => taken::BLOCKS,
                Some(Form::OwnPalette) => taken::BLOCKS | taken::BUT_PALETTE,
                Some(Form::Odd) => taken::BLOCKS | taken::BUT_ALL,
            };
        out.byte("", marks);
        if let (Some(blocks), Some(Form::OwnPalette)) = (blocks, form) {
            out.raw(&blocks.own_palette.0);
        }
        for &(name, tag) in &section.0 {
            match (name, form) {
                (b"SkyLight", _) if sky.is_some() => {}
                (b"BlockLight", _) if block.is_some() => {}
                (_, Some(Form::Usual | Form::OwnPalette)) if holds_blocks(name) => {}
                _ => _ = out.tag(name, tag),
            }
        }
        out.end();
    }
}

/// The chunk's NBT with a digest for each entity and block entity, and with `write_sections` for
/// the items of its list of sections.
fn without_lists(tags: &ChunkTags<'_>, write_sections: impl FnOnce(&mut Out)) -> Vec<u8> {
    let (mut out, mut write_sections) = (Out::file_of(USUAL_KEPT_BYTES), Some(write_sections));
    let is_taken = |name, tag: nbt::Tag<'_>| {
        (is_one_of(name, &BLOCK_ENTITIES) || is_one_of(name, &ENTITIES))
            && tag.items().next().is_some()
    };
    if let Some(outer) = &tags.outer {
        for &(name, tag) in outer.0.iter().filter(|(name, _)| *name != b"Level") {
            if !is_taken(name, tag) {
                out.tag(name, tag);
            }
        }
        out.begin("Level");
    }
    for &(name, tag) in &tags.fields.0 {
        if is_taken(name, tag) {
            let digests: Vec<_> = tag.items().map(|item| item_digest(&item.to_file())).collect();
            out.ints(name, &digests);
        } else if !is_one_of(name, &SECTIONS) || tags.sections.is_empty() {
            out.tag(name, tag);
        } else if let Some(write_sections) = write_sections.take() {
            write_sections(out.list(name, nbt::COMPOUND, tags.sections.len()));
        }
    }
    if tags.outer.is_some() {
        out.end();
    }
    out.end();
    out.0
}
