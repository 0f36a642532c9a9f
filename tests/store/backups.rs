//! Backup, restore and compact.

use std::sync::atomic::{AtomicBool, Ordering};

use chunkvault::maintenance::{Packing, backup, compact, restore, restore_scope};
use chunkvault::{Area, ErrorKind, Intent, Job, Options, Result, Retention, Run, Store, internals};

use crate::support::cli::Ran;
use crate::support::*;

const AREA: [[i32; 3]; 2] = [[0; 3], [19, 4, 19]];

fn generated(folder: &Folder, name: &str) -> Store {
    let store = Store::open(folder.file(name)).unwrap();
    generate(&store, &store.scope("").unwrap(), Area::new(AREA[0], AREA[1]));
    store
}

#[test]
fn a_backup_under_load_equals_one_revision() -> Result<()> {
    let (folder, done) = (Folder::new(), AtomicBool::new(false));
    let store = generated(&folder, "w");
    let world = store.scope("")?;
    let stamp = || {
        store.write(|tx| {
            [[0; 3], [319, 79, 319]]
                .into_iter()
                .try_for_each(|at| tx.set_voxel(&world, at, (tx.revision() % 30_000) as u16))
        })
    };
    stamp()?;
    let copied = std::thread::scope(|threads| {
        threads.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                stamp().unwrap().wait_durable().unwrap();
            }
        });
        let copied = backup(&store.snapshot()?, folder.file("b"), Packing::Unchanged, &Job::new());
        done.store(true, Ordering::Relaxed);
        copied
    })?;
    let copy = Options::new().read_only().open(folder.file("b"))?;
    for at in [[0; 3], [319, 79, 319]] {
        assert_eq!(
            copy.voxel(&copy.scope("")?, at)?,
            Some(((copied.revision % 30_000) as u16).into())
        );
    }
    assert_sound(&copy);
    assert_eq!(
        kind(backup(&store.snapshot()?, folder.file("b"), Packing::Unchanged, &Job::new())),
        ErrorKind::Conflict
    );
    Ok(())
}

#[test]
fn a_backup_that_is_broken_off_or_altered_cannot_pass_for_whole() -> Result<()> {
    let folder = Folder::new();
    let store = generated(&folder, "w");
    store.flush()?;
    for steps in 0..4 {
        assert_eq!(
            kind(backup(
                &store.snapshot()?,
                folder.file("b"),
                Packing::Unchanged,
                &cancelled_after(steps)
            )),
            ErrorKind::Cancelled
        );
        assert_eq!(folder.names(), ["w"]);
    }
    backup(&store.snapshot()?, folder.file("b"), Packing::Unchanged, &Job::new())?;
    let mut rows = internals::read_rows(&folder.file("b"))?;
    rows.remove(rows.len() / 2);
    internals::write_rows(&folder.file("b"), &rows)?;
    assert!(
        message(restore(folder.file("b"), folder.file("r"), false, &Options::new(), &Job::new()))
            .contains("digest")
    );
    Ok(())
}

#[test]
fn a_box_or_the_whole_comes_back() -> Result<()> {
    let (folder, job) = (Folder::new(), Job::new());
    let store = generated(&folder, "w");
    let world = store.scope("")?;
    backup(&store.snapshot()?, folder.file("b"), Packing::Dense, &job)?;
    let (copy, cursor) =
        (Options::new().read_only().open(folder.file("b"))?, store.snapshot()?.feed_cursor());
    store.write(|tx| tx.set_voxels(&world, [([0; 3], 99), ([-1; 3], 99), ([99, 0, 0], 99)]))?;
    restore_scope(
        &copy.snapshot()?,
        &store,
        "",
        Some(Area::around([0; 3], 1)),
        &Intent::edit(),
        Run::Apply,
        &job,
    )?;
    let types = [[0; 3], [-1; 3], [99, 0, 0]]
        .map(|at| store.voxel(&world, at).unwrap().map(|voxel| voxel.voxel_type()));
    assert_eq!(types, [Some(page_at([0; 3])[0].into()), None, Some(99)]);

    let replace = || restore(folder.file("b"), folder.file("w"), true, &Options::new(), &job);
    assert_eq!(kind(replace()), ErrorKind::InUse);
    store.close()?;
    replace()?;
    let store = Store::open(folder.file("w"))?;
    assert_same(&store, &copy);
    assert_eq!(kind(store.snapshot()?.changes(&cursor)), ErrorKind::StartAgain);
    Ok(())
}

#[test]
fn under_endless_rewrites_the_file_levels_off() -> Result<()> {
    let ((store, world), mut retention) = (in_memory(), Retention::default());
    retention.max_bytes = Some(200 << 10);
    store.write(|tx| tx.set_retention(retention))?;
    let rewrite = |round: u64| {
        store
            .write(|tx| {
                (0..100)
                    .try_for_each(|x| tx.put_page(&world, [x, 0, 0], &page(round * 100 + x as u64)))
            })
            .unwrap();
        store.tidy(&Job::new()).and_then(|()| store.flush()).unwrap();
        store.counters().file_bytes
    };
    let (early, late) =
        ((0..30).map(rewrite).max().unwrap(), (30..120).map(rewrite).max().unwrap());
    assert!(late <= early + early / 2, "{early} grew to {late}");
    Ok(())
}

#[test]
fn deleting_nine_tenths_and_compacting_comes_close_to_a_fresh_store() -> Result<()> {
    let (folder, area) = (Folder::new(), Area::new([0; 3], [39, 9, 39]));
    let [pruned, fresh] = ["pruned", "fresh"].map(|name| Store::open(folder.file(name)).unwrap());
    let (world, stays) = (pruned.scope("")?, |at: &[i32; 3]| (at[0] + at[2]) % 10 == 0);
    generate(&pruned, &world, area);
    pruned.write_as(&Intent::imported(), |tx| {
        cells(area).filter(|at| !stays(at)).try_for_each(|at| tx.delete_chunk(&world, at).map(drop))
    })?;
    let world = fresh.scope("")?;
    fresh.write_as(&Intent::generated(), |tx| {
        cells(area).filter(stays).try_for_each(|at| tx.put_page(&world, at, &page_at(at)))
    })?;
    pruned.close().and(fresh.close())?;
    let compacted =
        compact(folder.file("pruned"), Packing::Unchanged, &Options::new(), &Job::new())?;
    assert!(compacted.file_bytes * 10 <= folder.read("fresh").len() as u64 * 13, "{compacted:?}");
    folder.ok("diff pruned fresh");
    Ok(())
}

#[test]
fn a_dense_page_that_is_written_again_goes_back_to_the_fast_codec() -> Result<()> {
    let folder = Folder::new();
    generated(&folder, "w").close()?;
    let row_length = || {
        internals::read_rows(&folder.file("w"))
            .unwrap()
            .into_iter()
            .filter(|row| row.0 == "parts")
            .nth(1)
            .unwrap()
            .2
            .len()
    };
    let fast = row_length();
    assert_eq!(
        kind(compact(
            folder.file("w"),
            Packing::Dense,
            &Options::new().allow_flags([]),
            &Job::new()
        )),
        ErrorKind::FlagNotAllowed
    );
    folder.ok("compact w --dense");
    assert!(row_length() < fast && folder.json("stats w")["flags"][0] == "dense-pages");
    let store = Store::open(folder.file("w"))?;
    let world = store.scope("")?;
    assert!(
        all(store.snapshot()?.chunks(&world, Area::ALL))
            .iter()
            .all(|chunk| chunk.bytes() == Some(&page_at(chunk.at())))
    );
    store.write(|tx| tx.set_voxel(&world, [0, 0, 16], 1))?;
    store.close()?;
    assert!(row_length() >= fast);
    Ok(())
}

#[test]
#[cfg(unix)]
fn a_compaction_that_runs_out_of_space_or_is_killed_leaves_the_original_whole() -> Result<()> {
    let folder = Folder::new();
    generated(&folder, "w").close()?;
    let original = folder.read("w");
    let with_a_size_limit = [
        "-c",
        "trap '' XFSZ; ulimit -f 200; exec \"$0\" compact w",
        env!("CARGO_BIN_EXE_chunkvault"),
    ];
    let ran = Ran::of(
        std::process::Command::new("sh").args(with_a_size_limit).current_dir(folder.path()),
    );
    assert!(ran.status == 2 && ran.err.contains("free some space"), "{ran:?}");
    assert!(folder.read("w") == original && folder.names() == ["w"]);

    let mut child = folder.command("compact w --dense").spawn()?;
    eventually(|| folder.names().len() > 1);
    child.kill().and_then(|()| child.wait())?;
    assert!(folder.read("w") == original);
    folder.ok("compact w");
    Ok(())
}
