//! A temporary store in which fetched packs are put together.

use std::path::Path;

use flate2::read::GzDecoder;
use tempfile::TempDir;

use super::manifest::{Manifest, Pack};
use super::packs::Touched;
use super::{Remote, packs, sending};
use crate::error::Result;
use crate::{Job, Scope, Snapshot, Store};

const MEMORY_BYTES: usize = 64 << 20;
/// Packs up to this size in all need no file, whose syncs would take longer than they do.
const MAX_BYTES_IN_MEMORY: u64 = 256 << 10;

pub(super) struct Staging {
    pub store: Store,
    /// The size of the packs that were fetched.
    pub bytes: u64,
    /// What those of them speak of that were news.
    pub touched: Touched,
    _folder: Option<TempDir>,
}

/// The packs to fetch, in their order.
#[derive(Default)]
pub(super) struct Wanted<'a> {
    pub game_version: u32,
    /// A scope whose palette, settings and channels the packs build on.
    pub base: Option<(&'a Snapshot, &'a Scope)>,
    pub packs: Vec<&'a Pack>,
    /// Those that follow, of which it matters just what they speak of.
    pub news: Vec<&'a Pack>,
}

impl Staging {
    /// Replays packs into a store with the flags and geometries of `like`.
    pub fn fetch(
        like: &Store,
        within: Option<&Path>,
        (remote, scope_key): (&Remote, &str),
        wanted: &Wanted<'_>,
        job: &Job,
    ) -> Result<Self> {
        let all = wanted.packs.iter().chain(&wanted.news);
        let total = all.clone().map(|pack| pack.bytes).fold(0, u64::saturating_add);
        let mut staging = Self::new(like, within, total, wanted.game_version)?;
        if let Some((snapshot, scope)) = wanted.base {
            let grids = snapshot.with_hosted_grids(scope)?;
            packs::replay(&*sending::opening_lines(snapshot, &grids, true)?, &staging.store)?;
        }
        for (index, pack) in all.enumerate() {
            job.step("fetching", staging.bytes, total)?;
            let object = packs::get(remote, scope_key, pack)?;
            packs::replay(GzDecoder::new(&*object), &staging.store)
                .map_err(|error| error.within(packs::name(scope_key, &pack.digest)))?;
            if index >= wanted.packs.len() {
                staging.touched.add(&object)?;
            }
            staging.bytes += pack.bytes;
        }
        Ok(staging)
    }

    /// With the palettes, channels and settings that a chain of pushes leads to.
    pub fn of_definitions(
        like: &Store,
        remote: &Remote,
        chain: &[Manifest],
        job: &Job,
    ) -> Result<Self> {
        let packs =
            chain.iter().flat_map(|manifest| &manifest.packs).filter(|pack| pack.within.is_none());
        let wanted = Wanted { packs: packs.collect(), ..Wanted::default() };
        let scope_key = chain.first().map_or("", |manifest| &manifest.scope_key);
        Self::fetch(like, None, (remote, scope_key), &wanted, job)
    }

    fn new(like: &Store, within: Option<&Path>, bytes: u64, game_version: u32) -> Result<Self> {
        let options = like.options_for_staging().game_version(game_version).auto_compact(false);
        let options = options.memory_budget(MEMORY_BYTES);
        let touched = Touched::default();
        if bytes <= MAX_BYTES_IN_MEMORY {
            return Ok(Self { store: options.open_in_memory()?, bytes: 0, touched, _folder: None });
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder
            .prefix("chunkvault-pull.")
            .tempdir_in(within.map_or_else(std::env::temp_dir, Path::to_owned))?;
        let store = options.open(folder.path().join("staging.vault"))?;
        Ok(Self { store, bytes: 0, touched, _folder: Some(folder) })
    }
}
