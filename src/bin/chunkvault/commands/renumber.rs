//! The `renumber` command.

use std::path::PathBuf;

use chunkvault::Run;
use chunkvault::json::read_renumbering;
use chunkvault::maintenance::{RenumberedType, Renumbering, renumber};
use clap::Args;
use serde_json::json;

use super::dry_run_notice;
use super::import::input;
use crate::console::{Answer, Console, Failure, Outcome};
use crate::open;

#[derive(Args)]
pub struct Renumber {
    /// The store's file; there must be room for a copy beside it
    store: PathBuf,
    /// JSON such as {"300": 400, "oldname": 401}, or a file that holds it
    table: PathBuf,
    /// Only this scope, with its hosted grids and instances [default: every scope]
    #[arg(long, value_name = "KEY")]
    scope: Option<String>,
    /// Refuse unless the store is of this version of the game, so that no table is applied twice
    #[arg(long, value_name = "N")]
    from_version: Option<u32>,
    /// The version of the game that the store has afterwards
    #[arg(long, value_name = "N")]
    to_version: Option<u32>,
    /// Do it; only a backup can take it back
    #[arg(long)]
    apply: bool,
}

impl Renumber {
    fn read_table(&self) -> Outcome<Renumbering> {
        let (name, read) =
            match self.table.to_str().filter(|text| text.trim_start().starts_with('{')) {
                Some(text) => ("the table".into(), read_renumbering(text.as_bytes())),
                None => input(&self.table).map(|(name, input)| (name, read_renumbering(input)))?,
            };
        read.map_err(|error| Failure::from(error).within(name))
    }

    pub fn run(self, console: &Console) -> Outcome {
        let table = self.scope.iter().fold(self.read_table()?, |table, key| table.scope(key));
        let table = self.to_version.into_iter().fold(table, Renumbering::to_version);
        let options = self
            .from_version
            .into_iter()
            .fold(open::options(console), chunkvault::Options::game_version);
        let run = if self.apply { Run::Apply } else { Run::Dry };
        let done =
            renumber(&self.store, &table, &options, run, &console.job).map_err(open::advise)?;
        let type_value = |kind: &RenumberedType| json!({ "from": kind.from, "to": kind.to, "name": kind.name, "voxels": kind.voxels });
        let value = json!({
            "applied": self.apply, "gameVersion": done.game_version,
            "types": done.types.iter().map(type_value).collect::<Vec<_>>(),
        });
        let line = |kind: &RenumberedType| {
            let name = kind.name.as_deref().unwrap_or_default();
            format!("{:>5} to {:>5} {:>14} voxels  {name}", kind.from, kind.to, kind.voxels)
        };
        let verb = if self.apply { "Renumbered" } else { "Would renumber" };
        let total = format!(
            "{verb} {} types, for version {} of the game.",
            done.types.len(),
            done.game_version
        );
        let lines = done.types.iter().map(line).chain([total]);
        console.report(Answer::Yes, value, lines.chain(dry_run_notice(self.apply)))
    }
}
