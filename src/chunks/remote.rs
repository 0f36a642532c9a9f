//! The store as an editor's cache of a remote world.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use super::drafting::Visibility::{Noted, Silent};
use super::update::ChunkUpdate;
use crate::access::listing::BATCH_ITEMS;
use crate::access::{Snapshot, Transaction};
use crate::commit::changes::News;
use crate::error::{Error, Result};
use crate::format::chunk::{SyncMark, read_part, read_sync_mark, write_sync_mark};
use crate::format::{Span, Table, key};
use crate::job::Job;
use crate::keys::{Coord, distance};
use crate::limits::check_limit;
use crate::model::{Head, Intent, channel_numbers};
use crate::runtime::{Core, Scope};
use crate::storage::Step;

/// No chunk has this revision, so a mark with it keeps its tag and is dirty.
const OUTDATED: Option<u64> = Some(0);
const DELETED_HERE: SyncMark = SyncMark { revision: OUTDATED, tag: Vec::new() };
/// What a row takes in the file besides its value, and what an override's row takes in all.
const ROW_BYTES: u64 = 32;
const OVERRIDE_ROW_BYTES: u64 = 48;

/// How a chunk stands to the remote world. `tag` is the one that it was last marked with.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the one field is described above")]
pub enum SyncState {
    /// There is no chunk here, and nothing is known of the remote's.
    Unknown,
    /// The chunk is as the remote had it.
    InSync { tag: Vec<u8> },
    /// Neither side has a chunk here.
    RemoteEmpty { tag: Vec<u8> },
    /// The chunk was made, changed or deleted here since.
    Dirty { tag: Option<Vec<u8>> },
}

impl SyncState {
    pub(crate) fn of(head: Option<&Head>, mark: Option<SyncMark>) -> Self {
        let revision = head.and_then(Head::authored_revision);
        match (revision, mark) {
            (None, None) => Self::Unknown,
            (None, Some(SyncMark { revision: None, tag })) => Self::RemoteEmpty { tag },
            (_, Some(mark)) if mark.revision == revision => Self::InSync { tag: mark.tag },
            (_, mark) => Self::Dirty { tag: mark.map(|mark| mark.tag) },
        }
    }

    pub(crate) fn is_dirty(&self) -> bool {
        matches!(self, Self::Dirty { .. })
    }
}

impl Snapshot {
    /// How a chunk stands to the remote world.
    pub fn sync_state(&self, scope: &Scope, at: Coord) -> Result<SyncState> {
        Ok(SyncState::of(self.head(scope, at)?.as_ref(), self.sync_mark(scope, at)?))
    }

    pub(crate) fn has_sync_mark(&self, scope: &Scope, at: Coord) -> Result<bool> {
        Ok(self.sync_mark(scope, at)?.is_some())
    }

    /// Whether a remote has had its say on the cell, and not just a deletion here.
    pub(crate) fn was_filled(&self, scope: &Scope, at: Coord) -> Result<bool> {
        Ok(self.sync_mark(scope, at)?.is_some_and(|mark| mark != DELETED_HERE))
    }

    pub(crate) fn sync_mark(&self, scope: &Scope, at: Coord) -> Result<Option<SyncMark>> {
        let mark = self.tables.get(Table::Remote, &key::chunk(scope.number(), at), read_sync_mark);
        mark.map_err(|error| error.at_damage(scope.chunk_name(at)))
    }

    /// Visits each chunk of a grid with about the bytes that it takes, and whether it is in sync.
    fn weigh_chunks(
        &self,
        scope: &Scope,
        mut visit: impl FnMut(Coord, u64, bool) -> Result<()>,
    ) -> Result<()> {
        self.tables.scan(Table::Parts, &Span::prefix(&key::grid(scope.number())), |key, row| {
            let at = key::parse_chunk(Table::Parts, key)?.1;
            if let Some(part) = read_part(at, row)? {
                let contents = part.head.contents.in_rows();
                let mut bytes = ROW_BYTES
                    + row.len() as u64
                    + u64::from(contents.overrides) * OVERRIDE_ROW_BYTES
                    + u64::from(contents.blob_bytes);
                for number in channel_numbers(contents.channels) {
                    let key = key::channel_page(scope.number(), number, at);
                    let length =
                        self.tables.get(Table::Channels, &key, |row| Ok(row.len() as u64))?;
                    bytes += ROW_BYTES + length.unwrap_or(0);
                }
                visit(
                    at,
                    bytes,
                    !SyncState::of(Some(&part.head), self.sync_mark(scope, at)?).is_dirty(),
                )?;
            }
            Ok(Step::Next)
        })
    }
}

impl Transaction<'_> {
    /// Marks a chunk, or its absence, as in sync with the remote as of now, with the remote's own
    /// tag for it. After an upload, [`require`](Self::require) the revision that was sent first.
    ///
    /// # Errors
    /// `Conflict` for a dirty chunk that this transaction has neither required nor written, since it may
    /// have been edited during the upload.
    pub fn mark_in_sync(&mut self, scope: &Scope, at: Coord, tag: &[u8]) -> Result<()> {
        self.attempt(|tx| {
            check_limit!(MAX_KEY_BYTES, "the remote's tag", tag.len())?;
            let head = tx.chunk(scope, at)?.map(|chunk| *chunk.head());
            let revision = head.as_ref().and_then(Head::authored_revision);
            let address = (scope.number(), at);
            let is_written = tx.drafts.get(&address).is_some_and(|draft| draft.notes.is_some());
            let is_vouched_for = is_written || tx.required.contains(&address);
            if !is_vouched_for && SyncState::of(head.as_ref(), tx.snapshot.sync_mark(scope, at)?).is_dirty() {
                let message = format_args!(
                    "{} has local changes; require the revision that was uploaded before marking it",
                    scope.chunk_name(at)
                );
                return Err(Error::conflict(message).with_current(revision));
            }
            let mark = SyncMark { revision, tag: tag.into() };
            tx.put(Table::Remote, key::chunk(scope.number(), at), |out| {
                write_sync_mark(out, &mark)
            });
            tx.news.push(((scope.number(), at), News::Remote));
            tx.drafts
                .get_mut(&(scope.number(), at))
                .into_iter()
                .for_each(|draft| draft.is_marked = true);
            Ok(())
        })
    }

    /// Replaces a whole chunk with the remote's and marks it in sync. `None` says that the remote
    /// has nothing here. Do it as [`Intent::imported`]: a recorded fill can be undone, which leaves
    /// the chunk dirty. A scope that has no chunks yet becomes [partial](Self::set_partial).
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write_as(&Intent::imported(), |tx| {
    ///     tx.fill_from_remote(&world, [0, 0, 0], Some(ChunkUpdate::new().page(&[1; 4096])), b"etag 1")
    /// })?;
    /// assert!(matches!(store.snapshot()?.sync_state(&world, [0, 0, 0])?, SyncState::InSync { .. }));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `Conflict` if the chunk is dirty.
    pub fn fill_from_remote(
        &mut self,
        scope: &Scope,
        at: Coord,
        chunk: Option<ChunkUpdate>,
        tag: &[u8],
    ) -> Result<()> {
        self.attempt(|tx| {
            let head = tx.chunk(scope, at)?.map(|chunk| *chunk.head());
            if SyncState::of(head.as_ref(), tx.snapshot.sync_mark(scope, at)?).is_dirty() {
                return Err(Error::conflict(format_args!(
                    "{} has local changes",
                    scope.chunk_name(at)
                ))
                .with_current(head.map(|head| head.revision)));
            }
            if tx.grid(scope).map(|grid| grid.chunks == 0 && !grid.partial)? {
                tx.set_partial(scope, true)?;
            }
            tx.remove_chunk(scope, at, Noted)?;
            tx.bringing_in(|tx| chunk.map_or(Ok(()), |chunk| tx.update_chunk(scope, at, chunk)))?;
            tx.mark_in_sync(scope, at, tag)
        })
    }

    /// A change in the transaction that set the mark has the mark's own revision.
    pub(super) fn outdate_mark(&mut self, scope: &Scope, at: Coord) -> Result<()> {
        if let Some(mark) = self.snapshot.sync_mark(scope, at)? {
            let mark = SyncMark { revision: OUTDATED, ..mark };
            self.put(Table::Remote, key::chunk(scope.number(), at), |out| {
                write_sync_mark(out, &mark)
            });
        }
        Ok(())
    }

    /// A cell whose chunk is deleted here stays known, and so takes writes.
    pub(crate) fn remember_deletion(&mut self, scope: &Scope, at: Coord) -> Result<()> {
        if self.is_unknown_if_empty(scope, at)? {
            self.put(Table::Remote, key::chunk(scope.number(), at), |out| {
                write_sync_mark(out, &DELETED_HERE)
            });
        }
        Ok(())
    }

    fn evict_if_clean(&mut self, scope: &Scope, chunks: &[Coord]) -> Result<u64> {
        let mut evicted = 0;
        for &at in chunks {
            if !self.snapshot.sync_state(scope, at)?.is_dirty()
                && self.remove_chunk(scope, at, Silent)?
            {
                self.set_partial(scope, true)?;
                self.delete(Table::Remote, key::chunk(scope.number(), at));
                evicted += 1;
            }
        }
        Ok(evicted)
    }
}

impl Core {
    pub fn evict(
        self: &Arc<Self>,
        scope: &Scope,
        centre: Coord,
        keep_bytes: u64,
        job: &Job,
    ) -> Result<u64> {
        let snapshot = self.snapshot()?;
        if snapshot.reader(scope)?.template.is_some() {
            return Err(Error::invalid(format_args!(
                "{scope} is an instance, so its template would show through"
            )));
        }
        let (mut total, mut clean_by_distance) = (0, BTreeMap::<u32, u64>::new());
        snapshot.weigh_chunks(scope, |at, bytes, is_clean| {
            total += bytes;
            *clean_by_distance.entry(distance(centre, at)).or_default() +=
                if is_clean { bytes } else { 0 };
            Ok(())
        })?;
        // All that lies beyond `edge` goes, and `excess` bytes of that shell itself.
        let (mut edge, mut excess) = (0, total.saturating_sub(keep_bytes));
        for (&distance, &bytes) in clean_by_distance.iter().rev() {
            edge = distance;
            if bytes >= excess || Some(&distance) == clean_by_distance.keys().next() {
                break;
            }
            excess -= bytes;
        }
        let (mut doomed, mut evicted) = (Vec::new(), 0);
        let mut evict = |doomed: &mut Vec<Coord>| {
            job.step("evicting", evicted, 0)?;
            evicted += self
                .write(&Intent::imported(), |tx| tx.evict_if_clean(scope, &std::mem::take(doomed)))?
                .into_value();
            Ok::<_, Error>(evicted)
        };
        snapshot.weigh_chunks(scope, |at, bytes, is_clean| {
            let distance = distance(centre, at);
            if is_clean && (distance > edge || distance == edge && excess > 0) {
                excess = if distance == edge { excess.saturating_sub(bytes) } else { excess };
                doomed.push(at);
            }
            if doomed.len() < BATCH_ITEMS { Ok(()) } else { evict(&mut doomed).map(drop) }
        })?;
        evict(&mut doomed)
    }
}
