//! The public bulk load, and commits whose rows are made after they are visible.

use chunkvault::chunks::{Origin, PackedChunk};
use chunkvault::{
    Area, ChannelKind, ErrorKind, HistoryFilter, Intent, Job, Options, Override, Readable, Record,
    Result, Run, Scope, Store, Voxel,
};

fn page(seed: i32) -> [u8; 4096] {
    std::array::from_fn(|index| (index as i32 / 256 + seed) as u8)
}

fn row(count: i32, seed: i32) -> impl Iterator<Item = ([i32; 3], PackedChunk<'static>)> {
    (0..count).map(move |x| ([x, 0, 0], PackedChunk::new().page(&page(x + seed))))
}

fn lowest_type(world: &impl Readable, scope: &Scope, x: i32) -> Option<u16> {
    world.voxel(scope, [16 * i64::from(x), 0, 0]).unwrap().map(|voxel| voxel.voxel_type())
}

#[test]
fn a_load_writes_only_what_differs_and_what_it_replaces_can_be_undone() -> Result<()> {
    for key in ["", "hashed"] {
        let (store, job) = (Store::in_memory()?, Job::new());
        let world = store.scope(key)?;
        let first = store.bulk_load(&world, row(2500, 0), &job)?;
        assert_eq!((first.chunks, first.replaced, first.revisions.len()), (2500, 0, 0));
        assert_eq!(store.chunk(&world, [7, 0, 0])?.unwrap().head().origin, Origin::Imported);

        let revision = store.snapshot()?.revision();
        assert_eq!(store.bulk_load(&world, row(2500, 0), &job)?, first);
        assert_eq!(store.snapshot()?.revision(), revision);

        store.write(|tx| tx.set_voxel(&world, [32, 0, 0], 999))?;
        let again = store.bulk_load(&world, row(2600, 0), &job)?;
        assert_eq!((again.replaced, lowest_type(&store, &world, 2)), (1, Some(2)));
        store.undo(&again.revisions, &Intent::edit(), Run::Apply)?;
        assert_eq!(lowest_type(&store, &world, 2), Some(999));
        assert_eq!(store.snapshot()?.scope_info(&world)?.chunks, 2600);
    }
    Ok(())
}

#[test]
fn a_chunk_that_comes_twice_is_counted_once_and_the_later_wins() -> Result<()> {
    let store = Store::in_memory()?;
    let world = store.scope("")?;
    let chest = [([1, 1, 1], Override::new(Voxel::with_state(5, b"gold")))];
    let first = PackedChunk::new().page(&page(1)).overrides(chest).state(*b"swamp");
    let chunks = [([0, 0, 0], first)].into_iter().chain(row(1, 9));
    assert_eq!(store.bulk_load(&world, chunks, &Job::new())?.replaced, 1);
    assert_eq!(store.snapshot()?.scope_info(&world)?.chunks, 1);
    assert_eq!(store.voxel(&world, [1, 1, 1])?, Some(10.into()));
    assert_eq!(store.chunk_state(&world, [0, 0, 0])?.as_deref(), Some(&b"swamp"[..]));
    Ok(())
}

#[test]
fn a_load_refuses_the_channel_of_another_scope() -> Result<()> {
    let store = Store::in_memory()?;
    let (world, other) = (store.scope("")?, store.scope("other")?);
    let light = store
        .write(|tx| tx.declare_channel(&other, "light", ChannelKind::Derived, 0_u8))?
        .into_value();
    let chunk = PackedChunk::new().page(&page(1)).channel(&light, &page(2));
    let refusal = store.bulk_load(&world, [([0, 0, 0], chunk)], &Job::new()).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::InvalidInput);
    assert!(store.chunk(&world, [0, 0, 0])?.is_none());
    Ok(())
}

/// With no worker and no save, whoever reads is the first to need the rows.
#[test]
fn a_large_commit_is_all_there_before_anyone_has_made_its_rows() -> Result<()> {
    let options =
        Options::new().worker_threads(0).save_interval(std::time::Duration::from_secs(3600));
    let reads: [fn(&Store, &Scope) -> Result<usize>; 5] = [
        |store, world| Ok(store.snapshot()?.heads(world, Area::ALL).count()),
        |store, world| Ok(store.snapshot()?.overrides(world, [0; 3], 200, None).count()),
        |store, _| Ok(store.snapshot()?.history(&HistoryFilter::new().actor(7)).count()),
        |store, _| Ok(store.snapshot()?.all_records().count()),
        |store, world| {
            let snapshot = store.snapshot()?;
            // The cache has only the latest state, so this snapshot has to read rows.
            store.write(|tx| {
                (0..100).try_for_each(|x| tx.delete_chunk(world, [x, 0, 0]).map(drop))
            })?;
            Ok((0..200).filter(|&x| lowest_type(&snapshot, world, x) == Some(300)).count())
        },
    ];
    for read in reads {
        let store = options.open_in_memory()?;
        let world = store.scope("")?;
        store.write_as(&Intent::edit().actor(7), |tx| {
            (0..100).try_for_each(|x| {
                tx.set_voxel(&world, [16 * x, 0, 0], 300)?;
                tx.save_record(&Record::new(format!("mob:{x}"), "Mob")).map(drop)
            })
        })?;
        assert_eq!(read(&store, &world)?, 100);
    }
    Ok(())
}

#[test]
fn a_transaction_shows_its_own_writes_through_the_trait() -> Result<()> {
    let store = Store::in_memory()?;
    let world = store.scope("")?;
    let mut tx = store.begin(&Intent::edit())?;
    tx.put_page(&world, [3, 0, 0], &page(4))?;
    tx.set_voxel(&world, [0, 0, 0], 8)?;
    let inside = tx.to_snapshot()?;
    tx.set_voxel(&world, [0, 0, 0], 9)?;
    assert_eq!(
        [
            lowest_type(&store, &world, 0),
            lowest_type(&inside, &world, 0),
            lowest_type(&tx, &world, 0)
        ],
        [None, Some(8), Some(9)]
    );
    assert_eq!(
        (inside.chunks(&world, Area::ALL).count(), inside.scope_info(&world)?.chunks),
        (2, 2)
    );
    tx.commit()?;
    assert_eq!([0, 3].map(|x| lowest_type(&store, &world, x)), [Some(9), Some(4)]);
    Ok(())
}

/// Pages are encoded for a read of the rows, and ahead of the commit once there are many.
#[test]
fn a_page_that_is_written_again_after_it_was_encoded_is_stored_as_it_was_last() -> Result<()> {
    for (count, workers) in [(1, 1), (300, 0), (300, 1)] {
        let store = Options::new().worker_threads(workers).open_in_memory()?;
        let world = store.scope("")?;
        store.write(|tx| {
            (0..count).try_for_each(|x| tx.put_page(&world, [x, 0, 0], &page(x)))?;
            assert_eq!(tx.to_snapshot()?.chunks(&world, Area::ALL).count(), count as usize);
            (0..count).step_by(2).try_for_each(|x| tx.put_page(&world, [x, 0, 0], &page(x + 50)))
        })?;
        // This listing reads the rows, and not the cache.
        let stored = store.snapshot()?.chunks(&world, Area::ALL);
        let lowest = stored.map(|chunk| chunk.unwrap().types().unwrap().get(0));
        assert!(lowest.eq((0..count).map(|x| (x + if x % 2 == 0 { 50 } else { 0 }) as u8 as u16)));
    }
    Ok(())
}

#[test]
fn a_large_commit_counts_its_voxel_states_against_the_budget_before_it_has_rows() -> Result<()> {
    let options =
        Options::new().worker_threads(0).save_interval(std::time::Duration::from_secs(3600));
    let store = options.open_in_memory()?;
    let (world, sign) = (store.scope("")?, Voxel::with_state(1, [7; 10_000]));
    store.write_as(&Intent::edit().recorded(false), |tx| {
        (0..100).try_for_each(|x| tx.set_voxel(&world, [16 * x, 0, 0], sign.clone()))
    })?;
    assert!(store.counters().pending_bytes >= 1_000_000);
    Ok(())
}

#[test]
fn a_load_of_no_overrides_removes_the_stored_ones() -> Result<()> {
    let store = Store::in_memory()?;
    let world = store.scope("")?;
    store.write(|tx| tx.put_page(&world, [0; 3], &page(1)).and(tx.set_voxel(&world, [0; 3], 9)))?;
    let plain = [([0; 3], PackedChunk::new().overrides([]))];
    assert_eq!(store.bulk_load(&world, plain, &Job::new())?.replaced, 1);
    assert_eq!(lowest_type(&store, &world, 0), Some(1));
    Ok(())
}
