//! The journal, and all that is read from it.

pub(super) mod edits;
pub(super) mod feed;
pub(super) mod journal;
pub(super) mod retention;
pub(super) mod revert;
pub(super) mod search;
