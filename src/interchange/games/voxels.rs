//! Where single voxels may go in a game's world.

use super::Allow;
use super::game::{self, Land};
use super::height::check_height;
use super::titles;
use crate::error::{Error, Result};
use crate::{Scope, Snapshot, Voxel, split_voxel};

/// Refuses voxels that the scope's game would drop, or that would keep it from generating its land.
/// Call it before [`set_voxels`](crate::Transaction::set_voxels). Returns false if the scope has no game.
///
/// # Errors
/// `InvalidInput` for a voxel beyond the world's edge or height, or in a column that Minecraft has not generated.
pub fn check_voxels(
    snapshot: &Snapshot,
    scope: &Scope,
    voxels: &[([i64; 3], Voxel)],
    allow: Allow,
) -> Result<bool> {
    let game = titles::of(snapshot, scope)?;
    if !game.can_refuse() {
        return Ok(false);
    }
    for (place, voxel) in voxels {
        let check = || {
            let (at, _) = split_voxel(*place)?;
            game.check_cell(at)?;
            if voxel.voxel_type() != 0 {
                check_height(game.height(at)?, at)?;
            }
            // A game without columns fills in around what was written.
            if game.has_columns() && !allow.ungenerated && game.land(at)? == Land::Ungenerated {
                return Err(Error::invalid(
                    "the game has not generated that column, and then never would; let it do so first, or allow ungenerated land (--ungenerated)",
                ));
            }
            Ok(())
        };
        check().map_err(|error| {
            game::refusal_at(error, &format!("type {}", voxel.voxel_type()), *place)
        })?;
    }
    Ok(true)
}
