//! The 4,096-voxel pages of types and of channels, and their codecs. Pure.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod canvas;
pub(crate) mod codec;
mod dense;
mod halve;
#[cfg(any(feature = "anvil", feature = "luanti"))]
mod indexing;
mod kernels;
#[cfg(target_arch = "aarch64")]
mod neon;
mod packed;
mod plain;
mod range_coder;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod renumber;
mod row_delta;
mod sample;
mod samples;
mod scalar;
mod shape;
mod smooth;
mod sparse;
mod type_page;
mod types;
mod uniform;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod vector;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod vector_planes;
mod wide;
mod widening;
mod window;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use canvas::Canvas;
pub(crate) use halve::{halve_into, seen_from_above};
#[cfg(feature = "anvil")]
pub(crate) use indexing::index_bytes;
#[cfg(any(feature = "anvil", feature = "luanti"))]
pub(crate) use indexing::index_values;
#[cfg(feature = "luanti")]
pub(crate) use indexing::narrow;
pub(crate) use packed::PackedSamples;
pub(crate) use plain::PlainTypes;
pub use sample::Sample;
pub(crate) use sample::differences;
pub(crate) use samples::{Samples, by_width};
pub use shape::PAGE_BYTES;
pub(crate) use shape::{Effort, Voxels, WideVoxels, index_of, position_of};
pub use type_page::Page;
pub use types::Types;
pub(crate) use uniform::UniformPages;
pub(crate) use window::{RowMasks, Window, Within};
