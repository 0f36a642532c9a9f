//! What is known of a column's height. An edit is refused only for that, never for a guess.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::anvil::column::ChunkTags;
use crate::anvil::height;
use crate::anvil::import::dimension_name;
use crate::anvil::kept::FOLDER;
use crate::anvil::versions::{CUSTOM_HEIGHT_FROM, Era};
use crate::error::Result;
use crate::interchange::games::height::Height;
use crate::interchange::nbt::Tag;
use crate::{Scope, Snapshot};

/// Those of a column of 16 sections, from 1.15 to 1.17.
const USUAL_BIOME_CELLS: usize = 1024;

pub(super) struct Dimension {
    folder: PathBuf,
    pub name: String,
}

fn height_of(sections: RangeInclusive<i32>) -> Height {
    Height { bottom: *sections.start(), top: *sections.end() }
}

/// The height that a column gives by itself.
pub(super) fn listed(era: Era, kept: &ChunkTags<'_>) -> Option<Height> {
    height::listed(era, &height::with_blocks(kept)).map(height_of)
}

impl Dimension {
    pub fn of(snapshot: &Snapshot, scope: &Scope) -> Result<Self> {
        let folder = snapshot.setting(scope, FOLDER)?.unwrap_or_default();
        let folder = String::from_utf8_lossy(&folder).into_owned();
        Ok(Self { name: dimension_name(&folder), folder: folder.into() })
    }

    /// Unless a column says otherwise.
    pub fn usual_height(&self, version: i32) -> Option<Height> {
        let is_known = version < CUSTOM_HEIGHT_FROM || self.name.starts_with("minecraft:");
        is_known.then(|| height_of(height::usual(version, &self.folder)))
    }

    pub fn height_of(&self, era: Era, kept: &ChunkTags<'_>) -> Option<Height> {
        listed(era, kept).or_else(|| {
            let usual = self.usual_height(kept.data_version)?;
            let biomes = kept.fields.get("Biomes").and_then(Tag::ints).map_or(0, |ints| ints.len());
            let is_taller = biomes > USUAL_BIOME_CELLS
                || height::with_blocks(kept).into_iter().any(|y| !usual.contains(y));
            (!is_taller).then_some(usual)
        })
    }
}
