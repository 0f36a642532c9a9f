//! LMDB. Its cache is the system's, so the memory budget does not bind it.

use std::ops::RangeInclusive;
use std::path::Path;

use chunkvault::Coord;
use heed::byteorder::BigEndian;
use heed::types::{Bytes, U64};
use heed::{CompactionOption, Database, Env, EnvOpenOptions, PutFlags};

use super::{Packing, Peer, Rows, Visit, directory_rows};
use crate::Outcome;
use crate::world::{Column, World, key};

type Table = Database<U64<BigEndian>, Bytes>;

pub struct Lmdb {
    env: Env,
    chunks: Table,
    directory: Table,
    scope: &'static str,
    packing: Packing,
}

impl Lmdb {
    pub fn open(folder: &Path, scope: &'static str, packing: Packing) -> Outcome<Self> {
        // SAFETY: nothing else has the files of this folder open.
        let env = unsafe { EnvOpenOptions::new().map_size(1 << 36).max_dbs(2).open(folder)? };
        let mut transaction = env.write_txn()?;
        let (chunks, directory) = (
            env.create_database(&mut transaction, Some("chunks"))?,
            env.create_database(&mut transaction, Some("directory"))?,
        );
        transaction.commit()?;
        Ok(Self { env, chunks, directory, scope, packing })
    }

    fn ranges(&self, ranges: impl Iterator<Item = [Coord; 2]>, visit: Visit<'_>) -> Outcome {
        let (transaction, mut page) = (self.env.read_txn()?, [0; 4096]);
        for [first, last] in ranges {
            for row in self.chunks.range(&transaction, &(key(first)..=key(last)))? {
                let (key, row) = row?;
                self.packing.visit(key, row, &mut page, visit)?;
            }
        }
        Ok(())
    }
}

impl Peer for Lmdb {
    fn encode(&self, world: &World, chunks: &[Coord]) -> Rows {
        self.packing.rows(world, chunks)
    }

    fn commit(&self, rows: &[Rows], is_load: bool) -> Outcome {
        let mut transaction = self.env.write_txn()?;
        let flags = if is_load { PutFlags::APPEND } else { PutFlags::empty() };
        rows.iter().flatten().try_for_each(|(key, row)| {
            self.chunks.put_with_flags(&mut transaction, flags, key, row)
        })?;
        for (id, key) in directory_rows(self.scope, if is_load { rows } else { &[] })? {
            self.directory.put(&mut transaction, &id, &key.to_be_bytes())?;
        }
        Ok(transaction.commit()?)
    }

    fn read(&self, _: usize, chunks: &[Coord], visit: Visit<'_>) -> Outcome {
        let (transaction, mut page) = (self.env.read_txn()?, [0; 4096]);
        chunks.iter().map(|&at| key(at)).try_for_each(|key| {
            self.packing.visit(
                key,
                self.chunks.get(&transaction, &key)?.ok_or("a chunk is missing")?,
                &mut page,
                visit,
            )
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
        let (copy, file) = (self.env.path().join("copy"), self.env.path().join("data.mdb"));
        self.env.copy_to_path(&copy, CompactionOption::Enabled)?;
        self.env.prepare_for_closing().wait();
        Ok(std::fs::rename(copy, file)?)
    }
}
