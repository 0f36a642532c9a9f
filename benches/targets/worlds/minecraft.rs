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
                    Ok(anvil::import_whole(store, source, "", threads(), Run::Apply, &job)?
                        .unreadable_count)
                })
            },
        ],
    )
}

fn judge_imports(what: &str, [parse, unpack, import]: [f64; 3]) {
    verdict(&format!("{what}, over inflating and parsing with fastnbt"), import / parse, ..=1.5);
    verdict("the same, over inflating and unpacking with our own reader", import / unpack, ..=1.5);
}

/// Each world's regions many times side by side, which gives it the size of a small server's.
pub fn run_repeated() -> Result<()> {
    let mut sums = [0.0; 3];
    for name in ANVIL {
        let folder = tempfile::tempdir()?;
        let world = folder.path().join("world");
        for file in files_in(&worlds_folder().join("anvil").join(name)) {
            let part = world.join(file.parent().and_then(Path::file_name).unwrap());
            let place = file.file_name().unwrap().to_str().unwrap().split('.');
            let place: Vec<i32> = place.filter_map(|axis| axis.parse().ok()).collect();
            std::fs::create_dir_all(&part)?;
            for copy in 0..COPIES {
                std::fs::copy(
                    &file,
                    part.join(format!("r.{}.{}.mca", place[0] + 8 * copy, place[1])),
                )?;
            }
        }
        let own @ [parse, unpack, import] = imports(&world, folder.path())?;
        println!(
            "  {name}, {COPIES} times: import {:.0} ms, {:.2} and {:.2}",
            import * 1e3,
            import / parse,
            import / unpack
        );
        sums.iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
    }
    judge_imports(&format!("a whole import of {COPIES} times as much"), sums);
    Ok(())
}

pub fn run() -> Result<()> {
    let (mut sums, job) = ([0.0; 10], Job::new());
    for name in ANVIL {
        let (source, folder) = (worlds_folder().join("anvil").join(name), tempfile::tempdir()?);
        let store = |round: usize| folder.path().join(format!("{round}.vault"));
        let [parse, unpack, import] = imports(&source, folder.path())?;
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
    judge_imports("a whole import", [parse, unpack, import]);
    verdict("an export, over deflating", export / deflate, ..=1.5);
    verdict("bytes after a dense compact, over the source's", dense / bytes, ..=0.7);
    verdict("count, over a scan that only decodes", count / scan, ..=3.0);
    verdict("find, over that scan", find / scan, ..=3.0);
    Ok(())
}
