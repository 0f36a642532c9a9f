//! The report of a push.

use std::fmt::Debug;

/// What a push sent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pushed {
    /// The number of the first scope's latest push: this one, unless there was nothing to send.
    pub generation: u64,
    /// Whether that stands alone, rather than adding to the pushes before it.
    pub whole: bool,
    /// The keys of all the scopes that went.
    pub scopes: Vec<String>,
    /// Scopes that records have moved to or from, and that did not go, because their latest push at
    /// this remote is not this store's, or they have none.
    pub partners_left: Vec<String>,
    /// Chunks that were sent.
    pub chunks: u64,
    /// Records that were sent.
    pub records: u64,
    /// Deletions of either that were sent.
    pub deletions: u64,
    /// The world's files that were sent.
    pub files: u64,
    /// Its private ones that stayed behind.
    pub private_files_left: u64,
    /// The size of the objects that were written.
    pub bytes: u64,
}
