//! Backup, restore and compact: three uses of one verified copy of every row.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::path::Path;

use super::ROWS_PER_STEP;
use crate::access::Snapshot;
use crate::error::{Error, Result};
use crate::format::chunk::{read_part, write_part};
use crate::format::meta::{self, BackupSeal, Ids, Revisions};
use crate::format::{Flag, FlagPolicy, Span, Table, Writer, key, pyramid, row};
use crate::job::Job;
use crate::modes::Access;
use crate::page::{Effort, Page, Samples};
use crate::runtime::Options;
use crate::storage::{FileReader, Medium, NewFile, Replay, Source, Step, Tables};

const READ_CACHE_BYTES: usize = 8 << 20;
/// Rows of `meta` that describe a copy rather than its content.
const NOT_COPIED: [&[u8]; 3] = [meta::IDS, meta::REVISIONS, meta::BACKUP];

/// How a copy stores its pages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Packing {
    /// Each as it is.
    #[default]
    Unchanged,
    /// In the dense codec, for a cold world: about half the size, and tens of times slower to read.
    /// It sets the flag `dense-pages`. A chunk that is written later goes back to the fast codec.
    Dense,
}

/// A copy that was written, read back and found whole.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Copied {
    /// The revision that it holds.
    pub revision: u64,
    /// Its rows.
    pub rows: u64,
    /// The size of its file.
    pub file_bytes: u64,
    /// The BLAKE3 digest of its rows.
    pub digest: [u8; 32],
}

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
    let copy = RowCopy {
        from: &snapshot.tables,
        access: snapshot.access(),
        flags: &snapshot.core.options.flags,
        packing,
        job,
    };
    let (file, copied) = copy.write(to, ids, Revisions { saved: revision, reserved: revision })?;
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
        && digest_rows(&tables, job)?.0 != seal.digest
    {
        return Err(Error::damaged(format_args!(
            "{}: the backup does not match its digest",
            backup.display()
        )));
    }
    let replace = replace && to.try_exists()?;
    let (mut access, mut ownership) = (Access::of(backup), None);
    if replace {
        to = to.canonicalize()?;
        access = Access::of(&to).and(access);
        ownership = Some(
            Medium::for_writing(&Source::Path(to.clone()), false)
                .map_err(|error| error.within(to.display()))?
                .1,
        );
        match options.clone().scratch().open(&to) {
            Err(error) if error.kind() != crate::ErrorKind::Damaged => return Err(error),
            _ => {}
        }
    } else {
        refuse_existing(&to)?;
    }
    let copy =
        RowCopy { from: &tables, access, flags: &options.flags, packing: Packing::Unchanged, job };
    let (file, copied) =
        copy.write(&to, ids.renewed()?, Revisions { saved: revision, reserved: revision })?;
    let published = match ownership {
        Some(ownership) => file.publish_over(ownership),
        None => file.publish(),
    };
    published.map(|()| copied).map_err(|error| error.within(to.display()))
}

/// Gives a closed store's free space back: copies it in key order, verifies the copy, and renames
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
        let copy = RowCopy {
            from: &tables,
            access: Access::of(path),
            flags: &options.flags,
            packing,
            job,
        };
        let (file, copied) = copy.write(&path.canonicalize()?, ids, revisions)?;
        Ok((file, copied, ownership))
    };
    copy()
        .and_then(|(file, copied, ownership)| file.publish_over(ownership).map(|()| copied))
        .map_err(|error: Error| error.within(path.display()))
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

struct RowCopy<'a> {
    from: &'a Tables,
    access: Access,
    flags: &'a FlagPolicy,
    packing: Packing,
    job: &'a Job,
}

impl RowCopy<'_> {
    /// Writes the copy beside `to` and verifies it. The rows of dropped grids are left behind.
    fn write(&self, to: &Path, ids: Ids, revisions: Revisions) -> Result<(NewFile, Copied)> {
        let mut format = self.from.admitted_format(self.flags, true)?;
        if self.packing == Packing::Dense && format.set(Flag::DensePages) {
            self.flags.allow_setting(Flag::DensePages.name())?;
        }
        let mut dropped = BTreeSet::new();
        self.from.scan(Table::Meta, &Span::prefix(meta::DROPPED), |key, _| {
            meta::parse_dropped(key).map(|grid| dropped.insert(grid)).map(|_| Step::Next)
        })?;
        let (mut file, mut digest) = (NewFile::copy_beside(to, self.access)?, Digest::default());
        for table in Table::ALL {
            self.from.scan_whole(table, |key, value| {
                let value = value?;
                let changed = match (table, key) {
                    (Table::Meta, meta::FORMAT | meta::FORMAT_COPY) => Some(format.to_row()),
                    (Table::Meta, _)
                        if NOT_COPIED.contains(&key) || key.starts_with(meta::DROPPED) =>
                    {
                        return Ok(());
                    }
                    _ if !dropped.is_empty()
                        && row::owner(table, key, value)?
                            .is_some_and(|grid| dropped.contains(&grid)) =>
                    {
                        return Ok(());
                    }
                    (Table::Parts, _) if self.packing == Packing::Dense => {
                        pack_densely(key, value)?
                    }
                    (Table::Channels, _) if self.packing == Packing::Dense => {
                        Some(pack_samples_densely(value)?)
                    }
                    (Table::Pyramid, _) if self.packing == Packing::Dense => {
                        match pyramid::parse_key(key)?.1 {
                            Some((1.., _)) => {
                                pyramid::read_page(value)?.map(|page| page.encode_densely())
                            }
                            _ => None,
                        }
                    }
                    _ => None,
                };
                let value = changed.as_deref().unwrap_or(value);
                digest.add(table, key, value, |rows| {
                    self.job.step("copying", rows, self.from.stored_rows())
                })?;
                file.put(table, key, value)
            })?;
        }
        let (digest, rows) = digest.finish();
        file.put(Table::Meta, meta::IDS, &ids.to_row())?;
        file.put(
            Table::Meta,
            meta::BACKUP,
            &BackupSeal { revision: revisions.saved, digest }.to_row(),
        )?;
        let medium = file.finish(revisions, true)?;
        if digest_rows(&FileReader::open(medium, READ_CACHE_BYTES)?.tables()?, self.job)?.0
            != digest
        {
            return Err(Error::damaged("the copy does not read back as it was written"));
        }
        let copied = Copied { revision: revisions.saved, rows, file_bytes: medium.size()?, digest };
        Ok((file, copied))
    }
}

/// The row with its page in the dense codec, unless it has no page or is dense already.
fn pack_densely(key: &[u8], row: &[u8]) -> Result<Option<Vec<u8>>> {
    let at = key::parse_chunk(Table::Parts, key)?.1;
    let Some((head, encoded)) = read_part(at, row)?.and_then(|part| Some((part.head, part.page?)))
    else {
        return Ok(None);
    };
    if Page::is_dense(encoded) {
        return Ok(None);
    }
    let page = Page::decode(encoded)?;
    let (dense, mut out) = (page.encode_densely(), Writer::default());
    // The digest covers the new bytes only, and this may become the only copy of the page.
    if Page::decode(&dense)? != page {
        return Err(not_surviving());
    }
    write_part(&mut out, at, &head, Some(&dense));
    Ok(Some(out.0))
}

fn pack_samples_densely(row: &[u8]) -> Result<Vec<u8>> {
    let page = Samples::decode(row)?;
    let dense = page.encode(Effort::Dense);
    if Samples::decode(&dense)? == page { Ok(dense) } else { Err(not_surviving()) }
}

fn not_surviving() -> Error {
    Error::damaged("a page does not survive the dense codec")
}

fn digest_rows(tables: &Tables, job: &Job) -> Result<([u8; 32], u64)> {
    let mut digest = Digest::default();
    for table in Table::ALL {
        tables.scan_whole(table, |key, value| {
            match table == Table::Meta && NOT_COPIED.contains(&key) {
                true => value.map(drop),
                false => digest.add(table, key, value?, |rows| {
                    job.step("verifying the copy", rows, tables.stored_rows())
                }),
            }
        })?;
    }
    Ok(digest.finish())
}

#[derive(Default)]
struct Digest {
    hasher: blake3::Hasher,
    /// BLAKE3 is several times faster on long inputs.
    buffer: Writer,
    rows: u64,
}

impl Digest {
    fn add(
        &mut self,
        table: Table,
        key: &[u8],
        value: &[u8],
        report: impl FnOnce(u64) -> Result<()>,
    ) -> Result<()> {
        self.buffer.byte(table as u8).bytes(key).bytes(value);
        if self.buffer.0.len() >= 1 << 16 {
            self.hasher.update(&self.buffer.0);
            self.buffer.0.clear();
        }
        self.rows += 1;
        if self.rows % ROWS_PER_STEP == 1 { report(self.rows) } else { Ok(()) }
    }

    fn finish(mut self) -> ([u8; 32], u64) {
        (self.hasher.update(&self.buffer.0).finalize().into(), self.rows)
    }
}
