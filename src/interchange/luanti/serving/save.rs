//! One save of the server's. Each block is answered at once, and converted on another thread while the
//! server prepares the next.
//!
//! A save that is too large for a transaction is first stored as it came, in one commit. Its blocks then
//! enter in steps, which the next start finishes if they are broken off.

use std::io::{BufReader, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use foldhash::HashSet;
use parking_lot::Mutex;

use super::blocks_in::{BlocksIn, CAUSE, Names};
use super::changed::{changed_blocks, mark};
use super::spool::{Change, Spool, read_change};
use crate::background::contain;
use crate::error::{Error, ErrorKind, Result};
use crate::interchange::luanti::UNFINISHED_SAVE;
use crate::interchange::luanti::block::OPAQUE_MAGIC;
use crate::limits::check_limit;
use crate::{Commit, Coord, Intent, Job, Scope, Store};

/// A larger save enters in steps, which bounds its memory.
const MOST_BLOCKS: usize = 16_384;
/// The server waits for the last batch, so they are small.
const BATCH_BLOCKS: usize = 16;
const BATCH_BYTES: usize = 256 << 10;
const WAITING_BATCHES: usize = 64;
const STAYS_AWAKE: Duration = Duration::from_millis(5);
const STEP_BLOCKS: usize = 1024;

/// What all connections share.
pub(super) struct LiveMap {
    pub store: Store,
    pub folder: PathBuf,
    pub keeps_history: bool,
    pub most_blocks: usize,
    scope: Scope,
    /// Held through a save. `None` where it has to be read anew.
    names: Mutex<Option<Names>>,
    finishing: Mutex<()>,
}

impl LiveMap {
    pub fn new(store: &Store, folder: PathBuf) -> Result<Self> {
        let (scope, names) = (store.scope("")?, Mutex::default());
        Ok(Self {
            store: store.clone(),
            folder,
            keeps_history: true,
            most_blocks: MOST_BLOCKS,
            scope,
            names,
            finishing: Mutex::default(),
        })
    }

    /// One transaction. `work` returns whether it is to commit.
    pub fn transact(
        &self,
        work: impl FnOnce(&mut BlocksIn<'_>) -> Result<bool>,
    ) -> Result<Option<Commit>> {
        let mut kept = self.names.lock();
        let mut names =
            kept.take().map_or_else(|| Names::of(&self.store.snapshot()?, &self.scope), Ok)?;
        let mut blocks = BlocksIn::begin(&self.store, &self.scope, &mut names, self.keeps_history)?;
        if !work(&mut blocks)? {
            return Ok(None);
        }
        let commit = blocks.into_transaction().commit()?;
        *kept = Some(names);
        Ok(Some(commit))
    }

    fn take_in_steps(&self, blocks: impl Read) -> Result<()> {
        let staged = self.store.stage_file()?.read(blocks, &Job::new())?.finish()?;
        self.store.write_as(&Intent::imported(), |tx| {
            mark(tx, &self.scope, UNFINISHED_SAVE, tx.revision());
            tx.set_file(&self.scope, UNFINISHED_SAVE, Some(&staged))
        })?;
        self.finish_large_save()
    }

    /// Writing a block again changes nothing, so it starts from the first. A block that the store
    /// will never take fails it once, after all others have entered.
    pub fn finish_large_save(&self) -> Result<()> {
        let _alone = self.finishing.lock();
        let mut blocks = match self.store.snapshot()?.open_file(&self.scope, UNFINISHED_SAVE) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            opened => BufReader::new(opened?),
        };
        let mut refusal = None;
        let (mut step, repaired) = (Vec::new(), self.written_by_tools_meanwhile()?);
        loop {
            let change = read_change(&mut blocks)?;
            let is_last = change.is_none();
            step.extend(change.filter(|(at, _)| !repaired.contains(at)));
            if is_last || step.len() == STEP_BLOCKS.min(self.most_blocks) {
                self.write_step(&std::mem::take(&mut step), &mut refusal)?;
            }
            if is_last {
                break;
            }
        }
        let ended = self.store.write_as(&Intent::imported(), |tx| {
            tx.set_note(&self.scope, UNFINISHED_SAVE, None);
            tx.set_file(&self.scope, UNFINISHED_SAVE, None)
        });
        ended?.wait_durable().and(refusal.map_or(Ok(()), Err))
    }

    /// The blocks that a tool has changed since the large save was broken off. Its work is the later.
    fn written_by_tools_meanwhile(&self) -> Result<HashSet<Coord>> {
        let mut blocks = HashSet::default();
        changed_blocks(&self.store.snapshot()?, &self.scope, UNFINISHED_SAVE, |at, commit| {
            blocks.extend((commit.cause.as_deref() != Some(CAUSE)).then_some(at));
        })?;
        Ok(blocks)
    }

    fn write_step(&self, step: &[Change], refusal: &mut Option<Error>) -> Result<()> {
        match self.transact(|blocks| put_all(blocks, step).map(|()| true)) {
            Err(error) if error.kind() == ErrorKind::OverLimit && step.len() > 1 => step
                .chunks(step.len().div_ceil(2))
                .try_for_each(|half| self.write_step(half, refusal)),
            Err(error) if error.kind() == ErrorKind::OverLimit => {
                log::error!("a large save lacks a block: {error}");
                refusal.get_or_insert(error);
                Ok(())
            }
            outcome => outcome.map(drop),
        }
    }
}

fn put_all(blocks: &mut BlocksIn<'_>, changes: &[Change]) -> Result<()> {
    changes.iter().try_for_each(|(at, block)| blocks.put(*at, block.as_deref()))
}

/// The thread that has the transaction. An empty batch makes it commit.
type Converter = (Sender<Vec<Change>>, JoinHandle<Result<Option<Commit>>>);

/// Dropping it takes the save back.
pub(super) struct Save {
    map: Arc<LiveMap>,
    pub spool: Spool,
    batch: Vec<Change>,
    batch_bytes: usize,
    blocks: usize,
    /// `None` before the first batch, and once the save has turned out too large.
    converter: Option<Converter>,
}

impl Save {
    pub fn new(map: &Arc<LiveMap>) -> Self {
        let spool = Spool::within(&map.folder);
        Self {
            map: map.clone(),
            spool,
            batch: Vec::new(),
            batch_bytes: 0,
            blocks: 0,
            converter: None,
        }
    }

    fn is_too_large(&self) -> bool {
        self.blocks > self.map.most_blocks
    }

    pub fn put(&mut self, at: Coord, block: Option<&[u8]>) -> Result<()> {
        // The blocks of one that has failed midway must not land on later ones.
        if self.blocks == 0 {
            self.map.finish_large_save()?;
        }
        let stored_bytes = block.map_or(0, |block| OPAQUE_MAGIC.len() + block.len());
        check_limit!(MAX_BLOB_BYTES, "the block", stored_bytes)?;
        self.spool.push(at, block)?;
        self.blocks += 1;
        if self.is_too_large() {
            (self.converter, self.batch) = (None, Vec::new());
            return Ok(());
        }
        self.batch.push((at, block.map(Vec::from)));
        self.batch_bytes += block.map_or(0, <[u8]>::len);
        if self.batch.len() < BATCH_BLOCKS && self.batch_bytes < BATCH_BYTES {
            Ok(())
        } else {
            self.hand_over()
        }
    }

    fn hand_over(&mut self) -> Result<()> {
        if self.converter.is_none() {
            let ((sender, batches), map) =
                (crossbeam_channel::bounded(WAITING_BATCHES), self.map.clone());
            let thread = thread::Builder::new().name("chunkvault-luanti-save".into());
            self.converter =
                Some((sender, thread.spawn(move || contain(|| convert(&map, &batches)))?));
        }
        self.batch_bytes = 0;
        // A converter that has failed says why when the save ends.
        self.converter
            .iter()
            .for_each(|(sender, _)| _ = sender.send(std::mem::take(&mut self.batch)));
        Ok(())
    }

    /// Returns once all of it is durable.
    pub fn commit(mut self) -> Result<()> {
        if self.blocks == 0 {
            return Ok(());
        }
        if !self.is_too_large() {
            if !self.batch.is_empty() {
                self.hand_over()?;
            }
            self.hand_over()?;
            let (_, thread) = self.converter.take().ok_or_else(Error::closed)?;
            match thread.join().unwrap_or_else(|_| Err(Error::closed())) {
                Err(error) if error.kind() == ErrorKind::OverLimit && self.blocks > 1 => {}
                outcome => return outcome?.ok_or_else(Error::closed)?.wait_durable(),
            }
        }
        self.map.take_in_steps(self.spool.into_reader()?)
    }
}

fn convert(map: &LiveMap, batches: &Receiver<Vec<Change>>) -> Result<Option<Commit>> {
    map.transact(|blocks| {
        while let Some(batch) = next_batch(batches) {
            if batch.is_empty() {
                return Ok(true);
            }
            put_all(blocks, &batch)?;
        }
        Ok(false)
    })
}

/// A thread that sleeps between batches is woken on the server's core, and the two then take turns.
/// One that stays awake is moved to a free core.
fn next_batch(batches: &Receiver<Vec<Change>>) -> Option<Vec<Change>> {
    let since = Instant::now();
    while batches.is_empty() && since.elapsed() < STAYS_AWAKE {
        thread::yield_now();
    }
    batches.recv().ok()
}
