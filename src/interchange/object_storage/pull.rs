use std::path::PathBuf;

use super::Remote;
use super::agreement::{Agreement, PULL_CAUSE, PULLED_SETTING};
use super::manifest::{Manifest, Pack};
use super::staging::Staging;
use crate::error::{Error, ErrorKind, Result};
use crate::history::Subject;
use crate::maintenance::{Transfer, Transferred, Truth, with_cargo};
use crate::{Area, Intent, Job, Run, Scope, Snapshot, Store};

/// How to pull.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PullOptions {
    /// Only this box of the scope's own grid, with the records in it. The scope is then partial.
    pub area: Option<Area>,
    /// Overwrites local changes that were never pushed, instead of refusing.
    pub overwrite: bool,
    /// Where the fetched scope is put together before it enters the store. By default, in the
    /// system's folder for temporary files.
    pub staging_folder: Option<PathBuf>,
}

/// What a pull brought.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pulled {
    /// The number of the push that the store now has.
    pub generation: u64,
    /// The size of the packs that were fetched.
    pub bytes: u64,
    /// What was written.
    pub written: Transferred,
}

/// Makes a scope, or a box of it, equal to its latest push. Every object is fetched and checked
/// before the store is touched. The store may then push the scope, which fences out the store that
/// pushed it before. Nothing else should write to the scope meanwhile.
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
/// `NotFound` if the scope was never pushed. `Conflict` if local changes would be lost. `Damaged`
/// for an object that is missing or fails its digest. `Io`, `Cancelled`, and those of [`Store::write`].
pub fn pull(
    store: &Store,
    scope_key: &str,
    remote: &Remote,
    options: &PullOptions,
    job: &Job,
) -> Result<Pulled> {
    loop {
        let chain = Manifest::chain(remote, scope_key)?;
        let latest = chain.last().ok_or_else(|| Manifest::never_pushed(scope_key))?;
        let local = Local::examine(&store.snapshot()?, scope_key, remote, &chain, options)?;
        let staging = match fetch(store, scope_key, remote, &chain, options, job) {
            Err(error) if Manifest::was_overtaken(remote, scope_key, latest.generation, &error) => {
                continue;
            }
            outcome => outcome?,
        };
        let written = enter(store, &staging.store.snapshot()?, latest, local, options.area, job)?;
        return Ok(Pulled { generation: latest.generation, bytes: staging.bytes, written });
    }
}

/// How the store stands to the remote before a pull.
#[derive(Default)]
struct Local {
    agreed: Option<Agreement>,
    is_whole: bool,
    /// The boxes that earlier pulls have brought.
    known: Vec<Area>,
    has_changes: bool,
}

impl Local {
    fn examine(
        snapshot: &Snapshot,
        scope_key: &str,
        remote: &Remote,
        chain: &[Manifest],
        options: &PullOptions,
    ) -> Result<Self> {
        let Some(scope) = snapshot.find_scope(scope_key)? else { return Ok(Self::default()) };
        let mut agreed = Agreement::last(snapshot, &scope, chain)?;
        // Changes outside the box are still to be pushed, so it matters just which those are.
        if options.area.is_some() {
            agreed = agreed.map(|last| last.or_cut_off(snapshot, remote, chain)).transpose()?;
        }
        // Derived values are pushed like any others, but are never a conflict.
        if !options.overwrite
            && has_changes(snapshot, &scope, agreed.as_ref(), options.area, false)?
        {
            return Err(Error::conflict(format_args!(
                "{scope} has changes that were not pushed, and a pull would overwrite them"
            )));
        }
        Ok(Self {
            has_changes: has_changes(snapshot, &scope, agreed.as_ref(), None, true)?,
            is_whole: !snapshot.is_partial(&scope)?,
            known: snapshot.known_areas(&scope)?,
            agreed,
        })
    }
}

fn fetch(
    store: &Store,
    scope_key: &str,
    remote: &Remote,
    chain: &[Manifest],
    options: &PullOptions,
    job: &Job,
) -> Result<Staging> {
    let fetch_box = |area: Option<Area>| {
        let is_wanted = |pack: &&Pack| match (&pack.within, area) {
            (Some((grid, low, high)), Some(area)) => {
                grid == scope_key
                    && (0..3)
                        .all(|axis| low[axis] <= area.max()[axis] && high[axis] >= area.min()[axis])
            }
            _ => true,
        };
        let packs = chain.iter().flat_map(|manifest| &manifest.packs).filter(is_wanted);
        Staging::fetch(store, options.staging_folder.as_deref(), (remote, scope_key), packs, job)
    };
    let (staging, ours) = (fetch_box(options.area)?, store.snapshot()?);
    let (Some(area), Some(scope)) = (options.area, ours.find_scope(scope_key)?) else {
        return Ok(staging);
    };
    let theirs = staging.store.snapshot()?;
    for record in with_cargo(&ours, ours.records_in_area(&scope, area)) {
        // Only the other packs can tell whether it was deleted, or has left the box.
        if theirs.record_row(&record?.key)?.is_none() {
            let mut all = fetch_box(None)?;
            all.bytes += staging.bytes;
            return Ok(all);
        }
    }
    Ok(staging)
}

/// Writes what was fetched into the store, and notes which push the store has now.
fn enter(
    store: &Store,
    fetched: &Snapshot,
    latest: &Manifest,
    local: Local,
    area: Option<Area>,
    job: &Job,
) -> Result<Transferred> {
    let (scope_key, intent) = (&*latest.scope_key, Intent::imported().cause(PULL_CAUSE));
    let is_same_push = local.agreed.as_ref().is_some_and(|agreed| agreed.manifest == latest.digest);
    let is_current = local.is_whole && is_same_push;
    let begin = |tx: &mut crate::Transaction<'_>| {
        for (name, guards) in fetched.format_flags()? {
            if let Some(name) = name.strip_prefix("host:") {
                tx.set_host_flag(name, guards)?;
            }
        }
        // If the pull is broken off, the scope must not pass for one that was pulled, or is whole.
        if let Some(scope) = tx.find_scope(scope_key)? {
            tx.set_setting(&scope, PULLED_SETTING, None)?;
            if !is_current {
                tx.set_partial(&scope, true)?;
            }
        }
        Ok(tx.revision())
    };
    let first_revision = store.write_as(&intent, begin)?.into_value();
    let written = Transfer::new(fetched, store, &intent, Run::Apply, job).restore(
        scope_key,
        area,
        Truth::Remote,
    )?;
    store.write_as(&intent, |tx| {
        let (scope, now) = (tx.scope(scope_key)?, tx.snapshot());
        tx.set_partial(&scope, area.is_some() && !is_current)?;
        // A later push may have filled the cells that were empty in the earlier boxes.
        let earlier = local.known.into_iter().filter(|_| is_same_push);
        earlier.chain(area).try_for_each(|known| tx.know_area(&scope, known))?;
        if area.is_none() {
            for grid in now.hosted_grids(&scope)? {
                tx.set_partial(&grid, false)?;
            }
        }
        // Later pushes add to this one only if a type's number means the same on both sides.
        if let Some(theirs) = fetched.find_scope(scope_key)? {
            let ours = now.palette(&scope)?;
            if fetched.palette(&theirs)?.iter().any(|(number, info)| ours.get(number) != Some(info))
            {
                return Ok(());
            }
        }
        let (mut cursor, mut pulls) =
            (now.feed_cursor_after(tx.revision()).to_string(), Vec::new());
        if area.is_some() && local.has_changes {
            let Some(earlier) = local.agreed else { return Ok(()) };
            (cursor, pulls) = (earlier.cursor, earlier.pulls);
            pulls.push((first_revision, tx.revision()));
        }
        Agreement { manifest: latest.digest.clone(), cursor, pulls }.note(tx, &scope)
    })?;
    Ok(written)
}

/// Whether the scope, or a box of it, may hold something that the remote never got.
fn has_changes(
    snapshot: &Snapshot,
    scope: &Scope,
    agreed: Option<&Agreement>,
    area: Option<Area>,
    with_derived: bool,
) -> Result<bool> {
    let holds_anything = || {
        let has_chunks = snapshot
            .heads(scope, area.unwrap_or(Area::ALL))
            .any(|found| with_derived || !found.is_ok_and(|(_, head)| !head.has_content()));
        match area {
            Some(area) => Ok(has_chunks || snapshot.records_in_area(scope, area).next().is_some()),
            None => snapshot.scope_info(scope).map(|info| has_chunks || info.records > 0),
        }
    };
    let Some(agreed) = agreed else { return holds_anything() };
    let feed = match snapshot.changes(&agreed.cursor.parse()?) {
        Err(error) if error.kind() == ErrorKind::StartAgain => return holds_anything(),
        feed => feed?,
    };
    let covers = |grid: &Scope, at: Option<crate::Coord>| match area {
        Some(area) => grid == scope && at.is_none_or(|at| area.contains(at)),
        None => grid.host().unwrap_or(grid) == scope,
    };
    for change in feed {
        let change = change?;
        if agreed.was_pulled(change.commit.revision, change.commit.cause.as_deref()) {
            continue;
        }
        match change.subject {
            Subject::Chunk { derived_only: true, .. } if !with_derived => {}
            Subject::Chunk { scope: grid, at, .. } if covers(&grid, Some(at)) => return Ok(true),
            Subject::Record { places, .. } if places.iter().any(|(grid, at)| covers(grid, *at)) => {
                return Ok(true);
            }
            _ => {}
        }
    }
    Ok(false)
}
