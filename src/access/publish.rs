//! The end of a transaction: its changes become one value, which is made visible and handed on.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::receipt::Commit;
use super::transaction::Transaction;
use crate::commit::changes::{Changes, News};
use crate::commit::encoding::BATCH_PAGES;
use crate::error::Result;
use crate::format::pyramid::Stage;
use crate::format::{Flag, Table, meta};
use crate::model::Origin;
use crate::runtime::cache::Update;
use crate::runtime::{Core, Scope};
use crate::storage::{Traffic, Unwritten};

/// Less work than writing this many rows is done at once, since waking a worker takes as long.
const ROWS_WORTH_A_WORKER: usize = 64;

impl Transaction<'_> {
    /// Ends a transaction from [`Store::begin`](crate::Store::begin). The commit is visible when this
    /// returns, and is saved in the background.
    ///
    /// # Errors
    /// That of an earlier write which failed half done; `OverLimit`; `Closed`. Nothing has changed then.
    pub fn commit(self) -> Result<Commit> {
        self.commit_with(())
    }

    pub(crate) fn commit_with<T>(mut self, value: T) -> Result<Commit<T>> {
        let core = self.snapshot.core.clone();
        core.engine.process().refuse_child()?;
        let changes = self.finish()?;
        let is_changed = changes.is_some();
        if let Some(changes) = changes {
            self.publish(&core, changes)?;
        }
        let revision = self.snapshot.revision() + u64::from(is_changed);
        let mut commit = Commit::new(core, revision, is_changed, value);
        commit.skipped = std::mem::take(&mut self.skipped).into_iter().collect();
        Ok(commit)
    }

    /// Does all that can still fail. `None` if nothing has changed.
    pub(crate) fn finish(&mut self) -> Result<Option<Changes>> {
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        self.note_chunks()?;
        self.fold_large_chunks()?;
        // Freeing on a worker what this thread has allocated would make both wait for the allocator.
        self.drafts.values_mut().for_each(|draft| _ = draft.set_before(None));
        let has_stale_drafts = !self.stale_drafts.is_empty();
        // Their rows can wait, unless the transaction is so large that all must be counted.
        if !self.has_parked {
            self.stale_drafts.clear();
        }
        self.flush();
        self.size().check_bytes()?;
        for (&number, grid) in &self.grids {
            let both = grid.as_ref().zip(self.ledger.grids.get(&number));
            if both.is_some_and(|(now, before)| !now.knows_as_much_as(before)) {
                self.news.push(((number, [0; 3]), News::Known));
            }
        }
        let mut changes = Changes {
            revision: self.revision(),
            pyramids: self.outdated_pyramids()?,
            drafts: std::mem::take(&mut self.drafts),
            is_recorded: self.header.recorded && self.journal.has_authored(),
            actor: self.header.actor,
            journal: std::mem::take(&mut self.journal).finish(),
            other_news: std::mem::take(&mut self.news),
            leaves_waste: false,
        };
        self.count_in_journal(&changes);
        let state = &self.journal_state;
        changes.leaves_waste = self.grids.values().any(Option::is_none)
            || state.retention != self.ledger.journal.retention
            || state.retention.max_bytes.is_some_and(|max| state.bytes > max);
        Ok((has_stale_drafts || self.snapshot.tables.has_staged()).then_some(changes))
    }

    /// The grids in which types were written, and that have a pyramid to keep up. In order.
    fn outdated_pyramids(&self) -> Result<Vec<u32>> {
        if !self.has_flag(Flag::Pyramid) {
            return Ok(Vec::new());
        }
        let painted = self.drafts.iter().filter(|(_, draft)| draft.changed.types);
        let mut outdated = Vec::new();
        for grid in BTreeSet::from_iter(painted.map(|(&(grid, _), _)| grid)) {
            let plan = self.snapshot.pyramid_plan(grid)?;
            outdated.extend(plan.filter(|plan| plan.stage != Stage::Clearing).map(|_| grid));
        }
        Ok(outdated)
    }

    fn count_in_journal(&mut self, changes: &Changes) {
        let (state, header) = (&mut self.journal_state, &self.header);
        if !changes.journal.is_empty() {
            state.bytes += changes.journal_bytes();
            state.latest_time = Some(header.latest_time);
            state.setback = state.setback.max(header.latest_time.abs_diff(header.time));
        }
        if *state != self.ledger.journal {
            let row = self.row.only(|out| meta::write_journal_state(out, state));
            self.snapshot.tables.staged().put(Table::Meta, meta::JOURNAL, row);
        }
    }

    fn publish(&mut self, core: &Core, changes: Changes) -> Result<()> {
        let changes = Arc::new(changes);
        let mut layer = std::mem::take(self.snapshot.tables.staged());
        let work = changes.work();
        let is_late = work.rows + layer.unsorted_rows() >= ROWS_WORTH_A_WORKER;
        let rows = if is_late {
            layer.into_late_stack(changes.clone(), work.estimate)
        } else {
            changes.write(&mut |table, key, value| layer.set(table, key, value));
            layer.into_stack()
        };
        let traffic = match self.intent.origin {
            _ if self.has_loaded => Traffic::Load,
            Origin::Imported if self.intent.is_job => Traffic::Bulk,
            Origin::Generated => Traffic::Bulk,
            _ => Traffic::Live,
        };
        let keep = !self.intent.is_job && self.intent.origin != Origin::Imported;
        let updates = changes.chunks().map(|(address, draft)| Update {
            address,
            chunk: draft.parked.is_none().then(|| draft.now.clone()),
            keep,
        });
        let mut evicted = Vec::new();
        core.engine.commit(&rows, traffic, self.intent.is_job, self.header.time, |show_rows| {
            evicted = core.cache.commit(updates, changes.revision, || {
                self.tell_handles(core);
                show_rows();
            });
        })?;
        // A worker is idle while the commit is synced. Over small pieces it would only contend for the allocator.
        let has_many_pages = work.new_pages >= BATCH_PAGES;
        let replaced = has_many_pages.then_some(evicted);
        self.update_ledger();
        core.tell_listeners(&changes);
        if is_late {
            let make_rows = move || {
                rows.make_runs();
                drop((changes, replaced));
            };
            match has_many_pages {
                true => core.workers.offer_piece(make_rows),
                false => core.workers.offer(make_rows),
            }
        }
        Ok(())
    }

    /// A scope's handles know whether it is dropped and whether it has a generator.
    fn tell_handles(&self, core: &Core) {
        for (&number, grid) in &self.grids {
            let had_generator = self.ledger.grids.get(&number).map(|grid| grid.has_generator);
            let has_generator = grid.as_ref().map(|grid| grid.has_generator);
            let is_news = grid.is_none() || has_generator != had_generator;
            match (is_news.then(|| core.scopes.find(number)).flatten(), has_generator) {
                (Some(scope), Some(has_generator)) => scope.note_generator(has_generator),
                (Some(scope), None) => scope.mark_dropped(self.revision()),
                (None, _) => {}
            }
        }
    }

    fn update_ledger(&mut self) {
        self.created.clear();
        self.ledger.journal = self.journal_state.clone();
        if let Some(format) = self.format.take() {
            self.ledger.format = format;
        }
        if self.grids.values().any(Option::is_none) {
            let is_dropped = |scope: &Scope| matches!(self.grids.get(&scope.number()), Some(None));
            self.ledger.scopes.retain(|_, scope| !is_dropped(scope));
        }
        for (number, grid) in self.grids.drain() {
            match grid {
                Some(grid) => self.ledger.grids.insert(number, grid),
                None => self.ledger.grids.remove(&number),
            };
        }
    }
}
