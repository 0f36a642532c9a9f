//! The scopes that are the further dimensions of a Minecraft world.

use crate::error::Result;
use crate::{Scope, Snapshot};

/// The overworld has a setting of this prefix and each one's name.
pub(super) const PREFIX: &str = "minecraft/dimension/";

/// The key of a dimension's scope, beside the overworld's.
pub(super) fn key(overworld: &str, name: &str) -> String {
    if overworld.is_empty() { name.into() } else { format!("{overworld}/{name}") }
}

pub(super) fn names(snapshot: &Snapshot, overworld: &Scope) -> Result<Vec<String>> {
    let settings = snapshot.settings(overworld)?.into_keys();
    Ok(settings.filter_map(|name| name.strip_prefix(PREFIX).map(String::from)).collect())
}

/// The keys of their scopes, which the store may lack.
#[cfg(feature = "object-storage")]
pub(super) fn keys(snapshot: &Snapshot, overworld: &Scope) -> Result<Vec<String>> {
    Ok(names(snapshot, overworld)?.iter().map(|name| key(overworld.key(), name)).collect())
}

/// Those of them that the store has.
#[cfg(feature = "object-storage")]
pub(super) fn scopes_of(snapshot: &Snapshot, overworld: &Scope) -> Result<Vec<Scope>> {
    keys(snapshot, overworld)?
        .iter()
        .filter_map(|key| snapshot.find_scope(key).transpose())
        .collect()
}
