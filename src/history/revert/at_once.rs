//! A rollback or an undo as one commit, which the game hardly has to wait for.
//!
//! Its chunks are rehearsed beside the game's commits, a few at a time. The transaction then adopts the
//! results, and works out again only those whose chunks have been written since.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::agenda::{Agenda, Item};
use super::bookmark::Bookmarks;
use super::report::{MAX_LISTED_CONFLICTS, Reversal};
use super::request::Revert;
use crate::access::Run;
use crate::access::Transaction;
use crate::access::size::Size;
use crate::chunks::adopting::Rehearsed;
use crate::commit::changes::{Address, Changes};
use crate::error::Result;
use crate::job::Job;
use crate::limits::MAX_TRANSACTION_MEMORY_BYTES;
use crate::runtime::Core;
use crate::runtime::core::Listener;

/// A batch takes whole chunks until it has this many entries.
const BATCH_ITEMS: usize = 16;
/// How often the batches that the game has outdated are rehearsed again, before the rest is done in
/// the transaction.
const CATCH_UPS: usize = 4;
/// More records and settings than this are rehearsed too, so that the transaction finds them in memory.
const QUICK_OTHERS: usize = 64;

pub(super) struct AtOnce<'a> {
    core: &'a Arc<Core>,
    agenda: &'a Agenda,
    request: &'a Revert,
    job: &'a Job,
    /// Records and settings, newest first.
    others: &'a [Item],
    /// By chunk, and then newest first.
    of_chunks: &'a [Item],
    batches: Vec<Batch<'a>>,
    watch: Arc<Watch>,
    listed_conflicts: usize,
}

struct Batch<'a> {
    items: &'a [Item],
    report: Reversal,
    rehearsed: Option<Box<Rehearsed>>,
}

/// Finds out which batches the game's commits make outdated.
#[derive(Default)]
struct Watch(Mutex<Watched>);

#[derive(Default)]
struct Watched {
    batch_of: HashMap<Address, usize>,
    outdated: BTreeSet<usize>,
}

impl Listener for Watch {
    fn committed(self: Arc<Self>, changes: &Changes) {
        let Watched { batch_of, outdated } = &mut *self.0.lock();
        outdated.extend(changes.chunks().filter_map(|(address, _)| batch_of.get(&address)));
    }
}

impl<'a> AtOnce<'a> {
    pub fn new(
        core: &'a Arc<Core>,
        agenda: &'a mut Agenda,
        request: &'a Revert,
        job: &'a Job,
    ) -> Self {
        agenda.items.sort_by_key(|item| item.thing.is_chunk().then_some(item.thing));
        let first_chunk = agenda.items.partition_point(|item| !item.thing.is_chunk());
        let (others, of_chunks) = agenda.items.split_at(first_chunk);
        let watch = core.listen(Watch::default());
        Self {
            core,
            agenda,
            request,
            job,
            others,
            of_chunks,
            batches: Vec::new(),
            watch,
            listed_conflicts: 0,
        }
    }

    /// `OverLimit` if it does not fit a transaction.
    pub fn take(mut self, bookmarks: &Bookmarks, run: Run) -> Result<Reversal> {
        // Until it is known to fit, it holds little: the steps that may follow need none of it.
        let allowance = if run == Run::Dry { 0 } else { self.core.options.job_bytes() };
        let mut size = self.rehearse_chunks(allowance)?;
        if run == Run::Dry || self.others.len() > QUICK_OTHERS {
            let mut report = self.agenda.blank_report.clone();
            size += self.core.rehearse(&self.request.intent, |tx| {
                tx.revert_items(self.agenda, self.others, &mut report, true).map(|()| tx.size())
            })?;
            size.check()?;
            if run == Run::Dry {
                return self.judge(report, run);
            }
        }
        self.rehearse_the_rest()?;
        let commit = self.core.write(&self.request.intent, |tx| {
            bookmarks.remove_outdated(tx);
            self.write(tx)
        })?;
        let (commit, mut report) = commit.split();
        if commit.changed() {
            report.revisions = vec![commit.revision()];
            report.commit = Some(commit);
        }
        Ok(report)
    }

    /// Keeps the results until they take `allowance` bytes, and returns the size of them all.
    fn rehearse_chunks(&mut self, allowance: usize) -> Result<Size> {
        let (mut rest, mut size, mut kept_bytes) = (self.of_chunks, Size::default(), 0);
        while !rest.is_empty() {
            let last = rest[rest.len().min(BATCH_ITEMS) - 1].thing;
            let items;
            (items, rest) = rest.split_at(rest.partition_point(|item| item.thing <= last));
            self.batches.push(Batch { items, report: Reversal::default(), rehearsed: None });
            let number = self.batches.len() - 1;
            self.step(self.of_chunks.len() - rest.len())?;
            size += self.rehearse(number, kept_bytes < allowance)?;
            size.check()?;
            kept_bytes += self.kept_bytes(number);
        }
        Ok(size)
    }

    /// Those that were not kept, and those that are outdated.
    fn rehearse_the_rest(&mut self) -> Result<()> {
        let mut kept_bytes = 0;
        for number in 0..self.batches.len() {
            if self.batches[number].rehearsed.is_none()
                && kept_bytes < MAX_TRANSACTION_MEMORY_BYTES / 2
            {
                self.step(self.of_chunks.len())?;
                self.rehearse(number, true)?;
            }
            kept_bytes += self.kept_bytes(number);
        }
        for _ in 0..CATCH_UPS {
            let outdated = self.watch.0.lock().outdated.clone();
            for number in outdated {
                self.step(self.of_chunks.len())?;
                self.rehearse(number, true)?;
            }
        }
        Ok(())
    }

    fn step(&self, done: usize) -> Result<()> {
        self.job.step("rehearsing", done as u64, self.of_chunks.len() as u64)
    }

    fn kept_bytes(&self, number: usize) -> usize {
        self.batches[number].rehearsed.as_ref().map_or(0, |rehearsed| rehearsed.memory_bytes)
    }

    fn rehearse(&mut self, number: usize, keeps_result: bool) -> Result<Size> {
        let batch = &mut self.batches[number];
        if keeps_result {
            // Before the snapshot is taken, so that no commit can fall between the two.
            let mut watched = self.watch.0.lock();
            let addresses = batch.items.iter().filter_map(|item| item.thing.address());
            watched.batch_of.extend(addresses.map(|address| (address, number)));
            watched.outdated.remove(&number);
        }
        self.listed_conflicts -= batch.report.conflicts.len();
        batch.report = Reversal::default();
        let (size, rehearsed) = self.core.rehearse(&self.request.intent, |tx| {
            tx.revert_items(self.agenda, batch.items, &mut batch.report, false)?;
            tx.end_rehearsal()
        })?;
        batch.rehearsed = rehearsed.filter(|_| keeps_result).map(Box::new);
        batch.report.conflicts.truncate(MAX_LISTED_CONFLICTS - self.listed_conflicts);
        batch.report.conflicts.shrink_to_fit();
        self.listed_conflicts += batch.report.conflicts.len();
        Ok(size)
    }

    fn write(&mut self, tx: &mut Transaction<'_>) -> Result<Reversal> {
        let Watched { outdated, .. } = std::mem::take(&mut *self.watch.0.lock());
        let mut report = self.agenda.blank_report.clone();
        for (number, batch) in self.batches.iter_mut().enumerate() {
            match batch.rehearsed.take().filter(|_| !outdated.contains(&number)) {
                Some(rehearsed) if tx.can_adopt(&rehearsed)? => tx.adopt(*rehearsed)?,
                _ => {
                    batch.report = Reversal::default();
                    tx.revert_items(self.agenda, batch.items, &mut report, false)?;
                }
            }
        }

        tx.revert_items(self.agenda, self.others, &mut report, true)?;
        self.judge(report, Run::Apply)
    }

    /// Adds the chunks to the report on the other things.
    fn judge(&self, mut report: Reversal, run: Run) -> Result<Reversal> {
        self.batches.iter().for_each(|batch| report.add(&batch.report));
        report.conflicts.sort_by_key(|conflict| Reverse(conflict.revision()));
        self.request.judge(report, run)
    }
}
