//! Distant terrain: building it, keeping it up, and never passing off a stale page.

use chunkvault::maintenance::{self, Packing};
use chunkvault::{Area, Brush, ErrorKind, Job, Options, Result, Scope, Store, VoxelBox};

use crate::support::disk::SimulatedDisk;
use crate::support::mirror::{assert_pyramid, seen_from_above};
use crate::support::*;

fn behind(store: &Store, scope: &Scope) -> usize {
    assert_pyramid(&store.snapshot().unwrap(), scope, seen_from_above).unwrap()
}

fn rows(store: &Store) -> u64 {
    store.flush().unwrap();
    store
        .snapshot()
        .unwrap()
        .table_usage()
        .unwrap()
        .iter()
        .find(|table| table.name == "pyramid")
        .map_or(0, |table| table.rows)
}

#[test]
fn a_thin_roof_and_a_lone_pole_show_at_every_level() -> Result<()> {
    let (store, world) = in_memory();
    store.write(|tx| {
        tx.fill(&world, VoxelBox::new([0; 3], [63, 20, 63]), 1)?;
        tx.fill(&world, VoxelBox::new([0, 21, 0], [63, 21, 63]), 700)?;
        tx.fill(&world, VoxelBox::new([-3, 0, -3], [-3, 40, -3]), 17)
    })?;
    store.build_pyramid(&world, 5, None, &Job::new())?;
    for level in 1..=5 {
        let type_at = |voxel: [i32; 3]| {
            let page = store
                .snapshot()
                .unwrap()
                .pyramid_page(&world, level, voxel.map(|axis| axis >> level >> 4))
                .unwrap()
                .page;
            let [x, y, z] = voxel.map(|axis| (axis >> level & 15) as usize);
            page.map_or(0, |page| page.types().get(x + 16 * y + 256 * z))
        };
        assert_eq!([[9, 21, 9], [-3, 40, -3], [9, 70, 9]].map(type_at), [700, 17, 0]);
    }
    assert_eq!((behind(&store, &world), flags(&store).contains(&"pyramid".into())), (0, true));
    assert_eq!(kind(store.snapshot()?.pyramid_page(&world, 6, [0; 3])), ErrorKind::NotFound);
    assert_eq!(kind(store.build_pyramid(&world, 13, None, &Job::new())), ErrorKind::OverLimit);
    assert!(store.snapshot()?.pyramid_page(&world, 5, [i32::MAX; 3])?.page.is_none());
    Ok(())
}

#[test]
fn the_store_catches_up_by_itself_and_history_never_hears_of_it() -> Result<()> {
    let (store, world) = in_memory();
    generate(&store, &world, Area::around([0; 3], 2));
    store.build_pyramid(&world, 3, None, &Job::new())?;
    let history = store.snapshot()?.feed_cursor();
    store.write(|tx| tx.fill(&world, Brush::sphere([104, 0, 0], 4), 9))?;
    eventually(|| behind(&store, &world) == 0);
    store.write(|tx| {
        cells(Area::around([0; 3], 2)).try_for_each(|at| tx.delete_chunk(&world, at).map(drop))
    })?;
    eventually(|| behind(&store, &world) == 0);
    assert_eq!(all(store.snapshot()?.changes(&history)?).len(), 4 + 125);
    assert!(all(store.snapshot()?.pyramid(&world, 1, Area::around([0; 3], 2))).is_empty());
    Ok(())
}

#[test]
fn a_listing_of_many_pages_and_marks_can_be_taken_up_at_any_cursor() -> Result<()> {
    let first = Options::new().pyramid_rule("first", |eight| eight[0]);
    let (disk, area) = (SimulatedDisk::new(), Area::new([-15, 0, -15], [14, 0, 14]));
    let store = disk.open(&first);
    let world = store.scope("")?;
    store.write(|tx| cells(area).try_for_each(|at| tx.put_page(&world, at, &[1; 4096])))?;
    store.build_pyramid(&world, 1, Some("first"), &Job::new())?;
    store.close()?;

    // Without the rule nothing is taken in, so the marks stay.
    let store = disk.open(&Options::new());
    let world = store.scope("")?;
    assert_eq!(
        kind(store.build_pyramid(&world, 1, Some("first"), &Job::new())),
        ErrorKind::NotFound
    );
    store.write(|tx| {
        cells(Area::new([0, -1, -15], [14, 0, 14]))
            .try_for_each(|at| tx.put_page(&world, at, &[2; 4096]))
    })?;
    store.tidy(&Job::new())?;
    let snapshot = store.snapshot()?;
    let whole = Vec::from_iter(
        all(snapshot.pyramid(&world, 1, Area::ALL)).iter().map(|found| (found.at, found.is_behind)),
    );
    assert_eq!(
        (whole.len(), whole.iter().filter(|found| found.1).count()),
        (16 * 16 + 8 * 16, 2 * 8 * 16)
    );
    for taken in [1, 127, 128, 300] {
        let mut listing = snapshot.pyramid(&world, 1, Area::ALL);
        listing.by_ref().take(taken).for_each(drop);
        let rest = all(snapshot.pyramid(&world, 1, Area::ALL).after(&listing.cursor())?);
        assert!(
            rest.iter().map(|found| (found.at, found.is_behind)).eq(whole[taken..].iter().copied())
        );
    }
    drop(snapshot);
    store.close()?;
    let store = disk.open(&first);
    eventually(|| {
        assert_pyramid(&store.snapshot().unwrap(), &store.scope("").unwrap(), |eight| eight[0])
            .unwrap()
            == 0
    });
    Ok(())
}

#[test]
fn after_a_power_cut_no_stale_page_passes_for_current_and_all_catch_up() -> Result<()> {
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new());
    generate(&store, &store.scope("")?, Area::new([-1; 3], [1, 0, 1]));
    store.close()?;
    let recording = disk.record(|| {
        let store = disk.open(&Options::new());
        let world = store.scope("").unwrap();
        for (round, levels) in (0..6).zip([2, 2, 2, 3, 3, 3]) {
            store.build_pyramid(&world, levels, None, &cancelled_after(round % 3 + 1)).ok();
            let edit = store.write(|tx| {
                tx.fill(&world, Brush::sphere([9 * round as i64, 0, 0], 6), 300 + round as u16)
            });
            edit.unwrap().wait_durable().unwrap();
        }
    });
    let mut were_behind = 0;
    for crash in recording.crashes(1, 5) {
        let reader = crash.disk.open(&Options::new().scratch());
        were_behind += behind(&reader, &reader.scope("")?);
        reader.tidy(&Job::new())?;
        assert_eq!(behind(&reader, &reader.scope("")?), 0);
    }
    assert!(were_behind > 0);
    let store = recording.crashes(1, 1).last().unwrap().disk.open(&Options::new());
    eventually(|| behind(&store, &store.scope("").unwrap()) == 0);
    Ok(())
}

#[test]
fn an_instance_shares_its_templates_pyramid_and_keeps_its_own_changes() -> Result<()> {
    let (store, _) = in_memory();
    let template = store.scope("crypt")?;
    generate(&store, &template, Area::new([0; 3], [5, 1, 1]));
    store.build_pyramid(&template, 2, None, &Job::new())?;
    let shared = rows(&store);
    let instance = store.write(|tx| {
        tx.set_voxel(&template, [0, 40, 0], 5)?;
        let instance = tx.seal(&template).and_then(|()| tx.fork(&template, "crypt/1"))?;
        cells(Area::new([4, 0, 0], [5, 1, 1]))
            .try_for_each(|at| tx.delete_chunk(&instance, at).map(drop))?;
        tx.set_voxel(&instance, [17, 40, 0], 6).map(|()| instance)
    })?;
    behind(&store, instance.value());
    store.tidy(&Job::new())?;
    assert_eq!([&template, instance.value()].map(|scope| behind(&store, scope)), [0; 2]);
    assert_eq!(rows(&store), shared + 1 + 5);
    assert_eq!(kind(store.build_pyramid(&template, 3, None, &Job::new())), ErrorKind::Conflict);

    store.write(|tx| tx.drop_scope(instance.value()))?;
    store.build_pyramid(&template, 0, None, &Job::new())?;
    store.tidy(&Job::new())?;
    assert_eq!((rows(&store), store.snapshot()?.pyramid_levels(&template)?), (0, 0));
    assert_sound(&store);
    Ok(())
}

#[test]
fn a_backup_keeps_it_and_a_salvage_builds_it_again() -> Result<()> {
    let (folder, job) = (Folder::new(), Job::new());
    let store = Store::open(folder.file("w"))?;
    let world = store.scope("")?;
    generate(&store, &world, Area::around([0; 3], 1));
    assert_eq!(
        kind(Options::new().allow_flags([]).open_in_memory().and_then(|old| old.build_pyramid(
            &old.scope("")?,
            2,
            None,
            &job
        ))),
        ErrorKind::FlagNotAllowed
    );
    store.build_pyramid(&world, 2, None, &job)?;
    maintenance::backup(&store.snapshot()?, folder.file("dense"), Packing::Dense, &job)?;
    store.close()?;
    let backup = Options::new().read_only().open(folder.file("dense"))?;
    assert_eq!(
        (
            behind(&backup, &backup.scope("")?),
            backup.snapshot()?.pyramid_levels(&backup.scope("")?)?
        ),
        (0, 2)
    );

    assert_eq!(
        maintenance::salvage(folder.file("w"), folder.file("s"), None, &Options::new(), &job)?.lost,
        []
    );
    let salvaged = Store::open(folder.file("s"))?;
    eventually(|| behind(&salvaged, &salvaged.scope("").unwrap()) == 0 && rows(&salvaged) > 1);
    assert_sound(&salvaged);
    Ok(())
}
