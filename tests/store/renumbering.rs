//! A game's update gives its types new numbers.

use std::path::PathBuf;

use chunkvault::maintenance::{
    Packing, Renumbered, Renumbering, backup, renumber, restore, restore_scope,
};
use chunkvault::{
    Area, Element, Error, ErrorKind, Intent, Job, Layout, Options, Record, Result, Run, Scope,
    Snapshot, Store, TypeInfo, Voxel, json,
};

use crate::support::mirror::{assert_pyramid, seen_from_above};
use crate::support::*;

fn apply(folder: &Folder, request: Renumbering) -> Result<Renumbered> {
    renumber(folder.file("w"), &request, &Options::new(), Run::Apply, &Job::new())
}

fn name(store: &Store, scope: &Scope, names: &[(u16, &str)]) -> Result<()> {
    let named = |(kind, name): &(u16, &str)| (*kind, TypeInfo::new(*name, None));
    store
        .write(|tx| {
            names
                .iter()
                .map(named)
                .try_for_each(|(kind, info)| tx.set_type(scope, kind, Some(&info)))
        })
        .map(drop)
}

fn palette(snapshot: &Snapshot, key: &str) -> Vec<(u16, String)> {
    let scope = snapshot.find_scope(key).unwrap().unwrap();
    snapshot.palette(&scope).unwrap().into_iter().map(|(kind, info)| (kind, info.name)).collect()
}

fn kinds<const N: usize>(snapshot: &Snapshot, key: &str) -> [u16; N] {
    let scope = snapshot.find_scope(key).unwrap().unwrap();
    std::array::from_fn(|x| snapshot.voxel(&scope, [x as i64, 0, 0]).unwrap().unwrap().voxel_type())
}

/// In the public scope: a page of stone (1), with a sign (2) and sand (3) in its first row.
fn town() -> Result<(Folder, Store, Scope)> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    let world = store.scope("")?;
    name(&store, &world, &[(1, "stone"), (2, "sign"), (3, "sand")])?;
    store.write_as(&Intent::generated(), |tx| tx.put_page(&world, [0; 3], &[1; 4096]))?;
    let edits = [([1, 0, 0], Voxel::with_state(2, b"hello")), ([2, 0, 0], 3.into())];
    store.write_as(&Intent::edit().actor(7), |tx| tx.set_voxels(&world, edits))?;
    Ok((folder, store, world))
}

fn full_export(path: PathBuf) -> Result<String> {
    let (store, mut lines) = (Options::new().read_only().open(path)?, Vec::new());
    json::export_store(&mut lines, &store.snapshot()?, None, json::Detail::All, &Job::new())?;
    Ok(String::from_utf8(lines).unwrap())
}

#[test]
fn names_go_with_their_voxels_and_nothing_else_changes() -> Result<()> {
    let (folder, store, _) = town()?;
    store.create_save_point("then")?.wait_durable()?;
    let request = Renumbering::new().number(1, 2).name("sign", 700).number(3, 1);
    let dry = renumber(folder.file("w"), &request, &Options::new(), Run::Dry, &Job::new());
    assert_eq!(kind(apply(&folder, request.clone())), ErrorKind::InUse);
    dry?;
    store.close()?;
    let before = full_export(folder.file("w"))?;
    let dry = renumber(folder.file("w"), &request, &Options::new(), Run::Dry, &Job::new())?;
    let counts = Vec::from_iter(
        dry.types.iter().map(|kind| (kind.from, kind.to, kind.name.as_deref(), kind.voxels)),
    );
    assert_eq!(
        counts,
        [(1, 2, Some("stone"), 4094), (2, 700, Some("sign"), 1), (3, 1, Some("sand"), 1)]
    );
    assert_eq!(apply(&folder, request)?, dry);

    let store = Store::open(folder.file("w"))?;
    for snapshot in [store.snapshot()?, store.snapshot()?.as_of("then")?] {
        assert_eq!(kinds(&snapshot, ""), [2, 700, 1]);
        assert_eq!(
            palette(&snapshot, ""),
            [(1, "sand".into()), (2, "stone".into()), (700, "sign".into())]
        );
    }
    assert_sound(&store);
    store.close()?;
    apply(&folder, Renumbering::new().number(2, 1).number(700, 2).name("sand", 3))?;
    assert_eq!(full_export(folder.file("w"))?, before);
    Ok(())
}

#[test]
fn a_later_undo_writes_the_new_numbers_and_names() -> Result<()> {
    let (folder, store, world) = town()?;
    let grief = store.write(|tx| {
        tx.set_type(&world, 2, Some(&TypeInfo::new("graffiti", None)))?;
        tx.fill(&world, chunkvault::VoxelBox::new([0; 3], [15; 3]), 3)
    })?;
    store.close()?;
    let shout = |kind: u16, state: &[u8]| {
        Ok(if kind == 2 { state.to_ascii_uppercase() } else { state.into() })
    };
    apply(
        &folder,
        Renumbering::new().number(1, 10).number(2, 20).number(3, 30).voxel_states(shout),
    )?;
    let store = Store::open(folder.file("w"))?;
    store.undo(&[grief.revision()], &Intent::edit(), Run::Apply)?;
    assert_eq!(kinds(&store.snapshot()?, ""), [10, 20, 30]);
    assert_eq!(store.voxel(&store.scope("")?, [1, 0, 0])?, Some(Voxel::with_state(20, b"HELLO")));
    assert_eq!(palette(&store.snapshot()?, "")[1], (20, "sign".into()));
    Ok(())
}

#[test]
fn a_merge_keeps_the_name_that_was_there_and_pyramids_come_out_right() -> Result<()> {
    for (to, names) in [(1, vec![1, 2]), (0, vec![1, 2]), (9, vec![1, 2, 9])] {
        let (folder, store, world) = town()?;
        generate(&store, &world, Area::new([1, 0, 0], [3, 1, 1]));
        store.build_pyramid(&world, 2, None, &Job::new())?;
        store.close()?;
        apply(&folder, Renumbering::new().name("sand", to))?;
        let store = Store::open(folder.file("w"))?;
        let (world, found) = (store.scope("")?, palette(&store.snapshot()?, ""));
        assert_eq!(
            (Vec::from_iter(found.iter().map(|(kind, _)| *kind)), &*found[0].1),
            (names, "stone")
        );
        assert_pyramid(&store.snapshot()?, &world, seen_from_above)?;
        store.tidy(&Job::new())?;
        assert_eq!(assert_pyramid(&store.snapshot()?, &world, seen_from_above)?, 0);
    }
    Ok(())
}

#[test]
fn a_merge_into_a_younger_type_leaves_no_past_without_a_name() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    store.create_save_point("before the scope")?;
    let land = store.scope("land")?;
    name(&store, &land, &[(1, "old:stone")])?;
    store.write(|tx| tx.put_page(&land, [0; 3], &[1; 4096]))?;
    store.create_save_point("old")?;
    name(&store, &land, &[(2, "new:stone")])?;
    store.write(|tx| tx.set_type(&land, 2, None))?;
    store.create_save_point("unnamed again")?;
    name(&store, &land, &[(2, "new:stone")])?;
    let naming = store.counters().revision;
    store.close()?;
    apply(&folder, Renumbering::new().name("old:stone", 2))?;

    let (store, names) = (Store::open(folder.file("w"))?, [(2, "new:stone".to_owned())]);
    let old = store.snapshot()?.as_of("old")?;
    assert_eq!((kinds(&old, "land"), palette(&old, "land")), ([2], names.to_vec()));
    store.undo(&[naming], &Intent::edit(), Run::Apply)?;
    assert_eq!(palette(&store.snapshot()?, "land"), names);
    assert_sound(&store);
    let first = store.snapshot()?.as_of("before the scope")?;
    backup(&first, folder.file("first"), Packing::Unchanged, &Job::new())?;
    assert_sound(&Store::open(folder.file("first"))?);
    Ok(())
}

#[test]
fn a_scope_takes_its_instances_and_hosted_grids_along() -> Result<()> {
    let (folder, store, _) = town()?;
    let dungeon = store.scope("dungeon")?;
    name(&store, &dungeon, &[(5, "stone")])?;
    store.write(|tx| {
        let lift = tx.host_grid(&dungeon, "lift", &Layout::default())?;
        [&dungeon, &lift].into_iter().try_for_each(|grid| tx.put_page(grid, [0; 3], &[5; 4096]))?;
        tx.seal(&dungeon)?;
        let run = tx.fork(&dungeon, "run")?;
        tx.set_voxel(&run, [16, 0, 0], 5)
    })?;
    store.close()?;
    let stone = Renumbering::new().name("stone", 6);
    assert!(message(apply(&folder, stone.clone().scope("run"))).contains("\"dungeon\""));
    assert_eq!(
        apply(&folder, stone.scope("dungeon"))?.types.iter().map(|kind| kind.voxels).sum::<u64>(),
        2 * 4096 + 1
    );
    let store = Store::open(folder.file("w"))?;
    let snapshot = store.snapshot()?;
    assert_eq!(
        ["", "dungeon", "lift", "run"].map(|key| kinds(&snapshot, key)),
        [[1], [6], [6], [6]]
    );
    assert_eq!(snapshot.voxel(&store.scope("run")?, [16, 0, 0])?, Some(6.into()));
    Ok(())
}

#[test]
fn a_template_takes_along_the_grids_that_its_instances_host() -> Result<()> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    let template = store.scope("dungeon")?;
    store.write(|tx| {
        tx.seal(&template)?;
        let instance = tx.fork(&template, "dungeon/7")?;
        let ship = tx.host_grid(&instance, "ship", &Layout::default())?;
        tx.put_page(&ship, [0; 3], &[3; 4096])
    })?;
    store.close()?;
    apply(&folder, Renumbering::new().number(3, 4).scope("dungeon"))?;
    let store = Store::open(folder.file("w"))?;
    let ships = store.snapshot()?.hosted_grids(&store.scope("dungeon/7")?)?;
    assert_eq!(store.voxel(&ships[0], [0; 3])?, Some(4.into()));
    Ok(())
}

#[test]
fn no_tool_applies_a_table_twice_or_mixes_versions() -> Result<()> {
    let (folder, store, _) = town()?;
    store.close()?;
    folder.ok("export w --full -o old.jsonl");
    folder.write("swap", r#"{"1": 3, "3": 1}"#);
    folder.ok("renumber w swap --to-version 1 --apply");
    assert!(folder.run("renumber w swap --to-version 1 --apply").err.contains("--from-version"));
    assert!(folder.run("import w old.jsonl -y").err.contains("version 0 of the game"));
    folder.ok("export w --full -o new.jsonl");
    folder.ok("import copy new.jsonl");
    for name in ["w", "copy"] {
        let store = Options::new().game_version(1).open(folder.file(name))?;
        assert_eq!(kinds(&store.snapshot()?, ""), [3, 2, 1]);
    }
    folder.ok("renumber w swap --from-version 1 --to-version 0 --apply");
    Ok(())
}

#[test]
fn records_pass_through_the_game_and_can_still_be_undone() -> Result<()> {
    let (folder, store, _) = town()?;
    let mut chest = Record::new("chest", "Chest");
    chest.list_mut("items").push(Element::new([3]));
    let mut chest = store.write(|tx| tx.save_record(&chest))?.into_value();
    store.create_save_point("then")?;
    chest.list_mut("items").push(Element::new([1]));
    let commit = store.write(|tx| tx.save_record(&chest))?;
    store.close()?;
    let refusals = [
        (Renumbering::new().records(|_| Err(Error::aborted("no"))), ErrorKind::Aborted),
        (
            Renumbering::new().records(|record| {
                record.key.push('!');
                Ok(())
            }),
            ErrorKind::InvalidInput,
        ),
        (
            Renumbering::new().records(|record| {
                record.list_mut("items").push(Element::new([9]));
                Ok(())
            }),
            ErrorKind::InvalidInput,
        ),
    ];
    for (request, refusal) in refusals {
        assert_eq!(kind(apply(&folder, request)), refusal);
    }
    apply(
        &folder,
        Renumbering::new().records(|record| {
            record.list_mut("items").data_mut().for_each(|data| data[0] *= 10);
            Ok(())
        }),
    )?;
    let store = Store::open(folder.file("w"))?;
    let items = |snapshot: Snapshot| {
        Vec::from_iter(
            snapshot
                .record("chest")
                .unwrap()
                .unwrap()
                .list("items")
                .iter()
                .map(|item| item.data[0]),
        )
    };
    assert_eq!(
        (items(store.snapshot()?), items(store.snapshot()?.as_of("then")?)),
        (vec![30, 10], vec![30])
    );
    assert_eq!(store.snapshot()?.record("chest")?.unwrap().version, commit.value().version);
    store.undo(&[commit.revision()], &Intent::edit(), Run::Apply)?;
    assert_eq!(items(store.snapshot()?), [30]);
    Ok(())
}

#[test]
fn a_bad_table_or_a_break_changes_no_byte() -> Result<()> {
    let (folder, store, _) = town()?;
    store.close()?;
    let (before, new) = (folder.read("w"), Renumbering::new);
    for (request, refusal) in [
        (new().number(1, 2).number(1, 2), ErrorKind::InvalidInput),
        (new().name("sand", 8).name("sand", 9), ErrorKind::InvalidInput),
        (new().number(3, 8).name("sand", 8), ErrorKind::InvalidInput),
        (new().number(0, 8), ErrorKind::InvalidInput),
        (new().name("Sand", 8), ErrorKind::NotFound),
        (new().number(1, 8).scope("nowhere"), ErrorKind::NotFound),
    ] {
        assert_eq!(kind(apply(&folder, request)), refusal);
    }
    let (wide, cautious) = (new().number(1, 800), Options::new().allow_flags([]));
    assert_eq!(
        kind(renumber(folder.file("w"), &wide, &cautious, Run::Apply, &Job::new())),
        ErrorKind::FlagNotAllowed
    );
    for steps in 0.. {
        assert!(folder.read("w") == before && folder.names() == ["w"]);
        let Err(error) =
            renumber(folder.file("w"), &wide, &Options::new(), Run::Apply, &cancelled_after(steps))
        else {
            break;
        };
        assert_eq!(error.kind(), ErrorKind::Cancelled);
    }
    assert_eq!(kinds(&Store::open(folder.file("w"))?.snapshot()?, ""), [800]);
    Ok(())
}

#[test]
fn a_kill_at_any_moment_leaves_one_numbering_whole() -> Result<()> {
    let (folder, store, world) = town()?;
    generate(&store, &world, Area::new([1, 0, 0], [12, 1, 12]));
    store.close()?;
    let started = std::time::Instant::now();
    let swap = r#"renumber w {"1":2,"2":1} --apply"#;
    let first = full_export(folder.file("w"))?;
    folder.ok(swap);
    let (whole_time, second) = (started.elapsed(), full_export(folder.file("w"))?);
    assert_ne!(first, second);
    for tenth in 0..10 {
        let mut child = folder.command(swap).stdout(std::process::Stdio::null()).spawn()?;
        std::thread::sleep(whole_time * tenth / 10);
        child.kill().and_then(|()| child.wait())?;
        assert!([&first, &second].contains(&&full_export(folder.file("w"))?));
    }
    Ok(())
}

#[test]
fn a_build_with_another_numbering_is_refused_and_so_are_its_backups() -> Result<()> {
    let (folder, store, _) = town()?;
    let (job, intent, second) = (Job::new(), Intent::edit(), Options::new().game_version(2));
    backup(&store.snapshot()?, folder.file("old"), Packing::Unchanged, &job)?;
    store.close()?;
    let refusal = second.open(folder.file("w")).unwrap_err();
    assert_eq!((refusal.kind(), refusal.current()), (ErrorKind::WrongVersion, Some(0)));
    let update = Renumbering::new().number(1, 9).to_version(2);
    apply(&folder, update.clone())?;
    assert_eq!(kind(apply(&folder, update)), ErrorKind::WrongVersion);
    for options in [Options::new(), Options::new().read_only(), Options::new().game_version(3)] {
        assert_eq!(options.open(folder.file("w")).unwrap_err().current(), Some(2));
    }
    assert_eq!(
        Options::new().pass_host_flags().open(folder.file("w"))?.snapshot()?.game_version()?,
        2
    );

    let (store, old) =
        (second.open(folder.file("w"))?, Options::new().read_only().open(folder.file("old"))?);
    assert_eq!(
        kind(restore_scope(&old.snapshot()?, &store, "", None, &intent, Run::Apply, &job)),
        ErrorKind::WrongVersion
    );
    assert_eq!(kinds(&store.snapshot()?, ""), [9]);
    store.close()?;
    folder.refuses("copy old w --box 0,0,0:0,0,0 --to 5,0,0 --apply", &["version 0", "of 2"]);
    folder.ok(&format!("push w {}", folder.url()));
    folder.refuses(&format!("pull {} old --apply", folder.url()), &["version 2"]);
    folder.ok(&format!("pull {} pulled", folder.url()));
    folder.ok("restore w part --box 0,0,0:0,0,0");
    for name in ["pulled", "part"] {
        assert_eq!(kinds(&second.open(folder.file(name))?.snapshot()?, ""), [9]);
    }
    restore(folder.file("old"), folder.file("w"), true, &Options::new(), &job)?;
    assert_eq!(kinds(&Store::open(folder.file("w"))?.snapshot()?, ""), [1]);
    Ok(())
}

#[test]
fn the_command_takes_a_table_as_people_save_it() -> Result<()> {
    let (folder, store, _) = town()?;
    store.close()?;
    let text = "{\r\n \"1\": 400,\r\n \"sand\": \"401\"\r\n}\r\n";
    let utf16 = Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [text.into(), format!("\u{feff}{text}").into_bytes(), utf16] {
        folder.write("table", bytes);
        let done = folder.json("renumber w table");
        assert!(
            done["applied"] == false
                && done["types"][0]["voxels"] == 4094
                && done["types"][1]["to"] == 401
        );
    }
    for (table, words) in [
        (r#"{"1":2,"1":3}"#, "twice"),
        (r#"{"1":70000}"#, "65535"),
        (r#"{"-1":2}"#, "65535"),
        (r#"{"lava":2}"#, "lava"),
        ("{1:2}", "line 1"),
    ] {
        folder.refuses(&format!("renumber w {table} --apply"), &[words]);
    }
    folder.ok("renumber w table --from-version 0 --to-version 1 --apply");
    folder.refuses("renumber w table --from-version 0 --to-version 1 --apply", &["version 1"]);
    assert_eq!(folder.json("voxel w --at 2,0,0")["voxelType"], 401);
    Ok(())
}
