//! Coordinates, runtime ids, part ids, geometry and spatial order. Pure.

mod coord;
mod geometry;
pub(crate) mod morton;
mod orientation;
mod part_id;
mod placement;
mod runtime_id;
mod voxel_box;

pub use coord::{Area, Coord, Position, split_voxel};
pub(crate) use coord::{distance, join_voxel};
pub use geometry::{Geometry, Lattice, PlanarLattice};
pub use orientation::{Axis, Orientation};
pub use part_id::{PartId, parse_hosted_part_id, parse_part_id};
pub use placement::{SavedPlace, find_near};
pub use runtime_id::{PACKABLE, RuntimeId};
pub use voxel_box::VoxelBox;
