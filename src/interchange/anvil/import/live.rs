//! Refuses a world that the game has open, or that changes while it is read. It takes no lock, so it
//! never stands in a server's way.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{Error, ErrorKind, Result};

/// From a `region` folder up to its world, with room for the path of a mod's dimension.
const MAX_DEPTH: usize = 8;

/// A file's length, and when it was written.
type Stamp = Option<(u64, Option<SystemTime>)>;

/// A world as it was when its import began.
pub(super) struct Watch {
    locks: BTreeSet<PathBuf>,
    stamps: BTreeMap<PathBuf, Stamp>,
}

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|found| (found.len(), found.modified().ok()))
}

impl Watch {
    pub fn begin<'a>(region_files: impl Iterator<Item = &'a Path>) -> Result<Self> {
        let mut paths = BTreeSet::from_iter(region_files.map(Path::to_owned));
        let folders =
            BTreeSet::from_iter(paths.iter().filter_map(|file| file.parent()?.canonicalize().ok()));
        let mut locks = BTreeSet::new();
        // Region files in any other folder are no world's.
        for folder in folders.into_iter().filter(|folder| folder.ends_with("region")) {
            let mut above = folder.ancestors().skip(1).take(MAX_DEPTH);
            let is_world = |folder: &&Path| {
                ["level.dat", "session.lock"].iter().any(|own| folder.join(own).is_file())
            };
            if let Some(world) = above.find(is_world) {
                // Before 1.16 the game holds no lock, but it writes both files.
                paths.extend([world.join("level.dat"), world.join("session.lock")]);
                locks.insert(world.join("session.lock"));
            }
        }
        let stamps = paths.into_iter().map(|path| {
            let stamp = stamp(&path);
            (path, stamp)
        });
        let watch = Self { locks, stamps: stamps.collect() };
        watch.refuse_if_open().map(|()| watch)
    }

    fn refuse_if_open(&self) -> Result<()> {
        match self.locks.iter().find(|lock| lock.is_file() && is_held(lock)) {
            Some(lock) => Err(Error::new(
                ErrorKind::InUse,
                format_args!(
                    "the world is in use: {} is locked; stop the server or close the world first",
                    lock.display()
                ),
            )),
            None => Ok(()),
        }
    }

    /// If this passes, all that has been read so far is of the world as it was.
    pub fn check(&self) -> Result<()> {
        self.refuse_if_open()?;
        match self.stamps.iter().find(|(path, old)| stamp(path) != **old) {
            Some((path, _)) => Err(Error::new(
                ErrorKind::InUse,
                format_args!(
                    "{} has changed while the world was read; stop the server, and import it again",
                    path.display()
                ),
            )),
            None => Ok(()),
        }
    }
}

/// Java's locks are those of `fcntl`.
#[cfg(unix)]
fn is_held(lock: &Path) -> bool {
    use rustix::process::{FlockType, fcntl_getlk};
    let holder = |file: File| fcntl_getlk(file, &FlockType::ReadLock.into()).ok().flatten();
    File::open(lock).ok().and_then(holder).is_some()
}

/// Here a lock keeps others from reading.
#[cfg(not(unix))]
fn is_held(lock: &Path) -> bool {
    use std::io::Read;
    const SHARING_VIOLATION: i32 = 32;
    const LOCK_VIOLATION: i32 = 33;
    let read = File::open(lock).and_then(|mut file| file.read(&mut [0]));
    read.is_err_and(|error| {
        matches!(error.raw_os_error(), Some(SHARING_VIOLATION | LOCK_VIOLATION))
    })
}
