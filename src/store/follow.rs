//! Keeps the cache of a read-only store right as another process commits.

use std::sync::Arc;

use foldhash::HashSet;

use crate::access::Snapshot;
use crate::commit::changes::{Address, News};
use crate::error::Result;
use crate::format::chunk::read_part;
use crate::format::{Table, key};
use crate::model::{ChangedParts, Chunk, Entry};
use crate::page::Samples;
use crate::runtime::Core;
use crate::runtime::cache::Update;
use crate::storage::{Step, Tables};
use crate::views::shared::Views;

/// Past this many changes it is quicker to look at each resident chunk.
const MAX_LISTED_CHANGES: usize = 1 << 16;

/// Takes out of the cache what changed after the revision `from`, in one step with `publish`.
pub(super) fn catch_up(
    core: &Arc<Core>,
    views: &Views,
    tables: &Tables,
    from: u64,
    publish: &mut dyn FnMut(),
) -> Result<()> {
    let (before, seen) = (core.snapshot()?, core.scopes.note_drops(tables, &HashSet::default())?);
    let mut publish = || core.scopes.note_drops(tables, &seen).map(|_| publish());
    let latest = Snapshot { core: core.clone(), tables: tables.clone(), cached: false };
    // Damage in the journal is for its readers to report. It must not stop all other reads.
    let named = latest.chunks_named_after(from).ok().flatten();
    if let Some(Named { chunks, is_whole: true }) = &named {
        let changes = Vec::from_iter(chunks.iter().map(|&address| Update {
            address,
            chunk: None,
            keep: false,
        }));
        let mut outcome = Ok(());
        let news = Vec::from_iter(
            changes.iter().map(|change| (change.address, News::Chunk(ChangedParts::ANY))),
        );
        core.cache.commit(changes.into_iter(), tables.revision(), || outcome = publish());
        views.tell(&news);
        views.tell_known(&before, &latest);
        views.tell_records_since(from, &latest);
        return outcome;
    }
    let mut sound = HashSet::default();
    for (address, chunk) in core.cache.entries() {
        let has_same_channels = || match (&named, &chunk) {
            (Some(named), _) => !named.chunks.contains(&address),
            (None, Some(chunk)) => latest.has_channels_of(chunk),
            (None, None) => true,
        };
        if has_same_head(tables, address, chunk.as_ref()).unwrap_or(false) && has_same_channels() {
            sound.insert(address);
        }
    }
    let outcome = core.cache.reset(tables.revision(), &sound, publish);
    views.tell_all_but(|address| sound.contains(address));
    views.tell_known(&before, &latest);
    views.tell_records_since(from, &latest);
    outcome
}

/// The chunks that the journal names. Every write of a channel is among them.
struct Named {
    chunks: HashSet<Address>,
    /// False if a commit may have changed others, as a fold does. One that keeps a pyramid up looks the same.
    is_whole: bool,
}

impl Snapshot {
    /// `None` if they are too many, or retention has taken some of those commits.
    fn chunks_named_after(&self, from: u64) -> Result<Option<Named>> {
        let (mut named, mut reached) = (Named { chunks: HashSet::default(), is_whole: true }, from);
        self.scan_journal(key::journal(from + 1, 0), self.revision(), |row| {
            named.is_whole &= row.revision <= reached + 1 && !row.entries.is_empty();
            reached = row.revision;
            for entry in row.entries {
                if let Entry::Chunk { grid, at, .. } = entry {
                    named.chunks.insert((grid, at));
                }
            }
            Ok(if named.chunks.len() < MAX_LISTED_CHANGES { Step::Next } else { Step::Stop })
        })?;
        named.is_whole &= reached == self.revision();
        let is_known =
            named.chunks.len() < MAX_LISTED_CHANGES && self.journal_state()?.floor <= from;
        Ok(is_known.then_some(named))
    }

    /// Whether the channels that were loaded with a chunk are still those in the store.
    fn has_channels_of(&self, chunk: &Chunk) -> bool {
        let is_stored = |(number, page): &(u8, Samples)| {
            self.samples_of(&chunk.0, *number).is_ok_and(|stored| stored == *page)
        };
        chunk.0.loaded_channels().iter().all(is_stored)
    }
}

/// Every change to a chunk shows in its head, but for one to a derived channel.
/// A template cannot change while it has instances.
fn has_same_head(tables: &Tables, (grid, at): Address, resident: Option<&Chunk>) -> Result<bool> {
    let read_head = |row: &[u8]| Ok(read_part(at, row)?.map(|part| part.head));
    let is_own = resident.is_some_and(|chunk| chunk.0.home.grid == grid);
    Ok(match tables.get(Table::Parts, &key::chunk(grid, at), read_head)? {
        Some(Some(head)) => is_own && resident.is_some_and(|chunk| *chunk.head() == head),
        Some(None) => resident.is_none(),
        None => !is_own,
    })
}
