//! An import's quick way to make a chunk where it knows that there is none.

use super::draft::{Draft, Notes};
use super::drafting::{check_plane, flags_of_page};
use crate::access::Transaction;
use crate::channels::handle::AnyChannel;
use crate::error::Result;
use crate::format::chunk::{write_part, write_state};
use crate::format::{Flag, Table, key};
use crate::keys::Coord;
use crate::limits::check_limit;
use crate::model::{ChangedParts, Contents, Head, Home, Inline, InlineItem, Origin, Part};
use crate::page::{PackedSamples, Page};
use crate::runtime::Scope;

pub(crate) struct FreshChunk<'a> {
    pub page: Option<&'a Page>,
    pub state: Option<&'a [u8]>,
    /// Each of the scope's at most once. A page of `None` is the default.
    pub channels: &'a [(&'a AnyChannel, Option<PackedSamples>)],
}

impl FreshChunk<'_> {
    fn stored_channels(&self) -> impl Iterator<Item = (&AnyChannel, &PackedSamples)> {
        let pages =
            self.channels.iter().filter_map(|(channel, page)| Some((*channel, page.as_ref()?)));
        pages.filter(|(channel, page)| page.only_value() != Some(channel.info().default))
    }

    fn inline(&self) -> Inline {
        let mut inline = Inline::default();
        self.state.into_iter().for_each(|state| _ = inline.push(InlineItem::State(state)));
        for (channel, page) in self.stored_channels() {
            if let Some(value) = page.only_value() {
                let info = channel.info();
                inline.push(InlineItem::Fill(info.number, &value.to_le_bytes()[..info.width()]));
            }
        }
        inline
    }
}

impl Transaction<'_> {
    /// Whether nobody needs a new chunk's channels decoded, as the journal and a view would.
    pub(crate) fn can_create_chunks(&self) -> bool {
        !self.intent.recorded && self.snapshot.core.views.is_empty()
    }

    /// Makes room for so many new chunks at once.
    #[cfg(feature = "luanti")]
    pub(crate) fn reserve_chunks(&mut self, count: usize) {
        const USUAL_ROW_BYTES: usize = 256;
        self.drafts.reserve(count);
        self.snapshot.tables.staged().reserve(count + count / 2, count * USUAL_ROW_BYTES);
    }

    /// As [`update_chunk`](Self::update_chunk), without looking for an old chunk, so the caller must
    /// know that there is none. The rows are written at once, and the chunk is never in memory.
    pub(crate) fn create_chunk(
        &mut self,
        scope: &Scope,
        at: Coord,
        chunk: &FreshChunk<'_>,
    ) -> Result<()> {
        let is_authored = chunk.page.is_some()
            || chunk.state.is_some()
            || chunk.stored_channels().any(|(channel, _)| !channel.info().is_derived());
        if !is_authored && chunk.stored_channels().next().is_none() {
            return Ok(());
        }
        self.snapshot.core.engine.note_import();
        self.attempt(|tx| {
            check_plane(tx.writable(scope)?.planar, scope, at)?;
            tx.admit_empty_cell(scope, at)?;
            let home = Home { grid: scope.number(), id: scope.runtime_id(at)? };
            tx.claim(scope, &Part::Chunk(at), home.id)?;
            tx.grid_mut(scope)?.chunks += 1;
            let contents = tx
                .put_contents(home, at, chunk)
                .map_err(|error| error.within(scope.chunk_name(at)))?;
            let now = tx.header.time;
            let head = match is_authored {
                true => Head {
                    origin: tx.intent.origin,
                    owner: tx.intent.actor,
                    voxels_updated_at: chunk.page.map(|_| now),
                    contents,
                    ..Head::new(home.id, tx.revision(), now)
                },
                false => Head {
                    origin: Origin::Generated,
                    contents,
                    ..Head::new(home.id, Head::NO_CONTENT, now)
                },
            };
            tx.put(Table::Parts, key::chunk(home.grid, at), |out| match chunk.page {
                Some(page) => page.with_encoded(|page| write_part(out, at, &head, Some(page))),
                None => write_part(out, at, &head, None),
            });
            let mut draft = Draft::new(scope, at, None);
            (draft.parked, draft.authored) = (Some([false, true]), [false, is_authored]);
            (draft.is_changed, draft.has_derived) = (true, !is_authored);
            draft.notes = is_authored.then(Notes::default);
            draft.changed = ChangedParts {
                types: chunk.page.is_some(),
                state: contents.has_state,
                channels: contents.channels,
                ..ChangedParts::default()
            };
            tx.drafts.insert((home.grid, at), draft);
            Ok(())
        })
    }

    /// Writes all but the head and the page.
    fn put_contents(&mut self, home: Home, at: Coord, chunk: &FreshChunk<'_>) -> Result<Contents> {
        chunk.page.into_iter().flat_map(flags_of_page).try_for_each(|flag| self.set_flag(flag))?;
        let (mut contents, inline) = (Contents::default(), chunk.inline());
        // Where the flag is not allowed, each part has its row.
        if !inline.is_empty() && self.set_flag(Flag::InlineParts).is_ok() {
            contents = contents.with_inline(inline);
        }
        for (channel, page) in chunk.stored_channels() {
            let info = self.snapshot.admit_channel(channel).map(|()| channel.info())?;
            if contents.channels & info.bit() == 0 {
                let key = key::channel_page(home.grid, info.number, at);
                self.snapshot.tables.staged().put(Table::Channels, &key, page.bytes());
                contents.channels |= info.bit();
            }
        }
        if let Some(state) = chunk.state.filter(|_| !contents.has_state) {
            check_limit!(MAX_BLOB_BYTES, "the chunk's state", state.len())?;
            self.put(Table::Blobs, key::home(home), |out| write_state(out, state));
            (contents.has_state, contents.blob_bytes) = (true, state.len() as u32);
        }
        Ok(contents)
    }
}
