//! An editor's copy of a server's world: fill, edit offline, undo, meet a conflict, upload, evict.
//!
//! `cargo run --example editor_cache`

use std::collections::HashMap;

use chunkvault::{
    ChunkUpdate, Coord, ErrorKind, Expect, Intent, Job, Page, Result, Run, Scope, Store,
};

/// Stands in for the server: a version and a page for each chunk.
type Server = HashMap<Coord, (u8, [u16; 4096])>;

fn fetch(store: &Store, world: &Scope, server: &Server, at: Coord) -> Result<()> {
    let (version, chunk) = match server.get(&at) {
        Some((version, page)) => (*version, Some(ChunkUpdate::new().page(Page::from_types(page)))),
        None => (0, None),
    };
    store.write_as(&Intent::imported(), |tx| tx.fill_from_remote(world, at, chunk, &[version]))?;
    Ok(())
}

fn main() -> Result<()> {
    let mut server: Server = (0..8).map(|x| ([x, 0, 0], (1, [1; 4096]))).collect();
    let store = Store::in_memory()?;
    let world = store.scope("island")?;

    (0..9).try_for_each(|x| fetch(&store, &world, &server, [x, 0, 0]))?;
    println!("past the shore: {:?}", store.snapshot()?.sync_state(&world, [8, 0, 0])?);

    // Offline: two strokes, and the second is taken back. The pin keeps them from retention.
    let first = store.write(|tx| {
        tx.pin_history("undo stack", Some(tx.revision()))?;
        tx.set_voxel(&world, [1, 2, 3], 5)
    })?;
    let second = store.write(|tx| tx.set_voxel(&world, [1, 2, 3], 6))?;
    store.undo(&[second.revision()], &Intent::edit(), Run::Apply)?;
    println!("as revision {} left it: {:?}", first.revision(), store.voxel(&world, [1, 2, 3])?);

    // Online again. Somebody else has changed the same chunk, and the store keeps ours.
    server.insert([0, 0, 0], (2, [2; 4096]));
    match fetch(&store, &world, &server, [0, 0, 0]) {
        Err(error) if error.kind() == ErrorKind::Conflict => println!("conflict: {error}"),
        outcome => outcome?,
    }

    // The user chooses to upload. The condition catches an edit that is made meanwhile.
    let snapshot = store.snapshot()?;
    for at in snapshot.dirty_chunks(&world) {
        let at = at?;
        let chunk = snapshot.chunk(&world, at)?;
        if let Some(chunk) = &chunk {
            let mut types = [0; 4096];
            chunk.resolved_types(&mut types);
            server.insert(at, (3, types));
        } else {
            server.remove(&at);
        }
        let sent = chunk.map_or(Expect::Absent, |chunk| Expect::At(chunk.head().revision()));
        store.write(|tx| {
            tx.require(&world, at, sent).and_then(|()| tx.mark_in_sync(&world, at, &[3]))
        })?;
    }

    let evicted = store.evict(&world, [0, 0, 0], 300, &Job::new())?;
    println!("evicted the {evicted} farthest chunks; the server still has all {}", server.len());
    store.close()
}
