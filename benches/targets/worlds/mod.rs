//! Real worlds in and out, against the least that any program must do with them.

mod luanti;
mod minecraft;
pub mod turning;

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use chunkvault::maintenance::{Packing, compact};
use chunkvault::{Job, Options, Result, Run, Store, anvil};

use crate::terrain::worlds_folder;
use crate::verdict;

pub const CHILD_FLAG: &str = "--worlds-child";
const ROUNDS: usize = 5;
/// The samples are so small that making and closing the store is much of an import. So each is also
/// taken this many times over.
const COPIES: i32 = 16;

fn threads() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8))
}

fn in_parallel<T: Sync>(items: &[T], work: impl Fn(&T) + Sync) {
    let next = AtomicUsize::new(0);
    let take =
        || std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed))).for_each(&work);
    std::thread::scope(|scope| (0..threads()).for_each(|_| _ = scope.spawn(take)));
}

/// From making the store until it is closed, with all of it on the disk.
fn into_store(path: &Path, import: impl FnOnce(&Store) -> Result<u64>) -> Result<()> {
    let store = Store::open(path)?;
    assert_eq!(import(&store)?, 0, "some of the world was not read");
    store.close()
}

fn dense_bytes(store: &Path) -> Result<f64> {
    Ok(compact(store, Packing::Dense, &Options::new(), &Job::new())?.file_bytes as f64)
}

/// Imports and exports a world of so many copies of one region file, and prints the peak in MiB.
pub fn child(regions: usize) -> Result<()> {
    let (folder, job) = (tempfile::tempdir()?, Job::new());
    let (original, world) =
        (worlds_folder().join("anvil/gomc-1.18.1/region/r.0.0.mca"), folder.path().join("region"));
    std::fs::create_dir(&world)?;
    for index in 0..regions {
        std::fs::copy(&original, world.join(format!("r.{}.{}.mca", index % 16, index / 16)))?;
    }
    let store = Options::new().memory_budget(16 << 20).open(folder.path().join("world"))?;
    anvil::import(&store, &world, &Default::default(), Run::Apply, &job)?;
    anvil::export(
        &store.snapshot()?,
        &store.scope("")?,
        folder.path().join("out"),
        None,
        threads(),
        &job,
    )?;
    println!("{}", crate::growth::peak_mib()?);
    Ok(())
}

fn memory() -> Result<()> {
    let peak = |regions: &str| {
        let ran = Command::new(std::env::current_exe()?).args([CHILD_FLAG, regions]).output()?;
        let peak = String::from_utf8_lossy(&ran.stdout).trim().parse::<f64>();
        Ok::<_, chunkvault::Error>(peak.unwrap_or_else(|_| panic!("{ran:?}")))
    };
    let (small, large) = (peak("20")?, peak("200")?);
    println!(
        "  in and out with a budget of 16 MiB: {small:.0} MiB at the peak for 20 regions, {large:.0} for 200"
    );
    verdict("the peak at ten times the size", large / small, ..=1.5);
    Ok(())
}

pub fn run() -> Result<()> {
    println!("  on {} threads", threads());
    minecraft::run()?;
    minecraft::run_repeated()?;
    luanti::run()?;
    memory()
}
