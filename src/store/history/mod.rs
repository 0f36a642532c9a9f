//! The journal, and all that is read from it.

mod actors;
pub(super) mod edits;
pub(super) mod feed;
pub(super) mod filter;
pub(super) mod journal;
mod place_index;
pub(super) mod record_edits;
pub(super) mod retention;
pub(super) mod revert;
pub(super) mod search;
pub(super) mod trim;
