//! The files of a world that hold no voxels, such as its settings and its players. Each is kept as
//! a setting of the scope, named by its path.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::new_folder::NewFolder;
use super::replacing::Commits;
use crate::error::{Error, Result};
use crate::format::key::SETTING_TAG;
use crate::limits::check_limit;
use crate::storage::Source;
use crate::{Job, Scope, Snapshot};

const MAX_FILES_NAMED: usize = 20;

/// The names of a scope's settings that begin with `prefix`, without it.
#[cfg(feature = "anvil")]
pub(super) fn settings_within(
    snapshot: &Snapshot,
    scope: &Scope,
    prefix: &str,
) -> Result<Vec<(String, std::sync::Arc<[u8]>)>> {
    let names = names_within(snapshot, scope, prefix)?.into_iter();
    let with_value = |name| {
        let value = snapshot.setting(scope, &format!("{prefix}{name}"))?;
        Ok((name, value.unwrap_or_default()))
    };
    names.map(with_value).collect()
}

fn names_within(snapshot: &Snapshot, scope: &Scope, prefix: &str) -> Result<Vec<String>> {
    let all = snapshot.tagged(
        scope,
        SETTING_TAG,
        |name| name.rest_as_text().map(String::from),
        |_| Ok(()),
    )?;
    Ok(all.keys().filter_map(|name| name.strip_prefix(prefix)).map(String::from).collect())
}

/// With `/` on every system.
pub(super) fn portable(path: &Path) -> Result<String> {
    let parts: Option<Vec<_>> = path.iter().map(|part| part.to_str()).collect();
    parts.map(|parts| parts.join("/")).ok_or_else(|| Error::invalid("its name is not Unicode"))
}

/// Sets a setting, and counts it if that replaces another value.
pub(super) fn set(
    commits: &mut Commits<'_>,
    scope: &Scope,
    name: &str,
    value: Option<&[u8]>,
) -> Result<()> {
    commits.write(|_, tx, tally| {
        let old = tx.snapshot().setting(scope, name)?;
        tally.replaced.settings += u64::from(old.is_some() && old.as_deref() != value);
        tx.set_setting(scope, name, value)
    })
}

pub(super) struct WorldFolder<'a> {
    pub root: &'a Path,
    /// The folders within it to go through.
    pub starts: Vec<PathBuf>,
    /// The files and folders within it that are read in another way, or are of no use.
    pub passed_over: BTreeSet<PathBuf>,
}

impl WorldFolder<'_> {
    /// Keeps its files in place of those of an earlier import, and returns how many. Those nearest
    /// the top go first, so that a limit never costs the world's own settings.
    pub fn keep(
        self,
        commits: &mut Commits<'_>,
        scope: &Scope,
        prefix: &str,
        warnings: &mut Vec<String>,
        job: &Job,
    ) -> Result<u64> {
        let earlier = names_within(&commits.store.snapshot()?, scope, prefix)?;
        let (mut gone, mut left_out) = (BTreeSet::from_iter(earlier), 0);
        let (mut waiting, mut kept, mut total) = (VecDeque::from(self.starts), 0, 0);
        // The store may lie in the world's folder.
        let own_file = match commits.store.core.engine.source() {
            Source::Path(path) => path.canonicalize().ok(),
            Source::Disk(_) => None,
        };
        let own_log = own_file.clone().map(|file| {
            [file.into_os_string(), "-log".into()].into_iter().collect::<OsString>().into()
        });
        let is_own = |path: &Path| {
            path.canonicalize().is_ok_and(|path| [&own_file, &own_log].contains(&&Some(path)))
        };
        while let Some(name) = waiting.pop_front() {
            job.step("keeping the world's other files", kept, 0)?;
            let path = self.root.join(&name);
            if self.passed_over.contains(&name) || is_own(&path) {
                continue;
            }
            let mut read = || {
                let key = portable(&name)?;
                gone.remove(&key);
                // Only the world's folder itself may be a link. Another could lead anywhere.
                let is_top = name.components().count() <= 1 && path.join("level.dat").exists();
                let found = match is_top || key.is_empty() {
                    true => path.metadata()?,
                    false => path.symlink_metadata()?,
                };
                if found.is_dir() {
                    let within =
                        fs::read_dir(&path)?.map(|entry| Ok(name.join(entry?.file_name())));
                    waiting.extend(within.collect::<Result<BTreeSet<_>>>()?);
                    return Ok(None);
                }
                if !found.is_file() {
                    return Err(Error::invalid("it is a link, or no ordinary file"));
                }
                let size = usize::try_from(found.len()).unwrap_or(usize::MAX);
                check_limit!(MAX_KEY_BYTES, "its name", prefix.len() + key.len())?;
                check_limit!(MAX_BLOB_BYTES, "its size", size)?;
                check_limit!(MAX_WORLD_FILES_BYTES, "the size of all such files", total + size)?;
                total += size;
                Ok(Some((key, fs::read(&path)?)))
            };
            match read() {
                Ok(None) => {}
                Ok(Some((key, bytes))) => {
                    set(commits, scope, &format!("{prefix}{key}"), Some(&bytes))?;
                    kept += 1;
                }
                Err(cause) => {
                    left_out += 1;
                    if left_out <= MAX_FILES_NAMED {
                        warnings.push(format!("{} is left out: {cause}.", path.display()));
                    }
                }
            }
        }
        if let Some(more @ 1..) = left_out.checked_sub(MAX_FILES_NAMED) {
            warnings.push(format!("So are {more} more files in {}.", self.root.display()));
        }
        gone.iter().try_for_each(|key| set(commits, scope, &format!("{prefix}{key}"), None))?;
        Ok(kept)
    }
}

/// Writes the files that were kept, and returns how many.
pub(super) fn write_back(
    snapshot: &Snapshot,
    scope: &Scope,
    prefix: &str,
    folder: &NewFolder,
    job: &Job,
) -> Result<u64> {
    let names = names_within(snapshot, scope, prefix)?;
    for (done, name) in (0..).zip(&names) {
        job.step("writing the world's other files", done, names.len() as u64)?;
        let bytes = snapshot.setting(scope, &format!("{prefix}{name}"))?;
        folder.write(Path::new(name), &bytes.unwrap_or_default())?;
    }
    Ok(names.len() as u64)
}
