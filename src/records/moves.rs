//! Records by their position in the world, and copies of them for an instance.

use crate::access::{Snapshot, Transaction};
use crate::error::{Error, Result};
use crate::keys::Coord;
use crate::model::{Grid, Holder, Layout, Place, Record, Shape, record_name};
use crate::runtime::Scope;

/// Where in a cell its poses are measured from, as a share of its size.
fn pose_origin(layout: &Layout, scope: &Scope) -> Result<f64> {
    match &layout.shape {
        Shape::Custom(tag) => Err(Error::invalid(format_args!(
            "{scope} has the game's own geometry {tag:?}, so only the game knows where its cells are"
        ))),
        _ => Ok(if layout.centred { 0.5 } else { 0.0 }),
    }
}

/// Where a pose in a chunk is in its grid. `None` if only the game knows where the cells are.
pub(crate) fn position_in(grid: &Grid, at: Coord, within: [f32; 3]) -> Option<[f64; 3]> {
    let origin = if grid.centred { 0.5 } else { 0.0 };
    let along = |axis: usize| {
        (f64::from(at[axis]) + origin) * f64::from(grid.cell_size[axis]) + f64::from(within[axis])
    };
    grid.identity.geometry.is_none().then(|| std::array::from_fn(along))
}

/// Whether it has nothing that a move would save, but for its key, its kind and its epoch.
fn is_bare(record: &Record) -> bool {
    let mut bare = Record::new(&*record.key, &*record.kind);
    (bare.place, bare.pose.position, bare.epoch) =
        (record.place.clone(), record.pose.position, record.epoch);
    bare == *record
}

fn lacks_contents(new: &Record, stored: &Record) -> bool {
    let lacks_state = new.state.is_empty() && !stored.state.is_empty();
    lacks_state
        || stored.lists.iter().any(|(name, list)| !list.is_empty() && !new.lists.contains_key(name))
}

impl Transaction<'_> {
    /// Moves a stored record to a position in a scope or hosted grid, and changes nothing else of it.
    /// It works out the chunk and the pose within it from the grid's [`Layout`], whose cells are 16
    /// units wide by default. Cell 0,0,0 begins at the origin. Returns the record as it is now.
    ///
    /// ```
    /// use chunkvault::{Record, Store};
    ///
    /// let store = Store::in_memory()?;
    /// let world = store.scope("")?;
    /// store.write(|tx| tx.create_record(&Record::new("cow:1", "Cow")))?;
    /// let cow = store.write(|tx| tx.set_record_position("cow:1", &world, [-1.5, 64.0, 40.0]))?.into_value();
    /// assert_eq!((cow.place, cow.pose.position), (world.place([-1, 4, 2])?, [14.5, 0.0, 8.0]));
    /// assert_eq!(store.snapshot()?.record_position("cow:1")?, Some((world, [-1.5, 64.0, 40.0])));
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// `NotFound` if there is no such record. `InvalidInput` for a position that is not finite or is
    /// out of range, or a custom shape.
    pub fn set_record_position(
        &mut self,
        key: &str,
        grid: &Scope,
        position: [f64; 3],
    ) -> Result<Record> {
        let missing = || Error::not_found(format_args!("there is no {}", record_name(key)));
        let stored = self.attempt(|tx| tx.record(key)?.ok_or_else(missing))?;
        self.save_at(stored, grid, position)
    }

    /// As [`save_record`](Self::save_record), at a [position](Self::set_record_position). A bare
    /// [`Record::new`] stands for the stored record, if there is one: that is moved, and keeps what it has.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let mut chest = Record::new("chest:1", "Chest");
    /// chest.list_mut("items").push(Element::new("torch"));
    /// store.write(|tx| tx.move_record(&chest, &world, [5.0, 70.0, 5.0]))?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of both calls. `Conflict` for any other record that was not read from the store, and that
    /// lacks the stored one's state or one of its lists.
    pub fn move_record(
        &mut self,
        record: &Record,
        grid: &Scope,
        position: [f64; 3],
    ) -> Result<Record> {
        let stored = match record.version {
            0 => self
                .attempt(|tx| tx.record(&record.key))?
                .filter(|stored| stored.kind == record.kind),
            _ => None,
        };
        let moved = match stored {
            Some(stored) if is_bare(record) => Record { epoch: record.epoch, ..stored },
            Some(stored) if lacks_contents(record, &stored) => {
                let message = format_args!(
                    "{} has contents that this new one lacks; read it first, or move it by its key",
                    record_name(&record.key)
                );
                return Err(Error::conflict(message).with_current(Some(stored.version)));
            }
            _ => record.clone(),
        };
        self.save_at(moved, grid, position)
    }

    fn save_at(&mut self, mut record: Record, grid: &Scope, position: [f64; 3]) -> Result<Record> {
        (record.place, record.pose.position) = self.attempt(|tx| {
            let layout = tx.grid(grid)?.layout();
            let (origin, size) = (pose_origin(&layout, grid)?, layout.cell_size.map(f64::from));
            let mut cell: [f64; 3] =
                std::array::from_fn(|axis| (position[axis] / size[axis]).floor());
            if !cell.iter().all(|axis| (f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(axis)) {
                return Err(Error::invalid(format_args!("{position:?} is no position in {grid}")));
            }
            if layout.shape == Shape::Planar {
                cell[1] = 0.0;
            }
            let within = std::array::from_fn(|axis| {
                (position[axis] - (cell[axis] + origin) * size[axis]) as f32
            });
            Ok((grid.place(cell.map(|axis| axis as i32))?, within))
        })?;
        self.save_record(&record)
    }

    /// As [`fork`](Self::fork), and gives the instance a copy of each of the template's records, in
    /// the same place, under its key with `suffix` added. Cargo goes with the copy of its carrier.
    /// The copies' elements get minted ids of their own.
    ///
    /// ```
    /// # use chunkvault::{Record, Store};
    /// # let store = Store::in_memory()?;
    /// let crypt = store.scope("crypt")?;
    /// store.write(|tx| {
    ///     tx.move_record(&Record::new("boss", "Lich"), &crypt, [8.0; 3])?;
    ///     tx.seal(&crypt)?;
    ///     tx.fork_with_records(&crypt, "crypt/7", "/7")
    /// })?;
    /// assert!(store.snapshot()?.record("boss/7")?.is_some());
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// Also `Conflict` if a record has one of the new keys. Nothing has changed then.
    pub fn fork_with_records(
        &mut self,
        template: &Scope,
        key: &str,
        suffix: &str,
    ) -> Result<Scope> {
        self.attempt(|tx| {
            let before = tx.snapshot();
            for record in before.records(template) {
                let copy = record?.key + suffix;
                if tx.record(&copy)?.is_some() {
                    return Err(Error::conflict(format_args!("record {copy:?} exists already")));
                }
            }
            let instance = tx.fork(template, key)?;
            for record in before.records(template) {
                let mut record = record?;
                record.forget_minted_ids();
                let place = tx.place_in_instance(&before, &record, &instance, suffix)?;
                tx.create_record(&Record {
                    key: record.key.clone() + suffix,
                    place,
                    version: 0,
                    ..record
                })?;
            }
            Ok(instance)
        })
    }

    fn place_in_instance(
        &mut self,
        before: &Snapshot,
        record: &Record,
        instance: &Scope,
        suffix: &str,
    ) -> Result<Place> {
        let in_instance = Place { scope_key: instance.key().into(), ..record.place.clone() };
        if let Some(Holder::Carrier(carrier)) = record.place.holder() {
            let is_copied = before
                .record(carrier)?
                .is_some_and(|carrier| carrier.place.scope_key == record.place.scope_key);
            return Ok(if is_copied {
                Place::carried(instance.key(), &format!("{carrier}{suffix}"))
            } else {
                in_instance
            });
        }
        let found = before
            .record_location(&record.key)?
            .filter(|found| found.scope.root().key() == record.place.scope_key);
        let Some(found) = found else { return Ok(in_instance) };
        let grid = match found.scope.host() {
            Some(_) => self.scope(&format!("{}/{}", instance.key(), found.scope.key()))?,
            None => instance.clone(),
        };
        found.at.map_or_else(|| grid.part_place(&found.part_id), |at| grid.place(at))
    }
}

impl Snapshot {
    /// The scope or hosted grid that a record is in, and its position there, as
    /// [`set_record_position`](Transaction::set_record_position) takes them. `None` unless its chunk is known.
    ///
    /// # Errors
    /// `InvalidInput` in a grid with a custom shape.
    pub fn record_position(&self, key: &str) -> Result<Option<(Scope, [f64; 3])>> {
        let Some((record, spot)) = self.filed_record(key)? else { return Ok(None) };
        let Some((number, at)): Option<(u32, Coord)> = spot.chunk else { return Ok(None) };
        let Some((scope, grid)) = self.scope_by_number(number)?.zip(self.grid(number)?) else {
            return Ok(None);
        };
        pose_origin(&grid.layout(), &scope)?;
        Ok(position_in(&grid, at, record.pose.position).map(|position| (scope, position)))
    }
}
