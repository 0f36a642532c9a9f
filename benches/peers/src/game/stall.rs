//! How long a tick takes while a sync hangs.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use chunkvault::{Intent, internals};

use super::TICK;
use super::on_vault::commit;
use super::script::Script;
use crate::engines::vault;
use crate::figures::{Samples, Work};
use crate::world::World;
use crate::{Outcome, scratch};

const STALL: Duration = Duration::from_secs(5);

pub fn slowest_ticks(world: &World, scope: &'static str) -> Outcome<Samples> {
    let (script, folder) = (Script::heavy_edits(world, scope, 0), scratch()?);
    let time = |stall| slowest_tick(&script, folder.path(), stall);
    Ok(vec![(Work::UsualTick, time(false)?), (Work::StalledTick, time(true)?)])
}

/// The 99th percentile of the time that a tick takes, at 20 ticks a second.
fn slowest_tick(script: &Script<'_>, folder: &Path, stall: bool) -> Outcome<f64> {
    let create = |name| {
        File::options().read(true).write(true).create(true).truncate(true).open(folder.join(name))
    };
    let stalls = Arc::<AtomicBool>::default();
    let log =
        StallingDisk { file: create("stalling.vault-log")?, stalls: stalls.clone(), log: None };
    let disk =
        Arc::new(StallingDisk { file: create("stalling.vault")?, stalls, log: Some(log.into()) });
    let store = internals::open_disk(&vault::options(), disk.clone())?;
    let (scope, mut times) = (store.scope(script.scope)?, Vec::new());
    store.write_as(&Intent::generated(), |tx| {
        let put = |at| tx.put_page(&scope, at, script.world.vault_page(at));
        script.edited_chunks().into_iter().try_for_each(put)
    })?;
    store.flush()?;
    disk.stalls.store(stall, Ordering::Relaxed);
    for changes in &script.ticks {
        let started = Instant::now();
        changes.iter().try_for_each(|change| commit(&store, &scope, change).map(drop))?;
        times.push(started.elapsed());
        std::thread::sleep(TICK.saturating_sub(started.elapsed()));
    }
    times.sort_unstable();
    Ok(store.close().map(|()| times[times.len() * 99 / 100 - 1].as_secs_f64())?)
}

/// A file and its log, one of whose syncs takes five seconds.
struct StallingDisk {
    file: File,
    stalls: Arc<AtomicBool>,
    log: Option<Arc<StallingDisk>>,
}

impl internals::Disk for StallingDisk {
    fn size(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn resize(&self, size: u64) -> io::Result<()> {
        self.file.set_len(size)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        self.file.read_exact_at(out, offset)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, offset)
    }

    fn sync(&self) -> io::Result<()> {
        if self.stalls.swap(false, Ordering::Relaxed) {
            std::thread::sleep(STALL);
        }
        self.file.sync_data()
    }

    fn log(&self) -> Option<Arc<dyn internals::Disk>> {
        self.log.clone().map(|log| log as _)
    }
}
