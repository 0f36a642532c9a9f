//! The [files](crate::Snapshot::files) of an imported world.

pub(crate) mod freeing;
pub(crate) mod reads;
pub(crate) mod writes;

pub use crate::model::{FileInfo, Files};
pub use reads::FileReader;
