//! `tests/data/format-1-years` holds a store with save points and a version of the game, its bucket, a copy
//! that was recovered from that, and what a client was sent. They are never written anew.

use std::fs;
use std::path::{Path, PathBuf};

use chunkvault::maintenance::{Renumbering, renumber};
use chunkvault::replication::{Bucket, Moment, Standby, recover};
use chunkvault::streaming::ClientWorld;
use chunkvault::{
    Brush, ErrorKind, HistoryFilter, Intent, Job, Options, Record, Result, Run, Snapshot, Store,
    View, ViewEvent, ViewPlan, WireParts,
};

use crate::support::*;

const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/format-1-years");
const START: i64 = 1_798_700_000_000;
const SPOTS: [[i64; 3]; 4] = [[1, 1, 1], [8, 8, 8], [20, 1, 1], [21, 1, 1]];

fn options(version: u32, seconds: i64) -> Options {
    Options::new().game_version(version).clock(move || START + 1000 * seconds)
}

fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy_tree(&entry.path(), &to.join(entry.file_name())),
            false => _ = fs::copy(entry.path(), to.join(entry.file_name())).unwrap(),
        }
    }
}

fn thawed() -> Folder {
    let folder = Folder::new();
    copy_tree(FROZEN.as_ref(), folder.path());
    folder
}

fn content(snapshot: &Snapshot) -> Result<(Vec<Option<u16>>, bool)> {
    let world = snapshot.find_scope("")?.unwrap();
    let types = SPOTS.map(|at| snapshot.voxel(&world, at).unwrap().map(|voxel| voxel.voxel_type()));
    Ok((types.into(), snapshot.record("deed")?.is_some()))
}

fn assert_whole(store: &Store) -> Result<()> {
    let now = store.snapshot()?;
    assert_eq!(content(&now.as_of("monday")?)?, (vec![Some(700), Some(700), None, None], true));
    assert_eq!(
        content(&now.as_of("tuesday")?)?,
        (vec![Some(700), Some(0), Some(5), Some(0)], false)
    );
    assert_eq!(content(&now)?, (vec![Some(9), Some(0), Some(5), Some(6)], false));
    assert_eq!(now.history(&HistoryFilter::new().actor(7)).count(), 3);
    assert_sound(store);
    Ok(())
}

fn assert_everything_opens(folder: &Folder) -> Result<()> {
    let (bucket, job) = (Bucket::folder(folder.file("bucket")), Job::new());
    assert_eq!(kind(Store::open(folder.file("world.frozen"))), ErrorKind::WrongVersion);
    let store = options(2, 60).open(folder.file("world.frozen"))?;
    assert!(
        ["save-points", "game-version:2"]
            .iter()
            .all(|flag| flags(&store).iter().any(|set| set == flag))
    );
    assert_whole(&store)?;

    recover(&bucket, folder.file("past"), Moment::Time(START + 15_000), &options(2, 60), &job)?;
    for name in ["past", "replica.frozen"] {
        let copy = options(2, 60).read_only().open(folder.file(name))?;
        assert!(flags(&copy).iter().any(|flag| flag == "replica"));
        assert_eq!(
            content(&copy.snapshot()?)?,
            (vec![Some(700), Some(0), Some(5), Some(6)], false)
        );
    }
    for name in ["new", "replica.frozen"] {
        let taken = Standby::follow(&bucket, folder.file(name), &options(2, 60))?.take_over()?;
        assert_whole(&taken)?;
        assert_same(&taken, &store);
        taken.close()?;
    }

    let mut client = ClientWorld::from_bytes(&folder.read("client.cache"))?;
    for number in 0..folder.file("deltas").read_dir()?.count() {
        client.apply(&folder.read(&format!("deltas/{number}")))?;
    }
    assert_eq!(SPOTS.map(|at| client.voxel(at)), [9, 0, 5, 6].map(Some));
    Ok(())
}

#[test]
fn the_frozen_store_its_bucket_its_copy_and_its_client_open_whole() -> Result<()> {
    assert_everything_opens(&thawed())
}

fn deltas_of(view: &mut View) -> Result<Vec<Vec<u8>>> {
    view.wait();
    let mut deltas = Vec::new();
    while let Some(event) = view.poll()? {
        if let ViewEvent::Delta(delta) = event {
            deltas.push(delta.bytes().into());
        }
    }
    Ok(deltas)
}

fn view_for(client: &ClientWorld, store: &Store) -> Result<View> {
    let mut view =
        store.view(ViewPlan::new(&store.scope("")?, [0; 3], 1).deltas(WireParts::new()))?;
    view.client_has(&client.holdings()).map(|()| view)
}

/// How the frozen files were made.
#[test]
fn the_recipe_for_the_frozen_years_still_gives_their_content() -> Result<()> {
    let (folder, scratch, job) = (Folder::new(), Folder::new(), Job::new());
    let (bucket, first) = (Bucket::folder(folder.file("bucket")), scratch.file("first"));
    let place = |store: &Store, spot: usize, kind: u16| {
        let world = store.scope("")?;
        store.write_as(&Intent::edit().actor(7), |tx| tx.set_voxel(&world, SPOTS[spot], kind))
    };
    let store = options(1, 0).open(&first)?;
    let world = store.scope("")?;
    store.write(|tx| {
        tx.put_page(&world, [0; 3], &[1; 4096]).and(tx.create_record(&Record::new("deed", "Deed")))
    })?;
    store.create_save_point("monday")?;
    store.write(|tx| tx.fill(&world, Brush::sphere(SPOTS[1], 3), 0))?;
    store.close()?;
    renumber(
        &first,
        &Renumbering::new().number(1, 700).to_version(2),
        &options(1, 0),
        Run::Apply,
        &job,
    )?;

    let store = options(2, 10).replicate(&bucket).open(&first)?;
    let world = store.scope("")?;
    store.write(|tx| tx.put_page(&world, [1, 0, 0], &[0; 4096]))?.wait_replicated()?;
    place(&store, 2, 5)?;
    store.write(|tx| tx.delete_record("deed", 0, chunkvault::Cargo::Refuse))?;
    store.create_save_point("tuesday")?;
    let mut client = ClientWorld::new();
    deltas_of(&mut view_for(&client, &store)?)?
        .iter()
        .try_for_each(|delta| client.apply(delta).map(drop))?;
    folder.write("client.cache", client.to_bytes()?);
    place(&store, 3, 6)?;
    store.close()?;
    recover(&bucket, folder.file("replica.frozen"), Moment::Latest, &options(2, 10), &job)?;

    let store =
        Standby::follow(&bucket, folder.file("world.frozen"), &options(2, 20))?.take_over()?;
    let mut view = view_for(&client, &store)?;
    let mut deltas = deltas_of(&mut view)?;
    place(&store, 0, 9)?;
    deltas.extend(deltas_of(&mut view)?);
    store.close()?;
    fs::create_dir(folder.file("deltas"))?;
    deltas
        .iter()
        .enumerate()
        .for_each(|(number, delta)| folder.write(&format!("deltas/{number}"), delta));

    if let Some(out) = std::env::var_os("CHUNKVAULT_FREEZE_INTO").map(PathBuf::from) {
        copy_tree(folder.path(), &out);
    }
    assert_everything_opens(&folder)
}
