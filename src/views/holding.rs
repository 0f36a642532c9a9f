//! What must be in memory so that reading and writing a view's chunks needs no disk.

use std::sync::Arc;

use super::plan::ViewPlan;
use crate::access::Snapshot;
use crate::chunks::cells::has_content;
use crate::commit::changes::Address;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Span, Table, key, pyramid};
use crate::keys::{Coord, RuntimeId};
use crate::model::{Holder, Home, PUBLIC_GRID, Part};
use crate::runtime::Core;
use crate::runtime::cache::LATEST;
use crate::storage::{Holding, Step};

/// How often a chunk is read again because commits keep touching its stripe of the cache.
const ATTEMPTS: usize = 64;

struct Pin(Arc<Core>, Address);

impl Drop for Pin {
    fn drop(&mut self) {
        self.0.cache.unpin(self.1);
    }
}

/// Keeps a cell's chunk resident, and the rows that a write to it would read.
pub(super) struct CellHold {
    _pin: Pin,
    _rows: Holding,
    /// Whether the chunk had rows of its own. A chunk without them needs more to be held.
    pub is_own: bool,
    /// Whether a partial scope lacks the chunk without knowing that there is none.
    pub is_unknown: bool,
}

struct Rows<'a> {
    core: &'a Arc<Core>,
    holding: Holding,
}

impl Rows<'_> {
    fn hold(&mut self, table: Table, span: Span) -> Result<()> {
        while !self.holding.add(&self.core.engine.tables()?, table, span.clone())? {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        Ok(())
    }

    fn hold_one(&mut self, table: Table, key: &[u8]) -> Result<()> {
        self.hold(table, Span { start: key.into(), end: Some(key::after(key)) })
    }

    /// The records under a prefix of the index by holder, and all that they carry.
    fn hold_records(&mut self, prefix: &[u8]) -> Result<()> {
        let (mut prefixes, mut seen) = (vec![Span::prefix(prefix)], foldhash::HashSet::default());
        while let Some(span) = prefixes.pop() {
            self.hold(Table::RecordsByHolder, span.clone())?;
            let mut keys = Vec::new();
            self.core.engine.tables()?.scan(Table::RecordsByHolder, &span, |key, _| {
                keys.push(key::parse_record_index(Table::RecordsByHolder, key)?.to_owned());
                Ok(Step::Next)
            })?;
            for record in keys.into_iter().filter(|record| seen.insert(record.clone())) {
                self.hold_one(Table::Records, record.as_bytes())?;
                prefixes.push(Span::prefix(&key::holder(Holder::Carrier(&record))));
            }
        }
        Ok(())
    }
}

/// The rows that every write to the scope may read.
pub(super) fn hold_scope(core: &Arc<Core>, plan: &ViewPlan) -> Result<Holding> {
    let (scope, mut rows) = (&plan.scope, Rows { core, holding: Holding::default() });
    for grid in [scope, scope.root()] {
        rows.hold_one(Table::GridIndex, &key::grid_by_key(grid.key()))?;
    }
    for grid in [scope.number(), scope.root().number(), PUBLIC_GRID]
        .into_iter()
        .chain(scope.identity().template)
    {
        rows.hold_one(Table::Grids, &key::grid(grid))?;
        rows.hold_one(Table::Pyramid, &pyramid::plan_key(grid))?;
        rows.hold(Table::Settings, Span::prefix(&key::setting(grid, &[key::CHANNEL_TAG])))?;
    }
    Ok(rows.holding)
}

/// `None` for a cell that the scope's geometry does not have.
pub(super) fn hold_cell(core: &Arc<Core>, plan: &ViewPlan, at: Coord) -> Result<Option<CellHold>> {
    let (scope, grid) = (&plan.scope, plan.scope.number());
    if !scope.has_cell(at) {
        return Ok(None);
    }
    core.cache.pin((grid, at));
    let pin = Pin(core.clone(), (grid, at));
    let (snapshot, chunk) = make_resident(core, plan, at)?;
    let home = chunk.as_ref().map(|chunk| chunk.0.home);
    let (is_own, mut rows) =
        (home.is_some_and(|home| home.grid == grid), Rows { core, holding: Holding::default() });
    // A tool that lacks the game's geometry cannot add places, so it has nothing to ask about them.
    if let Some(id) = scope.runtime_id(at).ok().or(chunk.as_ref().map(|chunk| chunk.head().id)) {
        let in_place = key::record_by_holder(Holder::Runtime(id), scope.root().number(), "");
        if !is_own || grid != PUBLIC_GRID && plan.records {
            rows.hold_one(Table::Directory, &key::directory(id))?;
        }
        if grid != PUBLIC_GRID {
            rows.hold_one(Table::Places, &key::place(grid, &Part::Chunk(at)))?;
        }
        if grid != PUBLIC_GRID && !is_own {
            rows.hold(Table::RecordsByHolder, Span::prefix(&in_place))?;
            if RuntimeId::packed(id.unpack()) == Some(id) {
                rows.hold_one(Table::Parts, &key::chunk(PUBLIC_GRID, id.unpack()))?;
            }
        }
        if plan.records {
            rows.hold_records(&in_place)?;
        }
        for home in [Home { grid, id }].into_iter().chain(home).filter(|_| plan.state) {
            rows.hold_one(Table::Blobs, &key::home(home))?;
        }
        let sends_lods = plan.deltas.as_ref().is_some_and(|parts| parts.lods);
        for home in [Home { grid, id }].into_iter().chain(home).filter(|_| sends_lods) {
            rows.hold(Table::Blobs, Span::through(key::lod(home, 0), &key::lod(home, u32::MAX)))?;
        }
    }
    if let Some(template) = scope.identity().template {
        rows.hold_one(Table::Parts, &key::chunk(template, at))?;
    }
    if snapshot.is_partial(scope)? {
        rows.hold_one(Table::Remote, &key::chunk(grid, at))?;
    }
    let is_unknown = !has_content(chunk.as_ref()) && snapshot.is_unknown_if_empty(scope, at)?;
    Ok(Some(CellHold { _pin: pin, _rows: rows.holding, is_own, is_unknown }))
}

fn make_resident(
    core: &Arc<Core>,
    plan: &ViewPlan,
    at: Coord,
) -> Result<(Snapshot, Option<crate::Chunk>)> {
    let (scope, channels) = (&plan.scope, plan.channel_set());
    for _ in 0..ATTEMPTS {
        let snapshot = core.snapshot()?;
        snapshot.chunk_with(scope, at, channels)?;
        match core.cache.peek((scope.number(), at), LATEST) {
            Some(chunk) if chunk.as_ref().is_none_or(|chunk| chunk.0.unloaded(channels) == 0) => {
                return Ok((snapshot, chunk));
            }
            _ => {}
        }
    }
    Err(Error::new(
        ErrorKind::OverLimit,
        format_args!("{} does not fit the memory budget", scope.chunk_name(at)),
    ))
}
