//! Builds a store that gets its name only when it is whole.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use tempfile::NamedTempFile;

use super::file::disk::{Disk, FileDisk};
use super::file::handover::Handover;
use super::file::log_file::{LogPlace, with_suffix};
use super::file::medium::{Medium, Source};
use super::file::ownership::Ownership;
use super::log::replay::Replay;
use super::pending::layer::Layer;
use super::pending::stack::Stack;
use super::reader::FileReader;
use super::saver::Saver;
use super::tables::Tables;
use crate::error::{Error, ErrorKind, Result};
use crate::format::meta::{RESERVED_REVISIONS, Revisions};
use crate::format::stream::CommitRows;
use crate::format::{FlagPolicy, Table};
use crate::modes::Access;
use crate::sync::{sync_file, sync_name};

const STEP_BYTES: usize = 16 << 20;
const CACHE_BYTES: usize = 16 << 20;
const SUCCESSOR: &str = "compacting";
const FILE_PAGE_BYTES: u64 = 4096;

pub(crate) struct NewFile {
    /// `None` while the file is closed.
    saver: Option<Saver>,
    medium: Medium,
    rows: Layer,
    /// That of the finished file.
    revision: u64,
    access: Access,
    /// Removes the file if the work is broken off.
    file: Option<(NamedTempFile, PathBuf)>,
}

impl NewFile {
    pub fn on(disk: Arc<dyn Disk>) -> Result<Self> {
        let medium = Medium::private(disk);
        let mut saver = Saver::open(medium.backend(true)?, CACHE_BYTES)?;
        saver.is_for_new_file = true;
        Ok(Self {
            saver: Some(saver),
            medium,
            rows: Layer::default(),
            revision: 0,
            access: Access::ANY,
            file: None,
        })
    }

    /// Starts `<path>.<random>.partial`, for so little that the one sync before it is named will do.
    pub fn beside(path: &Path) -> Result<Self> {
        Self::start(path, None, Access::ANY, |disk| Arc::new(Unsynced(disk)))
    }

    /// As [`beside`](Self::beside), for a file of any size that never allows more than `access`.
    pub fn copy_beside(path: &Path, access: Access) -> Result<Self> {
        Self::start(path, None, access, |disk| disk)
    }

    /// For the store's owner, to take the place of its file. It has one name only, so that the next
    /// writer finds what a crash has left.
    pub(super) fn successor_of(medium: &Medium) -> Result<Self> {
        let Some(path) = medium.path() else { return Self::on(medium.disk()?.successor()?) };
        Self::remove_successor_of(medium)?;
        Self::start(path, Some(SUCCESSOR), Access::of(path), |disk| disk)
    }

    pub(super) fn remove_successor_of(medium: &Medium) -> Result<()> {
        let left = medium.path().map(|path| with_suffix(path, &format!(".{SUCCESSOR}.partial")));
        Ok(left.filter(|left| left.is_file()).map_or(Ok(()), fs::remove_file)?)
    }

    fn start(
        path: &Path,
        own_name: Option<&str>,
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
        prefix.push(own_name.unwrap_or_default());
        let mut name = tempfile::Builder::new();
        name.prefix(&prefix).suffix(".partial").rand_bytes(if own_name.is_some() { 0 } else { 6 });
        let file = name.make_in(folder, |path| access.create_new(path))?;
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
        let rows = std::mem::take(&mut self.rows).into_stack();
        self.saver()?.save(&rows, revisions, None, 0..=0)
    }

    fn saver(&mut self) -> Result<&mut Saver> {
        let open = || Saver::open(self.medium.backend(true)?, CACHE_BYTES);
        let saver = self.saver.take().map_or_else(open, Ok)?;
        Ok(self.saver.insert(saver))
    }

    fn close(&mut self) -> Result<()> {
        self.saver.take().map_or(Ok(()), |mut saver| saver.close())
    }

    /// All that was put so far.
    pub fn tables(&mut self) -> Result<Tables> {
        self.save(Revisions::default())?;
        FileReader::open(&self.medium, CACHE_BYTES)?.tables()
    }

    /// Saves the last rows and closes the file, which is then ready to be read back and named.
    pub fn finish(&mut self, revisions: Revisions, shrink: bool) -> Result<&Medium> {
        self.save(revisions)?;
        self.revision = revisions.saved;
        if shrink {
            self.saver()?.shrink()?;
        }
        self.close().map(|()| &self.medium)
    }

    /// Adds a quarter to the finished file's length, since redb would double it for the first commit.
    pub fn leave_room(&mut self) -> Result<()> {
        let (disk, size) = (self.medium.disk()?, self.medium.size()?);
        Ok(disk.resize(size + (size / 4).next_multiple_of(FILE_PAGE_BYTES))?)
    }

    /// Saves later commits into the finished file, as the store's own writer did into its.
    pub fn catch_up(&mut self, commits: impl Iterator<Item = Result<CommitRows>>) -> Result<()> {
        let (mut rows, mut reached) = (Stack::default(), self.revision);
        for commit in commits {
            let commit = commit?;
            if commit.after != reached {
                return Err(Error::damaged(format_args!(
                    "the commits after {reached} are missing"
                )));
            }
            rows.push_commit(&commit)?;
            reached = commit.revision;
            if rows.bytes() >= STEP_BYTES {
                self.save_commits(&std::mem::take(&mut rows), reached)?;
            }
        }
        self.save_commits(&rows, reached)
    }

    fn save_commits(&mut self, rows: &Stack, revision: u64) -> Result<()> {
        let revisions = Revisions { saved: revision, reserved: revision + RESERVED_REVISIONS };
        let before = self.revision;
        self.saver()?.save(rows, revisions, None, before..=before)?;
        self.revision = revision;
        Ok(())
    }

    /// Readies it to take the place of the file at its path.
    pub(super) fn seal(&mut self) -> Result<()> {
        self.close()?;
        let Some((file, path)) = &self.file else { return Ok(()) };
        if let Ok(old) = fs::metadata(path) {
            // A tool that runs as root must not take the world away from the server's user.
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
            }
            file.as_file().set_permissions(self.access.limit(old.permissions()))?;
            self.access.narrow(file.as_file());
        }
        Ok(sync_file(file.as_file())?)
    }

    /// Takes the place of an open store's file, which has no log. It is ours before it has the name.
    pub(super) fn succeed(self, old: &Medium, exclusive: bool) -> Result<(Medium, Ownership)> {
        let (mut medium, ownership) = match &self.file {
            Some((file, path)) => {
                let (medium, ownership) =
                    Medium::for_writing(&Source::Path(file.path().into()), exclusive)?;
                fs::rename(file.path(), path)?;
                ownership.note_renamed(path);
                (medium, ownership)
            }
            None => (self.medium.disk()?.take_name().map(|()| self.medium)?, Ownership::default()),
        };
        medium.log = old.log.clone();
        Ok((medium, ownership))
    }

    /// As [`succeed`](Self::succeed), where the store's owner has had to let go of it.
    pub(super) fn succeed_within(self, handover: &Handover) -> Result<()> {
        let Some((file, path)) = self.file else { return Ok(()) };
        drop(self.medium);
        Ok(handover.replace_open_file(&file.into_temp_path(), &path)?)
    }

    /// Gives the finished file a name that no file has.
    pub fn publish(self) -> Result<()> {
        self.take_name(None)
    }

    /// Puts the finished file in place of a store, to which the caller must have no other handle.
    pub fn publish_over(self, store: Ownership) -> Result<()> {
        self.take_name(Some(store))
    }

    fn take_name(mut self, mut replaced: Option<Ownership>) -> Result<()> {
        let replace = replaced.is_some();
        if replace {
            self.seal()?;
        }
        let Some((file, path)) = self.file else { return Ok(()) };
        if !replace {
            sync_file(file.as_file())?;
        }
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
