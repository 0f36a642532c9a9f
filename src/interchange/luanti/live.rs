//! Telling whether a server has a world, without getting in its way. A server that finds its map locked
//! for three seconds aborts, so the map is read without any lock, and watched for changes instead.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{Error, ErrorKind, Result};

/// The databases that a server keeps open. It opens the map only when it first needs a block.
const DATABASES: [&str; 3] = ["mod_storage.sqlite", "auth.sqlite", "players.sqlite"];
/// These hold SQLite's count of commits, and in a log the salts that change when it starts over.
const HEADER_BYTES: u64 = 32;

/// SQLite's file of this kind beside a database, such as `-wal`.
pub(super) fn beside(map: &Path, ending: &str) -> PathBuf {
    let mut name = map.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

#[derive(PartialEq)]
struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
    header: Vec<u8>,
}

impl Stamp {
    /// `None` for a file that is missing or empty, which is the same to SQLite.
    fn of(path: &Path) -> Result<Option<Self>> {
        let file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let metadata = file.metadata()?;
        let mut header = Vec::new();
        file.take(HEADER_BYTES).read_to_end(&mut header)?;
        let stamp = Self { length: metadata.len(), modified: metadata.modified().ok(), header };
        Ok((stamp.length > 0).then_some(stamp))
    }
}

/// A map as it was when its import began.
#[derive(PartialEq)]
pub(super) struct Watch {
    file: PathBuf,
    map: Option<Stamp>,
    journal: Option<Stamp>,
    log: Option<Stamp>,
}

fn in_use(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InUse, cause)
}

impl Watch {
    /// Refuses a map that a server has, or has left in the middle of a save.
    pub fn begin(file: &Path, is_in_world: bool) -> Result<Self> {
        let others = DATABASES.iter().filter(|_| is_in_world).map(|name| file.with_file_name(name));
        let databases: Vec<PathBuf> = others.chain([file.to_owned()]).collect();
        if let Some(writer) = find_writer(&databases) {
            return Err(in_use(format_args!("{writer}; stop the server first")));
        }
        let watch = Self::now(file)?;
        // A journal begins with zeros unless the map may have a part of its save.
        if watch.journal.as_ref().is_some_and(|journal| journal.header.first() != Some(&0)) {
            return Err(in_use(
                "a save is under way, or was broken off; stop the server, or start and stop it once",
            ));
        }
        Ok(watch)
    }

    /// Whether a database is between two saves, so that a copy of its file and its log is whole.
    #[cfg(feature = "luanti-server")]
    pub fn is_at_rest(&self) -> bool {
        self.journal.as_ref().is_none_or(|journal| journal.header.first() == Some(&0))
    }

    pub fn now(file: &Path) -> Result<Self> {
        Ok(Self {
            file: file.into(),
            map: Stamp::of(file)?,
            journal: Stamp::of(&beside(file, "-journal"))?,
            log: Stamp::of(&beside(file, "-wal"))?,
        })
    }

    /// Whether some of its commits may be only in its write-ahead log.
    pub fn has_log(&self) -> bool {
        self.log.is_some()
    }

    /// If this passes, all that has been read so far is of the map as it was.
    pub fn check(&self) -> Result<()> {
        if Self::now(&self.file)? == *self {
            return Ok(());
        }
        Err(in_use(format_args!(
            "{} has changed while it was read; stop the server, and import it again",
            self.file.display()
        )))
    }
}

/// Says who has one of the files open for writing. Another user's processes show only to root.
#[cfg(target_os = "linux")]
fn find_writer(files: &[PathBuf]) -> Option<String> {
    use std::fs;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::time::Duration;

    let identity = |path: &Path| fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
    // In a container the file has another path. The name comes first, since it asks no file system.
    let written_through = |link: &Path| {
        let target = fs::read_link(link).ok()?;
        let file = files.iter().find(|file| file.file_name() == target.file_name())?;
        let is_writable = fs::symlink_metadata(link).ok()?.permissions().mode() & 0o200 != 0;
        (is_writable && identity(link)? == identity(file)?).then_some(file)
    };
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    for process in entries("/proc".as_ref()) {
        let id = process.file_name().to_str().and_then(|name| name.parse::<u32>().ok());
        let Some(id) = id.filter(|&id| id != std::process::id()) else { continue };
        for link in entries(&process.path().join("fd")).map(|entry| entry.path()) {
            let Some(file) = written_through(&link) else { continue };
            // A program that is just being started has its parent's files for a moment.
            std::thread::sleep(Duration::from_millis(100));
            if written_through(&link).is_some() {
                return Some(format!("process {id} has {} open for writing", file.display()));
            }
        }
    }
    None
}

/// To open a file without sharing it with writers fails if it has one. A server that comes in just
/// that moment tries again.
#[cfg(windows)]
fn find_writer(files: &[PathBuf]) -> Option<String> {
    use std::os::windows::fs::OpenOptionsExt;

    const SHARE_READING: u32 = 1;
    const SHARING_VIOLATION: i32 = 32;
    let is_written = |file: &&PathBuf| {
        let opened = File::options().read(true).share_mode(SHARE_READING).open(file);
        opened.is_err_and(|error| error.raw_os_error() == Some(SHARING_VIOLATION))
    };
    let file = files.iter().find(is_written)?;
    Some(format!("another program has {} open for writing", file.display()))
}

#[cfg(not(any(target_os = "linux", windows)))]
fn find_writer(_: &[PathBuf]) -> Option<String> {
    None
}
