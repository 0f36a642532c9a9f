//! Making and dropping save points.

use super::handle::Store;
use crate::access::Commit;
use crate::error::Result;
use crate::format::Flag;
use crate::model::Schedule;

impl Store {
    /// Names the present moment of the whole store, to [read](crate::Snapshot::as_of) or to
    /// [restore](crate::maintenance::restore_scope) from later. It is one small commit, whatever the size of
    /// the world. From then on the store keeps what each row was before it first changed.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// store.create_save_point("before the update")?.wait_durable()?;
    /// assert_eq!(store.snapshot()?.save_points()?[0].name, "before the update");
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `Conflict` if the name is taken, `InvalidInput` if it is empty, `OverLimit` past
    /// [`MAX_SAVE_POINTS`](crate::limits::MAX_SAVE_POINTS), and those of [`write`](Self::write).
    pub fn create_save_point(&self, name: &str) -> Result<Commit> {
        self.core.create_save_point(name)
    }

    /// Drops a save point for good. What only it needed is freed in the background. Snapshots of it that
    /// are open stay readable.
    ///
    /// # Errors
    /// `NotFound`, and those of [`write`](Self::write).
    pub fn drop_save_point(&self, name: &str) -> Result<Commit> {
        self.core.drop_save_point(name)
    }

    /// Makes the store create save points as time goes by, and thin them out, for as long as it is open.
    /// They are named `auto-` and their revision. It never drops one that was made by hand.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// store.schedule_save_points(save_points::Schedule::default())?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` for periods under ten seconds, `OverLimit`, `FlagNotAllowed` or `ReadOnly`.
    pub fn schedule_save_points(&self, schedule: Schedule) -> Result<()> {
        schedule.check()?;
        self.core.engine.refuse_unless_writing()?;
        if schedule != Schedule::none() && !self.snapshot()?.has_flag(Flag::SavePoints)? {
            self.core.options.flags.allow_setting(Flag::SavePoints.name())?;
        }
        self.parts.janitor.set_schedule(schedule);
        Ok(())
    }
}
