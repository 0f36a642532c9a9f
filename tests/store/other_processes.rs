//! Readers beside a writer, second writers, and a process that is killed.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use chunkvault::{Area, ErrorKind, Options, Result, Store};

use crate::support::*;

/// `chunkvault edit`, as a stand-in for a game server.
pub struct Server {
    pub process: Child,
    receipts: std::io::Lines<BufReader<std::process::ChildStdout>>,
}

impl Server {
    pub fn start(folder: &Folder) -> Self {
        Store::open(folder.file("w")).unwrap().close().unwrap();
        let mut process =
            folder.command("edit w").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { receipts: BufReader::new(process.stdout.take().unwrap()).lines(), process }
    }

    /// Sets two voxels, in two chunks, to the same type.
    pub fn send(&mut self, voxel_type: u16) {
        let edit = |x| serde_json::json!({ "at": [x, 0, 0], "voxelType": voxel_type });
        writeln!(
            self.process.stdin.as_ref().unwrap(),
            "{}",
            serde_json::json!({ "edits": [edit(0), edit(1000)] })
        )
        .unwrap();
    }

    pub fn receipt(&mut self) -> u64 {
        self.receipts.next().unwrap().unwrap().parse::<serde_json::Value>().unwrap()["revision"]
            .as_u64()
            .unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

fn both_voxels(store: &Store) -> [u16; 2] {
    let (snapshot, world) = (store.snapshot().unwrap(), store.scope("").unwrap());
    [0, 1000].map(|x| snapshot.voxel(&world, [x, 0, 0]).unwrap().unwrap().voxel_type())
}

#[test]
fn a_killed_process_loses_no_commit_that_it_reported() -> Result<()> {
    let (folder, mut last_revision) = (Folder::new(), 0);
    for reported in [1, 7, 60, 200] {
        let mut server = Server::start(&folder);
        (1..=400).for_each(|voxel_type| server.send(voxel_type));
        for _ in 0..reported {
            assert!(std::mem::replace(&mut last_revision, server.receipt()) < last_revision);
        }
        drop(server);
        let crashed = folder.read("w");
        let [a, b] = both_voxels(&Options::new().read_only().open(folder.file("w"))?);
        assert!(a == b && a >= reported);
        folder.ok("verify w");
        assert!(folder.read("w") == crashed);
    }
    Ok(())
}

#[test]
fn a_reader_follows_a_live_writer_and_its_long_scan_stops_no_commit() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    generate(&store, &store.scope("")?, Area::new([0, 1, 0], [9, 9, 9]));
    store.close()?;
    let mut server = Server::start(&folder);
    server.send(1);
    server.receipt();
    let reader = Options::new().read_only().open(folder.file("w"))?;
    let (mut scan, mut subscription) =
        (reader.snapshot()?.chunks(&reader.scope("")?, Area::ALL), reader.subscribe(None)?);
    scan.next().unwrap()?;
    for voxel_type in 2..50 {
        server.send(voxel_type);
        server.receipt();
        reader.refresh()?;
        assert_eq!(both_voxels(&reader), [voxel_type; 2]);
    }
    assert_eq!(
        (all(scan).len(), subscription.next_changes(1000, Default::default())?.len()),
        (901, 96)
    );
    assert_eq!(kind(reader.write(|_| Ok(()))), ErrorKind::ReadOnly);
    ["verify w", "backup w b", "stats w", "changes w"]
        .iter()
        .for_each(|command| drop(folder.ok(command)));

    drop(server);
    let mut server = Server::start(&folder);
    server.send(99);
    eventually(|| both_voxels(&reader) == [99; 2]);
    Ok(())
}

#[test]
fn a_reader_of_a_crashed_file_does_not_keep_the_server_from_restarting() -> Result<()> {
    let folder = Folder::new();
    let mut server = Server::start(&folder);
    server.send(1);
    server.receipt();
    drop(server);
    let reader = Options::new().read_only().open(folder.file("w"))?;
    assert_eq!(both_voxels(&reader), [1; 2]);
    let mut server = Server::start(&folder);
    server.send(2);
    server.receipt();
    eventually(|| reader.refresh().is_ok() && both_voxels(&reader) == [2; 2]);
    Ok(())
}

#[test]
fn a_second_writer_is_refused_also_through_a_link_until_the_first_is_killed() -> Result<()> {
    let folder = Folder::new();
    let mut server = Server::start(&folder);
    server.send(1);
    server.receipt();
    #[cfg(unix)]
    std::os::unix::fs::symlink(folder.file("w"), folder.file("link"))?;
    // A symbolic link takes a privilege there.
    #[cfg(windows)]
    std::fs::hard_link(folder.file("w"), folder.file("link"))?;
    assert_eq!(
        ["w", "link"].map(|name| kind(Store::open(folder.file(name)))),
        [ErrorKind::InUse; 2]
    );
    folder.refuses("compact link", &["in use"]);
    drop(server);
    let _first = Options::new().exclusive(true).open(folder.file("link"))?;
    assert_eq!(kind(Store::open(folder.file("w"))), ErrorKind::InUse);
    folder.refuses("stats w", &["in use"]);
    Ok(())
}

/// Windows has to close a store before it can replace it.
#[test]
#[cfg(windows)]
fn no_writer_gets_in_while_the_file_is_handed_over_and_a_crash_there_does_no_harm() -> Result<()> {
    let folder = Folder::new();
    Store::open(folder.file("w"))?.close()?;
    let marker = std::fs::File::create(folder.file("w-replacing"))?;
    marker.lock()?;
    assert_eq!(kind(Store::open(folder.file("w"))), ErrorKind::InUse);
    drop(marker);
    Store::open(folder.file("w"))?.close()?;
    std::fs::remove_file(folder.file("w-replacing"))?;
    folder.ok("compact w");
    assert_eq!(folder.names(), ["w"]);
    Ok(())
}

#[test]
fn a_scratch_store_stands_still_and_saves_nothing() -> Result<()> {
    let folder = Folder::new();
    let mut server = Server::start(&folder);
    server.send(1);
    server.receipt();
    let scratch = Options::new().scratch().open(folder.file("w"))?;
    let commit =
        scratch.write(|tx| tx.scope("").and_then(|world| tx.set_voxel(&world, [0; 3], 77)))?;
    server.send(2);
    server.receipt();
    assert_eq!(
        (both_voxels(&scratch), kind(commit.wait_durable())),
        ([77, 1], ErrorKind::ReadOnly)
    );
    scratch.close()?;
    assert_eq!(folder.json("voxel w --at 0,0,0")["voxelType"], 2);
    Ok(())
}
