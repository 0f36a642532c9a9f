//! The rows of a commit's chunks, of its journal entries, and of their indexes.

use super::changes::{Address, Changes};
use super::draft::{Draft, OVERRIDE_ROW_BYTES};
use crate::format::chunk::{DELETED, write_override, write_part};
use crate::format::journal::{by_actor, by_chunk, row_cost};
use crate::format::{Table, Writer, key, pyramid};
use crate::model::{Home, channel_numbers};
use crate::page::{Effort, Page};
use crate::storage::{Estimate, Sink, Unwritten};

/// What a row takes besides a page or a list of entries.
const ROW_BYTES: usize = 64;
/// Encoding a page takes as long as writing this many small rows.
const ROWS_A_PAGE: usize = 8;

impl Draft {
    /// Writes the rows that are stale. `row` is only a buffer.
    pub fn write_rows(&self, (grid, at): Address, row: &mut Writer, sink: Sink<'_>) {
        let Some(stale) = &self.stale else { return };
        let chunk = self.now.as_ref().map(|chunk| &*chunk.0);
        for &position in &stale.overrides {
            let entry = chunk.and_then(|chunk| chunk.override_at(position));
            let key = key::override_at(Home { grid, id: stale.id }, position);
            sink(
                Table::Overrides,
                &key,
                entry.map(|entry| row.only(|out| write_override(out, entry))),
            );
        }
        for number in channel_numbers(stale.channels) {
            let page = chunk.and_then(|chunk| chunk.channel(number));
            let encoded = page.map(|page| page.encode(Effort::Fast));
            sink(Table::Channels, &key::channel_page(grid, number, at), encoded.as_deref());
        }
        let part = match chunk {
            Some(chunk) => Some(row.only(|out| {
                let mut write = |page: Option<&[u8]>| write_part(out, at, &chunk.head, page);
                match (&chunk.page, &stale.ticket) {
                    (None, _) => write(None),
                    (Some(_), Some(ticket)) => write(Some(ticket.bytes())),
                    (Some(page), None) => page.with_encoded(|bytes| write(Some(bytes))),
                }
            })),
            None => self.hides_template.then_some(DELETED),
        };
        sink(Table::Parts, &key::chunk(grid, at), part);
    }

    fn stale_page(&self) -> Option<&Page> {
        self.stale.as_ref().and(self.now.as_ref())?.0.page.as_ref()
    }
}

/// What writing the rows of some changes takes.
#[derive(Default)]
pub(crate) struct Work {
    pub estimate: Estimate,
    /// In units of one small row.
    pub rows: usize,
    pub new_pages: usize,
}

impl Work {
    #[inline]
    fn add(&mut self, table: Table, rows: usize, bytes: usize) {
        self.estimate.tables |= if rows > 0 { table.bit() } else { 0 };
        self.estimate.bytes += bytes;
        self.rows += rows;
    }
}

impl Changes {
    pub fn work(&self) -> Work {
        let mut work = Work::default();
        for (address, draft) in self.chunks() {
            if self.is_recorded && draft.is_indexed {
                work.add(Table::JournalByChunk, 1, ROW_BYTES);
            }
            if self.marks_pyramid(address, draft) {
                work.add(Table::Pyramid, 1, ROW_BYTES);
            }
            let Some(stale) = &draft.stale else { continue };
            work.new_pages += usize::from(stale.has_new_page);
            let overrides = stale.overrides.len();
            work.add(
                Table::Overrides,
                overrides,
                overrides * OVERRIDE_ROW_BYTES + stale.state_bytes,
            );
            for number in channel_numbers(stale.channels) {
                let page = draft.now.as_ref().and_then(|chunk| chunk.0.channel(number));
                let bytes = page.map_or(0, |page| page.memory_bytes());
                work.add(Table::Channels, ROWS_A_PAGE, ROW_BYTES + bytes);
            }
            match draft.stale_page().map(|page| (page, page.known_encoding())) {
                None => work.add(Table::Parts, 1, ROW_BYTES),
                Some((_, Some(encoded))) => work.add(Table::Parts, 1, ROW_BYTES + encoded.len()),
                Some((page, None)) => work.add(Table::Parts, ROWS_A_PAGE, page.memory_bytes()),
            }
        }
        for row in &self.journal {
            work.add(Table::Journal, 1, ROW_BYTES + row.len());
        }
        work.add(Table::JournalByActor, self.indexed_actor().iter().len(), ROW_BYTES);
        work
    }

    /// What its rows add to the size of the journal.
    pub fn journal_bytes(&self) -> u64 {
        let rows = self.journal.iter().map(|row| row_cost(&key::journal(0, 0), row)).sum::<u64>();
        let actor = self.indexed_actor().map_or(0, |actor| row_cost(&by_actor(actor, 0), &[]));
        let chunks = self.indexed_chunks().count() as u64;
        rows + actor + chunks * row_cost(&by_chunk(0, [0; 3], 0), &[])
    }

    fn indexed_actor(&self) -> Option<u64> {
        self.actor.filter(|_| self.is_recorded)
    }

    fn indexed_chunks(&self) -> impl Iterator<Item = Address> {
        let chunks = self.chunks().take_while(|_| self.is_recorded);
        chunks.filter(|(_, draft)| draft.is_indexed).map(|(address, _)| address)
    }

    fn marks_pyramid(&self, (grid, _): Address, draft: &Draft) -> bool {
        draft.changed.types && self.pyramids.binary_search(&grid).is_ok()
    }
}

impl Unwritten for Changes {
    fn may_have(&self, table: Table, key: &[u8]) -> bool {
        let address = match table {
            Table::Parts => key::parse_chunk(table, key).ok(),
            Table::Channels => key::parse_channel_page(key).ok().map(|(grid, _, at)| (grid, at)),
            Table::Pyramid => match pyramid::parse_key(key) {
                Ok((grid, Some((0, at)))) => Some((grid, at)),
                _ => None,
            },
            _ => return true,
        };
        address.and_then(|address| self.drafts.get(&address)).is_some_and(|draft| draft.is_changed)
    }

    fn write(&self, sink: Sink<'_>) {
        let (revision, mut row) = (self.revision, Writer::default());
        for (address @ (grid, at), draft) in self.chunks() {
            draft.write_rows(address, &mut row, sink);
            if self.marks_pyramid(address, draft) {
                let mark = row.only(|out| _ = out.number(revision));
                sink(Table::Pyramid, &pyramid::cell(grid, 0, at), Some(mark));
            }
        }
        for (number, entries) in (0..).zip(&self.journal) {
            sink(Table::Journal, &key::journal(revision, number), Some(entries));
        }
        for (grid, at) in self.indexed_chunks() {
            sink(Table::JournalByChunk, &by_chunk(grid, at, revision), Some(&[]));
        }
        if let Some(actor) = self.indexed_actor() {
            sink(Table::JournalByActor, &by_actor(actor, revision), Some(&[]));
        }
    }
}
