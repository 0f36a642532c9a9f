//! What reading and writing [by box and brush](crate::Store::read_box) takes and returns.

pub(crate) mod paint;
pub(crate) mod reads;
pub(crate) mod steps;
pub(crate) mod writes;

pub use crate::channels::field::Field;
pub use crate::keys::Orientation;
pub use reads::Gaps;
pub use steps::Painted;
