//! Keeps the values that a save is about to replace.
//!
//! It does so even where the new value is the same. What is kept must not depend on how commits are
//! grouped into saves, since a copy groups them in its own way and is then told which rows to free.

use std::ops::Bound;

use redb::{ReadableTable, WriteTransaction};

use crate::error::Result;
use crate::format::Table;
use crate::format::save_point::{Earlier, has_kept_rows, is_kept, kept_key, parse_point_key};
use crate::storage::base::{Bytes, definition};
use crate::storage::failure::Ours;
use crate::storage::pending::stack::Stack;

type Rows<'a> = redb::Table<'a, Bytes, Bytes>;

/// `changes` have no save point between them. With `is_repeat` they have been saved before, by a commit
/// that failed: what that kept may never reach the disk, so it is written again.
pub(in crate::storage) fn keep_earlier_rows(
    transaction: &WriteTransaction,
    changes: &Stack,
    is_repeat: bool,
) -> Result<()> {
    let open = |table| transaction.open_table(definition(table)).ours();
    let Some(point) = latest_point(&open(Table::SavePoints)?, changes)? else { return Ok(()) };
    let (mut kept, mut stored) = (open(Table::Kept)?, Vec::new());
    for table in Table::ALL.into_iter().filter(|&table| has_kept_rows(table)) {
        let mut changes = changes.changes(table, &[]);
        if changes.is_empty() {
            continue;
        }
        let rows = open(table)?;
        while let Some((key, _)) = changes.next_if(|_| true) {
            if !is_kept(table, key) {
                continue;
            }
            let [first, own, last] = [0, point, u64::MAX].map(|at| kept_key(table, key, at));
            if is_repeat {
                write_again(&mut kept, &first, &last)?;
            }
            let mut later = kept.lower_bound(Bound::Included(&*own)).ours()?;
            if later.peek_next().ours()?.is_some_and(|(found, _)| *found.value() <= *last) {
                continue;
            }
            drop(later);
            let old = rows.get(key).ours()?;
            let earlier = old.as_ref().map_or(Earlier::Absent, |old| {
                table.unseal(key, old.value()).map_or(Earlier::Damaged, Earlier::Value)
            });
            Table::Kept.seal(&own, &earlier.to_row(), &mut stored);
            kept.insert(&*own, stored.as_slice()).ours()?;
        }
    }
    Ok(())
}

/// The latest point in the file that `changes` do not drop.
fn latest_point(points: &Rows<'_>, changes: &Stack) -> Result<Option<u64>> {
    let mut cursor = points.upper_bound(Bound::<&[u8]>::Unbounded).ours()?;
    while let Some((key, row)) = cursor.prev().ours()? {
        let key = key.value();
        let change = changes.changes(Table::SavePoints, key).next_if(|other| other == key);
        if change.is_none_or(|(_, change)| change.value().is_some()) {
            Table::SavePoints.unseal(key, row.value())?;
            return parse_point_key(key).map(Some);
        }
    }
    Ok(None)
}

fn write_again(kept: &mut Rows<'_>, first: &[u8], last: &[u8]) -> Result<()> {
    let (mut cursor, mut rows) = (kept.lower_bound(Bound::Included(first)).ours()?, Vec::new());
    while let Some((key, row)) = cursor.next().ours()?.filter(|(key, _)| key.value() <= last) {
        rows.push((key.value().to_vec(), row.value().to_vec()));
    }
    drop(cursor);
    rows.iter().try_for_each(|(key, row)| kept.insert(&**key, &**row).ours().map(drop))
}
