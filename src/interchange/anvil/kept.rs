//! What an import keeps beside the voxels, so that an export can give the same world back.
//! `docs/format.md` has the bytes.
#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

use std::time::Duration;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::kept_deflate::{deflate, inflate};
use super::versions::Era;
use crate::error::{Error, Result};
use crate::format::{Reader, Writer};
use crate::interchange::nbt::{Compound, Tag};
use crate::interchange::palettes::Indices;
use crate::limits::check_limit;
use crate::{PAGE_BYTES, Scope, Snapshot};

pub(super) const LIGHT: &str = "light";
pub(super) const BIOME: &str = "biome";

/// Settings of each dimension's scope.
pub(super) const FOLDER: &str = "minecraft/folder";
pub(crate) const DATA_VERSION: &str = crate::interchange::MINECRAFT_VERSION;
/// That of the columns that no import brought, once the world has a newer one than they were built in.
pub(super) const OWN_VERSION: &str = "minecraft/own-data-version";
pub(super) const BIOME_NAMES: &str = "minecraft/biome/";
/// What the names of the game's settings and files begin with.
pub(super) const GAME: &str = "minecraft/";

/// A dimension's folders of region files, in the order of [`Kept::parts`].
pub(super) const PART_FOLDERS: [&str; 3] = ["region", "entities", "poi"];

/// The chunk of a column whose state is the column's.
pub(super) const ANCHOR_Y: i32 = 0;
const MAGIC: &[u8] = b"mca";
const VERSION: u8 = 2;
const TICK: Duration = Duration::from_millis(50);

/// Bits of the byte that is put first into each kept section, for what was taken out of it.
pub(super) mod taken {
    pub const SKY_LIGHT: i8 = 1;
    pub const BLOCK_LIGHT: i8 = 2;
    /// The blocks are in the store.
    pub const BLOCKS: i8 = 4;
    /// But the next two fields stand for their [palette](crate::anvil::own_palette).
    pub const BUT_PALETTE: i8 = 8;
    /// But the section still has all of their fields.
    pub const BUT_ALL: i8 = 16;
}

/// The byte that says what was taken out of a kept section, and the section's own fields.
pub(super) fn marks_and_fields<'a, 'b>(
    section: &'a Compound<'b>,
) -> (i8, &'a [(&'b [u8], Tag<'b>)]) {
    let Some(((_, marks), fields)) = section.0.split_first() else { return (0, &[]) };
    (marks.integer().unwrap_or(0) as i8, fields)
}

/// A column's chunk in one of its files, less what the store has in other ways.
pub(super) struct Part {
    pub saved_at: u32,
    pub nbt: Vec<u8>,
}

pub(super) struct Kept {
    pub era: Era,
    pub inhabited_ticks: i64,
    /// Of the blocks and the light as they came. They tell of an edit wherever the column has been
    /// since, which revisions could not.
    pub blocks_digest: u64,
    pub light_digest: u64,
    pub parts: [Option<Part>; 3],
}

impl Kept {
    pub fn encode(&self) -> Result<Vec<u8>> {
        let room = self.parts.iter().flatten().map(|part| part.nbt.len() + 8).sum::<usize>();
        let [mut out, mut nbt] = [room * 9 / 8 + 128, room].map(Vec::with_capacity).map(Writer);
        out.raw(MAGIC).byte(VERSION).flags(self.parts.each_ref().map(Option::is_some));
        out.byte(self.era as u8).signed(self.inhabited_ticks);
        out.raw(&self.blocks_digest.to_le_bytes()).raw(&self.light_digest.to_le_bytes());
        for part in self.parts.iter().flatten() {
            out.number(part.saved_at);
            nbt.bytes(&part.nbt);
        }
        check_limit!(MAX_NBT_BYTES, "what it has besides its blocks", nbt.0.len())?;
        deflate(&nbt.0, &mut out.0)?;
        check_limit!(MAX_BLOB_BYTES, "what it has besides its blocks", out.0.len())?;
        out.0.shrink_to_fit();
        Ok(out.0)
    }

    /// `None` for state that is not an import's.
    pub fn decode(state: &[u8]) -> Result<Option<Self>> {
        let Some((mut kept, packed)) = Self::decode_head(state)? else { return Ok(None) };
        let nbt = inflate(packed).ok_or_else(undecodable)?;
        let mut nbt = Reader(&nbt);
        for part in kept.parts.iter_mut().flatten() {
            part.nbt = nbt.bytes().map_err(|_| undecodable())?.into();
        }
        Ok(Some(kept))
    }

    /// Leaves the parts' NBT empty, and returns it as it is packed.
    pub(super) fn decode_head(state: &[u8]) -> Result<Option<(Self, &[u8])>> {
        let mut state = match state.strip_prefix(MAGIC) {
            Some([VERSION, rest @ ..]) => Reader(rest),
            // A game's own text may begin with the same letters.
            Some([version @ ..b' ', ..]) => {
                return Err(Error::invalid(format_args!(
                    "the state that its import kept has version {version}, and this build reads {VERSION}"
                )));
            }
            _ => return Ok(None),
        };
        let mut read = || {
            let (present, era) = (state.flags::<3>()?, usize::from(state.byte()?));
            let mut kept = Self {
                era: *[Era::Numbers, Era::Palettes, Era::Containers]
                    .get(era)
                    .ok_or_else(undecodable)?,
                inhabited_ticks: state.signed()?,
                blocks_digest: u64::from_le_bytes(state.array()?),
                light_digest: u64::from_le_bytes(state.array()?),
                parts: [None, None, None],
            };
            for (part, is_present) in kept.parts.iter_mut().zip(present) {
                let saved_at = state.when(is_present, Reader::number)?;
                *part = saved_at.map(|saved_at| Part { saved_at, nbt: Vec::new() });
            }
            Ok(Some((kept, state.rest())))
        };
        read().map_err(|_: Error| undecodable())
    }
}

fn undecodable() -> Error {
    Error::invalid("the state that its import kept does not decode")
}

/// One section's share of a column's digest, which is the wrapping sum of those that are not plain
/// air. `states` are the digests of their names, in the order in which they first appear.
pub(super) fn blocks_digest(y: i32, states: impl Iterator<Item = u64>, indices: &Indices) -> u64 {
    let of_indices = match indices {
        Indices::Zero => 0,
        Indices::Bytes(indices) => xxh3_64(&**indices),
        Indices::Wide(indices) => xxh3_64(indices.map(u16::to_le_bytes).as_flattened()),
    };
    let start = xxh3_64_with_seed(&y.to_le_bytes(), of_indices);
    states.fold(start, |digest, state| xxh3_64_with_seed(&state.to_le_bytes(), digest))
}

pub(super) fn light_digest(y: i32, light: &[u8; PAGE_BYTES]) -> u64 {
    xxh3_64_with_seed(&y.to_le_bytes(), xxh3_64(light))
}

/// Stands for an entity or a block entity in a kept list, to keep its place there.
pub(super) fn item_digest(nbt: &[u8]) -> i32 {
    xxh3_64(nbt) as i32
}

/// What Minecraft knew of a column when it was imported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnInfo {
    /// How long players had been near it, in all.
    pub inhabited: Duration,
    /// When the game last saved it, in UTC milliseconds, if its file said so.
    pub saved_at: Option<i64>,
}

/// What an [`import`](super::import()) kept of the column at an x and z, in chunks. `None`
/// if its terrain did not come that way.
///
/// ```
/// # let store = chunkvault::Store::in_memory()?;
/// # let world = store.scope("")?;
/// let info = chunkvault::anvil::column_info(&store.snapshot()?, &world, [3, -8])?;
/// let is_lived_in = info.is_some_and(|info| info.inhabited.as_secs() > 600);
/// # assert!(!is_lived_in);
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// Those of [`Snapshot::chunk_state`], and `InvalidInput` if the state was changed.
pub fn column_info(
    snapshot: &Snapshot,
    scope: &Scope,
    [x, z]: [i32; 2],
) -> Result<Option<ColumnInfo>> {
    let state = snapshot.chunk_state(scope, [x, ANCHOR_Y, z])?.unwrap_or_default();
    let Some((Kept { inhabited_ticks, parts: [Some(terrain), ..], .. }, _)) =
        Kept::decode_head(&state)?
    else {
        return Ok(None);
    };
    Ok(Some(ColumnInfo {
        inhabited: TICK * u32::try_from(inhabited_ticks.max(0)).unwrap_or(u32::MAX),
        saved_at: (terrain.saved_at > 0).then(|| i64::from(terrain.saved_at) * 1000),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_version_is_refused_by_name_and_a_games_own_text_is_passed_over() {
        let refusal = Kept::decode(b"mca\x03rest").err().map(|error| error.to_string());
        assert!(refusal.is_some_and(|text| text.contains("version 3, and this build reads 2")));
        assert!(matches!(Kept::decode(b"mca file"), Ok(None)));
    }
}
