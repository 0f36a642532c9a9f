//! Results to standard output; progress, warnings and errors to standard error.

use std::cell::RefCell;
use std::error::Error as _;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use chunkvault::monitoring::Progress;
use chunkvault::{ErrorKind, Job};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;

use crate::spool::Spool;
pub use crate::text::{plain, warn};

pub enum Answer {
    Yes,
    No,
    /// That of another program.
    Status(u8),
}

impl From<bool> for Answer {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

pub enum Failure {
    /// The reader has all that it wants.
    ClosedPipe,
    Message(String),
}

pub type Outcome<T = Answer> = Result<T, Failure>;

pub fn fail<T>(message: impl Display) -> Outcome<T> {
    Err(Failure::Message(message.to_string()))
}

impl Failure {
    pub fn advising(self, advice: &str) -> Self {
        match self {
            Self::Message(message) => Self::Message(format!("{message}. {advice}")),
            Self::ClosedPipe => self,
        }
    }

    pub fn within(self, place: impl Display) -> Self {
        match self {
            Self::Message(message) => Self::Message(format!("{place}: {message}")),
            Self::ClosedPipe => self,
        }
    }
}

impl From<chunkvault::Error> for Failure {
    fn from(error: chunkvault::Error) -> Self {
        let cause = error.source().and_then(|source| source.downcast_ref::<io::Error>());
        if cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
            return Self::ClosedPipe;
        }
        let next_step = match error.kind() {
            ErrorKind::Damaged => {
                "; `chunkvault verify` lists the damage in a store, and `salvage` or `restore` gets past it"
            }
            ErrorKind::DiskFull => "; free some space, and run this again",
            _ => "",
        };
        Self::Message(format!("{error}{next_step}"))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        chunkvault::Error::from(error).into()
    }
}

pub struct Console {
    pub json: bool,
    /// What `--as-of` was given.
    pub as_of: Option<String>,
    pub job: Job,
    bar: Arc<Mutex<Option<(&'static str, ProgressBar)>>>,
    stdout: Spool,
    /// A pipe or a device that was named as the output file.
    pipe: RefCell<Option<Spool>>,
    /// Standard error may be the very pipe that has stalled.
    late_warnings: RefCell<Vec<String>>,
}

impl Console {
    pub fn new(json: bool, as_of: Option<String>) -> Self {
        let bar = Arc::<Mutex<_>>::default();
        let shared = bar.clone();
        let job = Job::with_progress(move |progress| {
            show(&mut shared.lock().unwrap_or_else(PoisonError::into_inner), progress)
        });
        let stdout = Spool::new(|| Ok(Box::new(io::stdout())));
        Self {
            json,
            as_of,
            job,
            bar,
            stdout,
            pipe: RefCell::default(),
            late_warnings: RefCell::default(),
        }
    }

    pub fn end_progress(&self) {
        self.bar
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
            .iter()
            .for_each(|(_, bar)| bar.finish_and_clear());
    }

    /// Standard output, for what is streamed. Flush it at the end.
    pub fn out(&self) -> BufWriter<Spool> {
        self.end_progress();
        // The pipe may be standard output under another name, and must not be overtaken.
        if self.is_stalled() {
            self.stdout.stall();
        }
        BufWriter::with_capacity(1 << 16, self.stdout.clone())
    }

    /// As [`out`](Self::out), for a pipe or a device. Even opening one can wait for a reader.
    pub fn pipe(&self, path: PathBuf) -> io::Result<BufWriter<Spool>> {
        let pipe = Spool::new(move || Ok(Box::new(File::create(path)?)));
        self.pipe.replace(Some(pipe.clone()));
        pipe.open()?;
        Ok(BufWriter::with_capacity(1 << 16, pipe))
    }

    fn is_stalled(&self) -> bool {
        self.stdout.is_stalled() || self.pipe.borrow().as_ref().is_some_and(Spool::is_stalled)
    }

    /// Writes all that was put aside, however long its reader takes.
    pub fn finish(&self) -> Outcome<()> {
        self.end_progress();
        let piped = self.pipe.take().map_or(Ok(()), |pipe| pipe.drain());
        let printed = self.stdout.drain();
        self.late_warnings.take().into_iter().for_each(warn);
        Ok(piped.and(printed)?)
    }

    pub fn warn(&self, message: impl Display) {
        self.end_progress();
        let warning = format!("warning: {message}");
        if self.is_stalled() {
            self.late_warnings.borrow_mut().push(warning)
        } else {
            warn(warning)
        }
    }

    /// Whether somebody is there to answer a question.
    pub fn can_ask(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Anything but yes is no.
    pub fn ask(&self, question: impl Display) -> Outcome<bool> {
        self.end_progress();
        write!(io::stderr(), "{} [y/N] ", plain(question))?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
    }

    /// Prints one JSON value, whether or not `--json` was given.
    pub fn value(&self, value: &Value) -> Outcome<()> {
        let mut out = self.out();
        Ok(writeln!(out, "{value}").and_then(|()| out.flush())?)
    }

    /// Prints a command's result, as JSON or as lines for people. A closed pipe does not change the answer.
    pub fn report(
        &self,
        answer: impl Into<Answer>,
        value: Value,
        lines: impl IntoIterator<Item = String>,
    ) -> Outcome {
        let print = || {
            let mut out = self.out();
            Ok(lines
                .into_iter()
                .try_for_each(|line| writeln!(out, "{}", plain(line)))
                .and_then(|()| out.flush())?)
        };
        match if self.json { self.value(&value) } else { print() } {
            Ok(()) | Err(Failure::ClosedPipe) => Ok(answer.into()),
            Err(failure) => Err(failure),
        }
    }

    /// Prints items as they come: a line for each, or one object with them as the list `name`.
    pub fn list(&self, name: &'static str) -> Outcome<List> {
        let mut out = self.out();
        if self.json {
            write!(out, "{{\"{name}\":[")?;
        }
        Ok(List { out, json: self.json, count: 0 })
    }
}

pub struct List {
    out: BufWriter<Spool>,
    json: bool,
    pub count: u64,
}

impl List {
    pub fn push(
        &mut self,
        value: impl FnOnce() -> Value,
        line: impl FnOnce() -> String,
    ) -> io::Result<()> {
        self.count += 1;
        match self.json {
            true => write!(self.out, "{}{}", if self.count > 1 { "," } else { "" }, value()),
            false => writeln!(self.out, "{}", plain(line())),
        }
    }

    /// `fields` is an object whose fields follow the list.
    pub fn finish(mut self, fields: Value, last_line: Option<String>) -> Outcome<()> {
        if self.json {
            write!(self.out, "]")?;
            fields
                .as_object()
                .into_iter()
                .flatten()
                .try_for_each(|(name, value)| write!(self.out, ",\"{name}\":{value}"))?;
            writeln!(self.out, "}}")?;
        } else if let Some(line) = last_line {
            writeln!(self.out, "{}", plain(line))?;
        }
        Ok(self.out.flush()?)
    }
}

/// The bar draws only on a terminal.
fn show(
    current: &mut Option<(&'static str, ProgressBar)>,
    Progress { stage, done, total, .. }: Progress,
) {
    current
        .take_if(|(shown, _)| *shown != stage)
        .iter()
        .for_each(|(_, bar)| bar.finish_and_clear());
    let (_, bar) = current.get_or_insert_with(|| {
        let template = if total > 0 {
            "{msg} {wide_bar} {percent}% {eta}"
        } else {
            "{msg} {spinner} {human_pos}"
        };
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        (stage, ProgressBar::new(total).with_style(style).with_message(stage))
    });
    bar.set_position(done);
}
