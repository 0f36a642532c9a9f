//! The store as an editor's cache of a remote world.

use std::collections::BTreeMap;
use std::fmt::Debug;

use super::drafting::Visibility::{Noted, Silent};
use super::update::ChunkUpdate;
use crate::access::listing::{BATCH_ITEMS, Kind};
use crate::access::{Listing, Snapshot, Transaction};
use crate::areas::reads::InOrder;
use crate::error::{Error, Result};
use crate::format::chunk::{SyncMark, read_part, read_sync_mark, write_sync_mark};
use crate::format::{Span, Table, key};
use crate::job::Job;
use crate::keys::{Area, Coord, distance};
use crate::limits::check_limit;
use crate::model::{Head, Intent, channel_numbers};
use crate::runtime::Scope;
use crate::storage::Step;
use crate::store::Store;
use crate::views::registry::News;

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
    fn of(head: Option<&Head>, mark: Option<SyncMark>) -> Self {
        let revision = head.and_then(Head::authored_revision);
        match (revision, mark) {
            (None, None) => Self::Unknown,
            (None, Some(SyncMark { revision: None, tag })) => Self::RemoteEmpty { tag },
            (_, Some(mark)) if mark.revision == revision => Self::InSync { tag: mark.tag },
            (_, mark) => Self::Dirty { tag: mark.map(|mark| mark.tag) },
        }
    }

    fn is_dirty(&self) -> bool {
        matches!(self, Self::Dirty { .. })
    }
}

impl Snapshot {
    /// How a chunk stands to the remote world.
    pub fn sync_state(&self, scope: &Scope, at: Coord) -> Result<SyncState> {
        Ok(SyncState::of(self.head(scope, at)?.as_ref(), self.sync_mark(scope, at)?))
    }

    /// The dirty chunks of a scope: those that exist, then those that were deleted.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 1))?;
    /// let to_upload = store.snapshot()?.dirty_chunks(&world).collect::<Result<Vec<_>>>()?;
    /// assert_eq!(to_upload, [[0, 0, 0]]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dirty_chunks(&self, scope: &Scope) -> Listing<Coord> {
        let (scope, mut chunks) = (scope.clone(), InOrder::new(Area::ALL));
        self.listing(Kind::Dirty, move |snapshot, batch| {
            let (reader, from) = (snapshot.reader(&scope)?, batch.from().clone());
            let (&phase, from) = from.split_first().unwrap_or((&0, &[]));
            if phase == 0 {
                let Some(rows) = chunks.next(&reader, from)? else {
                    batch.resume(key::join(&[&[1]]));
                    return Ok(());
                };
                for found in &rows.found {
                    let head = reader.head_of(&rows.bytes, found)?;
                    if SyncState::of(Some(&head), snapshot.sync_mark(&scope, found.at)?).is_dirty()
                    {
                        batch.push(key::join(&[&[0], &key::cell(found.at)]), Ok(found.at));
                    }
                }
                batch.resume_after_items();
                return Ok(());
            }
            snapshot.tables.scan(
                Table::Remote,
                &Span::prefix(&key::grid(scope.number())).from(from),
                |key, row| {
                    let at = key::parse_chunk(Table::Remote, key)?.1;
                    if read_sync_mark(row)?.revision.is_some() && reader.head(at)?.is_none() {
                        batch.push(key::join(&[&[1], key]), Ok(at));
                    }
                    Ok(batch.step(BATCH_ITEMS))
                },
            )
        })
    }

    pub(crate) fn has_sync_mark(&self, scope: &Scope, at: Coord) -> Result<bool> {
        Ok(self.sync_mark(scope, at)?.is_some())
    }

    /// Whether a remote has had its say on the cell, and not just a deletion here.
    pub(crate) fn was_filled(&self, scope: &Scope, at: Coord) -> Result<bool> {
        Ok(self.sync_mark(scope, at)?.is_some_and(|mark| mark != DELETED_HERE))
    }

    fn sync_mark(&self, scope: &Scope, at: Coord) -> Result<Option<SyncMark>> {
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

impl Store {
    /// Evicts chunks that are in sync, farthest from `centre` first, until the scope's chunks take
    /// about `keep_bytes` in the file or only dirty ones are left. Returns how many went.
    ///
    /// An eviction is no deletion: the feed does not show it, and it is never pushed. The cell is
    /// [unknown](crate::Cell::Unknown) until it is filled again.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// let (camera, keep_bytes) = ([0, 4, 0], 500 << 20);
    /// let evicted = store.evict(&world, camera, keep_bytes, &Job::new())?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` for an instance. `Cancelled`, and those of [`write`](Self::write).
    pub fn evict(&self, scope: &Scope, centre: Coord, keep_bytes: u64, job: &Job) -> Result<u64> {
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
                .write_as(&Intent::imported(), |tx| {
                    tx.evict_if_clean(scope, &std::mem::take(doomed))
                })?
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
