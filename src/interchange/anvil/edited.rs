//! Whether a column still has the blocks that the game saved.

use xxhash_rust::xxh3::xxh3_64;

use super::column_write::whole_column;
use super::export::index_types;
use super::kept::{ANCHOR_Y, Kept, blocks_digest};
use crate::error::Result;
use crate::interchange::block_names::AIR;
use crate::{Scope, Snapshot};

/// Whether the column at an x and z, in chunks, has other blocks than its [`import`](super::import())
/// brought. It goes by the blocks themselves, so it finds a change that was made under any intent,
/// and an edit that was undone is none. A column that no import brought counts as edited.
///
/// ```
/// # let store = chunkvault::Store::in_memory()?;
/// # let world = store.scope("")?;
/// store.write(|tx| tx.put_page(&world, [3, 4, -8], &[1; 4096]))?;
/// assert!(chunkvault::anvil::is_column_edited(&store.snapshot()?, &world, [3, -8])?);
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// As [`column_info`](super::column_info).
pub fn is_column_edited(snapshot: &Snapshot, scope: &Scope, [x, z]: [i32; 2]) -> Result<bool> {
    let state = snapshot.chunk_state(scope, [x, ANCHOR_Y, z])?.unwrap_or_default();
    let Some((kept, _)) = Kept::decode_head(&state)? else { return Ok(true) };
    let mut digest = 0_u64;
    for chunk in snapshot.chunks(scope, whole_column([x, z])) {
        let chunk = chunk?;
        let (palette, indices) = index_types(&chunk);
        let mut names = Vec::new();
        for kind in palette {
            match snapshot.type_info(scope, kind)? {
                Some(info) => names.push(info.name),
                None if kind == 0 => names.push(AIR.into()),
                None => return Ok(true),
            }
        }
        if names != [AIR] {
            let states = names.iter().map(|name| xxh3_64(name.as_bytes()));
            digest = digest.wrapping_add(blocks_digest(chunk.at()[1], states, &indices));
        }
    }
    Ok(digest != kept.blocks_digest)
}
