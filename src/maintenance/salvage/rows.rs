//! Takes the rows that are sound, finds the holes between them, and fills those from a backup.

use std::collections::BTreeSet;

use super::state::{Salvage, saved_format, unless_damaged};
use crate::error::Result;
use crate::format::{Format, Key, Role, Span, Table, key, meta, row};
use crate::maintenance::damage::{Damage, MAX_LISTED};
use crate::storage::{Rescued, Step, Tables};

impl Salvage<'_> {
    pub fn rescue(&mut self, table: Table) -> Result<()> {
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
        // After the holes are found, since a row from the log says nothing of the file around it.
        damaged.rescue_logged(table, |key, value| {
            if unless_damaged(row::check(table, key, value))?.is_none() {
                unsound.push(key.into());
            } else if table != Table::Meta || key != meta::REVISIONS {
                unsound.retain(|outdated| **outdated != *key);
                self.file.put(table, key, value)?;
            }
            self.step("copying sound rows")
        })?;
        // One wrong offset in a page spoils the keys of many rows, which then name nothing real.
        if let ([key], Role::Content | Role::Journal) = (&unsound[..], table.role()) {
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
        self.file.tables()?.scan(table, &Span::all(), |key, _| {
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

    pub fn fill(&mut self, backup: &Tables) -> Result<()> {
        let saved = self.file.tables()?;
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
        let mut format = saved_format(&saved)?;
        let Format { to_read, to_write, .. } = backup.required(meta::FORMAT, Format::read)?;
        format.to_read.extend(to_read);
        format.to_write.extend(to_write);
        self.file.put(Table::Meta, meta::FORMAT, &format.to_row())
    }
}
