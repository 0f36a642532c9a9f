//! One pass over a chunk's NBT before the NBT crate sees it. That crate has no limit on nesting,
//! and cannot give back the bytes of a block entity or an entity, which are stored as they are.
#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

use super::remarks::Remarks;
use crate::error::{Error, Result};
use crate::limits::check_limit;

const END: u8 = 0;
const LIST: u8 = 9;
const COMPOUND: u8 = 10;

/// What is read, and what the report always says is left out. Any other field is named.
const CHUNK_FIELDS: &str = "DataVersion xPos yPos zPos Position Status TerrainPopulated V \
    LastUpdate InhabitedTime LightPopulated isLightOn Lights Biomes HeightMap Heightmaps \
    Structures structures CarvingMasks carving_mask blending_data below_zero_retrogen \
    PostProcessing UpgradeData TileTicks LiquidTicks ToBeTicked LiquidsToBeTicked block_ticks \
    fluid_ticks starlight.light_version";
const SECTION_FIELDS: &str = "Y biomes SkyLight BlockLight Palette BlockStates Blocks Data Add \
    Add2 Blocks16 Data16 starlight.skylight_state starlight.blocklight_state";

/// Which compound is being read.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    /// The root and, before 1.18, its `Level`.
    Chunk,
    Section,
    BlockStates,
    Other,
}

/// The compounds in the chunk's two lists, each as an NBT file of its own with an empty name.
#[derive(Default)]
pub(super) struct Kept {
    pub block_entities: Vec<Vec<u8>>,
    pub entities: Vec<Vec<u8>>,
    pub remarks: Remarks,
}

struct Skim<'a> {
    rest: &'a [u8],
    tags: usize,
    kept: Kept,
}

pub(super) fn skim(nbt: &[u8]) -> Result<Kept> {
    let mut skim = Skim { rest: nbt, tags: 0, kept: Kept::default() };
    if skim.take(1)? != [COMPOUND] {
        return Err(Error::invalid("it is not NBT"));
    }
    skim.text()?;
    skim.compound(1, Within::Chunk)?;
    Ok(skim.kept)
}

impl<'a> Skim<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(|| Error::invalid("its NBT is cut short"))
    }

    fn number(&mut self, bytes: usize) -> Result<usize> {
        Ok(self.take(bytes)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    fn text(&mut self) -> Result<&'a [u8]> {
        self.number(2).and_then(|length| self.take(length))
    }

    fn compound(&mut self, depth: usize, within: Within) -> Result<()> {
        while let tag @ 1.. = self.number(1)? as u8 {
            match (within, tag, self.text()?) {
                (Within::Chunk, COMPOUND, b"Level") if depth == 1 => {
                    self.compound(depth + 1, Within::Chunk)?
                }
                (Within::Chunk, LIST, b"block_entities" | b"TileEntities") => {
                    let found = self.list(depth + 1, Within::Other, true)?;
                    self.kept.block_entities.extend(found);
                }
                (Within::Chunk, LIST, b"entities" | b"Entities") => {
                    let found = self.list(depth + 1, Within::Other, true)?;
                    self.kept.entities.extend(found);
                }
                (Within::Chunk, LIST, b"sections" | b"Sections") => {
                    self.list(depth + 1, Within::Section, false)?;
                }
                (Within::Section, COMPOUND, b"block_states") => {
                    self.count_tag(depth + 1)?;
                    self.compound(depth + 1, Within::BlockStates)?
                }
                (_, _, name) => {
                    self.name_if_unknown(within, name);
                    self.value(tag, depth + 1)?
                }
            }
        }
        Ok(())
    }

    fn name_if_unknown(&mut self, within: Within, name: &[u8]) {
        let remarks = &mut self.kept.remarks;
        let (known, unknown) = match within {
            Within::Chunk => (CHUNK_FIELDS, &mut remarks.chunk_fields),
            Within::Section => (SECTION_FIELDS, &mut remarks.section_fields),
            Within::BlockStates => ("palette data", &mut remarks.section_fields),
            Within::Other => return,
        };
        if !known.split_ascii_whitespace().any(|known| known.as_bytes() == name) {
            unknown.add(&String::from_utf8_lossy(name));
        }
    }

    fn list(&mut self, depth: usize, within: Within, keep: bool) -> Result<Vec<Vec<u8>>> {
        let (tag, count, mut kept) = (self.number(1)? as u8, self.number(4)?, Vec::new());
        for _ in 0..count {
            let start = self.rest;
            if tag == COMPOUND {
                self.count_tag(depth + 1)?;
                self.compound(depth + 1, within)?;
            } else {
                self.value(tag, depth + 1)?;
            }
            if keep && tag == COMPOUND {
                kept.push(
                    [&[COMPOUND, 0, 0], start.split_at(start.len() - self.rest.len()).0].concat(),
                );
            } else if keep {
                self.kept
                    .remarks
                    .count("Entities and block entities left out for being no compound", 1);
            }
        }
        Ok(kept)
    }

    fn count_tag(&mut self, depth: usize) -> Result<()> {
        self.tags += 1;
        check_limit!(MAX_NBT_TAGS, "the number of its NBT tags", self.tags)?;
        check_limit!(MAX_NBT_DEPTH, "the nesting of its NBT", depth)
    }

    fn value(&mut self, tag: u8, depth: usize) -> Result<()> {
        self.count_tag(depth)?;
        let mut array = |width: usize| self.number(4).map(|count| count.saturating_mul(width));
        let length = match tag {
            1 => 1,
            2 => 2,
            3 | 5 => 4,
            4 | 6 => 8,
            7 => array(1)?,
            11 => array(4)?,
            12 => array(8)?,
            8 => self.number(2)?,
            LIST => return self.list(depth, Within::Other, false).map(drop),
            COMPOUND => return self.compound(depth, Within::Other),
            END | 13.. => {
                return Err(Error::invalid(format_args!(
                    "its NBT has a value of type {tag}, which does not exist"
                )));
            }
        };
        self.take(length).map(drop)
    }
}
