//! Makes a replica's file from a base.

use std::path::Path;

use crate::bucket::stream::{BATCH, Stream, all_at_once, base_name, part_name, segment_name};
use crate::error::{Error, ErrorKind, Result};
use crate::format::meta::{self, Ids, Revisions};
use crate::format::stream::{Base, Position, rows_of};
use crate::format::{Flag, FlagPolicy, Format, Table};
use crate::job::Job;
use crate::modes::Access;
use crate::storage::{NewFile, TAKE_OVER_REVISIONS};

pub(super) struct Rebuild<'a> {
    pub stream: &'a Stream,
    pub number: u64,
    pub base: &'a Base,
    pub ids: Ids,
    pub flags: &'a FlagPolicy,
    pub job: &'a Job,
}

impl Rebuild<'_> {
    /// The file is whole, and has no name yet.
    pub fn beside(&self, path: &Path) -> Result<NewFile> {
        let Self { stream, base, ids, .. } = *self;
        let (segment, digest) = stream.required_segment(base.segment)?;
        if segment.state.revision != base.revision || !segment.writer.has_world_of(ids) {
            return Err(stream.damage(&segment_name(base.segment), "it belongs to another stream"));
        }
        let access = stream.bucket.objects.access(&base_name(self.number));
        let access = if path.exists() { Access::of(path).and(access) } else { access };
        let mut file = NewFile::copy_beside(path, access)?;
        for (index, batch) in base.parts.chunks(BATCH).enumerate() {
            self.job.step("fetching the base", (index * BATCH) as u64, base.parts.len() as u64)?;
            for (id, rows) in batch.iter().zip(all_at_once(batch, |id| stream.part(*id))) {
                self.put_rows(&mut file, &rows?)
                    .map_err(|error| error.at_damage(part_name(*id)))?;
            }
        }
        let Base { revision, time, segment, .. } = *base;
        let position =
            Position { store: ids.store, segment, digest, revision, time, is_cut: false };
        file.put(Table::Meta, meta::IDS, &ids.to_row())?;
        file.put(Table::Meta, meta::REPLICA, &position.to_row())?;
        let medium = file.finish(
            Revisions { saved: revision, reserved: revision + TAKE_OVER_REVISIONS },
            false,
        )?;
        medium.check_every_page(true, self.job)?;
        Ok(file)
    }

    fn put_rows(&self, file: &mut NewFile, rows: &[u8]) -> Result<()> {
        let too_new =
            || Error::new(ErrorKind::TooNew, "the store in the bucket needs a newer build");
        for row in rows_of(rows) {
            let (table, key, value) = row?;
            let table = *Table::ALL.get(usize::from(table)).ok_or_else(too_new)?;
            let value = value.ok_or_else(|| Error::damaged("it deletes a row"))?;
            if table == Table::Meta && [meta::FORMAT, meta::FORMAT_COPY].contains(&key) {
                let format = Format::read(value)?;
                self.flags.admit(&format, true)?;
                file.put(table, key, &format.with(Flag::Replica, true).to_row())?;
            } else {
                file.put(table, key, value)?;
            }
        }
        Ok(())
    }
}
