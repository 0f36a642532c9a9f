//! Names the chunks and records that a salvage could not save.

use std::collections::{BTreeMap, BTreeSet};

use super::state::Salvage;
use crate::error::Result;
use crate::format::{Key, Reader, Span, Table, journal, key};
use crate::maintenance::damage::{Damage, MAX_LISTED};
use crate::model::{Entry, Grid};
use crate::storage::{Rescued, Step, Tables};

/// The journal and the damaged store's index of records still know what lay in the holes.
pub(super) fn name_missing(
    salvage: &mut Salvage<'_>,
    saved: &Tables,
    grids: &BTreeMap<u32, Grid>,
    journal_floor: u64,
) -> Result<()> {
    if !salvage.holes.iter().any(|(table, _)| matches!(table, Table::Parts | Table::Records)) {
        return Ok(());
    }
    let (damaged, mut missing) = (salvage.damaged, BTreeSet::<(Table, Key)>::new());
    // The grid is `None` for what was deleted.
    let mut note = |table: Table, key: Key, grid: Option<u32>| {
        salvage.step("naming what is lost")?;
        if grid.is_none_or(|grid| !grids.contains_key(&grid)) {
            missing.remove(&(table, key));
        } else if missing.len() < MAX_LISTED
            && salvage.is_in_hole(table, &key)
            && !saved.contains(table, &key)?
        {
            missing.insert((table, key));
        }
        Ok(())
    };

    // Below the floor a later deletion may have left no trace.
    let above_floor = Span::all().from(&key::journal(journal_floor + 1, 0));
    saved.scan(Table::Journal, &above_floor, |row_key, row| {
        let entries =
            if key::parse_journal(row_key)?.1 == 0 { journal::read_header(row)?.1 } else { row };
        for entry in journal::read_entries(entries)? {
            match entry {
                Entry::Chunk { grid, at, deleted, .. } => {
                    note(Table::Parts, key::chunk(grid, at), (!deleted).then_some(grid))?
                }
                Entry::Record { key, to, .. } => {
                    note(Table::Records, key.as_bytes().into(), to.map(|to| to.scope))?
                }
                Entry::Setting { .. } | Entry::Scope { .. } => {}
            }
        }
        Ok(Step::Next)
    })?;
    damaged.rescue(Table::RecordsByPlace, |found| {
        let Rescued::Row(row_key, _) = found else { return Ok(()) };
        let (scope, key) =
            (Reader(row_key).be_u32()?, key::parse_record_index(Table::RecordsByPlace, row_key)?);
        // A row of a dropped scope says nothing of a record that has the key now.
        if grids.contains_key(&scope) {
            note(Table::Records, key.as_bytes().into(), Some(scope))
        } else {
            Ok(())
        }
    })?;

    let place = |damage: &Damage| (damage.scope_key.clone(), damage.at, damage.record_key.clone());
    let named: BTreeSet<_> = salvage.report.lost.iter().map(place).collect();
    let losses =
        missing.iter().map(|(table, key)| Damage::of_row(saved, *table, key, "it is lost"));
    losses.filter(|loss| !named.contains(&place(loss))).for_each(|loss| salvage.lose(loss));
    Ok(())
}
