//! The limits on what a store holds. Each is checked on write and on read; a value past one is
//! refused with [`ErrorKind::OverLimit`].

use crate::error::{Error, ErrorKind, Result};

/// State of one voxel.
pub const MAX_VOXEL_STATE_BYTES: usize = 1 << 20;
/// A chunk's state, one LOD, or one setting.
pub const MAX_BLOB_BYTES: usize = 16 << 20;
/// Overrides in one chunk.
pub const MAX_CHUNK_OVERRIDES: usize = 1 << 20;
/// A chunk in all: its page, overrides with their state, chunk state and LODs.
pub const MAX_CHUNK_BYTES: usize = 64 << 20;
/// Channels of one scope.
pub const MAX_CHANNELS: usize = 32;
/// The chunks that a box touches, in one read or in one call of a transaction: 1,024³ voxels.
pub const MAX_BOX_CHUNKS: usize = 1 << 18;
/// The chunks that a box touches, in a job that goes [in steps](crate::Store::write_in_steps).
pub const MAX_STEPPED_BOX_CHUNKS: usize = 1 << 26;
/// A record in all: its state, its lists and its text.
pub const MAX_RECORD_BYTES: usize = 32 << 20;
/// Carriers above a record: a crate on a cart on a ship has two.
pub const MAX_CARRIER_DEPTH: usize = 256;
/// A key or a name, in UTF-8.
pub const MAX_KEY_BYTES: usize = 1 << 10;
/// The rows that one transaction writes.
pub const MAX_TRANSACTION_BYTES: usize = 256 << 20;
/// The memory that one transaction holds, as the store reckons it. It is enough for about four
/// million voxels, or for one voxel in each of half a million chunks.
pub const MAX_TRANSACTION_MEMORY_BYTES: usize = 768 << 20;
/// Save points in one store.
pub const MAX_SAVE_POINTS: usize = 1 << 10;
/// Levels of a pyramid. A page of the highest covers 65,536 voxels each way.
pub const MAX_PYRAMID_LEVELS: usize = 12;
/// A chunk on the wire: room for the largest chunk and all its channels.
pub const MAX_WIRE_BYTES: usize = 65 << 20;
/// LODs of a chunk on the wire.
pub const MAX_WIRE_LODS: usize = 1 << 10;
/// Chunks and distant pages of one [client](crate::streaming::ClientWorld).
pub const MAX_CLIENT_CHUNKS: usize = 1 << 20;
/// Prefetches that wait their turn. One more ends the oldest with [`ErrorKind::Busy`].
pub const MAX_WAITING_PREFETCHES: usize = 1 << 16;
/// The radius of [`find_near`](crate::ids::find_near), which hashes every cell within it.
pub const MAX_SEARCH_RADIUS_CHUNKS: usize = 64;
/// One chunk, record or edit line in imported JSON. Base64 makes a full chunk a third larger.
pub const MAX_JSON_VALUE_BYTES: usize = 256 << 20;
/// Arrays and objects within one another in imported JSON.
pub const MAX_JSON_DEPTH: usize = 64;
/// One Minecraft chunk or schematic, inflated.
pub const MAX_NBT_BYTES: usize = 128 << 20;
/// Lists and compounds within one another in a Minecraft chunk; Minecraft's own limit.
pub const MAX_NBT_DEPTH: usize = 512;
/// Tags in one Minecraft chunk.
pub const MAX_NBT_TAGS: usize = 1 << 23;
/// One of Luanti's map blocks, inflated.
pub const MAX_LUANTI_BLOCK_BYTES: usize = 32 << 20;
/// One of the files of an imported world that hold no voxels, such as `players.sqlite`.
pub const MAX_WORLD_FILE_BYTES: usize = (1_usize << 30).saturating_mul(16);
/// A `.vox` file.
pub const MAX_VOX_BYTES: usize = 512 << 20;
/// The voxels that a `.vox` scene places. An exported box counts its whole volume besides.
pub const MAX_VOX_VOXELS: usize = 1 << 27;
/// One side of a map.
pub const MAX_MAP_PIXELS: usize = 8192;

/// Refuses an amount above one of this module's constants, naming the constant.
macro_rules! check_limit {
    ($limit:ident, $what:expr, $amount:expr) => {
        $crate::limits::check($what, $amount, $crate::limits::$limit, stringify!($limit))
    };
}
pub(crate) use check_limit;

#[inline]
pub(crate) fn check(what: &str, amount: usize, limit: usize, name: &str) -> Result<()> {
    if amount <= limit {
        return Ok(());
    }
    let message = format_args!("{what} comes to {amount}, over the limit of {limit} ({name})");
    Err(Error::new(ErrorKind::OverLimit, message))
}
