//! Writes columns in place of their earlier import, and keeps the report.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use super::column_set::ColumnSet;
use super::entities::SAVED_BY;
use super::layout::region_position;
use super::prepared::Prepared;
use super::remarks::Remarks;
use super::{Imported, Unreadable};
use crate::error::{Error, ErrorKind, Result};
use crate::interchange::incoming::write_record;
use crate::interchange::replacing::{Commits, KeySet, Tally};
use crate::{Area, Job, Origin, Record, Scope, Transaction};

pub(super) const MAX_LISTED_UNREADABLE: usize = 10_000;

pub(super) struct Writer<'a> {
    pub commits: Commits<'a>,
    scope: &'a Scope,
    had_records: bool,
    report: Imported,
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
}

fn whole_column([x, z]: [i32; 2]) -> Area {
    Area::new([x, i32::MIN, z], [x, i32::MAX, z])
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
        })
    }

    pub fn write(
        &mut self,
        file: &Path,
        column: Option<[i32; 2]>,
        prepared: Result<Prepared>,
    ) -> Result<()> {
        use ErrorKind::{IdClash, InvalidInput, OverLimit};
        let faults = match prepared.map(|prepared| self.commit(prepared)) {
            Ok(Ok(faults)) => faults,
            Ok(Err(error)) if !matches!(error.kind(), InvalidInput | OverLimit | IdClash) => {
                return Err(error);
            }
            Ok(Err(error)) | Err(error) => vec![error],
        };
        match column {
            _ if faults.is_empty() => {}
            Some(column) => _ = self.unread_columns.insert(column),
            None => self.unread_regions.extend(region_position(file)),
        }
        self.report.unreadable_count += faults.len() as u64;
        let listed = faults.into_iter().take(MAX_LISTED_UNREADABLE - self.report.unreadable.len());
        self.report.unreadable.extend(listed.map(|cause| Unreadable {
            file: file.into(),
            column,
            cause,
        }));
        Ok(())
    }

    /// Writes a column, and returns the faults that it was written in spite of.
    fn commit(&mut self, mut column: Prepared) -> Result<Vec<Error>> {
        let position @ [x, z] = column.position;
        for (index, record) in &mut column.entities {
            if record.key.is_empty() {
                record.key = format!("entity:{x},{z}:{index}");
                self.remarks.count("Entities without a UUID, keyed entity:<x>,<z>:<index>", 1);
            }
            self.find_free_key(record)?;
        }
        let is_repeat = column.is_terrain && self.written.contains(position);
        let (scope, was_recorded) = (self.scope, self.recorded.contains(position));
        let recorded_before = self.commits.replaced.revisions.len();
        let left = self.commits.write(|commits, tx, tally| {
            let may_have_chunks = is_repeat || !commits.has_only_our_chunks(tx);
            tally.continues_recorded = was_recorded;
            let left = write_sections(tx, scope, &column, may_have_chunks, tally)?;
            for (_, record) in &column.entities {
                write_record(tx, record, tally)?;
            }
            Ok(left)
        })?;
        if self.commits.replaced.revisions.len() > recorded_before {
            self.recorded.insert(position);
        }
        if self.had_records {
            self.to_sweep.insert(position);
        }
        if column.is_terrain {
            self.written.insert(position);
            self.report.columns += 1;
            if column.blocks > 0 {
                self.report.columns_with_blocks += 1;
                self.report.unfinished_columns += u64::from(!column.is_finished);
            } else {
                self.remarks.count("Minecraft chunks that hold no blocks", 1);
            }
        }
        let sections = column.sections.values().flatten();
        self.report.chunks += sections.filter(|section| section.page.is_some()).count() as u64;
        self.report.overridden_blocks += column.overridden_blocks;
        self.report.blocks += column.blocks;
        self.report.block_entities += column.block_entities;
        self.report.entities += column.entities.len() as u64;
        self.remarks.absorb(column.remarks);
        self.remarks.count("Chunks that come twice, of which the later wins", is_repeat.into());
        self.remarks
            .count("Chunks of 16³ that the game made in imported columns, which stay", left);
        Ok(column.faults)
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
    pub fn finish(mut self, job: &Job) -> Result<Imported> {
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
        Ok(Imported { replaced: self.commits.replaced, ..self.report })
    }
}

/// Returns how many chunks of the column stay although the world does not have them.
fn write_sections(
    tx: &mut Transaction<'_>,
    scope: &Scope,
    column: &Prepared,
    may_have_chunks: bool,
    tally: &mut Tally,
) -> Result<u64> {
    let ([x, z], mut stored, mut left) = (column.position, BTreeMap::new(), 0);
    if may_have_chunks && (column.is_terrain || !column.sections.is_empty()) {
        for old in tx.snapshot().chunks(scope, whole_column(column.position)) {
            let old = old?;
            // An imported chunk has a page, and keeps it when it is edited.
            let was_imported = old.head().origin != Origin::Generated && old.types().is_some();
            let is_authored = old.head().authored_revision().is_some();
            match column.sections.get(&old.at()[1]) {
                Some(Some(new)) if new.page.is_some() || !is_authored || !column.is_terrain => {}
                _ if !is_authored => {}
                None | Some(Some(_)) if !was_imported || !column.is_terrain => left += 1,
                _ => {
                    tally.replaced.chunks += u64::from(tx.delete_chunk(scope, old.at())?);
                    continue;
                }
            }
            stored.insert(old.at()[1], old);
        }
    }
    for (y, section) in &column.sections {
        let Some(section) = section else { continue };
        let old = stored.remove(y);
        // Entities alone do not replace what is kept of the terrain that they stand on.
        if column.is_terrain
            || section.page.is_some()
            || old.as_ref().is_none_or(|old| old.types().is_none())
        {
            section.write(tx, scope, [x, *y, z], old.as_ref(), tally)?;
        }
    }
    if let Some(light) = &column.light {
        stored.values().try_for_each(|old| tx.put_samples(light, old.at(), None))?;
    }
    Ok(left)
}
