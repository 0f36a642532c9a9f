//! What an import replaces is recorded, counted and can be taken back.

use chunkvault::importing::ImportOptions;
use chunkvault::{Intent, Job, Place, Record, Result, Run, Store, anvil};
use serde_json::json;

use super::*;

/// The store `w` holds the overworld, and `before` is its backup.
fn overworld_and_nether() -> Folder {
    let folder = Folder::new();
    let built = column(&[(-1, "deepslate"), (0, "stone"), (8, "oak_planks")]);
    let nether = column(&[(0, "netherrack"), (8, "air"), (9, "bedrock")]);
    folder.write_region("world/region/r.0.0.mca", &[with(built, "entities", nbt!([cow(1, 1.5)]))]);
    folder.write_region("nether/region/r.0.0.mca", &[nether]);
    folder.write_region("nether/entities/r.0.0.mca", &[nbt!({ "Entities": [cow(2, 1.5)] })]);
    assert_eq!(folder.ok("import w world").err, "");
    folder.ok("backup w before");
    folder
}

#[test]
fn a_world_imported_over_another_is_counted_and_can_be_undone() {
    let folder = overworld_and_nether();
    let ran = folder.ok("import w nether");
    assert_says(&ran.err, &["warning", "replaced 3 chunks and 1 records"]);
    assert_eq!(
        [folder.block("0,0,0"), folder.block("0,128,0")],
        ["minecraft:netherrack", "minecraft:air"]
    );
    folder.take_back(&ran);
    for export in ["--canonical", "--canonical --records"] {
        let of = |store| folder.ok(&format!("export {store} {export}")).out;
        assert_eq!(of("w"), of("before"));
    }
}

#[test]
fn empty_land_and_the_same_world_again_are_not_recorded() {
    let folder = overworld_and_nether();
    folder.write_region(
        "east/r.1.0.mca",
        &[with(column(&[(0, "dirt")]), "entities", nbt!([cow(3, 513.0)]))],
    );
    folder.write(
        "chunk.json",
        json!({ "coordinates": [0, 0, 99], "chunkState": "AQ==" }).to_string(),
    );
    for source in ["east", "world", "chunk.json", "chunk.json"] {
        let nothing = json!({ "chunks": 0, "records": 0, "settings": 0, "revisions": [] });
        assert_eq!(folder.json(&format!("import w {source}"))["replaced"], nothing, "{source}");
    }
    assert_eq!(folder.json("history w")["edits"], json!([]));
}

#[test]
fn a_dry_run_of_each_kind_shows_what_would_be_replaced_and_changes_nothing() {
    let folder = overworld_and_nether();
    folder.write("chunk.json", json!({ "coordinates": [0, 0, 0], "voxels": null }).to_string());
    folder.ok("export w --box 0,8,0:0,8,0 -o planks.vox");
    for (source, chunks) in [("nether", 3), ("chunk.json", 1), ("planks.vox --at 0,-128,0", 1)] {
        let bytes = folder.read("w");
        let shown = folder.json(&format!("import w {source} --dry-run"));
        assert!(shown["applied"] == false && shown["replaced"]["chunks"] == chunks, "{shown}");
        assert!(folder.read("w") == bytes);
        let elsewhere = folder.json(&format!("import new {source} --dry-run --scope town"));
        assert!(elsewhere["replaced"]["chunks"] == 0 && !folder.file("new").exists());

        let ran = folder.ok(&format!("import w {source}"));
        assert_says(&ran.err, &[&format!("replaced {chunks} chunks")]);
        assert_ne!(folder.block("0,0,0"), "minecraft:stone");
        folder.take_back(&ran);
        assert_eq!(folder.block("0,0,0"), "minecraft:stone");
    }
}

#[test]
fn a_dry_run_leaves_a_live_store_as_it_is() -> Result<()> {
    let (folder, job) = (overworld_and_nether(), Job::new());
    let store = Store::open(folder.file("w"))?;
    let revision = store.counters().revision;
    for (scope, replaced) in [("", 3), ("new", 0)] {
        let done = anvil::import(
            &store,
            folder.file("nether"),
            &ImportOptions::new().scope(scope),
            Run::Dry,
            &job,
        )?;
        assert_eq!((done.chunks, done.replaced.chunks), (3, replaced));
    }
    assert_eq!(store.counters().revision, revision);
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn a_terminal_is_asked_first() {
    let folder = overworld_and_nether();
    let on_terminal = |arguments: &str, typed: &str| {
        folder.write("typed", typed);
        let line = format!("'{}' import w {arguments}", env!("CARGO_BIN_EXE_chunkvault"));
        let output = std::process::Command::new("script")
            .args(["-qec", &line, "/dev/null"])
            .current_dir(folder.path())
            .stdin(std::fs::File::open(folder.file("typed")).unwrap())
            .output()
            .expect("this needs util-linux's script");
        let asked = String::from_utf8_lossy(&output.stdout).contains("Import anyway?");
        (output.status.code().unwrap(), asked, folder.block("0,0,0"))
    };
    assert_eq!(on_terminal("world", "n\n"), (0, false, "minecraft:stone".into()));
    assert_eq!(on_terminal("nether", "\n"), (1, true, "minecraft:stone".into()));
    assert_eq!(on_terminal("nether", "y\n"), (0, true, "minecraft:netherrack".into()));
    assert_eq!(on_terminal("world --yes", "n\n"), (0, false, "minecraft:stone".into()));
}

#[test]
fn a_column_replaces_its_earlier_import_and_what_the_game_made_stays() -> Result<()> {
    let (folder, (store, world)) = (Folder::new(), in_memory());
    let import = |name| {
        anvil::import(&store, folder.file(name), &Default::default(), Run::Apply, &Job::new())
    };
    let herd =
        |sections, cows: &[Value]| with(column(sections), "entities", Value::List(cows.into()));
    let monday = [
        herd(&[(0, "stone"), (5, "dirt")], &[cow(1, 1.5), cow(2, 1.5), cow(3, 1.5)]),
        herd(&[(0, "stone")], &[]),
        herd(&[(5, "dirt")], &[cow(4, 33.0)]),
    ];
    folder.write_region("monday/r.0.0.mca", &monday);
    let tuesday = [herd(&[(0, "stone")], &[]), herd(&[(0, "stone")], &[cow(2, 17.0)])];
    folder.write_region("tuesday/r.0.0.mca", &tuesday);
    import("monday")?;
    let (mut crate_, mut saddle) = (Record::new("crate", "Crate"), Record::new("saddle", "Saddle"));
    (crate_.place, saddle.place) = (world.place([0, 4, 0])?, Place::carried("", &cow_key(3)));
    store.write_as(&Intent::edit(), |tx| {
        tx.set_voxels(&world, [([1, 80, 1], 1), ([0, 900, 0], 1)])?;
        tx.save_record(&crate_)?;
        tx.save_record(&saddle)
    })?;

    let replaced = import("tuesday")?.replaced;
    // One section is gone, and what is kept of two columns lists other cows.
    assert_eq!((replaced.chunks, replaced.records), (3, 2));
    let now = store.snapshot()?;
    let is_there = |at| now.voxel(&world, at).unwrap().is_some();
    assert_eq!([[0, 80, 0], [0, 900, 0], [32, 80, 0]].map(is_there), [false, true, true]);
    let keys: Vec<String> = all(now.all_records()).into_iter().map(|record| record.key).collect();
    assert_eq!(keys, [cow_key(2), cow_key(3), cow_key(4), "crate".into(), "saddle".into()]);
    assert_eq!(now.record(&cow_key(2))?.unwrap().place, world.place([1, 4, 0])?);
    assert_sound(&store);
    Ok(())
}

#[test]
fn what_could_not_be_read_deletes_nothing() {
    let folder = overworld_and_nether();
    folder.write_region("torn/region/r.0.0.mca", &[column(&[(0, "stone")])]);
    folder.write_within("torn/entities/r.0.0.mca", "cut short");
    assert_eq!(folder.run("import w torn").status, 1);
    folder.ok(&format!("record w {}", cow_key(1)));
    folder.ok("import w nether/entities");
    folder.ok(&format!("record w {}", cow_key(2)));
    folder.write_region("nether/poi/r.0.0.mca", &[nbt!({ "Data": { "Sections": {} } })]);
    assert_says(&folder.run("import w nether/poi").err, &["holds no terrain"]);
    assert_eq!(folder.block("0,0,0"), "minecraft:stone");
    folder.lacks("export w --format anvil -o out");
    assert_eq!(folder.read_region("out/region/r.0.0.mca"), [column(&[(0, "stone")])]);
}

#[test]
fn json_that_replaces_records_and_settings_can_be_undone_also_if_it_stops_midway() {
    let folder = Folder::new();
    let lines = |state: &str, centred: bool| {
        let scope = json!({ "entry": "scope", "scopeKey": "town", "centred": centred, "settings": { "seed": state } });
        let chunk =
            |x| json!({ "scopeKey": "town", "coordinates": [x, 0, 0], "chunkState": state });
        let mut lines = vec![scope, json!({ "key": "crate", "state": state })];
        lines.extend((0..300).map(chunk));
        // It comes again in a later commit than its first time.
        lines.push(
            json!({ "scopeKey": "town", "coordinates": [0, 0, 0], "chunkState": state.repeat(2) }),
        );
        lines.iter().map(|line| format!("{line}\n")).collect::<String>()
    };
    folder.write("first", lines("AAAA", false));
    let first = folder.ok("import w first");
    assert!(first.err.is_empty() && first.out.contains("the later wins: 1"), "{first:?}");
    // An undo is an edit, and leaves a layout as it is.
    let content = || {
        folder
            .ok("export w --full --canonical")
            .out
            .replace("\"centred\":true", "\"centred\":false")
            .replace("\"edited\"", "\"imported\"")
    };
    let before = content();

    folder.write("second", lines("BBBB", true));
    let ran = folder.ok("import w second");
    assert_says(&ran.err, &["replaced 300 chunks, 1 records and 1 settings"]);
    assert_says(&ran.out, &["layout is changed"]);
    folder.take_back(&ran);
    assert_eq!(content(), before);

    folder.write("torn", lines("CCCC", true) + "{");
    let ran = folder.run("import w torn");
    assert!(ran.status == 2 && content() != before);
    folder.take_back(&ran);
    assert_eq!(content(), before);
}

#[test]
fn no_undo_is_promised_that_the_history_cannot_hold() {
    let folder = overworld_and_nether();
    folder.ok("retention w --max-size 1 --apply");
    let warned = folder.ok("import w nether").err;
    assert!(warned.contains("only a backup") && !warned.contains("undo"), "{warned}");
}

#[test]
fn the_undo_is_offered_while_retention_has_taken_only_notes() {
    let folder = overworld_and_nether();
    let far = vec![column(&[(0, "dirt"), (1, "dirt"), (2, "dirt")]); 1024];
    folder.write_region("nether/region/r.1.0.mca", &far);
    folder.ok("retention w --max-size 16KiB --apply");
    let ran = folder.ok("import w nether");
    assert_eq!(folder.run("changes w --since 3").status, 2);
    folder.take_back(&ran);
    assert_eq!(folder.block("0,0,0"), "minecraft:stone");
}

#[test]
#[cfg(unix)]
fn the_undo_line_can_be_pasted_into_a_shell() {
    let folder = overworld_and_nether();
    let name = "Zoe's world";
    std::fs::rename(folder.file("w"), folder.file(name)).unwrap();
    let warned = cli::Ran::of(folder.command("import").args([name, "nether"])).err;
    let (_, arguments) = warned.split_once("To take it back: chunkvault ").expect(&warned);
    let line = format!("'{}' {arguments}", env!("CARGO_BIN_EXE_chunkvault"));
    let mut shell = std::process::Command::new("sh");
    assert_eq!(cli::Ran::of(shell.args(["-c", &line]).current_dir(folder.path())).status, 0);
    std::fs::rename(folder.file(name), folder.file("w")).unwrap();
    assert_eq!(folder.block("0,0,0"), "minecraft:stone");
}

#[test]
#[ignore = "the full size"]
fn an_import_that_replaces_more_than_a_transaction_holds_is_undone_by_its_line() {
    let folder = Folder::new();
    for block in ["stone", "dirt"] {
        let sections: Vec<_> = (0..100).map(|y| (y, block)).collect();
        for region in 0..2 {
            let name = format!("{block}/r.{region}.0.mca");
            folder.write_region(&name, &vec![column(&sections); 1024]);
        }
    }
    folder.ok("import w stone");
    folder.ok("backup w before");
    let ran = folder.ok("import w dirt");
    assert_says(&ran.err, &["replaced 204800 chunks"]);
    let in_steps = "--through";
    assert_says(&folder.take_back(&ran).out, &[in_steps]);
    let differences = folder.run("diff w before").out;
    assert!(!differences.contains("chunk"), "{}", &differences[..differences.len().min(500)]);
}
