//! The DataVersions from which Minecraft has stored things differently.

/// The last release with numbered blocks.
pub(super) const MINECRAFT_1_12_2: i32 = 1343;
pub(crate) const MINECRAFT_1_18_2: i32 = 2975;
/// Minecraft 26.3. What a later version needs of a new column is not known.
pub(crate) const NEWEST_KNOWN: i32 = 5023;

/// The id of a block entity is `minecraft:chest`, and no longer `Chest`.
pub(super) const NAMESPACED_IDS_FROM: i32 = 704;
const PALETTES_FROM: i32 = 1451;
/// An item frame can lie on a floor or a ceiling.
pub(super) const FLAT_FRAMES_FROM: i32 = 1456;
/// The game generates a chunk without a status anew.
pub(super) const STATUS_FROM: i32 = 1519;
/// A section needs no light, and the game works out what is missing.
pub(super) const OPTIONAL_LIGHT_FROM: i32 = 1901;
/// An index never straddles two longs.
pub(super) const PADDED_FROM: i32 = 2529;
pub(super) const ENTITY_FILES_FROM: i32 = 2681;
/// A data pack can change a dimension's height.
pub(super) const CUSTOM_HEIGHT_FROM: i32 = 2685;
const CONTAINERS_FROM: i32 = 2836;
/// A chunk's fields are no longer within `Level`, and the overworld reaches below y 0.
pub(super) const NO_LEVEL_FROM: i32 = 2844;
pub(super) const NAMESPACED_STATUS_FROM: i32 = 3450;
/// The game's own dimensions are in `dimensions/minecraft`.
pub(super) const DIMENSION_FOLDERS_FROM: i32 = 4772;
/// A palette entry has `id` and `properties`.
pub(super) const LOWERCASE_KEYS_FROM: i32 = 5006;

/// How a section holds its blocks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Era {
    /// `Blocks` and `Data`, before 1.13.
    Numbers,
    /// `Palette` and `BlockStates`.
    Palettes,
    /// `block_states`, from 1.18.
    Containers,
}

impl Era {
    pub fn of(data_version: i32) -> Self {
        match data_version {
            ..PALETTES_FROM => Self::Numbers,
            PALETTES_FROM..CONTAINERS_FROM => Self::Palettes,
            _ => Self::Containers,
        }
    }
}
