//! What a run measures, as its arguments say.

use crate::Outcome;
use crate::engines::Kind;

const USAGE: &str = "options: --quick, --json, --rounds N, --work NAME[,NAME], --only ENGINE[,ENGINE], --scope public|hashed, --no-edits, --no-growth";
pub const SCOPES: [(&str, &str); 2] = [("public", ""), ("hashed", "world/alpha")];

/// What `--work` chooses among. Each gives one row or a few.
#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Load,
    Scan,
    Area,
    Cold,
    Nearest,
    Open,
    Resident,
    Save,
    Commit,
    Busy,
    Sustained,
    Edits,
    Autosave,
    Stall,
    Wear,
    Size,
    Wide,
    Growth,
}

impl Task {
    const ALL: [(&str, Self); 18] = [
        ("load", Self::Load),
        ("scan", Self::Scan),
        ("area", Self::Area),
        ("cold", Self::Cold),
        ("nearest", Self::Nearest),
        ("open", Self::Open),
        ("resident", Self::Resident),
        ("save", Self::Save),
        ("commit", Self::Commit),
        ("busy", Self::Busy),
        ("sustained", Self::Sustained),
        ("edits", Self::Edits),
        ("autosave", Self::Autosave),
        ("stall", Self::Stall),
        ("wear", Self::Wear),
        ("size", Self::Size),
        ("wide", Self::Wide),
        ("growth", Self::Growth),
    ];

    pub fn is_for(self, kind: Kind) -> bool {
        use Kind::{Chunkvault, LmdbCached, LmdbLz4, LogOff, RocksDb, Sqlite};
        match self {
            Self::Nearest | Self::Stall | Self::Growth => kind == Chunkvault,
            Self::Resident => matches!(kind, Chunkvault | LmdbCached),
            Self::Edits | Self::Autosave => matches!(kind, Chunkvault | Sqlite),
            Self::Wear => matches!(kind, Chunkvault | Sqlite | LogOff),
            Self::Busy => matches!(kind, Chunkvault | Sqlite | LmdbLz4 | RocksDb),
            Self::Sustained => kind == Chunkvault || Kind::PEERS.contains(&kind),
            Self::Save | Self::Commit => kind != LogOff,
            Self::Wide => kind == Chunkvault || Kind::COMPRESSING.contains(&kind),
            // Here the cached peer would only repeat LMDB's figures.
            Self::Load | Self::Scan | Self::Area | Self::Cold | Self::Open | Self::Size => {
                !matches!(kind, LogOff | LmdbCached)
            }
        }
    }
}

#[derive(Clone)]
pub struct Plan {
    pub chunks: usize,
    pub rounds: u64,
    pub sustained_saves: usize,
    pub game_seconds: usize,
    pub json: bool,
    pub scopes: Vec<(&'static str, &'static str)>,
    engines: Vec<Kind>,
    tasks: Vec<Task>,
}

/// Those of `known` that a list with commas names.
fn choose<T: Copy>(known: &[(&str, T)], list: &str) -> Outcome<Vec<T>> {
    let names = || known.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    let find = |wanted| match known.iter().find(|(name, _)| *name == wanted) {
        Some(&(_, choice)) => Ok(choice),
        None => Err(format!("{wanted} is not one of {}", names()).into()),
    };
    list.split(',').map(find).collect()
}

impl Plan {
    pub fn parse(mut arguments: impl Iterator<Item = String>) -> Outcome<Self> {
        let mut plan = Self {
            chunks: 300_000,
            rounds: 3,
            sustained_saves: 100,
            game_seconds: 8,
            json: false,
            scopes: SCOPES.into(),
            engines: Kind::ALL.into(),
            tasks: Task::ALL.map(|(_, task)| task).into(),
        };
        let (mut rounds, mut skipped) = (None, Vec::new());
        while let Some(argument) = arguments.next() {
            let mut value = || arguments.next().ok_or(USAGE);
            match &*argument {
                "--quick" => {
                    plan = Self {
                        chunks: 30_000,
                        rounds: 1,
                        sustained_saves: 50,
                        game_seconds: 4,
                        ..plan
                    }
                }
                "--json" => plan.json = true,
                "--rounds" => rounds = Some(value()?.parse::<std::num::NonZero<u64>>()?.get()),
                "--no-edits" => skipped.extend([Task::Edits, Task::Stall]),
                "--no-growth" => skipped.push(Task::Growth),
                "--work" => plan.tasks = choose(&Task::ALL, &value()?)?,
                "--scope" => {
                    plan.scopes = choose(&SCOPES.map(|scope| (scope.0, scope)), &value()?)?
                }
                "--only" => {
                    plan.engines = choose(&Kind::ALL.map(|kind| (kind.name(), kind)), &value()?)?
                }
                _ => return Err(USAGE.into()),
            }
        }
        plan.tasks.retain(|task| !skipped.contains(task));
        Ok(Self { rounds: rounds.unwrap_or(plan.rounds), ..plan })
    }

    /// The engines that are to do a task: none, if it was not chosen.
    pub fn engines(&self, task: Task) -> Vec<Kind> {
        let takes_part = |kind: &Kind| self.tasks.contains(&task) && task.is_for(*kind);
        self.engines.iter().copied().filter(takes_part).collect()
    }

    /// The part of the work that is done again on wide terrain.
    pub fn for_wide_terrain(&self) -> Self {
        let tasks = vec![Task::Load, Task::Scan, Task::Area, Task::Save, Task::Size];
        Self { engines: self.engines(Task::Wide), tasks, ..self.clone() }
    }
}
