//! Luanti worlds in and out. The blocks are put together here, byte by byte.

use std::io::Write;

use chunkvault::internals::{read_rows, write_rows};
use chunkvault::{Area, Job, Options, Result, Run, Store, TypeInfo, ViewPlan, Voxel, luanti};
use rusqlite::{Connection, params};
use serde_json::json;

use super::*;

const INVENTORY: &str =
    "List main 2\nWidth 0\nItem default:apple 5\nEmpty\nEndInventoryList\nEndInventory\n";
/// The node at 1,2,3.
const CHEST: u16 = 1 + 16 * 2 + 256 * 3;

fn string(text: &[u8]) -> Vec<u8> {
    [&(text.len() as u16).to_be_bytes(), text].concat()
}

fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut out = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    out.write_all(bytes).unwrap();
    out.finish().unwrap()
}

pub(super) struct Block {
    pub ids: [u16; 2],
    pub inventory: &'static str,
    /// The x of a dropped item, in ten-thousandths of a node.
    pub item_x: Option<i32>,
}

/// Stone, with a turned chest that has a timer, and another timer on the first node.
pub(super) const USUAL: Block = Block { ids: [0, 1], inventory: INVENTORY, item_x: Some(-151_234) };

impl Block {
    /// Of version 29, what is within the frame.
    pub fn plain(&self, version: u8) -> Vec<u8> {
        let [stone, chest] = self.ids.map(u16::to_be_bytes);
        let names =
            [&[0, 0, 2], &stone[..], &string(b"default:stone"), &chest, &string(b"default:chest")]
                .concat();
        let mut nodes = [stone.repeat(4096), vec![0x0f; 4096], vec![0; 4096]].concat();
        nodes[2 * usize::from(CHEST)..][..2].copy_from_slice(&chest);
        nodes[3 * 4096 + usize::from(CHEST)] = 3;
        let private: &[u8] = if version >= 28 { &[0] } else { &[] };
        let field = [&string(b"owner")[..], &[0, 0, 0, 3], b"a\xff\n", private].concat();
        let start = [1 + u8::from(version >= 28), 0, 1];
        let metadata =
            [&start[..], &CHEST.to_be_bytes(), &[0, 0, 0, 1], &field, self.inventory.as_bytes()]
                .concat();
        let item = |x: i32| {
            let data = [&[1], &string(b"__builtin:item")[..], &[0; 4]].concat();
            [&[7], &x.to_be_bytes()[..], &330_000_i32.to_be_bytes(), &[0; 4], &string(&data)]
                .concat()
        };
        let objects =
            [vec![0, 0, self.item_x.is_some().into()], self.item_x.map(item).unwrap_or_default()]
                .concat();
        let timer = [0, 0, 0x13, 0x88, 0, 0, 0, 9];
        let timers = [&[10, 0, 2, 0, 0], &timer[..], &CHEST.to_be_bytes(), &timer].concat();
        let (lighting, time): (&[u8], _) =
            (if version >= 27 { &[0xff; 2] } else { &[] }, [0, 0, 1, 0]);
        match version {
            29 => [&[3], lighting, &time, &names, &[2, 2], &nodes, &metadata, &objects, &timers]
                .concat(),
            _ => [
                &[3],
                lighting,
                &[2, 2],
                &zlib(&nodes),
                &zlib(&metadata),
                &objects,
                &time,
                &names,
                &timers,
            ]
            .concat(),
        }
    }

    pub fn encode(&self, version: u8) -> Vec<u8> {
        let plain = self.plain(version);
        let body = if version == 29 { zstd::encode_all(&*plain, 1).unwrap() } else { plain };
        [vec![version], body].concat()
    }
}

impl Folder {
    pub(super) fn write_map(&self, world: &str, has_xyz: bool, blocks: &[([i64; 3], Vec<u8>)]) {
        self.write_within(
            &format!("{world}/world.mt"),
            "\u{feff}gameid = own\r\nbackend = sqlite3\r\n",
        );
        let map = Connection::open(self.file(&format!("{world}/map.sqlite"))).unwrap();
        let columns = if has_xyz { "x, y, z" } else { "pos" };
        map.execute_batch(&format!("BEGIN; CREATE TABLE blocks ({columns}, data)")).unwrap();
        for ([x, y, z], data) in blocks {
            match has_xyz {
                true => {
                    map.execute("INSERT INTO blocks VALUES (?, ?, ?, ?)", params![x, y, z, data])
                }
                false => map.execute(
                    "INSERT INTO blocks VALUES (?, ?)",
                    params![(z << 24) + (y << 12) + x, data],
                ),
            }
            .unwrap();
        }
        map.execute_batch("COMMIT").unwrap();
    }

    /// What is within the frame of the block that an SQL condition picks.
    pub(super) fn read_block(&self, world: &str, condition: &str) -> Vec<u8> {
        let map = Connection::open(self.file(&format!("{world}/map.sqlite"))).unwrap();
        let query = format!("SELECT data FROM blocks WHERE {condition}");
        let data: Vec<u8> = map.query_row(&query, [], |row| row.get(0)).unwrap();
        assert_eq!(data[0], 29);
        zstd::decode_all(&data[1..]).unwrap()
    }
}

#[test]
fn every_version_in_both_schemas_comes_back_as_the_same_block() -> Result<()> {
    for (version, has_xyz) in [(25, false), (26, true), (27, false), (28, false), (29, true)] {
        let folder = Folder::new();
        let far = Block { item_x: None, ..USUAL };
        let other_ids = Block { ids: [126, 40_000], ..USUAL };
        folder.write_map(
            "in",
            has_xyz,
            &[([-1, 2, 0], other_ids.encode(version)), ([1937, -1937, -1], far.encode(version))],
        );
        let done = folder.json("import w in");
        assert_eq!(
            json!([done["nodes"], done["nodesWithState"], done["records"]]),
            json!([8192, 4, 1])
        );
        assert_eq!(
            [folder.block("-15,34,3"), folder.block("31007,-30992,-1")],
            ["default:chest", "default:stone"]
        );
        let store = Options::new().read_only().open(folder.file("w"))?;
        let (snapshot, world) = (store.snapshot()?, store.scope("")?);
        let param = |name| {
            Ok::<_, chunkvault::Error>(
                snapshot.channel_page(&snapshot.channel::<u8>(&world, name)?, [-1, 2, 0])?.unwrap()
                    [usize::from(CHEST)],
            )
        };
        assert_eq!([param("param1")?, param("param2")?], [15, 3]);
        let chest = snapshot.voxel(&world, [-15, 34, 3])?.unwrap();
        assert_eq!(
            luanti::state_as_text(chest.state().unwrap()).unwrap(),
            "{\"owner\": \"a\u{fffd}\n\", list \"main\": [\"default:apple 5\"], timer: 9 of 5000 ms}"
        );
        let item = &all(snapshot.all_records())[0];
        assert_eq!((&*item.kind, item.pose.position), ("__builtin:item", [0.8766, 1.0, 0.0]));

        folder.ok("export w --format luanti -o out");
        assert_eq!(
            folder.read_block(
                "out",
                if has_xyz { "x = -1 AND y = 2 AND z = 0" } else { "pos = 8191" }
            ),
            USUAL.plain(29)
        );
        assert_eq!(
            folder.read_block(
                "out",
                if has_xyz { "x = 1937" } else { "pos = 1937 - 1937 * 4096 - 16777216" }
            ),
            far.plain(29)
        );
        assert_eq!(folder.read("out/world.mt"), folder.read("in/world.mt"));
    }
    Ok(())
}

#[test]
fn the_world_comes_back_from_a_full_export_a_push_and_an_instance() {
    let folder = Folder::new();
    let old = Block { inventory: "List main 1\nEmpty\nend\nend\n", ..USUAL };
    folder.write_map("in", false, &[([-1, 2, 0], old.encode(25))]);
    for command in [
        "import w in/map.sqlite --scope a",
        "export w --full -o w.jsonl",
        "import lines w.jsonl",
        &format!("push w {} --scope a", folder.url()),
        &format!("pull {} pulled --scope a", folder.url()),
        "scope w seal a",
        "scope w fork a b",
        "export w --scope b --format luanti -o instance",
    ] {
        folder.ok(command);
    }
    for store in ["lines", "pulled"] {
        folder.ok(&format!("export {store} --scope a --format luanti -o {store}-out"));
        assert_eq!(folder.read_block(&format!("{store}-out"), "1"), old.plain(29));
    }
    assert_eq!(folder.read_block("instance", "1"), Block { item_x: None, ..old }.plain(29));
    folder.refuses("export w --scope a --format anvil -o anvil", &["\"default:stone\""]);
}

#[test]
fn state_and_objects_follow_their_voxels_and_edited_light_is_marked() {
    let folder = Folder::new();
    folder.write_map("in", true, &[([-1, 2, 0], USUAL.encode(29))]);
    folder.ok("import w in");
    folder.ok("copy w w --box -1,2,0:-1,2,0 --to 4,2,0 --records move --apply");
    folder.ok("fill w --voxels -15,34,3:-15,34,3 --type air --apply");
    folder.ok("export w --format luanti -o out");
    let moved = Block { item_x: Some(-151_234 + 5 * 160_000), ..USUAL };
    assert_eq!(folder.read_block("out", "x = 4")[3..], moved.plain(29)[3..]);
    let edited = folder.read_block("out", "x = -1");
    assert_eq!(edited[..7], [3, 0, 0, 0, 0, 1, 0]);
    assert!(!edited.windows(5).any(|word| word == b"apple"));
}

#[test]
fn a_second_import_replaces_blocks_and_objects_and_can_be_undone() {
    let folder = Folder::new();
    folder.write_map("in", true, &[([-1, 2, 0], USUAL.encode(29))]);
    let later = Block { inventory: "EndInventory\n", item_x: None, ..USUAL };
    folder.write_map("later", true, &[([-1, 2, 0], later.encode(29))]);
    folder.ok("import w in");
    assert_eq!(folder.json("import w in")["replaced"]["revisions"], json!([]));
    let replaced = &folder.json("import w later --dry-run")["replaced"];
    assert_eq!([&replaced["chunks"], &replaced["records"]], [1, 1]);
    let ran = folder.ok("import w later");
    folder.ok("export w --format luanti -o out");
    assert_eq!(folder.read_block("out", "1"), later.plain(29));
    folder.take_back(&ran);
    folder.ok("export w --format luanti -o undone");
    assert_eq!(folder.read_block("undone", "1")[3..], USUAL.plain(29)[3..]);
}

#[test]
fn damaged_blocks_and_bombs_are_named_and_the_rest_are_taken() {
    let folder = Folder::new();
    let zeros = vec![0; chunkvault::limits::MAX_LUANTI_BLOCK_BYTES + 1];
    let mut nameless = USUAL.plain(29);
    nameless[11] = 9;
    let frame = |plain: &[u8]| [vec![29], zstd::encode_all(plain, 1).unwrap()].concat();
    let blocks = [
        USUAL.encode(29),
        USUAL.encode(28)[..60].into(),
        vec![22, 0],
        frame(&zeros),
        [&[28, 0, 0, 0, 2, 2], &zlib(&zeros)[..]].concat(),
        frame(&nameless),
        Block { inventory: "no end\n", ..USUAL }.encode(28),
    ];
    let mut blocks: Vec<_> = (0..).zip(blocks).map(|(x, data)| ([x, 0, 0], data)).collect();
    blocks.push(([1 << 40, 0, 0], USUAL.encode(29)));
    folder.write_map("in", true, &blocks);
    let ran = folder.run("import w in --json");
    assert_eq!((ran.status, &ran.json()["chunks"]), (1, &json!(2)));
    let causes = [
        "cut short",
        "version 22",
        "MAX_LUANTI_BLOCK_BYTES",
        "MAX_LUANTI_BLOCK_BYTES",
        "without a name",
        "metadata is left out",
    ];
    let mut lines = ran.err.lines();
    assert_says(lines.next().unwrap(), &["outside the world"]);
    for ((x, cause), line) in (1..).zip(causes).zip(lines) {
        assert_says(line, &[&format!("block {x},0,0"), cause]);
    }
    assert_eq!(folder.block("97,2,3"), "default:chest");
}

/// Blocks of three kinds, far from spatial order.
pub(super) fn write_jumbled_map(folder: &Folder, count: i64, more: &[([i64; 3], Vec<u8>)]) {
    let bare = Block { item_x: None, ..USUAL };
    let kinds = [bare.encode(29), USUAL.encode(28), bare.encode(26)];
    let place = |index: i64| [index * 7 % 11 - 5, index / 11 % 3, index / 33];
    let blocks = (0..count).map(|index| (place(index), kinds[index as usize % 3].clone()));
    folder.write_map("map", true, &Vec::from_iter(blocks.chain(more.iter().cloned())));
}

#[test]
fn blocks_that_are_alike_or_come_twice_give_the_same_world_however_they_are_written() -> Result<()>
{
    let (folder, bare) = (Folder::new(), Block { item_x: None, ..USUAL });
    // There are blocks enough for two stretches. One comes again as it is, and one changed.
    let emptied = Block { inventory: "EndInventory\n", ..bare };
    write_jumbled_map(
        &folder,
        8000,
        &[([5, 0, 300], bare.encode(29)), ([5, 0, 300], emptied.encode(29))],
    );
    let map = Connection::open(folder.file("map/map.sqlite")).unwrap();
    map.execute("INSERT INTO blocks SELECT * FROM blocks LIMIT 1", []).unwrap();
    drop(map);
    let (plain, strict, watched) = (
        Store::in_memory()?,
        Options::new().allow_flags(["channels"]).open_in_memory()?,
        Store::in_memory()?,
    );
    let _view = watched.view(ViewPlan::new(&watched.scope("")?, [0; 3], 1))?;
    for (store, is_inline) in [(&plain, true), (&strict, false), (&watched, false)] {
        let done = luanti::import(
            store,
            folder.file("map"),
            &Default::default(),
            Run::Apply,
            &Job::new(),
        )?;
        assert_eq!([done.chunks, done.records, done.replaced.chunks], [8003, 2667, 1]);
        let info = store.snapshot()?.scope_info(&store.scope("")?)?;
        assert_eq!([info.chunks, info.records], [8001, 2667]);
        let chest = store.voxel(&store.scope("")?, [81, 2, 4803])?.unwrap();
        assert!(!luanti::state_as_text(chest.state().unwrap()).unwrap().contains("apple"));
        assert_eq!(flags(store).contains(&"inline-parts".into()), is_inline);
        assert_sound(store);
        assert_same(store, &plain);
    }
    Ok(())
}

#[test]
fn blocks_that_inflate_to_much_metadata_do_not_share_one_commit() -> Result<()> {
    let (folder, store) = (Folder::new(), Store::in_memory()?);
    let inventory = format!("{}EndInventory\n", "Empty\n".repeat(10_000)).leak();
    let block = Block { inventory, item_x: None, ..USUAL }.encode(29);
    folder.write_map("map", true, &Vec::from_iter((0..200).map(|x| ([x, 0, 0], block.clone()))));
    let done =
        luanti::import(&store, folder.file("map"), &Default::default(), Run::Apply, &Job::new())?;
    assert_eq!([done.chunks, done.details.nodes_with_state, done.unreadable_count], [200, 400, 0]);
    let heads = all(store.snapshot()?.heads(&store.scope("")?, Area::ALL));
    let commits = heads.chunk_by(|(_, one), (_, next)| one.revision() == next.revision());
    assert_eq!(commits.map(<[_]>::len).max(), Some(70), "so many reach 4 MiB");
    Ok(())
}

#[test]
fn small_parts_take_no_rows_and_salvage_declares_their_channel_anew() -> Result<()> {
    let folder = Folder::new();
    folder.write_map("map", true, &[([0; 3], USUAL.encode(29))]);
    folder.ok("import w map");
    let mut rows = read_rows(&folder.file("w"))?;
    let count = |table| rows.iter().filter(|row| row.0 == table).count();
    assert_eq!([count("blobs"), count("channels")], [0, 1]);
    rows.retain(|row| !row.2.ends_with(b"param1"));
    write_rows(&folder.file("broken"), &rows)?;
    assert_eq!(folder.run("verify broken").status, 1);
    folder.run("salvage broken saved");
    let store = Store::open(folder.file("saved"))?;
    let channel = store.snapshot()?.channel::<u8>(&store.scope("")?, "recovered/0")?;
    assert_eq!(*store.channel_page(&channel, [0; 3])?.unwrap(), [15; 4096]);
    assert_sound(&store);
    Ok(())
}

#[test]
fn other_backends_and_other_databases_are_refused_by_name() {
    let folder = Folder::new();
    folder.write_within("level/world.mt", "backend = leveldb\n");
    folder.refuses("import w level", &["leveldb", "--migrate sqlite3"]);
    let endless = "CREATE VIEW blocks AS WITH RECURSIVE n(pos) AS (SELECT 0 UNION ALL SELECT 1 FROM n) SELECT pos, '' AS data FROM n";
    Connection::open(folder.file("other.db")).unwrap().execute(endless, []).unwrap();
    folder.refuses("import w other.db", &["no table of blocks"]);
    assert!(!folder.file("w").exists());
}

#[test]
fn any_scope_with_luantis_names_is_exported_and_the_other_names_are_listed() -> Result<()> {
    let (folder, (store, world)) = (Folder::new(), in_memory());
    let export =
        |name| luanti::export(&store.snapshot()?, &world, folder.file(name), 2, &Job::new());
    store.write(|tx| {
        tx.set_type(&world, 700, Some(&TypeInfo::new("default:brick", None)))?;
        tx.set_type(&world, 2, Some(&TypeInfo::new("minecraft:oak_log[axis=y]", None)))?;
        tx.set_voxel(&world, [-5, 6, 7], Voxel::with_state(700, "own"))
    })?;
    assert_says(&export("out")?.warnings.join("\n"), &["not a node's"]);
    folder.ok("import w out");
    assert_eq!([folder.block("-5,6,7"), folder.block("-5,7,7")], ["default:brick", "air"]);
    store.write(|tx| tx.set_voxels(&world, [([0; 3], 2), ([1; 3], 9)]))?;
    assert_says(&message(export("refused")), &["oak_log[axis=y]", "9 (no name)"]);
    assert_eq!(folder.names(), ["out", "w"]);
    Ok(())
}

#[test]
fn a_placed_node_is_not_turned_like_the_one_before_it() -> Result<()> {
    let folder = Folder::new();
    folder.write_map("in", true, &[([0; 3], USUAL.encode(29))]);
    folder.ok("import w in");
    let store = Store::open(folder.file("w"))?;
    let param2 = store.snapshot()?.channel::<u8>(&store.scope("")?, "param2")?;
    store.write(|tx| tx.put_channel(&param2, [0; 3], &[3; 4096]))?;
    store.close()?;
    let old = folder.block("3,0,0");
    let edits = json!([{ "at": [1, 0, 0], "voxelType": "mod:stair" }, { "at": [2, 0, 0], "voxelType": folder.block("2,0,0") }]);
    folder.write("edits", json!({ "edits": edits }).to_string());
    folder.ok("fill w --voxels 0,0,0:0,0,0 --type mod:stair --new-type --apply");
    folder.ok("edit w edits");
    folder.ok(&format!("fill w --voxels 3,0,0:3,0,0 --type mod:stair --replace {old} --apply"));

    let store = Store::open(folder.file("w"))?;
    let param2 = store.snapshot()?.channel::<u8>(&store.scope("")?, "param2")?;
    assert_eq!(store.channel_page(&param2, [0; 3])?.unwrap()[..5], [0, 0, 3, 3, 3]);
    Ok(())
}
