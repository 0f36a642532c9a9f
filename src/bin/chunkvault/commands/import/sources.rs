//! Runs the import of each kind of source, and puts its result into words.

use chunkvault::games::Allow;
use chunkvault::importing::{ImportOptions, Imported};
use chunkvault::{Run, Store, anvil, json as chunk_json, luanti, schematic, vox};
use serde_json::{Value, json};

use super::{Import, Source, Summary};
use crate::console::{Console, Failure, Outcome, fail};
use crate::values::{quoted, show_triple};

impl Import {
    pub(super) fn read(
        &self,
        console: &Console,
        store: &Store,
        source: Source,
        run: Run,
    ) -> Outcome<Summary> {
        let (options, job) = (&self.options(), &console.job);
        let verb = if run == Run::Dry { "Would import" } else { "Imported" };
        Ok(match source {
            Source::Anvil => of_anvil(anvil::import(store, &self.source, options, run, job)?, verb),
            Source::Luanti => {
                of_luanti(luanti::import(store, &self.source, options, run, job)?, verb)
            }
            Source::Schematic(name, input) => {
                let done = named(&name, schematic::import(store, input, options, run, job))?;
                of_schematic(done, verb, self.at.unwrap_or_default())
            }
            Source::Vox(name, input) => {
                of_vox(named(&name, vox::import(store, input, options, run, job))?, verb)
            }
            Source::Json(name, input) => {
                let done = named(&name, chunk_json::import(store, input, options, run, job))?;
                self.of_json(done, verb, &name, run)
            }
        })
    }

    fn options(&self) -> ImportOptions {
        let allow = Allow::new().ungenerated(self.ungenerated).drop_state(self.drop_state);
        let mut options = ImportOptions::new().scope(&self.scope).allow(allow);
        if let Some(at) = self.at {
            options = options.at(at);
        }
        if self.no_private_files {
            options = options.without_private_files();
        }
        if self.allow_truncated {
            options = options.allow_truncated();
        }
        options
    }

    fn of_json(
        &self,
        mut done: Imported<chunk_json::ImportDetails>,
        verb: &str,
        name: &str,
        run: Run,
    ) -> Summary {
        if done.chunks + done.records + done.unreadable_count == 0 {
            done.warnings.push("it holds no chunks and no records".into());
        } else if !self.scope.is_empty()
            && !done.scopes.is_empty()
            && !done.scopes.contains(&self.scope)
        {
            done.warnings.push("--scope had no effect: records and the lines of a full export name their own scope".into());
        }
        let details = &done.details;
        let value = json!({
            "unchanged": details.unchanged, "mintedIds": details.minted_ids, "unknownFields": details.unknown_fields,
        });
        let imported = format!("{} chunks and {} records", done.chunks, done.records);
        let mut lines =
            vec![format!("{verb} {imported}; {} of them were there already.", details.unchanged)];
        if details.minted_ids > 0 {
            lines.push(format!("Gave ids to {} elements that had none.", details.minted_ids));
        }

        let refused: Vec<String> = done.unreadable.iter().map(ToString::to_string).collect();
        let mut summary = summarise(done, value, lines);
        // Bad JSON is a mistake to mend, where a damaged world is a fact to live with.
        if let Some(first) = refused.first() {
            let were = if run == Run::Dry { "would be" } else { "were" };
            let is_truncated =
                refused.iter().any(|cause| cause.contains("voxelStatesTruncated set"));
            let hint = if is_truncated { " (--allow-truncated)" } else { "" };
            summary.warnings.retain(|warning| warning != first);
            summary.answer = fail(format_args!(
                "{name}: {first}{hint}. Refused: {}. The other {imported} {were} imported; importing again is harmless",
                refused.len()
            ));
        }
        summary.warnings.iter_mut().for_each(|warning| *warning = format!("{name}: {warning}"));
        summary
    }
}

fn named<T>(name: &str, outcome: chunkvault::Result<T>) -> Outcome<T> {
    outcome.map_err(|error| Failure::from(error).within(name))
}

/// Adds what every import reports to the `value` and the `lines` of one format.
fn summarise<Details>(
    done: Imported<Details>,
    mut value: Value,
    mut lines: Vec<String>,
) -> Summary {
    let unreadable: Vec<String> = done.unreadable.iter().map(ToString::to_string).collect();
    value["scopes"] = json!(done.scopes);
    value["chunks"] = done.chunks.into();
    value["records"] = done.records.into();
    value["notes"] = json!(done.notes);
    value["warnings"] = json!(done.warnings);
    value["unreadableCount"] = done.unreadable_count.into();
    value["unreadable"] = json!(unreadable);
    lines.extend(done.notes);
    if done.unreadable_count > 0 {
        lines.push(format!("Could not be read, and left out: {}.", done.unreadable_count));
    }
    Summary {
        answer: Ok((done.unreadable_count == 0).into()),
        value,
        lines,
        warnings: [done.warnings, unreadable].concat(),
        replaced: done.replaced,
        revisions: done.revisions,
    }
}

fn kept_files(count: u64) -> Option<String> {
    (count > 0)
        .then(|| format!("{count} other files of the world are kept for an export to its game."))
}

fn of_anvil(done: Imported<anvil::ImportDetails>, verb: &str) -> Summary {
    let anvil::ImportDetails {
        columns,
        columns_with_blocks,
        unfinished_columns,
        blocks,
        states,
        block_entities,
        files,
        ..
    } = done.details;
    let value = json!({
        "columns": columns, "columnsWithBlocks": columns_with_blocks, "unfinishedColumns": unfinished_columns,
        "blocks": blocks, "states": states, "blockEntities": block_entities, "files": files,
    });
    let (chunks, records) = (done.chunks, done.records);
    let mut lines = vec![
        format!(
            "{verb} {columns} Minecraft chunks as {chunks} chunks of 16³: {blocks} blocks in {states} states."
        ),
        format!(
            "{block_entities} block entities become voxel state, and {records} entities become records."
        ),
    ];
    if unfinished_columns > 0 {
        lines.push(format!(
            "{unfinished_columns} of the {columns_with_blocks} Minecraft chunks with blocks are unfinished: the game had not generated all of their terrain."
        ));
    }
    if done.scopes.len() > 1 {
        let keys: Vec<String> = done.scopes.iter().map(|key| quoted(key)).collect();
        lines.push(format!("The dimensions are the scopes {}.", keys.join(", ")));
    }
    lines.extend(kept_files(files));
    summarise(done, value, lines)
}

fn of_luanti(done: Imported<luanti::ImportDetails>, verb: &str) -> Summary {
    let luanti::ImportDetails { nodes, names, nodes_with_state, files, .. } = done.details;
    let value = json!({ "nodes": nodes, "names": names, "nodesWithState": nodes_with_state, "files": files });
    let (chunks, records) = (done.chunks, done.records);
    let mut lines = vec![
        format!("{verb} {chunks} Luanti blocks as chunks: {nodes} nodes with {names} names."),
        format!(
            "{nodes_with_state} nodes have metadata or a timer as voxel state, and {records} objects become records."
        ),
    ];
    lines.extend(kept_files(files));
    summarise(done, value, lines)
}

fn of_schematic(done: Imported<schematic::ImportDetails>, verb: &str, at: [i64; 3]) -> Summary {
    let schematic::ImportDetails { size, blocks, block_entities, changed_chunks, .. } =
        done.details;
    let value = json!({
        "size": size, "blocks": blocks, "blockEntities": block_entities, "changedChunks": changed_chunks,
    });
    let ([width, height, length], at) = (size, show_triple(at));
    let line = match done.chunks {
        0 => format!(
            "{verb} nothing: all of the {width} × {height} × {length} voxels at {at} lie in land that is not generated."
        ),
        _ => format!(
            "{verb} {width} × {height} × {length} voxels at {at}, with {blocks} blocks and {block_entities} block entities; {changed_chunks} chunks change."
        ),
    };
    summarise(done, value, vec![line])
}

fn of_vox(done: Imported<vox::ImportDetails>, verb: &str) -> Summary {
    let vox::ImportDetails {
        instances,
        hidden_instances,
        placed_voxels,
        voxels,
        colours,
        changed_chunks,
        ..
    } = done.details;
    let value = json!({
        "instances": instances, "hiddenInstances": hidden_instances, "placedVoxels": placed_voxels,
        "voxels": voxels, "colours": colours, "changedChunks": changed_chunks,
    });
    let lines = vec![
        format!(
            "{verb} {instances} models ({hidden_instances} hidden in the editor) of {placed_voxels} voxels."
        ),
        format!(
            "Without overlaps that is {voxels} voxels in {colours} colours; {changed_chunks} chunks change."
        ),
    ];
    summarise(done, value, lines)
}
