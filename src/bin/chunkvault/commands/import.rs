use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use chunkvault::json::ImportOptions;
use chunkvault::{Intent, Store, anvil, limits, vox};
use serde_json::{Value, json};

use super::undo_notice;
use crate::console::{Answer, Console, Failure, Outcome, fail};
use crate::open;
use crate::values::triple;

/// Leaves a core for the thread that saves.
const MAX_PARSER_THREADS: usize = 8;

#[derive(clap::Args)]
pub struct Import {
    /// The store's file, made if need be
    store: PathBuf,
    /// A JSON file, - for standard input, a Minecraft world's folder or .mca file, or a .vox file
    source: PathBuf,
    /// The scope for chunks, made if need be; records name their own [default: the public scope]
    #[arg(long, value_name = "KEY", default_value = "", hide_default_value = true)]
    scope: String,
    /// Shift a .vox file by this many voxels
    #[arg(long, value_name = "X,Y,Z", value_parser = triple::<i64>, allow_hyphen_values = true)]
    at: Option<[i64; 3]>,
    /// Take JSON chunks that say they lack some of their overrides
    #[arg(long)]
    allow_truncated: bool,
}

enum Source {
    Anvil,
    Vox(Vec<u8>),
    Json(Box<dyn Read>),
}

/// What to print once all of it is saved.
struct Summary {
    answer: Outcome,
    value: Value,
    lines: Vec<String>,
}

/// A file, or standard input for `-`, with its name for messages.
pub fn input(path: &Path) -> Outcome<(String, BufReader<Box<dyn Read>>)> {
    if path == "-" {
        return Ok(("standard input".into(), BufReader::new(Box::new(io::stdin()))));
    }
    if open::is_store(path) {
        return fail(format_args!(
            "{} is a store, not an input file; the store comes first, so are the arguments swapped?",
            path.display()
        ));
    }
    let file = File::open(path).map_err(|error| Failure::from(error).within(path.display()))?;
    Ok((path.display().to_string(), BufReader::new(Box::new(file))))
}

impl Import {
    pub fn run(self, console: &Console) -> Outcome {
        if self.store.exists()
            && !open::is_store(&self.store)
            && !self.source.exists()
            && self.source != Path::new("-")
        {
            let (store, source) = (self.store.display(), self.source.display());
            return fail(format_args!(
                "{store} is not a store and {source} does not exist; the arguments look swapped: import STORE SOURCE"
            ));
        }
        let (name, source) = self.open_source()?;
        if self.at.is_some() && !matches!(source, Source::Vox(_)) {
            return fail(
                "--at shifts only a .vox file; to move other chunks, import them and then use `copy`",
            );
        }
        let is_new = !self.store.exists();
        let store = open::to_write_or_create(console, &self.store)?;
        let summary = match source {
            Source::Anvil => self.anvil(console, &store),
            Source::Vox(bytes) => {
                self.vox(console, &store, &bytes).map_err(|failure| failure.within(name))
            }
            Source::Json(input) => self.json(console, &store, &name, input),
        };
        let is_unused = is_new && store.counters().revision == 0;
        store.close()?;
        if is_unused && summary.as_ref().map_or(true, |summary| summary.answer.is_err()) {
            std::fs::remove_file(&self.store)?;
        }
        let Summary { answer, value, lines } = summary?;
        console.report(Answer::Yes, value, lines).and(answer)
    }

    fn open_source(&self) -> Outcome<(String, Source)> {
        let has_extension = |wanted: &str| {
            self.source.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
        };
        if self.source.is_dir() || has_extension("mca") {
            return Ok((String::new(), Source::Anvil));
        }
        let (name, mut input) = input(&self.source)?;
        let source = match input.fill_buf()? {
            start if start.starts_with(b"VOX ") || has_extension("vox") => {
                let mut bytes = Vec::new();
                input.take(limits::MAX_VOX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
                Source::Vox(bytes)
            }
            [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] => {
                return fail(format_args!(
                    "{name} is compressed; unpack it first, or for a Minecraft world give its folder"
                ));
            }
            _ => Source::Json(Box::new(input)),
        };
        Ok((name, source))
    }

    fn anvil(&self, console: &Console, store: &Store) -> Outcome<Summary> {
        let threads = std::thread::available_parallelism()
            .map_or(1, |cores| cores.get().min(MAX_PARSER_THREADS));
        let done = anvil::import(store, &self.source, &self.scope, threads, &console.job)?;
        done.unreadable.iter().for_each(|unreadable| console.warn(unreadable));
        let unreadable = done.unreadable.iter().map(|one| json!({ "file": one.file.to_string_lossy(), "chunk": one.column, "cause": one.cause.to_string() }));
        let value = json!({
            "columns": done.columns, "chunks": done.chunks, "blocks": done.blocks, "states": done.states,
            "blockEntities": done.block_entities, "entities": done.entities, "notes": done.notes,
            "unreadableCount": done.unreadable_count, "unreadable": unreadable.collect::<Vec<_>>(),
        });
        let mut lines = vec![
            format!(
                "Imported {} Minecraft chunks as {} chunks of 16³: {} blocks in {} states.",
                done.columns, done.chunks, done.blocks, done.states
            ),
            format!(
                "{} block entities became voxel state, and {} entities became records.",
                done.block_entities, done.entities
            ),
        ];
        lines.extend(done.notes);
        lines.extend(
            (done.unreadable_count > 0)
                .then(|| format!("Could not be read, and left out: {}.", done.unreadable_count)),
        );
        Ok(Summary { answer: Ok((done.unreadable_count == 0).into()), value, lines })
    }

    fn vox(&self, console: &Console, store: &Store, bytes: &[u8]) -> Outcome<Summary> {
        let intent = Intent::imported().recorded(true).cause("vox");
        let done = vox::import(
            store,
            bytes,
            &self.scope,
            self.at.unwrap_or_default(),
            &intent,
            &console.job,
        )?;
        let value = json!({
            "instances": done.instances, "hiddenInstances": done.hidden_instances, "placedVoxels": done.placed_voxels,
            "voxels": done.voxels, "colours": done.colours, "chunks": done.chunks, "revisions": done.revisions,
        });
        let lines = [
            format!(
                "Placed {} models ({} hidden in the editor) of {} voxels.",
                done.instances, done.hidden_instances, done.placed_voxels
            ),
            format!(
                "Without overlaps that is {} voxels in {} colours; {} chunks changed.",
                done.voxels, done.colours, done.chunks
            ),
        ];
        Ok(Summary {
            answer: Ok(Answer::Yes),
            value,
            lines: lines.into_iter().chain(undo_notice(&self.store, &done.revisions)).collect(),
        })
    }

    fn json(
        &self,
        console: &Console,
        store: &Store,
        name: &str,
        input: impl Read,
    ) -> Outcome<Summary> {
        let mut options = ImportOptions::default();
        (options.scope_key, options.allow_truncated) = (self.scope.clone(), self.allow_truncated);
        let done = chunkvault::json::import(store, input, &options, &console.job)
            .map_err(|error| Failure::from(error).within(name))?;
        if !done.unknown_fields.is_empty() {
            let fields: Vec<&str> = done.unknown_fields.iter().map(String::as_str).collect();
            console.warn(format_args!(
                "{name}: these fields are not known, and are not stored: {}",
                fields.join(", ")
            ));
        }
        if !self.scope.is_empty()
            && store.snapshot()?.find_scope(&self.scope)?.is_none()
            && done.chunks + done.records > 0
        {
            console.warn("--scope had no effect: records and the lines of a full export name their own scope");
        }
        let refused: Vec<String> =
            done.refused.iter().map(|error| format!("{name}: {error}")).collect();
        let imported = format!("{} chunks and {} records", done.chunks, done.records);
        let answer = match &refused[..] {
            [] if done.chunks + done.records == 0 => {
                console.warn(format_args!("{name} holds no chunks and no records"));
                Ok(Answer::Yes)
            }
            [] => Ok(Answer::Yes),
            [first, others @ ..] => {
                others.iter().for_each(|other| console.warn(other));
                let hint = if refused.iter().any(|cause| cause.contains("voxelStatesTruncated set"))
                {
                    " (--allow-truncated)"
                } else {
                    ""
                };
                fail(format_args!(
                    "{first}{hint}. Refused: {}. The other {imported} were imported; importing again is harmless",
                    refused.len()
                ))
            }
        };
        let value = json!({
            "chunks": done.chunks, "records": done.records, "unchanged": done.unchanged, "mintedIds": done.minted_ids,
            "unknownFields": done.unknown_fields, "refused": refused,
        });
        let mut lines =
            vec![format!("Imported {imported}; {} of them were there already.", done.unchanged)];
        lines.extend(
            (done.minted_ids > 0)
                .then(|| format!("Gave ids to {} elements that had none.", done.minted_ids)),
        );
        Ok(Summary { answer, value, lines })
    }
}
