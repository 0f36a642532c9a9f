//! Entity records, and the indexes that find them.

pub(super) mod filing;
pub(super) mod markers;
pub(super) mod moves;
pub(super) mod reads;
pub(super) mod writes;
