//! The terrain, tiled to any size, and what each chunk should hold.

use std::ops::RangeInclusive;
use std::sync::Arc;

use chunkvault::{Coord, Page};

use crate::terrain::{Terrain, spread};

pub type Column = [i32; 2];

#[derive(Clone)]
pub struct World {
    /// One after another. Kept as `u16` so that a wide page is aligned.
    pages: Arc<[u16]>,
    fingerprints: Arc<[u64]>,
    /// Whether a voxel takes two bytes.
    pub is_wide: bool,
    /// Columns along x and along z, both from 0.
    pub side: i32,
    /// For each column, the y and the page of each of its chunks.
    columns: Vec<Vec<(i32, u32)>>,
    in_order: Vec<Column>,
}

/// What a read handed out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub chunks: u64,
    sum: u64,
}

impl Tally {
    pub fn add(&mut self, at: Coord, page: &[u8]) {
        self.add_fingerprint(at, fingerprint(page));
    }

    fn add_fingerprint(&mut self, at: Coord, fingerprint: u64) {
        let place = at
            .iter()
            .fold(1_u64, |hash, &axis| (hash ^ axis as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        self.chunks += 1;
        self.sum = self.sum.wrapping_add(fingerprint.wrapping_mul(place | 1));
    }

    pub fn and(self, other: Self) -> Self {
        Self { chunks: self.chunks + other.chunks, sum: self.sum.wrapping_add(other.sum) }
    }
}

/// Fletcher sums, which cover every byte and its place at a small part of any engine's cost.
fn fingerprint(page: &[u8]) -> u64 {
    let (mut plain, mut weighted) = ([0_u64; 8], [0_u64; 8]);
    for line in page.as_chunks::<64>().0 {
        for (lane, word) in line.as_chunks::<8>().0.iter().enumerate() {
            plain[lane] = plain[lane].wrapping_add(u64::from_le_bytes(*word));
            weighted[lane] = weighted[lane].wrapping_add(plain[lane]);
        }
    }
    plain
        .iter()
        .chain(&weighted)
        .fold(0, |hash: u64, &lane| hash.rotate_left(5).wrapping_mul(31).wrapping_add(lane))
}

/// Spatial order for the peers' keys: x and z interleaved, and then y. A column is one range.
pub fn key([x, y, z]: Coord) -> u64 {
    let spread = |axis: i32| {
        let steps = [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)];
        steps.iter().fold(axis as u64, |bits, (shift, mask)| (bits | bits << shift) & mask)
    };
    (spread(x) << 1 | spread(z)) << 8 | (y + 128) as u64
}

pub fn coordinate(key: u64) -> Coord {
    let gather = |bits: u64| {
        let steps = [(1, 0x3333_3333), (2, 0x0f0f_0f0f), (4, 0x00ff_00ff), (8, 0xffff)];
        steps.iter().fold(bits & 0x5555_5555, |bits, (shift, mask)| (bits | bits >> shift) & mask)
            as i32
    };
    [gather(key >> 9), (key & 255) as i32 - 128, gather(key >> 8)]
}

impl World {
    pub fn tiled(terrain: &Terrain, chunks: usize) -> Self {
        Self::new(terrain, chunks, false)
    }

    pub fn wide(terrain: &Terrain, chunks: usize) -> Self {
        Self::new(terrain, chunks, true)
    }

    fn new(terrain: &Terrain, chunks: usize, is_wide: bool) -> Self {
        let (mut pages, mut fingerprints) = (Vec::new(), Vec::new());
        for (_, page) in terrain.columns.iter().flatten() {
            let start = pages.len();
            match is_wide {
                true => pages.extend(spread(page)),
                false => pages.extend(bytemuck::cast::<_, [u16; 2048]>(*page)),
            }
            fingerprints.push(fingerprint(bytemuck::cast_slice(&pages[start..])));
        }
        let mut numbers = 0..;
        let source: Vec<Vec<(i32, u32)>> = terrain
            .columns
            .iter()
            .map(|column| column.iter().map(|(y, _)| *y).zip(&mut numbers).collect())
            .collect();
        let side = (chunks * source.len() / fingerprints.len()).isqrt() + 1;
        let columns = source.iter().cycle().take(side * side).cloned().collect();
        let (pages, fingerprints, side) = (pages.into(), fingerprints.into(), side as i32);
        Self { pages, fingerprints, is_wide, side, columns, in_order: columns_from([0, 0], side) }
    }

    fn stack(&self, [x, z]: Column) -> &[(i32, u32)] {
        &self.columns[(x * self.side + z) as usize]
    }

    pub fn chunks_of(&self, column @ [x, z]: Column) -> impl Iterator<Item = Coord> {
        self.stack(column).iter().map(move |&(y, _)| [x, y, z])
    }

    pub fn page(&self, [x, y, z]: Coord) -> &[u8] {
        let (_, number) = self
            .stack([x, z])
            .iter()
            .find(|(own, _)| *own == y)
            .expect("the chunk is in the world");
        let length = page_bytes(self.is_wide);
        &bytemuck::cast_slice(&self.pages)[*number as usize * length..][..length]
    }

    /// The page as chunkvault takes it.
    pub fn vault_page(&self, at: Coord) -> Page {
        match self.is_wide {
            true => Page::from_types(bytemuck::from_bytes(self.page(at))),
            false => Page::from(bytemuck::from_bytes::<[u8; 4096]>(self.page(at))),
        }
    }

    /// Gives each of the chunks another page.
    pub fn change(&mut self, chunks: &[Coord]) {
        for &[x, y, z] in chunks {
            let stack = &mut self.columns[(x * self.side + z) as usize];
            stack
                .iter_mut()
                .filter(|(own, _)| *own == y)
                .for_each(|(_, number)| *number = (*number + 977) % self.fingerprints.len() as u32);
        }
    }

    /// Every column, in spatial order.
    pub fn in_order(&self) -> &[Column] {
        &self.in_order
    }

    pub fn whole(&self) -> Tally {
        self.expected(self.in_order(), -128..=127)
    }

    pub fn chunks_in(&self, columns: &[Column]) -> Vec<Coord> {
        columns.iter().flat_map(|&column| self.chunks_of(column)).collect()
    }

    pub fn expected(&self, columns: &[Column], heights: RangeInclusive<i32>) -> Tally {
        let mut tally = Tally::default();
        for &[x, z] in columns {
            for &(y, number) in self.stack([x, z]).iter().filter(|(y, _)| heights.contains(y)) {
                tally.add_fingerprint([x, y, z], self.fingerprints[number as usize]);
            }
        }
        tally
    }
}

pub fn page_bytes(is_wide: bool) -> usize {
    if is_wide { 8192 } else { 4096 }
}

/// The columns of a square, in spatial order.
fn columns_from([x, z]: Column, side: i32) -> Vec<Column> {
    let mut columns: Vec<Column> =
        (x..x + side).flat_map(|x| (z..z + side).map(move |z| [x, z])).collect();
    columns.sort_by_cached_key(|&[x, z]| key([x, 0, z]));
    columns
}

pub fn columns_around([x, _, z]: Coord, radius: i32) -> Vec<Column> {
    columns_from([x - radius, z - radius], 2 * radius + 1)
}
