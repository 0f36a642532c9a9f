//! Reads and writes by box and brush. The model test checks each write voxel by voxel.

use chunkvault::chunks::Origin;
use chunkvault::history::Conflict;
use chunkvault::{
    Area, Brush, ChunkUpdate, ErrorKind, HistoryFilter, Intent, Job, Layout, Leave, Options, Page,
    Result, Run, Scope, Shape, Store, Unpaged, Voxel, VoxelBox,
};

use crate::support::*;

fn read(store: &Store, scope: &Scope, voxels: VoxelBox) -> Vec<u16> {
    let mut types = vec![77; voxels.volume()];
    _ = store.read_box(scope, voxels, &mut types).unwrap();
    types
}

fn with_terrain() -> (Store, Scope) {
    let (store, world) = in_memory();
    generate(&store, &world, Area::around([0; 3], 1));
    (store, world)
}

#[test]
fn any_box_reads_as_its_voxels_do_and_names_the_absent_chunks() -> Result<()> {
    let ((store, world), mut rng) = (with_terrain(), fastrand::Rng::with_seed(1));
    store.write(|tx| {
        tx.put_page(&world, [0; 3], Page::from_types(&page(5).map(|kind| u16::from(kind) * 999)))?;
        tx.put_page(
            &world,
            [-1, 0, 0],
            Page::from_types(&std::array::from_fn(|index| index as u16)),
        )?;
        tx.update_chunk(&world, [0, -1, 0], ChunkUpdate::new().no_page())?;
        tx.set_voxels(
            &world,
            (0..3000).map(|_| ([(); 3].map(|()| rng.i64(-16..20)), rng.u16(..))),
        )?;
        tx.set_override(&world, [0; 3], [16, 0, 0], 5)?;
        tx.delete_chunk(&world, [1; 3])
    })?;
    for _ in 0..60 {
        let [a, b] = [(); 2].map(|()| [(); 3].map(|()| rng.i64(-20..20)));
        let voxels = VoxelBox::new(a, b);
        let one = |at| store.voxel(&world, at).unwrap().map_or(0, |voxel| voxel.voxel_type());
        let (expected, mut out) =
            (voxels_of(voxels).map(one).collect::<Vec<_>>(), vec![77; voxels.volume()]);
        let mut absent = store.snapshot()?.read_box(&world, voxels, &mut out)?.absent().to_vec();
        assert!(out == expected && read(&store, &world, voxels) == expected);
        absent.sort_unstable();
        assert!(
            cells(voxels.chunks()?)
                .filter(|&at| store.cell(&world, at).unwrap() != chunkvault::Cell::Generated)
                .eq(absent)
        );
    }
    Ok(())
}

#[test]
fn a_mesher_s_read_allocates_nothing_and_one_form_leaves_the_disk_alone() -> Result<()> {
    let (disk, area) = (disk::SimulatedDisk::new(), Area::around([0; 3], 1));
    let store = disk.open(&Options::new());
    let world = store.scope("")?;
    generate(&store, &world, Area::new([-1; 3], [1, 0, 1]));
    store.write(|tx| {
        tx.set_voxels(&world, (0..200).map(|index| ([index % 16, index / 16, 3], 700)))
    })?;
    store.close()?;

    let store = disk.open(&Options::new());
    let (world, voxels, mut types) =
        (store.scope("")?, VoxelBox::of_chunk([0; 3]).grown(1), [77; 18 * 18 * 18]);
    for _ in 0..2 {
        assert_eq!(store.try_read_box(&world, voxels, &mut types)?.not_loaded().len(), 27);
    }
    assert!(types == [0; _] && store.counters().cache_entries == 0);
    store.prefetch(&world, area)?.wait()?;
    let allocated = allocation_counter::measure(|| {
        assert_eq!(store.read_box(&world, voxels, &mut types).unwrap().absent().len(), 9);
        assert_eq!(store.try_read_box(&world, voxels, &mut types).unwrap().not_loaded().len(), 0);
    });
    assert_eq!((allocated.count_total, types[voxels.index_of([7, 12, 3]).unwrap()]), (0, 700));
    Ok(())
}

#[test]
fn a_chest_beside_a_brush_stays_and_one_inside_goes_and_comes_back_with_an_undo() -> Result<()> {
    let (store, world) = with_terrain();
    let (chest, around) = (Voxel::with_state(54, "diamonds"), VoxelBox::new([-9; 3], [9; 3]));
    let placed = [([3, 3, 0], chest.clone()), ([1, 1, 1], chest.clone()), ([-1, 0, 0], 45.into())];
    store.write_as(&Intent::edit().actor(7), |tx| tx.set_voxels(&world, placed))?;
    let (before, page_before) =
        (read(&store, &world, around), *store.chunk(&world, [0; 3])?.unwrap().bytes().unwrap());
    let same = store.write(|tx| tx.write_box(&world, around, &before, Leave::Nothing))?;
    assert!(!same.changed());

    let blast = store
        .write_as(&Intent::edit().actor(13), |tx| tx.fill(&world, Brush::sphere([0; 3], 4), 700))?;
    let shown = |at| store.voxel(&world, at).unwrap().unwrap();
    assert_eq!(
        [[3, 3, 0], [1, 1, 1], [-1, 0, 0]].map(shown),
        [chest.clone(), 700.into(), 700.into()]
    );
    let edits = all(store.snapshot()?.history(&HistoryFilter::new().actor(13)));
    assert_eq!((*blast.value(), edits.len()), (257, 257));
    assert!(edits.iter().any(|edit| edit.at() == [1, 1, 1] && edit.before == Some(chest.clone())));

    let undone = store.undo(&[blast.revision()], &Intent::edit(), Run::Apply)?;
    let chunk = store.chunk(&world, [0; 3])?.unwrap();
    assert_eq!(
        (undone.reverted, read(&store, &world, around), chunk.bytes()),
        (257, before, Some(&page_before))
    );
    assert_eq!(
        chunk.override_at([1, 1, 1]).map(|entry| (&entry.voxel, entry.author)),
        Some((&chest, Some(7)))
    );
    assert_eq!(store.undo(&undone.revisions, &Intent::edit(), Run::Apply)?.reverted, 257);
    assert_eq!(shown([1, 1, 1]), 700.into());
    Ok(())
}

#[test]
fn a_rollback_leaves_what_has_changed_since_and_can_keep_to_a_box_of_voxels() -> Result<()> {
    // Without the flag the journal has whole pages, and all must come out the same.
    for options in [Options::new(), Options::new().allow_flags([])] {
        let store = options.open_in_memory()?;
        let (world, line) = (store.scope("")?, |from, to| VoxelBox::new([from, 0, 0], [to, 0, 0]));
        store.write_as(&Intent::generated(), |tx| {
            tx.fill(&world, VoxelBox::from(Area::new([0; 3], [1, 0, 0])), 1)
        })?;
        store.write_as(&Intent::edit().actor(13), |tx| tx.fill(&world, line(12, 19), 2))?;
        store.write(|tx| {
            tx.fill(&world, line(13, 13), 3)?;
            tx.set_voxels(
                &world,
                [([14, 0, 0], Voxel::with_state(2, "sign")), ([15, 0, 0], 2.into())],
            )
        })?;
        let filter = HistoryFilter::new().actor(13).voxels(&world, line(13, 17));
        assert_eq!(all(store.snapshot()?.history(&filter)).len(), 5);
        let done = store.rollback(&filter, &Intent::edit(), Run::Apply)?;
        assert!(matches!(
            done.conflicts[..],
            [Conflict::Voxel { at: [13, 0, 0], .. }, Conflict::Voxel { at: [14, 0, 0], .. }]
        ));
        assert_eq!(
            (done.reverted, read(&store, &world, line(11, 20))),
            (3, vec![1, 2, 3, 2, 1, 1, 1, 2, 2, 1])
        );
        assert_sound(&store);
    }
    Ok(())
}

#[test]
fn the_journal_keeps_a_brush_s_voxels_and_not_its_pages() -> Result<()> {
    let (store, world) = in_memory();
    let noise: [u8; 4096] = std::array::from_fn(|index| (index * index % 251) as u8);
    store.write_as(&Intent::generated(), |tx| tx.put_page(&world, [0; 3], &noise))?;
    store.write_as(&Intent::generated(), |tx| tx.fill(&world, Brush::sphere([4; 3], 2), 255))?;
    assert!(
        flags(&store) == ["land"]
            && store.snapshot()?.head(&world, [0; 3])?.unwrap().origin == Origin::Generated
    );
    let before = store.snapshot()?.journal_bytes()?;
    store.write(|tx| tx.fill(&world, Brush::sphere([8; 3], 3), 254))?;
    assert!(
        store.snapshot()?.journal_bytes()? - before < 500 && flags(&store) == ["box-edits", "land"]
    );
    assert_eq!(store.snapshot()?.head(&world, [0; 3])?.unwrap().origin, Origin::Edited);
    Ok(())
}

#[test]
fn a_tree_reaches_into_land_that_is_not_generated_as_the_caller_chooses() -> Result<()> {
    for (unpaged, page, overrides) in [
        (Unpaged::Zeros, Some(true), 0),
        (Unpaged::Skip, None, 0),
        (Unpaged::Overrides, Some(false), 2),
    ] {
        let (store, world) = with_terrain();
        let crown = Brush::from(VoxelBox::new([30, 0, 0], [34, 0, 0])).unpaged(unpaged);
        store.write(|tx| tx.write_box(&world, crown, &[18, 18, 18, 0, 18], Leave::Value(0)))?;
        let next_door = store.chunk(&world, [2, 0, 0])?;
        assert_eq!(next_door.as_ref().map(|chunk| chunk.bytes().is_some()), page);
        assert_eq!(next_door.map_or(0, |chunk| chunk.overrides().len()), overrides);
        assert_eq!(store.voxel(&world, [31, 0, 0])?, Some(18.into()));
    }
    Ok(())
}

#[test]
fn bad_input_is_a_typed_error_and_changes_nothing() -> Result<()> {
    let (store, world) = with_terrain();
    let flat = store
        .write(|tx| tx.create_scope("flat", &Layout::new(Shape::Planar, [16.0; 3])))?
        .into_value();
    let (revision, small, edge) =
        (store.counters().revision, VoxelBox::new([0; 3], [1; 3]), 16 << 20);
    assert_eq!(
        message(store.read_box(&world, small, &mut [0; 7])),
        "the buffer has 7 values, and the box 0,0,0:1,1,1 has 8 voxels"
    );
    let everything = VoxelBox::new([i64::MIN; 3], [i64::MAX; 3]);
    assert!(message(store.try_read_box(&world, everything, &mut [])).contains("overflows"));
    let past = VoxelBox::new([edge - 1, 0, 0], [edge, 0, 0]);
    assert!(
        message(store.read_box(&world, past, &mut [0; 2]))
            .contains("past the range of the public scope")
    );
    for (scope, brush, expected) in [
        (&world, past.into(), ErrorKind::InvalidInput),
        (&world, everything.into(), ErrorKind::InvalidInput),
        (&world, Brush::sphere([i64::MAX; 3], u32::MAX), ErrorKind::InvalidInput),
        (&world, Brush::sphere([0; 3], 1 << 20), ErrorKind::OverLimit),
        (&flat, Brush::sphere([0; 3], 1), ErrorKind::InvalidInput),
    ] {
        // Ignoring the error does not let the first write through.
        let ignored =
            store.write(|tx| tx.fill(&world, small, 9).map(|_| tx.fill(scope, brush, 1).ok()));
        let stepped = store.write_in_steps(
            scope,
            brush,
            &Intent::edit(),
            Run::Apply,
            &Job::new(),
            |tx, part| tx.fill(scope, part, 1),
        );
        assert_eq!([kind(ignored), kind(stepped)], [expected; 2]);
    }
    assert_eq!(
        kind(store.write(|tx| tx.write_box(&world, small, &[1; 9], Leave::Nothing))),
        ErrorKind::InvalidInput
    );
    assert!(
        message(store.write(|tx| tx.write_box(&world, small, &[1; 8], Leave::Masked(&[true]))))
            .starts_with("the mask has 1")
    );
    assert_eq!(store.counters().revision, revision);
    let huge = Brush::sphere([0; 3], u32::MAX).within(small);
    assert_eq!(*store.write(|tx| tx.fill(&world, huge, 99))?.value(), 8);
    Ok(())
}

#[test]
fn a_large_job_goes_in_steps_that_can_be_watched_broken_off_and_undone() -> Result<()> {
    let ((store, world), intent) = (in_memory(), Intent::edit());
    let wall = VoxelBox::new([-200, 0, 0], [199, 2, 0]);
    let bricks: Vec<u16> = (0..1200).map(|index| 300 + index % 7).collect();
    let build = |run, job: &Job| {
        store.write_in_steps(&world, wall, &intent, run, job, |tx, part| {
            tx.write_box(&world, part, &bricks, Leave::Nothing)
        })
    };
    assert_eq!((build(Run::Dry, &Job::new())?.changed, store.counters().revision), (1200, 0));
    let done = build(Run::Apply, &Job::new())?;
    assert_eq!(
        (done.changed, done.revisions.len(), read(&store, &world, wall)),
        (1200, 4, bricks.clone())
    );
    assert_eq!(store.undo(&done.revisions, &intent, Run::Apply)?.conflicts, []);
    assert_eq!(store.snapshot()?.scope_info(&world)?.chunks, 0);
    let stopped = build(Run::Apply, &cancelled_after(2)).unwrap_err();
    assert!(
        stopped.kind() == ErrorKind::Cancelled
            && stopped.to_string().contains("in revisions 6 to 7"),
        "{stopped}"
    );
    Ok(())
}
