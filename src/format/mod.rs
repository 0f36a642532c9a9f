//! The bytes of every key and row, as `docs/format.md` gives them. Pure.
#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

mod bytes;
pub(crate) mod chunk;
pub(crate) mod delta;
pub(crate) mod file;
mod flag;
mod flags;
pub(crate) mod grid;
pub(crate) mod journal;
pub(crate) mod key;
pub(crate) mod log;
pub(crate) mod meta;
pub(crate) mod patch;
pub(crate) mod pyramid;
pub(crate) mod record;
#[cfg(feature = "internals")]
pub(crate) mod round_trip;
pub(crate) mod row;
mod runs;
pub(crate) mod save_point;
pub(crate) mod stream;
mod table;
mod tag;
pub(crate) mod wire;

pub(crate) use bytes::{Reader, Writer, malformed};
pub(crate) use flag::Flag;
pub use flag::FlagGuards;
pub(crate) use flags::{FlagPolicy, Format, host_flag};
pub(crate) use key::{Key, Span};
pub(crate) use table::{Role, Table};
