//! Row changes that are not in the file yet.

pub(super) mod buffer;
pub(super) mod change;
pub(super) mod late;
pub(super) mod layer;
pub(super) mod merge;
pub(super) mod run;
pub(super) mod stack;
