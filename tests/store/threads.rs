//! Several threads at once.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use chunkvault::{Area, Chunk, Intent, Options, Residence, Result, Store};

use crate::support::*;

fn count_in(chunk: &Chunk) -> u64 {
    u64::from_le_bytes(*chunk.bytes().unwrap().first_chunk().unwrap())
}

/// Each commit counts up in all chunks. A read that mixes counts is torn; one below a count that
/// was committed before it began is stale.
#[test]
fn no_read_is_torn_or_stale() -> Result<()> {
    let store = Options::new().memory_budget(96 << 10).open_in_memory()?;
    let (scope, area) = (store.scope("busy")?, Area::new([0; 3], [3, 0, 3]));
    let (committed, done) = (AtomicU64::new(0), AtomicBool::new(false));
    let prefetched = AtomicU64::new(0);
    let count_up = |intent: &Intent| {
        let commit = store.write_as(intent, |tx| {
            let next = tx.chunk(&scope, [0; 3])?.map_or(0, |chunk| count_in(&chunk)) + 1;
            let mut voxels = page(1);
            voxels[..8].copy_from_slice(&next.to_le_bytes());
            cells(area).try_for_each(|at| tx.put_page(&scope, at, &voxels)).map(|()| next)
        });
        committed.fetch_max(commit.unwrap().into_value(), SeqCst);
    };
    count_up(&Intent::edit());
    let read = |way: usize| {
        let (floor, snapshot) = (committed.load(SeqCst), store.snapshot()?);
        let chunks: Vec<Chunk> = match way % 4 {
            0 => all(snapshot.near(&scope, [0; 3], 5)),
            1 => cells(area).map(|at| snapshot.chunk(&scope, at).unwrap().unwrap()).collect(),
            2 => vec![store.chunk(&scope, [way as i32 / 4 % 4, 0, 2])?.unwrap()],
            _ => {
                store.prefetch(&scope, area)?.wait()?;
                // Another thread's reads may have pushed it out again.
                let Residence::Resident(chunk) = store.try_chunk(&scope, [3, 0, 3])? else {
                    return Ok(());
                };
                prefetched.fetch_add(1, SeqCst);
                vec![chunk]
            }
        };
        assert!(count_in(&chunks[0]) >= floor, "stale");
        assert!(chunks.iter().all(|chunk| count_in(chunk) == count_in(&chunks[0])), "torn");
        Result::<()>::Ok(())
    };
    std::thread::scope(|threads| {
        let writers = [Intent::generated(), Intent::imported()]
            .map(|intent| threads.spawn(move || (0..300).for_each(|_| count_up(&intent))));
        for first in 0..3 {
            let (read, done) = (&read, &done);
            threads.spawn(move || {
                (first..).take_while(|_| !done.load(SeqCst)).try_for_each(read).unwrap()
            });
        }
        let outcomes = writers.map(|writer| writer.join());
        eventually(|| prefetched.load(SeqCst) > 0);
        done.store(true, SeqCst);
        assert!(outcomes.iter().all(|outcome| outcome.is_ok()));
    });
    assert_eq!(count_in(&store.chunk(&scope, [1, 0, 1])?.unwrap()), 601);
    Ok(())
}

#[test]
fn a_cache_fill_from_an_old_snapshot_never_wins() -> Result<()> {
    let (store, world) = in_memory();
    let put =
        |seed| store.write_as(&Intent::imported(), |tx| tx.put_page(&world, [0; 3], &page(seed)));
    put(1)?;
    let slow = store.snapshot()?;
    put(2)?;
    assert_eq!(slow.chunk(&world, [0; 3])?.unwrap().bytes(), Some(&page(1)));
    assert_eq!(all(slow.near(&world, [0; 3], 1))[0].bytes(), Some(&page(1)));
    assert_eq!(store.chunk(&world, [0; 3])?.unwrap().bytes(), Some(&page(2)));
    assert_eq!(slow.chunk(&world, [0; 3])?.unwrap().bytes(), Some(&page(1)));
    Ok(())
}

#[test]
fn a_write_inside_a_write_is_an_error_and_a_panic_undoes_its_transaction() -> Result<()> {
    let (store, world) = in_memory();
    assert!(message(store.write(|_| store.write(|_| Ok(())))).contains("inside a transaction"));
    let panicking = || {
        store.write::<()>(|tx| {
            tx.set_voxel(&world, [0; 3], 1).map(|()| panic!("the game's own bug"))
        })
    };
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(panicking)).is_err());
    assert_eq!(store.write(|tx| tx.voxel(&world, [0; 3]))?.into_value(), None);
    Ok(())
}

#[test]
fn a_callback_may_use_the_store_and_a_closed_store_says_so() -> Result<()> {
    let ((store, world), (sender, done)) = (in_memory(), std::sync::mpsc::channel());
    let (inner, scope): (Store, _) = (store.clone(), world.clone());
    let again = move |_| {
        sender
            .send(
                inner
                    .write(|tx| tx.set_voxel(&scope, [0; 3], 2))
                    .and_then(|commit| commit.wait_durable()),
            )
            .unwrap()
    };
    store.write(|tx| tx.set_voxel(&world, [0; 3], 1))?.on_durable(again)?;
    done.recv().unwrap()?;
    let (clone, chunk) = (store.clone(), store.chunk(&world, [0; 3])?.unwrap());
    store.close()?;
    assert_eq!(kind(clone.chunk(&world, [0; 3])), chunkvault::ErrorKind::Closed);
    assert_eq!(chunk.voxel([0; 3]), Some(2.into()));
    Ok(())
}

#[test]
fn a_prefetch_beside_a_busy_writer_leaves_the_latest_state_resident() -> Result<()> {
    let store = Store::in_memory()?;
    let scope = store.scope("busy")?;
    for x in 0..50 {
        // An import leaves nothing resident, so only the prefetch can.
        let put = |seed| {
            store.write_as(&Intent::imported(), |tx| tx.put_page(&scope, [x, 0, 0], &page(seed)))
        };
        put(1)?;
        assert!(matches!(store.try_chunk(&scope, [x, 0, 0])?, Residence::NotLoaded));
        let prefetch = store.prefetch(&scope, Area::new([x, 0, 0], [x, 0, 0]))?;
        put(2)?;
        prefetch.wait()?;
        let Residence::Resident(chunk) = store.try_chunk(&scope, [x, 0, 0])? else {
            panic!("not resident")
        };
        assert_eq!(chunk.bytes(), Some(&page(2)));
    }
    Ok(())
}
