//! Chunk, record and edit JSON, in and out.

use serde_json::{Value, json};

use crate::support::*;

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| line.parse().unwrap()).collect()
}

fn sorted_by(mut values: Vec<Value>, field: &str) -> Vec<Value> {
    values.sort_by_key(|value| value[field].to_string());
    values
}

fn sample_chunks() -> Vec<Value> {
    sample("chunks.json").parse::<Value>().unwrap()["data"]["getChunksByDistance"]["chunks"]
        .as_array()
        .unwrap()
        .clone()
}

fn import(folder: &Folder, value: &Value) {
    folder.write("in.json", value.to_string());
    folder.ok("import w in.json");
}

#[test]
fn the_sample_chunks_come_back_with_every_field_equal() {
    let folder = Folder::new();
    folder.write("in.json", sample("chunks.json"));
    folder.ok("import w in.json");
    assert_eq!(sorted_by(lines(&folder.ok("export w").out), "chunkId"), sample_chunks());
    assert_eq!(folder.json("get w --at 2,1,-1"), sample_chunks()[0]);
    assert_eq!(folder.json("import w in.json")["unchanged"], 3);
    let near = folder.json("near w --at 2,1,-1 --distance 1 --skip 1 --limit 1");
    assert_eq!(near, json!({ "chunks": [sample_chunks()[2]], "limit": 1, "skip": 1 }));
}

#[test]
fn the_sample_records_come_back_with_the_same_ids_and_are_located() {
    let folder = Folder::new();
    folder.write("in.json", sample("records.json"));
    let [first, second] = ["w", "v"].map(|store| {
        assert_eq!(folder.json(&format!("import {store} in.json"))["mintedIds"], 2);
        lines(&folder.ok(&format!("export {store} --records --all-scopes")).out)
    });
    assert_eq!(first, second);
    let given = sorted_by(
        sample("records.json").parse::<Value>().unwrap()["records"].as_array().unwrap().clone(),
        "key",
    );
    assert_eq!(first.len(), given.len());
    first.iter().zip(&given).for_each(|(exported, given)| assert_contains(exported, given));
    let location = |key: &str| folder.json(&format!("record w {key}"))["location"].clone();
    assert_eq!(location("crate:no-part")["coordinates"], json!({ "x": "5", "y": "0", "z": "-3" }));
    assert_contains(
        &location("ship:1"),
        &json!({ "gridKey": "planet/7/2", "coordinates": { "x": "-3", "y": "0", "z": "12" } }),
    );
    assert_eq!(location("crate:wrong-part"), Value::Null);
}

#[track_caller]
fn assert_contains(found: &Value, given: &Value) {
    match (found, given) {
        (_, Value::Object(fields)) => {
            fields.iter().for_each(|(name, given)| assert_contains(&found[name], given))
        }
        (Value::Array(found), Value::Array(given)) if found.len() == given.len() => {
            found.iter().zip(given).for_each(|(found, given)| assert_contains(found, given));
        }
        (Value::Number(found), Value::Number(given)) => assert_eq!(found.as_f64(), given.as_f64()),
        _ => assert_eq!(found, given),
    }
}

#[test]
fn files_as_editors_and_windows_save_them_give_the_same_result() {
    let folder = Folder::new();
    let edit = json!({ "actor": "7", "cause": "é", "edits": [{ "at": [1, 2, 3], "voxelType": 3, "state": "AQI=" }] });
    let records =
        sample("records.json").parse::<Value>().unwrap()["records"].as_array().unwrap().clone();
    for (command, values) in
        [("import", sample_chunks()), ("import", records), ("edit", vec![edit.clone(), edit])]
    {
        let clean: String = values.iter().map(|value| format!("{value}\n")).collect();
        let utf16 = |order: fn(u16) -> [u8; 2]| {
            format!("\u{feff}{clean}").encode_utf16().flat_map(order).collect::<Vec<u8>>()
        };
        let forms = [
            clean.clone().into_bytes(),
            format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n")).into(),
            clean.trim_end().into(),
            values.iter().map(|value| format!("{value:#}\n")).collect::<String>().into(),
            format!("{:#}", json!(values)).into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ];
        let results = forms.map(|form| {
            std::fs::remove_file(folder.file("w")).ok();
            chunkvault::Store::open(folder.file("w")).unwrap();
            folder.write("in", form);
            folder.ok(&format!("{command} w in"));
            folder.ok("export w --full --canonical").out
        });
        assert!(
            results[0].lines().count() > 3 && results.iter().all(|result| *result == results[0])
        );
    }
}

#[test]
fn a_missing_field_leaves_what_is_stored_and_null_clears_it() {
    let (folder, mut expected) = (Folder::new(), sample_chunks().remove(0));
    import(&folder, &json!({ "data": { "getChunk": expected } }));
    let times = json!({ "updatedAt": "2026-10-02T01:00:00+01:00", "voxelsUpdatedAt": "2026-10-02T00:00:00Z" });
    let update = json!({ "coordinates": { "x": 2, "y": 1, "z": -1 }, "voxels": sample_chunks()[2]["voxels"], "chunkState": null, "owner": 8,
        "updatedAt": times["updatedAt"], "voxelsUpdatedAt": times["voxelsUpdatedAt"] });
    import(&folder, &update);
    (expected["voxels"], expected["chunkState"], expected["owner"]) =
        (update["voxels"].clone(), Value::Null, "8".into());
    (expected["updatedAt"], expected["voxelsUpdatedAt"]) =
        ("2026-10-02T00:00:00.000Z".into(), "2026-10-02T00:00:00.000Z".into());
    assert_eq!(folder.json("get w --at 2,1,-1"), expected);
}

#[test]
fn each_fault_is_named_with_its_file_line_and_field() {
    let (folder, at) = (Folder::new(), r#""coordinates":{"x":"1","y":"0","z":"0"}"#);
    let deep = format!("{{{at},\"extra\":{}{}}}", "[".repeat(100), "]".repeat(100));
    for (line, saying) in [
        (&*format!(r#"{{{at},"voxels":"AAAA"}}"#), "voxels"),
        (&format!(r#"{{{at},"createdAt":"yesterday"}}"#), "createdAt"),
        (
            &format!(
                r#"{{{at},"voxelStates":[{{"voxelCoord":{{"x":0,"y":0,"z":0}},"voxelType":65536}}]}}"#
            ),
            "voxelType",
        ),
        (&format!(r#"{{{at},"voxelStates":[],"voxelStatesTruncated":true}}"#), "--allow-truncated"),
        (r#"{"coordinates":{"x":"9000000000","y":"0","z":"0"}}"#, "coordinates.x"),
        (r#"{"coordinates":{"x":"2000000","y":"0","z":"0"}}"#, "public scope"),
        (r#"{"Key":"crate","px":1}"#, "backup tool"),
        (r#"{"errors":[{"message":"no access"}],"data":null}"#, "no access"),
        (r#"{"coordinates":{"x":"1","#, "1 chunks"),
        (&deep, "MAX_JSON_DEPTH"),
    ] {
        folder.write("in.json", format!("{}\n{line}", sample_chunks()[1]));
        folder.refuses("import w in.json", &["in.json", "line 2", saying]);
    }
    folder.write("in.json", format!("{{{at},\"colour\":1}}\n{{{at},\"colour\":2}}"));
    assert_eq!(folder.ok("import w in.json").err.matches("colour").count(), 1);
}

#[test]
#[ignore = "reads 256 MiB"]
fn a_value_that_never_ends_is_refused_at_the_limit() {
    use std::io::Read;
    let endless = (&b"{\"chunkState\":\""[..]).chain(std::io::repeat(b'A'));
    let refusal = chunkvault::json::import(
        &in_memory().0,
        endless,
        &Default::default(),
        chunkvault::Run::Apply,
        &Default::default(),
    );
    assert!(message(refusal).contains("MAX_JSON_VALUE_BYTES"));
}

#[test]
fn a_full_export_that_is_cut_short_says_so() {
    let folder = Folder::new();
    import(&folder, &json!(sample_chunks()));
    folder.write(
        "cut.jsonl",
        folder.ok("export w --full").out.trim_end().rsplit_once('\n').unwrap().0,
    );
    folder.refuses("import v cut.jsonl", &["cut short"]);
}
