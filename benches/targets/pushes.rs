//! A push and a pull after one voxel has changed, in a world with large files.

use std::path::Path;
use std::time::Instant;

use chunkvault::files::Files;
use chunkvault::importing::ImportOptions;
use chunkvault::object_storage::{PushOptions, Remote, pull, push};
use chunkvault::{Area, Intent, Job, Result, Run, Scope, Store, TypeInfo, luanti};

use crate::terrain::Terrain;
use crate::verdict;

const CHUNKS: usize = 50_000;
const FILE_BYTES: usize = 20 << 20;
const ROUNDS: u16 = 5;

pub fn run() -> Result<()> {
    let (folder, terrain, job) = (tempfile::tempdir()?, Terrain::load()?, Job::new());
    let (owner, other) =
        (Store::open(folder.path().join("owner"))?, Store::open(folder.path().join("other"))?);
    let world = owner.scope("")?;
    add_files(&owner, &folder.path().join("world"))?;
    add_terrain(&owner, &world, &terrain)?;
    println!("  {CHUNKS} chunks of {}, and 20 MiB of files", terrain.description());

    let remote = Remote::new(&format!("file://{}/bucket", folder.path().display()), [])?;
    let mut options = PushOptions::default();
    options.files = Files::WithPrivate;
    let timed_pull = || {
        let started = Instant::now();
        let pulled = pull(&other, "", &remote, &Default::default(), &job)?;
        other.flush().map(|()| (started.elapsed().as_secs_f64(), pulled.bytes))
    };
    push(&owner, &world, &remote, &options, &job)?;
    let (first_seconds, first_bytes) = timed_pull()?;
    let first_revision = other.counters().revision;

    let mut rounds = Vec::new();
    for round in 0..ROUNDS {
        owner.write(|tx| tx.set_voxel(&world, [1, 2, 3], 200 + round))?;
        let pushed = push(&owner, &world, &remote, &options, &job)?.bytes;
        rounds.push((timed_pull()?, pushed));
    }
    rounds.sort_by(|(a, _), (b, _)| a.0.total_cmp(&b.0));
    let ((seconds, bytes), pushed) = rounds[rounds.len() / 2];
    let mut rewritten = 0;
    for found in other.snapshot()?.heads(&other.scope("")?, Area::ALL) {
        rewritten += u32::from(found?.1.revision() > first_revision);
    }
    println!(
        "  the first pull: {first_seconds:.2} s, {first_bytes} bytes; a later one: {:.1} ms, {bytes} bytes",
        seconds * 1e3
    );
    verdict("a push after one voxel, in KiB", pushed as f64 / 1024.0, ..16.0);
    verdict("the first pull's time, over a later one's", first_seconds / seconds, 50.0..);
    verdict(
        "the first pull's bytes, over a later one's",
        first_bytes as f64 / bytes as f64,
        50.0..,
    );
    verdict("chunks that the later pulls rewrote", rewritten.into(), ..=1.0);
    Ok(())
}

/// Through a Luanti world of one block.
fn add_files(store: &Store, folder: &Path) -> Result<()> {
    let (source, job) = (Store::in_memory()?, Job::new());
    let world = source.scope("")?;
    source.write(|tx| {
        tx.set_type(&world, 1, Some(&TypeInfo::new("default:stone", None)))?;
        tx.put_page(&world, [0; 3], &[1; 4096])
    })?;
    luanti::export(&source.snapshot()?, &world, folder, 1, &job)?;
    let mut noise = vec![0; FILE_BYTES];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    for (index, bytes) in noise.chunks(FILE_BYTES / 10).enumerate() {
        std::fs::write(folder.join(format!("{index}.sqlite")), bytes)?;
    }
    luanti::import(store, folder, &ImportOptions::new(), Run::Apply, &job).map(drop)
}

fn add_terrain(store: &Store, world: &Scope, terrain: &Terrain) -> Result<()> {
    let columns = (0..).zip(terrain.columns.iter().cycle());
    let chunks = columns.flat_map(|(index, column)| {
        column.iter().map(move |(y, page)| ([index % 100, *y, index / 100], page))
    });
    for some in Vec::from_iter(chunks.take(CHUNKS)).chunks(1000) {
        store.write_as(&Intent::imported(), |tx| {
            some.iter().try_for_each(|(at, page)| tx.put_page(world, *at, *page))
        })?;
    }
    Ok(())
}
