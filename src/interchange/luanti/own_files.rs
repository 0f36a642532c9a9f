//! The engine's own small files of a world: what an export needs to know of them, and those of a new world.

use std::io::Read;

use super::GAME;
use super::database::SETTINGS_FILE;
use super::early_edits::EarlyEdits;
use crate::error::{ErrorKind, Result};
use crate::interchange::exported::Tally;
use crate::interchange::new_folder::NewFolder;
use crate::{Scope, Snapshot};

/// The generator's settings.
pub(super) const GENERATOR_FILE: &str = "map_meta.txt";
const CLOCK_FILE: &str = "env_meta.txt";
const NEW_SETTINGS: &str = "gameid = minetest\nbackend = sqlite3\nauth_backend = sqlite3\n\
    player_backend = sqlite3\nmod_storage_backend = sqlite3\n";
/// Any other generator would put its own terrain around the blocks, and its caves into them.
const NO_GENERATOR: &str = "mg_name = singlenode\n[end_of_params]\n";

/// The real ones have a few kilobytes.
const MAX_READ_BYTES: u64 = 1 << 20;

/// A value in one of these files, if the scope has it.
pub(super) fn value_in(
    snapshot: &Snapshot,
    scope: &Scope,
    file: &str,
    name: &str,
) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    match snapshot.open_file(scope, &format!("{GAME}{file}")) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened?.take(MAX_READ_BYTES).read_to_end(&mut bytes)?,
    };
    let text = String::from_utf8_lossy(&bytes);
    let mut entries = text.lines().filter_map(|line| line.split_once('='));
    Ok(entries.rfind(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().into()))
}

/// In seconds of the game's time.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub now: u32,
    /// When an admin last had all objects removed.
    pub objects_cleared_at: u32,
}

impl Clock {
    pub fn of(snapshot: &Snapshot, scope: &Scope) -> Result<Self> {
        let time = |name| {
            let value = value_in(snapshot, scope, CLOCK_FILE, name);
            value.map(|value| value.and_then(|value| value.parse().ok()).unwrap_or(0))
        };
        Ok(Self { now: time("game_time")?, objects_cleared_at: time("last_clear_objects_time")? })
    }
}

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
