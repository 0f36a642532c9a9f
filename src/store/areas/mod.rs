//! Reading many chunks.

pub(super) mod nearest;
pub(super) mod overrides;
pub(super) mod prefetch;
pub(super) mod reads;
pub(super) mod rows;
pub(super) mod scan;
#[cfg(feature = "anvil")]
pub(super) mod unread;
