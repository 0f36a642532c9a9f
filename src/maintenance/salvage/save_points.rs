//! Saves the save points, all or none: a missing row would let a later value pass for an earlier one.

use super::state::{Salvage, unless_damaged};
use crate::error::Result;
use crate::format::save_point::read_point;
use crate::format::{Span, Table, meta, row};
use crate::maintenance::damage::Damage;
use crate::storage::Step;

const TABLES: [Table; 2] = [Table::SavePoints, Table::Kept];

impl Salvage<'_> {
    pub fn rescue_save_points(&mut self) -> Result<()> {
        let damaged = self.damaged;
        let Some(reason) = self.why_save_points_are_lost()? else {
            return TABLES.into_iter().try_for_each(|table| {
                damaged.scan_as_saved(table, |key, value| {
                    self.step("copying the save points")?;
                    self.file.put(table, key, value?)
                })
            });
        };
        let mut names = Vec::new();
        let listed = damaged.scan_past_damage(Table::SavePoints, &Span::all(), |key, row| {
            names.push(row.and_then(|row| read_point(key, row)).ok().map(|point| point.name));
            Ok(Step::Next)
        });
        names.extend(unless_damaged(listed)?.is_none().then_some(None));
        for name in names {
            let point =
                name.map_or("a save point".into(), |name| format!("the save point {name:?}"));
            self.lose(Damage::general(
                Some(Table::SavePoints),
                format_args!("{point} is lost, since {reason}"),
            ));
        }
        Ok(())
    }

    fn why_save_points_are_lost(&mut self) -> Result<Option<&'static str>> {
        if self.lacks_commits {
            return Ok(Some("commits are missing"));
        }
        let damaged = self.damaged;
        for table in TABLES {
            let checked = damaged.scan_as_saved(table, |key, value| {
                self.step("checking the save points")?;
                row::check(table, key, value?)
            });
            if unless_damaged(checked)?.is_none() {
                return Ok(Some("the rows of save points are damaged"));
            }
        }
        let mut has_dropped_grids = false;
        unless_damaged(damaged.scan(Table::Meta, &Span::prefix(meta::DROPPED), |_, _| {
            has_dropped_grids = true;
            Ok(Step::Stop)
        }))?;
        Ok(has_dropped_grids.then_some("a dropped scope was being freed"))
    }
}
