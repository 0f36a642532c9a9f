//! The `savepoint` command.

use std::path::PathBuf;

use chunkvault::maintenance::{restore_record, restore_scope};
use chunkvault::save_points::SavePoint;
use chunkvault::{Area, Intent, Store};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::copy::report_transfer;
use super::{dry_run_notice, mention_dimensions, stays_in_history, warn_of_empty_box};
use crate::console::{Answer, Console, Outcome};
use crate::open;
use crate::values::{self, quoted, show_bytes, show_time};

#[derive(Args)]
pub struct SavePoints {
    /// The store's file
    store: PathBuf,
    #[command(subcommand)]
    action: Action,
    /// Needed by `drop` and `restore`, which are dry runs without it
    #[arg(long, global = true)]
    apply: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Name the present moment
    Create { name: String },
    /// List the save points, with what each costs
    List,
    /// Drop a save point, for good
    Drop { name: String },
    /// Bring back a scope, a box or one record, as an edit that can be undone
    Restore(Restore),
}

#[derive(Args)]
struct Restore {
    /// The save point's name, or a time for the latest one up to then
    #[arg(value_name = "NAME|TIME")]
    moment: String,
    /// The key of a scope or of a hosted grid [default: the public scope]
    #[arg(long, value_name = "KEY", default_value = "", hide_default_value = true)]
    scope: String,
    /// Only this box of chunks, with its records
    #[arg(long = "box", value_name = "X,Y,Z:X,Y,Z", value_parser = values::area, allow_hyphen_values = true)]
    area: Option<Area>,
    /// Only this record, with what it carried
    #[arg(long, value_name = "KEY", conflicts_with_all = ["scope", "area"])]
    record: Option<String>,
}

fn point_value(point: &SavePoint) -> Value {
    json!({ "name": point.name, "revision": point.revision, "time": show_time(point.time), "scheduled": point.is_scheduled })
}

impl SavePoints {
    pub fn run(self, console: &Console) -> Outcome {
        match &self.action {
            Action::Create { name } => self.create(console, name),
            Action::List => self.list(console),
            Action::Drop { name } => self.drop_point(console, name),
            Action::Restore(restore) => self.restore(console, restore),
        }
    }

    fn create(&self, console: &Console, name: &str) -> Outcome {
        let store = open::to_write(console, &self.store)?;
        let revision = store.create_save_point(name)?.revision();
        let value = point_value(&open::save_point(&store.snapshot()?, name)?);
        store.close()?;
        console.report(
            Answer::Yes,
            value,
            [format!("Made the save point {}, at revision {revision}.", quoted(name))],
        )
    }

    fn list(&self, console: &Console) -> Outcome {
        let store = open::to_read(console, &self.store)?;
        let snapshot = store.snapshot()?;
        let (points, bytes) = (snapshot.save_points()?, snapshot.save_point_bytes(&console.job)?);
        let mut list = console.list("savePoints")?;
        for point in &points {
            let (mut value, bytes) = (point_value(point), bytes[&point.name]);
            value["bytes"] = bytes.into();
            let (time, size) = (show_time(point.time), show_bytes(bytes));
            list.push(
                || value,
                || format!("{time}  revision {:<10} {size:>10}  {}", point.revision, point.name),
            )?;
        }
        let total = format!(
            "{} save points, which cost {}.",
            points.len(),
            show_bytes(bytes.values().sum())
        );
        list.finish(json!({}), Some(total)).map(|()| Answer::Yes)
    }

    fn drop_point(&self, console: &Console, name: &str) -> Outcome {
        let (store, _) = open::to_run(console, &self.store, self.apply)?;
        store.drop_save_point(name)?;
        if self.apply {
            store.tidy(&console.job)?;
        }
        store.close()?;
        let verb = if self.apply { "Dropped" } else { "Would drop" };
        let lines = [format!("{verb} the save point {}.", quoted(name))];
        let value = json!({ "applied": self.apply, "name": name });
        console.report(Answer::Yes, value, lines.into_iter().chain(dry_run_notice(self.apply)))
    }

    fn restore(&self, console: &Console, request: &Restore) -> Outcome {
        let (store, run) = open::to_run(console, &self.store, self.apply)?;
        let (present, intent) = (store.snapshot()?, Intent::edit().cause("restore"));
        let then = present.as_of(&open::save_point(&present, &request.moment)?.name)?;
        drop(present);
        let done = match &request.record {
            Some(key) => restore_record(&then, &store, key, &intent, run)?,
            None => {
                let scope = open::scope(&then, &request.scope)?;
                match request.area {
                    Some(area) => {
                        warn_of_empty_box(console, &then, &scope, area, " at the save point")
                    }
                    None => mention_dimensions(console, &then, &scope)?,
                }
                restore_scope(&then, &store, scope.key(), request.area, &intent, run, &console.job)?
            }
        };
        drop(then);
        let can_undo = stays_in_history(console, &store, &done.revisions)?;
        store.close()?;
        report_transfer(console, &self.store, done.into(), [self.apply, can_undo], false)
    }
}

/// For a command that removes data for good.
pub fn mention_save_points(console: &Console, store: &Store) -> Outcome<()> {
    if let count @ 1.. = store.snapshot()?.save_points()?.len() {
        console.warn(format_args!(
            "what the store's {count} save points have of this stays in the file until they are dropped"
        ));
    }
    Ok(())
}
