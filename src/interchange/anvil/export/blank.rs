//! What a world needs that never was Minecraft's: empty chunks to fill, and a `level.dat`.

use std::ops::RangeInclusive;

use crate::anvil::biomes::DEFAULT_BIOME;
use crate::anvil::kept::taken;
use crate::anvil::versions::{
    Era, MINECRAFT_1_18_2, NAMESPACED_STATUS_FROM, NO_LEVEL_FROM, OPTIONAL_LIGHT_FROM, STATUS_FROM,
};
use crate::interchange::nbt::{self, Out};

/// What `level.dat` calls the Anvil format.
const ANVIL: i32 = 19133;
const CREATIVE: i32 = 1;

/// A finished chunk of air, as an import would keep it.
pub(super) fn terrain(data_version: i32, height: RangeInclusive<i32>) -> Vec<u8> {
    let (mut out, has_level) = (Out::file(), data_version < NO_LEVEL_FROM);
    if data_version > 0 {
        out.int("DataVersion", data_version);
    }
    match has_level {
        true => out.begin("Level"),
        false => out.int("yPos", *height.start()),
    };
    out.int("xPos", 0).int("zPos", 0).long("LastUpdate", 0).long("InhabitedTime", 0);
    match data_version {
        ..STATUS_FROM => out.byte("TerrainPopulated", 1).byte("LightPopulated", 0),
        STATUS_FROM..OPTIONAL_LIGHT_FROM => out.text("Status", "postprocessed"),
        OPTIONAL_LIGHT_FROM..NAMESPACED_STATUS_FROM => out.text("Status", "full"),
        _ => out.text("Status", "minecraft:full"),
    };
    let listed: Vec<_> = height.filter(|_| Era::of(data_version) == Era::Containers).collect();
    out.list(if has_level { "Sections" } else { "sections" }, nbt::COMPOUND, listed.len());
    for y in listed {
        out.byte("", taken::BLOCKS).byte("Y", y as i8).end();
    }
    out.list(if has_level { "TileEntities" } else { "block_entities" }, nbt::COMPOUND, 0);
    if has_level {
        out.end();
    }
    out.end();
    out.0
}

pub(super) fn entities(data_version: i32) -> Vec<u8> {
    let mut out = Out::file();
    out.int("DataVersion", data_version).ints("Position", &[0, 0]).end();
    out.0
}

/// A creative world in which nothing is generated. It is no newer than 1.18.2, since the game
/// brings an old one up to date by itself.
pub(super) fn level(name: &str, data_version: i32, spawn: [i32; 3]) -> Vec<u8> {
    let mut out = Out::file();
    out.begin("Data").int("version", ANVIL).text("LevelName", name);
    if data_version > 0 {
        out.int("DataVersion", data_version.min(MINECRAFT_1_18_2));
    }
    if data_version >= MINECRAFT_1_18_2 {
        out.begin("Version").int("Id", MINECRAFT_1_18_2).text("Name", "1.18.2");
        out.byte("Snapshot", 0).text("Series", "main").end();
    }
    out.int("GameType", CREATIVE).byte("allowCommands", 1).byte("initialized", 1);
    for (name, axis) in ["SpawnX", "SpawnY", "SpawnZ"].into_iter().zip(spawn) {
        out.int(name, axis);
    }
    out.text("generatorName", "flat");
    out.begin("WorldGenSettings").long("seed", 0).byte("generate_features", 0).begin("dimensions");
    for dimension in ["minecraft:overworld", "minecraft:the_nether", "minecraft:the_end"] {
        out.begin(dimension).text("type", dimension).begin("generator");
        out.text("type", "minecraft:flat").begin("settings").text("biome", DEFAULT_BIOME);
        out.list("layers", nbt::COMPOUND, 0).list("structure_overrides", nbt::STRING, 0);
        out.begin("structures").begin("structures").end().end();
        out.end().end().end();
    }
    out.end().end().end().end();
    out.0
}
