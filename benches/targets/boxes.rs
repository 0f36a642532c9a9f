//! Reading and writing by box and brush, against doing the same a voxel at a time.

use std::hint::black_box;
use std::time::Instant;

use chunkvault::{Area, Brush, Intent, Page, Result, Run, Scope, Store, Transaction, VoxelBox};

use crate::terrain::{Terrain, spread};
use crate::{medians, verdict};

/// Chunks along each axis.
const SIDE: i32 = 16;
const MESHES_A_TURN: i32 = 64;

/// A cube of chunks without a gap: real columns, stacked until they are tall enough.
fn build(store: &Store, terrain: &Terrain) -> Result<Scope> {
    let world = store.scope("")?;
    let mut pages = terrain.columns.iter().flatten().cycle();
    let commit = store.write_as(&Intent::generated(), |tx| {
        for (index, (_, page)) in (0..SIDE.pow(3)).zip(&mut pages) {
            let at = [index / SIDE % SIDE, index % SIDE, index / SIDE / SIDE];
            tx.put_page(&world, at, Page::from_types(&spread(page)))?;
        }
        Ok(())
    });
    commit?.wait_durable().map(|()| world)
}

pub fn run() -> Result<()> {
    let (terrain, folder) = (Terrain::load()?, tempfile::tempdir()?);
    println!("  on {}", terrain.description());
    let store = Store::open(folder.path().join("reads"))?;
    let world = build(&store, &terrain)?;
    read_for_meshing(&store, &world)?;
    read_a_large_box(&store, &world)?;

    let cube = VoxelBox::new([21; 3], [120; 3]);
    let sphere = |round: usize| {
        [40 + 29 * (round % 6), 40 + 29 * (round / 6 % 6), 45 + 29 * (round / 36)]
            .map(|axis| axis as i64)
    };
    let is_inside = |at: [i64; 3], centre: [i64; 3]| {
        (0..3).map(|axis| (at[axis] - centre[axis]).pow(2)).sum::<i64>() <= 144
    };
    let fresh = |name: String| {
        let store = Store::open(folder.path().join(name))?;
        build(&store, &terrain).map(|world| (store, world))
    };
    let (mut cubes, mut spheres, mut added) = (Vec::new(), Vec::new(), 0.0);
    for round in 0..5 {
        let [by_brush, by_voxel] = [fresh(format!("a{round}"))?, fresh(format!("b{round}"))?];
        let voxels: Vec<_> = voxels_of(cube).collect();
        let before = bytes_in(&by_brush.0)?;
        cubes.push(race(&by_brush, &by_voxel, cube.into(), &voxels, || {
            bytes_in(&by_brush.0).map(|after| added = after - before)
        })?);
    }
    let [by_brush, by_voxel] = [fresh("c".into())?, fresh("d".into())?];
    for centre in (0..101).map(sphere) {
        let around = voxels_of(VoxelBox::new(centre, centre).grown(12));
        let voxels: Vec<_> = around.filter(|&at| is_inside(at, centre)).collect();
        spheres.push(race(&by_brush, &by_voxel, Brush::sphere(centre, 12), &voxels, || Ok(()))?);
    }
    for (name, mut times, target) in
        [("a 100³ fill", cubes, 50.0), ("a sphere of radius 12", spheres, 10.0)]
    {
        let middle = times.len() / 2;
        let [brush, voxels, undo] = [0, 1, 2]
            .map(|i| times.select_nth_unstable_by(middle, |a, b| a[i].total_cmp(&b[i])).1[i]);
        println!(
            "  {name}: {:.3} ms, and {:.3} ms to undo; by set_voxel {:.1} ms",
            brush * 1e3,
            undo * 1e3,
            voxels * 1e3
        );
        verdict("times as fast as set_voxel for each", voxels / brush, target..);
        verdict("its undo, over its own time", undo / brush, ..=3.0);
    }
    let journal = cubes_journal(&fresh("e".into())?, cube)?;
    println!("  the fill changes the size of all tables by {:.0} KB", added / 1e3);
    verdict("KB that the fill adds to the journal and its indexes", journal / 1e3, ..400.0);
    Ok(())
}

fn voxels_of(voxels: VoxelBox) -> impl Iterator<Item = [i64; 3]> {
    let along = move |axis: usize| voxels.min()[axis]..=voxels.max()[axis];
    along(2).flat_map(move |z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z])))
}

fn bytes_of(store: &Store, prefix: &str) -> Result<f64> {
    let tables = store.snapshot()?.table_usage()?.into_iter();
    Ok(tables
        .filter(|table| table.name.starts_with(prefix))
        .map(|table| table.file_bytes as f64)
        .sum())
}

pub fn bytes_in(store: &Store) -> Result<f64> {
    bytes_of(store, "")
}

fn cubes_journal((store, world): &(Store, Scope), cube: VoxelBox) -> Result<f64> {
    let before = bytes_of(store, "journal")?;
    store.write(|tx| tx.fill(world, cube, 12_345))?.wait_durable()?;
    Ok(bytes_of(store, "journal")? - before)
}

/// The seconds on the caller's thread for a recorded brush, for the same voxels one by one, and for
/// the brush's undo. Each starts with nothing left to save.
fn race(
    (brushed, brushed_world): &(Store, Scope),
    (plain, plain_world): &(Store, Scope),
    brush: Brush,
    voxels: &[[i64; 3]],
    before_undo: impl FnOnce() -> Result<()>,
) -> Result<[f64; 3]> {
    let timed = |store: &Store, work: &mut dyn FnMut(&mut Transaction<'_>) -> Result<()>| {
        let started = Instant::now();
        let commit = store.write(work)?;
        let seconds = started.elapsed().as_secs_f64();
        commit.wait_durable().map(|()| (seconds, commit.revision()))
    };
    let (by_brush, revision) =
        timed(brushed, &mut |tx| tx.fill(brushed_world, brush, 12_345).map(drop))?;
    let (by_voxel, _) = timed(plain, &mut |tx| {
        voxels.iter().try_for_each(|&at| tx.set_voxel(plain_world, at, 12_345))
    })?;
    before_undo()?;
    let started = Instant::now();
    let undone = brushed.undo(&[revision], &Intent::edit(), Run::Apply)?;
    let undo = started.elapsed().as_secs_f64();
    assert_eq!(undone.reverted, voxels.len() as u64);
    brushed.flush().map(|()| [by_brush, by_voxel, undo])
}

/// What a mesher had to write: 27 handles, and a look at the right one for each voxel.
fn assemble(store: &Store, world: &Scope, [x, y, z]: [i32; 3], out: &mut [u16]) -> Result<()> {
    let mut chunks = [const { None }; 27];
    for (index, chunk) in (0..).zip(&mut chunks) {
        *chunk =
            store.chunk(world, [x + index % 3 - 1, y + index / 3 % 3 - 1, z + index / 9 - 1])?;
    }
    let mut out = out.iter_mut();
    for z in 15..33 {
        for y in 15..33 {
            for (x, out) in (15..33).zip(&mut out) {
                let chunk = chunks[x / 16 + y / 16 * 3 + z / 16 * 9].as_ref();
                let voxel =
                    chunk.and_then(|chunk| chunk.voxel([x, y, z].map(|axis| (axis % 16) as i16)));
                *out = voxel.map_or(0, |voxel| voxel.voxel_type());
            }
        }
    }
    Ok(())
}

/// The same, with the pages borrowed beforehand and the overrides ignored.
fn assemble_pages(
    store: &Store,
    world: &Scope,
    [x, y, z]: [i32; 3],
    out: &mut [u16],
) -> Result<()> {
    let mut chunks = [const { None }; 27];
    for (index, chunk) in (0..).zip(&mut chunks) {
        *chunk =
            store.chunk(world, [x + index % 3 - 1, y + index / 3 % 3 - 1, z + index / 9 - 1])?;
    }
    let (pages, mut out) = (chunks.each_ref().map(|chunk| chunk.as_ref()?.types()), out.iter_mut());
    for z in 15..33 {
        for y in 15..33 {
            for (x, out) in (15..33).zip(&mut out) {
                let page = pages[x / 16 + y / 16 * 3 + z / 16 * 9];
                *out = page.map_or(0, |page| page.get(x % 16 + y % 16 * 16 + z % 16 * 256));
            }
        }
    }
    Ok(())
}

fn read_for_meshing(store: &Store, world: &Scope) -> Result<()> {
    let (mut ours, mut theirs) = ([0; 18 * 18 * 18], [0; 18 * 18 * 18]);
    let chunks = |round: usize| {
        (0..MESHES_A_TURN).map(move |i| [1 + i % 8, 1 + i / 8, 1 + round as i32 % (SIDE - 2)])
    };
    let around = |at| VoxelBox::of_chunk(at).grown(1);
    for at in chunks(0) {
        store.read_box(world, around(at), &mut ours).and(assemble(
            store,
            world,
            at,
            &mut theirs,
        ))?;
        assert!(ours == theirs, "the two reads differ");
    }
    // Each reads other chunks than the one before it has just brought into the processor's cache.
    let mut bare = [0; 18 * 18 * 18];
    let [by_box, by_loop, by_pages] = medians(
        201,
        [
            &mut |round| {
                chunks(round).try_for_each(|at| {
                    store.read_box(world, around(at), black_box(&mut ours)).map(drop)
                })
            },
            &mut |round| {
                chunks(round + 5)
                    .try_for_each(|at| assemble(store, world, at, black_box(&mut theirs)))
            },
            &mut |round| {
                chunks(round + 9)
                    .try_for_each(|at| assemble_pages(store, world, at, black_box(&mut bare)))
            },
        ],
    )?
    .map(|seconds| seconds * 1e6 / f64::from(MESHES_A_TURN));
    println!(
        "  an 18³ read: {by_box:.2} µs; by a plain loop {by_loop:.2} µs, or {by_pages:.2} µs over bare pages"
    );
    verdict("times as fast as the loop", by_loop / by_box, 8.0..);
    println!(
        "  times as fast as over bare pages, which ignores overrides: {:.2}",
        by_pages / by_box
    );
    let mut outcome = Ok(());
    let allocated = allocation_counter::measure(|| {
        outcome =
            chunks(1).try_for_each(|at| store.read_box(world, around(at), &mut ours).map(drop));
    });
    verdict("allocations", allocated.count_total as f64, ..=0.0);
    outcome
}

fn read_a_large_box(store: &Store, world: &Scope) -> Result<()> {
    let voxels = VoxelBox::from(Area::new([0; 3], [SIDE - 1; 3]));
    let (mut read, source, mut copy) =
        (vec![1; voxels.volume()], vec![1_u16; voxels.volume()], vec![2; voxels.volume()]);
    let [reading, copying] = medians(
        21,
        [&mut |_| store.read_box(world, voxels, black_box(&mut read)).map(drop), &mut |_| {
            black_box(&mut copy).copy_from_slice(black_box(&source));
            Ok(())
        }],
    )?;
    println!(
        "  a 256³ read: {:.2} ms; a copy of its buffer {:.2} ms",
        reading * 1e3,
        copying * 1e3
    );
    verdict("its speed, over the copy's", copying / reading, 0.25..);
    Ok(())
}
