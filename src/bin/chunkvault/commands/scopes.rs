//! Commands that make and remove scopes, or parts of one.

use std::path::PathBuf;

use chunkvault::maintenance::{PrunePlan, Pruned, prune};
use chunkvault::{Area, Origin, Scope, Snapshot, Transaction};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;

use super::inspect::describe_scopes;
use super::{InScope, dry_run_notice, warn_of_empty_box};
use crate::console::{Answer, Console, Outcome};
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
    Drop { key: String },
    /// Declare that a partial scope lacks nothing; a push may then delete what it does not hold
    MarkWhole { key: String },
}

impl Scopes {
    pub fn run(self, console: &Console) -> Outcome {
        match &self.action {
            Action::List => {
                let (scopes, lines) =
                    describe_scopes(&open::to_read(console, &self.store)?.snapshot()?)?;
                console.report(Answer::Yes, json!({ "scopes": scopes }), lines)
            }
            Action::Seal { key } => {
                self.change(console, key, true, "Sealed", |tx, scope| tx.seal(scope))
            }
            Action::Unseal { key } => {
                self.change(console, key, true, "Unsealed", |tx, scope| tx.unseal(scope))
            }
            Action::Fork { template, key } => self.change(
                console,
                template,
                true,
                &format!("Made {} from", values::quoted(key)),
                |tx, scope| tx.fork(scope, key).map(drop),
            ),
            Action::Drop { key } => self.change(
                console,
                key,
                self.apply,
                if self.apply { "Dropped" } else { "Would drop" },
                |tx, scope| tx.drop_scope(scope),
            ),
            Action::MarkWhole { key } => self.change(
                console,
                key,
                self.apply,
                if self.apply { "Marked as whole" } else { "Would mark as whole" },
                |tx, scope| {
                    let hosted = tx.snapshot().hosted_grids(scope)?;
                    hosted.iter().chain([scope]).try_for_each(|grid| tx.set_partial(grid, false))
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
        change: impl FnOnce(&mut Transaction<'_>, &Scope) -> chunkvault::Result<()>,
    ) -> Outcome {
        let (store, _) = open::to_run(console, &self.store, apply)?;
        let scope = open::scope(&store.snapshot()?, key)?;
        let info = store.snapshot()?.scope_info(&scope)?;
        let revision = store.write(|tx| change(tx, &scope))?.revision();
        if apply {
            store.tidy(&console.job)?;
        }
        store.close()?;
        let value = json!({ "applied": apply, "revision": apply.then_some(revision), "chunks": info.chunks, "records": info.records });
        let line =
            format!("{verb} {scope}, with {} chunks and {} records.", info.chunks, info.records);
        console.report(Answer::Yes, value, [line].into_iter().chain(dry_run_notice(apply)))
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Origins {
    Generated,
    Imported,
    Edited,
    Any,
}

#[derive(Args)]
pub struct Prune {
    #[command(flatten)]
    place: InScope,
    /// Only in this box of chunks
    #[arg(long = "box", value_name = "X,Y,Z:X,Y,Z", value_parser = values::area, allow_hyphen_values = true)]
    area: Option<Area>,
    /// Only outside this box
    #[arg(long, value_name = "X,Y,Z:X,Y,Z", value_parser = values::area, allow_hyphen_values = true)]
    outside: Option<Area>,
    /// Only chunks last written before this: a time, a date, or how long ago, such as 30d. An import counts as a write
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    older_than: Option<i64>,
    /// Only chunks of these origins, with commas between
    #[arg(long, value_enum, value_delimiter = ',', default_value = "generated")]
    origin: Vec<Origins>,
    /// Keep this many chunks around each chunk of another origin
    #[arg(long, value_name = "N", default_value_t = 1)]
    margin: u32,
    /// Also take chunks that hold records, and delete those records
    #[arg(long)]
    with_records: bool,
    /// Do it; this cannot be undone
    #[arg(long)]
    apply: bool,
}

impl Prune {
    pub fn run(self, console: &Console) -> Outcome {
        let (store, run) = open::to_run(console, &self.place.store, self.apply)?;
        let mut plan = PrunePlan::new(&open::scope(&store.snapshot()?, &self.place.scope)?);
        (plan.area, plan.except, plan.updated_before) =
            (self.area.unwrap_or(Area::ALL), self.outside, self.older_than);
        (plan.margin, plan.with_records) = (self.margin, self.with_records);
        let origins = |chosen: &Origins| match chosen {
            Origins::Generated => &[Origin::Generated][..],
            Origins::Imported => &[Origin::Imported],
            Origins::Edited => &[Origin::Edited],
            Origins::Any => &[Origin::Generated, Origin::Imported, Origin::Edited],
        };
        plan.origins = self.origin.iter().flat_map(origins).copied().collect();
        warn_of_mistakes(console, &store.snapshot()?, &plan);
        let Pruned {
            chunks,
            records,
            chunks_with_state,
            voxels_with_state,
            columns_cut,
            kept_for_origin,
            kept_for_age,
            kept_for_margin,
            kept_for_records,
            ..
        } = prune(&store, &plan, run, &console.job)?;
        store.close()?;
        let value = json!({
            "applied": self.apply, "chunks": chunks, "records": records,
            "chunksWithState": chunks_with_state, "voxelsWithState": voxels_with_state, "columnsCut": columns_cut,
            "kept": { "origin": kept_for_origin, "age": kept_for_age, "margin": kept_for_margin, "records": kept_for_records },
        });
        let lines = [
            format!(
                "{} {chunks} chunks and {records} records.",
                if self.apply { "Deleted" } else { "Would delete" }
            ),
            format!(
                "{chunks_with_state} of those chunks have state, with {voxels_with_state} voxels such as chests among it."
            ),
            format!(
                "{columns_cut} columns are cut through: they lose some chunks and keep others."
            ),
            format!(
                "Kept: {kept_for_origin} for their --origin, {kept_for_age} for their age, {kept_for_margin} as margin, {kept_for_records} for holding records."
            ),
        ];
        console.report(Answer::Yes, value, lines.into_iter().chain(dry_run_notice(self.apply)))
    }
}

fn warn_of_mistakes(console: &Console, snapshot: &Snapshot, plan: &PrunePlan) {
    if let Some(spared) = plan.except {
        warn_of_empty_box(console, snapshot, &plan.scope, spared, ", so --outside spares nothing");
    }
    if plan.area != Area::ALL {
        warn_of_empty_box(console, snapshot, &plan.scope, plan.area, "");
    }
    if plan.origins.contains(&Origin::Imported) {
        console.warn("imported chunks hold all that players built before the import, and the store cannot tell that from terrain");
        if plan.updated_before.is_some() {
            console.warn("for a Minecraft world --older-than counts from the import, not from a player's last visit");
        }
    }
}
