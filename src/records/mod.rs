//! The parts of a [record](crate::Record).

pub(crate) mod filing;
pub(crate) mod markers;
pub(crate) mod moves;
pub(crate) mod reads;
pub(crate) mod writes;

pub use crate::model::{ElementList, Pose, RecordDifference};
