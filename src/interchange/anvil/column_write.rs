//! Writes one column within a transaction, in place of its earlier import.

use std::collections::BTreeMap;

use super::prepared::Prepared;
use crate::chunks::Origin;
use crate::error::Result;
use crate::interchange::incoming::{write_chunk, write_record};
use crate::interchange::replacing::Tally;
use crate::{Area, Scope, Transaction};

/// What is known of the place where a column goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Land {
    Empty,
    Unknown,
}

pub(super) fn whole_column([x, z]: [i32; 2]) -> Area {
    Area::new([x, i32::MIN, z], [x, i32::MAX, z])
}

/// Returns how many chunks of the column stay although the world does not have them.
pub(super) fn write_column(
    tx: &mut Transaction<'_>,
    scope: &Scope,
    column: &Prepared<'_>,
    land: Land,
    tally: &mut Tally,
) -> Result<u64> {
    let ([x, z], mut left) = (column.position, 0);
    if land == Land::Empty {
        for (&y, section) in &column.sections {
            section
                .iter()
                .try_for_each(|section| write_chunk(tx, scope, [x, y, z], section, tally))?;
        }
    } else {
        left = replace_sections(tx, scope, column, tally)?;
    }
    column.entities.iter().try_for_each(|(_, record)| write_record(tx, record, tally))?;
    Ok(left)
}

fn replace_sections(
    tx: &mut Transaction<'_>,
    scope: &Scope,
    column: &Prepared<'_>,
    tally: &mut Tally,
) -> Result<u64> {
    let ([x, z], mut stored, mut left) = (column.position, BTreeMap::new(), 0);
    if column.is_terrain || !column.sections.is_empty() {
        for old in tx.snapshot().chunks(scope, whole_column(column.position)) {
            let old = old?;
            // An imported chunk has a page, and keeps it when it is edited.
            let was_imported = old.head().origin != Origin::Generated && old.types().is_some();
            let is_authored = old.head().has_content();
            match column.sections.get(&old.at()[1]) {
                Some(Some(new)) if new.page.is_some() || !is_authored || !column.is_terrain => {}
                _ if !is_authored => {}
                None | Some(Some(_)) if !was_imported || !column.is_terrain => left += 1,
                _ => {
                    tally.replaced.chunks += u64::from(tx.delete_chunk(scope, old.at())?);
                    continue;
                }
            }
            stored.insert(old.at()[1], old);
        }
    }
    for (y, section) in &column.sections {
        let Some(section) = section else { continue };
        let old = stored.remove(y);
        // Entities alone do not replace what is kept of the terrain that they stand on.
        if column.is_terrain
            || section.page.is_some()
            || old.as_ref().is_none_or(|old| old.types().is_none())
        {
            write_chunk(tx, scope, [x, *y, z], section, tally)?;
        }
    }
    if let Some(light) = column.light {
        stored.values().try_for_each(|old| tx.put_samples(light, old.at(), None))?;
    }
    Ok(left)
}
