//! What an open store keeps in memory, and the threads that work for it.

pub(crate) mod backlog;
pub(crate) mod cache;
pub(crate) mod channel;
pub(crate) mod core;
pub(crate) mod id_filter;
pub(crate) mod ledger;
pub(crate) mod meter;
pub(crate) mod options;
pub(crate) mod rounds;
pub(crate) mod scope;
pub(crate) mod turns;
pub(crate) mod workers;

pub(crate) use channel::AnyChannel;
pub use channel::Channel;
pub(crate) use core::Core;
pub use options::Options;
pub use scope::Scope;
