//! Progress and cancelling.

use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, PoisonError};

use chunkvault::monitoring::Progress;
use chunkvault::{Job, Run};

use crate::status::{CvStatus, free, give, guarded, required};
use crate::values::CvBytes;

/// Lets other threads watch and cancel a long call.
pub struct CvJob {
    job: Job,
    latest: Arc<Mutex<Option<Progress>>>,
}

/// How far a job has come.
#[repr(C)]
pub struct CvProgress {
    /// What is being done, in a few words that are valid for good. None before the first step.
    stage: CvBytes,
    done: u64,
    /// 0 if it is not known.
    total: u64,
}

pub(crate) fn job_of(given: Option<&CvJob>) -> Job {
    given.map(|given| given.job.clone()).unwrap_or_default()
}

pub(crate) fn run_of(dry_run: bool) -> Run {
    if dry_run { Run::Dry } else { Run::Apply }
}

/// Makes a job.
#[unsafe(no_mangle)]
pub extern "C" fn cv_job_new() -> Box<CvJob> {
    let latest = Arc::new(Mutex::new(None));
    let shared = latest.clone();
    let job = Job::with_progress(move |progress| {
        *shared.lock().unwrap_or_else(PoisonError::into_inner) = Some(progress);
    });
    CvJob { job, latest }.into()
}

/// Makes the call end with `CV_STATUS_CANCELLED` at its next step.
#[unsafe(no_mangle)]
pub extern "C" fn cv_job_cancel(job: Option<&CvJob>) {
    job.inspect(|job| job.job.cancel());
}

/// The job's latest step.
#[unsafe(no_mangle)]
pub extern "C" fn cv_job_progress(
    job: Option<&CvJob>,
    progress: Option<&mut MaybeUninit<CvProgress>>,
) -> CvStatus {
    guarded(|| {
        required!(job, progress);
        let latest = *job.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let (done, total) = latest.map_or((0, 0), |latest| (latest.done, latest.total));
        let stage = CvBytes::lend(latest.map(|latest| latest.stage));
        give(progress, CvProgress { stage, done, total })
    })
}

/// Frees a job.
#[unsafe(no_mangle)]
pub extern "C" fn cv_job_free(job: Option<Box<CvJob>>) {
    free(job);
}
