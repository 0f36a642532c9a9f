//! The parts of an open store that work beside its calls: starting them, and closing it.

use std::sync::Arc;

use super::follow::catch_up;
use super::janitor::Janitor;
use crate::areas::prefetch::Prefetches;
use crate::compaction::compactor::Compactor;
use crate::error::Result;
use crate::pyramid::upkeep::Pyramids;
use crate::runtime::Core;
use crate::shipping::replicator::Replicator;
use crate::storage::Mode;
use crate::views::shared::Views;

/// Dropping it closes the store.
pub(super) struct Parts {
    core: Arc<Core>,
    pub views: Arc<Views>,
    pub prefetches: Arc<Prefetches>,
    pub pyramids: Arc<Pyramids>,
    pub janitor: Arc<Janitor>,
    pub compactor: Arc<Compactor>,
    pub replicator: Option<Arc<Replicator>>,
}

impl Parts {
    pub fn start(core: &Arc<Core>) -> Result<Self> {
        let parts = Self {
            core: core.clone(),
            replicator: Replicator::start(core)?,
            views: Views::new(core),
            prefetches: Prefetches::new(core),
            pyramids: Pyramids::new(core),
            janitor: Janitor::new(core),
            compactor: Compactor::new(core),
        };
        let (followed, views) = (Arc::downgrade(core), Arc::downgrade(&parts.views));
        core.engine.follow(Box::new(move |tables, from, publish| {
            let open = followed.upgrade().zip(views.upgrade());
            open.map_or(Ok(()), |(core, views)| catch_up(&core, &views, tables, from, publish))
        }))?;
        if core.engine.mode() == Mode::Write {
            parts.janitor.start()?;
            parts.compactor.start()?;
            core.engine.incidents().watch("finding the pyramids", || {
                parts.pyramids.find().map(|grids| parts.pyramids.note_due(grids))
            });
        }
        Ok(parts)
    }

    pub fn close(&self) -> Result<()> {
        let Core { engine, turns, workers, cache, .. } = &*self.core;
        engine.process().refuse_child()?;
        let replicated = self.replicator.as_ref().map_or(Ok(()), |replicator| replicator.finish());
        engine.begin_closing();
        turns.close();
        self.janitor.rounds.stop(engine.incidents());
        self.compactor.rounds.stop(engine.incidents());
        self.pyramids.keeper.stop(engine.incidents());
        workers.stop();
        let outcome = engine.close().and(replicated);
        cache.reset(u64::MAX, &Default::default(), || outcome)
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        if self.core.engine.process().is_inherited() {
            // Its files, locks and threads are the parent's, so it must never be taken apart.
            let Self { views, prefetches, pyramids, janitor, compactor, replicator, .. } = self;
            return std::mem::forget((
                views.clone(),
                prefetches.clone(),
                pyramids.clone(),
                janitor.clone(),
                compactor.clone(),
                replicator.clone(),
            ));
        }
        let _ = self.close();
    }
}
