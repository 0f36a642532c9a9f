//! Damaged, cut and foreign files.

use chunkvault::maintenance::{Packing, backup, salvage};
use chunkvault::{Area, ErrorKind, Job, Options, Record, Result, Store, internals};

use crate::other_processes::Server;
use crate::support::*;

fn with_three_of_each(folder: &Folder) -> Result<()> {
    let store = Store::open(folder.file("w"))?;
    store.write_as(&chunkvault::Intent::imported(), |tx| {
        let town = tx.scope("town")?;
        (0..3).try_for_each(|z| {
            let mut mob = Record::new(format!("mob:{z}"), "Mob");
            (mob.place, mob.state) = (town.place([0, 0, z])?, format!("state of mob {z}").into());
            tx.put_page(&town, [0, 0, z], &page(z as u64 + 1))
                .and_then(|()| tx.save_record(&mob))
                .map(drop)
        })
    })?;
    backup(&store.snapshot()?, folder.file("backup"), Packing::Unchanged, &Job::new())?;
    store.close()
}

/// Flips a bit in every copy of these bytes.
fn spoil(folder: &Folder, bytes: &[u8]) {
    let mut file = folder.read("w");
    let places: Vec<usize> = (0..file.len()).filter(|&at| file[at..].starts_with(bytes)).collect();
    assert!(!places.is_empty());
    places.into_iter().for_each(|at| file[at + bytes.len() / 2] ^= 1);
    folder.write("w", file);
}

#[test]
fn a_bad_row_is_named_never_reads_as_absent_and_its_neighbours_load() -> Result<()> {
    let folder = Folder::new();
    with_three_of_each(&folder)?;
    spoil(&folder, b"state of mob 1");
    internals::with_encoded_page(&page(2), false, |encoded| spoil(&folder, encoded));
    assert_eq!(kind(Store::open(folder.file("w"))), ErrorKind::Damaged);

    let store = Options::new().read_only().open(folder.file("w"))?;
    let (snapshot, town) = (store.snapshot()?, store.scope("town")?);
    assert_eq!(
        message(snapshot.record("mob:1")),
        "record \"mob:1\": table records is damaged: a row fails its checksum"
    );
    assert_eq!(
        message(store.chunk(&town, [0, 0, 1])),
        "chunk 0,0,1 of scope \"town\": table parts is damaged: a row fails its checksum"
    );
    assert!(snapshot.records(&town).map(|record| record.is_ok()).eq([true, false, true]));
    assert!(snapshot.chunks(&town, Area::ALL).map(|chunk| chunk.is_ok()).eq([true, false, true]));
    assert_eq!(kind(snapshot.scan(&town, Area::ALL, |(): &mut (), _| Ok(()))), ErrorKind::Damaged);
    assert_eq!(kind(store.prefetch(&town, Area::around([0; 3], 2))?.wait()), ErrorKind::Damaged);
    assert!(matches!(store.try_chunk(&town, [0, 0, 1])?, chunkvault::Residence::NotLoaded));

    let verified = folder.run("verify w");
    assert!(
        verified.status == 1
            && verified.out.contains("scope \"town\": chunk 0,0,1")
            && verified.out.contains("mob:1"),
        "{verified:?}"
    );
    folder.refuses("backup w sealed-in", &["damaged"]);
    let saved =
        salvage(folder.file("w"), folder.file("saved"), None, &Options::new(), &Job::new())?;
    assert_eq!((saved.chunks, saved.records), (2, 2));
    assert!(
        saved.lost.iter().any(|lost| lost.at == Some([0, 0, 1]))
            && saved.lost.iter().any(|lost| lost.record_key.as_deref() == Some("mob:1"))
    );
    for command in [
        "verify saved",
        "salvage w filled --fill-from backup",
        "verify filled",
        "diff filled backup",
    ] {
        folder.ok(command);
    }
    Ok(())
}

#[test]
fn a_table_whose_only_row_is_hidden_does_not_read_as_empty() -> Result<()> {
    let folder = Folder::new();
    Store::open(folder.file("w"))?.write(|tx| tx.save_record(&Record::new("only", "Mob")))?;
    let mut file = folder.read("w");
    // A leaf begins with its kind and its count of rows, and its keys come after their ends.
    let leaves = file
        .chunks_mut(4096)
        .filter(|page| page[..4] == [1, 0, 1, 0] && page[12..].starts_with(b"only"));
    assert!(leaves.map(|page| page[2] = 0).count() > 0);
    folder.write("w", file);
    let store = Options::new().read_only().open(folder.file("w"))?;
    assert_eq!(kind(store.snapshot()?.record("only")), ErrorKind::Damaged);
    assert_eq!(kind(store.snapshot()?.all_records().next().unwrap()), ErrorKind::Damaged);
    Ok(())
}

#[test]
fn salvage_names_lost_records_although_their_indexes_are_lost_too() -> Result<()> {
    let folder = Folder::new();
    with_three_of_each(&folder)?;
    spoil(&folder, b"records");
    let saved = salvage(folder.file("w"), folder.file("new"), None, &Options::new(), &Job::new())?;
    let named = saved.lost.iter().filter_map(|loss| loss.record_key.as_deref());
    assert!(named.eq(["mob:0", "mob:1", "mob:2"]) && saved.chunks == 3, "{saved:?}");
    Ok(())
}

#[test]
fn a_bad_length_behind_a_sound_checksum_allocates_little() -> Result<()> {
    let folder = Folder::new();
    with_three_of_each(&folder)?;
    let sound = internals::read_rows(&folder.file("w"))?;
    for (table, key, value) in &sound {
        for at in 0..value.len().min(64) {
            let bad = [&value[..at], &[0xff, 0xff, 0xff, 0xff, 0x7f], &value[at + 1..]].concat();
            let allocated = allocation_counter::measure(|| {
                _ = internals::round_trip_row(internals::table_number(table).unwrap(), key, &bad)
            });
            assert!(allocated.bytes_max < 1 << 20, "{table} at {at}");
        }
    }
    Ok(())
}

#[test]
fn verify_finds_any_row_that_is_missing_although_every_checksum_holds() -> Result<()> {
    let folder = Folder::new();
    with_three_of_each(&folder)?;
    let sound = internals::read_rows(&folder.file("w"))?;
    for index in (0..sound.len()).filter(|&index| sound[index].0 != "meta") {
        internals::write_rows(&folder.file("w"), &[&sound[..index], &sound[index + 1..]].concat())?;
        let found =
            chunkvault::maintenance::verify_file(folder.file("w"), &Options::new(), &Job::new())?;
        // The row of a place that also holds a chunk is implied only by a record.
        assert!(found.damage_count > 0 || sound[index].0 == "places", "{:?}", sound[index]);
    }
    Ok(())
}

#[test]
fn a_cut_empty_or_foreign_file_gets_a_clear_message_and_is_never_overwritten() -> Result<()> {
    let folder = Folder::new();
    with_three_of_each(&folder)?;
    let sound = folder.read("w");
    let sqlite = [&b"SQLite format 3\0"[..], &[0; 9000]].concat();
    let files = [
        (&sound[..sound.len() / 2], "damaged"),
        (&sound[..100], "damaged"),
        (&[], "empty"),
        (&sqlite, "not a chunkvault store"),
        (b"{}", "not a chunkvault store"),
    ];
    folder.write("empty.json", "[]");
    for (bytes, saying) in files {
        folder.write("w", bytes);
        assert!(
            message(Store::open(folder.file("w"))).contains(saying),
            "{saying}: {}",
            message(Store::open(folder.file("w")))
        );
        ["import w empty.json", "demo w", "compact w", "get w --at 0,0,0"]
            .iter()
            .for_each(|command| folder.refuses(command, &[saying]));
        assert!(folder.read("w") == bytes);
    }
    Ok(())
}

#[test]
fn no_reading_command_changes_a_byte_of_a_healthy_crashed_damaged_or_foreign_file() -> Result<()> {
    let folder = Folder::new();
    with_three_of_each(&folder)?;
    let healthy = folder.read("w");
    let mut server = Server::start(&folder);
    server.send(1);
    server.receipt();
    drop(server);
    let crashed = folder.read("w");
    spoil(&folder, b"state of mob 1");
    let push = format!("push w file://{}/bucket --scope town --take-over", folder.path().display());
    for bytes in [healthy, crashed, folder.read("w"), b"not a store".repeat(999)] {
        folder.write("w", &bytes);
        for command in [
            "export w --full",
            "get w --at 0,0,0",
            "near w --at 0,0,0 --distance 2",
            "voxel w --at 0,0,0",
            "palette w",
            "locate w 0",
            "stats w",
            "verify w",
            "salvage w new",
            "backup w new",
            "history w",
            "rollback w",
            "purge w",
            "prune w",
            "scope w list",
            "scope w drop town",
            "diff w backup",
            "map w -o map.png",
            "record w mob:0",
            "changes w",
            "restore backup w",
            &push,
        ] {
            folder.run(command);
            assert!(folder.read("w") == bytes, "{command}");
            std::fs::remove_file(folder.file("new")).ok();
        }
    }
    folder.refuses("stats missing", &["no such store"]);
    assert!(!folder.file("missing").exists());
    Ok(())
}
