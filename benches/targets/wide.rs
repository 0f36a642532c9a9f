//! Wide pages against the same pages narrow, and against zstd 3 on their `u16` arrays.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use chunkvault::internals::{decode_types, with_encoded_types};
use chunkvault::{Coord, Intent, Options, Page, Result, Store};

use crate::terrain::{Terrain, Voxels, spread};
use crate::{medians, verdict};

const PAGES_A_TURN: usize = 64;
const PAGES_A_SAVE: usize = 1000;
/// Columns along x and along z.
const SIDE: i32 = 33;

pub fn run() -> Result<()> {
    let terrain = Terrain::load()?;
    let pages = terrain.columns.iter().flatten().map(|(_, page)| spread(page));
    let pages: Vec<[u16; 4096]> = pages.collect();
    println!("  {} pages of {}", pages.len(), terrain.description());
    against_zstd(&pages)?;
    against_narrow(&terrain)
}

fn against_zstd(pages: &[[u16; 4096]]) -> Result<()> {
    let (mut compressor, mut decompressor) =
        (zstd::bulk::Compressor::new(3)?, zstd::bulk::Decompressor::new()?);
    let (mut bytes, mut seconds) = ([0; 2], [0.0; 4]);
    let (mut ours_out, mut theirs_out, mut packed) = ([0; 4096], [0; 8192], [0; 16_384]);
    for pages in pages.chunks(PAGES_A_TURN) {
        let raw: &[[u8; 8192]] = bytemuck::cast_slice(pages);
        let ours: Vec<Vec<u8>> =
            pages.iter().map(|page| with_encoded_types(page, <[u8]>::to_vec)).collect();
        let theirs: Vec<Vec<u8>> =
            raw.iter().map(|page| compressor.compress(page)).collect::<Result<_, _>>()?;
        for (encoded, page) in ours.iter().zip(pages) {
            decode_types(encoded, &mut ours_out)?;
            assert!(ours_out == *page, "a page does not survive its codec");
        }
        let turn = medians(
            3,
            [
                &mut |_| {
                    pages.iter().try_for_each(|page| {
                        with_encoded_types(page, |encoded| black_box(Ok(encoded)).map(drop))
                    })
                },
                &mut |_| {
                    ours.iter()
                        .try_for_each(|encoded| decode_types(encoded, black_box(&mut ours_out)))
                },
                &mut |_| {
                    Ok(raw.iter().try_for_each(|page| {
                        compressor.compress_to_buffer(page, &mut packed[..]).map(drop)
                    })?)
                },
                &mut |_| {
                    Ok(theirs.iter().try_for_each(|encoded| {
                        decompressor.decompress_to_buffer(encoded, &mut theirs_out[..]).map(drop)
                    })?)
                },
            ],
        )?;
        seconds.iter_mut().zip(turn).for_each(|(total, turn)| *total += turn);
        bytes = [bytes[0] + ours.concat().len(), bytes[1] + theirs.concat().len()];
    }
    let (bytes, micros) = (
        bytes.map(|all| all as f64 / pages.len() as f64),
        seconds.map(|all| all * 1e6 / pages.len() as f64),
    );
    for (index, name) in ["wide", "zstd 3"].into_iter().enumerate() {
        println!(
            "  {name:<7}{:>6.0} bytes, encode {:>6.2} µs, decode {:>6.2} µs",
            bytes[index],
            micros[2 * index],
            micros[2 * index + 1]
        );
    }
    verdict("bytes, over zstd's", bytes[0] / bytes[1], ..1.0);
    verdict("encoding, times as fast as zstd", micros[2] / micros[0], 3.0..);
    verdict("decoding, times as fast as zstd", micros[3] / micros[1], 5.0..);
    Ok(())
}

/// A square of columns around the origin, each starting at y = 0.
pub fn square(terrain: &Terrain, side: i32) -> Vec<(Coord, &Voxels)> {
    let places = (0..side * side).map(|index| [index / side - side / 2, index % side - side / 2]);
    let columns = places.zip(terrain.columns.iter().cycle());
    columns
        .flat_map(|([x, z], column)| (0..).zip(column).map(move |(y, (_, page))| ([x, y, z], page)))
        .collect()
}

fn save<T>(store: &Store, pages: &[(Coord, T)], page: impl Fn(&T) -> Page) -> Result<()> {
    let world = store.scope("")?;
    let commit = store.write_as(&Intent::generated(), |tx| {
        pages.iter().try_for_each(|(at, voxels)| tx.put_page(&world, *at, page(voxels)))
    });
    commit?.wait_durable()
}

fn load(store: &Store) -> Result<()> {
    store
        .snapshot()?
        .near(&store.scope("")?, [0; 3], SIDE as u32)
        .try_for_each(|chunk| chunk.map(drop))
}

fn seconds_to_load(path: &Path) -> Result<f64> {
    let store = Options::new().read_only().open(path)?;
    let started = Instant::now();
    load(&store).map(|()| started.elapsed().as_secs_f64())
}

/// Allocations are counted on this thread alone, so it does all the work.
fn bytes_once_loaded(path: &Path) -> Result<f64> {
    let (store, mut outcome) = (Options::new().read_only().worker_threads(0).open(path)?, Ok(()));
    let allocated = allocation_counter::measure(|| outcome = load(&store));
    outcome.map(|()| allocated.bytes_current as f64)
}

fn against_narrow(terrain: &Terrain) -> Result<()> {
    let (folder, narrow) = (tempfile::tempdir()?, square(terrain, SIDE));
    let narrow: Vec<_> = narrow.into_iter().map(|(at, page)| (at, *page)).collect();
    let wide: Vec<_> = narrow.iter().map(|(at, page)| (*at, spread(page))).collect();
    let paths = ["narrow", "wide"].map(|name| folder.path().join(name));
    let stores = [Store::open(&paths[0])?, Store::open(&paths[1])?];
    save(&stores[0], &narrow, |page| page.into())?;
    save(&stores[1], &wide, Page::from_types)?;
    let on_disk = |store: &Store| {
        let tables = store.snapshot()?.table_usage()?;
        Ok::<_, chunkvault::Error>(tables.iter().map(|table| table.file_bytes as f64).sum::<f64>())
    };
    verdict("bytes on disk, over narrow", on_disk(&stores[1])? / on_disk(&stores[0])?, ..=1.1);

    let some = |round: usize| {
        let first = round % (narrow.len() / PAGES_A_SAVE) * PAGES_A_SAVE;
        first..first + PAGES_A_SAVE
    };
    let saving = medians(
        41,
        [&mut |round| save(&stores[0], &narrow[some(round)], |page| page.into()), &mut |round| {
            save(&stores[1], &wide[some(round)], Page::from_types)
        }],
    )?;
    stores.into_iter().try_for_each(Store::close)?;
    let mut loads = [Vec::new(), Vec::new()];
    for _ in 0..21 {
        for (path, loads) in paths.iter().zip(&mut loads) {
            loads.push(seconds_to_load(path)?);
        }
    }
    let [narrow_load, wide_load] =
        loads.map(|mut loads| *loads.select_nth_unstable_by(10, f64::total_cmp).1);
    let memory = [bytes_once_loaded(&paths[0])?, bytes_once_loaded(&paths[1])?];
    println!(
        "  narrow: {:.2} µs and {:.0} bytes of memory to load a chunk, {:.1} ms to save 1,000",
        narrow_load * 1e6 / narrow.len() as f64,
        memory[0] / narrow.len() as f64,
        saving[0] * 1e3
    );
    verdict("bytes in memory, over narrow", memory[1] / memory[0], ..=1.1);
    verdict("time to load an area, over narrow", wide_load / narrow_load, ..=1.25);
    verdict("time to save until durable, over narrow", saving[1] / saving[0], ..=1.25);
    Ok(())
}
