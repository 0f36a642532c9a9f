//! Listing save points, opening one, and finding what each costs.

use std::collections::BTreeMap;

use crate::access::Snapshot;
use crate::error::{Error, Result};
use crate::format::journal::row_cost;
use crate::format::pyramid::{self, Plan, Stage, read_plan, write_plan};
use crate::format::save_point::{KeptKey, SWEEP, read_point};
use crate::format::{Span, Table, Writer, key, meta};
use crate::job::Job;
use crate::model::{JournalState, SavePoint};
use crate::storage::{Layer, Step};

const ROWS_A_REPORT: u64 = 1024;

impl Snapshot {
    /// The store's save points, oldest first. A save point itself shows none.
    pub fn save_points(&self) -> Result<Vec<SavePoint>> {
        let mut points = Vec::new();
        self.tables.scan(Table::SavePoints, &Span::all(), |key, row| {
            points.push(read_point(key, row)?);
            Ok(Step::Next)
        })?;
        Ok(points)
    }

    pub(super) fn find_save_point(&self, name: &str) -> Result<SavePoint> {
        let found = self.save_points()?.into_iter().find(|point| point.name == name);
        found.ok_or_else(|| Error::not_found(format_args!("there is no save point {name:?}")))
    }

    /// The store as it was at a save point. It reads as any snapshot does, and has the history up to then
    /// that is still kept. Its pyramids are yet to be built, as a backup of it does once it is opened.
    ///
    /// ```
    /// # use chunkvault::*;
    /// # let store = Store::in_memory()?;
    /// # let world = store.scope("")?;
    /// store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 1))?;
    /// store.create_save_point("before the raid")?;
    /// store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 2))?;
    /// let then = store.snapshot()?.as_of("before the raid")?;
    /// assert_eq!(then.voxel(&world, [0, 0, 0])?, Some(1.into()));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// `NotFound` if no save point has that name.
    pub fn as_of(&self, name: &str) -> Result<Self> {
        let revision = self.find_save_point(name)?.revision;
        let (mut stand_ins, mut row) = (Layer::default(), Writer::default());
        let journal = self.journal_state()?;
        let journal = JournalState { floor: journal.floor.min(revision), ..journal };
        let journal = row.only(|out| meta::write_journal_state(out, &journal));
        stand_ins.put(Table::Meta, meta::JOURNAL, journal);

        let then = self.tables.at_save_point(revision, &stand_ins);
        then.scan(Table::Pyramid, &Span::all(), |plan_key, plan| {
            let (grid, plan) = (pyramid::parse_key(plan_key)?.0, read_plan(plan)?);
            if plan.levels > 0 && then.contains(Table::Grids, &key::grid(grid))? {
                let unbuilt = Plan { inherits: false, stage: Stage::Building(0), ..plan };
                stand_ins.put(
                    Table::Pyramid,
                    plan_key,
                    row.only(|out| _ = write_plan(out, &unbuilt)),
                );
            } else {
                stand_ins.delete(Table::Pyramid, plan_key);
            }
            Ok(Step::Next)
        })?;
        let tables = self.tables.at_save_point(revision, &stand_ins);
        Ok(Self { core: self.core.clone(), tables, cached: false })
    }

    /// What each save point costs, by name: the bytes of the rows that changed between it and the next.
    /// It reads all of those.
    ///
    /// # Errors
    /// `Cancelled`.
    pub fn save_point_bytes(&self, job: &Job) -> Result<BTreeMap<String, u64>> {
        let points = self.save_points()?;
        let mut needs = Needs::new(points.iter().map(|point| point.revision).collect());
        let (mut bytes, mut rows) = (vec![0; points.len()], 0);
        self.tables.scan_as_saved(Table::Kept, |key, row| {
            if rows % ROWS_A_REPORT == 0 {
                job.step("weighing the save points", rows, 0)?;
            }
            rows += 1;
            let row = row?;
            if key != SWEEP
                && let Some(point) = needs.latest_point_for(KeptKey::parse(key)?)
            {
                bytes[point] += row_cost(key, row);
            }
            Ok(())
        })?;
        Ok(points.into_iter().map(|point| point.name).zip(bytes).collect())
    }
}

/// Is given the keys of `kept` in order, and says which the save points need.
pub(super) struct Needs {
    /// Their revisions, in order.
    points: Vec<u64>,
    last_needed: Option<KeptKey>,
}

impl Needs {
    pub fn new(points: Vec<u64>) -> Self {
        Self { points, last_needed: None }
    }

    /// The index of the latest point that reads this row of `kept`, if any does.
    pub fn latest_point_for(&mut self, kept: KeptKey) -> Option<usize> {
        let index = self.points.partition_point(|&point| point <= kept.revision).checked_sub(1)?;
        let earlier = self.last_needed.as_ref().filter(|last| last.is_of(kept.table, &kept.key));
        if earlier.is_some_and(|earlier| earlier.revision >= self.points[index]) {
            return None;
        }
        self.last_needed = Some(kept);
        Some(index)
    }
}
