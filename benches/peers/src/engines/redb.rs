//! Plain redb with LZ4, which shows what chunkvault's own layers give, and what they cost.

use std::ops::{Bound, RangeInclusive};
use std::path::Path;

use chunkvault::Coord;
use redb::{CompactionMode, Database, ReadableDatabase, ReadableTable, TableDefinition};

use super::{MEMORY_BYTES, Packing, Peer, Rows, Visit, directory_rows};
use crate::Outcome;
use crate::world::{Column, World, key};

const CHUNKS: TableDefinition<u64, &[u8]> = TableDefinition::new("chunks");
const DIRECTORY: TableDefinition<u64, u64> = TableDefinition::new("directory");

pub struct Redb {
    database: Database,
    scope: &'static str,
}

impl Redb {
    pub fn open(folder: &Path, scope: &'static str) -> Outcome<Self> {
        let database =
            Database::builder().set_cache_size(MEMORY_BYTES).create(folder.join("world.redb"))?;
        Ok(Self { database, scope })
    }

    fn ranges(&self, ranges: impl Iterator<Item = [Coord; 2]>, visit: Visit<'_>) -> Outcome {
        let (chunks, mut page) = (self.database.begin_read()?.open_table(CHUNKS)?, [0; 4096]);
        for [first, last] in ranges {
            for row in chunks.range(key(first)..=key(last))? {
                let (key, row) = row?;
                Packing::Lz4.visit(key.value(), row.value(), &mut page, visit)?;
            }
        }
        Ok(())
    }
}

impl Peer for Redb {
    fn encode(&self, world: &World, chunks: &[Coord]) -> Rows {
        Packing::Lz4.rows(world, chunks)
    }

    fn commit(&self, rows: &[Rows], is_load: bool) -> Outcome {
        let transaction = self.database.begin_write()?;
        let mut chunks = transaction.open_table(CHUNKS)?;
        let mut all = rows.iter().flatten();
        if is_load {
            let mut end = chunks.upper_bound_mut(Bound::<u64>::Unbounded)?;
            all.try_for_each(|(key, row)| end.insert_before(key, &row[..]))?;
            end.close()?;
            let mut directory = transaction.open_table(DIRECTORY)?;
            for (id, key) in directory_rows(self.scope, rows)? {
                directory.insert(id, key)?;
            }
        } else {
            all.try_for_each(|(key, row)| chunks.insert(key, &row[..]).map(drop))?;
        }
        drop(chunks);
        Ok(transaction.commit()?)
    }

    fn read(&self, _: usize, chunks: &[Coord], visit: Visit<'_>) -> Outcome {
        let (table, mut page) = (self.database.begin_read()?.open_table(CHUNKS)?, [0; 4096]);
        chunks.iter().map(|&at| key(at)).try_for_each(|key| {
            let row = table.get(key)?.ok_or("a chunk is missing")?;
            Packing::Lz4.visit(key, row.value(), &mut page, visit)
        })
    }

    fn read_columns(
        &self,
        _: usize,
        columns: &[Column],
        heights: RangeInclusive<i32>,
        visit: Visit<'_>,
    ) -> Outcome {
        self.ranges(super::column_spans(columns, heights), visit)
    }

    fn scan(&self, _: usize, columns: &[Column], visit: Visit<'_>) -> Outcome {
        self.ranges([super::span(columns)].into_iter(), visit)
    }

    fn compact(mut self) -> Outcome {
        Ok(self.database.compact(CompactionMode::Maximum).map(drop)?)
    }
}
