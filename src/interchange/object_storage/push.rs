use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::Remote;
use super::manifest::{Manifest, PULLED_SETTING, PullNote};
use super::packs::PackWriter;
use crate::error::{Error, ErrorKind, Result};
use crate::keys::morton;
use crate::{Area, Coord, Cursor, Intent, Job, Scope, Snapshot, Store, Subject};

/// A longer chain of pushes is cut by a whole one, so that a pull stays quick.
const MAX_CHAIN: usize = 256;
const MARK_STEP_CHUNKS: usize = 512;

/// How to push.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct PushOptions {
    /// Pushes although another store made the latest push and this one has not pulled it. What
    /// that store pushed is replaced, and its own next push is refused.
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

/// What the feed names since the last push.
#[derive(Default)]
struct Changed {
    /// By grid key and in storage order.
    chunks: BTreeMap<String, BTreeSet<u128>>,
    /// The chunks whose last change was a deletion.
    deleted: HashSet<(Scope, Coord)>,
    records: BTreeSet<String>,
    scopes: bool,
}

/// Sends one revision of a scope, with its hosted grids and records: only what has changed since
/// the last push or pull, where the change feed still reaches back that far. It takes effect with
/// its last object, so one that is broken off leaves the earlier push as it was.
///
/// # Errors
/// `Fenced` if another store pushed last, and `Conflict` if another push finishes meanwhile.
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
    let base = base_cursor(&snapshot, scope, &chain)?;
    if base.is_none() && !chain.is_empty() && !options.take_over {
        let advice = "pull it first, or take the scope over, which replaces it";
        return Err(Error::new(
            ErrorKind::Fenced,
            format_args!("the latest push of {scope} is from another store; {advice}"),
        ));
    }
    let added: u64 = chain.iter().skip(1).map(Manifest::pack_bytes).sum();
    let is_overgrown = chain.len() >= MAX_CHAIN
        || chain.first().is_some_and(|whole| added > whole.pack_bytes().max(1 << 20));
    let changed = match base
        .filter(|_| !options.whole && (is_partial || !is_overgrown))
        .map(|base| changes(&snapshot, scope, &base))
    {
        Some(Err(error)) if error.kind() != ErrorKind::StartAgain => return Err(error),
        Some(Err(error)) if is_partial => {
            return Err(error.within(format_args!(
                "{scope} is partial, and a whole push of it would send no deletions"
            )));
        }
        changed => changed.and_then(Result::ok),
    };
    let whole = changed.is_none() && (!is_partial || chain.is_empty());
    let mut manifest = Manifest::new(
        scope.key(),
        chain.last(),
        whole,
        &snapshot.feed_cursor(),
        snapshot.revision(),
    );
    let mut sender = Sender {
        snapshot: &snapshot,
        packs: PackWriter::new(remote, &snapshot, scope.key()),
        job,
        report: Pushed { whole, ..Pushed::default() },
    };
    sender.send(&grids, changed.as_ref())?;
    let mut report = sender.report;
    manifest.packs = sender.packs.finish()?;
    if manifest.packs.is_empty() {
        return Ok(Pushed { generation: manifest.generation - 1, ..report });
    }
    job.step("pushing", report.chunks + report.records, 0)?;
    (report.generation, report.bytes) =
        (manifest.generation, manifest.pack_bytes() + manifest.publish(remote)?);
    if options.mark_uploaded && !snapshot.scope_info(scope)?.sealed {
        grids
            .iter()
            .try_for_each(|grid| mark_uploaded(store, &snapshot, grid, changed.as_ref()))?;
    }
    Ok(report)
}

/// Where this store's feed stood when it last agreed with the remote's latest push, if it has.
fn base_cursor(snapshot: &Snapshot, scope: &Scope, chain: &[Manifest]) -> Result<Option<Cursor>> {
    let own = |text: &str| text.parse::<Cursor>().ok().filter(|cursor| snapshot.owns(cursor));
    let Some(latest) = chain.last() else { return Ok(None) };
    let note = snapshot
        .setting(scope, PULLED_SETTING)?
        .and_then(|note| serde_json::from_slice::<PullNote>(&note).ok());
    let pulled =
        note.filter(|note| note.manifest == latest.digest).and_then(|note| own(&note.cursor));
    Ok(pulled.or(own(&latest.cursor)))
}

fn changes(snapshot: &Snapshot, scope: &Scope, since: &Cursor) -> Result<Changed> {
    let is_ours = |grid: &Scope| grid.host().unwrap_or(grid) == scope;
    let mut changed = Changed::default();
    for change in snapshot.changes(since)? {
        let change = change?;
        match change.subject {
            Subject::Chunk { scope: grid, at } if is_ours(&grid) => {
                changed.chunks.entry(grid.key().into()).or_default().insert(morton::encode(at));
                _ = if change.deleted {
                    changed.deleted.insert((grid, at))
                } else {
                    changed.deleted.remove(&(grid, at))
                };
            }
            Subject::Record { key, places } if places.iter().any(|(grid, _)| is_ours(grid)) => {
                _ = changed.records.insert(key)
            }
            Subject::Scope { key, host } if key == scope.key() || host.as_ref() == Some(scope) => {
                if change.deleted {
                    return Err(Error::new(
                        ErrorKind::StartAgain,
                        format_args!("{key:?} was dropped since the last push"),
                    ));
                }
                changed.scopes = true;
            }
            _ => {}
        }
    }
    Ok(changed)
}

/// The coordinates that changed in a grid.
fn changed_in<'a>(changed: &'a Changed, grid: &Scope) -> impl Iterator<Item = Coord> + use<'a> {
    changed.chunks.get(grid.key()).into_iter().flatten().map(|&code| morton::decode(code))
}

struct Sender<'a> {
    snapshot: &'a Snapshot,
    packs: PackWriter<'a>,
    job: &'a Job,
    report: Pushed,
}

impl Sender<'_> {
    fn send(&mut self, grids: &[Scope], changed: Option<&Changed>) -> Result<()> {
        let (snapshot, scope) = (self.snapshot, &grids[0]);
        let has_changes = |changed: &Changed| {
            changed.scopes || !changed.chunks.is_empty() || !changed.records.is_empty()
        };
        if changed.is_none_or(has_changes) {
            // The host's flags guard whatever follows, so they go with every push.
            let lines = self.packs.at(None)?;
            lines.begin()?;
            for grid in grids.iter().filter(|_| changed.is_none_or(|changed| changed.scopes)) {
                let mut info = snapshot.scope_info(grid)?;
                (info.template, info.partial) = (None, false);
                lines.scope(&info)?;
            }
            lines.end()?;
        }
        let Some(changed) = changed else { return self.send_all(grids) };
        // Each changed record is first taken out, so that no order of putting them back meets a cycle.
        changed.records.iter().try_for_each(|key| self.packs.at(None)?.deleted_record(key, 0))?;
        for key in &changed.records {
            match snapshot
                .record(key)?
                .filter(|record| record.place.saved().scope_key == scope.key())
            {
                Some(record) => self.record(&record, None)?,
                None => self.report.deletions += 1,
            }
        }
        for grid in grids {
            for at in changed_in(changed, grid) {
                match snapshot.chunks(grid, Area::new(at, at)).next().transpose()? {
                    Some(chunk) => self.chunk(grid, &chunk)?,
                    // A chunk that was evicted is absent too, but is not to be deleted.
                    None if changed.deleted.contains(&(grid.clone(), at)) => {
                        self.packs.at(Some((grid, at)))?.deleted_chunk(grid, at)?;
                        self.report.deletions += 1;
                    }
                    None => {}
                }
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
        Some(changed) => {
            Box::new(changed_in(changed, grid).flat_map(|at| sent.heads(grid, Area::new(at, at))))
        }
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
