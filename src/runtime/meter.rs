//! Counts memory that belongs to the budget, but lies outside the cache.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Clone, Default)]
pub(crate) struct Meter(Arc<AtomicUsize>);

/// Its bytes count until it is dropped.
pub(crate) struct Charge(Meter, usize);

impl Meter {
    pub fn bytes(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    pub fn charge(&self, bytes: usize) -> Charge {
        self.0.fetch_add(bytes, Ordering::Relaxed);
        Charge(self.clone(), bytes)
    }
}

impl Charge {
    pub fn meter(&self) -> &Meter {
        &self.0
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.0.0.fetch_sub(self.1, Ordering::Relaxed);
    }
}
