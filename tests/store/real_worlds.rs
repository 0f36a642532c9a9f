//! Worlds that other programs wrote, against the figures of an independent decoder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use chunkvault::{Area, Job, Options, Result, Run, Scope, Snapshot, Store, anvil, luanti, vox};
use serde_json::{Value, json};

use crate::imports::read_region;
use crate::support::*;

const AIR: [&str; 3] = ["minecraft:cave_air", "minecraft:void_air", "ignore"];

fn expected(format: &str) -> serde_json::Map<String, Value> {
    let all: Value =
        std::fs::read_to_string(worlds().join("expected.json")).unwrap().parse().unwrap();
    all[format].as_object().unwrap().clone()
}

/// The blocks that are not air, their position sum, and the voxels with state.
fn figures(snapshot: &Snapshot, scope: &Scope) -> Result<(u64, u64, usize)> {
    let hashes: BTreeMap<u16, u64> = snapshot
        .palette(scope)?
        .into_iter()
        .filter(|(number, info)| *number != 0 && !AIR.contains(&&*info.name))
        .map(|(number, info)| (number, crc32fast::hash(info.name.as_bytes()).into()))
        .collect();
    let by_type: Vec<_> = (0..=u16::MAX).map(|kind| hashes.get(&kind).copied()).collect();
    let (mut blocks, mut sum, mut with_state) = (0, 0_u64, 0);
    for chunk in snapshot.chunks(scope, Area::ALL) {
        let chunk = chunk?;
        let mut types = [0; 4096];
        chunk.resolved_types(&mut types);
        let voxels = types.map(|kind| by_type[usize::from(kind)]);
        with_state += chunk.overrides().filter(|(_, entry)| entry.voxel.state().is_some()).count();
        let within: u64 = (1..).zip(voxels).map(|(place, hash)| place * hash.unwrap_or(0)).sum();
        let [x, y, z] = chunk.at();
        sum = sum.wrapping_add(
            within.wrapping_mul(1 + u64::from(crc32fast::hash(format!("{x},{y},{z}").as_bytes()))),
        );
        blocks += voxels.iter().flatten().count() as u64;
    }
    Ok((blocks, sum, with_state))
}

#[test]
#[ignore = "needs CHUNKVAULT_WORLDS"]
fn every_anvil_world_comes_back_exactly() -> Result<()> {
    for (name, expected) in expected("anvil") {
        let folder = Folder::new();
        let imported = anvil::import(
            &Store::open(folder.file("w"))?,
            worlds().join("anvil").join(&name),
            &Default::default(),
            Run::Apply,
            &Job::new(),
        )?;
        let store = Options::new().read_only().open(folder.file("w"))?;
        let (snapshot, world) = (store.snapshot()?, store.scope("")?);
        let (blocks, sum, with_state) = figures(&snapshot, &world)?;
        let found = json!([
            blocks,
            sum.to_string(),
            with_state,
            snapshot.all_records().count(),
            imported.details.columns,
            imported.unreadable_count
        ]);
        let field = |name: &str| &expected[name];
        assert_eq!(
            found,
            json!([
                field("non_air_blocks"),
                field("position_sum"),
                field("block_entities"),
                field("entities"),
                field("chunks"),
                0
            ]),
            "{name}"
        );
        assert!(imported.warnings.is_empty() && imported.revisions.is_empty(), "{name}");
        if name == "minestom-1.21.11" {
            assert_eq!(
                (imported.details.unfinished_columns, imported.details.columns_with_blocks),
                (278, 897)
            );
        }
        let palette = snapshot.palette(&world)?;
        for probe in expected["probes"].as_array().unwrap() {
            let voxel = snapshot
                .voxel(&world, serde_json::from_value(probe["pos"].clone()).unwrap())?
                .unwrap();
            assert_eq!(palette[&voxel.voxel_type()].name, probe["state"], "{name}");
        }
        assert_sound(&store);
    }
    Ok(())
}

/// Asserts that two worlds have the same values and times in the same slots.
fn assert_same_regions(source: &Path, export: &Path) {
    let mut compared = 0;
    for folder in ["region", "entities"] {
        let list = |world: &Path| -> BTreeSet<_> {
            let files = std::fs::read_dir(world.join(folder)).into_iter().flatten();
            files.map(|file| file.unwrap().file_name()).collect()
        };
        assert_eq!(list(source), list(export));
        for name in list(source) {
            let [ours, theirs] = [export, source].map(|world| world.join(folder).join(&name));
            let (our_chunks, their_chunks) = (read_region(&ours), read_region(&theirs));
            let slots = |file: &Path| -> Vec<_> {
                let bytes = std::fs::read(file).unwrap();
                let used = (0..4096).step_by(4).filter(|&at| bytes[at..at + 4] != [0; 4]);
                used.map(|at| (at, bytes[4096 + at..][..4].to_vec())).collect()
            };
            assert_eq!(slots(&ours), slots(&theirs), "{theirs:?}");
            assert_eq!(our_chunks.len(), slots(&theirs).len());
            let differing = our_chunks.iter().zip(&their_chunks).position(|(a, b)| a != b);
            assert_eq!(differing, None, "{theirs:?}");
            compared += their_chunks.len();
        }
    }
    assert!(compared > 0);
}

#[test]
#[ignore = "needs CHUNKVAULT_WORLDS"]
fn every_anvil_world_goes_in_whole_and_out_with_the_same_values() -> Result<()> {
    for (name, expected) in expected("anvil") {
        let (folder, source, job) = (Folder::new(), worlds().join("anvil").join(&name), Job::new());
        let store = Store::open(folder.file("w"))?;
        let done = anvil::import(&store, &source, &Default::default(), Run::Apply, &job)?;
        assert!(done.warnings.is_empty() && done.unreadable_count == 0, "{name}: {done:?}");
        let (snapshot, world) = (store.snapshot()?, store.scope("")?);
        let (blocks, sum, with_state) = figures(&snapshot, &world)?;
        let fields = ["non_air_blocks", "position_sum", "block_entities", "entities", "chunks"];
        assert_eq!(
            json!([blocks, sum.to_string(), with_state, done.records, done.details.columns]),
            json!(fields.map(|field| &expected[field])),
            "{name}"
        );
        assert_eq!(done.details.blocks, blocks);
        let out = anvil::export(&snapshot, &world, folder.file("out"), None, 2, &job)?;
        assert!(out.edited_columns == 0 && out.warnings.is_empty(), "{name}: {out:?}");
        assert_same_regions(&source, &folder.file("out"));
        let again = anvil::import(&store, &source, &Default::default(), Run::Apply, &job)?;
        assert!(again.replaced.is_empty(), "{name}: {:?}", again.replaced);
        for (at, _) in
            all(snapshot.heads(&world, Area::ALL)).into_iter().filter(|(at, _)| at[1] == 0)
        {
            assert!(!anvil::is_column_edited(&snapshot, &world, [at[0], at[2]])?, "{name}: {at:?}");
        }
        assert_sound(&store);
    }
    Ok(())
}

#[test]
#[ignore = "needs CHUNKVAULT_WORLDS"]
fn every_luanti_world_goes_in_and_out_unchanged() -> Result<()> {
    for (name, expected) in expected("luanti") {
        let (folder, job, (store, world)) = (Folder::new(), Job::new(), in_memory());
        let done = luanti::import(
            &store,
            worlds().join("luanti").join(&name),
            &Default::default(),
            Run::Apply,
            &job,
        )?;
        let snapshot = store.snapshot()?;
        let (nodes, sum, with_state) = figures(&snapshot, &world)?;
        let fields = ["non_air_blocks", "non_air_blocks", "position_sum", "mapblocks"];
        assert_eq!(
            json!([nodes, done.details.nodes, sum.to_string(), done.chunks]),
            json!(fields.map(|field| &expected[field])),
            "{name}"
        );
        assert!(
            done.unreadable_count == 0 && with_state as u64 == done.details.nodes_with_state,
            "{done:?}"
        );
        let states = all(snapshot.overrides(&world, [0; 3], u32::MAX, None));
        let texts =
            states.iter().filter_map(|found| luanti::state_as_text(found.entry.voxel.state()?));
        assert_eq!(
            expected["nodes_with_metadata"],
            texts.filter(|text| !text.starts_with("{timer")).count()
        );
        let out = luanti::export(&snapshot, &world, folder.file("out"), 2, &job)?;
        assert!(out.warnings.is_empty(), "{out:?}");
        let back = luanti::import(&store, folder.file("out"), &Default::default(), Run::Dry, &job)?;
        assert!(back.replaced.is_empty(), "{back:?}");
        assert_eq!([back.chunks, back.records], [done.chunks, done.records]);
    }
    Ok(())
}

#[test]
#[ignore = "needs CHUNKVAULT_WORLDS"]
fn a_real_world_survives_a_second_import_a_full_export_and_a_push() {
    let folder = Folder::new();
    let import = || {
        assert!(
            folder
                .command("import w --scope town")
                .arg(worlds().join("anvil/chunker-1.20.5-built"))
                .output()
                .unwrap()
                .status
                .success()
        )
    };
    import();
    let url = format!("file://{}/bucket", folder.path().display());
    for command in [
        "export w --full -o w.jsonl",
        "import copy w.jsonl",
        &format!("push w {url} --scope town"),
        &format!("pull {url} pulled --scope town"),
    ] {
        folder.ok(command);
    }
    import();
    folder.ok("diff w copy");
    folder.ok("diff w pulled");
}

#[test]
#[ignore = "needs CHUNKVAULT_WORLDS"]
fn every_vox_file_has_its_voxels_and_colours_and_survives_an_export() -> Result<()> {
    for (name, expected) in expected("vox") {
        let ((store, world), (copy, _), job) = (in_memory(), in_memory(), Job::new());
        let file = std::fs::read(worlds().join("vox").join(&name))?;
        let done = vox::import(&store, &*file, &Default::default(), Run::Apply, &job)?;
        assert_eq!(
            json!([done.details.instances, done.details.placed_voxels, done.details.colours]),
            json!([expected["instances"], expected["instanced_voxels"], expected["colours"]]),
            "{name}"
        );
        let source = dot_vox::load_bytes(&file).unwrap();
        let used = source
            .models
            .iter()
            .flat_map(|model| &model.voxels)
            .map(|voxel| <[u8; 4]>::from(source.palette[usize::from(voxel.i)]));
        let stored = store
            .snapshot()?
            .palette(&world)?
            .into_iter()
            .filter(|(number, _)| *number != 0)
            .filter_map(|(_, info)| info.colour);
        assert_eq!(BTreeSet::from_iter(stored), BTreeSet::from_iter(used), "{name}");
        assert_eq!(figures(&store.snapshot()?, &world)?.0, done.details.voxels);

        let (area, mut exported) = (Area::around([0; 3], 4), Vec::new());
        vox::export(&mut exported, &store.snapshot()?, &world, area, &job)?;
        vox::import(&copy, &*exported, &Default::default(), Run::Apply, &job)?;
        assert_eq!(
            crate::vox::named_voxels(&copy, area),
            crate::vox::named_voxels(&store, area),
            "{name}"
        );
    }
    Ok(())
}

#[test]
#[cfg(unix)]
#[ignore = "needs CHUNKVAULT_WORLDS"]
fn the_operations_page_works_from_top_to_bottom() -> Result<()> {
    let (folder, page) = (Folder::new(), include_str!("../../docs/operations.md"));
    std::fs::create_dir(folder.file("saves"))?;
    std::os::unix::fs::symlink(
        worlds().join("anvil/pumpkin-1.21.6-lz4"),
        folder.file("saves/MyWorld"),
    )?;
    let script: String =
        page.split("```sh").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let tools = std::path::Path::new(env!("CARGO_BIN_EXE_chunkvault")).parent().unwrap();
    let ran = cli::Ran::of(
        std::process::Command::new("/bin/sh")
            .args(["-ec", &script])
            .env("PATH", tools)
            .current_dir(folder.path()),
    );
    assert!(
        ran.status == 0
            && ran.out.contains("Reverted 1 edits")
            && ran.out.contains("{\"voxelType\":3,"),
        "{ran:?}"
    );
    assert!(
        !ran.out.contains("Deleted 0 chunks") && ran.out.contains("No differences.\n"),
        "{ran:?}"
    );
    Ok(())
}
