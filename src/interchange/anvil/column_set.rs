//! A set of columns, at a bit each.

use std::collections::BTreeMap;

/// For each region's x and z, a word for each z within it.
#[derive(Default)]
pub(super) struct ColumnSet(BTreeMap<[i32; 2], [u32; 32]>);

impl ColumnSet {
    pub fn insert(&mut self, [x, z]: [i32; 2]) {
        self.0.entry([x >> 5, z >> 5]).or_default()[(z & 31) as usize] |= 1 << (x & 31);
    }

    pub fn contains(&self, [x, z]: [i32; 2]) -> bool {
        self.0
            .get(&[x >> 5, z >> 5])
            .is_some_and(|rows| rows[(z & 31) as usize] >> (x & 31) & 1 == 1)
    }

    /// Region by region, each in the order of its file's slots.
    pub fn iter(&self) -> impl Iterator<Item = [i32; 2]> {
        self.0.iter().flat_map(|(&[x, z], rows)| {
            let slots = (0..1024).filter(|slot| rows[(slot / 32) as usize] >> (slot % 32) & 1 == 1);
            slots.map(move |slot| [x * 32 + slot % 32, z * 32 + slot / 32])
        })
    }
}
