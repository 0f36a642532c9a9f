//! Where a store is replicated to: named objects, in a folder or on a server.

pub(crate) mod folder;
pub(crate) mod objects;
mod settings;
pub(crate) mod stream;

pub use settings::Bucket;
