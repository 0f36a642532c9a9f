use std::fmt::Debug;
use std::path::Path;

use super::ROWS_PER_STEP;
use super::cross_checks::CrossChecks;
use super::damage::{Damage, MAX_LISTED};
use crate::access::Snapshot;
use crate::error::{ErrorKind, Result};
use crate::format::{Table, row};
use crate::job::Job;
use crate::runtime::Options;
use crate::store::Store;

/// What a verify found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Verified {
    /// The rows that it read.
    pub rows: u64,
    /// The faults that it found: none in a sound store.
    pub damage_count: u64,
    /// The first 10,000 of them.
    pub damage: Vec<Damage>,
}

impl Verified {
    /// Notes damage. Any other failure ends the verify.
    fn note(
        &mut self,
        outcome: Result<()>,
        describe: impl FnOnce(&crate::Error) -> Damage,
    ) -> Result<()> {
        match outcome {
            Err(error) if error.kind() == ErrorKind::Damaged => {
                self.damage_count += 1;
                if self.damage.len() < MAX_LISTED {
                    self.damage.push(describe(&error));
                }
                Ok(())
            }
            other => other,
        }
    }
}

/// Checks an open store: every page of the file, every row, each index against its rows, and the
/// counts. Commits go on meanwhile.
///
/// ```
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// assert_eq!(maintenance::verify(&store, &Job::new())?.damage_count, 0);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `Cancelled`, `Io` or `Closed`. Damage is the result, not an error.
pub fn verify(store: &Store, job: &Job) -> Result<Verified> {
    let mut report = Verified::default();
    check_rows(&store.snapshot()?, job, &mut report)?;
    report.note(store.core.engine.medium()?.check_every_page(false, job), |error| {
        Damage::general(None, error)
    })?;
    Ok(report)
}

/// As [`verify`], for a file that may be too damaged to open. It changes no byte.
///
/// ```
/// # use chunkvault::*;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("world.vault");
/// # Store::open(&path)?.close()?;
/// for damage in maintenance::verify_file(path, &Options::new(), &Job::new())?.damage {
///     eprintln!("{}", damage.message);
/// }
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// Also `NotFound`, `NotAStore` and `TooNew`.
pub fn verify_file(path: impl AsRef<Path>, options: &Options, job: &Job) -> Result<Verified> {
    match options.clone().scratch().full_check(false).open(path) {
        Ok(store) => verify(&store, job),
        Err(error) => {
            let mut report = Verified::default();
            report.note(Err(error), |error| Damage::general(None, error)).map(|()| report)
        }
    }
}

fn check_rows(snapshot: &Snapshot, job: &Job, report: &mut Verified) -> Result<()> {
    let (tables, total) = (&snapshot.tables, snapshot.tables.stored_rows());
    let mut checks = CrossChecks::new(snapshot);
    for table in Table::ALL {
        let scanned = tables.scan_whole(table, |key, value| {
            if report.rows.is_multiple_of(ROWS_PER_STEP) {
                job.step("checking rows", report.rows, total)?;
            }
            report.rows += 1;
            let outcome = value.and_then(|value| {
                row::check(table, key, value).and_then(|()| checks.row(table, key, value))
            });
            report.note(outcome, |error| Damage::of_row(tables, table, key, error))
        });
        report.note(scanned, |error| Damage::general(Some(table), error))?;
    }
    // A row that could not be read throws the counts off, and has been reported already.
    if report.damage_count == 0 {
        for (table, key, error) in checks.miscounts()? {
            report.note(Err(error), |error| Damage::of_row(tables, table, &key, error))?;
        }
    }
    Ok(())
}
