//! Reads all that can still be read of a damaged table.

use std::ops::Bound;

use redb::ReadableTable;

use super::base::StoredTable;
use super::failure::{Ours, unguarded};
use super::tables::{Tables, in_table};
use crate::error::{ErrorKind, Result};
use crate::format::{Key, Table};

/// Probes are this much longer than the last key read, to tell apart longer keys after it.
const PROBE_EXTRA_BYTES: usize = 24;

pub(crate) enum Rescued<'a> {
    /// A sound row. Where the file is damaged, rows can come out of order and more than once.
    Row(&'a [u8], &'a [u8]),
    /// Rows may be missing just after this key. An empty key stands for the table's start.
    GapAfter(&'a [u8]),
    /// Rows may be missing just before this key.
    GapBefore(&'a [u8]),
    /// A row that fails its checksum, under a key that may be wrong itself.
    Unsound(&'a [u8]),
}

impl Tables {
    /// Visits the rows of a table that are in the log and not in the file.
    pub fn rescue_logged(
        &self,
        table: Table,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut changes = self.pending(table, &[]);
        while let Some((key, change)) = changes.next_if(|_| true) {
            change.value().map_or(Ok(()), |value| visit(key, value))?;
        }
        Ok(())
    }

    /// Walks the file's table, and seeks past pages that cannot be walked. Returns whether it met
    /// as many rows as redb has noted.
    pub fn rescue(
        &self,
        table: Table,
        mut visit: impl FnMut(Rescued<'_>) -> Result<()>,
    ) -> Result<bool> {
        let stored = match self.published.base.table(table) {
            Ok(Some(stored)) => stored,
            Ok(None) => return Ok(true),
            Err(_) => return visit(Rescued::GapAfter(&[])).map(|()| false),
        };
        let (mut from, mut last, mut highest, mut seen) = (Key::new(), Key::new(), Key::new(), 0);
        loop {
            let mut from_redb = |found: Rescued<'_>| unguarded(|| visit(found));
            let walked = in_table(table, || {
                let mut cursor = match from.is_empty() {
                    true => stored.lower_bound(Bound::<&[u8]>::Unbounded),
                    false => stored.lower_bound(Bound::Included(from.as_slice())),
                }
                .ours()?;
                while let Some((key, value)) = cursor.next().ours()? {
                    seen += 1;
                    let key = key.value();
                    let Ok(value) = table.unseal(key, value.value()) else {
                        from_redb(Rescued::Unsound(key))?;
                        from_redb(Rescued::GapAfter(&last))?;
                        continue;
                    };
                    if *key <= *last {
                        from_redb(Rescued::GapAfter(&last))?;
                        from_redb(Rescued::GapBefore(key))?;
                    }
                    from_redb(Rescued::Row(key, value))?;
                    last = key.into();
                    if last > highest {
                        highest.clone_from(&last);
                    }
                }
                Ok(())
            });
            match walked {
                Ok(()) => return Ok(self.published.base.row_count(table)? == seen),
                Err(error) if error.kind() == ErrorKind::Damaged => {
                    visit(Rescued::GapAfter(&last))?
                }
                Err(error) => return Err(error),
            }
            let next = next_reachable(table, stored, (&highest).max(&from));
            walk_back(table, stored, next.as_deref(), &highest, &mut visit)?;
            match next {
                Some(next) => from = next,
                None => return Ok(false),
            }
        }
    }
}

/// Visits the sound rows below `from`, or below the table's end, down to `floor` or to the damage.
/// A search through a damaged page can fail for rows that a walk still reaches.
fn walk_back(
    table: Table,
    stored: &StoredTable,
    from: Option<&[u8]>,
    floor: &[u8],
    visit: &mut impl FnMut(Rescued<'_>) -> Result<()>,
) -> Result<()> {
    let walked = in_table(table, || {
        let mut cursor = match from {
            Some(from) => stored.lower_bound(Bound::Included(from)),
            None => stored.upper_bound(Bound::<&[u8]>::Unbounded),
        }
        .ours()?;
        let mut above = from.map(Key::from);
        while let Some((key, value)) = cursor.prev().ours()? {
            let key = key.value();
            match table.unseal(key, value.value()) {
                Ok(value) if key > floor && above.as_deref().is_none_or(|above| key < above) => {
                    unguarded(|| visit(Rescued::Row(key, value)))?
                }
                _ => break,
            }
            above = Some(key.into());
        }
        Ok(())
    });
    walked.or_else(|error| if error.kind() == ErrorKind::Damaged { Ok(()) } else { Err(error) })
}

/// The lowest key above `last` from which a seek finds a sound row: gallops away from `last` a bit
/// at a time until a seek works, then bisects back.
fn next_reachable(table: Table, stored: &StoredTable, last: &Key) -> Option<Key> {
    let works = |probe: &[u8]| {
        let found = in_table(table, || {
            let row = stored.lower_bound(Bound::Included(probe)).ours()?.next().ours()?;
            let sound = |key: &[u8], value: &[u8]| key >= probe && table.unseal(key, value).is_ok();
            Ok(row.map(|(key, value)| {
                sound(key.value(), value.value()).then(|| Key::from(key.value()))
            }))
        });
        // Reaching the end of the table also counts as having passed the damage.
        found.ok().filter(|row| *row != Some(None)).map(Option::flatten)
    };
    let mut probe = last.to_vec();
    probe.resize(last.len() + PROBE_EXTRA_BYTES, 0);
    let mask = |bit: usize| (bit / 8, 0x80_u8 >> (bit % 8));
    let bits = probe.len() * 8;
    let mut galloping = (0..bits).rev();
    let (top, mut best) = galloping.find_map(|bit| {
        let (byte, mask) = mask(bit);
        let was_clear = probe[byte] & mask == 0;
        probe[byte] |= mask;
        let found = was_clear.then(|| works(&probe)).flatten();
        probe[byte] &= !mask;
        Some((bit, found?))
    })?;
    let floor = [last.as_slice(), &[0; PROBE_EXTRA_BYTES]].concat();
    for (byte, mask) in (top + 1..bits).map(mask) {
        probe[byte] |= mask;
        if let Some(found) = (probe > floor).then(|| works(&probe)).flatten() {
            best = found;
            probe[byte] &= !mask;
        }
    }
    best
}
