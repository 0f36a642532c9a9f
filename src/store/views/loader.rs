//! Loads a view's cells on the workers, nearest first, a batch at a time so that views take turns.

use std::cmp::Reverse;
use std::sync::Arc;

use super::holding::hold_cell;
use super::state::{Room, Shared, State, squared_distance};
use crate::background::contain;
use crate::error::ErrorKind;
use crate::keys::Coord;
use crate::store::runtime::cache::Pinned;

const BATCH_CELLS: usize = 32;
const MAX_WAITING_FAULTS: usize = 256;

impl Shared {
    pub fn start_loading(self: &Arc<Self>, state: &mut State) {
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
        if has_more || !state.wanted.is_empty() || !state.released.is_empty() {
            self.start_loading(&mut state);
        }
        if !state.is_loading {
            self.settled.notify_all();
        }
    }

    /// Returns whether there is more to do. The view's lock is held only for moments.
    fn load_batch(&self) -> bool {
        let mut backlog = self.backlog.lock();
        let mut state = self.state.lock();
        let (wanted, released, centre, area) = (
            std::mem::take(&mut state.wanted),
            std::mem::take(&mut state.released),
            state.centre,
            state.area,
        );
        drop((state, released));
        if !wanted.is_empty() {
            backlog.extend(wanted);
            backlog.retain(|&at| area.is_some_and(|area| area.contains(at)));
            backlog.sort_by_key(|&at| Reverse((squared_distance(centre, at), at)));
            backlog.dedup();
        }
        for _ in 0..BATCH_CELLS {
            match self.core.pinned() {
                Pinned::TooMuch => return self.shed(),
                Pinned::Full if self.state.lock().waiting > 0 => return self.note_lack_of_room(),
                Pinned::Full | Pinned::Less => {}
            }
            let Some(at) = backlog.pop() else {
                self.state.lock().room = Room::Enough;
                return false;
            };
            self.load(at);
        }
        true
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
        match (outcome, state.cells.get_mut(&at)) {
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

    fn note_lack_of_room(&self) -> bool {
        let mut state = self.state.lock();
        if state.room == Room::Enough {
            state.room = Room::Lacking { is_reported: false };
        }
        false
    }

    /// Writes have made the chunks of the views outgrow their share, so the farthest must go.
    fn shed(&self) -> bool {
        let state = self.state.lock();
        let (mut held, centre) = (
            Vec::from_iter(
                state.cells.iter().filter(|(_, cell)| cell.hold.is_some()).map(|(&at, _)| at),
            ),
            state.centre,
        );
        drop(state);
        held.sort_unstable_by_key(|&at| squared_distance(centre, at));
        while self.core.pinned() == Pinned::TooMuch
            && let Some(at) = held.pop()
        {
            let mut state = self.state.lock();
            state.unload(at);
            state.want(at);
            let released = std::mem::take(&mut state.released);
            drop((state, released));
        }
        self.note_lack_of_room()
    }
}
