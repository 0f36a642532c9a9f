//! A folder that gets its name only when it is whole.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;

use crate::Snapshot;
use crate::error::{Error, Result};
use crate::modes::Access;
use crate::sync::{create_folders, sync_file, sync_folder, sync_name};

/// It is made beside its place as `<name>.<random>.partial`, and removed if it is dropped.
pub(super) struct NewFolder {
    staging: TempDir,
    target: PathBuf,
    access: Access,
}

impl NewFolder {
    /// Its files are open to no more users than the snapshot's store is.
    pub fn create(target: &Path, snapshot: &Snapshot) -> Result<Self> {
        let create = || {
            let target = target.canonicalize().or_else(|_| std::path::absolute(target))?;
            refuse_unless_empty(&target)?;
            let (Some(parent), Some(name)) = (target.parent(), target.file_name()) else {
                return Err(Error::invalid("it is no name for a new folder"));
            };
            create_folders(parent)?;
            let mut prefix = name.to_owned();
            prefix.push(".");
            let staging =
                tempfile::Builder::new().prefix(&prefix).suffix(".partial").tempdir_in(parent)?;
            Ok(Self { staging, target, access: snapshot.access() })
        };
        create().map_err(|error: Error| error.within(target.display()))
    }

    /// Where a file goes, with the folders above it made. The name may come from a store of
    /// anybody's making, so it must stay within.
    pub fn path_of(&self, name: &Path) -> Result<PathBuf> {
        if !name.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(Error::invalid(format_args!(
                "the store names the file {name:?}, which would lie outside the world's folder"
            )));
        }
        let path = self.staging.path().join(name);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        Ok(path)
    }

    pub fn create_file(&self, name: &Path) -> Result<File> {
        let created = self.access.create_new(&self.path_of(name)?);
        created.map_err(|error| Error::from(error).within(name.display()))
    }

    pub fn write(&self, name: &Path, bytes: &[u8]) -> Result<()> {
        Ok(self.create_file(name)?.write_all(bytes)?)
    }

    pub fn has(&self, name: impl AsRef<Path>) -> bool {
        self.staging.path().join(name).exists()
    }

    pub fn publish(self) -> Result<()> {
        let publish = || {
            sync_all_within(self.staging.path())?;
            refuse_unless_empty(&self.target)?;
            // Windows does not rename over an empty folder.
            if cfg!(windows) && self.target.exists() {
                fs::remove_dir(&self.target)?;
            }
            Ok(fs::rename(self.staging.path(), &self.target)?)
        };
        publish().map_err(|error: Error| error.within(self.target.display()))?;
        _ = self.staging.keep();
        sync_name(&self.target).map_err(|error| Error::from(error).within(self.target.display()))
    }
}

fn refuse_unless_empty(target: &Path) -> Result<()> {
    if target.symlink_metadata().is_ok()
        && !(target.is_dir() && target.read_dir()?.next().is_none())
    {
        return Err(Error::conflict("it exists, and is no empty folder; choose a new one"));
    }
    Ok(())
}

/// So that a power cut cannot leave the name without the content.
fn sync_all_within(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        match path.is_dir() {
            true => sync_all_within(&path)?,
            false => sync_file(&File::options().write(true).open(path)?)?,
        }
    }
    Ok(sync_folder(folder)?)
}

/// Tells the system that the file's bytes so far are done with. Then the sync at the end has little
/// left to wait for, and an export does not push a running game's pages out of memory. It is only a
/// hint, so its failure means nothing.
#[cfg(feature = "anvil")]
pub(super) fn begin_writing_back(file: &File) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed);
    #[cfg(not(target_os = "linux"))]
    let _ = file;
}
