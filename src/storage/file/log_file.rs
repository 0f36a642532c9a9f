//! Where a store's log lies, and making and removing it without harm to any other file.

use std::fmt;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[cfg(target_os = "linux")]
use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
use same_file::Handle;

use super::access::Access;
use super::disk::{Disk, FileDisk};
use super::named::for_writing;
use crate::error::{Error, ErrorKind, Result};
use crate::format::log::{FIRST_FRAME, FRAME_HEAD_BYTES, MAGIC};

#[derive(Clone)]
pub(crate) enum LogPlace {
    /// A store in memory gains nothing by a log.
    Nowhere,
    /// Beside the store's file, whose real path this is.
    Beside(PathBuf),
    /// On a disk that is empty while there is no log.
    Disk(Arc<dyn Disk>),
}

pub(crate) struct LogFile {
    pub disk: Arc<dyn Disk>,
    named: Option<(PathBuf, Handle)>,
}

pub(super) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn log_path(store: &Path) -> PathBuf {
    with_suffix(store, "-log")
}

impl LogPlace {
    /// For reading. `None` if there is none.
    pub fn open(&self) -> Result<Option<LogFile>> {
        let path = match self {
            Self::Nowhere => return Ok(None),
            Self::Disk(disk) => {
                return Ok((disk.size()? > 0).then(|| LogFile { disk: disk.clone(), named: None }));
            }
            Self::Beside(store) => log_path(store),
        };
        // Opening a named pipe would wait for its other end.
        let opened = fs::metadata(&path)
            .and_then(|found| found.is_file().then(|| File::open(&path)).transpose());
        match opened {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::from(error).within(self)),
            Ok(file) => Ok(file.map(|file| LogFile::named(path, file)).transpose()?),
        }
    }

    /// Makes an empty one, whose name is durable. Whoever may use the store may use it.
    pub fn create(&self, store_id: [u8; 16]) -> Result<LogFile> {
        self.clear(store_id)?;
        let store = match self {
            Self::Nowhere => {
                return Err(Error::new(ErrorKind::Io, "the store has no place for a log"));
            }
            Self::Disk(disk) => return Ok(LogFile { disk: disk.clone(), named: None }),
            Self::Beside(store) => store,
        };
        let (path, like) = (log_path(store), fs::metadata(store)?);
        let file = match cfg!(windows) {
            true => for_writing().read(true).create_new(true).open(&path)?,
            false => Access::of(store).create_new(&path)?,
        };
        // A file system that keeps no owners or modes refuses these.
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            let _ = fchown(&file, Some(like.uid()), Some(like.gid()));
        }
        let _ = file.set_permissions(like.permissions());
        Access::of(store).narrow(&file);
        sync_folder_of(&path)?;
        Ok(LogFile::named(path, file)?)
    }

    /// Takes away a log that the store's file does not name. One of another store is set aside, since
    /// that store may only have been moved; a file that is no log is left alone.
    pub fn clear(&self, store_id: [u8; 16]) -> Result<()> {
        let Some(stale) = self.open_if_a_log()? else { return Ok(()) };
        match &stale.named {
            Some((path, _)) if !stale.begins_with(&[*MAGIC, store_id].concat())? => {
                let aside =
                    with_suffix(path, &format!(".{}", hex::encode(&stale.start()?[MAGIC.len()..])));
                log::warn!(
                    "{} is the log of another store, and is now {}",
                    path.display(),
                    aside.display()
                );
                Ok(fs::rename(path, aside)?)
            }
            _ => Ok(stale.remove()?),
        }
    }

    /// As [`open`](Self::open), but `None` for some other file that happens to have the name.
    pub fn open_if_a_log(&self) -> Result<Option<LogFile>> {
        match self.open()? {
            Some(file) if file.named.is_some() && !file.begins_with(MAGIC)? => Ok(None),
            found => Ok(found),
        }
    }
}

impl fmt::Display for LogPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Beside(store) => write!(f, "the log {}", log_path(store).display()),
            Self::Nowhere | Self::Disk(_) => f.write_str("the log"),
        }
    }
}

impl LogFile {
    fn named(path: PathBuf, file: File) -> io::Result<Self> {
        let identity = Handle::from_file(file.try_clone()?)?;
        Ok(Self { disk: FileDisk::of(file), named: Some((path, identity)) })
    }

    fn start(&self) -> io::Result<Vec<u8>> {
        let mut start = vec![0; self.disk.size()?.min(FIRST_FRAME) as usize];
        self.disk.read(0, &mut start).map(|()| start)
    }

    /// A crash while it was being made leaves zeros in place of any of the bytes.
    fn begins_with(&self, bytes: &[u8]) -> io::Result<bool> {
        let is_unfinished = self.disk.size()? <= FIRST_FRAME + FRAME_HEAD_BYTES as u64;
        Ok(self
            .start()?
            .iter()
            .zip(bytes)
            .all(|(found, own)| found == own || is_unfinished && *found == 0))
    }

    /// Whether the next open would find this file.
    fn has_its_name(&self) -> bool {
        self.named.as_ref().is_none_or(|(path, identity)| {
            Handle::from_path(path).is_ok_and(|now| now == *identity)
        })
    }

    /// Whether it has its name still, and this size.
    pub fn is_intact(&self, size: u64) -> io::Result<bool> {
        // Once a file's times have been asked for, Linux stores new ones with the next write, which
        // makes its sync a third slower.
        #[cfg(target_os = "linux")]
        if let Some((path, identity)) = &self.named
            && let Ok(found) =
                statx(CWD, path, AtFlags::empty(), StatxFlags::INO | StatxFlags::SIZE)
            && (found.stx_ino, found.stx_size) == (identity.ino(), size)
        {
            return Ok(true);
        }
        Ok(self.has_its_name() && self.disk.size()? == size)
    }

    pub fn remove(self) -> io::Result<()> {
        match &self.named {
            Some((path, _)) if self.has_its_name() => {
                // Windows does not delete a file that a writer has open.
                let path = path.clone();
                drop(self);
                fs::remove_file(path)
            }
            Some(_) => Ok(()),
            None => self.disk.resize(0),
        }
    }
}

/// Elsewhere than on Unix a folder cannot be opened, and changes to it are journalled.
pub(crate) fn sync_folder_of(path: &Path) -> io::Result<()> {
    path.parent().filter(|_| cfg!(unix)).map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}
