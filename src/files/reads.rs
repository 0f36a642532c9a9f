//! Listing and reading a world's files.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Read};

use crate::access::Snapshot;
use crate::error::{Error, Result};
use crate::format::file::{block_key, read_block, read_file_row};
use crate::format::key::{self, FILE_TAG, SETTING_TAG};
use crate::format::{Reader, Table};
use crate::model::{
    Blob, FileInfo, FileRow, Files, LUANTI_SETTINGS, file_of_setting, public_luanti_settings,
    setting_of_file,
};
use crate::runtime::Scope;

/// The bytes of a world's [file](Snapshot::open_file), read a block at a time. Damage is an error
/// of the kind `Damaged` inside the `io::Error`.
pub struct FileReader {
    block: io::Cursor<Blob>,
    rest: Option<Blocks>,
}

struct Blocks {
    snapshot: Snapshot,
    file: FileRow,
    name: String,
    next: u32,
    read: blake3::Hasher,
}

impl FileReader {
    fn of_bytes(bytes: Blob) -> Self {
        Self { block: io::Cursor::new(bytes), rest: None }
    }
}

impl Read for FileReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.block.position() == self.block.get_ref().len() as u64
            && let Some(rest) = &mut self.rest
            && let Some(block) = rest.next_block().map_err(io::Error::other)?
        {
            self.block = io::Cursor::new(block);
        }
        self.block.read(out)
    }
}

impl fmt::Debug for FileReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileReader").finish_non_exhaustive()
    }
}

impl Blocks {
    fn next_block(&mut self) -> Result<Option<Blob>> {
        let damage = |what| Table::Files.damage(format_args!("the file {:?} {what}", self.name));
        if self.read.count() >= self.file.bytes {
            let is_sound = self.read.finalize() == self.file.digest;
            return if is_sound { Ok(None) } else { Err(damage("does not match its digest")) };
        }
        let block = self.snapshot.tables.get(
            Table::Files,
            &block_key(self.file.id, self.next),
            read_block,
        )?;
        let block =
            block.filter(|block| !block.is_empty()).ok_or_else(|| damage("lacks a part"))?;
        self.read.update(&block);
        self.next += 1;
        Ok(Some(block))
    }
}

/// The files that go with a scope somewhere.
pub(crate) struct Luggage<'a> {
    snapshot: &'a Snapshot,
    scope: &'a Scope,
    /// As they will arrive.
    pub files: Vec<FileInfo>,
    /// What goes in place of a Luanti world's own settings.
    public_settings: Option<Blob>,
    /// How many stay behind.
    pub left: u64,
}

impl Luggage<'_> {
    pub fn open(&self, file: &FileInfo) -> Result<FileReader> {
        match &self.public_settings {
            Some(bytes) if file.name == LUANTI_SETTINGS => Ok(FileReader::of_bytes(bytes.clone())),
            _ => self.snapshot.open_file(self.scope, &file.name),
        }
    }
}

impl Snapshot {
    /// The files that an import has kept with a scope, by name.
    pub fn files(&self, scope: &Scope) -> Result<Vec<FileInfo>> {
        let text = |name: &mut Reader<'_>| name.rest_as_text().map(String::from);
        let mut files = BTreeMap::new();
        for setting in self.tagged(scope, SETTING_TAG, text, |_| Ok(()))?.into_keys() {
            let Some(name) = file_of_setting(&setting) else { continue };
            let bytes = self.raw_setting(scope, &key::setting_name(&setting))?.unwrap_or_default();
            files.insert(name, (bytes.len() as u64, blake3::hash(&bytes).into()));
        }
        let rows = self.tagged(scope, FILE_TAG, text, |value| read_file_row(&value))?;
        files.extend(rows.into_iter().map(|(name, file)| (name, (file.bytes, file.digest))));
        Ok(files
            .into_iter()
            .map(|(name, (bytes, digest))| FileInfo { name, bytes, digest })
            .collect())
    }

    /// Reads one of a scope's [files](Self::files).
    ///
    /// # Errors
    /// `NotFound` if it has none of that name.
    pub fn open_file(&self, scope: &Scope, name: &str) -> Result<FileReader> {
        if let Some(value) = self.raw_setting(scope, &key::file_name(name))? {
            let (snapshot, file) = (self.clone(), read_file_row(&value)?);
            let rest =
                Blocks { snapshot, file, name: name.into(), next: 0, read: blake3::Hasher::new() };
            return Ok(FileReader { block: io::Cursor::default(), rest: Some(rest) });
        }
        let early =
            setting_of_file(name).map(|name| self.raw_setting(scope, &key::setting_name(&name)));
        let missing = || Error::not_found(format_args!("{scope} has no file {name:?}"));
        early.transpose()?.flatten().map(FileReader::of_bytes).ok_or_else(missing)
    }

    /// The one rule for what leaves the store, other than in a whole copy or an export to the game.
    pub(crate) fn luggage<'a>(&'a self, scope: &'a Scope, which: Files) -> Result<Luggage<'a>> {
        let (mut files, mut public_settings) = (self.files(scope)?, None);
        let count = files.len();
        if which == Files::Defining {
            files.retain(FileInfo::defines_world);
            if let Some(file) = files.iter_mut().find(|file| file.name == LUANTI_SETTINGS) {
                let mut text = Vec::new();
                self.open_file(scope, &file.name)?.read_to_end(&mut text)?;
                let public = public_luanti_settings(&text);
                (file.bytes, file.digest) = (public.len() as u64, blake3::hash(&public).into());
                public_settings = Some(public.into());
            }
        }
        let left = (count - files.len()) as u64;
        Ok(Luggage { snapshot: self, scope, files, public_settings, left })
    }

    /// What a scope must change to have the files that have come for it. Unless private ones have come,
    /// its own stay.
    pub(crate) fn file_changes(&self, scope: &Scope, arriving: &[FileInfo]) -> Result<FileChanges> {
        let mut own = self.files(scope)?;
        let defining = self.luggage(scope, Files::Defining)?.files;
        let names: foldhash::HashSet<_> = arriving.iter().map(|file| &file.name).collect();
        let is_gone = |file: &&FileInfo| !names.contains(&file.name);
        let has_private = arriving.iter().any(|file| !file.defines_world());
        let answered = if has_private { &own } else { &defining };
        let removed: Vec<_> =
            answered.iter().filter(is_gone).map(|file| file.name.clone()).collect();
        let own_names: foldhash::HashSet<_> = own.iter().map(|file| file.name.clone()).collect();
        own.extend(defining);
        let own: foldhash::HashSet<_> = own.iter().map(|file| (&file.name, file.digest)).collect();
        let written = arriving.iter().filter(|new| !own.contains(&(&new.name, new.digest)));
        let written: Vec<_> = written.cloned().collect();
        let overwritten =
            written.iter().filter(|file| own_names.contains(&file.name)).count() as u64;
        Ok(FileChanges { written, overwritten, removed })
    }
}

#[derive(Default)]
pub(crate) struct FileChanges {
    pub written: Vec<FileInfo>,
    /// How many of those take the place of another.
    pub overwritten: u64,
    pub removed: Vec<String>,
}

impl FileChanges {
    pub fn count(&self) -> u64 {
        (self.written.len() + self.removed.len()) as u64
    }

    pub fn count_replaced(&self) -> u64 {
        self.overwritten + self.removed.len() as u64
    }

    pub fn has_private(&self) -> bool {
        self.written.iter().any(|file| !file.defines_world())
    }
}
