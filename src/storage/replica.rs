//! The file of a store that takes its commits from a stream. Read-only stores can follow it meanwhile.

use std::path::Path;

use super::file::medium::{Medium, Source};
use super::file::ownership::Ownership;
use super::pending::layer::Layer;
use super::pending::stack::Stack;
use super::reader::FileReader;
use super::saver::Saver;
use super::saving::checkpoints::open_saver;
use super::shared::Settings;
use crate::error::{Error, Result};
use crate::format::meta::{self, Ids, Revisions};
use crate::format::stream::{CommitRows, Position};
use crate::format::{Flag, Format, Table};

/// A replica's file reserves so many revisions beyond its stream's, and its first writer skips them.
/// The old writer would have to make as many commits without reaching the bucket for one to repeat.
pub(crate) const TAKE_OVER_REVISIONS: u64 = 1 << 36;
const READ_CACHE_BYTES: usize = 1 << 20;

/// What makes a file a replica, or with `None` an ordinary store.
pub(super) fn replica_rows(format: Format, position: Option<Position>) -> Stack {
    let (mut rows, format) = (Layer::default(), format.with(Flag::Replica, position.is_some()));
    rows.put(Table::Meta, meta::FORMAT, &format.to_row());
    rows.put(Table::Meta, meta::FORMAT_COPY, &format.to_row());
    rows.set(Table::Meta, meta::REPLICA, position.map(Position::to_row).as_deref());
    rows.into_stack()
}

pub(crate) struct Replica {
    saver: Saver,
    pub ids: Ids,
    /// With the commits that are not saved yet.
    pub position: Position,
    format: Format,
    unsaved: Stack,
    saved: Position,
    reserved: u64,
    settings: Settings,
    /// It is dropped last.
    ownership: Ownership,
}

impl Replica {
    pub fn open(path: &Path, settings: Settings) -> Result<Self> {
        let (medium, mut ownership) = Medium::for_writing(&Source::Path(path.into()), false)?;
        medium.check_length(true)?;
        let tables = FileReader::open(&medium, READ_CACHE_BYTES)?.tables()?;
        let format = tables.admitted_format(&settings.flags, true)?;
        let ids = tables.required(meta::IDS, Ids::read)?;
        let revisions = tables.required(meta::REVISIONS, Revisions::read)?;
        let position = tables.get(Table::Meta, meta::REPLICA, Position::read)?;
        let position = position.filter(|position| position.store == ids.store).ok_or_else(|| {
            Error::conflict(
                "this store is not a copy from a bucket, or has been opened for writing since; recover into a new file",
            )
        })?;
        drop(tables);
        Ok(Self {
            saver: open_saver(&settings, &medium, &mut ownership)?,
            ids,
            position,
            format,
            unsaved: Stack::default(),
            saved: position,
            reserved: revisions.reserved,
            settings,
            ownership,
        })
    }

    pub fn take(&mut self, commit: &CommitRows) -> Result<()> {
        if let Some(format) = commit.meta_row(meta::FORMAT).map(Format::read).transpose()? {
            self.settings.flags.admit(&format, true)?;
            self.format = format;
        }
        self.unsaved.push_commit(commit)?;
        (self.position.revision, self.position.time) = (commit.revision, commit.time);
        if self.unsaved.bytes() < self.settings.pending_bytes { Ok(()) } else { self.save(0) }
    }

    /// `newest` is the latest revision that the stream is known to have. After a failure it must be opened anew.
    pub fn save(&mut self, newest: u64) -> Result<()> {
        let revision = self.position.revision;
        let reserved = self.reserved.max(newest.max(revision) + TAKE_OVER_REVISIONS);
        if (self.position, reserved) == (self.saved, self.reserved) {
            return Ok(());
        }
        let mut rows = std::mem::take(&mut self.unsaved);
        rows.append(&replica_rows(self.format.clone(), Some(self.position)));
        let before = self.saved.revision;
        self.saver.save(&rows, Revisions { saved: revision, reserved }, None, before..=before)?;
        self.ownership.check()?;
        (self.saved, self.reserved) = (self.position, reserved);
        Ok(())
    }

    /// Closes the file, and keeps other writers out of it.
    pub fn close(mut self) -> Result<Ownership> {
        self.saver.close().map(|()| self.ownership)
    }
}
