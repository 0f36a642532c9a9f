//! Reading many chunks.

pub(crate) mod nearest;
pub(crate) mod overrides;
pub(crate) mod places;
pub(crate) mod prefetch;
pub(crate) mod reads;
pub(crate) mod rows;
pub(crate) mod scan;
#[cfg(feature = "anvil")]
pub(crate) mod unread;
