//! SQLite in WAL mode, with a zstd blob for each chunk.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use chunkvault::Coord;
use rusqlite::Connection;

use super::{MEMORY_BYTES, Packing, Peer, Rows, Visit, directory_rows};
use crate::Outcome;
use crate::world::{Column, World, key};

pub struct Sqlite {
    /// The first also writes, so areas are read through the other two.
    connections: [Mutex<Connection>; 3],
    scope: &'static str,
}

/// `synchronous = FULL` is what makes a WAL commit survive a power cut.
pub fn connect(folder: &Path) -> Outcome<Connection> {
    let connection = Connection::open(folder.join("world.sqlite"))?;
    let cache_kib = MEMORY_BYTES / 2 / 1024;
    connection.execute_batch(&format!(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -{cache_kib};"
    ))?;
    Ok(connection)
}

/// Moves all that the log holds into the database, and syncs that.
pub fn checkpoint(connection: &Connection) -> Outcome {
    let (in_log, moved): (i64, i64) =
        connection
            .query_row("PRAGMA wal_checkpoint(FULL)", [], |row| Ok((row.get(1)?, row.get(2)?)))?;
    if moved == in_log { Ok(()) } else { Err("a checkpoint was held up".into()) }
}

impl Sqlite {
    pub fn open(folder: &Path, scope: &'static str) -> Outcome<Self> {
        let first = connect(folder)?;
        first.execute_batch(
            "CREATE TABLE IF NOT EXISTS chunks (key INTEGER PRIMARY KEY, data BLOB);
             CREATE TABLE IF NOT EXISTS directory (id INTEGER PRIMARY KEY, key INTEGER);",
        )?;
        Ok(Self { connections: [first, connect(folder)?, connect(folder)?].map(Mutex::new), scope })
    }

    fn connection(&self, thread: usize) -> MutexGuard<'_, Connection> {
        self.connections[thread].lock().expect("no thread has panicked")
    }

    /// All in one read transaction.
    fn ranges(
        &self,
        thread: usize,
        ranges: impl Iterator<Item = [Coord; 2]>,
        visit: Visit<'_>,
    ) -> Outcome {
        let (mut connection, mut page) = (self.connection(thread), [0; 4096]);
        let transaction = connection.transaction()?;
        let mut select =
            transaction.prepare_cached("SELECT key, data FROM chunks WHERE key BETWEEN ? AND ?")?;
        for ends in ranges {
            let mut rows = select.query(ends.map(key))?;
            while let Some(row) = rows.next()? {
                Packing::Zstd.visit(row.get(0)?, row.get_ref(1)?.as_blob()?, &mut page, visit)?;
            }
        }
        Ok(())
    }
}

impl Peer for Sqlite {
    fn encode(&self, world: &World, chunks: &[Coord]) -> Rows {
        Packing::Zstd.rows(world, chunks)
    }

    fn commit(&self, rows: &[Rows], is_load: bool) -> Outcome {
        let mut connection = self.connection(0);
        let transaction = connection.transaction()?;
        let mut put = transaction.prepare_cached(
            "INSERT INTO chunks VALUES (?, ?) ON CONFLICT DO UPDATE SET data = excluded.data",
        )?;
        rows.iter().flatten().try_for_each(|(key, row)| put.execute((key, row)).map(drop))?;
        let mut list = transaction.prepare_cached("INSERT INTO directory VALUES (?, ?)")?;
        for (id, key) in directory_rows(self.scope, if is_load { rows } else { &[] })? {
            list.execute((id.cast_signed(), key))?;
        }
        drop((put, list));
        Ok(transaction.commit()?)
    }

    fn checkpoint(&self) -> Outcome {
        checkpoint(&self.connection(0))
    }

    fn read(&self, thread: usize, chunks: &[Coord], visit: Visit<'_>) -> Outcome {
        self.ranges(thread, chunks.iter().map(|&at| [at, at]), visit)
    }

    fn read_columns(
        &self,
        thread: usize,
        columns: &[Column],
        heights: RangeInclusive<i32>,
        visit: Visit<'_>,
    ) -> Outcome {
        self.ranges(
            thread + 1,
            columns.iter().map(|&[x, z]| [[x, *heights.start(), z], [x, *heights.end(), z]]),
            visit,
        )
    }

    fn scan(&self, thread: usize, columns: &[Column], visit: Visit<'_>) -> Outcome {
        self.ranges(thread, [super::span(columns)].into_iter(), visit)
    }

    fn compact(self) -> Outcome {
        Ok(self.connection(0).execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")?)
    }
}
