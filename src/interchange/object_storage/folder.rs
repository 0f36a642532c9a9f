//! Writes objects into a folder. The client's own way needs hard links, and cannot limit a mode.

use std::io::{self, Write};
use std::path::Path;

use crate::error::{Error, ErrorKind, Result};
use crate::modes::Access;
use crate::sync::{create_folders, sync_file, sync_folder};

/// The object gets its name only when it is whole and durable.
pub(super) fn write_object(path: &Path, bytes: &[u8], replace: bool, access: Access) -> Result<()> {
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
                "this file system has no hard links, nor another way to refuse the second of two pushes ({error}); push to a folder on another file system, or to S3"
            ),
        ),
        _ => error.into(),
    }
}
