//! A colour for every voxel type.

use crate::TypeInfo;

/// The first entry whose words are in a block's name, in that order and side by side, colours it.
const COMMON_BLOCKS: &[(&str, [u8; 3])] = &[
    ("water", [52, 98, 196]),
    ("seagrass", [48, 104, 170]),
    ("kelp", [44, 104, 160]),
    ("bubble_column", [70, 120, 210]),
    ("lava", [226, 96, 18]),
    ("ice", [150, 184, 244]),
    ("snow", [242, 246, 250]),
    ("cherry_leaves", [228, 172, 196]),
    ("spruce_leaves", [48, 86, 56]),
    ("leaves", [54, 116, 44]),
    ("vine", [60, 112, 42]),
    ("path", [148, 122, 70]),
    ("grass", [104, 160, 72]),
    ("fern", [88, 142, 66]),
    ("moss", [92, 126, 50]),
    ("cactus", [76, 128, 46]),
    ("wheat", [196, 176, 78]),
    ("red_sand", [190, 104, 38]),
    ("sand", [218, 206, 158]),
    ("sandstone", [214, 200, 150]),
    ("gravel", [134, 128, 124]),
    ("clay", [160, 166, 180]),
    ("podzol", [96, 68, 32]),
    ("farmland", [112, 76, 46]),
    ("mud", [64, 60, 62]),
    ("dirt", [132, 96, 66]),
    ("terracotta", [154, 94, 68]),
    ("log", [104, 82, 50]),
    ("wood", [104, 82, 50]),
    ("planks", [164, 132, 80]),
    ("chest", [160, 116, 44]),
    ("netherrack", [104, 42, 42]),
    ("end_stone", [220, 222, 160]),
    ("obsidian", [24, 18, 36]),
    ("bedrock", [66, 66, 66]),
    ("deepslate", [78, 78, 84]),
    ("tuff", [106, 108, 102]),
    ("granite", [150, 106, 88]),
    ("diorite", [190, 190, 192]),
    ("quartz", [234, 228, 220]),
    ("glass", [196, 224, 232]),
    ("andesite", [134, 134, 136]),
    ("cobblestone", [118, 118, 118]),
    ("ore", [130, 126, 120]),
    ("stone", [126, 126, 126]),
    ("bricks", [150, 92, 78]),
    ("oak", [164, 132, 80]),
    ("spruce", [116, 86, 50]),
];

/// The ids of those blocks before Minecraft 1.13.
const NUMBERED_BLOCKS: &[(&[u16], &str)] = &[
    (&[1], "stone"),
    (&[2, 31, 175], "grass"),
    (&[3], "dirt"),
    (&[4], "cobblestone"),
    (&[5], "planks"),
    (&[7], "bedrock"),
    (&[8, 9], "water"),
    (&[10, 11], "lava"),
    (&[12, 24], "sand"),
    (&[13], "gravel"),
    (&[17, 162], "log"),
    (&[18, 161], "leaves"),
    (&[78, 80], "snow"),
    (&[79, 174], "ice"),
    (&[82], "clay"),
];

/// Whether the game draws nothing for it. A type with a colour of its own is always drawn.
#[cfg(feature = "map")]
pub(super) fn is_invisible(info: &TypeInfo) -> bool {
    const NAMES: [&str; 6] = ["barrier", "light", "structure_void", "air", "cave_air", "void_air"];
    /// Barrier and structure void, before Minecraft 1.13.
    const IDS: [&str; 2] = ["166", "217"];
    let block = info.name.split('[').next().unwrap_or_default();
    let is_hidden_block = match block.split_once(':') {
        Some(("minecraft", name)) => NAMES.contains(&name),
        Some((id, _)) => IDS.contains(&id),
        None => false,
    };
    is_hidden_block && info.colour.is_none()
}

/// The palette's own colour, else that of a common block, else one from a hash of the name.
pub(super) fn colour_of(voxel_type: i16, info: Option<&TypeInfo>) -> [u8; 4] {
    if let Some(colour) = info.and_then(|info| info.colour) {
        return colour;
    }
    let unnamed = voxel_type.to_string();
    let block = info.map_or(&*unnamed, |info| info.name.split('[').next().unwrap_or_default());
    let (namespace, mut name) = block.split_once(':').unwrap_or(("", block));
    if let Ok(id) = namespace.parse() {
        name = NUMBERED_BLOCKS
            .iter()
            .find(|(ids, _)| ids.contains(&id))
            .map_or(namespace, |(_, name)| name);
    }
    let words = format!("_{name}_");
    let common = COMMON_BLOCKS.iter().find(|(common, _)| words.contains(&format!("_{common}_")));
    let [red, green, blue] = common.map_or_else(
        || {
            let [red, green, blue, ..] = *blake3::hash(name.as_bytes()).as_bytes();
            // Middle tones leave room for shading.
            [red, green, blue].map(|channel| 72 + channel / 2)
        },
        |(_, colour)| *colour,
    );
    [red, green, blue, u8::MAX]
}
