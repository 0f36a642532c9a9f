//! What the store says of its work in the background.

use std::sync::{Mutex, Once};

use chunkvault::{Job, Result, Retention, Store};

use crate::support::*;

struct Lines(Mutex<Vec<String>>);

static LINES: Lines = Lines(Mutex::new(Vec::new()));

impl log::Log for Lines {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        self.0.lock().unwrap().push(format!("{} {}", record.level(), record.args()));
    }

    fn flush(&self) {}
}

/// The log of the stores in one folder. Other tests log at the same time.
pub struct Log(String);

impl Log {
    pub fn of(folder: &Folder) -> Self {
        static START: Once = Once::new();
        START.call_once(|| {
            log::set_logger(&LINES).unwrap();
            log::set_max_level(log::LevelFilter::Debug);
        });
        Self(folder.path().display().to_string())
    }

    pub fn lines(&self) -> Vec<String> {
        LINES.0.lock().unwrap().iter().filter(|line| line.contains(&self.0)).cloned().collect()
    }

    pub fn has(&self, level: &str, words: &str) -> bool {
        self.lines().iter().any(|line| line.starts_with(level) && line.contains(words))
    }
}

#[test]
fn opening_recovery_retention_and_tidying_are_logged_and_ticks_are_not() -> Result<()> {
    let folder = Folder::new();
    let log = Log::of(&folder);
    let store = Store::open(folder.file("w"))?;
    assert!(log.has("INFO", "made a new store") && log.has("INFO", "opened for writing"));

    let (town, before) = (store.scope("town")?, log.lines().len());
    for x in 0..50 {
        store.write(|tx| tx.set_voxel(&town, [x, 0, 0], 1))?.wait_durable()?;
        store.voxel(&town, [x, 0, 0])?;
    }
    assert!(log.lines()[before..].iter().all(|line| line.contains(" took ")));

    std::fs::copy(folder.file("w"), folder.file("crashed"))?;
    std::fs::copy(folder.file("w-log"), folder.file("crashed-log"))?;
    Store::open(folder.file("crashed"))?;
    assert!(log.has("WARN", "not closed; recovered all through revision 51"));

    let mut retention = Retention::default();
    retention.max_bytes = Some(100);
    store.write(|tx| tx.drop_scope(&town).and_then(|()| tx.set_retention(retention)))?;
    store.tidy(&Job::new())?;
    eventually(|| log.has("INFO", "dropped scopes") && log.has("INFO", "retention removed"));
    store.close()?;
    assert!(log.has("INFO", "w: closed at revision"));
    Ok(())
}

#[test]
fn the_command_shows_the_log_only_when_asked() {
    let folder = Folder::new();
    Store::open(folder.file("w")).unwrap();
    let (quiet, told) = (folder.ok("stats w --json"), folder.ok("stats w --json -v"));
    assert_eq!((quiet.err.as_str(), quiet.out), ("", told.out));
    assert!(told.err.contains("[INFO] w: opened for reading at revision 0"), "{}", told.err);
}
