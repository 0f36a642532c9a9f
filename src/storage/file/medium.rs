//! What a store is kept on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::backend::Backend;
use super::disk::{Disk, io_error};
use super::handover::Handover;
use super::locks::{LockTable, Locks, OWNER_BYTE};
use super::log_file::LogPlace;
use super::named::{Name, NamedFile};
use super::ownership::{Ownership, WHOLE_FILE};
use crate::error::{Error, ErrorKind, Result};

#[derive(Clone)]
pub(crate) enum Source {
    Path(PathBuf),
    Disk(Arc<dyn Disk>),
}

impl Source {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) => Some(path),
            Self::Disk(_) => None,
        }
    }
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
pub(crate) struct Medium {
    kind: Kind,
    pub log: LogPlace,
}

#[derive(Clone)]
enum Kind {
    /// Other processes may have handles too.
    Shared(Arc<NamedFile>),
    Private {
        disk: Arc<dyn Disk>,
        locks: Arc<LockTable>,
    },
}

impl Medium {
    pub fn for_reading(source: &Source) -> Result<Self> {
        let medium = match source {
            Source::Disk(disk) => Self {
                log: disk.log().map_or(LogPlace::Nowhere, LogPlace::Disk),
                ..Self::private(disk.clone())
            },
            Source::Path(path) => {
                let file = NamedFile::open(path)?;
                Self { log: LogPlace::Beside(file.path()), kind: Kind::Shared(file.into()) }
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
        Self::for_writing_within(source, exclusive, None)
    }

    /// For the one who may have begun a handover.
    pub(in crate::storage) fn for_writing_within(
        source: &Source,
        exclusive: bool,
        handover: Option<&Handover>,
    ) -> Result<(Self, Ownership)> {
        let medium = Self::for_reading(source)?;
        let Kind::Shared(file) = &medium.kind else { return Ok((medium, Ownership(None))) };
        let (ownership, locked) = Ownership::take(file, exclusive, handover)?;
        Ok((
            if exclusive { Self { log: medium.log, ..Self::private(locked) } } else { medium },
            ownership,
        ))
    }

    pub(crate) fn private(disk: Arc<dyn Disk>) -> Self {
        Self { kind: Kind::Private { disk, locks: Arc::default() }, log: LogPlace::Nowhere }
    }

    pub(crate) fn backend(&self, writable: bool) -> Result<Backend> {
        match &self.kind {
            Kind::Private { disk, locks } => Ok(Backend::new(disk.clone(), Locks::local(locks))),
            Kind::Shared(file) => {
                let handle = file.handle(writable)?;
                Ok(Backend::new(handle.clone(), file.locks_of(&handle)))
            }
        }
    }

    pub fn size(&self) -> Result<u64> {
        match &self.kind {
            Kind::Private { disk, .. } => Ok(disk.size()?),
            Kind::Shared(file) => Ok(file.size()?),
        }
    }

    /// What it takes of the disk.
    pub fn allocated_size(&self) -> Result<u64> {
        match &self.kind {
            Kind::Private { .. } => self.size(),
            Kind::Shared(file) => Ok(file.allocated_size()?),
        }
    }

    /// The file's real path, unless it is on a disk of the caller's.
    pub fn path(&self) -> Option<&Path> {
        if let LogPlace::Beside(path) = &self.log { Some(path) } else { None }
    }

    pub(in crate::storage) fn disk(&self) -> Result<Arc<dyn Disk>> {
        Ok(self.backend(false)?.disk.clone())
    }

    pub(in crate::storage) fn forget_writing_handles(&self) {
        if let Kind::Shared(file) = &self.kind {
            file.forget_writing_handles();
        }
    }

    pub(crate) fn is_replaced(&self) -> bool {
        matches!(&self.kind, Kind::Shared(file) if file.name() == Name::Taken)
    }

    pub(crate) fn has_writer(&self) -> Result<bool> {
        let range = if matches!(self.kind, Kind::Private { .. }) { WHOLE_FILE } else { OWNER_BYTE };
        Ok(self.backend(false)?.locks.held_elsewhere(range).map_err(io_error)?)
    }
}
