//! Region files that the tests make: what the real worlds do not show.

use std::io::Write;

use chunkvault::limits::MAX_NBT_BYTES;
use fastnbt::{LongArray, Value, nbt};

use crate::support::*;

const ZLIB: u8 = 2;
pub const PLAIN: u8 = 3;

/// A chunk whose one section has `block` at x 1, y 2, z 3.
fn column(block: Value) -> Vec<u8> {
    let mut indices = vec![0; 256];
    indices[2 * 16 + 3] = 1 << 4;
    let states = nbt!({ "palette": [nbt!({ "Name": "minecraft:air" }), block], "data": LongArray::new(indices) });
    fastnbt::to_bytes(
        &nbt!({ "DataVersion": 3700, "sections": [{ "Y": -1_i8, "block_states": states }] }),
    )
    .unwrap()
}

fn named(name: &str) -> Vec<u8> {
    column(nbt!({ "Name": name, "Properties": { "b": "2", "a": "1" } }))
}

pub fn region(chunks: &[(u8, Vec<u8>)]) -> Vec<u8> {
    let mut file = vec![0; 8192];
    for (slot, (compression, bytes)) in chunks.iter().enumerate() {
        file.resize(file.len().next_multiple_of(4096), 0);
        let place = (file.len() / 4096) << 8 | (bytes.len() + 5).div_ceil(4096).min(255);
        file[4 * slot..][..4].copy_from_slice(&(place as u32).to_be_bytes());
        file.extend([&(bytes.len() as u32 + 1).to_be_bytes()[..], &[*compression], bytes].concat());
    }
    file
}

#[test]
fn one_unreadable_chunk_is_named_and_the_rest_are_imported() {
    let folder = Folder::new();
    folder.write(
        "r.-1.0.mca",
        region(&[(PLAIN, named("stone")), (ZLIB, b"rubbish".into()), (PLAIN + 128, Vec::new())]),
    );
    folder.write("c.-30.0.mcc", named("mod:big"));
    let ran = folder.run("import w r.-1.0.mca");
    assert!(ran.status == 1 && ran.err.contains("-31"), "{ran:?}");
    assert_eq!(folder.json("voxel w --at -511,-14,3")["name"], "minecraft:stone[a=1,b=2]");
    assert_eq!(folder.json("voxel w --at -479,-14,3")["name"], "mod:big[a=1,b=2]");
}

#[test]
fn a_missing_file_or_a_broken_stream_costs_only_its_chunk() {
    const GZIP: u8 = 1;
    let folder = Folder::new();
    let chunks = [(PLAIN + 128, Vec::new()), (GZIP, b"\x1f\x8b".into()), (PLAIN, named("stone"))];
    folder.write("r.0.0.mca", region(&chunks));
    let ran = folder.run("import w r.0.0.mca --json");
    assert!(ran.err.contains("c.0.0.mcc") && ran.err.contains("chunk 1,0"), "{ran:?}");
    assert_eq!((ran.status, ran.json()["columns"].as_u64()), (1, Some(1)));
}

#[test]
fn a_second_import_reuses_the_palette() {
    let folder = Folder::new();
    folder.write("r.0.0.mca", region(&[(PLAIN, named("stone"))]));
    folder.write(
        "r.1.0.mca",
        region(&[(PLAIN, named("dirt")), (PLAIN, named("dirt")), (PLAIN, named("stone"))]),
    );
    folder.ok("import w r.0.0.mca");
    folder.ok("import w r.1.0.mca");
    let expected = serde_json::json!({ "0": "minecraft:air", "1": "minecraft:stone[a=1,b=2]", "2": "minecraft:dirt[a=1,b=2]" });
    assert_eq!(folder.json("palette w"), expected);
}

#[test]
fn the_newest_spelling_of_a_palette_entry_is_read() {
    let folder = Folder::new();
    folder.write(
        "r.0.0.mca",
        region(&[(PLAIN, column(nbt!({ "id": "minecraft:log", "properties": { "axis": "y" } })))]),
    );
    folder.ok("import w r.0.0.mca");
    assert_eq!(folder.json("voxel w --at 1,-14,3")["name"], "minecraft:log[axis=y]");
}

#[test]
fn a_chunk_past_a_limit_is_refused_by_the_limits_name() {
    let folder = Folder::new();
    let mut bomb = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::new(2));
    bomb.write_all(&vec![0; MAX_NBT_BYTES + 1]).unwrap();
    let nested = [10, 0, 0].repeat(100_000);
    folder.write("r.0.0.mca", region(&[(PLAIN, nested), (ZLIB, bomb.finish().unwrap())]));
    let ran = folder.run("import w r.0.0.mca");
    assert!(
        ran.status == 1 && ran.err.contains("MAX_NBT_BYTES") && ran.err.contains("MAX_NBT_DEPTH"),
        "{ran:?}"
    );
}

#[test]
fn a_chunk_of_light_alone_is_nothing_to_replace() -> chunkvault::Result<()> {
    let (folder, (store, world)) = (Folder::new(), in_memory());
    folder.write("r.0.0.mca", region(&[(PLAIN, named("stone"))]));
    store.write(|tx| {
        let light = tx.declare_channel(&world, "light", chunkvault::ChannelKind::Derived, 0_u8)?;
        tx.put_channel(&light, [0, -1, 0], &[15; 4096])
    })?;
    let job = chunkvault::Job::new();
    let imported = chunkvault::anvil::import(
        &store,
        folder.file("r.0.0.mca"),
        &Default::default(),
        chunkvault::Run::Apply,
        &job,
    )?;
    assert!(imported.replaced.chunks == 0 && store.voxel(&world, [1, -14, 3])?.is_some());
    Ok(())
}
