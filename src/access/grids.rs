//! A transaction's grids: as it has changed them, else as the ledger has them.

use std::borrow::Cow;

use super::transaction::Transaction;
use crate::error::{Error, Result};
use crate::format::Table;
use crate::model::Grid;
use crate::runtime::Scope;

impl Transaction<'_> {
    /// `None` if the grid was dropped.
    #[inline]
    pub(crate) fn grid_by_number(&mut self, number: u32) -> Result<Option<&Grid>> {
        if let Some(changed) = self.grids.get(&number) {
            return Ok(changed.as_ref());
        }
        if !self.ledger.grids.contains_key(&number) {
            self.ledger.grids.extend(self.snapshot.grid(number)?.map(|grid| (number, grid)));
        }
        Ok(self.ledger.grids.get(&number))
    }

    #[inline]
    pub(crate) fn grid(&mut self, scope: &Scope) -> Result<&Grid> {
        scope.admit(&self.snapshot.core.scopes, self.snapshot.revision())?;
        self.grid_by_number(scope.number())?.ok_or_else(|| scope.dropped())
    }

    pub(crate) fn grid_mut(&mut self, scope: &Scope) -> Result<&mut Grid> {
        self.grid_mut_by_number(scope.number())
    }

    pub(crate) fn grid_mut_by_number(&mut self, number: u32) -> Result<&mut Grid> {
        if !self.grids.contains_key(&number) {
            let grid = self.grid_by_number(number)?.cloned();
            self.grids.insert(number, grid);
        }
        self.stale_grids.insert(number);
        let grid = self.grids.get_mut(&number).and_then(Option::as_mut);
        grid.ok_or_else(|| Table::Grids.damage(format_args!("grid {number} is missing")))
    }

    /// The grid, if it takes writes.
    pub(crate) fn writable(&mut self, scope: &Scope) -> Result<&Grid> {
        let is_host_sealed = scope.host().is_some() && self.grid(scope.root())?.sealed;
        match self.grid(scope)? {
            grid if !grid.sealed && !is_host_sealed => Ok(grid),
            _ => Err(Error::read_only(format_args!(
                "{} is sealed; fork it, or unseal it",
                scope.root()
            ))),
        }
    }

    /// As [`grid_by_number`](Self::grid_by_number), for a read, which leaves the ledger as it is.
    pub(crate) fn peek_grid_by_number(&self, number: u32) -> Result<Option<Cow<'_, Grid>>> {
        match (self.grids.get(&number), self.ledger.grids.get(&number)) {
            (Some(changed), _) => Ok(changed.as_ref().map(Cow::Borrowed)),
            (None, Some(known)) => Ok(Some(Cow::Borrowed(known))),
            (None, None) => Ok(self.snapshot.grid(number)?.map(Cow::Owned)),
        }
    }

    pub(crate) fn peek_grid(&self, scope: &Scope) -> Result<Cow<'_, Grid>> {
        scope.admit(&self.snapshot.core.scopes, self.snapshot.revision())?;
        self.peek_grid_by_number(scope.number())?.ok_or_else(|| scope.dropped())
    }
}
