use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::events::{ViewEvent, ViewId};
use super::holding::hold_scope;
use super::plan::ViewPlan;
use super::shared::{Shared, Views};
use crate::deltas::sender::Sender;
use crate::error::{Error, ErrorKind, Result};
use crate::keys::{Area, Coord, PACKABLE};
use crate::model::PUBLIC_GRID;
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
    pub(super) shared: Arc<Shared>,
    pub(super) plan: ViewPlan,
    /// The cells that the scope can have.
    pub(super) range: Area,
    /// As the scope had it when its cells were last judged.
    pub(super) has_generator: bool,
    /// Set from the first plan that has deltas.
    pub(super) sender: Option<Sender>,
    /// What has left with an earlier plan, and is still to be told.
    pub(super) farewells: VecDeque<ViewEvent>,
    _rows: Holding,
}

impl Views {
    pub fn view(self: &Arc<Self>, plan: ViewPlan) -> Result<View> {
        let (range, rows) = (self.admit(&plan)?, hold_scope(&self.core, &plan)?);
        let id = ViewId(self.opened.fetch_add(1, Ordering::Relaxed) + 1);
        let mut view = View {
            shared: self.enter(&plan, id),
            range,
            has_generator: plan.scope.has_generator(),
            sender: plan.deltas.is_some().then(Sender::new),
            farewells: VecDeque::new(),
            plan,
            _rows: rows,
        };
        // With room to spare, the table need never grow as the view moves.
        view.shared.state.lock().cells.reserve(2 * view.plan.volume(range) as usize);
        view.place_at(view.plan.centre);
        Ok(view)
    }

    /// Checks a plan, and returns the cells that its scope can have.
    fn admit(&self, plan: &ViewPlan) -> Result<Area> {
        let (snapshot, scope) = (self.core.snapshot()?, &plan.scope);
        snapshot.reader(scope)?;
        let grid = snapshot.grid(scope.number())?.ok_or_else(|| scope.dropped())?;
        for channel in &plan.channels {
            if channel.scope() != scope {
                return Err(Error::invalid(format_args!("{scope} does not have the {channel}")));
            }
            snapshot.admit_channel(channel)?;
        }
        for &level in plan.rings.keys() {
            snapshot.admit_pyramid_level(scope, level)?;
        }
        let all = if scope.number() == PUBLIC_GRID { PACKABLE } else { Area::ALL };
        let level = |[x, _, z]: Coord| [x, 0, z];
        let range = if grid.planar { Area::new(level(all.min()), level(all.max())) } else { all };
        let (volume, room) = (plan.whole_volume(range), self.core.cache.room_for_pins());
        if volume * CELL_BYTES > room as u128 {
            let message = format_args!(
                "a view of {volume} chunks does not fit the {room} bytes that views may take of the memory budget"
            );
            return Err(Error::new(ErrorKind::OverLimit, message));
        }
        Ok(range)
    }

    /// From here on commits tell it of themselves. It has no cells yet.
    fn enter(self: &Arc<Self>, plan: &ViewPlan, id: ViewId) -> Arc<Shared> {
        let (core, views, plan) = (self.core.clone(), self.clone(), plan.clone());
        let (state, settled, backlog) = Default::default();
        let shared = Arc::new(Shared { core, views, id, plan, state, settled, backlog });
        self.open.write().push(shared.clone());
        shared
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
        if !self.is_inherited() && self.shared.state.lock().centre != centre {
            self.place_at(centre);
        }
    }

    fn place_at(&mut self, centre: Coord) {
        let (area, rings) =
            (self.plan.area(centre, self.range), self.plan.rings(centre, self.range));
        let mut state = self.shared.state.lock();
        state.move_to(centre, area);
        state.rings.move_to(centre, rings);
        self.shared.start_loading(&mut state);
    }

    /// The loader lets go of the cells, so that the tick need not.
    fn leave_all(&self) {
        let shared = &self.shared;
        shared.views.open.write().retain(|other| !Arc::ptr_eq(other, shared));
        let mut state = shared.state.lock();
        let centre = state.centre;
        state.move_to(centre, None);
        state.rings.move_to(centre, Vec::new());
        shared.start_loading(&mut state);
    }

    /// Gives the view another plan: another radius, or another scope when its player goes through a portal.
    ///
    /// If the plan differs only in its centre, its radii or its rings, just the cells that enter and
    /// leave are news. Otherwise all leave, and the new plan's come. Either way the view keeps its
    /// [id](Self::id), and its client is not sent what it has already.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let mut view = store.view(ViewPlan::new(&world, [0, 4, 0], 8))?;
    /// view.set_plan(ViewPlan::new(&store.scope("nether")?, [0, 2, 0], 4))?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Store::view`](crate::Store::view). The view is then as it was.
    pub fn set_plan(&mut self, plan: ViewPlan) -> Result<()> {
        let views = self.shared.views.clone();
        let range = views.admit(&plan)?;
        if !plan.holds_the_same_as(&self.plan) {
            let (rows, shared) = (hold_scope(&views.core, &plan)?, views.enter(&plan, self.id()));
            self.leave_all();
            self.keep_farewells();
            shared.state.lock().told_limit = self.shared.state.lock().told_limit;
            (self.shared, self._rows) = (shared, rows);
            self.has_generator = plan.scope.has_generator();
            if plan.deltas.is_some() {
                self.sender.get_or_insert_with(Sender::new);
            }
        }
        let centre = plan.centre;
        (self.plan, self.range) = (plan, range);
        self.place_at(centre);
        Ok(())
    }

    /// Takes over the news of a view that has just left all its cells.
    fn keep_farewells(&mut self) {
        let mut state = self.shared.state.lock();
        self.farewells.extend(std::iter::from_fn(|| state.records.next_event()));
        self.farewells.extend(state.left.drain(..).map(ViewEvent::Left));
        self.farewells.extend(std::iter::from_fn(|| state.rings.next_news()).map(ViewEvent::from));
        self.sender.iter_mut().for_each(Sender::hide_all);
    }

    /// Tells the view what its client has, by the bytes of
    /// [`ClientWorld::holdings`](crate::streaming::ClientWorld::holdings). Its deltas start again from
    /// there, and bring only what differs. Call it when a client connects, and whenever it has refused
    /// a delta. The bytes may be anything that a client sends.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// # let first_message = streaming::ClientWorld::new().holdings();
    /// let mut view = store.view(ViewPlan::new(&world, [0, 4, 0], 8).deltas(WireParts::new()))?;
    /// view.client_has(&first_message)?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` if the bytes are cut short or damaged, or if the plan has no
    /// [deltas](ViewPlan::deltas). `TooNew` if a later release made them. `OverLimit` past
    /// [`MAX_CLIENT_CHUNKS`](crate::limits::MAX_CLIENT_CHUNKS). The view is then as it was.
    pub fn client_has(&mut self, holdings: &[u8]) -> Result<()> {
        self.shared.core.engine.process().refuse_child()?;
        let sender = self.sender.as_mut().filter(|_| self.plan.deltas.is_some());
        sender
            .ok_or_else(|| Error::invalid("the view's plan has no deltas"))?
            .take_holdings(holdings)
    }

    /// Its name in [`Store::views_holding`](crate::Store::views_holding).
    pub fn id(&self) -> ViewId {
        self.shared.id
    }

    /// How many of its cells and distant pages are still to be loaded, for a loading screen. Those that the budget
    /// [keeps out](ViewEvent::Limited) do not count.
    pub fn pending(&self) -> usize {
        if self.is_inherited() {
            return 0;
        }
        let state = self.shared.state.lock();
        state.waiting.saturating_sub(state.withheld) + state.rings.pending()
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
        if !self.is_inherited() {
            self.leave_all();
        }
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
