//! The live map, with a client of our own. `.ci/luanti-live` has real servers.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use chunkvault::internals::serve_luanti;
use chunkvault::luanti::{self, LiveWorld, leave};
use chunkvault::maintenance::{Packing, backup};
use chunkvault::{ErrorKind, HistoryFilter, Intent, Job, Options, Result, Run};

use super::luanti_worlds::{Block, USUAL};
use super::postgres_client::{
    Client, answer, call, message as framed, preparation, query, startup,
};
use super::*;

const PLAIN: Block = Block { item_x: None, ..USUAL };
const ROBBED: Block = Block { inventory: "EndInventory\n", ..USUAL };

fn serve(folder: &Folder, name: &str) -> Result<(LiveWorld, Client)> {
    let mut world = LiveWorld::open(folder.file(name), Some("own"), &Options::new(), &Job::new())?;
    world.serve()?;
    Ok((world, Client::connect(&folder.file(name))))
}

fn within(block: Option<Vec<u8>>) -> Vec<u8> {
    zstd::decode_all(&block.unwrap()[1..]).unwrap()
}

fn with_more() -> Vec<u8> {
    [
        vec![29],
        zstd::encode_all(&*[USUAL.plain(29), b"of a later engine".into()].concat(), 1).unwrap(),
    ]
    .concat()
}

fn settings(folder: &Folder) -> String {
    String::from_utf8(folder.read("world/world.mt")).unwrap()
}

#[test]
fn a_world_moves_in_is_played_and_moves_out_with_every_block() -> Result<()> {
    let folder = Folder::new();
    let odd = [([5, 0, 0], b"\x1eof version 30".to_vec()), ([6, 0, 0], with_more())];
    let blocks =
        [vec![([-1, 2, 0], USUAL.encode(29)), ([1, 0, 0], PLAIN.encode(28))], odd.to_vec()]
            .concat();
    folder.write_map("world", false, &blocks);
    let old_map = folder.read("world/map.sqlite");
    let (world, mut client) = serve(&folder, "world")?;
    assert!(settings(&folder).starts_with("\u{feff}gameid = own\r\nbackend = postgresql\n"));
    assert_eq!(
        fs::metadata(Client::host(&folder.file("world")).unwrap())?.permissions().mode() & 0o077,
        0
    );
    assert_eq!(kind(serve(&folder, "world")), ErrorKind::InUse);
    assert_eq!(kind(leave(folder.file("world"), &Options::new(), &Job::new())), ErrorKind::InUse);
    assert_eq!(
        [within(client.read([-1, 2, 0])), within(client.read([1, 0, 0]))],
        [USUAL.plain(29), PLAIN.plain(29)]
    );
    assert_eq!(
        [client.read([5, 0, 0]), client.read([6, 0, 0]), client.read([7, 0, 0])],
        [Some(odd[0].1.clone()), Some(with_more()), None]
    );

    client.save(&[
        ([5, 0, 0], PLAIN.encode(29)),
        ([1, 0, 0], b"junk".into()),
        ([2000, 0, 0], PLAIN.encode(29)),
        ([-1, 2, 0], ROBBED.encode(29)),
    ]);
    client.ask(&call("delete", &[6, 0, 0], None)).unwrap();
    assert_eq!(client.list(), ["-1,2,0", "1,0,0", "2000,0,0", "5,0,0"]);
    assert_sound(world.store());
    world.close()?;
    assert!(Client::host(&folder.file("world")).is_none());

    assert_eq!(leave(folder.file("world"), &Options::new(), &Job::new())?.chunks, 4);
    assert_eq!(settings(&folder), "\u{feff}gameid = own\r\nbackend = sqlite3\n");
    assert_eq!(
        (folder.read("world/map.sqlite.old"), folder.read_block("world", "pos = 5")),
        (old_map, PLAIN.plain(29))
    );
    let (_world, mut client) = serve(&folder, "world")?;
    assert_eq!(
        (within(client.read([-1, 2, 0])), client.read([1, 0, 0])),
        (ROBBED.plain(29), Some(b"junk".into()))
    );
    Ok(())
}

#[test]
fn a_block_that_was_read_ahead_is_not_served_once_it_has_changed() -> Result<()> {
    let folder = Folder::new();
    let (_world, mut client) = serve(&folder, "world")?;
    client.save(&Vec::from_iter((0..6).map(|x| ([x, 0, 0], PLAIN.encode(29)))));
    for x in 0..4 {
        assert_eq!(within(client.read([x, 0, 0])), PLAIN.plain(29));
    }
    client.write([4, 0, 0], &ROBBED.encode(29));
    assert_eq!(within(client.read([4, 0, 0])), ROBBED.plain(29));
    assert_eq!(client.read([5, 1, 0]), None);
    Ok(())
}

#[test]
fn a_save_is_one_durable_commit_of_what_has_changed() -> Result<()> {
    let folder = Folder::new();
    let (world, mut client) = serve(&folder, "world")?;
    let (store, many) =
        (world.store(), Vec::from_iter((0..100).map(|x| ([x, 2, 1], PLAIN.encode(29)))));
    let before = store.counters().revision;
    client.save(&[many.clone(), vec![([-1, 2, 0], USUAL.encode(29))]].concat());
    assert_eq!(
        (store.counters().revision, store.counters().durable_revision),
        (before + 1, before + 1)
    );
    client.save(&many);
    client.save(&[([-1, 2, 0], Block { ids: [7, 300], ..USUAL }.encode(29))]);
    assert_eq!(store.counters().revision, before + 1);
    assert_eq!(store.snapshot()?.history(&HistoryFilter::new()).count(), 0);

    client.save(&[
        ([-1, 2, 0], Block { item_x: None, ..ROBBED }.encode(29)),
        ([0, 3, 0], PLAIN.encode(29)),
    ]);
    let edits = all(store.snapshot()?.history(&HistoryFilter::new()));
    assert_eq!(Vec::from_iter(edits.iter().map(|edit| edit.at())), [[-15, 34, 3]]);
    assert_eq!(store.snapshot()?.all_records().count(), 0);
    store.undo(&[edits[0].commit.revision], &Intent::edit(), Run::Apply)?;
    assert!(store.snapshot()?.all_records().count() == 1 && client.read([0, 3, 0]).is_some());
    // Only its light is marked as stale.
    assert_eq!(within(client.read([-1, 2, 0]))[3..], USUAL.plain(29)[3..]);

    client.ask(&query("BEGIN")).unwrap();
    (0..80).for_each(|x| client.write([x, 9, 9], &PLAIN.encode(29)));
    client.ask(&call("delete", &[0, 3, 0], None)).unwrap();
    assert_eq!(
        (client.read([3, 9, 9]), client.read([0, 3, 0]), client.list().len()),
        (Some(PLAIN.encode(29)), None, 181)
    );
    drop(client);
    let mut client = Client::connect(&folder.file("world"));
    client.write([0, 4, 0], &PLAIN.encode(29));
    assert_eq!(client.list().len(), 103);
    assert_sound(store);
    Ok(())
}

fn large_save() -> Vec<u8> {
    let writes = (0..9).map(|x| call("write", &[x, 0, 0], Some(&PLAIN.encode(29))));
    [startup(), preparation(), query("BEGIN"), writes.flatten().collect(), query("COMMIT")].concat()
}

#[test]
fn a_save_that_is_too_large_for_a_transaction_is_whole_or_absent_at_each_revision() -> Result<()> {
    let folder = Folder::new();
    let bucket = chunkvault::replication::Bucket::folder(folder.file("bucket"));
    let store = Options::new().replicate(&bucket).open(folder.file("w"))?;
    store.write(|_| Ok(()))?.wait_replicated()?;
    let answers = serve_luanti(&store, &large_save(), None, 2)?;
    assert!(answers.ends_with(b"COMMIT\0Z\0\0\0\x05I"));
    let (last, mut outcomes) = (store.counters().revision, Vec::new());
    store.close()?;
    for revision in 1..=last {
        let (name, moment) =
            (format!("world{revision}"), chunkvault::replication::Moment::Revision(revision));
        fs::create_dir(folder.file(&name))?;
        chunkvault::replication::recover(
            &bucket,
            folder.file(&name).join("map.vault"),
            moment,
            &Options::new(),
            &Job::new(),
        )?;
        let exported =
            folder.run(&format!("export {name}/map.vault --format luanti -o out{revision}"));
        let is_unfinished = exported.err.contains("very large save");
        if is_unfinished {
            let fill = "--box 8,0,0:8,0,0 --type own:repair --new-type --ungenerated --apply";
            folder.ok(&format!("fill {name}/map.vault {fill}"));
        }
        let (world, mut client) = serve(&folder, &name)?;
        outcomes.push((client.list().len(), is_unfinished));
        let (snapshot, scope) = (world.store().snapshot()?, world.store().scope("")?);
        let kind = snapshot.voxel(&scope, [128, 0, 0])?.map_or(0, |voxel| voxel.voxel_type());
        assert_eq!(snapshot.palette(&scope)?[&kind].name == "own:repair", is_unfinished);
    }
    outcomes.dedup();
    assert_eq!(outcomes, [(0, false), (9, true), (9, false)]);
    Ok(())
}

#[test]
fn a_block_that_the_store_cannot_take_fails_its_save_and_no_other() -> Result<()> {
    let folder = Folder::new();
    let (world, mut client) = serve(&folder, "world")?;
    client.ask(&query("BEGIN")).unwrap();
    client.write([0; 3], &PLAIN.encode(29));
    let huge = call("write", &[1, 0, 0], Some(&vec![99; 17 << 20]));
    assert!(client.ask(&huge).unwrap_err().contains("the block"));
    assert!(client.ask(&query("COMMIT")).is_err());
    drop(client);
    world.close()?;
    assert!(serve(&folder, "world")?.1.list().is_empty());
    Ok(())
}

#[test]
fn anything_else_is_refused_and_harms_nothing() -> Result<()> {
    let folder = Folder::new();
    let (world, mut client) = serve(&folder, "world")?;
    client.write([0; 3], &PLAIN.encode(29));
    for text in ["DROP TABLE blocks", "SELECT 1", "BEGIN; DELETE FROM blocks", ""] {
        assert!(client.ask(&query(text)).unwrap_err().contains("no database"));
    }
    client.ask(&query("BEGIN")).unwrap();
    client.write([1; 3], &PLAIN.encode(29));
    for bad in [
        call("write", &[1 << 20, 0, 0], Some(b"")),
        call("write", &[0; 3], None),
        call("other", &[], None),
        query("COMMIT"),
    ] {
        assert!(client.ask(&bad).unwrap_err().contains("chunkvault: "));
    }
    for (bad, words) in [
        (b"B\x7f\0\0\0".into(), "longer than"),
        (b"Q\0\x10\0\0".into(), "longer than"),
        (framed(b'B', b"\0\0\x7f"), "well formed"),
        (b"?????".into(), "longer than"),
    ] {
        assert!(Client::connect(&folder.file("world")).ask(&bad).unwrap_err().contains(words));
    }
    assert_eq!(client.list(), ["0,0,0"]);

    let with =
        |password: &str| [startup(), framed(b'p', format!("{password}\0").as_bytes())].concat();
    assert!(
        message(serve_luanti(world.store(), &with("guess"), Some("secret"), 9))
            .contains("password is wrong")
    );
    assert!(
        answer(&mut &*serve_luanti(world.store(), &with("secret"), Some("secret"), 9)?).is_ok()
    );
    assert!(answer(&mut &*serve_luanti(world.store(), &large_save(), Some("secret"), 9)?).is_err());
    Ok(())
}

#[test]
fn broken_off_anywhere_the_world_starts_one_way_or_the_other() -> Result<()> {
    let folder = Folder::new();
    folder.write_map("world", true, &[([0; 3], PLAIN.encode(29))]);
    let (world, original) = (folder.file("world"), settings(&folder));
    for steps in 0.. {
        match LiveWorld::open(&world, None, &Options::new(), &cancelled_after(steps)) {
            Err(error) => assert_eq!(error.kind(), ErrorKind::Cancelled),
            Ok(_) => break,
        }
        assert!(settings(&folder) == original || world.join("map.vault").exists());
    }
    // As after a kill just before world.mt was replaced, and more play on SQLite.
    fs::remove_file(world.join("map.sqlite"))?;
    folder.write_map("world", true, &[([1; 3], PLAIN.encode(29))]);
    folder.write("world/map.vault.partial", "torn");
    assert_eq!(serve(&folder, "world")?.1.list(), ["1,1,1"]);
    assert!(world.join("map.vault.old").exists());

    fs::remove_file(world.join("map.vault"))?;
    assert!(message(serve(&folder, "world")).contains("map.vault is missing"));
    folder.write("world/world.mt", "backend = postgresql\npgsql_connection = host=elsewhere\n");
    assert!(message(serve(&folder, "world")).contains("--migrate sqlite3"));
    Ok(())
}

#[test]
fn a_backup_is_a_whole_world() -> Result<()> {
    let folder = Folder::new();
    folder.write_within("world/world.mt", "gameid = own\nload_mod_pipes = true");
    folder.write_within("world/players/ada", "an inventory");
    let (world, mut client) = serve(&folder, "world")?;
    client.write([0; 3], &PLAIN.encode(29));
    folder.write("world/map_meta.txt", "seed = 7\n");
    eventually(|| files_of(world.store(), "").contains_key("luanti/map_meta.txt"));
    fs::create_dir(folder.file("copy"))?;
    backup(&world.store().snapshot()?, folder.file("copy/map.vault"), Packing::Dense, &Job::new())?;
    assert_eq!(serve(&folder, "copy")?.1.list(), ["0,0,0"]);
    assert_eq!(
        [folder.read("copy/players/ada"), folder.read("copy/map_meta.txt")],
        [&b"an inventory"[..], b"seed = 7\n"]
    );
    let (snapshot, scope) = (world.store().snapshot()?, world.store().scope("")?);
    luanti::export(&snapshot, &scope, folder.file("out"), 1, &Job::new())?;
    assert_eq!(
        folder.read("out/world.mt"),
        b"gameid = own\nload_mod_pipes = true\nbackend = sqlite3\n"
    );
    Ok(())
}

#[test]
fn a_database_is_kept_together_with_its_log_and_a_bucket_is_no_part_of_the_world() -> Result<()> {
    let folder = Folder::new();
    folder.write_within("world/world.mt", "gameid = own\n");
    let bucket = chunkvault::replication::Bucket::folder(folder.file("world/replica"));
    let options = Options::new().replicate(&bucket);
    let stored_names = || -> Result<Vec<String>> {
        let world = LiveWorld::open(folder.file("world"), None, &options, &Job::new())?;
        let names = files_of(world.store(), "").into_keys().collect();
        world.close().map(|()| names)
    };
    let database = rusqlite::Connection::open(folder.file("world/mod.sqlite")).unwrap();
    database.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE rows (text)").unwrap();
    stored_names()?;
    let insert = "INSERT INTO rows VALUES (zeroblob(50000));";
    database.execute_batch(&format!("{insert} PRAGMA wal_checkpoint(RESTART); {insert}")).unwrap();
    assert_eq!(stored_names()?, ["luanti/mod.sqlite", "luanti/mod.sqlite-wal", "luanti/world.mt"]);

    fs::create_dir(folder.file("copy"))?;
    folder.ok("backup world/map.vault copy/map.vault");
    serve(&folder, "copy")?;
    let copy = rusqlite::Connection::open(folder.file("copy/mod.sqlite")).unwrap();
    let bytes = copy.query_row("SELECT sum(length(text)) FROM rows", [], |row| row.get(0));
    assert_eq!(bytes, Ok(100_000));
    drop(database);
    assert_eq!(stored_names()?, ["luanti/mod.sqlite", "luanti/world.mt"]);
    Ok(())
}

#[test]
fn the_command_stands_in_for_its_server() -> Result<()> {
    let folder = Folder::new();
    folder.refuses("luanti world -- /bin/true", &["--gameid"]);
    folder.write("script", "trap 'exit 7' TERM; read line; echo \"$line $*\"; : >ready; while :; do /bin/sleep 0.02; done");
    let mut command =
        folder.command("luanti world --save-points 2x1m -- /bin/sh script --gameid own");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    std::io::Write::write_all(child.stdin.as_mut().unwrap(), b"hello\n")?;
    eventually(|| folder.file("ready").exists());
    Client::connect(&folder.file("world")).write([0; 3], &PLAIN.encode(29));
    assert_eq!(folder.json("count world/map.vault")["counts"]["default:chest"], 1);
    eventually(|| folder.json("savepoint world/map.vault list")["savePoints"][0].is_object());
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&child),
        rustix::process::Signal::TERM,
    )
    .unwrap();
    let ended = child.wait_with_output()?;
    assert_eq!(
        (ended.status.code(), &*ended.stdout),
        (Some(7), &b"hello --gameid own --world world\n"[..])
    );
    assert!(!folder.file("world/map.vault-log").exists());
    folder.refuses("luanti world -- ./no-such-server", &["starting ./no-such-server"]);
    assert_eq!(folder.json("luanti world --leave")["blocks"], 1);
    folder.refuses("luanti world --leave", &["already"]);
    Ok(())
}

/// Each node's name and params, by a reading of the bytes that owes nothing to the library's.
fn nodes_of(block: &[u8]) -> (Vec<Vec<u8>>, Vec<u8>) {
    let inflate = |bytes: &mut &[u8]| {
        let mut out = Vec::new();
        std::io::Read::read_to_end(&mut flate2::bufread::ZlibDecoder::new(bytes), &mut out)
            .unwrap();
        out
    };
    let number = |bytes: &mut &[u8]| {
        usize::from(u16::from_be_bytes(bytes.split_off(..2).unwrap().try_into().unwrap()))
    };
    let names = |bytes: &mut &[u8]| {
        let entry = |bytes: &mut &[u8]| {
            let (id, length) = (number(bytes), number(bytes));
            (id, bytes.split_off(..length).unwrap().to_vec())
        };
        std::collections::HashMap::<_, _>::from_iter((0..number(bytes)).map(|_| entry(bytes)))
    };
    let (names, nodes) = if block[0] == 29 {
        let plain = zstd::decode_all(&block[1..]).unwrap();
        let mut rest = &plain[8..];
        (names(&mut rest), rest[2..2 + 16_384].to_vec())
    } else {
        let mut rest = &block[6..];
        let (nodes, _metadata) = (inflate(&mut rest), inflate(&mut rest));
        rest = &rest[1..];
        for _ in 0..number(&mut rest) {
            rest = &rest[13..];
            let length = number(&mut rest);
            rest = &rest[length..];
        }
        (names(&mut &rest[5..]), nodes)
    };
    let mut ids = &nodes[..8192];
    ((0..4096).map(|_| names[&number(&mut ids)].clone()).collect(), nodes[8192..].into())
}

#[test]
#[ignore = "needs CHUNKVAULT_WORLDS"]
fn real_maps_are_served_with_the_content_that_they_had() -> Result<()> {
    for (name, query) in [
        (
            "mapserver-v28",
            "SELECT data, ((pos + 0x800800800) & 4095) - 2048, ((pos + 0x800800800) >> 12 & 4095) - 2048, ((pos + 0x800800800) >> 24) - 2048 FROM blocks",
        ),
        ("mtdb-v29-xyz", "SELECT data, x, y, z FROM blocks"),
    ] {
        let folder = Folder::new();
        folder.write_within(
            "world/map.sqlite",
            fs::read(worlds().join("luanti").join(name).join("map.sqlite"))?,
        );
        let (world, mut client) = serve(&folder, "world")?;
        let map = rusqlite::Connection::open(folder.file("world/map.sqlite")).unwrap();
        let row =
            |row: &rusqlite::Row<'_>| Ok(([row.get(1)?, row.get(2)?, row.get(3)?], row.get(0)?));
        let blocks: Vec<([i32; 3], Vec<u8>)> =
            map.prepare(query).unwrap().query_map([], row).unwrap().flatten().collect();
        assert_eq!(client.list().len(), blocks.len());
        let served = Vec::from_iter(blocks.iter().map(|(at, _)| (*at, client.read(*at).unwrap())));
        for ((at, block), (_, served)) in blocks.iter().zip(&served) {
            assert!(nodes_of(block) == nodes_of(served), "{name} {at:?}");
        }
        // So metadata, timers and objects are the same too.
        let revision = world.store().counters().revision;
        [blocks, served].iter().for_each(|blocks| client.save(blocks));
        assert_eq!(world.store().counters().revision, revision);
    }
    Ok(())
}
