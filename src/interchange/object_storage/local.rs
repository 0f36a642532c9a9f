//! How a scope of the store stands to the remote before a pull.

use super::Remote;
use super::agreement::Agreement;
use super::changed::Changed;
use super::manifest::Manifest;
use super::pull_options::PullOptions;
use crate::error::{Error, ErrorKind, Result};
use crate::format::key;
use crate::history::Subject;
use crate::{Area, Scope, Snapshot};

#[derive(Default)]
pub(super) struct Local {
    /// `None` if the store does not have it.
    pub scope: Option<Scope>,
    pub agreed: Option<Agreement>,
    /// What has changed here since then, if the journal still tells.
    pub changed: Option<Changed>,
    pub is_whole: bool,
    /// Whether it holds anything that is still to be pushed.
    pub has_changes: bool,
}

impl Local {
    pub fn examine(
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
        let grids = snapshot.with_hosted_grids(&scope)?;
        let changed = match agreed.as_ref().map(|agreed| Changed::since(snapshot, &grids, agreed)) {
            Some(Err(error)) if error.kind() != ErrorKind::StartAgain => return Err(error),
            found => found.and_then(Result::ok),
        };
        let has_new_names = changed.as_ref().is_some_and(|changed| !changed.names.is_empty());
        let is_partial = grids
            .iter()
            .try_fold(false, |any, grid| Ok::<_, Error>(any || snapshot.is_partial(grid)?))?;
        Ok(Self {
            has_changes: has_new_names
                || has_changes(snapshot, &scope, agreed.as_ref(), None, true)?,
            is_whole: !is_partial,
            scope: Some(scope),
            agreed,
            changed,
        })
    }

    /// The pushes since the one that the store has, if that is in the chain.
    pub fn news<'a>(&self, chain: &'a [Manifest]) -> Option<&'a [Manifest]> {
        let agreed = self.agreed.as_ref()?;
        let place = chain.iter().position(|manifest| manifest.digest == agreed.manifest)?;
        chain.get(place + 1..)
    }

    /// Whether the scope is just as one of the pushes left it, so that the later ones are all it needs.
    pub fn is_as_pushed(&self) -> bool {
        self.is_whole && self.changed.as_ref().is_some_and(Changed::is_only_derived)
    }

    /// Whether a setting or a file may have been changed here, and not pushed.
    pub fn may_have_changed(&self, grid: &Scope, name: &[u8]) -> bool {
        self.changed
            .as_ref()
            .is_none_or(|changed| changed.names.contains(&key::setting(grid.number(), name)))
    }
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
