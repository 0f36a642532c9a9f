//! What all handles to one open store share.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use parking_lot::Mutex;

use super::Options;
use super::cache::Cache;
use super::janitor::Janitor;
use super::scope::Registry;
use super::turns::Turns;
use super::workers::Workers;
use crate::access::Snapshot;
use crate::access::transaction::Ledger;
use crate::areas::prefetch::Request;
use crate::error::Result;
use crate::format::meta::{self, Ids};
use crate::history::trim::Trimmer;
use crate::model::FileId;
use crate::page::UniformPages;
use crate::pyramid::upkeep::Pyramids;
use crate::records::markers::MarkerPass;
use crate::storage::{Engine, Mode, Source};
use crate::views::registry::Views;

pub(crate) struct Core {
    pub(crate) cache: Cache,
    pub engine: Engine,
    pub options: Options,
    pub(crate) scopes: Registry,
    pub(crate) turns: Arc<Turns<Ledger>>,
    /// Not rolled back with a transaction, whose scope handles may outlive it.
    pub(crate) next_grid: AtomicU32,
    pub(crate) workers: Workers,
    pub(crate) prefetches: Mutex<VecDeque<Request>>,
    pub(crate) janitor: Janitor,
    pub(crate) trimmer: Mutex<Trimmer>,
    pub(crate) marker_pass: MarkerPass,
    pub(crate) uniform_pages: Box<UniformPages>,
    /// The files that are being written, which the janitor must leave alone.
    pub(crate) staged_files: Mutex<foldhash::HashSet<FileId>>,
    pub(crate) views: Views,
    pub(crate) pyramids: Pyramids,
    pub ids: Ids,
}

impl Core {
    pub(crate) fn open(source: &Source, options: &Options) -> Result<Arc<Self>> {
        let engine = Engine::open(source, options.storage_settings())?;
        let tables = engine.tables()?;
        let ids = tables.required(meta::IDS, Ids::read)?;
        // Read now, so that the first tick does not have to.
        let ledger =
            if engine.mode() == Mode::Follow { Ledger::default() } else { Ledger::read(&tables)? };
        let core = Arc::new(Self {
            cache: Cache::new(options.chunk_cache_bytes()),
            options: options.clone(),
            scopes: Registry::new(options.geometries.clone()),
            turns: Turns::new(ledger),
            next_grid: tables.required(meta::NEXT_GRID, meta::read_number::<u32>)?.into(),
            workers: Workers::new(options.worker_count(), engine.incidents().clone()),
            prefetches: Mutex::default(),
            trimmer: Mutex::default(),
            marker_pass: MarkerPass::default(),
            janitor: Janitor::default(),
            staged_files: Mutex::default(),
            views: Views::default(),
            pyramids: Pyramids::default(),
            uniform_pages: UniformPages::new(),
            // A scratch store's revisions are not the file's.
            ids: if engine.mode() == Mode::Scratch { ids.renewed()? } else { ids },
            engine,
        });
        let weak = Arc::downgrade(&core);
        core.engine.follow(Box::new(move |tables, from, publish| {
            weak.upgrade().map_or(Ok(()), |core| core.catch_up(tables, from, publish))
        }))?;
        Ok(core)
    }

    pub fn snapshot(self: &Arc<Self>) -> Result<Snapshot> {
        Ok(Snapshot { core: self.clone(), tables: self.engine.tables()?, cached: true })
    }

    pub fn now(&self) -> i64 {
        (self.options.clock)()
    }

    pub(crate) fn close(&self) -> Result<()> {
        self.engine.process().refuse_child()?;
        self.engine.begin_closing();
        self.turns.close();
        self.janitor.stop(self.engine.incidents());
        self.pyramids.keeper.stop(self.engine.incidents());
        self.workers.stop();
        let outcome = self.engine.close();
        self.cache.reset(u64::MAX, &Default::default(), || outcome)
    }
}
