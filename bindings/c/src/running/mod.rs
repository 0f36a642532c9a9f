//! Running a store: options, counters, the log, and long jobs.

mod copies;
mod counters;
pub(crate) mod job;
mod logging;
mod options;
mod prune;
mod renumber;
mod replication;
mod restore;
mod save_points;

pub(crate) fn milliseconds(span: std::time::Duration) -> u64 {
    span.as_millis().try_into().unwrap_or(u64::MAX)
}
