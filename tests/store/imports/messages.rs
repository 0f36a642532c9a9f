//! What the commands around an import say, refuse and draw.

use std::io::Write;

use serde_json::json;

use super::*;

fn imported(chunks: &[Value]) -> Folder {
    let folder = Folder::new();
    folder.write_region("r.0.0.mca", chunks);
    folder.ok("import w r.0.0.mca");
    folder
}

#[test]
fn a_file_in_another_format_is_refused_by_the_formats_name() {
    let folder = Folder::new();
    let gzip = |bytes: &[u8]| {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(bytes).unwrap();
        packer.finish().unwrap()
    };
    let schematic = gzip(&fastnbt::to_bytes(&nbt!({ "Version": 2 })).unwrap());
    for (name, bytes, saying) in [
        ("tiny.schem", &schematic[..], "Sponge schematic"),
        ("unnamed", &schematic, "NBT file"),
        ("level.dat", &schematic, "the folder"),
        ("chunks.json", &gzip(b"{}"), "gzip"),
        ("r.0.0.mcr", &[0; 8192], "McRegion"),
        ("r.0.0.linear", b"\xc3\xff\x13\x18", "Linear"),
        ("map.sqlite", b"SQLite format 3\0", "Luanti"),
        ("download", b"PK\x03\x04", "zip archive"),
    ] {
        folder.write(name, bytes);
        folder.refuses(&format!("import w {name}"), &[saying]);
    }
    assert!(!folder.file("w").exists());
    folder.write("misnamed.schem", r#"{"coordinates": [0, 0, 0]}"#);
    assert_eq!(folder.json("import w misnamed.schem")["chunks"], 1);
}

#[test]
fn nothing_is_written_under_the_name_of_another_format() {
    let folder = imported(&[column(&[(0, "stone")])]);
    for extension in ["schematic", "mca", "litematic", "OBJ", "png"] {
        folder.refuses(&format!("export w -o out.{extension}"), &["JSON Lines", ".vox"]);
    }
    folder.refuses("map w -o out.jpg", &["PNG"]);
    folder.refuses("export w -o w-log", &["its log"]);
    assert_eq!(folder.names(), ["r.0.0.mca", "w"]);
    assert_eq!(folder.ok("export w -o out.txt").out, "Wrote 1 chunks to out.txt.\n");
    assert_says(&folder.ok("export w --records -o out").out, &["0 records to"]);
}

#[test]
fn a_map_looks_through_invisible_blocks() {
    let draw = |above: [&str; 3]| {
        let folder = imported(&above.map(|block| column(&[(0, "grass_block"), (10, block)])));
        folder.ok("map w -o m.png");
        folder.read("m.png")
    };
    let grass = draw(["air"; 3]);
    assert!(draw(["barrier", "light", "structure_void"]) == grass);
    assert!(draw(["air", "air", "light_gray_wool"]) != grass);
}

#[test]
fn a_prune_counts_state_and_the_columns_that_it_cuts_through_and_cuts_none_of_minecrafts() {
    let chest = nbt!([{ "id": "minecraft:chest", "x": 17, "y": 65, "z": 1 }]);
    let folder = imported(&[
        column(&[(3, "stone")]),
        with(column(&[(3, "stone"), (4, "chest")]), "block_entities", chest),
        with(column(&[(2, "stone"), (3, "stone"), (4, "dirt")]), "entities", nbt!([cow(1, 33.0)])),
    ]);
    assert_eq!(folder.json("prune w --origin imported --box 0,3,0:2,3,0")["chunks"], 0);
    let whole = folder.json("prune w --origin imported --outside 0,-8,0:0,24,0");
    assert_eq!([&whole["columns"], &whole["chunks"], &whole["columnsCut"]], [1, 3, 0]);

    // The same chunks, but for those at y 0, in a scope that is not Minecraft's.
    folder.ok("export w --box 0,1,0:2,9,0 -o chunks");
    folder.ok("export w --records -o records");
    folder.ok("import v chunks");
    folder.ok("import v records");
    let counts = |filter: &str| {
        let done = folder.json(&format!("prune v --origin imported {filter}"));
        json!([
            done["chunks"],
            done["chunksWithState"],
            done["voxelsWithState"],
            done["columnsCut"]
        ])
    };
    assert_eq!(counts("--outside 0,-8,0:0,24,0"), json!([4, 1, 1, 1]));
    assert_eq!(counts("--box 0,3,0:2,3,0"), json!([3, 0, 0, 2]));
    let ran = folder.ok("prune v --origin imported --older-than now");
    assert_says(&ran.out, &["1 of those chunks have state", "1 columns are cut through"]);
    assert_says(&ran.err, &["players built", "counts from the import"]);
    assert_eq!(counts("--outside 0,-8,0:0,24,0 --apply"), json!([4, 1, 1, 1]));
}

#[test]
fn the_manuals_recipe_prunes_nothing_that_was_imported() {
    let folder = imported(&vec![column(&[(0, "stone")]); 32]);
    let recipe = include_str!("../../../docs/operations.md").lines().filter_map(|line| {
        line.strip_prefix("chunkvault prune ")?.split_once(' ').map(|(_, flags)| flags)
    });
    assert!(recipe.inspect(|flags| drop(folder.ok(&format!("prune w {flags}")))).count() > 1);
    assert_eq!(folder.ok("export w").out.lines().count(), 32);
}

#[test]
fn a_box_that_holds_nothing_gets_a_hint_that_boxes_are_in_chunks() {
    let folder = imported(&[column(&[(4, "stone")])]);
    for command in ["rollback w --box", "history w --box", "export w --box", "prune w --outside"] {
        let warned = folder.ok(&format!("{command} 0,55,0:10,75,10")).err;
        assert_says(&warned, &["in chunks, not voxels", "0,3,0:0,4,0"]);
        assert_eq!(folder.ok(&format!("{command} 0,3,0:0,4,0")).err, "");
    }
}

#[test]
fn changes_names_a_scope_once_for_a_commit() {
    let folder = imported(&[column(&[(0, "stone"), (1, "dirt"), (2, "sand")])]);
    let listed = folder.ok("changes w").out;
    let mut lines = Vec::from_iter(listed.lines().filter(|line| line.contains("wrote scope")));
    let count = lines.len();
    lines.dedup();
    assert!(count > 0 && lines.len() == count, "{listed}");
}

#[test]
fn an_accent_stays_on_its_letter() {
    let (folder, name) = (imported(&[column(&[(0, "stone")])]), "Zoe\u{308}'s");
    folder.write(
        "edit",
        json!({ "cause": name, "edits": [{ "at": [0, 0, 0], "voxelType": 1 }] }).to_string(),
    );
    folder.ok(&format!("edit w edit --scope {name}"));
    assert_says(
        &folder.ok("history w").out,
        &[&format!("(\"{name}\")"), &format!("scope \"{name}\"")],
    );
    assert!(!folder.ok("changes w").out.contains('\\'));
}
