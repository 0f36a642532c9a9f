//! The live map of an unmodified server, which takes us for PostgreSQL.

mod adoption;
mod blocks_in;
mod blocks_out;
mod changed;
mod connection;
mod guarding;
mod listener;
mod live_world;
mod messages;
#[cfg(feature = "internals")]
pub(crate) mod probes;
mod save;
mod spool;
mod statements;
mod world_files;
mod world_settings;

pub use adoption::leave;
pub use live_world::LiveWorld;
