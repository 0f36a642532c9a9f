//! A pack is some lines of a full export, with dense pages, in gzip, named by its digest.

use std::io::Write;

use flate2::read::GzDecoder;
use flate2::{Compression, GzBuilder};

use super::Remote;
use super::manifest::{Manifest, Pack, folder};
use crate::error::{Error, Result};
use crate::importing::ImportOptions;
use crate::interchange::json::{self, Detail, EntryWriter};
use crate::{Coord, Intent, Job, Run, Scope, Snapshot, Store};

/// A pack is closed once its lines come to this, which is some 2,000 chunks of terrain.
const PACK_LINE_BYTES: usize = 1 << 20;

fn name(scope_key: &str, digest: &str) -> String {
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
        // No two generations share a pack, so a trim cannot delete one that a push is about to name.
        let mut encoder = GzBuilder::new()
            .comment(self.generation.to_string())
            .write(Vec::new(), Compression::default());
        encoder.write_all(&lines)?;
        let object = encoder.finish()?;
        let pack = Pack {
            digest: blake3::hash(&object).to_hex().to_string(),
            bytes: object.len() as u64,
            within,
        };
        self.remote.put(
            &name(self.scope_key, &pack.digest),
            object,
            self.lines.snapshot.access(),
        )?;
        self.packs.push(pack);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<Pack>> {
        self.send().map(|()| self.packs)
    }
}

/// Fetches a pack, checks it, and applies it to a store.
pub(super) fn replay(remote: &Remote, scope_key: &str, pack: &Pack, store: &Store) -> Result<()> {
    let digest = blake3::Hash::from_hex(&pack.digest)
        .map_err(|_| Error::damaged("a manifest names a pack by something that is no digest"))?;
    let name = name(scope_key, &digest.to_hex());
    let object = remote
        .get(&name, pack.bytes)?
        .ok_or_else(|| Error::damaged(format_args!("the pack {name} is missing")))?;
    if blake3::hash(&object) != digest {
        return Err(Error::damaged(format_args!("the pack {name} does not match its digest")));
    }
    let options = ImportOptions {
        overwrite_records: true,
        ..ImportOptions::new().intent(Intent::imported())
    };
    let imported = json::import(store, GzDecoder::new(&*object), &options, Run::Apply, &Job::new());
    imported
        .and_then(|imported| imported.unreadable.into_iter().next().map_or(Ok(()), Err))
        .map_err(|error| error.within(name))
}
