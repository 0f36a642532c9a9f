//! Systems that lack a kind of sync or of lock, and what is synced when. `support/odd_system.c`
//! stands between the command and the C library.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use chunkvault::{Options, Result, Store};

use crate::support::cli::Ran;
use crate::support::*;

struct System {
    name: &'static str,
    folder: Folder,
    library: Folder,
}

impl System {
    fn new(name: &'static str) -> Self {
        let library = Folder::new();
        library.write("odd.c", include_str!("support/odd_system.c"));
        let mut compiler = Command::new("cc");
        compiler.args(["-shared", "-fPIC", "odd.c", "-o", "odd.so", "-ldl"]);
        assert!(compiler.current_dir(library.path()).status().unwrap().success());
        let folder = Folder::new();
        Store::open(folder.file("w")).unwrap().close().unwrap();
        Self { name, folder, library }
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.folder.command(arguments);
        command.env("LD_PRELOAD", self.library.file("odd.so")).env("ODD_SYSTEM", self.name);
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    #[track_caller]
    fn ok(&self, arguments: &str) -> Ran {
        let ran = self.run(arguments);
        assert_eq!(ran.status, 0, "{arguments}: {ran:?}");
        ran
    }

    /// A writer that has made the voxel 1, 2 and so on through 5, and so has a log.
    fn busy_writer(&self) -> Writer {
        let mut command = self.command("edit w");
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut writer =
            Writer { receipts: BufReader::new(process.stdout.take().unwrap()), process };
        for voxel_type in 1..=5 {
            writer.send(voxel_type);
            writer.await_receipt();
        }
        writer
    }

    /// Leaves the writer in the sync of a frame that makes the voxel 6.
    fn stall(&self, writer: &mut Writer) {
        self.folder.write("hold", "");
        writer.send(6);
        eventually(|| self.folder.file("held").exists());
    }

    fn voxel_in(&self, store: &str) -> i64 {
        self.ok(&format!("voxel {store} --at 0,0,0 --json")).json()["voxelType"].as_i64().unwrap()
    }

    fn does_all_that_a_store_needs(&self) {
        let writer = self.busy_writer();
        assert!(self.folder.file("w-log").exists());
        drop(writer);
        let commands = [
            "verify w",
            "backup w b",
            "compact w",
            "restore b w --apply",
            "salvage w s",
            "export w -o out",
        ];
        commands.iter().for_each(|command| drop(self.ok(command)));
        assert_eq!(["w", "b", "s"].map(|store| self.voxel_in(store)), [5; 3]);
    }
}

/// It is killed when it is dropped.
struct Writer {
    process: Child,
    receipts: BufReader<ChildStdout>,
}

impl Writer {
    fn send(&mut self, voxel_type: i16) {
        let edits = serde_json::json!({ "edits": [{ "at": [0, 0, 0], "voxelType": voxel_type }] });
        writeln!(self.process.stdin.as_ref().unwrap(), "{edits}").unwrap();
    }

    fn await_receipt(&mut self) {
        let mut line = String::new();
        self.receipts.read_line(&mut line).unwrap();
        assert!(line.contains("revision"), "{line}");
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

#[test]
fn a_file_system_need_not_sync_folders() {
    let system = System::new("no-folder-sync");
    system.does_all_that_a_store_needs();
    system.ok(&format!("push w {}", system.folder.url()));
}

#[test]
fn a_folder_whose_sync_fails_is_still_an_error() {
    let system = System::new("failing-folder-sync");
    for command in ["backup w b", "export w -o out"] {
        assert!(system.run(command).err.contains("Input/output error"), "{command}");
    }
}

#[test]
fn a_plain_sync_serves_where_the_full_one_is_refused() {
    System::new("no-full-sync").does_all_that_a_store_needs();
}

#[test]
fn without_range_locks_one_process_at_a_time_has_the_store() {
    let system = System::new("no-range-locks");
    system.does_all_that_a_store_needs();
    let writer = system.busy_writer();
    for command in ["edit w", "compact w", "stats w", "salvage w other"] {
        let ran = system.run(command);
        assert!(ran.status == 2 && ran.err.contains("in use"), "{command}: {ran:?}");
    }
    drop(writer);
    system.ok("edit w");
}

#[test]
fn an_export_is_synced_before_it_is_named_and_its_folder_afterwards() {
    for command in ["export w -o out", "export w --format luanti -o out"] {
        let system = System::new("telling");
        let told = system.ok(command).err;
        let syncs = Vec::from_iter(told.lines().filter(|line| line.starts_with("sync ")));
        assert!(syncs.len() > 1 && syncs[0].ends_with("without out"), "{command}: {told}");
        assert_eq!(syncs.last(), Some(&"sync folder with out"), "{command}");
    }
}

#[test]
fn no_reader_sees_a_commit_whose_sync_has_not_ended() -> Result<()> {
    let system = System::new("slow-log");
    let follower = Options::new().read_only().open(system.folder.file("w"))?;
    let followed = || {
        follower.refresh()?;
        follower.voxel(&follower.scope("")?, [0; 3])
    };
    let mut writer = system.busy_writer();
    system.stall(&mut writer);
    assert_eq!(followed()?, Some(5.into()));
    for (command, copy) in [("backup w b", "b"), ("salvage w s", "s"), ("restore w r", "r")] {
        system.folder.ok(command);
        assert_eq!(system.voxel_in(copy), 5, "{command}");
    }
    fs::remove_file(system.folder.file("hold"))?;
    writer.await_receipt();
    assert_eq!(followed()?, Some(6.into()));
    Ok(())
}

#[test]
fn a_reader_syncs_what_a_killed_writer_has_left() {
    let mut system = System::new("slow-log");
    system.stall(&mut system.busy_writer());
    system.name = "telling";
    let ran = system.ok("voxel w --at 0,0,0 --json");
    assert_eq!(ran.json()["voxelType"], 6);
    assert!(ran.err.contains("sync w-log ") && ran.err.contains("sync w "), "{ran:?}");
}
