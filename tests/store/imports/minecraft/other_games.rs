//! Minecraft's blocks and Luanti's nodes do not mix.

use super::super::luanti_maps::{Map, revision};
use super::*;

#[test]
fn a_copy_or_a_paste_between_the_games_is_refused() -> chunkvault::Result<()> {
    let folder = Map::with([]).import()?;
    folder.write_region("java/region/r.0.0.mca", &[land(V1_20_4, 0, &[])]);
    folder.ok("import w java --scope java");
    folder.ok("export w --scope java --voxels 0,63,0:0,63,0 -o stone.schem");
    let before = revision(&folder);
    let to_luanti = ["are Minecraft's", "the public scope, is Luanti's", "a new scope"];
    let to_minecraft = ["are Luanti's", "\"java\", is Minecraft's", "a new scope"];
    for (command, saying) in [
        ("copy w w --scope java --to-scope= --voxels 0,63,0:0,63,0 --to 0,0,0 --apply", to_luanti),
        ("copy w w --scope java --to-scope= --box 0,3,0:0,3,0 --to 0,0,0 --apply", to_luanti),
        ("import w stone.schem", to_luanti),
        ("copy w w --to-scope java --voxels 0,-1,0:0,-1,0 --to 0,64,0 --apply", to_minecraft),
        ("copy w w --to-scope java --box 0,0:0,0 --to 0,0 --apply", to_minecraft),
    ] {
        folder.refuses(command, &saying);
    }
    folder.refuses("fill w --voxels 0,0,0:0,0,0 --type 500 --apply", &["type 500 at 0,0,0"]);
    assert_eq!(revision(&folder), before);
    Ok(())
}
