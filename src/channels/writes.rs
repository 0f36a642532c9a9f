//! Writing a chunk's page of a channel.

use super::field::Sealed;
use crate::access::Transaction;
use crate::chunks::drafting::Visibility::{Derived, Noted};
use crate::error::Result;
use crate::keys::Coord;
use crate::model::{Chunk, Origin};
use crate::page::{PAGE_BYTES, Sample, Samples, Window, by_width};
use crate::runtime::{AnyChannel, Channel};

impl Transaction<'_> {
    /// Replaces a chunk's page of a channel, and creates the chunk if need be. A page that has only
    /// the default takes no room. In the [generator's](crate::Intent::generated) commit that gives a cell
    /// its terrain, the values that someone wrote before stay.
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
            let page = match tx.intent.origin == Origin::Generated && !info.is_derived() {
                true => tx.around_early_edits(channel, at, page)?,
                false => page,
            };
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
                Ok(!head.has_content() && head.contents.channels == 0)
            })?;
            if is_void { tx.remove_chunk(scope, at, Derived).map(drop) } else { Ok(()) }
        })
    }

    /// A generator's values, but for those that someone wrote before the cell was generated.
    fn around_early_edits(
        &mut self,
        channel: &AnyChannel,
        at: Coord,
        generated: Option<Samples>,
    ) -> Result<Option<Samples>> {
        let (scope, info) = (channel.scope(), channel.info());
        let has_edits = |chunk: &Chunk| {
            chunk.head().origin == Origin::Edited
                && chunk.head().contents.channels & info.bit() != 0
        };
        if !self.chunk(scope, at)?.is_some_and(|chunk| has_edits(&chunk)) {
            return Ok(generated);
        }
        // The store as the transaction found it does not know what a new instance has inherited.
        let template =
            scope.identity().template.filter(|_| scope.known_from() > self.snapshot.revision());
        let found = match template {
            None => self.found_snapshot().chunk_with(scope, at, info.bit())?,
            Some(template) => {
                let now = self.with_own_writes();
                let template = now.scope_by_number(template)?.ok_or_else(|| scope.dropped())?;
                now.chunk_with(&template, at, info.bit())?
            }
        };
        let Some(found) = found.filter(|chunk| has_edits(chunk) && !chunk.is_whole()) else {
            return Ok(generated);
        };
        by_width!(info.width(), T => merged::<T>(channel, &found, generated.as_ref())).map(Some)
    }
}

/// The chunk's values, with the generator's wherever it has the default.
fn merged<T: Sample>(
    channel: &AnyChannel,
    chunk: &Chunk,
    generated: Option<&Samples>,
) -> Result<Samples> {
    let default = T::cut(channel.info().default);
    let mut values = [default; PAGE_BYTES];
    channel.source().copy(Some(chunk), &Window::PAGE, &mut values)?;
    for (index, value) in values.iter_mut().enumerate().filter(|(_, value)| **value == default) {
        *value = generated.map_or(default, |page| T::cut(page.get(index)));
    }
    Ok(Samples::new(&values))
}
