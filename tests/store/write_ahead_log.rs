//! The log beside a busy store: when there is one, and what becomes of it in a crash.

use std::fs;
use std::time::Duration;

use chunkvault::internals::open_disk;
use chunkvault::maintenance::{self, Packing};
use chunkvault::{ErrorKind, Job, Options, Result, Store};
use redb::{ReadableDatabase, ReadableTable};

use crate::other_processes::Server;
use crate::support::disk::{FILE, LOG, SimulatedDisk};
use crate::support::logged::{Logged, commit_numbered, commits_in, numbers_in};
use crate::support::*;

const COMMITS: u16 = 9;

fn crashed_in(folder: &Folder) -> Logged {
    let logged = Logged::new(COMMITS);
    folder.write("w", &logged.files[FILE]);
    folder.write("w-log", &logged.files[LOG]);
    logged
}

/// Commits until the store has a log, and returns how many that took in all.
fn keep_busy(store: &Store, folder: &Folder) -> u16 {
    let mut number = commits_in(store).unwrap();
    eventually(|| {
        number += 1;
        commit_numbered(store, number);
        folder.file("w-log").exists()
    });
    commit_numbered(store, number + 1);
    number + 1
}

/// Whether the file's own format row has the flag, which any build looks at before all else.
fn names_a_log(file: &[u8]) -> bool {
    let folder = Folder::new();
    folder.write("copy", file);
    let database = redb::Database::open(folder.file("copy")).unwrap();
    let meta = database
        .begin_read()
        .unwrap()
        .open_table(redb::TableDefinition::<&[u8], &[u8]>::new("meta"))
        .unwrap();
    meta.get(&b"format"[..]).unwrap().unwrap().value().windows(4).any(|name| name == b"\x03log")
}

#[test]
fn a_store_is_one_file_once_it_is_flushed_idle_or_closed() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    let assert_whole = |commits| {
        assert_eq!(folder.names(), ["w"]);
        let copy = SimulatedDisk::with([folder.read("w"), Vec::new()]);
        assert!(!names_a_log(&copy.files()[FILE]));
        assert_eq!(commits_in(&copy.open(&Options::new())), Some(commits));
    };
    let commits = keep_busy(&store, &folder);
    assert_eq!(flags(&store), [""; 0]);
    store.flush()?;
    assert_whole(commits);
    let commits = keep_busy(&store, &folder);
    eventually(|| folder.names() == ["w"]);
    assert_whole(commits);
    let commits = keep_busy(&store, &folder);
    store.close()?;
    assert_whole(commits);
    Ok(())
}

#[test]
fn a_file_without_its_own_log_does_not_open_as_if_whole() -> Result<()> {
    let (folder, other) = (Folder::new(), Logged::new(COMMITS));
    let logged = crashed_in(&folder);
    assert!(names_a_log(&logged.files[FILE]));
    let later = SimulatedDisk::with(logged.files.clone());
    let store = later.open(&Options::new());
    (10..15).for_each(|number| commit_numbered(&store, number));
    let later = later.files();
    let wrong = [
        (None, "is missing"),
        (Some(&other.files[LOG]), "another store"),
        (Some(&later[LOG]), "another moment"),
    ];
    for (log, cause) in wrong {
        log.map_or_else(
            || fs::remove_file(folder.file("w-log")).unwrap(),
            |log| folder.write("w-log", log),
        );
        for options in [Options::new(), Options::new().read_only(), Options::new().scratch()] {
            let error = options.open(folder.file("w")).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Damaged);
            assert!(
                ["w-log", cause, "after revision 2", "abandon_log"]
                    .iter()
                    .all(|words| error.to_string().contains(words)),
                "{error}"
            );
        }
        for command in ["stats w", "backup w b", "compact w", "restore w r"] {
            assert!(folder.run(command).err.contains(cause), "{command}");
        }
        assert!(folder.run("verify w").status == 1 && folder.read("w") == logged.files[FILE]);
    }
    let report = maintenance::salvage(
        folder.file("w"),
        folder.file("s"),
        None,
        &Options::new(),
        &Job::new(),
    )?;
    assert!(format!("{:?}", report.lost).contains("w-log"));
    assert_eq!(commits_in(&Store::open(folder.file("s"))?), Some(Logged::FIRST));

    let store = Options::new().abandon_log().open(folder.file("w"))?;
    assert!(
        commits_in(&store) == Some(Logged::FIRST) && store.counters().revision > COMMITS as u64
    );
    store.close()?;
    assert_sound(&Store::open(folder.file("w"))?);
    Ok(())
}

#[test]
fn a_restore_or_a_compaction_over_the_file_meets_no_stale_log() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("old"))?;
    commit_numbered(&store, 1);
    store.close()?;
    crashed_in(&folder);
    folder.ok("compact w");
    assert_eq!(folder.names(), ["old", "w"]);
    assert_eq!(commits_in(&Store::open(folder.file("w"))?), Some(COMMITS));

    let logged = crashed_in(&folder);
    maintenance::restore(folder.file("old"), folder.file("w"), true, &Options::new(), &Job::new())?;
    // As if the restore had been cut off before it took the log away.
    folder.write("w-log", &logged.files[LOG]);
    let store = Store::open(folder.file("w"))?;
    assert_eq!(commits_in(&store), Some(1));
    let commits = keep_busy(&store, &folder);
    store.close()?;
    assert_eq!(commits_in(&Store::open(folder.file("w"))?), Some(commits));
    Ok(())
}

#[test]
fn a_torn_last_frame_is_the_end() {
    let logged = Logged::new(COMMITS);
    let last = logged.frames.last().unwrap().clone();
    for cut in (last.start..last.end - 8).step_by(13) {
        for is_zeroed in [false, true] {
            let mut files = logged.files.clone();
            files[LOG].truncate(cut);
            files[LOG].resize(if is_zeroed { last.end } else { cut }, 0);
            assert_eq!(
                commits_in(&SimulatedDisk::with(files).open(&Options::new())),
                Some(COMMITS - 1)
            );
        }
    }
}

/// What is wrong with the way that a flipped bit in the log is met, if anything is.
fn judge_flip(
    logged: &Logged,
    bit: usize,
    options: &Options,
    folder: Option<&Folder>,
) -> std::result::Result<(), String> {
    let mut files = logged.files.clone();
    files[LOG][bit / 8] ^= 1 << (bit % 8);
    let hit = (Logged::FIRST + 1..)
        .zip(&logged.frames)
        .find(|(_, frame)| frame.contains(&(bit / 8)))
        .map(|(number, _)| number);
    match open_disk(options, SimulatedDisk::with(files.clone())).map(|store| commits_in(&store)) {
        Ok(Some(COMMITS)) => return Ok(()),
        // The case that remains: nothing tells this from a frame that was never finished.
        Ok(Some(commits)) if commits == COMMITS - 1 && hit == Some(COMMITS) => return Ok(()),
        Err(error)
            if error.kind() == ErrorKind::Damaged && error.to_string().contains("the log") => {}
        outcome => return Err(format!("bit {bit} gave {outcome:?}")),
    }
    let Some(folder) = folder else { return Ok(()) };
    folder.write("w", &files[FILE]);
    folder.write("w-log", &files[LOG]);
    fs::remove_file(folder.file("s")).ok();
    let report = maintenance::salvage(
        folder.file("w"),
        folder.file("s"),
        None,
        &Options::new(),
        &Job::new(),
    )
    .unwrap();
    let saved = Store::open(folder.file("s")).unwrap();
    assert_sound(&saved);
    assert_eq!(
        numbers_in(&saved),
        (1..=COMMITS).filter(|&number| Some(number) != hit).collect::<Vec<_>>()
    );
    assert!(hit.is_none_or(|hit| {
        format!("{:?}", report.lost).contains(&format!("revisions {hit} to {hit} are lost"))
    }));
    Ok(())
}

#[test]
fn a_flipped_bit_in_the_log_is_named_and_salvage_takes_every_other_frame() {
    let (logged, folder, options) =
        (Logged::new(COMMITS), Folder::new(), Options::new().scratch().worker_threads(0));
    let stride = size_from_env("CHUNKVAULT_LOG_FLIP_STRIDE", 37) as usize;
    for (index, bit) in (0..8 * logged.end()).step_by(stride).enumerate() {
        judge_flip(&logged, bit, &options, (index % 16 == 0).then_some(&folder)).unwrap();
    }
    println!("{} flips in a log of {} bytes", (8 * logged.end()).div_ceil(stride), logged.end());
}

#[test]
fn canary_a_store_that_passes_over_a_flipped_bit_in_the_log_is_caught() {
    let logged = Logged::new(COMMITS);
    assert!(
        judge_flip(&logged, 8 * logged.frames[2].start, &Options::new().abandon_log(), None)
            .is_err()
    );
}

#[test]
fn the_log_is_bounded_and_a_frame_of_an_earlier_lap_is_never_replayed() -> Result<()> {
    const BUDGET: usize = 256 << 10;
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new().memory_budget(BUDGET));
    let world = store.scope("")?;
    let recording = disk.record(|| {
        // Frames of one size lie exactly over those of the lap before.
        for number in 1000..1600_u16 {
            let intent = chunkvault::Intent::edit().recorded(false);
            let commit = store
                .write_as(&intent, |tx| tx.set_setting(&world, "n", Some(&number.to_le_bytes())));
            commit.unwrap().wait_durable().unwrap();
            assert!(
                disk.state().files[LOG].len() <= BUDGET / 8
                    && store.counters().pending_bytes <= BUDGET / 4
            );
            if number % 7 == 0 {
                let crashed = disk.copy().open(&Options::new().scratch());
                let found =
                    crashed.snapshot().unwrap().setting(&crashed.scope("").unwrap(), "n").unwrap();
                assert_eq!(found.as_deref(), Some(&number.to_le_bytes()[..]));
            }
        }
    });
    assert!(recording.writes_to(LOG).filter(|&(start, _)| start == 32).count() >= 2);
    Ok(())
}

#[test]
fn every_way_in_replays_the_log_and_readers_change_no_byte() -> Result<()> {
    let (folder, job) = (Folder::new(), Job::new());
    let logged = crashed_in(&folder);
    for options in [Options::new().read_only(), Options::new().scratch()] {
        let store = options.open(folder.file("w"))?;
        assert_eq!(
            (commits_in(&store), store.counters().durable_revision),
            (Some(COMMITS), COMMITS as u64)
        );
        assert_sound(&store);
    }
    ["verify w", "backup w backup", "salvage w salvaged", "restore w restored"]
        .iter()
        .for_each(|command| drop(folder.ok(command)));
    assert!([folder.read("w"), folder.read("w-log")] == logged.files);
    maintenance::compact(folder.file("w"), Packing::default(), &Options::new(), &job)?;
    for name in ["backup", "salvaged", "restored", "w"] {
        assert!(!names_a_log(&folder.read(name)));
        assert_eq!(commits_in(&Store::open(folder.file(name))?), Some(COMMITS), "{name}");
    }
    Ok(())
}

#[test]
fn a_reader_needs_no_way_to_write() {
    let disk = SimulatedDisk::with(Logged::new(COMMITS).files);
    disk.state().is_full = true;
    assert_eq!(commits_in(&disk.open(&Options::new().read_only())), Some(COMMITS));
}

#[test]
fn a_reader_in_another_process_sees_each_acknowledged_commit_in_the_log() -> Result<()> {
    let folder = Folder::new();
    let mut server = Server::start(&folder);
    let reader = Options::new()
        .read_only()
        .save_interval(Duration::from_secs(3600))
        .open(folder.file("w"))?;
    let (world, mut from_log) = (reader.scope("")?, 0);
    for voxel_type in 1..40 {
        server.send(voxel_type);
        let revision = server.receipt();
        reader.refresh()?;
        assert_eq!(
            (reader.voxel(&world, [0; 3])?, reader.counters().revision),
            (Some(voxel_type.into()), revision)
        );
        from_log += usize::from(reader.counters().pending_bytes > 0);
    }
    assert!(from_log > 0);
    eventually(|| {
        folder.names() == ["w"] && reader.refresh().is_ok() && reader.counters().pending_bytes == 0
    });
    Ok(())
}

#[test]
fn replay_comes_before_revisions_are_marked_lost() -> Result<()> {
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new());
    (1..COMMITS).for_each(|number| commit_numbered(&store, number));
    let cursor = store.snapshot()?.feed_cursor();
    commit_numbered(&store, COMMITS);
    let crashed = disk.copy().open(&Options::new());
    assert_eq!(all(crashed.snapshot()?.changes(&cursor)?).len(), 1);
    Ok(())
}

#[test]
fn commits_become_durable_while_a_checkpoint_waits_for_the_disk() {
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new());
    (1..5).for_each(|number| commit_numbered(&store, number));
    let _held = disk.hold_only(FILE);
    eventually(|| disk.state().waiting_syncs == 1);
    (5..10).for_each(|number| commit_numbered(&store, number));
    assert_eq!(commits_in(&disk.copy().open(&Options::new())), Some(9));
}

#[test]
fn a_full_disk_fails_a_logged_commit_until_there_is_room() -> Result<()> {
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new());
    (1..5).for_each(|number| commit_numbered(&store, number));
    disk.state().is_full = true;
    let commit =
        store.write(|tx| tx.scope("").and_then(|world| tx.set_voxel(&world, [80, 0, 0], 5)))?;
    assert_eq!(kind(commit.wait_durable()), ErrorKind::DiskFull);
    assert_eq!(commits_in(&disk.copy().open(&Options::new())), Some(4));
    disk.state().is_full = false;
    eventually(|| commit.is_durable().is_ok_and(|is| is));
    assert_eq!(commits_in(&disk.copy().open(&Options::new())), Some(5));
    Ok(())
}

#[test]
fn a_log_that_is_deleted_or_cannot_be_made_is_reported_and_loses_nothing() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    let commits = keep_busy(&store, &folder) + 1;
    // Windows does not let it be deleted, only emptied.
    if cfg!(windows) {
        folder.write("w-log", "");
    } else {
        fs::remove_file(folder.file("w-log"))?;
    }
    commit_numbered(&store, commits);
    assert!(store.background_failure().unwrap().to_string().contains("w-log"));
    let copy = SimulatedDisk::with([folder.read("w"), Vec::new()]);
    assert_eq!(commits_in(&copy.open(&Options::new())), Some(commits));
    store.close()?;

    folder.write("w-log", "the server's own diary");
    let store = Store::open(folder.file("w"))?;
    (commits + 1..commits + 6).for_each(|number| commit_numbered(&store, number));
    assert!(store.background_failure().unwrap().to_string().contains("w-log"));
    store.close()?;
    assert_eq!(folder.read("w-log"), b"the server's own diary");
    Ok(())
}

#[test]
fn an_option_or_a_list_of_flags_turns_the_log_off() {
    let cases = [
        (Options::new().write_ahead_log(false), false),
        (Options::new().allow_flags(["dense-pages"]), false),
        (Options::new().allow_flags(["log"]), true),
    ];
    for (options, has_log) in cases {
        let disk = SimulatedDisk::new();
        let store = disk.open(&options);
        let recording = disk.record(|| (1..8).for_each(|number| commit_numbered(&store, number)));
        assert_eq!(recording.writes_to(LOG).count() > 0, has_log);
    }
    let disk = SimulatedDisk::with(Logged::new(COMMITS).files);
    assert_eq!(commits_in(&disk.open(&Options::new().allow_flags([]))), Some(COMMITS));
}

#[cfg(unix)]
#[test]
fn the_log_is_as_private_as_its_store() -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    fs::set_permissions(folder.file("w"), fs::Permissions::from_mode(0o640))?;
    keep_busy(&store, &folder);
    assert_eq!(fs::metadata(folder.file("w-log"))?.permissions().mode() & 0o777, 0o640);
    Ok(())
}
