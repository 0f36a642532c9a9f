//! Puts a chunk together again from what was kept of it and from what the store has now.

use std::ops::RangeInclusive;

use super::entities::{Item, write_list};
use super::sections::Style;
use super::source::Source;
use super::stored::StoredColumn;
use super::types::Section;
use super::{Tally, heightmap};
use crate::PAGE_BYTES;
use crate::anvil::biomes::{BiomeArray, Cells};
use crate::anvil::blocks::holds_blocks;
use crate::anvil::column::{BLOCK_ENTITIES, ChunkTags, ENTITIES, SECTIONS, is_one_of};
use crate::anvil::height;
use crate::anvil::kept::{light_digest, marks_and_fields, taken};
use crate::anvil::packing::pack_light;
use crate::anvil::versions::{Era, OPTIONAL_LIGHT_FROM};
use crate::interchange::nbt::{self, Compound, Out, Tag};

const TICKS: [&str; 4] = ["block_ticks", "fluid_ticks", "TileTicks", "LiquidTicks"];
const USUAL_CHUNK_BYTES: usize = 96 << 10;
const DARK: [u8; PAGE_BYTES] = [0; _];
const OUTSIDE: &str = "Chunks of 16³ above or below the dimension's height, which the game drops";
const UNREACHABLE: &str =
    "Chunks of 16³ that are left out, since Minecraft's sections end at y ±2,048";

pub(super) struct Terrain<'a> {
    pub source: &'a Source<'a>,
    pub column: &'a StoredColumn<'a>,
    pub kept: &'a ChunkTags<'a>,
    pub style: Style,
    pub is_edited: bool,
    pub has_light: bool,
}

fn holds_light(field: &[u8]) -> bool {
    matches!(field, b"SkyLight" | b"BlockLight") || field.starts_with(b"starlight.")
}

/// Whether the channel still has the light that came with the column.
pub(super) fn has_its_light(
    source: &Source<'_>,
    column: &StoredColumn<'_>,
    kept: &ChunkTags<'_>,
) -> bool {
    let is_lit = |section: &&Compound<'_>| {
        marks_and_fields(section).0 & (taken::SKY_LIGHT | taken::BLOCK_LIGHT) != 0
    };
    let heights = kept.sections.iter().filter(is_lit).filter_map(|section| section.int("Y"));
    let digests =
        heights.map(|y| light_digest(y, column.page_of(&source.light, y).unwrap_or(&DARK)));
    column.kept.as_ref().map(|kept| kept.light_digest) == Some(digests.fold(0, u64::wrapping_add))
}

/// Begins the file, and goes into `Level` if the chunk has one.
fn begin(kept: &ChunkTags<'_>) -> Out {
    let mut out = Out::file_of(USUAL_CHUNK_BYTES);
    if let Some(outer) = &kept.outer {
        for &(name, tag) in outer.0.iter().filter(|(name, _)| *name != b"Level") {
            out.tag(name, tag);
        }
        out.begin("Level");
    }
    out
}

fn end(kept: &ChunkTags<'_>, mut out: Out) -> Vec<u8> {
    if kept.outer.is_some() {
        out.end();
    }
    out.end();
    out.0
}

/// A chunk of a file of entities.
pub(super) fn entity_chunk(
    kept: &ChunkTags<'_>,
    position: [i32; 2],
    entities: Vec<Item>,
) -> Vec<u8> {
    let (mut out, mut entities) = (begin(kept), Some(entities));
    for &(name, tag) in &kept.fields.0 {
        if name == b"Position" {
            out.ints(name, &position);
        } else if let Some(items) = entities.take_if(|_| is_one_of(name, &ENTITIES)) {
            write_list(name, Some(tag), items, &mut out);
        } else {
            out.tag(name, tag);
        }
    }
    if let Some(items) = entities.filter(|items| !items.is_empty()) {
        write_list(b"Entities", None, items, &mut out);
    }
    end(kept, out)
}

impl Terrain<'_> {
    pub fn write(
        &self,
        block_entities: Vec<Item>,
        entities: Vec<Item>,
        tally: &mut Tally,
    ) -> Vec<u8> {
        let ([x, z], mut out) = (self.column.position, begin(self.kept));
        let [own_x, own_z] = self.kept.own_position().unwrap_or([x, z]);
        let shift =
            [x.wrapping_sub(own_x), z.wrapping_sub(own_z)].map(|chunks| chunks.wrapping_mul(16));
        let mut lists = [(BLOCK_ENTITIES, Some(block_entities)), (ENTITIES, Some(entities))];
        let mut has_sections = false;
        for &(name, tag) in &self.kept.fields.0 {
            let list = lists.iter_mut().find(|(names, _)| is_one_of(name, names));
            match name {
                b"xPos" => _ = out.int(name, x),
                b"zPos" => _ = out.int(name, z),
                b"HeightMap" if self.is_edited => {}
                // 1.13 goes by them for the light that it keeps.
                b"Heightmaps"
                    if self.is_edited && self.style.data_version >= OPTIONAL_LIGHT_FROM => {}
                b"isLightOn" | b"starlight.light_version" if !self.has_light => {}
                b"LightPopulated" if self.is_edited || !self.has_light => _ = out.byte(name, 0),
                // They name places all over the world, in ways of each structure's own.
                b"structures" | b"Structures" if shift != [0; 2] => {}
                b"Biomes" => self.write_biome_array(tag, &mut out),
                _ if shift != [0; 2] && is_one_of(name, &TICKS) => {
                    write_ticks(name, tag, shift, &mut out)
                }
                _ if is_one_of(name, &SECTIONS) && !has_sections => {
                    has_sections = true;
                    self.write_sections(name, Some(tag), &mut out, tally);
                }
                _ => match list.and_then(|(_, items)| items.take()) {
                    Some(items) => write_list(name, Some(tag), items, &mut out),
                    None => _ = out.tag(name, tag),
                },
            }
        }
        if self.is_edited && self.style.era == Era::Numbers {
            out.ints("HeightMap", &heightmap::of(self.column));
        }
        let spelling = usize::from(self.kept.outer.is_some());
        if !has_sections && !self.column.sections.is_empty() {
            self.write_sections(SECTIONS[spelling].as_bytes(), None, &mut out, tally);
        }
        for (names, items) in lists {
            if let Some(items) = items.filter(|items| !items.is_empty()) {
                write_list(names[spelling].as_bytes(), None, items, &mut out);
            }
        }
        end(self.kept, out)
    }

    fn height(&self, with_blocks: &[i32]) -> RangeInclusive<i32> {
        let usual = || self.source.height(self.style.data_version);
        height::listed(self.style.era, with_blocks).unwrap_or_else(usual)
    }

    fn write_sections(&self, name: &[u8], list: Option<Tag<'_>>, out: &mut Out, tally: &mut Tally) {
        let mut sections: Vec<_> =
            self.kept.sections.iter().map(|kept| (kept.int("Y"), Some(kept), false)).collect();
        let mut with_blocks = Vec::with_capacity(sections.len());
        for (y, kept, has_blocks) in &mut sections {
            *has_blocks = kept.is_some_and(|kept| marks_and_fields(kept).0 & taken::BLOCKS != 0);
            with_blocks.extend(y.filter(|_| *has_blocks));
        }
        let (height, listed) = (self.height(&with_blocks), sections.len());
        for &y in self.column.sections.keys().filter(|y| !with_blocks.contains(y)) {
            match sections.iter_mut().find(|(own, ..)| *own == Some(y)) {
                Some((.., has_blocks)) => *has_blocks = true,
                None if i8::try_from(y).is_ok() => sections.push((Some(y), None, true)),
                None => {
                    tally.warn(UNREACHABLE, 1);
                    continue;
                }
            }
            tally.warn(OUTSIDE, (!height.contains(&y)).into());
        }
        if sections.len() > listed {
            sections.sort_by_key(|(y, ..)| *y);
        }
        if !self.has_light {
            let has_more = |kept: &Compound<'_>| {
                marks_and_fields(kept).1.iter().any(|(name, _)| *name != b"Y" && !holds_light(name))
            };
            sections.retain(|(_, kept, has_blocks)| *has_blocks || kept.is_some_and(has_more));
        }
        if let Some(empty) = list.filter(|_| sections.is_empty() && listed == 0) {
            out.tag(name, empty);
            return;
        }
        out.list(name, nbt::COMPOUND, sections.len());
        let air = self.source.types.air();
        for (y, kept, has_blocks) in sections {
            let y = y.unwrap_or(0);
            let blocks = has_blocks.then(|| self.column.sections.get(&y).unwrap_or(&air));
            self.write_section(y, kept, blocks, out, tally);
            out.end();
        }
    }

    fn write_section(
        &self,
        y: i32,
        kept: Option<&Compound<'_>>,
        blocks: Option<&Section<'_>>,
        out: &mut Out,
        tally: &mut Tally,
    ) {
        let has_blocks = blocks.is_some();
        let (marks, fields) = kept.map_or((0, &[][..]), marks_and_fields);
        let is_verbatim = !has_blocks || marks & taken::BUT_ALL != 0 && !self.is_edited;
        let (own_palette, fields) = match fields {
            [(_, order), (_, spelled), rest @ ..] if marks & taken::BUT_PALETTE != 0 => {
                (Some([*order, *spelled]), rest)
            }
            _ => (None, fields),
        };
        let mut biomes = [None; 2];
        if kept.is_none() {
            out.byte("Y", y as i8);
        }
        for &(name, tag) in fields {
            match name {
                b"biomes" => biomes[0] = Some(tag),
                b"noise_biomes" => biomes[1] = Some(tag),
                _ if holds_blocks(name) && !is_verbatim || holds_light(name) && !self.has_light => {
                }
                _ => _ = out.tag(name, tag),
            }
        }
        if let Some(section) = blocks.filter(|_| !is_verbatim) {
            self.style.write(
                section,
                own_palette.filter(|_| !self.is_edited),
                out,
                &mut tally.refused,
            );
        }
        self.write_biomes(y, biomes, has_blocks, out);
        if self.has_light && marks & (taken::SKY_LIGHT | taken::BLOCK_LIGHT) != 0 {
            let page = self.column.page_of(&self.source.light, y).unwrap_or(&DARK);
            for (mark, name, shift) in
                [(taken::SKY_LIGHT, "SkyLight", 4), (taken::BLOCK_LIGHT, "BlockLight", 0)]
            {
                if marks & mark != 0 {
                    out.field(nbt::BYTES, name).count(PAGE_BYTES / 2);
                    pack_light(page, shift, &mut out.0);
                }
            }
        } else if (!self.has_light || kept.is_none())
            && has_blocks
            && self.style.data_version < OPTIONAL_LIGHT_FROM
        {
            // These versions cannot load a section without the arrays.
            out.bytes("SkyLight", &[0xff; PAGE_BYTES / 2])
                .bytes("BlockLight", &[0; PAGE_BYTES / 2]);
        }
    }

    /// From 26.4 the cells are `noise_biomes`, and `biomes` has one for each block.
    fn write_biomes(
        &self,
        y: i32,
        [biomes, noise]: [Option<Tag<'_>>; 2],
        has_blocks: bool,
        out: &mut Out,
    ) {
        let page = self
            .column
            .page_of(&self.source.biome, y)
            .filter(|_| self.style.era == Era::Containers);
        let changed = |cells: Cells| cells.changed_by(page?, &self.source.biome_names);
        let read = |kept: Option<Tag<'_>>| {
            kept.and_then(Cells::of_container).unwrap_or_else(Cells::all_default)
        };
        if let Some(noise) = noise {
            let by_block =
                biomes.and_then(Cells::of_container).map(|cells| changed(cells.by_block()));
            let is_as_it_came = by_block == Some(None);
            match changed(read(Some(noise))).filter(|_| !is_as_it_came) {
                Some(cells) => cells.write_container("noise_biomes", out),
                None => _ = out.tag("noise_biomes", noise),
            }
            match by_block.flatten() {
                Some(cells) => cells.write_container("biomes", out),
                None => biomes.into_iter().for_each(|kept| _ = out.tag("biomes", kept)),
            }
            return;
        }
        match (page.and_then(|_| changed(read(biomes))), biomes) {
            (Some(changed), _) => changed.write_container("biomes", out),
            (None, Some(kept)) => _ = out.tag("biomes", kept),
            (None, None) if self.is_edited && has_blocks && self.style.era == Era::Containers => {
                Cells::all_default().write_container("biomes", out);
            }
            (None, None) => {}
        }
    }

    fn write_biome_array(&self, kept: Tag<'_>, out: &mut Out) {
        let Some(before) = BiomeArray::read(kept) else {
            out.tag("Biomes", kept);
            return;
        };
        let (mut after, mut below) = (before.clone(), None);
        for &y in self.column.chunks.keys() {
            // Before 1.15 all sections share their cells.
            if let Some(page) = self.column.page_of(&self.source.biome, y)
                && let Some(numbers) = before.numbers_for(y)
                && below.replace((numbers.as_ptr(), page)) != Some((numbers.as_ptr(), page))
                && let cells = Cells::of_numbers(numbers)
                && let Some(changed) = cells.changed_by(page, &self.source.biome_names)
            {
                after.change(y, &cells, &changed);
            }
        }
        after.write(out);
    }
}

fn write_ticks(name: &[u8], ticks: Tag<'_>, [by_x, by_z]: [i32; 2], out: &mut Out) {
    let ticks: Vec<_> = ticks.items().filter(|tick| tick.kind == nbt::COMPOUND).collect();
    out.list(name, nbt::COMPOUND, ticks.len());
    for tick in ticks {
        for (name, tag) in tick.fields() {
            match (name, tag.integer()) {
                (b"x", Some(x)) => out.int(name, (x as i32).wrapping_add(by_x)),
                (b"z", Some(z)) => out.int(name, (z as i32).wrapping_add(by_z)),
                _ => out.tag(name, tag),
            };
        }
        out.end();
    }
}
