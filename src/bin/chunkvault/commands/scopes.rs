//! Commands that make and remove scopes.

use std::path::PathBuf;

use chunkvault::scopes::Unplaced;
use chunkvault::{ErrorKind, Intent, Scope, Transaction};
use clap::{Args, Subcommand};
use serde_json::json;

use super::dry_run_notice;
use super::inspect::describe_scopes;
use super::save_points::mention_save_points;
use crate::console::{Answer, Console, Outcome, fail};
use crate::{open, values};

#[derive(Args)]
pub struct Scopes {
    /// The store's file
    store: PathBuf,
    #[command(subcommand)]
    action: Action,
    /// Needed by `drop` and `mark-whole`, which are dry runs without it
    #[arg(long, global = true)]
    apply: bool,
}

#[derive(Subcommand)]
enum Action {
    /// List the scopes and hosted grids
    List,
    /// Make a scope refuse writes, so that it can be forked
    Seal { key: String },
    /// Let a sealed scope that has no instances be written again
    Unseal { key: String },
    /// Make an instance of a sealed scope
    Fork { template: String, key: String },
    /// Drop a scope with its chunks, records and hosted grids, for good
    Drop {
        key: String,
        /// Move the records that stand nowhere, such as players who logged out there, to this scope
        #[arg(long, value_name = "KEY")]
        move_unplaced: Option<String>,
        /// Delete those records too
        #[arg(long, conflicts_with = "move_unplaced")]
        delete_unplaced: bool,
    },
    /// Declare that a partial scope lacks nothing; a push may then delete what it does not hold
    MarkWhole { key: String },
}

impl Scopes {
    pub fn run(self, console: &Console) -> Outcome {
        match &self.action {
            Action::List => {
                let (scopes, lines) = describe_scopes(&open::snapshot(
                    console,
                    &open::to_read(console, &self.store)?,
                )?)?;
                console.report(Answer::Yes, json!({ "scopes": scopes }), lines)
            }
            Action::Seal { key } => {
                self.change(console, key, true, "Sealed", |tx, scope| Ok(tx.seal(scope)?))
            }
            Action::Unseal { key } => {
                self.change(console, key, true, "Unsealed", |tx, scope| Ok(tx.unseal(scope)?))
            }
            Action::Fork { template, key } => self.change(
                console,
                template,
                true,
                &format!("Made {} from", values::quoted(key)),
                |tx, scope| {
                    super::mention_dimensions(console, &tx.snapshot(), scope)?;
                    Ok(tx.fork(scope, key).map(drop)?)
                },
            ),
            Action::Drop { key, move_unplaced, delete_unplaced } => self.change(
                console,
                key,
                self.apply,
                if self.apply { "Dropped" } else { "Would drop" },
                |tx, scope| {
                    let refuge = move_unplaced
                        .as_ref()
                        .map(|key| open::scope(&tx.snapshot(), key))
                        .transpose()?;
                    let otherwise =
                        if *delete_unplaced { Unplaced::Delete } else { Unplaced::Refuse };
                    let unplaced = refuge.as_ref().map_or(otherwise, Unplaced::MoveTo);
                    let has_choice =
                        scope.host().is_none() && tx.snapshot().scope_info(scope)?.instances == 0;
                    match tx.drop_scope_with(scope, unplaced) {
                        Err(error) if error.kind() == ErrorKind::Conflict && has_choice => {
                            fail(format_args!("{error}, with --move-unplaced or --delete-unplaced"))
                        }
                        outcome => Ok(outcome?),
                    }
                },
            ),
            Action::MarkWhole { key } => self.change(
                console,
                key,
                self.apply,
                if self.apply { "Marked as whole" } else { "Would mark as whole" },
                |tx, scope| {
                    let hosted = tx.snapshot().hosted_grids(scope)?;
                    Ok(hosted
                        .iter()
                        .chain([scope])
                        .try_for_each(|grid| tx.set_partial(grid, false))?)
                },
            ),
        }
    }

    fn change(
        &self,
        console: &Console,
        key: &str,
        apply: bool,
        verb: &str,
        change: impl FnOnce(&mut Transaction<'_>, &Scope) -> Outcome<()>,
    ) -> Outcome {
        open::refuse_the_past(console)?;
        let (store, _) = open::to_run(console, &self.store, apply)?;
        let scope = open::scope(&store.snapshot()?, key)?;
        let info = store.snapshot()?.scope_info(&scope)?;
        let revision = store.transact(&Intent::edit(), |tx| change(tx, &scope))?.revision();
        if apply {
            store.tidy(&console.job)?;
        }
        if matches!(self.action, Action::Drop { .. }) {
            mention_save_points(console, &store)?;
        }
        store.close()?;
        let value = json!({ "applied": apply, "revision": apply.then_some(revision), "chunks": info.chunks, "records": info.records });
        let line =
            format!("{verb} {scope}, with {} chunks and {} records.", info.chunks, info.records);
        console.report(Answer::Yes, value, [line].into_iter().chain(dry_run_notice(apply)))
    }
}
