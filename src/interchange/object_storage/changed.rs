//! What a store has changed in a scope since it last agreed with the remote.

use std::collections::{BTreeMap, BTreeSet};

use super::agreement::Agreement;
use crate::error::{Error, ErrorKind, Result};
use crate::format::journal::read_chunk_delta;
use crate::format::{Flag, Key, key};
use crate::keys::morton;
use crate::model::{Entry, ScopeEvent, Shelf, Spot, setting_of_file};
use crate::{Coord, Scope, Snapshot};

/// What has become of a chunk or a record.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Written,
    /// Made where the store had nothing. If it goes again, as in an undo, the store is back to
    /// lacking it, which says nothing against one that the remote has.
    Made,
    Deleted,
    /// Only its derived channels differ, and they may have gone with it.
    Rederived,
}

#[derive(Default)]
pub(super) struct Changed {
    /// By grid number, and in storage order.
    chunks: BTreeMap<(u32, u128), Fate>,
    pub records: BTreeMap<String, Fate>,
    /// The rows of the table of settings that name types, channels, settings and files.
    pub names: BTreeSet<Key>,
    /// Whether a grid was made or reshaped.
    pub has_grids: bool,
}

/// One write or deletion of a chunk or a record.
struct Event {
    was_pulled: bool,
    was_absent: bool,
    is_absent: bool,
}

impl Changed {
    /// `grids` are a scope and then those that it hosts.
    ///
    /// # Errors
    /// `StartAgain` if the journal no longer tells, or one of the grids was dropped.
    pub fn since(snapshot: &Snapshot, grids: &[Scope], base: &Agreement) -> Result<Self> {
        let (scope, mut changed) = (&grids[0], Self::default());
        let Some(first) = base.first_change(snapshot)? else {
            return Ok(changed);
        };
        let mut numbers: Vec<u32> = grids.iter().map(Scope::number).collect();
        numbers.sort_unstable();
        let has_channels = snapshot.has_flag(Flag::Channels)?;
        let is_ours = |grid: u32| numbers.binary_search(&grid).is_ok();
        let is_here = |spot: Option<Spot>| spot.is_some_and(|spot| spot.scope == scope.number());
        snapshot.read_journal_from(first, |row| {
            let was_pulled = base.was_pulled(row.revision, row.header.cause.as_deref());
            for entry in &row.entries {
                match *entry {
                    Entry::Chunk { grid, at, derived: true, .. }
                        if is_ours(grid) && !was_pulled =>
                    {
                        changed.chunks.entry((grid, morton::encode(at))).or_insert(Fate::Rederived);
                    }
                    Entry::Chunk { grid, at, deleted, derived: false, values } if is_ours(grid) => {
                        let was_absent = !values.is_empty() && !read_chunk_delta(values)?.existed;
                        let event = Event { was_pulled, was_absent, is_absent: deleted };
                        event.apply(&mut changed.chunks, (grid, morton::encode(at)));
                        if has_channels && !was_pulled {
                            changed
                                .chunks
                                .entry((grid, morton::encode(at)))
                                .or_insert(Fate::Rederived);
                        }
                    }
                    Entry::Record { key, from, to, .. } if is_here(from) || is_here(to) => {
                        let (was_absent, is_absent) = (!is_here(from), !is_here(to));
                        Event { was_pulled, was_absent, is_absent }
                            .apply(&mut changed.records, key.into());
                    }
                    Entry::Setting { grid, name, .. }
                        if is_ours(grid) && !was_pulled && travels(name) =>
                    {
                        changed.names.insert(key::setting(grid, name));
                    }
                    Entry::Scope { key, host, event }
                        if key == scope.key() || host == Some(scope.number()) =>
                    {
                        if event == ScopeEvent::Dropped {
                            return Err(Error::new(
                                ErrorKind::StartAgain,
                                format_args!("{key:?} was dropped since the last push"),
                            ));
                        }
                        changed.has_grids |= !was_pulled;
                    }
                    _ => {}
                }
            }
            Ok(())
        })?;
        Ok(changed)
    }

    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty() && self.records.is_empty()
    }

    /// Whether nothing has changed but what the game can work out again.
    pub fn is_only_derived(&self) -> bool {
        self.names.is_empty()
            && !self.has_grids
            && self.records.is_empty()
            && self.chunks.values().all(|&fate| fate == Fate::Rederived)
    }

    pub fn has_file(&self, scope: &Scope, name: &str) -> bool {
        let early = setting_of_file(name).map(|name| key::setting_name(&name));
        let mut rows = early.into_iter().chain([key::file_name(name)]);
        rows.any(|row| self.names.contains(&key::setting(scope.number(), &row)))
    }

    pub fn forget_chunk(&mut self, grid: &Scope, at: Coord) {
        self.chunks.remove(&(grid.number(), morton::encode(at)));
    }

    pub fn chunks_of(&self, grid: &Scope) -> impl Iterator<Item = (Coord, Fate)> + use<'_> {
        let of_grid = self.chunks.range((grid.number(), 0)..=(grid.number(), u128::MAX));
        of_grid.map(|(&(_, code), &fate)| (morton::decode(code), fate))
    }

    pub fn keep_only_deletions(&mut self) {
        self.chunks.retain(|_, fate| *fate == Fate::Deleted);
        self.records.retain(|_, fate| *fate == Fate::Deleted);
    }
}

fn travels(name: &[u8]) -> bool {
    let setting = name.strip_prefix(&[key::SETTING_TAG]).map(String::from_utf8_lossy);
    setting.is_none_or(|name| matches!(Shelf::of(&name), Shelf::Setting | Shelf::EarlyFile))
}

impl Event {
    fn apply<K: Ord>(self, fates: &mut BTreeMap<K, Fate>, key: K) {
        let fate = match fates.remove(&key) {
            _ if self.was_pulled => return,
            Some(Fate::Made) if self.is_absent => return,
            _ if self.is_absent => Fate::Deleted,
            Some(Fate::Made) => Fate::Made,
            Some(Fate::Deleted) => Fate::Written,
            _ if self.was_absent => Fate::Made,
            _ => Fate::Written,
        };
        fates.insert(key, fate);
    }
}
