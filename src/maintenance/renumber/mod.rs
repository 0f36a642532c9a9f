//! Gives types new numbers, in a copy of the store that takes its place.

mod census;
mod mappings;
mod records;
mod request;
mod rows;

use std::path::Path;

pub use census::RenumberedType;
pub use request::Renumbering;

use crate::access::Run;
use crate::compaction::{Packing, RowCopy};
use crate::error::{Error, ErrorKind, Result};
use crate::format::Flag;
use crate::format::meta::{self, Ids, Revisions};
use crate::job::Job;
use crate::modes::Access;
use crate::runtime::Options;
use crate::storage::{Medium, NewFile, Source};
use census::Census;
use mappings::Mappings;
use records::Records;
use rows::Rows;

/// What a renumbering did, or in a dry run would do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Renumbered {
    /// Each type that gets a new number, lowest first.
    pub types: Vec<RenumberedType>,
    /// The store's version of the game afterwards.
    pub game_version: u32,
}

/// Gives types new numbers throughout a closed store: in pages, overrides, palettes, history, templates,
/// instances, pyramids and save points. No revision, origin, owner or time changes. It writes a copy and
/// renames that over the store, so a crash leaves the old numbering or the new one, whole.
///
/// A type's name goes with it. Where several become one, that keeps its own name if it has one. The result
/// has a new store id, so cursors from before get `StartAgain`. A dry run works beside a running server.
///
/// ```
/// # use chunkvault::*;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("world.vault");
/// # Store::open(&path)?.close()?;
/// let update = maintenance::Renumbering::new().number(3, 4).number(4, 3).to_version(1);
/// maintenance::renumber(&path, &update, &Options::new(), Run::Apply, &Job::new())?;
/// let store = Options::new().game_version(1).open(&path)?;
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `InvalidInput` if a type is mapped twice, and `NotFound` for a name or a scope that the store lacks.
/// `WrongVersion` unless `options` state the version that it has now. Those of the host's functions, and
/// of [`compact`](super::compact()). Nothing has changed then.
pub fn renumber(
    path: impl AsRef<Path>,
    renumbering: &Renumbering,
    options: &Options,
    run: Run,
    job: &Job,
) -> Result<Renumbered> {
    let path = path.as_ref();
    let within = |error: Error| error.within(path.display());
    let own = || Medium::for_writing(&Source::Path(path.into()), false).map_err(within);
    let ownership = (run == Run::Apply).then(own).transpose()?.map(|(_, ownership)| ownership);
    let store = options.clone().scratch().full_check(run == Run::Apply).job(job).open(path)?;
    let snapshot = store.snapshot()?;
    let own_version = snapshot.game_version()?;
    // A program that states its version has been refused already if the store has another.
    if let Some(version) = renumbering.version.filter(|&version| version <= own_version)
        && options.flags.game_version().is_none()
    {
        let message = format_args!(
            "it is of version {own_version} of the game, so the table for {version} may have been applied; to go on, state the version that it is for (--from-version)"
        );
        let refusal = Error::new(ErrorKind::WrongVersion, message);
        return Err(within(refusal.with_current(Some(own_version.into()))));
    }
    let mappings = Mappings::new(&snapshot, renumbering)?;
    let Census { types, merging } = Census::take(&snapshot.tables, &mappings, job)?;
    let game_version = renumbering.version.unwrap_or(own_version);
    let Some(ownership) = ownership else { return Ok(Renumbered { types, game_version }) };

    let (from, flags) = (&snapshot.tables, &options.flags);
    let mut rows = Rows {
        request: renumbering,
        mappings: &mappings,
        records: Records::new(from, renumbering, &mappings, job)?,
        merging,
        cleared_grid: None,
        kept_names: Default::default(),
        flags,
        has_wide_pages: snapshot.has_flag(Flag::WidePages)?,
    };
    let mut file = NewFile::copy_beside(&path.canonicalize()?, Access::of(path))?;
    let reserved = from.required(meta::REVISIONS, Revisions::read)?.reserved;
    let revisions = Revisions { saved: from.revision(), reserved: reserved.max(from.revision()) };
    let copy = RowCopy { from, flags, packing: Packing::Unchanged, job, is_followed: false };
    // Another lineage keeps a salvage from filling its holes with rows of the old numbering.
    let ids = from.required(meta::IDS, Ids::read)?.renumbered()?;
    copy.rewrite(&mut file, ids, revisions, &mut rows)?;
    drop(snapshot);
    store.close()?;
    file.publish_over(ownership).map_err(within)?;
    Ok(Renumbered { types, game_version })
}
