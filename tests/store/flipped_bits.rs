//! One bit of a store is flipped, and everything is read, verified and salvaged.

use std::collections::BTreeMap;
use std::path::Path;

use chunkvault::maintenance::{self, Damage};
use chunkvault::{
    Area, Brush, ChannelKind, ChunkUpdate, Coord, Element, Intent, Job, Lod, Options, Page, Record,
    Result, Run, Store, Transaction, Voxel, anvil, json,
};

use crate::support::*;

/// The first byte of redb's two kinds of file page.
const LEAF: u8 = 1;
const BRANCH: u8 = 2;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Item {
    Chunk(Coord),
    Record(String),
}

/// What `get` or `record` would print, and a chunk's channels.
fn get(store: &Store, item: &Item) -> Result<Vec<u8>> {
    let (snapshot, world, mut out) = (store.snapshot()?, store.scope("")?, Vec::new());
    match item {
        Item::Chunk(at) => snapshot.chunk(&world, *at)?.map(|chunk| {
            json::write_chunk(&mut out, &snapshot, &world, &chunk)?;
            // By their order, since a salvage may have to give one a new name.
            for info in snapshot.channels(&world)? {
                let page =
                    snapshot.channel_page(&snapshot.channel::<u16>(&world, &info.name)?, *at)?;
                out.extend(page.iter().flat_map(|page| page.map(u16::to_le_bytes)).flatten());
            }
            Ok(())
        }),
        Item::Record(key) => {
            snapshot.record(key)?.map(|record| json::write_record(&mut out, &record))
        }
    }
    .transpose()?;
    Ok(out)
}

fn export(store: &Store) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    json::export_store(&mut out, &store.snapshot()?, None, json::Detail::All, &Job::new())
        .map(|_| out)
}

fn open(path: &Path) -> Result<Store> {
    Options::new().scratch().worker_threads(0).open(path)
}

/// Adds edits, wide pages, channels, state, LODs, records and history to some terrain.
fn play_on(store: &Store, area: Area) -> Result<()> {
    let world = store.scope("")?;
    for (number, at) in cells(area).step_by(9).enumerate() {
        let mut mob = Record::new(format!("mob:{number}"), "Mob");
        mob.place = world.place(at)?;
        mob.list_mut("items").push(Element::new("bone"));
        store
            .write_as(&Intent::edit().actor(7), |tx| {
                (0..8).try_for_each(|x| {
                    tx.set_override(&world, at, [x, 1, 2], Voxel::with_state(x as u16, "sign"))
                })?;
                let centre = at.map(|axis| i64::from(axis) * 16 + 8);
                tx.fill(&world, Brush::sphere(centre, 5), 300 + number as u16)?;
                for (name, kind) in
                    [("distance", ChannelKind::Authored), ("light", ChannelKind::Derived)]
                {
                    let channel = tx.declare_channel(&world, name, kind, 0_u16)?;
                    tx.fill(&channel, Brush::sphere(centre, 7), 900)?;
                }
                tx.set_chunk_state(&world, at, Some(b"plains"))?;
                tx.set_lod(&world, at, &Lod::new(1, 0, [7; 64])).and_then(|()| tx.save_record(&mob))
            })?
            .wait_durable()?;
    }
    Ok(())
}

struct Sound {
    file: Vec<u8>,
    export: Vec<u8>,
    items: BTreeMap<Item, Vec<u8>>,
    rows: Vec<chunkvault::internals::Row>,
}

/// The findings for one flip. Those that begin with `!` break a promise.
fn examine(sound: &Sound, folder: &Folder) -> Vec<&'static str> {
    let (path, job) = (folder.file("flipped"), Job::new());
    let store = open(&path);
    let is_right =
        |answer: Result<Vec<u8>>, right: &Vec<u8>| answer.ok().map(|answer| answer == *right);
    let exported = is_right(store.clone().and_then(|store| export(&store)), &sound.export);
    let read = |(item, right)| is_right(store.clone().and_then(|store| get(&store, item)), right);
    let got: Vec<Option<bool>> = sound.items.iter().map(read).collect();
    let is_changed = exported != Some(true)
        || got.contains(&None)
        || chunkvault::internals::read_rows(&path).ok().as_ref() != Some(&sound.rows);
    let is_found = maintenance::verify_file(&path, &Options::new(), &job)
        .map_or(true, |found| found.damage_count > 0);
    let mut findings = vec![if is_changed { "changed a row or a read" } else { "changed nothing" }];
    findings.extend((exported == Some(false)).then_some("! export is wrong"));
    findings.extend(got.contains(&Some(false)).then_some("! get is wrong"));
    findings.extend((is_changed && !is_found).then_some("! verify missed it"));
    if !is_changed && !is_found {
        return findings;
    }

    std::fs::remove_file(folder.file("saved")).ok();
    let Ok(report) = maintenance::salvage(&path, folder.file("saved"), None, &Options::new(), &job)
    else {
        findings.push(if got.contains(&Some(true)) {
            "! salvage refused a readable file"
        } else {
            "salvage refused a file that does not open"
        });
        return findings;
    };
    let saved = open(&folder.file("saved")).unwrap();
    let is_sound = maintenance::verify(&saved, &job).unwrap().damage_count == 0;
    findings.extend((!is_sound).then_some("! the salvaged store is not sound"));
    let lost: Vec<_> = sound
        .items
        .iter()
        .zip(got)
        .filter(|((item, right), _)| get(&saved, item).ok().as_ref() != Some(right))
        .collect();
    let names = |damage: &Damage, item: &Item| match item {
        Item::Chunk(at) => damage.at == Some(*at),
        Item::Record(key) => damage.record_key.as_ref() == Some(key),
    };
    findings.extend(
        lost.iter()
            .any(|(_, got)| *got == Some(true))
            .then_some("! salvage dropped what could be read"),
    );
    if let Some(((item, _), _)) =
        lost.iter().find(|((item, _), _)| !report.lost.iter().any(|damage| names(damage, item)))
    {
        println!("{item:?} is not among {:?}", report.lost);
        findings.push("! salvage did not list a loss");
    }
    findings.push(match lost.len() {
        0 => "salvage kept every chunk and record",
        1 => "salvage lost one",
        _ => "salvage lost several",
    });
    findings
}

/// The file is as a server leaves it, with earlier states of its pages in the free space.
fn flip_bits(flips: u64, area: Area, fill: impl FnOnce(&Store) -> Result<()>) -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("sound"))?;
    fill(&store).and_then(|()| play_on(&store, area))?;
    store.close()?;
    let copy = open(&folder.file("sound"))?;
    let chunks = all(copy.snapshot()?.heads(&copy.scope("")?, Area::ALL))
        .into_iter()
        .map(|(at, _)| Item::Chunk(at));
    let items = chunks.chain(
        all(copy.snapshot()?.all_records()).into_iter().map(|record| Item::Record(record.key)),
    );
    let sound = Sound {
        file: folder.read("sound"),
        export: export(&copy)?,
        items: items.map(|item| (item.clone(), get(&copy, &item).unwrap())).collect(),
        rows: chunkvault::internals::read_rows(&folder.file("sound"))?,
    };
    let (mut rng, mut tally) =
        (fastrand::Rng::with_seed(size_from_env("CHUNKVAULT_SEED", 0)), BTreeMap::<_, u64>::new());
    let within_bytes = size_from_env("CHUNKVAULT_FLIP_WITHIN", 4096) as usize;
    // A flip in space that was never written would show nothing.
    let written: Vec<usize> = (0..sound.file.len() / 4096)
        .filter(|page| sound.file[page * 4096..][..4096] != [0; 4096])
        .collect();
    for _ in 0..flips {
        let (mut file, bit) = (
            sound.file.clone(),
            rng.choice(&written).unwrap() * 4096 * 8 + rng.usize(..within_bytes * 8),
        );
        let is_branch = file[bit / 8 / 4096 * 4096] == BRANCH;
        file[bit / 8] ^= 1 << (bit % 8);
        folder.write("flipped", file);
        let mut findings = Vec::new();
        let allocated = allocation_counter::measure(|| findings = examine(&sound, &folder));
        findings.extend((allocated.bytes_max > 256 << 20).then_some("! a huge allocation"));
        for finding in findings {
            // What docs/durability.md says only the full check can find, which must still find it.
            let finding = match finding {
                "! get is wrong" if is_branch => "a damaged pointer misled get",
                "! export is wrong" if is_branch => "a damaged pointer misled export",
                "! a huge allocation" if is_branch => "a damaged pointer claimed a huge page",
                other => other,
            };
            *tally.entry(finding).or_default() += 1;
            if finding.starts_with('!') {
                println!(
                    "byte {} of page {}, bit {}: {finding}",
                    bit / 8 % 4096,
                    bit / 8 / 4096,
                    bit % 8
                );
            }
        }
    }
    println!(
        "{flips} flips in {} bytes with {} chunks and records: {tally:#?}",
        sound.file.len(),
        sound.items.len()
    );
    assert!(
        tally.keys().all(|finding| !finding.starts_with('!'))
            && tally["changed a row or a read"] > 0
    );
    Ok(())
}

#[test]
fn a_flipped_bit_never_gives_a_wrong_answer() -> Result<()> {
    let area = Area::new([0; 3], [3; 3]);
    flip_bits(80, area, |store| store.scope("").map(|world| generate(store, &world, area)))
}

#[test]
#[ignore = "needs CHUNKVAULT_WORLDS"]
fn a_flipped_bit_in_real_terrain_never_gives_a_wrong_answer() -> Result<()> {
    let ((real, from), area) = (in_memory(), Area::new([0, -4, 0], [3, 4, 3]));
    anvil::import(
        &real,
        worlds().join("anvil/gomc-1.18.1/region/r.0.0.mca"),
        &Default::default(),
        Run::Apply,
        &Job::new(),
    )?;
    flip_bits(size_from_env("CHUNKVAULT_FLIPS", 60), area, |store| {
        // Without the import's channels, since the test declares its own.
        let (real, world) = (real.snapshot()?, store.scope("")?);
        let copy = |tx: &mut Transaction<'_>| {
            for chunk in all(real.chunks(&from, area)) {
                let Some(types) = chunk.types() else { continue };
                let overrides =
                    chunk.overrides().map(|(position, entry)| (position, entry.clone()));
                let update = ChunkUpdate::new()
                    .page(Page::from_types(&types.to_array()))
                    .overrides(overrides);
                tx.update_chunk(&world, chunk.at(), update)?;
            }
            real.records_in_area(&from, area)
                .try_for_each(|record| tx.import_record(&record?).map(drop))
        };
        store.write_as(&Intent::imported(), copy).map(drop)
    })
}

#[test]
fn a_file_page_that_claims_to_have_no_rows_does_not_hide_its_chunks() -> Result<()> {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(1));
    let store = Store::open(folder.file("sound"))?;
    let world = store.scope("")?;
    let mut noise = || [(); 4096].map(|()| u8::from(rng.u8(..20) == 0));
    store.write_as(&Intent::generated(), |tx| {
        (0..40).try_for_each(|x| tx.put_page(&world, [x, 0, 0], &noise()))
    })?;
    store.close()?;
    let (sound, mut refused) = (folder.read("sound"), 0);
    for start in (0..sound.len()).step_by(4096).filter(|&start| sound[start] == LEAF) {
        let mut file = sound.clone();
        file[start + 2..start + 4].fill(0);
        folder.write("flipped", file);
        let Ok(store) = open(&folder.file("flipped")) else { continue };
        let Ok(world) = store.scope("") else { continue };
        for x in 0..40 {
            let found = store.chunk(&world, [x, 0, 0]);
            assert!(!matches!(found, Ok(None)), "chunk {x} reads as absent");
            refused += u32::from(found.is_err());
        }
    }
    assert!(refused >= 40);
    Ok(())
}
