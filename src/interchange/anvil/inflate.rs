//! Undoes each of the compressions that a chunk can have, within the limit.
#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

use std::cell::RefCell;

use flate2::{Decompress, DecompressError, FlushDecompress, Status};

use crate::error::{Error, Result};
use crate::limits::{MAX_NBT_BYTES, check_limit};

const LZ4_BLOCK_MAGIC: &[u8] = b"LZ4Block";
const LZ4_CHECKSUM_SEED: u32 = 0x9747_b28c;
/// It holds nearly every chunk.
const FIRST_ROOM: usize = 96 << 10;

/// `reset` says what kind of stream it is. If that ends early, `is_whole` may accept what it gave.
pub(super) fn inflate_with(
    deflated: &[u8],
    reset: impl FnOnce(&mut Decompress) -> Result<(), DecompressError>,
    is_whole: impl Fn(&[u8]) -> bool,
) -> Result<Vec<u8>> {
    thread_local! {
        /// Making one takes longer than inflating a small chunk does.
        static INFLATER: RefCell<Decompress> = RefCell::new(Decompress::new(true));
    }
    INFLATER.with_borrow_mut(|inflater| {
        reset(inflater).map_err(Error::invalid)?;
        let mut out = Vec::with_capacity(FIRST_ROOM);
        loop {
            let rest = deflated.get(inflater.total_in() as usize..).unwrap_or_default();
            let status = inflater.decompress_vec(rest, &mut out, FlushDecompress::None);
            check_limit!(MAX_NBT_BYTES, "the chunk", out.len())?;
            match status.map_err(Error::invalid)? {
                Status::StreamEnd => return Ok(out),
                _ if out.len() < out.capacity() => {
                    return if is_whole(&out) {
                        Ok(out)
                    } else {
                        Err(Error::invalid("it is cut short"))
                    };
                }
                _ => out.reserve_exact(out.len().min(MAX_NBT_BYTES + 1 - out.len())),
            }
        }
    })
}

/// The block stream of lz4-java, which is not an LZ4 frame.
pub(super) fn inflate_lz4_blocks(mut input: &[u8]) -> Result<Vec<u8>> {
    let broken = || Error::invalid("a broken LZ4Block stream");
    let mut out = Vec::new();
    while !input.is_empty() {
        let (&[method, ref numbers @ ..], rest) = input
            .strip_prefix(LZ4_BLOCK_MAGIC)
            .and_then(<[u8]>::split_first_chunk::<13>)
            .ok_or_else(broken)?;
        let [packed, length, checksum] =
            bytemuck::must_cast::<_, [[u8; 4]; 3]>(*numbers).map(u32::from_le_bytes);
        if length == 0 {
            break;
        }
        check_limit!(MAX_NBT_BYTES, "the chunk", out.len().saturating_add(length as usize))?;
        let block;
        (block, input) = rest.split_at_checked(packed as usize).ok_or_else(broken)?;
        let block = match method >> 4 {
            1 => block.to_vec(),
            2 if length / 256 <= packed => {
                lz4_flex::block::decompress(block, length as usize).map_err(|_| broken())?
            }
            _ => return Err(broken()),
        };
        // lz4-java keeps only 28 bits of the checksum.
        if block.len() != length as usize
            || (xxhash_rust::xxh32::xxh32(&block, LZ4_CHECKSUM_SEED) ^ checksum) & 0x0fff_ffff != 0
        {
            return Err(Error::invalid("an LZ4 block fails its checksum"));
        }
        out.extend(block);
    }
    Ok(out)
}
