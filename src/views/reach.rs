//! Sharing the memory budget: while the views do not fit, all keep to one distance from their centres.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::state::Shared;
use crate::runtime::Core;
use crate::runtime::cache::Pinned;

pub(super) const UNLIMITED: u64 = u64::MAX;
/// The views grow again only once this part of their share has come free, or their edges would flicker.
const SLACK: usize = 16;

pub(super) struct Reach {
    /// No view holds a cell whose squared distance is more.
    squared: AtomicU64,
    /// What the views took when they had last shrunk.
    bytes_when_set: AtomicUsize,
    /// Whether they are growing, a shell of cells at a time. Whoever changes the reach holds this lock.
    is_growing: Mutex<bool>,
}

impl Default for Reach {
    fn default() -> Self {
        Self { squared: UNLIMITED.into(), bytes_when_set: 0.into(), is_growing: false.into() }
    }
}

impl Core {
    pub(super) fn reach(&self) -> u64 {
        self.views.reach.squared.load(Ordering::Acquire)
    }

    fn view_bytes(&self) -> usize {
        self.cache.pinned_bytes() + self.engine.held_bytes()
    }

    fn open_views(&self) -> Vec<Arc<Shared>> {
        self.views.open.read().clone()
    }

    /// Takes the farthest cells from all views, until there is room for one at the squared distance
    /// `wanted`, or that is out of reach itself.
    pub(super) fn shrink_views(&self, wanted: u64) {
        let (reach, views) = (&self.views.reach, self.open_views());
        let mut is_growing = reach.is_growing.lock();
        while self.pinned() != Pinned::Less && wanted <= self.reach() {
            let farthest =
                views.iter().map(|view| view.state.lock().farthest_held()).fold(wanted, u64::max);
            let squared = farthest.saturating_sub(1).min(self.reach());
            reach.squared.store(squared, Ordering::Release);
            for view in &views {
                let mut state = view.state.lock();
                state.unload_beyond(squared);
                view.start_loading(&mut state);
                let released = std::mem::take(&mut state.released);
                drop((state, released));
            }
            *is_growing = false;
            reach.bytes_when_set.store(self.view_bytes(), Ordering::Relaxed);
            if farthest == 0 {
                break;
            }
        }
    }

    pub(super) fn views_have_room_again(&self) -> bool {
        let slack = self.cache.room_for_pins() / SLACK;
        self.view_bytes() + slack < self.views.reach.bytes_when_set.load(Ordering::Relaxed)
    }

    /// Lets the views take their next shell of cells, if there is room and all have loaded the last.
    /// Returns whether it did.
    pub(super) fn grow_views(&self, has_one_closed: bool) -> bool {
        if self.reach() == UNLIMITED {
            return false;
        }
        let (reach, views) = (&self.views.reach, self.open_views());
        let mut is_growing = reach.is_growing.lock();
        *is_growing |= has_one_closed;
        let next =
            views.iter().map(|view| view.state.lock().nearest_wanted()).min().unwrap_or(UNLIMITED);
        if next <= self.reach() || self.pinned() != Pinned::Less {
            return false;
        }
        *is_growing |= self.views_have_room_again();
        if *is_growing {
            reach.squared.store(next, Ordering::Release);
            for view in &views {
                let mut state = view.state.lock();
                state.withheld = 0;
                view.start_loading(&mut state);
            }
        }
        *is_growing
    }
}
