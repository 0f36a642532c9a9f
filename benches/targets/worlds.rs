//! Real worlds in and out, against the least that any program must do with them; and `count` and
//! `find` against a scan.

#[allow(dead_code, reason = "the command uses the rest")]
#[path = "../../src/bin/chunkvault/census.rs"]
mod census;

use std::hint::black_box;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use chunkvault::maintenance::{Packing, compact};
use chunkvault::{Area, Job, Options, Result, Run, Store, anvil, internals, luanti};
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;

use crate::terrain::worlds_folder;
use crate::{medians, verdict};

pub const CHILD_FLAG: &str = "--worlds-child";
/// Those above a megabyte whose chunks are deflated, as the game's are by default.
const ANVIL: [&str; 6] = [
    "gomc-1.18.1",
    "minestom-1.21.11",
    "chunker-1.20.5-built",
    "prismarine-1.16",
    "prismarine-1.13.2",
    "prismarine-1.8.9",
];
const ROUNDS: usize = 5;

fn threads() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8))
}

fn in_parallel<T: Sync>(items: &[T], work: impl Fn(&T) + Sync) {
    let next = AtomicUsize::new(0);
    let take =
        || std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed))).for_each(&work);
    std::thread::scope(|scope| (0..threads()).for_each(|_| _ = scope.spawn(take)));
}

fn files_in(world: &Path) -> Vec<PathBuf> {
    let folders = ["region", "entities"].into_iter().flat_map(|name| world.join(name).read_dir());
    folders.flatten().flatten().map(|file| file.path()).collect()
}

fn deflated_chunks(world: &Path) -> Result<Vec<Vec<u8>>> {
    let mut chunks = Vec::new();
    for file in files_in(world) {
        let file = std::fs::read(file)?;
        let number = |at: usize| u32::from_be_bytes(file[at..at + 4].try_into().unwrap()) as usize;
        let starts =
            (0..1024).map(|slot| (number(4 * slot) >> 8) * 4096).filter(|&start| start > 0);
        chunks.extend(starts.map(|start| file[start + 5..start + 4 + number(start)].to_vec()));
    }
    Ok(chunks)
}

fn inflate(deflated: &[u8]) -> Vec<u8> {
    let mut nbt = Vec::with_capacity(1 << 16);
    ZlibDecoder::new(deflated).read_to_end(&mut nbt).unwrap();
    nbt
}

/// From making the store until it is closed, with all of it on the disk.
fn into_store(path: &Path, import: impl FnOnce(&Store) -> Result<u64>) -> Result<()> {
    let store = Store::open(path)?;
    assert_eq!(import(&store)?, 0, "some of the world was not read");
    store.close()
}

fn dense_bytes(store: &Path) -> Result<f64> {
    Ok(compact(store, Packing::Dense, &Options::new(), &Job::new())?.file_bytes as f64)
}

/// The seconds of a scan, a count and a search for `block`.
fn searches(store: &Path, block: &str) -> Result<[f64; 3]> {
    let (store, job) = (Options::new().read_only().open(store)?, Job::new());
    let (snapshot, world) = (store.snapshot()?, store.scope("")?);
    let palette = snapshot.palette(&world)?.into_iter();
    let kinds = palette.filter(|(_, info)| info.name.starts_with(block));
    let wanted = census::Wanted::new(&Vec::from_iter(kinds.map(|(kind, _)| kind.cast_unsigned())));
    medians(
        21,
        [
            &mut |_| {
                let visit = |_: &mut (), chunk: &_| Ok(_ = black_box(chunk));
                snapshot.scan(&world, Area::ALL, visit).map(drop)
            },
            &mut |_| census::count(&snapshot, &world, Area::ALL.into(), &job).map(drop),
            &mut |_| census::find(&snapshot, &world, Area::ALL.into(), &wanted, &job).map(drop),
        ],
    )
}

fn minecraft() -> Result<()> {
    let (mut sums, job) = ([0.0; 10], Job::new());
    for name in ANVIL {
        let (source, folder) = (worlds_folder().join("anvil").join(name), tempfile::tempdir()?);
        let store = |round: usize| folder.path().join(format!("{round}.vault"));
        let [parse, unpack, import] = medians(
            ROUNDS,
            [
                &mut |_| {
                    let parse = |chunk: &Vec<u8>| {
                        drop(black_box(
                            fastnbt::from_bytes::<fastnbt::Value>(&inflate(chunk)).unwrap(),
                        ))
                    };
                    deflated_chunks(&source).map(|chunks| in_parallel(&chunks, parse))
                },
                &mut |_| {
                    let unpack = |chunk: &Vec<u8>| internals::read_column(&inflate(chunk)).unwrap();
                    deflated_chunks(&source).map(|chunks| in_parallel(&chunks, unpack))
                },
                &mut |round| {
                    into_store(&store(round), |store| {
                        Ok(anvil::import_whole(store, &source, "", threads(), Run::Apply, &job)?
                            .unreadable_count)
                    })
                },
            ],
        )?;
        let plain: Vec<_> = deflated_chunks(&source)?.iter().map(|chunk| inflate(chunk)).collect();
        let [deflate, export] = medians(
            ROUNDS,
            [
                &mut |_| {
                    in_parallel(&plain, |nbt| {
                        let mut out =
                            ZlibEncoder::new(Vec::with_capacity(nbt.len() / 4), Default::default());
                        black_box(out.write_all(nbt).and_then(|()| out.finish()).unwrap());
                    });
                    Ok(())
                },
                &mut |round| {
                    let (store, out) = (
                        Options::new().read_only().open(store(0))?,
                        folder.path().join(round.to_string()),
                    );
                    anvil::export(&store.snapshot()?, &store.scope("")?, out, None, threads(), &job)
                        .map(drop)
                },
            ],
        )?;
        let [scan, count, find] = searches(
            &store(0),
            if name.ends_with("1.8.9") { "56:" } else { "minecraft:diamond_ore" },
        )?;
        let bytes = files_in(&source)
            .iter()
            .flat_map(|file| file.metadata())
            .map(|file| file.len())
            .sum::<u64>();
        let own = [
            parse,
            unpack,
            import,
            deflate,
            export,
            bytes as f64,
            dense_bytes(&store(0))?,
            scan,
            count,
            find,
        ];
        println!(
            "  {name}: import {:.0} ms, {:.2} and {:.2}; export {:.0} ms, {:.2}; bytes {:.2}; count {:.2}, find {:.2}",
            import * 1e3,
            import / parse,
            import / unpack,
            export * 1e3,
            export / deflate,
            own[6] / own[5],
            count / scan,
            find / scan
        );
        sums.iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
    }
    let [parse, unpack, import, deflate, export, bytes, dense, scan, count, find] = sums;
    verdict("a whole import, over inflating and parsing with fastnbt", import / parse, ..=1.5);
    verdict("the same, over inflating and unpacking with our own reader", import / unpack, ..=1.5);
    verdict("an export, over deflating", export / deflate, ..=1.5);
    verdict("bytes after a dense compact, over the source's", dense / bytes, ..=0.7);
    verdict("count, over a scan that only decodes", count / scan, ..=3.0);
    verdict("find, over that scan", find / scan, ..=3.0);
    Ok(())
}

fn luanti_world(name: &str, source: &Path, folder: &Path) -> Result<PathBuf> {
    let (map, job) = (source.join("map.sqlite"), Job::new());
    let store = |round: usize| folder.join(format!("{name} {round}.vault"));
    let [parse, import] = medians(
        ROUNDS,
        [
            &mut |_| {
                let map = rusqlite::Connection::open_with_flags(
                    &map,
                    rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY,
                )
                .unwrap();
                let mut query = map.prepare("SELECT data FROM blocks").unwrap();
                let blocks: Vec<Vec<u8>> =
                    query.query_map([], |row| row.get(0)).unwrap().flatten().collect();
                in_parallel(&blocks, |block| internals::read_luanti_block(block).unwrap());
                Ok(())
            },
            &mut |round| {
                into_store(&store(round), |store| {
                    Ok(luanti::import(store, source, "", threads(), Run::Apply, &job)?
                        .unreadable_count)
                })
            },
        ],
    )?;
    println!("  Luanti, {name}: import {:.0} ms", import * 1e3);
    verdict("its import, over inflating and parsing", import / parse, ..=1.5);
    verdict(
        "its bytes after a dense compact, over the source's",
        dense_bytes(&store(0))? / map.metadata()?.len() as f64,
        ..=0.7,
    );
    Ok(store(1))
}

/// Imports and exports a world of so many copies of one region file, and prints the peak in MiB.
pub fn child(regions: usize) -> Result<()> {
    let (folder, job) = (tempfile::tempdir()?, Job::new());
    let (original, world) =
        (worlds_folder().join("anvil/gomc-1.18.1/region/r.0.0.mca"), folder.path().join("region"));
    std::fs::create_dir(&world)?;
    for index in 0..regions {
        std::fs::copy(&original, world.join(format!("r.{}.{}.mca", index % 16, index / 16)))?;
    }
    let store = Options::new().memory_budget(16 << 20).open(folder.path().join("world"))?;
    anvil::import_whole(&store, &world, "", threads(), Run::Apply, &job)?;
    anvil::export(
        &store.snapshot()?,
        &store.scope("")?,
        folder.path().join("out"),
        None,
        threads(),
        &job,
    )?;
    println!("{}", crate::growth::peak_mib()?);
    Ok(())
}

fn memory() -> Result<()> {
    let peak = |regions: &str| {
        let ran = Command::new(std::env::current_exe()?).args([CHILD_FLAG, regions]).output()?;
        let peak = String::from_utf8_lossy(&ran.stdout).trim().parse::<f64>();
        Ok::<_, chunkvault::Error>(peak.unwrap_or_else(|_| panic!("{ran:?}")))
    };
    let (small, large) = (peak("20")?, peak("200")?);
    println!(
        "  in and out with a budget of 16 MiB: {small:.0} MiB at the peak for 20 regions, {large:.0} for 200"
    );
    verdict("the peak at ten times the size", large / small, ..=1.5);
    Ok(())
}

pub fn run() -> Result<()> {
    println!("  on {} threads", threads());
    minecraft()?;
    let folder = tempfile::tempdir()?;
    let store = Store::open(luanti_world(
        "version 28",
        &worlds_folder().join("luanti/mapserver-v28"),
        folder.path(),
    )?)?;
    let newer = folder.path().join("newer");
    luanti::export(&store.snapshot()?, &store.scope("")?, &newer, threads(), &Job::new())?;
    luanti_world("the same as version 29", &newer, folder.path())?;
    memory()
}
