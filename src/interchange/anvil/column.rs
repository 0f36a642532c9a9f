//! One Minecraft chunk: a column of sections, with its block entities and entities.

use std::collections::BTreeMap;

use fastnbt::{IntArray, Value};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::blocks::{Blocks, SectionNbt};
use super::region::Slot;
use super::skim::{Kept, skim};
use crate::error::{Error, Result};

/// Minecraft's tallest world has 254 sections.
const MAX_SECTIONS: usize = 1024;
/// From this DataVersion on, which is 1.13, the game generates a chunk without a status anew.
const STATUS_FROM: i32 = 1519;
/// The last two are those of 1.13.
const FINISHED: [&str; 3] = ["full", "fullchunk", "postprocessed"];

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
    #[serde(alias = "Sections")]
    sections: Option<Vec<SectionNbt>>,
    #[serde(rename = "Status")]
    status: Option<Value>,
    #[serde(rename = "TerrainPopulated")]
    is_populated: Option<Value>,
    /// Before Anvil, a chunk had its blocks in one array.
    #[serde(rename = "Blocks")]
    unsectioned_blocks: Option<IgnoredAny>,
}

impl ChunkNbt {
    fn is_finished(&self, data_version: i32) -> bool {
        match self.status.as_ref().and_then(Value::as_str) {
            Some(status) => FINISHED.contains(&status.trim_start_matches("minecraft:")),
            None => data_version < STATUS_FROM && self.is_populated != Some(Value::Byte(0)),
        }
    }
}

pub(super) struct Column {
    /// Its x and z, in chunks.
    pub position: [i32; 2],
    /// The position that its own data names, which differs if its file was renamed.
    pub own_position: [i32; 2],
    /// Not so in a file of entities.
    pub is_terrain: bool,
    pub is_finished: bool,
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
        let mut kept = skim(nbt)?;
        let mut root: ChunkNbt = from_nbt(nbt)?;
        let data_version = root.data_version.unwrap_or(0);
        let chunk = match root.level.take() {
            Some(level) if level.sections.is_some() || root.sections.is_none() => *level,
            _ => root,
        };
        if chunk.unsectioned_blocks.is_some() && chunk.sections.is_none() {
            return Err(Error::invalid(
                "it is in the McRegion format of Minecraft 1.1; open the world once in a later version",
            ));
        }
        let is_finished = chunk.is_finished(data_version);
        let is_terrain = chunk.sections.is_some() || chunk.x.is_some() && chunk.position.is_none();
        let own = chunk
            .x
            .zip(chunk.z)
            .map(<[i32; 2]>::from)
            .or(chunk.position.and_then(|position| (*position).try_into().ok()));
        let position = first.map(|[x, z]| [x + slot[0], z + slot[1]]).or(own);
        let position = position
            .ok_or_else(|| Error::invalid("neither it nor the file's name says where it is"))?;
        let own_position = own.unwrap_or(position);
        kept.remarks.count(
            "Chunks that name another position than their place in the file, which decides; \
             their entities move with them",
            (own_position != position).into(),
        );
        kept.remarks.count(
            "Chunks placed by their own data, since their file is not named r.X.Z.mca",
            first.is_none().into(),
        );
        let given = chunk.sections.unwrap_or_default();
        if given.len() > MAX_SECTIONS {
            return Err(Error::invalid(format_args!("it has {} sections", given.len())));
        }
        let mut sections = BTreeMap::new();
        for section in given {
            let y = section.y;
            let blocks = section
                .blocks(data_version, &mut kept.remarks)
                .map_err(|error| error.within(format_args!("section {}", y.unwrap_or_default())))?;
            if let Some(blocks) = blocks
                && y.is_none_or(|y| sections.insert(y, blocks).is_some())
            {
                return Err(Error::invalid("a section has no Y, or the Y of another"));
            }
        }
        Ok(Self { position, own_position, is_terrain, is_finished, sections, kept })
    }
}
