//! Keeping the journal small: the settings of retention, and the purge that strips values.

use std::fmt::Debug;
use std::sync::Arc;

use super::filter::HistoryFilter;
use super::search::Search;
use crate::access::transaction::STEP_ROWS;
use crate::access::{Run, Snapshot, Transaction};
use crate::error::{Error, Result};
use crate::format::journal::RowWriter;
use crate::format::{Table, key, meta};
use crate::job::Job;
use crate::limits::check_limit;
use crate::model::{CommitHeader, Intent, Retention};
use crate::runtime::Core;
use crate::storage::Step;

/// What a purge removed, or in a dry run would remove.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Purged {
    /// The commits that lost their values.
    pub commits: u64,
    /// The bytes of those values.
    pub bytes: u64,
}

impl Snapshot {
    /// How much of the journal is kept.
    pub fn retention(&self) -> Result<Retention> {
        Ok(self.journal_state()?.retention)
    }

    /// The size of the journal, as retention counts it.
    pub fn journal_bytes(&self) -> Result<u64> {
        Ok(self.journal_state()?.bytes)
    }
}

impl Transaction<'_> {
    /// Sets how much of the journal is kept. The setting is stored, and applied in the background.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let mut retention = Retention::default();
    /// retention.max_age = Some(std::time::Duration::from_secs(30 * 24 * 3600));
    /// store.write(|tx| tx.set_retention(retention))?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn set_retention(&mut self, retention: Retention) -> Result<()> {
        if retention.max_age.is_some_and(|age| i64::try_from(age.as_millis()).is_err()) {
            return self
                .attempt(|_| Err(Error::invalid("that age is too long to store; use None")));
        }
        self.journal_state.retention = retention;
        Ok(())
    }

    /// Keeps the commits from `revision` on from retention, for an undo stack or a slow reader of
    /// the feed, until the pin of this name is moved, or removed with `None`. Pins are stored.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let oldest_undoable = store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 1))?.revision();
    /// store.write(|tx| tx.pin_history("editor", Some(oldest_undoable)))?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn pin_history(&mut self, name: &str, revision: Option<u64>) -> Result<()> {
        self.attempt(|tx| {
            check_limit!(MAX_KEY_BYTES, "the pin's name", name.len())?;
            let key = key::join(&[meta::PIN, name.as_bytes()]);
            match revision {
                Some(revision) => tx.put(Table::Meta, key, |out| _ = out.number(revision)),
                None => tx.delete(Table::Meta, key),
            }
            Ok(())
        })
    }

    fn strip_values(&mut self, revisions: &[u64]) -> Result<Purged> {
        let (past, mut purged) = (self.snapshot(), Purged::default());
        for &revision in revisions {
            past.scan_journal(key::journal(revision, 0), revision, |mut row| {
                let header =
                    (row.number == 0).then(|| CommitHeader { purged: true, ..row.header.clone() });
                purged.commits += u64::from(header.is_some() && !row.header.purged);
                let mut stripped = RowWriter::new(header.as_ref());
                for entry in &mut row.entries {
                    entry.strip_values();
                    stripped.push(entry);
                }
                let stripped = stripped.finish();
                purged.bytes += row.bytes.len().saturating_sub(stripped.len()) as u64;
                self.snapshot.tables.staged().put(Table::Journal, row.key, &stripped);
                Ok(Step::Next)
            })?;
        }
        self.journal_state.bytes = self.journal_state.bytes.saturating_sub(purged.bytes);
        Ok(purged)
    }
}

impl Core {
    pub fn purge(self: &Arc<Self>, filter: &HistoryFilter, run: Run, job: &Job) -> Result<Purged> {
        if filter.scope.is_some() || filter.types.is_some() {
            return Err(Error::invalid(
                "history is purged by age, cause and actor, not by place or type",
            ));
        }
        let (mut total, mut highest) = (Purged::default(), self.snapshot()?.revision());
        loop {
            job.step("purging history", total.commits, 0)?;
            // A fresh snapshot for each step lets the file reuse what the steps before it freed.
            let snapshot = self.snapshot()?;
            let (mut search, mut revisions) =
                (Search::new(&snapshot, filter, highest)?, Vec::new());
            while revisions.len() < STEP_ROWS / 4
                && let Some((revision, header)) = search.next(&snapshot)?
            {
                revisions.extend((!header.purged).then_some(revision));
            }
            let Some(oldest) = revisions.last() else { return Ok(total) };
            highest = oldest - 1;
            let step = self.run(run, &Intent::imported(), |tx| tx.strip_values(&revisions))?;
            total =
                Purged { commits: total.commits + step.commits, bytes: total.bytes + step.bytes };
        }
    }
}
