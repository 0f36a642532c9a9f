//! MagicaVoxel files and maps.

use std::collections::BTreeMap;

use chunkvault::importing::ImportOptions;
use chunkvault::{Area, Coord, ErrorKind, Job, Result, Run, Store, TypeInfo, Voxel, map, vox};

use crate::support::*;

/// The name of each voxel that is not air.
pub fn named_voxels(store: &Store, area: Area) -> BTreeMap<(Coord, usize), String> {
    let (snapshot, world) = (store.snapshot().unwrap(), store.scope("").unwrap());
    let (palette, mut voxels) = (snapshot.palette(&world).unwrap(), BTreeMap::new());
    for chunk in all(snapshot.chunks(&world, area)) {
        let page = chunk.resolved_bytes();
        let solid = page.iter().enumerate().filter(|(_, byte)| **byte != 0);
        voxels.extend(
            solid.map(|(index, &byte)| ((chunk.at(), index), palette[&byte.into()].name.clone())),
        );
    }
    voxels
}

fn terrain(area: Area) -> Result<Store> {
    let (store, world) = in_memory();
    generate(&store, &world, area);
    store.write(|tx| {
        (1..12).try_for_each(|number| {
            tx.set_type(
                &world,
                number,
                Some(&TypeInfo::new(
                    format!("rock {number}"),
                    Some([number as u8 * 20, 0, 0, 255]),
                )),
            )
        })
    })?;
    Ok(store)
}

#[test]
fn a_box_survives_export_and_import_and_keeps_its_state() -> Result<()> {
    let (area, job, mut file) = (Area::new([-17, -1, 0], [0, 0, 1]), Job::new(), Vec::new());
    let (store, (copy, _)) = (terrain(area)?, in_memory());
    let world = store.scope("")?;
    store.write(|tx| tx.set_voxel(&world, [1; 3], Voxel::with_state(3, "gold")))?;
    let before = named_voxels(&store, area);
    vox::export(&mut file, &store.snapshot()?, &world, area, &job)?;
    store.write(|tx| tx.set_voxels(&world, [([0, 15, 16], 5), ([-200, -16, 0], 0)]))?;
    for target in [&store, &copy] {
        vox::import(target, &*file, &Default::default(), Run::Apply, &job)?;
        assert!(named_voxels(target, Area::ALL) == before);
    }
    assert_eq!(store.voxel(&world, [1; 3])?, Some(Voxel::with_state(3, "gold")));
    vox::import(&copy, &*file, &ImportOptions::new().at([1600, 0, 0]), Run::Apply, &job)?;
    assert_eq!(named_voxels(&copy, Area::ALL).len(), 2 * before.len());
    assert_eq!(
        kind(vox::import(&copy, &file[..file.len() / 2], &Default::default(), Run::Apply, &job)),
        ErrorKind::InvalidInput
    );
    Ok(())
}

#[test]
fn a_map_has_the_palettes_colours_and_keeps_any_world_within_its_size() -> Result<()> {
    let store = terrain(Area::new([0; 3], [1, 0, 0]))?;
    let world = store.scope("")?;
    let draw = || {
        let mut file = Vec::new();
        map::draw(
            &mut file,
            &store.snapshot().unwrap(),
            &world,
            Area::ALL,
            &map::Style::new().max_side(100),
            &Job::new(),
        )
        .unwrap();
        let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut pixels).unwrap();
        (frame.width, frame.height, pixels)
    };
    let (width, height, pixels) = draw();
    assert_eq!((width, height), (32, 16));
    assert!(pixels.chunks(4).all(|pixel| pixel[0] > 0 && pixel[1..] == [0, 0, 255]));
    store.write(|tx| tx.set_voxel(&world, [16_000_000, 0, -16_000_000], 1))?;
    assert!(matches!(draw(), (50..=100, 50..=100, _)));
    Ok(())
}
