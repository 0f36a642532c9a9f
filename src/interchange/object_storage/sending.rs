//! Writing one scope's chunks and records into packs.

use super::changed::{Changed, Fate};
use super::outdated::Outdated;
use super::packs::PackWriter;
use super::pushed::Pushed;
use crate::error::Result;
use crate::interchange::json::{Detail, EntryWriter};
use crate::{Area, Coord, Job, Scope, Snapshot};

/// What a push begins with: the host's flags, which guard whatever follows, and the scope's own lines.
pub(super) fn opening_lines(
    snapshot: &Snapshot,
    grids: &[Scope],
    with_definitions: bool,
) -> Result<Vec<u8>> {
    let mut lines = EntryWriter { out: Vec::new(), snapshot, detail: Detail::All, packed: true };
    lines.begin(false)?;
    for grid in grids.iter().filter(|_| with_definitions) {
        let mut info = snapshot.scope_info(grid)?;
        (info.template, info.partial) = (None, false);
        lines.scope(&info)?;
        lines.land(grid, &[])?;
    }
    lines.end().map(|()| lines.out)
}

pub(super) struct Sender<'a> {
    pub snapshot: &'a Snapshot,
    pub packs: PackWriter<'a>,
    /// Those that the remote has newer ones of.
    pub outdated: &'a Outdated,
    pub job: &'a Job,
    /// Whether the push stands alone.
    pub is_whole: bool,
    pub report: &'a mut Pushed,
}

impl Sender<'_> {
    /// Sends what has changed, and then everything if `all`.
    pub fn send(
        &mut self,
        opening: &[u8],
        grids: &[Scope],
        changed: &Changed,
        all: bool,
    ) -> Result<()> {
        self.packs.at(None)?.out.extend(opening);
        self.send_changed(grids, changed)?;
        if all { self.send_all(grids) } else { Ok(()) }
    }

    fn send_changed(&mut self, grids: &[Scope], changed: &Changed) -> Result<()> {
        let snapshot = self.snapshot;
        // Each changed record is first taken out, so that no order of putting them back meets a cycle.
        for key in changed.records.keys() {
            self.packs.at(None)?.deleted_record(key, 0)?;
        }
        for key in changed.records.keys() {
            match snapshot.record(key)? {
                Some(record) if record.place.saved().scope_key == grids[0].key() => {
                    self.record(&record, None)?
                }
                _ => self.report.deletions += 1,
            }
        }
        for grid in grids {
            for (at, fate) in changed.chunks_of(grid) {
                let chunk = snapshot.chunks(grid, Area::new(at, at)).next().transpose()?;
                let is_gone = !chunk.as_ref().is_some_and(|chunk| chunk.head().has_content());
                // Any other that is gone was evicted, or was never known.
                let is_deleted = match fate {
                    Fate::Deleted => is_gone,
                    Fate::Rederived => chunk.is_none() && !snapshot.is_partial(grid)?,
                    Fate::Written | Fate::Made => false,
                };
                if is_deleted {
                    self.packs.at(Some((grid, at)))?.deleted_chunk(grid, at)?;
                    self.report.deletions += 1;
                }
                chunk.map_or(Ok(()), |chunk| self.chunk(grid, &chunk))?;
            }
        }
        Ok(())
    }

    fn send_all(&mut self, grids: &[Scope]) -> Result<()> {
        let snapshot = self.snapshot;
        for grid in grids {
            for chunk in snapshot.chunks(grid, Area::ALL) {
                let chunk = chunk?;
                if !self.outdated.has(grid.key(), chunk.at()) {
                    self.chunk(grid, &chunk)?;
                }
            }
        }
        for record in snapshot.records(&grids[0]) {
            let record = record?;
            // Added to earlier pushes, a record must reach a pull of the box that it has left.
            let location =
                if self.is_whole { snapshot.record_location(&record.key)? } else { None };
            self.record(
                &record,
                location.as_ref().and_then(|location| Some((&location.scope, location.at?))),
            )?;
        }
        Ok(())
    }

    fn chunk(&mut self, grid: &Scope, chunk: &crate::Chunk) -> Result<()> {
        self.report.chunks += 1;
        self.job.step("pushing", self.report.chunks + self.report.records, 0)?;
        self.packs.at(Some((grid, chunk.at())))?.chunk(grid, chunk)
    }

    fn record(&mut self, record: &crate::Record, place: Option<(&Scope, Coord)>) -> Result<()> {
        self.report.records += 1;
        self.job.step("pushing", self.report.chunks + self.report.records, 0)?;
        self.packs.at(place)?.record(record)
    }
}
