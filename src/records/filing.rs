//! Working out which chunk a record is in, and keeping its rows in step.

use crate::access::Transaction;
use crate::error::{Error, Result};
use crate::format::journal::write_record_delta;
use crate::format::record::{RecordRow, content_digest, index_keys, write_marker, write_record};
use crate::format::{Span, Table, Writer, key};
use crate::keys::{Area, Coord, RuntimeId, find_near, parse_hosted_part_id, parse_part_id};
use crate::limits::{MAX_CARRIER_DEPTH, check_limit};
use crate::model::{
    DeleteMarker, Entry, Holder, Layout, PUBLIC_GRID, Part, Place, Record, RecordDelta, Spot,
    Storable,
};
use crate::runtime::Scope;
use crate::scopes::Location;
use crate::storage::Step;
use crate::views::registry::News;

/// What is to take the place of a record's row.
#[derive(Clone, Copy)]
pub(crate) enum NewRow<'a> {
    Live(Storable<'a>, Spot),
    Deleted(DeleteMarker),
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
                self.replace_rows(
                    &key,
                    Some((&record, from)),
                    NewRow::Live(record.storable()?, to),
                );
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
        let mut keys = Vec::new();
        self.snapshot.tables.scan(Table::RecordsByHolder, &Span::prefix(prefix), |key, _| {
            keys.push(key::parse_record_index(Table::RecordsByHolder, key)?.into());
            Ok(Step::Next)
        })?;
        Ok(keys)
    }

    /// Replaces a record's row, and with it the index rows, the counts and the journal's note.
    /// `old` is the row that the caller has read, if it has one.
    pub(crate) fn replace_record(
        &mut self,
        key: &str,
        old: Option<RecordRow>,
        new: NewRow<'_>,
    ) -> Result<()> {
        let old = match old {
            // Finding the new row's spot may have refiled an old one whose chunk was not known.
            Some(RecordRow::Live(_, Spot { chunk: Some(_), .. })) => old,
            _ => self.snapshot.record_row(key)?,
        };
        let mut old = match old {
            Some(RecordRow::Live(record, spot)) => Some((record, spot)),
            _ => None,
        };
        self.replace_rows(key, old.as_ref().map(|(record, spot)| (&**record, *spot)), new);
        if let Some((_, spot)) = old {
            match self.grid_by_number(spot.scope)?.map(|grid| grid.sealed) {
                None => old = None,
                Some(true) => return Err(Error::read_only("it is in a sealed scope")),
                Some(false) => {}
            }
        }
        let new = match new {
            NewRow::Live(record, spot) => Some((record, spot)),
            NewRow::Deleted(_) => None,
        };
        let (from, to) = (old.as_ref().map(|(_, spot)| *spot), new.map(|(_, spot)| spot));
        if from.map(|spot| spot.scope) != to.map(|spot| spot.scope) {
            for (spot, change) in [(from, -1), (to, 1)] {
                if let Some(spot) = spot {
                    let grid = self.grid_mut_by_number(spot.scope)?;
                    grid.records = grid.records.saturating_add_signed(change);
                }
            }
        }
        let mut values = Writer::default();
        if self.intent.recorded {
            let mut before = Writer::default();
            old.iter().try_for_each(|(record, spot)| {
                record.storable().map(|r| write_record(&mut before, r, *spot))
            })?;
            let after_digest = new.map(|(record, _)| content_digest(record));
            write_record_delta(
                &mut values,
                &RecordDelta { before: from.map(|_| before.0.into()), after_digest },
            );
        }
        self.journal.push(&Entry::Record { key, from, to, values: &values.0 });
        Ok(())
    }

    /// Views hold the records of their chunks, and what those carry.
    fn tell_views_of<'r>(&mut self, moved: impl Iterator<Item = (&'r Record, Spot)>) {
        for (record, spot) in moved {
            let (mut chunk, mut carrier) = (spot.chunk, record.place.carrier_key.clone());
            for _ in 0..MAX_CARRIER_DEPTH {
                // A carrier that cannot be read is for its own readers to report.
                let row = (!carrier.is_empty()).then(|| self.snapshot.record_row(&carrier));
                let Some(Ok(Some(RecordRow::Live(above, spot)))) = row else { break };
                (chunk, carrier) = (spot.chunk, above.place.carrier_key);
            }
            self.news.extend(chunk.map(|address| (address, News::Records)));
        }
    }

    fn replace_rows(&mut self, key: &str, old: Option<(&Record, Spot)>, new: NewRow<'_>) {
        let new = match new {
            NewRow::Live(storable, spot) => {
                self.written_bytes += storable.record().bulk_bytes();
                self.put(Table::Records, key.as_bytes().into(), |out| {
                    write_record(out, storable, spot)
                });
                Some((storable.record(), spot))
            }
            NewRow::Deleted(marker) => {
                self.put(Table::Records, key.as_bytes().into(), |out| write_marker(out, marker));
                None
            }
        };
        if old.map(|(old, spot)| (&old.place, spot)) == new.map(|(new, spot)| (&new.place, spot)) {
            return;
        }
        self.tell_views_of(old.into_iter().chain(new));
        let [old_keys, new_keys] = [old, new].map(|row| {
            row.into_iter().flat_map(|(record, spot)| index_keys(record, spot)).collect::<Vec<_>>()
        });
        for (table, key) in old_keys.iter().filter(|old| !new_keys.contains(old)) {
            self.delete(*table, key.clone());
        }
        for (table, key) in new_keys.into_iter().filter(|new| !old_keys.contains(new)) {
            self.put(table, key, |_| {});
        }
    }
}
