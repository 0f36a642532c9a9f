//! What is within a Minecraft chunk.

use super::*;

fn old_column(section: Value) -> Value {
    nbt!({ "Level": { "Sections": [with(section, "Y", Value::Byte(0))] } })
}

#[test]
fn the_wide_ids_of_mods_are_read() {
    let (wide, nibbles) = (repeated(&[0x13, 0x88], 4096), |byte| repeated(&[byte], 2048));
    let bytes = |byte| repeated(&[byte], 4096);
    let mut palette = vec![0; 0x13];
    palette[0x12] = 5000 << 4 | 3;
    let sections = [
        (nbt!({ "Blocks16": wide.clone(), "Data16": repeated(&[1, 3], 4096) }), "5000:259"),
        (nbt!({ "Blocks16": wide.clone(), "Data16": repeated(&[0, 3], 4096) }), "5000:3"),
        (nbt!({ "Blocks16": wide, "Blocks": bytes(0), "Data": nibbles(0) }), "5000:0"),
        (
            nbt!({ "Blocks": bytes(1), "Data": nibbles(0), "Add": nibbles(0), "Add2": nibbles(0x11) }),
            "4097:0",
        ),
        (
            nbt!({ "Blocks": bytes(1), "Data": nibbles(0x22), "Palette": IntArray::new(palette) }),
            "5000:3",
        ),
    ];
    for (section, name) in sections {
        let folder = Folder::new();
        folder.write_region("r.0.0.mca", &[old_column(section)]);
        assert_eq!(folder.ok("import w r.0.0.mca").err, "");
        assert_eq!([folder.block("0,0,0"), folder.block("15,15,15")], [name; 2]);
    }
}

#[test]
fn wide_ids_that_do_not_add_up_are_named() {
    let folder = Folder::new();
    let short = nbt!({ "Blocks16": repeated(&[1], 4096) });
    let past_palette = nbt!({ "Blocks": repeated(&[1], 4096), "Palette": IntArray::new(vec![16]) });
    folder.write_region("r.0.0.mca", &[old_column(short), old_column(past_palette)]);
    let ran = folder.run("import w r.0.0.mca");
    assert_eq!(ran.status, 1);
    assert_says(&ran.err, &["Blocks16 has 4096 bytes", "state 16 of only 1"]);
}

#[test]
fn unknown_fields_are_kept_and_those_that_may_hold_blocks_are_named() {
    let folder = Folder::new();
    let section = nbt!({ "Blocks": repeated(&[1], 4096), "BlocksB2Hi": repeated(&[1], 2048) });
    let modded = with(column(&[(0, "stone")]), "ForgeCaps", nbt!({ "mana": 3 }));
    folder.write_region("r.0.0.mca", &[old_column(section), modded]);
    let ran = folder.ok("import w r.0.0.mca");
    assert_says(&ran.err, &["warning", "BlocksB2Hi"]);
    folder.ok("export w --format anvil -o out");
    assert_eq!(
        within(&folder.read_region("out/region/r.0.0.mca")[1], "ForgeCaps/mana"),
        Some(&nbt!(3))
    );
}

#[test]
fn an_entity_moves_with_its_chunk() {
    let folder = Folder::new();
    let terrain = with(with(column(&[(4, "stone")]), "xPos", nbt!(0)), "zPos", nbt!(0));
    // The second cow was moved along by the tool that moved the file.
    let entities =
        nbt!({ "Position": IntArray::new(vec![0, 0]), "Entities": [cow(1, 1.5), cow(2, 514.5)] });
    folder.write_region("moved/region/r.1.0.mca", &[terrain]);
    folder.write_region("moved/entities/r.1.0.mca", &[entities]);
    assert_says(&folder.ok("import w moved").out, &["move with them"]);
    for (number, x) in [(1, 1.5), (2, 2.5)] {
        let found = folder.json(&format!("record w {}", cow_key(number)));
        assert_eq!(found["record"]["position"], serde_json::json!([x, 6.0, 1.5]));
        assert_eq!(found["location"]["coordinates"]["x"], "32");
    }
}

#[test]
fn an_odd_field_of_an_entity_costs_no_other_and_is_counted() {
    let folder = Folder::new();
    let odd = [
        with(cow(1, 1.5), "Motion", nbt!("fast")),
        with(cow(2, 1.5), "Pos", nbt!(7)),
        cow(3, 99.0),
    ];
    let far_chest = nbt!([{ "id": "minecraft:chest", "x": 99, "y": 1, "z": 1 }]);
    let chunk = with(column(&[(0, "stone")]), "entities", Value::List(odd.into()));
    folder.write_region("r.0.0.mca", &[with(chunk, "block_entities", far_chest)]);
    assert_says(
        &folder.ok("import w r.0.0.mca").out,
        &["only in their state: 1", "at y 0: 1", "filed under it: 1", "put into their own: 1"],
    );
    let record = &folder.json(&format!("record w {}", cow_key(1)))["record"];
    assert!(record["prefabName"] == "minecraft:cow" && record["position"][0] == 1.5);
}

#[test]
fn a_bare_name_gets_a_note_and_stays_a_type_of_its_own() {
    let folder = Folder::new();
    let of = |entry: Value| nbt!({ "DataVersion": 5023, "Status": "full", "sections": [{ "Y": 0_i8, "block_states": { "palette": [entry] } }] });
    let spelled_out = of(nbt!({ "id": "minecraft:oak_log", "properties": { "axis": "y" } }));
    folder.write_region("r.0.0.mca", std::slice::from_ref(&spelled_out));
    assert!(!folder.ok("import v r.0.0.mca").out.contains("default state"));
    let bare = [of(nbt!("minecraft:oak_log")), of(nbt!({ "": "minecraft:oak_log" }))];
    folder.write_region("r.0.0.mca", &[&[spelled_out][..], &bare].concat());
    assert_says(&folder.ok("import v r.0.0.mca").out, &["26.3", "default state", "bare name: 2"]);
    folder.ok("export v --full -o all.jsonl");
    folder.ok("import w all.jsonl");
    assert_eq!(
        ["0,0,0", "16,0,0", "32,0,0"].map(|at| folder.block(at)),
        ["minecraft:oak_log[axis=y]", "minecraft:oak_log", "minecraft:oak_log"]
    );
}

#[test]
fn unfinished_columns_are_counted() {
    let folder = Folder::new();
    let at_status = |status| with(column(&[(0, "stone")]), "Status", nbt!(status));
    let stone = nbt!({ "Y": 0_i8, "block_states": { "palette": [{ "Name": "stone" }] } });
    let old = |is_populated: i8| {
        let section = nbt!({ "Y": 0_i8, "Blocks": repeated(&[1], 4096) });
        nbt!({ "Level": { "TerrainPopulated": is_populated, "Sections": [section] } })
    };
    let unfinished =
        [at_status("minecraft:noise"), nbt!({ "DataVersion": 4671, "sections": [stone] }), old(0)];
    let finished = [at_status("full"), at_status("postprocessed"), old(1)];
    let empty = [with(column(&[(0, "air")]), "Status", nbt!("minecraft:biomes"))];
    folder.write_region("r.0.0.mca", &[&unfinished[..], &finished, &empty].concat());
    assert_eq!(folder.json("import w r.0.0.mca")["unfinishedColumns"], 3);
    assert_says(
        &folder.ok("import w r.0.0.mca").out,
        &["3 of the 6 Minecraft chunks with blocks are unfinished", "hold no blocks: 1"],
    );
}
