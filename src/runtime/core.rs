//! What all handles to one open store share.

use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};

use super::backlog::Backlog;
use super::cache::Cache;
use super::ledger::Ledger;
use super::options::Options;
use super::scope::Registry;
use super::turns::Turns;
use super::workers::Workers;
use crate::commit::changes::Changes;
use crate::error::Result;
use crate::format::meta::{self, Ids};
use crate::model::FileId;
use crate::page::UniformPages;
use crate::storage::{Engine, Mode, Source};

pub(crate) struct Core {
    pub cache: Cache,
    pub engine: Engine,
    pub options: Options,
    pub scopes: Registry,
    pub turns: Arc<Turns<Ledger>>,
    /// Not rolled back with a transaction, whose scope handles may outlive it.
    pub next_grid: AtomicU32,
    pub workers: Workers,
    pub uniform_pages: Box<UniformPages>,
    /// The files that are being written, which the janitor must leave alone.
    pub staged_files: Mutex<foldhash::HashSet<FileId>>,
    pub ids: Ids,
    /// `None` unless the store is replicated.
    pub backlog: Option<Backlog>,
    listeners: RwLock<Vec<Weak<dyn Listener>>>,
}

/// A part of the store that follows the commits.
pub(crate) trait Listener: Send + Sync {
    /// The commit is visible, and the next transaction waits for this to return.
    fn committed(self: Arc<Self>, changes: &Changes);
}

impl Core {
    pub fn open(source: &Source, options: &Options) -> Result<Arc<Self>> {
        let engine = Engine::open(source, options.storage_settings())?;
        let tables = engine.tables()?;
        let ids = tables.required(meta::IDS, Ids::read)?;
        // Read now, so that the first tick does not have to.
        let ledger =
            if engine.mode() == Mode::Follow { Ledger::default() } else { Ledger::read(&tables)? };
        Ok(Arc::new(Self {
            cache: Cache::new(options.chunk_cache_bytes()),
            options: options.clone(),
            scopes: Registry::new(options.geometries.clone()),
            turns: Turns::new(ledger),
            next_grid: tables.required(meta::NEXT_GRID, meta::read_number::<u32>)?.into(),
            workers: Workers::new(options.worker_count(), engine.incidents().clone()),
            staged_files: Mutex::default(),
            uniform_pages: UniformPages::new(),
            // A scratch store's revisions are not the file's.
            ids: if engine.mode() == Mode::Scratch { ids.renewed()? } else { ids },
            backlog: options
                .bucket
                .as_ref()
                .filter(|_| engine.mode() == Mode::Write)
                .map(|_| Backlog::new()),
            engine,
            listeners: RwLock::default(),
        }))
    }

    pub fn now(&self) -> i64 {
        (self.options.clock)()
    }

    /// It hears of each commit for as long as it lives.
    pub fn listen<L: Listener + 'static>(&self, listener: L) -> Arc<L> {
        let listener = Arc::new(listener);
        let mut listeners = self.listeners.write();
        listeners.retain(|other| other.strong_count() > 0);
        listeners.push(Arc::<L>::downgrade(&listener));
        listener
    }

    pub fn tell_listeners(&self, changes: &Changes) {
        for listener in self.listeners.read().iter().filter_map(Weak::upgrade) {
            listener.committed(changes);
        }
    }
}
