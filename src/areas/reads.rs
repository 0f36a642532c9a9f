//! Reading the chunks of an area.

use std::collections::VecDeque;
use std::sync::Arc;

use super::nearest::{self, Nearest};
use super::rows::{Found, PartRows, Row};
use crate::access::listing::{BATCH_ITEMS, Batch, Kind};
use crate::access::snapshot::GridReader;
use crate::access::{Listing, Snapshot};
use crate::chunks::reads::Shell;
use crate::error::{Error, Result};
use crate::format::chunk::read_part;
use crate::format::{Key, Reader, Table, key};
use crate::keys::{Area, Coord};
use crate::model::{Chunk, ChunkData, Head, Home};
use crate::page::Page;
use crate::runtime::Scope;
use crate::runtime::workers::Pipeline;

/// A batch ends early once its overrides take this much memory.
pub(super) const BATCH_BYTES: usize = 2 << 20;

impl Snapshot {
    /// The chunks within a Chebyshev distance of `centre`: nearest first, then by x, y, z. They
    /// become resident. The cost follows the chunks that are there, not the radius.
    ///
    /// ```
    /// # let store = chunkvault::Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// for chunk in store.snapshot()?.near(&world, [0, 4, 0], 8).take(100) {
    ///     println!("{:?}", chunk?.at());
    /// }
    /// # Ok::<(), chunkvault::Error>(())
    /// ```
    pub fn near(&self, scope: &Scope, centre: Coord, radius: u32) -> Listing<Chunk> {
        let mut nearest = Nearest::new(centre, radius);
        let mut loader = Loader::new(self, scope, true);
        self.listing(Kind::Nearest, move |snapshot, batch| {
            let supply = |reader: &GridReader<'_>, from: &[u8]| nearest.next(reader, from);
            loader.fill(snapshot, batch, supply, |at| nearest::position(centre, at))
        })
    }

    /// The chunks in a box, in storage order, which is the fastest and is the same in every store.
    /// For bulk work: they do not become resident. [`Area::ALL`] gives the whole scope.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// for chunk in store.snapshot()?.chunks(&world, Area::ALL) {
    ///     let chunk = chunk?;
    ///     println!("{:?} has {} overrides", chunk.at(), chunk.overrides().len());
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    pub fn chunks(&self, scope: &Scope, area: Area) -> Listing<Chunk> {
        self.chunks_from(scope, area, 0)
    }

    /// From a Morton code on.
    pub(crate) fn chunks_from(&self, scope: &Scope, area: Area, code: u128) -> Listing<Chunk> {
        let mut rows = InOrder { next: (code > 0).then_some(Some(code)), ..InOrder::new(area) };
        let mut loader = Loader::new(self, scope, false);
        self.listing(Kind::StorageOrder, move |snapshot, batch| {
            loader.fill(snapshot, batch, |reader, from| rows.next(reader, from), storage_position)
        })
    }

    /// As [`chunks`](Self::chunks), but only their coordinates and heads. No page is decoded.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// for found in store.snapshot()?.heads(&world, Area::ALL) {
    ///     let (at, head) = found?;
    ///     println!("{at:?} is {:?}", head.origin);
    /// }
    /// # Ok::<(), Error>(())
    /// ```
    pub fn heads(&self, scope: &Scope, area: Area) -> Listing<(Coord, Head)> {
        let (scope, mut in_order) = (scope.clone(), InOrder::new(area));
        self.listing(Kind::StorageOrder, move |snapshot, batch| {
            let reader = snapshot.reader(&scope)?;
            let Some(rows) = in_order.next(&reader, batch.from())? else { return Ok(()) };
            for found in &rows.found {
                let head = reader.head_of(&rows.bytes, found);
                batch.push_row(
                    &storage_position(found.at),
                    head.map(|head| (found.at, reader.own_head(found.at, head, found.grid))),
                );
            }
            batch.resume_after_items();
            Ok(())
        })
    }
}

impl GridReader<'_> {
    pub fn head_of(&self, rows: &[Vec<u8>], found: &Found) -> Result<Head> {
        self.with_row(rows, found, |row| Ok(read_part(found.at, row)?.map(|part| part.head)))
    }
}

fn storage_position(at: Coord) -> Key {
    key::join(&[&key::cell(at)])
}

/// The rows of an area in storage order.
pub(crate) struct InOrder {
    area: Area,
    /// `None` before the start, and `Some(None)` after the end.
    next: Option<Option<u128>>,
    /// Counted only in a sound scan of a whole grid, which must meet the grid's own count.
    seen: Option<u64>,
}

impl InOrder {
    pub fn new(area: Area) -> Self {
        Self { area, next: None, seen: None }
    }

    pub fn next(&mut self, reader: &GridReader<'_>, from: &[u8]) -> Result<Option<PartRows>> {
        let next = *self.next.get_or_insert_with(|| {
            self.seen = (self.area == Area::ALL && from.is_empty()).then_some(0);
            Some(Reader(from).code().unwrap_or(0))
        });
        let Some(code) = next else {
            let Some(seen) = self.seen.take() else { return Ok(None) };
            let grid = reader
                .snapshot
                .grid(reader.scope.number())
                .map_err(|error| error.at_damage(reader.scope))?;
            return match grid.map_or(0, |grid| grid.chunks) {
                count if count == seen => Ok(None),
                count => Err(Table::Parts.damage(format_args!(
                    "{} should have {count} chunks, and has {seen}",
                    reader.scope
                ))),
            };
        };
        let (rows, next) = reader.part_rows(self.area, code, BATCH_ITEMS)?;
        let is_sound = !rows.found.iter().any(|found| matches!(found.row, Row::Damaged(_)));
        self.seen = self.seen.filter(|_| is_sound).map(|seen| seen + rows.found.len() as u64);
        self.next = Some(next);
        Ok(Some(rows))
    }
}

enum Decoded {
    Resident(Chunk),
    /// It has overrides, whose size is not known until they are read.
    Shell(Box<Shell>),
    Loaded(Chunk),
    Failed(Error),
}

/// Turns rows into chunks. Pages are decoded ahead, on the worker threads and on the caller's.
pub(super) struct Loader {
    scope: Scope,
    keep: bool,
    pipeline: Pipeline<Vec<Decoded>>,
    decoded: VecDeque<Decoded>,
    /// Set when the rows have ended, to what ended them.
    ended: Option<Result<()>>,
    /// Chunks that did not become resident because a commit may have changed them.
    pub outdated: Vec<Coord>,
    /// Chunks that a scan has handed out. Once the caller lets go of one, its memory is used again:
    /// allocating on one thread and freeing on another costs as much as decoding.
    spares: VecDeque<Chunk>,
}

impl Loader {
    pub fn new(snapshot: &Snapshot, scope: &Scope, keep: bool) -> Self {
        let pipeline = snapshot.core.workers.pipeline();
        Self {
            scope: scope.clone(),
            keep,
            pipeline,
            decoded: VecDeque::new(),
            ended: None,
            outdated: Vec::new(),
            spares: VecDeque::new(),
        }
    }

    fn fill(
        &mut self,
        snapshot: &Snapshot,
        batch: &mut Batch<Chunk>,
        mut supply: impl FnMut(&GridReader<'_>, &[u8]) -> Result<Option<PartRows>>,
        position: impl Fn(Coord) -> Key,
    ) -> Result<()> {
        let from = batch.from().clone();
        let push = |chunk: Result<Chunk>| match chunk {
            Ok(chunk) => batch.push(position(chunk.at()), Ok(chunk)),
            Err(error) => batch.push_error(error),
        };
        if self.advance(snapshot, |reader| supply(reader, &from), push)? {
            batch.resume_after_items();
        }
        self.outdated.clear();
        Ok(())
    }

    /// Hands out the next few chunks, and says whether there may be more.
    pub fn advance(
        &mut self,
        snapshot: &Snapshot,
        mut supply: impl FnMut(&GridReader<'_>) -> Result<Option<PartRows>>,
        mut take: impl FnMut(Result<Chunk>),
    ) -> Result<bool> {
        let reader = snapshot.reader(&self.scope)?;
        if self.decoded.is_empty() {
            while self.ended.is_none() && self.pipeline.has_room() {
                match supply(&reader) {
                    Ok(Some(rows)) => {
                        let spares =
                            self.spares.drain(..self.spares.len().min(rows.found.len())).collect();
                        let task = reader.task(move |reader| decode(reader, &rows, spares));
                        self.pipeline.push(&reader.snapshot.core.workers, task);
                    }
                    outcome => self.ended = Some(outcome.map(drop)),
                }
            }
            match self.pipeline.pop() {
                Some(decoded) => self.decoded = decoded.into(),
                None => return self.ended.replace(Ok(())).unwrap_or(Ok(())).map(|()| false),
            }
        }
        let (mut fills, mut bytes) = (Vec::new(), 0);
        let keep = self.keep && reader.cached;
        while bytes < BATCH_BYTES
            && let Some(decoded) = self.decoded.pop_front()
        {
            let (chunk, is_new) = match decoded {
                Decoded::Resident(chunk) => (Ok(chunk), false),
                Decoded::Loaded(chunk) => {
                    if !self.keep && is_recyclable(&chunk) {
                        self.spares.push_back(chunk.clone());
                    }
                    (Ok(chunk), true)
                }
                Decoded::Failed(error) => (Err(error), false),
                Decoded::Shell(shell) => {
                    let at = shell.at;
                    let chunk =
                        reader.complete(*shell).inspect(|chunk| bytes += chunk.0.memory_bytes());
                    (chunk.map_err(|error| error.at_damage(self.scope.chunk_name(at))), true)
                }
            };
            take(chunk.map(|chunk| {
                let (grid, at) = (chunk.0.home.grid, chunk.at());
                if keep && is_new {
                    fills.push(((grid, at), Some(chunk.clone())));
                }
                let chunk = reader.own(chunk);
                if keep && grid != self.scope.number() {
                    fills.push(((self.scope.number(), at), Some(chunk.clone())));
                }
                chunk
            }));
        }
        if !fills.is_empty() {
            let outdated = snapshot.core.cache.fill(fills, snapshot.revision());
            self.outdated.extend(outdated.into_iter().map(|(_, at)| at));
        }
        Ok(true)
    }
}

fn decode(reader: &GridReader<'_>, rows: &PartRows, mut spares: Vec<Chunk>) -> Vec<Decoded> {
    let addresses = rows.found.iter().map(|found| (found.grid, found.at)).filter(|_| reader.cached);
    let (cache, mut resident) = (&reader.snapshot.core.cache, Vec::with_capacity(rows.found.len()));
    cache.get_each(addresses, reader.snapshot.revision(), |found| resident.push(found));
    let mut resident = resident.into_iter();
    let decode_one = |found: &Found| match resident.next().flatten().flatten() {
        Some(chunk) if !matches!(found.row, Row::Damaged(_)) => Decoded::Resident(chunk),
        _ => recycle(&mut spares, rows, found)
            .map_or_else(|| decode_anew(reader, rows, found), Decoded::Loaded),
    };
    rows.found.iter().map(decode_one).collect()
}

fn decode_anew(reader: &GridReader<'_>, rows: &PartRows, found: &Found) -> Decoded {
    match reader.with_row(&rows.bytes, found, |row| reader.shell(found.grid, found.at, row)) {
        Ok(shell) if shell.head.override_count() > 0 => Decoded::Shell(shell.into()),
        shell => shell
            .and_then(|shell| reader.complete(shell))
            .map_or_else(Decoded::Failed, Decoded::Loaded),
    }
}

/// The uniform pages, which all chunks share, are the ones that keep their encoding.
pub(super) fn is_recyclable(chunk: &Chunk) -> bool {
    chunk.0.page.as_ref().is_some_and(|page| page.known_encoding().is_none())
}

/// Decodes plain terrain into a spare chunk. Anything else, damage included, is left to the usual way.
pub(super) fn recycle(spares: &mut Vec<Chunk>, rows: &PartRows, found: &Found) -> Option<Chunk> {
    let (Row::Copied(batch, range), false) = (&found.row, spares.is_empty()) else { return None };
    let part = read_part(found.at, &rows.bytes[*batch][range.clone()]).ok()??;
    let encoded = part
        .page
        .filter(|page| Page::uniform_type(page).is_none() && !Page::is_sparse(page))
        .filter(|_| part.head.override_count() == 0)?;
    let mut chunk = spares.pop()?;
    let data = Arc::get_mut(&mut chunk.0)?;
    let page = data.page.take()?.decode_over(encoded)?;
    *data = ChunkData::new(
        found.at,
        part.head,
        Home { grid: found.grid, id: part.head.id },
        Some(page),
    );
    Some(chunk)
}
