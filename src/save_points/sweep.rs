//! Frees the rows that only dropped save points needed, a step at a time.

use std::sync::Arc;

use super::reads::Needs;
use crate::access::Snapshot;
use crate::access::transaction::STEP_ROWS;
use crate::error::Result;
use crate::format::save_point::{KeptKey, SWEEP, Sweep};
use crate::format::{Key, Span, Table, key};
use crate::job::Job;
use crate::model::Intent;
use crate::runtime::Core;
use crate::storage::Step;

/// A step that finds little to free ends after so many rows, so that its snapshot does not grow old.
const MAX_STEP_READS: usize = 64 * STEP_ROWS;

impl Snapshot {
    pub(crate) fn save_point_sweep(&self) -> Result<Option<Sweep>> {
        self.tables.get(Table::Kept, SWEEP, Sweep::read)
    }

    /// The keys to delete, and the one to go on from. A step takes all of one row's earlier values or none.
    fn unneeded_rows(&self, from: &[u8]) -> Result<(Vec<Key>, Option<Key>)> {
        let mut needs = Needs::new(self.tables.save_point_revisions()?);
        let (mut unneeded, mut next, mut reads, mut last) = (Vec::new(), None, 0, None::<KeptKey>);
        let span = Span::all().from(&key::after(SWEEP)).from(from);
        self.tables.scan(Table::Kept, &span, |key, _| {
            let kept = KeptKey::parse(key)?;
            let is_full = unneeded.len() >= STEP_ROWS || reads >= MAX_STEP_READS;
            if is_full && last.as_ref().is_some_and(|last| !last.is_of(kept.table, &kept.key)) {
                next = Some(key.into());
                return Ok(Step::Stop);
            }
            reads += 1;
            last = Some(kept.clone());
            unneeded.extend(needs.latest_point_for(kept).is_none().then(|| Key::from(key)));
            Ok(Step::Next)
        })?;
        Ok((unneeded, next))
    }
}

impl Core {
    pub fn sweep_save_points(self: &Arc<Self>, job: &Job) -> Result<()> {
        for step in 0.. {
            let snapshot = self.snapshot()?;
            // Until the file knows of a drop, it may keep more rows for that point.
            let is_settled = !snapshot.tables.has_pending(Table::SavePoints);
            let Some(sweep) = snapshot.save_point_sweep()?.filter(|_| is_settled) else { break };
            job.step("freeing the rows of save points", step, 0)?;
            let (unneeded, next) = snapshot.unneeded_rows(&sweep.next)?;
            self.write(&Intent::imported(), |tx| {
                if tx.snapshot.save_point_sweep()?.as_ref() == Some(&sweep) {
                    unneeded.into_iter().for_each(|key| tx.delete(Table::Kept, key));
                    match next.map(|next| Sweep { next, ..sweep }) {
                        Some(sweep) => tx.put(Table::Kept, SWEEP.into(), |out| sweep.write(out)),
                        None => tx.delete(Table::Kept, SWEEP.into()),
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
