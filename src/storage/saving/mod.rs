//! Saving behind the tick: to the log first, and from time to time into the file.

pub(super) mod checkpoints;
mod readers;
pub(super) mod schedule;
pub(super) mod thread;
pub(super) mod writer;
