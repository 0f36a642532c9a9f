//! The files of an imported world. A scope names each among its settings, and its bytes are blocks in
//! a table of their own, so that none is ever in memory whole.

pub(super) mod freeing;
mod privacy;
pub(super) mod reads;
pub(super) mod writes;
