//! Writing a chunk's page of a channel.

use super::handle::{AnyChannel, Channel};
use crate::error::Result;
use crate::keys::Coord;
use crate::page::{PAGE_BYTES, Sample, Samples};
use crate::store::Transaction;
use crate::store::chunks::drafting::Visibility::{Derived, Noted};

impl Transaction<'_> {
    /// Replaces a chunk's page of a channel, and creates the chunk if need be. A page that has only
    /// the default takes no room.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// # let light = store.write(|tx| tx.declare_channel(&world, "light", ChannelKind::Derived, 0_u8))?.into_value();
    /// store.write(|tx| tx.put_channel(&light, [0, 9, 0], &[15; 4096]))?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `NotFound` if the channel's declaration was never committed.
    pub fn put_channel<T: Sample>(
        &mut self,
        channel: &Channel<T>,
        at: Coord,
        values: &[T; PAGE_BYTES],
    ) -> Result<()> {
        self.put_samples(&channel.0, at, Some(Samples::new(values)))
    }

    /// `None` stands for a page of the default.
    pub(crate) fn put_samples(
        &mut self,
        channel: &AnyChannel,
        at: Coord,
        page: Option<Samples>,
    ) -> Result<()> {
        self.attempt(|tx| {
            tx.snapshot.admit_channel(channel)?;
            let (scope, info) = (channel.scope(), channel.info());
            let page = page.filter(|page| !info.is_default(page));
            if !info.is_derived() {
                return tx.edit(scope, at, Noted, |editor| {
                    editor.changed_in_bulk();
                    editor.set_channel(info, page)
                });
            }
            tx.writable(scope)?;
            let stored = tx.chunk(scope, at)?.map_or(0, |chunk| chunk.head().contents.channels);
            if page.is_none() && stored & info.bit() == 0 {
                return Ok(());
            }
            let is_void = tx.edit(scope, at, Derived, |editor| {
                editor.set_channel(info, page)?;
                let head = &editor.chunk.head;
                Ok(head.authored_revision().is_none() && head.contents.channels == 0)
            })?;
            if is_void { tx.remove_chunk(scope, at, Derived).map(drop) } else { Ok(()) }
        })
    }
}
