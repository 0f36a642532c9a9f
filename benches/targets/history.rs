//! What a recorded edit costs, and finding an hour of them among few and among many.

use std::path::Path;
use std::sync::atomic::{AtomicI64, Ordering};

use chunkvault::{Area, HistoryFilter, Intent, Options, Result, Store};

use crate::{medians, verdict};

const HOUR: i64 = 3_600_000;
const COMMITS_AN_HOUR: i64 = 1000;
const ACTORS: i64 = 20;

/// Transactions of 50 stateless edits over two chunks, by actors who each have a few places.
fn played(path: &Path, edits: i64) -> Result<Store> {
    static NOW: AtomicI64 = AtomicI64::new(0);
    let store = Options::new().clock(|| NOW.load(Ordering::Relaxed)).open(path)?;
    let (world, mut rng) = (store.scope("")?, fastrand::Rng::with_seed(1));
    store.write_as(&Intent::generated(), |tx| {
        (0..200).try_for_each(|x| tx.put_page(&world, [x, 0, 0], &[1; 4096]))
    })?;
    for commit in 0..edits / 50 {
        NOW.store(commit * HOUR / COMMITS_AN_HOUR, Ordering::Relaxed);
        let (actor, corner) = (commit % ACTORS, commit % 100 * 32);
        let edit = |index: i64| {
            ([corner + index % 32, index / 32, rng.i64(0..16)], 2 + (commit / 100 % 30_000) as u16)
        };
        store.write_as(&Intent::edit().actor(actor as u64), |tx| {
            tx.set_voxels(&world, (0..50).map(edit))
        })?;
    }
    store.close()?;
    Options::new().read_only().open(path)
}

pub fn run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (few, many) = (
        played(&folder.path().join("few"), 100_000)?,
        played(&folder.path().join("many"), 10_000_000)?,
    );
    let query = |store: &Store, hour: i64, round: usize| {
        let actor = round as i64 % ACTORS;
        let area = Area::new([2 * actor as i32, 0, 0], [2 * actor as i32 + 1, 0, 0]);
        let filter = HistoryFilter::new()
            .actor(actor as u64)
            .since(hour * HOUR)
            .until((hour + 1) * HOUR - 1)
            .area(&store.scope("")?, area);
        assert_eq!(store.snapshot()?.history(&filter).collect::<Result<Vec<_>>>()?.len(), 500);
        Ok(())
    };
    let [a, b] = medians(
        200,
        [&mut |round| query(&few, round as i64 % 2, round), &mut |round| {
            query(&many, round as i64, round)
        }],
    )?;
    println!(
        "  one actor, hour and box: {:.0} µs among 100,000 edits, {:.0} µs among 10 million",
        a * 1e6,
        b * 1e6
    );
    verdict("among many, over among few", b / a, ..=3.0);
    let journal = many
        .snapshot()?
        .table_usage()?
        .into_iter()
        .filter(|table| table.name.starts_with("journal"));
    verdict(
        "bytes of the file for each recorded edit",
        journal.map(|table| table.file_bytes).sum::<u64>() as f64 / 1e7,
        ..=40.0,
    );
    Ok(())
}
