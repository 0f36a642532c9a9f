//! Starting a transaction, in its turn or beside the real ones.

use std::borrow::Cow;
use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::receipt::Commit;
use super::transaction::Transaction;
use crate::error::{Error, ErrorKind, Result};
use crate::format::meta;
use crate::model::Intent;
use crate::runtime::Core;
use crate::runtime::ledger::Ledger;
use crate::runtime::turns::Turn;
use crate::storage::Mode;

/// Whether a call that destroys something does so, or only reports what it would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Run {
    /// Change nothing. This works on a read-only store too.
    Dry,
    /// Make the change.
    Apply,
}

impl Core {
    pub fn write<T>(
        self: &Arc<Self>,
        intent: &Intent,
        work: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<Commit<T>> {
        let mut tx = self.begin(Cow::Borrowed(intent), Duration::MAX)?;
        let value = work(&mut tx)?;
        tx.commit_with(value)
    }

    pub fn begin<'a>(
        self: &Arc<Self>,
        intent: Cow<'a, Intent>,
        timeout: Duration,
    ) -> Result<Transaction<'a>> {
        self.refuse_inside_transaction()?;
        if self.engine.mode() == Mode::Follow {
            return Err(Error::read_only("the store was opened read-only"));
        }
        let deadline = Instant::now().checked_add(timeout);
        loop {
            let turn = self.turns.take(deadline)?;
            match self.engine.make_room(intent.is_job, Some(Instant::now())) {
                Ok(()) => return Transaction::begin(self.snapshot()?, turn, intent),
                // So that those who may not wait hear why, the wait for the disk is outside the turn.
                Err(error) if error.kind() == ErrorKind::Busy => drop(turn),
                Err(error) => return Err(error),
            }
            self.engine.make_room(intent.is_job, deadline)?;
        }
    }

    /// Runs a transaction beside the real ones, and throws it away.
    pub fn rehearse<T>(
        self: &Arc<Self>,
        intent: &Intent,
        work: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        let snapshot = self.snapshot()?;
        // Another process may have used grid numbers since this one opened the store.
        self.next_grid.fetch_max(
            snapshot.tables.required(meta::NEXT_GRID, meta::read_number)?,
            Ordering::Relaxed,
        );
        let ledger = Turn::beside_the_line(Ledger::read(&snapshot.tables)?);
        work(&mut Transaction::begin(snapshot, ledger, Cow::Borrowed(intent))?)
    }

    /// A transaction or its rehearsal.
    pub fn run<T>(
        self: &Arc<Self>,
        run: Run,
        intent: &Intent,
        work: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
    ) -> Result<T> {
        match run {
            Run::Dry => self.rehearse(intent, work),
            Run::Apply => self.write(intent, work).map(Commit::into_value),
        }
    }

    pub fn refuse_inside_transaction(&self) -> Result<()> {
        self.engine.process().refuse_child()?;
        match self.turns.is_held_here() {
            true => {
                Err(Error::invalid("this cannot be done inside a transaction; use the transaction"))
            }
            false => Ok(()),
        }
    }
}
