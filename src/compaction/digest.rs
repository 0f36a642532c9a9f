//! Sums up all rows of a store, to compare a copy with what was written to it.

use xxhash_rust::xxh3::xxh3_128;

use crate::error::Result;
use crate::format::{Table, Writer, meta};
use crate::job::Job;
use crate::storage::Tables;

const ROWS_A_REPORT: u64 = 1024;
/// BLAKE3 is several times faster on long inputs.
const BUFFER_BYTES: usize = 1 << 16;

/// Whether it is a row of `meta` that describes a copy rather than its content.
pub(crate) fn describes_copy(table: Table, key: &[u8]) -> bool {
    table == Table::Meta && [meta::IDS, meta::REVISIONS, meta::BACKUP].contains(&key)
}

/// What a backup's seal holds.
pub(crate) fn digest_rows(tables: &Tables, job: &Job) -> Result<[u8; 32]> {
    Ok(Digest::in_order().of(tables, job)?.finish())
}

pub(super) struct Digest {
    method: Method,
    buffer: Writer,
    pub rows: u64,
}

enum Method {
    InOrder(Box<blake3::Hasher>),
    Sum(u128),
}

impl Digest {
    pub fn in_order() -> Self {
        Self { method: Method::InOrder(Box::default()), buffer: Writer::default(), rows: 0 }
    }

    /// For rows that come in any order. It is never stored.
    pub fn in_any_order() -> Self {
        Self { method: Method::Sum(0), ..Self::in_order() }
    }

    pub fn add(&mut self, table: Table, key: &[u8], value: &[u8]) {
        self.rows += 1;
        self.buffer.byte(table as u8).bytes(key).bytes(value);
        match &mut self.method {
            Method::InOrder(_) if self.buffer.0.len() < BUFFER_BYTES => return,
            Method::InOrder(hasher) => _ = hasher.update(&self.buffer.0),
            Method::Sum(sum) => *sum = sum.wrapping_add(xxh3_128(&self.buffer.0)),
        }
        self.buffer.0.clear();
    }

    /// Tells the job now and then how far it has come.
    pub fn report(&self, stage: &'static str, tables: &Tables, job: &Job) -> Result<()> {
        let is_due = self.rows % ROWS_A_REPORT == 1;
        if is_due { job.step(stage, self.rows, tables.stored_rows()) } else { Ok(()) }
    }

    pub fn of(mut self, tables: &Tables, job: &Job) -> Result<Self> {
        for table in Table::ALL {
            tables.scan_whole(table, |key, value| {
                let value = value?;
                if describes_copy(table, key) {
                    return Ok(());
                }
                self.add(table, key, value);
                self.report("verifying the copy", tables, job)
            })?;
        }
        Ok(self)
    }

    pub fn finish(self) -> [u8; 32] {
        match self.method {
            Method::InOrder(mut hasher) => hasher.update(&self.buffer.0).finalize().into(),
            Method::Sum(sum) => blake3::hash(&sum.to_le_bytes()).into(),
        }
    }
}
