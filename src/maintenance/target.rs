//! Where a transfer writes.

use crate::access::{Run, Snapshot, Transaction};
use crate::error::Result;
use crate::model::Intent;
use crate::store::Store;

pub(crate) enum Target<'a, 't> {
    /// Each step is a transaction of its own, so that the game's get through.
    Steps { store: &'a Store, intent: &'a Intent, run: Run },
    /// All steps take effect together.
    Within(&'a mut Transaction<'t>),
}

impl<'t> Target<'_, 't> {
    #[cfg(feature = "object-storage")]
    pub fn reborrow(&mut self) -> Target<'_, 't> {
        match self {
            &mut Self::Steps { store, intent, run } => Target::Steps { store, intent, run },
            Self::Within(tx) => Target::Within(tx),
        }
    }

    pub fn is_dry(&self) -> bool {
        matches!(self, Self::Steps { run: Run::Dry, .. })
    }

    pub fn snapshot(&mut self) -> Result<Snapshot> {
        match self {
            Self::Steps { store, .. } => store.snapshot(),
            Self::Within(tx) => Ok(tx.snapshot()),
        }
    }

    /// Returns the revision, if that made a commit.
    pub fn step(
        &mut self,
        work: impl FnOnce(&mut Transaction<'_>) -> Result<()>,
    ) -> Result<Option<u64>> {
        match self {
            Self::Steps { store, intent, run: Run::Dry } => {
                store.core.rehearse(intent, work).map(|()| None)
            }
            Self::Steps { store, intent, .. } => store
                .write_as(intent, work)
                .map(|commit| commit.changed().then(|| commit.revision())),
            Self::Within(tx) => work(tx).map(|()| None),
        }
    }

    /// A step that no undo is to meet.
    pub fn unrecorded_step(
        &mut self,
        work: impl FnOnce(&mut Transaction<'_>) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Steps { store, intent, run } => {
                store.core.run(*run, &intent.clone().recorded(false), work)
            }
            Self::Within(tx) => work(tx),
        }
    }
}
