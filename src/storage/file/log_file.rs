//! Where a store's log lies, and making and removing it without harm to any other file.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use same_file::Handle;

use super::disk::{Disk, FileDisk};
use super::log_locks::LogLocks;
use super::named::for_writing;
use crate::error::{Error, ErrorKind, Result};
use crate::format::log::{FIRST_FRAME, FRAME_HEAD_BYTES, MAGIC, Mark};
use crate::modes::Access;
use crate::sync::sync_name;

#[cfg(target_os = "linux")]
use rustix::fs::{AtFlags, CWD, StatxFlags, statx};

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
    locks: Option<LogLocks>,
}

pub(in crate::storage) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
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
                return Ok((disk.size()? > 0).then(|| LogFile::on(disk)));
            }
            Self::Beside(store) => log_path(store),
        };
        // Opening a named pipe would wait for its other end.
        let opened = fs::metadata(&path)
            .and_then(|found| found.is_file().then(|| File::open(&path)).transpose());
        match opened {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::from(error).within(self)),
            Ok(file) => Ok(file
                .map(|file| LogFile::named(path, file, LogLocks::for_reading))
                .transpose()?),
        }
    }

    /// Makes an empty one, whose name is durable. Whoever may use the store may use it.
    pub fn create(&self) -> Result<LogFile> {
        self.clear(false)?;
        let store = match self {
            Self::Nowhere => {
                return Err(Error::new(ErrorKind::Io, "the store has no place for a log"));
            }
            Self::Disk(disk) => return Ok(LogFile::on(disk)),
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
        sync_name(&path)?;
        Ok(LogFile::named(path, file, LogLocks::for_writing)?)
    }

    /// Takes away a log that the store's file does not name any more. A file that is no log is left alone.
    pub fn clear(&self, is_taken_in: bool) -> Result<()> {
        Ok(self.open_if_a_log()?.map_or(Ok(()), |log| log.retire(is_taken_in))?)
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
    fn on(disk: &Arc<dyn Disk>) -> Self {
        Self { disk: disk.clone(), named: None, locks: None }
    }

    fn named(path: PathBuf, file: File, lock: fn(Arc<FileDisk>) -> LogLocks) -> io::Result<Self> {
        let identity = Handle::from_file(file.try_clone()?)?;
        let disk = FileDisk::of(file)?;
        Ok(Self { locks: Some(lock(disk.clone())), disk, named: Some((path, identity)) })
    }

    /// Writes a frame and makes it durable. No reader takes it before that.
    pub fn save_frame(&self, mark: Mark, bytes: &[u8]) -> io::Result<()> {
        let save = || self.disk.write(mark.offset, bytes).and_then(|()| self.disk.sync());
        self.locks.as_ref().map_or_else(save, |locks| locks.hiding(mark.sequence, save))
    }

    /// Whether a reader may take the last frame, which it has read.
    pub fn may_show(&self, mark: Mark) -> bool {
        let answer = self.locks.as_ref().and_then(|locks| locks.is_durable(mark.sequence));
        answer.unwrap_or_else(|| {
            // Its writer may have been killed before the sync. It may as well have reported the
            // frame durable, so a reader that is not able to sync must still take it.
            let _ = self.disk.sync();
            true
        })
    }

    /// Removes it if no commit can be lost by that. Else it is set aside, since the file that it belongs
    /// to may only have been moved. Ids and revisions cannot tell: a copy of that file has them too.
    pub fn retire(self, is_taken_in: bool) -> io::Result<()> {
        let Some((path, _)) = &self.named else { return self.remove() };
        if is_taken_in || self.is_empty()? || !self.has_its_name() {
            return self.remove();
        }
        let aside = (1_u64..)
            .map(|number| with_suffix(path, &format!(".{number}")))
            .find(|name| name.symlink_metadata().is_err())
            .ok_or(io::ErrorKind::AlreadyExists)?;
        fs::rename(path, &aside)?;
        log::warn!(
            "{}: it may hold commits that the file beside it lacks, so it is kept as {}",
            path.display(),
            aside.display()
        );
        sync_name(&aside)
    }

    /// Whether it ends with its first frame, which has no commits.
    fn is_empty(&self) -> io::Result<bool> {
        Ok(self.disk.size()? <= FIRST_FRAME + FRAME_HEAD_BYTES as u64)
    }

    fn start(&self) -> io::Result<Vec<u8>> {
        let mut start = vec![0; self.disk.size()?.min(FIRST_FRAME) as usize];
        self.disk.read(0, &mut start).map(|()| start)
    }

    /// A crash while it was being made leaves zeros in place of any of the bytes.
    fn begins_with(&self, bytes: &[u8]) -> io::Result<bool> {
        let is_unfinished = self.is_empty()?;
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
                let mut path = path.clone();
                drop(self);
                if cfg!(windows) {
                    // There a deleted file may keep its name until its last reader lets go, and the next log needs that.
                    let random = getrandom::u32().unwrap_or(0);
                    let outdated = with_suffix(&path, &format!(".{random:x}.outdated"));
                    fs::rename(&path, &outdated)?;
                    path = outdated;
                }
                fs::remove_file(path)
            }
            Some(_) => Ok(()),
            None => self.disk.resize(0),
        }
    }
}
