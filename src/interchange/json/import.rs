use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use super::apply::{Applied, Applier, Written};
use super::items::{Found, read_items};
use super::node::{MAX_UNKNOWN_FIELDS, note_unknown};
use super::parse::{self, Action};
use crate::error::{Error, ErrorKind, Result};
use crate::importing::Replaced;
use crate::interchange::replacing::Commits;
use crate::{Intent, Job, Run, Store};

const STEP_ITEMS: usize = 256;
const STEP_BYTES: usize = 4 << 20;
/// So many refusals mean that the file is not what it was taken for.
const MAX_REFUSED: usize = 100;

/// How to import.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// The scope for chunks, made if need be. Records, and the lines of a full export, name their own.
    pub scope_key: String,
    /// Takes a chunk with `voxelStatesTruncated`, although some of its edits are missing.
    pub allow_truncated: bool,
    /// The input is the truth, whatever fences and kinds are stored: for replaying packs.
    pub(crate) overwrite_records: bool,
}

/// What an import did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Imported {
    /// Chunks that are now as the input has them.
    pub chunks: u64,
    /// Records that are.
    pub records: u64,
    /// Those of both that were so already, and were not written again.
    pub unchanged: u64,
    /// Elements that had no id and were given one.
    pub minted_ids: u64,
    /// The names of fields that were not understood, and are not stored.
    pub unknown_fields: BTreeSet<String>,
    /// For each item that was refused, its line and the cause. The other items were imported.
    pub refused: Vec<Error>,
    /// What was there before, and is now changed or gone.
    pub replaced: Replaced,
    /// What else was left out or changed on the way, in sentences for people.
    pub notes: Vec<String>,
}

/// Imports chunk JSON, record JSON or a full export, as a stream: a GraphQL reply, one object, an
/// array or JSON Lines, in UTF-8 or, with a byte-order mark, UTF-16. Importing it again is harmless.
/// A commit that replaces anything is recorded, with the cause `import`; the others are not.
///
/// ```
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// let line = r#"{"key": "cow:1", "prefabName": "Cow"}"#;
/// let done = json::import(&store, line.as_bytes(), &json::ImportOptions::default(), &Job::new())?;
/// assert!(done.records == 1 && done.refused.is_empty());
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// For input that is not JSON, passes a limit, or is a reply with `errors`, and for a failure of
/// the store. The message gives the line, and says what was imported before.
pub fn import(
    store: &Store,
    input: impl Read,
    options: &ImportOptions,
    job: &Job,
) -> Result<Imported> {
    run_import(store, input, options, Run::Apply, job)
}

/// Says what [`import`] would do, and changes nothing. Each step of some hundred items is tried
/// against the store as it is, so what clashes only with an earlier step of the input is not seen.
///
/// ```
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// let line = r#"{"key": "cow:1", "prefabName": "Cow"}"#;
/// let would = json::rehearse(&store, line.as_bytes(), &json::ImportOptions::default(), &Job::new())?;
/// assert!(would.replaced.is_empty() && store.snapshot()?.record("cow:1")?.is_none());
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As [`import`].
pub fn rehearse(
    store: &Store,
    input: impl Read,
    options: &ImportOptions,
    job: &Job,
) -> Result<Imported> {
    run_import(store, input, options, Run::Dry, job)
}

fn run_import(
    store: &Store,
    input: impl Read,
    options: &ImportOptions,
    run: Run,
    job: &Job,
) -> Result<Imported> {
    let commits = match options.overwrite_records {
        true => Commits::with_intent(store, run, &Intent::imported()),
        false => Commits::new(store, run),
    };
    let mut import = Import {
        commits,
        written: Written::default(),
        remarks: BTreeMap::new(),
        options,
        job,
        report: Imported::default(),
        step: Vec::new(),
        step_bytes: 0,
        is_open: false,
    };
    let read = read_items(input, &mut |found| import.take(found));
    let mut outcome = import.commit_step().and(read);
    if outcome.is_ok() && import.is_open {
        outcome = Err(Error::invalid("the full export has no last line, so it is cut short"));
    }
    let mut report = Imported { replaced: import.commits.replaced, ..import.report };
    if let Err(error) = outcome {
        let Imported { chunks, records, refused, .. } = report;
        let verb = if run == Run::Dry { "would be" } else { "were" };
        let refused = match refused.first().filter(|_| refused.len() < MAX_REFUSED) {
            Some(first) => format!(", and {} refused, the first at {first}", refused.len()),
            None => String::new(),
        };
        return Err(Error::new(
            error.kind(),
            format_args!(
                "{error} ({chunks} chunks and {records} records {verb} imported before that{refused})"
            ),
        ));
    }
    report.notes.extend(import.remarks.iter().map(|(remark, count)| format!("{remark}: {count}.")));
    if report.unknown_fields.len() == MAX_UNKNOWN_FIELDS {
        report.notes.push(format!("Only the first {MAX_UNKNOWN_FIELDS} unknown fields are named."));
    }
    Ok(report)
}

struct Import<'a> {
    commits: Commits<'a>,
    written: Written,
    remarks: BTreeMap<&'static str, u64>,
    options: &'a ImportOptions,
    job: &'a Job,
    report: Imported,
    /// What is to go into the next transaction, each with its line.
    step: Vec<(u64, Action)>,
    step_bytes: usize,
    /// A full export has begun and not ended.
    is_open: bool,
}

impl Import<'_> {
    fn take(&mut self, found: Found) -> Result<()> {
        let item = match found {
            Found::Item(item) => item,
            Found::Stray(name) => {
                note_unknown("", &name, &mut self.report.unknown_fields);
                return Ok(());
            }
            Found::Null => {
                *self.remarks.entry("Nulls in place of an item, left out").or_default() += 1;
                return Ok(());
            }
            Found::Errors(error) => {
                self.step.clear();
                return Err(error);
            }
        };
        match item.parse(|object| parse::action(object, &mut self.report.unknown_fields)) {
            Ok(action) => {
                self.is_open = matches!(action, Action::Begin(_))
                    || self.is_open && !matches!(action, Action::End);
                self.step_bytes +=
                    item.fields.iter().map(|(_, _, value)| value.get().len()).sum::<usize>();
                let reshape = match &action {
                    Action::Scope(given) => Some(Action::Reshape {
                        scope_key: given.key.clone(),
                        layout: given.layout.clone(),
                    }),
                    _ => None,
                };
                self.step
                    .extend([action].into_iter().chain(reshape).map(|action| (item.line, action)));
            }
            Err(error)
                if item
                    .fields
                    .iter()
                    .any(|(name, _, value)| name == "entry" && is_structural(value.get())) =>
            {
                return Err(error);
            }
            Err(error) => self.refuse(error)?,
        }
        if self.step.len() < STEP_ITEMS && self.step_bytes < STEP_BYTES {
            Ok(())
        } else {
            self.commit_step()
        }
    }

    fn refuse(&mut self, error: Error) -> Result<()> {
        self.report.refused.push(error);
        match &self.report.refused[..] {
            all @ [first, ..] if all.len() >= MAX_REFUSED => Err(Error::invalid(format_args!(
                "stopped after {MAX_REFUSED} refused items, the first at {first}"
            ))),
            _ => Ok(()),
        }
    }

    fn commit_step(&mut self) -> Result<()> {
        let step = std::mem::take(&mut self.step);
        self.step_bytes = 0;
        self.job.step("importing", self.report.chunks + self.report.records, 0)?;
        // A commit that changes a scope cannot be undone, so it holds nothing else.
        let stands_alone = |(_, action): &(u64, Action)| {
            matches!(action, Action::Scope(_) | Action::Reshape { .. } | Action::Seal { .. })
        };
        for actions in step.chunk_by(|a, b| !stands_alone(a) && !stands_alone(b)) {
            if self.commit(actions).is_err() {
                self.commit_one_by_one(actions)?;
            }
        }
        Ok(())
    }

    /// So that a bad item fails alone.
    fn commit_one_by_one(&mut self, actions: &[(u64, Action)]) -> Result<()> {
        for item @ (line, action) in actions {
            use ErrorKind::{Conflict, Fenced, IdClash, InvalidInput, OverLimit, ReadOnly};
            match self
                .commit(std::slice::from_ref(item))
                .map_err(|error| error.within(format_args!("line {line}")))
            {
                // The lines after these would land in the wrong palette, or without their guard.
                Err(error)
                    if matches!(
                        action,
                        Action::Scope(_) | Action::Reshape { .. } | Action::Begin(_)
                    ) =>
                {
                    return Err(error);
                }
                Err(error)
                    if matches!(
                        error.kind(),
                        InvalidInput | OverLimit | IdClash | Fenced | Conflict | ReadOnly
                    ) =>
                {
                    self.refuse(error)?
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    fn commit(&mut self, actions: &[(u64, Action)]) -> Result<()> {
        let done = self.commits.write(|commits, tx, tally| {
            let mut applier = Applier {
                before: tx.snapshot(),
                tx,
                options: self.options,
                commits,
                earlier: &self.written,
                tally,
                report: Applied::default(),
                written: Default::default(),
                new_app_ids: Default::default(),
            };
            actions.iter().try_for_each(|(_, action)| applier.apply(action))?;
            Ok(applier.report)
        })?;
        done.record_keys.iter().for_each(|key| self.written.records.insert(key));
        self.written.instances.extend(done.instances);
        for (remark, count) in done.remarks {
            *self.remarks.entry(remark).or_default() += count;
        }
        self.report.chunks += done.chunks;
        self.report.records += done.records;
        self.report.unchanged += done.unchanged;
        self.report.minted_ids += done.minted_ids;
        Ok(())
    }
}

fn is_structural(entry: &str) -> bool {
    ["\"store\"", "\"scope\""].contains(&entry)
}
