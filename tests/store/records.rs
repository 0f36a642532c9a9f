//! Fences, kinds, carriers and places.

use chunkvault::{
    Area, Cargo, ErrorKind, Expect, Job, Layout, Place, Record, Result, Run, Shape, Store,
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
