//! Sharing the memory budget: while the views do not fit, all keep to one distance from their centres.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::shared::{Shared, Views};
use super::state::UNLIMITED;
use crate::runtime::cache::Pinned;

/// The views grow again only once this part of their share has come free, or their edges would flicker.
const SLACK: usize = 16;

impl Views {
    pub(super) fn reach(&self) -> u64 {
        self.reach.squared.load(Ordering::Acquire)
    }

    fn view_bytes(&self) -> usize {
        self.core.cache.pinned_bytes() + self.bytes_outside_cache()
    }

    fn open_views(&self) -> Vec<Arc<Shared>> {
        self.open.read().clone()
    }

    /// Takes the farthest cells from all views, until there is room for one at the squared distance
    /// `wanted`, or that is out of reach itself.
    pub(super) fn shrink(&self, wanted: u64) {
        let (reach, views) = (&self.reach, self.open_views());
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

    pub(super) fn have_room_again(&self) -> bool {
        let slack = self.core.cache.room_for_pins() / SLACK;
        self.view_bytes() + slack < self.reach.bytes_when_set.load(Ordering::Relaxed)
    }

    pub(super) fn have_room_for_distant_again(&self) -> bool {
        self.room_for_distant() > self.core.cache.room_for_pins() / SLACK
    }

    /// Lets the views take their next shell of cells, if there is room and all have loaded the last.
    /// Returns whether it did.
    pub(super) fn grow(&self, has_one_closed: bool) -> bool {
        if self.reach() == UNLIMITED {
            return false;
        }
        let (reach, views) = (&self.reach, self.open_views());
        let mut is_growing = reach.is_growing.lock();
        *is_growing |= has_one_closed;
        let next =
            views.iter().map(|view| view.state.lock().nearest_wanted()).min().unwrap_or(UNLIMITED);
        if next <= self.reach() || self.pinned() != Pinned::Less {
            return false;
        }
        *is_growing |= self.have_room_again();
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
