//! Reading ahead of need: views, prefetches and pyramids.

use super::handle::Store;
use crate::areas::prefetch::Prefetch;
use crate::error::Result;
use crate::job::Job;
use crate::keys::{Area, Coord};
use crate::page::Sample;
use crate::runtime::{Channel, Scope};
use crate::views::events::ViewId;
use crate::views::handle::View;
use crate::views::plan::ViewPlan;

impl Store {
    /// Opens a [`View`]. This reads a few rows of its scope, and starts the loading.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let view = store.view(ViewPlan::new(&world, [0, 4, 0], 8).vertical(4))?;
    /// println!("{} chunks are still to be loaded", view.pending());
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `OverLimit` if it could not fit the memory budget even if it were empty. `InvalidInput` for a
    /// channel of another scope. `NotFound` if the scope or a channel is not committed, or was dropped,
    /// and for a ring of a level that the scope's pyramid lacks.
    pub fn view(&self, plan: ViewPlan) -> Result<View> {
        self.parts.views.view(plan)
    }

    /// The [ids](View::id) of the views that have reported a cell and still hold it: who is to hear a
    /// sound there.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let mut view = store.view(ViewPlan::new(&world, [0, 0, 0], 1))?;
    /// view.wait();
    /// while view.poll()?.is_some() {}
    /// assert_eq!(store.views_holding(&world, [1, 0, 0])?, [view.id()]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `NotFound` if the scope was dropped. `InvalidInput` if it belongs to another store.
    pub fn views_holding(&self, scope: &Scope, at: Coord) -> Result<Vec<ViewId>> {
        self.parts.views.holding(scope, at)
    }

    /// Starts to make the chunks of an area resident, and to note which are absent, so that
    /// [`try_chunk`](Self::try_chunk) can answer for them. They stay as long as the memory budget
    /// allows. Absences are noted only if the area's volume fits in half of the cache.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let arrival = store.prefetch(&world, Area::around([100, 4, 100], 2))?;
    /// arrival.wait()?; // or ask `is_done` on later ticks
    /// assert!(matches!(store.try_chunk(&world, [100, 4, 100])?, Residence::Absent));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `Closed`, or that the scope was dropped or is another store's.
    pub fn prefetch(&self, scope: &Scope, area: Area) -> Result<Prefetch> {
        self.parts.prefetches.start(scope, area, 0)
    }

    /// As [`prefetch`](Self::prefetch), and with each chunk its page of a channel.
    pub fn prefetch_channel<T: Sample>(
        &self,
        channel: &Channel<T>,
        area: Area,
    ) -> Result<Prefetch> {
        self.parts.prefetches.start(channel.scope(), area, channel.info().bit())
    }

    /// Gives a scope a pyramid: coarser copies of its types, for drawing distant terrain. From then on
    /// the store keeps it up in the background. With 0 `levels` it removes the pyramid.
    ///
    /// By default a cell is 0 only if all eight beneath it are, and else has the type that is seen
    /// from above. `rule` is the tag of [one of your own](crate::Options::pyramid_rule).
    ///
    /// Commits go on meanwhile. If it is broken off, the store finishes it in the background. Asking
    /// for the pyramid that the scope has already only brings that up to date.
    ///
    /// ```
    /// # let store = chunkvault::Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| tx.set_voxel(&world, [40, 3, 0], 700))?;
    /// store.build_pyramid(&world, 4, None, &chunkvault::Job::new())?;
    /// let distant = store.snapshot()?.pyramid_page(&world, 2, [0, 0, 0])?;
    /// assert_eq!(distant.page.map(|page| page.types().get(40 / 4)), Some(700));
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    ///
    /// # Errors
    /// `OverLimit` past [`MAX_PYRAMID_LEVELS`](crate::limits::MAX_PYRAMID_LEVELS). `NotFound` for a rule
    /// that was not supplied. `Conflict` for a change to the pyramid of a template with instances.
    /// `FlagNotAllowed` for the flag `pyramid`. `Cancelled`, and those of [`write`](Self::write).
    pub fn build_pyramid(
        &self,
        scope: &Scope,
        levels: u8,
        rule: Option<&str>,
        job: &Job,
    ) -> Result<()> {
        self.parts.pyramids.build_pyramid(scope, levels, rule, job)
    }
}
