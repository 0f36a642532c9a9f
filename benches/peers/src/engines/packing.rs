//! A peer's row: a head, and a page in one of the codecs.

use std::cell::RefCell;

use bytemuck::{bytes_of_mut, from_bytes, from_bytes_mut};
use chunkvault::{Coord, internals};

use super::{Rows, Visit};
use crate::Outcome;
use crate::world::{World, coordinate, key};

/// As long as chunkvault's head of a plain chunk: origin, revisions and times.
pub const HEAD: [u8; 21] = [1; 21];

#[derive(Clone, Copy)]
pub enum Packing {
    Raw,
    Lz4,
    Zstd,
    Ours,
    OursWide,
}

/// Room for a page of either width.
pub type Buffer = [u16; 4096];

thread_local! {
    static ZSTD: RefCell<(zstd::bulk::Compressor<'static>, zstd::bulk::Decompressor<'static>)> =
        RefCell::new((zstd::bulk::Compressor::new(3).expect("zstd starts"), zstd::bulk::Decompressor::default()));
}

impl Packing {
    pub fn rows(self, world: &World, chunks: &[Coord]) -> Rows {
        self.rows_of(chunks.iter().map(|&at| (at, world.page(at))))
    }

    pub fn rows_of<'a>(self, pages: impl Iterator<Item = (Coord, &'a [u8])>) -> Rows {
        let mut buffer = [0; 9000];
        let with_head = |packed: &[u8]| [&HEAD, packed].concat();
        let mut row = |page: &[u8]| {
            let length = match self {
                Self::Raw => return with_head(page),
                Self::Ours => {
                    return internals::with_encoded_page(from_bytes(page), false, with_head);
                }
                Self::OursWide => {
                    return internals::with_encoded_types(from_bytes(page), with_head);
                }
                Self::Lz4 => lz4::block::compress_to_buffer(page, None, false, &mut buffer),
                Self::Zstd => {
                    ZSTD.with_borrow_mut(|(zstd, _)| zstd.compress_to_buffer(page, &mut buffer[..]))
                }
            };
            with_head(&buffer[..length.expect("the buffer holds any page")])
        };
        pages.map(|(at, page)| (key(at), row(page))).collect()
    }

    pub fn visit(self, key: u64, row: &[u8], buffer: &mut Buffer, visit: Visit<'_>) -> Outcome {
        let (packed, page) = (&row[HEAD.len()..], bytes_of_mut(buffer));
        let length = match self {
            Self::Raw => {
                visit(coordinate(key), packed);
                return Ok(());
            }
            Self::Ours => {
                internals::decode_page(packed, false, from_bytes_mut(&mut page[..4096]))?;
                4096
            }
            Self::OursWide => {
                internals::decode_types(packed, from_bytes_mut(page)).map(|()| 8192)?
            }
            Self::Lz4 => lz4::block::decompress_to_buffer(packed, Some(8192), page)?,
            Self::Zstd => {
                ZSTD.with_borrow_mut(|(_, zstd)| zstd.decompress_to_buffer(packed, &mut *page))?
            }
        };
        visit(coordinate(key), &page[..length]);
        Ok(())
    }
}
