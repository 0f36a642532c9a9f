//! Seeded random operations against a plain model.

use chunkvault::boxes::Sight;
use chunkvault::maintenance::{Packing, Renumbering, backup, renumber};
use chunkvault::streaming::ClientWorld;
use chunkvault::{Area, Job, Options, Result, Store, ViewPlan, VoxelBox, WireParts, json};

use crate::support::dice::Dice;
use crate::support::disk::SimulatedDisk;
#[cfg(feature = "object-storage")]
use crate::support::fleet::Fleet;
use crate::support::land::Land;
use crate::support::mirror::{Mirror, assert_pyramid, seen_from_above};
use crate::support::model::Model;
use crate::support::past::Past;
use crate::support::player::Player;
use crate::support::world::{DISTANCE, LIGHT, World};
use crate::support::*;

pub fn dice(seed: u64, length: usize) -> Dice {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    Dice(bytes)
}

fn run(seed: u64) -> Result<()> {
    let (disk, mut model, mut dice) = (SimulatedDisk::new(), Model::new(), dice(seed, 1 << 14));
    (model.may_take_steps, model.writes_in_bulk) = (true, !seed.is_multiple_of(4));
    let mut past = Past::default();
    let (mut client, parts) = (ClientWorld::new(), WireParts::new().voxel_state().state().lods());
    for round in 0..4 {
        // The smallest budget keeps about eight chunks, and leaves no room to hold the writer up.
        let is_tiny = (seed + round).is_multiple_of(2);
        let store = disk.open(&model.options().memory_budget(if is_tiny { 0 } else { 1 << 26 }));
        let (mut held, mut earlier) = (None, (store.snapshot()?, model.world.clone()));
        let (public, mut mirror) = (store.scope("")?, Mirror::default());
        let plan = ViewPlan::new(&public, [0; 3], 1).state().records();
        let mut view = (!is_tiny).then(|| store.view(plan)).transpose()?;
        // The client keeps its chunks through the rounds in which it is away.
        let plan = ViewPlan::new(&public, [0; 3], 1).watch_records().deltas(parts.clone());
        let mut player =
            (!is_tiny).then(|| Player::join(&store, plan, client.clone())).transpose()?;
        for step in 0..40 {
            if let Some(player) = player.as_mut().filter(|_| step % 3 != 1) {
                check_player(&store, player, &parts)?;
            }
            model.world.assert_in(&store.snapshot()?)?;
            if let Some(view) = &mut view {
                mirror.follow(view);
                mirror.assert_shows(&store.snapshot()?, &public, Area::around([0; 3], 1))?;
            }
            if step % 8 == 7 && held.is_none() && seed % 4 >= 2 {
                check_pyramids(&store)?;
            }
            model.step(&store, &mut dice)?;
            match dice.below(10) {
                0 | 1 if held.take().is_none() => store.flush()?,
                2 if !is_tiny && held.is_none() => {
                    held = Some(disk.hold());
                    store.write(|_| Ok(()))?.wait_durable_for(Default::default()).ok();
                }
                3 => {
                    earlier.1.assert_in(&earlier.0)?;
                    earlier = (store.snapshot()?, model.world.clone());
                }
                4 | 5 if !seed.is_multiple_of(3) => {
                    let name = dice.pick(&["one", "two", "three"]);
                    match dice.below(6) {
                        0 if held.is_none() => Past::tidy_or_compact(&store, &mut dice)?,
                        1 => past.restore_and_undo(&store, &mut model, name)?,
                        _ => _ = past.toggle(&store, &model, name)?,
                    }
                    past.assert_in(&store.snapshot()?)?;
                }
                _ => {}
            }
        }
        assert_backups_hold(&store, &past)?;
        drop(held);
        client = player.map_or(client, |player| player.client);
        assert_sound(&store);
        if round == 3 {
            assert_copies_hold(&store, &model.world)?;
            go_on_renumbered(&store, &mut model, &mut past, &mut dice)?;
        }
        store.close()?;
    }
    Ok(())
}

/// Deltas, news of records and a cursor must all show what the store has.
fn check_player(store: &Store, player: &mut Player, parts: &WireParts) -> Result<()> {
    let (snapshot, public, area) = (store.snapshot()?, store.scope("")?, Area::around([0; 3], 1));
    let mut parts = parts.clone();
    if let Ok(light) = snapshot.channel::<u8>(&public, LIGHT) {
        parts = parts.channel(&light);
    }
    if let Ok(distance) = snapshot.channel::<u16>(&public, DISTANCE) {
        parts = parts.channel(&distance);
    }
    player
        .view
        .set_plan(ViewPlan::new(&public, [0; 3], 1).watch_records().deltas(parts.clone()))?;
    player.follow();
    player.assert_has_chunks(&snapshot, &public, area, &parts)?;
    player.assert_knows_records(&snapshot, &public, area)?;
    let mut cursor = store.cursor(&public)?;
    for at in voxels_of(VoxelBox::new([-2; 3], [5; 3])) {
        let stored = snapshot.voxel(&public, at)?.map(|voxel| Sight::Type(voxel.voxel_type()));
        assert_eq!(cursor.get(at), stored.unwrap_or(Sight::Absent));
    }
    Ok(())
}

/// Each scope gets a pyramid, which must be right where it says so, and everywhere once it is kept up.
fn check_pyramids(store: &Store) -> Result<()> {
    for scope in all(store.snapshot()?.scopes()) {
        assert_pyramid(&store.snapshot()?, &scope, seen_from_above)?;
        store.build_pyramid(&scope, 2, None, &Job::new())?;
        assert_eq!(assert_pyramid(&store.snapshot()?, &scope, seen_from_above)?, 0);
    }
    Ok(())
}

/// A backup has the save points, and a backup of one of those is a sound store.
fn assert_backups_hold(store: &Store, past: &Past) -> Result<()> {
    let Some((name, world)) = past.0.first_key_value() else { return Ok(()) };
    let (folder, snapshot, job) = (Folder::new(), store.snapshot()?, Job::new());
    backup(&snapshot, folder.file("all"), Packing::Unchanged, &job)?;
    past.assert_in(&Options::new().read_only().open(folder.file("all"))?.snapshot()?)?;
    backup(&snapshot.as_of(name)?, folder.file("then"), Packing::Unchanged, &job)?;
    let then = Store::open(folder.file("then"))?;
    world.assert_in(&then.snapshot()?)?;
    assert_sound(&then);
    then.tidy(&job)?;
    check_pyramids(&then)
}

/// In a copy of the store, with a swap, a merge, and a type that goes.
fn go_on_renumbered(
    store: &Store,
    model: &mut Model,
    past: &mut Past,
    dice: &mut Dice,
) -> Result<()> {
    let (folder, job) = (Folder::new(), Job::new());
    let table = [(1, 2), (2, 1), (3, dice.pick(&[4, 900])), (5, dice.pick(&[0, 5])), (300, 3)];
    let new_number =
        |kind| table.iter().find(|(from, _)| *from == kind).map_or(kind, |(_, to)| *to);
    let request =
        table.iter().fold(Renumbering::new(), |request, &(from, to)| request.number(from, to));
    backup(&store.snapshot()?, folder.file("w"), Packing::Unchanged, &job)?;
    renumber(folder.file("w"), &request, &Options::new(), chunkvault::Run::Apply, &job)?;
    model.renumber(new_number);
    past.0.values_mut().for_each(|world| world.renumber(new_number));
    let store = model.options().open(folder.file("w"))?;
    assert_sound(&store);
    for _ in 0..12 {
        model.world.assert_in(&store.snapshot()?)?;
        model.step(&store, dice)?;
    }
    past.assert_in(&store.snapshot()?)?;
    store.tidy(&job)?;
    check_pyramids(&store)
}

fn assert_copies_hold(store: &Store, world: &World) -> Result<()> {
    let (folder, job, mut lines) = (Folder::new(), Job::new(), Vec::new());
    backup(&store.snapshot()?, folder.file("copy"), Packing::Dense, &job)?;
    json::export_store(&mut lines, &store.snapshot()?, None, json::Detail::All, &job)?;
    let imported = Store::in_memory()?;
    assert!(
        json::import(&imported, &*lines, &Default::default(), chunkvault::Run::Apply, &job)?
            .unreadable
            .is_empty()
    );
    for copy in [imported, Options::new().read_only().open(folder.file("copy"))?] {
        assert_eq!(World::read(&copy.snapshot()?)?.as_copied(), world.as_copied());
        assert_same(store, &copy);
        assert_sound(&copy);
    }
    Ok(())
}

#[test]
fn the_store_agrees_with_a_plain_model() {
    let first = size_from_env("CHUNKVAULT_SEED", 0);
    for seed in first..first + size_from_env("CHUNKVAULT_MODEL_RUNS", 8) {
        println!("CHUNKVAULT_SEED={seed}");
        run(seed).unwrap();
    }
}

#[test]
fn the_order_of_edits_and_generation_makes_no_difference() {
    let first = size_from_env("CHUNKVAULT_SEED", 0);
    for seed in first..first + size_from_env("CHUNKVAULT_MODEL_RUNS", 8) {
        println!("CHUNKVAULT_SEED={seed}");
        let options = if seed % 2 == 0 { Options::new() } else { Options::new().fold_above(20) };
        let (mut land, mut dice) = (Land::new(&options).unwrap(), dice(seed, 1 << 10));
        (0..24).for_each(|_| land.step(&mut dice).unwrap());
        land.finish().unwrap();
    }
}

#[cfg(feature = "object-storage")]
#[test]
fn stores_that_share_a_remote_agree_with_a_plain_model() {
    let first = size_from_env("CHUNKVAULT_SEED", 0);
    for seed in first..first + size_from_env("CHUNKVAULT_MODEL_RUNS", 8) {
        let (mut fleet, mut dice) = (Fleet::new(seed % 2 == 1).unwrap(), dice(seed, 1 << 14));
        for step in 0..60 {
            println!("CHUNKVAULT_SEED={seed}, step {step}");
            fleet.step(&mut dice).unwrap();
        }
    }
}
