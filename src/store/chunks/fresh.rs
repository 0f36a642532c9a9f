//! An import's quick way to make a chunk where it knows that there is none.

use super::draft::Draft;
use super::drafting::Visibility::{Derived, Noted};
use crate::error::Result;
use crate::keys::Coord;
use crate::page::PackedSamples;
use crate::store::{AnyChannel, ChunkUpdate, Scope, Transaction};

impl Transaction<'_> {
    /// Whether nobody needs a new chunk's channels decoded, as the journal and a view would.
    pub(crate) fn takes_packed_channels(&self) -> bool {
        !self.intent.recorded && self.snapshot.core.views.is_empty()
    }

    /// As [`update_chunk`](Self::update_chunk), without looking for an old chunk, so the caller must
    /// know that there is none. The channels must be the scope's, and no page all default.
    pub(crate) fn create_chunk<'a>(
        &mut self,
        scope: &Scope,
        at: Coord,
        update: ChunkUpdate,
        channels: impl Iterator<Item = (&'a AnyChannel, &'a PackedSamples)> + Clone,
    ) -> Result<()> {
        let is_derived =
            update.is_blank() && channels.clone().all(|(channel, _)| channel.info().is_derived());
        if is_derived && channels.clone().next().is_none() {
            return Ok(());
        }
        self.attempt(|tx| {
            channels.clone().try_for_each(|(channel, _)| tx.snapshot.admit_channel(channel))?;
            tx.drafts.entry((scope.number(), at)).or_insert_with(|| Draft::new(scope, at, None));
            tx.edit(scope, at, if is_derived { Derived } else { Noted }, |editor| {
                for (channel, page) in channels {
                    editor.add_packed_channel(channel.info().number, page);
                }
                if is_derived { Ok(()) } else { update.apply(editor) }
            })
        })
    }
}
