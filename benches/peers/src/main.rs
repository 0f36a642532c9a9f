//! Measures chunkvault beside the stores that a game would pick instead. `docs/performance.md` has
//! the method.

mod edits;
mod engines;
mod figures;
mod growth;
mod report;
#[path = "../../support/terrain.rs"]
mod terrain;
mod workloads;
mod world;

use std::path::Path;

use engines::Kind;
use figures::Work;
use report::Results;
use serde_json::json;
use terrain::Terrain;
use workloads::Round;
use world::World;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

const USAGE: &str = "options: --quick, --json, --rounds N, --only ENGINE, --scope public|hashed, --no-edits, --no-growth";
/// Sizes are taken from the terrain about twice over, since more copies would change nothing.
const SIZED_CHUNKS: usize = 40_000;
const SCOPES: [(&str, &str); 2] = [("public", ""), ("hashed", "world/alpha")];

struct Plan {
    chunks: usize,
    rounds: u64,
    json: bool,
    engines: Vec<Kind>,
    scope: Option<String>,
    edits: bool,
    growth: bool,
}

impl Plan {
    fn parse(mut arguments: impl Iterator<Item = String>) -> Outcome<Self> {
        let mut plan = Self {
            chunks: 300_000,
            rounds: 3,
            json: false,
            engines: Kind::ALL.into(),
            scope: None,
            edits: true,
            growth: true,
        };
        while let Some(argument) = arguments.next() {
            match &*argument {
                "--quick" => (plan.chunks, plan.rounds) = (30_000, 1),
                "--json" => plan.json = true,
                "--rounds" => plan.rounds = arguments.next().ok_or(USAGE)?.parse()?,
                "--no-edits" => plan.edits = false,
                "--no-growth" => plan.growth = false,
                "--scope" => plan.scope = arguments.next(),
                "--only" => {
                    let names = arguments.next().ok_or(USAGE)?;
                    plan.engines.retain(|kind| names.split(',').any(|name| name == kind.name()));
                }
                _ => return Err(USAGE.into()),
            }
        }
        Ok(plan)
    }

    fn measure(
        &self,
        terrain: &Terrain,
        world: &mut World,
        scope: &'static str,
    ) -> Outcome<Results> {
        let mut results = Results::default();
        let mut note =
            |kind, work, value| results.samples.entry((work, kind)).or_default().push(value);
        for round in 0..self.rounds {
            let rng = fastrand::Rng::with_seed(round);
            for &kind in &self.engines {
                eprintln!("scope {scope:?}, round {}: {}", round + 1, kind.name());
                let (folder, note) = (scratch()?, &mut |work, value| note(kind, work, value));
                Round { kind, scope, folder: folder.path(), world, rng: rng.clone(), note }
                    .run()?;
            }
            if self.edits {
                let (game, folder) = (edits::Game::new(world, scope, rng), scratch()?);
                note(Kind::Chunkvault, Work::Edits, game.on_chunkvault(folder.path())?);
                note(Kind::Sqlite, Work::Edits, game.on_sqlite(folder.path())?);
                note(Kind::Chunkvault, Work::UsualTick, game.slowest_tick(folder.path(), false)?);
                note(Kind::Chunkvault, Work::StalledTick, game.slowest_tick(folder.path(), true)?);
            }
        }
        for &kind in &self.engines {
            let (folder, note) = (scratch()?, &mut |work, value| note(kind, work, value));
            let (world, rng) =
                (&mut World::tiled(terrain, SIZED_CHUNKS), fastrand::Rng::with_seed(0));
            Round { kind, scope, folder: folder.path(), world, rng, note }.sizes()?;
        }
        if self.growth {
            eprintln!("scope {scope:?}: ten times the world");
            let at = |chunks| growth::measure(scratch()?.path(), scope, chunks);
            results.growth = Some([at(self.chunks)?, at(10 * self.chunks)?]);
        }
        Ok(results)
    }
}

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
    let (mut world, mut targets, mut medians) =
        (World::tiled(&terrain, plan.chunks), Vec::new(), json!({}));
    for (name, scope) in SCOPES
        .into_iter()
        .filter(|(name, _)| plan.scope.as_ref().is_none_or(|wanted| wanted == name))
    {
        let results = plan.measure(&terrain, &mut world, scope)?;
        targets.extend(results.targets(name));
        medians[name] = results.medians();
    }
    let chunks = world.expected(world.in_order(), -128..=127).chunks;
    let report = json!({ "terrain": terrain.description(), "chunks": chunks, "rounds": plan.rounds, "targets": targets, "medians": medians });
    if plan.json {
        println!("{report:#}")
    } else {
        report::print(&report)
    }
    Ok(())
}
