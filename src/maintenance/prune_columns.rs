//! Deleting whole columns of chunks, or nothing of them.

use std::collections::{BTreeMap, BTreeSet};

use super::ROWS_PER_STEP;
use super::prune::{PrunePlan, Pruned, delete_chunk};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::keys::{Area, Coord};
use crate::limits::check_limit;
use crate::model::Head;
use crate::store::{Cargo, Run, Snapshot, Store, Transaction};

/// Columns are judged a tile of 16 × 16 at a time.
const TILE_BITS: u32 = 4;

type Column = Vec<(Coord, Head)>;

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
    check_limit!(MAX_SEARCH_RADIUS_CHUNKS, "the margin", plan.margin as usize)?;
    let (snapshot, mut tiles, mut report) = (store.snapshot()?, BTreeSet::new(), Pruned::default());
    if snapshot.is_partial(&plan.scope)? {
        return Err(Error::invalid(format_args!(
            "this store holds only a part of {}, so it cannot tell what a whole column has",
            plan.scope
        )));
    }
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
            if may_go(&snapshot, position)?
                && store
                    .core
                    .run(run, &plan.intent, |tx| delete(tx, plan, position, &column, &mut report))?
            {
                report.columns += 1;
                gone(position);
            }
        }
    }
    Ok(report)
}

fn select(
    snapshot: &Snapshot,
    plan: &PrunePlan,
    tile: [i32; 2],
    report: &mut Pruned,
) -> Result<BTreeMap<[i32; 2], Column>> {
    let (margin, low) = (plan.margin.cast_signed(), tile.map(|axis| axis << TILE_BITS));
    let reach = every_height(
        low.map(|axis| axis.saturating_sub(margin)),
        low.map(|axis| axis.saturating_add((1 << TILE_BITS) - 1 + margin)),
    );
    let (mut columns, mut of_other_origins) = (BTreeMap::<_, Column>::new(), BTreeSet::new());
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
        // A chunk of light alone has no say, unless there is no other.
        let has_authored = column.iter().any(|(_, head)| head.has_content());
        let mut judged = column.iter().filter(|(_, head)| !has_authored || head.has_content());
        let is_spared =
            |at| !plan.area.contains(at) || plan.except.is_some_and(|except| except.contains(at));
        let is_near = |other: &[i32; 2]| {
            (0..2).all(|axis| other[axis].abs_diff(position[axis]) <= plan.margin)
        };
        let reason = if judged.clone().any(|(at, _)| is_spared(*at)) {
            return false;
        } else if judged.clone().any(|(_, head)| !plan.origins.contains(&head.origin)) {
            &mut report.kept_for_origin
        } else if judged
            .any(|(_, head)| plan.updated_before.is_some_and(|time| head.updated_at >= time))
        {
            &mut report.kept_for_age
        } else if of_other_origins.iter().any(is_near) {
            &mut report.kept_for_margin
        } else {
            return true;
        };
        *reason += column.len() as u64;
        false
    });
    Ok(columns)
}

/// Returns whether the column went. It stays if it was written since it was judged.
fn delete(
    tx: &mut Transaction<'_>,
    plan: &PrunePlan,
    position: [i32; 2],
    column: &Column,
    report: &mut Pruned,
) -> Result<bool> {
    let (now, area) = (tx.snapshot(), every_height(position, position));
    let current = now.heads(&plan.scope, area).collect::<Result<Column>>()?;
    let revision = |(at, head): &(Coord, Head)| (*at, head.revision());
    if !current.iter().map(revision).eq(column.iter().map(revision)) {
        report.kept_for_age += column.len() as u64;
        return Ok(false);
    }
    for record in now.records_in_area(&plan.scope, area) {
        let record = record?;
        if !plan.with_records {
            report.kept_for_records += column.len() as u64;
            return Ok(false);
        }
        report.records += u64::from(tx.delete_record(&record.key, record.epoch, Cargo::Delete)?);
    }
    column
        .iter()
        .try_for_each(|(at, head)| delete_chunk(tx, plan, *at, head, report))
        .map(|()| true)
}
