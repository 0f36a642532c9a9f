//! History among many commits, and among autosaves that fill the journal.

use chunkvault::maintenance::salvage;
use chunkvault::{
    Area, ErrorKind, HistoryFilter, Intent, Job, Options, Record, Result, Retention, Run, Store,
};

use crate::support::disk::SimulatedDisk;
use crate::support::*;

const BOUND: u64 = 64 << 10;

/// A griefer's edit, and then autosaves of ten times the journal's size.
fn griefed_long_ago(store: &Store) -> Result<()> {
    let (world, mut retention) = (store.scope("")?, Retention::default());
    retention.max_bytes = Some(BOUND);
    store.write(|tx| tx.set_retention(retention))?;
    store.write_as(&Intent::edit().actor(13), |tx| tx.set_voxel(&world, [1, 2, 3], 5))?;
    for round in 0..10_000 {
        let player = Record::new(format!("player:{}", round % 50), "Player");
        store.write_as(&Intent::edit().recorded(false), |tx| tx.save_record(&player))?;
    }
    store.tidy(&Job::new())
}

fn edits_by(store: &Store, actor: u64) -> usize {
    all(store.snapshot().unwrap().history(&HistoryFilter::new().actor(actor))).len()
}

fn flags(store: &Store) -> Vec<String> {
    store.snapshot().unwrap().format_flags().unwrap().into_iter().map(|flag| flag.0).collect()
}

#[test]
fn autosaves_give_way_to_history_and_the_feed_says_so() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    griefed_long_ago(&store)?;
    let snapshot = store.snapshot()?;
    assert!((BOUND / 2..=BOUND).contains(&snapshot.journal_bytes()?));
    assert_eq!(kind(snapshot.changes_since(2)), ErrorKind::StartAgain);
    assert!(all(snapshot.changes_since(snapshot.revision() - 200)?).len() > 100);
    assert_eq!(flags(&store), ["long-history"]);
    assert_sound(&store);
    store.close()?;

    salvage(folder.file("w"), folder.file("saved"), None, &Options::new(), &Job::new())?;
    for name in ["w", "saved"] {
        let store = Store::open(folder.file(name))?;
        let done = store.rollback(&HistoryFilter::new().actor(13), &Intent::edit(), Run::Apply)?;
        assert_eq!((done.reverted, done.reaches_past_journal), (1, false), "{name}");
        assert_sound(&store);
    }
    Ok(())
}

#[test]
fn history_that_fills_the_journal_goes_oldest_first_and_leaves_the_feed_a_share() -> Result<()> {
    let (store, world) = in_memory();
    griefed_long_ago(&store)?;
    for x in 0..2000 {
        store.write_as(&Intent::edit().actor(7), |tx| tx.set_voxel(&world, [x, 0, 0], 5))?;
        store.write_as(&Intent::edit().recorded(false), |tx| tx.set_voxel(&world, [x, 1, 0], 5))?;
    }
    let cursor = store.snapshot()?.feed_cursor();
    for x in 0..20 {
        store.write_as(&Intent::edit().recorded(false), |tx| tx.set_voxel(&world, [x, 2, 0], 5))?;
    }
    store.tidy(&Job::new())?;
    assert!(store.snapshot()?.journal_bytes()? <= BOUND);
    assert_eq!(all(store.snapshot()?.changes(&cursor)?).len(), 20);
    assert!(edits_by(&store, 13) == 0 && edits_by(&store, 7) > 400);
    assert!(store.rollback(&HistoryFilter::new(), &Intent::edit(), Run::Dry)?.reaches_past_journal);
    assert_sound(&store);
    Ok(())
}

#[test]
fn without_leave_to_set_the_flag_the_oldest_commits_go_first() -> Result<()> {
    let store = Options::new().allow_flags([]).open_in_memory()?;
    griefed_long_ago(&store)?;
    assert!(edits_by(&store, 13) == 0 && flags(&store).is_empty());
    assert!(store.snapshot()?.journal_bytes()? <= BOUND);
    Ok(())
}

#[test]
fn a_search_by_place_agrees_with_the_whole_history_and_reads_little_of_it() -> Result<()> {
    let (disk, mut rng) = (SimulatedDisk::new(), fastrand::Rng::with_seed(3));
    let store = disk.open(&Options::new());
    let (world, quiet) = (store.scope("")?, store.scope("quiet")?);
    let ship = store.write(|tx| tx.host_grid(&quiet, "ship", &Default::default()))?.into_value();
    store.write(|tx| tx.set_voxel(&quiet, [0; 3], 1))?;
    store.write(|tx| tx.set_voxel(&ship, [0; 3], 1))?;
    for round in 0..8000 {
        let edit = |_| ([rng.i64(-99..99), rng.i64(0..32), rng.i64(-99..99)], round);
        store.write_as(&Intent::edit().actor(round as u64 % 3), |tx| {
            tx.set_voxels(&world, (0..3).map(edit))
        })?;
    }
    store.close()?;

    let store = disk.open(&Options::new().read_only().memory_budget(0));
    let (snapshot, world) = (store.snapshot()?, store.scope("")?);
    let read = |filter: HistoryFilter| {
        let before = disk.reads();
        (all(snapshot.history(&filter)), disk.reads() - before)
    };
    let (everything, whole_cost) = read(HistoryFilter::new());
    for area in
        [Area::ALL, Area::around([0; 3], 5), Area::around([2, 0, 2], 1), Area::new([0; 3], [0; 3])]
    {
        let inside =
            || everything.iter().filter(|edit| edit.scope == world && area.contains(edit.chunk));
        let filter = HistoryFilter::new().area(&world, area);
        assert!(read(filter.clone()).0.iter().eq(inside()));
        assert!(
            read(filter.actor(1)).0.iter().eq(inside().filter(|edit| edit.commit.actor == Some(1)))
        );
    }
    let (of_scope, cost) = read(HistoryFilter::new().scope(&store.scope("quiet")?));
    assert!(of_scope.len() == 2 && cost * 20 < whole_cost, "{cost} reads of {whole_cost}");
    let (of_void, cost) = read(HistoryFilter::new().area(&world, Area::around([9000, 0, 0], 500)));
    assert!(of_void.is_empty() && cost * 20 < whole_cost, "{cost} reads of {whole_cost}");
    Ok(())
}
