//! One Minecraft chunk: a column of sections, with its block entities and entities.

use std::collections::BTreeMap;

use fastnbt::IntArray;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::blocks::{Blocks, SectionNbt};
use super::region::Slot;
use super::skim::{Kept, skim};
use crate::error::{Error, Result};

/// Minecraft's tallest world has 254 sections.
const MAX_SECTIONS: usize = 1024;

#[derive(Deserialize)]
struct ChunkNbt {
    #[serde(rename = "DataVersion")]
    data_version: Option<i32>,
    #[serde(rename = "Level")]
    level: Option<Box<ChunkNbt>>,
    #[serde(rename = "xPos")]
    x: Option<i32>,
    #[serde(rename = "zPos")]
    z: Option<i32>,
    /// In a file of entities.
    #[serde(rename = "Position")]
    position: Option<IntArray>,
    #[serde(alias = "Sections", default)]
    sections: Vec<SectionNbt>,
}

pub(super) struct Column {
    /// Its x and z, in chunks.
    pub position: [i32; 2],
    /// Whether the chunk's own data names another position than its place in the file does.
    pub is_relocated: bool,
    pub sections: BTreeMap<i32, Blocks>,
    pub kept: Kept,
}

pub(super) fn from_nbt<T: DeserializeOwned>(nbt: &[u8]) -> Result<T> {
    fastnbt::from_bytes(nbt).map_err(|error| {
        let cause: String = error.to_string().escape_debug().take(200).collect();
        Error::invalid(format_args!("its NBT is not as Minecraft writes it: {cause}"))
    })
}

impl Column {
    /// `first` is the region's first chunk, where the file's name says it. As in Minecraft, the
    /// place in the file then decides the position.
    pub fn parse(nbt: &[u8], slot: Slot, first: Option<[i32; 2]>) -> Result<Self> {
        let kept = skim(nbt)?;
        let mut root: ChunkNbt = from_nbt(nbt)?;
        let data_version = root.data_version.unwrap_or(0);
        let chunk = root.level.take().map_or(root, |level| *level);
        let own = chunk
            .x
            .zip(chunk.z)
            .map(<[i32; 2]>::from)
            .or(chunk.position.and_then(|position| (*position).try_into().ok()));
        let position = first.map(|[x, z]| [x + slot[0], z + slot[1]]).or(own);
        let position = position
            .ok_or_else(|| Error::invalid("neither it nor the file's name says where it is"))?;
        if chunk.sections.len() > MAX_SECTIONS {
            return Err(Error::invalid(format_args!("it has {} sections", chunk.sections.len())));
        }
        let mut sections = BTreeMap::new();
        for section in chunk.sections {
            let y = section.y;
            let blocks = section
                .blocks(data_version)
                .map_err(|error| error.within(format_args!("section {}", y.unwrap_or_default())))?;
            if let Some(blocks) = blocks
                && y.is_none_or(|y| sections.insert(y, blocks).is_some())
            {
                return Err(Error::invalid("a section has no Y, or the Y of another"));
            }
        }
        Ok(Self { position, is_relocated: own.is_some_and(|own| own != position), sections, kept })
    }
}
