//! The cursor, its rays and its boxes.

use chunkvault::boxes::{Sight, VoxelCursor};
use chunkvault::{
    Area, Brush, ErrorKind, Intent, Options, Page, Result, Scope, Store, ViewPlan, VoxelBox,
};

use crate::support::disk::SimulatedDisk;
use crate::support::*;

fn is_solid(kind: u16) -> bool {
    kind % 2 == 1
}

/// Mostly empty, with every form of page, overrides, and cells that are not generated.
fn scatter(store: &Store, world: &Scope) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(4);
    store.write_as(&Intent::generated(), |tx| {
        for at in cells(Area::around([0; 3], 1)).filter(|&at| at != [1, 0, 0] && at != [0, 1, 1]) {
            let (highest, kinds) = rng.choice([(255, 1), (999, 1), (u16::MAX, 999)]).unwrap();
            let kind =
                |_| if rng.u8(..60) == 0 { rng.u16(..=highest) } else { 2 * rng.u16(..kinds) };
            tx.generate_page(world, at, Page::from_types(&std::array::from_fn(kind)))?;
        }
        tx.fill(world, Brush::sphere([17, 8, 8], 4), 2)?;
        (0..9).try_for_each(|_| tx.set_voxel(world, [(); 3].map(|()| rng.i64(-16..32)), 301))
    })?;
    store.prefetch(world, Area::around([0; 3], 1))?.wait()
}

#[test]
fn a_cursor_reads_what_the_store_does_and_allocates_nothing() -> Result<()> {
    let (store, world) = in_memory();
    scatter(&store, &world)?;
    let (mut cursor, voxels) = (store.cursor(&world)?, VoxelBox::from(Area::around([0; 3], 1)));
    let mut seen = Vec::with_capacity(voxels.volume());
    let allocations = allocation_counter::measure(|| {
        seen.extend(voxels_of(voxels).map(|at| cursor.get(at)));
        assert_eq!(
            [[128, 0, 0], [i64::MIN; 3]].map(|at| cursor.get(at)),
            [Sight::NotLoaded, Sight::Absent]
        );
        assert!(cursor.ray([0.5; 3], [1.0, 2.0, 3.0], f64::INFINITY, |_| false).unwrap().is_some());
        assert!(cursor.obstacle([-9.0; 3], [9.0; 3], |_| false).unwrap().is_none());
    });
    assert_eq!(allocations.count_total, 0);
    for (at, sight) in voxels_of(voxels).zip(seen) {
        assert_eq!(
            sight,
            store.voxel(&world, at)?.map_or(Sight::Absent, |voxel| Sight::Type(voxel.voxel_type()))
        );
    }
    Ok(())
}

#[test]
fn a_cursor_follows_commits_and_loads_and_never_reads_the_disk() -> Result<()> {
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new());
    let world = store.scope("world")?;
    store.write(|tx| {
        tx.put_page(&world, [0; 3], &[7; 4096]).and(tx.fill(&world, Brush::sphere([24; 3], 1), 5))
    })?;
    store.close()?;
    let store = disk.open(&Options::new().full_check(false));
    let world = store.scope("world")?;
    let (mut cursor, reads) = (store.cursor(&world)?, disk.reads_on_this_thread());
    assert_eq!(cursor.get([0; 3]), Sight::NotLoaded);
    assert_eq!(cursor.ray([0.5; 3], [1.0; 3], 9.0, is_solid)?.unwrap().sight, Sight::NotLoaded);
    assert_eq!(disk.reads_on_this_thread(), reads);

    let view = store.view(ViewPlan::new(&world, [0; 3], 1))?;
    view.wait();
    let mut look = || [[0; 3], [24; 3], [16; 3], [-1; 3]].map(|at| cursor.get(at));
    assert_eq!(look(), [Sight::Type(7), Sight::Type(5), Sight::Type(0), Sight::Absent]);
    store.write(|tx| tx.set_voxel(&world, [0; 3], 8).and(tx.set_has_generator(&world, true)))?;
    assert_eq!(look(), [Sight::Type(8), Sight::Type(5), Sight::Absent, Sight::Absent]);
    store.write(|tx| tx.drop_scope(&world))?;
    assert_eq!(look(), [Sight::NotLoaded; 4]);
    assert_eq!(kind(store.cursor(&world)), ErrorKind::NotFound);
    Ok(())
}

fn blocks(cursor: &mut VoxelCursor, at: [i64; 3]) -> bool {
    !matches!(cursor.get(at), Sight::Type(kind) if !is_solid(kind))
}

/// Where a ray of unit length enters a voxel, by cutting it with the three pairs of faces.
fn entry(from: [f64; 3], direction: [f64; 3], at: [i64; 3]) -> Option<f64> {
    let (mut enters, mut leaves) = (0.0_f64, f64::INFINITY);
    for axis in 0..3 {
        let [a, b] = [0, 1].map(|face| ((at[axis] + face) as f64 - from[axis]) / direction[axis]);
        (enters, leaves) = (enters.max(a.min(b)), leaves.min(a.max(b)));
    }
    (enters < leaves).then_some(enters)
}

#[test]
fn a_ray_stops_at_the_nearest_voxel_that_is_solid_or_missing() -> Result<()> {
    let ((store, world), mut rng) = (in_memory(), fastrand::Rng::with_seed(5));
    scatter(&store, &world)?;
    let (mut cursor, mut outcomes) = (store.cursor(&world)?, [0; 4]);
    for _ in 0..300 {
        let (from, reach) = ([(); 3].map(|()| 44.0 * rng.f64() - 14.0), 14.0 * rng.f64());
        let mut direction = [(); 3].map(|()| rng.f64() - 0.5);
        direction[rng.usize(..3)] *= f64::from(rng.u8(..2));
        let length = direction.iter().map(|axis| axis * axis).sum::<f64>().sqrt();
        let unit = direction.map(|axis| axis / length);
        let [start, end] = [0.0, reach]
            .map(|t| [0, 1, 2].map(|axis| (from[axis] + t * unit[axis]).floor() as i64));
        let nearest = voxels_of(VoxelBox::new(start, end))
            .filter(|&at| blocks(&mut cursor, at))
            .filter_map(|at| {
                Some((entry(from, unit, at).filter(|&distance| distance <= reach)?, at))
            })
            .min_by(|a, b| a.0.total_cmp(&b.0));
        let hit = cursor.ray(from, direction, reach, is_solid)?;
        assert_eq!(hit.map(|hit| hit.at), nearest.map(|(_, at)| at));
        if let Some((hit, (distance, at))) = hit.zip(nearest) {
            assert!((hit.distance - distance).abs() < 1e-9 && hit.sight == cursor.get(at));
            let before = [0, 1, 2]
                .map(|axis| (from[axis] + (distance - 1e-7).max(0.0) * unit[axis]).floor() as i64);
            assert_eq!([0, 1, 2].map(|axis| at[axis] + i64::from(hit.normal[axis])), before);
        }
        outcomes[match hit.map(|hit| hit.sight) {
            None => 0,
            Some(Sight::Type(_)) => 1,
            Some(Sight::Absent) => 2,
            Some(Sight::NotLoaded) => 3,
        }] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 5), "{outcomes:?}");
    Ok(())
}

#[test]
fn a_box_meets_a_solid_voxel_before_a_missing_one() -> Result<()> {
    let ((store, world), mut rng) = (in_memory(), fastrand::Rng::with_seed(6));
    scatter(&store, &world)?;
    let mut cursor = store.cursor(&world)?;
    for _ in 0..500 {
        let low = [(); 3].map(|()| f64::from(rng.i32(-36..64)) / 2.0);
        let high = low.map(|axis| axis + f64::from(rng.i32(1..9)) / 2.0);
        let voxels = VoxelBox::new(
            low.map(|axis| axis.floor() as i64),
            high.map(|axis| axis.ceil() as i64 - 1),
        );
        let blocking = Vec::from_iter(voxels_of(voxels).filter(|&at| blocks(&mut cursor, at)));
        let has_solid = blocking.iter().any(|&at| matches!(cursor.get(at), Sight::Type(_)));
        match cursor.obstacle(high, low, is_solid)? {
            None => assert_eq!(blocking.len(), 0),
            Some(found) => {
                assert!(blocking.contains(&found.at) && found.sight == cursor.get(found.at));
                assert_eq!(matches!(found.sight, Sight::Type(_)), has_solid);
            }
        }
    }
    Ok(())
}

#[test]
fn nonsense_from_a_client_is_refused() -> Result<()> {
    let (store, world) = in_memory();
    let mut cursor = store.cursor(&world)?;
    for bad in [f64::NAN, f64::INFINITY, -1e300] {
        assert_eq!(
            kind(cursor.ray([bad, 0.0, 0.0], [1.0; 3], 1.0, is_solid)),
            ErrorKind::InvalidInput
        );
        assert_eq!(
            kind(cursor.ray([0.0; 3], [bad, 0.0, 0.0], 1.0, is_solid)),
            ErrorKind::InvalidInput
        );
        assert_eq!(
            kind(cursor.obstacle([0.0; 3], [0.0, bad, 0.0], is_solid)),
            ErrorKind::InvalidInput
        );
    }
    assert_eq!(kind(cursor.ray([0.0; 3], [0.0; 3], 1.0, is_solid)), ErrorKind::InvalidInput);
    assert_eq!(kind(cursor.ray([0.0; 3], [1.0; 3], f64::NAN, is_solid)), ErrorKind::InvalidInput);
    assert_eq!(kind(cursor.obstacle([0.0; 3], [1e9; 3], is_solid)), ErrorKind::OverLimit);
    Ok(())
}
