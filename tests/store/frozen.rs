//! Format 1 is frozen. `tests/data/format-1` holds a store that uses all of it, and what every
//! build must read there. Those files are never written anew.

use std::collections::BTreeSet;
use std::fmt::Write;

use chunkvault::maintenance::{Packing, compact};
#[cfg(feature = "object-storage")]
use chunkvault::object_storage::{self, Remote};
use chunkvault::{
    Cargo, ChunkUpdate, Element, FlagGuards, HistoryFilter, Intent, Job, Layout, Lod, Options,
    Place, Record, Result, Retention, Run, Shape, Store, TypeInfo, Voxel, ids, internals, json,
};

use crate::support::*;

fn options() -> Options {
    Options::new()
        .allow_flags(["element-ids", "instances", "dense-pages"])
        .host_flag("blobs-v2")
        .host_flag("strict")
        .geometry("flat", ids::PlanarLattice)
        .clock(|| 1_798_200_000_000)
        .random(|| 0x3fa9_c1d2_e4b7)
}

fn thawed() -> Folder {
    let folder = Folder::new();
    std::fs::copy(
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/format-1/world.frozen"),
        folder.file("w"),
    )
    .unwrap();
    folder
}

/// What the full export leaves out.
fn history_of(store: &Store) -> Result<String> {
    let (snapshot, mut text) = (store.snapshot()?, String::new());
    let value = |voxel: Option<Voxel>| {
        voxel.map(|voxel| (voxel.voxel_type().cast_signed(), voxel.state().map(crc32fast::hash)))
    };
    for edit in all(snapshot.history(&HistoryFilter::new().actor(7))) {
        let (commit, at) = (&edit.commit, edit.at());
        writeln!(
            text,
            "{} {} {:?} {:?} {at:?} {:?} {:?}",
            commit.revision,
            commit.time,
            commit.cause,
            edit.scope.key(),
            value(edit.before),
            value(edit.after)
        )
        .unwrap();
    }
    let (flags, retention) = (snapshot.format_flags()?, snapshot.retention()?);
    let purged = store.rollback(&HistoryFilter::new(), &Intent::edit(), Run::Dry)?.purged_commits;
    writeln!(
        text,
        "{flags:?}\n{:?} {:?}\n{} changes, {purged} purged",
        retention.max_age,
        retention.max_bytes,
        snapshot.changes_since(0)?.count()
    )
    .unwrap();
    Ok(text)
}

fn export_of(store: &Store) -> Result<String> {
    let mut lines = Vec::new();
    json::export_store(&mut lines, &store.snapshot()?, None, json::Detail::All, &Job::new())?;
    Ok(String::from_utf8(lines).unwrap())
}

#[test]
fn the_frozen_store_opens_whole_and_takes_writes() -> Result<()> {
    let folder = thawed();
    let store = options().open(folder.file("w"))?;
    // The first release wrote a palette's types signed.
    let content = sample("format-1/content.jsonl").replace(r#":-5,"name""#, r#":65531,"name""#);
    assert!(export_of(&store)?.lines().eq(content.lines()));
    assert!(history_of(&store)?.lines().eq(sample("format-1/history.txt").lines()));
    assert_sound(&store);
    let edits: Vec<u64> = all(store.snapshot()?.commits(&HistoryFilter::new().cause("last")))
        .iter()
        .map(|commit| commit.revision)
        .collect();
    let undone = store.undo(&edits, &Intent::edit(), Run::Apply)?;
    assert!(undone.conflicts.is_empty() && undone.reverted > 4);
    store.flush().map(|()| assert_sound(&store))
}

#[test]
fn the_frozen_export_imports() -> Result<()> {
    let (folder, imported) = (thawed(), options().open_in_memory()?);
    assert!(
        json::import(
            &imported,
            sample("format-1/content.jsonl").as_bytes(),
            &Default::default(),
            Run::Apply,
            &Job::new()
        )?
        .unreadable
        .is_empty()
    );
    assert_same(&imported, &options().open(folder.file("w"))?);
    Ok(())
}

#[cfg(feature = "object-storage")]
fn bucket(folder: &std::path::Path) -> Result<Remote> {
    Remote::new(&format!("file://{}/bucket", folder.display()), [])
}

#[cfg(feature = "object-storage")]
#[test]
fn the_frozen_push_can_be_pulled() -> Result<()> {
    let (folder, pulled, job) = (thawed(), options().open_in_memory()?, Job::new());
    let remote = bucket(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/format-1").as_ref())?;
    object_storage::pull(&pulled, "", &remote, &Default::default(), &job)?;
    let [theirs, ours] = [pulled, options().open(folder.file("w"))?].map(|store| {
        let (snapshot, mut lines) = (store.snapshot().unwrap(), Vec::new());
        json::export_store(
            &mut lines,
            &snapshot,
            snapshot.find_scope("").unwrap().as_ref(),
            json::Detail::Canonical,
            &job,
        )
        .unwrap();
        lines
    });
    assert!(theirs == ours);
    Ok(())
}

#[test]
fn the_frozen_store_uses_every_table_and_codec() -> Result<()> {
    let rows = internals::read_rows(&thawed().file("w"))?;
    assert_eq!(rows.iter().map(|row| row.0).collect::<BTreeSet<_>>().len(), 16);
    // These chunks have the shortest head, so the codec's tag comes right after it.
    let plain = rows
        .iter()
        .filter(|(table, key, row)| *table == "parts" && key[..4] == [0; 4] && row[17] == 0b100);
    assert!(plain.map(|(_, _, row)| row[21]).collect::<BTreeSet<_>>().into_iter().eq(0..5));
    Ok(())
}

/// How the frozen store was made. It serves as the pattern for a later format's.
fn make(folder: &Folder) -> Result<Store> {
    let store = options().open(folder.file("w"))?;
    store.write_as(&Intent::generated(), |tx| {
        tx.scope("").and_then(|world| tx.put_page(&world, [-1; 3], &page(1)))
    })?;
    store.close()?;
    compact(folder.file("w"), Packing::Dense, &options(), &Job::new())?;

    let store = options().open(folder.file("w"))?;
    let (world, mut rng) = (store.scope("")?, fastrand::Rng::with_seed(1));
    let noise: [u8; 4096] = std::array::from_fn(|_| rng.u8(..));
    let pages = [
        [7; 4096],
        page(2),
        std::array::from_fn(|index| noise[index % 101]),
        noise,
        std::array::from_fn(|index| (index / 16) as u8),
    ];
    store.write_as(&Intent::generated(), |tx| {
        (0..).zip(&pages).try_for_each(|(x, page)| tx.put_page(&world, [x, 0, 0], page))
    })?;
    let instance = store
        .write_as(&Intent::imported(), |tx| {
            let mut retention = Retention::default();
            retention.max_age = Some(std::time::Duration::from_secs(1 << 32));
            tx.set_retention(retention).and(tx.pin_history("editor", Some(2)))?;
            tx.set_host_flag("blobs-v2", FlagGuards::Reading)
                .and(tx.set_host_flag("strict", FlagGuards::Writing))?;
            let dungeon = tx.scope("dungeon")?;
            let raft =
                tx.host_grid(&dungeon, "raft", &Layout::new(Shape::Planar, [64.0, 512.0, 64.0]))?;
            let globe =
                tx.create_scope("glöbe", &Layout::new(Shape::Custom("flat".into()), [1.0; 3]))?;
            for (scope, x) in
                [(&dungeon, i32::MIN), (&dungeon, 0), (&dungeon, 1), (&raft, 0), (&globe, 3)]
            {
                tx.fill_from_remote(
                    scope,
                    [x, 0, 0],
                    Some(ChunkUpdate::new().page(&page(3))),
                    b"etag",
                )?;
                tx.set_partial(scope, false)?;
            }
            tx.set_type(&dungeon, 65_531, Some(&TypeInfo::new("moss", Some([1, 2, 3, 255]))))
                .and(tx.set_setting(&dungeon, "seed", Some(b"42")))?;
            tx.register_part(&dungeon, "interior").and(tx.register(&dungeon, [9; 3]))?;
            tx.seal(&dungeon).and_then(|()| tx.fork(&dungeon, "dungeon/7"))
        })?
        .into_value();
    store.write_as(&Intent::edit().cause("piston"), |tx| tx.set_voxel(&world, [0, 99, 0], 1))?;
    store.write_as(&Intent::imported(), |tx| {
        tx.edit_head(&world, [0, 6, 0], |head| head.outside_id = Some(777))
    })?;
    store.write_as(&Intent::edit().actor(7).cause("last"), |tx| {
        tx.delete_chunk(&world, [0, 6, 0])
    })?;
    store.purge(&HistoryFilter::new().cause("piston"), Run::Apply, &Job::new())?;

    let mut ship = Record::new("ship", "Ship");
    (ship.place, ship.epoch, ship.state, ship.pose.position) =
        (instance.place([0; 3])?, 3, vec![9; 200], [1.5, -2.0, 0.25]);
    *ship.list_mut("hold") =
        [Element::new("rope"), Element::derived("bow", "oak")].into_iter().collect();
    for (cause, voxel_type) in [("first", 300), ("last", 65_535)] {
        store.write_as(&Intent::edit().actor(7).cause(cause), |tx| {
            tx.set_override(
                &instance,
                [0; 3],
                [-3, 99, 4],
                Voxel::with_state(voxel_type, "gold".repeat(50)),
            )?;
            tx.set_voxel(&instance, [1, 2, 3], voxel_type).and(tx.set_chunk_state(
                &instance,
                [0; 3],
                Some(cause.as_bytes()),
            ))?;
            tx.set_lod(&instance, [0; 3], &Lod::new(2, tx.revision(), cause))
                .and(tx.set_setting(&instance, "seed", Some(cause.as_bytes())))?;
            tx.put_page(
                &world,
                [5, 0, 0],
                &std::array::from_fn(|index| u8::from(index == cause.len())),
            )?;
            for (key, place) in [
                ("cargo", Place::carried("dungeon/7", "ship")),
                ("statue", Place::container("", "plaza")),
            ] {
                let mut record = Record::new(key, "Thing");
                (record.place, record.name) = (place, cause.into());
                tx.save_record(&record)?;
            }
            tx.save_record(&ship)
        })?;
        if cause == "first" {
            store.purge(&HistoryFilter::new().cause("first"), Run::Apply, &Job::new())?;
        }
    }
    store.write_as(&Intent::imported(), |tx| {
        tx.delete_chunk(&instance, [1, 0, 0]).and(tx.delete_record("ghost", 4, Cargo::Refuse))?;
        tx.edit_head(&world, [5, 0, 0], |head| {
            (head.uploaded_at, head.outside_id, head.created_at) = (Some(5), Some(u64::MAX), -1)
        })
    })?;
    Ok(store)
}

#[test]
fn this_build_still_writes_the_frozen_rows() -> Result<()> {
    let folder = Folder::new();
    let store = make(&folder)?;
    #[cfg(feature = "object-storage")]
    if let Some(out) = std::env::var_os("CHUNKVAULT_FREEZE_INTO").map(std::path::PathBuf::from) {
        std::fs::write(out.join("content.jsonl"), export_of(&store)?)?;
        object_storage::push(
            &store,
            &store.scope("")?,
            &bucket(&out)?,
            &Default::default(),
            &Job::new(),
        )?;
        std::fs::write(out.join("history.txt"), history_of(&store)?)?;
        chunkvault::maintenance::backup(
            &store.snapshot()?,
            out.join("world.frozen"),
            Packing::Unchanged,
            &Job::new(),
        )?;
    }
    store.close()?;
    // Ids and digests differ from store to store.
    let rows = |folder: &Folder| {
        internals::read_rows(&folder.file("w")).unwrap().into_iter().filter(|row| row.0 != "meta")
    };
    assert!(rows(&folder).eq(rows(&thawed())));
    Ok(())
}
