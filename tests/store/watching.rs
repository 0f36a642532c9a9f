//! Records and distant pages in views, and listing records by kind and by prefix.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use chunkvault::streaming::ClientWorld;
use chunkvault::{
    Area, Cargo, Coord, ErrorKind, Intent, Job, Layout, Options, Place, Record, Result, Run, Scope,
    Shape, Store, Transaction, View, ViewEvent, ViewPlan, WireParts,
};

use crate::support::disk::SimulatedDisk;
use crate::support::mirror::drain;
use crate::support::player::Player;
use crate::support::*;

fn record_news(view: &mut View) -> String {
    let told = drain(view).into_iter().filter_map(|event| match event {
        ViewEvent::RecordEntered(seen) => Some(("entered", seen)),
        ViewEvent::RecordMoved(seen) => Some(("moved", seen)),
        ViewEvent::RecordChanged(seen) => Some(("changed", seen)),
        ViewEvent::RecordLeft(seen) => Some(("left", seen)),
        _ => None,
    });
    Vec::from_iter(
        told.map(|(what, seen)| format!("{} {what} at {}", seen.key, seen.position()[0])),
    )
    .join(", ")
}

fn put(tx: &mut Transaction<'_>, grid: &Scope, key: &str, x: f64) -> Result<()> {
    tx.move_record(&Record::new(key, "Thing"), grid, [x, 1.0, 1.0]).map(drop)
}

fn watcher(store: &Store, scope: &Scope, radius: u32) -> Result<Player> {
    let plan = ViewPlan::new(scope, [0; 3], radius).watch_records().deltas(WireParts::new());
    Player::join(store, plan, ClientWorld::new())
}

#[test]
fn a_record_enters_moves_changes_and_leaves() -> Result<()> {
    let (store, world) = in_memory();
    store.write(|tx| put(tx, &world, "cow", 3.5).and(put(tx, &world, "pig", 40.0)))?;
    let mut view = store.view(ViewPlan::new(&world, [0; 3], 1).watch_records())?;
    assert_eq!(record_news(&mut view), "cow entered at 3.5");
    let mut after = |change: &dyn Fn(&mut Transaction<'_>) -> Result<()>| {
        store.write(change).unwrap();
        record_news(&mut view)
    };
    assert_eq!(after(&|tx| put(tx, &world, "cow", 4.5)), "cow moved at 4.5");
    assert_eq!(after(&|tx| put(tx, &world, "cow", -9.0)), "cow moved at -9");
    assert_eq!(after(&|tx| put(tx, &world, "cow", -9.0)), "");
    let feed = |tx: &mut Transaction<'_>| {
        let mut cow = tx.record("cow")?.unwrap();
        cow.state = b"fed".into();
        tx.save_record(&cow).map(drop)
    };
    assert_eq!(after(&feed), "cow changed at -9");
    assert_eq!(
        after(&|tx| put(tx, &world, "pig", 31.0).and(put(tx, &world, "cow", -17.0))),
        "pig entered at 31, cow left at -9"
    );
    assert_eq!(after(&|tx| put(tx, &world, "cow", 0.0).and(put(tx, &world, "cow", 99.0))), "");
    let replace = |tx: &mut Transaction<'_>| {
        tx.delete_record("pig", 0, Cargo::Refuse)?;
        tx.move_record(&Record::new("pig", "Ham"), &world, [30.0, 1.0, 1.0]).map(drop)
    };
    assert_eq!(after(&replace), "pig left at 31, pig entered at 30");
    assert_eq!(after(&|tx| tx.delete_record("pig", 0, Cargo::Refuse).map(drop)), "pig left at 30");
    store.undo(&[store.counters().revision], &Intent::edit(), Run::Apply)?;
    assert_eq!(record_news(&mut view), "pig entered at 30");

    view.move_to([6, 0, 0]);
    assert_eq!(record_news(&mut view), "pig left at 30, cow entered at 99");
    let nether = store.scope("nether")?;
    store.write(|tx| put(tx, &nether, "cow", 98.0))?;
    view.set_plan(ViewPlan::new(&nether, [6, 0, 0], 1).watch_records())?;
    assert_eq!(record_news(&mut view), "cow left at 99, cow entered at 98");
    Ok(())
}

#[test]
fn cargo_goes_with_its_carrier() -> Result<()> {
    let (store, world) = in_memory();
    let mut view = store.view(ViewPlan::new(&world, [0; 3], 1).watch_records())?;
    drain(&mut view);
    let mut after = |change: &dyn Fn(&mut Transaction<'_>) -> Result<()>| {
        store.write(change).unwrap();
        record_news(&mut view)
    };
    let board = |tx: &mut Transaction<'_>, key, carrier| {
        let mut rider = Record::new(key, "Thing");
        rider.place = Place::carried("", carrier);
        tx.save_record(&rider).map(drop)
    };
    assert_eq!(
        after(&|tx| put(tx, &world, "boat", 50.0)
            .and(board(tx, "ann", "boat"))
            .and(board(tx, "bag", "ann"))),
        ""
    );
    assert_eq!(
        after(&|tx| put(tx, &world, "boat", 5.0)),
        "boat entered at 5, ann entered at 5, bag entered at 5"
    );
    assert_eq!(
        after(&|tx| put(tx, &world, "boat", 6.0)),
        "boat moved at 6, ann moved at 6, bag moved at 6"
    );
    assert_eq!(
        after(&|tx| tx.delete_record("boat", 0, Cargo::SetDown).map(drop)),
        "boat left at 6, ann moved at 6"
    );
    assert_eq!(after(&|tx| put(tx, &world, "ann", 60.0)), "ann left at 6, bag left at 6");
    view.move_to([3, 0, 0]);
    assert_eq!(record_news(&mut view), "ann entered at 60, bag entered at 60");
    Ok(())
}

#[test]
fn positions_follow_the_layout_of_a_hosted_grid() -> Result<()> {
    let (store, _) = in_memory();
    let (sea, mut layout) = (store.scope("sea")?, Layout::new(Shape::Lattice, [4.0; 3]));
    let ship = store.write(|tx| tx.host_grid(&sea, "ship", &layout))?.into_value();
    store.write(|tx| put(tx, &ship, "cook", 5.0).and(put(tx, &sea, "whale", 5.0)))?;
    let mut view = store.view(ViewPlan::new(&ship, [0; 3], 1).watch_records())?;
    assert_eq!(record_news(&mut view), "cook entered at 5");
    layout.centred = true;
    store.write(|tx| tx.set_layout(&ship, &layout))?;
    assert_eq!(record_news(&mut view), "cook moved at 7");
    Ok(())
}

#[test]
fn a_view_that_moves_while_records_do_ends_up_right() -> Result<()> {
    let (store, world) = in_memory();
    generate(&store, &world, Area::new([-3, 0, 0], [3, 0, 0]));
    let (mut player, mut rng) = (watcher(&store, &world, 1)?, fastrand::Rng::with_seed(3));
    for round in 0..20 {
        let (is_done, mut centre) = (AtomicBool::new(false), [0; 3]);
        std::thread::scope(|threads| {
            threads.spawn(|| {
                let mut rng = fastrand::Rng::with_seed(round);
                for _ in 0..60 {
                    let (key, x) = (format!("mob:{}", rng.u8(..12)), rng.i64(-48..64));
                    store
                        .write(|tx| {
                            put(tx, &world, &key, x as f64).and(tx.set_voxel(
                                &world,
                                [x, 0, 0],
                                rng.u16(..),
                            ))
                        })
                        .unwrap();
                }
                is_done.store(true, Ordering::Release);
            });
            while !is_done.load(Ordering::Acquire) {
                centre[0] = rng.i32(-2..3);
                player.view.move_to(centre);
                while let Some(event) = player.view.poll().unwrap() {
                    player.take(event);
                }
                std::thread::yield_now();
            }
        });
        player.view.move_to(centre);
        player.follow();
        player.assert_knows_records(&store.snapshot()?, &world, Area::around(centre, 1))?;
        player.assert_has_chunks(
            &store.snapshot()?,
            &world,
            Area::around(centre, 1),
            &WireParts::new(),
        )?;
    }
    Ok(())
}

#[test]
fn watching_records_needs_no_disk_on_the_tick() -> Result<()> {
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new());
    let world = store.scope("")?;
    store.write(|tx| {
        (0..3000).try_for_each(|x| put(tx, &world, &format!("mob:{x}"), f64::from(x)))
    })?;
    store.close()?;
    let store = disk.open(&Options::new().full_check(false));
    let world = store.scope("")?;
    let mut player = watcher(&store, &world, 1)?;
    player.follow();
    let before = disk.reads_on_this_thread();
    store.write(|tx| {
        (0..32).try_for_each(|x| put(tx, &world, &format!("mob:{x}"), f64::from(x - 9)))
    })?;
    player.follow();
    assert_eq!(disk.reads_on_this_thread(), before);
    player.assert_knows_records(&store.snapshot()?, &world, Area::around([0; 3], 1))
}

#[test]
fn a_store_that_follows_another_has_the_same_news() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("world"))?;
    let world = store.scope("")?;
    generate(&store, &world, Area::new([0; 3], [3, 0, 0]));
    store.write(|tx| put(tx, &world, "cow", 1.0))?;
    store.build_pyramid(&world, 1, None, &Job::new())?;
    store.flush()?;
    let follower = Options::new().read_only().open(folder.file("world"))?;
    let followed = follower.scope("")?;
    let plan = ViewPlan::new(&followed, [0; 3], 1)
        .watch_records()
        .deltas(WireParts::new())
        .distant(1, 1, 0);
    let mut player = Player::join(&follower, plan, ClientWorld::new())?;
    player.follow();
    store.write(|tx| {
        tx.set_voxel(&world, [1; 3], 300)?;
        tx.put_page(&world, [2, 0, 0], &[77; 4096])?;
        put(tx, &world, "cow", 20.0)
    })?;
    store.tidy(&Job::new())?;
    store.flush()?;
    eventually(|| {
        player.follow();
        let distant = player.client.distant(1, [1, 0, 0]).map(|page| page.types().get(0));
        (player.records["cow"].1[0], player.client.voxel([1; 3]), distant)
            == (20.0, Some(300), Some(77))
    });
    Ok(())
}

#[test]
fn records_are_listed_by_kind_and_by_prefix() -> Result<()> {
    let (store, _) = in_memory();
    let gone = store.scope("gone")?;
    store.write(|tx| {
        for number in 0..600 {
            let kind = ["Cow", "Pig", "Cowbell"][number % 3];
            tx.save_record(&Record::new(format!("{}:{number:03}", kind.to_lowercase()), kind))?;
        }
        tx.delete_record("cow:003", 0, Cargo::Refuse)?;
        tx.move_record(&Record::new("cow:lost", "Cow"), &gone, [0.0; 3]).map(drop)
    })?;
    store.write(|tx| tx.drop_scope(&gone))?;
    let snapshot = store.snapshot()?;
    let keys = |records: Vec<Record>| Vec::from_iter(records.into_iter().map(|record| record.key));
    let cows = Vec::from_iter(
        (0..600).step_by(3).filter(|&number| number != 3).map(|number| format!("cow:{number:03}")),
    );
    assert_eq!(keys(all(snapshot.records_of_kind("Cow"))), cows);
    assert_eq!(keys(all(snapshot.records_with_prefix("cow:"))), cows);
    assert_eq!(
        ["cow", "", "x"].map(|prefix| snapshot.records_with_prefix(prefix).count()),
        [399, 599, 0]
    );
    let mut first = snapshot.records_with_prefix("cow:");
    assert_eq!(first.by_ref().take(150).count(), 150);
    assert_eq!(
        keys(all(snapshot.records_with_prefix("cow:").after(&first.cursor())?)),
        cows[150..]
    );
    Ok(())
}

/// A ring has the pages of its box that are not empty, but for those that lie wholly in the finer box.
fn assert_rings(
    player: &Player,
    store: &Store,
    scope: &Scope,
    centre: Coord,
    radii: &[(u8, u32)],
) -> Result<()> {
    let (snapshot, mut expected) = (store.snapshot()?, BTreeMap::new());
    for (&(below, finer), &(level, radius)) in radii.iter().zip(&radii[1..]) {
        let finer = Area::around(centre.map(|axis| axis >> below), finer);
        for at in cells(Area::around(centre.map(|axis| axis >> level), radius)) {
            let corners = [
                at.map(|axis| axis << (level - below)),
                at.map(|axis| ((axis + 1) << (level - below)) - 1),
            ];
            let found = snapshot.pyramid_page(scope, level, at)?;
            let page = found
                .page
                .clone()
                .filter(|_| !corners.iter().all(|&corner| finer.contains(corner)));
            assert_eq!(player.client.distant(level, at), page.as_ref(), "{at:?} of level {level}");
            expected.extend(page.map(|page| ((level, at), page.types().to_array())));
        }
    }
    assert!(player.distant == expected && !expected.is_empty());
    Ok(())
}

#[test]
fn distant_rings_follow_the_view_and_the_pyramid() -> Result<()> {
    let (store, _) = in_memory();
    let (land, job) = (store.scope("land")?, Job::new());
    generate(&store, &land, Area::new([-14, 0, -3], [14, 0, 3]));
    let plan = |scope| {
        ViewPlan::new(scope, [0; 3], 1).distant(1, 2, 2).distant(3, 1, 1).deltas(WireParts::new())
    };
    assert_eq!(kind(store.view(plan(&land))), ErrorKind::NotFound);
    store.build_pyramid(&land, 3, None, &job)?;
    let world =
        store.write(|tx| tx.seal(&land).and_then(|()| tx.fork(&land, "world")))?.into_value();
    let (mut player, radii) =
        (Player::join(&store, plan(&world), ClientWorld::new())?, [(0, 1), (1, 2), (3, 1)]);
    for x in [0, 1, 2, -7, -8, 9, 0] {
        player.view.move_to([x, 0, 0]);
        player.follow();
        assert_rings(&player, &store, &world, [x, 0, 0], &radii)?;
    }

    store.write(|tx| {
        tx.set_voxel(&world, [70, 40, 0], 300).and(tx.put_page(&world, [4, 0, 0], &[200; 4096]))
    })?;
    store.tidy(&job)?;
    let deltas = player.follow();
    assert_rings(&player, &store, &world, [0; 3], &radii)?;
    for delta in &deltas {
        assert_eq!(
            delta.tag(),
            store.snapshot()?.pyramid_page(&world, delta.level(), delta.at())?.tag()
        );
    }
    assert_eq!(deltas.len(), 3);
    store.write(|tx| tx.delete_chunk(&world, [4, 2, 0]))?;
    store.tidy(&job)?;
    player.follow();
    assert_rings(&player, &store, &world, [0; 3], &radii)?;

    store.build_pyramid(&world, 0, None, &job)?;
    player.follow();
    assert!(player.distant.is_empty() && player.client.distant(3, [0; 3]).is_none());
    Ok(())
}

#[test]
fn distant_pages_keep_to_half_of_the_views_memory() -> Result<()> {
    let store = SimulatedDisk::new().open(&Options::new().memory_budget(2 << 20));
    let world = store.scope("")?;
    for x in -10..=10 {
        store.write(|tx| {
            (-10..=10).try_for_each(|z| tx.put_page(&world, [2 * x, 0, 2 * z], &page(1)))
        })?;
    }
    store.build_pyramid(&world, 1, None, &Job::new())?;
    let plan = |radius| ViewPlan::new(&world, [0; 3], 0).distant(1, radius, 0);
    let mut view = store.view(plan(10))?;
    let events = drain(&mut view);
    let held = Vec::from_iter(events.iter().filter_map(|event| match event {
        ViewEvent::Distant(found) => Some(found.at[0].pow(2) + found.at[2].pow(2)),
        _ => None,
    }));
    assert!(held.is_sorted() && (50..200).contains(&held.len()), "{}", held.len());
    assert!(events.iter().any(|event| matches!(event, ViewEvent::DistantLimited)));
    view.set_plan(plan(2))?;
    assert!(matches!(drain(&mut view).last(), Some(ViewEvent::DistantUnlimited)));
    Ok(())
}
