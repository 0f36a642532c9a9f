//! Older builds meet newer files.

use chunkvault::{Element, ErrorKind, FlagGuards, Options, Record, Result, Store, internals};

use crate::support::*;

fn from_a_later_build(version: u32, to_read: &[&str], to_write: &[&str]) -> Folder {
    let folder = Folder::new();
    Store::open(folder.file("w"))
        .unwrap()
        .write(|tx| tx.scope("").and_then(|world| tx.set_voxel(&world, [0; 3], 1)))
        .unwrap();
    internals::set_format(&folder.file("w"), version, to_read, to_write).unwrap();
    folder
}

const READING: [&str; 5] = ["stats w", "verify w", "export w", "get w --at 0,0,0", "history w"];
const WRITING: [&str; 6] =
    ["compact w", "edit w", "purge w --apply", "salvage w new", "backup w new", "restore w new"];

#[test]
fn a_newer_version_or_an_unknown_read_flag_is_too_new_on_every_way_in() {
    for (folder, named) in [
        (from_a_later_build(2, &[], &[]), "version 2"),
        (from_a_later_build(1, &["lasers"], &[]), "\"lasers\""),
    ] {
        let before = folder.read("w");
        for options in [Options::new(), Options::new().read_only(), Options::new().scratch()] {
            assert_eq!(kind(options.open(folder.file("w"))), ErrorKind::TooNew);
        }
        READING
            .iter()
            .chain(&WRITING)
            .for_each(|command| folder.refuses(command, &["too new", named]));
        assert!(folder.read("w") == before && folder.names() == ["w"]);
    }
}

#[test]
fn an_unknown_write_flag_opens_read_only() {
    let folder = from_a_later_build(1, &[], &["lasers"]);
    let before = folder.read("w");
    READING.iter().for_each(|command| drop(folder.ok(command)));
    WRITING.iter().for_each(|command| folder.refuses(command, &["too new", "\"lasers\""]));
    assert!(folder.read("w") == before && folder.names() == ["w"]);
}

#[test]
fn a_host_can_keep_a_deploy_from_setting_a_flag() -> Result<()> {
    assert_eq!(
        kind(Options::new().allow_flags(["element_ids"]).open_in_memory()),
        ErrorKind::InvalidInput
    );
    let store = Options::new().allow_flags(["instances"]).open_in_memory()?;
    let mut chest = Record::new("chest", "Chest");
    store.write(|tx| tx.save_record(&chest))?;
    chest.list_mut("items").push(Element::new("torch"));
    assert_eq!(kind(store.write(|tx| tx.save_record(&chest))), ErrorKind::FlagNotAllowed);
    store.write(|tx| tx.scope("a").and_then(|a| tx.seal(&a).and_then(|()| tx.fork(&a, "b"))))?;
    assert_eq!(store.snapshot()?.format_flags()?, [("instances".into(), FlagGuards::Reading)]);
    Ok(())
}

#[test]
fn a_host_flag_keeps_out_older_hosts_and_the_tools_pass_it_on() -> Result<()> {
    let folder = Folder::new();
    Options::new()
        .host_flag("items-v2")
        .open(folder.file("w"))?
        .write(|tx| tx.set_host_flag("items-v2", FlagGuards::Reading))?;
    for command in
        ["compact w", "backup w b", "salvage w s", "export w --full -o w.jsonl", "import i w.jsonl"]
    {
        folder.ok(command);
    }
    for name in ["w", "b", "s", "i"] {
        assert!(message(Store::open(folder.file(name))).contains("host:items-v2"), "{name}");
    }
    Ok(())
}

#[test]
fn a_salvage_takes_over_every_flag_of_the_backup_that_it_fills_from() -> chunkvault::Result<()> {
    use chunkvault::maintenance::{Packing, backup, salvage};
    use chunkvault::{FlagGuards, Job, Options};
    let (folder, job, options) = (Folder::new(), Job::new(), Options::new().host_flag("mod"));
    let store = options.open(folder.file("w"))?;
    backup(&store.snapshot()?, folder.file("early"), Packing::Unchanged, &job)?;
    store.write(|tx| tx.set_host_flag("mod", FlagGuards::Writing))?;
    salvage(folder.file("early"), folder.file("saved"), Some(&store.snapshot()?), &options, &job)?;
    let flags = options.open(folder.file("saved"))?.snapshot()?.format_flags()?;
    assert_eq!(flags, [("host:mod".into(), FlagGuards::Writing)]);
    Ok(())
}
