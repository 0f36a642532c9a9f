//! The store as an editor's cache.

use chunkvault::{Area, ChunkUpdate, ErrorKind, Intent, Job, Result, SyncState};

use crate::support::*;

#[test]
fn only_clean_chunks_are_filled_and_evicted_and_an_eviction_is_no_deletion() -> Result<()> {
    let (store, world) = in_memory();
    let fill = |x, chunk| {
        store.write_as(&Intent::imported(), |tx| {
            tx.fill_from_remote(&world, [x, 0, 0], chunk, b"v1")
        })
    };
    (0..10).try_for_each(|x| fill(x, Some(ChunkUpdate::new().page(&page(1)))).map(drop))?;
    fill(10, None)?;
    store.write(|tx| {
        tx.set_voxel(&world, [9 * 16, 0, 0], 5).and_then(|()| tx.delete_chunk(&world, [8, 0, 0]))
    })?;

    let (snapshot, tag) = (store.snapshot()?, || b"v1".to_vec());
    let expected = [
        SyncState::InSync { tag: tag() },
        SyncState::Dirty { tag: Some(tag()) },
        SyncState::RemoteEmpty { tag: tag() },
        SyncState::Unknown,
    ];
    assert_eq!([0, 9, 10, 11].map(|x| snapshot.sync_state(&world, [x, 0, 0]).unwrap()), expected);
    assert_eq!(all(snapshot.dirty_chunks(&world)), [[9, 0, 0], [8, 0, 0]]);
    assert_eq!([8, 9].map(|x| kind(fill(x, None))), [ErrorKind::Conflict; 2]);

    let evicted = store.evict(&world, [0; 3], 2000, &Job::new())? as i32;
    let left: Vec<i32> =
        all(store.snapshot()?.heads(&world, Area::ALL)).iter().map(|(at, _)| at[0]).collect();
    assert!((1..8).contains(&evicted) && left.into_iter().eq((0..8 - evicted).chain([9])));
    assert_eq!(store.snapshot()?.changes(&snapshot.feed_cursor())?.count(), 0);
    [8, 9].into_iter().try_for_each(|x| mark_uploaded(&store, &world, [x, 0, 0], b"v2"))?;
    assert_eq!(store.snapshot()?.dirty_chunks(&world).count(), 0);
    Ok(())
}
