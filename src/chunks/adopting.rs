//! Taking the chunks that a rehearsal has changed into a real transaction, which then has little to do.

use std::sync::Arc;

use crate::access::Transaction;
use crate::access::size::Size;
use crate::commit::draft::{Draft, Notes};
use crate::error::Result;
use crate::format::{Flag, Table};
use crate::keys::Coord;
use crate::model::{Grid, Part};
use crate::runtime::Scope;
use crate::storage::Layer;

/// The tables whose rows belong to one chunk, and name no revision.
const CHUNK_TABLES: [Table; 4] = [Table::Overrides, Table::Blobs, Table::Channels, Table::Terrain];

/// It holds for as long as nobody else writes to its chunks.
pub(crate) struct Rehearsed {
    /// The revision that it has stamped them with.
    revision: u64,
    chunks: Vec<RehearsedChunk>,
    rows: Layer,
    /// The grids as it found them.
    grids: Vec<Grid>,
    flags: Vec<Flag>,
    written_bytes: usize,
    pub memory_bytes: usize,
}

struct RehearsedChunk {
    scope: Scope,
    at: Coord,
    draft: Draft,
    /// Whether it had rows of its own before, and so its id in the directory.
    was_own: bool,
}

impl Transaction<'_> {
    /// Ends a rehearsal that has changed nothing but chunks. Returns the least that it adds to a
    /// transaction, and its result if that can be adopted.
    pub(crate) fn end_rehearsal(&mut self) -> Result<(Size, Option<Rehearsed>)> {
        let mut value_bytes = 0;
        for index in 0..self.drafts.len() {
            if let Some(notes) = self.drafts[index].notes.take() {
                self.write_values(index, notes)?;
                value_bytes += self.row.0.len();
                self.drafts[index].notes.insert(Notes::default()).rare().rehearsed =
                    Some(self.row.0.clone());
            }
        }
        let mut size = self.size();
        size.row_bytes += value_bytes;
        size.memory_bytes = size.memory_bytes - self.draft_bytes + value_bytes;
        // Rows in `parts` have the revision in them, and what a partial grid knows can change.
        let has_written_heads =
            self.drafts.values().any(|draft| draft.is_changed && draft.stale.is_none());
        if has_written_heads || self.ledger.grids.values().any(|grid| grid.partial) {
            return Ok((size, None));
        }
        let mut memory_bytes = size.memory_bytes;
        let mut chunks = Vec::new();
        for ((grid, at), mut draft) in self.drafts.drain(..).filter(|(_, draft)| draft.is_changed) {
            let was_own = draft.set_before(None).is_some_and(|chunk| chunk.0.home.grid == grid);
            draft.held_bytes = 0;
            draft.reweigh(&mut memory_bytes);
            chunks.push(RehearsedChunk { scope: self.scopes[&grid].clone(), at, draft, was_own });
        }
        let is_new = |&flag: &Flag| self.has_flag(flag) && !self.ledger.format.has(flag);
        let rehearsed = Rehearsed {
            revision: self.revision(),
            chunks,
            flags: Flag::ALL.into_iter().filter(is_new).collect(),
            rows: std::mem::take(self.snapshot.tables.staged()),
            grids: self.ledger.grids.drain().map(|(_, grid)| grid).collect(),
            written_bytes: self.written_bytes,
            memory_bytes,
        };
        Ok((size, Some(rehearsed)))
    }

    /// False if one of its grids has been sealed, dropped or otherwise changed since.
    pub(crate) fn can_adopt(&mut self, rehearsed: &Rehearsed) -> Result<bool> {
        let rules = |grid: &Grid| (grid.sealed, grid.partial, grid.planar, grid.has_generator);
        for then in &rehearsed.grids {
            if self.grid_by_number(then.identity.number)?.map(rules) != Some(rules(then)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(crate) fn adopt(&mut self, rehearsed: Rehearsed) -> Result<()> {
        self.attempt(|tx| {
            rehearsed.flags.iter().try_for_each(|&flag| tx.set_flag(flag))?;
            for table in CHUNK_TABLES {
                tx.snapshot.tables.staged().copy_table(&rehearsed.rows, table);
            }
            tx.written_bytes += rehearsed.written_bytes;
            rehearsed
                .chunks
                .into_iter()
                .try_for_each(|chunk| tx.adopt_chunk(chunk, rehearsed.revision))
        })
    }

    fn adopt_chunk(&mut self, chunk: RehearsedChunk, stamp: u64) -> Result<()> {
        let RehearsedChunk { scope, at, mut draft, was_own } = chunk;
        let address = (scope.number(), at);
        match draft.stale.as_ref().map(|stale| stale.id) {
            Some(id) if draft.exists() && !was_own => {
                self.claim(&scope, &Part::Chunk(at), id)?;
                self.ledger.note_chunk(address);
            }
            Some(id) if !draft.exists() && was_own => self.release(&scope, at, id)?,
            _ => {}
        }
        if draft.exists() != draft.existed {
            let grid = self.grid_mut(&scope)?;
            grid.chunks = grid.chunks.saturating_add_signed(if draft.exists() { 1 } else { -1 });
        }
        if let Some(chunk) = &mut draft.now {
            let head = &mut Arc::make_mut(&mut chunk.0).head;
            if head.revision == stamp {
                head.revision = self.revision();
                head.updated_at = self.header.time;
            }
            if head.voxel_revision == stamp {
                head.voxel_revision = self.revision();
            }
        }
        // Parking it would be work of the very kind that the rehearsal was to spare.
        self.draft_bytes += draft.held_bytes;
        self.parked_bytes += draft.held_bytes;
        self.stale_drafts.push(address);
        self.scopes.entry(address.0).or_insert(scope);
        self.drafts.insert(address, draft);
        Ok(())
    }
}
