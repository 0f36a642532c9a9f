//! Makes files and their names durable, as far as the file system has a way to.
//!
//! The command compiles this file too, so it uses nothing of the crate.

use std::fs::File;
use std::io;
use std::path::Path;

pub(crate) fn sync_file(file: &File) -> io::Result<()> {
    or_plain_sync(file.sync_all(), file)
}

/// On Apple's systems the standard library asks for `F_FULLFSYNC`, which not every file system knows.
/// Any other failure stands: a second sync could succeed although the first has lost writes.
pub(crate) fn or_plain_sync(outcome: io::Result<()>, file: &File) -> io::Result<()> {
    match outcome {
        #[cfg(unix)]
        Err(error) if is_not_offered(&error) => {
            Ok(rustix::io::retry_on_intr(|| rustix::fs::fsync(file))?)
        }
        outcome => {
            let _ = file;
            outcome
        }
    }
}

/// Makes the name of this file or folder durable.
pub(crate) fn sync_name(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(folder) if folder.as_os_str().is_empty() => sync_folder(Path::new(".")),
        Some(folder) => sync_folder(folder),
        None => Ok(()),
    }
}

/// Makes a folder and those above it, with durable names.
#[allow(dead_code, reason = "the command makes no folders itself")]
pub(crate) fn create_folders(folder: &Path) -> io::Result<()> {
    let Some(parent) = folder.parent().filter(|_| !folder.is_dir()) else { return Ok(()) };
    create_folders(parent)?;
    std::fs::create_dir_all(folder)?;
    sync_name(folder)
}

/// Some file systems cannot sync a folder, and a user may be allowed to write to one but not to open
/// it. Nothing more can be done there, so that is no failure.
#[cfg(unix)]
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    use rustix::io::Errno;
    let is_beyond_us = |error: &io::Error| {
        is_not_offered(error)
            || matches!(Errno::from_io_error(error), Some(Errno::BADF | Errno::ACCESS))
    };
    match File::open(folder).and_then(|folder| sync_file(&folder)) {
        Err(error) if is_beyond_us(&error) => Ok(()),
        outcome => outcome,
    }
}

/// Here a folder cannot be opened, and changes to it are journalled.
#[cfg(not(unix))]
pub(crate) fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

#[cfg(unix)]
fn is_not_offered(error: &io::Error) -> bool {
    use rustix::io::Errno;
    let refusals = [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::NOTTY, Errno::OPNOTSUPP];
    Errno::from_io_error(error).is_some_and(|number| refusals.contains(&number))
}
