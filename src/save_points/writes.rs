//! Making and dropping save points, by hand and by a schedule.

use std::sync::Arc;
use std::time::Duration;

use crate::access::{Commit, Snapshot, Transaction};
use crate::error::{Error, Result};
use crate::format::save_point::{SWEEP, Sweep, point_key, write_point};
use crate::format::{Flag, Key, Table};
use crate::limits::check_limit;
use crate::model::{Intent, SavePoint, Schedule};
use crate::runtime::Core;

/// The janitor looks no more often.
const SHORTEST_PERIOD: Duration = Duration::from_secs(10);

impl Transaction<'_> {
    /// It must be all that the transaction does: what that wrote would count as earlier.
    fn create_save_point(&mut self, name: &str, is_scheduled: bool) -> Result<()> {
        if name.is_empty() {
            return Err(Error::invalid("a save point needs a name"));
        }
        check_limit!(MAX_KEY_BYTES, "the save point's name", name.len())?;
        let points = self.snapshot.save_points()?;
        if points.iter().any(|point| point.name == name) {
            return Err(Error::conflict(format_args!("there is a save point {name:?} already")));
        }
        check_limit!(MAX_SAVE_POINTS, "the number of save points", points.len() + 1)?;
        self.set_flag(Flag::SavePoints)?;
        let (revision, time) = (self.revision(), self.header.time);
        let point = SavePoint { name: name.into(), revision, time, is_scheduled };
        self.put(Table::SavePoints, point_key(revision), |out| write_point(out, &point));
        Ok(())
    }

    fn drop_save_point(&mut self, point: &SavePoint) {
        self.delete(Table::SavePoints, point_key(point.revision));
        let sweep = Sweep { asked_at: self.revision(), next: Key::new() };
        self.put(Table::Kept, SWEEP.into(), |out| sweep.write(out));
    }
}

impl Snapshot {
    /// The store's own tidying does not count.
    fn has_changed_since(&self, revision: u64) -> Result<bool> {
        Ok(self.journal_state()?.floor > revision || self.commit_from(revision + 1)?.is_some())
    }
}

impl Schedule {
    pub(crate) fn check(&self) -> Result<()> {
        if self.tiers.iter().any(|tier| tier.every < SHORTEST_PERIOD) {
            return Err(Error::invalid(format_args!(
                "save points are at least {SHORTEST_PERIOD:?} apart"
            )));
        }
        let kept = self.tiers.iter().fold(1_usize, |kept, tier| kept.saturating_add(tier.count));
        check_limit!(MAX_SAVE_POINTS, "the number of save points", kept)
    }
}

impl Core {
    pub fn create_save_point(self: &Arc<Self>, name: &str) -> Result<Commit> {
        self.write(&Intent::edit(), |tx| tx.create_save_point(name, false))
    }

    pub fn drop_save_point(self: &Arc<Self>, name: &str) -> Result<Commit> {
        self.write(&Intent::edit(), |tx| {
            tx.snapshot.find_save_point(name).map(|point| tx.drop_save_point(&point))
        })
    }

    /// Makes the save point that is due, and drops those that are spare.
    pub fn follow_schedule(self: &Arc<Self>, schedule: &Schedule) -> Result<()> {
        let is_due = |now: &Snapshot| {
            let latest = now.save_points()?.into_iter().rfind(|point| point.is_scheduled);
            Ok::<_, Error>(
                schedule.is_due(latest.as_ref().map(|point| point.time), self.now())
                    && latest.map_or(Ok(true), |point| now.has_changed_since(point.revision))?,
            )
        };
        if schedule.tiers.is_empty() {
            return Ok(());
        }
        let made = match is_due(&self.snapshot()?)? {
            true => self.write(&Intent::edit(), |tx| match is_due(&tx.snapshot)? {
                true => tx.create_save_point(&format!("auto-{}", tx.revision()), true),
                false => Ok(()),
            }),
            false => return self.drop_spare_points(schedule),
        };
        // A store that has too many must still be able to thin them out.
        self.drop_spare_points(schedule).and(made.map(drop))
    }

    fn drop_spare_points(self: &Arc<Self>, schedule: &Schedule) -> Result<()> {
        let points = self.snapshot()?.save_points()?;
        let spare = schedule.spare(&points);
        if !spare.is_empty() {
            self.write(&Intent::edit(), |tx| {
                spare.iter().for_each(|point| tx.drop_save_point(point));
                Ok(())
            })?;
        }
        Ok(())
    }
}
