//! Brings the rows of a map into spatial order, as far as a bounded memory allows. A database has
//! them as they were last saved, and in that order the store would write its pages again and again.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::keys::{Coord, morton};

/// How much is sorted at once. The first stretches are short, so that the threads soon have work.
const STRETCH_BYTES: [usize; 3] = [1 << 20, 6 << 20, 24 << 20];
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

type Take<'a> = &'a mut dyn FnMut(Rows) -> Result<()>;

/// Hands one stretch over at the pace at which it gathers the next.
#[derive(Default)]
pub(super) struct Sorter {
    bytes: Vec<u8>,
    /// Each block's place in the spatial order, and the start and end of its bytes.
    blocks: Vec<(u128, [u32; 2])>,
    sorted: VecDeque<Rows>,
    /// How many are sorted so far, and how many batches the last had.
    stretches: usize,
    batches: usize,
}

impl Sorter {
    pub fn push(&mut self, row: Result<(Coord, &[u8])>, take: Take<'_>) -> Result<()> {
        let (at, data) = match row {
            Ok(block) => block,
            Err(fault) => return take(Rows { faults: vec![fault], ..Rows::default() }),
        };
        let start = self.bytes.len();
        self.bytes.extend_from_slice(data);
        self.blocks.push((morton::encode(at), [start, self.bytes.len()].map(|at| at as u32)));
        let stretch = STRETCH_BYTES[self.stretches.min(STRETCH_BYTES.len() - 1)];
        let room = stretch.saturating_sub(self.bytes.len() + size_of_val(&*self.blocks));
        let left = self.batches as u64 * room as u64 / stretch as u64;
        self.hand_over(left as usize, take)?;
        if room == 0 {
            self.sort();
        }
        Ok(())
    }

    pub fn finish(mut self, take: Take<'_>) -> Result<()> {
        self.hand_over(0, take)?;
        self.sort();
        self.hand_over(0, take)
    }

    fn hand_over(&mut self, left: usize, take: Take<'_>) -> Result<()> {
        self.sorted.drain(..self.sorted.len().saturating_sub(left)).try_for_each(take)
    }

    /// Of two blocks at one place, the later stays the later.
    fn sort(&mut self) {
        let (bytes, mut size) = (Arc::new(std::mem::take(&mut self.bytes)), 0);
        self.blocks.sort_unstable();
        for (code, [start, end]) in self.blocks.drain(..) {
            if self
                .sorted
                .back()
                .is_none_or(|last| last.blocks.len() == BATCH_BLOCKS || size >= BATCH_BYTES)
            {
                self.sorted.push_back(Rows { bytes: bytes.clone(), ..Rows::default() });
                size = 0;
            }
            size += (end - start) as usize;
            self.sorted
                .back_mut()
                .into_iter()
                .for_each(|last| last.blocks.push((morton::decode(code), start..end)));
        }
        (self.stretches, self.batches) = (self.stretches + 1, self.sorted.len());
    }
}
