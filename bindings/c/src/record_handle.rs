//! A record that the caller holds. A save gives it a new version at once, and by that version the store
//! tells a stale copy from a fresh one. So where the transaction does not commit, the handle goes back.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use chunkvault::Record;

/// Whether a transaction was undone. A handle asks this, since it may be freed before the transaction
/// ends, and so cannot be told.
#[derive(Clone, Default)]
pub(crate) struct Fate(Arc<AtomicBool>);

impl Fate {
    pub fn mark_undone(&self) {
        self.0.store(true, Ordering::Release);
    }

    fn is_undone(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }
}

/// A saved entity or other game object, as a value to read and change. If a transaction saves it and
/// then does not commit, it is again as it was before that save.
#[derive(Clone)]
pub struct CvRecord {
    record: Record,
    /// What it was before its first save in the latest transaction that saved it.
    before: Option<(Box<Record>, Fate)>,
}

impl CvRecord {
    pub(crate) fn new(record: Record) -> Self {
        Self { record, before: None }
    }

    pub(crate) fn take_saved(&mut self, saved: Record, fate: Fate) {
        let unsaved = std::mem::replace(&mut **self, saved);
        if !self.before.as_ref().is_some_and(|(_, earlier)| Arc::ptr_eq(&earlier.0, &fate.0)) {
            self.before = Some((unsaved.into(), fate));
        }
    }
}

impl Deref for CvRecord {
    type Target = Record;

    fn deref(&self) -> &Record {
        match &self.before {
            Some((before, fate)) if fate.is_undone() => before,
            _ => &self.record,
        }
    }
}

impl DerefMut for CvRecord {
    fn deref_mut(&mut self) -> &mut Record {
        if let Some((before, _)) = self.before.take_if(|(_, fate)| fate.is_undone()) {
            self.record = *before;
        }
        &mut self.record
    }
}
