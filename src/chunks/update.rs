use std::collections::BTreeSet;
use std::fmt::Debug;

use super::editor::Editor;
use crate::error::{Error, Result};
use crate::keys::Position;
use crate::model::{Blob, Lod, Origin, Override};
use crate::page::{PAGE_BYTES, Page, Sample, Samples};
use crate::runtime::{AnyChannel, Channel, Scope};

/// The parts of a chunk to replace, for [`update_chunk`](crate::Transaction::update_chunk). What it
/// does not name stays as it is.
///
/// ```
/// use chunkvault::{ChunkUpdate, Override};
///
/// let update = ChunkUpdate::new().page(&[1; 4096]).overrides([([0, 15, 0], Override::new(300))]);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ChunkUpdate {
    page: Option<Option<Page>>,
    overrides: Option<Vec<(Position, Override)>>,
    keep_overrides: bool,
    state: Option<Option<Blob>>,
    lods: Option<Vec<Lod>>,
    /// A page of `None` stands for the default.
    pub(crate) channels: Vec<(AnyChannel, Option<Samples>)>,
}

impl ChunkUpdate {
    /// An update that only creates the chunk, or moves its revision.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the page, and removes every earlier override. A generator's first page for a cell
    /// keeps the voxels that reached in, as [`generate_page`](crate::Transaction::generate_page) does.
    pub fn page(mut self, page: impl Into<Page>) -> Self {
        self.page = Some(Some(page.into()));
        self
    }

    /// Removes the page, and every earlier override.
    pub fn no_page(mut self) -> Self {
        self.page = Some(None);
        self
    }

    /// Keeps the earlier overrides although the page is replaced.
    pub fn keep_overrides(mut self) -> Self {
        self.keep_overrides = true;
        self
    }

    /// Replaces the overrides with these, written in this order with the authors and times that
    /// they have. Where a position comes twice, the later one wins.
    pub fn overrides(mut self, overrides: impl IntoIterator<Item = (Position, Override)>) -> Self {
        self.overrides = Some(overrides.into_iter().collect());
        self
    }

    /// Sets the state, or with `None` clears it.
    pub fn state(mut self, state: Option<&[u8]>) -> Self {
        self.state = Some(state.map(Blob::from));
        self
    }

    /// Replaces the whole set of LODs. A level may not come twice. To mark one as built from the
    /// page in this same update, give it the [transaction's revision](crate::Transaction::revision).
    pub fn lods(mut self, lods: impl IntoIterator<Item = Lod>) -> Self {
        self.lods = Some(lods.into_iter().collect());
        self
    }

    /// Replaces the page of one of the scope's channels.
    pub fn channel<T: Sample>(mut self, channel: &Channel<T>, values: &[T; PAGE_BYTES]) -> Self {
        self.channels.push((channel.0.clone(), Some(Samples::new(values))));
        self
    }

    /// Whether it names nothing but channels.
    pub(super) fn is_blank(&self) -> bool {
        self.page.is_none()
            && self.overrides.is_none()
            && self.state.is_none()
            && self.lods.is_none()
    }

    pub(super) fn new_page(&self) -> Option<&Page> {
        self.page.as_ref()?.as_ref()
    }

    pub(super) fn apply(self, scope: &Scope, editor: &mut Editor<'_>) -> Result<()> {
        let Self { mut page, overrides, keep_overrides, state, lods, .. } = self;
        let is_first_terrain = editor.intent.origin == Origin::Generated
            && overrides.is_none()
            && !editor.chunk.page.as_ref().is_some_and(Page::is_whole);
        let terrain =
            page.take_if(|page| is_first_terrain && page.as_ref().is_some_and(Page::is_whole));
        let writes_voxels = page.is_some() || overrides.is_some();
        let clears_overrides = overrides.is_some() || page.is_some() && !keep_overrides;
        if let Some(terrain) = terrain.flatten() {
            editor.generate(scope, terrain)?;
        } else if page.is_some() && clears_overrides {
            // A generator's page may be the old one written again, and state and channels stay.
            let keeps_work =
                editor.intent.origin == Origin::Generated && editor.holds_work(scope)?;
            editor.replaced_voxels(keeps_work);
        } else if writes_voxels {
            editor.changed_voxels(false);
            editor.chunk.head.voxels_updated_at = Some(editor.now());
        } else if state.is_some() {
            editor.changed_content(false);
        } else if lods.is_none() {
            editor.take_ownership();
        }
        if clears_overrides {
            editor.clear_overrides();
        }
        if let Some(page) = page {
            editor.replace_page(page);
        }
        if lods.is_some() {
            editor.clear_lods()?;
        }
        state.map_or(Ok(()), |state| editor.set_state(state))?;
        for (position, entry) in overrides.into_iter().flatten() {
            editor.set_override(position, entry)?;
            editor.chunk.check()?;
        }
        let mut levels = BTreeSet::new();
        for lod in lods.iter().flatten() {
            if !levels.insert(lod.level) {
                return Err(Error::invalid(format_args!("LOD level {} is given twice", lod.level)));
            }
            editor.set_lod(lod.level, Some(lod))?;
        }
        Ok(())
    }
}
