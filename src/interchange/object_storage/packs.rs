//! A pack is some lines of a full export, with dense pages, in gzip, named by its digest.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Write};

use flate2::read::GzDecoder;
use flate2::{Compression, GzBuilder};

use super::Remote;
use super::manifest::{Manifest, Pack, folder};
use crate::error::{Error, Result};
use crate::importing::ImportOptions;
use crate::interchange::json::{self, Detail, EntryWriter};
use crate::modes::Access;
use crate::{Coord, Intent, Job, Run, Scope, Snapshot, Store};

/// A pack is closed once its lines come to this, which is some 2,000 chunks of terrain.
const PACK_LINE_BYTES: usize = 1 << 20;

pub(super) fn name(scope_key: &str, digest: &str) -> String {
    format!("{}/packs/{digest}", folder(scope_key))
}

pub(super) struct PackWriter<'a> {
    remote: &'a Remote,
    scope_key: &'a str,
    generation: u64,
    lines: EntryWriter<'a, Vec<u8>>,
    within: Option<(String, Coord, Coord)>,
    packs: Vec<Pack>,
}

impl<'a> PackWriter<'a> {
    pub fn new(remote: &'a Remote, snapshot: &'a Snapshot, manifest: &'a Manifest) -> Self {
        let (scope_key, generation) = (&*manifest.scope_key, manifest.generation);
        let lines = EntryWriter { out: Vec::new(), snapshot, detail: Detail::All, packed: true };
        Self { remote, scope_key, generation, lines, within: None, packs: Vec::new() }
    }

    /// Where to write a line about this chunk, or with `None` one that every pull needs.
    pub fn at(&mut self, place: Option<(&Scope, Coord)>) -> Result<&mut EntryWriter<'a, Vec<u8>>> {
        let same_grid =
            self.within.as_ref().map(|(key, ..)| &**key) == place.map(|(grid, _)| grid.key());
        if !same_grid || self.lines.out.len() >= PACK_LINE_BYTES {
            self.send()?;
        }
        if let Some((grid, at)) = place {
            let (_, low, high) = self.within.get_or_insert_with(|| (grid.key().into(), at, at));
            (*low, *high) = (
                [0, 1, 2].map(|axis| low[axis].min(at[axis])),
                [0, 1, 2].map(|axis| high[axis].max(at[axis])),
            );
        }
        Ok(&mut self.lines)
    }

    fn send(&mut self) -> Result<()> {
        let (lines, within) = (std::mem::take(&mut self.lines.out), self.within.take());
        if lines.is_empty() {
            return Ok(());
        }
        let access = self.lines.snapshot.access();
        let pack = put(self.remote, (self.scope_key, self.generation), &lines, access)?;
        self.packs.push(Pack { within, ..pack });
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<Pack>> {
        self.send().map(|()| self.packs)
    }
}

/// Writes some bytes as an object of the push of this scope and generation.
pub(super) fn put(
    remote: &Remote,
    (scope_key, generation): (&str, u64),
    bytes: &[u8],
    access: Access,
) -> Result<Pack> {
    // No two generations write the same object, so a trim cannot delete one that a push is about to name.
    let mut encoder =
        GzBuilder::new().comment(generation.to_string()).write(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    let object = encoder.finish()?;
    let (digest, bytes) = (blake3::hash(&object).to_hex().to_string(), object.len() as u64);
    remote.put(&name(scope_key, &digest), object, access)?;
    Ok(Pack { digest, bytes, within: None })
}

/// Fetches an object and checks it. It is still in gzip.
pub(super) fn get(remote: &Remote, scope_key: &str, pack: &Pack) -> Result<Vec<u8>> {
    let digest = blake3::Hash::from_hex(&pack.digest)
        .map_err(|_| Error::damaged("a manifest names a pack by something that is no digest"))?;
    let name = name(scope_key, &digest.to_hex());
    let object = remote
        .get(&name, pack.bytes)?
        .ok_or_else(|| Error::damaged(format_args!("the pack {name} is missing")))?;
    if blake3::hash(&object) != digest {
        return Err(Error::damaged(format_args!("the pack {name} does not match its digest")));
    }
    Ok(object)
}

/// What some packs speak of.
#[derive(Default)]
pub(super) struct Touched {
    /// For each grid's key its cells, each with whether it was deleted on the way.
    pub cells: BTreeMap<String, BTreeMap<Coord, bool>>,
    pub records: BTreeSet<String>,
    pub has_definitions: bool,
}

impl Touched {
    /// Takes in a pack that has been replayed, and so is known to be sound.
    pub fn add(&mut self, object: &[u8]) -> Result<()> {
        for line in BufReader::new(GzDecoder::new(object)).lines() {
            let line: serde_json::Value = serde_json::from_str(&line?).map_err(Error::damaged)?;
            let text = |field: &str| line[field].as_str().unwrap_or_default().to_owned();
            let axis = |name| line["coordinates"][name].as_str()?.parse().ok();
            match &*text("entry") {
                entry @ ("chunk" | "deletedChunk") => {
                    let [Some(x), Some(y), Some(z)] = ["x", "y", "z"].map(axis) else {
                        return Err(Error::damaged("a pack has a chunk without coordinates"));
                    };
                    let cells = self.cells.entry(text("scopeKey")).or_default();
                    *cells.entry([x, y, z]).or_default() |= entry == "deletedChunk";
                }
                "record" | "deletedRecord" => _ = self.records.insert(text("key")),
                "scope" => self.has_definitions = true,
                _ => {}
            }
        }
        Ok(())
    }
}

/// Applies lines of a pack to a store.
pub(super) fn replay(lines: impl std::io::Read, store: &Store) -> Result<()> {
    let options = ImportOptions {
        overwrite_records: true,
        ..ImportOptions::new().intent(Intent::imported())
    };
    let imported = json::import(store, lines, &options, Run::Apply, &Job::new());
    imported.and_then(|imported| imported.unreadable.into_iter().next().map_or(Ok(()), Err))
}
