//! The write-ahead log: a second file, in which a commit is durable after one write and one sync.

pub(super) mod appender;
pub(super) mod frames;
pub(super) mod replay;
pub(super) mod salvage;
