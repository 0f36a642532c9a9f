//! Transactions, rollbacks and undos at and past the limits of one transaction.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use chunkvault::limits::MAX_BLOB_BYTES;
use chunkvault::{
    Area, ErrorKind, HistoryFilter, Intent, Job, Options, Result, Revert, Run, Scope, Store,
};

use crate::support::*;

/// More than a transaction can put back.
const STATES: i32 = 17;

/// Clears a large state from each chunk, and returns the revisions of that.
fn clear_large_states(store: &Store, world: &Scope) -> Result<Vec<u64>> {
    let (state, mut revisions) = (vec![0; MAX_BLOB_BYTES], Vec::new());
    for x in 0..STATES {
        store.write_as(&Intent::imported(), |tx| {
            tx.set_chunk_state(world, [x, 0, 0], Some(&state))
        })?;
        revisions.push(store.write(|tx| tx.set_chunk_state(world, [x, 0, 0], None))?.revision());
    }
    Ok(revisions)
}

fn with_state(store: &Store) -> Result<usize> {
    let heads = all(store.snapshot()?.heads(&store.scope("")?, Area::ALL));
    Ok(heads.iter().filter(|(_, head)| head.has_state()).count())
}

#[test]
fn an_undo_past_the_limit_is_all_or_nothing_and_is_taken_up_after_a_restart() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    let world = store.scope("")?;
    let request = Revert::undo(&clear_large_states(&store, &world)?, &Intent::edit());
    let last = store.write(|tx| tx.set_chunk_state(&world, [STATES - 1, 0, 0], Some(b"newer")))?;
    let refusal = store.revert(&request, Run::Apply, &Job::new()).unwrap_err();
    let refused = refusal.reversal().unwrap();
    assert_eq!((refused.reverted, refused.conflict_count, with_state(&store)?), (0, 1, 1));
    store.undo(&[last.revision()], &Intent::edit(), Run::Apply)?;

    // Between two steps no lock is held, or this write would be refused.
    let (game, slot) = (store.clone(), Arc::new(std::sync::OnceLock::<Job>::new()));
    let own = slot.clone();
    let job = slot.get_or_init(|| {
        Job::with_progress(move |progress| {
            if progress.stage == "reverting" && progress.done > 0 {
                game.write(|tx| tx.set_voxel(&world, [0, 99, 0], 1)).unwrap();
                own.get().unwrap().cancel();
            }
        })
    });
    assert_eq!(kind(store.revert(&request, Run::Apply, job)), ErrorKind::Cancelled);
    let begun = with_state(&store)?;
    assert!((1..STATES as usize).contains(&begun));
    store.close()?;

    let store = Store::open(folder.file("w"))?;
    let rest = store.revert(&request, Run::Apply, &Job::new())?;
    assert_eq!((rest.conflict_count, rest.reverted as usize + begun), (0, STATES as usize));
    assert_eq!(with_state(&store)?, STATES as usize);
    assert!(chunkvault::internals::bookmarks(&store)?.is_empty());
    Ok(())
}

#[test]
fn a_commit_that_changed_no_value_is_nothing_to_undo() -> Result<()> {
    let (store, world) = in_memory();
    generate(&store, &world, Area::new([0; 3], [0; 3]));
    let edit = store.write(|tx| tx.set_voxel(&world, [1, 2, 3], 77))?;
    let fold = store.write(|tx| tx.fold(&world, [0; 3]))?;
    let passing =
        store.write(|tx| tx.set_voxel(&world, [99; 3], 1).and(tx.delete_chunk(&world, [6; 3])))?;
    assert!(fold.changed() && passing.changed());
    let stroke = [edit.revision(), fold.revision(), passing.revision()];
    assert_eq!(store.undo(&stroke, &Intent::edit(), Run::Apply)?.reverted, 1);
    assert_eq!(store.chunk(&world, [0; 3])?.unwrap().bytes(), Some(&page_at([0; 3])));
    assert_eq!(kind(store.undo(&[99], &Intent::edit(), Run::Apply)), ErrorKind::NotFound);
    Ok(())
}

#[test]
fn a_transaction_that_lets_go_of_its_chunks_commits_the_same() -> Result<()> {
    let area = Area::new([0; 3], [9, 1, 9]);
    let stores = [0, 1 << 30].map(|budget| {
        let store = Options::new().memory_budget(budget).open_in_memory().unwrap();
        let world = store.scope("w").unwrap();
        generate(&store, &world, area);
        let commit = store.write(|tx| {
            for round in 0..3 {
                for at @ [x, y, z] in cells(Area::new([0; 3], [11, 1, 9])) {
                    match (x + z + round) % 4 {
                        0 => drop(tx.delete_chunk(&world, at)?),
                        1 => tx.put_page(&world, at, &page(round as u64))?,
                        _ => tx.set_override(&world, at, [round as i16, y as i16, 0], 300)?,
                    }
                }
            }
            Ok(())
        });
        (commit.unwrap().revision(), store, world)
    });
    assert_same(&stores[0].1, &stores[1].1);
    for (revision, store, world) in &stores {
        assert_eq!(store.undo(&[*revision], &Intent::edit(), Run::Apply)?.conflicts, []);
        let chunks = all(store.snapshot()?.near(world, [0; 3], 20));
        assert!(
            chunks.len() == 200
                && chunks.iter().all(|chunk| chunk.resolved_bytes() == page_at(chunk.at()))
        );
        assert_sound(store);
    }
    Ok(())
}

#[test]
#[ignore = "the full size"]
fn two_million_voxels_and_a_hundred_thousand_chunks_fit_and_more_is_refused() -> Result<()> {
    let (store, world) = in_memory();
    let dense = |index: i64| ([index % 128, index / 128 % 128, index / 16384], 1);
    store.write(|tx| tx.set_voxels(&world, (0..2_000_000).map(dense)))?;
    assert_eq!(store.voxel(&world, dense(1_999_999).0)?, Some(1.into()));

    let town = store.scope("town")?;
    generate(&store, &town, Area::new([0; 3], [999, 0, 99]));
    let sparse = |index: i64| ([index % 1000 * 16, 0, index / 1000 * 16], 300);
    store.write(|tx| tx.set_voxels(&town, (0..100_000).map(sparse)))?;
    assert_eq!(store.voxel(&town, sparse(0).0)?, Some(300.into()));
    for refused in [
        store.write(|tx| tx.set_voxels(&world, (0..5_000_000).map(sparse))),
        store.write(|tx| tx.set_voxels(&town, (0..9_000_000).map(dense))),
    ] {
        assert!(message(refused).contains("MAX_TRANSACTION_MEMORY_BYTES"));
    }
    assert_sound(&store);
    Ok(())
}

#[test]
#[ignore = "the full size"]
fn seventy_thousand_pages_are_rolled_back_in_steps_and_that_is_undone() -> Result<()> {
    let ((store, world), area) = (in_memory(), Area::new([0; 3], [699, 0, 99]));
    generate(&store, &world, area);
    for row in cells(area).collect::<Vec<_>>().chunks(1000) {
        store.write(|tx| row.iter().try_for_each(|&at| tx.put_page(&world, at, &[200; 4096])))?;
    }
    let griefed = || {
        let count = AtomicU64::new(0);
        store.snapshot()?.scan(&world, area, |(), chunk| {
            count.fetch_add(u64::from(*chunk.bytes().unwrap() != page_at(chunk.at())), SeqCst);
            Ok(())
        })?;
        Result::<u64>::Ok(count.into_inner())
    };
    let done = store.rollback(&HistoryFilter::new(), &Intent::edit(), Run::Apply)?;
    assert!(done.revisions.len() > 1 && done.reverted == 70_000 * 4096 && griefed()? == 0);
    store.undo(&done.revisions, &Intent::edit(), Run::Apply)?;
    assert_eq!(griefed()?, 70_000);
    Ok(())
}
