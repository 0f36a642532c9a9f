//! Deltas and reconnects, the cursor, and scattered writes, on real terrain.

use std::hint::black_box;
use std::time::Instant;

use chunkvault::boxes::{Sight, VoxelCursor};
use chunkvault::streaming::{ClientWorld, Delta};
use chunkvault::{
    Area, Brush, Channel, ChannelKind, Intent, Page, Result, Scope, Store, Transaction, View,
    ViewEvent, ViewPlan, VoxelBox, WireParts,
};

use crate::boxes::bytes_in;
use crate::terrain::{Terrain, spread};
use crate::{medians, verdict};

/// A view of radius 8 that reaches 4 chunks up and down holds the whole world.
const CENTRE: [i32; 3] = [8, 4, 8];
const SIZE: [i64; 3] = [17 * 16, 9 * 16, 17 * 16];

struct World {
    store: Store,
    scope: Scope,
    light: Channel<u8>,
    _folder: tempfile::TempDir,
}

impl World {
    /// The top seven chunks of real columns, and air above them.
    fn new(terrain: &Terrain, is_wide: bool) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let store = Store::open(folder.path().join("world"))?;
        let scope = store.scope("")?;
        let light = store
            .write(|tx| tx.declare_channel(&scope, "light", ChannelKind::Derived, 0_u8))?
            .into_value();
        store.write_as(&Intent::generated(), |tx| {
            for (index, column) in (0..17 * 17).zip(terrain.columns.iter().cycle()) {
                let top = column[column.len().saturating_sub(7)..].iter().map(|(_, page)| page);
                for (y, page) in (0..9).zip(top.chain(std::iter::repeat(&[0; 4096]))) {
                    let at = [index / 17, y, index % 17];
                    tx.put_page(
                        &scope,
                        at,
                        if is_wide { Page::from_types(&spread(page)) } else { page.into() },
                    )?;
                    tx.put_channel(&light, at, &page.map(|kind| if kind == 0 { 15 } else { 0 }))?;
                }
            }
            Ok(())
        })?;
        store.flush().map(|()| Self { store, scope, light, _folder: folder })
    }

    fn view(&self, parts: &WireParts) -> Result<View> {
        self.store.view(ViewPlan::new(&self.scope, CENTRE, 8).vertical(4).deltas(parts.clone()))
    }

    /// The highest solid voxel at each of some places, within `spread` voxels of the centre.
    fn surface(&self, count: usize, spread: i64) -> Result<Vec<[i64; 3]>> {
        let (mut cursor, mut rng) = (self.store.cursor(&self.scope)?, fastrand::Rng::with_seed(1));
        let place = |_| {
            let [x, z] = [(); 2].map(|()| SIZE[0] / 2 + rng.i64(-spread..spread));
            (0..SIZE[1]).rev().map(|y| [x, y, z]).find(|&at| cursor.get(at) != Sight::Type(0))
        };
        Ok((0..count).filter_map(place).collect())
    }

    fn blast(&self, at: [i64; 3]) -> Result<()> {
        let crater = Brush::sphere(at, 5);
        self.store
            .write(|tx| tx.fill(&self.scope, crater, 0).and(tx.fill(&self.light, crater, 15)))
            .map(drop)
    }
}

fn deltas_of(view: &mut View) -> Result<Vec<Delta>> {
    let mut deltas = Vec::new();
    view.wait();
    while let Some(event) = view.poll()? {
        if let ViewEvent::Delta(delta) = event {
            deltas.push(delta);
        }
    }
    Ok(deltas)
}

fn bytes_of(deltas: &[Delta]) -> f64 {
    deltas.iter().map(|delta| delta.bytes().len() as f64).sum()
}

pub fn deltas() -> Result<()> {
    let terrain = Terrain::load()?;
    println!("  on {}", terrain.description());
    for has_light in [false, true] {
        println!("  {}", if has_light { "types and light:" } else { "types alone:" });
        let parts = |world: &World| {
            if has_light { WireParts::new().channel(&world.light) } else { WireParts::new() }
        };
        let worlds = [World::new(&terrain, true)?, World::new(&terrain, true)?];
        sharing(&worlds, worlds.each_ref().map(parts))?;
        let world = World::new(&terrain, true)?;
        reconnect(&world, &parts(&world))?;
        sizes(&world, &parts(&world))?;
    }
    Ok(())
}

fn sizes(world: &World, parts: &WireParts) -> Result<()> {
    let (mut view, World { store, scope, .. }) = (world.view(parts)?, world);
    deltas_of(&mut view)?;
    let (mut largest, mut sent, mut whole) = (0.0, 0.0, 0.0);
    for at in world.surface(200, 120)? {
        store.write(|tx| tx.set_voxel(scope, at, 19_999))?;
        largest = bytes_of(&deltas_of(&mut view)?).max(largest);
        world.blast(at)?;
        for delta in deltas_of(&mut view)? {
            sent += delta.bytes().len() as f64;
            whole += store
                .snapshot()?
                .wire_bytes(scope, delta.at(), parts)?
                .map_or(0, |bytes| bytes.len()) as f64;
        }
    }
    verdict("bytes for one voxel, at most", largest, ..=24.0);
    println!(
        "  a sphere of radius 5: {:.0} bytes, and its chunks {:.0}",
        sent / 200.0,
        whole / 200.0
    );
    verdict("its deltas over its whole chunks", sent / whole, ..=0.5);
    Ok(())
}

/// Only the polls count, which is where deltas are made. The commits are timed apart.
fn sharing(worlds: &[World; 2], parts: [WireParts; 2]) -> Result<()> {
    let mut views = [Vec::new(), Vec::new()];
    for (index, players) in [1, 20].into_iter().enumerate() {
        for _ in 0..players {
            let mut view = worlds[index].view(&parts[index])?;
            deltas_of(&mut view)?;
            views[index].push(view);
        }
    }
    let places = worlds[0].surface(301, 120)?;
    for (what, is_sphere) in [("one voxel", false), ("a sphere of radius 5", true)] {
        let mut times = [const { [Vec::new(), Vec::new()] }; 2];
        for &at in &places {
            for ((world, views), [commits, polls]) in worlds.iter().zip(&mut views).zip(&mut times)
            {
                let started = Instant::now();
                match is_sphere {
                    true => world.blast(at)?,
                    false => _ = world.store.write(|tx| tx.set_voxel(&world.scope, at, 19_999))?,
                }
                let committed = Instant::now();
                for view in views.iter_mut() {
                    while black_box(view.poll()?).is_some() {}
                }
                polls.push(committed.elapsed());
                commits.push(committed - started);
            }
        }
        let median = |mut times: Vec<std::time::Duration>| {
            times.select_nth_unstable(places.len() / 2).1.as_secs_f64() * 1e6
        };
        let [[commit, one], [crowded_commit, twenty]] = times.map(|times| times.map(median));
        println!(
            "  {what}: polls {one:.1} µs for one player and {twenty:.1} for 20; the commit {commit:.1} and {crowded_commit:.1}"
        );
        verdict("deltas for 20 players over those for one", twenty / one, ..=2.0);
    }
    Ok(())
}

fn reconnect(world: &World, parts: &WireParts) -> Result<()> {
    let (mut client, mut rng) = (ClientWorld::new(), fastrand::Rng::with_seed(2));
    let first = deltas_of(&mut world.view(parts)?)?;
    first.iter().try_for_each(|delta| client.apply(delta.bytes()).map(drop))?;
    let changed =
        rng.choose_multiple(client.chunks().map(|chunk| chunk.at), first.len().div_ceil(100));
    let voxels = changed.iter().map(|&at| (VoxelBox::of_chunk(at).min(), 19_998));
    world.store.write(|tx| tx.set_voxels(&world.scope, voxels))?;
    let (mut view, holdings) = (world.view(parts)?, client.holdings());
    view.client_has(&holdings)?;
    let [first, again] = [bytes_of(&first), bytes_of(&deltas_of(&mut view)?)];
    println!(
        "  the first load: {first} bytes; a reconnect: {again} to the client and {} from it",
        holdings.len()
    );
    verdict(
        "a reconnect, both ways, over the first load",
        (again + holdings.len() as f64) / first,
        ..=0.1,
    );
    Ok(())
}

/// The whole world in one array, which is the quickest that a game could keep it in.
struct Flat {
    types: Vec<u16>,
    size: [u64; 3],
}

impl Flat {
    #[inline]
    fn get(&self, at: [i64; 3]) -> Option<u16> {
        let ([x, y, z], [width, height, depth]) = (at.map(i64::cast_unsigned), self.size);
        (x < width && y < height && z < depth)
            .then(|| self.types[(x + width * (y + height * z)) as usize])
    }

    /// The usual walk from voxel to voxel. Returns where it stops.
    fn ray(&self, from: [f64; 3], direction: [f64; 3], reach: f64) -> Option<[i64; 3]> {
        let length = direction.iter().map(|axis| axis * axis).sum::<f64>().sqrt();
        let [mut x, mut y, mut z] = from.map(|axis| axis as i64);
        let spacing = direction.map(|axis| length / axis.abs());
        let step = direction.map(|axis| if axis < 0.0 { -1 } else { 1 });
        let [mut next_x, mut next_y, mut next_z] = [0, 1, 2].map(|axis| {
            let behind = from[axis] - [x, y, z][axis] as f64;
            spacing[axis] * if step[axis] < 0 { behind } else { 1.0 - behind }
        });
        while self.get([x, y, z]) == Some(0) {
            let distance;
            if next_x <= next_y && next_x <= next_z {
                (distance, next_x, x) = (next_x, next_x + spacing[0], x + step[0]);
            } else if next_y <= next_z {
                (distance, next_y, y) = (next_y, next_y + spacing[1], y + step[1]);
            } else {
                (distance, next_z, z) = (next_z, next_z + spacing[2], z + step[2]);
            }
            if distance > reach {
                return None;
            }
        }
        Some([x, y, z])
    }
}

/// A step along one axis at a time, as a pathfinder takes them. It counts the solid voxels.
#[inline(never)]
fn walk(start: [i64; 3], steps: &[[i8; 3]], mut is_solid: impl FnMut([i64; 3]) -> bool) -> usize {
    let mut at = start;
    let step = |step: &&[i8; 3]| {
        at = [0, 1, 2].map(|axis| at[axis] + i64::from(step[axis]));
        is_solid(at)
    };
    steps.iter().filter(step).count()
}

pub fn cursor() -> Result<()> {
    let terrain = Terrain::load()?;
    for is_wide in [false, true] {
        println!(
            "  {} pages of {}:",
            if is_wide { "wide" } else { "narrow" },
            terrain.description()
        );
        let world = World::new(&terrain, is_wide)?;
        let voxels = VoxelBox::from(Area::new([0; 3], [16, 8, 16]));
        let mut flat = Flat { types: vec![0; voxels.volume()], size: black_box(voxels.size()) };
        _ = world.store.read_box(&world.scope, voxels, &mut flat.types)?;
        race_cursor(&mut world.store.cursor(&world.scope)?, &flat, &world.surface(2000, 48)?)?;
    }
    Ok(())
}

fn race_cursor(cursor: &mut VoxelCursor, flat: &Flat, starts: &[[i64; 3]]) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(3);
    let steps = Vec::from_iter((0..starts.len() * 200).map(|_| {
        let mut step = [0; 3];
        step[rng.usize(..3)] = if rng.bool() { 1 } else { -1 };
        step
    }));
    let walks = || starts.iter().zip(steps.chunks(200));
    let by_cursor = |cursor: &mut VoxelCursor| {
        walks()
            .map(|(&start, steps)| walk(start, steps, |at| cursor.get(at) != Sight::Type(0)))
            .sum::<usize>()
    };
    let by_array = || {
        walks()
            .map(|(&start, steps)| walk(start, steps, |at| flat.get(at) != Some(0)))
            .sum::<usize>()
    };
    assert_eq!(by_cursor(cursor), by_array());
    let [own, plain] = medians(
        41,
        [&mut |_| Ok(_ = black_box(by_cursor(cursor))), &mut |_| Ok(_ = black_box(by_array()))],
    )?;
    let each = 1e9 / steps.len() as f64;
    println!("  a step of a walk: {:.2} ns, and {:.2} on one array", own * each, plain * each);
    verdict("the walk over that on the array", own / plain, ..=1.3);

    let rays = Vec::from_iter(starts.iter().map(|&[x, y, z]| {
        (
            [x as f64 + rng.f64(), y as f64 + 2.6, z as f64 + rng.f64()],
            [rng.f64() - 0.5, 0.4 * rng.f64() - 0.25, rng.f64() - 0.5],
        )
    }));
    let cast = |cursor: &mut VoxelCursor, &(from, direction): &_| {
        cursor.ray(from, direction, 32.0, |kind| kind != 0).map(|hit| hit.map(|hit| hit.at))
    };
    let allocations = allocation_counter::measure(|| {
        black_box(by_cursor(cursor));
        assert!(
            rays.iter().all(|ray| cast(cursor, ray).ok() == Some(flat.ray(ray.0, ray.1, 32.0)))
        );
    });
    let [own, plain] = medians(
        41,
        [
            &mut |_| {
                rays.iter().try_for_each(|ray| cast(cursor, ray).map(|hit| _ = black_box(hit)))
            },
            &mut |_| {
                Ok(rays
                    .iter()
                    .for_each(|&(from, direction)| _ = black_box(flat.ray(from, direction, 32.0))))
            },
        ],
    )?;
    let each = 1e9 / rays.len() as f64;
    println!(
        "  a ray of up to 32 voxels: {:.0} ns, and {:.0} on one array",
        own * each,
        plain * each
    );
    verdict("the ray over that on the array", own / plain, ..=1.3);
    verdict("allocations", allocations.count_total as f64, ..=0.0);
    Ok(())
}

pub fn scattered() -> Result<()> {
    let terrain = Terrain::load()?;
    for (side, is_recorded) in [(4, false), (4, true), (16, false), (16, true)] {
        let worlds = [World::new(&terrain, true)?, World::new(&terrain, true)?];
        let (intent, mut rng) = (Intent::edit().recorded(is_recorded), fastrand::Rng::with_seed(4));
        let mut times = [Vec::new(), Vec::new()];
        let before = bytes_in(&worlds[0].store)?;
        for tick in 0..41 {
            let place = |_| {
                ([rng.i64(0..16 * side), rng.i64(80..112), rng.i64(0..16 * side)], 9000 + tick % 8)
            };
            let voxels = Vec::from_iter((0..5000).map(place));
            for (index, World { store, scope, .. }) in worlds.iter().enumerate() {
                let write = |tx: &mut Transaction<'_>| match index {
                    0 => tx.set_voxels(scope, voxels.iter().copied()),
                    _ => voxels.iter().try_for_each(|&(at, kind)| tx.set_voxel(scope, at, kind)),
                };
                let started = Instant::now();
                let commit = store.write_as(&intent, write)?;
                times[index].push(started.elapsed());
                commit.wait_durable()?;
            }
        }
        let [paged, each] = times.map(|mut times| times.select_nth_unstable(20).1.as_secs_f64());
        println!(
            "  5,000 voxels in {} chunks, {}: {:.2} ms, and {:.2} as overrides. 41 ticks add {:.2} MB, and {:.2}",
            2 * side * side,
            if is_recorded { "recorded" } else { "not recorded" },
            paged * 1e3,
            each * 1e3,
            (bytes_in(&worlds[0].store)? - before) / 1e6,
            (bytes_in(&worlds[1].store)? - before) / 1e6,
        );
        verdict("times as fast as an override for each", each / paged, 6.0..);
    }
    Ok(())
}
