use std::fmt::{self, Debug};
use std::sync::Arc;

use super::holding::hold_scope;
use super::plan::ViewPlan;
use super::shared::{Shared, Views};
use super::state::{State, Told};
use crate::chunks::cells::has_content;
use crate::error::{Error, ErrorKind, Result};
use crate::keys::{Area, Coord, PACKABLE};
use crate::model::{ChangedParts, Chunk, PUBLIC_GRID};
use crate::runtime::cache::LATEST;
use crate::storage::Holding;

/// The least that a cell takes: that of an absent chunk.
const CELL_BYTES: u128 = 512;

/// The chunks around a player or a camera. It loads them in the background, nearest first, keeps them
/// resident while it lives, and has news of them for the tick. Views that overlap share their chunks.
///
/// Once a chunk has been reported, reading or writing what the [plan](ViewPlan) names of it does not
/// touch the disk.
///
/// ```
/// use chunkvault::{Intent, Store, ViewEvent, ViewPlan};
///
/// let store = Store::in_memory()?;
/// let world = store.scope("")?;
/// let mut view = store.view(ViewPlan::new(&world, [0, 0, 0], 1))?;
/// view.wait(); // a game would go on with its tick
/// let mut meshed = 0;
/// while let Some(event) = view.poll()? {
///     match event {
///         ViewEvent::Ungenerated(at) => {
///             store.write_as(&Intent::generated(), |tx| tx.generate_page(&world, at, &[1; 4096]))?;
///         }
///         ViewEvent::Ready(_) | ViewEvent::Changed(..) => meshed += 1,
///         _ => {}
///     }
/// }
/// assert_eq!(meshed, 27);
/// # Ok::<(), chunkvault::Error>(())
/// ```
pub struct View {
    shared: Arc<Shared>,
    /// The cells that the scope can have.
    range: Area,
    /// As the scope had it when its cells were last judged.
    has_generator: bool,
    _rows: Holding,
}

/// News from a [`View`]. Each gives the latest state, so several changes may come as one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ViewEvent {
    /// A [generated](crate::Cell) cell has come into the view, or one in it has been generated.
    Ready(Chunk),
    /// A chunk that was ready has changed.
    Changed(Chunk, ChangedParts),
    /// The cell has no terrain: [generate](crate::Transaction::generate_page) it. There may be a chunk
    /// all the same, with voxels that reached in, state, light or a LOD. It also comes when a ready
    /// chunk is deleted.
    Ungenerated(Coord),
    /// A [partial](crate::Transaction::set_partial) scope has no chunk here, and does not know whether
    /// the remote has one.
    NotPulled(Coord),
    /// A cell that was reported is no longer held.
    Left(Coord),
    /// The views together do not fit their share of the memory budget, so all keep to one distance from
    /// their centres. This one has every cell within this many chunks, and lacks some beyond.
    Limited(u32),
    /// A view that was limited has all its cells again.
    Unlimited,
}

impl Views {
    pub fn view(self: &Arc<Self>, plan: ViewPlan) -> Result<View> {
        let (snapshot, scope) = (self.core.snapshot()?, &plan.scope);
        snapshot.reader(scope)?;
        let grid = snapshot.grid(scope.number())?.ok_or_else(|| scope.dropped())?;
        for channel in &plan.channels {
            if channel.scope() != scope {
                return Err(Error::invalid(format_args!("{scope} does not have the {channel}")));
            }
            snapshot.admit_channel(channel)?;
        }
        let all = if scope.number() == PUBLIC_GRID { PACKABLE } else { Area::ALL };
        let level = |[x, _, z]: Coord| [x, 0, z];
        let range = if grid.planar { Area::new(level(all.min()), level(all.max())) } else { all };
        let (volume, room) = (plan.volume(range), self.core.cache.room_for_pins());
        if volume * CELL_BYTES > room as u128 {
            let message = format_args!(
                "a view of {volume} chunks does not fit the {room} bytes that views may take of the memory budget"
            );
            return Err(Error::new(ErrorKind::OverLimit, message));
        }
        let (rows, centre, mut state) =
            (hold_scope(&self.core, &plan)?, plan.centre, State::default());
        // With room to spare, the table need never grow as the view moves.
        state.cells.reserve(2 * volume as usize);
        let (backlog, settled) = Default::default();
        let shared = Arc::new(Shared {
            core: self.core.clone(),
            views: self.clone(),
            plan,
            state: state.into(),
            settled,
            backlog,
        });
        self.open.write().push(shared.clone());
        let has_generator = shared.plan.scope.has_generator();
        let mut view = View { shared, range, has_generator, _rows: rows };
        view.move_to(centre);
        Ok(view)
    }
}

impl View {
    /// Moves the centre. That costs as much as the cells that enter and leave, so call it every tick.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let mut view = store.view(ViewPlan::new(&world, [0, 0, 0], 2))?;
    /// let (players_chunk, _) = split_voxel([130, 70, -5])?;
    /// view.move_to(players_chunk);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn move_to(&mut self, centre: Coord) {
        if self.is_inherited() {
            return;
        }
        let (area, mut state) =
            (self.shared.plan.area(centre, self.range), self.shared.state.lock());
        if (state.centre, state.area) != (centre, area) {
            state.move_to(centre, area);
            self.shared.start_loading(&mut state);
        }
    }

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
        let Shared { core, plan, .. } = &*self.shared;
        core.engine.tables()?;
        plan.scope.admit(&core.scopes, LATEST)?;
        let mut state = self.shared.state.lock();
        if std::mem::replace(&mut self.has_generator, plan.scope.has_generator())
            != self.has_generator
        {
            Vec::from_iter(state.cells.keys().copied())
                .into_iter()
                .for_each(|at| state.announce(at));
        }
        if let Some(at) = state.left.pop_front() {
            return Ok(Some(ViewEvent::Left(at)));
        }
        while let Some(at) = state.news.pop_front() {
            if let Some(event) = self.look_at(&mut state, at) {
                return Ok(Some(event));
            }
        }
        if state.told_limit != state.limit {
            state.told_limit = state.limit;
            return Ok(Some(state.limit.map_or(ViewEvent::Unlimited, ViewEvent::Limited)));
        }
        if state.limit.is_some() && !state.is_loading && self.shared.views.have_room_again() {
            self.shared.start_loading(&mut state);
        }
        state.faults.pop_front().map_or(Ok(None), Err)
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

    /// How many of its cells are still to be loaded, for a loading screen. Those that the budget
    /// [keeps out](ViewEvent::Limited) do not count.
    pub fn pending(&self) -> usize {
        if self.is_inherited() {
            return 0;
        }
        let state = self.shared.state.lock();
        state.waiting.saturating_sub(state.withheld)
    }

    /// Waits until all is loaded that can be. It is for tools and for logging in, not for the tick.
    pub fn wait(&self) {
        if !self.is_inherited() {
            self.shared.settled.wait_while(&mut self.shared.state.lock(), |state| state.is_loading);
        }
    }

    /// In a forked child only `poll` has a way to say so, and the rest does nothing.
    fn is_inherited(&self) -> bool {
        self.shared.core.engine.process().is_inherited()
    }
}

impl Drop for View {
    fn drop(&mut self) {
        if self.is_inherited() {
            return;
        }
        let shared = &self.shared;
        shared.views.open.write().retain(|other| !Arc::ptr_eq(other, shared));
        // The loader lets go of the cells, so that the tick need not.
        let mut state = shared.state.lock();
        let centre = state.centre;
        state.move_to(centre, None);
        shared.start_loading(&mut state);
    }
}

impl fmt::Debug for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut view = f.debug_struct("View");
        view.field("scope", &self.shared.plan.scope);
        if !self.is_inherited() {
            let centre = self.shared.state.lock().centre;
            view.field("centre", &centre);
        }
        view.finish_non_exhaustive()
    }
}
