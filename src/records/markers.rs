//! Forgetting the records and the scopes that were deleted long ago.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use crate::access::{Run, Transaction};
use crate::error::Result;
use crate::format::record::{RecordRow, is_marker, read_record};
use crate::format::{Key, Span, Table, key, meta};
use crate::job::Job;
use crate::model::Intent;
use crate::runtime::Core;
use crate::storage::Step;

const STEP_ROWS: usize = 2048;
const HOUR_MS: i64 = 3_600_000;
/// No save is later than this.
const MARKER_AGE_MS: i64 = 7 * 24 * HOUR_MS;
/// A pass reads every record's row, so it is rare, and spares a tool that has the store open briefly.
const PASS_INTERVAL_MS: i64 = 6 * HOUR_MS;
const FIRST_PASS_MS: i64 = HOUR_MS / 6;

/// When the janitor next looks for old markers.
pub(crate) struct MarkerPass(AtomicI64);

impl Default for MarkerPass {
    fn default() -> Self {
        Self(Self::UNPLANNED.into())
    }
}

impl MarkerPass {
    const UNPLANNED: i64 = i64::MAX;

    pub fn is_due(&self, now: i64) -> bool {
        let planned = self.0.load(Ordering::Relaxed);
        // The bound also takes care of a clock that was set back.
        let next = match planned {
            Self::UNPLANNED => now.saturating_add(FIRST_PASS_MS),
            _ if planned <= now => now.saturating_add(PASS_INTERVAL_MS),
            _ => planned.min(now.saturating_add(PASS_INTERVAL_MS)),
        };
        self.0.store(next, Ordering::Relaxed);
        planned <= now
    }
}

impl Core {
    pub(crate) fn age_markers(self: &Arc<Self>, job: &Job) -> Result<()> {
        self.purge_markers(self.now().saturating_sub(MARKER_AGE_MS), Run::Apply, job).map(drop)
    }

    pub fn purge_markers(self: &Arc<Self>, before: i64, run: Run, job: &Job) -> Result<u64> {
        let is_old_drop = |row: &[u8]| Ok(meta::read_time(row)? < before);
        self.purge_rows(Table::Meta, Span::prefix(meta::GONE), run, job, is_old_drop)?;
        let is_old_marker = |row: &[u8]| {
            Ok(is_marker(row)
                && matches!(read_record("", row)?, RecordRow::Deleted(marker) if marker.deleted_at < before))
        };
        self.purge_rows(Table::Records, Span::all(), run, job, is_old_marker)
    }

    /// It looks for the rows without the write lock, and then makes sure of each under it.
    fn purge_rows(
        self: &Arc<Self>,
        table: Table,
        span: Span,
        run: Run,
        job: &Job,
        is_old: impl Fn(&[u8]) -> Result<bool>,
    ) -> Result<u64> {
        let (mut from, mut purged) = (Some(Key::new()), 0);
        while let Some(start) = from.take() {
            self.engine.refuse_if_closing()?;
            job.step("purging delete markers", purged, 0)?;
            let (mut old, mut seen) = (Vec::new(), 0);
            self.snapshot()?.tables.scan_past_damage(
                table,
                &span.clone().from(&start),
                |key, row| {
                    // Damage is for the row's readers to report, and must not keep the other markers for ever.
                    let Ok(row) = row else { return Ok(Step::Next) };
                    old.extend(is_old(row).unwrap_or(false).then(|| Key::from(key)));
                    seen += 1;
                    from = (seen == STEP_ROWS).then(|| key::after(key));
                    Ok(if from.is_some() { Step::Stop } else { Step::Next })
                },
            )?;
            let purge = |tx: &mut Transaction<'_>| {
                let mut count = 0;
                for key in &old {
                    if tx.snapshot.tables.get(table, key, &is_old)? == Some(true) {
                        tx.delete(table, key.clone());
                        count += 1;
                    }
                }
                Ok(count)
            };
            if !old.is_empty() {
                purged += self.run(run, &Intent::imported(), purge)?;
            }
        }
        Ok(purged)
    }
}
