//! When a store last agreed with a remote about a scope.

use serde::{Deserialize, Serialize};

use super::Remote;
use super::manifest::Manifest;
use super::outdated::Outdated;
use crate::error::{Error, ErrorKind, Result};
use crate::listing::Cursor;
use crate::{Scope, Snapshot, Transaction};

/// The note in which a store keeps what it last pulled.
const PULLED_NOTE: &str = "chunkvault/pulled";
pub(super) const PULL_CAUSE: &str = "pull";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Agreement {
    /// The digest of the manifest that the store pushed or pulled.
    pub manifest: String,
    /// Where its feed stood when it last had nothing to push.
    pub cursor: String,
    /// The first and the last revision of each pull of a box since then, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pulls: Vec<(u64, u64)>,
    #[serde(default)]
    pub outdated: Outdated,
}

impl Agreement {
    /// The latest one with any manifest of the chain, or with whichever was pulled last.
    pub fn last(snapshot: &Snapshot, scope: &Scope, chain: &[Manifest]) -> Result<Option<Self>> {
        let mut own: Vec<Self> = chain.iter().map(Self::of_push).collect();
        own.extend(Self::noted(snapshot, scope)?);
        own.retain(|agreement| agreement.is_of(snapshot));
        // A push without a commit since the pull has the same cursor as that.
        let place = |own: &Self| chain.iter().position(|manifest| manifest.digest == own.manifest);
        Ok(own.into_iter().max_by_key(|own| (own.cursor.clone(), place(own))))
    }

    /// This one, or a later push of the store's own that a whole push has cut from the chain.
    pub fn or_cut_off(
        self,
        snapshot: &Snapshot,
        remote: &Remote,
        chain: &[Manifest],
    ) -> Result<Self> {
        let Some(whole) = chain.first() else { return Ok(self) };
        if chain.iter().any(|manifest| manifest.digest == self.manifest) {
            return Ok(self);
        }
        for generation in (1..whole.generation).rev() {
            let manifest = match Manifest::read(remote, &whole.scope_key, generation) {
                // A trim has taken the rest.
                Err(error) if error.kind() == ErrorKind::Damaged => break,
                manifest => manifest?,
            };
            if manifest.digest == self.manifest {
                break;
            }
            let pushed = Self::of_push(&manifest);
            if pushed.is_of(snapshot) && manifest.took_effect(remote)? == Some(true) {
                return Ok(pushed);
            }
        }
        Ok(self)
    }

    /// The one with this manifest, if the store pushed or pulled it.
    pub fn with(snapshot: &Snapshot, scope: &Scope, manifest: &Manifest) -> Result<Option<Self>> {
        let pulled = Self::noted(snapshot, scope)?.filter(|note| note.manifest == manifest.digest);
        Ok(pulled.into_iter().chain([Self::of_push(manifest)]).find(|found| found.is_of(snapshot)))
    }

    fn of_push(manifest: &Manifest) -> Self {
        Self {
            manifest: manifest.digest.clone(),
            cursor: manifest.cursor.clone(),
            pulls: Vec::new(),
            outdated: Outdated::default(),
        }
    }

    fn noted(snapshot: &Snapshot, scope: &Scope) -> Result<Option<Self>> {
        let note = snapshot.note(scope, PULLED_NOTE)?;
        Ok(note.and_then(|note| serde_json::from_slice(&note).ok()))
    }

    fn is_of(&self, snapshot: &Snapshot) -> bool {
        self.cursor.parse::<Cursor>().is_ok_and(|cursor| snapshot.owns(&cursor))
    }

    pub fn note(&self, tx: &mut Transaction<'_>, scope: &Scope) -> Result<()> {
        let note = serde_json::to_vec(self).map_err(Error::invalid)?;
        tx.set_note(scope, PULLED_NOTE, Some(&note));
        Ok(())
    }

    pub fn forget(tx: &mut Transaction<'_>, scope: &Scope) {
        tx.set_note(scope, PULLED_NOTE, None);
    }

    /// What the last pull has noted. It holds through the store's own pushes.
    pub fn outdated(snapshot: &Snapshot, scope: &Scope) -> Result<Outdated> {
        Ok(Self::noted(snapshot, scope)?.map(|noted| noted.outdated).unwrap_or_default())
    }

    pub fn is_own_push(snapshot: &Snapshot, manifest: &Manifest) -> bool {
        Self::of_push(manifest).is_of(snapshot)
    }

    /// The first revision after it, if there is one.
    ///
    /// # Errors
    /// `StartAgain` if the journal no longer reaches it.
    pub fn first_change(&self, snapshot: &Snapshot) -> Result<Option<u64>> {
        let first = snapshot.changes(&self.cursor.parse()?)?.next().transpose()?;
        Ok(first.map(|change| change.commit.revision))
    }

    /// Whether a commit only brought what the remote had, and so is no change to push.
    pub fn was_pulled(&self, revision: u64, cause: Option<&str>) -> bool {
        let next = self.pulls.partition_point(|&(_, last)| last < revision);
        cause == Some(PULL_CAUSE)
            && self.pulls.get(next).is_some_and(|&(first, _)| first <= revision)
    }
}
