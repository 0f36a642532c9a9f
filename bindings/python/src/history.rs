//! History, rollback and undo.

use chunkvault::history::{CommitInfo, Conflict, Edit, RecordEdit, Reversal};
use chunkvault::{OnConflict, Revert};
use pyo3::prelude::*;

use crate::failure::{Failure, Outcome, choose, invalid};
use crate::fields::Scope;
use crate::jobs::{run_of, watch};
use crate::listing::Listing;
use crate::reader::Reader;
use crate::records::record_value;
use crate::shapes::VoxelBox;
use crate::store::Store;
use crate::transaction::Transaction;
use crate::values::{Intent, Value, intent_of, tuple, value, voxel_value};

#[derive(FromPyObject)]
struct HistoryFilter {
    actors: Option<Vec<u64>>,
    except_actors: Vec<u64>,
    cause: Option<String>,
    since: Option<i64>,
    until: Option<i64>,
    types: Option<Vec<u16>>,
    scope: Option<Scope>,
    voxels: Option<Py<VoxelBox>>,
    sphere: Option<([i64; 3], u32)>,
}

fn filter_of(given: Option<HistoryFilter>) -> Outcome<chunkvault::HistoryFilter> {
    use chunkvault::HistoryFilter as Own;
    let Some(given) = given else { return Ok(Own::new()) };
    let mut filter = Own::new().except_actors(given.except_actors);
    filter = given.actors.into_iter().fold(filter, Own::actors);
    filter = given.cause.into_iter().fold(filter, Own::cause);
    filter = given.since.into_iter().fold(filter, Own::since);
    filter = given.until.into_iter().fold(filter, Own::until);
    if let Some(types) = given.types {
        filter = filter.types(types);
    }
    let Some(scope) = given.scope else {
        return match given.voxels.is_some() || given.sphere.is_some() {
            true => Err(invalid("a filter with `voxels` or `sphere` needs a `scope`")),
            false => Ok(filter),
        };
    };
    filter =
        given.voxels.iter().fold(filter, |filter, voxels| filter.voxels(&scope.0, voxels.get().0));
    filter = given
        .sphere
        .into_iter()
        .fold(filter, |filter, (at, radius)| filter.sphere(&scope.0, at, radius));
    Ok(filter.scope(&scope.0))
}

fn commit_value(py: Python<'_>, commit: CommitInfo) -> Outcome<Value> {
    value!(py, CommitInfo, commit { revision, time, actor, cause })
}

fn edit_value(py: Python<'_>, edit: Edit) -> Outcome<Value> {
    let channel = edit
        .channel
        .as_ref()
        .map(|channel| value!(py, ChannelEdit, channel { before, after }, name = &*channel.name));
    value!(
        py,
        Edit,
        at = tuple(edit.at()),
        scope_key = edit.scope.key(),
        channel = channel.transpose()?,
        before = voxel_value(py, edit.before.as_ref())?,
        after = voxel_value(py, edit.after.as_ref())?,
        commit = commit_value(py, edit.commit)?
    )
}

fn record_edit_value(py: Python<'_>, edit: RecordEdit) -> Outcome<Value> {
    value!(
        py,
        RecordEdit,
        key = edit.key,
        deleted = edit.deleted,
        scope_key = edit.scope.key(),
        chunk = edit.chunk.map(tuple),
        before = edit.before.map(|record| record_value(py, record)).transpose()?,
        commit = commit_value(py, edit.commit)?
    )
}

fn reversal_value(py: Python<'_>, done: &Reversal) -> Outcome<Value> {
    let conflicts: Outcome<Vec<_>> =
        done.conflicts.iter().map(|conflict| conflict_value(py, conflict)).collect();
    value!(
        py,
        Reversal,
        done {
            revisions,
            reverted,
            forced,
            conflict_count,
            records_left_count,
            records_left,
            purged_commits,
            reaches_past_journal
        },
        conflicts = conflicts?
    )
}

fn conflict_value(py: Python<'_>, conflict: &Conflict) -> Outcome<Value> {
    let (kind, revision, scope, name, at) = match conflict {
        Conflict::Voxel { revision, scope, at, .. } => {
            ("voxel", revision, Some(scope), None, Some(*at))
        }
        Conflict::ChunkState { revision, scope, at, .. } => {
            ("chunk_state", revision, Some(scope), None, Some(at.map(i64::from)))
        }
        Conflict::Record { revision, key, .. } => ("record", revision, None, Some(key), None),
        Conflict::Setting { revision, scope, .. } => ("setting", revision, Some(scope), None, None),
        Conflict::Scope { revision, scope, .. } => ("scope", revision, scope.as_ref(), None, None),
        Conflict::Channel { revision, scope, channel, at, .. } => {
            ("channel", revision, Some(scope), Some(channel), Some(*at))
        }
        _ => ("other", &0, None, None, None),
    };
    value!(
        py,
        Conflict,
        kind = kind,
        revision = revision,
        scope_key = scope.map(|scope| scope.key()),
        name = name,
        at = at.map(tuple)
    )
}

#[pymethods]
impl Reader {
    /// The voxel edits that match, newest first.
    #[pyo3(signature = (filter = None))]
    fn history(&self, filter: Option<HistoryFilter>) -> Outcome<Listing> {
        Ok(Listing::of(self.snapshot()?.history(&filter_of(filter)?), edit_value))
    }

    /// The changes of records that match, newest first.
    #[pyo3(signature = (filter = None))]
    fn record_history(&self, filter: Option<HistoryFilter>) -> Outcome<Listing> {
        Ok(Listing::of(self.snapshot()?.record_history(&filter_of(filter)?), record_edit_value))
    }

    /// The commits that match and can still be undone, newest first.
    #[pyo3(signature = (filter = None))]
    fn commits(&self, filter: Option<HistoryFilter>) -> Outcome<Listing> {
        Ok(Listing::of(self.snapshot()?.commits(&filter_of(filter)?), commit_value))
    }

    fn actor_name(&self, py: Python<'_>, actor: u64) -> Outcome<Option<String>> {
        self.read(py, |now| now.actor_name(actor))
    }

    fn find_actor(&self, py: Python<'_>, name: &str) -> Outcome<Option<u64>> {
        self.read(py, |now| now.find_actor(name))
    }
}

#[pymethods]
impl Transaction {
    /// Gives an actor a name or a UUID that no other has, or with None removes it.
    fn name_actor(&self, py: Python<'_>, actor: u64, name: Option<String>) -> Outcome {
        self.run(py, move |tx| tx.name_actor(actor, name.as_deref()))
    }
}

impl Store {
    fn revert(
        &self,
        py: Python<'_>,
        request: Revert,
        on_conflict: &str,
        records: bool,
        dry_run: bool,
        progress: Option<Value>,
    ) -> Outcome<Value> {
        let rules = [
            ("refuse", OnConflict::Refuse),
            ("skip", OnConflict::Skip),
            ("force", OnConflict::Force),
            ("force_unrecorded", OnConflict::ForceUnrecorded),
        ];
        let request = request.on_conflict(choose("on_conflict", on_conflict, &rules)?);
        let (store, request) =
            (self.writer()?, if records { request.with_records() } else { request.voxels_only() });
        match watch(py, progress, |job| store.revert(&request, run_of(dry_run), job)) {
            Err(Failure::Store(error)) => {
                let report =
                    error.reversal().map(|report| reversal_value(py, report)).transpose()?;
                let raised = PyErr::from(Failure::Store(error));
                if let Some(report) = report {
                    raised.value(py).setattr("reversal", report)?;
                }
                Err(raised.into())
            }
            outcome => reversal_value(py, &outcome?),
        }
    }
}

#[pymethods]
#[allow(clippy::too_many_arguments, reason = "they are keywords")]
impl Store {
    /// Puts back what the matching edits changed. By default, what has changed since is left and reported.
    #[pyo3(signature = (filter, *, on_conflict = "skip", with_records = false, intent = None, dry_run = false, progress = None))]
    fn rollback(
        &self,
        py: Python<'_>,
        filter: HistoryFilter,
        on_conflict: &str,
        with_records: bool,
        intent: Option<Intent>,
        dry_run: bool,
        progress: Option<Value>,
    ) -> Outcome<Value> {
        let request = Revert::rollback(&filter_of(Some(filter))?, &intent_of(intent)?);
        self.revert(py, request, on_conflict, with_records, dry_run, progress)
    }

    /// Puts back all that some commits changed. By default, if anything has changed since, it changes
    /// nothing and raises ConflictError, whose `reversal` is the report.
    #[pyo3(signature = (revisions, *, on_conflict = "refuse", voxels_only = false, intent = None, dry_run = false, progress = None))]
    fn undo(
        &self,
        py: Python<'_>,
        revisions: Vec<u64>,
        on_conflict: &str,
        voxels_only: bool,
        intent: Option<Intent>,
        dry_run: bool,
        progress: Option<Value>,
    ) -> Outcome<Value> {
        self.revert(
            py,
            Revert::undo(&revisions, &intent_of(intent)?),
            on_conflict,
            !voxels_only,
            dry_run,
            progress,
        )
    }
}
