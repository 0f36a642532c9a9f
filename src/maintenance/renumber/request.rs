//! What a renumbering is to do.

use std::fmt;
use std::sync::Arc;

use crate::error::Result;
use crate::model::Record;

type RecordHook = Arc<dyn Fn(&mut Record) -> Result<()> + Send + Sync>;
type StateHook = Arc<dyn Fn(u16, &[u8]) -> Result<Vec<u8>> + Send + Sync>;

/// The new numbers of some types, for [`renumber`](super::renumber). All take effect at once, so two
/// types can swap. Several may become one. The types that it does not name keep their numbers.
#[derive(Clone, Default)]
#[must_use]
pub struct Renumbering {
    pub(super) by_number: Vec<(u16, u16)>,
    pub(super) by_name: Vec<(String, u16)>,
    pub(super) scope_key: Option<String>,
    pub(super) version: Option<u32>,
    pub(super) record_hook: Option<RecordHook>,
    pub(super) state_hook: Option<StateHook>,
}

impl Renumbering {
    /// One that changes nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives a type a new number. It may become 0, but 0 stands for nothing and cannot become another.
    pub fn number(mut self, from: u16, to: u16) -> Self {
        self.by_number.push((from, to));
        self
    }

    /// Gives a new number to whichever type has this name in each scope's palette. A hosted grid
    /// without a palette goes by its host's.
    pub fn name(mut self, name: &str, to: u16) -> Self {
        self.by_name.push((name.into(), to));
        self
    }

    /// Keeps to one scope, with its hosted grids and its instances.
    pub fn scope(mut self, key: &str) -> Self {
        self.scope_key = Some(key.into());
        self
    }

    /// The [version of the game](crate::Options::game_version) that the store has afterwards.
    pub fn to_version(mut self, version: u32) -> Self {
        self.version = Some(version);
        self
    }

    /// Passes each record through a function, for the types in its state and its items. It also gets
    /// the earlier records of the history and the save points, some twice, and must do the same each
    /// time. It cannot change a key, a kind or a place, nor add an element.
    pub fn records(
        mut self,
        change: impl Fn(&mut Record) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.record_hook = Some(Arc::new(change));
        self
    }

    /// Passes the state of each voxel that has one through a function, with the voxel's old type.
    pub fn voxel_states(
        mut self,
        change: impl Fn(u16, &[u8]) -> Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Self {
        self.state_hook = Some(Arc::new(change));
        self
    }
}

impl fmt::Debug for Renumbering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Renumbering")
            .field("by_number", &self.by_number)
            .field("by_name", &self.by_name)
            .field("scope", &self.scope_key)
            .field("to_version", &self.version)
            .finish_non_exhaustive()
    }
}
