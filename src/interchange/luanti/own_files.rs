//! The engine's own small files, for a world that lacks them.

use super::database::SETTINGS_FILE;
use super::early_edits::EarlyEdits;
use super::stored_files::GENERATOR_FILE;
use crate::error::Result;
use crate::interchange::exported::Tally;
use crate::interchange::new_folder::NewFolder;

pub(super) const NEW_SETTINGS: &str = "gameid = minetest\nbackend = sqlite3\nauth_backend = sqlite3\n\
    player_backend = sqlite3\nmod_storage_backend = sqlite3\n";
/// Any other generator would put its own terrain around the blocks, and its caves into them.
const NO_GENERATOR: &str = "mg_name = singlenode\n[end_of_params]\n";

/// Adds what the engine needs to start on a world, and to leave its blocks alone.
pub(super) fn complete(
    world: &NewFolder,
    early_edits: EarlyEdits,
    tally: &mut Tally,
) -> Result<()> {
    if world.has(SETTINGS_FILE) || world.has(GENERATOR_FILE) {
        tally.note(
            "Edited blocks in land that is not generated yet, which the mod chunkvault_edits keeps from the generator",
            early_edits.protect(world)?,
        );
    } else {
        world.write(GENERATOR_FILE.as_ref(), NO_GENERATOR.as_bytes())?;
        let note = "The scope has no map_meta.txt, so the world has only air around its blocks.";
        tally.report.notes.push(note.into());
    }
    if !world.has(SETTINGS_FILE) {
        world.write(SETTINGS_FILE.as_ref(), NEW_SETTINGS.as_bytes())?;
        let note =
            "The scope has no world.mt, so the world got one. Its gameid is the stock game's.";
        tally.report.notes.push(note.into());
    }
    Ok(())
}
