//! Keeps a read-only store up with the commits of another process.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::file::medium::Medium;
use super::log::replay::Latest;
use super::pending::stack::Stack;
use super::reader::FileReader;
use super::shared::Shared;
use super::tables::Tables;
use crate::background::contain;
use crate::error::{Error, ErrorKind, Result};
use crate::format::meta::{self, Ids};

/// Is given a new revision, the number of the one before it, and the step that makes the new one
/// visible, which it must take or fail.
pub(crate) type RefreshHook =
    Box<dyn Fn(&Tables, u64, &mut dyn FnMut()) -> Result<()> + Send + Sync>;

pub(super) struct Followed {
    pub medium: Medium,
    pub reader: FileReader,
    pub latest: Latest,
}

pub(super) struct Follower {
    shared: Arc<Shared>,
    /// `None` once closed.
    file: Mutex<Option<Followed>>,
    hook: OnceLock<RefreshHook>,
}

impl Follower {
    pub fn new(shared: Arc<Shared>, file: Followed) -> Self {
        Self { shared, file: Some(file).into(), hook: OnceLock::new() }
    }

    pub fn set_hook(&self, hook: RefreshHook) {
        let _ = self.hook.set(hook);
    }

    pub fn run(&self) -> Result<()> {
        let interval = self.shared.settings.interval.max(std::time::Duration::from_millis(1));
        loop {
            let mut queue = self.shared.queue.lock();
            self.shared.work.wait_while_for(&mut queue, |queue| !queue.closing, interval);
            if queue.closing {
                return Ok(());
            }
            drop(queue);
            // A failure is reported through the status, and the next round tries again.
            self.shared.incidents.watch("the log", || {
                let _ = self.refresh();
                Ok(())
            });
        }
    }

    pub fn refresh(&self) -> Result<()> {
        let mut file = self.file.lock();
        if self.shared.queue.lock().closing {
            return Err(Error::closed());
        }
        let file = file.as_mut().ok_or_else(Error::closed)?;
        let outcome = contain(|| self.advance(file));
        let mut queue = self.shared.queue.lock();
        queue.durable = self.shared.current()?.revision;
        let was_failing = queue.failure.is_some();
        self.shared.report(&mut queue, outcome.clone().err());
        drop(queue);
        match (&outcome, was_failing) {
            (Err(error), false) => {
                log::warn!("{}: cannot follow the writer: {error}", self.shared.source)
            }
            (Ok(()), true) => log::info!("{}: following the writer again", self.shared.source),
            _ => {}
        }
        outcome
    }

    fn advance(&self, file: &mut Followed) -> Result<()> {
        let (settings, current) = (&self.shared.settings, Tables::new(self.shared.current()?));
        let mut reopened = None;
        if file.medium.is_replaced() || file.reader.is_spent() {
            let medium = Medium::for_reading(&self.shared.source)?;
            let reader = FileReader::open(&medium, settings.read_cache_bytes)?;
            reopened = Some((medium, reader));
        }
        let replay = match &reopened {
            Some((medium, reader)) => settings.replay(reader, &medium.log),
            None => settings.replay(&file.reader, &file.medium.log),
        };
        let latest = settings.latest(replay, Some(&file.latest))?;
        let (tables, revisions) = (latest.tables(), latest.revisions);
        if revisions.saved < current.revision()
            || tables.required(meta::IDS, Ids::read)? != current.required(meta::IDS, Ids::read)?
        {
            return Err(Error::new(
                ErrorKind::StartAgain,
                "another store has taken the file's name; open it anew",
            ));
        }
        let mut publish = || {
            self.shared.publish(
                revisions.saved,
                Stack::default(),
                latest.logged.clone(),
                latest.base.clone(),
            )
        };
        match self.hook.get().filter(|_| revisions.saved != current.revision()) {
            Some(hook) => hook(&tables, current.revision(), &mut publish)?,
            None => publish(),
        }
        file.latest = latest;
        if let Some(reopened) = reopened {
            *self.shared.medium.lock() = Some(reopened.0.clone());
            (file.medium, file.reader) = reopened;
        }
        Ok(())
    }

    pub fn close(&self) {
        self.file.lock().take().iter().for_each(|file| file.reader.close());
    }
}
