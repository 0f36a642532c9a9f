//! Undo, rollback and records in a world that goes on changing.

use chunkvault::history::{Conflict, Reversal};
use chunkvault::internals::in_smallest_steps;
use chunkvault::{
    Area, Brush, Cargo, ChannelKind, ErrorKind, HistoryFilter, Intent, Job, Layout, Lod,
    OnConflict, Place, Record, Result, Revert, Run, Scope, Shape, Store, Transaction, Voxel,
    VoxelBox,
};

use crate::support::*;

fn revert(store: &Store, request: Revert) -> Reversal {
    let outcome = store.revert(&request, Run::Apply, &Job::new());
    outcome.unwrap_or_else(|refusal| refusal.reversal().unwrap().clone())
}

fn undo(revision: u64) -> Revert {
    Revert::undo(&[revision], &Intent::edit())
}

fn paint(tx: &mut Transaction<'_>, world: &Scope, rng: &mut fastrand::Rng) -> Result<()> {
    let (at, kind) = ([(); 3].map(|()| rng.i64(10..22)), rng.u16(..4) * 200);
    let tint = tx.declare_channel(world, "tint", ChannelKind::Authored, 0_u16)?;
    match rng.u8(..6) {
        0 | 1 => tx.set_voxel(world, at, kind),
        2 => tx.put_page(world, [rng.i32(0..2), 0, 0], &page(rng.u64(..))),
        3 => tx.fill(&tint, Brush::sphere(at, 5), kind).map(drop),
        _ => tx.fill(world, Brush::sphere(at, 5), kind).map(drop),
    }
}

#[test]
fn an_undo_refuses_skips_or_forces_just_the_voxels_that_have_changed_since() -> Result<()> {
    let (area, mut conflicts) = (Area::new([0; 3], [1; 3]), 0);
    for seed in 0..90 {
        let ((store, world), mut rng) = (in_memory(), fastrand::Rng::with_seed(seed));
        generate(&store, &world, area);
        let tint = store
            .write(|tx| tx.declare_channel(&world, "tint", ChannelKind::Authored, 0_u16))?
            .into_value();
        let read = || {
            let mut values = vec![0; 2 << 15];
            let (types, tints) = values.split_at_mut(1 << 15);
            _ = store
                .read_box(&world, area.into(), types)
                .and(store.read_box(&tint, area.into(), tints))
                .unwrap();
            values
        };
        let mut play = |intent| {
            store
                .write_as(&intent, |tx| (0..4).try_for_each(|_| paint(tx, &world, &mut rng)))
                .map(|commit| (commit.revision(), read()))
        };
        let [(_, before), (edit, after), (_, now)] =
            [play(Intent::edit())?, play(Intent::edit())?, play(Intent::edit().recorded(false))?];
        let mode = [OnConflict::Refuse, OnConflict::Skip, OnConflict::Force][seed as usize % 3];
        let request = undo(edit).on_conflict(mode);
        let done = revert(&store, if seed % 2 == 0 { request } else { in_smallest_steps(request) });
        let changed =
            (0..now.len()).filter(|&i| before[i] != after[i] && now[i] != after[i]).count() as u64;
        // An override of the type that was there counts as an edit too.
        assert!(
            (changed..changed + 5).contains(&(done.conflict_count + done.forced)),
            "seed {seed}"
        );
        assert_eq!(if mode == OnConflict::Force { done.conflict_count } else { done.forced }, 0);
        let (result, is_refused) = (read(), mode == OnConflict::Refuse && done.conflict_count > 0);
        for i in (0..now.len()).filter(|&i| before[i] != after[i]) {
            let is_put_back = !is_refused && (now[i] == after[i] || mode == OnConflict::Force);
            assert_eq!(result[i], if is_put_back { before[i] } else { now[i] }, "seed {seed}");
        }
        assert!(
            (0..now.len()).filter(|&i| before[i] == after[i] && result[i] != now[i]).count() < 5,
            "seed {seed}"
        );
        conflicts += changed;
    }
    assert!(conflicts > 0);
    Ok(())
}

#[test]
fn an_edit_that_was_saved_with_its_player_can_be_undone_without_the_player() -> Result<()> {
    let ((store, world), player) = (in_memory(), Record::new("player", "Player"));
    let edit = store.write(|tx| {
        tx.set_voxel(&world, [0; 3], 5).and_then(|()| tx.move_record(&player, &world, [1.0; 3]))
    })?;
    store.write(|tx| tx.move_record(&player, &world, [2.0; 3]))?;
    assert!(matches!(
        revert(&store, undo(edit.revision())).conflicts[..],
        [Conflict::Record { .. }]
    ));
    let done = revert(&store, undo(edit.revision()).voxels_only());
    assert_eq!(
        (done.reverted, done.conflict_count, done.records_left),
        (1, 0, vec!["player".into()])
    );
    assert_eq!(
        (store.voxel(&world, [0; 3])?, store.snapshot()?.record_position("player")?),
        (None, Some((world, [2.0; 3])))
    );
    assert_eq!(
        (
            revert(&store, undo(edit.revision()).on_conflict(OnConflict::Force)).forced,
            store.snapshot()?.record("player")?
        ),
        (2, None)
    );
    Ok(())
}

#[test]
fn a_rollback_names_a_broken_chests_inventory_or_brings_it_back() -> Result<()> {
    let ((store, world), griefer) = (in_memory(), HistoryFilter::new().actor(13));
    for x in [0, 100] {
        store.write(|tx| {
            tx.set_voxel(&world, [x, 0, 0], 54)?;
            tx.move_record(
                &Record::new(format!("chest:{x}"), "Chest"),
                &world,
                [x as f64 + 0.5, 0.0, 0.0],
            )
        })?;
    }
    store.write_as(&Intent::edit().actor(13), |tx| {
        [0, 100].into_iter().try_for_each(|x| {
            tx.set_voxel(&world, [x, 0, 0], 0)
                .and(tx.delete_record(&format!("chest:{x}"), 0, Cargo::Refuse).map(drop))
        })
    })?;
    let plain = store.rollback(&griefer, &Intent::edit(), Run::Dry)?;
    assert_eq!((plain.reverted, plain.conflict_count, plain.records_left_count), (2, 0, 2));
    let with_records = |filter: HistoryFilter| {
        revert(&store, Revert::rollback(&filter, &Intent::edit()).with_records())
    };
    let beside = with_records(griefer.clone().voxel(&world, [1, 0, 0]));
    assert_eq!((beside.reverted, beside.records_left_count), (0, 0));
    let near = with_records(griefer.clone().sphere(&world, [0; 3], 5));
    assert_eq!((near.reverted, near.records_left), (2, vec!["chest:100".into()]));
    assert_eq!(with_records(griefer).reverted, 2);
    assert_eq!(all(store.snapshot()?.records(&world)).len(), 2);
    Ok(())
}

#[test]
fn history_by_actors_types_and_sphere_agrees_with_filtering_all_of_it() -> Result<()> {
    let ((store, world), mut rng) = (in_memory(), fastrand::Rng::with_seed(1));
    generate(&store, &world, Area::new([0; 3], [1; 3]));
    for _ in 0..300 {
        let (at, kind) = ([(); 3].map(|()| rng.i64(10..22)), rng.u16(..).rem_euclid(4) * 200);
        store.write_as(
            &Intent::edit().actor(rng.choice([None, Some(1), Some(2), Some(3), Some(3)]).unwrap()),
            |tx| match rng.u8(..8) {
                0 => tx.fill(&world, Brush::sphere(at, 1), kind).map(drop),
                1 => tx.set_override(&world, [0; 3], [-1, 0, 0], kind),
                _ => tx.set_voxel(&world, at, kind),
            },
        )?;
    }
    let (snapshot, any) = (store.snapshot()?, HistoryFilter::new);
    let everything = all(snapshot.history(&any()));
    let has_tnt = |edit: &chunkvault::history::Edit| {
        [&edit.before, &edit.after].contains(&&Some(Voxel::from(600)))
    };
    let is_near = |edit: &chunkvault::history::Edit| {
        edit.at().iter().map(|axis| (axis - 16).pow(2)).sum::<i64>() <= 25
    };
    type Test<'a> = &'a dyn Fn(&chunkvault::history::Edit) -> bool;
    let cases: [(_, Test<'_>); 6] = [
        (any().actors([3, 1, 9]), &|edit| matches!(edit.commit.actor, Some(1 | 3))),
        (any().actors([1, 2]).actor(2), &|edit| edit.commit.actor == Some(2)),
        (any().except_actors([3, 2]), &|edit| !matches!(edit.commit.actor, Some(2 | 3))),
        (any().types([600]), &has_tnt),
        (any().sphere(&world, [16; 3], 5), &is_near),
        (
            any().sphere(&world, [16; 3], 5).types([600]).actors([1, 3]).except_actors([1]),
            &|edit| is_near(edit) && has_tnt(edit) && edit.commit.actor == Some(3),
        ),
    ];
    for (filter, is_wanted) in cases {
        let wanted = Vec::from_iter(everything.iter().filter(|edit| is_wanted(edit)).cloned());
        assert!(!wanted.is_empty() && all(snapshot.history(&filter)) == wanted, "{filter:?}");
        let forced = Revert::rollback(&filter, &Intent::edit()).on_conflict(OnConflict::Force);
        assert_eq!(
            store.revert(&forced, Run::Dry, &Job::new())?.reverted,
            wanted.len() as u64,
            "{filter:?}"
        );
    }
    let mut with_tnt = Vec::from_iter(
        everything.iter().filter(|edit| has_tnt(edit)).map(|edit| edit.commit.clone()),
    );
    with_tnt.dedup();
    assert_eq!(all(snapshot.commits(&any().types([600]))), with_tnt);
    assert_eq!(snapshot.history(&any().actors([])).count(), 0);
    assert_eq!(
        kind(store.purge(&any().types([600]), Run::Dry, &Job::new())),
        ErrorKind::InvalidInput
    );
    Ok(())
}

#[test]
fn an_actor_has_one_name_and_a_name_one_actor() -> Result<()> {
    let (store, _) = in_memory();
    store.write(|tx| tx.name_actor(1, Some("red_fox")).and(tx.name_actor(2, Some("0f3c/ü"))))?;
    assert_eq!(kind(store.write(|tx| tx.name_actor(2, Some("red_fox")))), ErrorKind::Conflict);
    let renamed = store
        .write(|tx| tx.name_actor(1, Some("grey_fox")).and(tx.name_actor(2, Some("0f3c/ü"))))?;
    revert(&store, undo(renamed.revision()));
    let snapshot = store.snapshot()?;
    assert_eq!(
        ["red_fox", "grey_fox", "0f3c/ü"].map(|name| snapshot.find_actor(name).unwrap()),
        [None, Some(1), Some(2)]
    );
    store.write(|tx| tx.name_actor(1, None))?;
    assert_eq!(
        [snapshot.actor_name(1)?, store.snapshot()?.actor_name(1)?],
        [Some("grey_fox".into()), None]
    );
    Ok(())
}

#[test]
fn a_position_follows_the_layout_of_its_grid() -> Result<()> {
    let ((store, world), cow) = (in_memory(), Record::new("cow", "Cow"));
    let mut layout = Layout::new(Shape::Planar, [64.0, 512.0, 64.0]);
    layout.centred = true;
    let plain = store.write(|tx| tx.create_scope("plain", &layout))?.into_value();
    let moved = store.write(|tx| tx.move_record(&cow, &plain, [-0.5, 600.0, 64.0]))?.into_value();
    assert_eq!(
        (moved.place, moved.pose.position),
        (plain.place([-1, 0, 1])?, [31.5, 344.0, -32.0])
    );
    assert_eq!(store.snapshot()?.record_position("cow")?, Some((plain, [-0.5, 600.0, 64.0])));
    for x in [f64::NAN, f64::INFINITY, 1e30, 1e8] {
        assert_eq!(
            kind(store.write(|tx| tx.move_record(&cow, &world, [x, 0.0, 0.0]))),
            ErrorKind::InvalidInput
        );
    }
    Ok(())
}

#[test]
fn a_fork_copies_records_into_the_same_places_of_the_instance() -> Result<()> {
    let (store, _) = in_memory();
    let places = |tx: &mut Transaction<'_>, key: &str, ship: &str, suffix: &str| {
        let (scope, ship) = (tx.scope(key)?, tx.scope(ship)?);
        let carried = Place::carried(key, &format!("0{suffix}"));
        Result::<_>::Ok([
            scope.place([1, 2, 3])?,
            ship.place([0; 3])?,
            scope.part_place("vault")?,
            Place::container(key, "plaza"),
            Place::nowhere(key),
            carried,
        ])
    };
    let template = store.scope("crypt")?;
    store.write(|tx| {
        tx.host_grid(&template, "barge", &Layout::default())?;
        for (number, place) in places(tx, "crypt", "barge", "")?.into_iter().enumerate() {
            let mut record = Record::new(number.to_string(), "Thing");
            record.place = place;
            tx.save_record(&record)?;
        }
        tx.seal(&template)?;
        tx.fork_with_records(&template, "crypt/1", "/1")?;
        for (number, place) in places(tx, "crypt/1", "crypt/1/barge", "/1")?.into_iter().enumerate()
        {
            assert_eq!(tx.record(&format!("{number}/1"))?.unwrap().place, place);
        }
        assert_eq!(kind(tx.fork_with_records(&template, "crypt/2", "/1")), ErrorKind::Conflict);
        assert!(tx.find_scope("crypt/2")?.is_none());
        Ok(())
    })?;
    assert_eq!(store.snapshot()?.all_records().count(), 12);
    assert_sound(&store);
    Ok(())
}

#[test]
fn a_transaction_reads_its_own_state_lods_and_settings() -> Result<()> {
    let ((store, world), lod) = (in_memory(), Lod::new(1, 0, [7]));
    store.write(|tx| tx.set_chunk_state(&world, [0; 3], Some(b"old")))?;
    let failed = store.transact(&Intent::edit(), |tx| {
        assert_eq!(tx.chunk_state(&world, [0; 3])?.as_deref(), Some(&b"old"[..]));
        tx.set_chunk_state(&world, [0; 3], None)?;
        tx.set_lod(&world, [1; 3], &lod)?;
        tx.set_setting(&world, "seed", Some(&[4]))?;
        assert_eq!(
            (tx.chunk_state(&world, [0; 3])?, tx.lods(&world, [1; 3], ..)?),
            (None, vec![lod.clone()])
        );
        assert_eq!(tx.setting(&world, "seed")?.as_deref(), Some(&[4][..]));
        tx.fill(&world, VoxelBox::of_chunk([0; 3]), 1)?;
        Err::<(), Box<dyn std::error::Error>>(std::fmt::Error.into())
    });
    assert!(
        failed.unwrap_err().is::<std::fmt::Error>()
            && store.snapshot()?.setting(&world, "seed")?.is_none()
    );
    Ok(())
}

#[test]
fn a_rollback_can_force_out_the_water_and_spare_the_builder() -> Result<()> {
    for in_steps in [false, true] {
        let ((store, world), unrecorded) = (in_memory(), Intent::edit().recorded(false));
        let (griefer, builder) = (Intent::edit().actor(13), Intent::edit().actor(7));
        let crater = Brush::sphere([15, 8, 8], 4);
        store.write_as(&Intent::generated(), |tx| {
            tx.fill(&world, VoxelBox::new([0; 3], [31, 15, 15]), 1)
        })?;
        let name = |tx: &mut Transaction<'_>, key: &str, name: &str| {
            let mut sign = Record::new(key, "Sign");
            sign.name = name.into();
            tx.save_record(&sign).map(drop)
        };
        store.write(|tx| name(tx, "a", "old").and(name(tx, "b", "old")))?;
        store.write_as(&griefer, |tx| {
            tx.fill(&world, crater, 0)?;
            tx.set_chunk_state(&world, [0; 3], Some(b"burnt"))?;
            name(tx, "a", "rude").and(name(tx, "b", "rude"))
        })?;
        store.write_as(&unrecorded, |tx| {
            tx.fill(&world, crater, 9)?;
            tx.set_chunk_state(&world, [0; 3], Some(b"wet"))?;
            name(tx, "a", "faded")
        })?;
        store.write_as(&griefer, |tx| tx.set_voxel(&world, [14, 8, 8], 46))?;
        store.write_as(&builder, |tx| {
            tx.set_voxel(&world, [15, 8, 8], 5).and(name(tx, "b", "mended"))
        })?;

        let request = Revert::rollback(&HistoryFilter::new().actor(13), &Intent::edit())
            .with_records()
            .on_conflict(OnConflict::ForceUnrecorded);
        let done = revert(&store, if in_steps { in_smallest_steps(request) } else { request });
        let mut types = [0; 32 * 16 * 16];
        assert!(
            store
                .read_box(&world, VoxelBox::new([0; 3], [31, 15, 15]), &mut types)?
                .absent()
                .is_empty()
        );
        assert_eq!(Vec::from_iter(types.into_iter().filter(|&kind| kind != 1)), [5]);
        let now = store.snapshot()?;
        assert_eq!(
            (now.voxel(&world, [15, 8, 8])?, now.chunk_state(&world, [0; 3])?),
            (Some(5.into()), None)
        );
        assert_eq!(["a", "b"].map(|key| now.record(key).unwrap().unwrap().name), ["old", "mended"]);
        assert_eq!(done.conflict_count, 2);
        assert_sound(&store);
    }
    Ok(())
}

#[test]
fn a_rollback_strands_no_cargo() -> Result<()> {
    let (store, world) = in_memory();
    let launch =
        store.write(|tx| tx.move_record(&Record::new("boat", "Boat"), &world, [5.0; 3]))?;
    let mut rider = Record::new("rider", "Player");
    rider.place = Place::carried("", "boat");
    store.write(|tx| tx.save_record(&rider))?;
    let skipped = revert(&store, undo(launch.revision()).on_conflict(OnConflict::Skip));
    assert!(skipped.conflict_count == 1 && store.snapshot()?.record("boat")?.is_some());
    revert(&store, undo(launch.revision()).on_conflict(OnConflict::Force));
    let now = store.snapshot()?;
    assert_eq!(
        (now.record("boat")?, now.record_position("rider")?),
        (None, Some((world, [5.0; 3])))
    );
    Ok(())
}
