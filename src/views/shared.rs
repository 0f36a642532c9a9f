//! What the open views, their loaders and the commits share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use parking_lot::{Mutex, RwLock};

use super::events::ViewId;
use super::plan::ViewPlan;
use super::state::{Backlog, State, UNLIMITED};
use crate::condvar::Condvar;
use crate::deltas::versions::Versions;
use crate::runtime::Core;
use crate::runtime::cache::Pinned;

pub(super) struct Shared {
    pub core: Arc<Core>,
    pub views: Arc<Views>,
    pub id: ViewId,
    /// It says what is held of each cell. Which cells those are is the handle's to say.
    pub plan: ViewPlan,
    pub state: Mutex<State>,
    /// Wakes those who wait for the loader to stop.
    pub settled: Condvar,
    pub backlog: Mutex<Backlog>,
}

pub(super) struct Reach {
    /// No view holds a cell whose squared distance is more.
    pub squared: AtomicU64,
    /// What the views took when they had last shrunk.
    pub bytes_when_set: AtomicUsize,
    /// Whether they are growing, a shell of cells at a time. Whoever changes the reach holds this lock.
    pub is_growing: Mutex<bool>,
}

impl Default for Reach {
    fn default() -> Self {
        Self { squared: UNLIMITED.into(), bytes_when_set: 0.into(), is_growing: false.into() }
    }
}

pub(crate) struct Views {
    pub(super) core: Arc<Core>,
    pub(super) open: RwLock<Vec<Arc<Shared>>>,
    pub(super) reach: Reach,
    pub(super) versions: Versions,
    pub(super) opened: AtomicU64,
}

impl Views {
    /// How the chunks and rows that views hold stand to their share of the budget.
    pub(super) fn pinned(&self) -> Pinned {
        self.core.cache.pinned(self.bytes_outside_cache())
    }

    pub(super) fn bytes_outside_cache(&self) -> usize {
        self.core.engine.held_bytes() + self.versions.near.bytes() + self.versions.distant.bytes()
    }

    /// What distant pages may still take. They get half of the share, so that chunks keep the rest.
    pub(super) fn room_for_distant(&self) -> usize {
        (self.core.cache.room_for_pins() / 2).saturating_sub(self.versions.distant.bytes())
    }
}
