//! What a partial scope lacks is unknown, and no job takes it for deleted.

use chunkvault::maintenance::{PrunePlan, diff, prune, restore_scope};
use chunkvault::{
    Area, ChunkUpdate, Intent, Job, Layout, Record, Result, Run, Store, SyncState, TypeInfo,
};

use crate::support::*;

/// The store `w` has pushed ten chunks and a record. `part` has pulled two of the chunks, and
/// `early` is its backup.
fn two_of_ten() -> Result<Folder> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    let (world, mut cow) = (store.scope("")?, Record::new("cow", "Mob"));
    generate(&store, &world, Area::new([0; 3], [9, 0, 0]));
    (cow.place, cow.state) = (world.place([9, 0, 0])?, b"a spotted cow".into());
    store.write_as(&Intent::imported(), |tx| tx.save_record(&cow))?;
    store.close()?;
    folder.ok(&format!("push w {}", folder.url()));
    folder.ok(&format!("pull {} part --box 0,0,0:1,0,0", folder.url()));
    folder.ok("backup part early");
    Ok(folder)
}

/// The chunks and records that a new store gets from the remote.
fn at_the_remote(folder: &Folder) -> [u64; 2] {
    let pulled = folder.json(&format!("pull {} check", folder.url()));
    std::fs::remove_file(folder.file("check")).unwrap();
    ["chunks", "records"].map(|name| pulled[name].as_u64().unwrap())
}

#[test]
fn restoring_a_partial_backup_keeps_what_it_lacks() -> Result<()> {
    let folder = two_of_ten()?;
    folder.ok(&format!("pull {} part", folder.url()));
    let restored = folder.ok("restore early part --scope= --apply --json");
    assert!(restored.json()["keptUnknown"] == 9 && restored.err.contains("only a part"));
    assert_eq!(folder.json(&format!("push part {}", folder.url()))["deletions"], 0);
    assert_eq!(at_the_remote(&folder), [10, 1]);
    folder.ok("diff w part");
    Ok(())
}

#[test]
fn every_copy_of_a_partial_scope_is_partial_and_takes_over_only_what_it_holds() -> Result<()> {
    for commands in [
        &["restore early new --scope="][..],
        &["restore early new"],
        &["restore w new --box 0,0,0:1,0,0"],
        &["copy early new --box 0,0,0:9,0,0 --to 0,0,0"],
        &["salvage early new"],
        &["backup early new", "compact new"],
        &["export early --full -o all.jsonl", "import new all.jsonl"],
    ] {
        let folder = two_of_ten()?;
        commands.iter().for_each(|command| drop(folder.ok(command)));
        folder.ok(&format!("push new {} --take-over", folder.url()));
        assert_eq!(at_the_remote(&folder), [10, 1], "{commands:?}");
    }
    Ok(())
}

#[test]
fn a_scope_that_is_marked_whole_replaces_the_remote() -> Result<()> {
    let folder = two_of_ten()?;
    let is_partial = || folder.json("scope part list")["scopes"][0]["partial"].clone();
    folder.ok("scope part mark-whole ");
    assert_eq!(is_partial(), true);
    folder.ok("scope part --apply mark-whole ");
    assert!(folder.ok(&format!("push part {} --whole", folder.url())).out.contains("stands alone"));
    assert_eq!(at_the_remote(&folder), [2, 0]);
    Ok(())
}

#[test]
fn what_a_salvage_lost_stays_at_the_remote() -> Result<()> {
    let folder = two_of_ten()?;
    let mut file = folder.read("w");
    while let Some(at) = file.windows(7).position(|bytes| bytes == b"spotted") {
        file[at] ^= 1;
    }
    folder.write("w", file);
    assert_eq!(folder.run("salvage w new").status, 1);
    folder.ok(&format!("push new {} --take-over", folder.url()));
    assert_eq!(at_the_remote(&folder), [10, 1]);
    Ok(())
}

#[test]
fn a_partial_scope_pushes_its_own_deletions_but_not_a_guess() -> Result<()> {
    for flags in ["", " --whole"] {
        let folder = two_of_ten()?;
        let store = Store::open(folder.file("part"))?;
        let world = store.scope("")?;
        assert!(store.write(|tx| tx.set_voxel(&world, [5 * 16, 0, 0], 1)).is_err());
        store.write(|tx| tx.delete_chunk(&world, [0; 3]))?;
        store.close()?;
        assert_eq!(folder.json(&format!("push part {}{flags}", folder.url()))["deletions"], 1);
        assert_eq!(at_the_remote(&folder), [9, 1]);
    }
    Ok(())
}

#[test]
fn a_deletion_outlives_another_stores_whole_push_and_a_pull_of_another_box() -> Result<()> {
    let (folder, at) = (two_of_ten()?, [20, 0, 0]);
    let (url, open) = (folder.url(), || Store::open(folder.file("part")));
    folder.ok(&format!("pull {url} part --box 20,0,0:20,0,0"));
    open()?.write(|tx| tx.scope("").and_then(|world| tx.put_page(&world, at, &page(1))))?;
    for command in
        [format!("push part {url}"), format!("pull {url} w"), format!("push w {url} --whole")]
    {
        folder.ok(&command);
    }
    open()?.write(|tx| tx.scope("").and_then(|world| tx.delete_chunk(&world, at)))?;
    folder.ok(&format!("pull {url} part --box 3,0,0:3,0,0"));
    let pushed = folder.json(&format!("push part {url}"));
    assert!(pushed["deletions"] == 1 && pushed["chunks"] == 0, "{pushed}");
    Ok(())
}

#[test]
fn a_pull_of_a_box_leaves_a_store_whole_that_has_the_latest_push() -> Result<()> {
    let folder = two_of_ten()?;
    folder.ok(&format!("pull {} new", folder.url()));
    folder.ok(&format!("push new {} --whole", folder.url()));
    folder.ok(&format!("pull {} new --box 0,0,0:0,0,0", folder.url()));
    assert_eq!(folder.json("scope new list")["scopes"][0]["partial"], false);
    Ok(())
}

#[test]
fn a_partial_scope_with_other_type_names_cannot_take_over() -> Result<()> {
    let folder = two_of_ten()?;
    for (file, name) in [("w", "stone"), ("early", "lava")] {
        let store = Store::open(folder.file(file))?;
        let world = store.scope("")?;
        store.write(|tx| tx.set_type(&world, 1, Some(&TypeInfo::new(name, None))))?;
    }
    folder.ok(&format!("push w {}", folder.url()));
    folder.refuses(&format!("push early {} --take-over", folder.url()), &["partial", "stone"]);
    Ok(())
}

#[test]
fn copy_diff_and_export_say_what_is_unknown() -> Result<()> {
    let folder = two_of_ten()?;
    assert_eq!(folder.json("copy part w --box 0,0,0:9,0,0 --to 0,0,0 --apply")["keptUnknown"], 8);
    assert!(folder.ok("export part").err.contains("only a part"));
    assert_eq!(folder.ok("export w").err, "");
    let [whole, part] = ["w", "part"].map(|name| Store::open(folder.file(name)).unwrap());
    let mut found = Vec::new();
    diff(&whole.snapshot()?, &part.snapshot()?, &Job::new(), |difference| {
        found.push(difference.what);
        Ok(())
    })?;
    assert_eq!(found, ["unknown to the second"; 9]);
    Ok(())
}

fn restore_all(backup: &chunkvault::Snapshot, store: &Store, key: &str) -> Result<u64> {
    let done = restore_scope(backup, store, key, None, &Intent::edit(), Run::Apply, &Job::new())?;
    Ok(done.kept_unknown)
}

#[test]
fn a_restore_gives_an_editors_cache_nothing_to_upload() -> Result<()> {
    let (store, world) = in_memory();
    let fill = |x| {
        let chunk = Some(ChunkUpdate::new().page(&page(1)));
        store.write_as(&Intent::imported(), |tx| {
            tx.fill_from_remote(&world, [x, 0, 0], chunk, b"v1")
        })
    };
    let empty = store.snapshot()?;
    (0..2).try_for_each(|x| fill(x).map(drop))?;
    let unfilled = store.snapshot()?;
    (2..10).try_for_each(|x| fill(x).map(drop))?;
    assert_eq!(store.evict(&world, [0; 3], 0, &Job::new())?, 10);
    let evicted = store.snapshot()?;
    (0..10).try_for_each(|x| fill(x).map(drop))?;
    for (backup, unknown) in [(empty, 10), (unfilled, 8), (evicted, 10)] {
        assert_eq!(restore_all(&backup, &store, "")?, unknown);
        assert_eq!(store.snapshot()?.dirty_chunks(&world).count(), 0);
    }

    // Where the cache knew that there was nothing, what was built since goes.
    store.write(|tx| tx.fill_from_remote(&world, [20, 0, 0], None, b"v1"))?;
    let known = store.snapshot()?;
    store.write(|tx| tx.put_page(&world, [20, 0, 0], &page(1)))?;
    restore_all(&known, &store, "")?;
    let state = store.snapshot()?.sync_state(&world, [20, 0, 0])?;
    assert_eq!(state, SyncState::RemoteEmpty { tag: b"v1".into() });
    Ok(())
}

#[test]
fn a_partial_backup_drops_no_hosted_grid_and_a_fork_of_a_part_is_partial() -> Result<()> {
    let (store, _) = in_memory();
    let town = store.scope("town")?;
    store.write(|tx| tx.set_partial(&town, true))?;
    let backup = store.snapshot()?;
    let ship = store.write(|tx| tx.host_grid(&town, "ship", &Layout::default()))?.into_value();
    store.write(|tx| tx.set_partial(&ship, false))?;
    generate(&store, &ship, Area::new([0; 3], [2, 0, 0]));
    assert_eq!(restore_all(&backup, &store, "town")?, 3);
    assert_eq!(store.snapshot()?.scope_info(&ship)?.chunks, 3);
    let fork = store.write(|tx| tx.seal(&town).and_then(|()| tx.fork(&town, "run")))?.into_value();
    assert!(store.snapshot()?.scope_info(&fork)?.partial);
    Ok(())
}

#[test]
fn a_prune_keeps_its_margin_around_what_is_unknown() -> Result<()> {
    let (store, world) = in_memory();
    generate(&store, &world, Area::around([0; 3], 1));
    let pruned = || prune(&store, &PrunePlan::new(&world), Run::Dry, &Job::new());
    assert_eq!(pruned()?.chunks, 27);
    store.write(|tx| tx.set_partial(&world, true))?;
    assert_eq!(pruned().map(|done| (done.chunks, done.kept_for_margin))?, (1, 26));
    Ok(())
}
