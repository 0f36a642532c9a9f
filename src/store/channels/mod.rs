//! Further values for each voxel, beside its type.

pub(super) mod handle;
pub(super) mod reads;
pub(super) mod writes;
