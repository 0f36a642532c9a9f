//! An import neither harms a server that has the map, nor takes a map that changes, nor leaves a trace.

use std::collections::BTreeMap;
use std::sync::Mutex;

use chunkvault::{ErrorKind, Job, Result, Run, Store, luanti};
use rusqlite::Connection;

use super::luanti_maps::*;
use super::luanti_worlds::write_jumbled_map;
use super::*;

fn files_of(folder: &Folder, world: &str) -> BTreeMap<std::ffi::OsString, Vec<u8>> {
    let entries = std::fs::read_dir(folder.file(world)).unwrap().map(|entry| entry.unwrap());
    entries.map(|entry| (entry.file_name(), std::fs::read(entry.path()).unwrap())).collect()
}

#[test]
#[cfg(any(target_os = "linux", windows))]
fn a_world_that_a_server_has_open_is_refused() -> Result<()> {
    let folder = Map::with([]).write()?;
    for database in ["map.sqlite", "mod_storage.sqlite"] {
        let _server = Connection::open(folder.file(&format!("in/{database}"))).unwrap();
        folder.refuses("import w in", &[database, "stop the server"]);
        assert!(!folder.file("w").exists());
    }
    let _mapper = std::fs::File::open(folder.file("in/map.sqlite"))?;
    assert_eq!(folder.json("import w in")["chunks"], 125);
    Ok(())
}

#[test]
fn a_server_can_save_during_an_import_which_then_stops() -> Result<()> {
    let folder = Folder::new();
    write_jumbled_map(&folder, 200, &[]);
    let map = folder.file("map/map.sqlite");
    let saves = std::sync::Arc::new(Mutex::new(Vec::new()));
    let job = Job::with_progress({
        let saves = saves.clone();
        move |progress| {
            let mut saves = saves.lock().unwrap();
            if progress.stage == "importing" && saves.is_empty() {
                let server = Connection::open(&map).unwrap();
                server.busy_timeout(std::time::Duration::ZERO).unwrap();
                saves.push(server.execute("DELETE FROM blocks WHERE z = 3", []));
            }
        }
    });
    let store = Store::in_memory()?;
    let error = luanti::import(&store, folder.file("map"), &Default::default(), Run::Apply, &job)
        .unwrap_err();
    assert_eq!(*saves.lock().unwrap(), [Ok(33)]);
    assert_eq!(error.kind(), ErrorKind::InUse);
    assert_says(&error.to_string(), &["has changed while it was read"]);
    assert_eq!(store.snapshot()?.scope_info(&store.scope("")?)?.chunks, 0);
    Ok(())
}

/// Copies the world `in` as a crash would leave it.
fn crash(folder: &Folder) {
    for (name, bytes) in files_of(folder, "in") {
        folder.write_within(&format!("crashed/{}", name.display()), bytes);
    }
}

#[test]
#[cfg(unix)]
fn a_save_that_was_broken_off_is_refused() -> Result<()> {
    let folder = Map::with([]).write()?;
    let server = Connection::open(folder.file("in/map.sqlite")).unwrap();
    server.execute_batch("BEGIN; DELETE FROM blocks").unwrap();
    server.cache_flush().unwrap();
    crash(&folder);
    let before = files_of(&folder, "crashed");
    folder.refuses("import w crashed", &["broken off", "start and stop it once"]);
    assert!(files_of(&folder, "crashed") == before);
    Ok(())
}

#[test]
#[cfg(unix)]
fn a_map_with_a_write_ahead_log_is_read_whole_and_left_as_it_was() -> Result<()> {
    let folder = Map::with([]).write()?;
    let server = Connection::open(folder.file("in/map.sqlite")).unwrap();
    server.execute_batch("PRAGMA journal_mode = WAL; DELETE FROM blocks WHERE pos = 0").unwrap();
    crash(&folder);
    drop(server);
    std::fs::rename(folder.file("in"), folder.file("50%?#closed"))?;
    assert!(folder.file("crashed/map.sqlite-wal").exists());
    for (store, world) in [("one", "crashed"), ("two", "50%?#closed")] {
        let before = files_of(&folder, world);
        assert_eq!(folder.json(&format!("import {store} {world}"))["chunks"], 124);
        assert!(files_of(&folder, world) == before, "{world}");
    }
    Ok(())
}
