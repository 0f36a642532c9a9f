//! A generator's write, which meets whatever reached into its cell before it.

use super::drafting::Visibility::Noted;
use super::editor::Editor;
use crate::access::{Snapshot, Transaction};
use crate::error::Result;
use crate::format::{Flag, Table, key};
use crate::keys::Coord;
use crate::model::{Chunk, ChunkData, Origin};
use crate::page::{Canvas, Page};
use crate::runtime::Scope;

impl Transaction<'_> {
    /// A generator's write: gives a cell its terrain unless it has that, and returns whether it did.
    /// The voxels that reached in before stay, such as a crater's or a tree's from next door.
    ///
    /// ```
    /// let store = chunkvault::Store::in_memory()?;
    /// let world = store.scope("")?;
    /// store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 18))?; // leaves from next door
    /// assert!(store.write(|tx| tx.generate_page(&world, [0, 0, 0], &[1; 4096]))?.into_value());
    /// assert!(!store.write(|tx| tx.generate_page(&world, [0, 0, 0], &[2; 4096]))?.into_value());
    /// assert_eq!(store.voxel(&world, [0, 0, 0])?, Some(18.into()));
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    pub fn generate_page(
        &mut self,
        scope: &Scope,
        at: Coord,
        page: impl Into<Page>,
    ) -> Result<bool> {
        self.attempt(|tx| {
            if tx.chunk(scope, at)?.as_ref().is_some_and(Chunk::is_whole) {
                return Ok(false);
            }
            let terrain = page.into().made_whole();
            tx.note_generator(scope)?;
            tx.keep_terrain(scope, at, &terrain)?;
            tx.edit(scope, at, Noted, |editor| editor.generate(scope, terrain).map(|()| true))
        })
    }

    /// Where an edit came before a cell's terrain, history has no earlier value for its voxels.
    /// This keeps what an undo is to put in their place.
    pub(super) fn keep_terrain(&mut self, scope: &Scope, at: Coord, terrain: &Page) -> Result<()> {
        let has_edits =
            self.chunk_to_write(scope, at)?.is_some_and(|chunk| has_early_edits(&chunk.0));
        if has_edits && terrain.is_whole() && self.may_use(Flag::Land) {
            self.set_flag(Flag::Land)?;
            terrain.with_encoded(|page| {
                self.put(Table::Terrain, key::chunk(scope.number(), at), |out| _ = out.raw(page));
            });
        }
        Ok(())
    }
}

impl Snapshot {
    /// What [`keep_terrain`](Transaction::keep_terrain) has kept.
    pub(crate) fn terrain(&self, scope: &Scope, at: Coord) -> Result<Option<Page>> {
        let decode = |row: &[u8]| Page::decode(row).map_err(|error| Table::Terrain.damage(error));
        self.tables.get(Table::Terrain, &key::chunk(scope.number(), at), decode)
    }
}

fn has_early_edits(chunk: &ChunkData) -> bool {
    let has_voxels = chunk.has_sparse_page() || chunk.page.is_none() && chunk.overrides().len() > 0;
    has_voxels && chunk.head.origin != Origin::Generated
}

impl Editor<'_> {
    pub(super) fn generate(&mut self, scope: &Scope, terrain: Page) -> Result<()> {
        let holds_work = self.holds_work(scope)?;
        self.replaced_voxels(holds_work);
        let page = match &self.chunk.page {
            Some(sparse) => {
                let mut canvas = Canvas::of(Some(sparse));
                canvas.complete_with(&terrain.types().to_array());
                canvas.to_page()
            }
            None => Some(terrain),
        };
        self.replace_page(page);
        Ok(())
    }
}
