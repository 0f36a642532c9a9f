//! A temporary store in which fetched packs are put together.

use std::path::Path;

use tempfile::TempDir;

use super::manifest::Pack;
use super::{Remote, packs};
use crate::error::Result;
use crate::{Job, Store};

const MEMORY_BYTES: usize = 64 << 20;

pub(super) struct Staging {
    pub store: Store,
    /// The size of the packs that were fetched.
    pub bytes: u64,
    _folder: TempDir,
}

impl Staging {
    /// Replays packs, in their order, into a store with the flags and geometries of `like`.
    pub fn fetch<'a>(
        like: &Store,
        within: Option<&Path>,
        (remote, scope_key): (&Remote, &str),
        packs: impl Iterator<Item = &'a Pack>,
        job: &Job,
    ) -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder
            .prefix("chunkvault-pull.")
            .tempdir_in(within.map_or_else(std::env::temp_dir, Path::to_owned))?;
        let options = like.core.options.clone().for_staging().memory_budget(MEMORY_BYTES);
        let store = options.open(folder.path().join("staging.vault"))?;
        let mut staging = Self { store, bytes: 0, _folder: folder };
        let packs: Vec<&Pack> = packs.collect();
        let total = packs.iter().map(|pack| pack.bytes).fold(0, u64::saturating_add);
        for pack in packs {
            job.step("fetching", staging.bytes, total)?;
            packs::replay(remote, scope_key, pack, &staging.store)?;
            staging.bytes += pack.bytes;
        }
        Ok(staging)
    }
}
