//! Frees the rows of dropped grids, a step at a time.

use crate::error::Result;
use crate::format::chunk::read_part;
use crate::format::grid::read_place;
use crate::format::record::{RecordRow, index_keys};
use crate::format::{Span, Table, key, meta};
use crate::keys::RuntimeId;
use crate::storage::Step;
use crate::store::Transaction;
use crate::store::history::retention::STEP_ROWS;

/// What looking through the tables of a grid counts as, however few rows it has.
const ROWS_A_GRID: usize = 8;

impl Transaction<'_> {
    /// Returns whether there was anything to sweep. A grid's row in `meta` holds the table and the
    /// key that its sweep has reached.
    pub(crate) fn sweep(&mut self) -> Result<bool> {
        let (past, mut budget, mut found) = (self.snapshot(), STEP_ROWS, false);
        past.view.scan(Table::Meta, &Span::prefix(meta::DROPPED), |note, progress| {
            found = true;
            let grid = meta::parse_dropped(note)?;
            let (&first_table, from) = progress.split_first().unwrap_or((&0, &[]));
            for (index, table) in Table::swept_from(first_table) {
                let span = Span::prefix(&key::grid(grid)).from(if index == first_table {
                    from
                } else {
                    &[]
                });
                past.view.scan(table, &span, |key, row| {
                    self.sweep_row(grid, table, key, row)?;
                    budget -= 1;
                    if budget > 0 {
                        return Ok(Step::Next);
                    }
                    self.put(Table::Meta, note.into(), |out| _ = out.byte(index).raw(key));
                    Ok(Step::Stop)
                })?;
                if budget == 0 {
                    return Ok(Step::Stop);
                }
            }
            self.delete(Table::Meta, note.into());
            budget = budget.saturating_sub(ROWS_A_GRID);
            Ok(if budget > 0 { Step::Next } else { Step::Stop })
        })?;
        Ok(found)
    }

    fn sweep_row(&mut self, grid: u32, table: Table, key: &[u8], row: &[u8]) -> Result<()> {
        self.delete(table, key.into());
        match table {
            Table::Parts => read_part(key::parse_chunk(table, key)?.1, row)?
                .map_or(Ok(()), |part| self.sweep_id(grid, part.head.id)),
            Table::Places => self.sweep_id(grid, read_place(row)?),
            Table::RecordsByPlace => {
                let record_key = key::parse_record_index(table, key)?;
                if let Some(RecordRow::Live(record, spot)) = self.snapshot.record_row(record_key)?
                    && spot.scope == grid
                {
                    index_keys(&record, spot).for_each(|(table, key)| self.delete(table, key));
                    self.delete(Table::Records, record_key.as_bytes().into());
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// A scope that was made again under the same key may have taken the id over.
    fn sweep_id(&mut self, grid: u32, id: RuntimeId) -> Result<()> {
        if self.snapshot.directory_row(id)?.is_some_and(|(holder, _)| holder == grid) {
            self.delete(Table::Directory, key::directory(id));
        }
        Ok(())
    }
}
