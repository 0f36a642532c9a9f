//! A file that is too large to be checked as it opens is still never written into where it is damaged.

use chunkvault::{Area, ErrorKind, Intent, Job, Options, Result, Store, maintenance};

use crate::support::disk::SimulatedDisk;
use crate::support::*;

/// It does not compress.
fn noise(seed: i32, bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    fastrand::Rng::with_seed(seed.cast_unsigned().into()).fill(&mut noise);
    noise
}

fn save_states(store: &Store, places: impl IntoIterator<Item = i32>, bytes: usize) -> Result<()> {
    let world = store.scope("")?;
    store.write_as(&Intent::imported(), |tx| {
        places
            .into_iter()
            .try_for_each(|x| tx.set_chunk_state(&world, [x, 0, 0], Some(&noise(x, bytes))))
    })?;
    store.flush()
}

/// A few of the first 200 states share a file page, and the others make the file large.
fn fill(store: Store) -> Result<()> {
    save_states(&store, 0..200, 500)?;
    save_states(&store, 200..800, 15_000)?;
    store.close()
}

#[test]
fn opening_reads_little_of_it() -> Result<()> {
    let disk = SimulatedDisk::new();
    fill(disk.open(&Options::new()))?;
    let [by_default, whole] = [Options::new(), Options::new().full_check(true)].map(|options| {
        let before = disk.reads();
        save_states(&disk.open(&options), [7], 400).unwrap();
        disk.reads() - before
    });
    assert!(by_default * 4 < whole, "{by_default} reads, and {whole} with the check");
    Ok(())
}

#[test]
fn a_damaged_page_is_never_built_on_and_all_else_is_salvaged() -> Result<()> {
    let folder = Folder::new();
    fill(Store::open(folder.file("w"))?)?;
    let mut bytes = folder.read("w");
    let needle = &noise(100, 500)[100..132];
    let at = bytes.windows(32).position(|found| found == needle).unwrap();
    bytes[at] ^= 4;
    folder.write("w", bytes);
    assert_eq!(kind(Options::new().full_check(true).open(folder.file("w"))), ErrorKind::Damaged);

    let store = Store::open(folder.file("w"))?;
    save_states(&store, [7], 400)?;
    // These read no damaged row, but one of them shares its file page.
    assert_eq!(kind(save_states(&store, [99, 101], 400)), ErrorKind::Damaged);
    assert_eq!(store.save_failure().map(|error| error.kind()), Some(ErrorKind::Damaged));
    let _ = store.close();

    assert_eq!(kind(Options::new().full_check(true).open(folder.file("w"))), ErrorKind::Damaged);
    maintenance::salvage(
        folder.file("w"),
        folder.file("saved"),
        None,
        &Options::new(),
        &Job::new(),
    )?;
    let saved = Store::open(folder.file("saved"))?;
    let (snapshot, world) = (saved.snapshot()?, saved.scope("")?);
    assert_eq!(*snapshot.chunk_state(&world, [7, 0, 0])?.unwrap(), noise(7, 400));
    assert_eq!(snapshot.heads(&world, Area::ALL).count(), 800);
    Ok(())
}
