//! `tests/data/format-1-files` holds a store with the flags `files`, `land` and `record-fences`, and two
//! pushes of two of its scopes together. They are never written anew.

use std::path::{Path, PathBuf};

use chunkvault::files::Files;
use chunkvault::object_storage::{PushOptions, Remote, pull, push};
use chunkvault::{Brush, Cargo, ErrorKind, Intent, Job, Options, Record, Result, Run};

use crate::support::*;

const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/format-1-files");

fn options() -> Options {
    Options::new().clock(|| 1_798_700_000_000)
}

fn remote(folder: &Path) -> Result<Remote> {
    Remote::new(&format!("file://{}/together", folder.display()), [])
}

/// It takes two blocks, and little room.
fn players(version: u8) -> Vec<u8> {
    [version, 1, 2].repeat(100_000)
}

/// How the frozen files were made. Returns the revision of a dent in land that was generated later.
fn make(folder: &Path) -> Result<u64> {
    let store = options().open(folder.join("world.frozen"))?;
    let (world, mine) = (store.scope("")?, store.scope("mine")?);
    let mut all = PushOptions::default();
    (all.with, all.files) = (vec![mine.clone()], Files::WithPrivate);
    store.write_as(&Intent::generated(), |tx| tx.generate_page(&world, [0; 3], &[1; 4096]))?;
    let dent = store.write(|tx| tx.fill(&world, Brush::sphere([15, 8, 8], 3), 0))?.revision();
    store.write_as(&Intent::generated(), |tx| tx.generate_page(&world, [1, 0, 0], &[2; 4096]))?;
    store.write(|tx| tx.fill(&mine, Brush::sphere([8; 3], 2), 300))?;
    put_file(&store, "", "luanti/map_meta.txt", b"seed = 1");
    put_file(&store, "", "luanti/players.sqlite", &players(1));
    push(&store, &world, &remote(folder)?, &all, &Job::new())?;

    put_file(&store, "", "luanti/players.sqlite", &players(2));
    store.write(|tx| tx.save_record(&Record::new("chest", "Chest")))?;
    store.write(|tx| tx.delete_record("chest", 0, Cargo::Refuse))?;
    store.write(|tx| tx.save_record(&Record::new("chest", "Barrel")))?;
    push(&store, &world, &remote(folder)?, &all, &Job::new())?;
    store.close()?;
    let packing = chunkvault::maintenance::Packing::Unchanged;
    chunkvault::maintenance::compact(
        folder.join("world.frozen"),
        packing,
        &options(),
        &Job::new(),
    )?;
    Ok(dent)
}

#[test]
fn the_frozen_store_and_its_pushes_open_whole() -> Result<()> {
    let folder = Folder::new();
    let made = std::env::var_os("CHUNKVAULT_FREEZE_FILES_INTO")
        .map_or(folder.path().into(), PathBuf::from);
    let dent = make(&made)?;
    std::fs::copy(Path::new(FROZEN).join("world.frozen"), folder.file("w"))?;
    let (store, pulled) = (options().open(folder.file("w"))?, options().open_in_memory()?);
    assert_eq!(flags(&store), ["box-edits", "files", "land", "record-fences", "wide-pages"]);
    assert_sound(&store);
    assert_same(&store, &options().open(made.join("world.frozen"))?);
    pull(&pulled, "mine", &remote(FROZEN.as_ref())?, &Default::default(), &Job::new())?;
    assert_same(&store, &pulled);
    assert!(
        [&store, &pulled].map(|store| files_of(store, "")["luanti/players.sqlite"] == players(2))
            == [true; 2]
    );

    let mut before_the_delete = Record::new("chest", "Chest");
    before_the_delete.version = 1;
    assert_eq!(kind(store.write(|tx| tx.save_record(&before_the_delete))), ErrorKind::Fenced);
    store.undo(&[dent], &Intent::edit(), Run::Apply)?;
    assert_eq!(store.voxel(&store.scope("")?, [16, 8, 8])?, Some(2.into()));
    Ok(())
}
