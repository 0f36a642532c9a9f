//! Dropping a scope, without the records that only name it.

use std::fmt::Debug;

use crate::access::Transaction;
use crate::error::{Error, Result};
use crate::format::{Flag, Span, Table, key, meta};
use crate::limits::MAX_CARRIER_DEPTH;
use crate::model::{Entry, Holder, PUBLIC_GRID, Place, Record, ScopeEvent, record_name};
use crate::runtime::Scope;
use crate::storage::Step;

/// What dropping a scope does to its records that stand [nowhere](Place::nowhere), such as players
/// who logged out there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unplaced<'a> {
    /// Fail with `Conflict` if there are any.
    Refuse,
    /// Delete them with the scope.
    Delete,
    /// Put them nowhere in this scope, with what they carry.
    MoveTo(&'a Scope),
}

impl Transaction<'_> {
    /// Drops a scope with its chunks, its hosted grids and the records that stand in it, or one hosted
    /// grid. It is gone at once and its key is free; its rows are freed in the background. This
    /// cannot be undone.
    ///
    /// Cargo whose carrier has left goes with the carrier. A late save of a record brings back neither
    /// the record nor the scope.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let arena = store.scope("arena")?;
    /// store.write(|tx| tx.drop_scope(&arena))?;
    /// assert!(store.snapshot()?.find_scope("arena")?.is_none());
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `Conflict` for a scope with records that stand nowhere, which
    /// [`drop_scope_with`](Self::drop_scope_with) takes care of; for a template with instances; and for
    /// a hosted grid that records are in. `InvalidInput` for the public scope.
    pub fn drop_scope(&mut self, scope: &Scope) -> Result<()> {
        self.drop_scope_with(scope, Unplaced::Refuse)
    }

    /// As [`drop_scope`](Self::drop_scope), with a choice for the records that stand nowhere.
    ///
    /// ```
    /// use chunkvault::scopes::Unplaced;
    /// use chunkvault::{Place, Record, Store};
    ///
    /// let store = Store::in_memory()?;
    /// let (world, arena) = (store.scope("")?, store.scope("arena")?);
    /// let mut logged_out = Record::new("player:7", "Player");
    /// logged_out.place = Place::nowhere("arena");
    /// store.write(|tx| tx.save_record(&logged_out))?;
    /// store.write(|tx| tx.drop_scope_with(&arena, Unplaced::MoveTo(&world)))?;
    /// assert!(store.snapshot()?.record("player:7")?.is_some());
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// Also `InvalidInput` if they are to move to the scope itself.
    pub fn drop_scope_with(&mut self, scope: &Scope, unplaced: Unplaced<'_>) -> Result<()> {
        self.attempt(|tx| {
            if scope.number() == PUBLIC_GRID {
                return Err(Error::invalid("the public scope cannot be dropped; prune it instead"));
            }
            tx.refuse_with_instances(scope, "dropped")?;
            if let Some(host) = scope.host() {
                tx.writable(host)?;
                if let Some(key) = tx.keys_in_grid(host, scope.number())?.first() {
                    return Err(Error::conflict(format_args!(
                        "{scope} holds records, such as {key:?}; move or delete them first"
                    )));
                }
            } else {
                tx.evacuate(scope, unplaced)?;
                if let Some(template) = scope.identity().template {
                    let template = tx.grid_mut_by_number(template)?;
                    template.instances = template.instances.saturating_sub(1);
                }
            }
            tx.note_drop(scope)?;
            tx.flush();
            for grid in tx.snapshot.hosted_grids(scope)?.iter().chain([scope]) {
                tx.remove_grid(grid);
            }
            Ok(())
        })
    }

    /// Moves out the records that belong to a scope without being in it.
    fn evacuate(&mut self, scope: &Scope, unplaced: Unplaced<'_>) -> Result<()> {
        let (mut nowhere, mut cargo) = (Vec::new(), Vec::new());
        for key in self.keys_in_grid(scope, key::NO_GRID)? {
            match self.record(&key)?.as_ref().map(|record| record.place.holder()) {
                Some(None) => nowhere.push(key),
                Some(Some(Holder::Carrier(_))) => cargo.push(key),
                _ => {}
            }
        }
        match (unplaced, nowhere.first()) {
            (Unplaced::Refuse, Some(first)) => {
                return Err(Error::conflict(format_args!(
                    "{scope} has records that stand nowhere ({}), such as {}; say whether to move or delete them",
                    nowhere.len(),
                    record_name(first)
                )));
            }
            (Unplaced::MoveTo(to), _) if to.root() == scope => {
                return Err(Error::invalid(format_args!(
                    "records cannot move to {to}, which is being dropped"
                )));
            }
            (Unplaced::MoveTo(to), _) => {
                self.writable(to)?;
                for key in &nowhere {
                    self.change_scope(key, to.root().key())?;
                }
            }
            _ => {}
        }
        // Nothing goes into or out of a template.
        for key in if self.grid(scope)?.sealed { &[][..] } else { &cargo } {
            let Some(home) = self.outermost_carrier(key)?.map(|carrier| carrier.place.scope_key)
            else {
                continue;
            };
            if let Some(other) = self.find_scope(&home)?.filter(|other| other != scope)
                && !self.grid(&other)?.sealed
            {
                self.change_scope(key, &home)?;
            }
        }
        self.discard_cargo_of_other_scopes(scope)
    }

    /// A bag that was carried in still names the scope that it came from.
    fn discard_cargo_of_other_scopes(&mut self, scope: &Scope) -> Result<()> {
        let mut has_any_cargo = false;
        self.snapshot.tables.scan(
            Table::RecordsByHolder,
            &Span::prefix(&[key::CARRIER_TAG]),
            |_, _| {
                has_any_cargo = true;
                Ok(Step::Stop)
            },
        )?;
        if !has_any_cargo {
            return Ok(());
        }
        let (mut carriers, mut doomed) = (self.keys_at(&scope.number().to_be_bytes())?, Vec::new());
        let before = self.snapshot();
        while let Some(carrier) = carriers.pop() {
            for cargo in before.records_in(&[Place::carried("", &carrier)]) {
                let cargo = cargo?;
                let home = self.find_scope(&cargo.place.scope_key)?.filter(|home| home != scope);
                if home.map_or(Ok(false), |home| self.grid(&home).map(|grid| !grid.sealed))? {
                    doomed.push(cargo.key.clone());
                    carriers.push(cargo.key);
                }
            }
        }
        doomed.iter().try_for_each(|key| self.discard_record(key))
    }

    fn keys_in_grid(&self, scope: &Scope, grid: u32) -> Result<Vec<String>> {
        self.keys_at(&key::records_of_grid(scope.number(), grid))
    }

    fn keys_at(&self, prefix: &[u8]) -> Result<Vec<String>> {
        let mut keys = Vec::new();
        self.snapshot.tables.scan(Table::RecordsByPlace, &Span::prefix(prefix), |key, _| {
            keys.push(key::parse_record_index(Table::RecordsByPlace, key)?.into());
            Ok(Step::Next)
        })?;
        Ok(keys)
    }

    fn outermost_carrier(&mut self, key: &str) -> Result<Option<Record>> {
        let mut found = self.record(key)?;
        for _ in 0..MAX_CARRIER_DEPTH {
            let Some(Holder::Carrier(carrier)) =
                found.as_ref().and_then(|record| record.place.holder())
            else {
                break;
            };
            let Some(above) = self.record(carrier)? else { break };
            found = Some(above);
        }
        Ok(found)
    }

    fn change_scope(&mut self, key: &str, scope_key: &str) -> Result<()> {
        let Some(record) = self.record(key)? else { return Ok(()) };
        let place = Place::carried(scope_key, &record.place.carrier_key);
        self.save_record(&Record { place, ..record }).map(drop)
    }

    fn remove_grid(&mut self, scope: &Scope) {
        let number = scope.number();
        self.drafts.retain(|(grid, _), _| *grid != number);
        self.grids.insert(number, None);
        self.delete(Table::Grids, key::grid(number));
        self.delete(Table::GridIndex, key::grid_by_key(scope.key()));
        if let Some(host) = scope.host() {
            self.delete(Table::GridIndex, key::hosted(host.number(), number));
        }
        self.put(Table::Meta, meta::dropped(number), |_| {});
        self.journal.push(&Entry::Scope {
            key: scope.key(),
            host: scope.identity().host,
            event: ScopeEvent::Dropped,
        });
    }

    /// A program that may not set the flag does without the note.
    fn note_drop(&mut self, scope: &Scope) -> Result<()> {
        if self.may_use(Flag::RecordFences) {
            self.set_flag(Flag::RecordFences)?;
            let now = self.header.time;
            self.put(Table::Meta, meta::gone(scope.key()), |out| _ = out.signed(now));
        }
        Ok(())
    }

    pub(super) fn forget_drop(&mut self, key: &str) -> Result<()> {
        if self.was_dropped(key)? {
            self.delete(Table::Meta, meta::gone(key));
        }
        Ok(())
    }

    /// Whether a scope with this key was dropped lately, and none was made since.
    pub(crate) fn was_dropped(&mut self, key: &str) -> Result<bool> {
        Ok(self.has_flag(Flag::RecordFences)
            && self.find_scope(key)?.is_none()
            && self.snapshot.tables.contains(Table::Meta, &meta::gone(key))?)
    }
}
