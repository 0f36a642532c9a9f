//! A colour for every voxel type.

mod blocks;
mod numbered;

use crate::TypeInfo;
use blocks::{COMMON_BLOCKS, DYED, DYES};

/// A block's namespace and its own name. An id from before Minecraft 1.13 gets the later name.
fn block_of(name: &str) -> (&str, String) {
    let block = name.split('[').next().unwrap_or_default();
    let (namespace, own) = block.split_once(':').unwrap_or(("", block));
    match namespace.parse() {
        Ok(id) => {
            ("minecraft", numbered::name(id, own.parse().unwrap_or(0)).unwrap_or(namespace.into()))
        }
        // Luanti's stock game has a mod for it.
        Err(_) if namespace == "wool" => (namespace, format!("{own}_wool")),
        Err(_) => (namespace, own.into()),
    }
}

/// Whether the game draws nothing for it. A type with a colour of its own is always drawn.
#[cfg(feature = "map")]
pub(super) fn is_invisible(info: &TypeInfo) -> bool {
    let (namespace, name) = block_of(&info.name);
    let is_hidden_block = matches!(
        (namespace, &*name),
        ("minecraft", "barrier" | "light" | "structure_void" | "air" | "cave_air" | "void_air")
            | ("", "air" | "ignore")
            | ("vacuum", "vacuum")
            | ("fireflies", "hidden_firefly")
    );
    is_hidden_block && info.colour.is_none()
}

/// Whether it is water, or a plant that stands in it.
#[cfg(feature = "map")]
pub(super) fn is_water(info: &TypeInfo) -> bool {
    const NAMES: [&str; 6] =
        ["water", "bubble_column", "seagrass", "tall_seagrass", "kelp", "kelp_plant"];
    let (_, name) = block_of(&info.name);
    let is_luantis = ["water_source", "water_flowing"].iter().any(|end| name.ends_with(end));
    (NAMES.contains(&&*name) || is_luantis) && info.colour.is_none()
}

/// The palette's own colour, else that of a common block, else one from a hash of the name.
pub(super) fn colour_of(voxel_type: u16, info: Option<&TypeInfo>) -> [u8; 4] {
    if let Some(colour) = info.and_then(|info| info.colour) {
        return colour;
    }
    let (_, name) = block_of(info.map_or(&voxel_type.to_string(), |info| &info.name));
    let words = format!("_{name}_");
    let has = |wanted: &str| words.contains(&format!("_{wanted}_"));
    let first_in = |table: &[(&str, [u8; 3])]| {
        table.iter().find(|(names, _)| names.split(' ').any(has)).map(|(_, colour)| *colour)
    };
    let dyed =
        first_in(DYES).filter(|_| DYED.into_iter().any(has)).map(|dye| match has("terracotta") {
            true => [0, 1, 2].map(|channel| dye[channel] / 2 + [72, 40, 28][channel]),
            false => dye,
        });
    let [red, green, blue] = dyed.or_else(|| first_in(COMMON_BLOCKS)).unwrap_or_else(|| {
        let [red, green, blue, ..] = *blake3::hash(name.as_bytes()).as_bytes();
        // Middle tones leave room for shading.
        [red, green, blue].map(|channel| 72 + channel / 2)
    });
    [red, green, blue, u8::MAX]
}
