//! Unpacks a block's streams within the limit, into memory that is used again.

use flate2::{Decompress, FlushDecompress, Status};

use super::bytes::Input;
use crate::error::{Error, Result};
use crate::limits::{MAX_LUANTI_BLOCK_BYTES, check_limit};

/// Neither kind of stream says how long it is, so each try has more room. The first holds nearly
/// every block.
const ROOMS: [usize; 3] = [1 << 16, 1 << 20, MAX_LUANTI_BLOCK_BYTES];
const TOO_SMALL: &str = "buffer is too small";

pub(super) struct Inflater {
    zlib: Decompress,
    zstd: zstd::bulk::Decompressor<'static>,
    out: Vec<u8>,
}

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format_args!("it does not inflate: {cause}"))
}

fn over_limit<T: Default>() -> Result<T> {
    check_limit!(MAX_LUANTI_BLOCK_BYTES, "its size", MAX_LUANTI_BLOCK_BYTES + 1)
        .map(|()| T::default())
}

impl Inflater {
    pub fn new() -> Result<Self> {
        Ok(Self {
            zlib: Decompress::new(true),
            zstd: zstd::bulk::Decompressor::new()?,
            out: Vec::new(),
        })
    }

    /// Takes one stream off the input.
    pub fn zlib(&mut self, input: &mut Input<'_>) -> Result<&[u8]> {
        self.zlib.reset(true);
        self.out.clear();
        for room in ROOMS {
            self.out.reserve_exact(room.saturating_sub(self.out.len()));
            let before = self.zlib.total_in();
            let status = self.zlib.decompress_vec(input.0, &mut self.out, FlushDecompress::None);
            input.take((self.zlib.total_in() - before) as usize)?;
            if status.map_err(broken)? == Status::StreamEnd {
                return Ok(&self.out);
            }
            if self.out.len() < self.out.capacity() {
                return Err(broken("it is cut short"));
            }
        }
        over_limit()
    }

    pub fn zstd(&mut self, frame: &[u8]) -> Result<&[u8]> {
        for room in ROOMS {
            self.out.clear();
            self.out.reserve_exact(room);
            match self.zstd.decompress_to_buffer(frame, &mut self.out) {
                Ok(_) => return Ok(&self.out),
                // The library tells its errors apart only by their words.
                Err(error) if error.to_string().contains(TOO_SMALL) => {}
                Err(error) => return Err(broken(error)),
            }
        }
        over_limit()
    }
}
