//! Transactions that are begun and committed by hand.

use std::time::Duration;

use chunkvault::{ErrorKind, Intent, Result, Store};

use crate::support::*;

#[test]
fn it_changes_the_store_only_when_it_is_committed() -> Result<()> {
    let (store, world) = in_memory();
    let mut dropped = store.begin(&Intent::edit())?;
    let made = dropped.scope("dungeon")?;
    dropped.set_voxel(&world, [0; 3], 1)?;
    drop(dropped);
    assert_eq!(kind(store.voxel(&made, [0; 3])), ErrorKind::NotFound);

    let mut spoilt = store.begin(&Intent::edit())?;
    spoilt.set_voxel(&world, [0; 3], 2)?;
    assert!(spoilt.set_voxel(&world, [i64::MAX; 3], 2).is_err() && spoilt.commit().is_err());

    let mut tx = store.begin(&Intent::edit().actor(7))?;
    tx.set_voxel(&world, [0; 3], 3)?;
    assert_eq!(store.voxel(&world, [0; 3])?, None);
    assert!(tx.commit()?.changed());
    assert_eq!(store.voxel(&world, [0; 3])?, Some(3.into()));
    assert_eq!(store.chunk(&world, [0; 3])?.unwrap().head().owner, Some(7));
    Ok(())
}

#[test]
fn it_can_go_to_another_thread_and_a_write_inside_it_never_hangs() -> Result<()> {
    let (store, world) = in_memory();
    let mut tx = store.begin(&Intent::edit())?;
    assert_eq!(kind(store.write(|_| Ok(()))), ErrorKind::InvalidInput);
    let go_on = || {
        tx.set_voxel(&world, [0; 3], 1)?;
        assert_eq!(kind(store.write(|_| Ok(()))), ErrorKind::InvalidInput);
        Ok::<_, chunkvault::Error>(tx)
    };
    let tx = std::thread::scope(|threads| threads.spawn(go_on).join().unwrap())?;
    assert_eq!(kind(store.try_begin(&Intent::edit(), Duration::from_millis(5))), ErrorKind::Busy);
    tx.commit()?;
    assert!(store.write(|tx| tx.set_voxel(&world, [0; 3], 2))?.changed());
    Ok(())
}

#[test]
fn one_that_is_left_open_holds_up_neither_the_close_nor_those_who_wait() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    let world = store.scope("")?;
    let mut tx = store.begin(&Intent::edit())?;
    tx.set_voxel(&world, [0; 3], 1)?;
    std::thread::scope(|threads| {
        let waiter = threads.spawn(|| kind(store.write(|_| Ok(()))));
        threads.spawn(|| store.clone().close().unwrap());
        assert_eq!(waiter.join().unwrap(), ErrorKind::Closed);
    });
    assert_eq!(kind(tx.commit()), ErrorKind::Closed);
    let store = Store::open(folder.file("w"))?;
    assert_eq!(store.voxel(&store.scope("")?, [0; 3])?, None);
    Ok(())
}
