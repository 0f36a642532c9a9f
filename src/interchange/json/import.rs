use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::io::Read;

use super::apply::{Applied, Applier, Written};
use super::files::Assembler;
use super::items::{Found, read_items};
use super::matcher::Matcher;
use super::node::{MAX_UNKNOWN_FIELDS, note_unknown};
use super::parse::{self, Action};
use crate::error::{Error, ErrorKind, Result};
use crate::importing::{ImportOptions, Imported};
use crate::interchange::replacing::Commits;
use crate::{Job, Run, Store};

const STEP_ITEMS: usize = 256;
const STEP_BYTES: usize = 4 << 20;
/// So many refusals mean that the file is not what it was taken for.
const MAX_REFUSED: usize = 100;

/// What an [`import`] found in JSON.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportDetails {
    /// The chunks and records that were as the input has them already, and were not written again.
    pub unchanged: u64,
    /// Elements that had no id and were given one.
    pub minted_ids: u64,
    /// The names of fields that were not understood, and are not stored.
    pub unknown_fields: BTreeSet<String>,
}

/// Imports chunk JSON, record JSON or a full export, as a stream: a GraphQL reply, one object, an
/// array or JSON Lines, in UTF-8 or, with a byte-order mark, UTF-16. Importing it again is harmless.
/// An item that is refused is listed in the result with its line, and the others are imported.
///
/// A dry run tries each step of some hundred items against the store as it is, so it does not see
/// what clashes only with an earlier step of the input.
///
/// ```
/// use chunkvault::importing::ImportOptions;
/// use chunkvault::{Job, Run, Store, json};
///
/// let (store, line) = (Store::in_memory()?, r#"{"key": "cow:1", "prefabName": "Cow"}"#);
/// let done = json::import(&store, line.as_bytes(), &ImportOptions::new(), Run::Apply, &Job::new())?;
/// assert!(done.records == 1 && done.unreadable.is_empty());
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// For input that is not JSON, passes a limit, or is a reply with `errors`, and for a failure of
/// the store. The message gives the line, and says what was imported before.
pub fn import(
    store: &Store,
    source: impl Read,
    options: &ImportOptions,
    run: Run,
    job: &Job,
) -> Result<Imported<ImportDetails>> {
    options.refuse_a_shift()?;
    let mut import = Import {
        commits: Commits::of_chunks(store, options, run),
        names: Matcher::default(),
        files: Assembler::default(),
        scopes: BTreeSet::new(),
        written: Written::default(),
        remarks: BTreeMap::new(),
        options,
        job,
        report: Imported::default(),
        step: Vec::new(),
        step_bytes: 0,
        is_open: false,
    };
    let read = read_items(source, &mut |found| import.take(found));
    let mut outcome =
        import.commit_step().and(read).and_then(|()| import.files.refuse_an_open_file());
    if outcome.is_ok() && import.is_open {
        outcome = Err(Error::invalid("the full export has no last line, so it is cut short"));
    }
    let mut report = Imported { scopes: Vec::from_iter(import.scopes), ..import.report };
    report.add_commits(import.commits);
    if let Err(error) = outcome {
        let Imported { chunks, records, unreadable: refused, .. } = report;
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
        ).with_current(error.current()));
    }
    report.notes.extend(import.remarks.iter().map(|(remark, count)| format!("{remark}: {count}.")));
    let unknown = Vec::from_iter(report.details.unknown_fields.iter().map(String::as_str));
    if !unknown.is_empty() {
        let more = if unknown.len() == MAX_UNKNOWN_FIELDS { ", and perhaps more" } else { "" };
        report.warnings.push(format!(
            "These fields are not known, and are not stored: {}{more}.",
            unknown.join(", ")
        ));
    }
    Ok(report)
}

struct Import<'a> {
    commits: Commits<'a>,
    written: Written,
    names: Matcher,
    files: Assembler,
    scopes: BTreeSet<String>,
    remarks: BTreeMap<&'static str, u64>,
    options: &'a ImportOptions,
    job: &'a Job,
    report: Imported<ImportDetails>,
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
                note_unknown("", &name, &mut self.report.details.unknown_fields);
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
        match item.parse(|object| parse::action(object, &mut self.report.details.unknown_fields)) {
            Ok(Action::File(piece)) => {
                self.commit_step()?;
                let taken = self.files.take(*piece, &mut self.commits);
                taken.map_err(|error| error.within(format_args!("line {}", item.line)))?;
            }
            Ok(action) => {
                self.files
                    .refuse_an_open_file()
                    .map_err(|error| error.within(format_args!("line {}", item.line)))?;
                self.is_open = matches!(action, Action::Begin { .. })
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
        self.report.note_unreadable(error);
        match &self.report.unreadable[..] {
            all @ [first, ..] if all.len() >= MAX_REFUSED => Err(Error::invalid(format_args!(
                "stopped after {MAX_REFUSED} refused items, the first at {first}"
            ))),
            _ => Ok(()),
        }
    }

    fn commit_step(&mut self) -> Result<()> {
        let mut step = std::mem::take(&mut self.step).into_iter().peekable();
        self.step_bytes = 0;
        self.job.step("importing", self.report.chunks + self.report.records, 0)?;
        // A commit that changes a scope cannot be undone, so it holds nothing else.
        let stands_alone = |(_, action): &(u64, Action)| {
            matches!(action, Action::Scope(_) | Action::Reshape { .. } | Action::Seal { .. })
        };
        while let Some(first) = step.next() {
            let mut actions = vec![first];
            if stands_alone(&actions[0]) {
                // It may change a palette.
                self.names = Matcher::default();
            } else {
                actions.extend(std::iter::from_fn(|| step.next_if(|next| !stands_alone(next))));
            }
            let actions = self.match_names(actions)?;
            if self.commit(&actions).is_err() {
                self.commit_one_by_one(&actions)?;
            }
        }
        Ok(())
    }

    /// Leaves out the chunks whose names the scope cannot take.
    fn match_names(&mut self, actions: Vec<(u64, Action)>) -> Result<Vec<(u64, Action)>> {
        let mut matched = Vec::new();
        for (line, mut action) in actions {
            let outcome = match &mut action {
                Action::Chunk(chunk) => {
                    let key = chunk.scope_key.as_ref().unwrap_or(&self.options.scope_key).clone();
                    self.names.renumber(&mut self.commits, &key, chunk)
                }
                _ => Ok(()),
            };
            match outcome.map_err(|error| error.within(format_args!("line {line}"))) {
                Ok(()) => matched.push((line, action)),
                Err(error) if is_the_items_fault(&error) => self.refuse(error)?,
                Err(error) => return Err(error),
            }
        }
        Ok(matched)
    }

    /// So that a bad item fails alone.
    fn commit_one_by_one(&mut self, actions: &[(u64, Action)]) -> Result<()> {
        for item @ (line, action) in actions {
            match self
                .commit(std::slice::from_ref(item))
                .map_err(|error| error.within(format_args!("line {line}")))
            {
                // The lines after these would land in the wrong palette, or without their guard.
                Err(error)
                    if matches!(
                        action,
                        Action::Scope(_) | Action::Reshape { .. } | Action::Begin { .. }
                    ) =>
                {
                    return Err(error);
                }
                Err(error) if is_the_items_fault(&error) => self.refuse(error)?,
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
        self.scopes.extend(done.scopes);
        for (remark, count) in done.remarks {
            *self.remarks.entry(remark).or_default() += count;
        }
        self.report.chunks += done.chunks;
        self.report.records += done.records;
        self.report.details.unchanged += done.unchanged;
        self.report.details.minted_ids += done.minted_ids;
        Ok(())
    }
}

/// Any other error ends the import.
fn is_the_items_fault(error: &Error) -> bool {
    use ErrorKind::{Conflict, Fenced, IdClash, InvalidInput, OverLimit, ReadOnly};
    matches!(error.kind(), InvalidInput | OverLimit | IdClash | Fenced | Conflict | ReadOnly)
}

fn is_structural(entry: &str) -> bool {
    ["\"store\"", "\"scope\""].contains(&entry)
}
