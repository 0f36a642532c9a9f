//! Keeps the cache of a read-only store right as another process commits.

use std::sync::Arc;

use foldhash::HashSet;

use super::cache::{Address, Update};
use crate::error::Result;
use crate::format::chunk::read_part;
use crate::format::{Table, key};
use crate::model::{ChangedParts, Chunk, Entry};
use crate::storage::{Step, Tables};
use crate::store::Snapshot;
use crate::store::core::Core;
use crate::store::views::registry::News;

/// Past this many changes it is quicker to look at each resident chunk.
const MAX_LISTED_CHANGES: usize = 1 << 16;

impl Core {
    /// Takes out of the cache what changed after the revision `from`, in one step with `publish`.
    pub fn catch_up(
        self: &Arc<Self>,
        tables: &Tables,
        from: u64,
        publish: &mut dyn FnMut(),
    ) -> Result<()> {
        let seen = self.scopes.note_drops(tables, &HashSet::default())?;
        let mut publish = || self.scopes.note_drops(tables, &seen).map(|_| publish());
        let latest = Snapshot { core: self.clone(), tables: tables.clone(), cached: false };
        // Damage in the journal is for its readers to report. It must not stop all other reads.
        if let Ok(Some(changes)) = latest.changes_to_cache(from) {
            let mut outcome = Ok(());
            let news = Vec::from_iter(
                changes.iter().map(|change| (change.address, News::Chunk(ChangedParts::ANY))),
            );
            self.cache.commit(changes, tables.revision(), || outcome = publish());
            self.views.tell(self, &news);
            return outcome;
        }
        let mut sound = HashSet::default();
        for (address, chunk) in self.cache.entries() {
            if is_unchanged(tables, address, chunk.as_ref()).unwrap_or(false) {
                sound.insert(address);
            }
        }
        let outcome = self.cache.reset(tables.revision(), &sound, publish);
        self.views.tell_all_but(self, |address| sound.contains(address));
        outcome
    }
}

impl Snapshot {
    /// `None` unless the journal names every chunk that has changed.
    fn changes_to_cache(&self, from: u64) -> Result<Option<Vec<Update>>> {
        let (mut changes, mut reached, mut is_whole) = (Vec::new(), from, true);
        self.scan_journal(key::journal(from + 1, 0), self.revision(), |row| {
            is_whole = row.revision <= reached + 1
                && !row.entries.is_empty()
                && changes.len() < MAX_LISTED_CHANGES;
            reached = row.revision;
            for entry in row.entries {
                if let Entry::Chunk { grid, at, .. } = entry {
                    changes.push(Update { address: (grid, at), chunk: None, keep: false });
                }
            }
            Ok(if is_whole { Step::Next } else { Step::Stop })
        })?;
        Ok((is_whole && reached == self.revision()).then_some(changes))
    }
}

/// Every change to a chunk shows in its head, but for one to a derived channel.
/// A template cannot change while it has instances.
fn is_unchanged(tables: &Tables, (grid, at): Address, resident: Option<&Chunk>) -> Result<bool> {
    let read_head = |row: &[u8]| Ok(read_part(at, row)?.map(|part| part.head));
    if resident.is_some_and(|chunk| !chunk.0.loaded_channels().is_empty()) {
        return Ok(false);
    }
    let is_own = resident.is_some_and(|chunk| chunk.0.home.grid == grid);
    Ok(match tables.get(Table::Parts, &key::chunk(grid, at), read_head)? {
        Some(Some(head)) => is_own && resident.is_some_and(|chunk| *chunk.head() == head),
        Some(None) => resident.is_none(),
        None => !is_own,
    })
}
