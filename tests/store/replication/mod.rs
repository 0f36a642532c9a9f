//! Replication, recovery and standbys.

mod commands;
mod damage;
mod faults;
#[cfg(feature = "object-storage")]
mod kills;
mod recovery;
mod standbys;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering};
use std::time::Duration;

use chunkvault::internals::intercepted;
use chunkvault::replication::{Bucket, Moment, Recovered, recover};
use chunkvault::{Commit, Job, Options, Result, Store};
use parking_lot::Mutex;

use crate::support::*;

const HOUR: i64 = 3_600_000;

/// A folder with a bucket in it, whose requests are noted, and a clock.
struct Site {
    folder: Folder,
    bucket: Bucket,
    requests: Arc<Mutex<Vec<String>>>,
    is_down: Arc<AtomicBool>,
    now: Arc<AtomicI64>,
    copies: AtomicU64,
}

impl Site {
    fn new() -> Self {
        let (folder, requests, is_down) =
            (Folder::new(), Arc::<Mutex<Vec<_>>>::default(), Arc::<AtomicBool>::default());
        let (noted, down) = (requests.clone(), is_down.clone());
        let bucket = intercepted(
            &Bucket::folder(folder.file("bucket")).interval(Duration::from_millis(5)),
            Arc::new(move |kind, name, request| {
                noted.lock().push(format!("{kind} {name}"));
                if down.load(Ordering::Relaxed) {
                    Err(std::io::Error::other("it is down").into())
                } else {
                    request()
                }
            }),
        );
        Self { folder, bucket, requests, is_down, now: Arc::new(HOUR.into()), copies: 0.into() }
    }

    fn options(&self) -> Options {
        let now = self.now.clone();
        Options::new().clock(move || now.load(Ordering::Relaxed))
    }

    fn open(&self) -> Result<Store> {
        self.options().replicate(&self.bucket).open(self.folder.file("w"))
    }

    fn pass(&self, millis: i64) -> i64 {
        self.now.fetch_add(millis, Ordering::Relaxed) + millis
    }

    fn set_down(&self, is_down: bool) {
        self.is_down.store(is_down, Ordering::Relaxed);
    }

    /// How many requests since the last call begin so.
    fn take_requests<const N: usize>(&self, kinds: [&str; N]) -> [usize; N] {
        let requests = std::mem::take(&mut *self.requests.lock());
        kinds.map(|kind| requests.iter().filter(|request| request.starts_with(kind)).count())
    }

    fn recover_into(&self, name: &str, moment: Moment) -> Result<Recovered> {
        recover(
            &self.bucket,
            self.folder.file(name),
            moment,
            &Options::new().pass_host_flags(),
            &Job::new(),
        )
    }

    /// Into a new file, which is checked.
    fn recovered(&self, moment: Moment) -> Result<Store> {
        let name = format!("copy {}", self.copies.fetch_add(1, Ordering::Relaxed));
        let revision = self.recover_into(&name, moment)?.revision;
        let store = Options::new().pass_host_flags().read_only().open(self.folder.file(&name))?;
        assert_eq!(store.snapshot()?.revision(), revision);
        assert_sound(&store);
        Ok(store)
    }

    fn objects(&self, folder: &str) -> Vec<String> {
        let files = self.folder.file("bucket").join(folder).read_dir().unwrap();
        let mut names = Vec::from_iter(
            files.map(|file| format!("{folder}/{}", file.unwrap().file_name().display())),
        );
        names.sort();
        names
    }
}

fn place(store: &Store, x: i64, kind: u16) -> Result<Commit> {
    let world = store.scope("")?;
    store.write(|tx| tx.set_voxel(&world, [x, 0, 0], kind))
}

fn type_at(store: &Store, x: i64) -> Option<u16> {
    store.voxel(&store.scope("").unwrap(), [x, 0, 0]).unwrap().map(|voxel| voxel.voxel_type())
}

/// Tries again for as long as the bucket fails.
fn wait_through_failures(commit: &Commit) -> Result<()> {
    loop {
        match commit.wait_replicated() {
            Err(error) if error.kind() == chunkvault::ErrorKind::Io => {}
            outcome => return outcome,
        }
    }
}
