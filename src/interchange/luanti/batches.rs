//! Brings the rows of a map into spatial order, as far as a bounded memory allows. A database has
//! them as they were last saved, and in that order the store would write its pages again and again.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::keys::{Coord, morton};

/// How much is sorted at once. The first stretches are short, so that the threads soon have work.
const STRETCH_BYTES: [usize; 3] = [1 << 20, 6 << 20, 16 << 20];
/// A thread is handed this many blocks at a time, or fewer if they are large. They make one commit.
const BATCH_BLOCKS: usize = 512;
const BATCH_BYTES: usize = 120 << 10;
/// The first batches are small. They bring most names, for which the later ones then need not wait.
const BATCH_GROWTH_BYTES: usize = 8 << 10;

/// Blocks as the database has them.
#[derive(Default)]
pub(super) struct Rows {
    pub bytes: Vec<u8>,
    pub blocks: Vec<(Coord, Range<usize>)>,
    /// For the rows that are no blocks.
    pub faults: Vec<Error>,
}

#[derive(Default)]
struct Stretch {
    bytes: Vec<u8>,
    /// Each block's place in the spatial order, and the start and end of its bytes.
    blocks: Vec<(u128, [usize; 2])>,
}

type Take<'a> = &'a mut dyn FnMut(Rows) -> Result<()>;

/// Hands one stretch over at the pace at which it gathers the next.
#[derive(Default)]
pub(super) struct Sorter {
    gathering: Stretch,
    sorted: Stretch,
    /// How many of the sorted blocks are handed over.
    done: usize,
    stretches: usize,
    batch_bytes: usize,
}

impl Sorter {
    pub fn push(&mut self, row: Result<(Coord, &[u8])>, take: Take<'_>) -> Result<()> {
        let (at, data) = match row {
            Ok(block) => block,
            Err(fault) => return take(Rows { faults: vec![fault], ..Rows::default() }),
        };
        let Stretch { bytes, blocks } = &mut self.gathering;
        blocks.push((morton::encode(at), [bytes.len(), bytes.len() + data.len()]));
        bytes.extend_from_slice(data);
        let full = STRETCH_BYTES[self.stretches.min(STRETCH_BYTES.len() - 1)] as u64;
        let gathered = full.min((bytes.len() + size_of_val(&**blocks)) as u64);
        self.hand_over((self.sorted.blocks.len() as u64 * gathered / full) as usize, take)?;
        if gathered == full {
            self.sort();
        }
        Ok(())
    }

    pub fn finish(mut self, take: Take<'_>) -> Result<()> {
        self.hand_over(self.sorted.blocks.len(), take)?;
        self.sort();
        self.hand_over(self.sorted.blocks.len(), take)
    }

    /// Hands whole batches over, until at least so many blocks are done.
    fn hand_over(&mut self, due: usize, take: Take<'_>) -> Result<()> {
        while self.done < due {
            self.batch_bytes = BATCH_BYTES.min(self.batch_bytes + BATCH_GROWTH_BYTES);
            let mut rows = Rows { bytes: Vec::with_capacity(self.batch_bytes), ..Rows::default() };
            for &(code, [start, end]) in self.sorted.blocks[self.done..].iter().take(BATCH_BLOCKS) {
                let own_start = rows.bytes.len();
                if own_start > 0 && own_start + (end - start) > self.batch_bytes {
                    break;
                }
                rows.bytes.extend_from_slice(&self.sorted.bytes[start..end]);
                rows.blocks.push((morton::decode(code), own_start..rows.bytes.len()));
            }
            self.done += rows.blocks.len();
            take(rows)?;
        }
        Ok(())
    }

    /// Of two blocks at one place, the later stays the later.
    fn sort(&mut self) {
        std::mem::swap(&mut self.gathering, &mut self.sorted);
        self.gathering.bytes.clear();
        self.gathering.blocks.clear();
        self.sorted.blocks.sort_unstable();
        (self.done, self.stretches) = (0, self.stretches + 1);
    }
}
