//! The blocks of one section, in each of the ways that Minecraft has stored them.

use std::collections::BTreeMap;

use fastnbt::{ByteArray, LongArray, Value};
use serde::Deserialize;

use crate::PAGE_BYTES;
use crate::error::{Error, Result};

/// From this DataVersion on, an index never straddles two longs.
const PADDED_FROM: i32 = 2529;
const AIR: [&str; 3] = ["minecraft:air", "minecraft:cave_air", "minecraft:void_air"];

#[derive(Deserialize)]
pub(super) struct SectionNbt {
    #[serde(rename = "Y")]
    pub y: Option<i32>,
    block_states: Option<BlockStates>,
    #[serde(rename = "Palette")]
    palette: Option<Vec<Value>>,
    #[serde(rename = "BlockStates")]
    indices: Option<LongArray>,
    #[serde(rename = "Blocks")]
    ids: Option<ByteArray>,
    #[serde(rename = "Data")]
    data: Option<ByteArray>,
    #[serde(rename = "Add")]
    high_ids: Option<ByteArray>,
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
    pub fn blocks(self, data_version: i32) -> Result<Option<Blocks>> {
        let (palette, longs) = match (self.block_states, self.palette, self.ids) {
            (Some(BlockStates { palette, data }), ..) => (palette, data),
            (_, Some(palette), _) => (palette, self.indices),
            (_, _, Some(ids)) => {
                return numbered(&ids, self.data.as_deref(), self.high_ids.as_deref()).map(Some);
            }
            _ if self.indices.is_some() => {
                return Err(Error::invalid("it has block indices and no palette"));
            }
            _ => return Ok(None),
        };
        if palette.is_empty() || palette.len() > usize::from(u16::MAX) {
            return Err(Error::invalid(format_args!("its palette has {} entries", palette.len())));
        }
        let states: Vec<_> = palette.iter().map(state_name).collect::<Result<_>>()?;
        let indices = (states.len() > 1).then(|| {
            unpack(longs.as_deref().unwrap_or_default(), states.len(), data_version >= PADDED_FROM)
        });
        Ok(Some(Blocks { states, indices: indices.transpose()? }))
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
fn state_name(entry: &Value) -> Result<Option<String>> {
    let unknown = || Error::invalid("a palette entry has a form that is not known");
    let (name, properties) = match entry {
        Value::String(name) => (name, None),
        // A list of mixed types wraps each element that is no compound under an empty name.
        Value::Compound(fields) => {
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

/// Before 1.13: a byte of id, a nibble of data, and perhaps a nibble more of id.
fn numbered(ids: &[i8], data: Option<&[i8]>, high_ids: Option<&[i8]>) -> Result<Blocks> {
    if ids.len() != PAGE_BYTES
        || [data, high_ids].into_iter().flatten().any(|nibbles| nibbles.len() != PAGE_BYTES / 2)
    {
        return Err(Error::invalid("its Blocks, Data or Add has the wrong length"));
    }
    let nibble = |nibbles: Option<&[i8]>, block: usize| {
        nibbles.map_or(0, |nibbles| {
            u16::from(nibbles[block / 2].cast_unsigned()) >> (block % 2 * 4) & 0xf
        })
    };
    let (mut seen, mut indices) = (
        indexmap::IndexSet::<_, foldhash::fast::RandomState>::default(),
        Box::new([0; PAGE_BYTES]),
    );
    for (block, low_id) in ids.iter().enumerate() {
        let id = u16::from(low_id.cast_unsigned()) | nibble(high_ids, block) << 8;
        indices[transposed(block)] = seen.insert_full((id, nibble(data, block))).0 as u16;
    }
    Ok(Blocks {
        states: seen
            .into_iter()
            .map(|(id, data)| (id != 0).then(|| format!("{id}:{data}")))
            .collect(),
        indices: Some(indices),
    })
}
