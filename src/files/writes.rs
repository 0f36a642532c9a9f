//! Storing a world's file: first its blocks, in as many commits as they take, and then its name.

use std::io::Read;
use std::sync::Arc;

use super::reads::FileChanges;
use crate::access::Transaction;
use crate::error::{Error, Result};
use crate::format::file::{
    BLOCK_BYTES, block_key, file_row, loose_key, read_file_row, read_loose, write_loose,
};
use crate::format::{Flag, Table, key};
use crate::job::Job;
use crate::limits::{MAX_BLOB_BYTES, check_limit};
use crate::model::{
    Blob, Digest, FileId, FileRow, Intent, LUANTI_SETTINGS, Loose, secrets_to_add, setting_of_file,
};
use crate::runtime::{Core, Scope};

/// What one commit takes of a file.
const STEP_BYTES: usize = 8 * BLOCK_BYTES;

/// A file on its way into the store, which nothing shows until [`set_file`](Transaction::set_file).
/// If it is dropped before that, it is freed.
pub(crate) struct StagedFile {
    core: Arc<Core>,
    id: FileId,
    /// Of all that was appended, whether or not that is in the store yet.
    hasher: blake3::Hasher,
    unstored: Vec<u8>,
    stored_blocks: u32,
}

impl StagedFile {
    pub fn begin(core: &Arc<Core>) -> Result<Self> {
        let mut id = FileId::default();
        getrandom::fill(&mut id).map_err(std::io::Error::other)?;
        core.staged_files.lock().insert(id);
        let (hasher, unstored) = Default::default();
        Ok(Self { core: core.clone(), id, hasher, unstored, stored_blocks: 0 })
    }

    /// Takes in all of `source`.
    pub fn read(mut self, mut source: impl Read, job: &Job) -> Result<Self> {
        let mut block = Vec::new();
        while source.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block)? > 0 {
            job.step("storing a file", self.hasher.count(), 0)?;
            self.append(&block)?;
            block.clear();
        }
        Ok(self)
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        check_file_size(self.hasher.update(bytes).count())?;
        self.unstored.extend(bytes);
        while self.unstored.len() >= STEP_BYTES && !self.is_for_a_setting() {
            self.store(STEP_BYTES)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Self> {
        if !self.is_for_a_setting() {
            self.store(self.unstored.len())?;
            self.unstored = Vec::new();
        }
        Ok(self)
    }

    /// As [`finish`](Self::finish), for a file that may have left its secret lines behind. The scope
    /// keeps those that it has.
    pub fn finish_for(mut self, scope_key: &str, name: &str) -> Result<Self> {
        let snapshot = self.core.snapshot()?;
        if name == LUANTI_SETTINGS
            && self.stored_blocks == 0
            && let Some(scope) = snapshot.find_scope(scope_key)?
            && snapshot.files(&scope)?.iter().any(|own| own.name == name && own.defines_world())
        {
            let mut own = Vec::new();
            snapshot.open_file(&scope, name)?.read_to_end(&mut own)?;
            self.append(&secrets_to_add(&self.unstored, &own))?;
        }
        self.finish()
    }

    /// Where the flag is not allowed, a file that fits a setting is kept as one.
    fn is_for_a_setting(&self) -> bool {
        !self.core.options.flags.allows(Flag::Files) && self.hasher.count() <= MAX_BLOB_BYTES as u64
    }

    pub fn digest(&self) -> Digest {
        self.hasher.finalize().into()
    }

    fn store(&mut self, bytes: usize) -> Result<()> {
        let blocks = self.unstored[..bytes].chunks(BLOCK_BYTES);
        let count = blocks.len() as u32;
        self.core.write(&Intent::imported(), |tx| {
            tx.set_flag(Flag::Files)?;
            tx.put(Table::Files, loose_key(self.id), |out| write_loose(out, &Loose::Unowned));
            for (index, block) in (self.stored_blocks..).zip(blocks) {
                tx.put(Table::Files, block_key(self.id, index), |out| _ = out.blob(block));
            }
            Ok(())
        })?;
        self.stored_blocks += count;
        self.unstored.drain(..bytes);
        Ok(())
    }
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        self.core.staged_files.lock().remove(&self.id);
    }
}

pub(crate) fn check_file_size(bytes: u64) -> Result<()> {
    check_limit!(MAX_WORLD_FILE_BYTES, "the file", usize::try_from(bytes).unwrap_or(usize::MAX))
}

impl Transaction<'_> {
    /// Gives a scope a file in place of any of that name, or with `None` removes that.
    pub(crate) fn set_file(
        &mut self,
        scope: &Scope,
        name: &str,
        file: Option<&StagedFile>,
    ) -> Result<()> {
        self.attempt(|tx| {
            check_limit!(MAX_KEY_BYTES, "the file's name", name.len())?;
            let (as_setting, mut file) = (file.filter(|file| file.is_for_a_setting()), file);
            match setting_of_file(name) {
                Some(early) => {
                    let bytes = as_setting.map(|file| file.unstored[..].into());
                    tx.set_raw_setting(scope, &key::setting_name(&early), bytes)?;
                    file = file.filter(|_| as_setting.is_none());
                }
                None if as_setting.is_some() => {
                    return Err(Error::invalid(format_args!("the file {name:?} is of no game")));
                }
                None => {}
            }
            let row = file.map(|file| {
                let (bytes, digest) = (file.hasher.count(), file.digest());
                file_row(&FileRow { owner: scope.number(), id: file.id, bytes, digest }).into()
            });
            tx.set_raw_setting(scope, &key::file_name(name), row)
        })
    }

    /// `staged` has the bytes of each file that is written.
    pub(crate) fn change_files(
        &mut self,
        scope: &Scope,
        changes: &FileChanges,
        staged: &[StagedFile],
    ) -> Result<()> {
        changes.removed.iter().try_for_each(|name| self.set_file(scope, name, None))?;
        let mut written = changes.written.iter().zip(staged);
        written.try_for_each(|(file, bytes)| self.set_file(scope, &file.name, Some(bytes)))
    }

    /// Keeps count of whose blocks are whose as a file's name changes hands, also in an undo.
    pub(crate) fn note_file_change(
        &mut self,
        scope: &Scope,
        name: &[u8],
        [before, after]: [Option<&Blob>; 2],
    ) -> Result<()> {
        let own = |value: Option<&Blob>| {
            let file = value.map(|value| read_file_row(value)).transpose()?;
            Ok::<_, Error>(file.filter(|file| file.owner == scope.number()))
        };
        if let Some(file) = own(after)? {
            let key = loose_key(file.id);
            let is_there =
                match self.snapshot.tables.get(Table::Files, &key, |row| read_loose(&key, row))? {
                    Some((_, Loose::Replaced { .. })) => true,
                    Some((id, Loose::Unowned)) => {
                        self.snapshot.core.staged_files.lock().contains(&id)
                    }
                    None => false,
                };
            if !is_there {
                let name = String::from_utf8_lossy(&name[1..]);
                return Err(Error::not_found(format_args!(
                    "the store keeps one earlier version of a file, and no longer has this one of {name:?}"
                )));
            }
            self.delete(Table::Files, key);
        }
        if let Some(file) = own(before)? {
            let (revision, key) = (self.revision(), key::setting(scope.number(), name).to_vec());
            let loose = if self.intent.recorded {
                Loose::Replaced { revision, key }
            } else {
                Loose::Unowned
            };
            self.put(Table::Files, loose_key(file.id), |out| write_loose(out, &loose));
        }
        Ok(())
    }
}
