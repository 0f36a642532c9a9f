//! Listing overrides, with their authors and times.

use std::collections::VecDeque;
use std::fmt::Debug;

use super::nearest::{self, Nearest};
use crate::access::listing::{BATCH_ITEMS, Kind};
use crate::access::{Listing, Snapshot};
use crate::format::chunk::read_override;
use crate::format::{Span, Table, key};
use crate::keys::{Coord, Position};
use crate::model::{Home, Override};
use crate::runtime::Scope;
use crate::storage::Step;

/// An override, and where it is.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ListedOverride {
    /// The chunk.
    pub chunk: Coord,
    /// The position in it.
    pub position: Position,
    /// The value, its author and its time.
    pub entry: Override,
}

impl Snapshot {
    /// The overrides of the chunks within `radius` of `centre`; with radius 0, of one chunk. Chunks
    /// come nearest first, and a chunk's overrides by x, y, z. With `since`, only those written at
    /// or after that time. It never truncates.
    pub fn overrides(
        &self,
        scope: &Scope,
        centre: Coord,
        radius: u32,
        since: Option<i64>,
    ) -> Listing<ListedOverride> {
        let (scope, mut nearest) = (scope.clone(), Nearest::new(centre, radius));
        let mut chunks = VecDeque::new();
        self.listing(Kind::Overrides, move |snapshot, batch| {
            let reader = snapshot.reader(&scope)?;
            let Some(&(chunk, home)) = chunks.front() else {
                let Some(rows) = nearest.next(&reader, batch.from())? else { return Ok(()) };
                for found in &rows.found {
                    match reader.head_of(&rows.bytes, found) {
                        Ok(head) if head.override_count() == 0 => {}
                        Ok(head) => {
                            chunks.push_back((found.at, Home { grid: found.grid, id: head.id }))
                        }
                        Err(error) => batch.push_error(error),
                    }
                }
                batch.resume_after_items();
                return Ok(());
            };
            let (of_chunk, prefix) = (nearest::position(centre, chunk), key::home(home));
            let start =
                key::join(&[&prefix, batch.from().strip_prefix(&*of_chunk).unwrap_or_default()]);
            snapshot.tables.scan_past_damage(
                Table::Overrides,
                &Span::prefix(&prefix).from(&start),
                |key, row| {
                    match row.and_then(|row| Ok((key::parse_override(key)?.1, read_override(row)?)))
                    {
                        Ok((_, entry)) if entry.written_at < since => return Ok(Step::Next),
                        Ok((position, entry)) => {
                            let listed = ListedOverride { chunk, position, entry };
                            batch.push(
                                key::join(&[&of_chunk, &key::position_bytes(position)]),
                                Ok(listed),
                            );
                        }
                        Err(error) => batch.push_error(error.within(scope.chunk_name(chunk))),
                    }
                    Ok(batch.step(BATCH_ITEMS))
                },
            )?;
            if !batch.will_resume() {
                chunks.pop_front();
                batch.resume_after_items();
            }
            Ok(())
        })
    }
}
