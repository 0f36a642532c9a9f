//! Deleting whole columns of chunks, or nothing of them.

use std::collections::{BTreeMap, BTreeSet};

use super::ROWS_PER_STEP;
use super::prune::{PrunePlan, Pruned, delete_chunk};
use crate::access::{Run, Snapshot, Transaction};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::keys::{Area, Coord};
use crate::limits::check_limit;
use crate::model::Head;
use crate::records::writes::Cargo;
use crate::store::Store;

/// Columns are judged a tile of 16 × 16 at a time.
const TILE_BITS: u32 = 4;

/// The chunks that go or stay together, in storage order.
pub(super) type Members = Vec<(Coord, Head)>;

fn every_height([west, north]: [i32; 2], [east, south]: [i32; 2]) -> Area {
    Area::new([west, i32::MIN, north], [east, i32::MAX, south])
}

/// As [`prune`](super::prune()), but a column at an x and z goes only if the plan selects every chunk
/// in it and `may_go` agrees. A record at any height spares it, and the margin reaches over all
/// heights. `gone` is told of each column that is deleted, or in a dry run would be.
///
/// ```
/// use chunkvault::maintenance::{PrunePlan, prune_columns};
/// use chunkvault::{Intent, Job, Run, Store};
///
/// let store = Store::in_memory()?;
/// let world = store.scope("")?;
/// store.write_as(&Intent::generated(), |tx| tx.put_page(&world, [900, 3, 0], &[1; 4096]))?;
/// let is_far = |_: &_, [x, z]: [i32; 2]| Ok(x.abs().max(z.abs()) > 500);
/// let done = prune_columns(&store, &PrunePlan::new(&world), is_far, |_| {}, Run::Apply, &Job::new())?;
/// assert_eq!(done.columns, 1);
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// As `prune`, and those of `may_go`. `InvalidInput` for a partial scope, whose columns may have
/// chunks that the store does not know.
pub fn prune_columns(
    store: &Store,
    plan: &PrunePlan,
    mut may_go: impl FnMut(&Snapshot, [i32; 2]) -> Result<bool>,
    mut gone: impl FnMut([i32; 2]),
    run: Run,
    job: &Job,
) -> Result<Pruned> {
    let snapshot = store.snapshot()?;
    admit(&snapshot, plan)?;
    let mut tiles = BTreeSet::new();
    let mut report = Pruned::default();
    for (seen, found) in (0..).zip(snapshot.heads(&plan.scope, plan.area)) {
        if seen % ROWS_PER_STEP == 0 {
            job.step("listing columns", seen, 0)?;
        }
        let ([x, _, z], _) = found?;
        tiles.insert([x, z].map(|axis| axis >> TILE_BITS));
    }
    for (done, &tile) in (0..).zip(&tiles) {
        job.step("pruning", done, tiles.len() as u64)?;
        for (position, column) in select(&snapshot, plan, tile, &mut report)? {
            let area = every_height(position, position);
            if may_go(&snapshot, position)?
                && store
                    .core
                    .run(run, &plan.intent, |tx| delete(tx, plan, area, &column, &mut report))?
            {
                report.columns += 1;
                gone(position);
            }
        }
    }
    Ok(report)
}

pub(super) fn admit(snapshot: &Snapshot, plan: &PrunePlan) -> Result<()> {
    check_limit!(MAX_SEARCH_RADIUS_CHUNKS, "the margin", plan.margin as usize)?;
    if snapshot.is_partial(&plan.scope)? {
        return Err(Error::invalid(format_args!(
            "this store holds only a part of {}, so it cannot tell what a whole column has",
            plan.scope
        )));
    }
    Ok(())
}

fn select(
    snapshot: &Snapshot,
    plan: &PrunePlan,
    tile: [i32; 2],
    report: &mut Pruned,
) -> Result<BTreeMap<[i32; 2], Members>> {
    let (margin, low) = (plan.margin.cast_signed(), tile.map(|axis| axis << TILE_BITS));
    let reach = every_height(
        low.map(|axis| axis.saturating_sub(margin)),
        low.map(|axis| axis.saturating_add((1 << TILE_BITS) - 1 + margin)),
    );
    let (mut columns, mut of_other_origins) = (BTreeMap::<_, Members>::new(), BTreeSet::new());
    for found in snapshot.heads(&plan.scope, reach) {
        let (at @ [x, _, z], head) = found?;
        if head.has_content() && !plan.origins.contains(&head.origin) {
            of_other_origins.insert([x, z]);
        }
        if [x, z].map(|axis| axis >> TILE_BITS) == tile {
            columns.entry([x, z]).or_default().push((at, head));
        }
    }
    columns.retain(|position, column| {
        let is_near = |other: &[i32; 2]| {
            (0..2).all(|axis| other[axis].abs_diff(position[axis]) <= plan.margin)
        };
        judge(plan, column, || of_other_origins.iter().any(is_near), report) == Verdict::Goes
    });
    Ok(columns)
}

#[derive(PartialEq)]
pub(super) enum Verdict {
    Goes,
    /// One of them lies outside the plan's box, or in its exception.
    Spared,
    /// For a reason that is counted in the report.
    Kept,
}

pub(super) fn judge(
    plan: &PrunePlan,
    members: &Members,
    is_in_margin: impl FnOnce() -> bool,
    report: &mut Pruned,
) -> Verdict {
    // A chunk of light alone has no say, unless there is no other.
    let has_authored = members.iter().any(|(_, head)| head.has_content());
    let mut judged = members.iter().filter(|(_, head)| !has_authored || head.has_content());
    let reason = if judged.clone().any(|(at, _)| !plan.selects_place(*at)) {
        return Verdict::Spared;
    } else if judged.clone().any(|(_, head)| !plan.origins.contains(&head.origin)) {
        &mut report.kept_for_origin
    } else if judged
        .any(|(_, head)| plan.updated_before.is_some_and(|time| head.updated_at >= time))
    {
        &mut report.kept_for_age
    } else if is_in_margin() {
        &mut report.kept_for_margin
    } else {
        return Verdict::Goes;
    };
    *reason += members.len() as u64;
    Verdict::Kept
}

/// Returns whether the chunks of the box went. They stay if one was written since they were judged.
pub(super) fn delete(
    tx: &mut Transaction<'_>,
    plan: &PrunePlan,
    area: Area,
    members: &Members,
    report: &mut Pruned,
) -> Result<bool> {
    let now = tx.snapshot();
    let current = now.heads(&plan.scope, area).collect::<Result<Members>>()?;
    let revision = |(at, head): &(Coord, Head)| (*at, head.revision());
    if !current.iter().map(revision).eq(members.iter().map(revision)) {
        report.kept_for_age += members.len() as u64;
        return Ok(false);
    }
    for record in now.records_in_area(&plan.scope, area) {
        let record = record?;
        if !plan.with_records {
            report.kept_for_records += members.len() as u64;
            return Ok(false);
        }
        report.records += u64::from(tx.delete_record(&record.key, record.epoch, Cargo::Delete)?);
    }
    members
        .iter()
        .try_for_each(|(at, head)| delete_chunk(tx, plan, *at, head, report))
        .map(|()| true)
}
