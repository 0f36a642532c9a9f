//! Push, pull and trim.

use std::path::PathBuf;

use chunkvault::files::Files;
use chunkvault::object_storage::{PullOptions, PushOptions, Remote, pull, push, trim};
use chunkvault::{Area, ErrorKind, Run};
use clap::Args;
use serde_json::json;

use super::copy::{transferred_value, warn_of_exceptions};
use super::{dry_run_notice, stayed_behind};
use crate::console::{Answer, Console, Failure, Outcome};
use crate::values::{self, quoted, show_bytes};
use crate::{buckets, open};

const URL_HELP: &str = "file:///a/folder, or s3://bucket/prefix with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_ENDPOINT set";

fn remote(url: &str) -> Outcome<Remote> {
    let hint =
        if url.contains("://") { "" } else { " (the order is push STORE URL, and pull URL STORE)" };
    Remote::new(url, buckets::environment())
        .map_err(|error| Failure::Message(format!("{error}{hint}")))
}

/// The latest manifest of a scope that was pushed to a folder. Its mode is that of the pushed store.
fn pushed_file(url: &str, scope_key: &str) -> Option<PathBuf> {
    let root =
        url::Url::parse(url).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()?;
    let folder = &blake3::hash(scope_key.as_bytes()).to_hex()[..32];
    let manifests = root.join("scopes").join(folder).join("manifests").read_dir().ok()?;
    manifests.flatten().map(|entry| entry.path()).filter(|path| path.extension().is_none()).max()
}

/// Names the flag that overrides a refusal of this kind.
fn with_flag(error: chunkvault::Error, kind: ErrorKind, flag: &str) -> Failure {
    if error.kind() == kind {
        Failure::Message(format!("{error} ({flag})"))
    } else {
        Failure::Message(error.to_string())
    }
}

fn files_line(count: u64) -> Option<String> {
    (count > 0).then(|| format!("Of the world's files, {count} are new, changed or gone."))
}

fn scopes_line(keys: &[String]) -> Option<String> {
    let keys: Vec<String> = keys.iter().map(|key| quoted(key)).collect();
    (keys.len() > 1).then(|| format!("It has the scopes {}.", keys.join(", ")))
}

#[derive(Args)]
pub struct Push {
    /// The store's file
    store: PathBuf,
    #[arg(help = URL_HELP)]
    url: String,
    /// A scope's key; several go as one push, and a world's dimensions go with it [default: the public scope]
    #[arg(long, value_name = "KEY", default_value = "", hide_default_value = true)]
    scope: Vec<String>,
    /// Also send a world's private files, such as players' data and passwords
    #[arg(long)]
    private_files: bool,
    /// Set cdnUploadedAt on the chunks that were sent, which needs the file to itself
    #[arg(long)]
    mark_uploaded: bool,
    /// Push although another store pushed last, and replace what it pushed
    #[arg(long)]
    take_over: bool,
    /// Send everything, not only what changed
    #[arg(long)]
    whole: bool,
}

impl Push {
    pub fn run(self, console: &Console) -> Outcome {
        let remote = remote(&self.url)?;
        let open = if self.mark_uploaded { open::to_write } else { open::to_read };
        let store = open(console, &self.store)?;
        let named = self.scope.iter().map(|key| open::scope(&store.snapshot()?, key));
        let mut options = PushOptions::default();
        options.with = named.collect::<Outcome<_>>()?;
        options.files = if self.private_files { Files::WithPrivate } else { Files::Defining };
        options.mark_uploaded = self.mark_uploaded;
        options.take_over = self.take_over;
        options.whole = self.whole;
        let scope = options.with.remove(0);
        let done = push(&store, &scope, &remote, &options, &console.job)
            .map_err(|error| with_flag(error, ErrorKind::Fenced, "--take-over"))?;
        store.close()?;
        let value = json!({
            "generation": done.generation, "whole": done.whole, "chunks": done.chunks,
            "records": done.records, "deletions": done.deletions, "bytes": done.bytes,
            "scopes": done.scopes, "partnersLeft": done.partners_left, "files": done.files,
            "privateFilesLeft": done.private_files_left,
        });
        let line = match done.bytes {
            0 => format!("Nothing has changed since push {}.", done.generation),
            bytes => format!(
                "Push {}: {} chunks, {} records and {} deletions in {}.",
                done.generation,
                done.chunks,
                done.records,
                done.deletions,
                show_bytes(bytes)
            ),
        };
        let replaces = (done.whole && done.generation > 1).then(|| {
            "It stands alone: whatever only earlier pushes held is no longer pulled.".into()
        });
        for key in &done.partners_left {
            console.warn(format_args!("records have moved to or from the scope {key:?}, which did not go; name it with --scope to send it too"));
        }
        let remarks = [
            scopes_line(&done.scopes),
            files_line(done.files),
            replaces,
            stayed_behind(done.private_files_left),
        ];
        console.report(Answer::Yes, value, [line].into_iter().chain(remarks.into_iter().flatten()))
    }
}

#[derive(Args)]
pub struct Pull {
    #[arg(help = URL_HELP)]
    url: String,
    /// The store's file, made if need be
    store: PathBuf,
    /// The scope's key [default: the public scope]
    #[arg(long, value_name = "KEY", default_value = "", hide_default_value = true)]
    scope: String,
    /// Only this box of chunks, with its records
    #[arg(long = "box", value_name = "X,Y,Z:X,Y,Z", value_parser = values::area, allow_hyphen_values = true)]
    area: Option<Area>,
    /// Only this scope, and not those that were pushed with it
    #[arg(long)]
    alone: bool,
    /// Do it although it overwrites local changes that were never pushed
    #[arg(long)]
    apply: bool,
}

impl Pull {
    pub fn run(self, console: &Console) -> Outcome {
        let (remote, is_new) = (remote(&self.url)?, !self.store.exists());
        let store = match pushed_file(&self.url, &self.scope) {
            Some(source) => open::to_copy_into(console, &self.store, &source)?,
            None => open::to_write_or_create(console, &self.store)?,
        };
        let mut options = PullOptions::default();
        (options.area, options.overwrite) = (self.area, self.apply);
        options.alone = self.alone;
        // The system's temporary folder is often in memory, and a scope can be large.
        options.staging_folder = std::path::absolute(&self.store)?.parent().map(PathBuf::from);
        let done = pull(&store, &self.scope, &remote, &options, &console.job);
        let is_unused = is_new && store.counters().revision == 0;
        store.close()?;
        if is_unused && done.is_err() {
            std::fs::remove_file(&self.store)?;
        }
        let done =
            done.map_err(|error| with_flag(error, ErrorKind::Conflict, "--apply overwrites them"))?;
        warn_of_exceptions(console, &done.written);
        let mut value = transferred_value(&done.written);
        (value["generation"], value["bytes"]) = (done.generation.into(), done.bytes.into());
        value["scopes"] = json!(done.scopes);
        value["partnersLeft"] = json!(done.partners_left);
        for key in &done.partners_left {
            console.warn(format_args!("records may have moved to or from the scope {key:?}, which stays as it is here; pull it too"));
        }
        let line = format!(
            "Pulled push {}: {} chunks and {} records from {}.",
            done.generation,
            done.written.chunks,
            done.written.records,
            show_bytes(done.bytes)
        );
        let left = done.written.private_files_left;
        let left = (left > 0).then(|| {
            format!(
                "{left} private files of the world stayed behind; a pull without --box brings them."
            )
        });
        console.report(
            Answer::Yes,
            value,
            [line]
                .into_iter()
                .chain(scopes_line(&done.scopes))
                .chain(files_line(done.written.files))
                .chain(left),
        )
    }
}

#[derive(Args)]
pub struct Trim {
    #[arg(help = URL_HELP)]
    url: String,
    /// The scope's key [default: the public scope]
    #[arg(long, value_name = "KEY", default_value = "", hide_default_value = true)]
    scope: String,
    /// How many of the latest pushes stay, with those that they build on
    #[arg(long, value_name = "N")]
    keep: u64,
    /// Really delete the others
    #[arg(long)]
    apply: bool,
}

impl Trim {
    pub fn run(self, console: &Console) -> Outcome {
        let run = if self.apply { Run::Apply } else { Run::Dry };
        let done = trim(&remote(&self.url)?, &self.scope, self.keep, run, &console.job)
            .map_err(|error| Failure::Message(error.to_string()))?;
        let value = json!({
            "kept": done.kept, "deleted": done.deleted, "bytes": done.bytes, "applied": self.apply,
        });
        let line = format!(
            "{} {} pushes and {}. {} pushes stay.",
            if self.apply { "Deleted" } else { "Would delete" },
            done.deleted,
            show_bytes(done.bytes),
            done.kept
        );
        let reason = (done.kept > self.keep).then(|| {
            "The latest build on the others that stay; `push --whole` makes one that stands alone.".into()
        });
        console.report(
            Answer::Yes,
            value,
            [line].into_iter().chain(reason).chain(dry_run_notice(self.apply)),
        )
    }
}
