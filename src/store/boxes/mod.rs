//! Reading and writing voxels by box and brush, over any number of chunks.

pub(super) mod field;
pub(super) mod paint;
pub(super) mod reads;
pub(super) mod steps;
pub(super) mod writes;
