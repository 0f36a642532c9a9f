use super::{Coord, RuntimeId};

/// Which cells a grid has and how they are named. Implement it for a grid that wraps or folds,
/// such as the surface of a planet.
pub trait Geometry: Send + Sync {
    /// The one coordinate that stands for this cell. Only such coordinates hold anything.
    fn normalize(&self, cell: Coord) -> Coord;

    /// The runtime id of a cell in normal form.
    fn id_of(&self, grid_key: &str, cell: Coord) -> RuntimeId;
}

/// Every coordinate is a cell.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lattice;

impl Geometry for Lattice {
    fn normalize(&self, cell: Coord) -> Coord {
        cell
    }

    fn id_of(&self, grid_key: &str, cell: Coord) -> RuntimeId {
        RuntimeId::hashed(grid_key, cell)
    }
}

/// One layer of cells: the normal form has y = 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlanarLattice;

impl Geometry for PlanarLattice {
    fn normalize(&self, [x, _, z]: Coord) -> Coord {
        [x, 0, z]
    }

    fn id_of(&self, grid_key: &str, cell: Coord) -> RuntimeId {
        RuntimeId::hashed(grid_key, cell)
    }
}
