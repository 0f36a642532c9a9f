//! Which sections a dimension has. Mods and data packs can change that.

use std::ops::RangeInclusive;
use std::path::Path;

use super::column::ChunkTags;
use super::kept::{marks_and_fields, taken};
use super::versions::{Era, NO_LEVEL_FROM};

/// The game's own dimensions have at least so many. A shorter list is a tool's, which leaves out air.
const FEWEST_LISTED: usize = 16;

/// In the game's own dimensions, by the folder within the world.
pub(super) fn usual(data_version: i32, folder: &Path) -> RangeInclusive<i32> {
    let is_low = ["DIM-1", "DIM1", "the_nether", "the_end"].iter().any(|end| folder.ends_with(end));
    if !is_low && data_version >= NO_LEVEL_FROM { -4..=19 } else { 0..=15 }
}

/// The y of each section of a kept column that came with blocks, if only of air.
pub(super) fn with_blocks(kept: &ChunkTags<'_>) -> Vec<i32> {
    let sections = kept.sections.iter();
    let sections = sections.filter(|section| marks_and_fields(section).0 & taken::BLOCKS != 0);
    sections.filter_map(|section| section.int("Y")).collect()
}

/// From 1.18 on a column lists every section, which tells the height.
pub(super) fn listed(era: Era, with_blocks: &[i32]) -> Option<RangeInclusive<i32>> {
    let lists_all = era == Era::Containers && with_blocks.len() >= FEWEST_LISTED;
    lists_all.then_some(*with_blocks.iter().min()?..=*with_blocks.iter().max()?)
}
