//! A shaded picture of a world from above. Needs the feature `map`.

use std::collections::HashMap;
use std::io::Write;

use super::colours::{colour_of, is_invisible};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::check_limit;
use crate::page::{Within, position_of};
use crate::{Area, Chunk, Job, PAGE_BYTES, Scope, Snapshot, VoxelBox};

/// What a picture shows. North, which is -z, is up.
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
}

/// The highest voxel under a pixel.
#[derive(Clone, Copy)]
struct Top {
    y: f32,
    /// 0 where there is none.
    voxel_type: i16,
}

/// Writes a PNG of the chunks in a box, no more than `max_side` pixels on a side. Each pixel has the
/// colour of the highest voxel under it that is not type 0, and is clear if there is none. Minecraft's
/// invisible blocks, such as barriers, are looked through.
///
/// # Errors
/// `NotFound` if the box holds no chunk. `OverLimit` for a side past
/// [`MAX_MAP_PIXELS`](crate::limits::MAX_MAP_PIXELS). `Cancelled`, `Damaged`, and those of `out`.
pub fn draw(
    out: impl Write,
    snapshot: &Snapshot,
    scope: &Scope,
    area: Area,
    max_side: u32,
    job: &Job,
) -> Result<Drawn> {
    draw_voxels(out, snapshot, scope, area.into(), max_side, job)
}

/// As [`draw`], for a box that is exact to a voxel.
pub fn draw_voxels(
    out: impl Write,
    snapshot: &Snapshot,
    scope: &Scope,
    voxels: VoxelBox,
    max_side: u32,
    job: &Job,
) -> Result<Drawn> {
    let area = voxels.chunks()?;
    check_limit!(MAX_MAP_PIXELS, "the picture's side", max_side as usize)?;
    let (mut low, mut high, mut total) = ([i32::MAX; 2], [i32::MIN; 2], 0);
    for found in snapshot.heads(scope, area) {
        let ([x, _, z], _) = found?;
        (low, high, total) =
            ([low[0].min(x), low[1].min(z)], [high[0].max(x), high[1].max(z)], total + 1);
    }
    if total == 0 {
        return Err(Error::not_found(format_args!("{scope} has no chunks there to draw")));
    }
    let found = VoxelBox::from(Area::new([low[0], i32::MIN, low[1]], [high[0], i32::MAX, high[1]]));
    let shown = voxels.intersection(found).unwrap_or(voxels);
    let (extent, corner) =
        ([0, 2].map(|axis| shown.size()[axis]), [0, 2].map(|axis| shown.min()[axis]));
    let voxels_per_pixel =
        extent[0].max(extent[1]).div_ceil(max_side.max(1).into()).next_power_of_two();
    let [width, height] = extent.map(|side| side.div_ceil(voxels_per_pixel) as u32);
    let drawn = Drawn { width, height, voxels_per_pixel, corner };
    let mut tops = vec![Top { y: f32::MIN, voxel_type: 0 }; width as usize * height as usize];
    let (palette, mut colours) = (snapshot.palette(scope)?, HashMap::new());
    let mut is_clear = vec![false; 1 << 16];
    for (number, info) in &palette {
        is_clear[usize::from(number.cast_unsigned())] = is_invisible(info);
    }
    is_clear[0] = true;
    for (done, chunk) in (0..).zip(snapshot.chunks(scope, area)) {
        job.step("drawing", done, total)?;
        raise(&mut tops, &drawn, &chunk?, shown, &is_clear);
    }
    let mut encoder = png::Encoder::new(out, width, height);
    encoder.set_color(png::ColorType::Rgba);
    let mut png = encoder.write_header().map_err(png_error)?;
    let mut pixels = png.stream_writer().map_err(png_error)?;
    for (row, above) in tops
        .chunks(width as usize)
        .zip([None].into_iter().chain(tops.chunks(width as usize).map(Some)))
    {
        let shade = |(x, top): (usize, &Top)| {
            let colour = *colours
                .entry(top.voxel_type)
                .or_insert_with(|| colour_of(top.voxel_type, palette.get(&top.voxel_type)));
            shaded(
                colour,
                top,
                [x.checked_sub(1).map(|west| &row[west]), above.map(|above| &above[x])],
                voxels_per_pixel,
            )
        };
        pixels.write_all(row.iter().enumerate().map(shade).collect::<Vec<_>>().as_flattened())?;
    }
    pixels.finish().map_err(png_error)?;
    png.finish().map(|()| drawn).map_err(png_error)
}

fn raise(tops: &mut [Top], drawn: &Drawn, chunk: &Chunk, shown: VoxelBox, is_clear: &[bool]) {
    let (mut types, part) = ([0; PAGE_BYTES], Within::of(shown, chunk.at()));
    chunk.resolved_types(&mut types);
    let [chunk_x, chunk_y, chunk_z] = chunk.at().map(|axis| i64::from(axis) * 16);
    let is_drawn = |index: &usize| !is_clear[usize::from(types[*index])];
    let along = |axis: usize| part.start[axis]..part.end[axis];
    for column in along(2).flat_map(|z| along(0).map(move |x| x + 256 * z)) {
        let Some(index) = along(1).rev().map(|y| column + 16 * y).find(is_drawn) else {
            continue;
        };
        let [x, y, z] = position_of(index).map(i64::from);
        let [across, down] = [chunk_x + x - drawn.corner[0], chunk_z + z - drawn.corner[1]]
            .map(|offset| (offset >> drawn.voxels_per_pixel.ilog2()) as usize);
        let (top, y) = (&mut tops[down * drawn.width as usize + across], (chunk_y + y) as f32);
        if y > top.y {
            *top = Top { y, voxel_type: types[index].cast_signed() };
        }
    }
}

/// Lit from the north-west.
fn shaded(
    [red, green, blue, _]: [u8; 4],
    top: &Top,
    neighbours: [Option<&Top>; 2],
    voxels_per_pixel: u64,
) -> [u8; 4] {
    if top.voxel_type == 0 {
        return [0; 4];
    }
    let rise: f32 = neighbours
        .into_iter()
        .flatten()
        .filter(|other| other.voxel_type != 0)
        .map(|other| top.y - other.y)
        .sum();
    let light = 1.0 + (0.09 * rise / voxels_per_pixel as f32).clamp(-0.35, 0.25);
    let [red, green, blue] = [red, green, blue].map(|channel| (f32::from(channel) * light) as u8);
    [red, green, blue, u8::MAX]
}

fn png_error(error: png::EncodingError) -> Error {
    match error {
        png::EncodingError::IoError(error) => error.into(),
        other => Error::new(ErrorKind::Io, other),
    }
}
