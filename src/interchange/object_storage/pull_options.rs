//! The choices of a pull.

use std::fmt::Debug;
use std::path::PathBuf;

use crate::Area;

/// How to pull.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PullOptions {
    /// Only this box of the scope's own grid, with the records in it. The scope is then partial.
    pub area: Option<Area>,
    /// Only the scope that is named, and not those that were pushed with it.
    pub alone: bool,
    /// Overwrites local changes that were never pushed, instead of refusing.
    pub overwrite: bool,
    /// Where the fetched scope is put together before it enters the store. By default, in the
    /// system's folder for temporary files.
    pub staging_folder: Option<PathBuf>,
}
