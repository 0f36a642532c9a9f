//! The order in which one scope's work is done. Within a round the engines take turns, so that a
//! drift in the machine's speed meets them all.

use fastrand::Rng;

use crate::engines::Kind;
use crate::figures::Work;
use crate::plan::{Plan, Task};
use crate::report::Results;
use crate::terrain::Terrain;
use crate::workloads::Contestant;
use crate::world::World;
use crate::{Outcome, game, growth, scratch};

/// For sizes, wide terrain and games: the terrain about twice over.
const SMALL_WORLD_CHUNKS: usize = 40_000;
/// A peer whose first bulk load takes this many times as long as the best one's is not timed again.
const HOPELESS: f64 = 2.0;

const READS: [Task; 7] =
    [Task::Load, Task::Scan, Task::Area, Task::Cold, Task::Nearest, Task::Open, Task::Resident];
const WRITES: [Task; 4] = [Task::Save, Task::Commit, Task::Busy, Task::Sustained];

pub fn measure(
    plan: &Plan,
    terrain: &Terrain,
    world: &World,
    scope: &'static str,
) -> Outcome<Results> {
    let (mut results, small_chunks) = (Results::default(), plan.chunks.min(SMALL_WORLD_CHUNKS));
    reads_and_writes(plan, world, scope, &mut results)?;

    let small = World::tiled(terrain, small_chunks);
    games(plan, &small, scope, &mut results)?;
    sizes(&plan.engines(Task::Size), &small, scope, &mut results)?;

    if !plan.engines(Task::Wide).is_empty() {
        eprintln!("scope {scope:?}: wide terrain");
        let (plan, wide) = (plan.for_wide_terrain(), World::wide(terrain, small_chunks));
        let (mut of_wide, mut sized) = (Results::default(), plan.engines(Task::Size));
        reads_and_writes(&plan, &wide, scope, &mut of_wide)?;
        sized.retain(|kind| matches!(kind, Kind::Chunkvault | Kind::Sqlite));
        sizes(&sized, &wide, scope, &mut of_wide)?;
        let widen =
            |((work, kind), samples): ((Work, _), _)| Some(((work.widened()?, kind), samples));
        results.samples.extend(of_wide.samples.into_iter().filter_map(widen));
    }
    if !plan.engines(Task::Growth).is_empty() {
        eprintln!("scope {scope:?}: ten times the world");
        let at = |chunks| growth::measure(scratch()?.path(), scope, chunks);
        results.growth = Some([at(plan.chunks)?, at(10 * plan.chunks)?]);
    }
    Ok(results)
}

/// All reads come before all writes, so that every engine reads files as a bulk load left them.
fn reads_and_writes(
    plan: &Plan,
    world: &World,
    scope: &'static str,
    results: &mut Results,
) -> Outcome {
    let does = |kind, task| plan.engines(task).contains(&kind);
    let mut contestants = Vec::new();
    for kind in Kind::ALL {
        if READS.iter().chain(&WRITES).any(|&task| does(kind, task)) {
            let folder = scratch()?;
            contestants.push((Contestant::new(kind, scope, folder.path(), world), folder));
        }
    }
    for (tasks, phase) in [(&READS[..], "reads"), (&WRITES, "writes")] {
        for round in 0..plan.rounds {
            for (contestant, _) in &mut contestants {
                let kind = contestant.kind;
                eprintln!("scope {scope:?}, {phase}, round {}: {}", round + 1, kind.name());
                if !contestant.is_loaded() && !does(kind, Task::Load) {
                    contestant.load()?;
                }
                for &task in tasks.iter().filter(|&&task| does(kind, task)) {
                    let is_hopeless = Kind::PEERS.contains(&kind)
                        && results.of(Work::Load, kind)
                            > HOPELESS * results.best(Work::Load, Kind::PEERS);
                    if task != Task::Load || !is_hopeless {
                        contestant.rng = Rng::with_seed(round << 8 | task as u64);
                        results.note(kind, contestant.run(task, plan)?);
                    }
                }
            }
        }
    }
    let has_written = |kind| WRITES.iter().any(|&task| does(kind, task));
    contestants
        .iter()
        .filter(|(contestant, _)| has_written(contestant.kind))
        .try_for_each(|(contestant, _)| contestant.check_whole().map(drop))
}

fn games(plan: &Plan, world: &World, scope: &'static str, results: &mut Results) -> Outcome {
    for round in 0..plan.rounds {
        for kind in plan.engines(Task::Edits) {
            results.note(kind, game::edits(kind, world, scope, round)?);
        }
        for kind in plan.engines(Task::Autosave) {
            results.note(kind, game::autosaves(kind, world, scope, round)?);
        }
    }
    // These run in real time, and so only once.
    for kind in plan.engines(Task::Stall) {
        eprintln!("scope {scope:?}: a stalled sync");
        results.note(kind, game::stall::slowest_ticks(world, scope)?);
    }
    for kind in plan.engines(Task::Wear) {
        eprintln!("scope {scope:?}, bytes written: {}", kind.name());
        results.note(kind, game::wear(kind, world, scope, plan.game_seconds)?);
    }
    Ok(())
}

fn sizes(kinds: &[Kind], world: &World, scope: &'static str, results: &mut Results) -> Outcome {
    for &kind in kinds {
        results.note(kind, Contestant::new(kind, scope, scratch()?.path(), world).sizes()?);
    }
    Ok(())
}
