//! Loads a view's cells on the workers, nearest first, a batch at a time so that views take turns.

use std::cmp::Reverse;
use std::sync::Arc;

use super::holding::hold_cell;
use super::shared::Shared;
use super::state::{Backlog, State, UNLIMITED, squared_distance};
use crate::background::contain;
use crate::error::ErrorKind;
use crate::keys::Coord;
use crate::runtime::cache::Pinned;

const BATCH_CELLS: usize = 32;
const MAX_WAITING_FAULTS: usize = 256;

impl Shared {
    pub fn start_loading(self: &Arc<Self>, state: &mut State) {
        state.is_called_again = state.is_loading;
        if !state.is_loading {
            let shared = self.clone();
            state.is_loading = self.core.workers.spawn(move || shared.take_turn()).is_ok();
        }
    }

    fn take_turn(self: Arc<Self>) {
        let outcome = contain(|| Ok(self.load_batch()));
        let mut state = self.state.lock();
        state.is_loading = false;
        let has_more = outcome.unwrap_or_else(|panic| {
            state.faults.push_back(panic);
            false
        });
        if has_more
            || state.is_called_again
            || !state.wanted.is_empty()
            || !state.released.is_empty()
        {
            self.start_loading(&mut state);
        }
        if !state.is_loading {
            self.settled.notify_all();
        }
    }

    /// Returns whether there is more to do. The view's lock is held only for moments.
    fn load_batch(&self) -> bool {
        let mut backlog = self.backlog.lock();
        self.update(&mut backlog);
        let (centre, area) = backlog.sorted_for;
        for _ in 0..BATCH_CELLS {
            let next = backlog.cells.last().map(|&at| squared_distance(centre, at));
            let within_reach = next.filter(|&next| next <= self.views.reach());
            match (self.views.pinned(), within_reach) {
                // A view has its centre whatever that takes.
                (_, Some(0)) | (Pinned::Less, Some(_)) => {
                    backlog.cells.pop().into_iter().for_each(|at| self.load(at))
                }
                (_, Some(wanted)) => self.views.shrink(wanted),
                // Writes have made the chunks of the views outgrow their share.
                (Pinned::TooMuch, None) if self.views.reach() > 0 => self.views.shrink(0),
                (_, None) => {
                    self.settle(next, backlog.cells.len());
                    return self.views.grow(area.is_none()) && area.is_some();
                }
            }
        }
        true
    }

    /// Takes in what the view has come to want, and lets go of what it no longer does.
    fn update(&self, backlog: &mut Backlog) {
        let mut state = self.state.lock();
        let (place @ (centre, area), reach) = ((state.centre, state.area), self.views.reach());
        let has_moved = std::mem::replace(&mut backlog.sorted_for, place) != place;
        if has_moved && reach != UNLIMITED {
            state.unload_beyond(reach);
        }
        let (wanted, released) =
            (std::mem::take(&mut state.wanted), std::mem::take(&mut state.released));
        (state.is_called_again, state.next_distance) = (false, Some(0));
        drop((state, released));
        if has_moved || !wanted.is_empty() {
            backlog.cells.extend(wanted);
            backlog.cells.retain(|&at| area.is_some_and(|area| area.contains(at)));
            backlog.cells.sort_by_key(|&at| Reverse((squared_distance(centre, at), at)));
            backlog.cells.dedup();
        }
    }

    /// Notes that all within reach is loaded.
    fn settle(&self, next: Option<u64>, withheld: usize) {
        let mut state = self.state.lock();
        state.next_distance = next;
        if !state.is_called_again {
            let radius =
                next.map(|next| next.saturating_sub(1).isqrt().try_into().unwrap_or(u32::MAX));
            (state.limit, state.withheld) = (radius, withheld);
        }
    }

    fn load(&self, at: Coord) {
        let is_wanted = self
            .state
            .lock()
            .cells
            .get_mut(&at)
            .is_some_and(|cell| std::mem::take(&mut cell.is_wanted));
        if !is_wanted {
            return;
        }
        let outcome = contain(|| hold_cell(&self.core, &self.plan, at));
        let mut state = self.state.lock();
        state.waiting -= 1;
        let has_room = state.faults.len() < MAX_WAITING_FAULTS;
        let is_out_of_reach = squared_distance(state.centre, at) > self.views.reach();
        match (outcome, state.cells.get_mut(&at)) {
            (Ok(hold), Some(_)) if is_out_of_reach => {
                state.want(at);
                drop((state, hold));
            }
            (Ok(hold), Some(cell)) => {
                let old = std::mem::replace(&mut cell.hold, hold);
                state.announce(at);
                drop((state, old));
            }
            // The poll finds these out by itself.
            (Err(error), _) if matches!(error.kind(), ErrorKind::Closed | ErrorKind::NotFound) => {}
            (Err(error), Some(_)) if has_room => state.faults.push_back(error),
            (Err(error), _) => {
                drop(state);
                self.core.engine.incidents().report("a view", error);
            }
            (unwanted, None) => drop((state, unwanted)),
        }
    }
}
