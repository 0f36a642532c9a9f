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
