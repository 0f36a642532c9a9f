//! Pages with types above 255.

use chunkvault::maintenance::{self, CopyPlan, Packing};
use chunkvault::{
    Area, ErrorKind, HistoryFilter, Intent, Job, Options, Page, Result, Run, Store, TypeInfo,
    Types, Voxel, json, map, vox,
};

use crate::support::*;

fn wide(seed: u64) -> [u16; 4096] {
    page(seed).map(|kind| u16::from(kind) * 100)
}

fn with_wide_page() -> Result<(Store, chunkvault::Scope)> {
    let (store, world) = in_memory();
    store.write(|tx| tx.put_page(&world, [0; 3], Page::from_types(&wide(1))))?;
    Ok((store, world))
}

fn types_at(store: &Store, at: [i32; 3]) -> [u16; 4096] {
    store.chunk(&store.scope("").unwrap(), at).unwrap().unwrap().types().unwrap().to_array()
}

#[test]
fn the_new_calls_are_exact_and_the_old_ones_give_0_for_what_does_not_fit() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    let (world, many) = (store.scope("")?, std::array::from_fn(|index| index as u16 * 16 + 15));
    store.write(|tx| tx.put_page(&world, [9; 3], Page::from_types(&page(1).map(u16::from))))?;
    assert!(flags(&store).is_empty());
    store.write(|tx| {
        tx.put_page(&world, [0; 3], Page::from_types(&wide(1)))?;
        tx.put_page(&world, [1, 0, 0], Page::from_types(&many))?;
        tx.set_voxel(&world, [0, 0, 0], 9)?;
        tx.set_voxel(&world, [1, 0, 0], 999)
    })?;
    assert_eq!(flags(&store), ["wide-pages"]);
    store.close()?;

    let store = Store::open(folder.file("w"))?;
    let world = store.scope("")?;
    let (chunk, mut expected, mut resolved) =
        (store.chunk(&world, [0; 3])?.unwrap(), wide(1), [1; 4096]);
    let Some(Types::Indexed { indices, palette, .. }) = chunk.types() else { panic!() };
    assert_eq!(indices.map(|index| palette[usize::from(index)]), expected);
    assert_eq!(chunk.types().unwrap().as_bytes(), None);
    (expected[0], expected[1]) = (9, 999);
    chunk.resolved_types(&mut resolved);
    assert!(resolved == expected);
    assert!(matches!(store.chunk(&world, [1, 0, 0])?.unwrap().types(), Some(Types::Planes { .. })));
    assert_eq!(
        (types_at(&store, [1, 0, 0]), store.voxel(&world, [31, 15, 15])?),
        (many, Some(65_535.into()))
    );
    Ok(())
}

#[test]
fn a_host_can_forbid_them() -> Result<()> {
    let store = Options::new().allow_flags([]).open_in_memory()?;
    let world = store.scope("")?;
    let put = store.write(|tx| tx.put_page(&world, [0; 3], Page::from_types(&wide(1))));
    assert_eq!(kind(put), ErrorKind::FlagNotAllowed);
    assert!(store.chunk(&world, [0; 3])?.is_none());
    Ok(())
}

#[test]
fn a_fold_takes_every_type_unless_wide_pages_are_forbidden() -> Result<()> {
    for (options, left) in [(Options::new(), 1), (Options::new().allow_flags([]), 3)] {
        let store = options.fold_above(3).open_in_memory()?;
        let world = store.scope("")?;
        let voxels = [5.into(), 300.into(), 65_534.into(), Voxel::with_state(301, "chest")];
        store.write(|tx| {
            tx.put_page(&world, [0; 3], &[1; 4096])?;
            tx.set_voxels(&world, (0..).zip(voxels.clone()).map(|(x, voxel)| ([x, 0, 0], voxel)))
        })?;
        assert_eq!(store.chunk(&world, [0; 3])?.unwrap().overrides().len(), left);

        assert!(
            (0..)
                .zip(voxels)
                .all(|(x, voxel)| store.voxel(&world, [x, 0, 0]).unwrap() == Some(voxel))
        );
    }
    Ok(())
}

#[test]
fn history_and_undo_are_exact() -> Result<()> {
    let (store, world) = with_wide_page()?;
    let mut changed = wide(1);
    changed[17] = 40_000;
    let commit = store.write_as(&Intent::edit().actor(7), |tx| {
        tx.put_page(&world, [0; 3], Page::from_types(&changed))
    })?;
    let edits = all(store.snapshot()?.history(&HistoryFilter::new().actor(7)));
    let edits: Vec<_> =
        edits.into_iter().map(|edit| (edit.at(), edit.before, edit.after)).collect();
    let voxel = |kind: u16| Some(Voxel::from(kind));
    assert_eq!(edits, [([1, 1, 0], voxel(wide(1)[17]), voxel(40_000))]);
    assert_eq!(store.undo(&[commit.revision()], &Intent::edit(), Run::Apply)?.reverted, 1);
    assert_eq!(types_at(&store, [0; 3]), wide(1));
    Ok(())
}

#[test]
fn chunk_json_keeps_its_shape_and_a_full_export_keeps_the_page_wide() -> Result<()> {
    let ((store, world), job) = (with_wide_page()?, Job::new());
    let (mut plain, mut full) = (Vec::new(), Vec::new());
    json::export_chunks(
        &mut plain,
        &store.snapshot()?,
        &world,
        Area::ALL,
        json::Detail::All,
        &job,
    )?;
    json::export_store(&mut full, &store.snapshot()?, None, json::Detail::All, &job)?;
    let shape: serde_json::Value = serde_json::from_slice(&plain).unwrap();
    let high = wide(1).iter().filter(|&&kind| kind > 255).count();
    assert!(
        high > 0
            && shape["voxelStates"].as_array().unwrap().len() == high
            && shape["voxels"].is_string()
    );
    assert!(full.starts_with(br#"{"entry":"store","version":2"#));
    for lines in [plain, full] {
        let (copy, into) = in_memory();
        assert!(
            json::import(&copy, &*lines, &Default::default(), Run::Apply, &job)?
                .details
                .unknown_fields
                .is_empty()
        );
        assert_eq!(copy.chunk(&into, [0; 3])?.unwrap().overrides().len(), 0);
        assert_same(&store, &copy);
        assert_eq!(
            json::import(&store, &*lines, &Default::default(), Run::Apply, &job)?.details.unchanged,
            1
        );
    }
    Ok(())
}

#[test]
fn a_copy_matches_high_types_by_name_and_never_hands_out_one_that_is_in_use() -> Result<()> {
    let (store, world) = in_memory();
    let town = store.scope("town")?;
    store.write(|tx| {
        tx.set_type(&world, 700, Some(&TypeInfo::new("marble", None)))?;
        tx.put_page(&world, [0; 3], Page::from_types(&[700; 4096]))?;
        tx.put_page(&town, [5; 3], Page::from_types(&[700; 4096]))
    })?;
    let plan = CopyPlan::new(&world, Area::new([0; 3], [0; 3]), &town, [0; 3]);
    maintenance::copy(&store.snapshot()?, &store, &plan, Run::Apply, &Job::new())?;
    let kind = store.voxel(&town, [3; 3])?.unwrap().voxel_type();
    assert!(kind != 700 && store.snapshot()?.palette(&town)?[&kind].name == "marble");
    Ok(())
}

#[test]
fn a_dense_copy_is_smaller_and_the_same() -> Result<()> {
    let ((store, world), folder) = (in_memory(), Folder::new());
    store.write_as(&Intent::generated(), |tx| {
        (0..200).try_for_each(|x| tx.put_page(&world, [x, 0, 0], Page::from_types(&wide(x as u64))))
    })?;
    let bytes = |name: &str, packing| {
        maintenance::backup(&store.snapshot().unwrap(), folder.file(name), packing, &Job::new())
            .unwrap();
        let copy = Store::open(folder.file(name)).unwrap();
        assert_same(&store, &copy);
        copy.snapshot()
            .unwrap()
            .table_usage()
            .unwrap()
            .iter()
            .map(|table| table.row_bytes)
            .sum::<u64>()
    };
    assert!(bytes("dense", Packing::Dense) < bytes("fast", Packing::Unchanged));
    Ok(())
}

#[test]
fn a_map_and_a_vox_file_see_what_they_would_in_overrides() -> Result<()> {
    let ((store, world), (twin, twin_world), job) = (with_wide_page()?, in_memory(), Job::new());
    let types = voxels_of(chunkvault::VoxelBox::of_chunk([0; 3])).zip(wide(1));
    twin.write(|tx| tx.set_voxels(&twin_world, types))?;
    let [ours, theirs] = [(&store, &world), (&twin, &twin_world)].map(|(store, scope)| {
        let (snapshot, mut picture, mut model) =
            (store.snapshot().unwrap(), Vec::new(), Vec::new());
        map::draw(&mut picture, &snapshot, scope, Area::ALL, &map::Style::new().max_side(64), &job)
            .unwrap();
        vox::export(&mut model, &snapshot, scope, Area::new([0; 3], [0; 3]), &job).unwrap();
        (picture, model)
    });
    assert!(ours.0 == theirs.0 && ours.1.len() == theirs.1.len());
    store.write(|tx| tx.set_voxel(&world, [0; 3], 77))?;
    vox::import(&store, &*theirs.1, &Default::default(), Run::Apply, &job)?;
    assert_eq!(types_at(&store, [0; 3]), wide(1));
    assert_eq!(store.chunk(&world, [0; 3])?.unwrap().overrides().len(), 0);
    Ok(())
}
