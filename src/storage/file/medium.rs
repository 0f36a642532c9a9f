//! What a store is kept on, and who may write to it.

use std::fs::{self, File};
use std::io;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use same_file::Handle;

use super::backend::Backend;
use super::disk::{Disk, FileDisk, io_error};
use super::locks::{LockTable, Locks, Range};
use crate::error::{Error, ErrorKind, Result};
use crate::storage::failure::in_use;

/// Held by a writer for as long as the store is open, also while redb's handle is closed after a
/// failure. It lies past any data and below redb's own lock bytes.
const OWNER_BYTE: Range = (Bound::Included(1 << 61), Bound::Included(1 << 61));
const WHOLE_FILE: Range = (Bound::Unbounded, Bound::Unbounded);

#[derive(Clone)]
pub(crate) enum Source {
    Path(PathBuf),
    Disk(Arc<dyn Disk>),
}

/// Names the store in the log.
impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(f),
            Self::Disk(_) => f.write_str("the store in memory"),
        }
    }
}

/// A way to make handles to one file.
#[derive(Clone)]
pub(crate) struct Medium(Kind);

#[derive(Clone)]
enum Kind {
    /// Other processes may have handles too.
    Shared {
        path: PathBuf,
        identity: Arc<Handle>,
    },
    Private {
        disk: Arc<dyn Disk>,
        locks: Arc<LockTable>,
    },
}

/// The right to write a file. It ends on drop, and with the process.
pub(crate) struct Ownership(Option<Locks>);

impl Drop for Ownership {
    fn drop(&mut self) {
        // Closing the file is not enough while a child process that is starting shares it.
        self.0.iter().for_each(|locks| drop(locks.release_all()));
    }
}

impl Medium {
    pub fn for_reading(source: &Source) -> Result<Self> {
        let medium = match source {
            Source::Disk(disk) => Self::private(disk.clone()),
            Source::Path(path) => {
                let identity = Handle::from_file(open_file(path, false)?)?.into();
                Self(Kind::Shared { path: fs::canonicalize(path)?, identity })
            }
        };
        match medium.size()? {
            0 => Err(Error::new(
                ErrorKind::NotAStore,
                "the file is empty, so it is not a chunkvault store; remove it to start a new one",
            )),
            _ => Ok(medium),
        }
    }

    /// With `exclusive`, other processes cannot read either.
    pub fn for_writing(source: &Source, exclusive: bool) -> Result<(Self, Ownership)> {
        let medium = Self::for_reading(source)?;
        let Kind::Shared { path, .. } = &medium.0 else { return Ok((medium, Ownership(None))) };
        let file = FileDisk::of(open_file(path, true)?);
        let locks = Locks::File(file.clone());
        let range = if exclusive { WHOLE_FILE } else { OWNER_BYTE };
        let acquired = locks.acquire(range, false, false).map_err(io_error)?;
        let ownership = Ownership(Some(locks));
        // A compaction may have put another file under the name while we held the old one.
        if !acquired || medium.is_replaced() {
            return Err(in_use());
        }
        Ok((if exclusive { Self::private(file) } else { medium }, ownership))
    }

    pub(crate) fn private(disk: Arc<dyn Disk>) -> Self {
        Self(Kind::Private { disk, locks: Arc::default() })
    }

    pub(crate) fn backend(&self, writable: bool) -> Result<Backend> {
        match &self.0 {
            Kind::Private { disk, locks } => Ok(Backend::new(disk.clone(), Locks::local(locks))),
            // Locks belong to an open file, so each handle needs its own.
            Kind::Shared { path, identity } => {
                let file = open_file(path, writable)?;
                if Handle::from_file(file.try_clone()?)? != **identity {
                    return Err(Error::new(
                        ErrorKind::InUse,
                        "another file has taken the store's name",
                    ));
                }
                let file = FileDisk::of(file);
                Ok(Backend::new(file.clone(), Locks::File(file)))
            }
        }
    }

    pub fn size(&self) -> Result<u64> {
        match &self.0 {
            Kind::Private { disk, .. } => Ok(disk.size()?),
            Kind::Shared { identity, .. } => Ok(identity.as_file().metadata()?.len()),
        }
    }

    pub(crate) fn is_replaced(&self) -> bool {
        matches!(&self.0, Kind::Shared { path, identity }
            if Handle::from_path(path).is_ok_and(|now| now != **identity))
    }

    pub(crate) fn has_writer(&self) -> Result<bool> {
        let range = if matches!(self.0, Kind::Private { .. }) { WHOLE_FILE } else { OWNER_BYTE };
        Ok(self.backend(false)?.locks.held_elsewhere(range).map_err(io_error)?)
    }
}

fn open_file(path: &Path, writable: bool) -> Result<File> {
    // Opening a named pipe would wait for its other end.
    match fs::metadata(path) {
        Ok(found) if found.is_file() => {
            Ok(File::options().read(true).write(writable).open(path)?)
        }
        Ok(_) => {
            Err(Error::new(ErrorKind::NotAStore, "a store is one ordinary file, and this is not"))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(Error::not_found("there is no such store"))
        }
        Err(error) => Err(error.into()),
    }
}
