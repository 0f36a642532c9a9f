//! Listing recorded commits and their edits.

use std::fmt::Debug;
use std::sync::Arc;

use super::filter::HistoryFilter;
use super::search::Search;
use crate::access::listing::{BATCH_ITEMS, Batch, Kind};
use crate::access::{Listing, Snapshot};
use crate::error::Result;
use crate::format::journal::read_chunk_delta;
use crate::format::{Key, Table, key};
use crate::keys::{Coord, Position, join_voxel};
use crate::model::{ChannelInfo, ChunkDelta, CommitHeader, Entry, Selection, Voxel};
use crate::page::position_of;
use crate::runtime::Scope;
use crate::storage::Step;

/// Who made a commit, when and why.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommitInfo {
    /// Its revision, by which it can be [undone](crate::Store::undo).
    pub revision: u64,
    /// UTC milliseconds.
    pub time: i64,
    /// The [actor](crate::Intent::actor).
    pub actor: Option<u64>,
    /// The [cause](crate::Intent::cause).
    pub cause: Option<String>,
}

impl CommitInfo {
    pub(crate) fn new(revision: u64, header: &CommitHeader) -> Self {
        Self { revision, time: header.time, actor: header.actor, cause: header.cause.clone() }
    }
}

/// What one commit did to one voxel. The values are resolved: it makes no difference whether the
/// page or an override held them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edit {
    /// The commit.
    pub commit: CommitInfo,
    /// The scope or hosted grid.
    pub scope: Scope,
    /// The chunk.
    pub chunk: Coord,
    /// The position in the chunk.
    pub position: Position,
    /// The value before, if there was one.
    pub before: Option<Voxel>,
    /// The value after.
    pub after: Option<Voxel>,
    /// Set if it was not the type but an authored channel that changed. `before` and `after` are
    /// then both `None`.
    pub channel: Option<ChannelEdit>,
}

/// What an [`Edit`] did to a voxel's value in a channel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChannelEdit {
    /// The channel's name.
    pub name: Arc<str>,
    /// The value before.
    pub before: u32,
    /// The value after.
    pub after: u32,
}

impl Edit {
    /// The world voxel coordinate.
    pub fn at(&self) -> [i64; 3] {
        join_voxel(self.chunk, self.position)
    }
}

impl Snapshot {
    /// The recorded edits that match, newest first. A whole-chunk write or a deletion comes as an
    /// edit of each voxel that it changed.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write_as(&Intent::edit().actor(13), |tx| tx.set_voxel(&world, [1, 2, 3], 46))?;
    /// let who_did_this = HistoryFilter::new().voxel(&world, [1, 2, 3]);
    /// let latest = store.snapshot()?.history(&who_did_this).next().transpose()?;
    /// assert_eq!(latest.and_then(|edit| edit.commit.actor), Some(13));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn history(&self, filter: &HistoryFilter) -> Listing<Edit> {
        let (filter, mut search, mut unfinished) = (filter.clone(), None, None);
        self.listing(Kind::History, move |snapshot, batch| {
            let search = started(&mut search, snapshot, &filter, batch)?;
            while batch.len() < BATCH_ITEMS {
                let (revision, [first_row, first_entry]) = match unfinished.take() {
                    Some(rest) => rest,
                    None => match search.next(snapshot)? {
                        Some((revision, _)) => (revision, entry_to_start_at(batch, revision)),
                        None => return Ok(()),
                    },
                };
                snapshot.scan_journal(key::journal(revision, first_row), revision, |row| {
                    let skipped = if row.number == first_row { first_entry } else { 0 };
                    for (index, entry) in (0_u32..).zip(&row.entries).skip(skipped as usize) {
                        // One short entry can stand for a whole page of edits.
                        if batch.len() >= BATCH_ITEMS {
                            unfinished = Some((revision, [row.number, index]));
                            return Ok(Step::Stop);
                        }
                        let Entry::Chunk { grid, at, values: values @ [_, ..], .. } = *entry else {
                            continue;
                        };
                        let Some(scope) = search.scope_of(snapshot, grid, at)? else { continue };
                        let of_entry = key::join(&[
                            &(!revision).to_be_bytes(),
                            &row.number.to_be_bytes(),
                            &index.to_be_bytes(),
                        ]);
                        let blank = Edit {
                            commit: CommitInfo::new(revision, row.header),
                            scope,
                            chunk: at,
                            position: [0; 3],
                            before: None,
                            after: None,
                            channel: None,
                        };
                        let mut delta = read_chunk_delta(values)?;
                        delta.channels.retain(|_| filter.types.is_none());
                        let only = filter.selection(at, &delta);
                        snapshot.each_edit(&blank, &delta, only.as_ref(), |place, edit| {
                            batch.push(key::join(&[&of_entry, &place]), Ok(edit));
                        })?;
                    }
                    Ok(Step::Next)
                })?;
            }
            batch.resume_after_items();
            Ok(())
        })
    }

    /// The commits that match and can still be undone, newest first. With a scope, a box or a
    /// voxel in the filter, those that wrote a chunk there; with types, those that have such an edit.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// let mine = store.snapshot()?.commits(&HistoryFilter::new().actor(7));
    /// let undo_stack = mine.take(100).map(|commit| Ok(commit?.revision)).collect::<Result<Vec<_>>>()?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn commits(&self, filter: &HistoryFilter) -> Listing<CommitInfo> {
        let (filter, mut search) = (filter.clone(), None);
        self.listing(Kind::Commits, move |snapshot, batch| {
            let search = started(&mut search, snapshot, &filter, batch)?;
            while batch.len() < BATCH_ITEMS {
                let Some((revision, header)) = search.next(snapshot)? else { return Ok(()) };
                if !header.purged
                    && (filter.scope.is_none() && filter.types.is_none()
                        || snapshot.wrote_within(search, revision, filter.types.is_some())?)
                {
                    batch.push(
                        key::newest_first(&[], revision),
                        Ok(CommitInfo::new(revision, &header)),
                    );
                }
            }
            batch.resume_after_items();
            Ok(())
        })
    }

    /// Hands out the edits of one entry, each with its place among them.
    fn each_edit(
        &self,
        blank: &Edit,
        delta: &ChunkDelta,
        only: Option<&Selection>,
        mut take: impl FnMut(Key, Edit),
    ) -> Result<()> {
        for edit in delta.voxel_edits(only) {
            let [before, after] =
                [edit.before, edit.after].map(|value| value.map(|value| value.voxel));
            let position = edit.position;
            take(
                key::join(&[&key::position_bytes(position)]),
                Edit { position, before, after, ..blank.clone() },
            );
        }
        let declared =
            if delta.channels.is_empty() { Vec::new() } else { self.channels(&blank.scope)? };
        for patch in &delta.channels {
            let name = Arc::<str>::from(declaration(&declared, patch.number)?.name.as_str());
            for index in only.unwrap_or(Selection::PAGE).indices() {
                let (before, after) = (patch.before.get(index), patch.after.get(index));
                if before != after {
                    let (position, name) = (position_of(index), name.clone());
                    let channel = Some(ChannelEdit { name, before, after });
                    // They sort after the edit of every position.
                    let place = key::join(&[
                        &[u8::MAX; 6],
                        &[patch.number],
                        &key::position_bytes(position),
                    ]);
                    take(place, Edit { position, channel, ..blank.clone() });
                }
            }
        }
        Ok(())
    }

    /// Whether a commit wrote a chunk that the search covers, and if `is_exact`, a voxel.
    pub(super) fn wrote_within(
        &self,
        search: &mut Search,
        revision: u64,
        is_exact: bool,
    ) -> Result<bool> {
        let mut found = false;
        self.scan_journal(key::journal(revision, 0), revision, |row| {
            for entry in row.entries {
                if let (false, Entry::Chunk { grid, at, derived: false, values, .. }) =
                    (found, entry)
                {
                    found = search.scope_of(self, grid, at)?.is_some()
                        && (!is_exact || search.filter.takes_any(at, values)?);
                }
            }
            Ok(if found { Step::Stop } else { Step::Next })
        })?;
        Ok(found)
    }
}

fn declaration(declared: &[ChannelInfo], number: u8) -> Result<&ChannelInfo> {
    let missing = || Table::Settings.damage(format_args!("channel {number} is not declared"));
    declared.iter().find(|info| info.number == number).ok_or_else(missing)
}

fn started<'a, T>(
    search: &'a mut Option<Search>,
    snapshot: &Snapshot,
    filter: &HistoryFilter,
    batch: &Batch<T>,
) -> Result<&'a mut Search> {
    match search {
        Some(search) => Ok(search),
        None => Ok(search.insert(Search::new(
            snapshot,
            filter,
            !u64::from_be_bytes(batch.start_bytes()),
        )?)),
    }
}

/// A cursor can point into the middle of a large commit.
fn entry_to_start_at(batch: &Batch<Edit>, revision: u64) -> [u32; 2] {
    let start = u128::from_be_bytes(batch.start_bytes());
    if (start >> 64) as u64 == !revision { [(start >> 32) as u32, start as u32] } else { [0; 2] }
}
