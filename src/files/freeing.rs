//! Frees the blocks of the files that no scope has, and that no undo can ask for.

use std::collections::BTreeMap;

use crate::access::{Snapshot, Transaction};
use crate::error::Result;
use crate::format::file::{LOOSE, blocks_of, loose_key, read_file_row, read_loose};
use crate::format::grid::read_setting;
use crate::format::{Span, Table, key};
use crate::model::{FileId, Loose};
use crate::storage::Step;

const STEP_BLOCKS: usize = 16;

impl Snapshot {
    /// Of those that were replaced, the latest under each name stays while history has that commit.
    pub(crate) fn files_to_free(&self) -> Result<Vec<FileId>> {
        let (mut doomed, mut latest) = (Vec::new(), BTreeMap::new());
        self.tables.scan(Table::Files, &Span::prefix(&[LOOSE]), |row_key, row| {
            match read_loose(row_key, row)? {
                (id, Loose::Replaced { revision, key: name })
                    if self.tables.contains(Table::Journal, &key::journal(revision, 0))? =>
                {
                    let kept = latest.entry(name).or_insert((revision, id));
                    let (_, older) =
                        std::mem::replace(kept, (revision, id).max(*kept)).min((revision, id));
                    doomed.extend((older != kept.1).then_some(older));
                }
                (id, _) => doomed.push(id),
            }
            Ok(Step::Next)
        })?;
        Ok(doomed)
    }
}

impl Transaction<'_> {
    /// Frees some blocks of a file that [is to go](Snapshot::files_to_free). Returns whether more are left.
    pub(crate) fn free_file(&mut self, id: FileId) -> Result<bool> {
        let past = self.snapshot();
        // It may have found a scope since it was listed.
        let is_staged = past.core.staged_files.lock().contains(&id);
        if is_staged || !past.tables.contains(Table::Files, &loose_key(id))? {
            return Ok(false);
        }
        // From here on no undo may take it back.
        self.put(Table::Files, loose_key(id), |_| {});
        let mut freed = 0;
        past.tables.scan(Table::Files, &Span::prefix(&blocks_of(id)), |key, _| {
            self.delete(Table::Files, key.into());
            freed += 1;
            Ok(if freed < STEP_BLOCKS { Step::Next } else { Step::Stop })
        })?;
        if freed < STEP_BLOCKS {
            self.delete(Table::Files, loose_key(id));
        }
        Ok(freed == STEP_BLOCKS)
    }

    /// For a row of the settings of a dropped grid.
    pub(crate) fn let_go_of_file(&mut self, grid: u32, key: &[u8], row: &[u8]) -> Result<()> {
        if let ([_, _, _, _, key::FILE_TAG, ..], Some(value)) = (key, read_setting(row)?) {
            let file = read_file_row(&value)?;
            if file.owner == grid {
                self.put(Table::Files, loose_key(file.id), |_| {});
            }
        }
        Ok(())
    }
}
