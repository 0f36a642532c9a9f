//! Rollback and undo. Both compare values, so they work across folds and many levels deep.

mod agenda;
mod at_once;
mod bookmark;
mod chunks;
mod entries;
mod forcing;
mod items;
mod later;
mod patches;
mod plan;
mod records;
mod report;
mod request;
mod steps;
mod survey;
mod types;

use std::sync::Arc;

use crate::access::Run;
use crate::error::{ErrorKind, Result};
use crate::job::Job;
use crate::runtime::Core;
use agenda::Agenda;
use at_once::AtOnce;
use bookmark::Bookmarks;
use request::What;
use steps::Steps;

pub use report::{Conflict, Reversal};
pub use request::{OnConflict, Revert};

impl Core {
    pub fn revert(self: &Arc<Self>, request: &Revert, run: Run, job: &Job) -> Result<Reversal> {
        let past = self.snapshot()?;
        let mut agenda = match &request.what {
            What::Rollback(filter) => Agenda::new(&past, request).of_rollback(filter, job)?,
            What::Undo(revisions) => Agenda::new(&past, request).of_undo(revisions, job)?,
        };
        let holders = agenda.survey_items(job)?;
        let oldest = agenda.items.iter().rfind(|item| !item.thing.is_chunk());
        if let (OnConflict::ForceUnrecorded, Some(oldest)) = (request.on_conflict, oldest) {
            agenda.recorded_later = past.recorded_after(&agenda, oldest.revision)?;
        }
        let bookmarks = Bookmarks::find(&agenda, request)?;
        let is_resumed = bookmarks.is_resumed;
        if !is_resumed && request.step_items.is_none() {
            match AtOnce::new(self, &mut agenda, request, job).take(&bookmarks, run) {
                Err(error) if error.kind() == ErrorKind::OverLimit => {}
                outcome => return outcome,
            }
        }
        let mut steps = Steps::new(self, &mut agenda, holders, request, job, bookmarks);
        if !is_resumed && request.on_conflict == OnConflict::Refuse {
            let rehearsed = request.judge(steps.take(Run::Dry)?, run)?;
            if run == Run::Dry {
                return Ok(rehearsed);
            }
        }
        steps.take(run)
    }
}
