//! Copies the sound rows of a damaged store, and fills the holes from a backup.

mod channels;
mod missing;
mod rebuild;
mod rows;
mod save_points;
mod state;

use std::path::Path;

use super::backup::refuse_existing;
use super::damage::Damage;
use crate::access::Snapshot;
use crate::error::{Error, Result};
use crate::format::grid::read_identity;
use crate::format::meta::{self, Ids};
use crate::format::{Format, Role, Span, Table, key};
use crate::job::Job;
use crate::modes::Access;
use crate::runtime::Options;
use crate::storage::{FileReader, Medium, NewFile, Source, Step, Tables, salvaged};
use state::{Salvage, unless_damaged};

pub use state::Salvaged;

const READ_CACHE_BYTES: usize = 32 << 20;

/// Writes all that is sound in a damaged store, and in its log, to a new one, with its indexes and counts built
/// afresh. The damaged file is not changed. Where rows are missing and `fill_from` has rows, those
/// are taken, although they are older and may have been deleted since.
///
/// ```
/// # use chunkvault::*;
/// # let folder = tempfile::tempdir()?;
/// # let (damaged, new) = (folder.path().join("world.vault"), folder.path().join("saved.vault"));
/// # Store::open(&damaged)?.close()?;
/// let report = maintenance::salvage(damaged, new, None, &Options::new(), &Job::new())?;
/// println!("{} chunks are saved, and {} things are lost", report.chunks, report.lost.len());
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `Conflict` if `to` exists. `InvalidInput` for a backup of another store. `Damaged` if the
/// file's header or its list of tables is beyond reading: then only a restore helps.
pub fn salvage(
    damaged: impl AsRef<Path>,
    to: impl AsRef<Path>,
    fill_from: Option<&Snapshot>,
    options: &Options,
    job: &Job,
) -> Result<Salvaged> {
    let (path, to) = (damaged.as_ref(), to.as_ref());
    refuse_existing(to)?;
    let open = || {
        let medium = Medium::for_reading(&Source::Path(path.into()))?;
        let (tables, log_losses) =
            salvaged(&FileReader::open(&medium, READ_CACHE_BYTES)?, &medium.log)?;
        for key in [meta::FORMAT, meta::FORMAT_COPY] {
            unless_damaged(
                tables.get(Table::Meta, key, |row| options.flags.admit(&Format::read(row)?, true)),
            )?;
        }
        Ok((medium, tables, log_losses))
    };
    let (medium, tables, log_losses) =
        open().map_err(|error: Error| error.within(path.display()))?;
    if let Some(backup) = fill_from {
        backup.tables.admitted_format(&options.flags, true)?;
        check_kinship(&tables, backup)?;
        if let Some(Some(format)) =
            unless_damaged(tables.get(Table::Meta, meta::FORMAT, Format::read))?
        {
            format.expect_game_version(backup.game_version()?)?;
        }
    }
    let access = Access::of(path).and(fill_from.map_or(Access::ANY, Snapshot::access));
    let mut salvage = Salvage::new(&tables, NewFile::copy_beside(to, access)?, job);
    salvage.lacks_commits = !log_losses.is_empty();
    log_losses.into_iter().for_each(|loss| salvage.lose(Damage::general(None, loss)));
    for table in
        Table::ALL.into_iter().filter(|table| ![Role::Index, Role::Past].contains(&table.role()))
    {
        salvage.rescue(table)?;
    }
    if let Some(backup) = fill_from {
        salvage.fill(&backup.tables)?;
    }
    let revisions = rebuild::rebuild(&mut salvage)?;
    salvage.rescue_save_points()?;
    if salvage.holes.is_empty() && salvage.report.lost.is_empty() && !tables_pass(&medium, job)? {
        let doubt = "no row is missing, but a page fails its checksum: a row may be an older state of itself";
        salvage.lose(Damage::general(None, doubt));
    }
    let Salvage { mut file, report, .. } = salvage;
    file.finish(revisions, true)?;
    file.publish().map(|()| report).map_err(|error| error.within(to.display()))
}

fn tables_pass(medium: &Medium, job: &Job) -> Result<bool> {
    Ok(unless_damaged(medium.check_every_page(false, job))?.is_some())
}

/// Rows can be mixed only if the two stores mean the same grid by each number.
fn check_kinship(damaged: &Tables, backup: &Snapshot) -> Result<()> {
    let ids = unless_damaged(damaged.get(Table::Meta, meta::IDS, Ids::read))?.flatten();
    let theirs = backup.core.ids;
    if ids.is_some_and(|ids| ids.has_world_of(theirs) && ids.lineage != theirs.lineage) {
        return Err(Error::invalid(
            "the store or the backup has been renumbered since they parted",
        ));
    }
    let mut is_kin = ids.is_none_or(|ids| ids.lineage == backup.core.ids.lineage);
    backup.tables.scan(Table::GridIndex, &Span::prefix(&key::grid_by_key("")), |_, row| {
        let theirs = read_identity(row)?;
        let ours =
            damaged.get(Table::Grids, &key::grid(theirs.number), crate::format::grid::read_grid);
        is_kin &= unless_damaged(ours)?.flatten().is_none_or(|ours| ours.identity == theirs);
        Ok(Step::Next)
    })?;
    if is_kin { Ok(()) } else { Err(Error::invalid("the backup is not one of this store")) }
}
