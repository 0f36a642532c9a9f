//! Finds the files of a world that hold no voxels, such as its settings and its players.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use crate::bucket::stream::segment_name;
use crate::error::{Error, Result};
use crate::modes::Access;
use crate::{Job, Run, Store};

/// With `/` on every system.
pub(super) fn portable(path: &Path) -> Result<String> {
    let parts: Option<Vec<_>> = path.iter().map(|part| part.to_str()).collect();
    parts.map(|parts| parts.join("/")).ok_or_else(|| Error::invalid("its name is not Unicode"))
}

pub(super) struct WorldFolder<'a> {
    pub root: &'a Path,
    /// The folders within it to go through. They alone may be links, as another could lead anywhere.
    pub starts: Vec<PathBuf>,
    /// The files and folders within it that are read in another way, or are of no use.
    pub passed_over: BTreeSet<PathBuf>,
}

/// What a world's folder holds, by the names within it.
pub(super) struct FoundFiles<'a> {
    pub root: &'a Path,
    /// Each with its size.
    pub files: Vec<(PathBuf, u64)>,
    pub left_out: Vec<(PathBuf, Error)>,
    pub hidden_folders: Vec<PathBuf>,
    /// Those who can read all of it.
    readers: Access,
}

impl<'a> WorldFolder<'a> {
    pub fn find_files(self, store: &Store, job: &Job) -> Result<FoundFiles<'a>> {
        let mut found = FoundFiles {
            root: self.root,
            files: Vec::new(),
            left_out: Vec::new(),
            hidden_folders: Vec::new(),
            readers: Access::ANY,
        };
        // The store, and a bucket that it is or was replicated to, may lie in the world's folder.
        let own_paths = store.own_paths();
        let is_own = |path: &Path| {
            path.canonicalize().is_ok_and(|path| own_paths.contains(&path))
                || path.join(segment_name(1)).exists()
        };
        let mut waiting = VecDeque::from(self.starts.clone());
        while let Some(name) = waiting.pop_front() {
            job.step("finding the world's other files", found.files.len() as u64, 0)?;
            if self.passed_over.contains(&name) || is_own(&self.root.join(&name)) {
                continue;
            }
            match found.add(&name, self.starts.contains(&name)) {
                Ok(within) => waiting.extend(within),
                Err(cause) => found.left_out.push((name, cause)),
            }
        }
        Ok(found)
    }
}

impl FoundFiles<'_> {
    /// Returns the names within it, if it is a folder.
    fn add(&mut self, name: &Path, is_start: bool) -> Result<BTreeSet<PathBuf>> {
        let path = self.root.join(name);
        let found = if is_start { path.metadata()? } else { path.symlink_metadata()? };
        let is_hidden =
            name.file_name().is_some_and(|own| own.as_encoded_bytes().starts_with(b"."));
        if is_hidden && path.is_dir() {
            self.hidden_folders.push(name.into());
            return Ok(BTreeSet::new());
        }
        if !found.is_dir() && !found.is_file() {
            return Err(Error::invalid("it is a link, or no ordinary file"));
        }
        self.readers = self.readers.among(Access::of_readers(&found));
        if found.is_file() {
            self.files.push((name.into(), found.len()));
            return Ok(BTreeSet::new());
        }
        fs::read_dir(&path)?.map(|entry| Ok(name.join(entry?.file_name()))).collect()
    }
}

/// Closes the store to whoever cannot read all that it is about to take in. Returns a note if it
/// was open to them.
pub(super) fn guard_store<'a>(
    store: &Store,
    terrain: impl IntoIterator<Item = &'a Path>,
    files: Option<&FoundFiles<'_>>,
    run: Run,
) -> Option<String> {
    let sources = terrain.into_iter().filter_map(|path| path.metadata().ok());
    let first = files.map_or(Access::ANY, |files| files.readers);
    let readers = sources.fold(first, |readers, found| readers.among(Access::of_readers(&found)));
    (run == Run::Apply && store.narrow_to(readers)).then(|| {
        "The store's file is now closed to those who cannot read all of the world's.".into()
    })
}
