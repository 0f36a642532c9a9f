//! What each write does to a chunk and its head.

use std::sync::atomic::{AtomicI64, Ordering};

use chunkvault::chunks::{Origin, OverrideBudget};
use chunkvault::{
    Area, ChunkUpdate, ErrorKind, Expect, Intent, Lod, Options, Override, Record, Residence,
    Result, Voxel, limits,
};

use crate::support::disk::SimulatedDisk;
use crate::support::*;

type Write<'a> = &'a dyn Fn(&mut chunkvault::Transaction<'_>) -> Result<()>;

const AT: [i32; 3] = [0; 3];

#[test]
fn reading_a_resident_chunk_allocates_nothing() -> Result<()> {
    let (store, world) = in_memory();
    store.write(|tx| {
        tx.put_page(&world, AT, &page(1))
            .and_then(|()| tx.set_voxel(&world, [1; 3], Voxel::with_state(9, "x")))
    })?;
    let (first, expected) = (store.chunk(&world, AT)?.unwrap(), page(1));
    let allocated = allocation_counter::measure(|| {
        let chunk = store.chunk(&world, AT).unwrap().unwrap();
        assert!(
            std::ptr::eq(chunk.bytes().unwrap(), first.bytes().unwrap())
                && chunk.bytes() == Some(&expected)
        );
        assert_eq!(store.voxel(&world, [1; 3]).unwrap().unwrap().state(), Some(&b"x"[..]));
        assert!(matches!(store.try_chunk(&world, AT), Ok(Residence::Resident(_))));
    });
    assert_eq!(allocated.count_total, 0);
    Ok(())
}

#[test]
fn try_chunk_never_reads_the_disk_and_a_prefetch_answers_for_its_area() -> Result<()> {
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new());
    generate(&store, &store.scope("")?, Area::new(AT, [3; 3]));
    store.close()?;
    let store =
        disk.open(&Options::new().read_only().save_interval(std::time::Duration::from_secs(3600)));
    let (world, reads) = (store.scope("")?, disk.reads());
    assert!(matches!(store.try_chunk(&world, AT)?, Residence::NotLoaded));
    assert_eq!(disk.reads(), reads);
    store.prefetch(&world, Area::around(AT, 2))?.wait()?;
    let reads = disk.reads();
    let answers = [[2; 3], [-2; 3], [3; 3]].map(|at| store.try_chunk(&world, at).unwrap());
    assert!(matches!(answers, [Residence::Resident(_), Residence::Absent, Residence::NotLoaded]));
    assert_eq!((disk.reads(), store.counters().cache_hits), (reads, 2));
    assert_eq!(kind(store.try_chunk(&world, [1 << 20; 3])), ErrorKind::InvalidInput);
    store.clone().close()?;
    assert_eq!(kind(store.try_chunk(&world, AT)), ErrorKind::Closed);
    Ok(())
}

#[test]
fn a_transaction_with_one_part_over_a_limit_changes_nothing_and_names_it() {
    let (store, world) = in_memory();
    let too_large = |limit: usize| vec![0; limit + 1];
    let writes: [(&str, Write<'_>); 5] = [
        ("MAX_VOXEL_STATE_BYTES", &|tx| {
            tx.set_voxel(
                &world,
                [99; 3],
                Voxel::with_state(1, too_large(limits::MAX_VOXEL_STATE_BYTES)),
            )
        }),
        ("MAX_BLOB_BYTES", &|tx| {
            tx.set_chunk_state(&world, AT, Some(&too_large(limits::MAX_BLOB_BYTES)))
        }),
        ("MAX_CHUNK_BYTES", &|tx| {
            (0..5).try_for_each(|level| {
                tx.set_lod(&world, AT, &Lod::new(level, 0, vec![0; limits::MAX_BLOB_BYTES]))
            })
        }),
        ("MAX_KEY_BYTES", &|tx| tx.save_record(&Record::new("k".repeat(1025), "")).map(drop)),
        ("MAX_KEY_BYTES", &|tx| tx.scope(&"k".repeat(1025)).map(drop)),
    ];
    for (limit, write) in writes {
        let refusal = store.write(|tx| {
            tx.put_page(&world, AT, &page(1))?;
            tx.save_record(&Record::new("player", "Player"))?;
            // Ignoring the error does not let the rest through.
            let _ = write(tx);
            Ok(())
        });
        assert!(
            refusal
                .is_err_and(|error| error.kind() == ErrorKind::OverLimit
                    && error.to_string().contains(limit)),
            "{limit}"
        );
        assert!(store.chunk(&world, AT).unwrap().is_none() && store.counters().revision == 0);
    }
}

#[test]
fn each_write_moves_only_its_own_parts_of_the_head() -> Result<()> {
    static NOW: AtomicI64 = AtomicI64::new(0);
    let store = Options::new().clock(|| NOW.load(Ordering::Relaxed)).open_in_memory()?;
    let world = store.scope("")?;
    let after = |time, intent: Intent, write: Write<'_>| {
        NOW.store(time, Ordering::Relaxed);
        store.write_as(&intent, write).unwrap();
        let head = store.snapshot().unwrap().head(&world, AT).unwrap().unwrap();
        assert_eq!((head.created_at, head.voxels_updated_at), (10, Some(10)));
        (
            head.origin,
            head.owner,
            head.updated_at,
            head.revision(),
            head.voxel_revision(),
            head.uploaded_at,
        )
    };
    let by = |actor| Intent::edit().actor(actor);
    assert_eq!(
        after(10, Intent::generated().actor(0), &|tx| tx.put_page(&world, AT, &page(1))),
        (Origin::Generated, Some(0), 10, 1, 1, None)
    );
    assert_eq!(
        after(20, by(2), &|tx| tx.set_lod(&world, AT, &Lod::new(0, 1, "x"))),
        (Origin::Generated, Some(0), 20, 2, 1, None)
    );
    assert_eq!(
        after(30, by(3), &|tx| tx.set_chunk_state(&world, AT, Some(b"x"))),
        (Origin::Edited, Some(3), 30, 3, 1, None)
    );
    assert_eq!(
        after(40, by(4), &|tx| tx.set_voxel(&world, [1; 3], 9)),
        (Origin::Edited, Some(4), 40, 4, 4, None)
    );
    assert_eq!(
        after(50, by(5), &|tx| tx.fold(&world, AT).map(|moved| assert_eq!(moved, 1))),
        (Origin::Edited, Some(4), 40, 4, 4, None)
    );
    assert_eq!(
        after(60, by(6), &|tx| tx.mark_uploaded(&world, AT, 3).map(drop)),
        (Origin::Edited, Some(4), 40, 4, 4, None)
    );
    assert_eq!(
        after(70, by(7), &|tx| tx.mark_uploaded(&world, AT, 4).map(drop)),
        (Origin::Edited, Some(4), 40, 4, 4, Some(70))
    );
    assert_eq!(store.snapshot()?.changes_since(4)?.count(), 0);
    Ok(())
}

#[test]
fn a_condition_that_fails_carries_the_current_revision() -> Result<()> {
    let (store, world) = in_memory();
    let put = |expect| {
        store.write(|tx| {
            tx.require(&world, AT, expect).and_then(|()| tx.put_page(&world, AT, &page(1)))
        })
    };
    let revision = put(Expect::Absent)?.revision();
    for stale in [Expect::Absent, Expect::At(revision + 7)] {
        assert!(put(stale).is_err_and(
            |error| (error.kind(), error.current()) == (ErrorKind::Conflict, Some(revision))
        ));
    }
    put(Expect::At(revision)).map(drop)
}

#[test]
fn a_lod_built_before_an_edit_and_stored_after_it_is_known_stale() -> Result<()> {
    let (store, world) = in_memory();
    let built_from = store.write(|tx| tx.put_page(&world, AT, &page(1)))?.revision();
    let edited = store.write(|tx| tx.set_voxel(&world, [1; 3], 9))?.revision();
    store.write(|tx| {
        tx.update_chunk(
            &world,
            AT,
            ChunkUpdate::new().lods([Lod::new(0, built_from, "old"), Lod::new(2, edited, "new")]),
        )
    })?;
    let (snapshot, head) = (store.snapshot()?, *store.chunk(&world, AT)?.unwrap().head());
    assert_eq!(
        snapshot.lods(&world, AT, ..)?.iter().map(|lod| lod.is_stale(&head)).collect::<Vec<_>>(),
        [true, false]
    );
    assert_eq!(snapshot.lods(&world, AT, 1..)?, [Lod::new(2, edited, "new")]);
    let twice = ChunkUpdate::new().lods([Lod::new(1, 0, ""), Lod::new(1, 0, "")]);
    assert!(message(store.write(|tx| tx.update_chunk(&world, AT, twice))).contains("twice"));
    Ok(())
}

#[test]
fn an_edit_of_a_chunk_without_a_page_shows_in_every_read() -> Result<()> {
    let (store, world) = in_memory();
    store.write(|tx| {
        tx.set_voxel(&world, [-1, 0, 0], 0).and_then(|()| tx.put_page(&world, AT, &[0; 4096]))
    })?;
    let [zeros, bare] = all(store.snapshot()?.near(&world, AT, 1)).try_into().unwrap();
    assert_eq!(
        (bare.bytes(), bare.voxel([15, 0, 0]), bare.voxel([14, 0, 0])),
        (None, Some(0.into()), None)
    );
    assert_eq!(zeros.bytes(), Some(&[0; 4096]));
    assert_eq!(all(store.snapshot()?.overrides(&world, AT, 1, None)).len(), 1);
    Ok(())
}

#[test]
fn a_budget_keeps_the_earliest_overrides_and_paging_reads_each_row_about_once() -> Result<()> {
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new().memory_budget(1 << 20));
    let world = store.scope("")?;
    let positions = || (0..256).rev().flat_map(|x| (0..256).map(move |y| [x, y, 0]));
    store.write_as(&Intent::imported(), |tx| {
        tx.update_chunk(
            &world,
            AT,
            ChunkUpdate::new().overrides(positions().map(|at| (at, Override::new(1)))),
        )
    })?;
    assert!(!OverrideBudget::default().spend(store.chunk(&world, AT)?.unwrap()).is_truncated());
    store.write(|tx| tx.set_override(&world, AT, [-1; 3], 2))?.wait_durable()?;
    let cut = OverrideBudget::default().spend(store.chunk(&world, AT)?.unwrap());
    assert!(
        cut.is_truncated()
            && cut.overrides_as_written().into_iter().map(|(at, _)| at).eq(positions())
    );

    let (snapshot, reads, mut listed) = (store.snapshot()?, disk.reads(), Vec::new());
    let mut cursor = snapshot.overrides(&world, AT, 0, None).cursor();
    for _ in 0..66 {
        let mut listing = snapshot.overrides(&world, AT, 0, None).after(&cursor)?;
        listed.extend(all(listing.by_ref().take(1000)).into_iter().map(|found| found.position));
        cursor = listing.cursor().to_string().parse()?;
    }
    assert!(listed.len() == 65_537 && listed.is_sorted_by(|a, b| a < b));
    assert!(disk.reads() - reads < 2 * disk.files()[0].len() as u64 / 4096);
    Ok(())
}
