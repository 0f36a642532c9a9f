//! Which blocks have changed since a moment that one of the store's notes marks.

use crate::error::{ErrorKind, Result};
use crate::history::{CommitInfo, Subject};
use crate::{Coord, Scope, Snapshot, Transaction};

/// It is a revision and no cursor, so that it also holds in a backup or a recovery.
pub(super) fn mark(tx: &mut Transaction<'_>, scope: &Scope, note: &str, revision: u64) {
    tx.set_note(scope, note, Some(&revision.to_le_bytes()));
}

/// Visits the changes after a [`mark`]. Returns whether all changes since then are known.
pub(super) fn changed_blocks(
    snapshot: &Snapshot,
    scope: &Scope,
    note: &str,
    mut visit: impl FnMut(Coord, &CommitInfo),
) -> Result<bool> {
    let marked = snapshot.note(scope, note)?.and_then(|note| (*note).try_into().ok());
    let Some(revision) = marked.map(u64::from_le_bytes) else { return Ok(false) };
    let mut visit_all = || -> Result<()> {
        for change in snapshot.changes_since(revision)? {
            let change = change?;
            if let Subject::Chunk { scope: changed, at, derived_only: false } = &change.subject
                && changed == scope
            {
                visit(*at, &change.commit);
            }
        }
        Ok(())
    };
    match visit_all() {
        Err(error) if [ErrorKind::StartAgain, ErrorKind::Damaged].contains(&error.kind()) => {
            Ok(false)
        }
        outcome => outcome.map(|()| true),
    }
}
