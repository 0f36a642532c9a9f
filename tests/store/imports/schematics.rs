//! Sponge schematics in and out.

use std::io::Write;

use serde_json::json;

use super::*;

const CHEST: &str = "minecraft:chest[facing=east,type=single]";

/// 3 × 2 × 2, of stone below and air above, with a chest at 2,1,0.
fn schematic(version: i32, items: &str) -> Value {
    let palette = nbt!({ "stone": 0, "minecraft:air": 300, "minecraft:chest[type=single,facing=east]": 1, "mod:unused": 2 });
    let air = [0xac, 2];
    let data = repeated(&[&[0; 6][..], &air, &air, &[1], &air, &air, &air].concat(), 1);
    let place = IntArray::new(vec![2, 1, 0]);
    let common = nbt!({ "Version": version, "DataVersion": 3700, "Width": 3_i16, "Height": 2_i16, "Length": 2_i16 });
    if version == 3 {
        let chest = nbt!({ "Pos": place, "Id": "minecraft:chest", "Data": { "Items": [items] } });
        let blocks = nbt!({ "Palette": palette, "Data": data, "BlockEntities": [chest] });
        return nbt!({ "Schematic": with(common, "Blocks", blocks) });
    }
    let chests = nbt!([{ "Pos": place, "Id": "minecraft:chest", "Items": [items] }]);
    with(with(with(common, "Palette", palette), "BlockData", data), "BlockEntities", chests)
}

impl Folder {
    pub(super) fn write_schematic(&self, name: &str, schematic: &Value) {
        let mut out = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        out.write_all(&fastnbt::to_bytes(schematic).unwrap()).unwrap();
        self.write(name, out.finish().unwrap());
    }

    pub(super) fn read_schematic(&self, name: &str) -> Value {
        fastnbt::from_reader(flate2::read::GzDecoder::new(&*self.read(name))).unwrap()
    }

    pub(super) fn state(&self, at: &str) -> Option<Value> {
        use base64::Engine;
        let state = self.json(&format!("voxel w --at {at}"))["state"].as_str()?.to_owned();
        fastnbt::from_bytes(&base64::engine::general_purpose::STANDARD.decode(state).unwrap()).ok()
    }
}

#[test]
fn both_versions_go_in_and_out_with_their_block_entities() {
    for version in [2, 3] {
        let folder = Folder::new();
        folder.write_schematic("in.schem", &schematic(version, "apple"));
        let done = folder.json("import w in.schem --at -2,15,-1");
        assert_eq!(
            json!([done["size"], done["blocks"], done["warnings"]]),
            json!([[3, 2, 2], 7, []])
        );
        assert_eq!([folder.block("-2,15,0"), folder.block("0,16,-1")], ["minecraft:stone", CHEST]);
        let chest = nbt!({ "id": "minecraft:chest", "x": 0, "y": 16, "z": -1, "Items": ["apple"] });
        assert_eq!(folder.state("0,16,-1"), Some(chest));

        folder.ok(&format!(
            "export w --voxels -2,15,-1:0,16,0 --schem-version {version} -o out.SCHEM"
        ));
        let (out, given) = (folder.read_schematic("out.SCHEM"), schematic(version, "apple"));
        let [root, blocks, data] = match version {
            2 => ["", "", "BlockData"],
            _ => ["Schematic/", "Schematic/Blocks/", "Schematic/Blocks/Data"],
        };
        let same = ["Version", "DataVersion", "Width", "Height", "Length"]
            .map(|field| format!("{root}{field}"));
        for path in same.into_iter().chain([format!("{blocks}BlockEntities")]) {
            assert_eq!(within(&out, &path).unwrap(), within(&given, &path).unwrap());
        }
        let palette = nbt!({ "minecraft:stone": 0, "minecraft:air": 1, CHEST: 2 });
        assert_eq!(within(&out, &format!("{blocks}Palette")), Some(&palette));
        assert_eq!(within(&out, data), Some(&repeated(&[0, 0, 0, 0, 0, 0, 1, 1, 2, 1, 1, 1], 1)));
        folder.write("old-name.schematic", folder.read("out.SCHEM"));
        assert_eq!(folder.json("import w old-name.schematic --at -2,15,-1")["changedChunks"], 0);
    }
}

#[test]
fn a_paste_replaces_all_of_its_box_and_can_be_undone() {
    let folder = Folder::new();
    folder.write_schematic("a.schem", &schematic(2, "apple"));
    folder.write_schematic(
        "empty.schem",
        &with(schematic(2, ""), "BlockEntities", nbt!([{ "Id": "lost" }])),
    );
    folder.ok("import w a.schem");
    folder.ok("fill w --voxels 0,1,0:0,2,0 --type minecraft:stone --apply");
    let chest = folder.state("2,1,0");
    assert_eq!(folder.json("import w empty.schem --dry-run")["replaced"]["chunks"], 1);
    let ran = folder.ok("import w empty.schem");
    assert_says(&ran.err, &["Block entities that are left out"]);
    assert_eq!(
        [folder.block("0,1,0"), folder.block("0,2,0"), folder.block("2,1,0")],
        ["minecraft:air", "minecraft:stone", CHEST]
    );
    assert!(chest.is_some() && folder.state("2,1,0").is_none());
    folder.take_back(&ran);
    assert_eq!((folder.block("0,1,0"), folder.state("2,1,0")), ("minecraft:stone".into(), chest));
}

#[test]
fn what_is_wrong_or_too_large_is_refused_before_anything_is_written() {
    let folder = Folder::new();
    let huge = ["Width", "Height", "Length"]
        .into_iter()
        .fold(schematic(2, ""), |all, side| with(all, side, Value::Short(-1)));
    for (file, saying) in [
        (huge, "do not fill its 65535 × 65535 × 65535"),
        (with(schematic(2, ""), "BlockData", repeated(&[7], 12)), "state 7"),
        (with(schematic(2, ""), "Version", Value::Int(4)), "version 4"),
        (nbt!({ "Materials": "Alpha" }), "MCEdit"),
    ] {
        folder.write_schematic("bad.schem", &file);
        folder.refuses("import w bad.schem", &["bad.schem", saying]);
        assert!(!folder.file("w").exists());
    }
    folder.write_schematic("a.schem", &schematic(3, ""));
    folder.ok("import w a.schem");
    folder.refuses("export w -o out.schem", &["--voxels"]);
    folder.refuses("export w --voxels 0,0,0:9999,999,9999 -o out.schem", &["MAX_NBT_BYTES"]);
    folder.ok("fill w --voxels 0,0,0:0,0,0 --type 77 --apply");
    folder.refuses("export w --voxels 0,0,0:1,1,1 -o out.schem", &["77 (no name)"]);
    assert!(!folder.file("out.schem").exists());
}
