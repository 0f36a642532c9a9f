use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use chunkvault::games::{self, Allow};
use chunkvault::json::{EditLine, read_edits};
use chunkvault::{Commit, Error, ErrorKind, Options, Store};

use super::import::input;
use crate::buckets::Keeping;
use crate::console::{Answer, Console, Failure, Outcome, warn};
use crate::type_names::TypeNames;
use crate::{open, param2};

/// How far the input may run ahead of the disk.
const LINES_IN_FLIGHT: usize = 4096;
const BUCKET_PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Edit {
    /// The store's file
    store: PathBuf,
    /// The lines of edits [default: standard input]
    #[arg(default_value = "-", hide_default_value = true)]
    file: PathBuf,
    /// The key of a scope, made if need be, or of a hosted grid [default: the public scope]
    #[arg(long, value_name = "KEY", default_value = "", hide_default_value = true)]
    scope: String,
    /// Add the names of types that the scope's palette lacks; give them in full, with their namespace
    #[arg(long)]
    new_types: bool,
    /// Also write in columns that Minecraft has not generated, which it then never does
    #[arg(long)]
    ungenerated: bool,
    /// Replicate the store to this folder or URL, and print each revision once it is there too
    #[arg(long, value_name = "URL")]
    replicate: Option<String>,
    #[command(flatten)]
    keeping: Keeping,
}

/// Outlasts a bucket that is down for a moment.
fn wait_replicated(commit: &Commit) -> chunkvault::Result<()> {
    let mut failing_since = None;
    loop {
        match commit.wait_replicated() {
            Err(error) if error.kind() == ErrorKind::Io => match failing_since {
                None => {
                    warn(format_args!("warning: {error}; trying again for {BUCKET_PATIENCE:?}"));
                    failing_since = Some(Instant::now());
                }
                Some(since) if since.elapsed() < BUCKET_PATIENCE => {}
                Some(_) => return Err(error),
            },
            outcome => return outcome,
        }
    }
}

impl Edit {
    /// The palette is read when the first name needs it.
    fn type_of(
        &self,
        name: &str,
        store: &Store,
        names: &mut Option<TypeNames>,
        console: &Console,
    ) -> Outcome<u16> {
        if self.new_types {
            store.scope(&self.scope)?;
        }
        let snapshot = store.snapshot()?;
        let names = match names {
            Some(names) => names,
            None => names.insert(TypeNames::of(&snapshot, &open::scope(&snapshot, &self.scope)?)?),
        };
        match self.new_types {
            true => names.exactly_or_new(name, &snapshot, &console.job),
            false => {
                names.exactly(name).map_err(|failure| failure.advising("--new-types adds names"))
            }
        }
    }

    pub fn run(self, console: &Console) -> Outcome {
        let (name, input) = input(&self.file)?;
        let bucket = self.replicate.as_ref().map(|place| self.keeping.bucket(place)).transpose()?;
        let options = bucket.iter().fold(open::options(console).create(false), Options::replicate);
        let store = open::with(&options, &self.store)?;
        let wait = if bucket.is_some() { wait_replicated } else { Commit::wait_durable };
        console.end_progress();
        let param2 = match open::scope(&store.snapshot()?, &self.scope) {
            Ok(scope) => param2::of(&store.snapshot()?, &scope)?,
            Err(Failure::Message(missing)) => {
                console.warn(format_args!("{missing}; the first edit makes it"));
                None
            }
            Err(failure) => return Err(failure),
        };

        // Receipts are awaited on a thread of their own, so that many lines share one sync.
        let (receipts, to_await) = mpsc::sync_channel::<Commit>(LINES_IN_FLIGHT);
        let printer = std::thread::spawn(move || {
            to_await.into_iter().try_for_each(|commit| {
                wait(&commit)?;
                Ok::<_, Error>(writeln!(io::stdout(), "{{\"revision\":{}}}", commit.revision())?)
            })
        });
        let (mut has_game, allow) = (true, Allow::new().ungenerated(self.ungenerated));
        let (mut applied, mut failed_line) = (0_u64, None);
        let (names, mut known) = (RefCell::new(None), HashMap::new());
        let type_of = |name: &str| {
            if let Some(&kind) = known.get(name) {
                return Ok(kind);
            }
            match self.type_of(name, &store, &mut names.borrow_mut(), console) {
                Ok(kind) => Ok(*known.entry(name.to_owned()).or_insert(kind)),
                Err(Failure::Message(cause)) => Err(Error::aborted(cause)),
                Err(Failure::ClosedPipe) => Err(Error::aborted("the output is closed")),
            }
        };
        let read = read_edits(
            input,
            type_of,
            |EditLine { line, intent, edits, unknown_fields, .. }| {
                unknown_fields.iter().for_each(|field| {
                    console.warn(format_args!(
                        "{name}: line {line}: the field {field} is not known, and is ignored"
                    ))
                });
                if console.job.is_cancelled() {
                    return console.job.step("editing", applied, 0);
                }
                let commit = store.write_as(&intent, |tx| {
                    names.borrow_mut().iter_mut().try_for_each(|names| names.save(tx))?;
                    let scope = tx.scope(&self.scope)?;
                    has_game =
                        has_game && games::check_voxels(&tx.snapshot(), &scope, &edits, allow)?;
                    if let Some(param2) = &param2 {
                        param2::clear_for(tx, param2, &edits)?;
                    }
                    edits.into_iter().try_for_each(|(at, voxel)| tx.set_voxel(&scope, at, voxel))
                });
                let commit = commit.inspect_err(|_| failed_line = Some(line))?;
                applied += 1;
                receipts
                    .send(commit)
                    .map_err(|_| Error::aborted("the revisions can no longer be printed"))
            },
        );
        drop(receipts);
        let printed = printer.join().unwrap_or(Ok(()));
        store.close()?;
        let outcome =
            printed.map_err(|error| error.to_string()).and(read.map_err(|error| error.to_string()));
        let line = failed_line.map(|line| format!("line {line}: ")).unwrap_or_default();
        outcome.map(|()| Answer::Yes).map_err(|cause| {
            Failure::Message(format!(
                "{name}: {line}{cause} ({applied} transactions were applied before that)"
            ))
        })
    }
}
