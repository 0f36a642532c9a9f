//! Listing chunks on one thread and decoding them on others, with one look at each row.

use std::sync::Arc;

use super::reads::InOrder;
use super::rows::{Found, Row};
use crate::access::snapshot::GridReader;
use crate::error::Result;
use crate::keys::{Area, Coord, morton};
use crate::model::{Chunk, Head};

/// The rows past so many are read again when they are wanted.
const KEPT_BYTES: usize = 16 << 20;

/// A chunk's row, not decoded yet.
pub(crate) struct Unread {
    rows: Arc<Vec<Vec<u8>>>,
    found: Found,
}

impl Unread {
    pub fn at(&self) -> Coord {
        self.found.at
    }
}

impl GridReader<'_> {
    /// Visits one chunk of each aligned cube of 2^`bits` chunks a side that has any.
    pub fn one_of_each_cube(
        &self,
        bits: u32,
        mut visit: impl FnMut(Coord) -> Result<()>,
    ) -> Result<()> {
        let mut next = Some(0);
        while let Some(from) = next {
            let rows;
            (rows, next) = self.part_rows(Area::ALL, from, 1)?;
            if let Some(found) = rows.found.first() {
                self.head_of(&rows.bytes, found).and_then(|_| visit(found.at))?;
                let cube_end = morton::encode(found.at) | ((1 << (3 * bits)) - 1);
                next = (cube_end < morton::encode(Area::ALL.max())).then_some(cube_end + 1);
            }
        }
        Ok(())
    }

    /// Visits the chunks of an area in storage order.
    pub fn list_unread(&self, area: Area, mut visit: impl FnMut(&Head, Unread)) -> Result<()> {
        let (mut in_order, mut kept_bytes) = (InOrder::new(area), 0);
        while let Some(rows) = in_order.next(self, &[])? {
            kept_bytes += rows.bytes.iter().map(Vec::capacity).sum::<usize>();
            let kept = if kept_bytes <= KEPT_BYTES { rows.bytes.clone() } else { Arc::default() };
            for found in rows.found {
                let head = self.head_of(&rows.bytes, &found)?;
                let found =
                    if kept.is_empty() { Found { row: Row::NotKept, ..found } } else { found };
                visit(&head, Unread { rows: kept.clone(), found });
            }
        }
        Ok(())
    }

    /// Past the cache.
    pub fn read(&self, Unread { rows, found }: &Unread) -> Result<Chunk> {
        let shell = self.with_row(rows, found, |row| self.shell(found.grid, found.at, row))?;
        let chunk = self.complete(shell).map(|chunk| self.own(chunk));
        chunk.map_err(|error| error.at_damage(self.scope.chunk_name(found.at)))
    }
}
