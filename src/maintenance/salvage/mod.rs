//! Copies the sound rows of a damaged store, and fills the holes from a backup.

mod missing;
mod rebuild;

use std::collections::BTreeSet;
use std::path::Path;

use crate::error::{Error, ErrorKind, Result};
use crate::format::grid::read_identity;
use crate::format::meta::{self, Ids};
use crate::format::{Format, Key, Span, Table, key, row};
use crate::job::Job;
use crate::maintenance::ROWS_PER_STEP;
use crate::maintenance::backup::refuse_existing;
use crate::maintenance::damage::{Damage, MAX_LISTED};
use crate::storage::{FileReader, Medium, NewFile, Rescued, Source, Step, View};
use crate::store::{Options, Snapshot};

const READ_CACHE_BYTES: usize = 32 << 20;
/// The tables that the others can be built from. `grid_index` doubles for `grids`.
const PRIMARY: [Table; 11] = [
    Table::Meta,
    Table::Grids,
    Table::GridIndex,
    Table::Settings,
    Table::Parts,
    Table::Places,
    Table::Overrides,
    Table::Blobs,
    Table::Records,
    Table::Journal,
    Table::Remote,
];

/// What a salvage saved and lost.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Salvaged {
    /// The chunks in the new store.
    pub chunks: u64,
    /// The records in the new store.
    pub records: u64,
    /// What was lost or may have been: the first 10,000.
    pub lost: Vec<Damage>,
    /// What came from the backup, and is as old as that: the first 10,000.
    pub filled: Vec<Damage>,
}

/// A salvage under way.
pub(super) struct Salvage<'a> {
    pub damaged: &'a View,
    pub file: NewFile,
    pub job: &'a Job,
    pub report: Salvaged,
    /// For each table, the stretches of keys in which rows may be missing.
    pub holes: Vec<(Table, Span)>,
    rows: u64,
}

/// Writes all that is sound in a damaged store to a new one, with its indexes and counts built
/// afresh. The damaged file is not changed. Where rows are missing and `fill_from` has rows, those
/// are taken, although they are older and may have been deleted since.
///
/// # Errors
/// `Conflict` if `to` exists. `InvalidInput` for a backup of another store. `Damaged` if the
/// file's header or its list of tables is beyond reading: then only a restore helps.
pub fn salvage(
    damaged: impl AsRef<Path>,
    to: impl AsRef<Path>,
    fill_from: Option<&Snapshot>,
    options: &Options,
    job: &Job,
) -> Result<Salvaged> {
    let (path, to) = (damaged.as_ref(), to.as_ref());
    refuse_existing(to)?;
    let open = || {
        let medium = Medium::for_reading(&Source::Path(path.into()))?;
        let view = FileReader::open(&medium, READ_CACHE_BYTES)?.view()?;
        for key in [meta::FORMAT, meta::FORMAT_COPY] {
            unless_damaged(
                view.get(Table::Meta, key, |row| options.flags.admit(&Format::read(row)?, true)),
            )?;
        }
        Ok((medium, view))
    };
    let (medium, view) = open().map_err(|error: Error| error.within(path.display()))?;
    if let Some(backup) = fill_from {
        backup.view.admitted_format(&options.flags, true)?;
        check_kinship(&view, backup)?;
    }
    let mut salvage = Salvage {
        damaged: &view,
        file: NewFile::beside(to)?,
        job,
        report: Salvaged::default(),
        holes: Vec::new(),
        rows: 0,
    };
    for table in PRIMARY {
        salvage.rescue(table)?;
    }
    if let Some(backup) = fill_from {
        salvage.fill(&backup.view)?;
    }
    let revisions = rebuild::rebuild(&mut salvage)?;
    if salvage.holes.is_empty() && salvage.report.lost.is_empty() && !tables_pass(&medium, job)? {
        let doubt = "no row is missing, but a page fails its checksum: a row may be an older state of itself";
        salvage.lose(Damage::general(None, doubt));
    }
    let Salvage { mut file, report, .. } = salvage;
    file.finish(revisions, true)?;
    file.publish(false).map(|()| report).map_err(|error| error.within(to.display()))
}

fn tables_pass(medium: &Medium, job: &Job) -> Result<bool> {
    Ok(unless_damaged(medium.check_every_page(false, job))?.is_some())
}

pub(super) fn unless_damaged<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::Damaged => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Rows can be mixed only if the two stores mean the same grid by each number.
fn check_kinship(damaged: &View, backup: &Snapshot) -> Result<()> {
    let ids = unless_damaged(damaged.get(Table::Meta, meta::IDS, Ids::read))?.flatten();
    let mut is_kin = ids.is_none_or(|ids| ids.lineage == backup.core.ids.lineage);
    backup.view.scan(Table::GridIndex, &Span::prefix(&key::grid_by_key("")), |_, row| {
        let theirs = read_identity(row)?;
        let ours =
            damaged.get(Table::Grids, &key::grid(theirs.number), crate::format::grid::read_grid);
        is_kin &= unless_damaged(ours)?.flatten().is_none_or(|ours| ours.identity == theirs);
        Ok(Step::Next)
    })?;
    if is_kin { Ok(()) } else { Err(Error::invalid("the backup is not one of this store")) }
}

impl Salvage<'_> {
    pub fn lose(&mut self, damage: Damage) {
        if self.report.lost.len() < MAX_LISTED && !self.report.lost.contains(&damage) {
            self.report.lost.push(damage);
        }
    }

    pub fn step(&mut self, stage: &'static str) -> Result<()> {
        self.rows += 1;
        if self.rows % ROWS_PER_STEP == 1 {
            self.job.step(stage, self.rows, 2 * self.damaged.stored_rows())
        } else {
            Ok(())
        }
    }

    fn rescue(&mut self, table: Table) -> Result<()> {
        let damaged = self.damaged;
        let (mut after, mut before, mut unsound) =
            (BTreeSet::<Key>::new(), BTreeSet::<Key>::new(), Vec::new());
        let mut last = Key::new();
        let is_complete = damaged.rescue(table, |found| {
            match found {
                Rescued::GapAfter(key) => drop(after.insert(key.into())),
                Rescued::GapBefore(key) => drop(before.insert(key.into())),
                Rescued::Unsound(key) => unsound.extend(
                    (unsound.len() < MAX_LISTED).then(|| Key::from(key.get(..2048).unwrap_or(key))),
                ),
                Rescued::Row(key, walked) => {
                    // A damaged pointer can lead the walk through an old page, so a lookup has the last word.
                    let Some(value) =
                        unless_damaged(damaged.get(table, key, |row| Ok(row.to_vec())))?
                            .unwrap_or(Some(walked.into()))
                    else {
                        return Ok(());
                    };
                    if unless_damaged(row::check(table, key, &value))?.is_none() {
                        after.insert(last.clone());
                        unsound.push(key.into());
                    } else if table != Table::Meta || key != meta::REVISIONS {
                        self.file.put(table, key, &value)?;
                        last = key.into();
                    }
                    self.step("copying sound rows")?;
                }
            }
            Ok(())
        })?;
        if after.is_empty() && before.is_empty() && !is_complete {
            self.holes.push((table, Span::all()));
        } else if !after.is_empty() || !before.is_empty() {
            self.find_holes(table, after, before)?;
        }
        // One wrong offset in a page spoils the keys of many rows, which then name nothing real.
        if let (
            [key],
            Table::Settings
            | Table::Parts
            | Table::Records
            | Table::Journal
            | Table::Remote
            | Table::Places,
        ) = (&unsound[..], table)
        {
            self.lose(Damage::of_row(
                damaged,
                table,
                key,
                format_args!("its row in {} is damaged", table.name()),
            ));
        }
        Ok(())
    }

    /// Widens each gap to the rows that were saved on either side of it.
    fn find_holes(
        &mut self,
        table: Table,
        mut after: BTreeSet<Key>,
        mut before: BTreeSet<Key>,
    ) -> Result<()> {
        let mut start = Key::new();
        self.file.view()?.scan(table, &Span::all(), |key, _| {
            let mut is_hole = false;
            while after.first().is_some_and(|first| **first < *key) {
                is_hole = after.pop_first().is_some();
            }
            while before.first().is_some_and(|first| **first <= *key) {
                is_hole = before.pop_first().is_some();
            }
            let start = std::mem::replace(&mut start, key::after(key));
            self.holes.extend(is_hole.then(|| (table, Span { start, end: Some(key.into()) })));
            Ok(Step::Next)
        })?;
        self.holes.extend(
            (!after.is_empty() || !before.is_empty()).then_some((table, Span { start, end: None })),
        );
        Ok(())
    }

    fn fill(&mut self, backup: &View) -> Result<()> {
        let saved = self.file.view()?;
        // An old row of these would bring back a dropped scope, or an outdated count.
        let is_fillable = |table: Table| match table {
            Table::Meta | Table::GridIndex => false,
            Table::Grids => self.holes.iter().any(|(table, _)| *table == Table::GridIndex),
            _ => true,
        };
        for (table, hole) in self.holes.iter().filter(|(table, _)| is_fillable(*table)) {
            backup.scan(*table, hole, |key, value| {
                if !saved.contains(*table, key)? {
                    self.file.put(*table, key, value)?;
                    let filled = Damage::of_row(
                        backup,
                        *table,
                        key,
                        format_args!("its row in {} came from the backup", table.name()),
                    );
                    let is_same_row = |lost: &Damage| {
                        Damage { message: filled.message.clone(), ..lost.clone() } == filled
                    };
                    self.report.lost.retain(|lost| !is_same_row(lost));
                    self.report
                        .filled
                        .extend((self.report.filled.len() < MAX_LISTED).then_some(filled));
                }
                Ok(Step::Next)
            })?;
        }
        // The rows that were taken may need the backup's flags.
        let mut format = rebuild::saved_format(&saved)?;
        format.to_read.extend(backup.required(meta::FORMAT, Format::read)?.to_read);
        self.file.put(Table::Meta, meta::FORMAT, &format.to_row())
    }
}
