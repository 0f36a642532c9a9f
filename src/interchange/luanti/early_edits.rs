//! Edits in land that the engine is still to generate. Its terrain fills only `ignore`, but its caves and
//! ores cut into any ground, and no flag of a block keeps them out. So such a world gets a small mod,
//! which has that land generated at the first start and puts the edits back.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use foldhash::HashMap;

use super::land::MapChunks;
use super::write_mod;
use crate::chunks::{Head, Origin};
use crate::error::Result;
use crate::interchange::new_folder::NewFolder;
use crate::{Area, Coord};

const MOD: &str = "chunkvault_edits";
const CODE: &str = include_str!("mods/edits.lua");
/// The mod's list, which it removes when it is done.
pub(super) const LIST: &str = "chunkvault_edits.txt";

/// One block, as the server gets it.
pub(super) struct Written {
    pub at: Coord,
    pub is_generated: bool,
    pub is_edited: bool,
}

/// Whether a chunk is other than the engine left it. All of the engine's have their header as state.
pub(super) fn is_edited(head: &Head) -> bool {
    head.origin != Origin::Imported || !head.has_state()
}

pub(super) struct EarlyEdits {
    map_chunks: MapChunks,
    /// How many generated blocks each map chunk has, by its lowest corner.
    generated: HashMap<Coord, u16>,
    edited: Vec<Coord>,
}

impl EarlyEdits {
    pub fn new(map_chunks: MapChunks) -> Self {
        Self { map_chunks, generated: HashMap::default(), edited: Vec::new() }
    }

    pub fn note(&mut self, block: &Written) {
        let corner = self.map_chunks.around(block.at).min();
        *self.generated.entry(corner).or_default() += u16::from(block.is_generated);
        self.edited.extend(block.is_edited.then_some(block.at));
    }

    fn is_finished(&self, map_chunk: Area) -> bool {
        let generated = self.generated.get(&map_chunk.min());
        generated.is_some_and(|&count| usize::from(count) == map_chunk.cell_count())
    }

    /// `None` if no block needs the mod.
    pub fn guard(mut self) -> Option<Guard> {
        let mut exposed = std::mem::take(&mut self.edited);
        exposed.retain(|&at| !self.is_finished(self.map_chunks.around(at)));
        let text = |[x, y, z]: Coord| format!("{x} {y} {z}");
        let mut lines = BTreeSet::new();
        for &at in &exposed {
            let map_chunk = self.map_chunks.around(at);
            lines.insert(format!("keep {}\n", text(at)));
            lines.insert(format!("generate {} {}\n", text(map_chunk.min()), text(map_chunk.max())));
        }
        let guard = Guard { blocks: exposed.len() as u64, lines: String::from_iter(lines) };
        (guard.blocks > 0).then_some(guard)
    }

    /// Writes the mod into an export if any block needs it, and returns how many do.
    pub fn protect(self, world: &NewFolder) -> Result<u64> {
        let Some(guard) = self.guard() else { return Ok(0) };
        // The source may have been such an export, and not been played since.
        let mut list = match world.has(LIST) {
            true => File::options().append(true).open(world.path_of(LIST.as_ref())?)?,
            false => world.create_file(LIST.as_ref())?,
        };
        list.write_all(guard.lines.as_bytes())?;
        write_guarding_mod(|name, text| match world.has(name) {
            true => Ok(()),
            false => world.write(name, text.as_bytes()),
        })?;
        Ok(guard.blocks)
    }
}

/// What the mod has to do.
pub(super) struct Guard {
    pub blocks: u64,
    /// To be added to its [`LIST`].
    pub lines: String,
}

pub(super) fn write_guarding_mod(write: impl Fn(&Path, &str) -> Result<()>) -> Result<()> {
    write_mod(MOD, CODE, write)
}
