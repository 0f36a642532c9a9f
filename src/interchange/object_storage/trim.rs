//! Deleting old pushes.

use std::collections::HashSet;

use super::Remote;
use super::files::FileList;
use super::manifest::{Manifest, folder};
use super::pushes::Pushes;
use crate::error::{Error, ErrorKind, Result};
use crate::{Job, Run};

/// How far the clocks that stamp a remote's objects may disagree.
const CLOCK_SLACK_MILLIS: i64 = 3_600_000;

/// What a trim did, or in a dry run would do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trimmed {
    /// Pushes that stay: those that were asked for, and those that they build on.
    pub kept: u64,
    /// Pushes that were deleted.
    pub deleted: u64,
    /// The size of the objects that were deleted.
    pub bytes: u64,
}

/// Keeps the last `keep` pushes of a scope and its dimensions, with all that they build on, and deletes the rest, and
/// what pushes that were broken off have left. It is safe beside pushes, pulls and other trims, and
/// one that is broken off can be run again.
///
/// ```no_run
/// # use chunkvault::*;
/// let remote = object_storage::Remote::new("file:///srv/worlds", [])?;
/// object_storage::trim(&remote, "nether", 30, Run::Apply, &Job::new())?;
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `InvalidInput` if `keep` is 0. `NotFound` if the scope was never pushed. `Damaged`, with nothing
/// deleted, if a manifest of the latest push is. `Io`, `Cancelled`.
pub fn trim(remote: &Remote, scope_key: &str, keep: u64, run: Run, job: &Job) -> Result<Trimmed> {
    if keep == 0 {
        return Err(Error::invalid("the latest push always stays, so keep at least 1"));
    }
    let pushes = Pushes::read(remote, scope_key)?;
    let mut report = trim_scope(remote, scope_key, keep, run, job)?;
    for dimension in &pushes.latest()?.dimensions {
        if Manifest::latest_generation(remote, dimension)?.is_some() {
            report.bytes += trim_scope(remote, dimension, keep, run, job)?.bytes;
        }
    }
    Ok(report)
}

fn trim_scope(remote: &Remote, scope_key: &str, keep: u64, run: Run, job: &Job) -> Result<Trimmed> {
    let kept = kept_manifests(remote, scope_key, keep)?;
    let (Some(oldest), Some(latest)) = (kept.first(), kept.last()) else {
        return Err(Manifest::never_pushed(scope_key));
    };
    let manifests = Manifest::list(remote, scope_key)?;
    let Some(latest_written) = manifests.get(&latest.generation).map(|found| found.written_at)
    else {
        // Another trim has gone further already.
        return Ok(Trimmed::default());
    };

    let (mut outdated, mut groups) = (HashSet::new(), Vec::new());
    for (&generation, _) in manifests.range(..oldest.generation) {
        job.step("reading old pushes", generation, oldest.generation)?;
        let found = Manifest::read(remote, scope_key, generation).and_then(|manifest| {
            groups.extend(manifest.group.clone());
            add_objects(remote, &manifest, &mut outdated)
        });
        match found {
            Ok(()) => {}
            // Its packs then go by their age.
            Err(error) if error.kind() == ErrorKind::Damaged => {}
            Err(error) => return Err(error),
        }
    }
    let mut needed = HashSet::new();
    kept.iter().try_for_each(|manifest| add_objects(remote, manifest, &mut needed))?;
    let mut doomed = Vec::new();
    for pack in remote.list(&format!("{}/packs", folder(scope_key)))? {
        // A push that can still take effect began after the latest one did.
        let slack = if outdated.contains(&pack.name) { 0 } else { CLOCK_SLACK_MILLIS };
        if !needed.contains(&*pack.name) && pack.written_at.saturating_add(slack) <= latest_written
        {
            doomed.push(pack);
        }
    }

    // The manifests go last, so that a second run still learns from them which packs are outdated.
    let mut report = Trimmed { kept: kept.len() as u64, ..Trimmed::default() };
    for (_, manifest) in manifests.into_iter().take_while(|(older, _)| *older < oldest.generation) {
        report.deleted += 1;
        doomed.push(manifest);
    }
    for (done, object) in doomed.iter().enumerate() {
        job.step("deleting", done as u64, doomed.len() as u64)?;
        if run == Run::Apply {
            remote.delete(object)?;
        }
        report.bytes += object.bytes;
    }
    groups.iter().filter(|_| run == Run::Apply).try_for_each(|group| group.forget(remote))?;
    Ok(report)
}

/// Adds the digests of a manifest's packs and files.
fn add_objects(remote: &Remote, manifest: &Manifest, digests: &mut HashSet<String>) -> Result<()> {
    digests.extend(manifest.packs.iter().map(|pack| pack.digest.clone()));
    if manifest.files.as_ref().is_some_and(|list| digests.insert(list.digest.clone())) {
        digests.extend(FileList::of(remote, manifest)?.objects().map(|piece| piece.digest.clone()));
    }
    Ok(())
}

/// Whole chains, oldest first, that hold at least `keep` pushes if there are so many.
fn kept_manifests(remote: &Remote, scope_key: &str, keep: u64) -> Result<Vec<Manifest>> {
    let mut kept = Pushes::read(remote, scope_key)?.chain;
    kept.reverse();
    let mut earlier = kept.last().map_or(0, |oldest| oldest.generation - 1);
    while (kept.len() as u64) < keep && earlier > 0 {
        let chain = Manifest::read(remote, scope_key, earlier).and_then(|manifest| match manifest
            .took_effect(remote)?
        {
            Some(true) => manifest.chain(remote),
            _ => Ok(Vec::new()),
        });
        match chain {
            Ok(chain) => {
                earlier = chain.first().map_or(earlier, |whole| whole.generation) - 1;
                kept.extend(chain.into_iter().rev());
            }
            // An earlier trim took it, or a part that it cannot do without.
            Err(error) if error.kind() == ErrorKind::Damaged => break,
            Err(error) => return Err(error),
        }
    }
    kept.reverse();
    Ok(kept)
}
