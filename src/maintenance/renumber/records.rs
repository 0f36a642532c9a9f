//! Passes records through the host's function.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::mappings::Mappings;
use super::request::Renumbering;
use crate::error::{Error, Result};
use crate::format::journal::{read_entries, read_header, read_record_delta};
use crate::format::record::{RecordRow, content_digest, read_record, write_record};
use crate::format::save_point::{Earlier, KeptKey, SWEEP};
use crate::format::{Table, Writer, key, row};
use crate::job::Job;
use crate::maintenance::ROWS_PER_STEP;
use crate::model::{Entry, Record, Spot};
use crate::storage::Tables;

type Digest = [u8; 16];

pub(super) struct Records<'a> {
    request: &'a Renumbering,
    mappings: &'a Mappings,
    /// An undo knows a record that is as a commit left it by a digest. These are the new ones, by the
    /// hash of the key and the old one.
    digests: HashMap<(u64, Digest), Digest>,
}

impl<'a> Records<'a> {
    pub fn new(
        tables: &Tables,
        request: &'a Renumbering,
        mappings: &'a Mappings,
        job: &Job,
    ) -> Result<Self> {
        let (mut records, mut rows) =
            (Self { request, mappings, digests: HashMap::default() }, 0_u64);
        if request.record_hook.is_none() {
            return Ok(records);
        }
        for table in [Table::Records, Table::Journal, Table::Kept] {
            tables.scan_as_saved(table, |key, value| {
                rows += 1;
                if rows.is_multiple_of(ROWS_PER_STEP) {
                    job.step("following the records", rows, 0)?;
                }
                records.note_versions_in(table, key, value?)
            })?;
        }
        Ok(records)
    }

    fn note_versions_in(&mut self, table: Table, key: &[u8], value: &[u8]) -> Result<()> {
        match table {
            Table::Records => self.note_version(row::record_key(key)?, value),
            Table::Journal => {
                let is_first = key::parse_journal(key)?.1 == 0;
                for entry in read_entries(if is_first { read_header(value)?.1 } else { value })? {
                    if let Entry::Record { key, values: values @ [_, ..], .. } = entry
                        && let Some(before) = read_record_delta(values)?.before
                    {
                        self.note_version(key, &before)?;
                    }
                }
                Ok(())
            }
            Table::Kept if key != SWEEP => match (KeptKey::parse(key)?, Earlier::read(value)?) {
                (kept, Earlier::Value(value)) => {
                    self.note_versions_in(kept.table, &kept.key, value)
                }
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn note_version(&mut self, key: &str, row: &[u8]) -> Result<()> {
        if let Some(([old, new], _)) = self.changed(key, row)? {
            let old = (xxh3_64(key.as_bytes()), content_digest(old.storable()?));
            self.digests.insert(old, content_digest(new.storable()?));
        }
        Ok(())
    }

    pub fn new_digest(&self, key: &str, old: Digest) -> Digest {
        self.digests.get(&(xxh3_64(key.as_bytes()), old)).copied().unwrap_or(old)
    }

    /// `None` if it stays as it is.
    pub fn new_row(&self, key: &str, row: &[u8]) -> Result<Option<Vec<u8>>> {
        let Some(([_, new], spot)) = self.changed(key, row)? else { return Ok(None) };
        let mut out = Writer::default();
        write_record(&mut out, new.storable()?, spot);
        Ok(Some(out.0))
    }

    /// The record before and after, if the function changes it.
    fn changed(&self, key: &str, row: &[u8]) -> Result<Option<([Record; 2], Spot)>> {
        let Some(hook) = &self.request.record_hook else { return Ok(None) };
        let RecordRow::Live(old, spot) = read_record(key, row)? else { return Ok(None) };
        if self.mappings.of_grid(spot.scope).is_none() {
            return Ok(None);
        }
        let mut new = Record::clone(&old);
        let outcome = hook(&mut new).and_then(|()| check_change(&old, &new));
        outcome.map_err(|error| error.within(format_args!("record {key:?}")))?;
        (new.epoch, new.version, new.fence) = (old.epoch, old.version, old.fence);
        (new.saved_at, new.saved_by) = (old.saved_at, old.saved_by.clone());
        let is_same = content_digest(old.storable()?) == content_digest(new.storable()?);
        Ok((!is_same).then_some(([*old, new], spot)))
    }
}

fn check_change(old: &Record, new: &Record) -> Result<()> {
    if (&old.key, &old.kind, &old.place) != (&new.key, &new.kind, &new.place) {
        return Err(Error::invalid("a renumbering cannot change a record's key, kind or place"));
    }
    // It would get another id in each of the record's earlier states.
    if new.lists.values().flat_map(|list| list.iter()).any(|element| element.id().is_none()) {
        return Err(Error::invalid("a renumbering cannot add an element"));
    }
    new.storable().map(drop)
}
