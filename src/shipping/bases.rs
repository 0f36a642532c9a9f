//! Uploads all rows of one revision, in parts.
//!
//! Where a part ends depends on its rows alone. So rows that have not changed make the same parts as
//! last time, and those are not sent again.

use std::sync::atomic::Ordering;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::bucket::stream::{BATCH, Stream, all_at_once, part_name};
use crate::compaction::describes_copy;
use crate::error::{ErrorKind, Result};
use crate::format::Table;
use crate::format::log::push_row;
use crate::format::meta::random_bytes;
use crate::format::stream::{Digest, PartId};
use crate::job::Job;
use crate::storage::Tables;

const MIN_PART_BYTES: usize = 64 << 10;
/// What a part has beyond the least, on average.
const USUAL_PART_BYTES: u64 = 448 << 10;
const MAX_PART_BYTES: usize = 2 << 20;

/// The parts that are in the bucket already. It outlasts a failure, so that the next attempt goes on.
#[derive(Default)]
pub(super) struct KnownParts(HashMap<Digest, PartId>);

pub(super) struct Uploaded {
    pub parts: Vec<PartId>,
    pub bytes: u64,
    /// The names of all parts that the bucket had beforehand.
    pub earlier_parts: Vec<String>,
}

impl KnownParts {
    /// Only the latest base's are safe to share: any trim keeps those, also that of a writer before us.
    fn learn_from_latest_base(&mut self, stream: &Stream, stored: &[String]) -> Result<()> {
        for number in stream.list_bases()?.into_iter().rev() {
            match stream.base(number) {
                Ok(None) => continue,
                Ok(Some((base, _))) => {
                    self.0.extend(base.parts.iter().map(|part| (part.digest, *part)))
                }
                Err(error) if error.kind() == ErrorKind::Damaged => {}
                Err(error) => return Err(error),
            }
            break;
        }
        let stored: HashSet<&String> = stored.iter().collect();
        self.0.retain(|_, part| stored.contains(&part_name(*part)));
        Ok(())
    }
}

pub(super) fn upload(
    tables: &Tables,
    stream: &Stream,
    known: &mut KnownParts,
    job: &Job,
) -> Result<Uploaded> {
    let earlier_parts = stream.list_parts()?;
    // Replacing the writer is also how to be rid of a damaged part.
    if !stream.bucket.takes_over {
        known.learn_from_latest_base(stream, &earlier_parts)?;
    }
    let done = Uploaded { parts: Vec::new(), bytes: 0, earlier_parts };
    let mut upload =
        Upload { stream, known, id: random_bytes()?, rows: Vec::new(), batch: Vec::new(), done };
    for table in Table::ALL {
        tables.scan_as_saved(table, |key, value| {
            let value = value?;
            if !describes_copy(table, key) && upload.add(table, key, value) {
                job.step("sending the store", upload.done.bytes, 0)?;
                upload.end_part()?;
            }
            Ok(())
        })?;
    }
    upload.end_part()?;
    upload.send_batch().map(|()| upload.done)
}

struct Upload<'a> {
    stream: &'a Stream,
    known: &'a mut KnownParts,
    id: [u8; 8],
    rows: Vec<u8>,
    batch: Vec<(PartId, Vec<u8>)>,
    done: Uploaded,
}

impl Upload<'_> {
    /// Returns whether the part ends with this row.
    fn add(&mut self, table: Table, key: &[u8], value: &[u8]) -> bool {
        let before = self.rows.len();
        push_row(&mut self.rows, table, key, value);
        let is_drawn = xxh3_64(key) % USUAL_PART_BYTES < (self.rows.len() - before) as u64;
        self.rows.len() >= if is_drawn { MIN_PART_BYTES } else { MAX_PART_BYTES }
    }

    fn end_part(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.rows);
        let digest = blake3::hash(&rows).into();
        let known = self.known.0.get(&digest).copied();
        let id = known.unwrap_or(PartId { digest, upload: self.id });
        self.stream.activity.steps.fetch_add(1, Ordering::Relaxed);
        self.done.bytes += rows.len() as u64;
        self.done.parts.push(id);
        self.batch.extend(known.is_none().then_some((id, rows)));
        if self.batch.len() < BATCH { Ok(()) } else { self.send_batch() }
    }

    fn send_batch(&mut self) -> Result<()> {
        let (stream, batch) = (self.stream, std::mem::take(&mut self.batch));
        let outcomes = all_at_once(&batch, |(id, rows)| stream.put_part(*id, rows).map(|()| *id));
        self.known.0.extend(outcomes.iter().flatten().map(|id| (id.digest, *id)));
        outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))
    }
}
