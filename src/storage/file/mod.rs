//! The bytes beneath redb: disks, locks, and who may write.

pub(super) mod backend;
pub(super) mod checked;
pub(super) mod disk;
pub(super) mod gather;
pub(super) mod handover;
pub(super) mod locks;
pub(super) mod log_file;
mod log_locks;
pub(super) mod medium;
mod named;
pub(super) mod overlay;
pub(super) mod ownership;
mod tree;
mod whole_file_lock;
mod witness;
