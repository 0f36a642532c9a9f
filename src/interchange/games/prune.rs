//! Pruning only what the game can generate again without harm to the rest.

use super::titles;
use crate::chunks::Origin;
use crate::error::Result;
use crate::maintenance::prune_groups::prune_groups;
use crate::maintenance::{self, PrunePlan, Pruned};
use crate::{Area, Job, Run, Snapshot, Store};

/// As [`maintenance::prune`], but what the game generates at once goes whole or not at all: a column
/// that came from Minecraft, which would keep its hole for good, or a map chunk of Luanti's, which the
/// engine would generate anew over what was kept.
///
/// ```
/// use chunkvault::chunks::Origin;
/// use chunkvault::maintenance::PrunePlan;
/// use chunkvault::{Area, Job, Run, Store, games};
///
/// # let store = Store::in_memory()?;
/// # let world = store.scope("")?;
/// let mut plan = PrunePlan::new(&world);
/// plan.except = Some(Area::around([0, 0, 0], 100));
/// plan.origins = vec![Origin::Imported];
/// println!("{} chunks would go", games::prune(&store, &plan, Run::Dry, &Job::new())?.chunks);
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// As [`maintenance::prune_columns`].
pub fn prune(store: &Store, plan: &PrunePlan, run: Run, job: &Job) -> Result<Pruned> {
    let game = titles::of(&store.snapshot()?, &plan.scope)?;
    if game.has_columns() && plan.origins.contains(&Origin::Imported) {
        return maintenance::prune_columns(store, plan, |_, _| Ok(true), |_| {}, run, job);
    }
    if game.generated_with([0; 3]).is_none() {
        return maintenance::prune(store, plan, run, job);
    }
    let group_of = |at| game.generated_with(at).unwrap_or(Area::new(at, at));
    prune_groups(store, plan, group_of, |_, _| Ok(true), |_| {}, run, job)
}

/// As [`maintenance::prune_columns`]. In a world of Luanti's, a column goes only with all the others
/// of its map chunks.
///
/// # Errors
/// As that call.
pub fn prune_columns(
    store: &Store,
    plan: &PrunePlan,
    may_go: impl FnMut(&Snapshot, [i32; 2]) -> Result<bool>,
    mut gone: impl FnMut([i32; 2]),
    run: Run,
    job: &Job,
) -> Result<Pruned> {
    let game = titles::of(&store.snapshot()?, &plan.scope)?;
    if game.generated_with([0; 3]).is_none() {
        return maintenance::prune_columns(store, plan, may_go, gone, run, job);
    }
    let group_of = |[x, _, z]: [i32; 3]| {
        let at = [x, 0, z];
        let area = game.generated_with(at).unwrap_or(Area::new(at, at));
        let ([west, _, south], [east, _, north]) = (area.min(), area.max());
        Area::new([west, i32::MIN, south], [east, i32::MAX, north])
    };
    let mut columns = 0;
    let count = |column| {
        columns += 1;
        gone(column);
    };
    let done = prune_groups(store, plan, group_of, may_go, count, run, job)?;
    Ok(Pruned { columns, ..done })
}
