//! Giving a scope the files of another.

use super::Transferred;
use crate::access::{Run, Snapshot};
use crate::error::Result;
use crate::job::Job;
use crate::model::{FileInfo, Files, Intent};
use crate::runtime::Scope;
use crate::store::Store;

/// Gives a scope the [files](Snapshot::files) that the scope of that key has in `source`, in one commit.
/// The target's own private files stay, unless others come to take their place. A store that takes
/// in private files is closed to whoever the source is closed to.
///
/// ```
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// # let monday = Store::in_memory()?;
/// let (world, all) = (store.scope("")?, files::Files::WithPrivate);
/// maintenance::copy_files(&monday.snapshot()?, &store, &world, all, &Intent::edit(), Run::Apply, &Job::new())?;
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `Damaged`, `Cancelled`, and those of [`Store::write`].
pub fn copy_files(
    source: &Snapshot,
    target: &Store,
    scope: &Scope,
    which: Files,
    intent: &Intent,
    run: Run,
    job: &Job,
) -> Result<Transferred> {
    let Some(from) = source.find_scope(scope.key())? else { return Ok(Transferred::default()) };
    let luggage = source.luggage(&from, which)?;
    let mut changes = target.snapshot()?.file_changes(scope, &luggage.files)?;
    if source.is_partial(&from)? {
        changes.removed.clear();
    }
    let mut report = Transferred {
        files: changes.count(),
        files_replaced: changes.count_replaced(),
        private_files_left: luggage.left,
        ..Transferred::default()
    };
    if run == Run::Dry {
        return Ok(report);
    }
    if which == Files::WithPrivate && changes.has_private() {
        target.narrow_to(source.access());
    }
    let stage = |file: &FileInfo| {
        target.stage_file()?.read(luggage.open(file)?, job)?.finish_for(scope.key(), &file.name)
    };
    let staged = changes.written.iter().map(stage).collect::<Result<Vec<_>>>()?;
    let commit = target.write_as(intent, |tx| tx.change_files(scope, &changes, &staged))?;
    report.revisions.extend(commit.changed().then(|| commit.revision()));
    Ok(report)
}
