//! The `import` command: what it is given, and what it does about data that it replaces.

mod sources;
mod way_back;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use chunkvault::importing::Replaced;
use chunkvault::{Run, Store};
use serde_json::{Value, json};

use crate::console::{Answer, Console, Failure, Outcome, fail};
use crate::formats::{self, has_extension};
use crate::open;
use crate::values::triple;

#[derive(clap::Args)]
pub struct Import {
    /// The store's file, made if need be
    store: PathBuf,
    /// A JSON file, - for standard input, a Minecraft world's folder or .mca file, a Luanti world's
    /// folder or map.sqlite, a .schem or a .vox file
    source: PathBuf,
    /// The scope for chunks, made if need be; records name their own [default: the public scope]
    #[arg(long, value_name = "KEY", default_value = "", hide_default_value = true)]
    scope: String,
    /// Where a .schem file's lowest corner goes, or how far to shift a .vox file, in voxels
    #[arg(long, value_name = "X,Y,Z", value_parser = triple::<i64>, allow_hyphen_values = true)]
    at: Option<[i64; 3]>,
    /// Take all of a game's world, so that `export --format` can give it back. This is the default
    #[arg(long)]
    whole: bool,
    /// Leave out a world's private files, such as players' data and passwords
    #[arg(long, conflicts_with = "whole")]
    no_private_files: bool,
    /// Take JSON chunks that say they lack some of their overrides
    #[arg(long)]
    allow_truncated: bool,
    /// Only say what would be imported, and what that would replace
    #[arg(long)]
    dry_run: bool,
    /// On a terminal, do not ask before replacing what the store holds
    #[arg(short, long, conflicts_with = "dry_run")]
    yes: bool,
    /// Paste a .schem file also where Minecraft has not generated the land, which it then never does
    #[arg(long)]
    ungenerated: bool,
    /// Leave out a .schem file's block entities if they are of another Minecraft version, rather than refuse
    #[arg(long)]
    drop_state: bool,
}

enum Source {
    Anvil,
    Luanti,
    /// These three with their name for messages.
    Schematic(String, Box<dyn Read>),
    Vox(String, Box<dyn Read>),
    Json(String, Box<dyn Read>),
}

/// What to print once all of it is saved.
struct Summary {
    answer: Outcome,
    value: Value,
    lines: Vec<String>,
    warnings: Vec<String>,
    replaced: Replaced,
    revisions: Vec<u64>,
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
        let source = self.open_source()?;
        if self.at.is_some() && !matches!(source, Source::Vox(..) | Source::Schematic(..)) {
            return fail(
                "--at shifts only a .vox file or a .schem file; to move other chunks, import them and then use `copy`",
            );
        }
        if self.dry_run {
            let summary = self.try_out(console, source)?;
            return self.report(console, summary);
        }
        let is_new = !self.store.exists();
        // The import of a world goes by the modes of all its files.
        let store = match source {
            Source::Json(..) | Source::Schematic(..) | Source::Vox(..) if self.source.is_file() => {
                open::to_copy_into(console, &self.store, &self.source)?
            }
            _ => open::to_write_or_create(console, &self.store)?,
        };
        if !is_new && !self.may_replace(console, &store)? {
            return console.report(
                Answer::No,
                json!({ "applied": false }),
                ["Nothing was imported.".into()],
            );
        }
        let first_revision = store.counters().revision;
        let is_all_recorded = matches!(source, Source::Vox(..) | Source::Schematic(..));
        let mut summary = self.read(console, &store, source, Run::Apply);
        match &mut summary {
            Ok(summary) => {
                let way_back = self.way_back(console, &store, &summary.revisions);
                if summary.replaced.is_empty() {
                    summary.lines.extend(way_back.filter(|_| is_all_recorded));
                } else {
                    let (amounts, way_back) =
                        (amounts(&summary.replaced), way_back.unwrap_or_default());
                    summary.warnings.push(format!("this replaced {amounts}. {way_back}"));
                }
            }
            Err(_) => self.warn_of_partial_import(console, &store, first_revision),
        }
        let is_unused = is_new && store.counters().revision == 0;
        store.close()?;
        if is_unused && summary.as_ref().map_or(true, |summary| summary.answer.is_err()) {
            std::fs::remove_file(&self.store)?;
        }
        self.report(console, summary?)
    }

    fn open_source(&self) -> Outcome<Source> {
        let is_in_folder = |name| self.source.join(name).is_file();
        if is_in_folder("world.mt")
            || is_in_folder("map.sqlite")
            || self.source.ends_with("world.mt")
        {
            return Ok(Source::Luanti);
        }
        if self.source.is_dir() || has_extension(&self.source, "mca") {
            return Ok(Source::Anvil);
        }
        let (name, mut input) = input(&self.source)?;
        let start = input.fill_buf()?;
        if start.starts_with(b"VOX ") || has_extension(&self.source, "vox") {
            return Ok(Source::Vox(name, Box::new(input)));
        }
        if formats::is_sqlite(start) && self.source.is_file() {
            return Ok(Source::Luanti);
        }
        if formats::is_schematic(&self.source, start) {
            return Ok(Source::Schematic(name, Box::new(input)));
        }
        formats::refuse_as_input(&name, &self.source, start)?;
        Ok(Source::Json(name, Box::new(input)))
    }

    fn try_out(&self, console: &Console, source: Source) -> Outcome<Summary> {
        let store = match self.store.exists() {
            true => open::to_run(console, &self.store, false)?.0,
            false => open::options(console).open_in_memory()?,
        };
        let mut summary = self.read(console, &store, source, Run::Dry)?;
        summary.lines.push(format!("This would replace {}.", amounts(&summary.replaced)));
        summary.lines.push("This was a dry run. Leave out --dry-run to do it.".into());
        Ok(summary)
    }

    /// Asks, if there is somebody to ask and anything to lose. A pipe cannot be read twice to see.
    fn may_replace(&self, console: &Console, store: &Store) -> Outcome<bool> {
        let can_read_twice =
            self.source != Path::new("-") && (self.source.is_file() || self.source.is_dir());
        if self.yes || !console.can_ask() || !can_read_twice {
            return Ok(true);
        }
        let source = self.open_source()?;
        let snapshot = store.snapshot()?;
        let is_new_scope = snapshot.find_scope(&self.scope)?.is_none();
        drop(snapshot);
        // JSON and a Minecraft world's dimensions also go into other scopes.
        if is_new_scope && !matches!(source, Source::Json(..) | Source::Anvil) {
            return Ok(true);
        }
        match self.read(console, store, source, Run::Dry) {
            Ok(summary) if summary.replaced.is_empty() => Ok(true),
            Ok(summary) => console.ask(format_args!(
                "This replaces {} in {}. Import anyway?",
                amounts(&summary.replaced),
                self.store.display()
            )),
            Err(Failure::Message(cause)) => fail(format_args!(
                "{cause}. Nothing was imported; --yes goes ahead without checking first"
            )),
            Err(failure) => Err(failure),
        }
    }

    fn report(&self, console: &Console, summary: Summary) -> Outcome {
        let Summary { answer, mut value, lines, warnings, replaced, revisions } = summary;
        warnings.iter().for_each(|warning| console.warn(warning));
        value["applied"] = (!self.dry_run).into();
        value["revisions"] = json!(revisions);
        value["replaced"] = json!({
            "chunks": replaced.chunks, "records": replaced.records, "settings": replaced.settings,
            "revisions": revisions,
        });
        console.report(Answer::Yes, value, lines).and(answer)
    }
}

fn amounts(Replaced { chunks, records, settings, .. }: &Replaced) -> String {
    match settings {
        0 => format!("{chunks} chunks and {records} records"),
        _ => format!("{chunks} chunks, {records} records and {settings} settings or files"),
    }
}
