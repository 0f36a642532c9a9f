//! The line that a restore prints takes it back.

use chunkvault::{Area, Layout, Record, Result, Retention, Shape, Store};

use crate::support::*;

/// Runs the last line of the output, as a shell would.
#[cfg(unix)]
fn take_back(folder: &Folder, output: &str) {
    let arguments = output.lines().last().unwrap().split_once("back: chunkvault ").unwrap().1;
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", &format!("\"$0\" {arguments}"), env!("CARGO_BIN_EXE_chunkvault")]);
    let ran = cli::Ran::of(shell.current_dir(folder.path()));
    assert_eq!(ran.status, 0, "{arguments}: {ran:?}");
}

/// A town with a ship, each of `length` chunks.
fn town(store: &Store, layout: &Layout, length: i32) -> Result<()> {
    let town = store.write(|tx| tx.create_scope("town", layout))?.into_value();
    let ship = store.write(|tx| tx.host_grid(&town, "ship", layout))?.into_value();
    for grid in [&town, &ship].into_iter().filter(|_| length > 0) {
        generate(store, grid, Area::new([0; 3], [length - 1, 0, 0]));
    }
    Ok(())
}

#[test]
#[cfg(unix)]
fn also_where_it_reshaped_a_grid_and_the_path_needs_quotes() -> Result<()> {
    let (folder, name, flat) = (Folder::new(), "Ann's world", Layout::new(Shape::Planar, [2.0; 3]));
    town(&Store::open(folder.file("backup"))?, &flat, 300)?;
    town(&Store::open(folder.file(name))?, &Layout::default(), 0)?;
    let state = || -> Result<_> {
        let store = Store::open(folder.file(name))?;
        let snapshot = store.snapshot()?;
        let info = |key| snapshot.scope_info(&store.scope(key)?);
        Ok([info("town")?, info("ship")?].map(|info| (info.chunks, info.layout == flat)))
    };
    let restored = cli::Ran::of(folder.command("restore backup --scope town --apply").arg(name));
    assert_eq!(state()?, [(300, true); 2]);
    take_back(&folder, &restored.out);
    assert_eq!(state()?, [(0, true); 2]);
    Ok(())
}

#[test]
#[cfg(unix)]
fn also_where_it_dropped_a_grid_which_it_names() -> Result<()> {
    let folder = Folder::new();
    town(&Store::open(folder.file("backup"))?, &Layout::default(), 2)?;
    let store = Store::open(folder.file("w"))?;
    town(&store, &Layout::default(), 5)?;
    store.write(|tx| {
        let (town, mut sailor) = (tx.scope("town")?, Record::new("sailor", "Mob"));
        let raft = tx.host_grid(&town, "raft", &Layout::default())?;
        sailor.place = raft.place([0; 3])?;
        tx.put_page(&raft, [0; 3], &page(1)).and_then(|()| tx.save_record(&sailor))
    })?;
    store.close()?;
    assert_eq!(folder.json("restore backup w --scope town")["droppedGrids"][0], "raft");
    let restored = folder.ok("restore backup w --scope town --apply");
    assert!(restored.err.contains("\"raft\"") && restored.err.contains("cannot be undone"));
    take_back(&folder, &restored.out);
    for command in ["get w --scope ship --at 4,0,0", "record w sailor", "verify w"] {
        folder.ok(command);
    }
    Ok(())
}

#[test]
fn none_is_printed_where_history_cannot_hold_the_restore() -> Result<()> {
    let folder = Folder::new();
    town(&Store::open(folder.file("backup"))?, &Layout::default(), 600)?;
    let store = Store::open(folder.file("w"))?;
    let mut retention = Retention::default();
    retention.max_bytes = Some(50_000);
    store.write(|tx| tx.set_retention(retention))?;
    store.close()?;
    let restored = folder.ok("restore backup w --scope town --apply");
    assert!(restored.err.contains("retention") && !restored.out.contains("undo"), "{restored:?}");
    Ok(())
}
