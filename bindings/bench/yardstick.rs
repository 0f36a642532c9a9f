//! Rust's time for what the other programs here do. Usage: yardstick make|small|large STORE

use std::hint::black_box;
use std::time::Instant;

use chunkvault::{Brush, Intent, Result, Store, VoxelBox};

/// Hills of stone with ores in them, as wide pages, in a cube of 16³ chunks.
fn make(store: &Store) -> Result<()> {
    let (world, cube) = (store.scope("")?, VoxelBox::new([0; 3], [255; 3]));
    let type_at = |index: usize| {
        let [x, y, z] = [index % 256, index / 256 % 256, index / 65_536].map(|axis| axis as f32);
        let ore = (index as u32).wrapping_mul(2_654_435_761) >> 24;
        match y < 200.0 + 20.0 * (x / 19.0).sin() * (z / 23.0).cos() {
            true if ore < 8 => 3000 + ore as u16,
            true => 700,
            false => 0,
        }
    };
    let types: Vec<_> = (0..cube.volume()).map(type_at).collect();
    let leave = chunkvault::Leave::Nothing;
    store.write_as(&Intent::generated(), |tx| tx.write_box(&world, cube, &types, leave)).map(drop)
}

/// Prints the median nanoseconds of one call, over batches.
fn time(
    name: &str,
    batches: i64,
    calls: i64,
    mut call: impl FnMut(i64) -> Result<()>,
) -> Result<()> {
    let mut times = Vec::new();
    for batch in 0..batches {
        let started = Instant::now();
        (batch * calls..(batch + 1) * calls).try_for_each(&mut call)?;
        times.push(started.elapsed().as_nanos() / calls as u128);
    }
    times.sort_unstable();
    println!("{name} {}", times[times.len() / 2]);
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    let store = Store::open(&arguments[2])?;
    let world = store.scope("")?;
    match arguments[1].as_str() {
        "make" => make(&store)?,
        "large" => {
            let (cube, mut kept) = (VoxelBox::new([0; 3], [255; 3]), vec![0; 1 << 24]);
            time("read-256", 21, 1, |_| {
                store.read_box(&world, cube, black_box(&mut kept)).map(drop)
            })?;
            time("read-256-new", 21, 1, |_| {
                store.read_box(&world, cube, black_box(&mut vec![0; 1 << 24])).map(drop)
            })?;
        }
        _ => {
            let mut types = [0; 18 * 18 * 18];
            time("read-18", 2001, 64, |call| {
                let at =
                    [call % 8 + 1, call / 8 % 8 + 1, call / 64 % 8 + 1].map(|axis| axis as i32);
                store
                    .read_box(&world, VoxelBox::of_chunk(at).grown(1), black_box(&mut types))
                    .map(drop)
            })?;
            time("brush", 1001, 1, |call| {
                let centre = [call % 6, call / 6 % 6, call / 36 % 6].map(|axis| 20 + 23 * axis);
                store
                    .write(|tx| tx.fill(&world, Brush::sphere(centre, 12), 1000 + call as u16))
                    .map(drop)
            })?;
        }
    }
    store.close()
}
