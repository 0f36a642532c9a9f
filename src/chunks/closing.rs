//! What a transaction does with its chunks before it commits.

use crate::access::Transaction;
use crate::commit::draft::Notes;
use crate::error::Result;
use crate::format::Flag;
use crate::format::journal::write_chunk_delta;
use crate::model::{Chunk, Entry, PageWrite};

impl Transaction<'_> {
    /// Enters each changed chunk in the journal, once.
    pub(crate) fn note_chunks(&mut self) -> Result<()> {
        for index in 0..self.drafts.len() {
            let Some((&(grid, at), draft)) = self.drafts.get_index_mut(index) else { break };
            let is_authored = draft.authored != [false; 2];
            match draft.notes.take() {
                Some(notes) if is_authored => {
                    let deleted = !draft.authored[1];
                    draft.is_indexed = true;
                    self.write_values(index, notes)?;
                    let values = &self.row.0;
                    self.journal.push(&Entry::Chunk { grid, at, deleted, derived: false, values });
                    self.size().check_bytes()?;
                }
                notes
                    if (draft.has_derived || notes.is_some())
                        && (draft.existed || draft.exists()) =>
                {
                    let deleted = !draft.exists();
                    self.journal.push(&Entry::Chunk {
                        grid,
                        at,
                        deleted,
                        derived: true,
                        values: &[],
                    });
                }
                _ if draft.is_changed && draft.existed => self.journal.leave_unnamed(),
                _ => {}
            }
        }
        Ok(())
    }

    /// Leaves the values of a draft's journal entry in `self.row`.
    pub(super) fn write_values(&mut self, index: usize, mut notes: Notes) -> Result<()> {
        self.row.0.clear();
        if !self.intent.recorded || notes.is_unrecorded {
            return Ok(());
        }
        if let Some(values) = notes.rare.as_mut().and_then(|rare| rare.rehearsed.take()) {
            self.row.0 = values;
            return Ok(());
        }
        // Two whole pages say the same as a patch, and older builds can read them.
        if notes.page == PageWrite::Patched && self.set_flag(Flag::BoxEdits).is_err() {
            notes.page = PageWrite::Replaced;
        }
        let was_parked = self.drafts[index].parked.is_some();
        self.wake(index)?;
        let draft = &mut self.drafts[index];
        write_chunk_delta(&mut self.row, &draft.delta(notes));
        if was_parked {
            draft.park();
        }
        draft.reweigh(&mut self.draft_bytes);
        Ok(())
    }

    /// Folding at each multiple of the threshold, not at every commit past it, keeps a chunk whose
    /// overrides cannot be folded from being searched for ever.
    pub(crate) fn fold_large_chunks(&mut self) -> Result<()> {
        let Some(threshold) = self.snapshot.core.options.fold_above else { return Ok(()) };
        let step = |chunk: &Option<Chunk>| {
            chunk.as_ref().map_or(0, |chunk| chunk.overrides().len().saturating_sub(1) / threshold)
        };
        let large = self.drafts.iter().filter(|(_, draft)| step(&draft.now) > step(draft.before()));
        for (grid, at) in Vec::from_iter(large.map(|(&address, _)| address)) {
            let scope = self.scopes[&grid].clone();
            if !self.grid(scope.root())?.sealed {
                self.fold(&scope, at)?;
            }
        }
        Ok(())
    }
}
