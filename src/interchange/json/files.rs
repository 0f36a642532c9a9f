//! A world's files in a full export: a line for each piece, so that none is in memory whole.

use std::collections::{HashMap, HashSet};
use std::io::{Read, Write};

use serde_json::json;

use super::export::write_value;
use super::node::{Node, Object, Parsed};
use super::shapes::Base64;
use crate::error::{Error, Result};
use crate::files::writes::{StagedFile, check_file_size};
use crate::files::{FileInfo, Files};
use crate::interchange::replacing::Commits;
use crate::model::Digest;
use crate::modes::Access;
use crate::scopes::ScopeInfo;
use crate::{Job, Run, Snapshot};

const PIECE_BYTES: u64 = 768 << 10;

/// Of an instance, only those that differ from its template's.
pub(super) fn write(
    out: &mut dyn Write,
    snapshot: &Snapshot,
    grid: &ScopeInfo,
    which: Files,
    job: &Job,
) -> Result<()> {
    let luggage = snapshot.luggage(&grid.scope, which)?;
    let inherited =
        grid.template.as_ref().map(|template| snapshot.luggage(template, which)).transpose()?;
    let inherited: HashSet<_> = inherited.iter().flat_map(|luggage| &luggage.files).collect();
    for file in luggage.files.iter().filter(|file| !inherited.contains(file)) {
        let (mut source, mut piece) = (luggage.open(file)?, Vec::new());
        for offset in (0..file.bytes.max(1)).step_by(PIECE_BYTES as usize) {
            job.step("exporting a file", offset, file.bytes)?;
            piece.clear();
            source.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)?;
            let line = json!({
                "entry": "file", "scopeKey": grid.scope.key(), "name": file.name, "bytes": file.bytes,
                "blake3": hex::encode(file.digest), "offset": offset, "piece": Base64(&piece),
            });
            write_value(out, &line)?;
            out.write_all(b"\n")?;
        }
    }
    Ok(())
}

pub(super) struct GivenPiece {
    scope_key: String,
    file: FileInfo,
    offset: u64,
    bytes: Vec<u8>,
}

impl GivenPiece {
    pub fn parse(item: &mut Object<'_>) -> Parsed<Self> {
        let digest = blake3::Hash::from_hex(item.required("blake3", Node::text)?);
        let file = FileInfo {
            name: item.required("name", Node::text)?,
            bytes: item.required("bytes", Node::integer)?,
            digest: digest.map_err(|_| item.fault("its blake3 is not 64 hex digits"))?.into(),
        };
        Ok(Self {
            scope_key: item.required("scopeKey", Node::text)?,
            file,
            offset: item.required("offset", Node::integer)?,
            bytes: item.required("piece", Node::bytes)?,
        })
    }
}

/// Puts the pieces of each file together.
#[derive(Default)]
pub(super) struct Assembler {
    open: Option<OpenFile>,
    /// For each scope the digests of its files: as it has them, and as they would leave it.
    stored: HashMap<String, HashMap<String, Vec<Digest>>>,
}

struct OpenFile {
    scope_key: String,
    file: FileInfo,
    read: blake3::Hasher,
    /// `None` where nothing is to be written.
    staged: Option<StagedFile>,
    replaces: bool,
}

impl Assembler {
    pub fn take(&mut self, piece: GivenPiece, commits: &mut Commits<'_>) -> Result<()> {
        let mut open = match self.open.take() {
            Some(open) => open,
            None => self.begin(&piece, commits)?,
        };
        let expected = (&open.scope_key, &open.file, open.read.count());
        if expected != (&piece.scope_key, &piece.file, piece.offset) {
            return Err(open.lacks_a_piece());
        }
        open.read.update(&piece.bytes);
        open.staged.iter_mut().try_for_each(|staged| staged.append(&piece.bytes))?;
        if open.read.count() < open.file.bytes {
            self.open = Some(open);
            return Ok(());
        }
        let name = &open.file.name;
        if open.read.finalize() != open.file.digest {
            return Err(Error::invalid(format_args!(
                "the file {name:?} does not match its blake3"
            )));
        }
        let staged =
            open.staged.map(|staged| staged.finish_for(&open.scope_key, name)).transpose()?;
        commits.write(|_, tx, tally| {
            tally.replaced.settings += u64::from(open.replaces);
            let Some(staged) = &staged else { return Ok(()) };
            tx.scope(&open.scope_key).and_then(|scope| tx.set_file(&scope, name, Some(staged)))
        })
    }

    /// No other line may come between the pieces of a file.
    pub fn refuse_an_open_file(&self) -> Result<()> {
        self.open.as_ref().map_or(Ok(()), |open| Err(open.lacks_a_piece()))
    }

    fn begin(&mut self, piece: &GivenPiece, commits: &Commits<'_>) -> Result<OpenFile> {
        let GivenPiece { scope_key, file, .. } = piece;
        check_file_size(file.bytes)?;
        if !self.stored.contains_key(scope_key) {
            self.stored.insert(scope_key.clone(), digests(&commits.store.snapshot()?, scope_key)?);
        }
        let stored = self.stored[scope_key].get(&file.name);
        let is_new = !stored.is_some_and(|digests| digests.contains(&file.digest));
        let is_written = is_new && commits.run == Run::Apply;
        if is_written && !file.defines_world() {
            commits.store.narrow_to(Access::OWNER);
        }
        Ok(OpenFile {
            scope_key: scope_key.clone(),
            file: file.clone(),
            read: blake3::Hasher::new(),
            staged: is_written.then(|| commits.store.stage_file()).transpose()?,
            replaces: is_new && stored.is_some(),
        })
    }
}

impl OpenFile {
    fn lacks_a_piece(&self) -> Error {
        let (name, offset) = (&self.file.name, self.read.count());
        Error::invalid(format_args!("the file {name:?} lacks its piece at offset {offset}"))
    }
}

fn digests(snapshot: &Snapshot, scope_key: &str) -> Result<HashMap<String, Vec<Digest>>> {
    let mut digests = HashMap::<_, Vec<_>>::new();
    let Some(scope) = snapshot.find_scope(scope_key)? else { return Ok(digests) };
    for file in
        snapshot.files(&scope)?.into_iter().chain(snapshot.luggage(&scope, Files::Defining)?.files)
    {
        digests.entry(file.name).or_default().push(file.digest);
    }
    Ok(digests)
}
