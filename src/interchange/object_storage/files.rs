//! A world's files at the remote: each in pieces, and a list of them all. A piece that the latest push
//! has is not sent again.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;

use flate2::read::GzDecoder;
use serde::{Deserialize, Serialize};

use super::manifest::{Manifest, Pack};
use super::{Remote, packs};
use crate::error::{Error, Result};
use crate::files::FileInfo;
use crate::files::reads::Luggage;
use crate::files::writes::StagedFile;
use crate::modes::Access;
use crate::{Job, Store};

const PIECE_BYTES: u64 = 1 << 20;
const MAX_LIST_BYTES: u64 = 256 << 20;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct FileList(BTreeMap<String, PushedFile>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct PushedFile {
    bytes: u64,
    digest: String,
    pieces: Vec<Piece>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Piece {
    /// The digest of its bytes, and not of the object's.
    content: String,
    object: Pack,
}

/// Writes a push's files, and their list.
pub(super) struct FileSender<'a> {
    remote: &'a Remote,
    manifest: &'a Manifest,
    access: Access,
    job: &'a Job,
    earlier: FileList,
    list: FileList,
    /// The objects that the remote has, by the digest of their content.
    known: HashMap<String, Pack>,
    /// The size of the objects that were written.
    pub bytes: u64,
    /// How many files were new or changed.
    pub sent: u64,
}

impl<'a> FileSender<'a> {
    /// `earlier` is the list of the latest push.
    pub fn new(
        remote: &'a Remote,
        manifest: &'a Manifest,
        earlier: FileList,
        access: Access,
        job: &'a Job,
    ) -> Self {
        let pieces = earlier.0.values().flat_map(|file| &file.pieces);
        let known = pieces.map(|piece| (piece.content.clone(), piece.object.clone())).collect();
        Self {
            remote,
            manifest,
            access,
            job,
            earlier,
            list: FileList::default(),
            known,
            bytes: 0,
            sent: 0,
        }
    }

    pub fn keep_earlier(&mut self) {
        self.list = self.earlier.clone();
    }

    /// A file that is in the list already stays as it is, unless it `is_news`.
    pub fn add(&mut self, luggage: &Luggage<'_>, is_news: impl Fn(&str) -> bool) -> Result<()> {
        for file in &luggage.files {
            if self.list.has(&file.name) && !is_news(&file.name) {
                continue;
            }
            let earlier = self.earlier.0.get(&file.name);
            let pushed = match earlier.filter(|old| old.digest == hex::encode(file.digest)) {
                Some(unchanged) => unchanged.clone(),
                None => self.send_file(file, luggage.open(file)?)?,
            };
            self.list.0.insert(file.name.clone(), pushed);
        }
        Ok(())
    }

    /// Returns the object of the list.
    pub fn finish(&mut self, latest: Option<&Manifest>) -> Result<Option<Pack>> {
        if self.list == self.earlier {
            return Ok(latest.and_then(|latest| latest.files.clone()));
        }
        let text = serde_json::to_vec(&self.list).map_err(Error::invalid)?;
        (!self.list.0.is_empty()).then(|| self.put(&text)).transpose()
    }

    fn send_file(&mut self, file: &FileInfo, mut bytes: impl Read) -> Result<PushedFile> {
        let (mut pieces, mut piece) = (Vec::new(), Vec::new());
        while bytes.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)? > 0 {
            self.job.step("pushing a file", pieces.len() as u64 * PIECE_BYTES, file.bytes)?;
            let content = blake3::hash(&piece).to_hex().to_string();
            let object = self.known.get(&content).cloned().map_or_else(|| self.put(&piece), Ok)?;
            self.known.insert(content.clone(), object.clone());
            pieces.push(Piece { content, object });
            piece.clear();
        }
        self.sent += 1;
        Ok(PushedFile { bytes: file.bytes, digest: hex::encode(file.digest), pieces })
    }

    fn put(&mut self, bytes: &[u8]) -> Result<Pack> {
        let push = (&*self.manifest.scope_key, self.manifest.generation);
        packs::put(self.remote, push, bytes, self.access).inspect(|pack| self.bytes += pack.bytes)
    }
}

impl FileList {
    pub fn of(remote: &Remote, manifest: &Manifest) -> Result<Self> {
        let Some(pack) = &manifest.files else { return Ok(Self::default()) };
        let text = unpack(remote, &manifest.scope_key, pack, MAX_LIST_BYTES)?;
        serde_json::from_slice(&text)
            .map_err(|_| Error::damaged("a push's list of files does not decode"))
    }

    pub fn files(&self) -> Result<Vec<FileInfo>> {
        let describe = |(name, file): (&String, &PushedFile)| {
            let digest = blake3::Hash::from_hex(&file.digest).map_err(Error::damaged)?;
            Ok(FileInfo { name: name.clone(), bytes: file.bytes, digest: digest.into() })
        };
        self.0.iter().map(describe).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The objects that it names.
    pub fn objects(&self) -> impl Iterator<Item = &Pack> {
        self.0.values().flat_map(|file| &file.pieces).map(|piece| &piece.object)
    }

    /// Fetches one of its files into a store. Returns it with the size of its objects.
    pub fn fetch(
        &self,
        (remote, scope_key): (&Remote, &str),
        file: &FileInfo,
        store: &Store,
        job: &Job,
    ) -> Result<(StagedFile, u64)> {
        let (mut staged, mut fetched) = (store.stage_file()?, 0);
        for Piece { object, .. } in self.0.get(&file.name).into_iter().flat_map(|file| &file.pieces)
        {
            job.step("fetching a file", fetched, 0)?;
            staged.append(&unpack(remote, scope_key, object, PIECE_BYTES)?)?;
            fetched += object.bytes;
        }
        if staged.digest() != file.digest {
            return Err(Error::damaged(format_args!(
                "the pushed file {:?} does not match its digest",
                file.name
            )));
        }
        Ok((staged, fetched))
    }
}

fn unpack(remote: &Remote, scope_key: &str, pack: &Pack, max_bytes: u64) -> Result<Vec<u8>> {
    let (object, mut bytes) = (packs::get(remote, scope_key, pack)?, Vec::new());
    GzDecoder::new(&*object).take(max_bytes).read_to_end(&mut bytes).map_err(Error::damaged)?;
    Ok(bytes)
}
