//! The blocks of one section, in each of the ways that Minecraft has stored them.

use std::collections::BTreeMap;

use fastnbt::{ByteArray, LongArray, Value};
use serde::Deserialize;

use super::remarks::Remarks;
use crate::PAGE_BYTES;
use crate::error::{Error, Result};

/// From this DataVersion on, an index never straddles two longs.
const PADDED_FROM: i32 = 2529;
const AIR: [&str; 3] = ["minecraft:air", "minecraft:cave_air", "minecraft:void_air"];
const BARE_NAMES: &str = "From Minecraft 26.3 a bare name means the block's default state. It is kept \
    as it is, so oak_log and oak_log[axis=y] are two types. Palette entries with a bare name";

#[derive(Deserialize)]
pub(super) struct SectionNbt {
    #[serde(rename = "Y")]
    pub y: Option<i32>,
    block_states: Option<BlockStates>,
    /// A list of states from 1.13 on. The mod JustEnoughIDs has an array of `id << 4 | data` here.
    #[serde(rename = "Palette")]
    palette: Option<Value>,
    #[serde(rename = "BlockStates")]
    indices: Option<LongArray>,
    #[serde(rename = "Blocks")]
    ids: Option<ByteArray>,
    #[serde(rename = "Data")]
    data: Option<ByteArray>,
    #[serde(rename = "Add")]
    high_ids: Option<ByteArray>,
    /// Bits 12 to 15 of the id, from mods.
    #[serde(rename = "Add2")]
    higher_ids: Option<ByteArray>,
    /// The mod NotEnoughIDs has whole ids and data, big-endian. They outrank the narrow arrays.
    #[serde(rename = "Blocks16")]
    wide_ids: Option<ByteArray>,
    #[serde(rename = "Data16")]
    wide_data: Option<ByteArray>,
}

#[derive(Deserialize)]
struct BlockStates {
    palette: Vec<Value>,
    data: Option<LongArray>,
}

pub(super) struct Blocks {
    /// `None` is air.
    pub states: Vec<Option<String>>,
    /// Into `states`, in page order. `None` if there is one state.
    pub indices: Option<Box<[u16; PAGE_BYTES]>>,
}

impl Blocks {
    /// How many blocks have each state.
    pub fn counts(&self) -> Vec<u64> {
        let Some(indices) = &self.indices else { return vec![PAGE_BYTES as u64] };
        let mut counts = vec![0; self.states.len()];
        indices.iter().for_each(|&index| counts[usize::from(index)] += 1);
        counts
    }
}

impl SectionNbt {
    /// `None` for a section that holds only light.
    pub fn blocks(mut self, data_version: i32, remarks: &mut Remarks) -> Result<Option<Blocks>> {
        let has_ids = self.ids.is_some() || self.wide_ids.is_some();
        let (palette, longs) = match (self.block_states.take(), self.palette.take()) {
            (Some(BlockStates { palette, data }), _) => (palette, data),
            (_, Some(Value::List(palette))) => (palette, self.indices),
            (_, Some(Value::IntArray(palette))) if has_ids => {
                return self.numbered(Some(&palette)).map(Some);
            }
            (_, Some(_)) => return Err(Error::invalid("its Palette has a form that is not known")),
            _ if has_ids => return self.numbered(None).map(Some),
            _ if self.indices.is_some() => {
                return Err(Error::invalid("it has block indices and no palette"));
            }
            _ => {
                let has_data = self.data.is_some() || self.wide_data.is_some();
                remarks.count("Sections left out for having Data and no Blocks", has_data.into());
                return Ok(None);
            }
        };
        remarks.count(
            "Sections whose numbered blocks are left out for their palette's",
            has_ids.into(),
        );
        if palette.is_empty() || palette.len() > usize::from(u16::MAX) {
            return Err(Error::invalid(format_args!("its palette has {} entries", palette.len())));
        }
        let states: Vec<_> =
            palette.iter().map(|entry| state_name(entry, remarks)).collect::<Result<_>>()?;
        let indices = (states.len() > 1).then(|| {
            unpack(longs.as_deref().unwrap_or_default(), states.len(), data_version >= PADDED_FROM)
        });
        Ok(Some(Blocks { states, indices: indices.transpose()? }))
    }

    /// Before 1.13: a byte of id and a nibble of data, which mods widen in several ways.
    fn numbered(&self, palette: Option<&[i32]>) -> Result<Blocks> {
        for (name, array, length) in [
            ("Blocks", &self.ids, PAGE_BYTES),
            ("Data", &self.data, PAGE_BYTES / 2),
            ("Add", &self.high_ids, PAGE_BYTES / 2),
            ("Add2", &self.higher_ids, PAGE_BYTES / 2),
            ("Blocks16", &self.wide_ids, PAGE_BYTES * 2),
            ("Data16", &self.wide_data, PAGE_BYTES * 2),
        ] {
            if let Some(found) = array.as_ref().map(|array| array.len())
                && found != length
            {
                return Err(Error::invalid(format_args!(
                    "its {name} has {found} bytes, and not {length}"
                )));
            }
        }
        let byte = |array: &Option<ByteArray>, index: usize| {
            array.as_ref().map_or(0, |array| u32::from(array[index].cast_unsigned()))
        };
        let nibble = |array, block: usize| byte(array, block / 2) >> (block % 2 * 4) & 0xf;
        let wide = |array, block: usize| byte(array, 2 * block) << 8 | byte(array, 2 * block + 1);
        let mut seen = indexmap::IndexSet::<_, foldhash::fast::RandomState>::default();
        let mut indices = Box::new([0; PAGE_BYTES]);
        for block in 0..PAGE_BYTES {
            let mut id = match self.wide_ids {
                Some(_) => wide(&self.wide_ids, block),
                None => {
                    byte(&self.ids, block)
                        | nibble(&self.high_ids, block) << 8
                        | nibble(&self.higher_ids, block) << 12
                }
            };
            let mut data = match self.wide_data {
                Some(_) => wide(&self.wide_data, block),
                None => nibble(&self.data, block),
            };
            if let Some(palette) = palette {
                let index = id << 4 | data;
                let Some(state) = palette.get(index as usize) else {
                    return Err(Error::invalid(format_args!(
                        "a block has state {index} of only {}",
                        palette.len()
                    )));
                };
                (id, data) = (state.cast_unsigned() >> 4, state.cast_unsigned() & 0xf);
            }
            indices[transposed(block)] = seen.insert_full((id, data)).0 as u16;
        }
        let name = |(id, data)| (id != 0).then(|| format!("{id}:{data}"));
        Ok(Blocks { states: seen.into_iter().map(name).collect(), indices: Some(indices) })
    }
}

/// Minecraft's order is x, then z, then y. Swapping the two is its own inverse.
fn transposed(index: usize) -> usize {
    index & 0xf | (index & 0xf0) << 4 | (index & 0xf00) >> 4
}

fn unpack(longs: &[i64], states: usize, is_padded: bool) -> Result<Box<[u16; PAGE_BYTES]>> {
    let length = |bits: usize| {
        if is_padded { PAGE_BYTES.div_ceil(64 / bits) } else { PAGE_BYTES * bits / 64 }
    };
    let needed = (states.next_power_of_two().ilog2() as usize).max(4);
    // Some servers use more bits than the palette needs, which shows in the length.
    let bits = (needed..=16).find(|&bits| length(bits) == longs.len());
    let bits = bits.ok_or_else(|| {
        Error::invalid(format_args!(
            "{} longs cannot hold indices into {states} states",
            longs.len()
        ))
    })?;
    let (mut indices, mut long, mut shift) = (Box::new([0; PAGE_BYTES]), 0, 0);
    for block in 0..PAGE_BYTES {
        if shift >= 64 || is_padded && shift + bits > 64 {
            (long, shift) = (long + 1, if is_padded { 0 } else { shift - 64 });
        }
        let mut value = longs[long].cast_unsigned() >> shift;
        if shift + bits > 64 {
            value |= longs[long + 1].cast_unsigned() << (64 - shift);
        }
        indices[transposed(block)] = (value & ((1 << bits) - 1)) as u16;
        shift += bits;
    }
    match indices.iter().max() {
        Some(&highest) if usize::from(highest) >= states => {
            Err(Error::invalid(format_args!("a block has state {highest} of only {states}")))
        }
        _ => Ok(indices),
    }
}

/// `name[key=value,...]` with the keys sorted, or `None` for air.
fn state_name(entry: &Value, remarks: &mut Remarks) -> Result<Option<String>> {
    let unknown = || Error::invalid("a palette entry has a form that is not known");
    let (name, properties) = match entry {
        Value::String(name) => (name, None),
        // A list of mixed types wraps each element that is no compound under an empty name.
        Value::Compound(fields) => {
            for field in fields.keys() {
                if !["Name", "id", "", "Properties", "properties"].contains(&field.as_str()) {
                    remarks.section_fields.add(&format!("palette.{field}"));
                }
            }
            match ["Name", "id", ""].iter().find_map(|field| fields.get(*field)) {
                Some(Value::String(name)) => {
                    (name, fields.get("Properties").or(fields.get("properties")))
                }
                _ => return Err(unknown()),
            }
        }
        _ => return Err(unknown()),
    };
    let mut state = if name.contains(':') { name.clone() } else { format!("minecraft:{name}") };
    if AIR.contains(&&*state) {
        return Ok(None);
    }
    let is_bare = !matches!(entry, Value::Compound(fields) if !fields.contains_key(""));
    remarks.count(BARE_NAMES, is_bare.into());
    let properties: BTreeMap<_, _> = match properties {
        None => BTreeMap::new(),
        Some(Value::Compound(properties)) => properties.iter().collect(),
        Some(_) => return Err(unknown()),
    };
    for (index, (key, value)) in properties.iter().enumerate() {
        state.extend([
            if index == 0 { "[" } else { "," },
            key,
            "=",
            value.as_str().ok_or_else(unknown)?,
        ]);
    }
    state.extend((!properties.is_empty()).then_some(']'));
    crate::limits::check_limit!(MAX_KEY_BYTES, "a block state's name", state.len())?;
    Ok(Some(state))
}
