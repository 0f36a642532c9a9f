use std::path::PathBuf;

use super::manifest::{Manifest, PULLED_SETTING, Pack, PullNote};
use super::{Remote, packs};
use crate::error::{Error, ErrorKind, Result};
use crate::maintenance::{Transferred, restore_scope};
use crate::{Area, Cursor, Intent, Job, Run, Scope, Snapshot, Store, Subject};

const STAGING_MEMORY_BYTES: usize = 64 << 20;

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
    let chain = Manifest::chain(remote, scope_key)?;
    let latest = chain.last().ok_or_else(|| {
        Error::not_found(format_args!("no push of scope {scope_key:?} is at that URL"))
    })?;
    let before = store.snapshot()?;
    let local = before
        .find_scope(scope_key)?
        .map(|scope| before.scope_info(&scope))
        .transpose()?
        .filter(|info| info.chunks + info.records > 0);
    let agreed = local
        .as_ref()
        .map(|info| last_agreement(&before, &info.scope, &chain))
        .transpose()?
        .flatten();
    if let Some(info) = local.as_ref().filter(|_| !options.overwrite)
        && has_changes(&before, &info.scope, agreed.as_ref(), options.area)?
    {
        return Err(Error::conflict(format_args!(
            "{} has changes that were not pushed, and a pull would overwrite them",
            info.scope
        )));
    }
    let has_other_changes = local
        .as_ref()
        .map_or(Ok(false), |info| has_changes(&before, &info.scope, agreed.as_ref(), None))?;
    drop(before);

    let folder = tempfile::Builder::new()
        .prefix("chunkvault-pull.")
        .tempdir_in(options.staging_folder.clone().unwrap_or_else(std::env::temp_dir))?;
    let staging = store
        .core
        .options
        .clone()
        .for_staging()
        .memory_budget(STAGING_MEMORY_BYTES)
        .open(folder.path().join("staging.vault"))?;
    let wanted = |pack: &&Pack| match (&pack.within, options.area) {
        (Some((grid, low, high)), Some(area)) => {
            grid == scope_key
                && (0..3)
                    .all(|axis| low[axis] <= area.max()[axis] && high[axis] >= area.min()[axis])
        }
        _ => true,
    };
    let packs: Vec<&Pack> =
        chain.iter().flat_map(|manifest| &manifest.packs).filter(wanted).collect();
    let (total, mut bytes) = (packs.iter().map(|pack| pack.bytes).fold(0, u64::saturating_add), 0);
    for pack in packs {
        job.step("fetching", bytes, total)?;
        packs::replay(remote, scope_key, pack, &staging)?;
        bytes += pack.bytes;
    }

    let (fetched, intent) = (staging.snapshot()?, Intent::imported().cause("pull"));
    store.write_as(&intent, |tx| {
        let flags = fetched.format_flags()?;
        flags
            .iter()
            .filter_map(|(name, guards)| Some((name.strip_prefix("host:")?, *guards)))
            .try_for_each(|(name, guards)| tx.set_host_flag(name, guards))?;
        // If the pull is broken off, the scope must not pass for one that has been pulled.
        tx.find_scope(scope_key)?
            .map_or(Ok(()), |scope| tx.set_setting(&scope, PULLED_SETTING, None))
    })?;
    let written =
        restore_scope(&fetched, store, scope_key, options.area, &intent, Run::Apply, job)?;
    store.write_as(&intent, |tx| {
        let (scope, now) = (tx.scope(scope_key)?, tx.snapshot());
        let was_whole_and_current = local.as_ref().is_some_and(|info| !info.partial)
            && agreed.as_ref().is_some_and(|(digest, _)| *digest == latest.digest);
        tx.set_partial(&scope, options.area.is_some() && !was_whole_and_current)?;
        // Later pushes add to this one only if a type's number means the same on both sides.
        let theirs = fetched
            .find_scope(scope_key)?
            .map(|scope| fetched.palette(&scope))
            .transpose()?
            .unwrap_or_default();
        let ours = now.palette(&scope)?;
        let keeps_changes = options.area.is_some() && has_other_changes;
        let cursor = if keeps_changes {
            agreed.map(|(_, cursor)| cursor)
        } else {
            Some(now.feed_cursor_after(tx.revision()))
        };
        let Some(cursor) =
            cursor.filter(|_| theirs.iter().all(|(number, info)| ours.get(number) == Some(info)))
        else {
            return Ok(());
        };
        let note = serde_json::to_vec(&PullNote {
            manifest: latest.digest.clone(),
            cursor: cursor.to_string(),
        })
        .map_err(Error::invalid)?;
        tx.set_setting(&scope, PULLED_SETTING, Some(&note))
    })?;
    Ok(Pulled { generation: latest.generation, bytes, written })
}

/// The last manifest that this store pushed or pulled, and where its feed stood then.
fn last_agreement(
    snapshot: &Snapshot,
    scope: &Scope,
    chain: &[Manifest],
) -> Result<Option<(String, Cursor)>> {
    let own = |digest: &str, cursor: &str| {
        Some((
            digest.to_owned(),
            cursor.parse::<Cursor>().ok().filter(|cursor| snapshot.owns(cursor))?,
        ))
    };
    let note = snapshot
        .setting(scope, PULLED_SETTING)?
        .and_then(|note| serde_json::from_slice::<PullNote>(&note).ok());
    let pushed = chain.iter().filter_map(|manifest| own(&manifest.digest, &manifest.cursor));
    Ok(pushed
        .chain(note.and_then(|note| own(&note.manifest, &note.cursor)))
        .max_by_key(|(_, cursor)| cursor.to_string()))
}

/// Whether the scope, or a box of it, may hold something that the remote never got.
fn has_changes(
    snapshot: &Snapshot,
    scope: &Scope,
    agreed: Option<&(String, Cursor)>,
    area: Option<Area>,
) -> Result<bool> {
    let feed = match agreed.map(|(_, cursor)| snapshot.changes(cursor)) {
        Some(Ok(feed)) => feed,
        Some(Err(error)) if error.kind() != ErrorKind::StartAgain => return Err(error),
        _ => {
            return Ok(area.is_none_or(|area| {
                snapshot.heads(scope, area).next().is_some()
                    || snapshot.records_in_area(scope, area).next().is_some()
            }));
        }
    };
    let covers = |grid: &Scope, at: Option<crate::Coord>| match area {
        Some(area) => grid == scope && at.is_none_or(|at| area.contains(at)),
        None => grid.host().unwrap_or(grid) == scope,
    };
    for change in feed {
        match change?.subject {
            Subject::Chunk { scope: grid, at } if covers(&grid, Some(at)) => return Ok(true),
            Subject::Record { places, .. } if places.iter().any(|(grid, at)| covers(grid, *at)) => {
                return Ok(true);
            }
            _ => {}
        }
    }
    Ok(false)
}
