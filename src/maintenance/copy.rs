//! Copying a box of chunks to another place, scope or store.

use std::fmt::Debug;

use super::transfer::{Shift, Transfer, Transferred, refuse_misfit};
use crate::access::{Run, Snapshot};
use crate::error::Result;
use crate::job::Job;
use crate::keys::{Area, Coord};
use crate::model::{Intent, Place, Record};
use crate::runtime::Scope;
use crate::store::Store;

/// What a copy does with the records in the box, and with their cargo.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CopyRecords {
    /// Leaves them out.
    Skip,
    /// Copies each under its key with this text after it.
    Rekey(String),
    /// Saves each under its own key. Within one store, that takes it from where it was.
    Move,
}

/// What to copy, and where.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CopyPlan {
    /// The source's scope or hosted grid.
    pub from: Scope,
    /// The box in it.
    pub area: Area,
    /// The target's scope or hosted grid.
    pub into: Scope,
    /// Where the box's lowest corner goes.
    pub to: Coord,
    /// Skipped by default.
    pub records: CopyRecords,
    /// A recorded edit with the cause `copy` by default.
    pub intent: Intent,
}

impl CopyPlan {
    /// A plan with the defaults.
    pub fn new(from: &Scope, area: Area, into: &Scope, to: Coord) -> Self {
        let intent = Intent::edit().cause("copy");
        Self {
            from: from.clone(),
            area,
            into: into.clone(),
            to,
            records: CopyRecords::Skip,
            intent,
        }
    }
}

/// Makes a box of the target equal to a box of the source, with overrides, state, LODs and
/// channels, in steps that let other transactions through. Types and channels are matched by name,
/// and those that the target lacks are added to it. The source may be a snapshot of the target itself. Where a
/// partial source lacks a chunk, the target keeps its own.
///
/// ```
/// # use chunkvault::*;
/// # let store = Store::in_memory()?;
/// # let world = store.scope("")?;
/// # store.write(|tx| tx.set_voxel(&world, [0, 0, 0], 5))?;
/// let museum = store.scope("museum")?;
/// let plan = maintenance::CopyPlan::new(&world, Area::new([0, 0, 0], [3, 7, 3]), &museum, [10, 0, 0]);
/// maintenance::copy(&store.snapshot()?, &store, &plan, Run::Apply, &Job::new())?;
/// assert_eq!(store.voxel(&museum, [160, 0, 0])?, Some(5.into()));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// `InvalidInput` if the box does not fit the target, a type without a name would take on one, or a
/// channel is declared otherwise there; all are found before anything is written. `Cancelled`, and those of [`Store::write`].
pub fn copy(
    source: &Snapshot,
    target: &Store,
    plan: &CopyPlan,
    run: Run,
    job: &Job,
) -> Result<Transferred> {
    let mut transfer = Transfer::new(source, target, &plan.intent, run, job);
    let shift = admit(source, target, plan)?;
    let was_empty = target.snapshot()?.scope_info(&plan.into)?.chunks == 0;
    transfer.chunks(&plan.from, &plan.into, shift, None)?;
    // In its own place, a copy of a part must not pass for the whole scope.
    let is_in_place = plan.from.key() == plan.into.key() && plan.to == plan.area.min();
    if was_empty && is_in_place && source.is_partial(&plan.from)? {
        target.core.run(run, &plan.intent, |tx| tx.set_partial(&plan.into, true))?;
    }
    copy_records(&mut transfer, plan, shift, |_| true)?;
    Ok(transfer.report)
}

/// Refuses a box, or records, that do not fit the target.
pub(crate) fn admit(source: &Snapshot, target: &Store, plan: &CopyPlan) -> Result<Shift> {
    let shift = Shift::new(plan.area, plan.to)?;
    if plan.records != CopyRecords::Skip {
        let layout = target.snapshot()?.scope_info(&plan.into)?.layout;
        for record in source.records_in_area(&plan.from, plan.area) {
            let at = source.record_location(&record?.key)?.and_then(|location| location.at);
            at.map_or(Ok(()), |at| refuse_misfit(&plan.into, &layout, shift.apply(at)))?;
        }
    }
    Ok(shift)
}

/// `adjust` may change each record that a chunk holds, and says whether it comes along.
pub(crate) fn copy_records(
    transfer: &mut Transfer<'_, '_>,
    plan: &CopyPlan,
    shift: Shift,
    adjust: impl Fn(&mut Record) -> bool,
) -> Result<()> {
    let source = transfer.source;
    let suffix = match &plan.records {
        CopyRecords::Skip => return Ok(()),
        CopyRecords::Rekey(suffix) => suffix,
        CopyRecords::Move => "",
    };
    let found = source.records_in_area(&plan.from, plan.area).filter_map(|record| {
        record.map(|mut record| adjust(&mut record).then_some(record)).transpose()
    });
    transfer.records(found, |mut record| {
        record.place = match source.record_location(&record.key)?.and_then(|location| location.at) {
            Some(at) => plan.into.place(shift.apply(at))?,
            None => Place::carried(
                plan.into.root().key(),
                &format!("{}{suffix}", record.place.carrier_key),
            ),
        };

        if !suffix.is_empty() {
            record.key.push_str(suffix);
            record.forget_minted_ids();
        }
        Ok(record)
    })
}
