//! Files in forms that the game, or another tool, reads.

use std::io::Write;

use super::*;

fn deflated(nbt: &Value) -> Vec<u8> {
    let mut out = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    out.write_all(&fastnbt::to_bytes(nbt).unwrap()).unwrap();
    out.finish().unwrap()
}

#[test]
fn a_chunk_whose_checksum_is_cut_short_is_read_but_not_one_that_lacks_more() {
    let folder = Folder::new();
    let cut = |x, missing| {
        let whole = deflated(&land(V1_20_4, x, &["dirt"]));
        (2, whole[..whole.len() - missing].to_vec())
    };
    let mut wrong = cut(3, 0);
    *wrong.1.last_mut().unwrap() ^= 1;
    folder.write("r.0.0.mca", region(&[cut(0, 1), cut(1, 4), cut(2, 20), wrong]));
    let ran = folder.run("import w r.0.0.mca");
    assert_says(&ran.err, &["chunk 2,0", "chunk 3,0"]);
    assert_eq!(folder.blocks([0, 16, 32, 48].map(|x| [x, 64, 1])), ["dirt", "dirt", "air", "air"]);
}

#[test]
fn a_schematic_of_version_3_may_have_a_block_entitys_fields_beside_its_id() {
    let folder = Folder::new();
    let barrel =
        nbt!({ "Id": "minecraft:barrel", "Pos": IntArray::new(vec![0; 3]), "Items": diamonds() });
    let blocks = nbt!({ "Palette": { "minecraft:barrel[facing=up,open=false]": 0 }, "Data": repeated(&[0], 1), "BlockEntities": [barrel] });
    let flat = nbt!({ "Version": 3, "DataVersion": V1_20_4, "Width": 1_i16, "Height": 1_i16, "Length": 1_i16, "Blocks": blocks });
    folder.write_schematic("flat.schem", &nbt!({ "Schematic": flat }));
    folder.ok("import w flat.schem --at 0,64,1");
    assert_eq!(folder.state("0,64,1"), Some(block_entity("barrel", 0, "Items", diamonds())));
}

#[test]
fn other_kinds_of_schematic_are_refused_by_name() {
    let folder = Folder::new();
    let structure = nbt!({ "DataVersion": V1_20_4, "size": [1, 1, 1], "palette": [palette_entry("stone")], "blocks": [] });
    folder.write_schematic("inside.schem", &nbt!({ "Version": 6, "Regions": {} }));
    folder.write_schematic("hut.nbt", &structure);
    folder.write_schematic("hut.schem", &structure);
    for name in ["hut.we", "hut"] {
        folder.write(name, r#"5:return {{["x"]=0,["y"]=0,["z"]=0,["name"]="default:stone"}}"#);
        folder.refuses(&format!("import w {name}"), &["Luanti's WorldEdit"]);
    }
    folder.refuses("import w inside.schem", &["a Litematica schematic"]);
    for name in ["hut.nbt", "hut.schem"] {
        folder.refuses(&format!("import w {name}"), &["a Minecraft structure file"]);
    }
}

#[test]
fn papers_oversized_files_are_merged_into_their_chunks() {
    let folder = Folder::new();
    let chest =
        |x: i32| nbt!({ "id": "minecraft:chest", "x": x, "y": 2, "z": 0, "Items": diamonds() });
    let column = |x| {
        let Value::Compound(mut root) = old_land(x, &[(54, 2), (54, 2)]) else { panic!() };
        let level = with(root.remove("Level").unwrap(), "TileEntities", nbt!([chest(16 * x)]));
        with(Value::Compound(root), "Level", level)
    };
    folder.write_region("world/region/r.-1.0.mca", &[column(-32), column(-31), column(-30)]);
    for x in [-32, -31] {
        let more = nbt!({ "Level": { "TileEntities": [chest(16 * x + 1)], "Entities": [cow(-x, f64::from(16 * x))] } });
        folder.write(&format!("world/region/r.-1.0_oversized_{x}_0.nbt"), deflated(&more));
    }
    folder.write("world/region/r.-1.0_oversized_-30_0.nbt", "rubbish");
    // The second is no longer in use.
    folder.write("world/region/r.-1.0.oversized.nbt", [&[1, 0, 1][..], &[0; 1021]].concat());
    let ran = folder.run("import w world");
    assert!(ran.status == 1 && !ran.err.contains("left out: the game reads"), "{ran:?}");
    assert_says(&ran.err, &["chunk -30,0", "r.-1.0_oversized_-30_0.nbt"]);
    folder.run("export w --format anvil -o out");
    let [first, second] = &folder.read_region("out/region/r.-1.0.mca")[..] else { panic!() };
    assert_has(first, "Level/TileEntities", nbt!([chest(-512), chest(-511)]));
    assert_has(first, "Level/Entities", nbt!([cow(32, -512.0)]));
    assert_eq!(*second, column(-31));
}

impl Folder {
    fn write_level(&self, world: &str, version: i32) {
        std::fs::create_dir_all(self.file(world)).unwrap();
        self.write_schematic(
            &format!("{world}/level.dat"),
            &nbt!({ "Data": { "DataVersion": version } }),
        );
    }

    /// A dimension with one block at 0,64,1, which the game saved on that day.
    fn write_dimension(&self, folder: &str, block: &str, day: u32) {
        let mut file = region(&[(2, deflated(&land(V1_20_4, 0, &[block])))]);
        file[4096..4100].copy_from_slice(&(day * 86_400).to_be_bytes());
        self.write_within(&format!("{folder}/region/r.0.0.mca"), file);
    }

    /// Imports into a new store, and checks that the gold is in one scope and the dirt in another.
    #[track_caller]
    fn assert_finds(&self, source: &str, live: &str, leftover: &str) {
        _ = std::fs::remove_file(self.file("w"));
        assert_says(
            &self.ok(&format!("import w {source}")).err,
            &["is a leftover", &format!("{leftover:?}")],
        );
        for (scope, block) in [(live, "minecraft:gold_block"), (leftover, "minecraft:dirt")] {
            assert_eq!(
                self.json(&format!("voxel w --at 0,64,1 --scope={scope}"))["name"],
                block,
                "{scope}"
            );
        }
    }
}

const NETHER: &str = "minecraft:the_nether";

#[test]
fn the_nether_that_the_server_uses_wins_and_the_leftover_is_kept() {
    let folder = Folder::new();
    folder.write_level("server/world", V1_20_4);
    folder.write_dimension("server/world", "stone", 100);
    folder.write_dimension("server/world/DIM-1", "dirt", 100);
    folder.write_dimension("server/world_nether/DIM-1", "gold_block", 100);
    folder.assert_finds("server", NETHER, "world/DIM-1");
    folder.assert_finds("server/world", NETHER, "DIM-1");
    folder.ok("export w --format anvil -o out");
    let exported = |name: &str| folder.read_region(&format!("out/{name}/region/r.0.0.mca"));
    assert_eq!(exported("DIM-1"), [land(V1_20_4, 0, &["gold_block"])]);
    assert_eq!(exported("DIM-1.leftover"), [land(V1_20_4, 0, &["dirt"])]);

    // The world has gone back to the game's own server.
    folder.write_dimension("server/world/DIM-1", "gold_block", 130);
    folder.write_dimension("server/world_nether/DIM-1", "dirt", 100);
    folder.assert_finds("server", NETHER, "world_nether/DIM-1");
    folder.assert_finds("server/world", NETHER, "DIM-1.leftover");
}

#[test]
fn the_version_of_level_dat_says_which_layout_is_live() {
    for (version, [old, new]) in [(4788, ["dirt", "gold_block"]), (V1_20_4, ["gold_block", "dirt"])]
    {
        let folder = Folder::new();
        folder.write_level("server/main", version);
        for (old_folder, new_folder) in [(".", "overworld"), ("DIM-1", "the_nether")] {
            folder.write_dimension(&format!("server/main/{old_folder}"), old, 100);
            folder.write_dimension(
                &format!("server/main/dimensions/minecraft/{new_folder}"),
                new,
                100,
            );
        }
        let leftovers = match version {
            V1_20_4 => [
                "dimensions/minecraft/overworld",
                "dimensions/minecraft/the_nether",
                "main/dimensions/minecraft/overworld",
            ],
            _ => ["region", "DIM-1", "main"],
        };
        folder.assert_finds("server/main", "", leftovers[0]);
        folder.assert_finds("server/main", NETHER, leftovers[1]);
        folder.assert_finds("server", "", leftovers[2]);
    }
}

#[cfg(unix)]
#[test]
fn a_world_that_the_game_has_open_is_refused() {
    let folder = Folder::new();
    folder.write_level("server/world", V1_20_4);
    folder.write_dimension("server/world/DIM1", "stone", 1);
    let lock = std::fs::File::create(folder.file("server/world/session.lock")).unwrap();
    rustix::fs::fcntl_lock(&lock, rustix::fs::FlockOperation::NonBlockingLockExclusive).unwrap();
    for source in
        ["server", "server/world", "server/world/DIM1/region", "server/world/DIM1/region/r.0.0.mca"]
    {
        folder
            .refuses(&format!("import w {source}"), &["in use", "session.lock", "stop the server"]);
        assert_eq!(folder.names(), ["server"]);
    }
    drop(lock);
    folder.ok("import w server");
}

#[test]
fn a_world_that_changes_while_it_is_read_is_refused() {
    for changed in ["world/region/r.0.0.mca", "world/level.dat"] {
        let folder = Folder::new();
        folder.write_level("world", V1_20_4);
        folder.write_dimension("world", "stone", 1);
        let file = folder.file(changed);
        let job = chunkvault::Job::with_progress(move |_| {
            std::fs::File::options().append(true).open(&file).unwrap().write_all(&[0]).unwrap();
        });
        let store = chunkvault::Store::in_memory().unwrap();
        let run = chunkvault::Run::Apply;
        let refusal =
            chunkvault::anvil::import(&store, folder.file("world"), &Default::default(), run, &job)
                .unwrap_err();
        assert_eq!(refusal.kind(), chunkvault::ErrorKind::InUse);
        assert_says(&refusal.to_string(), &[changed.rsplit('/').next().unwrap(), "has changed"]);
    }
}
