//! Builds a store that gets its name only when it is whole.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use tempfile::NamedTempFile;

use super::file::disk::{Disk, FileDisk};
use super::file::handover::Handover;
use super::file::log_file::LogPlace;
use super::file::medium::{Medium, Source};
use super::file::ownership::Ownership;
use super::log::replay::Replay;
use super::pending::layer::Layer;
use super::reader::FileReader;
use super::saver::Saver;
use super::tables::Tables;
use crate::error::{Error, ErrorKind, Result};
use crate::format::meta::Revisions;
use crate::format::{FlagPolicy, Table};
use crate::modes::Access;
use crate::sync::{sync_file, sync_name};

const STEP_BYTES: usize = 16 << 20;
const CACHE_BYTES: usize = 16 << 20;

pub(crate) struct NewFile {
    saver: Saver,
    medium: Medium,
    rows: Layer,
    access: Access,
    /// Removes the file if the work is broken off.
    file: Option<(NamedTempFile, PathBuf)>,
}

impl NewFile {
    pub fn on(disk: Arc<dyn Disk>) -> Result<Self> {
        let medium = Medium::private(disk);
        let mut saver = Saver::open(medium.backend(true)?, CACHE_BYTES)?;
        saver.is_for_new_file = true;
        Ok(Self { saver, medium, rows: Layer::default(), access: Access::ANY, file: None })
    }

    /// Starts `<path>.<random>.partial`, for so little that the one sync before it is named will do.
    pub fn beside(path: &Path) -> Result<Self> {
        Self::start(path, Access::ANY, |disk| Arc::new(Unsynced(disk)))
    }

    /// As [`beside`](Self::beside), for a file of any size that never allows more than `access`.
    pub fn copy_beside(path: &Path, access: Access) -> Result<Self> {
        Self::start(path, access, |disk| disk)
    }

    fn start(
        path: &Path,
        access: Access,
        wrap: fn(Arc<FileDisk>) -> Arc<dyn Disk>,
    ) -> Result<Self> {
        let path = std::path::absolute(path)?;
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(Error::invalid("a store needs a file name"));
        };
        if !folder.is_dir() {
            return Err(Error::not_found(format_args!("there is no folder {}", folder.display())));
        }
        let mut prefix = name.to_owned();
        prefix.push(".");
        let create = |path: &Path| access.create_new(path);
        let file =
            tempfile::Builder::new().prefix(&prefix).suffix(".partial").make_in(folder, create)?;
        let mut new = Self::on(wrap(FileDisk::of(file.as_file().try_clone()?)?))?;
        (new.file, new.access) = (Some((file, path)), access);
        Ok(new)
    }

    pub fn put(&mut self, table: Table, key: &[u8], value: &[u8]) -> Result<()> {
        self.rows.put(table, key, value);
        self.save_if_full()
    }

    pub fn delete(&mut self, table: Table, key: &[u8]) -> Result<()> {
        self.rows.delete(table, key);
        self.save_if_full()
    }

    fn save_if_full(&mut self) -> Result<()> {
        if self.rows.bytes() < STEP_BYTES { Ok(()) } else { self.save(Revisions::default()) }
    }

    fn save(&mut self, revisions: Revisions) -> Result<()> {
        self.saver.save(&std::mem::take(&mut self.rows).into_stack(), revisions, None, 0..=0)
    }

    /// All that was put so far.
    pub fn tables(&mut self) -> Result<Tables> {
        self.save(Revisions::default())?;
        FileReader::open(&self.medium, CACHE_BYTES)?.tables()
    }

    /// Saves the last rows and closes the file, which is then ready to be read back and named.
    pub fn finish(&mut self, revisions: Revisions, shrink: bool) -> Result<&Medium> {
        self.save(revisions)?;
        if shrink {
            self.saver.shrink()?;
        }
        self.saver.close()?;
        Ok(&self.medium)
    }

    /// Gives the finished file a name that no file has.
    pub fn publish(self) -> Result<()> {
        self.take_name(None)
    }

    /// Puts the finished file in place of a store, to which the caller must have no other handle.
    pub fn publish_over(self, store: Ownership) -> Result<()> {
        self.take_name(Some(store))
    }

    fn take_name(self, mut replaced: Option<Ownership>) -> Result<()> {
        let replace = replaced.is_some();
        let Some((file, path)) = self.file else { return Ok(()) };
        if replace && let Ok(old) = fs::metadata(&path) {
            // A tool that runs as root must not take the world away from the server's user.
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
            }
            file.as_file().set_permissions(self.access.limit(old.permissions()))?;
            self.access.narrow(file.as_file());
        }
        sync_file(file.as_file())?;
        // The new file names no log, so the old one's can never be replayed into it.
        let old_log = if replace { LogPlace::Beside(path.clone()).open_if_a_log()? } else { None };
        let is_log_replaced = old_log.is_some() && has_whole_log(&path).unwrap_or(false);
        let _handover = match replace {
            true => rename_over(file.path(), &path, &mut replaced)?,
            false => {
                file.persist_noclobber(&path).map(|_| None).map_err(|failure| {
                    match failure.error.kind() {
                        io::ErrorKind::AlreadyExists => {
                            Error::conflict("a file of that name exists already")
                        }
                        _ => failure.error.into(),
                    }
                })?
            }
        };
        sync_name(&path)?;
        Ok(old_log.map_or(Ok(()), |log| log.retire(is_log_replaced))?)
    }
}

/// Whether the log beside a store is its own, and sound.
fn has_whole_log(store: &Path) -> Result<bool> {
    let medium = Medium::for_reading(&Source::Path(store.into()))?;
    let reader = FileReader::open(&medium, CACHE_BYTES)?;
    let flags = FlagPolicy { pass_host_flags: true, ..FlagPolicy::default() };
    let replay = Replay { reader: &reader, place: &medium.log, flags: &flags, for_writing: true };
    Ok(replay.latest(None)?.0.has_whole_log)
}

struct Unsynced(Arc<FileDisk>);

impl Disk for Unsynced {
    fn size(&self) -> io::Result<u64> {
        self.0.size()
    }

    fn resize(&self, size: u64) -> io::Result<()> {
        self.0.resize(size)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        self.0.read(offset, out)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.write(offset, bytes)
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}

/// What it returns keeps other writers out until it is dropped.
fn rename_over(new: &Path, old: &Path, held: &mut Option<Ownership>) -> Result<Option<Handover>> {
    if !cfg!(windows) {
        return Ok(fs::rename(new, old).map(|()| None)?);
    }
    let handover = Handover::begin(old)?;
    *held = None;
    match fs::rename(new, old) {
        // Some file systems do not let even a reader's file be replaced.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Err(Error::new(
            ErrorKind::InUse,
            format_args!("the store cannot be replaced while a program has it open: {error}"),
        )),
        renamed => Ok(renamed.map(|()| Some(handover))?),
    }
}
