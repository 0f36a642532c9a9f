//! Rollbacks in steps that are broken off, and taken up again.

use std::sync::{Arc, OnceLock};

use chunkvault::internals::{bookmarks, in_smallest_steps, set_bookmark};
use chunkvault::{ErrorKind, HistoryFilter, Intent, Job, Result, Revert, Run, Scope, Store};

use crate::support::*;

const CHUNKS: i64 = 6;

/// Each actor has one edit in each chunk of a row of their own.
fn griefed() -> Result<(Store, Scope)> {
    let (store, world) = in_memory();
    for (actor, x) in (1..3).flat_map(|actor| (0..CHUNKS).map(move |x| (actor, x))) {
        store.write_as(&Intent::edit().actor(actor), |tx| {
            tx.set_voxel(&world, [x * 16, actor as i64 * 16, 0], 5)
        })?;
    }
    Ok((store, world))
}

fn rollback(filter: HistoryFilter) -> Revert {
    in_smallest_steps(Revert::rollback(&filter, &Intent::edit().cause("rollback")))
}

fn break_off_after_two_steps(store: &Store, request: &Revert) {
    let slot = Arc::new(OnceLock::<Job>::new());
    let own = Arc::downgrade(&slot);
    let job = slot.get_or_init(|| {
        Job::with_progress(move |progress| {
            if progress.stage == "reverting" && progress.done == 2 {
                own.upgrade().unwrap().get().unwrap().cancel();
            }
        })
    });
    assert_eq!(kind(store.revert(request, Run::Apply, job)), ErrorKind::Cancelled);
}

fn finish(store: &Store, request: &Revert) -> Result<(u64, u64)> {
    store.revert(request, Run::Apply, &Job::new()).map(|done| (done.reverted, done.conflict_count))
}

#[test]
fn two_rollbacks_each_take_up_where_they_stopped() -> Result<()> {
    let (store, world) = griefed()?;
    let request = |actor, since| rollback(HistoryFilter::new().actor(actor).since(since));
    break_off_after_two_steps(&store, &request(1, 0));
    break_off_after_two_steps(&store, &request(2, 0));
    // "Since two hours ago" has moved on by then.
    assert_eq!(
        [finish(&store, &request(1, 60_000))?, finish(&store, &request(2, 0))?],
        [(4, 0); 2]
    );
    assert_eq!((store.snapshot()?.scope_info(&world)?.chunks, bookmarks(&store)?.len()), (0, 0));
    Ok(())
}

#[test]
fn a_rollback_whose_steps_were_undone_starts_afresh() -> Result<()> {
    let ((store, _), request) = (griefed()?, rollback(HistoryFilter::new().actor(1)));
    break_off_after_two_steps(&store, &request);
    store.rollback(&HistoryFilter::new().cause("rollback"), &Intent::edit(), Run::Apply)?;
    assert_eq!(finish(&store, &request)?, (6, 0));
    Ok(())
}

#[test]
fn the_one_bookmark_of_the_first_format_is_taken_up() -> Result<()> {
    let (store, world) = griefed()?;
    let request =
        rollback(HistoryFilter::new().actor(1).types([5, 40000]).sphere(&world, [0; 3], 100));
    break_off_after_two_steps(&store, &request);
    let frame = "VoxelBox { min: [-100, -100, -100], max: [100, 100, 100] }";
    let text = format!(
        "(Rollback(HistoryFilter {{ actors: Some([1]), except_actors: [], types: Some([-25536, 5]), cause: None, \
         since: None, until: None, scope: Some(Scope(\"\")), area: None, voxels: Some({frame}), \
         sphere: Some(Brush {{ frame: {frame}, bounds: Some({frame}), sphere: Some(([0, 0, 0], 100)), \
         unpaged: Zeros }}) }}), Skip, false)"
    );
    let (name, bookmark) = bookmarks(&store)?.pop_first().unwrap();
    let old = [blake3::hash(text.as_bytes()).as_bytes(), &bookmark[32..32 + 1 + 17]].concat();
    set_bookmark(&store, &name, None)?;
    set_bookmark(&store, "chunkvault/revert", Some(&old))?;
    assert_eq!(finish(&store, &request)?, (4, 0));
    assert!(bookmarks(&store)?.is_empty());
    Ok(())
}
