//! Copying every row to a new file, which is also how an open store gives its free space back.

pub(crate) mod compactor;
mod digest;
mod online;
mod packing;
mod row_copy;

pub(crate) use digest::{describes_copy, digest_rows};
pub use packing::Packing;
pub use row_copy::Copied;
pub(crate) use row_copy::{Edit, READ_CACHE_BYTES, Rewrite, RowCopy};
