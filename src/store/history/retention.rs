//! Keeping the journal small: retention removes old commits, and a purge strips values.

use super::journal::row_cost;
use super::search::Search;
use crate::error::{Error, Result};
use crate::format::journal::{RowWriter, index_keys};
use crate::format::{Span, Table, key, meta};
use crate::job::Job;
use crate::limits::check_limit;
use crate::model::{CommitHeader, Intent, Retention};
use crate::storage::Step;
use crate::store::{HistoryFilter, Run, Snapshot, Store, Transaction};

/// One step of background work holds the write lock for about this many rows.
pub(crate) const STEP_ROWS: usize = 1024;
/// Bounds the search past wrong dates, which would else read the whole journal if the clock is behind.
const MAX_MISDATED_ROWS: usize = 1 << 17;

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

    /// The first commit from this one on that is not dated in the future, and its time. A commit is at
    /// least as old as any later one, whatever a wrong clock said then.
    fn next_believable_time(&self, revision: u64, time: i64, now: i64) -> Result<(u64, i64)> {
        let (mut found, mut rows_left) = ((revision, time), MAX_MISDATED_ROWS);
        if time > now {
            self.scan_journal(key::journal(revision, 0), u64::MAX, |row| {
                (found, rows_left) = ((row.revision, row.header.time), rows_left - 1);
                Ok(if found.1 > now && rows_left > 0 { Step::Next } else { Step::Stop })
            })?;
        }
        Ok(found)
    }

    /// The oldest revision that a pin keeps.
    fn oldest_pin(&self) -> Result<u64> {
        let mut oldest = u64::MAX;
        self.view.scan(Table::Meta, &Span::prefix(meta::PIN), |_, row| {
            oldest = oldest.min(meta::read_number(row)?);
            Ok(Step::Next)
        })?;
        Ok(oldest)
    }
}

impl Transaction<'_> {
    /// Sets how much of the journal is kept. The setting is stored, and applied in the background.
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

    /// Removes some of the oldest commits that retention does not keep. Returns whether it did.
    pub(crate) fn trim_journal(&mut self) -> Result<bool> {
        let (past, state) = (self.snapshot(), &mut self.journal_state);
        let Retention { max_age, max_bytes } = state.retention;
        let oldest_time = max_age.map(|age| {
            self.header.time.saturating_sub(age.as_millis().try_into().unwrap_or(i64::MAX))
        });
        // Going a little below the bound saves a step after every commit.
        let target_bytes = max_bytes.filter(|&max| state.bytes > max).map(|max| max - max / 64);
        if oldest_time.is_none() && target_bytes.is_none() {
            return Ok(false);
        }
        let (rows, now, mut removed, mut dated) =
            (self.snapshot.view.staged(), self.header.time, 0, (0, 0));
        past.scan_journal(
            key::journal(state.floor + 1, 0),
            past.oldest_pin()?.saturating_sub(1),
            |row| {
                if oldest_time.is_some() && row.revision > dated.0 {
                    dated = past.next_believable_time(row.revision, row.header.time, now)?;
                }
                let is_due = oldest_time.is_some_and(|oldest| dated.1 < oldest)
                    || target_bytes.is_some_and(|target| state.bytes > target);
                if row.number == 0 && (!is_due || removed >= STEP_ROWS) {
                    return Ok(Step::Stop);
                }
                let index_rows = index_keys(row.revision, row.number, row.header, &row.entries)
                    .map(|(table, key)| (table, key, &[][..]));
                for (table, key, value) in
                    index_rows.chain([(Table::Journal, row.key.into(), row.bytes)])
                {
                    state.bytes = state.bytes.saturating_sub(row_cost(&key, value));
                    rows.delete(table, key);
                    removed += 1;
                }
                state.floor = row.revision;
                state.floor_time =
                    state.floor_time.max(row.header.recorded.then_some(row.header.time));
                Ok(Step::Next)
            },
        )?;
        Ok(removed > 0)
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
                self.snapshot.view.staged().put(Table::Journal, row.key.into(), &stripped);
                Ok(Step::Next)
            })?;
        }
        self.journal_state.bytes = self.journal_state.bytes.saturating_sub(purged.bytes);
        Ok(purged)
    }
}

impl Store {
    /// Removes the recorded values of the commits that match by actor, cause and time, in small
    /// steps. No voxel changes, and the change feed still names what those commits touched.
    ///
    /// # Errors
    /// `InvalidInput` if the filter names a place, since a commit is purged whole. `Cancelled`,
    /// and those of [`write`](Self::write).
    pub fn purge(&self, filter: &HistoryFilter, run: Run, job: &Job) -> Result<Purged> {
        if filter.scope.is_some() {
            return Err(Error::invalid("history is purged by age, cause and actor, not by place"));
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
            let step = self.core.run(run, &Intent::imported(), |tx| tx.strip_values(&revisions))?;
            total =
                Purged { commits: total.commits + step.commits, bytes: total.bytes + step.bytes };
        }
    }
}
