//! Exports in the formats of games.

use std::path::Path;

use chunkvault::importing::Exported;
use chunkvault::{Scope, Snapshot, VoxelBox, anvil, luanti, schematic};
use serde_json::json;

use super::request::{Export, Game};
use crate::commands::converting_threads;
use crate::console::{Answer, Console, Outcome, fail};
use crate::{open, values};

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
            Game::Luanti => {
                done = luanti::export(snapshot, scope, folder, threads, job)?;
                line = format!(
                    "Wrote {} Luanti blocks to {place}, with {} nodes that have metadata or a timer and {} objects.",
                    done.chunks, done.block_entities, done.entities
                );
            }
        }
        let lacks_nothing = done.warnings.is_empty();
        report(console, done, line).map(|_| lacks_nothing.into())
    }

    pub(super) fn write_schematic(
        &self,
        console: &Console,
        snapshot: &Snapshot,
        scope: &Scope,
        path: &Path,
    ) -> Outcome {
        let voxels = self.voxels.or(self.area.map(VoxelBox::from));
        let Some(voxels) = voxels.filter(|_| !self.records) else {
            return fail(
                "a Sponge schematic holds a box: give --voxels or --box, and not --records",
            );
        };
        let voxels = values::with_heights(voxels)?;
        let version =
            if self.schem_version == 2 { schematic::Version::V2 } else { schematic::Version::V3 };
        let done = open::write_file(console, &self.store, path, |out| {
            schematic::export(
                out,
                snapshot,
                scope,
                voxels,
                version,
                self.data_version,
                &console.job,
            )
        })?;
        if done.chunks == 0 {
            console.warn(format_args!("{scope} has no chunk in that box"));
        }
        let ([width, height, length], path) = (voxels.size(), path.display());
        let line = format!(
            "Wrote {width} × {height} × {length} voxels with {} block entities to {path}.",
            done.block_entities
        );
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
