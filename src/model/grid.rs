use crate::error::{Error, Result};
use crate::keys::{Area, Coord};
use crate::limits::check_limit;

pub(crate) const PUBLIC_GRID: u32 = 0;

/// What never changes about a scope's own grid or a hosted grid.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Identity {
    pub number: u32,
    pub key: String,
    pub host: Option<u32>,
    pub template: Option<u32>,
    /// The tag of the game's own geometry.
    pub geometry: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Grid {
    pub identity: Identity,
    pub cell_size: [f32; 3],
    pub planar: bool,
    pub centred: bool,
    pub sealed: bool,
    /// The store holds only some of what a remote holds of this grid.
    pub partial: bool,
    /// Where a partial grid has all that there is, so that a cell without a chunk is known to be empty.
    pub known: Vec<Area>,
    pub has_generator: bool,
    pub instances: u64,
    /// With those inherited from the template.
    pub chunks: u64,
    pub records: u64,
}

impl Grid {
    pub fn knows_as_much_as(&self, other: &Self) -> bool {
        (self.partial, &self.known) == (other.partial, &other.known)
    }

    pub fn new(identity: Identity) -> Self {
        Self {
            identity,
            cell_size: Layout::default().cell_size,
            planar: false,
            centred: false,
            sealed: false,
            partial: false,
            known: Vec::new(),
            has_generator: false,
            instances: 0,
            chunks: 0,
            records: 0,
        }
    }

    pub fn public() -> Self {
        let key = String::new();
        Self::new(Identity { number: PUBLIC_GRID, key, host: None, template: None, geometry: None })
    }

    pub fn layout(&self) -> Layout {
        let shape = match &self.identity.geometry {
            Some(tag) => Shape::Custom(tag.clone()),
            None if self.planar => Shape::Planar,
            None => Shape::Lattice,
        };
        Layout { shape, cell_size: self.cell_size, centred: self.centred }
    }

    /// All of it but a custom shape, which is part of the identity.
    pub fn set_layout(&mut self, layout: &Layout) {
        (self.planar, self.cell_size, self.centred) =
            (layout.shape == Shape::Planar, layout.cell_size, layout.centred);
    }
}

/// A place in a grid that has a runtime id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Chunk(Coord),
    Named(String),
}

/// Which cells a grid has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// Every coordinate.
    #[default]
    Lattice,
    /// Those with y = 0.
    Planar,
    /// The game's own [geometry](crate::Options::geometry), by its tag.
    Custom(String),
}

/// A grid's shape and the size of its cells.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Layout {
    /// Which cells there are.
    pub shape: Shape,
    /// In the units of the game's poses. The store only keeps it.
    pub cell_size: [f32; 3],
    /// Whether poses are measured from a cell's centre, not from its lowest corner.
    pub centred: bool,
}

impl Layout {
    /// A layout whose poses are measured from the corner.
    pub fn new(shape: Shape, cell_size: [f32; 3]) -> Self {
        Self { shape, cell_size, centred: false }
    }

    pub(crate) fn geometry_tag(&self) -> Option<&str> {
        match &self.shape {
            Shape::Custom(tag) => Some(tag),
            Shape::Lattice | Shape::Planar => None,
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if !self.cell_size.iter().all(|side| side.is_finite() && *side > 0.0) {
            return Err(Error::invalid(format_args!("{:?} is no cell size", self.cell_size)));
        }
        check_limit!(MAX_KEY_BYTES, "the geometry's tag", self.geometry_tag().map_or(0, str::len))
    }
}

impl Default for Layout {
    /// A lattice of 16 × 16 × 16 cells.
    fn default() -> Self {
        Self::new(Shape::Lattice, [16.0; 3])
    }
}

/// What a palette says about one voxel type.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypeInfo {
    /// The name, by which types are matched between scopes.
    pub name: String,
    /// Red, green, blue and alpha.
    pub colour: Option<[u8; 4]>,
}

impl TypeInfo {
    /// A name and perhaps a colour.
    pub fn new(name: impl Into<String>, colour: Option<[u8; 4]>) -> Self {
        Self { name: name.into(), colour }
    }
}
