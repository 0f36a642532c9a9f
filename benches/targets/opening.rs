//! Opening with the defaults, up to a first durable commit, in a world and in one ten times as large.

use std::path::Path;
use std::time::Instant;

use chunkvault::{Intent, Page, Result, Store};

use crate::terrain::Terrain;
use crate::verdict;

const CHUNKS: usize = 300_000;
const ROUNDS: u16 = 9;

pub fn run() -> Result<()> {
    let (folder, terrain) = (tempfile::tempdir()?, Terrain::load()?);
    let paths = ["usual", "large"].map(|name| folder.path().join(name));
    make_world(&paths[0], &terrain, CHUNKS)?;
    make_world(&paths[1], &terrain, 10 * CHUNKS)?;
    let mut times = [const { Vec::new() }; 2];
    for round in 0..ROUNDS {
        for (path, times) in paths.iter().zip(&mut times) {
            let started = Instant::now();
            let store = Store::open(path)?;
            let world = store.scope("")?;
            store
                .write(|tx| tx.set_voxel(&world, [16 * i64::from(round), 0, 0], round))?
                .wait_durable()?;
            times.push(started.elapsed());
            store.close()?;
        }
    }
    let [usual, large] =
        times.map(|mut times| times.select_nth_unstable(usize::from(ROUNDS) / 2).1.as_secs_f64());
    println!(
        "  {CHUNKS} chunks of {}: {:.1} ms; ten times as many: {:.1} ms",
        terrain.description(),
        usual * 1e3,
        large * 1e3
    );
    verdict("ten times the world, over the usual one", large / usual, ..=2.0);
    Ok(())
}

fn make_world(path: &Path, terrain: &Terrain, count: usize) -> Result<()> {
    let pack = |column: &Vec<_>| {
        Vec::from_iter(column.iter().map(|(y, page)| (*y, Page::new(page).packed())))
    };
    let columns: Vec<Vec<(i32, Page)>> = terrain.columns.iter().map(pack).collect();
    let placed = (0..).zip(columns.iter().cycle()).flat_map(|(index, column)| {
        column.iter().map(move |(y, page)| ([index % 128, *y, index / 128], page))
    });
    let store = Store::open(path)?;
    let world = store.scope("")?;
    for some in Vec::from_iter(placed.take(count)).chunks(2000) {
        store.write_as(&Intent::imported(), |tx| {
            some.iter().try_for_each(|(at, page)| tx.put_page(&world, *at, *page))
        })?;
    }
    store.close()
}
