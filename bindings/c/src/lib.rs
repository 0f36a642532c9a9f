//! The C API of chunkvault, on its public Rust API alone.
//!
//! A pointer from C arrives as an `Option` of a reference or a `Box`, so the compiler makes each
//! function check for null. The caller vouches that a pointer which is not null is valid.

mod changes;
mod chunks;
mod ids;
mod records;
mod status;
mod store;
mod transaction;
mod values;
