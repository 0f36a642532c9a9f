//! Voxels in bulk.

mod boxes;
mod channels;
mod cursor;
pub(crate) mod fields;
mod large_jobs;
pub(crate) mod pages;
mod scattered;
pub(crate) mod shapes;
