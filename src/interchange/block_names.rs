//! The names that Minecraft's block states have as types: `namespace:block[key=value,...]`, or
//! `id:data` before 1.13.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::{Scope, Snapshot};

pub(super) const AIR: &str = "minecraft:air";

/// A name taken apart.
pub(super) struct BlockName<'a> {
    pub block: &'a str,
    pub properties: Vec<(&'a str, &'a str)>,
}

impl<'a> BlockName<'a> {
    /// `None` unless the game could have a state of this name.
    pub fn parse(name: &'a str) -> Option<Self> {
        let (block, properties) = match name.split_once('[') {
            Some((block, rest)) => (block, Some(rest.strip_suffix(']')?)),
            None => (name, None),
        };
        let (namespace, path) = block.split_once(':')?;
        let pairs = properties.into_iter().flat_map(|properties| properties.split(','));
        let properties = pairs
            .map(|pair| pair.split_once('=').filter(|(key, value)| is_word(key) && is_word(value)));
        (is_word(namespace) && is_word(path) && numbered(name).is_none())
            .then_some(Self { block, properties: properties.collect::<Option<_>>()? })
    }
}

/// Whether it can be a part of a name. Mods use capitals, though the game itself does not.
pub(super) fn is_word(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'..=b'/');
    !text.is_empty() && text.bytes().all(is_allowed)
}

/// The name with its namespace, and with the properties sorted.
pub(super) fn join<K: AsRef<str> + Ord>(block: &str, properties: &mut [(K, K)]) -> String {
    let mut name = String::with_capacity(block.len() + 10 + 20 * properties.len());
    name.extend([if block.contains(':') { "" } else { "minecraft:" }, block]);
    properties.sort_unstable();
    for (index, (key, value)) in properties.iter().enumerate() {
        name.extend([if index == 0 { "[" } else { "," }, key.as_ref(), "=", value.as_ref()]);
    }
    name.extend((!properties.is_empty()).then_some(']'));
    name
}

/// The id and data of a state from before 1.13.
pub(super) fn numbered(name: &str) -> Option<[u32; 2]> {
    let (id, data) = name.split_once(':')?;
    Some([id.parse().ok()?, data.parse().ok()?])
}

/// Whether it is any kind of air.
pub(super) fn is_air(name: &str) -> bool {
    let block = name.split_once('[').map_or(name, |(block, _)| block);
    [AIR, "minecraft:cave_air", "minecraft:void_air"].contains(&block) || name.starts_with("0:")
}

/// A scope's types, for an export that needs Minecraft's names.
pub(super) struct BlockTypes {
    /// Type 0 is air, unless it has the name of another block.
    pub names: BTreeMap<u16, String>,
    /// Luanti's names look like those of Minecraft's mods.
    is_luanti: bool,
}

impl BlockTypes {
    pub fn of(snapshot: &Snapshot, scope: &Scope) -> Result<Self> {
        let palette = snapshot.palette(scope)?.into_iter();
        let mut types = Self {
            names: palette.map(|(kind, info)| (kind, info.name)).collect(),
            is_luanti: snapshot.setting(scope, super::LUANTI_SCHEMA)?.is_some(),
        };
        if types.names.get(&0).is_none_or(|name| !types.is_block(name)) {
            types.names.insert(0, AIR.into());
        }
        Ok(types)
    }

    /// Whether a palette of Minecraft's can have this name.
    pub fn is_block(&self, name: &str) -> bool {
        BlockName::parse(name).is_some() && (!self.is_luanti || name.starts_with("minecraft:"))
    }
}
