//! A shaded picture of a world from above. Needs the feature `map`.

mod frame;
mod grid;
mod surface;

use std::collections::HashSet;
use std::io::Write;

use crate::error::{Error, ErrorKind, Result};
use crate::limits::check_limit;
use crate::{Job, Scope, Snapshot, VoxelBox};
use frame::Frame;
use surface::Surface;

const MARK: [u8; 3] = [255, 24, 24];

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

/// How [`draw`] draws.
///
/// ```
/// let nether = chunkvault::map::Style::new().ceiling(100).grid();
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Style {
    max_side: u32,
    ceiling: Option<i64>,
    has_grid: bool,
    drops_outliers: bool,
    marked: HashSet<[i32; 2]>,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            max_side: 2048,
            ceiling: None,
            has_grid: false,
            drops_outliers: false,
            marked: HashSet::new(),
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

/// Writes a PNG of the chunks in a box, given in chunks or in voxels. Each pixel has the
/// colour of the highest voxel under it that is not type 0, and is clear if there is none. Invisible
/// blocks, such as barriers, are looked through, and so is shallow water. A picture that is scaled down
/// comes from the scope's [pyramid](crate::Store::build_pyramid) if it has one and the box has every height.
///
/// ```no_run
/// use chunkvault::{Area, Job, Options, map};
///
/// let store = Options::new().read_only().open("world.vault")?;
/// let (png, world) = (std::fs::File::create("world.png")?, store.scope("")?);
/// let drawn = map::draw(png, &store.snapshot()?, &world, Area::ALL, &map::Style::new(), &Job::new())?;
/// println!("a pixel is {} voxels wide", drawn.voxels_per_pixel);
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// `NotFound` if the box holds no chunk. `OverLimit` for a side past
/// [`MAX_MAP_PIXELS`](crate::limits::MAX_MAP_PIXELS). `Cancelled`, `Damaged`, and those of `out`.
pub fn draw(
    out: impl Write,
    snapshot: &Snapshot,
    scope: &Scope,
    voxels: impl Into<VoxelBox>,
    style: &Style,
    job: &Job,
) -> Result<Drawn> {
    check_limit!(MAX_MAP_PIXELS, "the picture's side", style.max_side as usize)?;
    let frame = Frame::around(snapshot, scope, voxels.into(), style)?;
    let surface = Surface::of(snapshot, scope, &frame, style.ceiling, job)?;
    let drawn = frame.drawn;
    let mut encoder = png::Encoder::new(out, drawn.width, drawn.height);
    encoder.set_color(png::ColorType::Rgba);
    let mut png = encoder.write_header().map_err(png_error)?;
    let mut pixels = png.stream_writer().map_err(png_error)?;
    let (marks, grid) =
        (marked_pixels(&frame, style), style.has_grid.then(|| grid::Grid::over(&frame)));
    for down in 0..drawn.height {
        let mut row = surface.row(down);
        for (pixel, &is_marked) in
            row.iter_mut().zip(marks.iter().skip((down * drawn.width) as usize))
        {
            if is_marked {
                *pixel = blend(*pixel, MARK, 0.6);
            }
        }
        grid.iter().for_each(|grid| grid.paint(&mut row, down));
        pixels.write_all(row.as_flattened())?;
    }
    pixels.finish().map_err(png_error)?;
    png.finish().map(|()| drawn).map_err(png_error)
}

fn marked_pixels(frame: &Frame, style: &Style) -> Vec<bool> {
    let Drawn { width, height, .. } = frame.drawn;
    let mut marks =
        vec![false; if style.marked.is_empty() { 0 } else { (width * height) as usize }];
    for &[x, z] in &style.marked {
        for step in 0..256 {
            let [x, z] =
                [(x, step % 16), (z, step / 16)].map(|(chunk, step)| i64::from(chunk) * 16 + step);
            if frame.shown.contains([x, frame.shown.min()[1], z]) {
                marks[frame.pixel_of(x, z)] = true;
            }
        }
    }
    marks
}

/// Lays a colour over a pixel, which may be clear.
fn blend(under: [u8; 4], over: [u8; 3], share: f32) -> [u8; 4] {
    let (mut pixel, through) = (under, f32::from(under[3]) / 255.0 * (1.0 - share));
    for (channel, over) in pixel.iter_mut().zip(over) {
        *channel = ((f32::from(*channel) * through + f32::from(over) * share) / (through + share))
            .round() as u8;
    }
    pixel[3] = ((through + share) * 255.0).round() as u8;
    pixel
}

fn png_error(error: png::EncodingError) -> Error {
    match error {
        png::EncodingError::IoError(error) => error.into(),
        other => Error::new(ErrorKind::Io, other),
    }
}
