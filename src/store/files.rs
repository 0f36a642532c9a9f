//! Taking in a world's files, without opening the store to more users than they were open to.

use std::path::PathBuf;

use crate::error::Result;
use crate::files::writes::StagedFile;
use crate::modes::Access;
use crate::storage::Source;
use crate::store::Store;

impl Store {
    pub(crate) fn stage_file(&self) -> Result<StagedFile> {
        StagedFile::begin(&self.core)
    }

    /// The store's file and its log, whether or not there is one now.
    pub(crate) fn own_paths(&self) -> Vec<PathBuf> {
        let Source::Path(path) = self.core.engine.source() else { return Vec::new() };
        let Ok(file) = path.canonicalize() else { return Vec::new() };
        let mut log = file.clone().into_os_string();
        log.push("-log");
        vec![file, log.into()]
    }

    /// Returns whether that took anything from anyone. A later log gets the mode of the file.
    pub(crate) fn narrow_to(&self, readers: Access) -> bool {
        self.own_paths().iter().filter(|path| readers.narrow_at(path)).count() > 0
    }
}
