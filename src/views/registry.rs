//! Tells the open views what commits have done.

use std::sync::Arc;

use parking_lot::RwLock;

use super::reach::Reach;
use super::state::Shared;
use crate::model::ChangedParts;
use crate::runtime::Core;
use crate::runtime::cache::{Address, Pinned};

#[derive(Default)]
pub(crate) struct Views {
    pub(super) open: RwLock<Vec<Arc<Shared>>>,
    pub(super) reach: Reach,
}

/// What a commit did in one cell.
#[derive(Clone, Copy)]
pub(crate) enum News {
    Chunk(ChangedParts),
    /// A record came or went.
    Records,
    /// It was marked as in sync with a remote.
    Remote,
}

impl Views {
    #[cfg(any(feature = "anvil", feature = "luanti"))]
    pub fn is_empty(&self) -> bool {
        self.open.read().is_empty()
    }

    pub fn tell(&self, core: &Core, news: &[(Address, News)]) {
        let views = self.open.read();
        if views.is_empty() || news.is_empty() {
            return;
        }
        let must_shed = core.pinned() == Pinned::TooMuch;
        for view in views.iter() {
            let mut state = view.state.lock();
            let (grid, Some(area)) = (view.plan.scope.number(), state.area) else { continue };
            for &((_, at), news) in
                news.iter().filter(|((of, at), _)| *of == grid && area.contains(*at))
            {
                match (news, state.cells.get_mut(&at)) {
                    (News::Chunk(changed), Some(cell)) => {
                        cell.changed.add(changed);
                        state.announce(at);
                    }
                    (News::Records, _) if !view.plan.records => {}
                    _ => state.want(at),
                }
            }
            if must_shed || !state.wanted.is_empty() {
                view.start_loading(&mut state);
            }
        }
    }

    /// For changes that no journal names: any cell that is not `sound` may have changed.
    pub fn tell_all_but(&self, core: &Core, is_sound: impl Fn(&Address) -> bool) {
        let mut news = Vec::new();
        for view in self.open.read().iter() {
            let addresses = Vec::from_iter(
                view.state.lock().cells.keys().map(|&at| (view.plan.scope.number(), at)),
            );
            news.extend(
                addresses
                    .into_iter()
                    .filter(|address| !is_sound(address))
                    .map(|address| (address, News::Chunk(ChangedParts::ANY))),
            );
        }
        self.tell(core, &news);
    }
}

impl Core {
    /// How the chunks and rows that views hold stand to their share of the budget.
    pub(crate) fn pinned(&self) -> Pinned {
        self.cache.pinned(self.engine.held_bytes())
    }
}
