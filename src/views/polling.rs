//! Turning what a view has noted into events, one for each poll.

use super::events::ViewEvent;
use super::handle::View;
use super::rings::RingNews;
use super::shared::Shared;
use super::state::{State, Told};
use crate::chunks::cells::has_content;
use crate::deltas::sender::{Sender, Supply};
use crate::error::Result;
use crate::keys::Coord;
use crate::model::{ChangedParts, Chunk, Site};
use crate::runtime::cache::LATEST;

enum Polled {
    Event(ViewEvent),
    Ring(RingNews),
    /// With whether all is loaded.
    Nothing(bool),
}

impl View {
    /// The next piece of news, if there is any. It never touches the disk, and with no news it
    /// allocates nothing.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// # let mut view = store.view(ViewPlan::new(&world, [0, 0, 0], 2))?;
    /// // A cap keeps a tick short when much arrives at once. The rest waits.
    /// for _ in 0..200 {
    ///     let Some(event) = view.poll()? else { break };
    ///     println!("{event:?}");
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `Damaged` or `Io` once for each chunk that cannot be read. After those the view goes on; after
    /// `Closed`, or `NotFound` for a scope that was dropped, it does not.
    pub fn poll(&mut self) -> Result<Option<ViewEvent>> {
        self.shared.core.engine.process().refuse_child()?;
        if let Some(event) = self.farewells.pop_front() {
            return Ok(Some(event));
        }
        if let Some(delta) = self.sender.as_mut().and_then(Sender::next_due) {
            return Ok(Some(ViewEvent::Delta(delta?)));
        }
        let polled = self.next_news()?;
        self.tell_sender(&polled);
        Ok(match polled {
            Polled::Event(event) => Some(event),
            Polled::Ring(news) => Some(news.into()),
            Polled::Nothing(_) => {
                self.sender.as_mut().and_then(Sender::next_due).transpose()?.map(ViewEvent::Delta)
            }
        })
    }

    fn next_news(&mut self) -> Result<Polled> {
        let Shared { core, plan, views, .. } = &*self.shared;
        core.engine.tables()?;
        plan.scope.admit(&core.scopes, LATEST)?;
        let mut state = self.shared.state.lock();
        let has_generator = plan.scope.has_generator();
        if std::mem::replace(&mut self.has_generator, has_generator) != has_generator {
            Vec::from_iter(state.cells.keys().copied())
                .into_iter()
                .for_each(|at| state.announce(at));
        }
        if let Some(at) = state.left.pop_front() {
            return Ok(Polled::Event(ViewEvent::Left(at)));
        }
        while let Some(at) = state.news.pop_front() {
            if let Some(event) = self.look_at(&mut state, at) {
                return Ok(Polled::Event(event));
            }
        }
        if let Some(event) = state.records.next_event() {
            return Ok(Polled::Event(event));
        }
        if let Some(news) = state.rings.next_news() {
            return Ok(Polled::Ring(news));
        }
        if state.told_limit != state.limit {
            state.told_limit = state.limit;
            return Ok(Polled::Event(state.limit.map_or(ViewEvent::Unlimited, ViewEvent::Limited)));
        }
        if state.limit.is_some() && !state.is_loading && views.have_room_again() {
            self.shared.start_loading(&mut state);
        }
        if state.rings.is_limited() && views.have_room_for_distant_again() {
            let centre = state.centre;
            state.rings.want_withheld(centre);
            self.shared.start_loading(&mut state);
        }
        state.faults.pop_front().map_or(Ok(Polled::Nothing(!state.is_loading)), Err)
    }

    fn look_at(&self, state: &mut State, at: Coord) -> Option<ViewEvent> {
        let Shared { core, plan, .. } = &*self.shared;
        let cell = state.cells.get_mut(&at).filter(|cell| cell.has_news)?;
        cell.has_news = false;
        let (hold, grid) = (cell.hold.as_ref()?, plan.scope.number());
        let is_whole = |chunk: &Chunk| chunk.0.unloaded(plan.channel_set()) == 0;
        let resident =
            core.cache.peek((grid, at), LATEST).filter(|chunk| chunk.as_ref().is_none_or(is_whole));
        let was_deleted = hold.is_own && matches!(resident, Some(None));
        // A large commit, or one of another process, takes what it changed out of the cache.
        let Some(chunk) = resident.filter(|_| !was_deleted) else {
            state.want(at);
            self.shared.start_loading(state);
            return None;
        };
        let is_unknown = hold.is_unknown && !has_content(chunk.as_ref());
        let changed = std::mem::take(&mut cell.changed);
        let chunk = chunk.filter(|chunk| chunk.0.is_generated(self.has_generator));
        let (told, event) = match chunk {
            Some(chunk) if cell.told == Told::Ready => {
                return (changed != ChangedParts::default())
                    .then_some(ViewEvent::Changed(chunk, changed));
            }
            Some(chunk) => (Told::Ready, ViewEvent::Ready(chunk)),
            None if is_unknown => (Told::NotPulled, ViewEvent::NotPulled(at)),
            None => (Told::Ungenerated, ViewEvent::Ungenerated(at)),
        };
        (std::mem::replace(&mut cell.told, told) != told).then_some(event)
    }

    /// The view's lock is free, so no commit waits while a delta is made.
    fn tell_sender(&mut self, polled: &Polled) {
        let (Some(sender), Some(parts)) = (&mut self.sender, &self.plan.deltas) else { return };
        let Shared { core, views, plan, .. } = &*self.shared;
        let supply = Supply { core, versions: &views.versions, scope: &plan.scope, parts };
        match polled {
            Polled::Event(ViewEvent::Ready(chunk)) => sender.show_chunk(supply, chunk),
            Polled::Event(ViewEvent::Changed(chunk, changed))
                if changed.overlaps(parts.as_changed()) =>
            {
                sender.show_chunk(supply, chunk)
            }
            Polled::Event(ViewEvent::Ungenerated(at) | ViewEvent::NotPulled(at)) => {
                sender.remove(Site::of_chunk(*at))
            }
            Polled::Event(ViewEvent::Left(at)) => sender.hide(Site::of_chunk(*at)),
            Polled::Ring(RingNews::Page(version)) => sender.show(version.clone()),
            Polled::Ring(RingNews::Left(site)) => sender.hide(*site),
            Polled::Ring(RingNews::Emptied(site)) => sender.remove(*site),
            // Until all is loaded, the view may yet want what the client has kept.
            Polled::Nothing(true) => sender.trim(self.plan.whole_volume(self.range) as usize),
            _ => {}
        }
    }
}
