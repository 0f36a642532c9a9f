//! Scopes and hosted grids, with their settings and their ids.

pub(super) mod directory;
pub(super) mod dropping;
pub(super) mod handle;
pub(super) mod reads;
pub(super) mod settings;
pub(super) mod sweep;
pub(super) mod writes;
