//! Listings that take the chunks of a scope first, and then rows about cells that have none.

use super::reads::InOrder;
use crate::access::listing::{BATCH_ITEMS, Kind};
use crate::access::{Listing, Snapshot};
use crate::chunks::remote::SyncState;
use crate::format::chunk::read_sync_mark;
use crate::format::grid::read_place;
use crate::format::{Reader, Span, Table, key};
use crate::keys::{Area, Coord};
use crate::model::Part;
use crate::runtime::Scope;
use crate::scopes::Location;

impl Snapshot {
    /// Every part of a scope or hosted grid: its chunks in storage order, then the places that are
    /// registered and hold no chunk, then its named parts.
    pub fn parts(&self, scope: &Scope) -> Listing<Location> {
        let (scope, mut chunks) = (scope.clone(), InOrder::new(Area::ALL));
        self.listing(Kind::Parts, move |snapshot, batch| {
            let (reader, from) = (snapshot.reader(&scope)?, batch.from().clone());
            let (&phase, from) = from.split_first().unwrap_or((&0, &[]));
            if phase == 0 {
                let Some(rows) = chunks.next(&reader, from)? else {
                    batch.resume(key::join(&[&[1]]));
                    return Ok(());
                };
                for found in &rows.found {
                    let head = reader
                        .head_of(&rows.bytes, found)
                        .map(|head| reader.own_head(found.at, head, found.grid));
                    let location = head
                        .map(|head| Location::new(scope.clone(), Part::Chunk(found.at), head.id));
                    batch.push_row(&key::join(&[&[0], &key::cell(found.at)]), location);
                }
                batch.resume_after_items();
                return Ok(());
            }
            let span = Span::prefix(&key::grid(scope.number())).from(from);
            snapshot.tables.scan(Table::Places, &span, |key, row| {
                match Reader::row(Table::Places, key, Reader::place)?.1 {
                    Part::Chunk(at) if reader.head(at)?.is_some() => {}
                    part => batch.push(
                        key::join(&[&[1], key]),
                        Ok(Location::new(scope.clone(), part, read_place(row)?)),
                    ),
                }
                Ok(batch.step(BATCH_ITEMS))
            })
        })
    }

    /// The dirty chunks of a scope: those that exist, then those that were deleted.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 1))?;
    /// let to_upload = store.snapshot()?.dirty_chunks(&world).collect::<Result<Vec<_>>>()?;
    /// assert_eq!(to_upload, [[0, 0, 0]]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dirty_chunks(&self, scope: &Scope) -> Listing<Coord> {
        let (scope, mut chunks) = (scope.clone(), InOrder::new(Area::ALL));
        self.listing(Kind::Dirty, move |snapshot, batch| {
            let (reader, from) = (snapshot.reader(&scope)?, batch.from().clone());
            let (&phase, from) = from.split_first().unwrap_or((&0, &[]));
            if phase == 0 {
                let Some(rows) = chunks.next(&reader, from)? else {
                    batch.resume(key::join(&[&[1]]));
                    return Ok(());
                };
                for found in &rows.found {
                    let head = reader.head_of(&rows.bytes, found)?;
                    if SyncState::of(Some(&head), snapshot.sync_mark(&scope, found.at)?).is_dirty()
                    {
                        batch.push(key::join(&[&[0], &key::cell(found.at)]), Ok(found.at));
                    }
                }
                batch.resume_after_items();
                return Ok(());
            }
            snapshot.tables.scan(
                Table::Remote,
                &Span::prefix(&key::grid(scope.number())).from(from),
                |key, row| {
                    let at = key::parse_chunk(Table::Remote, key)?.1;
                    if read_sync_mark(row)?.revision.is_some() && reader.head(at)?.is_none() {
                        batch.push(key::join(&[&[1], key]), Ok(at));
                    }
                    Ok(batch.step(BATCH_ITEMS))
                },
            )
        })
    }
}
