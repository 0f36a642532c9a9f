//! The kernels of wide pages and channels, written once over a 16-byte vector, in safe code.

use bytemuck::must_cast;

use super::kernels::{Palette, Planes};
use super::row_delta::{ROWS, Row};
use super::scalar::Scalar;
use super::vector::Lanes;
use super::{Voxels, WideVoxels, Window, renumber};

/// A search takes eight types at a time. Past this many groups, plain code is quicker.
const MAX_GROUPS: usize = 8;

impl<L: Lanes> Planes for L {
    #[inline(always)]
    fn index(self, types: &WideVoxels, indices: &mut Voxels) -> Option<Palette> {
        index(self, types, indices, |_, _| None)
    }

    #[inline(always)]
    fn look_up(self, indices: &Voxels, palette: &[u16], window: &Window, out: &mut [u16]) {
        let is_thin = window.part.end[0] - window.part.start[0] == 1;
        match palette.len() {
            ..=16 if !is_thin => look_up::<L, 1>(self, indices, palette, window, out),
            ..=32 if !is_thin => look_up::<L, 2>(self, indices, palette, window, out),
            ..=64 if !is_thin => look_up::<L, 4>(self, indices, palette, window, out),
            _ => Scalar.look_up(indices, palette, window, out),
        }
    }

    #[inline(always)]
    fn distinct(self, bytes: &Voxels) -> Palette {
        renumber::distinct(self, bytes)
    }

    #[inline(always)]
    fn translate(self, bytes: &mut Voxels, table: &[u8; 256]) {
        renumber::translate(self, bytes, table)
    }

    #[inline(always)]
    fn bit_masks(self, row: &Row) -> [u16; 8] {
        let (mut masks, mut bytes): (_, L::Vector) = ([0; 8], must_cast(*row));
        for mask in &mut masks {
            *mask = self.top_bits(bytes);
            bytes = self.add(bytes, bytes);
        }
        masks
    }

    #[inline(always)]
    fn join_bits(self, masks: &[[u8; 2]]) -> Row {
        let mut bytes: L::Vector = must_cast([0_u8; 16]);
        for &mask in masks {
            bytes = self.add(self.add(bytes, bytes), self.spread(u16::from_le_bytes(mask)));
        }
        must_cast(bytes)
    }
}

/// `find_pair` is a shortcut for wider vectors: the indices of two rows, if the groups have all their types.
#[inline(always)]
pub(super) fn index<L: Lanes>(
    lanes: L,
    types: &WideVoxels,
    indices: &mut Voxels,
    find_pair: impl Fn(&[Group], &[u16; 32]) -> Option<[u8; 32]>,
) -> Option<Palette> {
    let mut finder =
        Finder { palette: Palette::new(), groups: [Group::EMPTY; MAX_GROUPS], used: 0 };
    for (pair, out) in types.as_chunks::<32>().0.iter().zip(indices.as_chunks_mut::<32>().0) {
        if let Some(found) = find_pair(&finder.groups[..finder.used], pair) {
            *out = found;
            continue;
        }
        for (row, out) in pair.as_chunks::<16>().0.iter().zip(out.as_chunks_mut::<16>().0) {
            loop {
                let places = finder.find(lanes, row);
                let known = lanes.differing(places, must_cast([0_u8; 16]));
                if known == u16::MAX {
                    *out = must_cast(lanes.add(places, must_cast([u8::MAX; 16])));
                    break;
                } else if finder.palette.len() == 8 * MAX_GROUPS {
                    return Scalar.index(types, indices);
                }
                finder.add(row[known.trailing_ones() as usize]);
            }
        }
    }
    Some(finder.palette)
}

/// A shuffle looks up 16 entries, so the palette becomes `TABLES` tables for each half of a type.
#[inline(always)]
fn look_up<L: Lanes, const TABLES: usize>(
    lanes: L,
    indices: &Voxels,
    palette: &[u16],
    window: &Window,
    out: &mut [u16],
) {
    let (mut lows, mut highs) = ([[0_u8; 16]; TABLES], [[0_u8; 16]; TABLES]);
    let halves = lows.as_flattened_mut().iter_mut().zip(highs.as_flattened_mut());
    for ((low, high), kind) in halves.zip(palette) {
        [*low, *high] = kind.to_le_bytes();
    }
    let rows: &[Row; ROWS] = bytemuck::must_cast_ref(indices);
    window.write(
        out,
        #[inline(always)]
        |row| {
            let mut index: L::Vector = must_cast(rows[row]);
            let mut low = lanes.shuffle(must_cast(lows[0]), index);
            let mut high = lanes.shuffle(must_cast(highs[0]), index);
            for table in 1..TABLES {
                // A lane whose index falls below 0 belongs to an earlier table, and keeps its type.
                index = lanes.add(index, must_cast([16_u8.wrapping_neg(); 16]));
                low = lanes.select(index, low, lanes.shuffle(must_cast(lows[table]), index));
                high = lanes.select(index, high, lanes.shuffle(must_cast(highs[table]), index));
            }
            must_cast(lanes.zip(low, high))
        },
        |index| palette[usize::from(indices[index])],
    );
}

/// Looks 16 types up in a palette at once.
struct Finder {
    palette: Palette,
    groups: [Group; MAX_GROUPS],
    /// How many of the groups have entries.
    used: usize,
}

/// Eight entries of a palette, each of which has a bit.
#[derive(Clone, Copy)]
pub(super) struct Group {
    /// For each of a type's four nibbles and each of its values, the entries that have it.
    pub having: [Row; 4],
    /// For each half of an entry's bit, its place in the palette, counted from 1.
    pub places: [Row; 2],
}

impl Group {
    const EMPTY: Self = Self { having: [[0; 16]; 4], places: [[0; 16]; 2] };
}

impl Finder {
    fn add(&mut self, kind: u16) {
        let (group, entry) = (&mut self.groups[self.palette.len() / 8], self.palette.len() % 8);
        for (nibble, having) in group.having.iter_mut().enumerate() {
            having[usize::from(kind >> (4 * nibble) & 15)] |= 1 << entry;
        }
        self.palette.push(kind);
        group.places[entry / 4][1 << (entry % 4)] = self.palette.len() as u8;
        self.used = self.palette.len().div_ceil(8);
    }

    /// Each type's place counted from 1, or 0 if the palette lacks it.
    #[inline(always)]
    fn find<L: Lanes>(&self, lanes: L, row: &[u16; 16]) -> L::Vector {
        let [low, high] = lanes.unzip(must_cast(*row));
        let ([a, b], [c, d]) = (lanes.halves(low), lanes.halves(high));
        let mut places: L::Vector = must_cast([0_u8; 16]);
        for Group { having, places: [lower, upper] } in &self.groups[..self.used] {
            let by_low = lanes.and(
                lanes.shuffle(must_cast(having[0]), a),
                lanes.shuffle(must_cast(having[1]), b),
            );
            let by_high = lanes.and(
                lanes.shuffle(must_cast(having[2]), c),
                lanes.shuffle(must_cast(having[3]), d),
            );
            let [first, second] = lanes.halves(lanes.and(by_low, by_high));
            let place = lanes.add(
                lanes.shuffle(must_cast(*lower), first),
                lanes.shuffle(must_cast(*upper), second),
            );
            places = lanes.add(places, place);
        }
        places
    }
}
