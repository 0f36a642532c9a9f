//! Biomes, between Minecraft's cells and a channel with a value for each voxel.

use foldhash::HashMap;

use super::packing::Packing;
use crate::PAGE_BYTES;
use crate::interchange::nbt::{self, Out, Tag};
use crate::interchange::palettes::index_in_first_order;
use crate::page::{PackedSamples, Samples};

pub(super) const DEFAULT_BIOME: &str = "minecraft:plains";
/// From 1.15 on, a section has cells of 4 × 4 × 4 blocks.
const CUBES: usize = 64;
/// Before that, a chunk has a cell for each x and z.
const PILLARS: usize = 256;
/// The cells of a world that is 384 blocks high, and so begins at y -64.
const CELLS_OF_A_DEEP_WORLD: usize = 24 * CUBES;

/// The biomes of one section. Before 1.18 a biome's name is its number.
#[derive(Clone, PartialEq)]
pub(super) struct Cells {
    pub names: Vec<String>,
    indices: Vec<u16>,
}

impl Cells {
    pub fn all_default() -> Self {
        Self { names: vec![DEFAULT_BIOME.into()], indices: vec![0; CUBES] }
    }

    /// From a section's `biomes` or `noise_biomes`, if that can be read.
    pub fn of_container(container: Tag<'_>) -> Option<Self> {
        let container = container.compound()?;
        let name = |name: Tag<'_>| {
            name.text().filter(|name| name.len() <= crate::limits::MAX_KEY_BYTES).map(String::from)
        };
        let names: Vec<_> =
            container.get("palette")?.items().take(PILLARS).map(name).collect::<Option<_>>()?;
        let mut indices = vec![0; CUBES];
        if names.len() > 1 {
            let longs = container.get("data")?.longs()?;
            // At 16 bits the cubes take fewer longs than the blocks do at one.
            if longs.len() > CUBES / 4 {
                indices.resize(PAGE_BYTES, 0);
            }
            let usual = Packing::for_palette(names.len(), 1, true);
            let mut packings = (usual.bits..=16).map(|bits| Packing { bits, ..usual });
            packings
                .find(|one| one.longs_for(indices.len()) == longs.len())?
                .unpack(longs, &mut indices);
        }
        let is_sound = indices.iter().all(|&index| usize::from(index) < names.len());
        is_sound.then_some(Self { names, indices })
    }

    /// With a cell for each block, as from 26.4 on. A single name does not show that it has those.
    pub fn by_block(mut self) -> Self {
        if self.names.len() == 1 {
            self.indices = vec![0; PAGE_BYTES];
        }
        self
    }

    /// From a section's part of a [`BiomeArray`].
    pub fn of_numbers(numbers: &[i32]) -> Self {
        let mut seen = Vec::new();
        let mut index = |number: &i32| {
            let known = seen.iter().position(|known| known == number).unwrap_or(seen.len());
            seen.extend((known == seen.len()).then_some(*number));
            known as u16
        };
        let indices = numbers.iter().map(&mut index).collect();
        Self { names: seen.iter().map(i32::to_string).collect(), indices }
    }

    pub fn write_container(&self, name: &str, out: &mut Out) {
        out.begin(name).list("palette", nbt::STRING, self.names.len());
        self.names.iter().for_each(|name| _ = out.string(name));
        if self.names.len() > 1 {
            let packing = Packing::for_palette(self.names.len(), 1, true);
            out.field(nbt::LONGS, "data").count(packing.longs_for(self.indices.len()));
            packing.pack(&self.indices, &mut out.0);
        }
        out.end();
    }

    pub fn to_page(&self, number_of: impl Fn(&str) -> u16) -> PackedSamples {
        let numbers: Vec<u16> = self.names.iter().map(|name| number_of(name)).collect();
        if let [only] = numbers[..] {
            return PackedSamples::filled(size_of::<u16>(), only.into());
        }
        let mut page = [0; PAGE_BYTES];
        let number = |cell: usize| numbers[usize::from(self.indices[cell])];
        let rows = page.as_chunks_mut::<16>().0;
        for row in 0..rows.len() {
            let (y, z) = (row % 16, row / 16);
            rows[row] = match self.indices.len() {
                PAGE_BYTES => std::array::from_fn(|x| number(x + 16 * z + 256 * y)),
                PILLARS if y == 0 => std::array::from_fn(|x| number(x + 16 * z)),
                CUBES if y % 4 == 0 => {
                    std::array::from_fn(|x| number(x / 4 + z / 4 * 4 + y / 4 * 16))
                }
                _ => rows[row - 1],
            };
        }
        PackedSamples::of(&Samples::new(&page))
    }

    /// These cells as a page has them, if that is any different. A cell goes by its lowest corner,
    /// and stays if the value there has no name.
    pub fn changed_by(
        &self,
        page: &[u16; PAGE_BYTES],
        names: &HashMap<u16, String>,
    ) -> Option<Self> {
        let (mut changed, mut last) = (None, None);
        for (cell, &index) in self.indices.iter().enumerate() {
            let number = page[corner(cell, self.indices.len())];
            // Nearly every cell is like the one before.
            let other_name = match last {
                Some((cell, name)) if cell == (number, index) => name,
                _ => names
                    .get(&number)
                    .filter(|name| can_follow(&self.names[usize::from(index)], name)),
            };
            last = Some(((number, index), other_name));
            if let Some(name) = other_name {
                let changed: &mut Self = changed.get_or_insert_with(|| self.clone());
                let known = changed.names.iter().position(|known| known == name);
                changed.indices[cell] = known.unwrap_or(changed.names.len()) as u16;
                changed.names.extend(known.is_none().then(|| name.clone()));
            }
        }
        let Self { names, mut indices } = changed?;
        let used = index_in_first_order(&mut indices).into_iter();
        Some(Self { names: used.map(|index| names[usize::from(index)].clone()).collect(), indices })
    }
}

/// Whether a biome is another, of the same era: a number is no name, nor the other way round.
fn can_follow(old: &str, new: &str) -> bool {
    old != new && old.parse::<i32>().is_ok() == new.parse::<i32>().is_ok()
}

fn corner(cell: usize, cells: usize) -> usize {
    match cells {
        PAGE_BYTES => cell % 16 + cell / 256 * 16 + cell / 16 % 16 * 256,
        PILLARS => cell % 16 + cell / 16 * 256,
        _ => 4 * (cell % 4 + cell / 16 * 16 + cell / 4 % 4 * 256),
    }
}

/// A chunk's `Biomes`, before 1.18.
#[derive(Clone)]
pub(super) struct BiomeArray {
    numbers: Vec<i32>,
    has_bytes: bool,
}

impl BiomeArray {
    pub fn read(tag: Tag<'_>) -> Option<Self> {
        let numbers = match tag.bytes() {
            Some(bytes) => bytes.iter().map(|&byte| byte.into()).collect(),
            None => tag.ints()?.collect(),
        };
        Some(Self { numbers, has_bytes: tag.kind == nbt::BYTES })
    }

    fn part_for(&self, y: i32) -> Option<std::ops::Range<usize>> {
        let lowest = match self.numbers.len() {
            PILLARS => return Some(0..PILLARS),
            CELLS_OF_A_DEEP_WORLD => -4,
            _ => 0,
        };
        let start = usize::try_from(y.checked_sub(lowest)?).ok()?.checked_mul(CUBES)?;
        Some(start..start + CUBES).filter(|part| part.end <= self.numbers.len())
    }

    pub fn numbers_for(&self, y: i32) -> Option<&[i32]> {
        Some(&self.numbers[self.part_for(y)?])
    }

    /// Takes the cells that differ from `before`, and whose names are numbers.
    pub fn change(&mut self, y: i32, before: &Cells, after: &Cells) {
        for (cell, place) in self.part_for(y).into_iter().flatten().enumerate() {
            let [before, after] =
                [before, after].map(|cells| &cells.names[usize::from(cells.indices[cell])]);
            if let (true, Ok(number)) = (before != after, after.parse()) {
                self.numbers[place] = number;
            }
        }
    }

    pub fn write(&self, out: &mut Out) {
        match self.has_bytes {
            true => out.bytes("Biomes", &self.numbers.iter().map(|&n| n as u8).collect::<Vec<_>>()),
            false => out.ints("Biomes", &self.numbers),
        };
    }
}
