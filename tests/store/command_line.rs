//! The commands, as scripts and people use them.

use std::process::Stdio;

use serde_json::json;

use crate::other_processes::Server;
use crate::support::*;

fn edited() -> Folder {
    let folder = Folder::new();
    chunkvault::Store::open(folder.file("w")).unwrap();
    let line = |actor: &str, x, voxel_type| json!({ "actor": actor, "edits": [{ "at": [x, 0, 0], "voxelType": voxel_type, "state": null }] });
    folder.write(
        "edits",
        format!("{}\n{}\n{}\n", line("7", -1, 3), line("13", -1, 0), line("13", 20, 4)),
    );
    assert_eq!(
        folder.ok("edit w edits --scope town").out,
        "{\"revision\":1}\n{\"revision\":2}\n{\"revision\":3}\n"
    );
    folder
}

#[test]
fn the_demo_checks_its_own_edits() {
    let figures = Folder::new().json("demo w");
    assert!(figures["wrong"] == 0 && figures["edits"].as_u64() > Some(4000));
}

#[test]
fn ids_and_lookups_have_their_shapes_and_absent_is_status_1() {
    let folder = edited();
    let ids = json!({ "runtimeId": "10460405154685705915", "containerId": "rt_10460405154685705915", "partId": "c/5/0/-3" });
    assert_eq!(folder.json("id --at 5,0,-3 --scope world/alpha"), ids);
    let id = folder.json("id --at -1,0,0 --scope town")["containerId"].as_str().unwrap().to_owned();
    assert_eq!(folder.json(&format!("locate w {id}"))["partId"], "c/-1/0/0");
    assert_eq!(
        folder.json(&format!("get w --id {id}")),
        folder.json("get w --at -1,0,0 --scope town")
    );
    assert_eq!(
        folder.json("voxel w --at 20,0,0 --scope town"),
        json!({ "voxelType": 4, "name": null, "state": null })
    );
    for absent in ["get w --at 9,9,9", "voxel w --at 9,9,9", "locate w 5", "record w nobody"] {
        assert_eq!(folder.run(absent).status, 1);
    }
}

#[test]
fn commands_that_destroy_are_dry_runs_until_applied() {
    let folder = edited();
    let voxel = || folder.json("voxel w --at -1,0,0 --scope town")["voxelType"].clone();
    assert_eq!(
        folder.json("history w --actor 13 --from 2h --box -1,0,0:0,0,0 --scope town")["edits"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert_eq!(
        (folder.json("rollback w --actor 13")["reverted"].clone(), voxel()),
        (json!(2), json!(0))
    );
    let day = folder.json("history w")["edits"][0]["time"].as_str().unwrap()[..10].to_owned();
    assert!(folder.json(&format!("history w --from {day} --to {day}"))["edits"][0].is_object());
    let revision = folder.json("rollback w --actor 13 --from 7d --apply")["revision"].clone();
    assert_eq!(voxel(), 3);
    folder.ok(&format!("undo w {revision}"));
    assert_eq!((voxel(), folder.run("undo w 1").status), (json!(0), 1));

    folder.ok("backup w before");
    for command in [
        "purge w --actor 13",
        "prune w --scope town --origin any",
        "scope w drop town",
        "copy w w --scope town --box -1,0,0:0,0,0 --to 0,0,0",
    ] {
        let before = folder.read("w");
        assert!(
            folder.json(command)["applied"] == false && folder.read("w") == before,
            "{command}"
        );
        assert_eq!(folder.json(&format!("{command} --apply"))["applied"], true);
        assert_eq!(folder.run("diff w before").status, i32::from(!command.starts_with("purge")));
        folder.ok("restore before w --apply");
    }
    folder.ok("scope w seal town");
    folder.ok("scope w fork town town/2");
    assert_eq!(folder.json("scope w list")["scopes"][2]["template"], "town");
}

#[test]
fn mistakes_get_a_message_with_the_next_step() {
    let folder = edited();
    folder.refuses("import edits w", &["swapped"]);
    folder.refuses("import edits new", &["swapped"]);
    folder.refuses("stats nowhere", &["nowhere", "no such store", "import"]);
    folder.refuses("export w --scope twon", &["\"twon\"", "\"town\""]);
    folder.refuses("changes w --since 99", &["start again"]);
    folder.refuses("get w --at 1,2", &["X,Y,Z"]);
    folder.refuses("export w -o w", &["not overwritten"]);
    assert_eq!(folder.names(), ["edits", "w"]);
}

#[test]
fn every_command_has_help_with_an_example_and_completions() {
    let folder = Folder::new();
    let (help, completions) = (folder.ok("--help").out, folder.ok("completions bash").out);
    let commands = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let documented =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/cli.md")).unwrap();
    let checked = commands.filter(|command| *command != "help").inspect(|command| {
        assert!(
            folder
                .ok(&format!("{command} --help"))
                .out
                .contains(&format!("Example:\n  chunkvault {command} "))
        );
        assert!(
            completions.contains(command) && documented.contains(&format!("`{command} ")),
            "{command}"
        );
    });
    assert!(checked.count() > 25);
}

#[test]
fn a_scope_key_cannot_steer_the_terminal() {
    let folder = edited();
    folder.ok("edit w edits --scope \u{1b}[2J\u{202e}");
    for command in ["stats w", "history w", "changes w", "export w --scope x"] {
        let ran = folder.run(command);
        assert!(![ran.out, ran.err].concat().contains(['\u{1b}', '\u{202e}']), "{command}");
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (folder, (reader, writer)) = (edited(), std::io::pipe().unwrap());
    drop(reader);
    for command in ["export w --full", "history w", "stats w"] {
        let output = folder
            .command(command)
            .stdout(writer.try_clone().unwrap())
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
#[cfg(unix)]
fn ctrl_c_leaves_the_store_sound() {
    let folder = Folder::new();
    let mut server = Server::start(&folder);
    server.send(5);
    server.receipt();
    let interrupt = format!("kill -INT {}", server.process.id());
    assert!(std::process::Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    eventually(|| {
        server.process.try_wait().unwrap().is_some_and(|status| status.code() == Some(2))
    });
    folder.ok("verify w");
    assert_eq!(folder.json("voxel w --at 0,0,0")["voxelType"], 5);
}
