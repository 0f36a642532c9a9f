//! Reading a record together with where it is in the world.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::access::Snapshot;
use crate::commit::changes::Address;
use crate::error::Result;
use crate::format::{Table, key};
use crate::keys::Coord;
use crate::limits::MAX_CARRIER_DEPTH;
use crate::model::{Grid, Holder, Record};
use crate::records::moves::position_in;
use crate::runtime::Scope;
use crate::runtime::meter::{Charge, Meter};

/// A record's texts, and its entries in a view.
const TEXT_BYTES: usize = 320;

/// A record in a [view](crate::ViewPlan::watch_records), with where it is. It derefs to the
/// [`Record`], and is cheap to clone.
#[derive(Clone)]
pub struct SeenRecord(Arc<Seen>);

struct Seen {
    record: Record,
    key: Arc<str>,
    address: Address,
    position: [f64; 3],
    _charge: Charge,
}

impl SeenRecord {
    /// Its position, as [`set_record_position`](crate::Transaction::set_record_position) takes it.
    /// Cargo has that of its outermost carrier. In a grid with a custom shape it is the position within
    /// the cell, since only the game knows where that is.
    pub fn position(&self) -> [f64; 3] {
        self.0.position
    }

    /// The chunk that it is in, or that its outermost carrier is in.
    pub fn chunk(&self) -> Coord {
        self.0.address.1
    }

    /// A hash of its key, which is the same on every server. It can stand for the key in messages.
    pub fn key_hash(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(self.key.as_bytes())
    }

    pub(super) fn address(&self) -> Address {
        self.0.address
    }

    pub(super) fn shared_key(&self) -> &Arc<str> {
        &self.0.key
    }

    pub(super) fn has_moved_from(&self, old: &Self) -> bool {
        (self.0.address, self.position(), self.pose) != (old.0.address, old.position(), old.pose)
            || self.place != old.place
    }

    /// In anything but its place, its pose, and the marks of the save.
    pub(super) fn has_changed_from(&self, old: &Self) -> bool {
        fn content(record: &Record) -> impl PartialEq {
            let Record {
                prefab_id, scene_id, epoch, server_driven, owned, name, state, lists, ..
            } = record;
            (prefab_id, scene_id, epoch, server_driven, owned, name, state, lists)
        }
        content(self) != content(old)
    }
}

impl Deref for SeenRecord {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.0.record
    }
}

impl fmt::Debug for SeenRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SeenRecord")
            .field("key", &self.key)
            .field("position", &self.position())
            .finish_non_exhaustive()
    }
}

/// Finds records in one snapshot.
pub(super) struct Lookout<'a> {
    snapshot: &'a Snapshot,
    meter: &'a Meter,
    grids: HashMap<u32, Option<Grid>>,
}

impl<'a> Lookout<'a> {
    pub fn new(snapshot: &'a Snapshot, meter: &'a Meter) -> Self {
        Self { snapshot, meter, grids: HashMap::default() }
    }

    /// `None` unless the record exists, and it or its outermost carrier is in a chunk.
    pub fn find(&mut self, key: &str) -> Result<Option<SeenRecord>> {
        let Some((record, spot)) = self.snapshot.filed_record(key)? else { return Ok(None) };
        let (mut chunk, mut within) = (spot.chunk, record.pose.position);
        let mut carrier = record.place.carrier_key.clone();
        for _ in 0..MAX_CARRIER_DEPTH {
            if carrier.is_empty() {
                break;
            }
            let Some((above, spot)) = self.snapshot.filed_record(&carrier)? else {
                return Ok(None);
            };
            (chunk, within, carrier) = (spot.chunk, above.pose.position, above.place.carrier_key);
        }
        let Some(address @ (number, at)) = chunk else { return Ok(None) };
        if !self.grids.contains_key(&number) {
            self.grids.insert(number, self.snapshot.grid(number)?);
        }
        let Some(grid) = &self.grids[&number] else { return Ok(None) };
        let position = position_in(grid, at, within).unwrap_or(within.map(f64::from));
        let _charge = self.meter.charge(size_of::<Seen>() + TEXT_BYTES + record.bulk_bytes());
        Ok(Some(SeenRecord(Arc::new(Seen { record, key: key.into(), address, position, _charge }))))
    }

    pub fn cargo_keys(&self, carrier: &str) -> Result<Vec<String>> {
        self.snapshot.indexed_keys(Table::RecordsByHolder, &key::holder(Holder::Carrier(carrier)))
    }

    /// The records in a chunk, each before what it carries.
    pub fn all_in(&mut self, scope: &Scope, at: Coord) -> Result<Vec<SeenRecord>> {
        let prefix = key::records_of_grid(scope.root().number(), scope.number());
        let prefix = key::join(&[&prefix, &key::cell(at)]);
        let mut keys = self.snapshot.indexed_keys(Table::RecordsByPlace, &prefix)?;
        let (mut found, mut met) = (Vec::new(), HashSet::default());
        keys.reverse();
        while let Some(key) = keys.pop() {
            if met.insert(key.clone()) {
                found.extend(self.find(&key)?);
                keys.extend(self.cargo_keys(&key)?);
            }
        }
        found.retain(|seen| seen.address() == (scope.number(), at));
        Ok(found)
    }
}
