//! Brings the rows of a map into spatial order, as far as a bounded memory allows. A database has
//! them as they were last saved, and in that order the store would write its pages again and again.

use std::ops::Range;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::keys::{Coord, morton};

const SORTED_BYTES: usize = 32 << 20;
/// A thread is handed this many blocks at a time, or fewer if they are large. They make one commit.
const BATCH_BLOCKS: usize = 512;
const BATCH_BYTES: usize = 1 << 16;

/// Blocks as the database has them.
#[derive(Default)]
pub(super) struct Rows {
    pub bytes: Arc<Vec<u8>>,
    pub blocks: Vec<(Coord, Range<u32>)>,
    /// For the rows that are no blocks.
    pub faults: Vec<Error>,
}

#[derive(Default)]
pub(super) struct Sorter {
    bytes: Vec<u8>,
    /// Each block's place in the spatial order, and the start and end of its bytes.
    blocks: Vec<(u128, [u32; 2])>,
    faults: Vec<Error>,
}

impl Sorter {
    pub fn push(&mut self, row: Result<(Coord, &[u8])>) {
        match row {
            Ok((at, data)) => {
                let start = self.bytes.len();
                self.bytes.extend_from_slice(data);
                self.blocks.push((morton::encode(at), [start, self.bytes.len()].map(|at| at as u32)));
            }
            Err(fault) => self.faults.push(fault),
        }
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() + size_of_val(&*self.blocks) >= SORTED_BYTES || self.faults.len() >= BATCH_BLOCKS
    }

    /// Of two blocks at one place, the later stays the later.
    pub fn hand_over(&mut self, take: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()> {
        let Self { bytes, mut blocks, faults } = std::mem::take(self);
        blocks.sort_unstable();
        let bytes = Arc::new(bytes);
        let (mut rows, mut size) = (Rows { bytes: bytes.clone(), blocks: Vec::new(), faults }, 0);
        for (code, [start, end]) in blocks {
            if rows.blocks.len() == BATCH_BLOCKS || size >= BATCH_BYTES {
                take(std::mem::replace(&mut rows, Rows { bytes: bytes.clone(), ..Rows::default() }))?;
                size = 0;
            }
            size += (end - start) as usize;
            rows.blocks.push((morton::decode(code), start..end));
        }
        take(rows)
    }
}
