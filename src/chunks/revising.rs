//! Taking in whole chunks from a game that does not say what it has changed in them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::drafting::Visibility::Noted;
use super::editor::Editor;
use super::packed::PackedChunk;
use crate::access::Transaction;
use crate::error::Result;
use crate::keys::Coord;
use crate::model::Blob;
use crate::page::PackedSamples;
use crate::runtime::Scope;

impl Transaction<'_> {
    /// History, rollback and undo will not see the records and names that `work` writes.
    pub(crate) fn unrecorded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let unrecorded = Cow::Owned(self.intent.clone().into_owned().recorded(false));
        let own = std::mem::replace(&mut self.intent, unrecorded);
        let outcome = work(self);
        self.intent = own;
        outcome
    }

    /// The same for a chunk, whatever else the transaction does to it.
    pub(crate) fn load_unrecorded(
        &mut self,
        scope: &Scope,
        at: Coord,
        chunk: &PackedChunk<'_>,
    ) -> Result<()> {
        self.unrecorded(|tx| tx.load_chunk(scope, at, chunk))?;
        let notes =
            self.drafts.get_mut(&(scope.number(), at)).and_then(|draft| draft.notes.as_mut());
        notes.into_iter().for_each(|notes| notes.is_unrecorded = true);
        Ok(())
    }

    /// As [`load_chunk`](Self::load_chunk) over a chunk that is there, but history gets only the voxels that differ.
    pub(crate) fn revise_chunk(
        &mut self,
        scope: &Scope,
        at: Coord,
        new: &PackedChunk<'_>,
    ) -> Result<()> {
        let wanted = new.channels.iter().fold(0, |bits, (channel, _)| bits | channel.info().bit());
        let Some(old) = self.chunk_with(scope, at, wanted)? else {
            return self.load_chunk(scope, at, new).map(drop);
        };
        let mut channels = Vec::new();
        for (channel, page) in &new.channels {
            let page = page.as_ref().map(PackedSamples::unpack).transpose()?;
            let page = page.filter(|page| !channel.info().is_default(page));
            if channel.page_in(&old)? != page.as_ref() {
                channels.push((channel.info(), page));
            }
        }
        let has_voxels = new.has_voxels_of(&old);
        let has_state = self.chunk_state(scope, at)?.as_deref() == new.state.as_deref();
        if has_voxels && has_state && channels.is_empty() {
            return Ok(());
        }
        self.edit(scope, at, Noted, |editor| {
            editor.changed_content(true);
            if !has_voxels {
                revise_voxels(editor, new)?;
            }
            if !has_state {
                editor.set_state(new.state.as_deref().map(Blob::from))?;
            }
            channels.into_iter().try_for_each(|(info, page)| editor.set_channel(info, page))
        })
    }
}

fn revise_voxels(editor: &mut Editor<'_>, new: &PackedChunk<'_>) -> Result<()> {
    editor.replaced_voxels(false);
    let mut wanted =
        BTreeMap::from_iter(new.overrides.iter().map(|(position, entry)| (*position, entry)));
    let mut gone = Vec::new();
    for (position, entry) in editor.chunk.overrides() {
        match wanted.get(&position) {
            Some(same) if same.voxel == entry.voxel => _ = wanted.remove(&position),
            Some(_) => {}
            None => gone.push(position),
        }
    }
    gone.into_iter().for_each(|position| editor.remove_override(position));
    if let Some(page) = new.page.clone().filter(|page| editor.chunk.page.as_ref() != Some(page)) {
        editor.patch_page(page);
    }
    wanted
        .into_iter()
        .try_for_each(|(position, entry)| editor.set_override(position, entry.clone()))
}
