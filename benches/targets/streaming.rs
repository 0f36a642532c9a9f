//! A game of 20 players with views, the pyramid, and chunks on the wire.

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use chunkvault::maintenance::{Packing, compact};
use chunkvault::{
    Area, Brush, Channel, ChannelKind, Coord, Intent, Job, Options, Page, Record, Result, Scope,
    Store, View, ViewEvent, ViewPlan, WireChunk,
};

use crate::terrain::Terrain;
use crate::{medians, verdict};

/// Columns along each side, of the game's world and of one ten times as large.
const SIDES: [i32; 2] = [96, 304];
const HEIGHT: i32 = 9;
const BUDGET: usize = 768 << 20;
const TYPES: u16 = 600;
const PLAYERS: usize = 20;
const ENTITIES: usize = 2000;
const TICKS: usize = 400;
/// Quicker than a real game's, which leaves the background less time.
const TICK: Duration = Duration::from_millis(16);

fn open(path: &Path) -> Result<(Store, Scope)> {
    let store = Options::new().memory_budget(BUDGET).full_check(false).open(path)?;
    store.scope("").map(|world| (store, world))
}

fn types_of(page: &[u8; 4096]) -> [u16; 4096] {
    page.map(|kind| (u32::from(kind) * 7919 % u32::from(TYPES)) as u16)
}

/// The top of each real column, with light in the air of its two highest chunks.
fn build(path: &Path, terrain: &Terrain, side: i32, with_light: bool) -> Result<()> {
    let (store, world) = open(path)?;
    let light = store
        .write(|tx| tx.declare_channel(&world, "light", ChannelKind::Derived, 0_u8))?
        .into_value();
    for x in 0..side {
        store.write_as(&Intent::imported(), |tx| {
            for z in 0..side {
                let column = &terrain.columns[(x * SIDES[1] + z) as usize % terrain.columns.len()];
                let top = &column[column.len().saturating_sub(HEIGHT as usize)..];
                for (y, (_, page)) in (0..).zip(top) {
                    tx.put_page(&world, [x, y, z], Page::from_types(&types_of(page)))?;
                    if with_light && y + 2 >= top.len() as i32 {
                        tx.put_channel(
                            &light,
                            [x, y, z],
                            &page.map(|kind| if kind == 0 { 15 } else { 0 }),
                        )?;
                    }
                }
            }
            Ok(())
        })?;
    }
    store.close()
}

/// All the reads that this thread has asked of the system, less those of asking that.
fn reads_during(work: impl FnOnce() -> Result<()>) -> Result<u64> {
    let count = || {
        let text = std::fs::read_to_string("/proc/thread-self/io")?;
        let reads = text.lines().find_map(|line| line.strip_prefix("syscr: ")?.parse::<u64>().ok());
        Result::<u64>::Ok(reads.expect("the system counts no reads"))
    };
    let [first, second] = [count()?, count()?];
    work()?;
    Ok((count()? - second).saturating_sub(second - first))
}

struct Game {
    store: Store,
    world: Scope,
    light: Channel<u8>,
    views: Vec<View>,
    entities: Vec<Record>,
    rng: fastrand::Rng,
}

impl Game {
    /// A chunk every 40 ticks, each player at a tick of its own.
    fn chunk_of(player: usize, tick: usize) -> Coord {
        [
            (9 + player % 5 * 17 + (tick + 2 * player) / 40) as i32,
            HEIGHT / 2,
            (9 + player / 5 * 17) as i32,
        ]
    }

    fn near(&mut self, player: usize, tick: usize) -> [i64; 3] {
        Self::chunk_of(player, tick).map(|axis| 16 * i64::from(axis) + self.rng.i64(-24..40))
    }

    fn start(path: &Path) -> Result<Self> {
        let (store, world) = open(path)?;
        let light = store.snapshot()?.channel(&world, "light")?;
        let plan = |player| {
            ViewPlan::new(&world, Self::chunk_of(player, 0), 8)
                .vertical(4)
                .channel(&light)
                .records()
        };
        let views = (0..PLAYERS).map(|player| store.view(plan(player))).collect::<Result<_>>()?;
        let entities =
            (0..ENTITIES).map(|number| Record::new(format!("mob:{number}"), "Mob")).collect();
        let mut game =
            Self { store, world, light, views, entities, rng: fastrand::Rng::with_seed(1) };
        game.save_entities(0, 0..ENTITIES)?;
        game.views.iter().for_each(View::wait);
        game.poll(0)?;
        game.views.iter().for_each(View::wait);
        game.store.flush().map(|()| game)
    }

    fn save_entities(&mut self, tick: usize, numbers: impl Iterator<Item = usize>) -> Result<()> {
        let moves = Vec::from_iter(
            numbers.map(|number| (number, self.near(number / 100, tick).map(|axis| axis as f64))),
        );
        let saved = self.store.write_as(&Intent::edit().recorded(false), |tx| {
            moves.into_iter().try_for_each(|(number, to)| {
                tx.move_record(&self.entities[number], &self.world, to).map(drop)
            })
        });
        saved.map(drop)
    }

    fn poll(&mut self, tick: usize) -> Result<()> {
        for (player, view) in self.views.iter_mut().enumerate() {
            view.move_to(Self::chunk_of(player, tick));
            while let Some(event) = view.poll()? {
                if let ViewEvent::Ungenerated(at) = black_box(event) {
                    self.store.write_as(&Intent::generated(), |tx| {
                        tx.generate_page(&self.world, at, &[0; 4096])
                    })?;
                }
            }
        }
        Ok(())
    }

    fn tick(&mut self, tick: usize) -> Result<()> {
        self.poll(tick)?;
        for player in (tick % 10..PLAYERS).step_by(10) {
            let (brush, kind) = (Brush::sphere(self.near(player, tick), 4), self.rng.u16(..TYPES));
            self.store.write_as(&Intent::edit().actor(player as u64), |tx| {
                tx.fill(&self.world, brush, kind).and(tx.fill(&self.light, brush, 9))
            })?;
        }
        self.save_entities(tick, (tick % 100..ENTITIES).step_by(100))
    }
}

/// The p99 of a tick in seconds, the tick's reads, and the most bytes that the store accounted for.
fn play(path: &Path) -> Result<(f64, u64, usize)> {
    let copy = path.with_extension("played");
    std::fs::copy(path, &copy)?;
    std::fs::File::open(&copy)?.sync_all()?;
    let (mut game, mut times, mut reads, mut bytes) = (Game::start(&copy)?, Vec::new(), 0, 0);
    for tick in 0..TICKS {
        let started = Instant::now();
        reads += reads_during(|| {
            let started = Instant::now();
            game.tick(tick).map(|()| times.push(started.elapsed()))
        })?;
        let counters = game.store.counters();
        bytes = bytes.max(counters.cache_bytes + counters.pending_bytes);
        std::thread::sleep(TICK.saturating_sub(started.elapsed()));
    }
    times.sort_unstable();
    Ok((times[TICKS * 99 / 100].as_secs_f64(), reads, bytes))
}

fn polls_and_moves(path: &Path) -> Result<()> {
    let (store, world) = open(path)?;
    let settle = |view: &mut View| {
        view.wait();
        std::iter::from_fn(|| view.poll().transpose()).try_for_each(|event| event.map(drop))
    };
    let mut views = [
        store.view(ViewPlan::new(&world, [20, 4, 20], 4))?,
        store.view(ViewPlan::new(&world, [20, 4, 60], 16))?,
    ];
    views.iter_mut().try_for_each(settle)?;
    let polls = |view: &mut View| (0..10_000).try_for_each(|_| black_box(view.poll()).map(drop));
    let [small, large] = &mut views;
    let [small, large] = medians(51, [&mut |_| polls(small), &mut |_| polls(large)])?;
    println!("  an idle poll takes {:.0} ns at radius 4", small * 1e5);
    verdict("an idle poll at radius 16, over one at 4", large / small, ..=1.1);

    let mut times = [Vec::new(), Vec::new()];
    for x in 21..62 {
        for ((view, z), times) in views.iter_mut().zip([20, 60]).zip(&mut times) {
            let started = Instant::now();
            view.move_to([x, 4, z]);
            times.push(started.elapsed());
            settle(view)?;
        }
    }
    let [small, large] = times.map(|mut times| times.select_nth_unstable(20).1.as_secs_f64());
    println!(
        "  a move takes {:.0} µs at radius 4 and {:.0} µs at 16, which has 13.4 times the face and 49 times the volume",
        small * 1e6,
        large * 1e6
    );
    verdict(
        "a move at radius 16 over one at 4, for each cell that enters",
        large / small / (33.0_f64 / 9.0).powi(2),
        ..=2.0,
    );
    Ok(())
}

pub fn views() -> Result<()> {
    let (terrain, folder) = (Terrain::load()?, tempfile::tempdir()?);
    println!("  on {}", terrain.description());
    let paths = ["small", "large"].map(|name| folder.path().join(name));
    paths.iter().zip(SIDES).try_for_each(|(path, side)| build(path, &terrain, side, true))?;
    let (mut p99s, mut reads, mut bytes) = ([Vec::new(), Vec::new()], 0, 0);
    for (path, world) in paths.iter().zip(0..2).cycle().take(6) {
        let played = play(path)?;
        p99s[world].push(played.0);
        (reads, bytes) = (reads + played.1, bytes.max(played.2));
    }
    let [small, large] = p99s.map(|mut p99s| *p99s.select_nth_unstable_by(1, f64::total_cmp).1);
    println!(
        "  the p99 of a tick is {:.2} ms, and {:.2} ms in ten times the world",
        small * 1e3,
        large * 1e3
    );
    verdict("reads on the tick's thread", reads as f64, ..=0.0);
    verdict("the p99 of a tick in ten times the world, over that", large / small, ..=1.25);
    verdict(
        "chunks, rows and commits in memory, over the budget",
        bytes as f64 / BUDGET as f64,
        ..=1.0,
    );
    polls_and_moves(&paths[0])
}

pub fn pyramid() -> Result<()> {
    let (terrain, folder, job) = (Terrain::load()?, tempfile::tempdir()?, Job::new());
    let path = folder.path().join("world");
    build(&path, &terrain, SIDES[1], false)?;
    let size = || {
        compact(&path, Packing::Unchanged, &Options::new(), &job).map(|done| done.file_bytes as f64)
    };
    let (plain, (store, world)) = (size()?, open(&path)?);
    let scan = |area| {
        store.snapshot()?.scan(&world, area, |(), chunk| Ok(_ = black_box(chunk.types()))).map(drop)
    };
    let [scanning, _, building] = medians(
        3,
        [
            &mut |_| scan(Area::ALL),
            &mut |_| store.build_pyramid(&world, 0, None, &job).and_then(|()| store.flush()),
            &mut |_| store.build_pyramid(&world, 5, None, &job).and_then(|()| store.flush()),
        ],
    )?;
    let far = Area::around([SIDES[1] / 2, 0, SIDES[1] / 2], 128);
    let distant = || {
        store.snapshot()?.pyramid(&world, 3, far).try_for_each(|found| black_box(found).map(drop))
    };
    let [chunks, pages] = medians(5, [&mut |_| scan(far), &mut |_| distant()])?;
    println!(
        "  {} chunks of {}",
        store.snapshot()?.scope_info(&world)?.chunks,
        terrain.description()
    );
    println!(
        "  a scan takes {scanning:.2} s, five levels {building:.2} s, and level 3 to a distance of 128 chunks {:.1} ms",
        pages * 1e3
    );
    store.close()?;
    verdict("building, over a scan", building / scanning, ..=10.0);
    verdict("what it adds to the compacted file", size()? / plain - 1.0, ..=1.0 / 3.0);
    verdict("level 3, times as fast as the chunks", chunks / pages, 50.0..);
    Ok(())
}

/// From a resident chunk to an array at the receiver.
pub fn wire() -> Result<()> {
    let (terrain, store) = (Terrain::load()?, Store::in_memory()?);
    let (world, mut compressor, mut decompressor) =
        (store.scope("")?, zstd::bulk::Compressor::new(3)?, zstd::bulk::Decompressor::new()?);
    let (mut bytes, mut seconds, mut out) = ([0; 2], [0.0; 2], [[0_u16; 4096]; 2]);
    let pages = Vec::from_iter(terrain.columns.iter().flatten().map(|(_, page)| types_of(page)));
    for (z, pages) in (0..).zip(pages.chunks(64)) {
        let chunks = store.write(|tx| {
            let put = |(x, page)| {
                tx.put_page(&world, [x, 4, z], Page::from_types(page))
                    .and_then(|()| tx.chunk(&world, [x, 4, z]))
            };
            (0..).zip(pages).map(put).collect::<Result<Vec<_>>>()
        })?;
        let (chunks, [ours, theirs], mut sent) =
            (Vec::from_iter(chunks.into_value().into_iter().flatten()), &mut out, (0, 0));
        let turn = medians(
            5,
            [
                &mut |_| {
                    sent.0 = 0;
                    chunks.iter().try_for_each(|chunk| {
                        let encoded = WireChunk::from(chunk).to_bytes()?;
                        sent.0 += encoded.len();
                        WireChunk::from_bytes(&encoded)
                            .map(|received| received.resolved_types(ours))
                    })
                },
                &mut |_| {
                    sent.1 = 0;
                    pages.iter().try_for_each(|page| {
                        let encoded = compressor.compress(bytemuck::cast_slice(page))?;
                        sent.1 += encoded.len();
                        Ok(decompressor
                            .decompress_to_buffer(
                                &encoded,
                                bytemuck::cast_slice_mut::<u16, u8>(theirs),
                            )
                            .map(drop)?)
                    })
                },
            ],
        )?;
        assert!(ours == theirs);
        (bytes, seconds) =
            ([bytes[0] + sent.0, bytes[1] + sent.1], [seconds[0] + turn[0], seconds[1] + turn[1]]);
    }
    let [[ours, theirs], [our_time, their_time]] = [bytes.map(|bytes| bytes as f64), seconds]
        .map(|pair| pair.map(|sum| sum / pages.len() as f64));
    println!(
        "  {ours:.0} bytes and {:.1} µs a chunk of {}; zstd 3 takes {theirs:.0} and {:.1}",
        our_time * 1e6,
        terrain.description(),
        their_time * 1e6
    );
    verdict("to bytes and back, times as fast as zstd", their_time / our_time, 4.0..);
    verdict("bytes, over zstd's", ours / theirs, ..=1.0);
    Ok(())
}
