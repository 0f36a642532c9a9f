//! Deleting whole boxes of chunks that a game generates at once, or nothing of them.

use std::collections::{BTreeMap, BTreeSet};

use super::ROWS_PER_STEP;
use super::prune::{Columns, PrunePlan, Pruned, count_cut};
use super::prune_columns::{Members, Verdict, admit, delete, judge};
use crate::access::{Run, Snapshot};
use crate::error::Result;
use crate::job::Job;
use crate::keys::{Area, Coord, distance};
use crate::store::Store;

/// As [`prune_columns`](super::prune_columns()), for the boxes that `group_of` divides the scope into.
/// `may_go` is asked about each column of a group, and `gone` is told of each.
pub(crate) fn prune_groups(
    store: &Store,
    plan: &PrunePlan,
    group_of: impl Fn(Coord) -> Area,
    mut may_go: impl FnMut(&Snapshot, [i32; 2]) -> Result<bool>,
    mut gone: impl FnMut([i32; 2]),
    run: Run,
    job: &Job,
) -> Result<Pruned> {
    let snapshot = store.snapshot()?;
    admit(&snapshot, plan)?;
    let mut groups = BTreeMap::new();
    for (seen, found) in (0..).zip(snapshot.heads(&plan.scope, plan.area)) {
        if seen % ROWS_PER_STEP == 0 {
            job.step("listing chunks", seen, 0)?;
        }
        let (at, _) = found?;
        if plan.selects_place(at) {
            let group = group_of(at);
            groups.insert(group.min(), group);
        }
    }
    let mut report = Pruned::default();
    let mut deleted = Columns::default();
    for (done, &group) in (0..).zip(groups.values()) {
        job.step("pruning", done, groups.len() as u64)?;
        let Some(members) = select(&snapshot, plan, group, &mut report)? else { continue };
        let columns = BTreeSet::from_iter(members.iter().map(|&([x, _, z], _)| [x, z]));
        let mut may_all_go = true;
        for &column in &columns {
            may_all_go &= may_go(&snapshot, column)?;
        }
        if may_all_go
            && store
                .core
                .run(run, &plan.intent, |tx| delete(tx, plan, group, &members, &mut report))?
        {
            members.iter().for_each(|&([x, _, z], _)| *deleted.entry([x, z]).or_default() += 1);
            columns.into_iter().for_each(&mut gone);
        }
    }
    report.columns_cut = count_cut(&snapshot, plan, deleted, job)?;
    Ok(report)
}

/// The chunks of a group, if the plan selects them all.
fn select(
    snapshot: &Snapshot,
    plan: &PrunePlan,
    group: Area,
    report: &mut Pruned,
) -> Result<Option<Members>> {
    let reach = Area::new(
        Area::around(group.min(), plan.margin).min(),
        Area::around(group.max(), plan.margin).max(),
    );
    let mut members = Members::new();
    let mut of_other_origins = Vec::new();
    for found in snapshot.heads(&plan.scope, reach) {
        let (at, head) = found?;
        if head.has_content() && !plan.origins.contains(&head.origin) {
            of_other_origins.push(at);
        }
        members.extend(group.contains(at).then_some((at, head)));
    }
    let is_near =
        |other: &Coord| members.iter().any(|(at, _)| distance(*at, *other) <= plan.margin);
    match judge(plan, &members, || of_other_origins.iter().any(is_near), report) {
        Verdict::Goes => return Ok(Some(members)),
        Verdict::Spared => {
            let selected = members.iter().filter(|(at, _)| plan.selects_place(*at));
            report.kept_for_map_chunk += selected.count() as u64;
        }
        Verdict::Kept => {}
    }
    Ok(None)
}
