//! A shaded picture of a world from above. Needs the feature `map`.

mod changes;
mod frame;
mod grid;
mod style;
mod surface;

pub use style::{Drawn, Style};

use std::collections::HashSet;
use std::io::Write;

use crate::error::{Error, ErrorKind, Result};
use crate::limits::check_limit;
use crate::{Job, Scope, Snapshot, VoxelBox};
use frame::Frame;
use style::blend;
use surface::Surface;

const MARK: [u8; 3] = [255, 24, 24];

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
    let (voxels, mut marked) = (voxels.into(), style.marked.clone());
    let frame = Frame::around(snapshot, scope, voxels, style)?;
    if let Some(earlier) = &style.earlier {
        marked.extend(changes::changed_columns(
            [earlier, snapshot],
            scope,
            frame.shown.chunks()?,
            job,
        )?);
    }
    let surface = Surface::of(snapshot, scope, &frame, style.ceiling, job)?;
    let drawn = frame.drawn;
    let mut encoder = png::Encoder::new(out, drawn.width, drawn.height);
    encoder.set_color(png::ColorType::Rgba);
    let mut png = encoder.write_header().map_err(png_error)?;
    let mut pixels = png.stream_writer().map_err(png_error)?;
    let (marks, grid) =
        (marked_pixels(&frame, &marked), style.has_grid.then(|| grid::Grid::over(&frame)));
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

fn marked_pixels(frame: &Frame, columns: &HashSet<[i32; 2]>) -> Vec<bool> {
    let Drawn { width, height, .. } = frame.drawn;
    let mut marks = vec![false; if columns.is_empty() { 0 } else { (width * height) as usize }];
    for &[x, z] in columns {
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

fn png_error(error: png::EncodingError) -> Error {
    match error {
        png::EncodingError::IoError(error) => error.into(),
        other => Error::new(ErrorKind::Io, other),
    }
}
