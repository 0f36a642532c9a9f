//! The janitor's work: freeing what was dropped, applying retention, and following the schedule of save points.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::commit::changes::Changes;
use crate::error::Result;
use crate::history::trim::Trimmer;
use crate::job::Job;
use crate::model::{Intent, Schedule};
use crate::pyramid::upkeep::Pyramids;
use crate::records::markers::MarkerPass;
use crate::runtime::Core;
use crate::runtime::core::Listener;
use crate::runtime::rounds::Rounds;
use crate::storage::Mode;

const STAGE: &str = "freeing old rows";

/// Lets work gather, and keeps a journal that a pin holds over its bound from keeping the janitor busy.
const REST: Duration = Duration::from_millis(5);

pub(super) struct Janitor {
    core: Arc<Core>,
    pub rounds: Rounds,
    trimmer: Mutex<Trimmer>,
    marker_pass: MarkerPass,
    schedule: Mutex<Schedule>,
}

impl Listener for Janitor {
    fn committed(self: Arc<Self>, changes: &Changes) {
        if changes.leaves_waste {
            self.rounds.nudge();
        }
    }
}

// Each step is rehearsed first. The rehearsal waits for the disk, so that the step that holds the
// write lock need not.
impl Janitor {
    pub fn new(core: &Arc<Core>) -> Arc<Self> {
        let (rounds, trimmer, marker_pass) = Default::default();
        let schedule = Schedule::none().into();
        core.listen(Self { core: core.clone(), rounds, trimmer, marker_pass, schedule })
    }

    pub fn set_schedule(&self, schedule: Schedule) {
        *self.schedule.lock() = schedule;
        self.rounds.nudge();
    }

    fn follow_schedule(&self) -> Result<()> {
        let schedule = self.schedule.lock().clone();
        self.core.follow_schedule(&schedule)
    }

    /// The background leaves that until the next checkpoint.
    fn sweep_save_points_now(&self, job: &Job) -> Result<()> {
        if self.core.engine.mode() != Mode::Write
            || self.core.snapshot()?.save_point_sweep()?.is_none()
        {
            return Ok(());
        }
        self.core.engine.flush()?;
        self.core.sweep_save_points(job)
    }

    pub fn start(self: &Arc<Self>) -> Result<()> {
        let janitor = self.clone();
        self.rounds.start_or_nudge("chunkvault-janitor", REST, move || janitor.round())
    }

    pub fn tidy(&self, pyramids: &Arc<Pyramids>, job: &Job) -> Result<()> {
        let freed = self.free_dropped_scopes(job);
        let kept_up = pyramids.find().and_then(|grids| pyramids.keep_all_up(grids, job));
        freed
            .and(kept_up)
            .and(self.apply_retention(job))
            .and(self.free_files(job))
            .and(self.core.age_markers(job))
            .and(self.follow_schedule())
            .and(self.sweep_save_points_now(job))
    }

    fn round(&self) {
        // While saving fails there may be no room for our commits, and that is reported already.
        if self.core.engine.status().failure.is_none() {
            let (incidents, job) = (self.core.engine.incidents(), Job::new());
            incidents.watch("making a save point", || self.follow_schedule());
            incidents.watch("freeing dropped scopes", || self.free_dropped_scopes(&job));
            incidents.watch("retention", || self.apply_retention(&job));
            incidents.watch("freeing old files", || self.free_files(&job));
            incidents.watch("freeing dropped save points", || self.core.sweep_save_points(&job));
            incidents.watch("removing old markers", || {
                match self.marker_pass.is_due(self.core.now()) {
                    true => self.core.age_markers(&job),
                    false => Ok(()),
                }
            });
        }
    }

    /// A scope that cannot be freed fails it, but only after the others are.
    fn free_dropped_scopes(&self, job: &Job) -> Result<()> {
        let (intent, mut steps, mut damaged) = (Intent::imported(), 0, BTreeMap::new());
        while self.core.rehearse(&intent, |tx| tx.sweep(&mut damaged))? {
            job.step(STAGE, steps, 0)?;
            self.core.write(&intent, |tx| tx.sweep(&mut damaged))?;
            steps += 1;
        }
        if steps > 0 {
            log::info!("{}: freed the rows of dropped scopes", self.core.engine.source());
        }
        damaged.into_values().next().map_or(Ok(()), Err)
    }

    fn free_files(&self, job: &Job) -> Result<()> {
        for (done, id) in (0..).zip(self.core.snapshot()?.files_to_free()?) {
            while self.core.write(&Intent::imported(), |tx| tx.free_file(id))?.into_value() {
                job.step(STAGE, done, 0)?;
            }
        }
        Ok(())
    }

    fn apply_retention(&self, job: &Job) -> Result<()> {
        let (intent, mut steps, mut trimmer) = (Intent::imported(), 0, self.trimmer.lock());
        loop {
            self.core.engine.refuse_if_closing()?;
            let Some(trim) = trimmer.plan(&self.core.snapshot()?)? else { continue };
            if self.core.rehearse(&intent, |tx| tx.trim_journal(&trim))?.rows == 0 {
                break;
            }
            job.step(STAGE, steps, 0)?;
            let trimmed = self.core.write(&intent, |tx| tx.trim_journal(&trim))?;
            trimmer.note(&trim, trimmed.value());
            steps += 1;
        }
        if steps > 0 {
            let state = self.core.snapshot()?.journal_state()?;
            log::info!(
                "{}: retention removed commits through revision {}, and kept {} bytes",
                self.core.engine.source(),
                state.floor,
                state.bytes
            );
        }
        Ok(())
    }
}
