//! Deleting chunks that the game can make again.

use std::fmt::Debug;

use foldhash::HashMap;

use crate::access::{Run, Snapshot, Transaction};
use crate::error::Result;
use crate::job::Job;
use crate::keys::{Area, Coord, distance};
use crate::limits::check_limit;
use crate::model::{Head, Intent, Origin};
use crate::records::writes::Cargo;
use crate::runtime::Scope;
use crate::store::Store;

/// Chunks are judged a block of 8³ at a time, which lie together in storage order.
const BLOCK_BITS: u32 = 3;

/// Which chunks to prune. Each condition narrows it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PrunePlan {
    /// The scope or hosted grid.
    pub scope: Scope,
    /// Only in this box. Everywhere by default.
    pub area: Area,
    /// Not in this box, such as the world's border or its spawn.
    pub except: Option<Area>,
    /// Only those last written before this time, in UTC milliseconds. An import counts as a write.
    pub updated_before: Option<i64>,
    /// Only those of these origins. By default, generated ones alone.
    pub origins: Vec<Origin>,
    /// Not within this many chunks of a chunk of another origin, or of one that a partial scope
    /// lacks. 1 by default.
    pub margin: u32,
    /// Whether a chunk that holds records goes too, with them and their cargo. By default it stays.
    pub with_records: bool,
    /// Not recorded by default, so that the space is really freed.
    pub intent: Intent,
}

impl PrunePlan {
    /// A plan with the defaults.
    pub fn new(scope: &Scope) -> Self {
        Self {
            scope: scope.clone(),
            area: Area::ALL,
            except: None,
            updated_before: None,
            origins: vec![Origin::Generated],
            margin: 1,
            with_records: false,
            intent: Intent::imported().cause("prune"),
        }
    }

    pub(super) fn selects_place(&self, at: Coord) -> bool {
        self.area.contains(at) && self.except.is_none_or(|except| !except.contains(at))
    }
}

/// What a prune did, or in a dry run would do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pruned {
    /// Chunks that were deleted.
    pub chunks: u64,
    /// After [`prune_columns`](super::prune_columns()), the columns that they made up.
    pub columns: u64,
    /// Records that were deleted with them, not counting cargo.
    pub records: u64,
    /// Deleted chunks that had state, of their own or in a voxel.
    pub chunks_with_state: u64,
    /// The voxels with state in them, such as chests.
    pub voxels_with_state: u64,
    /// Columns that lost some of their chunks and kept others.
    pub columns_cut: u64,
    /// Chunks in the box that stayed for their origin.
    pub kept_for_origin: u64,
    /// Those that stayed for being written too recently.
    pub kept_for_age: u64,
    /// Those that stayed for being within the margin.
    pub kept_for_margin: u64,
    /// Those that stayed for holding a record.
    pub kept_for_records: u64,
    /// In a world of Luanti's, those that stayed because the box takes only a part of their map chunk.
    pub kept_for_map_chunk: u64,
}

/// Deletes the chunks that a plan selects, in steps that let other transactions through. A chunk
/// that is written meanwhile stays. For a world of Minecraft's or Luanti's, call `games::prune` instead.
///
/// ```
/// use chunkvault::maintenance::{PrunePlan, prune};
/// use chunkvault::{Area, Intent, Job, Run, Store};
///
/// let store = Store::in_memory()?;
/// let world = store.scope("")?;
/// store.write_as(&Intent::generated(), |tx| tx.put_page(&world, [900, 3, 0], &[1; 4096]))?;
/// let mut plan = PrunePlan::new(&world);
/// plan.except = Some(Area::around([0, 0, 0], 500));
/// assert_eq!(prune(&store, &plan, Run::Apply, &Job::new())?.chunks, 1);
/// # Ok::<(), chunkvault::Error>(())
/// ```
///
/// # Errors
/// `OverLimit` for a margin past [`MAX_SEARCH_RADIUS_CHUNKS`](crate::limits::MAX_SEARCH_RADIUS_CHUNKS).
/// `Cancelled`, and those of [`Store::write`].
pub fn prune(store: &Store, plan: &PrunePlan, run: Run, job: &Job) -> Result<Pruned> {
    check_limit!(MAX_SEARCH_RADIUS_CHUNKS, "the margin", plan.margin as usize)?;
    let snapshot = store.snapshot()?;
    let (total, mut seen, mut report) =
        (snapshot.scope_info(&plan.scope)?.chunks, 0, Pruned::default());
    let block_of = |at: Coord| at.map(|axis| axis >> BLOCK_BITS << BLOCK_BITS);
    let mut deleted = Columns::default();
    let mut heads = snapshot.heads(&plan.scope, plan.area).peekable();
    while let Some(first) = heads.next().transpose()? {
        job.step("pruning", seen, total)?;
        let corner = block_of(first.0);
        let mut block = vec![first];
        while let Some(Ok(next)) =
            heads.next_if(|next| next.as_ref().is_ok_and(|(at, _)| block_of(*at) == corner))
        {
            block.push(next);
        }
        seen += block.len() as u64;
        let doomed = select(&snapshot, plan, corner, block, &mut report)?;
        if !doomed.is_empty() {
            store.core.run(run, &plan.intent, |tx| {
                delete(tx, plan, &doomed, &mut deleted, &mut report)
            })?;
        }
    }
    report.columns_cut = count_cut(&snapshot, plan, deleted, job)?;
    Ok(report)
}

/// How many chunks were deleted at each x and z.
pub(super) type Columns = HashMap<[i32; 2], u32>;

pub(super) fn count_cut(
    before: &Snapshot,
    plan: &PrunePlan,
    mut deleted: Columns,
    job: &Job,
) -> Result<u64> {
    let ([west, _, north], [east, _, south]) = (plan.area.min(), plan.area.max());
    let every_height = Area::new([west, i32::MIN, north], [east, i32::MAX, south]);
    let mut cut = 0;
    for (seen, found) in (0..).zip(before.heads(&plan.scope, every_height)) {
        if deleted.is_empty() {
            break;
        }
        if seen % super::ROWS_PER_STEP == 0 {
            job.step("counting columns", seen, 0)?;
        }
        let ([x, _, z], _) = found?;
        match deleted.get_mut(&[x, z]) {
            Some(0) => cut += u64::from(deleted.remove(&[x, z]).is_some()),
            Some(unmatched) => *unmatched -= 1,
            None => {}
        }
    }
    Ok(cut)
}

fn select(
    snapshot: &Snapshot,
    plan: &PrunePlan,
    corner: Coord,
    mut block: Vec<(Coord, Head)>,
    report: &mut Pruned,
) -> Result<Vec<(Coord, Head)>> {
    block.retain(|(at, _)| plan.selects_place(*at));
    let keep =
        |block: &mut Vec<(Coord, Head)>, count: &mut u64, stays: &dyn Fn(Coord, &Head) -> bool| {
            *count += block.extract_if(.., |(at, head)| stays(*at, head)).count() as u64;
        };
    keep(&mut block, &mut report.kept_for_origin, &|_, head| !plan.origins.contains(&head.origin));
    keep(&mut block, &mut report.kept_for_age, &|_, head| {
        plan.updated_before.is_some_and(|time| head.updated_at >= time)
    });
    if plan.margin > 0 && !block.is_empty() {
        let far_corner = corner.map(|axis| axis | ((1 << BLOCK_BITS) - 1));
        let reach = Area::new(
            Area::around(corner, plan.margin).min(),
            Area::around(far_corner, plan.margin).max(),
        );
        for other in snapshot.heads(&plan.scope, reach) {
            let (other, head) = other?;
            if !plan.origins.contains(&head.origin) && head.has_content() {
                keep(&mut block, &mut report.kept_for_margin, &|at, _| {
                    distance(at, other) <= plan.margin
                });
            }
        }
    }
    if plan.margin > 0 && snapshot.is_partial(&plan.scope)? {
        // A neighbour that the store lacks may be an edited one.
        let mut clear = Vec::new();
        for (at, head) in block {
            match snapshot.knows_all(&plan.scope, Area::around(at, plan.margin))? {
                true => clear.push((at, head)),
                false => report.kept_for_margin += 1,
            }
        }
        return Ok(clear);
    }
    Ok(block)
}

fn delete(
    tx: &mut Transaction<'_>,
    plan: &PrunePlan,
    doomed: &[(Coord, Head)],
    deleted: &mut Columns,
    report: &mut Pruned,
) -> Result<()> {
    let now = tx.snapshot();
    let has_records = now.scope_info(plan.scope.root())?.records > 0;
    for &(at, head) in doomed {
        if now.head(&plan.scope, at)?.is_none_or(|current| current.revision != head.revision) {
            report.kept_for_age += 1;
            continue;
        }
        let mut records = has_records
            .then(|| now.records_in_area(&plan.scope, Area::new(at, at)))
            .into_iter()
            .flatten();
        if !plan.with_records && records.next().transpose()?.is_some() {
            report.kept_for_records += 1;
            continue;
        }
        for record in records {
            let record = record?;
            report.records +=
                u64::from(tx.delete_record(&record.key, record.epoch, Cargo::Delete)?);
        }
        *deleted.entry([at[0], at[2]]).or_default() += 1;
        delete_chunk(tx, plan, at, &head, report)?;
    }
    Ok(())
}

/// Counts what goes with it.
pub(super) fn delete_chunk(
    tx: &mut Transaction<'_>,
    plan: &PrunePlan,
    at: Coord,
    head: &Head,
    report: &mut Pruned,
) -> Result<()> {
    let mut states = 0;
    if head.override_count() > 0
        && let Some(chunk) = tx.chunk(&plan.scope, at)?
    {
        states = chunk.overrides().filter(|(_, entry)| entry.voxel.state().is_some()).count();
    }
    report.voxels_with_state += states as u64;
    report.chunks_with_state += u64::from(states > 0 || head.has_state());
    report.chunks += u64::from(tx.delete_chunk(&plan.scope, at)?);
    Ok(())
}
