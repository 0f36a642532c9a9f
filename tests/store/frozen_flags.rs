//! `tests/data/format-1-flags` holds a crashed store with its log, a push and a chunk on the wire, which
//! between them use every later flag but `inline-parts`. They are never written anew.

use std::fmt::Write;
use std::path::Path;

use chunkvault::maintenance::{Packing, compact};
#[cfg(feature = "object-storage")]
use chunkvault::object_storage::{self, Remote};
use chunkvault::{
    Area, Brush, ChannelKind, HistoryFilter, Intent, Job, Lod, Options, Page, Result, Retention,
    Run, Store, Voxel, WireChunk, WireParts, json,
};

use crate::support::mirror::{assert_pyramid, seen_from_above};
use crate::support::*;

const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/format-1-flags");

fn options() -> Options {
    Options::new().clock(|| 1_798_300_000_000)
}

fn thawed() -> Folder {
    let folder = Folder::new();
    for (frozen, name) in [("world.frozen", "w"), ("world.frozen-log", "w-log")] {
        std::fs::copy(Path::new(FROZEN).join(frozen), folder.file(name)).unwrap();
    }
    folder
}

#[cfg(feature = "object-storage")]
fn bucket(folder: &Path) -> Result<Remote> {
    Remote::new(&format!("file://{}/bucket", folder.display()), [])
}

fn export_of(store: &Store, only: Option<&str>, detail: json::Detail) -> Result<String> {
    let (snapshot, mut lines) = (store.snapshot()?, Vec::new());
    let only = only.map(|key| snapshot.find_scope(key)).transpose()?.flatten();
    json::export_store(&mut lines, &snapshot, only.as_ref(), detail, &Job::new())?;
    // The frozen summary and the frozen push were made without the names of actors.
    let lines = String::from_utf8(lines).unwrap();
    Ok(lines
        .split_inclusive('\n')
        .filter(|line| !line.starts_with(r#"{"entry":"actor""#))
        .collect())
}

/// A checksum for each line of a full export, which would be large, and what that leaves out.
fn summary_of(store: &Store) -> Result<String> {
    let (snapshot, mut text) = (store.snapshot()?, String::new());
    for line in export_of(store, None, json::Detail::All)?.lines() {
        writeln!(
            text,
            "{:08x} {}",
            crc32fast::hash(line.as_bytes()),
            &line[..line.floor_char_boundary(70)]
        )
        .unwrap();
    }
    let mut edits = crc32fast::Hasher::new();
    for edit in all(snapshot.history(&HistoryFilter::new())) {
        let types = [&edit.before, &edit.after].map(|value| value.as_ref().map(Voxel::voxel_type));
        let values =
            edit.channel.as_ref().map(|channel| (&channel.name, channel.before, channel.after));
        edits.update(
            format!("{} {:?} {types:?} {values:?}", edit.commit.revision, edit.at()).as_bytes(),
        );
    }
    writeln!(
        text,
        "history {:08x}\n{:?}\n{:?}",
        edits.finalize(),
        flags(store),
        snapshot.actor_name(7)?
    )
    .unwrap();
    Ok(text)
}

fn wire_bytes(store: &Store) -> Result<Vec<u8>> {
    let (snapshot, world) = (store.snapshot()?, store.scope("")?);
    let parts = WireParts::new().voxel_state().state().lods();
    let parts = parts
        .channel(&snapshot.channel::<u8>(&world, "light")?)
        .channel(&snapshot.channel::<u16>(&world, "distance")?);
    Ok(snapshot.wire_bytes(&world, [1, 0, 0], &parts)?.unwrap())
}

#[test]
fn the_frozen_store_and_its_log_open_whole_and_take_writes() -> Result<()> {
    let folder = thawed();
    let reader = options().scratch().open(folder.file("w"))?;
    assert!(summary_of(&reader)?.lines().eq(sample("format-1-flags/summary.txt").lines()));
    assert_eq!(
        flags(&reader),
        [
            "box-edits",
            "channels",
            "dense-pages",
            "instances",
            "wide-pages",
            "long-history",
            "pyramid"
        ]
    );
    assert!(assert_pyramid(&reader.snapshot()?, &reader.scope("")?, seen_from_above)? > 0);
    let without_log = Folder::new();
    without_log.write("w", folder.read("w"));
    assert!(message(Store::open(without_log.file("w"))).contains("w-log is missing"));

    let store = options().open(folder.file("w"))?;
    let done = store.rollback(&HistoryFilter::new().actor(7), &Intent::edit(), Run::Apply)?;
    assert!(done.conflicts.is_empty() && done.reverted > 100);
    store.tidy(&Job::new())?;
    for scope in all(store.snapshot()?.scopes()) {
        assert_eq!(assert_pyramid(&store.snapshot()?, &scope, seen_from_above)?, 0);
    }
    assert_sound(&store);
    Ok(())
}

#[cfg(feature = "object-storage")]
#[test]
fn the_frozen_push_and_the_frozen_chunk_on_the_wire_agree_with_the_store() -> Result<()> {
    let (folder, pulled) = (thawed(), options().open_in_memory()?);
    let store = options().scratch().open(folder.file("w"))?;
    object_storage::pull(&pulled, "", &bucket(FROZEN.as_ref())?, &Default::default(), &Job::new())?;
    assert!(
        export_of(&pulled, Some(""), json::Detail::Canonical)?
            == export_of(&store, Some(""), json::Detail::Canonical)?
    );

    let frozen = WireChunk::from_bytes(&std::fs::read(Path::new(FROZEN).join("chunk.wire"))?)?;
    assert!(frozen == WireChunk::from_bytes(&wire_bytes(&store)?)?);
    assert_eq!(
        (frozen.overrides[1].1.state(), frozen.state.as_deref()),
        (Some(&b"3 torches"[..]), Some(&b"swamp"[..]))
    );
    assert!(frozen.channel::<u16>("distance").is_some() && frozen.lods.len() == 1);
    Ok(())
}

fn put_terrain(store: &Store, z: i32) -> Result<()> {
    let (world, mut rng) = (store.scope("")?, fastrand::Rng::with_seed(1));
    let pages = [
        [700; 4096],
        page(2).map(|kind| 300 * u16::from(kind)),
        std::array::from_fn(|index| (index / 4) as u16),
    ];
    let bowl = |index: usize| {
        ([index % 16, index / 16 % 16, index / 256]
            .map(|axis| 90 * axis * axis)
            .iter()
            .sum::<usize>()) as u16
    };
    let commit = store.write_as(&Intent::generated(), |tx| {
        (0..)
            .zip(&pages)
            .try_for_each(|(x, types)| tx.put_page(&world, [x, 0, z], Page::from_types(types)))?;
        let light = tx.declare_channel(&world, "light", ChannelKind::Derived, 0_u8)?;
        let distance = tx.declare_channel(&world, "distance", ChannelKind::Authored, u16::MAX)?;
        let colour = tx.declare_channel(&world, "colour", ChannelKind::Authored, 0_u32)?;
        tx.put_channel(&light, [1, 0, z], &page(3))?;
        tx.put_channel(&light, [1, 9, z], &[15; 4096])?;
        tx.put_channel(&distance, [1, 0, z], &std::array::from_fn(bowl))?;
        tx.put_channel(
            &colour,
            [0, 0, z],
            &page(4).map(|kind| u32::from(kind) << 24 | u32::from(rng.u8(..64) == 0)),
        )
    });
    commit.map(drop)
}

/// How the frozen files were made.
#[test]
fn the_recipe_for_the_frozen_files_still_gives_their_content() -> Result<()> {
    let (folder, job) = (Folder::new(), Job::new());
    let reopened = |store: Store, packing| {
        store.close()?;
        compact(folder.file("w"), packing, &options(), &job)
            .and_then(|_| options().open(folder.file("w")))
    };
    let store = options().open(folder.file("w"))?;
    put_terrain(&store, -1)?;
    let store = reopened(store, Packing::Dense)?;
    put_terrain(&store, 0)?;
    let (world, crypt) = (store.scope("")?, store.scope("crypt")?);
    store.write_as(&Intent::edit().actor(7), |tx| {
        tx.name_actor(7, Some("red_fox"))?;
        tx.fill(&world, Brush::sphere([16, 8, 8], 3), 19_000)?;
        tx.set_override(&world, [1, 0, 0], [-1, 16, 0], 5)?;
        tx.set_voxel(&world, [20, 1, 1], Voxel::with_state(54, "3 torches"))?;
        tx.set_chunk_state(&world, [1, 0, 0], Some(b"swamp")).and(tx.set_lod(
            &world,
            [1, 0, 0],
            &Lod::new(1, 0, b"mesh"),
        ))
    })?;
    for _ in 0..100 {
        store.write_as(&Intent::generated(), |tx| {
            cells(Area::new([0; 3], [3, 0, 0]))
                .try_for_each(|at| tx.put_page(&crypt, at, &[1; 4096]))
        })?;
    }
    let mut retention = Retention::default();
    retention.max_bytes = Some(store.snapshot()?.journal_bytes()? / 2);
    store.write(|tx| tx.set_retention(retention)).and_then(|_| store.tidy(&job))?;
    [&world, &crypt].into_iter().try_for_each(|scope| store.build_pyramid(scope, 2, None, &job))?;
    store.write_as(&Intent::imported(), |tx| {
        let instance = tx.seal(&crypt).and_then(|()| tx.fork(&crypt, "crypt/1"))?;
        [2, 3].into_iter().try_for_each(|x| tx.delete_chunk(&instance, [x, 0, 0]).map(drop))?;
        tx.set_retention(Retention::default())
    })?;
    store.tidy(&job)?;

    let store = reopened(store, Packing::Unchanged)?;
    let world = store.scope("")?;
    let distance = store.snapshot()?.channel(&world, "distance")?;
    for x in 0..5 {
        let brush = Brush::sphere([14 + 3 * x, 12, 12], 2);
        store
            .write_as(&Intent::edit().actor(7), |tx| {
                tx.fill(&world, brush, 300).and(tx.fill(&distance, brush, 9_u16))
            })?
            .wait_durable()?;
    }
    if let Some(out) = std::env::var_os("CHUNKVAULT_FREEZE_INTO").map(std::path::PathBuf::from) {
        std::fs::copy(folder.file("w"), out.join("world.frozen"))?;
        std::fs::copy(folder.file("w-log"), out.join("world.frozen-log"))?;
        std::fs::write(out.join("summary.txt"), summary_of(&store)?)?;
        std::fs::write(out.join("chunk.wire"), wire_bytes(&store)?)?;
        #[cfg(feature = "object-storage")]
        object_storage::push(&store, &world, &bucket(&out)?, &Default::default(), &job)?;
    }
    assert_same(&store, &options().scratch().open(thawed().file("w"))?);
    Ok(())
}
