//! fjall. Each page is in LZ4 before it goes in, which keeps its journal and its memtables small.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use chunkvault::Coord;
use fjall::config::{BlockSizePolicy, CompressionPolicy};
use fjall::{Database, Keyspace, KeyspaceCreateOptions, PersistMode};

use super::{MEMORY_BYTES, Packing, Peer, Rows, Visit, directory_rows};
use crate::Outcome;
use crate::world::{Column, World, key};

pub struct Fjall {
    database: Database,
    chunks: Keyspace,
    directory: Keyspace,
    scope: &'static str,
}

impl Fjall {
    pub fn open(folder: &Path, scope: &'static str) -> Outcome<Self> {
        let memory = MEMORY_BYTES as u64;
        let database = Database::builder(folder).cache_size(memory / 2).worker_threads(2).open()?;
        let options = || {
            KeyspaceCreateOptions::default()
                .max_memtable_size(memory / 4)
                .data_block_size_policy(BlockSizePolicy::all(16 << 10))
                .data_block_compression_policy(CompressionPolicy::disabled())
        };
        let chunks = database.keyspace("chunks", options)?;
        let directory = database.keyspace("directory", options)?;
        Ok(Self { database, chunks, directory, scope })
    }

    fn ranges(&self, ranges: impl Iterator<Item = [Coord; 2]>, visit: Visit<'_>) -> Outcome {
        let mut page = [0; 4096];
        for [first, last] in ranges.map(|ends| ends.map(|at| key(at).to_be_bytes())) {
            for row in self.chunks.range(first..=last) {
                let (key, row) = row.into_inner()?;
                Packing::Lz4.visit(
                    u64::from_be_bytes(key[..].try_into()?),
                    &row,
                    &mut page,
                    visit,
                )?;
            }
        }
        Ok(())
    }

    /// Past the journal, straight into tables.
    fn ingest(&self, rows: &[Rows]) -> Outcome {
        let mut chunks = self.chunks.start_ingestion()?;
        for (key, row) in rows.iter().flatten() {
            chunks.write(key.to_be_bytes(), &row[..])?;
        }
        chunks.finish()?;
        let mut ids = self.database.batch();
        for (id, key) in directory_rows(self.scope, rows)? {
            ids.insert(&self.directory, id.to_be_bytes(), key.to_be_bytes());
        }
        Ok(ids.commit()?)
    }
}

impl Peer for Fjall {
    fn encode(&self, world: &World, chunks: &[Coord]) -> Rows {
        Packing::Lz4.rows(world, chunks)
    }

    fn commit(&self, rows: &[Rows], is_load: bool) -> Outcome {
        if is_load {
            return self.ingest(rows);
        }
        let mut batch = self.database.batch().durability(Some(PersistMode::SyncData));
        for (key, row) in rows.iter().flatten() {
            batch.insert(&self.chunks, key.to_be_bytes(), &row[..]);
        }
        Ok(batch.commit()?)
    }

    fn checkpoint(&self) -> Outcome {
        Ok([&self.chunks, &self.directory]
            .into_iter()
            .try_for_each(Keyspace::rotate_memtable_and_wait)?)
    }

    fn await_compactions(&self) -> Outcome {
        while self.database.outstanding_flushes() + self.database.active_compactions() > 0 {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    fn read(&self, _: usize, chunks: &[Coord], visit: Visit<'_>) -> Outcome {
        let mut page = [0; 4096];
        chunks.iter().map(|&at| key(at)).try_for_each(|key| {
            let row = self.chunks.get(key.to_be_bytes())?.ok_or("a chunk is missing")?;
            Packing::Lz4.visit(key, &row, &mut page, visit)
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

    fn compact(self) -> Outcome {
        Ok([&self.chunks, &self.directory].into_iter().try_for_each(Keyspace::major_compact)?)
    }
}
