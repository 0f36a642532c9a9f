//! Exports in the formats of games.

use std::path::Path;

use chunkvault::{Exported, Scope, Snapshot, anvil};
use serde_json::json;

use super::Export;
use crate::commands::converting_threads;
use crate::console::{Answer, Console, Outcome, fail};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Game {
    /// Minecraft Java Edition
    #[value(alias = "minecraft")]
    Anvil,
}

impl Export {
    pub(super) fn write_world(
        &self,
        console: &Console,
        snapshot: &Snapshot,
        scope: &Scope,
        game: Game,
        folder: &Path,
    ) -> Outcome {
        if folder == "-" {
            return fail("a world is a folder; give its name with --output");
        }
        let (threads, job, place) = (converting_threads(), &console.job, folder.display());
        let (done, line);
        match game {
            Game::Anvil => {
                done = anvil::export(snapshot, scope, folder, self.data_version, threads, job)?;
                line = format!(
                    "Wrote {} Minecraft chunks to {place}, {} of them new or edited, with {} block entities and {} entities.",
                    done.columns, done.edited_columns, done.block_entities, done.entities
                );
            }
        }
        report(console, done, line)
    }
}

fn report(console: &Console, done: Exported, line: String) -> Outcome {
    done.warnings.iter().for_each(|warning| console.warn(warning));
    let value = json!({
        "scopes": done.scopes, "columns": done.columns, "editedColumns": done.edited_columns, "chunks": done.chunks,
        "blockEntities": done.block_entities, "entities": done.entities, "files": done.files,
        "notes": done.notes, "warnings": done.warnings,
    });
    console.report(Answer::Yes, value, [line].into_iter().chain(done.notes))
}
