use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use chunkvault::{
    Area, Brush, Channel, ChannelKind, Element, Intent, Job, Page, Record, Result, Scope, Store,
    TypeInfo, Unpaged, Voxel, VoxelBox, split_voxel,
};
use serde_json::json;

use crate::console::{Console, Outcome, fail};
use crate::values::show_bytes;
use crate::{open, terrain};

/// The world reaches this many chunks from the origin along x and z.
const REACH: i32 = 16;
const HEIGHT: usize = 7;
const PLAYERS: u64 = 4;
const TICKS: i64 = 500;
const CRATER_RADIUS: i64 = 12;
const LIGHT: &str = "light";
/// The setting by which the demo knows a store as its own.
const MARK: &str = "demo";

#[derive(clap::Args)]
pub struct Demo {
    /// The store's file: a new one, or one that the demo made
    store: PathBuf,
}

/// What one player did.
struct Played {
    voxels: HashMap<[i64; 3], Voxel>,
    record: Record,
    edits: usize,
    tick_times: Vec<Duration>,
}

impl Demo {
    pub fn run(self, console: &Console) -> Outcome {
        if self.store.exists() {
            let store = open::to_read(console, &self.store)?;
            if store.snapshot()?.setting(&store.scope("")?, MARK)?.is_none() {
                return fail(format_args!(
                    "{} is a store that the demo did not make; give it a new file",
                    self.store.display()
                ));
            }
        }
        let store = open::to_write_or_create(console, &self.store)?;
        let (world, started) = (store.scope("")?, Instant::now());
        let (chunks, light) = generate(&store, &world, &console.job)?;
        let generating = started.elapsed();
        let (crater, blasted) = blast(&store, &world, &light)?;
        let players = std::thread::scope(|threads| {
            let players: Vec<_> = (1..=PLAYERS)
                .map(|player| (player, &store, &world))
                .map(|(player, store, world)| threads.spawn(move || play(store, world, player)))
                .collect();
            players
                .into_iter()
                .map(|player| {
                    player.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
                .collect::<Result<Vec<_>>>()
        })?;
        let expected = read_around(&store, &world, crater)?;
        store.close()?;

        let store = open::to_read(console, &self.store)?;
        let (world, snapshot, started) = (store.scope("")?, store.snapshot()?, Instant::now());
        let loaded = snapshot
            .near(&world, [0, 3, 0], 8)
            .try_fold(0, |count, chunk| chunk.map(|_| count + 1))?;
        let loading = started.elapsed();
        let mut wrong = usize::from(read_around(&store, &world, crater)? != expected);
        for player in &players {
            for (&at, voxel) in &player.voxels {
                wrong += usize::from(store.voxel(&world, at)?.as_ref() != Some(voxel));
            }
            wrong +=
                usize::from(snapshot.record(&player.record.key)?.as_ref() != Some(&player.record));
        }

        let mut ticks: Vec<Duration> =
            players.iter().flat_map(|player| player.tick_times.clone()).collect();
        ticks.sort_unstable();
        let (median, edits, file_bytes) = (
            ticks[ticks.len() / 2],
            players.iter().map(|player| player.edits).sum::<usize>(),
            store.counters().file_bytes,
        );
        let value = json!({
            "chunks": chunks, "generateSeconds": generating.as_secs_f64(), "players": PLAYERS, "transactions": ticks.len(), "edits": edits,
            "medianTransactionSeconds": median.as_secs_f64(), "areaChunks": loaded, "areaSeconds": loading.as_secs_f64(), "fileBytes": file_bytes, "wrong": wrong,
            "craterVoxels": blasted,
        });
        let lines = [
            format!("Generated and saved {chunks} chunks in {generating:.2?}."),
            format!(
                "{PLAYERS} players made {edits} edits in {} transactions; the median one took {median:.1?}.",
                ticks.len()
            ),
            format!("A blast took out {blasted} voxels, and let the light in."),
            format!("Reopened, and loaded the {loaded} chunks around the spawn in {loading:.1?}."),
            format!(
                "The file takes {}; its 16-bit types and its light, raw, would take {}.",
                show_bytes(file_bytes),
                show_bytes(chunks * 3 * 4096)
            ),
            if wrong == 0 {
                "Every edit, every player and the crater came back exactly.".into()
            } else {
                format!("{wrong} things did NOT come back.")
            },
            format!("Next: chunkvault map {} -o map.png", self.store.display()),
        ];
        let caveat = cfg!(debug_assertions)
            .then(|| "This is a debug build. One with --release is several times as fast.".into());
        console.report(wrong == 0, value, lines.into_iter().chain(caveat))
    }
}

fn generate(store: &Store, world: &Scope, job: &Job) -> Result<(u64, Channel<u8>)> {
    let declared = store.write_as(&Intent::generated(), |tx| {
        tx.set_setting(world, MARK, Some(&[]))?;
        (0..).zip(terrain::NAMES).try_for_each(|(material, name)| {
            tx.set_type(world, terrain::type_of(material), Some(&TypeInfo::new(name, None)))
        })?;
        tx.declare_channel(world, LIGHT, ChannelKind::Derived, 0)
    })?;
    let light = declared.into_value();
    for x in -REACH..REACH {
        job.step("generating", (x + REACH) as u64, 2 * REACH as u64)?;
        // Pages are made here, before the transaction, as a game's generator threads would.
        let column = |z: i32| {
            let materials = terrain::column([x, 0, z], HEIGHT);
            let lit = terrain::daylight(&materials).into_iter().zip(materials);
            (0..).zip(lit).map(move |(y, (levels, materials))| {
                ([x, y, z], Page::from_types(&materials.map(terrain::type_of)), levels)
            })
        };
        let pages: Vec<_> = (-REACH..REACH).flat_map(column).collect();
        store.write_as(&Intent::generated(), |tx| {
            pages.iter().try_for_each(|(at, page, levels)| {
                tx.put_page(world, *at, page)?;
                tx.put_channel(&light, *at, levels)
            })
        })?;
    }
    store.flush()?;
    Ok(((2 * REACH as u64).pow(2) * HEIGHT as u64, light))
}

/// Blows a crater. Returns the box around it, and how many voxels went.
fn blast(store: &Store, world: &Scope, light: &Channel<u8>) -> Result<(VoxelBox, u64)> {
    let centre = [-CRATER_RADIUS - 2, terrain::height(-CRATER_RADIUS - 2, 200), 200];
    let crater = Brush::sphere(centre, CRATER_RADIUS as u32).unpaged(Unpaged::Skip);
    let commit = store.write_as(&Intent::edit().cause("tnt"), |tx| {
        tx.fill(light, crater, terrain::FULL_LIGHT)?;
        tx.fill(world, crater, 0)
    })?;
    Ok((VoxelBox::new(centre, centre).grown(CRATER_RADIUS as u32 + 1), commit.into_value()))
}

/// The types and the light in a box.
fn read_around(store: &Store, world: &Scope, voxels: VoxelBox) -> Result<(Vec<u16>, Vec<u8>)> {
    let (mut types, mut levels) = (vec![0; voxels.volume()], vec![0; voxels.volume()]);
    _ = store.read_box(world, voxels, &mut types)?;
    _ = store.read_box(&store.snapshot()?.channel(world, LIGHT)?, voxels, &mut levels)?;
    Ok((types, levels))
}

/// Each player wanders in a quarter of the world, lays a path, mines, and now and then fills a chest.
fn play(store: &Store, world: &Scope, player: u64) -> Result<Played> {
    let heading = [if player & 1 == 0 { 1 } else { -1 }, if player & 2 == 0 { 1 } else { -1 }];
    let mut record = Record::new(format!("player:{player}"), "Player");
    let (mut played, mut walked) = (
        Played { voxels: HashMap::new(), record: record.clone(), edits: 0, tick_times: Vec::new() },
        [2, 2],
    );
    store.prefetch(world, Area::around([0, 3, 0], 4))?.wait()?;
    for tick in 0..TICKS {
        let luck = terrain::scatter([player as i64, tick, 1]);
        let leaning = terrain::scatter([player as i64, tick / 40, 2]) % 8;
        walked[usize::from(luck % 8 < leaning)] += i64::from(luck & 24 != 0);
        let [x, z] = [0, 1].map(|axis| heading[axis] * walked[axis].min(i64::from(REACH) * 16 - 1));
        let ground = terrain::height(x, z);
        let mut edits =
            vec![([x, ground.max(37), z], terrain::PATH.into()), ([x, ground - 6, z], 0.into())];
        record.list_mut("inventory").push(Element::new("stone"));
        if tick % 50 == 49 {
            let stones = std::mem::take(record.list_mut("inventory")).len();
            edits.push((
                [x, ground.max(37) + 1, z],
                Voxel::with_state(terrain::STORAGE, format!("{stones} stone")),
            ));
        }
        let (chunk, position) = split_voxel([x, ground + 1, z])?;
        (record.place, record.pose.position) = (world.place(chunk)?, position.map(f32::from));
        let started = Instant::now();
        let commit = store.write_as(&Intent::edit().actor(player), |tx| {
            tx.set_voxels(world, edits.clone()).and_then(|()| tx.save_record(&record))
        })?;
        played.tick_times.push(started.elapsed());
        record = commit.into_value();
        played.edits += edits.len();
        played.voxels.extend(edits);
    }
    Ok(Played { record, ..played })
}
