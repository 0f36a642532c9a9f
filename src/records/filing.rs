//! Working out which chunk a record is in, and keeping its rows in step.

use smallvec::SmallVec;

use crate::access::Transaction;
use crate::commit::changes::{Address, News};
use crate::error::{Error, Result};
use crate::format::journal::write_record_delta;
use crate::format::record::{
    Filed, RecordRow, content_digest, index_keys, read_filed, write_marker, write_record,
};
use crate::format::{Table, key};
use crate::keys::{Area, Coord, RuntimeId, find_near, parse_hosted_part_id, parse_part_id};
use crate::limits::{MAX_CARRIER_DEPTH, check_limit};
use crate::model::{
    DeleteMarker, Entry, Holder, Layout, PUBLIC_GRID, Part, Place, Record, RecordDelta, Spot,
    Storable, record_name,
};
use crate::runtime::Scope;
use crate::scopes::Location;

/// What is to take the place of a record's row.
#[derive(Clone, Copy)]
pub(crate) enum NewRow<'a> {
    Live(Storable<'a>, Spot),
    Deleted(DeleteMarker),
}

impl<'a> NewRow<'a> {
    fn live(self) -> Option<(Storable<'a>, Spot)> {
        match self {
            Self::Live(storable, spot) => Some((storable, spot)),
            Self::Deleted(_) => None,
        }
    }
}

impl Transaction<'_> {
    /// Searches within `radius` chunks of `hint` for the chunk of a record that was saved without a
    /// part id, and saves what it learns, for all records of that chunk. `grid` is the record's
    /// scope or a grid that it hosts. A record whose place is known needs no search.
    ///
    /// # Errors
    /// `OverLimit` past [`MAX_SEARCH_RADIUS_CHUNKS`](crate::limits::MAX_SEARCH_RADIUS_CHUNKS).
    pub fn find_record_near(
        &mut self,
        key: &str,
        grid: &Scope,
        hint: Coord,
        radius: u32,
    ) -> Result<Option<Location>> {
        self.attempt(|tx| {
            check_limit!(MAX_SEARCH_RADIUS_CHUNKS, "the search radius", radius as usize)?;
            if let Some(known) = tx.snapshot().record_location(key)? {
                return Ok(Some(known));
            }
            let Some(record) = tx.record(key)? else { return Ok(None) };
            let Some(Holder::Runtime(id)) = record.place.holder() else { return Ok(None) };
            let found = match grid.identity().geometry {
                None => find_near(grid.key(), id, hint, radius, tx.grid(grid)?.planar)?,
                Some(_) => Area::around(hint, radius)
                    .cells()
                    .find(|&at| grid.runtime_id(at).is_ok_and(|own| own == id)),
            };
            found
                .map(|at| {
                    tx.register(grid, at).map(|id| Location::new(grid.clone(), Part::Chunk(at), id))
                })
                .transpose()
        })
    }

    /// Where a record with this place is filed. Makes its scope and its hosted grid if need be.
    pub(crate) fn spot_for(&mut self, place: &Place) -> Result<Spot> {
        let scope = self.scope(&place.scope_key)?;
        if let Some(host) = scope.host() {
            return Err(Error::invalid(format_args!(
                "{scope} is a hosted grid; its records belong to {host}"
            )));
        }
        self.writable(&scope)?;
        let chunk = match place.holder() {
            // Only the game knows whether a public id is a chunk's, so unpacking it claims nothing.
            Some(Holder::Runtime(id)) if scope.number() == PUBLIC_GRID => {
                Some((PUBLIC_GRID, id.unpack()))
            }
            Some(Holder::Runtime(id)) => match self.verified_part(&scope, &place.part_id, id)? {
                Some((grid, part)) => self.settle(&grid, part, id)?,
                None => match self.claimant(id)? {
                    Some((grid, part)) => match self.snapshot.scope_by_number(grid)? {
                        Some(grid) if *grid.root() == scope => self.settle(&grid, part, id)?,
                        _ => None,
                    },
                    None => None,
                },
            },
            _ => None,
        };
        Ok(Spot { scope: scope.number(), chunk })
    }

    fn settle(&mut self, grid: &Scope, part: Part, id: RuntimeId) -> Result<Option<(u32, Coord)>> {
        self.register_place(grid, &part, id)?;
        Ok(match part {
            Part::Chunk(at) => Some((grid.number(), at)),
            Part::Named(_) => None,
        })
    }

    /// The place that a part id names, if it derives the container's id.
    fn verified_part(
        &mut self,
        scope: &Scope,
        part_id: &str,
        id: RuntimeId,
    ) -> Result<Option<(Scope, Part)>> {
        let cell = match (parse_part_id(part_id), parse_hosted_part_id(part_id)) {
            (Some(at), _) => Some((scope.clone(), at)),
            (_, Some((key, at))) => match self.find_scope(key)? {
                Some(grid) => (grid.host() == Some(scope)).then_some((grid, at)),
                None if RuntimeId::hashed(key, at) == id => {
                    Some((self.host_grid(scope, key, &Layout::default())?, at))
                }
                None => None,
            },
            _ => None,
        };
        if let Some((grid, at)) = cell
            && grid.runtime_id(at).is_ok_and(|derived| derived == id)
            && (at[1] == 0 || !self.grid(&grid)?.planar)
        {
            return Ok(Some((grid, Part::Chunk(at))));
        }
        let is_named = scope.id_of_part(part_id).is_ok_and(|derived| derived == id);
        Ok(is_named.then(|| (scope.clone(), Part::Named(part_id.into()))))
    }

    /// Files the records that were waiting for the directory to learn this id.
    pub(crate) fn adopt_records(&mut self, grid: &Scope, part: &Part, id: RuntimeId) -> Result<()> {
        let (scope, &Part::Chunk(at)) = (grid.root(), part) else { return Ok(()) };
        if self.grid(scope)?.records == 0 {
            return Ok(());
        }
        for key in
            self.keys_under(&key::record_by_holder(Holder::Runtime(id), scope.number(), ""))?
        {
            if let Some(RecordRow::Live(record, from)) = self.snapshot.record_row(&key)?
                && from.chunk.is_none()
            {
                let to = Spot { chunk: Some((grid.number(), at)), ..from };
                self.register_place(grid, part, id)?;
                self.put_record(&key, NewRow::Live(record.storable()?, to));
                self.refile(&key, Some((&record.place, from)), Some((&record.place, to)));
                self.journal.push(&Entry::Record {
                    key: &key,
                    from: Some(from),
                    to: Some(to),
                    values: &[],
                });
            }
        }
        Ok(())
    }

    /// The keys of the records under a prefix of `records_by_holder`.
    pub(super) fn keys_under(&self, prefix: &[u8]) -> Result<Vec<String>> {
        self.snapshot.indexed_keys(Table::RecordsByHolder, prefix)
    }

    /// The row under a key, as a write of `new` needs it. It may be that of a scope which was dropped.
    pub(super) fn filed(
        &self,
        key: &str,
        new: Option<&Record>,
    ) -> Result<Option<Result<Filed, DeleteMarker>>> {
        let read = |row: &[u8]| read_filed(row, new, self.intent.recorded);
        let row = self.snapshot.tables.get(Table::Records, key.as_bytes(), read);
        row.map_err(|error| error.at_damage(record_name(key)))
    }

    /// Replaces a record's row, and with it the index rows, the counts and the journal's note.
    pub(crate) fn replace_record(&mut self, key: &str, new: NewRow<'_>) -> Result<()> {
        let old = self.filed(key, new.live().map(|(storable, _)| storable.record()))?;
        self.replace_filed(key, old.and_then(Result::ok), new)
    }

    pub(super) fn replace_filed(
        &mut self,
        key: &str,
        old: Option<Filed>,
        new: NewRow<'_>,
    ) -> Result<()> {
        self.put_record(key, new);
        let new = new.live();
        let new_place = new.map(|(storable, spot)| (&storable.record().place, spot));
        let old_place = old.as_ref().and_then(|old| {
            let place = old.other_place.as_ref().or(new_place.map(|(same, _)| same))?;
            Some((place, old.spot))
        });
        let is_moved = old.as_ref().is_none_or(|old| {
            old.other_place.is_some() || new_place.is_none_or(|(_, spot)| spot != old.spot)
        });
        if is_moved {
            self.refile(key, old_place, new_place);
        }
        // One that went with its scope counts nowhere any more.
        let old = match old {
            Some(old) => match self.grid_by_number(old.spot.scope)? {
                Some(grid) if grid.sealed => {
                    return Err(Error::read_only("it is in a sealed scope"));
                }
                grid => grid.map(|_| old),
            },
            None => None,
        };
        let (from, to) = (old.as_ref().map(|old| old.spot), new.map(|(_, spot)| spot));
        self.count_records(from, to)?;
        let values = self.values(|out| {
            let after_digest = new.map(|(record, _)| content_digest(record));
            write_record_delta(
                out,
                &RecordDelta { before: old.and_then(|old| old.row), after_digest },
            );
        });
        self.journal.push(&Entry::Record { key, from, to, values: &values });
        Ok(())
    }

    fn count_records(&mut self, from: Option<Spot>, to: Option<Spot>) -> Result<()> {
        if from.map(|spot| spot.scope) == to.map(|spot| spot.scope) {
            return Ok(());
        }
        for (spot, change) in [(from, -1), (to, 1)] {
            if let Some(spot) = spot {
                let grid = self.grid_mut_by_number(spot.scope)?;
                grid.records = grid.records.saturating_add_signed(change);
            }
        }
        Ok(())
    }

    fn put_record(&mut self, key: &str, new: NewRow<'_>) {
        let row = self.row.only(|out| match new {
            NewRow::Live(storable, spot) => write_record(out, storable, spot),
            NewRow::Deleted(marker) => write_marker(out, marker),
        });
        self.snapshot.tables.staged().put(Table::Records, key.as_bytes(), row);
        self.written_bytes += new.live().map_or(0, |(storable, _)| storable.record().bulk_bytes());
    }

    /// Moves a record in the indexes.
    fn refile(&mut self, key: &str, old: Option<(&Place, Spot)>, new: Option<(&Place, Spot)>) {
        let [old_keys, new_keys] = [old, new].map(|filed| {
            let keys = filed.into_iter().flat_map(|(place, spot)| index_keys(key, place, spot));
            SmallVec::<[_; 2]>::from_iter(keys)
        });
        let rows = self.snapshot.tables.staged();
        for (table, key) in old_keys.iter().filter(|old| !new_keys.contains(old)) {
            rows.delete(*table, key);
        }
        for (table, key) in new_keys.iter().filter(|new| !old_keys.contains(new)) {
            rows.put(*table, key, &[]);
        }
        for (place, spot) in old.into_iter().chain(new) {
            self.news
                .extend(self.chunk_beneath(place, spot).map(|address| (address, News::Records)));
        }
    }

    /// The chunk that a record is in, or its outermost carrier.
    fn chunk_beneath(&self, place: &Place, spot: Spot) -> Option<Address> {
        let (mut chunk, mut carrier) = (spot.chunk, place.carrier_key.clone());
        for _ in 0..MAX_CARRIER_DEPTH {
            // A carrier that cannot be read is for its own readers to report.
            let row = (!carrier.is_empty()).then(|| self.snapshot.record_row(&carrier));
            let Some(Ok(Some(RecordRow::Live(above, spot)))) = row else { break };
            (chunk, carrier) = (spot.chunk, above.place.carrier_key);
        }
        chunk
    }
}
