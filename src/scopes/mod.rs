//! What a store knows about its [scopes](crate::Scope) and their places.

pub(crate) mod directory;
pub(crate) mod dropping;
pub(crate) mod reads;
pub(crate) mod settings;
pub(crate) mod sweep;
pub(crate) mod writes;

pub use directory::Location;
pub use dropping::Unplaced;
pub use reads::ScopeInfo;
