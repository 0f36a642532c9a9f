//! Commands on the journal.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use chunkvault::Voxel;
use chunkvault::history::{Edit, RecordEdit, Subject};
use chunkvault::listing::{Cursor, Listing};
use clap::Args;
use serde_json::{Value, json};

use super::dry_run_notice;
use super::filters::{CommitFilter, EditFilter};
use crate::actors::{ActorNames, SignedCommit};
use crate::console::{Answer, Console, List, Outcome, fail};
use crate::open;
use crate::type_names::{TypeNames, state_text};
use crate::values::{self, coordinates, quoted, show_bytes, show_triple};

/// Prints one page of a listing, with the cursor of the next if there is one.
pub fn page<T>(
    console: &Console,
    name: &'static str,
    mut listing: Listing<T>,
    after: Option<Cursor>,
    limit: Option<usize>,
    mut print: impl FnMut(&mut List, T) -> Outcome<()>,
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
    let cursor = listing.cursor();
    finish_page(list, name, &cursor, listing.next().is_some())
}

fn finish_page(list: List, name: &str, cursor: &Cursor, more: bool) -> Outcome {
    let cursor = cursor.to_string();
    let last_line = if list.count == 0 && !more {
        Some(format!("No {name}."))
    } else {
        more.then(|| format!("More follow: --after {cursor}"))
    };
    list.finish(json!({ "cursor": cursor, "more": more }), last_line).map(|()| Answer::Yes)
}

#[derive(Args)]
pub struct History {
    /// The store's file
    store: PathBuf,
    #[command(flatten)]
    filter: EditFilter,
    /// Leave out the changes of records, which a search by place alone has to read all history for
    #[arg(long)]
    voxels_only: bool,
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
        let snapshot = open::snapshot(console, &store)?;
        self.filter.hint_at_units(console, &snapshot)?;
        let filter = self.filter.build(&snapshot)?;
        let of_records = if self.voxels_only { filter.clone().actors([]) } else { filter.clone() };
        let mut edits = Ahead::new(snapshot.history(&filter), self.after.as_ref())?;
        let mut records = Ahead::new(snapshot.record_history(&of_records), self.after.as_ref())?;
        let (mut actors, mut palettes) = (ActorNames::of(&snapshot), HashMap::new());
        let (mut list, mut cursor) = (console.list("edits")?, edits.start.clone());
        while self.limit.is_none_or(|limit| list.count < limit as u64) {
            // A commit's records come after its voxels.
            let newest_record = records.next.as_ref().map_or(0, |edit| edit.commit.revision);
            if let Some(edit) =
                edits.take_if(|edit| edit.commit.revision >= newest_record, &mut cursor)?
            {
                let key = edit.scope.key();
                if !palettes.contains_key(key) {
                    palettes.insert(key.to_owned(), TypeNames::of(&snapshot, &edit.scope)?);
                }
                let (commit, names) = (actors.sign(&edit.commit)?, &palettes[key]);
                list.push(
                    || edit_value(&edit, &commit, names),
                    || edit_text(&edit, &commit, names),
                )?;
            } else if let Some(edit) = records.take_if(|_| true, &mut cursor)? {
                let commit = actors.sign(&edit.commit)?;
                list.push(
                    || record_edit_value(&edit, &commit),
                    || record_edit_text(&edit, &commit),
                )?;
            } else {
                break;
            }
        }
        finish_page(list, "edits", &cursor, edits.next.is_some() || records.next.is_some())
    }
}

/// A listing whose next item can be looked at, so that two can be merged.
struct Ahead<T> {
    listing: Listing<T>,
    start: Cursor,
    next: Option<T>,
}

impl<T> Ahead<T> {
    fn new(mut listing: Listing<T>, after: Option<&Cursor>) -> Outcome<Self> {
        if let Some(cursor) = after {
            listing = listing.after(cursor)?;
        }
        Ok(Self { start: listing.cursor(), next: listing.next().transpose()?, listing })
    }

    /// Also moves the cursor past the item.
    fn take_if(
        &mut self,
        is_due: impl FnOnce(&T) -> bool,
        cursor: &mut Cursor,
    ) -> Outcome<Option<T>> {
        if !self.next.as_ref().is_some_and(is_due) {
            return Ok(None);
        }
        *cursor = self.listing.cursor();
        Ok(std::mem::replace(&mut self.next, self.listing.next().transpose()?))
    }
}

fn what_happened(edit: &RecordEdit) -> &'static str {
    match (&edit.before, edit.deleted) {
        (_, true) => "deleted",
        (None, _) => "created",
        _ => "changed",
    }
}

fn record_edit_value(edit: &RecordEdit, commit: &SignedCommit<'_>) -> Value {
    let mut value = commit.value();
    value["scopeKey"] = edit.scope.key().into();
    for field in ["at", "before", "after"] {
        value[field] = Value::Null;
    }
    value["record"] = json!({ "recordKey": edit.key, "change": what_happened(edit), "coordinates": edit.chunk.map(coordinates) });
    value
}

fn record_edit_text(edit: &RecordEdit, commit: &SignedCommit<'_>) -> String {
    let chunk = edit.chunk.map(|at| format!("chunk {} of ", show_triple(at))).unwrap_or_default();
    format!(
        "{}: {} record {} in {chunk}{}",
        commit.text(),
        what_happened(edit),
        quoted(&edit.key),
        edit.scope
    )
}

fn edit_value(edit: &Edit, commit: &SignedCommit<'_>, names: &TypeNames) -> Value {
    let voxel_value = |voxel: &Voxel| {
        let mut value = json!({ "voxelType": voxel.voxel_type(), "state": values::state(voxel) });
        if let Some(name) = names.name(voxel.voxel_type()) {
            value["name"] = name.into();
        }
        if let Some(text) = state_text(voxel) {
            value["stateText"] = text.into();
        }
        value
    };
    let mut value = commit.value();
    (value["scopeKey"], value["at"]) = (edit.scope.key().into(), json!(edit.at()));
    value["before"] = edit.before.as_ref().map(voxel_value).into();
    value["after"] = edit.after.as_ref().map(voxel_value).into();
    if let Some(channel) = &edit.channel {
        value["channel"] =
            json!({ "name": *channel.name, "before": channel.before, "after": channel.after });
    }
    value
}

fn edit_text(edit: &Edit, commit: &SignedCommit<'_>, names: &TypeNames) -> String {
    let [before, after] = [&edit.before, &edit.after]
        .map(|voxel| voxel.as_ref().map_or("nothing".into(), |voxel| names.describe(voxel)));
    let change = match &edit.channel {
        Some(channel) => {
            format!("channel {} {} -> {}", quoted(&channel.name), channel.before, channel.after)
        }
        None => format!("{before} -> {after}"),
    };
    format!("{}: {} in {}: {change}", commit.text(), show_triple(edit.at()), edit.scope)
}

#[derive(Args)]
pub struct Purge {
    /// The store's file
    store: PathBuf,
    #[command(flatten)]
    filter: CommitFilter,
    /// Purge the markers of deleted records instead, by age. They go by themselves after a week
    #[arg(long, conflicts_with_all = ["actor", "except_actor", "cause", "from"])]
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
                let filter = self.filter.build(&store.snapshot()?)?;
                let done = store.purge(&filter, run, &console.job)?;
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
        if let count @ 1.. = store.snapshot()?.save_points()?.len() {
            console.warn(format_args!("the {count} save points lose this history too, but still show the world as it was at each"));
        }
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
        let snapshot = open::snapshot(console, &store)?;
        let feed = self.after.map_or_else(
            || snapshot.changes_since(self.since),
            |cursor| snapshot.changes(&cursor),
        )?;
        let (mut actors, mut last_scope) = (ActorNames::of(&snapshot), None);
        page(console, "changes", feed, None, self.limit, |list, change| {
            let commit = actors.sign(&change.commit)?;
            let mut value = commit.value();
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
            let verb = if change.deleted { "deleted" } else { "wrote" };
            Ok(list.push(|| value, || format!("{}: {verb} {subject}", commit.text()))?)
        })
    }
}
