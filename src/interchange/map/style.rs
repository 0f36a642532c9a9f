//! How a map is to look, and what was drawn.

use std::collections::HashSet;
use std::fmt::Debug;

use crate::Snapshot;

/// What a picture shows. North is up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Drawn {
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// How many voxels a pixel's side stands for: a power of two.
    pub voxels_per_pixel: u64,
    /// The world x and z of the top left corner.
    pub corner: [i64; 2],
    /// Whether north is +z, as in a world from Luanti. Otherwise it is -z.
    pub is_z_up: bool,
    /// The chunks that [`Style::without_outliers`] left out.
    pub chunks_left_out: u64,
}

/// How [`draw`](super::draw) draws.
///
/// ```
/// let nether = chunkvault::map::Style::new().ceiling(100).grid();
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Style {
    pub(super) max_side: u32,
    pub(super) ceiling: Option<i64>,
    pub(super) has_grid: bool,
    pub(super) drops_outliers: bool,
    pub(super) marked: HashSet<[i32; 2]>,
    pub(super) earlier: Option<Snapshot>,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            max_side: 2048,
            ceiling: None,
            has_grid: false,
            drops_outliers: false,
            marked: HashSet::new(),
            earlier: None,
        }
    }
}

impl Style {
    /// The view from the sky, at 2,048 pixels on a side at most.
    pub fn new() -> Self {
        Self::default()
    }

    /// A world that is larger than this many pixels is scaled down.
    pub fn max_side(self, max_side: u32) -> Self {
        Self { max_side, ..self }
    }

    /// Looks down from this y through any rock, to the first floor that has room above it. This is
    /// for caves and for the Nether. Where there is no such floor the picture is dark.
    pub fn ceiling(self, y: i64) -> Self {
        Self { ceiling: Some(y), ..self }
    }

    /// Tints in red the columns with a chunk that has been written or deleted since an earlier state of the
    /// same store, such as a [save point](Snapshot::as_of).
    pub fn changed_since(self, earlier: Snapshot) -> Self {
        Self { earlier: Some(earlier), ..self }
    }

    /// Draws lines at round coordinates, with their x along the top and their z along the left.
    pub fn grid(self) -> Self {
        Self { has_grid: true, ..self }
    }

    /// Leaves out chunks that lie far from the rest, if they would make the picture coarser.
    pub fn without_outliers(self) -> Self {
        Self { drops_outliers: true, ..self }
    }

    /// Tints red the columns of chunks at these x and z.
    pub fn marked(self, columns: impl IntoIterator<Item = [i32; 2]>) -> Self {
        Self { marked: columns.into_iter().collect(), ..self }
    }
}

/// Lays a colour over a pixel, which may be clear.
pub(super) fn blend(under: [u8; 4], over: [u8; 3], share: f32) -> [u8; 4] {
    let (mut pixel, through) = (under, f32::from(under[3]) / 255.0 * (1.0 - share));
    for (channel, over) in pixel.iter_mut().zip(over) {
        *channel = ((f32::from(*channel) * through + f32::from(over) * share) / (through + share))
            .round() as u8;
    }
    pixel[3] = ((through + share) * 255.0).round() as u8;
    pixel
}
