//! The change feed. The model test checks that it names every change.

use std::time::Duration;

use chunkvault::history::Subject;
use chunkvault::{Area, ErrorKind, Result};

use crate::support::*;

#[test]
fn pages_of_the_feed_split_a_large_commit_without_a_gap_or_a_repeat() -> Result<()> {
    let ((store, world), area) = (in_memory(), Area::new([0; 3], [9; 3]));
    let (mut cursor, mut seen) = (store.snapshot()?.feed_cursor(), Vec::new());
    generate(&store, &world, area);
    store.write(|tx| tx.delete_chunk(&world, [0; 3]))?;
    for _ in 0..16 {
        let mut feed = store.snapshot()?.changes(&cursor)?;
        seen.extend(all(feed.by_ref().take(77)));
        cursor = feed.cursor();
    }
    let named = seen.iter().map(|change| {
        if let Subject::Chunk { at, .. } = change.subject { (at, change.deleted) } else { panic!() }
    });
    assert!(named.eq(cells(area).map(|at| (at, false)).chain([([0; 3], true)])));
    assert_eq!(kind(in_memory().0.snapshot()?.changes(&cursor)), ErrorKind::StartAgain);
    Ok(())
}

#[test]
fn a_subscriber_that_sleeps_holds_up_no_writer_and_misses_nothing() -> Result<()> {
    let (store, world) = in_memory();
    let mut subscription = store.subscribe(None)?;
    assert_eq!(subscription.next_changes(10, Duration::ZERO)?, []);
    (0..500).try_for_each(|x| store.write(|tx| tx.set_voxel(&world, [x, 0, 0], 1)).map(drop))?;
    assert_eq!(subscription.next_changes(1000, Duration::ZERO)?.len(), 500);
    let (sender, woken) = std::sync::mpsc::channel();
    let waiting = std::thread::spawn(move || {
        sender.send(subscription.next_changes(1, Duration::MAX)).unwrap();
        subscription.next_changes(1, Duration::MAX)
    });
    // The pause makes it likely that the subscriber is asleep by then.
    std::thread::sleep(Duration::from_millis(50));
    store.write(|tx| tx.set_voxel(&world, [0; 3], 2))?;
    let changes = woken.recv_timeout(Duration::from_secs(120)).expect("the commit woke nobody")?;
    assert_eq!(changes[0].commit.revision, 501);
    store.close()?;
    assert_eq!(kind(waiting.join().unwrap()), ErrorKind::Closed);
    Ok(())
}
