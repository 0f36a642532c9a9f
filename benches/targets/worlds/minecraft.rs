//! Minecraft worlds in and out, and `count` and `find` against a scan.

#[allow(dead_code, reason = "the command uses the rest")]
#[path = "../../../src/bin/chunkvault/census.rs"]
mod census;

use std::hint::black_box;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use chunkvault::{Area, Job, Options, Result, Run, anvil, internals};
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;

use super::{COPIES, ROUNDS, dense_bytes, in_parallel, into_store, threads};
use crate::terrain::worlds_folder;
use crate::{medians, verdict};

/// Those above a megabyte whose chunks are deflated, as the game's are by default.
const ANVIL: [&str; 6] = [
    "gomc-1.18.1",
    "minestom-1.21.11",
    "chunker-1.20.5-built",
    "prismarine-1.16",
    "prismarine-1.13.2",
    "prismarine-1.8.9",
];

fn files_in(world: &Path) -> Vec<PathBuf> {
    let folders = ["region", "entities"].into_iter().flat_map(|name| world.join(name).read_dir());
    folders.flatten().flatten().map(|file| file.path()).collect()
}

/// Each with its slot.
fn chunks_in(file: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let number = |at: usize| u32::from_be_bytes(file[at..at + 4].try_into().unwrap()) as usize;
    let starts = (0..1024).map(move |slot| (slot, (number(4 * slot) >> 8) * 4096));
    let used = starts.filter(|&(_, start)| start > 0);
    used.map(move |(slot, start)| (slot, &file[start + 5..start + 4 + number(start)]))
}

fn deflated_chunks(world: &Path) -> Result<Vec<Vec<u8>>> {
    let mut chunks = Vec::new();
    for file in files_in(world) {
        chunks.extend(chunks_in(&std::fs::read(file)?).map(|(_, chunk)| chunk.to_vec()));
    }
    Ok(chunks)
}

fn deflate(nbt: &[u8]) -> Vec<u8> {
    let mut out = ZlibEncoder::new(Vec::with_capacity(nbt.len() / 4), Default::default());
    out.write_all(nbt).and_then(|()| out.finish()).unwrap()
}

fn inflate(deflated: &[u8]) -> Vec<u8> {
    let mut nbt = Vec::with_capacity(1 << 16);
    ZlibDecoder::new(deflated).read_to_end(&mut nbt).unwrap();
    nbt
}

/// The seconds of a scan, a count and a search for `block`.
fn searches(store: &Path, block: &str) -> Result<[f64; 3]> {
    let (store, job) = (Options::new().read_only().open(store)?, Job::new());
    let (snapshot, world) = (store.snapshot()?, store.scope("")?);
    let palette = snapshot.palette(&world)?.into_iter();
    let kinds = palette.filter(|(_, info)| info.name.starts_with(block));
    let wanted = census::Wanted::new(&Vec::from_iter(kinds.map(|(kind, _)| kind)));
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

/// The seconds of parsing with fastnbt, of unpacking with our own reader, and of an import. The
/// stores stay in `folder`.
fn imports(source: &Path, folder: &Path) -> Result<[f64; 3]> {
    let (store, job) = (|round: usize| folder.join(format!("{round}.vault")), Job::new());
    medians(
        ROUNDS,
        [
            &mut |_| {
                let parse = |chunk: &Vec<u8>| {
                    drop(black_box(fastnbt::from_bytes::<fastnbt::Value>(&inflate(chunk)).unwrap()))
                };
                deflated_chunks(source).map(|chunks| in_parallel(&chunks, parse))
            },
            &mut |_| {
                let unpack = |chunk: &Vec<u8>| internals::read_column(&inflate(chunk)).unwrap();
                deflated_chunks(source).map(|chunks| in_parallel(&chunks, unpack))
            },
            &mut |round| {
                into_store(&store(round), |store| {
                    Ok(anvil::import(store, source, &Default::default(), Run::Apply, &job)?
                        .unreadable_count)
                })
            },
        ],
    )
}

/// The seconds of deflating, and of an export of the first store in `folder`.
fn exports(source: &Path, folder: &Path) -> Result<[f64; 2]> {
    let plain: Vec<_> = deflated_chunks(source)?.iter().map(|chunk| inflate(chunk)).collect();
    medians(
        ROUNDS,
        [
            &mut |_| {
                in_parallel(&plain, |nbt| drop(black_box(deflate(nbt))));
                Ok(())
            },
            &mut |round| {
                let store = Options::new().read_only().open(folder.join("0.vault"))?;
                let (world, out) = (store.scope("")?, folder.join(round.to_string()));
                let done =
                    anvil::export(&store.snapshot()?, &world, out, None, threads(), &Job::new())?;
                assert_eq!(done.edited_columns, 0, "such a column has less to write");
                Ok(())
            },
        ],
    )
}

/// Times one world in and out, and adds that to the sums.
fn measure(name: &str, source: &Path, folder: &Path, sums: &mut [f64; 5]) -> Result<()> {
    let ([parse, unpack, import], [deflate, export]) =
        (imports(source, folder)?, exports(source, folder)?);
    println!(
        "  {name}: import {:.0} ms, {:.2} and {:.2}; export {:.0} ms, {:.2}",
        import * 1e3,
        import / parse,
        import / unpack,
        export * 1e3,
        export / deflate
    );
    sums.iter_mut()
        .zip([parse, unpack, import, deflate, export])
        .for_each(|(sum, own)| *sum += own);
    Ok(())
}

fn judge([parse, unpack, import, deflate, export]: [f64; 5]) {
    verdict("a whole import, over inflating and parsing with fastnbt", import / parse, ..=1.5);
    verdict("the same, over inflating and unpacking with our own reader", import / unpack, ..=1.5);
    verdict("an export, over deflating", export / deflate, ..=1.5);
}

/// A region file whose chunks say that they lie so many regions further along x.
fn moved(file: &[u8], regions: i32) -> Vec<u8> {
    let mut out = file[..8192].to_vec();
    for (slot, chunk) in chunks_in(file) {
        let mut nbt = inflate(chunk);
        for field in [&b"\x03\0\x04xPos"[..], b"\x0b\0\x08Position\0\0\0\x02"] {
            if let Some(at) = nbt.windows(field.len()).position(|bytes| bytes == field) {
                let x: &mut [u8; 4] = nbt[at + field.len()..].first_chunk_mut().unwrap();
                *x = (i32::from_be_bytes(*x) + 32 * regions).to_be_bytes();
            }
        }
        let (chunk, sector) = (deflate(&nbt), out.len() / 4096);
        out.extend([&(chunk.len() as u32 + 1).to_be_bytes()[..], &[2], &chunk].concat());
        out.resize(out.len().next_multiple_of(4096), 0);
        let location = (sector << 8 | (out.len() / 4096 - sector)) as u32;
        out[4 * slot..][..4].copy_from_slice(&location.to_be_bytes());
    }
    out
}

/// Each world's regions many times side by side, which gives it the size of a small server's.
pub fn run_repeated() -> Result<()> {
    let mut sums = [0.0; 5];
    for name in ANVIL {
        let folder = tempfile::tempdir()?;
        let world = folder.path().join("world");
        for file in files_in(&worlds_folder().join("anvil").join(name)) {
            let part = world.join(file.parent().and_then(Path::file_name).unwrap());
            let place = file.file_name().unwrap().to_str().unwrap().split('.');
            let place: Vec<i32> = place.filter_map(|axis| axis.parse().ok()).collect();
            let region = std::fs::read(&file)?;
            std::fs::create_dir_all(&part)?;
            for shift in (0..COPIES).map(|copy| 8 * copy) {
                let name = format!("r.{}.{}.mca", place[0] + shift, place[1]);
                std::fs::write(part.join(name), moved(&region, shift))?;
            }
        }
        measure(&format!("{name}, {COPIES} times"), &world, folder.path(), &mut sums)?;
    }
    judge(sums);
    Ok(())
}

pub fn run() -> Result<()> {
    let (mut times, mut sums, mut worst) = ([0.0; 5], [0.0; 5], 0.0_f64);
    for name in ANVIL {
        let (source, folder) = (worlds_folder().join("anvil").join(name), tempfile::tempdir()?);
        measure(name, &source, folder.path(), &mut times)?;
        let store = folder.path().join("0.vault");
        let ore = if name.ends_with("1.8.9") { "56:" } else { "minecraft:diamond_ore" };
        let [scan, count, find] = searches(&store, ore)?;
        let sizes = files_in(&source).into_iter().flat_map(|file| file.metadata());
        let (bytes, dense) =
            (sizes.map(|file| file.len()).sum::<u64>() as f64, dense_bytes(&store)?);
        println!(
            "    bytes {:.2}; count {:.2}, find {:.2}",
            dense / bytes,
            count / scan,
            find / scan
        );
        sums.iter_mut().zip([bytes, dense, scan, count, find]).for_each(|(sum, own)| *sum += own);
        worst = worst.max(dense / bytes);
    }
    let [bytes, dense, scan, count, find] = sums;
    judge(times);
    verdict("bytes after a dense compact, over the source's", dense / bytes, ..=0.7);
    verdict("the same for the worst world", worst, ..=0.7);
    verdict("count, over a scan that only decodes", count / scan, ..=3.0);
    verdict("find, over that scan", find / scan, ..=3.0);
    Ok(())
}
