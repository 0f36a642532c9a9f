//! What is pasted into a world is someone's work, whichever way it came.

use chunkvault::importing::ImportOptions;
use chunkvault::{
    Area, ErrorKind, Intent, Job, Result, Run, Store, anvil, json, maintenance, schematic, vox,
};

use super::*;

/// The store `w` has one column that nobody visited, and each file has a gold block for it.
fn unvisited_column() -> Folder {
    let folder = Folder::new();
    folder.write_region("in/region/r.0.0.mca", &[column(&[(0, "stone")])]);
    folder
        .write_region("gold/region/r.0.0.mca", &[column(&[(0, "gold_block"), (5, "gold_block")])]);
    folder.ok("import w in");
    folder.ok("import g gold");
    folder.ok("export g --voxels 1,1,1:1,1,1 -o one.vox");
    folder.ok("export g --voxels 1,1,1:1,1,1 -o one.schem");
    folder.ok("export g --box 0,5,0:0,5,0 -o above.jsonl");
    folder
}

#[test]
fn no_paste_is_pruned_with_the_unvisited_land_around_it() {
    for (paste, at) in [
        ("import w one.vox", "1,1,1"),
        ("import w one.vox --at 0,80,0", "1,81,1"),
        ("import w one.schem --at 1,1,1", "1,1,1"),
        ("import w above.jsonl", "1,81,1"),
        ("copy g w --voxels 1,1,1:1,1,1 --to 1,1,1 --apply", "1,1,1"),
        ("copy g w --box 0,5,0:0,5,0 --to 0,5,0 --apply", "1,81,1"),
    ] {
        let folder = unvisited_column();
        assert_eq!(folder.json("prune w --inhabited-below 1m")["columns"], 1);
        folder.ok(paste);
        for prune in ["prune w --apply", "prune w --inhabited-below 1m --apply"] {
            assert_eq!(folder.json(prune)["chunks"], 0, "{paste}");
        }
        assert_eq!(folder.block(at), "minecraft:gold_block", "{paste}");
    }
}

#[test]
fn a_paste_that_was_stored_as_imported_is_found_by_its_blocks() -> Result<()> {
    let folder = unvisited_column();
    let options = ImportOptions::new().intent(Intent::imported());
    let store = Store::open(folder.file("w"))?;
    vox::import(&store, &*folder.read("one.vox"), &options, Run::Apply, &Job::new())?;
    store.close()?;
    let pruned = folder.json("prune w --inhabited-below 1m");
    assert!(pruned["chunks"] == 0 && pruned["keptColumns"]["edited"] == 1, "{pruned}");
    Ok(())
}

#[test]
fn a_paste_by_the_library_outlasts_a_prune_and_can_be_undone() -> Result<()> {
    let (folder, job) = (unvisited_column(), Job::new());
    let options = ImportOptions::new().at([1, 1, 1]);
    for name in ["one.vox", "one.schem"] {
        let ((store, world), file) = (in_memory(), folder.read(name));
        generate(&store, &world, Area::around([0; 3], 0));
        let before = store.chunk(&world, [0; 3])?.unwrap().resolved_bytes();
        let revisions = match name {
            "one.vox" => vox::import(&store, &*file, &options, Run::Apply, &job)?.revisions,
            _ => schematic::import(&store, &*file, &options, Run::Apply, &job)?.revisions,
        };
        let mut plan = maintenance::PrunePlan::new(&world);
        plan.origins.push(chunkvault::chunks::Origin::Imported);
        assert_eq!(maintenance::prune(&store, &plan, Run::Apply, &job)?.chunks, 0);
        assert_ne!(store.chunk(&world, [0; 3])?.unwrap().resolved_bytes(), before);
        store.undo(&revisions, &Intent::edit(), Run::Apply)?;
        assert_eq!(store.chunk(&world, [0; 3])?.unwrap().resolved_bytes(), before);
    }
    Ok(())
}

#[test]
fn what_has_its_own_coordinates_refuses_to_be_placed() {
    let (folder, (store, _), job) = (unvisited_column(), in_memory(), Job::new());
    let (options, lines) = (ImportOptions::new().at([16, 0, 0]), folder.read("above.jsonl"));
    let world = anvil::import(&store, folder.file("in"), &options, Run::Apply, &job);
    let chunks = json::import(&store, &*lines, &options, Run::Apply, &job);
    assert_eq!([kind(world), kind(chunks)], [ErrorKind::InvalidInput; 2]);
    assert_eq!(store.counters().revision, 0);
}
