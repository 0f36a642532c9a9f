//! Commands on the journal.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use chunkvault::{CommitInfo, Cursor, HistoryFilter, Listing, Snapshot, Subject, Voxel};
use clap::Args;
use serde_json::{Value, json};

use super::{Region, dry_run_notice, warn_of_empty_box};
use crate::console::{Answer, Console, List, Outcome, fail};
use crate::open;
use crate::values::{
    self, coordinates, decimal, quoted, show_bytes, show_time, show_triple, triple,
};

/// Prints one page of a listing, with the cursor of the next if there is one.
pub fn page<T>(
    console: &Console,
    name: &'static str,
    mut listing: Listing<T>,
    after: Option<Cursor>,
    limit: Option<usize>,
    mut print: impl FnMut(&mut List, T) -> io::Result<()>,
) -> Outcome {
    if let Some(cursor) = after {
        listing = listing.after(&cursor)?;
    }
    let mut list = console.list(name)?;
    while limit.is_none_or(|limit| list.count < limit as u64)
        && let Some(item) = listing.next()
    {
        print(&mut list, item?)?;
    }
    let (cursor, more) = (listing.cursor().to_string(), listing.next().is_some());
    let last_line = if list.count == 0 && !more {
        Some(format!("No {name}."))
    } else {
        more.then(|| format!("More follow: --after {cursor}"))
    };
    list.finish(json!({ "cursor": cursor, "more": more }), last_line).map(|()| Answer::Yes)
}

fn commit_value(commit: &CommitInfo) -> Value {
    json!({ "revision": commit.revision, "time": show_time(commit.time), "actor": decimal(commit.actor), "cause": commit.cause })
}

fn commit_text(CommitInfo { revision, time, actor, cause, .. }: &CommitInfo) -> String {
    let actor = actor.map(|actor| format!(" actor {actor}")).unwrap_or_default();
    format!(
        "{} revision {revision}{actor}{}",
        show_time(*time),
        cause.as_ref().map(|cause| format!(" ({})", quoted(cause))).unwrap_or_default()
    )
}

#[derive(Args)]
struct CommitFilter {
    /// By this actor
    #[arg(long, value_name = "ID")]
    actor: Option<u64>,
    /// With this cause
    #[arg(long, value_name = "TEXT")]
    cause: Option<String>,
    /// At or after this time: 2026-08-27T15:00:00Z, 2026-08-27, or how long ago, such as 2h or 7d
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    from: Option<i64>,
    /// At or before this time; a date means the end of that day
    #[arg(long, value_name = "TIME", value_parser = values::end_time)]
    to: Option<i64>,
    /// Before this time, such as 7d
    #[arg(long, value_name = "TIME", value_parser = values::time, conflicts_with = "to")]
    older_than: Option<i64>,
}

impl CommitFilter {
    fn end(&self) -> Option<i64> {
        self.to.or(self.older_than)
    }

    fn build(&self) -> Outcome<HistoryFilter> {
        if let Some((from, to)) = self.from.zip(self.end()).filter(|(from, to)| from > to) {
            return fail(format_args!(
                "--from ({}) is later than --to ({})",
                show_time(from),
                show_time(to)
            ));
        }
        let filter = self.actor.into_iter().fold(HistoryFilter::new(), HistoryFilter::actor);
        let filter = self.cause.iter().fold(filter, HistoryFilter::cause);
        Ok(self
            .end()
            .into_iter()
            .fold(self.from.into_iter().fold(filter, HistoryFilter::since), HistoryFilter::until))
    }
}

#[derive(Args)]
pub struct EditFilter {
    #[command(flatten)]
    commits: CommitFilter,
    /// In this scope [default: any; with --box, --voxels or --at, the public scope]
    #[arg(long, value_name = "KEY")]
    scope: Option<String>,
    #[command(flatten)]
    region: Region,
    /// Of this one voxel, in world coordinates
    #[arg(long, value_name = "X,Y,Z", value_parser = triple::<i64>, allow_hyphen_values = true, conflicts_with_all = ["area", "voxels"])]
    at: Option<[i64; 3]>,
}

impl EditFilter {
    pub fn hint_at_units(&self, console: &Console, snapshot: &Snapshot) -> Outcome<()> {
        if let Some(area) = self.region.area {
            let scope = open::scope(snapshot, self.scope.as_deref().unwrap_or_default())?;
            warn_of_empty_box(console, snapshot, &scope, area, "");
        }
        Ok(())
    }

    pub fn build(&self, snapshot: &Snapshot) -> Outcome<HistoryFilter> {
        let (filter, scope) = (
            self.commits.build()?,
            open::scope(snapshot, self.scope.as_deref().unwrap_or_default())?,
        );
        Ok(match (self.region.voxels(), self.at) {
            (Some(voxels), _) => filter.voxels(&scope, voxels),
            (_, Some(at)) => filter.voxel(&scope, at),
            _ if self.scope.is_some() => filter.scope(&scope),
            _ => filter,
        })
    }
}

#[derive(Args)]
pub struct History {
    /// The store's file
    store: PathBuf,
    #[command(flatten)]
    filter: EditFilter,
    /// At most this many edits [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Go on after the cursor of an earlier page
    #[arg(long, value_name = "CURSOR")]
    after: Option<Cursor>,
}

impl History {
    pub fn run(self, console: &Console) -> Outcome {
        let store = open::to_read(console, &self.store)?;
        let snapshot = store.snapshot()?;
        self.filter.hint_at_units(console, &snapshot)?;
        let voxel_value = |voxel: &Option<Voxel>| {
            json!(voxel.as_ref().map(
                |voxel| json!({ "voxelType": voxel.voxel_type(), "state": values::state(voxel) })
            ))
        };
        let voxel_text = |voxel: &Option<Voxel>| {
            voxel.as_ref().map_or("nothing".into(), |voxel| {
                format!(
                    "{}{}",
                    voxel.voxel_type(),
                    if voxel.state().is_some() { " with state" } else { "" }
                )
            })
        };
        page(
            console,
            "edits",
            snapshot.history(&self.filter.build(&snapshot)?),
            self.after,
            self.limit,
            |list, edit| {
                let value = || {
                    let mut value = commit_value(&edit.commit);
                    (value["scopeKey"], value["at"]) = (edit.scope.key().into(), json!(edit.at()));
                    (value["before"], value["after"]) =
                        (voxel_value(&edit.before), voxel_value(&edit.after));
                    if let Some(channel) = &edit.channel {
                        value["channel"] = json!({ "name": *channel.name, "before": channel.before, "after": channel.after });
                    }
                    value
                };
                let change = || match &edit.channel {
                    Some(channel) => format!(
                        "channel {} {} -> {}",
                        quoted(&channel.name),
                        channel.before,
                        channel.after
                    ),
                    None => format!("{} -> {}", voxel_text(&edit.before), voxel_text(&edit.after)),
                };
                list.push(value, || {
                    format!(
                        "{}: {} in {}: {}",
                        commit_text(&edit.commit),
                        show_triple(edit.at()),
                        edit.scope,
                        change()
                    )
                })
            },
        )
    }
}

#[derive(Args)]
pub struct Purge {
    /// The store's file
    store: PathBuf,
    #[command(flatten)]
    filter: CommitFilter,
    /// Purge the markers of deleted records instead, by age
    #[arg(long,  conflicts_with_all = ["actor", "cause", "from"])]
    markers: bool,
    /// Do it
    #[arg(long)]
    apply: bool,
}

impl Purge {
    pub fn run(self, console: &Console) -> Outcome {
        let (store, run) = open::to_run(console, &self.store, self.apply)?;
        let verb = if self.apply { "Purged" } else { "Would purge" };
        let (value, line) = match self.filter.end().filter(|_| self.markers) {
            None if self.markers => return fail("markers are purged by age: give --older-than"),
            Some(before) => {
                let markers = store.purge_delete_markers(before, run, &console.job)?;
                (
                    json!({ "applied": self.apply, "markers": markers }),
                    format!("{verb} {markers} delete markers."),
                )
            }
            None => {
                let done = store.purge(&self.filter.build()?, run, &console.job)?;
                let value =
                    json!({ "applied": self.apply, "commits": done.commits, "bytes": done.bytes });
                (
                    value,
                    format!(
                        "{verb} the values of {} commits ({}).",
                        done.commits,
                        show_bytes(done.bytes)
                    ),
                )
            }
        };
        store.close()?;
        console.report(Answer::Yes, value, [line].into_iter().chain(dry_run_notice(self.apply)))
    }
}

#[derive(Args)]
pub struct SetRetention {
    /// The store's file
    store: PathBuf,
    /// Keep commits this long, such as 30d, or `none` for no bound
    #[arg(long, value_name = "AGE", value_parser = |text: &str| bound(text, values::duration))]
    max_age: Option<Bound<Duration>>,
    /// Keep this much, such as 2GiB, or `none` for no bound
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| bound(text, values::byte_size))]
    max_size: Option<Bound<u64>>,
    /// Store the new bounds, and remove what is past them
    #[arg(long)]
    apply: bool,
}

type Bound<T> = Option<T>;

fn bound<T>(text: &str, parse: fn(&str) -> Result<T, String>) -> Result<Bound<T>, String> {
    (text != "none").then(|| parse(text)).transpose()
}

impl SetRetention {
    pub fn run(self, console: &Console) -> Outcome {
        let (store, _) = open::to_run(console, &self.store, self.apply)?;
        let stored = store.snapshot()?.retention()?;
        let mut retention = stored;
        (retention.max_age, retention.max_bytes) =
            (self.max_age.unwrap_or(stored.max_age), self.max_size.unwrap_or(stored.max_bytes));
        if self.apply {
            store.write(|tx| tx.set_retention(retention))?;
            store.tidy(&console.job)?;
        }
        let bytes = store.snapshot()?.journal_bytes()?;
        store.close()?;
        let value = json!({
            "applied": self.apply, "journalBytes": bytes,
            "maxAgeMs": retention.max_age.map(|age| age.as_millis() as u64), "maxBytes": retention.max_bytes,
        });
        let age = retention
            .max_age
            .map_or("any age".into(), |age| indicatif::HumanDuration(age).to_string());
        let line = format!(
            "History is kept up to {age} and {}. It takes {} now.",
            retention.max_bytes.map_or("any size".into(), show_bytes),
            show_bytes(bytes)
        );
        console.report(
            Answer::Yes,
            value,
            [line].into_iter().chain(dry_run_notice(self.apply || retention == stored)),
        )
    }
}

#[derive(Args)]
pub struct Changes {
    /// The store's file
    store: PathBuf,
    /// After this revision
    #[arg(long, value_name = "REVISION", default_value_t = 0)]
    since: u64,
    /// After the cursor that an earlier call printed
    #[arg(long, value_name = "CURSOR", conflicts_with = "since")]
    after: Option<Cursor>,
    /// At most this many [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

impl Changes {
    pub fn run(self, console: &Console) -> Outcome {
        let store = open::to_read(console, &self.store)?;
        let snapshot = store.snapshot()?;
        let feed = self.after.map_or_else(
            || snapshot.changes_since(self.since),
            |cursor| snapshot.changes(&cursor),
        )?;
        let mut last_scope = None;
        page(console, "changes", feed, None, self.limit, |list, change| {
            let mut value = commit_value(&change.commit);
            let subject = match &change.subject {
                Subject::Chunk { scope, at, derived_only, .. } => {
                    (value["kind"], value["scopeKey"], value["coordinates"]) =
                        ("chunk".into(), scope.key().into(), coordinates(*at));
                    if *derived_only {
                        value["derivedOnly"] = true.into();
                    }
                    let part = if *derived_only { "derived channels of " } else { "" };
                    format!("{part}chunk {} of {scope}", show_triple(*at))
                }
                Subject::Record { key, .. } => {
                    (value["kind"], value["recordKey"]) = ("record".into(), json!(key));
                    format!("record {}", quoted(key))
                }
                Subject::Scope { key, .. } => {
                    // The feed has an entry for each setting and type name, and they all read alike.
                    let named = Some((change.commit.revision, key.clone(), change.deleted));
                    if std::mem::replace(&mut last_scope, named) == last_scope {
                        return Ok(());
                    }
                    (value["kind"], value["scopeKey"]) = ("scope".into(), json!(key));
                    format!("scope {}", quoted(key))
                }
                other => format!("{other:?}"),
            };
            value["deleted"] = change.deleted.into();
            list.push(
                || value,
                || {
                    format!(
                        "{}: {} {subject}",
                        commit_text(&change.commit),
                        if change.deleted { "deleted" } else { "wrote" }
                    )
                },
            )
        })
    }
}
