//! A peer's row: a head, and a page in one of the codecs.

use std::cell::RefCell;

use chunkvault::{Coord, internals};

use super::{Rows, Visit};
use crate::Outcome;
use crate::terrain::Voxels;
use crate::world::{World, coordinate, key};

/// As long as chunkvault's head of a plain chunk: origin, revisions and times.
pub const HEAD: [u8; 21] = [1; 21];

#[derive(Clone, Copy)]
pub enum Packing {
    Raw,
    Lz4,
    Zstd,
    Ours,
}

thread_local! {
    static ZSTD: RefCell<(zstd::bulk::Compressor<'static>, zstd::bulk::Decompressor<'static>)> =
        RefCell::new((zstd::bulk::Compressor::new(3).expect("zstd starts"), zstd::bulk::Decompressor::default()));
}

impl Packing {
    pub fn rows(self, world: &World, chunks: &[Coord]) -> Rows {
        let mut buffer = [0; 8192];
        let mut row = |page: &Voxels| {
            let length = match self {
                Self::Raw => return [&HEAD[..], page].concat(),
                Self::Ours => {
                    return internals::with_encoded_page(page, false, |encoded| {
                        [&HEAD, encoded].concat()
                    });
                }
                Self::Lz4 => lz4::block::compress_to_buffer(page, None, false, &mut buffer),
                Self::Zstd => {
                    ZSTD.with_borrow_mut(|(zstd, _)| zstd.compress_to_buffer(page, &mut buffer[..]))
                }
            };
            [&HEAD, &buffer[..length.expect("the buffer holds any page")]].concat()
        };
        chunks.iter().map(|&at| (key(at), row(world.page(at)))).collect()
    }

    pub fn visit(self, key: u64, row: &[u8], page: &mut Voxels, visit: Visit<'_>) -> Outcome {
        let packed = &row[HEAD.len()..];
        match self {
            Self::Raw => {
                visit(coordinate(key), packed.try_into()?);
                return Ok(());
            }
            Self::Ours => internals::decode_page(packed, false, page)?,
            Self::Lz4 => _ = lz4::block::decompress_to_buffer(packed, Some(4096), page)?,
            Self::Zstd => {
                _ = ZSTD
                    .with_borrow_mut(|(_, zstd)| zstd.decompress_to_buffer(packed, &mut page[..]))?
            }
        }
        visit(coordinate(key), page);
        Ok(())
    }
}
