//! Tells the open views what commits have done.

use std::sync::Arc;

use super::events::ViewId;
use super::shared::{Shared, Views};
use super::state::Told;
use crate::access::Snapshot;
use crate::commit::changes::{Address, Changes, News};
use crate::error::Result;
use crate::keys::Coord;
use crate::model::{ChangedParts, Site};
use crate::runtime::cache::{LATEST, Pinned};
use crate::runtime::core::Listener;
use crate::runtime::{Core, Scope};

impl Listener for Views {
    fn committed(self: Arc<Self>, changes: &Changes) {
        if !self.open.read().is_empty() {
            self.tell(&Vec::from_iter(changes.news()));
            self.tell_records_of(changes);
        }
    }
}

impl Views {
    pub fn new(core: &Arc<Core>) -> Arc<Self> {
        let (open, reach, versions, opened) = Default::default();
        core.listen(Self { core: core.clone(), open, reach, versions, opened })
    }

    /// The views that have reported a cell, and have not let go of it.
    pub fn holding(&self, scope: &Scope, at: Coord) -> Result<Vec<ViewId>> {
        scope.admit(&self.core.scopes, LATEST)?;
        let holds = |view: &&Arc<Shared>| {
            view.plan.scope == *scope
                && view.state.lock().cells.get(&at).is_some_and(|cell| cell.told != Told::Nothing)
        };
        Ok(self.open.read().iter().filter(holds).map(|view| view.id).collect())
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
            // An instance shows its template's distant pages.
            let has_pyramid_of = |of| of == grid || Some(of) == view.plan.scope.identity().template;
            for &((of, at), news) in news {
                match news {
                    News::Distant(level) if has_pyramid_of(of) => {
                        state.rings.want(Site { level, at })
                    }
                    News::Pyramid if has_pyramid_of(of) => state.rings.want_all(),
                    News::Known if of == grid || of == view.plan.scope.root().number() => {
                        state.want_all_but_the_ready();
                    }
                    _ if of != grid || !area.contains(at) => {}
                    News::Chunk(changed) => {
                        state.cells.entry(at).and_modify(|cell| cell.changed.add(changed));
                        state.announce(at);
                    }
                    News::Records if !view.plan.records => {}
                    _ => state.want(at),
                }
            }
            if must_shed || !state.wanted.is_empty() || state.rings.has_wanted() {
                view.start_loading(&mut state);
            }
        }
    }

    /// For a store that follows another process, since no journal says which cells a scope knows.
    pub fn tell_known(&self, before: &Snapshot, now: &Snapshot) {
        let mut grids = Vec::new();
        for view in self.open.read().iter() {
            grids.extend([&view.plan.scope, view.plan.scope.root()].map(Scope::number));
        }
        grids.sort_unstable();
        grids.dedup();
        grids.retain(|&number| match (before.grid(number), now.grid(number)) {
            (Ok(Some(before)), Ok(Some(now))) => !now.knows_as_much_as(&before),
            _ => false,
        });
        self.tell(&Vec::from_iter(grids.into_iter().map(|grid| ((grid, [0; 3]), News::Known))));
    }

    /// For changes that no journal names: any cell that is not `sound` may have changed.
    pub fn tell_all_but(&self, is_sound: impl Fn(&Address) -> bool) {
        let mut news = Vec::new();
        for view in self.open.read().iter() {
            let addresses = Vec::from_iter(
                view.state.lock().cells.keys().map(|&at| (view.plan.scope.number(), at)),
            );
            news.push(((view.plan.scope.number(), [0; 3]), News::Pyramid));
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
