//! Loads a view's cells on the workers, nearest first, a batch at a time so that views take turns.

use std::cmp::Reverse;
use std::sync::Arc;

use parking_lot::MutexGuard;

use super::holding::hold_cell;
use super::plan::squared_distance;
use super::shared::Shared;
use super::sighting::Lookout;
use super::state::{Backlog, State, UNLIMITED};
use crate::background::contain;
use crate::error::{Error, ErrorKind};
use crate::keys::Coord;
use crate::runtime::cache::Pinned;

const BATCH_CELLS: usize = 32;

impl Shared {
    pub fn start_loading(self: &Arc<Self>, state: &mut State) {
        state.is_called_again = state.is_loading;
        if !state.is_loading {
            let shared = self.clone();
            state.is_loading = self.core.workers.spawn(move || shared.take_turn()).is_ok();
        }
    }

    fn take_turn(self: Arc<Self>) {
        let outcome = contain(|| Ok(self.load_batch() | self.load_distant_batch()));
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
            || state.rings.has_wanted()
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
        let mut state = self.state.lock();
        if !state.cells.get_mut(&at).is_some_and(|cell| std::mem::take(&mut cell.is_wanted)) {
            return;
        }
        let lists_records = self.plan.watches_records && state.records.begin_listing(at);
        drop(state);
        let outcome = contain(|| {
            let hold = hold_cell(&self.core, &self.plan, at)?;
            let list = || {
                let snapshot = self.core.snapshot()?;
                Lookout::new(&snapshot, &self.views.versions.near).all_in(&self.plan.scope, at)
            };
            Ok((hold, lists_records.then(list).transpose()?))
        });
        let mut state = self.state.lock();
        state.waiting -= 1;
        let address = (self.plan.scope.number(), at);
        let is_out_of_reach = squared_distance(state.centre, at) > self.views.reach();
        match (outcome, state.cells.get_mut(&at)) {
            (Ok((hold, records)), Some(cell)) if !is_out_of_reach => {
                let old = std::mem::replace(&mut cell.hold, hold);
                state.records.end_listing(address, records);
                state.announce(at);
                drop((state, old));
            }
            (Ok(unwanted), _) => {
                state.records.end_listing(address, None);
                state.want(at);
                drop((state, unwanted));
            }
            (Err(error), _) => {
                state.records.end_listing(address, None);
                self.report(state, error);
            }
        }
    }

    /// Returns whether there is more to do.
    fn load_distant_batch(&self) -> bool {
        let Self { core, plan, views, .. } = self;
        for _ in 0..BATCH_CELLS {
            let has_room = views.room_for_distant() > 0;
            let Some(site) = self.state.lock().rings.begin_reading(has_room) else { return false };
            let outcome = contain(|| {
                let found = core.snapshot()?.pyramid_page(&plan.scope, site.level, site.at)?;
                Ok(found.page.map(|page| views.versions.of_distant_page(&plan.scope, site, page)))
            });
            let mut state = self.state.lock();
            state.rings.end_reading(site, outcome.clone().unwrap_or_default());
            if let Err(error) = outcome {
                self.report(state, error);
            }
        }
        true
    }

    fn report(&self, mut state: MutexGuard<'_, State>, error: Error) {
        // The poll finds out by itself that the store or the scope is gone, and a pyramid may go.
        if !matches!(error.kind(), ErrorKind::Closed | ErrorKind::NotFound)
            && let Some(unheard) = state.keep_fault(error)
        {
            drop(state);
            self.core.engine.incidents().report("a view", unheard);
        }
    }
}
