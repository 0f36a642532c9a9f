//! Writing what was fetched into the store, and noting which push the store has now.

use super::agreement::Agreement;
use super::arrival::{Arrival, Extent};
use super::changed::Fate;
use super::outdated::Outdated;
use crate::error::Result;
use crate::maintenance::{Shift, Target, Transfer, Transferred, Truth};
use crate::{Area, Job, Scope, Snapshot, Transaction};

impl Arrival<'_> {
    pub fn enter(&self, target: &mut Target<'_, '_>, job: &Job) -> Result<Transferred> {
        let (fetched, before) = (self.staging.store.snapshot()?, target.snapshot()?);
        let (scope_key, mut first_revision) = (&*self.pushes.scope_key, 0);
        target.step(|tx| self.begin(tx, &fetched).map(|()| first_revision = tx.revision()))?;
        let mut transfer = Transfer::to(&fetched, target.reborrow(), job);
        let mut written = match self.extent {
            Extent::All => transfer.restore(scope_key, None, Truth::Remote)?,
            Extent::Changes => self.enter_changes(transfer)?,
            Extent::Box(area) => {
                if let Some(from) = fetched.find_scope(scope_key)?.filter(|_| self.is_redefined) {
                    transfer.counterpart(&from, true, true)?;
                }
                transfer.restore(scope_key, Some(area), Truth::Remote)?
            }
        };
        target.step(|tx| self.end(tx, [&before, &fetched], first_revision))?;
        written.files = self.files.count();
        written.files_replaced = self.files.count_replaced();
        written.private_files_left = self.private_files_left;
        Ok(written)
    }

    fn is_same_push(&self) -> bool {
        self.local.news(&self.pushes.chain).is_some_and(<[_]>::is_empty)
    }

    /// Whether the store has all of the latest push, but for its own changes.
    fn is_current(&self) -> bool {
        self.local.is_whole && self.is_same_push()
    }

    fn begin(&self, tx: &mut Transaction<'_>, fetched: &Snapshot) -> Result<()> {
        for (name, guards) in fetched.format_flags()? {
            if let Some(name) = name.strip_prefix("host:") {
                tx.set_host_flag(name, guards)?;
            }
        }
        // If a pull in steps is broken off, the scope must not pass for one that was pulled, or is whole.
        if let Some(scope) = &self.local.scope {
            Agreement::forget(tx, scope);
            if !self.is_current() {
                tx.set_partial(scope, true)?;
            }
        }
        Ok(())
    }

    fn enter_changes(&self, mut transfer: Transfer<'_, '_>) -> Result<Transferred> {
        let (fetched, touched) = (transfer.source, &self.staging.touched);
        let from = self.staging.store.scope(&self.pushes.scope_key)?;
        for grid in fetched.with_hosted_grids(&from)? {
            let cells = touched.cells.get(grid.key());
            if cells.is_none() && !touched.has_definitions {
                continue;
            }
            let Some(into) = transfer.counterpart(&grid, true, false)? else { continue };
            if touched.has_definitions {
                transfer.target.step(|tx| take_palette(tx, fetched, &grid, &into))?;
            }
            let deleted = cells.into_iter().flatten().filter(|(_, was_deleted)| **was_deleted);
            transfer.in_steps(deleted.map(|(&at, _)| Ok((at, 0))), |tx, at, report| {
                if !fetched.head(&grid, at)?.is_some_and(|head| head.has_content()) {
                    report.chunks_replaced += u64::from(tx.delete_chunk(&into, at)?);
                }
                Ok(())
            })?;
            transfer.chunks(
                &grid,
                &into,
                Shift::new(Area::ALL, Area::ALL.min())?,
                Some(Truth::RemoteChanges),
            )?;
        }
        // One that changes its carrier is taken out first, so that no order of the others meets a cycle.
        transfer.in_steps(touched.records.iter().map(|key| Ok((key, 0))), |tx, key, report| {
            let Some(old) = tx.record(key)?.filter(|old| old.place.saved().scope_key == from.key())
            else {
                return Ok(());
            };
            if fetched.record(key)?.is_none_or(|new| new.place.carrier_key != old.place.carrier_key)
            {
                report.records_replaced += 1;
                tx.discard_record(key)?;
            }
            Ok(())
        })?;
        transfer.records(fetched.records(&from), Ok)?;
        Ok(transfer.report)
    }

    fn end(
        &self,
        tx: &mut Transaction<'_>,
        [before, fetched]: [&Snapshot; 2],
        first_revision: u64,
    ) -> Result<()> {
        let scope = tx.scope(&self.pushes.scope_key)?;
        tx.change_files(&scope, &self.files, &self.staged_files)?;
        let (now, mut outdated) = (tx.snapshot(), Outdated::default());
        if let Extent::Box(area) = self.extent {
            tx.set_partial(&scope, !self.is_current())?;
            // A later push may have filled the cells that were empty in the earlier boxes.
            let earlier = before.known_areas(&scope)?.into_iter().filter(|_| self.is_same_push());
            earlier.chain([area]).try_for_each(|known| tx.know_area(&scope, known))?;
            outdated = self.outdated(before)?;
            outdated.remove(scope.key(), area);
        } else {
            now.with_hosted_grids(&scope)?
                .iter()
                .try_for_each(|grid| tx.set_partial(grid, false))?;
        }

        // Later pushes add to this one only if a type's number means the same on both sides.
        if let Some(theirs) = fetched.find_scope(scope.key())? {
            let ours = now.palette(&scope)?;
            if fetched.palette(&theirs)?.iter().any(|(number, info)| ours.get(number) != Some(info))
            {
                return Ok(());
            }
        }
        let (mut cursor, mut pulls) =
            (now.feed_cursor_after(tx.revision()).to_string(), Vec::new());
        if self.extent != Extent::All && self.local.has_changes {
            let Some(earlier) = self.local.agreed.clone() else { return Ok(()) };
            (cursor, pulls) = (earlier.cursor, earlier.pulls);
            pulls.push((first_revision, tx.revision()));
        }
        let manifest = self.pushes.latest()?.digest.clone();
        Agreement { manifest, cursor, pulls, outdated }.note(tx, &scope)
    }

    /// The cells that the store knew, and that the pushes since have changed.
    fn outdated(&self, before: &Snapshot) -> Result<Outdated> {
        let Some(scope) = self.local.scope.as_ref().filter(|_| self.local.agreed.is_some()) else {
            return Ok(Outdated::default());
        };
        let (mut outdated, grids) =
            (Agreement::outdated(before, scope)?, before.with_hosted_grids(scope)?);
        if self.local.news(&self.pushes.chain).is_some() {
            for grid in &grids {
                for &at in self
                    .staging
                    .touched
                    .cells
                    .get(grid.key())
                    .into_iter()
                    .flat_map(|cells| cells.keys())
                {
                    if !before.is_unknown(grid, at)? {
                        outdated.add(grid.key(), at);
                    }
                }
            }
            return Ok(outdated);
        }
        // A whole push does not say what it changed. The edits that were made before it stand.
        let earlier = outdated.clone();
        outdated.add_all();
        for grid in &grids {
            for (at, fate) in self.local.changed.iter().flat_map(|changed| changed.chunks_of(grid))
            {
                if fate != Fate::Rederived && !earlier.has(grid.key(), at) {
                    outdated.remove(grid.key(), Area::new(at, at));
                }
            }
        }
        Ok(outdated)
    }
}

/// The store had the palette of the push before, so the numbers mean the same.
fn take_palette(
    tx: &mut Transaction<'_>,
    fetched: &Snapshot,
    from: &Scope,
    into: &Scope,
) -> Result<()> {
    let (theirs, ours) = (fetched.palette(from)?, tx.snapshot().palette(into)?);
    let mut differing =
        theirs.keys().chain(ours.keys()).filter(|number| theirs.get(number) != ours.get(number));
    differing.try_for_each(|number| tx.set_type(into, *number, theirs.get(number)))
}
