//! Where a store is replicated to: named objects, in a folder or on a server.

pub(crate) mod folder;
mod objects;
mod settings;
pub(crate) mod stream;

pub(crate) use objects::Objects;
pub use settings::Bucket;
