//! Making, sealing and forking scopes.

use std::sync::atomic::Ordering;

use crate::access::Transaction;
use crate::error::{Error, ErrorKind, Result};
use crate::format::grid::{write_grid, write_identity};
use crate::format::{Flag, Table, key, meta};
use crate::limits::check_limit;
use crate::model::{Entry, Grid, Identity, Layout, PUBLIC_GRID, ScopeEvent, Shape};
use crate::runtime::Scope;

impl Transaction<'_> {
    /// The scope or hosted grid with this key. If there is none, a scope is made.
    pub fn scope(&mut self, key: &str) -> Result<Scope> {
        match self.find_scope(key)? {
            Some(scope) => Ok(scope),
            None => self.create_scope(key, &Layout::default()),
        }
    }

    /// The scope or hosted grid with this key, if there is one.
    pub fn find_scope(&mut self, key: &str) -> Result<Option<Scope>> {
        if let Some(scope) =
            self.ledger.scopes.get(key).filter(|scope| !self.grids.contains_key(&scope.number()))
        {
            return Ok(Some(scope.clone()));
        }
        let found = self.snapshot.find_scope(key)?;
        if let Some(scope) =
            found.as_ref().filter(|scope| scope.known_from() <= self.snapshot.revision())
        {
            self.ledger.remember_scope(scope);
        }
        Ok(found)
    }

    /// Makes a scope with a layout of its own.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let flat = Layout::new(Shape::Planar, [64.0, 512.0, 64.0]);
    /// let steppe = store.write(|tx| tx.create_scope("steppe", &flat))?.into_value();
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `Conflict` if a scope or a hosted grid has the key.
    pub fn create_scope(&mut self, key: &str, layout: &Layout) -> Result<Scope> {
        self.attempt(|tx| tx.add_grid(key, None, None, layout))
    }

    /// Makes a grid that lives in a scope and moves as one thing, such as a ship or a planet.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let sea = store.scope("sea")?;
    /// let ship = store.write(|tx| tx.host_grid(&sea, "ship:1", &Layout::default()))?.into_value();
    /// store.write(|tx| tx.set_voxel(&ship, [0, 0, 0], 5))?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `Conflict` if a scope or a hosted grid has the key. `InvalidInput` if `host` is the public
    /// scope or is itself a hosted grid.
    pub fn host_grid(&mut self, host: &Scope, key: &str, layout: &Layout) -> Result<Scope> {
        self.attempt(|tx| {
            tx.writable(host)?;
            if host.number() == PUBLIC_GRID || host.host().is_some() {
                return Err(Error::invalid(format_args!("{host} cannot host a grid")));
            }
            tx.add_grid(key, Some(host), None, layout)
        })
    }

    /// Changes a grid's cell size, or makes a grid planar while it has no chunks or records.
    ///
    /// # Errors
    /// `InvalidInput` for a change to or from a custom shape, which only a new grid can have.
    pub fn set_layout(&mut self, scope: &Scope, layout: &Layout) -> Result<()> {
        self.attempt(|tx| {
            layout.check()?;
            let records = tx.grid(scope.root())?.records;
            let grid = tx.writable(scope)?;
            let planar = layout.shape == Shape::Planar;
            if layout.geometry_tag() != grid.identity.geometry.as_deref()
                || planar && !grid.planar && (grid.chunks > 0 || records > 0)
            {
                return Err(Error::invalid(format_args!(
                    "{scope} cannot take the shape {:?} now",
                    layout.shape
                )));
            }
            tx.change_grid(scope, |grid| grid.set_layout(layout))
        })
    }

    /// Makes a scope and the grids that it hosts refuse writes, so that it can be [forked](Self::fork).
    pub fn seal(&mut self, scope: &Scope) -> Result<()> {
        self.set_sealed(scope, true)
    }

    /// Lets a sealed scope be written again.
    ///
    /// # Errors
    /// `Conflict` while it has instances.
    pub fn unseal(&mut self, scope: &Scope) -> Result<()> {
        self.set_sealed(scope, false)
    }

    fn set_sealed(&mut self, scope: &Scope, sealed: bool) -> Result<()> {
        self.attempt(|tx| {
            if scope.host().is_some() {
                return Err(Error::invalid(format_args!(
                    "{scope} is sealed with its host, not alone"
                )));
            }
            if tx.grid(scope)?.sealed == sealed {
                return Ok(());
            }
            tx.refuse_with_instances(scope, "unsealed")?;
            tx.change_grid(scope, |grid| grid.sealed = sealed)
        })
    }

    /// Makes an instance of a sealed scope, in a time that does not depend on its size.
    ///
    /// The instance reads the template's chunks, palette and settings until it writes its own.
    /// Records are not inherited. Each grid that the template hosts is forked as `<key>/<its key>`.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let crypt = store.scope("crypt")?;
    /// store.write(|tx| tx.set_voxel(&crypt, [0, 0, 0], 98).and_then(|()| tx.seal(&crypt)))?;
    /// let instance = store.write(|tx| tx.fork(&crypt, "crypt/7"))?.into_value();
    /// assert_eq!(store.voxel(&instance, [0, 0, 0])?, Some(98.into()));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` unless `template` is a sealed scope that is no instance. `Conflict` if the
    /// key is taken. `FlagNotAllowed` for the flag `instances`.
    pub fn fork(&mut self, template: &Scope, key: &str) -> Result<Scope> {
        self.attempt(|tx| {
            let grid = tx.grid(template)?;
            if grid.identity.template.is_some() || !grid.sealed {
                let fault = if grid.identity.template.is_some() {
                    "is an instance"
                } else {
                    "is not a sealed scope"
                };
                return Err(Error::invalid(format_args!(
                    "{template} {fault}, so it cannot be a template"
                )));
            }
            // The instance reads the template's rows, which this transaction may have changed.
            tx.flush();
            tx.snapshot.cached = false;
            let hosted = tx.snapshot.hosted_grids(template)?;
            let hosted_key = |grid: &Scope| format!("{key}/{}", grid.key());
            hosted.iter().try_for_each(|grid| tx.refuse_taken(&hosted_key(grid)))?;
            let instance = tx.fork_grid(template, key, None)?;
            for grid in &hosted {
                tx.fork_grid(grid, &hosted_key(grid), Some(&instance))?;
            }
            tx.grid_mut(template)?.instances += 1;
            tx.set_flag(Flag::Instances).map(|()| instance)
        })
    }

    fn fork_grid(&mut self, template: &Scope, key: &str, host: Option<&Scope>) -> Result<Scope> {
        let (layout, chunks) = self.grid(template).map(|grid| (grid.layout(), grid.chunks))?;
        let instance = self.add_grid(key, host, Some(template), &layout)?;
        self.inherit_pyramid(template, &instance)?;
        self.grid_mut(&instance)?.chunks = chunks;
        self.inherit_cells(template, &instance)?;
        Ok(instance)
    }

    fn add_grid(
        &mut self,
        key: &str,
        host: Option<&Scope>,
        template: Option<&Scope>,
        layout: &Layout,
    ) -> Result<Scope> {
        check_limit!(MAX_KEY_BYTES, "the scope's key", key.len())?;
        layout.check()?;
        self.refuse_taken(key)?;
        self.forget_drop(key)?;
        let core = self.snapshot.core.clone();
        let number = core
            .next_grid
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |next| next.checked_add(1));
        let number = number.map_err(|_| {
            Error::new(ErrorKind::OverLimit, "the store has used all its grid numbers")
        })?;
        let identity = Identity {
            number,
            key: key.into(),
            host: host.map(Scope::number),
            template: template.map(Scope::number),
            geometry: layout.geometry_tag().map(String::from),
        };
        self.put(Table::Meta, meta::NEXT_GRID.into(), |out| _ = out.number(number + 1));
        self.put(Table::GridIndex, key::grid_by_key(key), |out| write_identity(out, &identity));
        if let Some(host) = host {
            self.put(Table::GridIndex, key::hosted(host.number(), number), |_| {});
        }
        let mut grid = Grid::new(identity.clone());
        grid.set_layout(layout);
        self.put(Table::Grids, key::grid(number), |out| write_grid(out, &grid));
        self.grids.insert(number, Some(grid));
        self.journal.push(&Entry::Scope { key, host: identity.host, event: ScopeEvent::Created });
        let scope = core.scopes.insert(identity, host.cloned(), self.revision(), false);
        self.created.push(scope.clone());
        Ok(scope)
    }

    fn change_grid(&mut self, scope: &Scope, change: impl FnOnce(&mut Grid)) -> Result<()> {
        change(self.grid_mut(scope)?);
        self.journal.push(&Entry::Scope {
            key: scope.key(),
            host: scope.identity().host,
            event: ScopeEvent::Changed,
        });
        Ok(())
    }

    fn refuse_taken(&mut self, key: &str) -> Result<()> {
        self.find_scope(key)?
            .map_or(Ok(()), |taken| Err(Error::conflict(format_args!("{taken} exists already"))))
    }

    pub(super) fn refuse_with_instances(&mut self, scope: &Scope, verb: &str) -> Result<()> {
        match self.grid(scope)?.instances {
            0 => Ok(()),
            count => Err(Error::conflict(format_args!(
                "{scope} cannot be {verb} while it has instances ({count})"
            ))),
        }
    }
}
