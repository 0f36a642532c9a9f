//! A log beside a file that has not taken it in, whose commits are nowhere else.

use std::fs;

use chunkvault::{Options, Result, Store};

use crate::support::disk::{FILE, LOG, SimulatedDisk};
use crate::support::logged::{Logged, commit_numbered, commits_in};
use crate::support::*;

/// A copy of a store at its first commit, and that store's files at a crash after its ninth.
fn copy_and_crash() -> (Vec<u8>, [Vec<u8>; 2]) {
    let disk = SimulatedDisk::new();
    let store = disk.open(&Options::new());
    commit_numbered(&store, 1);
    store.flush().unwrap();
    let [copy, _] = disk.files();
    (2..=9).for_each(|number| commit_numbered(&store, number));
    (copy, disk.files())
}

#[test]
fn the_log_of_a_file_that_was_moved_aside_outlives_all_work_on_an_earlier_copy() -> Result<()> {
    let (copy, crashed) = copy_and_crash();
    for command in ["edit w", "compact w", "restore copy w --apply"] {
        let folder = Folder::new();
        folder.write("copy", &copy);
        folder.write("w", &copy);
        folder.write("w-log", &crashed[LOG]);
        folder.ok(command);
        assert_eq!(folder.names(), ["copy", "w", "w-log.1"], "{command}");
        assert_eq!(commits_in(&Store::open(folder.file("w"))?), Some(1));

        folder.write("w", &crashed[FILE]);
        folder.refuses("edit w", &["is missing", "set aside"]);
        fs::rename(folder.file("w-log.1"), folder.file("w-log"))?;
        assert_eq!(commits_in(&Store::open(folder.file("w"))?), Some(9));
        assert_eq!(folder.names(), ["copy", "w"]);
    }
    Ok(())
}

#[test]
fn a_copy_that_has_gone_further_has_not_taken_the_log_in_either() -> Result<()> {
    let (folder, (copy, crashed)) = (Folder::new(), copy_and_crash());
    folder.write("w", copy);
    let store = Store::open(folder.file("w"))?;
    (20..40).for_each(|number| commit_numbered(&store, number));
    store.close()?;
    folder.write("w-log", &crashed[LOG]);
    Store::open(folder.file("w"))?.close()?;
    assert!(folder.read("w-log.1") == crashed[LOG]);
    Ok(())
}

#[test]
fn one_log_that_is_set_aside_does_not_replace_another() -> Result<()> {
    let (folder, (_, crashed)) = (Folder::new(), copy_and_crash());
    let logs = [&crashed[LOG][..], &crashed[LOG][..200]];
    for log in logs {
        folder.write("w-log", log);
        Store::open(folder.file("w"))?.close()?;
    }
    assert!([folder.read("w-log.1"), folder.read("w-log.2")] == logs);
    Ok(())
}

#[test]
fn a_damaged_log_that_is_abandoned_is_kept() -> Result<()> {
    let (folder, Logged { mut files, frames }) = (Folder::new(), Logged::new(9));
    files[LOG][frames[2].start] ^= 1;
    folder.write("w", &files[FILE]);
    folder.write("w-log", &files[LOG]);
    assert_eq!(commits_in(&Options::new().abandon_log().open(folder.file("w"))?), Some(4));
    assert!(folder.read("w-log.1") == files[LOG]);
    Ok(())
}
