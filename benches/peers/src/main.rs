//! Measures chunkvault beside the stores that a game would pick instead. `docs/performance.md` has
//! the method.

mod engines;
mod figures;
mod game;
mod growth;
mod plan;
mod report;
mod schedule;
#[path = "../../support/terrain.rs"]
mod terrain;
mod workloads;
mod world;

use std::path::Path;

use plan::Plan;
use serde_json::json;
use terrain::Terrain;
use world::World;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Beside the program, since the system's temporary folder may be in memory.
fn scratch() -> Outcome<tempfile::TempDir> {
    Ok(tempfile::tempdir_in(std::env::current_exe()?.parent().ok_or("the program has no folder")?)?)
}

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [flag, scope, chunks, folder] = &arguments[..]
        && flag == growth::CHILD_FLAG
    {
        return growth::child(Path::new(folder), scope.clone().leak(), chunks.parse()?);
    }
    let (plan, terrain) = (Plan::parse(arguments.into_iter())?, Terrain::load()?);
    let (world, mut targets, mut medians) =
        (World::tiled(&terrain, plan.chunks), Vec::new(), json!({}));
    for &(name, scope) in &plan.scopes {
        let results = schedule::measure(&plan, &terrain, &world, scope)?;
        targets.extend(results.targets(name, !scope.is_empty()));
        medians[name] = results.medians();
    }
    let chunks = world.whole().chunks;
    let report = json!({ "terrain": terrain.description(), "chunks": chunks, "rounds": plan.rounds, "targets": targets, "medians": medians });
    if plan.json {
        println!("{report:#}")
    } else {
        report::print(&report)
    }
    Ok(())
}
