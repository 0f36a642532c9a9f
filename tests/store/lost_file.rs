//! Another program deletes, replaces, overwrites or moves the file of an open store.

use std::fs;

use chunkvault::maintenance::{Packing, backup};
use chunkvault::{ErrorKind, Job, Options, Result, Store};

use crate::logging::Log;
use crate::support::*;

fn set(store: &Store, x: i64) -> Result<()> {
    let world = store.scope("")?;
    store.write(|tx| tx.set_voxel(&world, [x, 0, 0], 7))?.wait_durable()
}

/// The store is `w`, and `old` an earlier backup of it.
fn with_backup(folder: &Folder, exclusive: bool) -> Result<Store> {
    let store = Options::new().exclusive(exclusive).open(folder.file("w"))?;
    set(&store, 0)?;
    backup(&store.snapshot()?, folder.file("old"), Packing::Unchanged, &Job::new())?;
    set(&store, 1).map(|()| store)
}

type Harm = fn(&Folder) -> std::io::Result<()>;

const HARMS: [(&str, Harm); 5] = [
    ("was deleted", |folder| fs::remove_file(folder.file("w"))),
    ("taken the store's name", |folder| fs::rename(folder.file("old"), folder.file("w"))),
    ("overwritten", |folder| fs::copy(folder.file("old"), folder.file("w")).map(drop)),
    ("cut short", |folder| fs::File::options().write(true).open(folder.file("w"))?.set_len(8192)),
    ("overwritten", |folder| {
        let old = folder.read("old");
        std::io::Write::write_all(
            &mut fs::File::options().write(true).open(folder.file("w"))?,
            &old[..4096],
        )
    }),
];

/// Windows refuses the first two.
const FIRST_POSSIBLE: usize = if cfg!(windows) { 2 } else { 0 };

#[test]
#[cfg(windows)]
fn an_open_store_and_its_log_keep_their_names() -> Result<()> {
    let folder = Folder::new();
    let store = with_backup(&folder, false)?;
    assert!(HARMS[..FIRST_POSSIBLE].iter().all(|(_, harm)| harm(&folder).is_err()));
    let mut x = 0;
    eventually(|| {
        x += 1;
        set(&store, x).unwrap();
        fs::remove_file(folder.file("w-log")).is_err_and(|error| error.raw_os_error() == Some(32))
    });
    store.close()?;
    assert_eq!(folder.names(), ["old", "w"]);
    Ok(())
}

#[test]
fn no_commit_is_acknowledged_and_the_other_file_is_left_alone() -> Result<()> {
    for ((cause, harm), exclusive) in
        HARMS.into_iter().skip(FIRST_POSSIBLE).flat_map(|harm| [(harm, false), (harm, true)])
    {
        let folder = Folder::new();
        let store = with_backup(&folder, exclusive)?;
        let world = store.scope("")?;
        harm(&folder)?;
        let left = fs::read(folder.file("w")).ok();
        for x in 2..4 {
            let commit = store.write(|tx| tx.set_voxel(&world, [x, 0, 0], 7))?;
            assert!(message(commit.wait_durable()).contains(cause), "{cause}");
        }
        let closing = message(store.close());
        assert!(closing.contains(cause) && closing.contains("revisions 3 to 4"), "{closing}");
        assert!(fs::read(folder.file("w")).ok() == left, "{cause}");
    }
    Ok(())
}

#[test]
fn an_idle_store_notices_too() -> Result<()> {
    for (cause, harm) in HARMS.into_iter().skip(FIRST_POSSIBLE) {
        let folder = Folder::new();
        let store = with_backup(&folder, false)?;
        harm(&folder)?;
        eventually(|| store.save_failure().is_some_and(|error| error.to_string().contains(cause)));
        assert_eq!(kind(store.close()), ErrorKind::Io);
    }
    Ok(())
}

#[test]
#[cfg(unix)]
fn a_store_that_lost_its_name_can_still_be_backed_up() -> Result<()> {
    for (_, harm) in &HARMS[..2] {
        let folder = Folder::new();
        let store = with_backup(&folder, false)?;
        harm(&folder)?;
        assert_eq!(kind(set(&store, 2)), ErrorKind::Io);
        backup(&store.snapshot()?, folder.file("rescued"), Packing::Unchanged, &Job::new())?;
        assert_same(&store, &Store::open(folder.file("rescued"))?);
    }
    Ok(())
}

/// A limit on the size of files stands in for a full disk. It is the whole process's, so the test
/// runs itself again in a process of its own.
#[test]
#[cfg(target_os = "linux")]
fn a_file_that_is_moved_during_a_full_disk_is_saved_to_again() -> Result<()> {
    use std::process::Command;
    if std::env::var_os("CHUNKVAULT_OWN_PROCESS").is_none() {
        let mut again = Command::new("sh");
        again.args(["-c", "trap '' XFSZ; exec \"$0\" moved_during_a_full_disk"]);
        let ran =
            cli::Ran::of(again.arg(std::env::current_exe()?).env("CHUNKVAULT_OWN_PROCESS", "1"));
        assert!(ran.status == 0 && ran.out.contains(" 1 passed"), "{ran:?}");
        return Ok(());
    }
    let limit = |size: &str| {
        let arguments = [format!("--pid={}", std::process::id()), format!("--fsize={size}:")];
        assert!(Command::new("prlimit").args(arguments).status().unwrap().success());
    };
    let folder = Folder::new();
    let (log, store) = (Log::of(&folder), with_backup(&folder, false)?);
    limit("4096");
    assert_eq!(kind(set(&store, 2)), ErrorKind::DiskFull);
    fs::rename(folder.file("w"), folder.file("moved"))?;
    assert_eq!(kind(set(&store, 3)), ErrorKind::DiskFull);
    limit("unlimited");
    eventually(|| store.save_failure().is_none() && log.has("WARN", "has been moved"));
    assert!(log.has("ERROR", "saving failed") && log.has("INFO", "saving works again"));
    set(&store, 4)?;
    assert_sound(&store);
    store.close()?;
    let moved = Store::open(folder.file("moved"))?;
    assert_eq!(moved.chunk(&moved.scope("")?, [0; 3])?.unwrap().overrides().len(), 5);
    Ok(())
}
