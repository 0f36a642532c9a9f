use super::Remote;
use super::agreement::Agreement;
use super::changed::{Changed, Fate};
use super::manifest::Manifest;
use super::packs::PackWriter;
use super::staging::Staging;
use crate::error::{Error, ErrorKind, Result};
use crate::{Area, Coord, Intent, Job, Scope, Snapshot, Store};

/// A longer chain of pushes is cut by a whole one, so that a pull stays quick.
const MAX_CHAIN: usize = 256;
const MARK_STEP_CHUNKS: usize = 512;

/// How to push.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct PushOptions {
    /// Pushes although another store made the latest push and this one has not pulled it. What
    /// that store pushed is replaced, and its own next push is refused. A partial scope replaces
    /// only what it holds.
    pub take_over: bool,
    /// Sends everything, not only what changed.
    pub whole: bool,
    /// Afterwards sets the upload time of each chunk that was sent, which writes to the store.
    pub mark_uploaded: bool,
}

/// What a push sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pushed {
    /// The number of the scope's latest push: this one, unless there was nothing to send.
    pub generation: u64,
    /// Whether it stands alone, rather than adding to the pushes before it.
    pub whole: bool,
    /// Chunks that were sent.
    pub chunks: u64,
    /// Records that were sent.
    pub records: u64,
    /// Deletions of either that were sent.
    pub deletions: u64,
    /// The size of the objects that were written.
    pub bytes: u64,
}

/// Sends one revision of a scope, with its hosted grids and records: only what has changed since
/// the last push or pull, where the change feed still reaches back that far. It takes effect with
/// its last object, so one that is broken off leaves the earlier push as it was.
///
/// ```
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// # let world = store.scope("")?;
/// # let folder = tempfile::tempdir()?;
/// # let url = format!("file://{}", folder.path().display());
/// let remote = object_storage::Remote::new(&url, [])?;
/// let pushed = object_storage::push(&store, &world, &remote, &Default::default(), &Job::new())?;
/// println!("{} bytes were sent", pushed.bytes);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `Fenced` if another store pushed last. `Conflict` if another push finishes meanwhile, or if a
/// partial scope that takes over lacks type names of the remote's.
/// `StartAgain` if the scope is partial and the feed has lost what changed. `Io`, `Cancelled`.
pub fn push(
    store: &Store,
    scope: &Scope,
    remote: &Remote,
    options: &PushOptions,
    job: &Job,
) -> Result<Pushed> {
    if let Some(host) = scope.host() {
        return Err(Error::invalid(format_args!("{scope} is pushed with its host, {host}")));
    }
    // In this order, a push from this store that is in the chain is never newer than the snapshot.
    let chain = Manifest::chain(remote, scope.key())?;
    store.refresh()?;
    let snapshot = store.snapshot()?;
    let grids: Vec<Scope> =
        [scope.clone()].into_iter().chain(snapshot.hosted_grids(scope)?).collect();
    let is_partial = grids
        .iter()
        .try_fold(false, |any, grid| snapshot.scope_info(grid).map(|info| any || info.partial))?;
    let base = match chain.last() {
        Some(latest) => Agreement::with(&snapshot, scope, latest)?,
        None => None,
    };
    if base.is_none() && !chain.is_empty() && !options.take_over {
        let advice = "pull it first, or take the scope over, which replaces it";
        return Err(Error::new(
            ErrorKind::Fenced,
            format_args!("the latest push of {scope} is from another store; {advice}"),
        ));
    }
    if base.is_none() && !chain.is_empty() && is_partial {
        refuse_other_palette(store, &snapshot, &grids, remote, &chain, job)?;
    }
    let added: u64 = chain.iter().skip(1).map(Manifest::pack_bytes).sum();
    let is_overgrown = chain.len() >= MAX_CHAIN
        || chain.first().is_some_and(|whole| added > whole.pack_bytes().max(1 << 20));
    // A partial scope can only add to earlier pushes, so even all of it needs the deletions.
    let needs_changes = is_partial || !options.whole && !is_overgrown;
    let mut changed = None;
    if let Some(base) = base.filter(|_| needs_changes) {
        match Changed::since(&snapshot, &grids, &base) {
            Ok(found) => changed = Some(found),
            Err(error) if error.kind() != ErrorKind::StartAgain => return Err(error),
            Err(error) if is_partial && !options.whole => {
                return Err(error.within(format_args!(
                    "{scope} is partial, and a whole push of it would send no deletions"
                )));
            }
            Err(_) => {}
        }
    }
    let sends_all = changed.is_none() || options.whole;
    let mut changed = changed.unwrap_or_default();
    if sends_all {
        changed.keep_only_deletions();
    }
    let whole = sends_all && (!is_partial || chain.is_empty());
    let mut manifest = Manifest::new(
        scope.key(),
        chain.last(),
        whole,
        &snapshot.feed_cursor(),
        snapshot.revision(),
    );
    let mut sender = Sender {
        snapshot: &snapshot,
        packs: PackWriter::new(remote, &snapshot, &manifest),
        job,
        report: Pushed { whole, ..Pushed::default() },
    };
    sender.send(&grids, &changed, sends_all)?;
    let mut report = sender.report;
    manifest.packs = sender.packs.finish()?;
    if manifest.packs.is_empty() {
        return Ok(Pushed { generation: manifest.generation - 1, ..report });
    }
    job.step("pushing", report.chunks + report.records, 0)?;
    (report.generation, report.bytes) =
        (manifest.generation, manifest.pack_bytes() + manifest.publish(remote, snapshot.access())?);
    if options.mark_uploaded && !snapshot.scope_info(scope)?.sealed {
        for grid in &grids {
            mark_uploaded(store, &snapshot, grid, (!sends_all).then_some(&changed))?;
        }
    }
    Ok(report)
}

/// The chunks that a partial scope leaves at the remote are read with the palette and the channels
/// that it sends.
fn refuse_other_palette(
    store: &Store,
    ours: &Snapshot,
    grids: &[Scope],
    remote: &Remote,
    chain: &[Manifest],
    job: &Job,
) -> Result<()> {
    let packs =
        chain.iter().flat_map(|manifest| &manifest.packs).filter(|pack| pack.within.is_none());
    let staging = Staging::fetch(store, None, (remote, grids[0].key()), packs, job)?;
    let theirs = staging.store.snapshot()?;
    for grid in grids {
        let Some(counterpart) = theirs.find_scope(grid.key())? else { continue };
        let declared = ours.channels(grid)?;
        for info in theirs.channels(&counterpart)? {
            if declared.iter().any(|own| own.name == info.name && own.describe() != info.describe())
            {
                return Err(Error::conflict(format_args!(
                    "{grid} is partial, and the channel {:?} is {} at the remote but not here",
                    info.name,
                    info.describe()
                )));
            }
        }
        let palette = ours.palette(grid)?;
        for (number, info) in theirs.palette(&counterpart)? {
            if palette.get(&number).is_none_or(|own| own.name != info.name) {
                return Err(Error::conflict(format_args!(
                    "{grid} is partial, and type {number} is {:?} at the remote but not here; pull into a new store, and copy from this one into that",
                    info.name
                )));
            }
        }
    }
    Ok(())
}

struct Sender<'a> {
    snapshot: &'a Snapshot,
    packs: PackWriter<'a>,
    job: &'a Job,
    report: Pushed,
}

impl Sender<'_> {
    /// Sends what has changed, and then everything if `all`.
    fn send(&mut self, grids: &[Scope], changed: &Changed, all: bool) -> Result<()> {
        if !all && changed.is_empty() {
            return Ok(());
        }
        // The host's flags guard whatever follows, so they go with every push.
        let lines = self.packs.at(None)?;
        lines.begin()?;
        for grid in grids {
            // A channel's declaration outlasts a pull, so the journal cannot tell if it was sent.
            if !all && !changed.scopes && self.snapshot.channels(grid)?.is_empty() {
                continue;
            }
            let mut info = self.snapshot.scope_info(grid)?;
            (info.template, info.partial) = (None, false);
            lines.scope(&info)?;
        }
        grids.iter().try_for_each(|grid| lines.land(grid, &[]))?;
        lines.end()?;
        self.send_changed(grids, changed)?;
        if all { self.send_all(grids) } else { Ok(()) }
    }

    fn send_changed(&mut self, grids: &[Scope], changed: &Changed) -> Result<()> {
        let snapshot = self.snapshot;
        // Each changed record is first taken out, so that no order of putting them back meets a cycle.
        for key in changed.records.keys() {
            self.packs.at(None)?.deleted_record(key, 0)?;
        }
        for key in changed.records.keys() {
            match snapshot.record(key)? {
                Some(record) if record.place.saved().scope_key == grids[0].key() => {
                    self.record(&record, None)?
                }
                _ => self.report.deletions += 1,
            }
        }
        for grid in grids {
            for (at, fate) in changed.chunks_of(grid) {
                let chunk = snapshot.chunks(grid, Area::new(at, at)).next().transpose()?;
                let is_gone = !chunk.as_ref().is_some_and(|chunk| chunk.head().has_content());
                // Any other that is gone was evicted, or was never known.
                let is_deleted = match fate {
                    Fate::Deleted => is_gone,
                    Fate::Rederived => chunk.is_none() && !snapshot.is_partial(grid)?,
                    Fate::Written | Fate::Made => false,
                };
                if is_deleted {
                    self.packs.at(Some((grid, at)))?.deleted_chunk(grid, at)?;
                    self.report.deletions += 1;
                }
                chunk.map_or(Ok(()), |chunk| self.chunk(grid, &chunk))?;
            }
        }
        Ok(())
    }

    fn send_all(&mut self, grids: &[Scope]) -> Result<()> {
        let snapshot = self.snapshot;
        for grid in grids {
            snapshot.chunks(grid, Area::ALL).try_for_each(|chunk| self.chunk(grid, &chunk?))?;
        }
        for record in snapshot.records(&grids[0]) {
            let record = record?;
            // Added to earlier pushes, a record must reach a pull of the box that it has left.
            let location =
                if self.report.whole { snapshot.record_location(&record.key)? } else { None };
            self.record(
                &record,
                location.as_ref().and_then(|location| Some((&location.scope, location.at?))),
            )?;
        }
        Ok(())
    }

    fn chunk(&mut self, grid: &Scope, chunk: &crate::Chunk) -> Result<()> {
        self.report.chunks += 1;
        self.job.step("pushing", self.report.chunks + self.report.records, 0)?;
        self.packs.at(Some((grid, chunk.at())))?.chunk(grid, chunk)
    }

    fn record(&mut self, record: &crate::Record, place: Option<(&Scope, Coord)>) -> Result<()> {
        self.report.records += 1;
        self.job.step("pushing", self.report.chunks + self.report.records, 0)?;
        self.packs.at(place)?.record(record)
    }
}

fn mark_uploaded(
    store: &Store,
    sent: &Snapshot,
    grid: &Scope,
    changed: Option<&Changed>,
) -> Result<()> {
    let mut heads: Box<dyn Iterator<Item = _>> = match changed {
        None => Box::new(sent.heads(grid, Area::ALL)),
        Some(changed) => Box::new(
            changed.chunks_of(grid).flat_map(|(at, _)| sent.heads(grid, Area::new(at, at))),
        ),
    };
    loop {
        let step: Vec<_> = heads.by_ref().take(MARK_STEP_CHUNKS).collect::<Result<_>>()?;
        if step.is_empty() {
            return Ok(());
        }
        store.write_as(&Intent::imported(), |tx| {
            step.iter()
                .try_for_each(|(at, head)| tx.mark_uploaded(grid, *at, head.revision()).map(drop))
        })?;
    }
}
