//! Frees the rows of dropped grids, a step at a time.

use std::collections::BTreeMap;

use crate::access::transaction::STEP_ROWS;
use crate::access::{Snapshot, Transaction};
use crate::error::{Error, ErrorKind, Result};
use crate::format::chunk::read_part;
use crate::format::grid::read_place;
use crate::format::record::{RecordRow, index_keys, write_marker};
use crate::format::{Span, Table, key, meta};
use crate::keys::RuntimeId;
use crate::storage::Step;

/// What looking through the tables of a grid counts as, however few rows it has.
const ROWS_A_GRID: usize = 8;

impl Transaction<'_> {
    /// Returns whether there was anything to sweep. A grid with a damaged row is left as it is,
    /// and added to `damaged`: the row's key may be wrong, so it may not be that grid's at all.
    pub(crate) fn sweep(&mut self, damaged: &mut BTreeMap<u32, Error>) -> Result<bool> {
        let (past, mut budget, mut found) = (self.snapshot(), STEP_ROWS, false);
        past.tables.scan(Table::Meta, &Span::prefix(meta::DROPPED), |note, progress| {
            let grid = meta::parse_dropped(note)?;
            if damaged.contains_key(&grid) {
                return Ok(Step::Next);
            }
            match self.sweep_grid(&past, grid, progress, &mut budget) {
                Err(error) if error.kind() == ErrorKind::Damaged => _ = damaged.insert(grid, error),
                outcome => outcome.map(|()| found = true)?,
            }
            Ok(if budget > 0 { Step::Next } else { Step::Stop })
        })?;
        Ok(found)
    }

    /// The grid's row in `meta` holds its `progress`: the table and the key that were reached.
    fn sweep_grid(
        &mut self,
        past: &Snapshot,
        grid: u32,
        progress: &[u8],
        budget: &mut usize,
    ) -> Result<()> {
        let (&first_turn, reached) = progress.split_first().unwrap_or((&0, &[]));
        for (turn, table) in Table::swept_from(first_turn) {
            let from = if turn == first_turn { reached } else { &[] };
            past.tables.scan(table, &Span::prefix(&key::grid(grid)).from(from), |key, row| {
                self.sweep_row(grid, table, key, row)?;
                self.delete(table, key.into());
                *budget -= 1;
                if *budget > 0 {
                    return Ok(Step::Next);
                }
                self.put(Table::Meta, meta::dropped(grid), |out| _ = out.byte(turn).raw(key));
                Ok(Step::Stop)
            })?;
            if *budget == 0 {
                return Ok(());
            }
        }
        self.delete(Table::Meta, meta::dropped(grid));
        *budget = budget.saturating_sub(ROWS_A_GRID);
        Ok(())
    }

    /// Frees the rows that other tables have for this one.
    fn sweep_row(&mut self, grid: u32, table: Table, key: &[u8], row: &[u8]) -> Result<()> {
        match table {
            Table::Parts => read_part(key::parse_chunk(table, key)?.1, row)?
                .map_or(Ok(()), |part| self.sweep_id(grid, part.head.id)),
            Table::Settings => self.let_go_of_file(grid, key, row),
            Table::Places => self.sweep_id(grid, read_place(row)?),
            Table::RecordsByPlace => {
                let record_key = key::parse_record_index(table, key)?;
                if let Some(RecordRow::Live(record, spot)) = self.snapshot.record_row(record_key)?
                    && spot.scope == grid
                {
                    index_keys(&record.key, &record.place, spot)
                        .for_each(|(table, key)| self.delete(table, key));
                    let marker = self.marker_for(&record);
                    self.put(Table::Records, record_key.as_bytes().into(), |out| {
                        write_marker(out, marker)
                    });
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
