//! What reading and writing [by box and brush](crate::Store::read_box), or
//! [voxel by voxel](crate::Store::cursor), takes and returns.

pub(crate) mod collisions;
pub(crate) mod cursor;
pub(crate) mod paint;
pub(crate) mod reads;
pub(crate) mod scattered;
pub(crate) mod steps;
pub(crate) mod ticks;
pub(crate) mod writes;

pub use crate::channels::field::Field;
pub use crate::keys::Orientation;
pub use collisions::{Hit, Obstacle};
pub use cursor::{Sight, VoxelCursor};
pub use reads::Gaps;
pub use steps::Painted;
pub use ticks::DueTick;
