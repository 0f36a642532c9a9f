//! Minecraft's binary format for named values.
//!
//! Values are read where they lie, so that whatever is not understood can be kept byte for byte.
#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

mod read;
mod text;
mod value;
mod write;

pub(super) use read::{Compound, Tag, decode_text};
pub(super) use text::as_text;
pub use value::Nbt;
pub(super) use write::Out;

pub(super) const END: u8 = 0;
pub(super) const BYTE: u8 = 1;
pub(super) const SHORT: u8 = 2;
pub(super) const INT: u8 = 3;
pub(super) const LONG: u8 = 4;
pub(super) const FLOAT: u8 = 5;
pub(super) const DOUBLE: u8 = 6;
pub(super) const BYTES: u8 = 7;
pub(super) const STRING: u8 = 8;
pub(super) const LIST: u8 = 9;
pub(super) const COMPOUND: u8 = 10;
pub(super) const INTS: u8 = 11;
pub(super) const LONGS: u8 = 12;
