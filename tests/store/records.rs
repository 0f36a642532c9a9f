//! Fences, kinds, carriers and places.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use chunkvault::scopes::Unplaced;
use chunkvault::{
    Area, Cargo, Element, ErrorKind, Expect, Intent, Job, Layout, Options, Place, Record, Result,
    Run, Shape, Store,
};

use crate::support::*;

fn record(key: &str, epoch: u32, place: Place) -> Record {
    let mut record = Record::new(key, "Thing");
    (record.epoch, record.place) = (epoch, place);
    record
}

fn save(store: &Store, record: &Record) -> Result<Record> {
    store.write(|tx| tx.save_record(record)).map(|commit| commit.into_value())
}

#[test]
fn a_late_save_after_a_delete_cannot_bring_the_record_back() -> Result<()> {
    let (store, _) = in_memory();
    let pig = |epoch| record("pig", epoch, Place::default());
    assert_eq!(save(&store, &pig(3))?.version, 1);
    assert_eq!(kind(save(&store, &pig(2))), ErrorKind::Fenced);
    assert_eq!(
        kind(store.write(|tx| tx.delete_record("pig", 2, Cargo::Refuse))),
        ErrorKind::Fenced
    );
    store.write(|tx| tx.delete_record("pig", 3, Cargo::Refuse))?;
    assert_eq!([2, 3].map(|epoch| kind(save(&store, &pig(epoch)))), [ErrorKind::Fenced; 2]);
    assert_eq!(store.snapshot()?.record("pig")?, None);

    assert_eq!(store.write(|tx| tx.create_record(&pig(3)))?.value().version, 2);
    assert_eq!(
        store.write(|tx| tx.require_record("pig", Expect::At(1))).unwrap_err().current(),
        Some(2)
    );
    store.write(|tx| tx.delete_record("pig", 3, Cargo::Refuse))?;
    assert_eq!(
        [0, i64::MAX]
            .map(|before| store.purge_delete_markers(before, Run::Apply, &Job::new()).unwrap()),
        [0, 1]
    );
    save(&store, &pig(0)).map(drop)
}

#[test]
fn a_key_keeps_its_kind_until_it_is_deleted() -> Result<()> {
    let (store, _) = in_memory();
    save(&store, &Record::new("it", "Pig"))?;
    assert!(message(save(&store, &Record::new("it", "Cow"))).contains("cannot become"));
    store.write(|tx| {
        tx.delete_record("it", 0, Cargo::Refuse)
            .and_then(|_| tx.create_record(&Record::new("it", "Cow")))
    })?;
    assert_eq!(store.snapshot()?.record("it")?.unwrap().kind, "Cow");
    Ok(())
}

#[test]
fn cargo_is_listed_under_its_carrier_alone_and_cycles_are_refused() -> Result<()> {
    let (store, world) = in_memory();
    save(&store, &record("ship", 0, world.place([0; 3])?))?;
    save(&store, &record("cart", 0, Place::carried("", "ship")))?;
    save(&store, &record("crate", 0, Place::carried("", "cart")))?;
    assert_eq!(all(store.snapshot()?.records_in_area(&world, Area::ALL)).len(), 1);
    for carrier in ["crate", "ship"] {
        assert!(
            message(save(&store, &record("ship", 0, Place::carried("", carrier))))
                .contains("cycle")
        );
    }
    assert_eq!(
        kind(store.write(|tx| tx.delete_record("ship", 0, Cargo::Refuse))),
        ErrorKind::Conflict
    );
    store.write(|tx| tx.delete_record("ship", 0, Cargo::Delete))?;
    assert_eq!(store.snapshot()?.all_records().count(), 0);
    assert_sound(&store);
    Ok(())
}

#[test]
fn a_process_that_never_named_the_place_locates_every_record() -> Result<()> {
    let folder = Folder::new();
    Store::open(folder.file("w"))?.write(|tx| {
        let space = tx.scope("space")?;
        let planet =
            tx.host_grid(&space, "planet", &Layout::new(Shape::Planar, [64.0, 512.0, 64.0]))?;
        let places = [
            tx.scope("")?.place([1, 2, 3])?,
            space.place([i32::MIN, 0, 0])?,
            planet.place([4, 0, 5])?,
            space.part_place("interior")?,
        ];
        (0..).zip(places).try_for_each(|(key, place)| {
            tx.save_record(&record(&format!("{key}"), 0, place)).map(drop)
        })
    })?;
    let part_ids = ["0", "1", "2", "3"]
        .map(|key| folder.json(&format!("record w {key}"))["location"]["partId"].clone());
    assert_eq!(part_ids, ["c/1/2/3", "c/-2147483648/0/0", "planet/c/4/0/5", "interior"]);
    Ok(())
}

#[test]
fn a_record_without_a_part_id_is_found_by_a_hint_and_stays_found() -> Result<()> {
    let (store, _) = in_memory();
    let scope = store.scope("old")?;
    for (key, at) in [("hinted", [7, 0, 7]), ("adopted", [1, 1, 1])] {
        save(
            &store,
            &record(key, 0, Place::container("old", &scope.runtime_id(at)?.container_id())),
        )?;
        assert_eq!(store.snapshot()?.record_location(key)?, None);
    }
    assert_eq!(
        store.write(|tx| tx.find_record_near("hinted", &scope, [0; 3], 3))?.into_value(),
        None
    );
    store.write(|tx| tx.find_record_near("hinted", &scope, [5, 0, 5], 3))?;
    store.write(|tx| tx.put_page(&scope, [1, 1, 1], &page(1)))?;
    let at = |key| store.snapshot().unwrap().record_location(key).unwrap().unwrap().at;
    assert_eq!((at("hinted"), at("adopted")), (Some([7, 0, 7]), Some([1, 1, 1])));
    assert_eq!(all(store.snapshot()?.records_in_area(&scope, Area::ALL)).len(), 2);
    assert_sound(&store);
    Ok(())
}

#[test]
fn records_page_by_cursor_through_many_containers() -> Result<()> {
    let (store, world) = in_memory();
    let places: Vec<Place> = (0..7).map(|x| world.place([x, 0, 0]).unwrap()).collect();
    store.write(|tx| {
        (0..700).try_for_each(|key| {
            tx.save_record(&record(&key.to_string(), 0, places[key % 7].clone())).map(drop)
        })
    })?;
    let (snapshot, mut keys) = (store.snapshot()?, std::collections::BTreeSet::new());
    let mut cursor = snapshot.records_in(&places).cursor();
    for _ in 0..5 {
        let mut listing = snapshot.records_in(&places[..6]).after(&cursor)?;
        assert!(all(listing.by_ref().take(130)).into_iter().all(|record| keys.insert(record.key)));
        cursor = listing.cursor();
    }
    assert_eq!(keys.len(), 600);
    Ok(())
}

fn with_item(mut record: Record, item: &str) -> Record {
    record.list_mut("items").push(Element::new(item));
    record
}

#[test]
fn a_key_can_be_used_again_but_not_by_a_copy_from_before() -> Result<()> {
    for is_undone in [false, true] {
        let folder = Folder::new();
        let store = Store::open(folder.file("w"))?;
        let placed =
            store.write(|tx| tx.save_record(&with_item(Record::new("chest", "Chest"), "gold")))?;
        match is_undone {
            true => drop(store.undo(&[placed.revision()], &Intent::edit(), Run::Apply)?),
            false => drop(store.write(|tx| tx.delete_record("chest", 0, Cargo::Refuse))?),
        }
        assert_eq!(kind(save(&store, placed.value())), ErrorKind::Fenced);
        let new = save(&store, &Record::new("chest", "Chest"))?;
        save(&store, &new)?;
        store.close()?;

        let store = Store::open(folder.file("w"))?;
        assert_eq!(kind(save(&store, placed.value())), ErrorKind::Fenced);
        assert_eq!(save(&store, &new)?.list("items"), []);
        assert!(store.write(|tx| tx.delete_record("chest", 0, Cargo::Refuse))?.into_value());
        assert_sound(&store);
    }
    Ok(())
}

#[test]
fn a_program_that_may_set_no_flag_still_uses_a_key_again() -> Result<()> {
    let store = Options::new().allow_flags([""; 0]).open_in_memory()?;
    save(&store, &Record::new("pig", "Pig"))?;
    store.write(|tx| tx.delete_record("pig", 0, Cargo::Refuse))?;
    save(&store, &Record::new("pig", "Pig"))?;
    store.write(|tx| tx.scope("sty").and_then(|sty| tx.drop_scope(&sty)))?;
    assert!(flags(&store).is_empty());
    Ok(())
}

#[test]
fn no_move_empties_an_inventory() -> Result<()> {
    let ((store, world), bare) = (in_memory(), Record::new("player", "Player"));
    let mut player = with_item(bare.clone(), "sword");
    (player.state, player.pose.velocity) = (b"hearts".into(), [1.0; 3]);
    let player = save(&store, &player)?;
    let moves = [
        store.write(|tx| tx.set_record_position("player", &world, [17.0; 3]))?,
        store.write(|tx| tx.move_record(&bare, &world, [18.0; 3]))?,
    ];
    for (moved, along) in moves.iter().zip([1.0, 2.0]) {
        let mut expected = player.clone();
        (expected.place, expected.pose.position) = (world.place([1; 3])?, [along; 3]);
        assert!(moved.value().same_content(&expected) && moved.value().lists == player.lists);
    }
    let mut named = bare.clone();
    named.name = "Ada".into();
    assert_eq!(
        kind(store.write(|tx| tx.move_record(&named, &world, [0.0; 3]))),
        ErrorKind::Conflict
    );
    assert_eq!(
        kind(store.write(|tx| tx.set_record_position("nobody", &world, [0.0; 3]))),
        ErrorKind::NotFound
    );
    assert_eq!(store.snapshot()?.record("player")?.as_ref(), Some(moves[1].value()));
    Ok(())
}

#[test]
fn cargo_can_be_set_down_where_its_carrier_stood() -> Result<()> {
    let (store, world) = in_memory();
    store.write(|tx| tx.move_record(&Record::new("ship", "Ship"), &world, [20.0, 3.0, 4.0]))?;
    save(&store, &record("cart", 2, Place::carried("", "ship")))?;
    save(&store, &record("crate", 0, Place::carried("", "cart")))?;
    store.write(|tx| tx.delete_record("ship", 0, Cargo::SetDown))?;
    let now = store.snapshot()?;
    assert_eq!(
        (now.record("ship")?, now.record_position("cart")?),
        (None, Some((world, [20.0, 3.0, 4.0])))
    );
    assert_eq!(now.record("crate")?.unwrap().place, Place::carried("", "cart"));
    assert_sound(&store);
    Ok(())
}

#[test]
fn a_dropped_scope_takes_no_player_with_it_and_no_late_save_brings_it_back() -> Result<()> {
    let (store, world) = in_memory();
    let crypt = store.scope("crypt")?;
    let mob = save(&store, &record("mob", 0, crypt.place([0; 3])?))?;
    let runner = save(&store, &record("runner", 0, crypt.place([0; 3])?))?;
    save(&store, &record("sleeper", 0, Place::nowhere("crypt")))?;
    for owner in ["mob", "runner", "sleeper"] {
        save(&store, &record(&format!("{owner}'s bag"), 0, Place::carried("crypt", owner)))?;
    }
    let unsaved = record("bat", 0, crypt.place([1; 3])?);
    store.write(|tx| tx.set_record_position("runner", &world, [0.0; 3]))?;
    assert!(message(store.write(|tx| tx.drop_scope(&crypt))).contains("\"sleeper\""));
    assert_eq!(
        kind(store.write(|tx| tx.drop_scope_with(&crypt, Unplaced::MoveTo(&crypt)))),
        ErrorKind::InvalidInput
    );
    store.write(|tx| tx.drop_scope_with(&crypt, Unplaced::MoveTo(&world)))?;

    for _ in ["before it is swept", "after"] {
        for late in [&mob, &runner, &unsaved] {
            assert_eq!(kind(save(&store, late)), ErrorKind::Fenced);
        }
        let now = store.snapshot()?;
        let keys = Vec::from_iter(all(now.all_records()).into_iter().map(|record| record.key));
        assert_eq!(keys, ["runner", "runner's bag", "sleeper", "sleeper's bag"]);
        assert!(now.find_scope("crypt")?.is_none());
        assert_sound(&store);
        store.tidy(&Job::new())?;
    }
    store.scope("crypt")?;
    assert_eq!(kind(save(&store, &mob)), ErrorKind::Fenced);
    save(&store, &unsaved).map(drop)
}

#[test]
fn the_command_drops_a_logged_out_player_only_when_told_to() -> Result<()> {
    for (flag, is_kept) in [("--move-unplaced=", true), ("--delete-unplaced", false)] {
        let folder = Folder::new();
        save(&Store::open(folder.file("w"))?, &record("sleeper", 0, Place::nowhere("crypt")))?;
        folder.refuses("scope w drop crypt --apply", &["sleeper", "--move-unplaced"]);
        folder.ok(&format!("scope w drop crypt {flag} --apply"));
        assert_eq!(
            Store::open(folder.file("w"))?.snapshot()?.record("sleeper")?.is_some(),
            is_kept
        );
    }
    Ok(())
}

#[test]
fn markers_age_out_by_themselves() -> Result<()> {
    const DAY: i64 = 86_400_000;
    let now = Arc::new(AtomicI64::new(0));
    let clock = now.clone();
    let store = Options::new().clock(move || clock.load(Ordering::Relaxed)).open_in_memory()?;
    let markers = || all(store.snapshot().unwrap().deleted_records()).len();
    store.write(|tx| tx.scope("crypt").and_then(|crypt| tx.drop_scope(&crypt)))?;
    for day in 0..10 {
        now.store(day * DAY, Ordering::Relaxed);
        store.write(|tx| tx.delete_record(&format!("mob:{day}"), 0, Cargo::Refuse))?;
    }
    store.tidy(&Job::new())?;
    assert_eq!(markers(), 8);
    save(&store, &record("bat", 0, Place::nowhere("crypt")))?;

    // A new retention wakes the janitor.
    eventually(|| {
        let mut retention = chunkvault::Retention::default();
        retention.max_bytes = Some(now.fetch_add(DAY, Ordering::Relaxed) as u64);
        store.write(|tx| tx.set_retention(retention)).unwrap();
        markers() == 0
    });
    assert_sound(&store);
    Ok(())
}

#[test]
fn a_game_that_moves_its_player_and_undoes_that_can_be_run_again() -> Result<()> {
    let (folder, bare) = (Folder::new(), Record::new("player:7", "Player"));
    for run in 0..4 {
        let store = Store::open(folder.file("w"))?;
        let world = store.scope("")?;
        if run == 2 {
            save(&store, &with_item(bare.clone(), "sword"))?;
        }
        let blast = store.write_as(&Intent::edit().actor(7), |tx| {
            tx.fill(&world, chunkvault::Brush::sphere([8, 0, 8], 5), 0)?;
            match run {
                3 => tx.set_record_position("player:7", &world, [8.0, -4.0, 8.0]),
                _ => tx.move_record(&bare, &world, [8.0, -4.0, 8.0]),
            }
        })?;
        assert_eq!(blast.value().list("items").len(), usize::from(run >= 2));
        store.undo(&[blast.revision()], &Intent::edit(), Run::Apply)?;
        let items = store.snapshot()?.record("player:7")?.map(|player| player.list("items").len());
        assert_eq!(items, (run >= 2).then_some(1));
        store.close()?;
    }
    Ok(())
}

#[test]
fn a_copy_from_before_a_delete_stays_out_although_its_epoch_was_higher() -> Result<()> {
    let (store, mut mob) = (Store::in_memory()?, Record::new("mob", "Mob"));
    mob.epoch = 3;
    let copy = store.write(|tx| tx.save_record(&mob))?.into_value();
    store.write(|tx| tx.delete_record("mob", 3, Cargo::Refuse))?;
    let new = store.write(|tx| tx.create_record(&Record::new("mob", "Mob")))?.into_value();
    assert_eq!(kind(store.write(|tx| tx.save_record(&copy))), ErrorKind::Fenced);
    store.write(|tx| tx.save_record(&new)).map(drop)
}

#[test]
fn a_late_save_does_not_bring_a_dropped_grid_back() -> Result<()> {
    let (store, mut sailor) = (Store::in_memory()?, Record::new("sailor", "Player"));
    let sea = store.scope("sea")?;
    let ship =
        store.write(|tx| tx.host_grid(&sea, "ship", &chunkvault::Layout::default()))?.into_value();
    sailor.place = ship.place([0; 3])?;
    let aboard = store.write(|tx| tx.save_record(&sailor))?.into_value();
    sailor = aboard.clone();
    sailor.place = sea.place([0; 3])?;
    store.write(|tx| tx.save_record(&sailor))?;
    store.write(|tx| tx.drop_scope(&ship))?;
    assert_eq!(kind(store.write(|tx| tx.save_record(&aboard))), ErrorKind::Fenced);
    assert_eq!(store.snapshot()?.find_scope("ship")?, None);
    Ok(())
}

#[test]
fn cargo_that_was_carried_into_a_scope_goes_with_it() -> Result<()> {
    let store = Store::in_memory()?;
    let dungeon = store.scope("dungeon")?;
    let carried = |carrier| chunkvault::Place::carried("", carrier);
    let places = [
        ("hero", dungeon.place([0; 3])?),
        ("bag", carried("hero")),
        ("purse", carried("bag")),
        ("mule", store.scope("")?.place([0; 3])?),
        ("sack", carried("mule")),
    ];
    for (key, place) in places {
        let mut record = Record::new(key, "Thing");
        record.place = place;
        store.write(|tx| tx.save_record(&record))?;
    }
    store.write(|tx| tx.drop_scope(&dungeon))?;
    let left = all(store.snapshot()?.all_records());
    assert!(left.iter().map(|record| &record.key).eq(["mule", "sack"]));
    assert_sound(&store);
    Ok(())
}
