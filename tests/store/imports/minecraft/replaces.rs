//! A replace keeps what it can.

use super::*;

fn house() -> Folder {
    let row = [
        "oak_stairs[facing=north,half=bottom,shape=straight,waterlogged=true]",
        "oak_stairs[facing=east,half=top,shape=inner_left,waterlogged=false]",
        "oak_sign[rotation=5,waterlogged=false]",
        "chest[facing=south,type=single,waterlogged=false]",
        "oak_slab[type=top,waterlogged=false]",
    ];
    let states = [
        block_entity("sign", 2, "front_text", nbt!("hello")),
        block_entity("chest", 3, "Items", diamonds()),
    ];
    imported(&[with(land(V1_20_4, 0, &row), "block_entities", nbt!(states))])
}

const REPLACE: &str = "fill w --voxels 0,64,0:15,64,15 --replace";

#[test]
fn properties_that_both_blocks_have_are_kept_unless_they_are_given() {
    let folder = house();
    folder.ok(&format!("{REPLACE} oak_stairs --type spruce_stairs --apply"));
    assert_eq!(
        folder.blocks([[0, 64, 1], [1, 64, 1]]),
        [
            "spruce_stairs[facing=north,half=bottom,shape=straight,waterlogged=true]",
            "spruce_stairs[facing=east,half=top,shape=inner_left,waterlogged=false]",
        ]
    );
    folder.ok(&format!(
        "{REPLACE} spruce_stairs --replace oak_slab --type chest[waterlogged=false] --apply"
    ));
    let chest = |facing| format!("chest[facing={facing},type=single,waterlogged=false]");
    assert_eq!(
        folder.blocks([[0, 64, 1], [1, 64, 1], [4, 64, 1]]),
        ["north", "east", "north"].map(chest)
    );
}

#[test]
fn a_block_entity_stays_if_the_new_block_can_have_it_and_is_counted_if_not() {
    let folder = house();
    let (sign, before) = (folder.state("2,64,1"), folder.exported("region"));
    let first = folder.json(&format!("{REPLACE} oak_sign --type birch_sign --apply"));
    assert_eq!([&first["changed"], &first["statesLost"]], [1, 0]);
    assert_eq!(folder.blocks([[2, 64, 1]]), ["birch_sign[rotation=5,waterlogged=false]"]);
    assert!(sign.is_some() && folder.state("2,64,1") == sign);
    folder.ok(&format!("{REPLACE} chest --type trapped_chest --apply"));
    assert_eq!(folder.state("3,64,1"), Some(block_entity("trapped_chest", 3, "Items", diamonds())));

    let both = format!("{REPLACE} trapped_chest --replace birch_sign --type furnace");
    assert_says(&folder.ok(&both).out, &["2 of them would lose their state"]);
    assert_eq!(folder.json("fill w --voxels 0,64,0:2,64,1 --type stone")["statesLost"], 1);
    let last = folder.json(&format!("{both} --apply"));
    assert!(last["statesLost"] == 2 && folder.state("3,64,1").is_none());
    folder.ok(&format!("undo w {} --through {}", first["revision"], last["revision"]));
    assert_eq!(folder.exported("region"), before);
}

#[test]
fn a_mods_block_has_the_properties_that_the_palette_shows() {
    let folder = house();
    for facing in ["up", "down"] {
        folder.ok(&format!("fill w --voxels 9,70,0:9,70,0 --type mod:pipe[facing={facing},size=2] --new-type --apply"));
    }
    folder.refuses("fill w --voxels 9,70,0:9,70,0 --type mod:pipe", &["facing", "up, down"]);
    folder.ok(&format!("{REPLACE} oak_stairs --type mod:pipe --apply"));
    assert_eq!(folder.blocks([[1, 64, 1]]), ["mod:pipe[facing=east,size=2]"]);
    folder.ok(&format!("{REPLACE} chest --type Pipe --apply"));
    assert_eq!(folder.blocks([[3, 64, 1]]), ["mod:pipe[facing=south,size=2]"]);
}

#[test]
fn an_actor_gets_a_name_from_the_command() {
    let (folder, fill) = (house(), "fill w --voxels 0,70,0:0,70,0 --type stone --as alice --apply");
    folder.refuses(fill, &["no actor is named \"alice\"", "chunkvault actor"]);
    assert_eq!(folder.run("actor w 13").status, 1);
    folder.ok("actor w 13 alice");
    folder.ok(fill);
    assert_says(&folder.ok("history w --actor alice").out, &["actor 13 \"alice\""]);
    folder
        .refuses("actor w 14 alice", &["actor 13 has the name", "chunkvault actor w 13 --forget"]);
    folder.refuses("actor w 14 15", &["a number"]);
    assert_eq!(folder.json("actor w alice"), json!({ "actor": "13", "actorName": "alice" }));
    folder.ok("actor w alice --forget");
    assert_eq!(folder.run("actor w 13").status, 1);
}

#[test]
fn a_name_with_capitals_is_the_same_block() {
    let folder = house();
    folder.ok("fill w --voxels 0,70,0:0,70,0 --type spruce_stairs --apply");
    folder.ok(&format!("{REPLACE} oak_stairs --type Spruce_Stairs --apply"));
    folder.ok("fill w --voxels 0,71,0:0,71,0 --type Glass --apply");
    assert_eq!(
        folder.blocks([[0, 64, 1], [1, 64, 1], [0, 71, 0]]),
        [
            "spruce_stairs[facing=north,half=bottom,shape=straight,waterlogged=true]",
            "spruce_stairs[facing=east,half=top,shape=inner_left,waterlogged=false]",
            "glass",
        ]
    );
    let fill = "fill w --voxels 0,72,0:0,72,0 --type";
    folder.refuses(&format!("{fill} stoen"), &["\"minecraft:stone\"", "check the spelling"]);
    folder.refuses(&format!("{fill} mod:cog"), &["--new-type adds a name"]);
}
