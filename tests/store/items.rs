//! After a rollback each item is in exactly one record.

use chunkvault::history::Reversal;
use chunkvault::internals::in_smallest_steps;
use chunkvault::{
    Cargo, Element, ErrorKind, HistoryFilter, Intent, Job, OnConflict, Record, Result, Revert, Run,
    Scope, Store, Transaction,
};

use crate::support::*;

const THIEF: u64 = 13;
const CHOICES: [OnConflict; 3] = [OnConflict::Skip, OnConflict::Force, OnConflict::ForceUnrecorded];

fn autosave() -> Intent {
    Intent::edit().recorded(false)
}

fn place(store: &Store, world: &Scope, key: &str, x: f64, items: &[&str]) -> Result<Record> {
    let mut record = Record::new(key, "Holder");
    items.iter().for_each(|&item| record.list_mut("items").push(Element::new(item)));
    Ok(store.write(|tx| tx.move_record(&record, world, [x, 5.5, 5.5]))?.into_value())
}

/// Passes the first item, if there is one.
fn pass(tx: &mut Transaction<'_>, from: &str, to: &str) -> Result<()> {
    let (Some(mut from), Some(mut to)) = (tx.record(from)?, tx.record(to)?) else { return Ok(()) };
    if let Some(id) = from.list("items").first().and_then(Element::id).cloned() {
        to.list_mut("items").push(from.list_mut("items").remove(&id)?);
    }
    tx.save_record(&from).and(tx.save_record(&to)).map(drop)
}

fn touch(tx: &mut Transaction<'_>, key: &str) -> Result<()> {
    let Some(mut record) = tx.record(key)? else { return Ok(()) };
    record.state.push(1);
    tx.save_record(&record).map(drop)
}

/// Each item with its holder, by item.
fn whereabouts(store: &Store) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for record in all(store.snapshot().unwrap().all_records()) {
        found.extend(
            record
                .list("items")
                .iter()
                .map(|item| (item.data.escape_ascii().to_string(), record.key.clone())),
        );
    }
    found.sort();
    found
}

fn holders(store: &Store) -> Vec<String> {
    whereabouts(store).into_iter().map(|(_, holder)| holder).collect()
}

fn roll_back(
    store: &Store,
    filter: &HistoryFilter,
    choice: OnConflict,
    in_steps: bool,
) -> Reversal {
    let request = Revert::rollback(filter, &Intent::edit()).with_records().on_conflict(choice);
    let request = if in_steps { in_smallest_steps(request) } else { request };
    store.revert(&request, Run::Apply, &Job::new()).unwrap()
}

fn robbed(store: &Store, thief_at: f64) -> Result<Scope> {
    let world = store.scope("")?;
    place(store, &world, "chest", 5.5, &["sword"])?;
    place(store, &world, "thief", thief_at, &[])?;
    place(store, &world, "friend", 900.0, &[])?;
    store.write_as(&Intent::edit().actor(THIEF), |tx| pass(tx, "chest", "thief"))?;
    Ok(world)
}

#[test]
fn a_stolen_item_goes_back_whoever_was_autosaved() -> Result<()> {
    for autosaved in [&[][..], &["thief"], &["chest"], &["chest", "thief"]] {
        for (choice, variant) in
            CHOICES.into_iter().flat_map(|choice| (0..8).map(move |variant| (choice, variant)))
        {
            let [is_far, by_place, in_steps] = [1, 2, 4].map(|bit| variant & bit != 0);
            let store = Store::in_memory()?;
            let world = robbed(&store, if is_far { 500.0 } else { 6.5 })?;
            store
                .write_as(&autosave(), |tx| autosaved.iter().try_for_each(|key| touch(tx, key)))?;
            let in_the_game = store.snapshot()?.record("thief")?.unwrap();
            let filter = HistoryFilter::new().actor(THIEF);
            let filter = if by_place { filter.sphere(&world, [5; 3], 3) } else { filter };
            roll_back(&store, &filter, choice, in_steps);
            assert_eq!(holders(&store), ["chest"], "{autosaved:?}, {choice:?}, {variant}");
            assert_eq!(kind(store.write(|tx| tx.save_record(&in_the_game))), ErrorKind::Fenced);
            assert_sound(&store);
        }
    }
    Ok(())
}

#[test]
fn an_item_that_was_passed_on_is_reported_or_taken_back_by_force() -> Result<()> {
    for (intent, expected) in [
        (autosave(), ["friend", "chest", "chest"]),
        (Intent::edit(), ["friend", "chest", "friend"]),
    ] {
        for (choice, holder) in CHOICES.into_iter().zip(expected) {
            let store = Store::in_memory()?;
            robbed(&store, 6.5)?;
            store.write_as(&intent, |tx| pass(tx, "thief", "friend"))?;
            let done = roll_back(&store, &HistoryFilter::new().actor(THIEF), choice, false);
            assert_eq!(holders(&store), [holder], "{choice:?}");
            let names_friend =
                done.conflicts.iter().any(|conflict| conflict.to_string().contains("friend"));
            assert_eq!(names_friend, holder == "friend");
        }
    }
    Ok(())
}

#[test]
fn an_item_is_not_doubled_when_only_the_chests_side_was_recorded() -> Result<()> {
    let (store, world) = in_memory();
    let (mut chest, mut thief) = (
        place(&store, &world, "chest", 5.5, &["sword"])?,
        place(&store, &world, "thief", 6.5, &[])?,
    );
    let id = chest.list("items")[0].id().unwrap().clone();
    thief.list_mut("items").push(chest.list_mut("items").remove(&id)?);
    store.write_as(&autosave(), |tx| tx.save_record(&thief))?;
    let theft = store.write_as(&Intent::edit().actor(THIEF), |tx| tx.save_record(&chest))?;
    assert!(
        message(store.undo(&[theft.revision()], &Intent::edit(), Run::Apply)).contains("thief")
    );
    for (choice, holder) in [(OnConflict::Skip, "thief"), (OnConflict::Force, "chest")] {
        roll_back(&store, &HistoryFilter::new().actor(THIEF), choice, false);
        assert_eq!(holders(&store), [holder]);
    }
    Ok(())
}

#[test]
fn each_instance_has_items_of_its_own() -> Result<()> {
    let store = Store::in_memory()?;
    let crypt = store.scope("crypt")?;
    place(&store, &crypt, "chest", 5.5, &["sword"])?;
    store.write(|tx| {
        tx.seal(&crypt)?;
        tx.fork_with_records(&crypt, "a", "/a")?;
        tx.fork_with_records(&crypt, "b", "/b")
    })?;
    store.write(|tx| pass(tx, "chest/a", "chest/b"))?;
    assert_eq!(holders(&store), ["chest", "chest/b", "chest/b"]);
    Ok(())
}

#[test]
fn a_copy_of_a_chest_has_items_of_its_own() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    place(&store, &store.scope("")?, "chest", 5.5, &["sword"])?;
    store.close()?;
    folder.ok("copy w w --box 0,0,0:0,0,0 --to 9,0,0 --records rekey --suffix /2 --apply");
    let store = Store::open(folder.file("w"))?;
    let broken = store.write(|tx| tx.delete_record("chest", 0, Cargo::Refuse))?;
    store.undo(&[broken.revision()], &Intent::edit(), Run::Apply)?;
    assert_eq!(holders(&store), ["chest", "chest/2"]);
    Ok(())
}

#[test]
fn no_rollback_doubles_or_loses_an_item_in_random_play() -> Result<()> {
    const KEYS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
    for seed in 0..size_from_env("CHUNKVAULT_MODEL_RUNS", 8) * 25 {
        let ((store, world), mut rng) = (in_memory(), fastrand::Rng::with_seed(seed));
        for (x, key) in (0..3).zip(KEYS) {
            place(&store, &world, key, f64::from(x) * 20.0 + 1.0, &[key, &key.repeat(2)])?;
        }
        let items = || Vec::from_iter(whereabouts(&store).into_iter().map(|(item, _)| item));
        let all_items = items();
        for _ in 0..3 {
            for _ in 0..rng.usize(1..14) {
                let intent = Intent::edit()
                    .actor(rng.choice([7, THIEF, THIEF]).unwrap())
                    .recorded(rng.u8(..3) > 0);
                store.write_as(&intent, |tx| {
                    for _ in 0..rng.usize(1..4) {
                        let (first, step) = (rng.usize(..6), rng.usize(1..6));
                        let (one, other) = (KEYS[first], KEYS[(first + step) % 6]);
                        match (tx.record(one)?, rng.u8(..6)) {
                            (None, _) => drop(tx.move_record(
                                &Record::new(one, "Holder"),
                                &world,
                                [rng.f64() * 60.0, 5.5, 5.5],
                            )?),
                            (Some(record), 0) if record.list("items").is_empty() => {
                                _ = tx.delete_record(one, 0, Cargo::Refuse)?
                            }
                            (_, 1) => touch(tx, one)?,
                            _ => pass(tx, one, other)?,
                        }
                    }
                    Ok(())
                })?;
            }
            let filter = HistoryFilter::new().actor(THIEF);
            let filter = if rng.bool() { filter.sphere(&world, [20, 5, 5], 12) } else { filter };
            let choice = CHOICES[rng.usize(..3)];
            roll_back(&store, &filter, choice, rng.bool());
            assert_eq!(items(), all_items, "seed {seed}, {choice:?}, {filter:?}");
        }
        assert_sound(&store);
    }
    Ok(())
}

#[test]
fn changes_of_records_are_found_by_place_and_listed_with_the_voxels() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    let world = robbed(&store, 500.0)?;
    store.write(|tx| {
        tx.set_voxels(&world, [([5; 3], 1), ([5, 6, 5], 1)])?;
        tx.delete_record("chest", 0, Cargo::Refuse)
    })?;
    store.write(|tx| tx.set_voxel(&world, [5; 3], 2))?;
    let found = |filter: HistoryFilter| all(store.snapshot().unwrap().record_history(&filter));
    let here = found(HistoryFilter::new().voxel(&world, [5; 3]));
    let summary = |edit: &chunkvault::history::RecordEdit| {
        (
            edit.commit.actor,
            edit.before.as_ref().map(|chest| chest.list("items").len()),
            edit.deleted,
        )
    };
    assert_eq!(
        Vec::from_iter(here.iter().map(summary)),
        [(None, Some(0), true), (Some(THIEF), Some(1), false), (None, None, false)]
    );
    assert_eq!(found(HistoryFilter::new().actor(THIEF).voxel(&world, [9; 3])), []);
    assert_eq!(found(HistoryFilter::new().actor(THIEF)).len(), 2);
    store.close()?;

    assert!(
        folder
            .ok("history w --at 5,5,5")
            .out
            .contains(r#"actor 13: changed record "chest" in chunk 0,0,0"#)
    );
    let whole = folder.json("history w")["edits"].as_array().unwrap().clone();
    let changes = Vec::from_iter(
        whole.iter().map(|edit| edit["record"]["change"].as_str().unwrap_or("voxel")),
    );
    assert_eq!(
        changes,
        [
            "voxel", "voxel", "voxel", "deleted", "changed", "changed", "created", "created",
            "created"
        ]
    );
    assert_eq!(folder.json("history w --voxels-only")["edits"].as_array().unwrap()[..], whole[..3]);
    let mut page = folder.json("history w --limit 1");
    for edit in &whole {
        assert_eq!(
            (&page["edits"][0], &page["more"]),
            (edit, &(Some(edit) != whole.last()).into())
        );
        page = folder
            .json(&format!("history w --limit 1 --after {}", page["cursor"].as_str().unwrap()));
    }
    Ok(())
}
