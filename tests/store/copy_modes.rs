//! No copy is open to more users than its source.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use chunkvault::replication::{Bucket, Moment, recover};
use chunkvault::{Area, Job, Options, Result, Store};

use crate::support::*;

/// Of a file, or of all the files in a folder together.
fn mode(path: &Path) -> u32 {
    match path.read_dir() {
        Ok(entries) => entries.fold(0, |all, entry| all | mode(&entry.unwrap().path())),
        Err(_) => path.metadata().unwrap().permissions().mode() & 0o777,
    }
}

fn with_store_of_mode(mode: u32) -> Result<Folder> {
    let folder = Folder::new();
    let store = Store::open(folder.file("w"))?;
    generate(&store, &store.scope("")?, Area::new([0; 3], [1, 0, 0]));
    store.close()?;
    fs::set_permissions(folder.file("w"), Permissions::from_mode(mode))?;
    Ok(folder)
}

#[test]
fn every_file_that_a_command_writes_is_as_narrow_as_the_store() -> Result<()> {
    for allowed in [0o640, 0o600] {
        let folder = with_store_of_mode(allowed)?;
        folder.write("ordinary", "");
        let expected = allowed & mode(&folder.file("ordinary"));
        for (command, written) in [
            ("backup w backup", "backup"),
            ("restore w restored", "restored"),
            ("restore w scope --scope=", "scope"),
            ("copy w box --box 0,0,0:1,0,0 --to 5,0,0", "box"),
            ("salvage w salvaged", "salvaged"),
            ("export w -o out.jsonl", "out.jsonl"),
            ("export w --box 0,0,0:1,0,0 -o out.vox", "out.vox"),
            ("map w -o out.png", "out.png"),
            (&format!("push w {}", folder.url()), "bucket"),
            (&format!("pull {} pulled", folder.url()), "pulled"),
        ] {
            folder.ok(command);
            assert_eq!(mode(&folder.file(written)), expected, "{command}");
        }
        folder.ok("compact w");
        assert_eq!(mode(&folder.file("w")), allowed);
    }
    Ok(())
}

#[test]
fn a_copy_with_two_sources_is_as_narrow_as_either() -> Result<()> {
    let folder = with_store_of_mode(0o644)?;
    folder.ok("backup w backup");
    // Its owner may write to the copy even so.
    fs::set_permissions(folder.file("backup"), Permissions::from_mode(0o400))?;
    folder.ok("salvage w salvaged --fill-from backup");
    folder.ok("restore backup w --apply");
    assert_eq!(["salvaged", "w"].map(|name| mode(&folder.file(name))), [0o600; 2]);
    Ok(())
}

#[test]
fn a_bucket_and_its_copies_follow_a_store_that_is_narrowed_while_it_is_open() -> Result<()> {
    let folder = with_store_of_mode(0o644)?;
    let (bucket, options) = (Bucket::folder(folder.file("bucket")), Options::new());
    let store = options.clone().replicate(&bucket).open(folder.file("w"))?;
    let world = store.scope("")?;
    store.write(|tx| tx.set_setting(&world, "motto", Some(b"open")))?.wait_replicated()?;
    let copy = |name| recover(&bucket, folder.file(name), Moment::Latest, &options, &Job::new());
    copy("early")?;
    fs::set_permissions(folder.file("w"), Permissions::from_mode(0o600))?;
    store.write(|tx| tx.set_setting(&world, "motto", Some(b"secret")))?.wait_replicated()?;
    let segments = folder.file("bucket/segments").read_dir()?.flatten();
    assert_eq!(segments.map(|entry| entry.path()).max().map(|last| mode(&last)), Some(0o600));
    for name in ["early", "late"] {
        copy(name)?;
        assert_eq!(mode(&folder.file(name)), 0o600);
    }
    Ok(())
}
