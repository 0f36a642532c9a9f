//! Objects as the files of a folder. The S3 client's own way needs hard links, and cannot limit a mode.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::objects::Objects;
use crate::error::{Error, ErrorKind, Result};
use crate::format::stream::MAX_OBJECT_BYTES;
use crate::modes::Access;
use crate::sync::{create_folders, sync_file, sync_folder};

pub(crate) struct Folder(pub PathBuf);

impl Folder {
    fn write(&self, name: &str, bytes: &[u8], replace: bool, access: Access) -> Result<()> {
        let path = self.0.join(name);
        if !self.0.is_dir() {
            create_folders(&self.0)?;
            access.for_folder().narrow_at(&self.0);
        }
        // The folders within are ours, and tell a copy that the store has been narrowed.
        if let Some(folder) = path.parent().filter(|&folder| folder != self.0) {
            create_folders(folder)?;
            access.for_folder().narrow_at(folder);
        }
        write_object(&path, bytes, replace, access)
    }
}

fn unless_missing<T>(outcome: io::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}

impl Objects for Folder {
    fn get(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(mut file) = unless_missing(fs::File::open(self.0.join(name)))? else {
            return Ok(None);
        };
        if file.metadata()?.len() > MAX_OBJECT_BYTES as u64 {
            return Err(Error::damaged("it is larger than it can be"));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    fn has(&self, name: &str) -> Result<bool> {
        Ok(self.0.join(name).try_exists()?)
    }

    fn create(&self, name: &str, bytes: Vec<u8>, access: Access) -> Result<()> {
        let outcome = self.write(name, &bytes, false, access);
        // It may be from an attempt of ours that failed before its name was durable.
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Conflict) {
            crate::sync::sync_name(&self.0.join(name))?;
        }
        outcome
    }

    fn put(&self, name: &str, bytes: Vec<u8>, access: Access) -> Result<()> {
        self.write(name, &bytes, true, access)
    }

    fn list(&self, folder: &str, after: &str) -> Result<Vec<(String, u64)>> {
        let mut files = Vec::new();
        for entry in unless_missing(self.0.join(folder).read_dir())?.into_iter().flatten() {
            let entry = entry?;
            if let Some(name) = entry.file_name().to_str().filter(|&name| name > after)
                && let Some(found) = unless_missing(entry.metadata())?
            {
                files.push((name.into(), found.len()));
            }
        }
        Ok(files)
    }

    fn delete(&self, name: &str) -> Result<()> {
        unless_missing(fs::remove_file(self.0.join(name))).map(drop)
    }

    fn folder(&self) -> Option<&Path> {
        Some(&self.0)
    }

    fn access(&self, name: &str) -> Access {
        Access::of(&self.0.join(name))
    }
}

/// The object gets its name only when it is whole and durable.
pub(crate) fn write_object(path: &Path, bytes: &[u8], replace: bool, access: Access) -> Result<()> {
    let folder = path.parent().ok_or_else(|| Error::invalid("an object needs a folder"))?;
    create_folders(folder)?;
    let mut file = tempfile::Builder::new()
        .suffix(".partial")
        .make_in(folder, |path| access.create_new(path))?;
    file.write_all(bytes)?;
    sync_file(file.as_file())?;
    if replace {
        file.persist(path).map_err(|failure| failure.error)?;
    } else {
        file.persist_noclobber(path).map_err(|failure| explain_refused_name(failure.error))?;
    }
    Ok(sync_folder(folder)?)
}

/// Taking a name only if it is free needs a rename that refuses to replace, or else a hard link.
pub(crate) fn explain_refused_name(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::AlreadyExists => Error::conflict("the object exists already"),
        // The file was just made in this folder, so it is not the folder's mode that refuses.
        io::ErrorKind::Unsupported | io::ErrorKind::PermissionDenied => Error::new(
            ErrorKind::Io,
            format_args!(
                "this file system has no hard links, nor another way to refuse the second of two writers ({error}); use a folder on another file system, or S3"
            ),
        ),
        _ => error.into(),
    }
}
