//! One pass over a chunk's NBT before the NBT crate sees it. That crate has no limit on nesting,
//! and cannot give back the bytes of a block entity or an entity, which are stored as they are.
#![deny(clippy::indexing_slicing, clippy::unwrap_used)]

use crate::error::{Error, Result};
use crate::limits::check_limit;

const END: u8 = 0;
const LIST: u8 = 9;
const COMPOUND: u8 = 10;

/// The compounds in the chunk's two lists, each as an NBT file of its own with an empty name.
#[derive(Default)]
pub(super) struct Kept {
    pub block_entities: Vec<Vec<u8>>,
    pub entities: Vec<Vec<u8>>,
}

struct Skim<'a> {
    rest: &'a [u8],
    tags: usize,
    kept: Kept,
}

pub(super) fn skim(nbt: &[u8]) -> Result<Kept> {
    let mut skim = Skim { rest: nbt, tags: 0, kept: Kept::default() };
    if skim.take(1)? != [COMPOUND] {
        return Err(Error::invalid("it is not NBT"));
    }
    skim.text()?;
    skim.compound(1, true)?;
    Ok(skim.kept)
}

impl<'a> Skim<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(|| Error::invalid("its NBT is cut short"))
    }

    fn number(&mut self, bytes: usize) -> Result<usize> {
        Ok(self.take(bytes)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    fn text(&mut self) -> Result<&'a [u8]> {
        self.number(2).and_then(|length| self.take(length))
    }

    /// `is_chunk` for the root and, before 1.18, its `Level`.
    fn compound(&mut self, depth: usize, is_chunk: bool) -> Result<()> {
        while let tag @ 1.. = self.number(1)? as u8 {
            match (is_chunk, tag, self.text()?) {
                (true, COMPOUND, b"Level") if depth == 1 => self.compound(depth + 1, true)?,
                (true, LIST, b"block_entities" | b"TileEntities") => {
                    self.kept.block_entities = self.list(depth + 1, true)?
                }
                (true, LIST, b"entities" | b"Entities") => {
                    self.kept.entities = self.list(depth + 1, true)?
                }
                _ => self.value(tag, depth + 1)?,
            }
        }
        Ok(())
    }

    fn list(&mut self, depth: usize, keep: bool) -> Result<Vec<Vec<u8>>> {
        let (tag, count, mut kept) = (self.number(1)? as u8, self.number(4)?, Vec::new());
        for _ in 0..count {
            let start = self.rest;
            self.value(tag, depth + 1)?;
            if keep && tag == COMPOUND {
                kept.push(
                    [&[COMPOUND, 0, 0], start.split_at(start.len() - self.rest.len()).0].concat(),
                );
            }
        }
        Ok(kept)
    }

    fn value(&mut self, tag: u8, depth: usize) -> Result<()> {
        self.tags += 1;
        check_limit!(MAX_NBT_TAGS, "the number of its NBT tags", self.tags)?;
        check_limit!(MAX_NBT_DEPTH, "the nesting of its NBT", depth)?;
        let mut array = |width: usize| self.number(4).map(|count| count.saturating_mul(width));
        let length = match tag {
            1 => 1,
            2 => 2,
            3 | 5 => 4,
            4 | 6 => 8,
            7 => array(1)?,
            11 => array(4)?,
            12 => array(8)?,
            8 => self.number(2)?,
            LIST => return self.list(depth, false).map(drop),
            COMPOUND => return self.compound(depth, false),
            END | 13.. => {
                return Err(Error::invalid(format_args!(
                    "its NBT has a value of type {tag}, which does not exist"
                )));
            }
        };
        self.take(length).map(drop)
    }
}
