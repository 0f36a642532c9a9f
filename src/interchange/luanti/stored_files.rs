//! What an export needs to know from the engine's own small files of a world.

use std::io::Read;

use super::GAME;
use crate::error::{ErrorKind, Result};
use crate::{Scope, Snapshot};

/// The generator's settings.
pub(super) const GENERATOR_FILE: &str = "map_meta.txt";

const CLOCK_FILE: &str = "env_meta.txt";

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
