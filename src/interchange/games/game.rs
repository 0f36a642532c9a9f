//! What a game knows of its blocks and its land. Each game has one module that implements this, and
//! the defaults are those of a scope that belongs to none.

use std::hash::Hash;

use super::height::Height;
use super::motion::Motion;
use crate::error::{Error, Result};
use crate::keys::Orientation;
use crate::{Area, Brush, Chunk, Coord, Record, Scope, Snapshot, Transaction, Voxel, VoxelBox};

pub(crate) use crate::maintenance::copier::{Carried, ChannelRule, Land};

/// The version of the game that some land is written in. `None` if it has none, or does not say.
pub(crate) type Version = Option<i32>;

/// The versions that the game saved a column with. It upgrades terrain and entities apart.
/// `None` for a part that no import brought.
#[derive(Clone, Copy, Default)]
pub(crate) struct Saved {
    pub terrain: Option<Version>,
    pub entities: Option<Version>,
}

/// From one version to another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Passage {
    pub from: Version,
    pub to: Version,
}

/// A copy, as the target's game is told of it.
pub(crate) struct Journey<'a> {
    pub source: &'a Snapshot,
    pub from: &'a Scope,
    pub motion: Motion,
    /// The newest in the source's box.
    pub version: Version,
}

/// An entity on its way.
pub(crate) struct Traveller {
    /// As the source has it. The game gives it its new place, pose and state.
    pub record: Record,
    /// The source's chunk.
    pub at: Coord,
    /// The version that it has there.
    pub version: Version,
    /// What to make its new id from. `None` if it is moved, and so keeps the one that it has.
    pub new_id: Option<u128>,
}

/// One game's view of one scope, as an edit found it.
///
/// An error of `InvalidInput` is a refusal. It gives the cause and the way out, and the caller puts
/// the place and the block in front.
pub(crate) trait Game {
    /// Whether an edit must look through its cells before it begins.
    fn can_refuse(&self) -> bool {
        true
    }

    /// Whether every type of an imported chunk has a name.
    fn names_its_imports(&self) -> bool {
        false
    }

    fn land(&self, _at: Coord) -> Result<Land> {
        Ok(Land::Unclaimed)
    }

    /// Refuses a cell that a fill may not write, such as one beyond the world's edge. It names the place itself.
    fn check_cell(&self, _at: Coord) -> Result<()> {
        Ok(())
    }

    /// That of a cell's column. `None` if it has no bounds, or they are not known.
    fn height(&self, _at: Coord) -> Result<Option<Height>> {
        Ok(None)
    }

    /// The same for a column that is new to the scope.
    fn usual_height(&self) -> Result<Option<Height>> {
        Ok(None)
    }

    /// The box of cells that the game generates together with this one, unless it goes by columns.
    fn generated_with(&self, _at: Coord) -> Option<Area> {
        None
    }

    /// Whether a cell has anything that a copy should take.
    fn has_terrain(&self, at: Coord) -> Result<bool> {
        Ok(self.land(at)? != Land::Ungenerated)
    }

    /// Comes before each write to [`Land::Ungenerated`] that was asked for.
    fn open_land(&self, _tx: &mut Transaction<'_>, _at: Coord) -> Result<()> {
        Ok(())
    }

    fn saved(&self, _at: Coord) -> Result<Saved> {
        Ok(Saved::default())
    }

    /// That of all that was not saved with one.
    fn usual_version(&self) -> Version {
        None
    }

    /// That of a cell's blocks and their state. It is the same all the way up a column.
    fn version(&self, at: Coord) -> Result<Version> {
        Ok(self.saved(at)?.terrain.unwrap_or(self.usual_version()))
    }

    /// That of a cell's entities.
    fn entity_version(&self, at: Coord) -> Result<Version> {
        Ok(self.saved(at)?.entities.unwrap_or(self.usual_version()))
    }

    fn knows_block(&self, _text: &str) -> bool {
        false
    }

    /// The full name of a block as a person gave it, where it takes the place of the block `old`.
    fn name_for(&self, text: &str, _old: Option<&str>, _version: Version) -> Result<String> {
        Ok(text.into())
    }

    /// A block's name in another version.
    fn converted(&self, name: &str, _passage: Passage) -> Result<String> {
        Ok(name.into())
    }

    fn turned(&self, name: &str, _turn: Orientation) -> Result<String> {
        Ok(name.into())
    }

    /// What a replace keeps of a voxel's state, by the names of the two blocks.
    fn state_after_replace(&self, _state: &[u8], _old: &str, _new: &str) -> Option<Vec<u8>> {
        None
    }

    /// Comes before a fill, which is no replace, writes the voxels of a brush within one cell.
    fn before_fill(&self, _tx: &mut Transaction<'_>, _brush: Brush) -> Result<()> {
        Ok(())
    }

    /// Comes before a replace writes over one type under a brush within one cell, with the old name and the new.
    fn before_replace(
        &self,
        _tx: &mut Transaction<'_>,
        _brush: Brush,
        _replaced: u16,
        _names: [&str; 2],
    ) -> Result<()> {
        Ok(())
    }

    /// The target's game learns of a copy, before any of the calls below.
    fn begin_copy(&mut self, _journey: &Journey<'_>) -> Result<()> {
        Ok(())
    }

    /// Refuses what the names do not show, in a part of one of the source's chunks. It names the place itself.
    fn check_copy(&self, _journey: &Journey<'_>, _chunk: &Chunk, _part: VoxelBox) -> Result<()> {
        Ok(())
    }

    /// Writes the settings that the target needs for the copy.
    fn prepare_copy(&self, _tx: &mut Transaction<'_>) -> Result<()> {
        Ok(())
    }

    /// Refuses a block's state, or an entity's, that cannot go to another version.
    fn check_state(&self, _state: &[u8], _passage: Passage) -> Result<()> {
        Ok(())
    }

    /// A voxel's state in the copy.
    fn carried_state(&self, state: &[u8], _motion: &Motion) -> Vec<u8> {
        state.into()
    }

    /// In place of that, for a voxel of the source whose state depends on which way its block is turned.
    fn turned_state(&self, _voxel: &Voxel) -> Option<Vec<u8>> {
        None
    }

    fn channel_rule(&self, _name: &str) -> ChannelRule {
        ChannelRule::Copy
    }

    fn carry_channel(&self, _carried: Carried<'_>) -> Result<()> {
        Ok(())
    }

    /// Whether the scope keeps anything for a whole column, which ties a chunk to its height.
    fn has_columns(&self) -> bool {
        false
    }

    /// Whether the chunks of a box make sense without those around them, and so can be copied as they are.
    fn is_self_contained(&self, _area: Area) -> Result<bool> {
        Ok(true)
    }

    /// The voxel that a record in the chunk `at` stands in. `None` if it is no entity of the game's.
    fn entity_voxel(&self, _record: &Record, _at: Coord) -> Option<[i64; 3]> {
        None
    }

    /// The key of an entity's copy.
    fn entity_key(&self, new_id: u128) -> String {
        format!("{new_id:032x}")
    }

    /// Moves all the entities of a copy at once, since they may point at each other.
    fn carry_entities(&self, _travellers: &mut [Traveller], _motion: &Motion) -> Result<()> {
        Ok(())
    }
}

/// Refuses a type without a name where no export could write it. Type 0 is air.
pub(super) fn check_unnamed(game: &dyn Game, kind: u16, at: [i64; 3]) -> Result<()> {
    if kind == 0 || !game.names_its_imports() {
        return Ok(());
    }
    let cause =
        "it has no name, and the game knows its blocks only by theirs; use a type that has one";
    Err(refusal_at(Error::invalid(cause), &format!("type {kind}"), at))
}

/// The newest version of the terrain in a box.
pub(crate) fn newest_in(
    game: &dyn Game,
    snapshot: &Snapshot,
    scope: &Scope,
    area: Area,
) -> Result<Version> {
    let mut newest = None;
    for found in snapshot.heads(scope, area) {
        let (at, _) = found?;
        let version = game.version(at)?;
        if version > newest && game.has_terrain(at)? {
            newest = version;
        }
    }
    Ok(newest)
}

/// Puts the place and the block in front of a refusal.
pub(crate) fn refusal_at(error: Error, block: &str, [x, y, z]: [i64; 3]) -> Error {
    error.within(format_args!("{block} at {x},{y},{z} (column {},{})", x >> 4, z >> 4))
}
