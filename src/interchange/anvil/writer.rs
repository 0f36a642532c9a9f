//! Writes columns in place of their earlier import, and keeps the report.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::ImportDetails;
use super::column_set::ColumnSet;
use super::column_write::{Land, whole_column, write_column};
use super::entities::SAVED_BY;
use super::layout::region_position;
use super::prepared::Prepared;
use super::remarks::Remarks;
use crate::error::{Error, ErrorKind, Result};
use crate::importing::Imported;
use crate::interchange::replacing::{Commits, KeySet};
use crate::{Job, Record, Scope};

const COLUMNS_A_COMMIT: usize = 32;
/// A column with more entities and block entities than this gets a commit of its own.
const MAX_SHARING_ITEMS: u64 = 256;

pub(super) struct Writer<'a> {
    pub commits: Commits<'a>,
    scope: &'a Scope,
    had_records: bool,
    report: Imported<ImportDetails>,
    remarks: Remarks,
    /// The columns whose terrain was written, and those of which a commit was recorded.
    written: ColumnSet,
    recorded: ColumnSet,
    /// The columns that held records before. Which of them are gone shows only after all files.
    to_sweep: ColumnSet,
    /// Columns, and regions by their first column, whose entities are not all known.
    unread_columns: BTreeSet<[i32; 2]>,
    unread_regions: BTreeSet<[i32; 2]>,
    keys: KeySet,
    repeats: HashMap<String, u64>,
    /// The columns of which anything was written, or is waiting.
    touched: ColumnSet,
    /// Columns in empty land, which share a commit.
    waiting: Vec<Waiting<'a>>,
    /// Those of the last shared commit, for a caller who has a better thread to drop them on.
    pub spent: Vec<Prepared<'a>>,
}

struct Waiting<'a> {
    file: PathBuf,
    /// Where its file has it.
    slot: Option<[i32; 2]>,
    column: Prepared<'a>,
}

impl<'a> Writer<'a> {
    pub fn new(mut commits: Commits<'a>, scope: &'a Scope) -> Result<Self> {
        commits.note_if_empty(scope)?;
        let before = commits.store.snapshot()?;
        Ok(Self {
            commits,
            scope,
            had_records: before.scope_info(scope.root())?.records > 0,
            report: Imported::default(),
            remarks: Remarks::default(),
            written: ColumnSet::default(),
            recorded: ColumnSet::default(),
            to_sweep: ColumnSet::default(),
            unread_columns: BTreeSet::new(),
            unread_regions: BTreeSet::new(),
            keys: KeySet::default(),
            repeats: HashMap::new(),
            touched: ColumnSet::default(),
            waiting: Vec::new(),
            spent: Vec::new(),
        })
    }

    /// Notes a column, or without a slot a whole file, that cannot be read.
    pub fn skip(&mut self, file: &Path, slot: Option<[i32; 2]>, fault: Error) -> Result<()> {
        self.flush().map(|()| self.note_faults(file, slot, vec![fault]))
    }

    /// The column may wait for others, until [`flush`](Self::flush).
    pub fn write(
        &mut self,
        file: &Path,
        slot: Option<[i32; 2]>,
        column: Prepared<'a>,
    ) -> Result<()> {
        let mut column = match self.with_free_keys(column) {
            Err(error) if is_the_columns_fault(&error) => return self.skip(file, slot, error),
            outcome => outcome?,
        };
        let is_first = !self.touched.contains(column.position);
        self.touched.insert(column.position);
        let can_share = is_first
            && !self.had_records
            && column.block_entities + column.entities.len() as u64 <= MAX_SHARING_ITEMS;
        if !can_share {
            self.flush()?;
            return self.commit_alone(file, slot, &mut column, is_first);
        }
        self.waiting.push(Waiting { file: file.into(), slot, column });
        if self.waiting.len() < COLUMNS_A_COMMIT { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> Result<()> {
        let (waiting, scope) = (std::mem::take(&mut self.waiting), self.scope);
        if waiting.is_empty() {
            return Ok(());
        }
        let shared = self.commits.write(|commits, tx, tally| {
            if !commits.has_only_our_chunks(tx) {
                return Ok(false);
            }
            for Waiting { column, .. } in &waiting {
                write_column(tx, scope, column, Land::Empty, tally)?;
            }
            Ok(true)
        });
        let is_done = match shared {
            Err(error) if is_the_columns_fault(&error) => false,
            shared => shared?,
        };
        self.spent.clear();
        for Waiting { file, slot, mut column } in waiting {
            match is_done {
                true => self.note_written(&file, slot, &mut column),
                false => self.commit_alone(&file, slot, &mut column, true)?,
            }
            self.spent.push(column);
        }
        Ok(())
    }

    fn commit_alone(
        &mut self,
        file: &Path,
        slot: Option<[i32; 2]>,
        column: &mut Prepared<'_>,
        is_first: bool,
    ) -> Result<()> {
        let is_repeat = column.is_terrain && self.written.contains(column.position);
        let (scope, was_recorded) = (self.scope, self.recorded.contains(column.position));
        let recorded_before = self.commits.recorded.len();
        let outcome = self.commits.write(|commits, tx, tally| {
            let is_empty = is_first && commits.has_only_our_chunks(tx);
            tally.continues_recorded = was_recorded;
            write_column(
                tx,
                scope,
                column,
                if is_empty { Land::Empty } else { Land::Unknown },
                tally,
            )
        });
        let left = match outcome {
            Err(error) if is_the_columns_fault(&error) => {
                self.note_faults(file, slot, vec![error]);
                return Ok(());
            }
            outcome => outcome?,
        };
        if self.commits.recorded.len() > recorded_before {
            self.recorded.insert(column.position);
        }
        self.remarks.count("Chunks that come twice, of which the later wins", is_repeat.into());
        self.remarks
            .count("Chunks of 16³ that the game made in imported columns, which stay", left);
        self.note_written(file, slot, column);
        Ok(())
    }

    fn note_faults(&mut self, file: &Path, column: Option<[i32; 2]>, faults: Vec<Error>) {
        match column {
            _ if faults.is_empty() => {}
            Some(column) => _ = self.unread_columns.insert(column),
            None => self.unread_regions.extend(region_position(file)),
        }
        let place = column.map(|[x, z]| format!(": chunk {x},{z}")).unwrap_or_default();
        for fault in faults {
            self.report.note_unreadable(fault.within(format_args!("{}{place}", file.display())));
        }
    }

    fn with_free_keys(&mut self, mut column: Prepared<'a>) -> Result<Prepared<'a>> {
        let [x, z] = column.position;
        for (index, record) in &mut column.entities {
            if record.key.is_empty() {
                record.key = format!("entity:{x},{z}:{index}");
                self.remarks.count("Entities without a UUID, keyed entity:<x>,<z>:<index>", 1);
            }
            self.find_free_key(record)?;
        }
        Ok(column)
    }

    fn note_written(&mut self, file: &Path, slot: Option<[i32; 2]>, column: &mut Prepared<'_>) {
        let position = column.position;
        if self.had_records {
            self.to_sweep.insert(position);
        }
        if column.is_terrain {
            self.written.insert(position);
            self.report.details.columns += 1;
            if column.blocks > 0 {
                self.report.details.columns_with_blocks += 1;
                self.report.details.unfinished_columns += u64::from(!column.is_finished);
            } else {
                self.remarks.count("Minecraft chunks that hold no blocks", 1);
            }
        }
        let sections = column.sections.values().flatten();
        self.report.chunks += sections.filter(|section| section.page.is_some()).count() as u64;

        self.report.details.blocks += column.blocks;
        self.report.details.block_entities += column.block_entities;
        self.report.records += column.entities.len() as u64;
        self.remarks.absorb(std::mem::take(&mut column.remarks));
        self.note_faults(file, slot, std::mem::take(&mut column.faults));
    }

    /// Gives the record a key that neither another scope nor another entity of this import has.
    fn find_free_key(&mut self, record: &mut Record) -> Result<()> {
        let (stored, mut base) = (self.commits.store.snapshot()?, record.key.clone());
        loop {
            let is_elsewhere =
                |old: Record| old.place.saved().scope_key != record.place.saved().scope_key;
            if self.keys.contains(&record.key) {
                let repeat = self.repeats.entry(base.clone()).or_insert(1);
                *repeat += 1;
                record.key = format!("{base}#{repeat}");
                self.remarks.count("Entities with a repeated UUID, keyed <uuid>#2 and so on", 1);
            } else if stored.record(&record.key)?.is_some_and(is_elsewhere) {
                base = format!("{}@{}", record.key, self.scope.key());
                record.key.clone_from(&base);
                self.remarks
                    .count("Entities whose UUID another scope has, keyed <uuid>@<scope>", 1);
            } else {
                self.keys.insert(&record.key);
                return Ok(());
            }
        }
    }

    /// Deletes the entities of an earlier import that this one does not have.
    pub fn finish(mut self, job: &Job) -> Result<Imported<ImportDetails>> {
        self.flush()?;
        let (scope, keys) = (self.scope, &self.keys);
        let total = self.to_sweep.iter().count() as u64;
        for (done, column) in (0..).zip(self.to_sweep.iter()) {
            job.step("removing entities that are gone", done, total)?;
            if self.unread_columns.contains(&column)
                || self.unread_regions.contains(&column.map(|axis| axis & !31))
            {
                continue;
            }
            let carriers = self.commits.write(|_, tx, tally| {
                let mut carriers = 0;
                for record in tx.snapshot().records_in_area(scope, whole_column(column)) {
                    let record = record?;
                    if record.saved_by != SAVED_BY || keys.contains(&record.key) {
                        continue;
                    }
                    if tx.cargo_of(&record.key)?.is_empty() {
                        tx.discard_record(&record.key)?;
                        tally.replaced.records += 1;
                    } else {
                        carriers += 1;
                    }
                }
                Ok(carriers)
            })?;
            self.remarks
                .count("Entities that are gone, but stay for the records they carry", carriers);
        }
        self.remarks.add_to(&mut self.report);
        self.report.add_commits(self.commits);
        Ok(self.report)
    }
}

/// Any other error of the store's ends the import.
fn is_the_columns_fault(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::OverLimit | ErrorKind::IdClash)
}
