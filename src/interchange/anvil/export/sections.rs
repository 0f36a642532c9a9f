//! Writes one section's blocks, in the way of its column's era.

use super::types::Section;
use crate::PAGE_BYTES;
use crate::anvil::own_palette::{Restored, restore};
use crate::anvil::packing::Packing;
use crate::anvil::versions::{Era, PADDED_FROM};
use crate::interchange::nbt::{self, Compound, Out, Tag};
use crate::interchange::palettes::{Grid, Indices};
use crate::interchange::refused_types::RefusedTypes;

/// How a mod of the time before 1.13 has widened the ids.
#[derive(Clone, Copy, PartialEq)]
enum Widening {
    Nibbles,
    NotEnoughIds,
    JustEnoughIds,
}

#[derive(Clone, Copy)]
pub(super) struct Style {
    pub era: Era,
    pub data_version: i32,
    widening: Widening,
}

impl Style {
    /// That of a column's sections as they came.
    pub fn like(era: Era, data_version: i32, sections: &[Compound<'_>]) -> Self {
        let has = |name, kind| {
            sections.iter().any(|one| one.get(name).is_some_and(|tag| tag.kind == kind))
        };
        let widening = match era {
            Era::Numbers if has("Palette", nbt::INTS) => Widening::JustEnoughIds,
            Era::Numbers if has("Blocks16", nbt::BYTES) => Widening::NotEnoughIds,
            _ => Widening::Nibbles,
        };
        Self { era, data_version, widening }
    }

    /// `own_palette` is used if it fits the states.
    pub fn write(
        self,
        section: &Section<'_>,
        own_palette: Option<[Tag<'_>; 2]>,
        out: &mut Out,
        refused: &mut RefusedTypes,
    ) {
        if self.era == Era::Numbers {
            return self.write_numbered(section, out, refused);
        }
        let is_container = self.era == Era::Containers;
        let [palette, data] =
            if is_container { ["palette", "data"] } else { ["Palette", "BlockStates"] };
        if is_container {
            out.begin("block_states");
        }
        let usual =
            || Vec::from_iter(section.states.iter().map(|state| state.entry(self.data_version)));
        match own_palette.and_then(|own| restore(own, &usual())) {
            Some(Restored { kind, entries, places }) => {
                out.list(palette, kind, entries.len());
                entries.iter().for_each(|entry| _ = out.raw(entry));
                self.write_indices(data, entries.len(), &section.indices.looked_up(&places), out);
            }
            None => {
                out.list(palette, nbt::COMPOUND, section.states.len());
                for state in &section.states {
                    match state.entry(self.data_version) {
                        Some(entry) => _ = out.raw(entry),
                        None => refused.named(&state.name),
                    }
                }
                let entries = section.states.len();
                match &section.indices {
                    Indices::Zero => self.write_indices(data, entries, &[0_u8; PAGE_BYTES], out),
                    Indices::Bytes(indices) => self.write_indices(data, entries, indices, out),
                    Indices::Wide(indices) => self.write_indices(data, entries, indices, out),
                }
            }
        }
        if is_container {
            out.end();
        }
    }

    fn write_indices<T: Copy + Into<u64>>(
        self,
        name: &str,
        entries: usize,
        indices: &[T; PAGE_BYTES],
        out: &mut Out,
    ) {
        if entries > 1 || self.era == Era::Palettes {
            let packing = Packing::for_palette(entries, 4, self.data_version >= PADDED_FROM);
            out.field(nbt::LONGS, name).count(packing.longs_for(PAGE_BYTES));
            packing.pack(indices, &mut out.0);
        }
    }

    fn write_numbered(self, section: &Section<'_>, out: &mut Out, refused: &mut RefusedTypes) {
        let [highest_id, highest_data] = match self.widening {
            Widening::JustEnoughIds => [u32::MAX >> 4, 15],
            _ => [u16::MAX.into(); 2],
        };
        let mut states = Vec::with_capacity(section.states.len());
        for state in &section.states {
            let numbers =
                state.numbers.filter(|&[id, data]| id <= highest_id && data <= highest_data);
            if numbers.is_none() {
                refused.named(&state.name);
            }
            states.push(numbers.unwrap_or_default());
        }
        if self.widening == Widening::JustEnoughIds {
            let palette: Vec<_> =
                states.iter().map(|[id, data]| (id << 4 | data).cast_signed()).collect();
            out.ints("Palette", &palette);
            states = (0..states.len() as u32).map(|index| [index >> 4, index & 15]).collect();
        }
        let [ids, data] = [0, 1].map(|half| {
            section.indices.looked_up(&Vec::from_iter(states.iter().map(|pair| pair[half] as u16)))
        });
        let [all_ids, all_data] =
            [0, 1].map(|half| states.iter().fold(0, |bits, pair| bits | pair[half]));
        let nibbles = |values: &Grid, shift: u32| -> Vec<u8> {
            let byte =
                |&[low, high]: &[u16; 2]| (low >> shift & 15 | (high >> shift & 15) << 4) as u8;
            values.as_chunks().0.iter().map(byte).collect()
        };
        if self.widening == Widening::NotEnoughIds {
            out.bytes("Blocks16", ids.map(u16::to_be_bytes).as_flattened());
        } else {
            out.bytes("Blocks", &ids.map(|id| id as u8));
            for (name, shift) in [("Add", 8), ("Add2", 12)] {
                if all_ids >> shift & 15 != 0 {
                    out.bytes(name, &nibbles(&ids, shift));
                }
            }
        }
        out.bytes("Data", &nibbles(&data, 0));
        if all_data > 15 {
            out.bytes("Data16", data.map(u16::to_be_bytes).as_flattened());
        }
    }
}
