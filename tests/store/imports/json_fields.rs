//! JSON that is understood only in part.

use serde_json::json;

use super::*;

#[test]
fn a_field_that_is_not_stored_is_named_wherever_it_is() {
    let folder = Folder::new();
    let lines = [
        json!({ "entry": "scope", "scopeKey": "town", "palette": [{ "voxelType": 1, "name": "rock", "hardness": 3 }] }),
        json!({ "chunks": [{ "coordinates": { "x": 0, "y": 0, "z": 0, "realm": 2 } }], "limit": 5, "moreChunks": [] }),
        json!({ "data": [], "key": "crate", "position": { "x": 0, "y": 0, "z": 0, "w": 1 } }),
    ];
    folder.write("in", lines.map(|line| line.to_string()).join("\n"));
    assert_eq!(
        folder.json("import w in")["unknownFields"],
        json!(["coordinates.realm", "data", "moreChunks", "palette.hardness", "position.w"])
    );
}

#[test]
fn what_is_dropped_on_the_way_is_counted() {
    let folder = Folder::new();
    let twice = json!({ "voxelCoord": [1, 1, 1], "voxelType": 3 });
    let chunk = json!({ "coordinates": [0, 0, 0], "voxelStates": [twice, twice], "voxelStatesTruncated": true });
    folder.write("in", json!([chunk, null]).to_string());
    assert_says(
        &folder.ok("import w in --allow-truncated").out,
        &["same position: 1", "some of their overrides: 1", "an item, left out: 1"],
    );
    folder.write("in", "{\"coordinates\": 5}\n{");
    folder.refuses("import w in", &["cut short", "1 refused", "line 1"]);
}

#[test]
fn a_full_export_with_an_instance_replaces_nothing_in_a_new_store() {
    let folder = Folder::new();
    let chunk = |state| json!({ "coordinates": [0, 0, 0], "chunkState": state }).to_string();
    folder.write("a", chunk("AAAA"));
    folder.write("b", chunk("BBBB"));
    for command in [
        "import w a --scope dungeon",
        "scope w seal dungeon",
        "scope w fork dungeon run",
        "import w b --scope run",
        "export w --full -o all",
    ] {
        folder.ok(command);
    }
    for flag in [" --dry-run", ""] {
        let done = folder.json(&format!("import v all{flag}"));
        assert!(done["chunks"] == 2 && done["replaced"]["chunks"] == 0, "{done}");
        assert_eq!(done["notes"], json!([]));
    }
    folder.ok("diff w v");
}
