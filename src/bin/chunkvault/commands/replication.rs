//! Replicate and recover.

use std::path::PathBuf;
use std::time::Duration;

use chunkvault::replication::{Bucket, Moment, Standby, recover};
use clap::Args;
use serde_json::json;

use crate::buckets::{self, Keeping, PLACE_HELP};
use crate::console::{Answer, Console, Failure, Outcome};
use crate::open;
use crate::values::{self, show_bytes, show_time};

const LOOK_EVERY: Duration = Duration::from_millis(100);

/// The advice for a damaged store does not fit a damaged bucket.
fn explained(error: chunkvault::Error) -> Failure {
    let advice = error.current().map(|revision| format!("; `--revision {revision}` recovers that"));
    let is_about_revisions = error.kind() != chunkvault::ErrorKind::WrongVersion;
    Failure::Message(format!(
        "{error}{}",
        advice.filter(|_| is_about_revisions).unwrap_or_default()
    ))
}

#[derive(Args)]
pub struct Replicate {
    /// The store's file
    store: PathBuf,
    #[arg(help = PLACE_HELP)]
    url: String,
    /// Go on from this store's state although another copy of the world wrote last, which is fenced out
    #[arg(long)]
    take_over: bool,
    #[command(flatten)]
    keeping: Keeping,
}

impl Replicate {
    pub fn run(self, console: &Console) -> Outcome {
        let bucket = self.keeping.bucket(&self.url)?;
        let bucket = if self.take_over { bucket.take_over() } else { bucket };
        let store =
            open::with(&open::options(console).create(false).replicate(&bucket), &self.store)?;
        store.clone().close().map_err(explained)?;
        let counters = store.counters();
        let (revision, bytes) = (counters.revision, counters.replicated_bytes);
        let line = format!("The bucket has revision {revision}; {} were sent.", show_bytes(bytes));
        console.report(Answer::Yes, json!({ "revision": revision, "bytes": bytes }), [line])
    }
}

#[derive(Args)]
pub struct Recover {
    #[arg(help = PLACE_HELP)]
    url: String,
    /// The store's file: a new one, or one from an earlier recovery
    store: PathBuf,
    /// As it was at this time [default: the latest commit]
    #[arg(long, value_name = "TIME", value_parser = values::end_time)]
    to: Option<i64>,
    /// As it was after this commit
    #[arg(long, value_name = "N", conflicts_with = "to")]
    revision: Option<u64>,
    /// Keep it up to date until interrupted, and print each new revision; other commands can read it meanwhile
    #[arg(long, conflicts_with_all = ["to", "revision", "take_over"])]
    follow: bool,
    /// Make it the bucket's writer, and fence the old one out. With --to or --revision, the bucket goes on from there
    #[arg(long)]
    take_over: bool,
}

impl Recover {
    pub fn run(self, console: &Console) -> Outcome {
        // It does not know how long the server keeps things, so it deletes nothing.
        let bucket = buckets::at(&self.url)?.retention(Duration::MAX);
        let options = open::options(console);
        let moment =
            self.to.map(Moment::Time).or(self.revision.map(Moment::Revision)).unwrap_or_default();
        let done =
            recover(&bucket, &self.store, moment, &options, &console.job).map_err(explained)?;
        done.passed_over.iter().for_each(|fault| console.warn(format_args!("passed over {fault}")));
        if self.follow {
            return self.follow(console, &bucket);
        }
        let (revision, time) = (done.revision, show_time(done.time));
        let mut value = json!({ "revision": revision, "time": time, "tookOver": self.take_over });
        let mut lines = vec![format!("Recovered revision {revision}, of {time}.")];
        if self.take_over {
            let store = match moment {
                Moment::Latest => Standby::follow(&bucket, &self.store, &options)
                    .and_then(|standby| standby.take_over()),
                _ => options.replicate(&bucket.take_over()).open(&self.store),
            };
            let store = store.map_err(explained)?;
            let next = store.counters().revision;
            store.close().map_err(explained)?;
            value["goesOnFrom"] = next.into();
            lines.push(format!("It is the bucket's writer now, and goes on from revision {next}."));
        }
        console.report(Answer::Yes, value, lines)
    }

    fn follow(&self, console: &Console, bucket: &Bucket) -> Outcome {
        let standby =
            Standby::follow(bucket, &self.store, &open::options(console)).map_err(explained)?;
        let (mut shown, mut was_failing) = (None, false);
        while !console.job.is_cancelled() {
            let revision = standby.store().counters().revision;
            if shown.replace(revision) != Some(revision) {
                console.value(&json!({ "revision": revision }))?;
            }
            let failure = standby.failure();
            if let Some(failure) = failure.as_ref().filter(|_| !was_failing) {
                console.warn(format_args!("{failure}; trying again"));
            }
            was_failing = failure.is_some();
            std::thread::sleep(LOOK_EVERY);
        }
        Ok(Answer::Yes)
    }
}
