use std::fmt::{self, Debug};

use crate::access::Commit;
use crate::error::Error;
use crate::keys::Coord;
use crate::runtime::Scope;

pub(super) const MAX_LISTED_CONFLICTS: usize = 10_000;

/// What a rollback or an undo did, or in a dry run would do.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reversal {
    /// The commit that made the change, if there was one. If it took several, the last.
    pub commit: Option<Commit>,
    /// The revisions of all that it took. Undoing them is a redo.
    pub revisions: Vec<u64>,
    /// Voxel edits, chunk states, records and settings that were put back.
    pub reverted: u64,
    /// Those that were left, because they have changed since.
    pub conflict_count: u64,
    /// The first 10,000 of them.
    pub conflicts: Vec<Conflict>,
    /// Those that had changed since, and were put back by [force](crate::OnConflict::Force).
    pub forced: u64,
    /// The records that the commits changed, and that were not asked to be put back.
    pub records_left_count: u64,
    /// The keys of the first 10,000 of them.
    pub records_left: Vec<String>,
    /// Commits that match but whose values were purged, so that they could not be put back.
    pub purged_commits: u64,
    /// Whether the time window reaches back into commits that retention has removed.
    pub reaches_past_journal: bool,
}

/// Something that no longer has the value which the commit at `revision` gave it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields name the commit and the thing")]
pub enum Conflict {
    /// A voxel, at a world coordinate.
    #[non_exhaustive]
    Voxel { revision: u64, scope: Scope, at: [i64; 3] },
    /// A chunk's state.
    #[non_exhaustive]
    ChunkState { revision: u64, scope: Scope, at: Coord },
    /// A record, or one that now holds an item which was to be put back.
    #[non_exhaustive]
    Record { revision: u64, key: String },
    /// A palette entry or a setting.
    #[non_exhaustive]
    Setting { revision: u64, scope: Scope },
    /// The scope that the commit wrote to is sealed now, or was dropped.
    #[non_exhaustive]
    Scope { revision: u64, scope: Option<Scope> },
    /// A voxel's value in the channel with this name.
    #[non_exhaustive]
    Channel { revision: u64, scope: Scope, channel: String, at: [i64; 3] },
}

impl Conflict {
    pub(super) fn revision(&self) -> u64 {
        let (Self::Voxel { revision, .. }
        | Self::ChunkState { revision, .. }
        | Self::Record { revision, .. }
        | Self::Setting { revision, .. }
        | Self::Scope { revision, .. }
        | Self::Channel { revision, .. }) = self;
        *revision
    }
}

/// Names the thing, for people.
impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Voxel { scope, at: [x, y, z], .. } => write!(f, "voxel {x},{y},{z} of {scope}"),
            Self::ChunkState { scope, at, .. } => {
                write!(f, "the state of {}", scope.chunk_name(*at))
            }
            Self::Record { key, .. } => write!(f, "record {key:?}"),
            Self::Setting { scope, .. } => write!(f, "a setting or type name of {scope}"),
            Self::Scope { scope: Some(scope), .. } => write!(f, "{scope}, which is sealed now,"),
            Self::Scope { scope: None, .. } => write!(f, "a scope, which is dropped now,"),
            Self::Channel { scope, channel, at: [x, y, z], .. } => {
                write!(f, "channel {channel:?} at voxel {x},{y},{z} of {scope}")
            }
        }
    }
}

impl Error {
    /// For the `Conflict` of an undo or a rollback that was refused, its report.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let first = store.write(|tx| tx.set_voxel(&world, [1, 2, 3], 7))?;
    /// store.write(|tx| tx.set_voxel(&world, [1, 2, 3], 8))?;
    /// let refusal = store.undo(&[first.revision()], &Intent::edit(), Run::Apply).unwrap_err();
    /// assert_eq!(refusal.reversal().map(|report| report.conflict_count), Some(1));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reversal(&self) -> Option<&Reversal> {
        self.report()
    }
}

impl Reversal {
    pub(super) fn into_refusal(self) -> Error {
        let first = self.conflicts.first().map_or("something".into(), Conflict::to_string);
        let count = self.conflict_count;
        Error::conflict(format_args!(
            "nothing was put back, because {first} has changed since ({count} in all)"
        ))
        .with_report(self)
    }

    /// Adds what was done to some of the things.
    pub(super) fn add(&mut self, part: &Self) {
        self.reverted += part.reverted;
        self.forced += part.forced;
        self.conflict_count += part.conflict_count;
        let room = MAX_LISTED_CONFLICTS.saturating_sub(self.conflicts.len());
        self.conflicts.extend(part.conflicts.iter().take(room).cloned());
    }

    pub(super) fn leave_record(&mut self, key: &str) {
        self.records_left_count += 1;
        self.records_left
            .extend((self.records_left.len() < MAX_LISTED_CONFLICTS).then(|| key.into()));
    }

    /// Notes that something has changed since, and returns whether it is to be put back all the same.
    pub(super) fn overrules(&mut self, force: bool, conflict: impl FnOnce() -> Conflict) -> bool {
        match force {
            true => self.forced += 1,
            false => self.conflict(conflict),
        }
        force
    }

    pub(super) fn conflict(&mut self, conflict: impl FnOnce() -> Conflict) {
        self.conflict_count += 1;
        if self.conflicts.len() < MAX_LISTED_CONFLICTS {
            self.conflicts.push(conflict());
        }
    }
}
