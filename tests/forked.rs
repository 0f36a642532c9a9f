//! A process that is forked while a store is open. A fork copies whatever other tests are doing, so
//! this is a program of its own, whose tests take turns.
#![cfg(unix)]
#![allow(unsafe_code, reason = "the standard library has no fork")]

use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use chunkvault::maintenance::{self, Packing};
use chunkvault::{Area, Commit, ErrorKind, Intent, Job, Options, Result, Store, ViewPlan};

const SECONDS_THAT_MEAN_A_HANG: u32 = 120;

fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` in a child, and waits for that. What it takes out of `own`, the parent still has.
#[track_caller]
fn in_child<T>(own: &mut T, work: impl FnOnce(&mut T) -> Result<()>) {
    // SAFETY: the child runs only `work`, and ends without returning to the test harness.
    let child = unsafe { libc::fork() };
    assert!(child >= 0);
    if child == 0 {
        // SAFETY: it takes no pointer.
        unsafe { libc::alarm(SECONDS_THAT_MEAN_A_HANG) };
        panic::set_hook(Box::new(|cause| drop(writeln!(std::io::stderr(), "{cause}"))));
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(own).unwrap()));
        // SAFETY: it takes no pointer.
        unsafe { libc::_exit(outcome.is_err().into()) };
    }
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    assert_eq!(status, 0, "the child failed, crashed or hung");
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>) {
    let error = outcome.err().expect("it worked in the child");
    assert!(error.kind() == ErrorKind::Closed && error.to_string().contains("forked"), "{error}");
}

fn set(store: &Store, voxel_type: u16) -> Result<Commit> {
    store.write(|tx| tx.scope("").and_then(|world| tx.set_voxel(&world, [0; 3], voxel_type)))
}

fn get(store: &Store) -> Result<Option<u16>> {
    Ok(store.voxel(&store.scope("")?, [0; 3])?.map(|voxel| voxel.voxel_type()))
}

/// The locks that the system lists for a file.
fn locks_on(path: &Path) -> Vec<String> {
    use std::os::unix::fs::MetadataExt;
    let inode = format!(":{} ", path.metadata().unwrap().ino());
    let all = std::fs::read_to_string("/proc/locks").unwrap_or_default();
    let own = all.lines().filter(|line| line.contains(&inode));
    let mut locks = Vec::from_iter(own.map(|line| line.split_once(':').unwrap().1.to_owned()));
    locks.sort();
    locks
}

#[test]
fn every_call_in_a_child_is_refused_and_the_parent_goes_on() -> Result<()> {
    let (_turn, folder) = (turn(), tempfile::tempdir()?);
    let path = folder.path().join("w");
    let store = Store::open(&path)?;
    let world = store.scope("")?;
    (1..=5).try_for_each(|voxel_type| set(&store, voxel_type)?.wait_durable())?;
    let commit = set(&store, 6)?;
    let (snapshot, area) = (store.snapshot()?, Area::around([0; 3], 2));
    let (chunk, mut listing) = (store.chunk(&world, [0; 3])?, snapshot.chunks(&world, area));
    let mut view = store.view(ViewPlan::new(&world, [0; 3], 2))?;
    let (prefetch, mut subscription) = (store.prefetch(&world, area)?, store.subscribe(None)?);
    in_child(&mut (), |()| {
        assert_refused(set(&store, 99));
        assert_refused(store.try_write_as(&Intent::edit(), |_| Ok(())));
        assert_refused(commit.wait_durable());
        assert_refused(commit.is_durable());
        assert_refused(commit.on_durable(drop));
        assert_refused(store.flush());
        assert_refused(store.refresh());
        assert_refused(store.tidy(&Job::new()));
        assert_refused(store.snapshot());
        assert_refused(store.chunk(&world, [0; 3]));
        assert_refused(snapshot.record("any"));
        assert_refused(listing.next().unwrap());
        let backup = folder.path().join("backup");
        assert_refused(maintenance::backup(&snapshot, backup, Packing::default(), &Job::new()));
        assert_refused(store.view(ViewPlan::new(&world, [0; 3], 1)));
        view.move_to([9; 3]);
        view.wait();
        assert_refused(view.poll());
        assert_refused(store.prefetch(&world, area));
        assert_refused(prefetch.wait());
        assert_refused(subscription.next_changes(1, Duration::MAX));
        assert_refused(store.save_failure().map_or(Ok(()), Err));
        assert_eq!(store.counters().cache_entries, 0);
        assert_refused(store.clone().close());
        assert_eq!(chunk.unwrap().voxel([0; 3]), Some(6.into()));
        Ok(())
    });
    let next = set(&store, 7)?;
    assert_eq!(next.revision(), commit.revision() + 1);
    store.close()?;
    assert_eq!(get(&Store::open(&path)?)?, Some(7));
    Ok(())
}

#[test]
fn what_a_child_drops_leaves_the_parents_locks_and_files_alone() -> Result<()> {
    let (_turn, folder) = (turn(), tempfile::tempdir()?);
    let path = folder.path().join("w");
    let store = Options::new().on_save_status(|_| {}).open(&path)?;
    set(&store, 1)?;
    store.flush()?;
    let (old, reader) = (store.snapshot()?, Options::new().scratch().open(&path)?);
    let commit = set(&store, 2)?;
    store.flush()?;
    let view = store.view(ViewPlan::new(&store.scope("")?, [0; 3], 1))?;
    view.wait();
    let mut handles = Some((store, old, reader, commit, view));
    let (locks, bytes) = (locks_on(&path), std::fs::read(&path)?);
    in_child(&mut handles, |handles| {
        *handles = None;
        Ok(())
    });
    assert_eq!(locks_on(&path), locks);
    assert!(std::fs::read(&path)? == bytes);
    assert_eq!(Store::open(&path).unwrap_err().kind(), ErrorKind::InUse);
    set(&handles.unwrap().0, 3)?.wait_durable()
}

#[test]
fn a_child_does_not_wait_for_the_transaction_of_another_thread() -> Result<()> {
    let (_turn, store) = (turn(), &Store::in_memory()?);
    std::thread::scope(|threads| {
        let (began, begun) = mpsc::channel();
        let (end, ended) = mpsc::channel::<()>();
        threads.spawn(move || store.write(|_| Ok((began.send(()), ended.recv()))));
        begun.recv().unwrap();
        in_child(&mut (), |()| {
            assert_refused(set(store, 99));
            Ok(())
        });
        drop(end);
    });
    set(store, 3)?.wait_durable()
}

#[test]
fn a_transaction_that_forks_commits_in_the_parent_alone() -> Result<()> {
    let (_turn, store) = (turn(), Store::in_memory()?);
    let world = store.scope("")?;
    store.write(|tx| {
        in_child(tx, |tx| {
            assert_refused(tx.set_voxel(&world, [0; 3], 99));
            Ok(())
        });
        tx.set_voxel(&world, [0; 3], 1)
    })?;
    assert_eq!(get(&store)?, Some(1));
    Ok(())
}

#[test]
fn a_child_can_open_stores_of_its_own() -> Result<()> {
    let (_turn, folder) = (turn(), tempfile::tempdir()?);
    let path = folder.path().join("w");
    let store = Store::open(&path)?;
    set(&store, 1)?;
    store.flush()?;
    in_child(&mut (), |()| {
        assert_eq!(Store::open(&path).unwrap_err().kind(), ErrorKind::InUse);
        assert_eq!(get(&Options::new().read_only().open(&path)?)?, Some(1));
        Ok(())
    });
    Ok(())
}

#[test]
fn threads_that_slept_at_the_fork_do_not_disturb_those_of_the_child() -> Result<()> {
    let _turn = turn();
    // The child's threads are given the memory of these stores' threads.
    let several = || (0..8).map(|_| Store::in_memory()).collect::<Result<Vec<_>>>();
    for _ in 0..10 {
        let _parents = several()?;
        in_child(&mut (), |()| {
            let own = several()?;
            for voxel_type in 1..4 {
                own.iter()
                    .try_for_each(|store| set(store, voxel_type).and_then(|_| store.flush()))?;
            }
            own.into_iter().try_for_each(Store::close)
        });
    }
    Ok(())
}
