//! Finding and listing scopes.

use std::fmt::Debug;

use crate::access::listing::{BATCH_ITEMS, Kind};
use crate::access::{Listing, Snapshot};
use crate::error::Result;
use crate::format::grid::{read_grid, read_identity};
use crate::format::{Reader, Span, Table, key};
use crate::model::{Grid, Identity, Layout};
use crate::runtime::Scope;
use crate::storage::Step;

/// What there is to know about a scope or hosted grid.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScopeInfo {
    /// Its handle.
    pub scope: Scope,
    /// Its shape and cell size.
    pub layout: Layout,
    /// For an instance, its template.
    pub template: Option<Scope>,
    /// Whether it refuses writes, and can be forked.
    pub sealed: bool,
    /// Whether the store holds only some of what a remote holds of it.
    pub partial: bool,
    /// Whether a generator fills its empty land, so that a cell which is written only in part is
    /// [ungenerated](crate::Cell::Ungenerated). The first [generated](crate::Transaction::generate_page) page sets it.
    pub has_generator: bool,
    /// The instances that were forked from it.
    pub instances: u64,
    /// Its chunks, inherited ones included.
    pub chunks: u64,
    /// The records of a scope, those in its hosted grids included. 0 for a hosted grid.
    pub records: u64,
}

impl Snapshot {
    /// The scope or hosted grid with this key, if there is one.
    pub fn find_scope(&self, key: &str) -> Result<Option<Scope>> {
        let identity = self.tables.get(Table::GridIndex, &key::grid_by_key(key), read_identity);
        let identity = identity.map_err(|error| error.at_damage(format_args!("scope {key:?}")))?;
        identity.map(|identity| self.handle(identity)).transpose()
    }

    /// All scopes and hosted grids, ordered by key.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let snapshot = store.snapshot()?;
    /// for scope in snapshot.scopes() {
    ///     let scope = scope?;
    ///     println!("{scope} has {} chunks", snapshot.scope_info(&scope)?.chunks);
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    pub fn scopes(&self) -> Listing<Scope> {
        self.listing(Kind::Scopes, |snapshot, batch| {
            let span = Span::prefix(&key::grid_by_key("")).from(batch.from());
            snapshot.tables.scan_past_damage(Table::GridIndex, &span, |key, row| {
                batch.push_row(
                    key,
                    row.and_then(read_identity).and_then(|found| snapshot.handle(found)),
                );
                Ok(batch.step(BATCH_ITEMS))
            })
        })
    }

    /// The grids that a scope hosts, oldest first.
    pub fn hosted_grids(&self, scope: &Scope) -> Result<Vec<Scope>> {
        self.reader(scope)?;
        let (prefix, mut grids) = (key::hosted_by(scope.number()), Vec::new());
        self.tables.scan(Table::GridIndex, &Span::prefix(&prefix), |key, _| {
            let number = Reader::row(Table::GridIndex, &key[prefix.len()..], Reader::be_u32)?;
            grids.push(self.existing_scope(number)?);
            Ok(Step::Next)
        })?;
        Ok(grids)
    }

    /// A scope, and then the grids that it hosts.
    #[cfg(feature = "json")]
    pub(crate) fn with_hosted_grids(&self, scope: &Scope) -> Result<Vec<Scope>> {
        Ok([scope.clone()].into_iter().chain(self.hosted_grids(scope)?).collect())
    }

    /// A scope's layout, template and counts.
    pub fn scope_info(&self, scope: &Scope) -> Result<ScopeInfo> {
        self.reader(scope)?;
        let read = |scope: &Scope| {
            self.grid(scope.number())
                .map_err(|error| error.at_damage(scope))?
                .ok_or_else(|| scope.dropped())
        };
        let grid = read(scope)?;
        Ok(ScopeInfo {
            scope: scope.clone(),
            layout: grid.layout(),
            template: grid
                .identity
                .template
                .map(|number| self.existing_scope(number))
                .transpose()?,
            sealed: scope
                .host()
                .map_or(Ok(grid.sealed), |host| read(host).map(|host| host.sealed))?,
            partial: grid.partial,
            has_generator: grid.has_generator,
            instances: grid.instances,
            chunks: grid.chunks,
            records: grid.records,
        })
    }

    pub(crate) fn grid(&self, number: u32) -> Result<Option<Grid>> {
        self.tables.get(Table::Grids, &key::grid(number), read_grid)
    }

    /// `None` if the grid was dropped.
    pub(crate) fn scope_by_number(&self, number: u32) -> Result<Option<Scope>> {
        self.grid(number)?.map(|grid| self.handle(grid.identity)).transpose()
    }

    fn existing_scope(&self, number: u32) -> Result<Scope> {
        self.scope_by_number(number)?
            .ok_or_else(|| Table::Grids.damage(format_args!("grid {number} is missing")))
    }

    fn handle(&self, identity: Identity) -> Result<Scope> {
        let (core, number) = (&*self.core, identity.number);
        if let Some(scope) = core.scopes.find(number) {
            return Ok(scope);
        }
        if identity.host.is_some_and(|host| host >= number) {
            return Err(Table::Grids.damage(format_args!("grid {number} is older than its host")));
        }
        let host = identity.host.map(|host| self.existing_scope(host)).transpose()?;
        // Damage to the row is for its readers to report. Meanwhile nothing passes for air.
        let has_generator =
            self.grid(number).map_or(true, |grid| grid.is_some_and(|grid| grid.has_generator));
        let scope = core.scopes.insert(identity, host, self.revision(), has_generator);
        // A commit tells the handles that exist, so one that came before this handle is looked for.
        let mut seen = self.revision();
        loop {
            let latest = core.cache.between_commits(|| self.core.snapshot())?;
            if latest.revision() == seen {
                return Ok(scope);
            }
            let Some(grid) = latest.grid(number)? else {
                scope.mark_dropped(self.revision() + 1);
                return Ok(scope);
            };
            if grid.has_generator == scope.has_generator() {
                return Ok(scope);
            }
            scope.note_generator(grid.has_generator);
            seen = latest.revision();
        }
    }
}
