//! A world's private files leave the store only in a whole copy, for their game, or when asked for.

use std::path::Path;

use chunkvault::{Options, Store};

use super::anvil_whole::{full_column, write_world};
use super::luanti_worlds::write_jumbled_map;
use super::*;

const SETTINGS: &str =
    "gameid = own\nauth_backend = postgresql\npgsql_auth_connection = password=SECRET\n";
const EARLY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/format-1-files");

impl Folder {
    fn write_luanti_world(&self) {
        write_jumbled_map(self, 3, &[]);
        self.write("map/world.mt", SETTINGS);
        self.write("map/map_meta.txt", "seed = 1");
        self.write("map/auth.sqlite", "SECRET");
        self.write_within("map/worldmods/bridge/token.txt", "SECRET");
        self.write_within("map/.git/config", "SECRET");
    }

    /// The names of the public scope's files, with a star where one holds a secret.
    fn files(&self, store: &str) -> Vec<String> {
        let store: Store = Options::new().read_only().open(self.file(store)).unwrap();
        let describe = |(name, bytes): (String, Vec<u8>)| {
            let star = if String::from_utf8_lossy(&bytes).contains("SECRET") { "*" } else { "" };
            format!("{}{star}", name.split_once('/').unwrap().1)
        };
        files_of(&store, "").into_iter().map(describe).collect()
    }
}

#[test]
fn only_the_files_that_define_a_world_travel_by_default() {
    let folder = Folder::new();
    folder.write_luanti_world();
    assert_says(&folder.ok("import w map").out, &["1 hidden folders, such as .git"]);
    let (url, area) = (folder.url(), "--box=-5,0,0:-5,0,0");
    for command in [
        &format!("push w {url}"),
        "export w --full -o lines.jsonl",
        "restore w scope --scope=",
        &format!("restore w box {area}"),
    ] {
        assert_says(&folder.ok(command).out, &["2 private files", "--private-files"]);
    }
    assert_says(&folder.ok("export w --full").err, &["2 private files"]);
    assert_says(&folder.ok("import bare map --no-private-files").out, &["2 private files"]);
    for command in [
        &format!("pull {url} pulled"),
        &format!("pull {url} part {area}"),
        "import lines lines.jsonl",
    ] {
        folder.ok(command);
    }
    for store in ["pulled", "part", "lines", "scope", "box", "bare"] {
        assert_eq!(folder.files(store), ["map_meta.txt", "world.mt"], "{store}");
    }
    let ran = folder.run("export pulled --format luanti -o out");
    assert_eq!(ran.status, 1);
    assert_says(&ran.err, &["2 of the world's 4 files are left out"]);
    assert_eq!(folder.read("out/world.mt"), b"gameid = own\n");
}

#[test]
fn all_files_travel_in_a_whole_copy_to_their_game_and_when_asked_for() {
    let folder = Folder::new();
    folder.write_luanti_world();
    let url = folder.url();
    for command in [
        "import w map",
        "backup w backup",
        "salvage w salvaged",
        &format!("push w {url} --private-files"),
        &format!("pull {url} pulled"),
        "export w --full --private-files -o lines.jsonl",
        "import lines lines.jsonl",
        "restore w scope --scope= --private-files",
        "export pulled --format luanti -o out",
    ] {
        assert!(!folder.ok(command).out.contains("private files"), "{command}");
    }
    let every = ["auth.sqlite*", "map_meta.txt", "world.mt*", "worldmods/bridge/token.txt*"];
    for store in ["w", "backup", "salvaged", "pulled", "lines", "scope"] {
        assert_eq!(folder.files(store), every, "{store}");
    }
    assert!(
        folder.read("out/world.mt") == SETTINGS.as_bytes() && !folder.file("out/.git").exists()
    );

    assert_says(
        &folder.ok(&format!("pull {url} part --box=-5,0,0:-5,0,0")).out,
        &["2 private files"],
    );
    assert_eq!(folder.files("part"), ["map_meta.txt", "world.mt"]);

    // What comes back without its private files takes none away.
    folder.ok("export w --full -o public.jsonl");
    folder.ok("import public public.jsonl");
    for command in [
        "import w public.jsonl",
        "restore public w --scope= --apply",
        &format!("push public {url} --take-over"),
        &format!("pull {url} w --apply"),
    ] {
        folder.ok(command);
        assert_eq!(folder.files("w"), every, "{command}");
    }
}

#[test]
fn a_worlds_dimensions_go_with_its_push() {
    let folder = Folder::new();
    write_world(&folder);
    folder.write_region("in/DIM-1/region/r.0.0.mca", &[full_column(0)]);
    folder.ok("import w in");
    assert_says(&folder.ok(&format!("push w {}", folder.url())).out, &["minecraft:the_nether"]);
    folder.ok(&format!("pull {} pulled", folder.url()));
    assert_says(&folder.ok("diff w pulled").err, &["1 private files", "only in the first"]);
    assert_eq!(folder.files("pulled"), ["level.dat"]);
    assert_eq!(
        folder.json(&format!("pull {} alone --alone", folder.url()))["scopes"],
        serde_json::json!([""])
    );

    // A store that has only the overworld does not push the others away.
    folder.ok("fill alone --voxels 0,0,0:0,0,0 --type minecraft:air --apply");
    folder.ok(&format!("push alone {} --whole", folder.url()));
    assert_eq!(
        folder.json(&format!("pull {} again", folder.url()))["scopes"][1],
        "minecraft:the_nether"
    );
    folder.ok(&format!("push again {} --whole", folder.url()));
    folder.ok(&format!("trim {} --keep 1 --apply", folder.url()));
    for scope in folder.file("bucket/scopes").read_dir().unwrap() {
        assert_eq!(scope.unwrap().path().join("manifests").read_dir().unwrap().count(), 1);
    }
    assert_says(&folder.ok("restore w other --scope=").err, &["minecraft:the_nether"]);
}

#[test]
fn the_private_lines_of_luantis_settings_outlast_a_change_of_the_others() {
    let folder = Folder::new();
    folder.write_luanti_world();
    let url = folder.url();
    for command in [
        "import w map",
        "backup w backup",
        &format!("push w {url} --private-files"),
        &format!("pull {url} part --box=-5,0,0:-5,0,0"),
        &format!("push part {url}"),
        &format!("pull {url} whole"),
    ] {
        folder.ok(command);
    }
    assert!(folder.files("whole").contains(&"world.mt*".into()));

    folder.write("map/world.mt", format!("load_mod_pipes = true\n{SETTINGS}"));
    for command in [
        "import other map",
        &format!("push other {url} --take-over"),
        &format!("pull {url} w --apply"),
        "export w --format luanti -o out",
        "restore backup other --scope= --apply",
        "export other --format luanti -o restored",
    ] {
        folder.ok(command);
    }
    assert_eq!(folder.read("out/world.mt"), folder.read("map/world.mt"));
    assert_eq!(folder.read("restored/world.mt"), SETTINGS.as_bytes());
}

#[test]
fn private_files_are_replaced_only_once_pushed_and_an_export_knows_outdated_ones() {
    let folder = Folder::new();
    folder.write_luanti_world();
    let url = folder.url();
    for command in
        ["import w map", &format!("push w {url} --private-files"), &format!("pull {url} other")]
    {
        folder.ok(command);
    }
    folder.write("map/auth.sqlite", "a new player");
    for command in [
        "import w map",
        &format!("push w {url}"),
        &format!("pull {url} other"),
        &format!("push other {url} --private-files"),
    ] {
        folder.ok(command);
    }
    assert_says(
        &folder.lacks("export other --format luanti -o out").err,
        &["not those that the world had"],
    );
    folder.refuses(&format!("pull {url} w"), &["auth.sqlite", "--apply"]);

    std::fs::remove_dir_all(folder.file("map/worldmods")).unwrap();
    folder.write("map/ipban.txt", "");
    let replaced = folder.ok("import w map");
    for command in [
        &format!("push w {url} --private-files --take-over"),
        &format!("pull {url} other"),
        "export other --format luanti -o current",
        "import other map --no-private-files",
    ] {
        folder.ok(command);
    }
    assert_eq!(folder.files("other"), ["auth.sqlite", "ipban.txt", "map_meta.txt", "world.mt*"]);
    folder.take_back(&replaced);
    assert_eq!(
        folder.files("w"),
        ["auth.sqlite", "map_meta.txt", "world.mt*", "worldmods/bridge/token.txt*"]
    );
    folder.ok("export w --format luanti -o undone");
}

fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy_folder(&entry.path(), &to.join(entry.file_name())),
            false => _ = std::fs::copy(entry.path(), to.join(entry.file_name())).unwrap(),
        }
    }
}

/// The first release kept files among the settings. `format-1-files` has its full export and its two
/// pushes of the public scope of `format-1-imports`, between which voxel 1,2,3 became type 1.
#[test]
fn the_files_of_the_first_release_come_back_and_are_private() {
    let folder = Folder::new();
    std::fs::copy(EARLY.replace("files", "imports/world.frozen"), folder.file("w")).unwrap();
    std::fs::copy(format!("{EARLY}/content.jsonl"), folder.file("content.jsonl")).unwrap();
    folder.ok(&format!("pull file://{EARLY}/bucket pulled"));
    folder.ok("import lines content.jsonl");
    assert_eq!(folder.json("voxel pulled --at 1,2,3")["voxelType"], 1);
    for store in ["w", "pulled", "lines"] {
        assert_eq!(folder.files(store), ["level.dat", "playerdata/é.dat"]);
        folder.run(&format!("export {store} --format anvil -o {store}-out"));
        assert_eq!(folder.read(&format!("{store}-out/playerdata/é.dat")), b"player");
        assert!(!folder.ok(&format!("export {store} --full")).out.contains("playerdata"));
        folder.ok(&format!("push {store} {}-{store}", folder.url()));
        folder.ok(&format!("pull {}-{store} {store}-again", folder.url()));
        assert_eq!(folder.files(&format!("{store}-again")), ["level.dat"]);
    }
    folder.ok(&format!("pull file://{EARLY}/bucket part --box 0,0,0:0,0,0"));
    assert_eq!(folder.files("part"), ["level.dat"]);
    assert_says(
        &folder.run("export w-again --format anvil -o again").err,
        &["1 of the world's 2 files"],
    );

    let pushes = Path::new(EARLY).join("bucket");
    copy_folder(&pushes, &folder.file("bucket"));
    folder.ok(&format!("push part {}", folder.url()));
    folder.ok(&format!("pull {} after-part", folder.url()));
    assert_eq!(folder.files("after-part"), ["level.dat", "playerdata/é.dat"]);
}

#[cfg(unix)]
#[test]
fn nothing_is_open_to_more_users_than_the_worlds_files_are() {
    use std::os::unix::fs::PermissionsExt;
    let closed = [
        ("map/auth.sqlite", 0o600),
        ("map/map.sqlite", 0o640),
        ("map/worldmods", 0o700),
        ("in/region/r.0.0.mca", 0o600),
    ];
    for (path, mode) in closed {
        let folder = Folder::new();
        folder.write_luanti_world();
        write_world(&folder);
        std::fs::set_permissions(folder.file(path), std::fs::Permissions::from_mode(mode)).unwrap();
        let (world, game, file) = if path.starts_with("map") {
            ("map", "luanti", "auth.sqlite")
        } else {
            ("in", "anvil", "level.dat")
        };
        folder.ok(&format!("import w {world}"));
        folder.ok(&format!("export w --format {game} -o out"));
        folder.ok("export w --full --private-files -o lines.jsonl");
        Store::open(folder.file("other")).unwrap().close().unwrap();
        folder.ok("import other lines.jsonl");
        for made in ["w", &format!("out/{file}"), "lines.jsonl", "other"] {
            let found = folder.file(made).metadata().unwrap().permissions().mode() & 0o777;
            assert_eq!(found & !mode, 0, "{made} after {path}");
        }
    }
}

#[cfg(unix)]
#[test]
fn a_link_within_a_world_is_not_followed_but_one_to_a_world_or_a_dimension_is() {
    let folder = Folder::new();
    write_world(&folder);
    folder.write_within("elsewhere/level.dat", "SECRET");
    folder.write_region("elsewhere/region/r.0.0.mca", &[full_column(0)]);
    folder.write_region("nether/region/r.0.0.mca", &[full_column(0)]);
    folder.write_within("server/server.properties", "SECRET");
    for (link, target) in [("in/link", "elsewhere"), ("in/DIM-1", "nether"), ("server/world", "in")]
    {
        std::os::unix::fs::symlink(folder.file(target), folder.file(link)).unwrap();
    }
    for (source, within) in [("in", ""), ("server", "world/")] {
        let done = folder.json(&format!("import {source}.vault {source}"));
        assert_eq!(done["scopes"], serde_json::json!(["", "minecraft:the_nether"]));
        assert_says(&done["warnings"].to_string(), &["link is left out"]);
        assert_eq!(
            folder.files(&format!("{source}.vault")),
            ["level.dat", "playerdata/é.dat"].map(|name| format!("{within}{name}"))
        );
    }
}
