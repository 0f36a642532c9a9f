//! A rollback or an undo that is too large for one transaction.
//!
//! Each step also stores how far the work has come, so the same request takes up where a crash or a
//! cancelled job left off.

use std::ops::Range;
use std::sync::Arc;

use super::Revert;
use super::agenda::{Agenda, Item};
use super::bookmark::Bookmarks;
use super::report::Reversal;
use super::survey::Holders;
use crate::access::Run;
use crate::error::Result;
use crate::job::Job;
use crate::model::Intent;
use crate::runtime::Core;

const STEP_ITEMS: usize = 256;
const STEP_BYTES: usize = 1 << 20;

pub(super) struct Steps<'a> {
    core: &'a Arc<Core>,
    agenda: &'a Agenda,
    intent: &'a Intent,
    job: &'a Job,
    batches: Vec<Range<usize>>,
    bookmarks: Bookmarks,
}

fn by_thing(items: &[Item]) -> impl Iterator<Item = &[Item]> {
    items.chunk_by(|a, b| a.thing == b.thing)
}

impl<'a> Steps<'a> {
    pub fn new(
        core: &'a Arc<Core>,
        agenda: &'a mut Agenda,
        holders: Holders,
        request: &'a Revert,
        job: &'a Job,
        bookmarks: Bookmarks,
    ) -> Self {
        // The first format put every record back by itself.
        if let Some(bookmark) = bookmarks.of_first_format {
            agenda.group_by_thing();
            agenda.items = by_thing(&agenda.items)
                .filter(|items| !bookmark.covers(items))
                .flatten()
                .copied()
                .collect();
        }
        holders.join(&mut agenda.items);
        agenda.group_by_thing();
        let most = request.step_items.unwrap_or(STEP_ITEMS);
        let (mut batches, mut start, mut bytes) = (Vec::<Range<usize>>::new(), 0, 0);
        for of_thing in by_thing(&agenda.items) {
            let end = start + of_thing.len();
            if !bookmarks.own.covers(of_thing) {
                match batches.last_mut() {
                    Some(batch)
                        if batch.end == start && batch.len() < most && bytes < STEP_BYTES =>
                    {
                        batch.end = end
                    }
                    _ => {
                        batches.push(start..end);
                        bytes = 0;
                    }
                }
                bytes += of_thing.iter().map(|item| item.value_bytes as usize).sum::<usize>();
            }
            start = end;
        }
        Self { core, agenda, intent: &request.intent, job, batches, bookmarks }
    }

    pub fn take(&mut self, run: Run) -> Result<Reversal> {
        let (agenda, mut report) = (self.agenda, self.agenda.blank_report.clone());
        let stage = if run == Run::Dry { "looking for conflicts" } else { "reverting" };
        for (number, range) in self.batches.iter().enumerate() {
            self.job.step(stage, range.start as u64, agenda.items.len() as u64)?;
            let items = &agenda.items[range.clone()];
            let is_whole = items.len() == agenda.items.len();
            if run == Run::Dry {
                self.core.rehearse(self.intent, |tx| {
                    tx.revert_items(agenda, items, &mut report, is_whole)
                })?;
                continue;
            }
            let commit = self.core.write(self.intent, |tx| {
                let (bookmark, reverted) = (&mut self.bookmarks.own, report.reverted);
                tx.revert_items(agenda, items, &mut report, is_whole)?;
                bookmark.last_done = bookmark.last_done.max(items[items.len() - 1].thing);
                if report.reverted > reverted {
                    bookmark.last_step = tx.revision();
                }
                match number + 1 < self.batches.len() {
                    true => bookmark.save(tx),
                    false => self.bookmarks.finish(tx),
                }
                self.bookmarks.remove_outdated(tx);
                Ok(())
            })?;
            report.revisions.push(commit.revision());
            report.commit = Some(commit);
        }
        if run == Run::Apply && self.batches.is_empty() && self.bookmarks.is_resumed {
            self.core.write(self.intent, |tx| {
                self.bookmarks.finish(tx);
                Ok(())
            })?;
        }
        Ok(report)
    }
}
