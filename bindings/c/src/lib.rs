//! The C API of chunkvault, on its public Rust API alone.
//!
//! A pointer from C arrives as an `Option` of a reference or a `Box`, so the compiler makes each
//! function check for null. The caller vouches that a pointer which is not null is valid.

mod arrays;
mod begin;
mod cells;
mod changes;
mod chunks;
mod editor_cache;
mod elements;
mod history;
mod ids;
mod placing;
mod record_handle;
mod records;
mod running;
mod scopes;
mod snapshot;
mod status;
mod store;
mod streaming;
mod transaction;
mod values;
mod voxels;
