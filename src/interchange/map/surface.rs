//! What is seen from above at each pixel, and its colour.

use foldhash::HashMap;

use super::frame::Frame;
use super::style::blend;
use crate::error::Result;
use crate::interchange::colours::{colour_of, is_invisible, is_water};
use crate::page::Within;
use crate::{Area, Chunk, Coord, Job, PAGE_BYTES, Page, Scope, Snapshot, VoxelBox};

const WATER: [u8; 3] = [58, 112, 208];
const DEEP_WATER: [u8; 3] = [16, 36, 104];
/// Below this many voxels, water gets no darker.
const DEEP: f32 = 40.0;
/// Under a ceiling, where there is no floor.
const ROCK: [u8; 4] = [22, 20, 22, 255];
const NOWHERE: f32 = f32::MIN;

#[derive(Clone, Copy, PartialEq)]
enum Matter {
    Clear,
    Water,
    Solid,
}

#[derive(Clone, Copy)]
struct Top {
    floor_y: f32,
    water_y: f32,
    floor: u16,
    /// Whether anything solid is there, seen or not.
    has_rock: bool,
}

pub(super) struct Surface<'a> {
    frame: &'a Frame,
    ceiling: Option<i64>,
    matter: Vec<Matter>,
    tops: Vec<Top>,
    colours: HashMap<u16, [u8; 4]>,
    chunks_done: u64,
}

impl<'a> Surface<'a> {
    pub fn of(
        snapshot: &Snapshot,
        scope: &Scope,
        frame: &'a Frame,
        ceiling: Option<i64>,
        job: &Job,
    ) -> Result<Self> {
        let (palette, mut matter) = (snapshot.palette(scope)?, vec![Matter::Solid; 1 << 16]);
        for (number, info) in &palette {
            matter[usize::from(*number)] = match info {
                _ if is_invisible(info) => Matter::Clear,
                _ if is_water(info) => Matter::Water,
                _ => Matter::Solid,
            };
        }
        matter[0] = Matter::Clear;
        let nothing = Top { floor_y: NOWHERE, water_y: NOWHERE, floor: 0, has_rock: false };
        let tops = vec![nothing; (frame.drawn.width * frame.drawn.height) as usize];
        let mut surface =
            Self { frame, ceiling, matter, tops, colours: HashMap::default(), chunks_done: 0 };
        let below = VoxelBox::new([i64::MIN; 3], [i64::MAX, ceiling.unwrap_or(i64::MAX), i64::MAX]);
        if let Some(shown) = frame.shown.intersection(below) {
            let scale = frame.drawn.voxels_per_pixel.ilog2() as u8;
            // A coarse cell cannot be cut at a height.
            let is_cut = shown.size()[1] < VoxelBox::from(Area::ALL).size()[1];
            match snapshot.built_pyramid_levels(scope)?.min(scale) {
                level @ 1.. if !is_cut && ceiling.is_none() => {
                    surface.take_pyramid(snapshot, scope, level, job)?
                }
                _ => surface.take_chunks(snapshot, scope, shown, job)?,
            }
        }
        for top in &surface.tops {
            let number = top.floor;
            surface
                .colours
                .entry(top.floor)
                .or_insert_with(|| colour_of(number, palette.get(&number)));
        }
        Ok(surface)
    }

    fn take_chunks(
        &mut self,
        snapshot: &Snapshot,
        scope: &Scope,
        shown: VoxelBox,
        job: &Job,
    ) -> Result<()> {
        let area = shown.chunks()?;
        for chunk in snapshot.chunks(scope, area) {
            self.advance(1, job)?;
            let chunk = chunk?;
            let [x, y, z] = chunk.at();
            let above =
                y.checked_add(1).filter(|&y| self.ceiling.is_some() && area.contains([x, y, z]));
            let above =
                above.map(|y| snapshot.reader(scope)?.load([x, y, z])).transpose()?.flatten();
            self.raise(&chunk, above, shown);
        }
        Ok(())
    }

    /// The chunks stand in for a page that is behind.
    fn take_pyramid(
        &mut self,
        snapshot: &Snapshot,
        scope: &Scope,
        level: u8,
        job: &Job,
    ) -> Result<()> {
        let shown = self.frame.shown;
        for found in snapshot.pyramid(scope, level, shown.chunks()?) {
            let found = found?;
            let first = found.at.map(|axis| axis << level);
            let beneath = Area::new(first, first.map(|axis| axis | ((1 << level) - 1)));
            match (found.page, shown.intersection(beneath.into())) {
                (_, Some(part)) if found.is_behind => {
                    self.take_chunks(snapshot, scope, part, job)?
                }
                (Some(page), Some(part)) => {
                    self.advance(1 << (2 * level), job)?;
                    self.raise_coarsely(&page, first, level, part);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn advance(&mut self, chunks: u64, job: &Job) -> Result<()> {
        job.step("drawing", self.chunks_done.min(self.frame.chunks), self.frame.chunks)?;
        self.chunks_done += chunks;
        Ok(())
    }

    /// A cell is no larger than a pixel, but may lie across the edges of up to four.
    fn raise_coarsely(&mut self, page: &Page, first: Coord, level: u8, part: VoxelBox) {
        let (types, origin) = (page.types(), VoxelBox::of_chunk(first).min());
        for (x, z) in (0..16).flat_map(|z| (0..16).map(move |x| (x, z))) {
            let start = |axis: usize, cell: usize| origin[axis] + ((cell as i64) << level);
            let column = VoxelBox::new(
                [start(0, x), i64::MIN, start(2, z)],
                [start(0, x + 1) - 1, i64::MAX, start(2, z + 1) - 1],
            );
            let Some(column) = column.intersection(part) else { continue };
            let highest = |wanted: Matter| {
                let mut cells = (0..16)
                    .rev()
                    .map(|y| (types.get(x + 16 * y + 256 * z), (start(1, y + 1) - 1) as f32));
                cells.find(|&(kind, _)| self.matter[usize::from(kind)] == wanted)
            };
            let (floor, water) = (highest(Matter::Solid), highest(Matter::Water));
            let ([west, _, north], [east, _, south]) = (column.min(), column.max());
            for [x, z] in [[west, north], [east, north], [west, south], [east, south]] {
                let top = &mut self.tops[self.frame.pixel_of(x, z)];
                if let Some(floor) = floor.filter(|&(_, y)| y > top.floor_y) {
                    (top.floor, top.floor_y) = floor;
                }
                top.water_y = water.map_or(top.water_y, |(_, y)| top.water_y.max(y));
            }
        }
    }

    /// Chunks come in any order, so each pixel keeps the highest floor and water that it has met.
    /// Under a ceiling, those count only if the voxel above them is not solid.
    fn raise(&mut self, chunk: &Chunk, above: Option<Chunk>, shown: VoxelBox) {
        let (mut types, mut types_above) = ([0; PAGE_BYTES], [0; PAGE_BYTES]);
        chunk.resolved_types(&mut types);
        let matter = |kind: u16| self.matter[usize::from(kind)];
        if matter(types[0]) == Matter::Clear && types[1..] == types[..PAGE_BYTES - 1] {
            return;
        }
        above.iter().for_each(|above| above.resolved_types(&mut types_above));
        let (part, [chunk_x, chunk_y, chunk_z]) =
            (Within::of(shown, chunk.at()), VoxelBox::of_chunk(chunk.at()).min());
        let along = |axis: usize| part.start[axis]..part.end[axis];
        let is_at_ceiling = shown.max()[1] < chunk_y + 16;
        for (x, z) in along(2).flat_map(|z| along(0).map(move |x| (x, z))) {
            let top = &mut self.tops[self.frame.pixel_of(chunk_x + x as i64, chunk_z + z as i64)];
            let mut is_covered = self.ceiling.is_some()
                && (is_at_ceiling || matter(types_above[x + 256 * z]) == Matter::Solid);
            for y in along(1).rev() {
                let (kind, height) = (types[x + 16 * y + 256 * z], (chunk_y + y as i64) as f32);
                match matter(kind) {
                    _ if height <= top.floor_y => break,
                    Matter::Solid if is_covered => top.has_rock = true,
                    Matter::Solid => (top.floor, top.floor_y) = (kind, height),
                    Matter::Water => (top.water_y, is_covered) = (top.water_y.max(height), false),
                    Matter::Clear => is_covered = false,
                }
            }
        }
    }

    /// Lit from the north-west.
    pub fn row(&self, down: u32) -> Vec<[u8; 4]> {
        let (width, scale) =
            (self.frame.drawn.width as usize, self.frame.drawn.voxels_per_pixel as f32);
        let row = |down: u32| &self.tops[down as usize * width..][..width];
        let (own, north) = (row(down), down.checked_sub(1).map(row));
        let pixel = |(x, top): (usize, &Top)| {
            let mut pixel = if top.has_rock { ROCK } else { [0; 4] };
            if top.floor_y > NOWHERE {
                let beside =
                    [x.checked_sub(1).map(|west| &own[west]), north.map(|north| &north[x])];
                let beside = beside.into_iter().flatten().filter(|other| other.floor_y > NOWHERE);
                let rise: f32 = beside.map(|other| top.floor_y - other.floor_y).sum();
                let light = 1.0 + (0.09 * rise / scale).clamp(-0.35, 0.25);
                pixel = self.colours[&top.floor].map(|channel| (f32::from(channel) * light) as u8);
                pixel[3] = u8::MAX;
            }
            if top.water_y > top.floor_y {
                let depth = (top.water_y - top.floor_y).min(DEEP);
                let [red, green, blue] = WATER;
                let [red, green, blue, _] =
                    blend([red, green, blue, u8::MAX], DEEP_WATER, depth / DEEP);
                pixel = blend(pixel, [red, green, blue], 1.0 - 0.42 * 0.86_f32.powf(depth));
            }
            pixel
        };
        own.iter().enumerate().map(pixel).collect()
    }
}
