//! Voxels in bulk.

mod boxes;
mod channels;
pub(crate) mod fields;
mod large_jobs;
pub(crate) mod pages;
pub(crate) mod shapes;
