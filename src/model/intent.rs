use super::Origin;

/// Who makes a transaction, why, and whether it can be undone.
///
/// ```
/// use chunkvault::Intent;
///
/// let explosion = Intent::edit().actor(7).cause("tnt");
/// let machine = Intent::edit().cause("piston").recorded(false);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Intent {
    pub(crate) origin: Origin,
    pub(crate) actor: Option<u64>,
    pub(crate) cause: Option<String>,
    pub(crate) recorded: bool,
    /// Set for long work beside the game. It waits for the disk before the game has to, and pushes
    /// nothing out of the cache.
    pub(crate) is_job: bool,
}

impl Intent {
    /// An edit, recorded with the earlier values. This is what [`write`](crate::Store::write) uses.
    pub const fn edit() -> Self {
        Self { origin: Origin::Edited, actor: None, cause: None, recorded: true, is_job: false }
    }

    /// World generation, not recorded. Chunks that it creates count as [generated](Origin::Generated),
    /// which lets a prune take them. One that holds someone's work stays theirs.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write_as(&Intent::generated(), |tx| tx.generate_page(&world, [0, 0, 0], &[1; 4096]))?;
    /// assert_eq!(store.snapshot()?.history(&HistoryFilter::new()).count(), 0);
    /// # Ok::<(), Error>(())
    /// ```
    pub const fn generated() -> Self {
        Self { origin: Origin::Generated, actor: None, cause: None, recorded: false, is_job: false }
    }

    /// An import, not recorded. Chunks that it creates or replaces whole count as
    /// [imported](Origin::Imported), and it pushes nothing out of the cache.
    pub const fn imported() -> Self {
        Self { origin: Origin::Imported, actor: None, cause: None, recorded: false, is_job: true }
    }

    /// The user, who becomes the owner of the chunks and the author of the overrides.
    #[must_use]
    pub fn actor(mut self, actor: impl Into<Option<u64>>) -> Self {
        self.actor = actor.into();
        self
    }

    /// A word to find, roll back or purge the transaction by.
    #[must_use]
    pub fn cause(mut self, cause: impl Into<String>) -> Self {
        self.cause = Some(cause.into());
        self
    }

    /// Whether the journal keeps the earlier values. If not, the change feed still names what
    /// changed, but history, rollback and undo do not see it.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let flowing_water = Intent::edit().recorded(false);
    /// store.write_as(&flowing_water, |tx| tx.set_voxel(&world, [0, 62, 0], 9))?;
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn recorded(mut self, recorded: bool) -> Self {
        self.recorded = recorded;
        self
    }
}

impl Default for Intent {
    fn default() -> Self {
        Self::edit()
    }
}
