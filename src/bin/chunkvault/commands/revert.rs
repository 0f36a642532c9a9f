//! Rollback and undo.

use std::path::{Path, PathBuf};

use chunkvault::history::{Conflict, Reversal};
use chunkvault::{ErrorKind, HistoryFilter, Intent, OnConflict, Revert};
use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::filters::EditFilter;
use super::undo_notice;
use crate::console::{Console, Failure, Outcome, fail};
use crate::values::{coordinates, quoted};
use crate::{actors, open};

const CONFLICTS_SHOWN: usize = 20;
const RECORDS_SHOWN: usize = 5;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Conflicts {
    /// Change nothing at all, and end with status 1
    Refuse,
    /// Leave those things, and put back the rest
    Skip,
    /// Put them back too
    Force,
    /// Put back what only unrecorded commits changed, such as water, and leave what others built
    ForceUnrecorded,
}

impl Conflicts {
    fn applied_to(self, request: Revert) -> Revert {
        request.on_conflict(match self {
            Self::Refuse => OnConflict::Refuse,
            Self::Skip => OnConflict::Skip,
            Self::Force => OnConflict::Force,
            Self::ForceUnrecorded => OnConflict::ForceUnrecorded,
        })
    }

    fn have_stopped(self, done: &Reversal) -> bool {
        self == Self::Refuse && done.conflict_count > 0
    }
}

fn records_left_notice(done: &Reversal) -> Option<String> {
    let mut keys: Vec<_> =
        done.records_left.iter().take(RECORDS_SHOWN).map(|key| quoted(key)).collect();
    keys.extend((done.records_left_count > keys.len() as u64).then(|| "...".into()));
    (done.records_left_count > 0).then(|| {
        format!(
            "{} records that these commits changed stay as they are: {}",
            done.records_left_count,
            keys.join(", ")
        )
    })
}

fn describe_conflict(conflict: &Conflict) -> (Value, String) {
    let (revision, mut value) = match conflict {
        Conflict::Voxel { revision, scope, at, .. } => {
            (revision, json!({ "kind": "voxel", "scopeKey": scope.key(), "at": at }))
        }
        Conflict::Channel { revision, scope, channel, at, .. } => (
            revision,
            json!({ "kind": "channel", "scopeKey": scope.key(), "channel": channel, "at": at }),
        ),
        Conflict::ChunkState { revision, scope, at, .. } => (
            revision,
            json!({ "kind": "chunkState", "scopeKey": scope.key(), "coordinates": coordinates(*at) }),
        ),
        Conflict::Record { revision, key, .. } => {
            (revision, json!({ "kind": "record", "recordKey": key }))
        }
        Conflict::Setting { revision, scope, .. } => {
            (revision, json!({ "kind": "setting", "scopeKey": scope.key() }))
        }
        Conflict::Scope { revision, scope: Some(scope), .. } => {
            (revision, json!({ "kind": "scope", "scopeKey": scope.key() }))
        }
        Conflict::Scope { revision, scope: None, .. } => (revision, json!({ "kind": "scope" })),
        other => return (json!({}), other.to_string()),
    };
    value["revision"] = json!(revision);
    (value, format!("conflict: {conflict} has changed since revision {revision}"))
}

fn report_reversal(
    console: &Console,
    store: &Path,
    done: &Reversal,
    applied: bool,
    answer: bool,
    verdict: String,
) -> Outcome {
    let (conflicts, mut lines): (Vec<_>, Vec<_>) =
        done.conflicts.iter().map(describe_conflict).unzip();
    lines.truncate(CONFLICTS_SHOWN);
    lines.extend(
        (done.conflicts.len() > CONFLICTS_SHOWN).then(|| "... and more, which --json lists".into()),
    );
    lines.push(verdict);
    lines.extend(
        (done.forced > 0)
            .then(|| format!("{} of them had changed since, and are forced.", done.forced)),
    );
    lines.extend(records_left_notice(done));
    lines.extend((done.purged_commits > 0).then(|| {
        format!("{} matching commits were purged, and cannot be reverted.", done.purged_commits)
    }));
    lines.extend(
        done.reaches_past_journal
            .then(|| "The time window reaches into history that retention has removed.".into()),
    );
    let revision = done.commit.as_ref().map(chunkvault::Commit::revision);
    let value = json!({
        "applied": applied && answer, "revision": revision, "revisions": done.revisions,
        "reverted": done.reverted, "conflictCount": done.conflict_count,
        "conflicts": conflicts, "purgedCommits": done.purged_commits, "reachesPastJournal": done.reaches_past_journal,
        "forced": done.forced, "recordsLeftCount": done.records_left_count, "recordsLeft": done.records_left,
    });
    console.report(answer, value, lines.into_iter().chain(undo_notice(store, &done.revisions)))
}

/// A refusal is an answer, with a report like any other.
fn report_of(outcome: chunkvault::Result<Reversal>) -> Outcome<Reversal> {
    outcome.or_else(|error| match error.reversal() {
        Some(report) => Ok(report.clone()),
        None if error.kind() == ErrorKind::Cancelled => {
            Err(Failure::Message(format!("{error}; run the same command again to finish it")))
        }
        None => Err(error.into()),
    })
}

#[derive(Args)]
pub struct Rollback {
    /// The store's file
    store: PathBuf,
    #[command(flatten)]
    filter: EditFilter,
    /// What to do where something has changed since
    #[arg(long, value_name = "CHOICE", default_value = "skip", ignore_case = true)]
    on_conflict: Conflicts,
    /// Also put back the records that those commits changed, such as a chest's inventory
    #[arg(long)]
    with_records: bool,
    /// The actor to record for the rollback itself
    #[arg(long = "as", value_name = "ACTOR")]
    by: Option<String>,
    /// Do it
    #[arg(long)]
    apply: bool,
}

impl Rollback {
    pub fn run(self, console: &Console) -> Outcome {
        let (store, run) = open::to_run(console, &self.store, self.apply)?;
        self.filter.hint_at_units(console, &store.snapshot()?)?;
        let filter = self.filter.build(&store.snapshot()?)?;
        let by = actors::find_if_given(&store.snapshot()?, self.by.as_deref())?;
        let request = Revert::rollback(&filter, &Intent::edit().actor(by).cause("rollback"));
        let request = if self.with_records { request.with_records() } else { request };
        let request = self.on_conflict.applied_to(request);
        let done = report_of(store.revert(&request, run, &console.job))?;
        store.close()?;
        let is_refused = self.on_conflict.have_stopped(&done);
        let verdict = match self.apply {
            _ if is_refused => format!(
                "Nothing was reverted, because {} things have changed since.",
                done.conflict_count
            ),
            true => format!(
                "Reverted {} edits, and left {} that have changed since.",
                done.reverted, done.conflict_count
            ),
            false => format!(
                "Would revert {} edits, and leave {} that have changed since. Add --apply to do it.",
                done.reverted, done.conflict_count
            ),
        };
        report_reversal(console, &self.store, &done, self.apply, !is_refused, verdict)
    }
}

#[derive(Args)]
pub struct Undo {
    /// The store's file
    store: PathBuf,
    /// The commits to undo together
    #[arg(value_name = "REVISION", required = true)]
    revisions: Vec<u64>,
    /// Also every recorded commit after the last of those, through this one
    #[arg(long, value_name = "REVISION")]
    through: Option<u64>,
    /// What to do where something has changed since
    #[arg(long, value_name = "CHOICE", default_value = "refuse", ignore_case = true)]
    on_conflict: Conflicts,
    /// Leave records and settings as they are now
    #[arg(long)]
    voxels_only: bool,
    /// The actor to record for the undo itself
    #[arg(long = "as", value_name = "ACTOR")]
    by: Option<String>,
    /// Only say what would happen
    #[arg(long)]
    dry_run: bool,
    /// Do it, which is the default: an undo can itself be undone
    #[arg(long, conflicts_with = "dry_run")]
    apply: bool,
}

impl Undo {
    pub fn run(mut self, console: &Console) -> Outcome {
        let (store, run) = open::to_run(console, &self.store, !self.dry_run)?;
        if let Some((first, last)) = self.revisions.last().copied().zip(self.through) {
            if first == 0 {
                return fail("--through needs a commit to start from, and 0 is none");
            }
            for commit in store.snapshot()?.commits(&HistoryFilter::new()) {
                match commit?.revision {
                    revision if revision <= first => break,
                    revision => self.revisions.extend((revision <= last).then_some(revision)),
                }
            }
        }
        let by = actors::find_if_given(&store.snapshot()?, self.by.as_deref())?;
        let request = Revert::undo(&self.revisions, &Intent::edit().actor(by).cause("undo"));
        let request = if self.voxels_only { request.voxels_only() } else { request };
        let request = self.on_conflict.applied_to(request);
        let done = report_of(store.revert(&request, run, &console.job))?;
        store.close()?;
        let is_refused = self.on_conflict.have_stopped(&done);
        let (undid, left) = if self.dry_run { ("Would undo", "leave") } else { ("Undid", "left") };
        let verdict = match done.conflict_count {
            0 => format!("{undid} {} changes.", done.reverted),
            count if is_refused => format!(
                "Nothing was undone, because {count} things have changed since. `--on-conflict skip` undoes the rest."
            ),
            count => format!(
                "{undid} {} changes, and {left} {count} that have changed since.",
                done.reverted
            ),
        };
        report_reversal(console, &self.store, &done, !self.dry_run, !is_refused, verdict)
    }
}
