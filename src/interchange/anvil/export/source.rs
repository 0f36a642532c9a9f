//! What an export knows of the scope that it writes.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::types::Types;
use crate::error::Result;
use crate::interchange::anvil::import::biome_names;
use crate::interchange::anvil::versions::{MINECRAFT_1_12_2, MINECRAFT_1_18_2, NEWEST_KNOWN};
use crate::interchange::anvil::{height, kept};
use crate::runtime::AnyChannel;
use crate::{Scope, Snapshot};

pub(super) const WANTED_NAMES: &str = "Minecraft needs names such as minecraft:stone or \
    minecraft:oak_log[axis=y], and in columns from before 1.13 numbers such as 17:4";

/// One dimension's scope, with all that its columns share.
pub(super) struct Source<'a> {
    pub snapshot: &'a Snapshot,
    pub scope: &'a Scope,
    pub folder: PathBuf,
    pub types: Types,
    pub light: Option<AnyChannel>,
    pub biome: Option<AnyChannel>,
    pub biome_names: foldhash::HashMap<u16, String>,
    /// For the columns that have none of their own.
    pub data_version: i32,
    /// The version that those were edited in, if the scope has one.
    pub built_in: Option<i32>,
    pub has_generator: bool,
}

impl<'a> Source<'a> {
    pub fn new(
        snapshot: &'a Snapshot,
        scope: &'a Scope,
        data_version: Option<i32>,
    ) -> Result<Self> {
        let (types, newest) = (Types::of(snapshot, scope)?, newest_version(snapshot, scope)?);
        let built_in = own_version(snapshot, scope)?;
        let usual = if types.are_numbered() { MINECRAFT_1_12_2 } else { MINECRAFT_1_18_2 };
        let (biome_names, channels) =
            (biome_names(snapshot, scope)?, snapshot.any_channels(scope)?);
        let channel = |name: &str, bits: u8, is_ours: bool| {
            let is_it = |one: &&AnyChannel| one.info().name == name && one.info().bits == bits;
            channels.iter().find(is_it).filter(|_| is_ours).cloned()
        };
        let folder = snapshot.setting(scope, kept::FOLDER)?.unwrap_or_default();
        Ok(Self {
            snapshot,
            scope,
            folder: String::from_utf8_lossy(&folder).into_owned().into(),
            light: channel(kept::LIGHT, 8, newest.is_some()),
            biome: channel(kept::BIOME, 16, newest.is_some() || !biome_names.is_empty()),
            data_version: data_version.or(built_in).unwrap_or(usual),
            built_in,
            has_generator: snapshot.has_generator(scope)?,
            types,
            biome_names,
        })
    }

    pub fn height(&self, data_version: i32) -> RangeInclusive<i32> {
        height::usual(data_version, &self.folder)
    }
}

pub(super) fn version_setting(
    snapshot: &Snapshot,
    scope: &Scope,
    name: &str,
) -> Result<Option<i32>> {
    let text = snapshot.setting(scope, name)?.unwrap_or_default();
    Ok(str::from_utf8(&text).ok().and_then(|text| text.parse().ok()))
}

/// The highest DataVersion that was imported into the scope.
pub(crate) fn newest_version(snapshot: &Snapshot, scope: &Scope) -> Result<Option<i32>> {
    version_setting(snapshot, scope, kept::DATA_VERSION)
}

/// The DataVersion that edits go by in the columns that no import brought.
pub(in crate::interchange::anvil) fn own_version(
    snapshot: &Snapshot,
    scope: &Scope,
) -> Result<Option<i32>> {
    let own =
        version_setting(snapshot, scope, kept::OWN_VERSION)?.or(newest_version(snapshot, scope)?);
    Ok(own.map(|version| version.min(NEWEST_KNOWN)))
}
