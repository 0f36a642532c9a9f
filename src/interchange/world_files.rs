//! Keeps the files of a world that hold no voxels with its scope, and gives them back.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::left_out::{self, Census};
use super::new_folder::NewFolder;
use super::replacing::Commits;
use super::world_folder::{FoundFiles, portable};
use crate::error::{Error, Result};
use crate::files::writes::check_file_size;
use crate::files::{FileInfo, Files};
use crate::importing::{Exported, Imported};
use crate::limits::check_limit;
use crate::model::{Digest, LUANTI_SETTINGS, public_luanti_settings};
use crate::{Job, Run, Scope, Snapshot};

/// How much of a file is written between two reports of progress.
const STEP_BYTES: u64 = 16 << 20;

/// A scope's settings whose names begin with `prefix`, without it.
#[cfg(feature = "anvil")]
pub(super) fn settings_within(
    snapshot: &Snapshot,
    scope: &Scope,
    prefix: &str,
) -> Result<Vec<(String, std::sync::Arc<[u8]>)>> {
    let all = snapshot.settings(scope)?.into_iter();
    Ok(all.filter_map(|(name, value)| Some((name.strip_prefix(prefix)?.into(), value))).collect())
}

/// Takes a world's files into a scope, in place of those of an earlier import.
pub(super) struct Keeper<'a, 'c> {
    pub commits: &'a mut Commits<'c>,
    pub scope: &'a Scope,
    /// What the names of the game's files begin with.
    pub game: &'a str,
    pub which: Files,
    pub job: &'a Job,
}

impl Keeper<'_, '_> {
    /// Returns how many the scope has now.
    pub fn keep<Details>(
        mut self,
        found: FoundFiles<'_>,
        report: &mut Imported<Details>,
    ) -> Result<u64> {
        let FoundFiles { root, files, left_out: mut lacking, hidden_folders, .. } = found;
        let earlier = self.commits.store.snapshot()?.files(self.scope)?.into_iter();
        let earlier = earlier.filter(|file| file.name.starts_with(self.game));
        let mut earlier: BTreeMap<_, _> = earlier.map(|file| (file.name.clone(), file)).collect();
        let is_first_import = earlier.is_empty();
        let (total, mut kept, mut unwanted) = (files.len() as u64, 0, 0);
        for (name, bytes) in files {
            self.job.step("keeping the world's other files", kept, total)?;
            let path = root.join(&name);
            match self.examine(&path, &name, bytes, &earlier) {
                Ok(None) => unwanted += 1,
                Ok(Some((file, source))) => {
                    let old = earlier.remove(&file.name);
                    if old.as_ref() != Some(&file) {
                        let stored = self.store(&file.name, source, old.is_some(), is_first_import);
                        stored.map_err(|error| error.within(path.display()))?;
                    }
                    kept += 1;
                }
                Err(cause) => lacking.push((name, cause)),
            }
        }
        earlier.retain(|_, file| self.which == Files::WithPrivate || file.defines_world());
        // One that cannot be read now goes too, or an export would give its old content as the world's.
        for name in earlier.keys() {
            self.commits.write(|_, tx, tally| {
                tally.replaced.settings += 1;
                tx.set_file(self.scope, name, None)
            })?;
        }
        if unwanted > 0 {
            report.notes.push(format!("{unwanted} private files of the world stayed behind."));
        }
        if let Some(first) = hidden_folders.first() {
            let (count, first) = (hidden_folders.len(), first.display());
            report.notes.push(format!("{count} hidden folders, such as {first}, stayed behind."));
        }
        report.warnings.extend(left_out::describe_files(root, &lacking));
        Census { kept, unwanted, lacking: &lacking }.remember(
            self.commits,
            self.scope,
            self.game,
        )?;
        Ok(kept)
    }

    /// `None` if it is not wanted. The digest is worked out only where the file may be unchanged.
    fn examine(
        &self,
        path: &Path,
        name: &Path,
        bytes: u64,
        earlier: &BTreeMap<String, FileInfo>,
    ) -> Result<Option<(FileInfo, Box<dyn Read>)>> {
        let name = format!("{}{}", self.game, portable(name)?);
        let mut file = FileInfo { name, bytes, digest: Digest::default() };
        if self.which == Files::Defining && !file.defines_world() {
            return Ok(None);
        }
        check_limit!(MAX_KEY_BYTES, "its name", file.name.len())?;
        check_file_size(bytes)?;
        if self.which == Files::Defining && file.name == LUANTI_SETTINGS {
            let public = public_luanti_settings(&std::fs::read(path)?);
            (file.bytes, file.digest) = (public.len() as u64, blake3::hash(&public).into());
            return Ok(Some((file, Box::new(io::Cursor::new(public)))));
        }
        if earlier.get(&file.name).is_some_and(|old| old.bytes == bytes) {
            file.digest = blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().into();
        }
        Ok(Some((file, Box::new(File::open(path)?))))
    }

    fn store(
        &mut self,
        name: &str,
        source: impl Read,
        replaces: bool,
        is_first_import: bool,
    ) -> Result<()> {
        let read = || self.commits.store.stage_file()?.read(source, self.job);
        let staged = match (self.commits.run, self.which) {
            (Run::Dry, _) => None,
            (Run::Apply, Files::WithPrivate) => Some(read()?.finish()?),
            (Run::Apply, Files::Defining) => Some(read()?.finish_for(self.scope.key(), name)?),
        };
        self.commits.write(|_, tx, tally| {
            tally.replaced.settings += u64::from(replaces);
            tally.continues_recorded = !is_first_import;
            tx.set_file(self.scope, name, staged.as_ref())
        })
    }
}

/// Writes the files that were kept, and warns of those that the world had and the scope lacks.
pub(super) fn write_back(
    snapshot: &Snapshot,
    scope: &Scope,
    game: &str,
    folder: &NewFolder,
    report: &mut Exported,
    job: &Job,
) -> Result<()> {
    let files = snapshot.files(scope)?;
    let (total, mut done) = (files.iter().map(|file| file.bytes).sum(), 0);
    for file in &files {
        let Some(name) = file.name.strip_prefix(game) else { continue };
        let mut source = snapshot.open_file(scope, &file.name)?;
        let mut target = folder.create_file(Path::new(name))?;
        loop {
            job.step("writing the world's other files", done, total)?;
            let copied = io::copy(&mut source.by_ref().take(STEP_BYTES), &mut target);
            match copied.map_err(|error| Error::from(error).within(name))? {
                0 => break,
                bytes => done += bytes,
            }
        }
        report.files += 1;
    }
    report.warnings.extend(left_out::lacking_files(snapshot, scope, game, report.files)?);
    Ok(())
}
