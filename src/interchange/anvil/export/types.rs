//! A scope's types as Minecraft's block states.

use std::sync::atomic::{AtomicI32, Ordering};

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::anvil::game::check_name;
use crate::anvil::packing::transpose;
use crate::anvil::states::entry_keys;
use crate::anvil::versions::LOWERCASE_KEYS_FROM;
use crate::error::Result;
use crate::interchange::block_names::{AIR, BlockName, BlockTypes, numbered};
use crate::interchange::nbt::Out;
use crate::interchange::palettes::{Indices, Palette, has_twins};
use crate::{Chunk, PAGE_BYTES, Page, Scope, Snapshot};

pub(super) struct State {
    pub name: String,
    /// Of the name.
    pub digest: u64,
    /// Its palette entry with the older keys and with the newer, if it can have one.
    entries: Option<[Vec<u8>; 2]>,
    /// Its id and data, if it is from before 1.13.
    pub numbers: Option<[u32; 2]>,
    /// The last DataVersion that was found to have it.
    fits: AtomicI32,
}

impl State {
    fn new(name: &str, is_block: bool) -> Self {
        let entry = |parsed: &BlockName<'_>, data_version| {
            let ([name_key, properties_key], mut out) = (entry_keys(data_version), Out::default());
            out.text(name_key, parsed.block);
            if !parsed.properties.is_empty() {
                out.begin(properties_key);
                parsed.properties.iter().for_each(|(key, value)| _ = out.text(key, value));
                out.end();
            }
            out.end();
            out.0
        };
        let parsed = BlockName::parse(name).filter(|_| is_block);
        Self {
            name: name.into(),
            digest: xxh3_64(name.as_bytes()),
            entries: parsed
                .map(|name| [0, LOWERCASE_KEYS_FROM].map(|version| entry(&name, version))),
            numbers: if name == AIR { Some([0, 0]) } else { numbered(name) },
            fits: AtomicI32::new(i32::MIN),
        }
    }

    pub fn check(&self, data_version: i32) -> Result<()> {
        if self.fits.load(Ordering::Relaxed) != data_version {
            check_name(&self.name, data_version)?;
            self.fits.store(data_version, Ordering::Relaxed);
        }
        Ok(())
    }

    pub fn entry(&self, data_version: i32) -> Option<&[u8]> {
        Some(&self.entries.as_ref()?[usize::from(data_version >= LOWERCASE_KEYS_FROM)])
    }
}

/// One section's blocks, with the states in the order in which they first appear.
pub(super) struct Section<'a> {
    pub states: Vec<&'a State>,
    /// In Minecraft's order.
    pub indices: Indices,
}

pub(super) struct Types {
    states: HashMap<u16, State>,
    /// For each type, the first that has its name.
    first_of: Vec<u16>,
    air: State,
}

impl Types {
    pub fn of(snapshot: &Snapshot, scope: &Scope) -> Result<Self> {
        let (names, mut states) = (BlockTypes::of(snapshot, scope)?, HashMap::default());
        let (mut first_of, mut by_name) = (Vec::from_iter(0..=u16::MAX), HashMap::default());
        for (&kind, name) in &names.names {
            first_of[usize::from(kind)] = *by_name.entry(name).or_insert(kind);
            states.insert(kind, State::new(name, names.is_block(name)));
        }
        Ok(Self { states, first_of, air: State::new(AIR, true) })
    }

    /// Whether there are states from before 1.13, and no later ones.
    pub fn are_numbered(&self) -> bool {
        let mut states = self.states.values().filter(|state| state.name != AIR);
        states.clone().any(|state| state.numbers.is_some())
            && states.all(|state| state.entries.is_none())
    }

    pub fn air(&self) -> Section<'_> {
        Section { states: vec![&self.air], indices: Indices::Zero }
    }

    /// `None` for plain air. A type without a name goes to `unnamed`, and passes for air.
    pub fn section(&self, chunk: &Chunk, mut unnamed: impl FnMut(u16)) -> Option<Section<'_>> {
        if chunk.types().is_none() && chunk.overrides().len() == 0 {
            return None;
        }
        let (mut palette, mut indices) = index_types(chunk);
        if palette.iter().any(|&kind| self.first_of[usize::from(kind)] != kind) {
            let firsts =
                Vec::from_iter(palette.iter().map(|&kind| self.first_of[usize::from(kind)]));
            (palette, indices) = Indices::of(&indices.looked_up(&firsts));
        }
        let state = |kind| {
            self.states.get(&kind).unwrap_or_else(|| {
                unnamed(kind);
                &self.air
            })
        };
        let states: Vec<_> = palette.into_iter().map(state).collect();
        (states.len() > 1 || states[0].name != AIR).then_some(Section { states, indices })
    }
}

/// In Minecraft's order, with the overrides applied.
pub(in crate::interchange::anvil) fn index_types(chunk: &Chunk) -> (Palette, Indices) {
    let of_bytes = |bytes: &[u8; PAGE_BYTES]| {
        let mut bytes = Box::new(*bytes);
        transpose(&mut bytes);
        Indices::of_bytes(bytes)
    };
    let page = chunk.0.page.as_ref().filter(|_| chunk.overrides().len() == 0);
    if let Some(only) = page.and_then(Page::known_uniform_type) {
        return (Palette::from_slice(&[only]), Indices::Zero);
    }
    match page.map(Page::types) {
        Some(crate::Types::Bytes { types }) => return of_bytes(types),
        Some(crate::Types::Indexed { indices, palette }) if !has_twins(palette) => {
            let (mut used, indices) = of_bytes(indices);
            used.iter_mut().for_each(|entry| *entry = palette[usize::from(*entry)]);
            return (used, indices);
        }
        _ => {}
    }
    let mut types = [0; PAGE_BYTES];
    chunk.resolved_types(&mut types);
    transpose(&mut types);
    Indices::of(&types)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_that_another_program_put_twice_into_a_pages_palette_is_one_state() -> Result<()> {
        let indices: [u8; PAGE_BYTES] = std::array::from_fn(|index| (index % 3) as u8);
        let types = [700_u16, 5, 700].map(u16::to_le_bytes);
        let encoded = [&[5, 2], types.as_flattened(), Page::new(&indices).encoded()].concat();
        let store = crate::Store::in_memory()?;
        let world = store.scope("")?;
        store.write(|tx| tx.put_page(&world, [0; 3], Page::decode(&encoded)?))?;
        let (palette, indices) = index_types(&store.chunk(&world, [0; 3])?.unwrap());
        assert_eq!((&palette[..], indices.count(1)), (&[700, 5][..], 1365));
        Ok(())
    }
}
