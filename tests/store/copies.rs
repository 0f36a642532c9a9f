//! Prune, copy and diff.

use chunkvault::maintenance::{CopyPlan, CopyRecords, PrunePlan, copy, diff, prune, restore_scope};
use chunkvault::{
    Area, Intent, Job, Layout, Place, Record, Result, Run, Scope, Shape, Store, TypeInfo, Voxel,
};

use crate::support::world::World;
use crate::support::*;

fn put_record(store: &Store, key: &str, place: Place) {
    let mut record = Record::new(key, "Thing");
    record.place = place;
    store.write(|tx| tx.save_record(&record)).unwrap();
}

fn name_types(store: &Store, scope: &Scope, names: &[&str]) {
    store
        .write(|tx| {
            (0..).zip(names).try_for_each(|(number, name)| {
                tx.set_type(scope, number, Some(&TypeInfo::new(*name, None)))
            })
        })
        .unwrap();
}

#[test]
fn pruning_one_of_two_scopes_matches_its_dry_run_and_orphans_nothing() -> Result<()> {
    let (store, _) = in_memory();
    let [nether, end] = ["nether", "end"].map(|key| store.scope(key).unwrap());
    for scope in [&nether, &end] {
        generate(&store, scope, Area::new([0; 3], [19, 0, 0]));
        store.write(|tx| tx.set_voxel(scope, [8 * 16, 0, 0], 9))?;
        put_record(&store, scope.key(), scope.place([15, 0, 0])?);
    }
    let (before, mut plan) = (World::read(&store.snapshot()?)?, PrunePlan::new(&nether));
    let dry = prune(&store, &plan, Run::Dry, &Job::new())?;
    assert_eq!(World::read(&store.snapshot()?)?, before);
    assert_eq!((prune(&store, &plan, Run::Apply, &Job::new())?, dry.chunks), (dry, 16));
    let after = World::read(&store.snapshot()?)?;
    assert!(after.scopes["nether"].chunks.keys().map(|at| at[0]).eq([7, 8, 9, 15]));
    assert_eq!((&after.scopes["end"], &after.records), (&before.scopes["end"], &before.records));

    (plan.with_records, plan.updated_before) = (true, Some(0));
    assert_eq!(prune(&store, &plan, Run::Apply, &Job::new())?.chunks, 0);
    plan.updated_before = None;
    assert_eq!(prune(&store, &plan, Run::Apply, &Job::new())?.records, 1);
    assert!(World::read(&store.snapshot()?)?.records.keys().eq(["end"]));
    assert_sound(&store);
    Ok(())
}

#[test]
fn overrides_state_and_records_move_with_a_copied_box_and_types_go_by_name() -> Result<()> {
    let ((source, from), target) = (in_memory(), Store::in_memory()?);
    let into = target.scope("town")?;
    name_types(&source, &from, &["air", "stone", "chest"]);
    name_types(&target, &into, &["air", "chest"]);
    source.write(|tx| {
        tx.put_page(&from, [1; 3], &[1; 4096])?;
        tx.set_voxel(&from, [17; 3], Voxel::with_state(2, "gold"))?;
        tx.set_chunk_state(&from, [1; 3], Some(b"biome"))
    })?;
    put_record(&source, "cart", from.place([1; 3])?);
    put_record(&source, "load", Place::carried("", "cart"));

    let mut plan = CopyPlan::new(&from, Area::new([0; 3], [1; 3]), &into, [-11, 0, 0]);
    plan.records = CopyRecords::Rekey("#2".into());
    let done = copy(&source.snapshot()?, &target, &plan, Run::Apply, &Job::new())?;
    let snapshot = target.snapshot()?;
    assert_eq!(snapshot.voxel(&into, [-159, 17, 17])?, Some(Voxel::with_state(1, "gold")));
    assert_eq!(
        snapshot.palette(&into)?[&snapshot.voxel(&into, [-160, 16, 16])?.unwrap().voxel_type()]
            .name,
        "stone"
    );
    assert_eq!(snapshot.chunk_state(&into, [-10, 1, 1])?.as_deref(), Some(&b"biome"[..]));
    assert_eq!(snapshot.record_location("cart#2")?.unwrap().at, Some([-10, 1, 1]));
    assert_eq!(snapshot.record("load#2")?.unwrap().place, Place::carried("town", "cart#2"));
    assert_eq!(target.undo(&done.revisions, &Intent::edit(), Run::Apply)?.conflicts, []);
    assert_eq!(target.snapshot()?.scope_info(&into).map(|info| info.chunks + info.records)?, 0);
    Ok(())
}

#[test]
fn a_copy_onto_an_overlapping_box_reads_the_old_chunks() -> Result<()> {
    let ((store, world), area) = (in_memory(), Area::new([0; 3], [0, 0, 599]));
    generate(&store, &world, area);
    copy(
        &store.snapshot()?,
        &store,
        &CopyPlan::new(&world, area, &world, [0, 0, 1]),
        Run::Apply,
        &Job::new(),
    )?;
    assert!((0..600).all(|z| store.chunk(&world, [0, 0, z + 1]).unwrap().unwrap().bytes()
        == Some(&page_at([0, 0, z]))));
    Ok(())
}

#[test]
fn a_diff_names_what_differs_and_ignores_a_fold() -> Result<()> {
    let sides = [in_memory(), in_memory()];
    for (store, world) in &sides {
        store.write(|tx| {
            tx.put_page(world, [0; 3], &page(1)).and_then(|()| tx.set_voxel(world, [1; 3], 9))
        })?;
    }
    let [(a, _), (b, world)] = &sides;
    b.write(|tx| tx.fold(world, [0; 3]))?;
    assert_same(a, b);
    b.write(|tx| tx.set_voxel(world, [1; 3], 8))?;
    put_record(a, "pig", Place::default());
    let mut found = Vec::new();
    diff(&a.snapshot()?, &b.snapshot()?, &Job::new(), |difference| {
        found.push(difference.what);
        Ok(())
    })?;
    assert_eq!(found, ["voxels", "only in the first"]);
    Ok(())
}

#[test]
fn a_box_that_does_not_fit_a_planar_grid_changes_nothing() -> Result<()> {
    let ((store, world), area) = (in_memory(), Area::new([0; 3], [2, 1, 0]));
    let flat = store
        .write(|tx| tx.create_scope("flat", &Layout::new(Shape::Planar, [1.0; 3])))?
        .into_value();
    generate(&store, &flat, Area::new([0; 3], [2, 0, 0]));
    let revision = store.write(|tx| tx.put_page(&world, [0, 1, 0], &page(1)))?.revision();
    assert!(
        message(copy(
            &store.snapshot()?,
            &store,
            &CopyPlan::new(&world, area, &flat, [0; 3]),
            Run::Apply,
            &Job::new()
        ))
        .contains("planar")
    );
    assert_eq!(store.counters().revision, revision);
    Ok(())
}

#[test]
fn a_restore_takes_away_what_is_newer_and_strands_no_cargo() -> Result<()> {
    let [(backup, _), (store, _)] = [in_memory(), in_memory()];
    for store in [&backup, &store] {
        put_record(store, "sword", store.scope("town")?.place([9; 3])?);
    }
    let town = store.scope("town")?;
    put_record(&store, "chest", town.place([0; 3])?);
    put_record(&store, "sword", Place::carried("town", "chest"));
    let restore = |area| {
        restore_scope(
            &backup.snapshot()?,
            &store,
            "town",
            area,
            &Intent::edit(),
            Run::Apply,
            &Job::new(),
        )
    };
    restore(Some(Area::around([0; 3], 1)))?;
    assert_same(&backup, &store);
    store.write(|tx| {
        tx.set_setting(&town, "rain", Some(b"yes"))
            .and_then(|()| tx.host_grid(&town, "ship", &Layout::default()))
    })?;
    restore(None)?;
    assert_same(&backup, &store);
    Ok(())
}
