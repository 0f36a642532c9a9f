//! Runs the import of each kind of source, and puts its result into words.

use std::io::Read;

use chunkvault::json::{self as chunk_json, ImportOptions};
use chunkvault::{Intent, Run, Store, anvil, luanti, schematic, vox};
use serde_json::json;

use super::{Import, Source, Summary};
use crate::commands::converting_threads;
use crate::console::{Answer, Console, Failure, Outcome, fail};
use crate::values::{quoted, show_triple};

fn verb(run: Run) -> &'static str {
    if run == Run::Dry { "Would import" } else { "Imported" }
}

fn kept_files(count: u64) -> Option<String> {
    (count > 0).then(|| format!("{count} other files of the world are kept for an export."))
}

fn unreadable_line(count: u64) -> Option<String> {
    (count > 0).then(|| format!("Could not be read, and left out: {count}."))
}

impl Import {
    pub(super) fn read(
        &self,
        console: &Console,
        store: &Store,
        source: Source,
        run: Run,
    ) -> Outcome<Summary> {
        match source {
            Source::Anvil => self.anvil(console, store, run),
            Source::Luanti => self.luanti(console, store, run),
            Source::Schematic(name, bytes) => {
                self.schematic(console, store, &bytes, run).map_err(|failure| failure.within(name))
            }
            Source::Vox(name, bytes) => {
                self.vox(console, store, &bytes, run).map_err(|failure| failure.within(name))
            }
            Source::Json(name, input) => self.json(console, store, &name, input, run),
        }
    }

    fn anvil(&self, console: &Console, store: &Store, run: Run) -> Outcome<Summary> {
        let (source, threads, job) = (&self.source, converting_threads(), &console.job);
        let done = match (self.whole, run) {
            (true, _) => anvil::import_whole(store, source, &self.scope, threads, run, job)?,
            (_, Run::Dry) => anvil::rehearse(store, source, &self.scope, threads, job)?,
            _ => anvil::import(store, source, &self.scope, threads, job)?,
        };
        let mut warnings = done.warnings.clone();
        warnings.extend(done.unreadable.iter().map(ToString::to_string));
        let unreadable = done.unreadable.iter().map(|one| json!({ "file": one.file.to_string_lossy(), "chunk": one.column, "cause": one.cause.to_string() }));
        let value = json!({
            "columns": done.columns, "chunks": done.chunks, "blocks": done.blocks, "states": done.states,
            "blockEntities": done.block_entities, "entities": done.entities, "notes": done.notes,
            "columnsWithBlocks": done.columns_with_blocks, "unfinishedColumns": done.unfinished_columns,
            "warnings": done.warnings, "overriddenBlocks": done.overridden_blocks, "scopes": done.scopes, "files": done.files,
            "unreadableCount": done.unreadable_count, "unreadable": unreadable.collect::<Vec<_>>(),
        });
        let mut lines = vec![
            format!(
                "{} {} Minecraft chunks as {} chunks of 16³: {} blocks in {} states.",
                verb(run),
                done.columns,
                done.chunks,
                done.blocks,
                done.states
            ),
            format!(
                "{} block entities become voxel state, and {} entities become records.",
                done.block_entities, done.entities
            ),
        ];
        lines.extend((done.unfinished_columns > 0).then(|| {
            format!(
                "{} of the {} Minecraft chunks with blocks are unfinished: the game had not generated all of their terrain.",
                done.unfinished_columns, done.columns_with_blocks
            )
        }));
        lines.extend((done.overridden_blocks > 0).then(|| {
            format!(
                "{} blocks are overrides, which take far more room, since a page has only 255 types. With --whole they go into wide pages.",
                done.overridden_blocks
            )
        }));
        if done.scopes.len() > 1 {
            let keys: Vec<String> = done.scopes.iter().map(|key| quoted(key)).collect();
            lines.push(format!("The dimensions are the scopes {}.", keys.join(", ")));
        }
        lines.extend(kept_files(done.files));
        lines.extend(done.notes);
        lines.extend(unreadable_line(done.unreadable_count));
        Ok(Summary {
            answer: Ok((done.unreadable_count == 0).into()),
            value,
            lines,
            warnings,
            replaced: done.replaced,
        })
    }

    fn luanti(&self, console: &Console, store: &Store, run: Run) -> Outcome<Summary> {
        let (threads, job) = (converting_threads(), &console.job);
        let done = luanti::import(store, &self.source, &self.scope, threads, run, job)?;
        let unreadable: Vec<String> = done.unreadable.iter().map(ToString::to_string).collect();
        let value = json!({
            "chunks": done.chunks, "nodes": done.nodes, "names": done.names, "nodesWithState": done.nodes_with_state,
            "objects": done.objects, "files": done.files, "warnings": done.warnings,
            "unreadableCount": done.unreadable_count, "unreadable": unreadable,
        });
        let lines = [
            format!(
                "{} {} Luanti blocks as chunks: {} nodes with {} names.",
                verb(run),
                done.chunks,
                done.nodes,
                done.names
            ),
            format!(
                "{} nodes have metadata or a timer as voxel state, and {} objects become records.",
                done.nodes_with_state, done.objects
            ),
        ];
        let more = [kept_files(done.files), unreadable_line(done.unreadable_count)];
        Ok(Summary {
            answer: Ok((done.unreadable_count == 0).into()),
            value,
            lines: lines.into_iter().chain(more.into_iter().flatten()).collect(),
            warnings: [done.warnings, unreadable].concat(),
            replaced: done.replaced,
        })
    }

    fn schematic(
        &self,
        console: &Console,
        store: &Store,
        bytes: &[u8],
        run: Run,
    ) -> Outcome<Summary> {
        let (intent, at) = (Intent::edit().cause("schematic"), self.at.unwrap_or_default());
        let done = schematic::import(store, bytes, &self.scope, at, &intent, run, &console.job)?;
        let value = json!({
            "size": done.size, "blocks": done.blocks, "blockEntities": done.block_entities, "chunks": done.chunks,
            "revisions": done.revisions, "warnings": done.warnings,
        });
        let [width, height, length] = done.size;
        let line = format!(
            "{} {width} × {height} × {length} voxels at {}, with {} blocks and {} block entities; {} chunks change.",
            verb(run),
            show_triple(at),
            done.blocks,
            done.block_entities,
            done.chunks
        );
        Ok(Summary {
            answer: Ok(Answer::Yes),
            value,
            lines: vec![line],
            warnings: done.warnings,
            replaced: done.replaced,
        })
    }

    fn vox(&self, console: &Console, store: &Store, bytes: &[u8], run: Run) -> Outcome<Summary> {
        let intent = Intent::imported().recorded(true).cause("vox");
        let (offset, job) = (self.at.unwrap_or_default(), &console.job);
        let done = match run {
            Run::Dry => vox::rehearse(store, bytes, &self.scope, offset, job)?,
            _ => vox::import(store, bytes, &self.scope, offset, &intent, job)?,
        };
        let value = json!({
            "instances": done.instances, "hiddenInstances": done.hidden_instances, "placedVoxels": done.placed_voxels,
            "voxels": done.voxels, "colours": done.colours, "chunks": done.chunks, "revisions": done.revisions,
            "notes": done.notes,
        });
        let lines = [
            format!(
                "{} {} models ({} hidden in the editor) of {} voxels.",
                verb(run),
                done.instances,
                done.hidden_instances,
                done.placed_voxels
            ),
            format!(
                "Without overlaps that is {} voxels in {} colours; {} chunks change.",
                done.voxels, done.colours, done.chunks
            ),
        ];
        Ok(Summary {
            answer: Ok(Answer::Yes),
            value,
            lines: lines.into_iter().chain(done.notes).collect(),
            warnings: Vec::new(),
            replaced: done.replaced,
        })
    }

    fn json(
        &self,
        console: &Console,
        store: &Store,
        name: &str,
        input: impl Read,
        run: Run,
    ) -> Outcome<Summary> {
        let mut options = ImportOptions::default();
        (options.scope_key, options.allow_truncated) = (self.scope.clone(), self.allow_truncated);
        let import = if run == Run::Dry { chunk_json::rehearse } else { chunk_json::import };
        let mut warnings = Vec::new();
        let done = import(store, input, &options, &console.job)
            .map_err(|error| Failure::from(error).within(name))?;
        if !done.unknown_fields.is_empty() {
            let fields: Vec<&str> = done.unknown_fields.iter().map(String::as_str).collect();
            warnings.push(format!(
                "{name}: these fields are not known, and are not stored: {}",
                fields.join(", ")
            ));
        }
        if !self.scope.is_empty()
            && run == Run::Apply
            && store.snapshot()?.find_scope(&self.scope)?.is_none()
            && done.chunks + done.records > 0
        {
            warnings.push("--scope had no effect: records and the lines of a full export name their own scope".into());
        }
        let refused: Vec<String> =
            done.refused.iter().map(|error| format!("{name}: {error}")).collect();
        let imported = format!("{} chunks and {} records", done.chunks, done.records);
        let answer = match &refused[..] {
            [] if done.chunks + done.records == 0 => {
                warnings.push(format!("{name} holds no chunks and no records"));
                Ok(Answer::Yes)
            }
            [] => Ok(Answer::Yes),
            [first, others @ ..] => {
                warnings.extend_from_slice(others);
                let were = if run == Run::Dry { "would be" } else { "were" };
                let hint = if refused.iter().any(|cause| cause.contains("voxelStatesTruncated set"))
                {
                    " (--allow-truncated)"
                } else {
                    ""
                };
                fail(format_args!(
                    "{first}{hint}. Refused: {}. The other {imported} {were} imported; importing again is harmless",
                    refused.len()
                ))
            }
        };
        let value = json!({
            "chunks": done.chunks, "records": done.records, "unchanged": done.unchanged, "mintedIds": done.minted_ids,
            "unknownFields": done.unknown_fields, "refused": refused, "notes": done.notes,
        });
        let mut lines = vec![format!(
            "{} {imported}; {} of them were there already.",
            verb(run),
            done.unchanged
        )];
        lines.extend(
            (done.minted_ids > 0)
                .then(|| format!("Gave ids to {} elements that had none.", done.minted_ids)),
        );
        lines.extend(done.notes);
        Ok(Summary { answer, value, lines, warnings, replaced: done.replaced })
    }
}
