//! Voxel edits with history, and records: work that only chunkvault and SQLite do.

mod on_sqlite;
mod on_vault;
mod script;
mod sqlite_writer;
pub mod stall;

use std::path::Path;
use std::time::{Duration, Instant};

use crate::engines::{Kind, vault};
use crate::figures::{Samples, Work, median};
use crate::workloads::timed;
use crate::world::World;
use crate::{Outcome, scratch};
use on_sqlite::OnSqlite;
use on_vault::OnVault;
use script::{Change, Script, State};

pub const TICK: Duration = Duration::from_millis(50);

/// A store as a game server uses it.
trait Server {
    /// Returns once the game can go on. The change is saved within 100 ms.
    fn commit(&mut self, change: &Change) -> Outcome;
    /// Saves at once what is waiting, and returns when that is durable.
    fn wait_durable(&mut self) -> Outcome;
    /// The same, and then empties the log into the main file.
    fn checkpoint(&mut self) -> Outcome;
}

/// Sets a store up, lets `play` commit all of the script's ticks, and checks what the files hold.
fn stage<T>(
    kind: Kind,
    script: &Script<'_>,
    play: impl FnOnce(&mut dyn Server) -> Outcome<T>,
) -> Outcome<T> {
    let folder = scratch()?;
    kind.open(folder.path(), script.scope, false)?.load(script.world)?;
    let mut server = open(kind, folder.path(), script)?;
    server.commit(&script.setup)?;
    server.checkpoint()?;
    let outcome = play(&mut *server)?;
    drop(server);
    let stored: State = match kind {
        Kind::Sqlite => on_sqlite::stored(folder.path())?,
        _ => on_vault::stored(folder.path(), script.scope)?,
    };
    if stored == script.final_state() {
        Ok(outcome)
    } else {
        Err("a game was saved wrongly".into())
    }
}

fn open(kind: Kind, folder: &Path, script: &Script<'_>) -> Outcome<Box<dyn Server>> {
    Ok(match kind {
        Kind::Sqlite => Box::new(OnSqlite::open(folder, script)?),
        Kind::LogOff => Box::new(OnVault::open(&vault::without_log(), folder, script)?),
        _ => Box::new(OnVault::open(&vault::options(), folder, script)?),
    })
}

/// Seconds a tick, with the ticks back to back and the last awaited until it is durable.
pub fn edits(kind: Kind, world: &World, scope: &'static str, seed: u64) -> Outcome<Samples> {
    let script = Script::heavy_edits(world, scope, seed);
    let (seconds, ()) = stage(kind, &script, |server| {
        timed(|| {
            script.ticks.iter().flatten().try_for_each(|change| server.commit(change))?;
            server.wait_durable()
        })
    })?;
    Ok(vec![(Work::Edits, seconds / script.ticks.len() as f64)])
}

/// Each is awaited: a game's autosaves lie too far apart for one to merge with the next.
pub fn autosaves(kind: Kind, world: &World, scope: &'static str, seed: u64) -> Outcome<Samples> {
    let script = Script::autosaves(world, scope, seed)?;
    stage(kind, &script, |server| {
        let (mut on_the_caller, mut durable) = (Vec::new(), Vec::new());
        for change in script.ticks.iter().flatten() {
            let (held_up, ()) = timed(|| server.commit(change))?;
            durable.push(held_up + timed(|| server.wait_durable())?.0);
            on_the_caller.push(held_up);
        }
        Ok(vec![
            (Work::AutosaveOnCaller, median(&on_the_caller)),
            (Work::AutosaveDurable, median(&durable)),
        ])
    })
}

/// Bytes written to disk for each second of play, with the last checkpoint.
pub fn wear(kind: Kind, world: &World, scope: &'static str, seconds: usize) -> Outcome<Samples> {
    let play = |(work, players, mobs)| {
        let script = Script::survival(world, scope, players, mobs, seconds)?;
        stage(kind, &script, |server| {
            let (before, started) = (bytes_written()?, Instant::now());
            for (tick, changes) in (1..).zip(&script.ticks) {
                changes.iter().try_for_each(|change| server.commit(change))?;
                std::thread::sleep((tick * TICK).saturating_sub(started.elapsed()));
            }
            server.checkpoint()?;
            match bytes_written()? - before {
                0 => Err("this file system does not count the bytes written".into()),
                bytes => Ok((work, bytes as f64 / seconds as f64)),
            }
        })
    };
    [(Work::SmallGameWear, 20, 0), (Work::LargeGameWear, 100, 2000)].into_iter().map(play).collect()
}

/// By all threads of this process, in the whole pages that the disk receives.
fn bytes_written() -> Outcome<u64> {
    let counters = std::fs::read_to_string("/proc/self/io")?;
    let bytes = counters.lines().find_map(|line| line.strip_prefix("write_bytes: "));
    Ok(bytes.ok_or("the system does not count the bytes written")?.parse()?)
}
