//! Tells the open views what commits have done.

use std::sync::Arc;

use parking_lot::RwLock;

use super::shared::{Reach, Views};
use crate::commit::changes::{Address, Changes, News};
use crate::model::ChangedParts;
use crate::runtime::Core;
use crate::runtime::cache::Pinned;
use crate::runtime::core::Listener;

impl Listener for Views {
    fn committed(self: Arc<Self>, changes: &Changes) {
        if !self.open.read().is_empty() {
            self.tell(&Vec::from_iter(changes.news()));
        }
    }
}

impl Views {
    pub fn new(core: &Arc<Core>) -> Arc<Self> {
        core.listen(Self { core: core.clone(), open: RwLock::default(), reach: Reach::default() })
    }

    pub fn tell(&self, news: &[(Address, News)]) {
        let views = self.open.read();
        if views.is_empty() || news.is_empty() {
            return;
        }
        let must_shed = self.pinned() == Pinned::TooMuch;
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
    pub fn tell_all_but(&self, is_sound: impl Fn(&Address) -> bool) {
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
        self.tell(&news);
    }
}
