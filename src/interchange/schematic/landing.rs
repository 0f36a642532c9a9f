//! What becomes of a schematic in the columns that it lands in. All refusals are found here.

use std::collections::BTreeMap;

use super::VOID;
use super::file::{Place, Schematic};
use crate::anvil::NEWEST_KNOWN;
use crate::error::{ErrorKind, Result};
use crate::games::Allow;
use crate::interchange::block_names::AIR;
use crate::interchange::games::game::{Game, Land, Passage, Version, refusal_at};
use crate::interchange::games::height::check_height;
use crate::keys::join_voxel;
use crate::page::{Within, position_of};
use crate::{Coord, Job, VoxelBox, split_voxel};

#[derive(Default)]
pub(super) struct Landing {
    /// The cells to write, column by column, each with its version.
    pub cells: Vec<(Coord, Version)>,
    /// For each version, what each of the schematic's names is there. `None` leaves a voxel alone.
    pub names: BTreeMap<Version, Vec<Option<String>>>,
    pub skipped: Vec<Coord>,
    pub states_lost: u64,
}

pub(super) fn place_in(voxels: VoxelBox, at: [i64; 3]) -> Place {
    [0, 1, 2].map(|axis| (at[axis] - voxels.min()[axis]) as u16)
}

pub(super) fn voxel_at(voxels: VoxelBox, place: Place) -> [i64; 3] {
    [0, 1, 2].map(|axis| voxels.min()[axis] + i64::from(place[axis]))
}

impl Landing {
    /// Takes the block entities that do not come along out of the schematic.
    pub fn survey(
        schematic: &mut Schematic,
        voxels: VoxelBox,
        game: &dyn Game,
        allow: Allow,
        job: &Job,
    ) -> Result<Self> {
        let from = schematic.data_version;
        // `None` for a cell that is left out. A scope without a version takes the schematic's.
        let passage = |at: Coord| -> Result<Option<Passage>> {
            let to = game.version(at)?.or(from.map(|from| from.min(NEWEST_KNOWN)));
            let is_open = allow.ungenerated || game.land(at)? != Land::Ungenerated;
            Ok(is_open.then_some(Passage { from, to }))
        };
        let mut landing = Self::default();
        let area = voxels.chunks()?;
        let along = |axis: usize| area.min()[axis]..=area.max()[axis];
        let cells =
            along(0).flat_map(|x| along(2).flat_map(move |z| along(1).map(move |y| [x, y, z])));
        for (done, at) in (0..).zip(cells) {
            job.step("checking", done, area.cell_count() as u64)?;
            match passage(at)? {
                Some(passage) => landing.add_cell(schematic, voxels, at, game, passage)?,
                None => landing.skipped.push(at),
            }
        }
        for (place, state) in std::mem::take(&mut schematic.block_entities) {
            let at = voxel_at(voxels, place);
            let Some(passage) = passage(split_voxel(at)?.0)? else { continue };
            match game.check_state(&state, passage) {
                Ok(()) => _ = schematic.block_entities.insert(place, state),
                Err(error) if allow.drop_state && error.kind() == ErrorKind::InvalidInput => {
                    landing.states_lost += 1;
                }
                Err(error) => {
                    let name =
                        &schematic.names[usize::from(schematic.indices[schematic.index_of(place)])];
                    return Err(refusal_at(error, name, at));
                }
            }
        }
        Ok(landing)
    }

    fn add_cell(
        &mut self,
        schematic: &Schematic,
        voxels: VoxelBox,
        cell: Coord,
        game: &dyn Game,
        passage: Passage,
    ) -> Result<()> {
        self.cells.push((cell, passage.to));
        let names =
            self.names.entry(passage.to).or_insert_with(|| vec![None; schematic.names.len()]);
        let mut too_far = check_height(game.height(cell)?, cell).err();
        for index in Within::of(voxels, cell).indices() {
            let at = join_voxel(cell, position_of(index));
            let entry = usize::from(schematic.indices[schematic.index_of(place_in(voxels, at))]);
            let given = &schematic.names[entry];
            if let Some(error) = too_far.take_if(|_| given != AIR && given != VOID) {
                return Err(refusal_at(error, given, at));
            }
            if names[entry].is_some() || given == VOID {
                continue;
            }
            let mut name = game.converted(given, passage);
            // A world is to be exported, so it does not take the file's word for its names.
            if game.has_columns() {
                name =
                    name.and_then(|name| game.converted(&name, Passage { from: None, ..passage }));
            }
            names[entry] = Some(name.map_err(|error| refusal_at(error, given, at))?);
        }
        Ok(())
    }
}
