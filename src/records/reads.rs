//! Reading records, by key and through their indexes.

use crate::access::listing::{BATCH_ITEMS, Batch, Kind};
use crate::access::{Listing, Snapshot};
use crate::error::{Error, Result};
use crate::format::record::{RecordRow, is_of_kind, read_record};
use crate::format::{Key, Span, Table, key};
use crate::keys::Area;
use crate::model::{Holder, PUBLIC_GRID, Part, Place, Record, Spot, record_name};
use crate::runtime::Scope;
use crate::scopes::Location;
use crate::storage::Step;

/// A batch ends early once its records' state and lists come to this.
const BATCH_BYTES: usize = 2 << 20;

impl Snapshot {
    /// The record with this key.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let player = store.snapshot()?.record("player:7")?.unwrap_or_else(|| Record::new("player:7", "Player"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn record(&self, key: &str) -> Result<Option<Record>> {
        Ok(self.filed_record(key)?.map(|(record, _)| record))
    }

    /// The chunk or named part that a record is in, if the store knows one. A carried record has
    /// none of its own: ask for its carrier's.
    pub fn record_location(&self, key: &str) -> Result<Option<Location>> {
        let Some((record, spot)) = self.filed_record(key)? else { return Ok(None) };
        let Some(Holder::Runtime(id)) = record.place.holder() else { return Ok(None) };
        match spot.chunk {
            Some((grid, at)) => Ok(self
                .scope_by_number(grid)?
                .map(|scope| Location::new(scope, Part::Chunk(at), id))),
            None => self.locate(id),
        }
    }

    /// All records of a scope, those in the grids that it hosts included, grouped by chunk; or
    /// those in the chunks of one hosted grid. [`scope_info`](Self::scope_info) has their number.
    pub fn records(&self, scope: &Scope) -> Listing<Record> {
        let scope = scope.clone();
        self.listing(Kind::Records, move |snapshot, batch| {
            snapshot.reader(&scope)?;
            let prefix = match scope.host() {
                Some(host) => key::records_of_grid(host.number(), scope.number()),
                None => key::grid(scope.number()),
            };
            let (span, mut bytes) = (Span::prefix(&prefix).from(batch.from()), 0);
            snapshot.tables.scan_past_damage(Table::RecordsByPlace, &span, |key, row| {
                Ok(snapshot.list_indexed(Table::RecordsByPlace, key, row, batch, &mut bytes))
            })
        })
    }

    /// Every record in the store, ordered by key.
    pub fn all_records(&self) -> Listing<Record> {
        self.records_with_prefix("")
    }

    /// The records whose keys begin with `prefix`, ordered by key. It reads no others.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// store.write(|tx| tx.save_record(&Record::new("player:7", "Player")))?;
    /// assert_eq!(store.snapshot()?.records_with_prefix("player:").count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn records_with_prefix(&self, prefix: &str) -> Listing<Record> {
        self.record_rows(Span::prefix(prefix.as_bytes()), Snapshot::live_record)
    }

    /// The records of one kind, ordered by key. It looks at the kind of each record in the store, so
    /// where that is too slow, begin the keys with the kind and list [by prefix](Self::records_with_prefix).
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// store.write(|tx| tx.save_record(&Record::new("4f2a", "Portal")))?;
    /// assert_eq!(store.snapshot()?.records_of_kind("Portal").count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn records_of_kind(&self, kind: &str) -> Listing<Record> {
        let kind = kind.to_owned();
        self.record_rows(Span::all(), move |snapshot, key, row| match is_of_kind(row, &kind)? {
            true => snapshot.live_record(key, row),
            false => Ok(None),
        })
    }

    fn live_record(&self, key: &str, row: &[u8]) -> Result<Option<Record>> {
        match read_record(key, row)? {
            RecordRow::Live(record, spot) => Ok(self.is_live(spot)?.then_some(*record)),
            RecordRow::Deleted(_) => Ok(None),
        }
    }

    /// The key and the epoch of every delete marker, ordered by key.
    pub fn deleted_records(&self) -> Listing<(String, u32)> {
        self.record_rows(Span::all(), |snapshot, key, row| match read_record(key, row)? {
            RecordRow::Live(record, spot) => {
                Ok((!snapshot.is_live(spot)?).then(|| (key.into(), record.epoch)))
            }
            RecordRow::Deleted(marker) => Ok(Some((key.into(), marker.epoch))),
        })
    }

    fn record_rows<T: 'static>(
        &self,
        span: Span,
        select: impl Fn(&Snapshot, &str, &[u8]) -> Result<Option<T>> + Send + 'static,
    ) -> Listing<T> {
        self.listing(Kind::RecordKeys, move |snapshot, batch| {
            let (span, mut bytes) = (span.clone().from(batch.from()), 0);
            snapshot.tables.scan_past_damage(Table::Records, &span, |key, row| {
                let name = String::from_utf8_lossy(key);
                let length = row.as_ref().map_or(0, |row| row.len());
                let item = row.and_then(|row| select(snapshot, &name, row));
                if let Some(item) =
                    item.map_err(|error| error.at_damage(record_name(&name))).transpose()
                {
                    bytes += length;
                    batch.push_row(key, item);
                }
                Ok(batch.step(if bytes < BATCH_BYTES { BATCH_ITEMS } else { 1 }))
            })
        })
    }

    /// The keys of the records under a prefix of one of their indexes.
    pub(crate) fn indexed_keys(&self, index: Table, prefix: &[u8]) -> Result<Vec<String>> {
        let mut keys = Vec::new();
        self.tables.scan(index, &Span::prefix(prefix), |key, _| {
            keys.push(key::parse_record_index(index, key)?.into());
            Ok(Step::Next)
        })?;
        Ok(keys)
    }

    /// The records in the chunks of an area, in storage order. Their cargo is not listed.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| tx.move_record(&Record::new("cow:1", "Cow"), &world, [20.0, 70.0, 3.0]))?;
    /// assert_eq!(store.snapshot()?.records_in_area(&world, Area::around([0, 4, 0], 2)).count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn records_in_area(&self, scope: &Scope, area: Area) -> Listing<Record> {
        let scope = scope.clone();
        self.listing(Kind::Records, move |snapshot, batch| {
            snapshot.reader(&scope)?;
            let prefix = key::records_of_grid(scope.root().number(), scope.number());
            let (from, mut bytes) = (batch.from().clone(), 0);
            snapshot.tables.scan_area(Table::RecordsByPlace, &prefix, area, &from, |_, key, row| {
                Ok(snapshot.list_indexed(Table::RecordsByPlace, key, row, batch, &mut bytes))
            })
        })
    }

    /// The records in any of these containers or carriers, grouped by container and ordered by key.
    /// A carrier's cargo is listed whichever scope it names; a place that is nowhere holds nothing.
    ///
    /// ```
    /// # use chunkvault::{Place, Store};
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let places = [world.place([0, 4, 0])?, Place::carried("", "ship:1")];
    /// for record in store.snapshot()?.records_in(&places) {
    ///     println!("{}", record?.key);
    /// }
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    pub fn records_in(&self, places: &[Place]) -> Listing<Record> {
        let prefixes = self.holder_prefixes(places);
        self.listing(Kind::Records, move |snapshot, batch| {
            let (prefixes, from, mut bytes) =
                (prefixes.as_ref().map_err(Error::clone)?, batch.from().clone(), 0);
            let done = prefixes.partition_point(|prefix| Span::prefix(prefix).ends_before(&from));
            for prefix in &prefixes[done..] {
                snapshot.tables.scan_past_damage(
                    Table::RecordsByHolder,
                    &Span::prefix(prefix).from(&from),
                    |key, row| {
                        Ok(snapshot.list_indexed(
                            Table::RecordsByHolder,
                            key,
                            row,
                            batch,
                            &mut bytes,
                        ))
                    },
                )?;
                if batch.will_resume() {
                    break;
                }
            }
            Ok(())
        })
    }

    fn holder_prefixes(&self, places: &[Place]) -> Result<Vec<Key>> {
        let (mut prefixes, mut scope) = (Vec::new(), ("", Some(PUBLIC_GRID)));
        for place in places {
            match place.holder() {
                None => {}
                Some(carrier @ Holder::Carrier(_)) => prefixes.push(key::holder(carrier)),
                Some(container) => {
                    if scope.0 != place.scope_key {
                        scope = (
                            &place.scope_key,
                            self.find_scope(&place.scope_key)?.map(|scope| scope.number()),
                        );
                    }
                    prefixes
                        .extend(scope.1.map(|scope| key::record_by_holder(container, scope, "")));
                }
            }
        }
        prefixes.sort_unstable();
        prefixes.dedup();
        Ok(prefixes)
    }

    fn list_indexed(
        &self,
        index: Table,
        key: &[u8],
        row: Result<&[u8]>,
        batch: &mut Batch<Record>,
        bytes: &mut usize,
    ) -> Step {
        let record_key = match row.and_then(|_| key::parse_record_index(index, key)) {
            Ok(record_key) => record_key,
            Err(error) => {
                batch.push_error(error);
                return Step::Next;
            }
        };
        let missing = || {
            index.damage(format_args!("it lists {}, which does not exist", record_name(record_key)))
        };
        let record = self.record_row(record_key).and_then(|row| match row {
            // Only a carrier's listing can meet the cargo of a scope that was dropped.
            Some(RecordRow::Live(record, spot)) if !record.place.carrier_key.is_empty() => {
                Ok(self.is_live(spot)?.then_some(*record))
            }
            Some(RecordRow::Live(record, _)) => Ok(Some(*record)),
            _ => Err(missing()),
        });
        if let Some(record) = record.transpose() {
            *bytes += record.as_ref().map_or(0, Record::bulk_bytes);
            batch.push(key.into(), record);
        }
        batch.step(if *bytes < BATCH_BYTES { BATCH_ITEMS } else { 1 })
    }

    /// It may be that of a scope which was dropped and is not swept yet.
    pub(crate) fn record_row(&self, key: &str) -> Result<Option<RecordRow>> {
        let row = self.tables.get(Table::Records, key.as_bytes(), |row| read_record(key, row));
        row.map_err(|error| error.at_damage(record_name(key)))
    }

    pub(crate) fn filed_record(&self, key: &str) -> Result<Option<(Record, Spot)>> {
        match self.record_row(key)? {
            Some(RecordRow::Live(record, spot)) if self.is_live(spot)? => Ok(Some((*record, spot))),
            _ => Ok(None),
        }
    }

    fn is_live(&self, spot: Spot) -> Result<bool> {
        Ok(spot.scope == PUBLIC_GRID || self.has_grid(spot.scope)?)
    }
}
