use std::collections::BTreeSet;
use std::fmt::Debug;

use super::Remote;
use super::agreement::PULL_CAUSE;
use super::arrival::{Arrival, Fetcher};
use super::local::Local;
use super::pull_options::PullOptions;
use super::pushes::Pushes;
use crate::error::{Error, ErrorKind, Result};
use crate::history::Subject;
use crate::maintenance::{Target, Transferred};
use crate::{Intent, Job, Run, Scope, Snapshot, Store};

/// More chunks than this would not fit a transaction, so one is not tried.
const MAX_CHUNKS_AT_ONCE: u64 = 400_000;

/// What a pull brought.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pulled {
    /// The number of the push that the store now has of the scope that was named.
    pub generation: u64,
    /// The keys of all the scopes that were pulled.
    pub scopes: Vec<String>,
    /// Scopes that records may have moved to or from, and that were not brought up to date, because
    /// the store has changed them or has only a part.
    pub partners_left: Vec<String>,
    /// The size of the packs and files that were fetched.
    pub bytes: u64,
    /// What was written.
    pub written: Transferred,
}

/// Makes a scope, and those that were pushed with it, equal to their latest push. Or it does that for a
/// box of one. A store that has an earlier push fetches only the later ones. All is fetched and checked
/// first, and then enters in one commit. The store may then push the scopes, which fences out the store
/// that pushed them before.
///
/// ```no_run
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// let remote = object_storage::Remote::new("file:///srv/worlds", [])?;
/// let mut options = object_storage::PullOptions::default();
/// options.area = Some(Area::around([0, 4, 0], 16));
/// object_storage::pull(&store, "nether", &remote, &options, &Job::new())?;
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `NotFound` if the scope was never pushed. `Conflict` if local changes would be lost, also those that are
/// made meanwhile. `Damaged` for an object that is missing or fails its digest. `Io`, `Cancelled`, and those
/// of [`Store::write`].
pub fn pull(
    store: &Store,
    scope_key: &str,
    remote: &Remote,
    options: &PullOptions,
    job: &Job,
) -> Result<Pulled> {
    loop {
        let mut partners_left = BTreeSet::new();
        let all = match options.alone || options.area.is_some() {
            true => vec![Pushes::read(remote, scope_key)?],
            false => Pushes::read_together(remote, scope_key, |key| {
                mirrored(store, key, remote, &mut partners_left)
            })?,
        };
        let (generation, ours) = (all[0].latest()?.generation, store.snapshot()?);
        let examine = |pushes: &Pushes| {
            Local::examine(&ours, &pushes.scope_key, remote, &pushes.chain, options)
        };
        let locals = all.iter().map(examine).collect::<Result<Vec<_>>>()?;
        let fetcher = Fetcher { store, ours: &ours, remote, options, job };
        let fetched = all
            .iter()
            .zip(locals)
            .filter_map(|(pushes, local)| fetcher.fetch(pushes, local).transpose());
        let arrivals = match fetched.collect::<Result<Vec<_>>>() {
            Err(error) if all.iter().any(|pushes| pushes.were_overtaken(remote, &error)) => {
                continue;
            }
            outcome => outcome?,
        };
        return Ok(Pulled {
            generation,
            scopes: all.iter().map(|pushes| pushes.scope_key.clone()).collect(),
            partners_left: partners_left.into_iter().collect(),
            bytes: arrivals.iter().map(|arrival| arrival.staging.bytes + arrival.file_bytes).sum(),
            written: enter(store, &ours, &arrivals, job)?,
        });
    }
}

/// The pushes of a scope that the store has just as one of them left it. A record may have moved
/// there, and would be gone if that scope stayed as it is. One that must stay behind goes into `left`.
fn mirrored(
    store: &Store,
    scope_key: &str,
    remote: &Remote,
    left: &mut BTreeSet<String>,
) -> Result<Option<Pushes>> {
    let ours = store.snapshot()?;
    if ours.find_scope(scope_key)?.is_none() {
        return Ok(None);
    }
    let pushes = Pushes::read(remote, scope_key)?;
    let options = PullOptions { overwrite: true, ..PullOptions::default() };
    let local = Local::examine(&ours, scope_key, remote, &pushes.chain, &options)?;
    let is_behind = local.news(&pushes.chain).is_none_or(|news| !news.is_empty());
    if is_behind && !local.is_as_pushed() {
        left.insert(scope_key.into());
    }
    Ok(local.is_as_pushed().then_some(pushes))
}

fn enter(
    store: &Store,
    examined: &Snapshot,
    arrivals: &[Arrival<'_>],
    job: &Job,
) -> Result<Transferred> {
    let intent = Intent::imported().cause(PULL_CAUSE);
    let enter_all = |target: &mut Target<'_, '_>, job: &Job| {
        refuse_later_writes(examined, &target.snapshot()?, arrivals)?;
        let mut written = Transferred::default();
        for arrival in arrivals {
            written.add(arrival.enter(target, job)?);
        }
        Ok(written)
    };
    if staged_chunks(arrivals)? <= MAX_CHUNKS_AT_ONCE {
        match store.write_as(&intent, |tx| enter_all(&mut Target::Within(tx), job)) {
            Err(error) if error.kind() == ErrorKind::OverLimit => {}
            outcome => {
                let (commit, mut written) = outcome?.split();
                written.revisions.extend(commit.changed().then(|| commit.revision()));
                return Ok(written);
            }
        }
    }
    // Once it has begun, finishing is the way to leave the scopes whole, so it is not cancelled.
    job.step("copying", 0, 0)?;
    enter_all(&mut Target::Steps { store, intent: &intent, run: Run::Apply }, &Job::new())
}

fn staged_chunks(arrivals: &[Arrival<'_>]) -> Result<u64> {
    let mut count = 0;
    for arrival in arrivals {
        let fetched = arrival.staging.store.snapshot()?;
        for scope in fetched.scopes() {
            count += fetched.scope_info(&scope?)?.chunks;
        }
    }
    Ok(count)
}

/// What was written while the pull was fetching was not examined.
fn refuse_later_writes(
    examined: &Snapshot,
    now: &Snapshot,
    arrivals: &[Arrival<'_>],
) -> Result<()> {
    let is_pulled = |key: &str| arrivals.iter().any(|arrival| arrival.pushes.scope_key == key);
    let is_in_pull = |grid: &Scope| is_pulled(grid.root().key());
    for change in now.changes(&examined.feed_cursor())? {
        let is_lost = match change?.subject {
            Subject::Chunk { scope, derived_only, .. } => !derived_only && is_in_pull(&scope),
            Subject::Record { places, .. } => places.iter().any(|(grid, _)| is_in_pull(grid)),
            Subject::Scope { key, .. } => is_pulled(&key),
        };
        if is_lost {
            return Err(Error::conflict(
                "the scope was written to during the pull, which has changed nothing",
            ));
        }
    }
    Ok(())
}
