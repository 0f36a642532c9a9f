//! Backup, restore and compact: three uses of one verified copy of every row.

use std::path::Path;

use crate::access::Snapshot;
use crate::compaction::{Copied, Packing, READ_CACHE_BYTES, RowCopy, digest_rows};
use crate::error::{Error, ErrorKind, Result};
use crate::format::Table;
use crate::format::meta::{self, BackupSeal, Ids, Revisions};
use crate::job::Job;
use crate::modes::Access;
use crate::runtime::Options;
use crate::storage::{FileReader, Medium, NewFile, Replay, Source};

/// Copies one revision of a store, also of a busy one, to a new file that is itself a store. The
/// file gets its name only after it has been read back and has matched its digest.
///
/// ```
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("monday.vault");
/// let copied = maintenance::backup(&store.snapshot()?, path, maintenance::Packing::Unchanged, &Job::new())?;
/// println!("revision {} is safe", copied.revision);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `Conflict` if the file exists. `Damaged`, `DiskFull`, `Cancelled`, or `TooNew` for a store with
/// a flag that must be known to write.
pub fn backup(
    snapshot: &Snapshot,
    to: impl AsRef<Path>,
    packing: Packing,
    job: &Job,
) -> Result<Copied> {
    let (to, revision) = (to.as_ref(), snapshot.revision());
    refuse_existing(to)?;
    let ids = snapshot.core.ids.renewed()?;
    let (from, flags) = (&snapshot.tables, &snapshot.core.options.flags);
    let mut file = NewFile::copy_beside(to, snapshot.access())?;
    let copy = RowCopy { from, flags, packing, job, is_followed: false };
    let copied = copy.write(&mut file, ids, Revisions { saved: revision, reserved: revision })?;
    file.publish().map(|()| copied).map_err(|error| error.within(to.display()))
}

/// Makes `to` a copy of a backup, after checking the backup against its digest. With `replace`, it
/// takes the place of the store that is there, at once and only when it is whole. The result has a
/// new store id, so cursors from before get `StartAgain`.
///
/// ```
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// # let folder = tempfile::tempdir()?;
/// # let (monday, live) = (folder.path().join("monday.vault"), folder.path().join("world.vault"));
/// # maintenance::backup(&store.snapshot()?, &monday, maintenance::Packing::Unchanged, &Job::new())?;
/// let may_replace = true;
/// maintenance::restore(monday, live, may_replace, &Options::new(), &Job::new())?;
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As [`backup`]; `InUse` if a writer has `to`; `NotAStore` if `to` is some other file.
pub fn restore(
    backup: impl AsRef<Path>,
    to: impl AsRef<Path>,
    replace: bool,
    options: &Options,
    job: &Job,
) -> Result<Copied> {
    let (backup, mut to) = (backup.as_ref(), to.as_ref().to_owned());
    let snapshot = options
        .clone()
        .scratch()
        .full_check(true)
        .job(job)
        .open(backup)
        .map(|store| (store.snapshot(), store))?;
    let (tables, ids) = snapshot.0.map(|snapshot| (snapshot.tables, snapshot.core.ids))?;
    let revision = tables.revision();
    let seal = tables.get(Table::Meta, meta::BACKUP, BackupSeal::read)?;
    if let Some(seal) = seal.filter(|seal| seal.revision == revision)
        && digest_rows(&tables, job)? != seal.digest
    {
        return Err(Error::damaged(format_args!(
            "{}: the backup does not match its digest",
            backup.display()
        )));
    }
    let replace = replace && to.try_exists()?;
    let (mut access, mut ownership, mut ids) = (Access::of(backup), None, ids.renewed()?);
    if replace {
        to = to.canonicalize()?;
        access = Access::of(&to).and(access);
        ownership = Some(
            Medium::for_writing(&Source::Path(to.clone()), false)
                .map_err(|error| error.within(to.display()))?
                .1,
        );
        // Going back to before an update is what a restore is for.
        let is_passable = |kind| matches!(kind, ErrorKind::Damaged | ErrorKind::WrongVersion);
        match options.clone().scratch().open(&to) {
            Err(error) if !is_passable(error.kind()) => return Err(error),
            _ => {}
        }
        ids = stored_ids(&to).map_or(ids, |old| ids.succeeding(old));
    } else {
        refuse_existing(&to)?;
    }
    let (mut file, flags) = (NewFile::copy_beside(&to, access)?, &options.flags);
    let copy =
        RowCopy { from: &tables, flags, packing: Packing::Unchanged, job, is_followed: false };
    let copied = copy.write(&mut file, ids, Revisions { saved: revision, reserved: revision })?;
    let published = match ownership {
        Some(ownership) => file.publish_over(ownership),
        None => file.publish(),
    };
    published.map(|()| copied).map_err(|error| error.within(to.display()))
}

/// As [`Store::compact`](crate::Store::compact), for a closed store: copies it in key order, verifies the copy, and renames
/// it over the original, which it never writes to. It needs room for the copy beside it.
///
/// ```
/// # use chunkvault::*;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("world.vault");
/// # let store = Store::open(&path)?;
/// store.close()?;
/// let done = maintenance::compact(path, maintenance::Packing::Dense, &Options::new(), &Job::new())?;
/// println!("it takes {} bytes now", done.file_bytes);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As [`backup`], and `InUse`.
pub fn compact(
    path: impl AsRef<Path>,
    packing: Packing,
    options: &Options,
    job: &Job,
) -> Result<Copied> {
    let path = path.as_ref();
    let copy = || {
        let (medium, ownership) = Medium::for_writing(&Source::Path(path.into()), false)?;
        medium.check_length(true)?;
        let reader = FileReader::open(&medium, READ_CACHE_BYTES)?;
        let replay = Replay {
            reader: &reader,
            place: &medium.log,
            flags: &options.flags,
            for_writing: true,
        };
        let latest =
            if options.abandons_log { replay.latest(None)?.0 } else { replay.whole(None)? };
        let (tables, revisions) = (latest.tables(), latest.revisions);
        medium.check_every_page(true, job)?;
        let ids = tables.required(meta::IDS, Ids::read)?;
        let mut file = NewFile::copy_beside(&path.canonicalize()?, Access::of(path))?;
        let copy =
            RowCopy { from: &tables, flags: &options.flags, packing, job, is_followed: false };
        let copied = copy.write(&mut file, ids, revisions)?;
        Ok((file, copied, ownership))
    };
    copy()
        .and_then(|(file, copied, ownership)| file.publish_over(ownership).map(|()| copied))
        .map_err(|error: Error| error.within(path.display()))
}

fn stored_ids(path: &Path) -> Result<Ids> {
    let medium = Medium::for_reading(&Source::Path(path.into()))?;
    FileReader::open(&medium, READ_CACHE_BYTES)?.tables()?.required(meta::IDS, Ids::read)
}

pub(super) fn refuse_existing(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(_) => Err(Error::conflict(format_args!(
            "{} exists already; choose another name, or remove it",
            path.display()
        ))),
        Err(_) => Ok(()),
    }
}
