//! Restoring a scope, or a box of it, into a store that is in use.

use super::copy_files;
use super::transfer::{Shift, Transfer, Transferred, Truth, refuse_other_host, with_cargo};
use crate::access::{Listing, Run, Snapshot};
use crate::error::{Error, ErrorKind, Result};
use crate::job::Job;
use crate::keys::Area;
use crate::model::{Files, Intent, Record};
use crate::page::PAGE_BYTES;
use crate::runtime::Scope;
use crate::store::Store;

/// Puts a box of a scope back as a backup or a [save point](Snapshot::as_of) has it, or with no box the whole scope with its hosted
/// grids, its settings and the [files that define it](crate::files::FileInfo::defines_world). Its private
/// files are for [`copy_files`]. The scope is made if need be. Newer type names stay, and a newer hosted grid
/// is dropped for good. From a save point that grid is only emptied, chunks that are the same stay
/// untouched, and the copies that the game holds of a record that comes back are `Fenced`.
///
/// The backup's records there come back, wherever they have gone since. A record that is there now
/// is deleted only if the backup does not have it at all.
///
/// What the backup of a [partial](crate::scopes::ScopeInfo::partial) scope lacks is unknown, and stays. An
/// empty scope becomes partial if it gets such a backup, or only a box. A chunk also stays if it has
/// been [marked in sync](crate::Transaction::mark_in_sync) and the backup knows nothing of it.
///
/// ```
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// # let monday = Store::in_memory()?;
/// let spawn = Area::around([0, 4, 0], 3);
/// let backup = monday.snapshot()?;
/// maintenance::restore_scope(&backup, &store, "", Some(spawn), &Intent::edit(), Run::Apply, &Job::new())?;
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `NotFound` if the backup lacks the scope; else as [`copy`](super::copy()).
pub fn restore_scope(
    backup: &Snapshot,
    target: &Store,
    scope_key: &str,
    area: Option<Area>,
    intent: &Intent,
    run: Run,
    job: &Job,
) -> Result<Transferred> {
    let before = target.snapshot()?;
    let had_chunks = match before.find_scope(scope_key)? {
        Some(scope) => before.scope_info(&scope)?.chunks > 0,
        None => false,
    };

    let mut report =
        Transfer::new(backup, target, intent, run, job).restore(scope_key, area, Truth::Backup)?;
    // A box needs the files that define its world, unless it joins a world that is there.
    if let Some(scope) =
        target.snapshot()?.find_scope(scope_key)?.filter(|_| area.is_none() || !had_chunks)
    {
        let files = copy_files(backup, target, &scope, Files::Defining, intent, run, job)?;
        report.add(files);
    }
    Ok(report)
}

impl Transfer<'_, '_> {
    pub fn restore(
        mut self,
        scope_key: &str,
        area: Option<Area>,
        truth: Truth,
    ) -> Result<Transferred> {
        let backup = self.source;
        let from = backup.find_scope(scope_key)?.ok_or_else(|| {
            Error::not_found(format_args!("{} has no scope {scope_key:?}", backup.name_as_source()))
        })?;
        let hosted = if area.is_none() { backup.hosted_grids(&from)? } else { Vec::new() };
        let before = self.target.snapshot()?;
        for grid in &hosted {
            before.find_scope(grid.key())?.map_or(Ok(()), |into| refuse_other_host(grid, &into))?;
        }
        drop(before);
        for grid in [&from].into_iter().chain(&hosted) {
            let area = area.unwrap_or(Area::ALL);
            // A pull says at its end that the scope is whole.
            let is_part = area != Area::ALL || truth == Truth::Remote || backup.is_partial(grid)?;
            match self.counterpart(grid, area == Area::ALL, is_part)? {
                Some(into) => {
                    self.chunks(grid, &into, Shift::new(area, area.min())?, Some(truth))?;
                    // A pull says at its end what it has brought.
                    if truth == Truth::Backup {
                        self.know_as_source(grid, &into, area)?;
                    }
                }
                None => self.report.chunks += backup.heads(grid, area).count() as u64,
            }
        }
        let now = self.target.snapshot()?;
        let (into, is_partial) = (now.find_scope(scope_key)?, backup.is_partial(&from)?);
        if let Some(into) = &into {
            let newer = with_cargo(&now, records(&now, into, area));
            if is_partial {
                self.count_unknown_records(newer)?;
            } else {
                self.take_away_records(newer, truth)?;
            }
        }
        self.records(records(backup, &from, area), Ok)?;
        if let Some(into) = into.filter(|_| area.is_none()) {
            for grid in now.hosted_grids(&into)? {
                if hosted.iter().any(|kept| kept.key() == grid.key()) {
                    continue;
                }
                match self.is_own_past()? && !is_partial {
                    true => self.empty_newer_grid(&now, &grid)?,
                    false => {
                        self.drop_newer_grid(&grid, now.scope_info(&grid)?.chunks, is_partial)?
                    }
                }
            }
        }
        Ok(self.report)
    }

    /// What the source knows of a box, a partial target now knows too.
    fn know_as_source(&mut self, from: &Scope, into: &Scope, area: Area) -> Result<()> {
        let known = match self.source.is_partial(from)? {
            true => self.source.known_areas(from)?,
            false => vec![Area::ALL],
        };
        let mut within = known.into_iter().filter_map(|known| known.intersection(area));
        self.target.unrecorded_step(|tx| within.try_for_each(|area| tx.know_area(into, area)))
    }

    fn count_unknown_records(&mut self, found: impl Iterator<Item = Result<Record>>) -> Result<()> {
        for record in found {
            self.job.step("checking", 0, 0)?;
            self.report.kept_unknown += u64::from(self.source.record(&record?.key)?.is_none());
        }
        Ok(())
    }

    /// Deletes those of the target's records that the source does not have.
    pub(super) fn take_away_records(
        &mut self,
        found: impl Iterator<Item = Result<Record>>,
        truth: Truth,
    ) -> Result<()> {
        let (source, is_own_past) = (self.source, self.is_own_past()?);
        let to_replace = |record: Record| {
            let (old, carrier) = (source.record(&record.key)?, &record.place.carrier_key);
            // What a newer record carries must not be left without a place.
            let is_stranded = !carrier.is_empty() && source.record(carrier)?.is_none();
            let is_replaced = match &old {
                Some(old) => is_stranded || truth == Truth::Remote && old.place != record.place,
                None => true,
            };
            Ok(is_replaced.then_some(((record.key, old), 0)))
        };
        let replaced = found.filter_map(|record| record.and_then(to_replace).transpose());
        self.in_steps(replaced, |tx, (key, old), report| {
            report.records_replaced += 1;
            match old {
                Some(old) if is_own_past => tx.restore_record(&old),
                Some(old) => tx.overwrite_record(&old),
                None => tx.discard_record(&key),
            }
        })
    }

    /// Unlike a drop, this can be undone.
    fn empty_newer_grid(&mut self, now: &Snapshot, grid: &Scope) -> Result<()> {
        let cells = now.heads(grid, Area::ALL).map(|found| found.map(|(at, _)| (at, PAGE_BYTES)));
        self.in_steps(cells, |tx, at, report| {
            report.chunks_replaced += 1;
            tx.delete_chunk(grid, at).map(drop)
        })
    }

    fn drop_newer_grid(&mut self, grid: &Scope, chunks: u64, is_unknown: bool) -> Result<()> {
        if is_unknown {
            self.report.kept_unknown += chunks;
            return Ok(());
        }
        match self.target.unrecorded_step(|tx| tx.drop_scope(grid)) {
            // A dry run has left the records in it that a real one takes away first.
            Err(error) if error.kind() == ErrorKind::Conflict && self.target.is_dry() => {}
            // It still holds a record that the backup has in another scope.
            Err(error) if error.kind() == ErrorKind::Conflict => return Ok(()),
            outcome => outcome?,
        }
        self.report.chunks_replaced += chunks;
        self.report.dropped_grids.push(grid.key().into());
        Ok(())
    }
}

fn records(snapshot: &Snapshot, scope: &Scope, area: Option<Area>) -> Listing<Record> {
    match area {
        Some(area) => snapshot.records_in_area(scope, area),
        None => snapshot.records(scope),
    }
}

impl Snapshot {
    pub(super) fn name_as_source(&self) -> &'static str {
        if self.tables.is_save_point() { "the save point" } else { "the backup" }
    }
}
