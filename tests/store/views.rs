//! Views: what they report, what they keep resident, and what they cost.

use std::collections::BTreeSet;

use chunkvault::{
    Area, Brush, Cargo, ChannelKind, Coord, ErrorKind, Intent, Layout, Lod, Options, Place, Record,
    Residence, Result, Shape, Store, Unpaged, View, ViewEvent, ViewPlan, VoxelBox, WireParts,
};

use crate::support::disk::SimulatedDisk;
use crate::support::mirror::{Mirror, drain};
use crate::support::*;

#[test]
fn chunks_come_nearest_first_and_a_move_reports_only_its_edges() -> Result<()> {
    let (store, world) = in_memory();
    generate(&store, &world, Area::around([0; 3], 4));
    let mut view = store.view(ViewPlan::new(&world, [0; 3], 3).vertical(1))?;
    let distance = |event: &ViewEvent| match event {
        ViewEvent::Ready(chunk) => chunk.at().map(|axis| axis * axis).iter().sum::<i32>(),
        other => panic!("{other:?}"),
    };
    let distances = Vec::from_iter(drain(&mut view).iter().map(distance));
    assert!(distances.len() == 7 * 7 * 3 && distances.is_sorted());

    view.move_to([2, 0, 0]);
    let edge = |event: &ViewEvent| match event {
        ViewEvent::Left(at) => ("left", at[0]),
        ViewEvent::Ready(chunk) => ("ready", chunk.at()[0]),
        ViewEvent::Ungenerated(at) => ("ungenerated", at[0]),
        other => panic!("{other:?}"),
    };
    let edges = Vec::from_iter(drain(&mut view).iter().map(edge));
    assert_eq!(edges.len(), 4 * 7 * 3);
    assert_eq!(
        BTreeSet::from_iter(edges),
        [("left", -3), ("left", -2), ("ready", 4), ("ungenerated", 5)].into()
    );
    let polling = allocation_counter::measure(|| {
        view.move_to([2, 0, 0]);
        assert!(view.poll().unwrap().is_none());
    });
    assert_eq!(polling.count_total, 0);
    Ok(())
}

#[test]
fn a_chunk_with_a_neighbours_tree_or_a_lod_is_not_generated_yet() -> Result<()> {
    let (store, world) = in_memory();
    store.write_as(&Intent::generated(), |tx| {
        tx.fill(&world, Brush::sphere([16, 8, 8], 2).unpaged(Unpaged::Overrides), 18)?;
        tx.set_lod(&world, [-1, 0, 0], &Lod::new(1, 0, [1]))
    })?;
    let mut view = store.view(ViewPlan::new(&world, [0; 3], 1).vertical(0))?;
    let events = drain(&mut view);
    assert!(
        events.len() == 9 && events.iter().all(|event| matches!(event, ViewEvent::Ungenerated(_)))
    );
    store.write_as(&Intent::generated(), |tx| tx.generate_page(&world, [1, 0, 0], &[1; 4096]))?;
    let [ViewEvent::Ready(chunk)] = &drain(&mut view)[..] else { panic!() };
    assert_eq!([[0, 8, 8], [9, 8, 8]].map(|at| chunk.voxel(at)), [Some(18.into()), Some(1.into())]);
    assert_eq!(chunk.head().origin, chunkvault::chunks::Origin::Generated);
    Ok(())
}

#[test]
fn a_change_names_its_parts() -> Result<()> {
    let (store, world) = in_memory();
    let light = store
        .write(|tx| tx.declare_channel(&world, "light", ChannelKind::Derived, 0_u8))?
        .into_value();
    generate(&store, &world, Area::around([0; 3], 0));
    let mut view = store.view(ViewPlan::new(&world, [0; 3], 0).channel(&light))?;
    drain(&mut view);
    let mut parts_after = |change: &dyn Fn(&mut chunkvault::Transaction<'_>) -> Result<()>| {
        store.write(change).unwrap();
        match &drain(&mut view)[..] {
            [ViewEvent::Changed(_, what)] => {
                Some([what.types, what.channel(light.info()), what.state, what.lods].map(u8::from))
            }
            [] => None,
            other => panic!("{other:?}"),
        }
    };
    assert_eq!(parts_after(&|tx| tx.set_voxel(&world, [0; 3], 9)), Some([1, 0, 0, 0]));
    assert_eq!(parts_after(&|tx| tx.put_channel(&light, [0; 3], &[3; 4096])), Some([0, 1, 0, 0]));
    assert_eq!(
        parts_after(&|tx| tx.set_chunk_state(&world, [0; 3], Some(b"x"))),
        Some([0, 0, 1, 0])
    );
    assert_eq!(
        parts_after(&|tx| tx.set_lod(&world, [0; 3], &Lod::new(1, 0, [1]))),
        Some([0, 0, 0, 1])
    );
    assert_eq!(parts_after(&|tx| tx.fold(&world, [0; 3]).map(drop)), None);
    assert_eq!(parts_after(&|tx| tx.set_voxel(&world, [16, 0, 0], 9)), None);
    Ok(())
}

/// Returns the reads of the disk that the ticks made on their own thread.
fn reads_in_a_game(scope_key: &str, is_instance: bool, holds_all: bool) -> Result<u64> {
    let (disk, area) = (SimulatedDisk::new(), Area::new([-4, 0, -4], [12, 1, 4]));
    let store = disk.open(&Options::new());
    let (built, mut mobs) =
        (store.scope(if is_instance { "template" } else { scope_key })?, Vec::new());
    generate(&store, &built, Area::new(area.min(), [6, 1, 4]));
    generate(&store, &store.scope("")?, Area::around([100; 3], 3));
    store.write(|tx| {
        let light = tx.declare_channel(&built, "light", ChannelKind::Derived, 0_u8)?;
        tx.fill(&light, VoxelBox::from(area), 3)?;
        cells(area).try_for_each(|at| tx.set_chunk_state(&built, at, Some(b"plains")))
    })?;
    store.build_pyramid(&built, 3, None, &Default::default())?;
    store.write(|tx| {
        let world = if is_instance {
            tx.seal(&built).and_then(|()| tx.fork(&built, scope_key))?
        } else {
            built.clone()
        };
        for x in 0..8 {
            mobs.push(tx.move_record(
                &Record::new(format!("mob:{x}"), "Mob"),
                &world,
                [16.0 * f64::from(x), 1.0, 1.0],
            )?);
            let mut bag = Record::new(format!("bag:{x}"), "Bag");
            bag.place = Place::carried(scope_key, &format!("mob:{x}"));
            tx.save_record(&bag)?;
        }
        Ok(())
    })?;
    store.close()?;

    let store = disk.open(&Options::new().full_check(false));
    let world = store.scope(scope_key)?;
    let light = store.snapshot()?.channel::<u8>(&world, "light")?;
    let plan = ViewPlan::new(&world, [0; 3], 3).vertical(1).channel(&light);
    let (mut view, mut reads) =
        (store.view(if holds_all { plan.state().records() } else { plan })?, 0);
    for (x, mob) in (0..).zip(&mobs) {
        let before = disk.reads_on_this_thread();
        view.move_to([x, 0, 0]);
        view.wait();
        // After a checkpoint, redb has nothing in its own cache.
        store.flush()?;
        for event in drain(&mut view) {
            if let ViewEvent::Ungenerated(at) = event {
                store
                    .write_as(&Intent::generated(), |tx| tx.generate_page(&world, at, &page(1)))?;
            }
        }
        let (here, centre) = ([x, 0, 0], [16 * i64::from(x), 8, 8]);
        store.write_as(&Intent::edit().actor(7), |tx| {
            tx.fill(&world, Brush::sphere(centre, 6), 700)?;
            tx.fill(&light, Brush::sphere(centre, 8), 9)?;
            tx.set_chunk_state(&world, here, Some(b"visited"))?;
            tx.delete_record(&format!("bag:{x}"), 0, Cargo::Delete)?;
            tx.move_record(mob, &world, [16.0 * f64::from(x), 1.0, 20.0]).map(drop)
        })?;
        drain(&mut view);
        store.flush()?;
        let snapshot = store.snapshot()?;
        assert_eq!(all(snapshot.records_in(&[world.place([x, 0, 1])?])).len(), 1);
        assert_eq!(snapshot.chunk_state(&world, here)?.as_deref(), Some(&b"visited"[..]));
        assert!(
            snapshot.wire_bytes(&world, here, &WireParts::new().state().channel(&light))?.is_some()
        );
        _ = store.read_box(&light, VoxelBox::of_chunk(here).grown(1), &mut [0; 18 * 18 * 18])?;
        reads += disk.reads_on_this_thread() - before;
    }
    assert_sound(&store);
    Ok(reads)
}

#[test]
fn the_tick_never_reads_the_disk_for_what_a_view_holds() -> Result<()> {
    for (scope_key, is_instance) in [("", false), ("nether", false), ("dungeon/7", true)] {
        assert_eq!(reads_in_a_game(scope_key, is_instance, true)?, 0, "{scope_key:?}");
        assert!(reads_in_a_game(scope_key, is_instance, false)? > 0);
    }
    Ok(())
}

#[test]
fn views_share_their_chunks_and_keep_them_through_any_scan() -> Result<()> {
    let store = Options::new().memory_budget(4 << 20).open_in_memory()?;
    let (world, near) = (store.scope("")?, Area::around([0; 3], 2));
    generate(&store, &world, Area::around([0; 3], 6));
    let mut views =
        Vec::from_iter((0..4).map(|_| store.view(ViewPlan::new(&world, [0; 3], 2)).unwrap()));
    views.iter_mut().for_each(|view| assert_eq!(drain(view).len(), 125));
    let are_resident = |store: &Store| {
        assert_eq!(store.snapshot().unwrap().near(&world, [6; 3], 12).count(), 13 * 13 * 13);
        (0..2).for_each(|_| {
            assert!(store.snapshot().unwrap().near(&world, [6, 6, 0], 3).count() > 0)
        });
        cells(Area::new([3, -6, -6], [6; 3])).for_each(|at| drop(store.chunk(&world, at)));
        assert!(store.counters().cache_bytes <= (4 << 20) / 8 * 5);
        cells(near).all(|at| matches!(store.try_chunk(&world, at), Ok(Residence::Resident(_))))
    };
    views.truncate(1);
    assert!(are_resident(&store));
    views.clear();
    eventually(|| !are_resident(&store));
    Ok(())
}

#[test]
fn a_view_that_does_not_fit_says_so_and_keeps_the_nearest() -> Result<()> {
    const BUDGET: usize = 2 << 20;
    let store = Options::new().memory_budget(BUDGET).open_in_memory()?;
    let world = store.scope("")?;
    assert!(message(store.view(ViewPlan::new(&world, [0; 3], 50))).contains("memory budget"));
    assert_eq!(kind(store.view(ViewPlan::new(&world, [0; 3], u32::MAX))), ErrorKind::OverLimit);

    // It fits while it is empty, and outgrows the budget as it is generated.
    let (mut view, mut ready, mut limit) =
        (store.view(ViewPlan::new(&world, [0; 3], 3))?, BTreeSet::new(), None);
    loop {
        view.wait();
        match view.poll()? {
            Some(ViewEvent::Ungenerated(at)) => {
                _ = store.write(|tx| tx.generate_page(&world, at, &page_at(at)))?
            }
            Some(ViewEvent::Ready(chunk)) => _ = ready.insert(chunk.at()),
            Some(ViewEvent::Left(at)) => _ = ready.remove(&at),
            Some(ViewEvent::Limited(radius)) => limit = Some(radius),
            None => break,
            other => panic!("{other:?}"),
        }
        assert!(store.counters().cache_bytes <= BUDGET / 8 * 5);
    }
    assert!(limit >= Some(2) && view.pending() == 0 && ready.len() < 343);
    assert!(cells(Area::around([0; 3], 1)).all(|at| ready.contains(&at)));

    view.move_to([1000, 0, 0]);
    let events = drain(&mut view);
    assert_eq!(
        events.iter().filter(|event| matches!(event, ViewEvent::Ungenerated(_))).count(),
        343
    );
    assert!(matches!(events.last(), Some(ViewEvent::Unlimited)));
    Ok(())
}

/// A view, and what its events have said of it.
struct Player {
    view: View,
    centre: Coord,
    ready: BTreeSet<Coord>,
    limit: Option<u32>,
}

impl Player {
    /// Returns how many events there were.
    fn listen(&mut self) -> usize {
        let events = drain(&mut self.view);
        for event in &events {
            match event {
                ViewEvent::Ready(chunk) => assert!(self.ready.insert(chunk.at())),
                ViewEvent::Left(at) => assert!(self.ready.remove(at)),
                ViewEvent::Limited(radius) => self.limit = Some(*radius),
                ViewEvent::Unlimited => self.limit = None,
                other => panic!("{other:?}"),
            }
        }
        events.len()
    }

    fn has_all_within(&self, radius: u32) -> bool {
        let is_near = |at: &Coord| {
            (0..3).map(|axis| at[axis].abs_diff(self.centre[axis]).pow(2)).sum::<u32>()
                <= radius.pow(2)
        };
        cells(Area::around(self.centre, 3)).filter(is_near).all(|at| self.ready.contains(&at))
    }
}

#[test]
fn views_that_do_not_fit_together_shrink_alike_and_grow_again() -> Result<()> {
    let store = Options::new().memory_budget(8 << 20).open_in_memory()?;
    let (world, mut players) = (store.scope("")?, Vec::new());
    let settle =
        |players: &mut [Player]| while players.iter_mut().map(Player::listen).sum::<usize>() > 0 {};
    let assert_alike = |players: &[Player]| {
        let Player { ready, limit, .. } = &players[0];
        assert!(*limit >= Some(2) && ready.len() < 343);
        for player in players {
            assert_eq!((player.ready.len(), player.limit), (ready.len(), *limit));
            assert!(player.has_all_within(limit.unwrap()));
        }
    };
    for centre in (0..8).map(|number| [number * 100, 0, 0]) {
        generate(&store, &world, Area::around(centre, 4));
        let view = store.view(ViewPlan::new(&world, centre, 3))?;
        players.push(Player { view, centre, ready: BTreeSet::new(), limit: None });
        settle(&mut players);
    }
    assert_alike(&players);
    for player in &mut players {
        player.centre[0] += 1;
        player.view.move_to(player.centre);
    }
    settle(&mut players);
    assert_alike(&players);

    players.truncate(1);
    eventually(|| {
        settle(&mut players);
        players[0].ready.len() == 343 && players[0].limit.is_none()
    });
    Ok(())
}

#[test]
#[ignore = "the full size"]
fn twenty_players_share_the_default_budget_as_they_generate_and_walk() -> Result<()> {
    let (store, world) = in_memory();
    let plan = |number: i32| ViewPlan::new(&world, [number * 1000, 0, 0], 8).vertical(4);
    let mut players =
        Vec::from_iter((0..20).map(|number| (store.view(plan(number)).unwrap(), BTreeSet::new())));
    for step in 0..3 {
        for (number, (view, _)) in (0..).zip(&mut players) {
            view.move_to([number * 1000 + step, 0, 0]);
        }
        let (mut is_busy, mut arrivals) = (true, 0);
        while std::mem::take(&mut is_busy) {
            for (view, ready) in &mut players {
                for event in drain(view) {
                    is_busy = true;
                    match event {
                        ViewEvent::Ungenerated(at) => {
                            _ = store.write_as(&Intent::generated(), |tx| {
                                tx.generate_page(&world, at, &page_at(at))
                            })?
                        }
                        ViewEvent::Ready(chunk) => {
                            arrivals += usize::from(ready.insert(chunk.at()))
                        }
                        ViewEvent::Left(at) => _ = ready.remove(&at),
                        _ => {}
                    }
                }
            }
        }
        let counts = BTreeSet::from_iter(players.iter().map(|(_, ready)| ready.len()));
        println!("{counts:?} chunks each, after {arrivals} arrivals");
        assert!(counts.len() == 1 && counts.first() > Some(&900), "{counts:?}");
        assert!(step == 0 || arrivals < 20 * 200, "the edges flicker: {arrivals}");
    }
    Ok(())
}

#[test]
fn a_read_only_view_hears_only_of_the_chunks_that_changed() -> Result<()> {
    let (folder, area) = (Folder::new(), Area::around([0; 3], 2));
    let store = Store::open(folder.file("w"))?;
    let world = store.scope("")?;
    generate(&store, &world, area);
    let light = store
        .write(|tx| {
            let light = tx.declare_channel(&world, "light", ChannelKind::Derived, 0_u8)?;
            tx.fill(&light, VoxelBox::from(area), 3).map(|_| light)
        })?
        .into_value();
    store.build_pyramid(&world, 2, None, &Default::default())?;
    store.flush()?;
    let reader = Options::new().read_only().open(folder.file("w"))?;
    let seen = reader.scope("")?;
    let seen_light = reader.snapshot()?.channel::<u8>(&seen, "light")?;
    let mut view = reader.view(ViewPlan::new(&seen, [0; 3], 2).channel(&seen_light))?;
    assert_eq!(drain(&mut view).len(), 125);

    // In the second round, retention takes the commits before the reader has seen them.
    for (kind, journal_bytes) in [(7, None), (8, Some(0))] {
        let mut retention = chunkvault::Retention::default();
        retention.max_bytes = journal_bytes;
        store.write(|tx| {
            tx.set_retention(retention)?;
            tx.set_voxel(&world, [0; 3], 700 + u16::from(kind))?;
            tx.put_channel(&light, [1; 3], &[kind; 4096])
        })?;
        store.tidy(&Default::default()).and_then(|()| store.flush())?;
        reader.refresh()?;
        let mut changed = Vec::from_iter(drain(&mut view).iter().map(|event| match event {
            ViewEvent::Changed(chunk, _) => chunk.at(),
            other => panic!("{other:?}"),
        }));
        changed.sort_unstable();
        assert_eq!(changed, [[0; 3], [1; 3]]);
    }
    Ok(())
}

#[test]
fn a_view_follows_large_commits_and_another_process() -> Result<()> {
    let (folder, area) = (Folder::new(), Area::around([0; 3], 1));
    let store = Options::new().memory_budget(4 << 20).open(folder.file("w"))?;
    let reader = Options::new().read_only().open(folder.file("w"))?;
    let mut clients = Vec::new();
    for store in [&store, &reader] {
        let world = store.scope("")?;
        clients.push((
            store,
            store.view(ViewPlan::new(&world, [0; 3], 1))?,
            world,
            Mirror::default(),
        ));
    }
    let world = store.scope("")?;
    for (radius, kind) in [(1, 5), (5, 700), (0, 9)] {
        store.write(|tx| tx.fill(&world, VoxelBox::from(Area::around([0; 3], radius)), kind))?;
        store.write(|tx| tx.set_voxel(&world, [1; 3], 3).and_then(|()| tx.fold(&world, [0; 3])))?;
        store.write(|tx| tx.delete_chunk(&world, [1, radius as i32 % 2, 1]))?.wait_durable()?;
        for (store, view, world, mirror) in &mut clients {
            store.refresh()?;
            mirror.follow(view);
            mirror.assert_shows(&store.snapshot()?, world, area)?;
        }
    }
    Ok(())
}

#[test]
fn a_view_keeps_to_the_cells_that_its_scope_has() -> Result<()> {
    let (store, world) = in_memory();
    let planar = store
        .write(|tx| tx.create_scope("map", &Layout::new(Shape::Planar, [64.0; 3])))?
        .into_value();
    assert_eq!(drain(&mut store.view(ViewPlan::new(&planar, [0, 1, 0], 2))?).len(), 25);
    assert_eq!(drain(&mut store.view(ViewPlan::new(&planar, [0, 3, 0], 2))?).len(), 0);
    assert_eq!(
        drain(&mut store.view(ViewPlan::new(&world, chunkvault::ids::PACKABLE.max(), 1))?).len(),
        8
    );
    assert_eq!(
        drain(&mut store.view(ViewPlan::new(&store.scope("far")?, [i32::MIN; 3], 1))?).len(),
        8
    );

    let mut view = store.view(ViewPlan::new(&planar, [0; 3], 2))?;
    store.write(|tx| tx.drop_scope(&planar))?;
    assert_eq!(kind(view.poll()), ErrorKind::NotFound);
    let mut view = store.view(ViewPlan::new(&world, [0; 3], 2))?;
    store.close()?;
    view.move_to([9; 3]);
    view.wait();
    assert_eq!(kind(view.poll()), ErrorKind::Closed);
    Ok(())
}

#[test]
fn what_a_partial_scope_does_not_know_is_not_offered_to_the_generator() -> Result<()> {
    let (store, world) = in_memory();
    store.write(|tx| tx.set_partial(&world, true))?;
    let mut view = store.view(ViewPlan::new(&world, [0; 3], 0))?;
    assert!(matches!(drain(&mut view)[..], [ViewEvent::NotPulled(_)]));
    store.write(|tx| tx.fill_from_remote(&world, [0; 3], None, b"1"))?;
    assert!(matches!(drain(&mut view)[..], [ViewEvent::Ungenerated(_)]));
    Ok(())
}

#[test]
fn a_damaged_chunk_is_an_error_and_never_ungenerated() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    generate(&store, &store.scope("")?, Area::around([0; 3], 1));
    store.close()?;
    let mut rows = chunkvault::internals::read_rows(&folder.file("w"))?;
    rows.iter_mut().find(|row| row.0 == "parts").unwrap().2 = vec![9];
    chunkvault::internals::write_rows(&folder.file("w"), &rows)?;
    let store = Store::open(folder.file("w"))?;
    let mut view = store.view(ViewPlan::new(&store.scope("")?, [0; 3], 1))?;
    view.wait();
    let events = Vec::from_iter(std::iter::from_fn(|| view.poll().transpose()));
    assert!(matches!(&events[..], [ready @ .., Err(error)] if error.kind() == ErrorKind::Damaged
        && ready.len() == 26 && ready.iter().all(|event| matches!(event, Ok(ViewEvent::Ready(_))))));
    Ok(())
}

#[test]
fn a_moving_view_beside_a_writer_ends_up_right() -> Result<()> {
    let (store, world) = in_memory();
    let (mut view, mut mirror) = (store.view(ViewPlan::new(&world, [0; 3], 1))?, Mirror::default());
    std::thread::scope(|threads| {
        let writer = threads.spawn(|| {
            let mut rng = fastrand::Rng::with_seed(1);
            (0..1500).try_for_each(|_| {
                let at = [(); 3].map(|()| rng.i32(-2..3));
                store
                    .write(|tx| {
                        if rng.u8(..4) == 0 {
                            tx.delete_chunk(&world, at).map(drop)
                        } else {
                            tx.put_page(&world, at, &page(rng.u64(..)))
                        }
                    })
                    .map(drop)
            })
        });
        let mut rng = fastrand::Rng::with_seed(2);
        while !writer.is_finished() {
            (0..rng.u8(..3)).for_each(|_| view.move_to([(); 3].map(|()| rng.i32(-1..2))));
            mirror.follow(&mut view);
        }
        writer.join().unwrap()
    })?;
    view.move_to([0; 3]);
    mirror.follow(&mut view);
    mirror.assert_shows(&store.snapshot()?, &world, Area::around([0; 3], 1))
}

#[test]
fn a_view_hears_when_an_empty_cell_becomes_known_or_unknown() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    let world = store.scope("")?;
    store.flush()?;
    let reader = Options::new().read_only().open(folder.file("w"))?;
    let view_of = |store: &Store| store.view(ViewPlan::new(&store.scope("")?, [0; 3], 0));
    let mut views = [view_of(&store)?, view_of(&reader)?];
    for is_partial in [false, true, false] {
        store.write(|tx| tx.set_partial(&world, is_partial))?.wait_durable()?;
        reader.refresh()?;
        for view in &mut views {
            view.wait();
            match view.poll()? {
                Some(ViewEvent::NotPulled(_)) if is_partial => {}
                Some(ViewEvent::Ungenerated(_)) if !is_partial => {}
                other => panic!("{other:?}, where partial is {is_partial}"),
            }
        }
    }
    Ok(())
}
