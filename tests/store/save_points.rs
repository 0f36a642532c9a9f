//! Save points: making, reading, restoring, thinning out, and their commands.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use chunkvault::maintenance::{
    Packing, PrunePlan, compact, prune, restore_record, restore_scope, salvage,
};
use chunkvault::save_points::Schedule;
use chunkvault::{
    Area, ErrorKind, HistoryFilter, Intent, Job, Layout, Options, Place, Record, Result, Run,
    Scope, Snapshot, Store, internals, limits,
};

use crate::support::disk::SimulatedDisk;
use crate::support::*;

const HOUR: i64 = 3_600_000;

fn set(store: &Store, scope: &Scope, x: i64, kind: u16) -> Result<u64> {
    Ok(store.write(|tx| tx.set_voxel(scope, [x, 0, 0], kind))?.revision())
}

fn kind_at(snapshot: &Snapshot, scope: &Scope, x: i64) -> Option<u16> {
    snapshot.voxel(scope, [x, 0, 0]).unwrap().map(|voxel| voxel.voxel_type())
}

fn names(store: &Store) -> Vec<String> {
    store.snapshot().unwrap().save_points().unwrap().into_iter().map(|point| point.name).collect()
}

fn kept_rows(store: &Store) -> Result<u64> {
    store.flush()?;
    Ok(store.snapshot()?.table_usage()?.iter().find(|table| table.name == "kept").unwrap().rows)
}

#[test]
fn a_name_that_is_taken_or_unknown_changes_nothing() -> Result<()> {
    let (store, _) = in_memory();
    store.create_save_point("monday")?;
    let revision = store.counters().revision;
    assert_eq!(kind(store.create_save_point("monday")), ErrorKind::Conflict);
    assert_eq!(kind(store.create_save_point("")), ErrorKind::InvalidInput);
    assert_eq!(kind(store.create_save_point(&"n".repeat(2000))), ErrorKind::OverLimit);
    assert_eq!(kind(store.drop_save_point("Monday")), ErrorKind::NotFound);
    assert_eq!(kind(store.snapshot()?.as_of("tuesday")), ErrorKind::NotFound);
    assert_eq!((store.counters().revision, flags(&store)), (revision, vec!["save-points".into()]));
    let cautious = Options::new().allow_flags([]).open_in_memory()?;
    assert_eq!(kind(cautious.create_save_point("monday")), ErrorKind::FlagNotAllowed);
    assert_eq!(kind(cautious.schedule_save_points(Schedule::default())), ErrorKind::FlagNotAllowed);
    Ok(())
}

#[test]
fn points_that_are_only_in_the_log_survive_a_crash_and_show_to_a_reader() -> Result<()> {
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new());
    let world = store.scope("")?;
    store.write(|tx| tx.set_voxel(&world, [0; 3], 100))?.wait_durable()?;
    store.write(|tx| tx.set_voxel(&world, [0; 3], 101))?.wait_durable()?;
    for kind in 1..=20 {
        set(&store, &world, 0, kind)?;
        store.create_save_point(&kind.to_string())?;
    }
    store.write(|tx| tx.set_voxel(&world, [0; 3], 99))?.wait_durable()?;
    assert!(store.counters().pending_bytes > 0);
    for options in [Options::new(), Options::new().read_only(), Options::new().scratch()] {
        let after = disk.copy().open(&options);
        let (snapshot, world) = (after.snapshot()?, after.scope("")?);
        for kind in 1..=20 {
            assert_eq!(kind_at(&snapshot.as_of(&kind.to_string())?, &world, 0), Some(kind));
        }
    }
    Ok(())
}

#[test]
fn a_save_that_fails_after_it_has_landed_keeps_each_point_right() -> Result<()> {
    for calls in 0..60 {
        let disk = SimulatedDisk::new();
        let store = disk.open(&Options::new().write_ahead_log(false).save_interval(Duration::MAX));
        let world = store.scope("")?;
        for kind in 1..=3 {
            set(&store, &world, 0, kind)?;
            store.create_save_point(&kind.to_string())?;
        }
        set(&store, &world, 0, 4)?;
        disk.state().fail_in = Some(calls);
        eventually(|| store.flush().is_ok());
        disk.state().fail_in = None;
        store.close()?;
        let store = disk.open(&Options::new());
        let (snapshot, world) = (store.snapshot()?, store.scope("")?);
        for kind in 1..=3 {
            assert_eq!(
                kind_at(&snapshot.as_of(&kind.to_string())?, &world, 0),
                Some(kind),
                "{calls}"
            );
        }
    }
    Ok(())
}

#[test]
fn dropping_a_point_frees_only_what_no_other_needs() -> Result<()> {
    let (store, world) = in_memory();
    let area = Area::new([0; 3], [9, 0, 9]);
    generate(&store, &world, area);
    let repaint = |seed: u64, along: i32| {
        store.write(|tx| {
            cells(Area::new([0; 3], [along, 0, 9]))
                .try_for_each(|at| tx.put_page(&world, at, &page(seed)))
        })
    };
    store.create_save_point("first")?;
    repaint(1, 1)?;
    store.create_save_point("second")?;
    repaint(2, 4)?;
    let pending = store.snapshot()?.save_point_bytes(&Job::new())?;
    assert_eq!(kept_rows(&store)?, 20 + 50);
    let bytes = store.snapshot()?.save_point_bytes(&Job::new())?;
    assert!(bytes == pending && bytes["first"] > 0 && bytes["second"] > bytes["first"]);

    let second = store.snapshot()?.as_of("second")?;
    store.drop_save_point("second")?;
    store.tidy(&Job::new())?;
    assert_eq!(kept_rows(&store)?, 50);
    let first = all(store.snapshot()?.as_of("first")?.chunks(&world, Area::ALL));
    assert!(
        first.len() == 100 && first.iter().all(|chunk| chunk.bytes() == Some(&page_at(chunk.at())))
    );
    assert_eq!(second.chunk(&world, [0; 3])?.unwrap().bytes(), Some(&page(1)));
    store.drop_save_point("first")?;
    store.tidy(&Job::new())?;
    assert_eq!(kept_rows(&store)?, 0);
    Ok(())
}

#[test]
fn a_point_outlives_a_prune_a_dropped_scope_retention_and_a_compaction() -> Result<()> {
    let (folder, area, job) = (Folder::new(), Area::new([0; 3], [5, 1, 5]), Job::new());
    let store = Store::open(folder.file("w"))?;
    let (world, arena) = (store.scope("")?, store.scope("arena")?);
    generate(&store, &world, area);
    set(&store, &arena, 0, 7)?;
    store.create_save_point("early")?;
    set(&store, &arena, 0, 8)?;
    store.create_save_point("late")?;
    prune(&store, &PrunePlan::new(&world), Run::Apply, &job)?;
    let mut retention = store.snapshot()?.retention()?;
    retention.max_bytes = Some(0);
    store.write(|tx| tx.drop_scope(&arena).and_then(|()| tx.set_retention(retention)))?;
    store.tidy(&job)?;
    store.close()?;
    compact(folder.file("w"), Packing::Dense, &Options::new(), &job)?;
    assert!(
        salvage(folder.file("w"), folder.file("saved"), None, &Options::new(), &job)?
            .lost
            .is_empty()
    );

    let store = Store::open(folder.file("saved"))?;
    let [early, late] =
        ["early", "late"].map(|name| store.snapshot().unwrap().as_of(name).unwrap());
    let (world, arena) = (store.scope("")?, early.find_scope("arena")?.unwrap());
    assert_eq!([&early, &late].map(|point| kind_at(point, &arena, 0)), [Some(7), Some(8)]);
    assert_eq!(
        (early.chunks(&world, area).count(), store.snapshot()?.chunks(&world, area).count()),
        (72, 0)
    );
    restore_scope(&late, &store, "arena", None, &Intent::edit(), Run::Apply, &job)?;
    assert_eq!(kind_at(&store.snapshot()?, &store.scope("arena")?, 0), Some(8));
    assert_sound(&store);
    Ok(())
}

#[test]
fn a_point_has_the_history_up_to_it_and_a_purge_reaches_that() -> Result<()> {
    let (store, world) = in_memory();
    let early =
        store.write_as(&Intent::edit().actor(7), |tx| tx.set_voxel(&world, [0; 3], 1))?.revision();
    store.create_save_point("then")?;
    store.write_as(&Intent::edit().actor(7), |tx| tx.set_voxel(&world, [0; 3], 2))?;
    let filters = [
        HistoryFilter::new(),
        HistoryFilter::new().actor(7),
        HistoryFilter::new().area(&world, Area::around([0; 3], 0)),
    ];
    for filter in &filters {
        let edits = all(store.snapshot()?.as_of("then")?.history(filter));
        assert_eq!(Vec::from_iter(edits.iter().map(|edit| edit.commit.revision)), [early]);
        store.flush()?;
    }
    store.purge(&filters[1], Run::Apply, &Job::new())?;
    assert_eq!(store.snapshot()?.as_of("then")?.history(&filters[0]).count(), 0);
    Ok(())
}

#[test]
fn a_restore_writes_only_what_differs_and_all_of_it_can_be_undone() -> Result<()> {
    let (store, _) = in_memory();
    let (sea, area, job) = (store.scope("sea")?, Area::new([0; 3], [7, 0, 7]), Job::new());
    generate(&store, &sea, area);
    store.create_save_point("calm")?;
    set(&store, &sea, 0, 200)?;
    set(&store, &sea, 100, 201)?;
    let ship = store.write(|tx| tx.host_grid(&sea, "ship", &Layout::default()))?.into_value();
    set(&store, &ship, 0, 202)?;
    let (calm, intent) = (store.snapshot()?.as_of("calm")?, Intent::edit());

    let boxed = restore_scope(
        &calm,
        &store,
        "sea",
        Some(Area::new([0; 3], [3, 0, 3])),
        &intent,
        Run::Apply,
        &job,
    )?;
    assert_eq!((boxed.chunks, kind_at(&store.snapshot()?, &sea, 100)), (1, Some(201)));
    let whole = restore_scope(&calm, &store, "sea", None, &intent, Run::Apply, &job)?;
    assert_eq!(
        (whole.chunks, whole.dropped_grids.len(), kind_at(&store.snapshot()?, &ship, 0)),
        (1, 0, None)
    );
    store.undo(&[boxed.revisions, whole.revisions].concat(), &intent, Run::Apply)?;
    let now = store.snapshot()?;
    assert_eq!(
        [kind_at(&now, &sea, 0), kind_at(&now, &sea, 100), kind_at(&now, &ship, 0)],
        [200, 201, 202].map(Some)
    );
    Ok(())
}

#[test]
fn a_restored_record_brings_its_cargo_and_shuts_out_the_next_autosave() -> Result<()> {
    let (store, _) = in_memory();
    let with = |key: &str, state: &[u8], carrier: Option<&str>| {
        let mut record = Record::new(key, "Thing");
        record.state = state.into();
        record.place = carrier.map_or(Place::default(), |carrier| Place::carried("", carrier));
        store.write(|tx| tx.save_record(&record)).map(|commit| commit.into_value())
    };
    with("player", b"rich", None)?;
    with("pet", b"alive", Some("player"))?;
    with("neighbour", b"then", None)?;
    store.create_save_point("then")?;
    let held = with("player", b"robbed", None)?;
    with("pet", b"lost", None)?;
    with("curse", b"new", Some("player"))?;
    with("neighbour", b"now", None)?;
    let (then, intent) = (store.snapshot()?.as_of("then")?, Intent::edit());
    let states = || {
        ["player", "pet", "curse", "neighbour"]
            .map(|key| store.snapshot().unwrap().record(key).unwrap().map(|record| record.state))
    };
    let before = states();

    assert_eq!(
        kind(restore_record(&then, &store, "curse", &intent, Run::Apply)),
        ErrorKind::NotFound
    );
    assert_eq!(
        (restore_record(&then, &store, "player", &intent, Run::Dry)?.records, states()),
        (2, before.clone())
    );
    let done = restore_record(&then, &store, "player", &intent, Run::Apply)?;
    assert_eq!(states(), [Some(b"rich".into()), Some(b"alive".into()), None, Some(b"now".into())]);
    assert_eq!(kind(store.write(|tx| tx.save_record(&held))), ErrorKind::Fenced);
    store.undo(&done.revisions, &intent, Run::Apply)?;
    assert_eq!(states(), before);
    Ok(())
}

#[test]
fn the_schedule_keeps_hours_for_a_day_and_days_for_a_month() -> Result<()> {
    let clock = Arc::new(AtomicI64::new(0));
    let now = clock.clone();
    let store = Options::new().clock(move || now.load(Ordering::Relaxed)).open_in_memory()?;
    let (world, job) = (store.scope("")?, Job::new());
    store.create_save_point("by hand")?;
    store.schedule_save_points(Schedule::default())?;
    store.tidy(&job)?;
    for hour in (6..33 * 24).step_by(6).chain(33 * 24..34 * 24 + 3) {
        set(&store, &world, 0, hour as u16)?;
        clock.store(hour * HOUR, Ordering::Relaxed);
        store.tidy(&job)?;
    }
    let snapshot = store.snapshot()?;
    let points = snapshot.save_points()?;
    let hours = Vec::from_iter(points[1..].iter().map(|point| point.time / HOUR));
    assert_eq!(hours, Vec::from_iter((5..34).map(|day| day * 24).chain(33 * 24 + 3..34 * 24 + 3)));
    for point in &points[1..] {
        assert_eq!(
            kind_at(&snapshot.as_of(&point.name)?, &world, 0),
            Some((point.time / HOUR) as u16)
        );
    }
    let before = names(&store);
    clock.fetch_add(1000 * HOUR, Ordering::Relaxed);
    store.tidy(&job)?;
    assert!(names(&store) == before && before[0] == "by hand");

    let too_many = Schedule::none().keep(limits::MAX_SAVE_POINTS, Duration::from_secs(60));
    assert_eq!(kind(store.schedule_save_points(too_many)), ErrorKind::OverLimit);
    assert_eq!(
        kind(store.schedule_save_points(Schedule::none().keep(5, Duration::ZERO))),
        ErrorKind::InvalidInput
    );
    Ok(())
}

#[test]
fn damage_to_a_kept_row_is_reported_and_never_read_as_the_present() -> Result<()> {
    let (folder, job) = (Folder::new(), Job::new());
    let store = Store::open(folder.file("w"))?;
    let world = store.scope("")?;
    store.write(|tx| tx.set_setting(&world, "motto", Some(b"only at the save point")))?;
    store.create_save_point("then")?;
    store.write(|tx| tx.set_setting(&world, "motto", Some(b"later")))?;
    store.close()?;
    let mut rows = internals::read_rows(&folder.file("w"))?;
    rows.iter_mut().filter(|(table, ..)| *table == "kept").for_each(|(_, _, value)| value[0] = 9);
    internals::write_rows(&folder.file("w"), &rows)?;

    let store = Options::new().read_only().open(folder.file("w"))?;
    assert_eq!(
        kind(store.snapshot()?.as_of("then")?.setting(&store.scope("")?, "motto")),
        ErrorKind::Damaged
    );
    assert!(
        chunkvault::maintenance::verify(&store, &job)?.damage[0]
            .message
            .contains("in a save point")
    );
    let saved = salvage(folder.file("w"), folder.file("saved"), None, &Options::new(), &job)?;
    assert!(
        saved.lost.len() == 1 && saved.lost[0].message.contains("\"then\" is lost"),
        "{saved:?}"
    );
    assert_eq!(names(&Store::open(folder.file("saved"))?), [""; 0]);
    Ok(())
}

#[test]
fn the_commands_make_read_restore_and_drop_a_point() {
    let folder = Folder::new();
    let edit = |kind: u16, x: i64| {
        folder.write("edit", format!(r#"{{"edits":[{{"at":[{x},0,0],"voxelType":{kind}}}]}}"#));
        folder.ok("edit w edit");
    };
    let voxel =
        |options: &str| folder.json(&format!("voxel w --at 0,0,0{options}"))["voxelType"].clone();
    Store::open(folder.file("w")).unwrap().close().unwrap();
    edit(1, 0);
    edit(1, 40);
    folder.ok("savepoint w create monday");
    folder.refuses("savepoint w create monday", &["already"]);
    edit(2, 0);
    let listed = folder.json("savepoint w list")["savePoints"][0].clone();
    assert!(
        listed["name"] == "monday" && listed["revision"] == 3 && listed["bytes"].as_u64() > Some(0)
    );
    let by_time = format!(" --as-of {}", listed["time"].as_str().unwrap());
    assert_eq!(
        [voxel(""), voxel(" --as-of monday"), voxel(" --as-of now"), voxel(&by_time)],
        [2, 1, 1, 1]
    );
    folder.refuses("voxel w --at 0,0,0 --as-of 2001-01-01", &["no save point up to"]);
    folder.refuses("voxel w --at 0,0,0 --as-of sunday", &["no save point \"sunday\""]);
    for command in [
        "edit w edit",
        "compact w",
        "scope w drop x",
        "fill w --voxels 0,0,0:1,1,1 --type 3 --apply",
    ] {
        folder.refuses(&format!("{command} --as-of monday"), &["only for reading"]);
    }
    folder.ok("backup w monday.vault --as-of monday");
    folder.ok("diff w monday.vault --as-of monday");
    assert_eq!(folder.run("diff w w --as-of monday").status, 1);
    assert_eq!(folder.ok("export w --as-of monday").out, folder.ok("export monday.vault").out);
    assert_eq!(folder.json("count w --as-of monday"), folder.json("count monday.vault"));

    folder.ok("map w -o plain.png");
    folder.ok("map w -o marked.png --changed-since monday");
    let [plain, marked] = ["plain.png", "marked.png"].map(|name| {
        let mut png =
            png::Decoder::new(std::io::Cursor::new(folder.read(name))).read_info().unwrap();
        let mut pixels = vec![0; png.output_buffer_size().unwrap()];
        png.next_frame(&mut pixels).unwrap();
        pixels
    });
    assert!(plain[..4] != marked[..4] && plain[40 * 4..48 * 4] == marked[40 * 4..48 * 4]);

    assert_eq!(
        (folder.json("savepoint w restore monday")["applied"].clone(), voxel("")),
        (false.into(), 2.into())
    );
    let restored = folder.json("savepoint w restore monday --box 0,0,0:1,1,1 --apply");
    assert_eq!(voxel(""), 1);
    folder.ok(&format!("undo w {}", restored["revisions"][0]));
    assert_eq!(voxel(""), 2);
    folder.refuses("savepoint w restore monday --record nobody --apply", &["no record"]);
    assert!(folder.ok("prune w --origin any --apply").err.contains("save points"));
    folder.ok("savepoint w drop monday");
    folder.ok("savepoint w drop monday --apply");
    folder.refuses("savepoint w drop monday --apply", &["no save point"]);
    folder.ok("verify w");
}

#[test]
fn a_restore_writes_only_what_differs_although_a_type_has_been_named_since() -> Result<()> {
    let (store, world) = in_memory();
    generate(&store, &world, Area::new([0; 3], [3, 0, 3]));
    store.write(|tx| tx.save_record(&Record::new("chest", "Chest")))?;
    store.create_save_point("before")?;
    store.write(|tx| {
        tx.set_type(&world, 900, Some(&chunkvault::TypeInfo::new("tnt", None)))?;
        tx.set_voxel(&world, [0; 3], 900)
    })?;
    let past = store.snapshot()?.as_of("before")?;
    let done = chunkvault::maintenance::restore_scope(
        &past,
        &store,
        "",
        None,
        &Intent::edit(),
        Run::Apply,
        &Job::new(),
    )?;
    assert_eq!((done.chunks, done.records), (1, 0));
    assert_eq!(store.voxel(&world, [0; 3])?, past.voxel(&world, [0; 3])?);
    Ok(())
}

#[test]
fn a_restore_after_a_drop_brings_back_the_instance_and_touches_no_other_scope() -> Result<()> {
    let (store, _) = in_memory();
    let [template, harbour] = ["dungeon", "harbour"].map(|key| store.scope(key).unwrap());
    generate(&store, &template, Area::new([0; 3], [1, 0, 0]));
    let instance = store.write(|tx| {
        tx.seal(&template)?;
        let (instance, mut hero) =
            (tx.fork(&template, "dungeon/7")?, Record::new("hero", "Player"));
        hero.place = instance.place([0; 3])?;
        tx.save_record(&hero)?;
        tx.set_voxel(&instance, [0; 3], 77)?;
        tx.host_grid(&instance, "ship", &chunkvault::Layout::default()).map(|_| instance)
    })?;
    store.create_save_point("before")?;
    store.write(|tx| tx.drop_scope(instance.value()))?;
    let (past, edit) = (store.snapshot()?.as_of("before")?, Intent::edit());
    let hero = chunkvault::maintenance::restore_record(&past, &store, "hero", &edit, Run::Apply);
    assert!(message(hero).contains("has been dropped"));

    let ship = store.write(|tx| tx.host_grid(&harbour, "ship", &chunkvault::Layout::default()))?;
    let restore = || {
        chunkvault::maintenance::restore_scope(
            &past,
            &store,
            "dungeon/7",
            None,
            &edit,
            Run::Apply,
            &Job::new(),
        )
    };
    assert!(message(restore()).contains("harbour"));
    assert_eq!(store.snapshot()?.find_scope("dungeon/7")?, None);
    store.write(|tx| tx.drop_scope(ship.value()))?;
    restore()?;
    let (now, instance) = (store.snapshot()?, store.scope("dungeon/7")?);
    assert_eq!(now.scope_info(&instance)?.template, Some(template));
    assert_eq!(now.voxel(&instance, [0; 3])?, Some(77.into()));
    assert!(now.record("hero")?.is_some());
    assert_sound(&store);
    Ok(())
}
