//! Writes one store's chunks and records into another, in steps.

use std::collections::HashSet;
use std::fmt::Debug;
use std::sync::Arc;

use super::chunk_parts::{Unwritten, copy_channels, mapped_voxels};
use super::diff::is_same_chunk;
use super::target::Target;
use super::type_map::{TypeAssigner, TypeMap};
use crate::access::{Run, Snapshot, Transaction};
use crate::chunks::remote::SyncState;
use crate::error::{Error, Result};
use crate::format::Flag;
use crate::job::Job;
use crate::keys::{Area, Coord};
use crate::model::{Chunk, Intent, Layout, Lod, Place, Record, Shape};
use crate::page::PAGE_BYTES;
use crate::runtime::Scope;
use crate::store::Store;

/// One transaction takes this many chunks or records, or fewer if they are large.
const STEP_ITEMS: usize = 256;
const STEP_BYTES: usize = 8 << 20;

/// What a copy or a restore did, or in a dry run would do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transferred {
    /// Chunks that were written.
    pub chunks: u64,
    /// Chunks of the target that were overwritten, or deleted because the source has none there.
    pub chunks_replaced: u64,
    /// Records that were written.
    pub records: u64,
    /// Records of the target that were overwritten or deleted.
    pub records_replaced: u64,
    /// Chunks and records of the target that stayed although the source lacks them, because the
    /// source is [partial](crate::scopes::ScopeInfo::partial), or a cache that had not yet filled them.
    pub kept_unknown: u64,
    /// The world's [files](Snapshot::files) that were written or removed.
    pub files: u64,
    /// The target's files that were overwritten or removed.
    pub files_replaced: u64,
    /// Private files that stayed behind.
    pub private_files_left: u64,
    /// The keys of the target's hosted grids that were dropped. No undo brings those back.
    pub dropped_grids: Vec<String>,
    /// The commits that did it, to [undo](Store::undo) them together.
    pub revisions: Vec<u64>,
}

impl Transferred {
    /// Adds what a further step did.
    pub fn add(&mut self, other: Self) {
        self.chunks += other.chunks;
        self.chunks_replaced += other.chunks_replaced;
        self.records += other.records;
        self.records_replaced += other.records_replaced;
        self.kept_unknown += other.kept_unknown;
        self.files += other.files;
        self.files_replaced += other.files_replaced;
        self.private_files_left += other.private_files_left;
        self.dropped_grids.extend(other.dropped_grids);
        self.revisions.extend(other.revisions);
    }
}

pub(super) fn refuse_misfit(into: &Scope, layout: &Layout, at: Coord) -> Result<()> {
    if layout.shape == Shape::Planar && at[1] != 0 {
        return Err(Error::invalid(format_args!(
            "{} does not exist: the grid is planar",
            into.chunk_name(at)
        )));
    }
    into.runtime_id(at).map(drop)
}

/// What a restore reads from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Truth {
    /// An earlier state, which may be of a cache that was still to be filled.
    Backup,
    /// A pull's packs. They have the last word on their box.
    #[cfg_attr(not(feature = "object-storage"), allow(dead_code))]
    Remote,
    /// Those of the pushes since the one that the target has. They say nothing of what they lack.
    #[cfg_attr(not(feature = "object-storage"), allow(dead_code))]
    RemoteChanges,
}

/// From a box to another of the same size.
#[derive(Clone, Copy)]
pub(crate) struct Shift {
    from: Area,
    to: Area,
}

impl Shift {
    pub fn new(from: Area, corner: Coord) -> Result<Self> {
        match [0, 1, 2].map(|axis| {
            corner[axis].checked_add_unsigned(from.max()[axis].abs_diff(from.min()[axis]))
        }) {
            [Some(x), Some(y), Some(z)] => Ok(Self { from, to: Area::new(corner, [x, y, z]) }),
            _ => Err(Error::invalid(format_args!(
                "from {corner:?} the box would reach past the last chunk"
            ))),
        }
    }

    pub fn apply(self, at: Coord) -> Coord {
        [0, 1, 2].map(|axis| {
            at[axis].wrapping_sub(self.from.min()[axis]).wrapping_add(self.to.min()[axis])
        })
    }

    pub fn reversed(self) -> Self {
        Self { from: self.to, to: self.from }
    }
}

pub(crate) struct Transfer<'a, 't> {
    pub source: &'a Snapshot,
    pub target: Target<'a, 't>,
    pub job: &'a Job,
    pub report: Transferred,
}

impl<'a, 't> Transfer<'a, 't> {
    /// In steps.
    pub fn new(
        source: &'a Snapshot,
        store: &'a Store,
        intent: &'a Intent,
        run: Run,
        job: &'a Job,
    ) -> Self {
        Self::to(source, Target::Steps { store, intent, run }, job)
    }

    pub fn to(source: &'a Snapshot, target: Target<'a, 't>, job: &'a Job) -> Self {
        Self { source, target, job, report: Transferred::default() }
    }

    fn admit_source(&mut self) -> Result<()> {
        let version = self.source.game_version()?;
        self.target.unrecorded_step(|tx| tx.admit_types_of(version))
    }

    /// Whether the source is a save point of the target.
    pub fn is_own_past(&mut self) -> Result<bool> {
        let is_own = Arc::ptr_eq(&self.source.core, &self.target.snapshot()?.core);
        Ok(is_own && self.source.tables.is_save_point())
    }

    /// Writes items, each with its size, a few to a transaction.
    pub fn in_steps<T>(
        &mut self,
        items: impl Iterator<Item = Result<(T, usize)>>,
        mut write: impl FnMut(&mut Transaction<'_>, T, &mut Transferred) -> Result<()>,
    ) -> Result<()> {
        let mut items = items.peekable();
        while items.peek().is_some() {
            self.job.step("copying", self.report.chunks + self.report.records, 0)?;
            let (mut step, mut bytes) = (Vec::new(), 0);
            while step.len() < STEP_ITEMS
                && bytes < STEP_BYTES
                && let Some((item, size)) = items.next().transpose()?
            {
                step.push(item);
                bytes += size;
            }
            let report = &mut self.report;
            // A copy has looked for unknown cells before it began.
            let work = |tx: &mut Transaction<'_>| {
                tx.bringing_in(|tx| step.into_iter().try_for_each(|item| write(tx, item, report)))
            };
            let revision = self.target.step(work)?;
            self.report.revisions.extend(revision);
        }
        Ok(())
    }

    /// The target's grid with the same key, made if need be, but not in a dry run. If it holds
    /// nothing, it becomes partial with `is_part`.
    pub fn counterpart(
        &mut self,
        grid: &Scope,
        with_settings: bool,
        is_part: bool,
    ) -> Result<Option<Scope>> {
        self.admit_source()?;
        let existing = self.target.snapshot()?.find_scope(grid.key())?;
        let (layout, source) = (self.source.scope_info(grid)?.layout, self.source);
        if let Some(into) = &existing {
            refuse_other_host(grid, into)?;
            self.reshape_if_empty(into, &layout)?;
        }
        let template = if existing.is_none() { self.template_to_fork(grid)? } else { None };
        self.in_steps([Ok(((), 0))].into_iter(), |tx, (), _| {
            let into = match (existing.clone(), grid.host()) {
                (Some(into), _) => into,
                (None, None) => match &template {
                    Some(template) => tx.fork(template, grid.key())?,
                    None => tx.create_scope(grid.key(), &layout)?,
                },
                (None, Some(host)) => tx
                    .scope(host.key())
                    .and_then(|host| tx.host_grid(&host, grid.key(), &layout))?,
            };
            let own = tx.snapshot().scope_info(&into)?;
            if own.chunks + own.records == 0 && is_part {
                tx.set_partial(&into, true)?;
            }
            let settings = if with_settings || own.chunks == 0 {
                source.settings(grid)?
            } else {
                Default::default()
            };
            if with_settings && !source.is_partial(grid)? {
                let own = tx.snapshot().settings(&into)?;
                let mut newer = own.keys().filter(|name| !settings.contains_key(*name));
                newer.try_for_each(|name| tx.set_setting(&into, name, None))?;
            }
            settings.iter().try_for_each(|(name, value)| tx.set_setting(&into, name, Some(value)))
        })?;
        self.target.snapshot()?.find_scope(grid.key())
    }

    /// An instance that a save point brings back is one again, if its template is still there and sealed.
    fn template_to_fork(&mut self, grid: &Scope) -> Result<Option<Scope>> {
        let (is_own_past, now) = (self.is_own_past()?, self.target.snapshot()?);
        let number = grid.identity().template.filter(|_| is_own_past);
        let template = number.map(|number| now.scope_by_number(number)).transpose()?.flatten();
        let Some(template) = template else { return Ok(None) };
        Ok(now.scope_info(&template)?.sealed.then_some(template))
    }

    /// An undo refuses a commit that reshaped a grid, so this one is not recorded, nor reported.
    fn reshape_if_empty(&mut self, grid: &Scope, layout: &Layout) -> Result<()> {
        self.target.unrecorded_step(|tx| {
            let own = tx.snapshot().scope_info(grid)?;
            if own.chunks + own.records == 0 && own.layout != *layout {
                tx.set_layout(grid, layout)?;
            }
            Ok(())
        })
    }

    /// A restore, which has a `truth`, also keeps the heads and the unused names.
    pub fn chunks(
        &mut self,
        from: &Scope,
        into: &Scope,
        shift: Shift,
        truth: Option<Truth>,
    ) -> Result<()> {
        self.admit_source()?;
        let exact = truth.is_some();
        let (source, before) = (self.source, self.target.snapshot()?);
        let mut types = TypeMap::new(source.palette(from)?, TypeAssigner::new(&before, into)?);
        let (is_identity, layout) = (types.is_identity(), before.scope_info(into)?.layout);
        let is_wide =
            before.has_flag(Flag::WidePages)? || before.core.options.flags.allows(Flag::WidePages);
        let has_generator = source.has_generator(from)?;
        let is_sparse_land = exact || has_generator || !before.has_generator(into)?;
        let unwritten = if is_sparse_land { Unwritten::Kept } else { Unwritten::Zero };
        let may_be_unknown = !exact && before.is_partial(into)?;
        // A first pass finds what cannot be copied, before anything is.
        for chunk in source.chunks(from, shift.from) {
            let chunk = chunk?;
            self.job.step("checking", 0, 0)?;
            if before.head(into, shift.apply(chunk.at()))?.is_none() {
                refuse_misfit(into, &layout, shift.apply(chunk.at()))?;
            }
            if may_be_unknown {
                before.refuse_unknown(into, shift.apply(chunk.at()))?;
            }
            if !is_identity {
                mapped_voxels(&chunk, is_wide, unwritten, |number| types.map(&before, number))
                    .map(drop)?;
            }
        }
        if exact && !is_identity {
            types.map_all_names(&before)?;
        }
        let channels = source.any_channels(from)?;
        let has_channels = !channels.is_empty() || !before.channels(into)?.is_empty();
        self.in_steps([Ok(((), 0))].into_iter(), |tx, (), _| {
            if exact && has_generator {
                tx.note_generator(into)?;
            } else if exact && shift.from == Area::ALL {
                tx.set_has_generator(into, false)?;
            }
            tx.declare_all_like(into, &channels).and_then(|_| types.target.save(tx))
        })?;

        let own = (truth != Some(Truth::RemoteChanges)).then(|| before.heads(into, shift.to));
        let lacking = own.into_iter().flatten().filter_map(|found| {
            let judge = |(at, _)| {
                let origin = shift.reversed().apply(at);
                if from.key().is_empty() && from.runtime_id(origin).is_err() {
                    return Ok(Some(((at, false), PAGE_BYTES)));
                }
                if source.head(from, origin)?.is_some_and(|head| head.has_content()) {
                    return Ok(None);
                }
                let was_filled = truth == Some(Truth::Backup) && before.was_filled(into, at)?;
                let is_unknown = source.is_unknown_if_empty(from, origin)?
                    || was_filled && !source.has_sync_mark(from, origin)?;
                Ok(Some(((at, is_unknown), PAGE_BYTES)))
            };
            found.and_then(judge).transpose()
        });
        self.in_steps(lacking, |tx, (at, is_unknown), report| {
            if is_unknown {
                report.kept_unknown += 1;
            } else {
                let had_content = tx.chunk(into, at)?.is_some_and(|old| old.head().has_content());
                if had_content && truth != Some(Truth::Remote) {
                    tx.remember_deletion(into, at)?;
                }
                tx.delete_chunk(into, at)?;
                report.chunks_replaced += u64::from(had_content);
            }
            Ok(())
        })?;

        // A pull leaves a chunk that it would not change, so that its revision stays too.
        let is_own_past = self.is_own_past()?;
        let may_be_same = (truth == Some(Truth::Remote) || exact && is_own_past)
            && (is_identity || exact && types.has_moved_none())
            && before.scope_info(into)?.chunks > 0;
        let is_news = |chunk: Result<Chunk>| {
            let is_same = |chunk: &Chunk| match is_own_past && from == into {
                // Every change but one to a derived channel shows in the head.
                true if before.head(into, chunk.at())?.as_ref() == Some(chunk.head())
                    && !has_channels =>
                {
                    Ok(true)
                }
                _ => is_same_chunk((source, from, chunk), (&before, into)),
            };
            chunk
                .and_then(|chunk| Ok((!(may_be_same && is_same(&chunk)?)).then_some(chunk)))
                .transpose()
        };
        let loaded = source.chunks(from, shift.from).filter_map(is_news).map(|chunk| {
            let chunk = source.load_channels(from, chunk?, u32::MAX)?;
            let head = chunk.head();
            let state = if head.has_state() { source.chunk_state(from, chunk.at())? } else { None };
            let lods =
                if head.lod_count() > 0 { source.lods(from, chunk.at(), ..)? } else { Vec::new() };
            let update = mapped_voxels(&chunk, is_wide, unwritten, |number| {
                if is_identity { Ok(number) } else { types.map(&before, number) }
            })?;
            let bytes = chunk.0.memory_bytes() + head.contents.blob_bytes as usize;
            Ok(((shift.apply(chunk.at()), chunk, update.state(state.as_deref()), lods), bytes))
        });
        self.in_steps(loaded, |tx, (at, chunk, update, lods), report| {
            let head = *chunk.head();
            let copy_channels = |tx: &mut Transaction<'_>| match has_channels {
                true => copy_channels(tx, &chunk, &channels, into, at),
                false => Ok(()),
            };
            report.chunks += 1;
            if !head.has_content() {
                return copy_channels(tx);
            }
            let had_content = before.head(into, at)?.is_some_and(|old| old.has_content());
            report.chunks_replaced += u64::from(had_content);
            let revision = tx.revision();
            let lods = lods.into_iter().map(|lod| Lod {
                built_from: if lod.is_stale(&head) { 0 } else { revision },
                ..lod
            });
            tx.update_chunk(into, at, update.lods(lods))?;
            copy_channels(tx)?;
            if !exact {
                return Ok(());
            }
            tx.edit_head(into, at, |own| *own = head)?;
            // It is the remote's version again, so there is nothing to upload.
            if let SyncState::InSync { tag } = source.sync_state(from, at)?
                && let SyncState::InSync { tag: own } | SyncState::Dirty { tag: Some(own) } =
                    before.sync_state(into, at)?
                && own == tag
            {
                tx.mark_in_sync(into, at, &tag)?;
            }
            Ok(())
        })
    }

    pub fn records(
        &mut self,
        found: impl Iterator<Item = Result<Record>>,
        relocate: impl Fn(Record) -> Result<Record>,
    ) -> Result<()> {
        self.write_records(with_cargo(self.source, found), relocate)
    }

    pub(super) fn write_records(
        &mut self,
        records: impl Iterator<Item = Result<Record>>,
        relocate: impl Fn(Record) -> Result<Record>,
    ) -> Result<()> {
        let records = records.map(|record| {
            let record = record?;
            let original = (record.key.clone(), record.place.clone());
            let record = relocate(record)?;
            let bytes = record.bulk_bytes();
            Ok(((record, original), bytes))
        });
        let is_own_past = self.is_own_past()?;
        self.in_steps(records, |tx, (record, (key, place)), report| {
            let old = tx.record(&record.key)?;
            let is_same = |old: &Record| old.same_content(&record) && old.lists == record.lists;
            report.records += u64::from(!(is_own_past && old.as_ref().is_some_and(is_same)));
            let is_only_moved =
                |old: &Record| old.key == key && old.place == place && place != record.place;
            report.records_replaced += u64::from(
                old.is_some_and(|old| !is_only_moved(&old) && !old.same_content(&record)),
            );
            if is_own_past { tx.restore_record(&record) } else { tx.overwrite_record(&record) }
        })
    }
}

/// A key that has been used again since may name another scope's grid.
pub(super) fn refuse_other_host(from: &Scope, into: &Scope) -> Result<()> {
    if from.host().map(Scope::key) == into.host().map(Scope::key) {
        return Ok(());
    }
    let owner =
        into.host().map_or("is a scope of its own".into(), |host| format!("belongs to {host}"));
    Err(Error::conflict(format_args!(
        "the key {:?} {owner} now, and did not in the source",
        into.key()
    )))
}

/// Each record that no other carries, followed by all that it carries; and cargo whose carrier is
/// missing or in another scope.
pub(crate) fn with_cargo<'a>(
    snapshot: &'a Snapshot,
    found: impl Iterator<Item = Result<Record>> + 'a,
) -> impl Iterator<Item = Result<Record>> + 'a {
    let comes_with_carrier = |record: &Record| {
        let carrier = Some(&record.place.carrier_key)
            .filter(|key| !key.is_empty())
            .map(|key| snapshot.record(key));
        matches!(carrier, Some(Ok(Some(carrier))) if carrier.place.scope_key == record.place.scope_key)
    };
    with_all_cargo(
        snapshot,
        found.filter(move |record| !record.as_ref().is_ok_and(comes_with_carrier)),
    )
}

/// Each record, followed by all that it carries.
pub(super) fn with_all_cargo<'a>(
    snapshot: &'a Snapshot,
    mut found: impl Iterator<Item = Result<Record>> + 'a,
) -> impl Iterator<Item = Result<Record>> + 'a {
    let (mut cargo, mut carried): (Vec<Result<Record>>, HashSet<String>) = Default::default();
    std::iter::from_fn(move || {
        let next = cargo.pop().or_else(|| {
            carried.clear();
            found.next()
        })?;
        if let Ok(record) = &next
            && carried.insert(record.key.clone())
        {
            cargo.extend(snapshot.records_in(&[Place::carried("", &record.key)]));
        }
        Some(next)
    })
}
