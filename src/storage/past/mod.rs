//! The rows as they were at save points.
//!
//! The first time that a row changes after the latest point, the file keeps its earlier value under
//! that point's revision. So a row at any point is its first kept value from that revision on, or
//! else the present one. A dropped point's values stay for as long as an earlier point needs them.

pub(super) mod keeping;
mod reading;
mod unkept;
