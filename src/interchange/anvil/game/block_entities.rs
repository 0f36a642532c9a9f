//! Which blocks share a kind of block entity, and which states can go to another version.

use super::facts::Shown;
use crate::anvil::versions::NAMESPACED_IDS_FROM;
use crate::error::{Error, Result};
use crate::interchange::block_names::numbered;
use crate::interchange::games::game::Passage;
use crate::interchange::nbt::{self, Compound, Out, Tag};

/// How the names of blocks end, and the id of their block entity. Any other has its block's name.
const KINDS: [(&str, &str); 15] = [
    ("hanging_sign", "hanging_sign"),
    ("sign", "sign"),
    ("_banner", "banner"),
    ("_bed", "bed"),
    ("shulker_box", "shulker_box"),
    ("piston_head", ""),
    ("_head", "skull"),
    ("_skull", "skull"),
    ("_shelf", "shelf"),
    ("copper_chest", "chest"),
    ("copper_golem_statue", "copper_golem_statue"),
    ("command_block", "command_block"),
    ("bee_nest", "beehive"),
    ("campfire", "campfire"),
    ("suspicious_gravel", "suspicious_sand"),
];

/// Kinds with the same fields, of which one becomes another by its id alone.
const FAMILIES: [&[&str]; 4] = [
    &["chest", "trapped_chest", "barrel"],
    &["furnace", "smoker", "blast_furnace"],
    &["dispenser", "dropper"],
    &["sign", "hanging_sign"],
];

/// Before 1.13: the ids of chests, furnaces, signs, command blocks, comparators, daylight detectors,
/// banners and shulker boxes.
const NUMBERED_KINDS: [&[u32]; 8] = [
    &[54, 146],
    &[61, 62],
    &[63, 68],
    &[137, 210, 211],
    &[149, 150],
    &[151, 178],
    &[176, 177],
    &[219, 220, 221, 222, 223, 224, 225, 226, 227, 228, 229, 230, 231, 232, 233, 234],
];

/// A mod's block is a kind of its own.
fn kind_of(name: &str) -> &str {
    let block = name.split_once('[').map_or(name, |(block, _)| block);
    let Some(own) = block.strip_prefix("minecraft:") else { return block };
    KINDS.iter().find(|(end, _)| own.ends_with(end)).map_or(own, |(_, kind)| kind)
}

/// The block entity of the block `old`, if the block `new` can have it.
pub(super) fn after_replace(state: &[u8], old: &str, new: &str) -> Option<Vec<u8>> {
    if let Some(([old, _], [new, _])) = numbered(old).zip(numbered(new)) {
        let is_shared = NUMBERED_KINDS.iter().any(|ids| ids.contains(&old) && ids.contains(&new));
        return (old == new || is_shared).then(|| state.into());
    }
    let (old, new) = (kind_of(old), kind_of(new));
    if old == new {
        return Some(state.into());
    }
    FAMILIES.iter().find(|kinds| kinds.contains(&old) && kinds.contains(&new))?;
    let mut out = Out::file();
    for (name, tag) in Compound::of_file(state).ok()?.0 {
        match name {
            b"id" => out.text("id", &format!("minecraft:{new}")),
            _ => out.tag(name, tag),
        };
    }
    out.end();
    Some(out.0)
}

/// The game upgrades a block entity or an entity by its column's version, so under another it would
/// lose its contents. One that has none, such as a bed's, is the same in all.
pub(crate) fn check(state: &[u8], passage: Passage) -> Result<()> {
    let Some((from, to)) = passage.from.zip(passage.to).filter(|(from, to)| from != to) else {
        return Ok(());
    };
    let Ok(fields) = Compound::of_file(state) else { return Ok(()) };
    let says_nothing = |&(name, tag): &(&[u8], Tag<'_>)| match tag.kind {
        nbt::LIST => tag.item_count() == 0,
        nbt::COMPOUND => tag.fields().next().is_none(),
        _ => matches!(name, b"id" | b"x" | b"y" | b"z" | b"keepPacked"),
    };
    let id = fields.text("id").unwrap_or_default();
    if fields.0.iter().all(says_nothing) && from.min(to) >= NAMESPACED_IDS_FROM {
        return Ok(());
    }
    let what = if fields.get("Pos").is_some() { "entity" } else { "block entity" };
    Err(Error::invalid(format_args!(
        "the {what} {id} is of {}, and cannot be converted to {}; bring both to one version in the \
         game (a server does that with --forceUpgrade), or leave it out with --drop-state",
        Shown(from),
        Shown(to)
    )))
}
