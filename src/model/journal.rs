//! What the journal says about a commit.

use std::time::Duration;

use super::Blob;
use crate::keys::Coord;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CommitHeader {
    pub time: i64,
    /// The latest time of this and all earlier commits. It never falls, so it can be bisected.
    pub latest_time: i64,
    pub actor: Option<u64>,
    pub cause: Option<String>,
    pub recorded: bool,
    /// The values were recorded, and then purged.
    pub purged: bool,
}

/// One thing that a commit touched. `values` is empty unless the commit is recorded; it is decoded
/// only when needed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Entry<'a> {
    /// `derived` if only derived channels were written, which leaves no values and no index rows.
    Chunk {
        grid: u32,
        at: Coord,
        deleted: bool,
        derived: bool,
        values: &'a [u8],
    },
    Record {
        key: &'a str,
        from: Option<Spot>,
        to: Option<Spot>,
        values: &'a [u8],
    },
    Setting {
        grid: u32,
        name: &'a [u8],
        values: &'a [u8],
    },
    Scope {
        key: &'a str,
        host: Option<u32>,
        event: ScopeEvent,
    },
}

impl Entry<'_> {
    pub fn values(&self) -> &[u8] {
        match self {
            Self::Chunk { values, .. }
            | Self::Record { values, .. }
            | Self::Setting { values, .. } => values,
            Self::Scope { .. } => &[],
        }
    }

    pub fn strip_values(&mut self) {
        match self {
            Self::Chunk { values, .. }
            | Self::Record { values, .. }
            | Self::Setting { values, .. } => {
                *values = &[];
            }
            Self::Scope { .. } => {}
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ScopeEvent {
    Created,
    Changed,
    Dropped,
}

/// Where the store has filed a record: its scope, and its grid and chunk if those are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Spot {
    pub scope: u32,
    pub chunk: Option<(u32, Coord)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Values<T> {
    pub before: Option<T>,
    pub after: Option<T>,
}

/// A record's earlier row, and a digest of the content that replaced it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RecordDelta {
    pub before: Option<Blob>,
    pub after_digest: Option<[u8; 16]>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct JournalState {
    /// Commits up to this revision may be gone, so the feed begins after it.
    pub floor: u64,
    /// The latest time of a recorded commit that retention removed.
    pub floor_time: Option<i64>,
    pub bytes: u64,
    pub latest_time: Option<i64>,
    /// The furthest that a commit's time has been behind an earlier commit's.
    pub setback: u64,
    pub retention: Retention,
}

/// How much of the journal is kept. The store removes the oldest commits past either bound by
/// itself, but none that is [pinned](crate::Transaction::pin_history). Past the size, commits that
/// were not [recorded](crate::Intent::recorded) go first, until they take an eighth of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Retention {
    /// The age of the oldest commit to keep. By default there is no such bound.
    pub max_age: Option<Duration>,
    /// The size of the journal's rows. 1 GiB by default.
    pub max_bytes: Option<u64>,
}

impl Default for Retention {
    fn default() -> Self {
        Self { max_age: None, max_bytes: Some(1 << 30) }
    }
}
