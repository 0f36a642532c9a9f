//! What [history](crate::Snapshot::history) and the [change feed](crate::Snapshot::changes) list, and
//! what an [undo](crate::Store::undo) reports.

pub(crate) mod actors;
pub(crate) mod edits;
pub(crate) mod feed;
pub(crate) mod filter;
pub(crate) mod journal;
pub(crate) mod place_index;
pub(crate) mod record_edits;
pub(crate) mod retention;
pub(crate) mod revert;
pub(crate) mod search;
pub(crate) mod trim;

pub use edits::{ChannelEdit, CommitInfo, Edit};
pub use feed::{Change, Subject, Subscription};
pub use record_edits::RecordEdit;
pub use retention::Purged;
pub use revert::{Conflict, Reversal};
