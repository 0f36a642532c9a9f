//! Commands that work on a whole file.

use std::path::PathBuf;

use chunkvault::maintenance::{self, Copied, Damage, Packing};
use clap::Args;
use serde_json::{Value, json};

use crate::console::{Answer, Console, Outcome};
use crate::open;
use crate::values::{coordinates, show_bytes};

fn damage_values(damage: &[Damage]) -> Vec<Value> {
    let value = |one: &Damage| json!({ "table": one.table, "scopeKey": one.scope_key, "coordinates": one.at.map(coordinates), "recordKey": one.record_key, "message": one.message });
    damage.iter().map(value).collect()
}

pub fn copied_value(copied: &Copied) -> Value {
    json!({ "revision": copied.revision, "rows": copied.rows, "fileBytes": copied.file_bytes, "digest": hex::encode(copied.digest) })
}

fn packing(dense: bool) -> Packing {
    if dense { Packing::Dense } else { Packing::Unchanged }
}

#[derive(Args)]
pub struct Verify {
    /// The store's file
    store: PathBuf,
}

impl Verify {
    pub fn run(self, console: &Console) -> Outcome {
        // The check covers every save point, so it only remains to see that this one is there.
        if console.as_of.is_some() {
            open::snapshot(console, &open::to_read(console, &self.store)?)?;
        }
        let found = maintenance::verify_file(&self.store, &open::options(console), &console.job)
            .map_err(open::advise)?;
        let is_sound = found.damage_count == 0;
        let value = json!({ "sound": is_sound, "rows": found.rows, "damageCount": found.damage_count, "damage": damage_values(&found.damage) });
        let verdict = match is_sound {
            true => format!("Checked {} rows and every page. The store is sound.", found.rows),
            false => format!(
                "Faults found: {}. Do not write to this file; `chunkvault salvage` copies what is sound.",
                found.damage_count
            ),
        };
        console.report(is_sound, value, found.damage.iter().map(Damage::to_string).chain([verdict]))
    }
}

#[derive(Args)]
pub struct Salvage {
    /// The damaged store, which is not changed
    store: PathBuf,
    /// The new store's file
    new: PathBuf,
    /// Take what is missing from this backup
    #[arg(long, value_name = "BACKUP")]
    fill_from: Option<PathBuf>,
}

impl Salvage {
    pub fn run(self, console: &Console) -> Outcome {
        let backup = self.fill_from.map(|path| open::to_read(console, &path)).transpose()?;
        let snapshot = backup.as_ref().map(chunkvault::Store::snapshot).transpose()?;
        let done = maintenance::salvage(
            &self.store,
            &self.new,
            snapshot.as_ref(),
            &open::options(console),
            &console.job,
        )
        .map_err(|error| match error.kind() {
            chunkvault::ErrorKind::Damaged => crate::console::Failure::Message(format!(
                "{error}; nothing can be reached past this, so restore a backup"
            )),
            _ => open::advise(error),
        })?;
        let value = json!({ "chunks": done.chunks, "records": done.records, "lost": damage_values(&done.lost), "filled": damage_values(&done.filled) });
        let lines = done
            .lost
            .iter()
            .map(|lost| format!("lost: {lost}"))
            .chain(done.filled.iter().map(|filled| format!("filled: {filled}")));
        let losses = if done.lost.is_empty() {
            "Nothing was lost."
        } else {
            "What was lost is listed above."
        };
        let last = format!(
            "Wrote {} chunks and {} records to {}. {losses}",
            done.chunks,
            done.records,
            self.new.display()
        );
        console.report(done.lost.is_empty(), value, lines.chain([last]))
    }
}

#[derive(Args)]
pub struct Backup {
    /// The store's file
    store: PathBuf,
    /// The copy's file, which must not exist
    copy: PathBuf,
    /// Use the dense page codec: about half the size, and slower to write and read
    #[arg(long)]
    dense: bool,
}

impl Backup {
    pub fn run(self, console: &Console) -> Outcome {
        // The full check keeps a backup from sealing in what row checksums cannot see.
        let store = open::with(&open::options(console).scratch().full_check(true), &self.store)?;
        let copied = maintenance::backup(
            &open::snapshot(console, &store)?,
            &self.copy,
            packing(self.dense),
            &console.job,
        )?;
        let line = format!(
            "Wrote revision {} to {} ({}), and verified it.",
            copied.revision,
            self.copy.display(),
            show_bytes(copied.file_bytes)
        );
        console.report(
            Answer::Yes,
            copied_value(&copied),
            [line, format!("BLAKE3 of its rows: {}", hex::encode(copied.digest))],
        )
    }
}

#[derive(Args)]
pub struct Compact {
    /// The store's file; there must be room for a copy beside it
    store: PathBuf,
    /// Use the dense page codec, for a cold world: about half the size, and slower to read
    #[arg(long)]
    dense: bool,
}

impl Compact {
    pub fn run(self, console: &Console) -> Outcome {
        let before = self.store.metadata().map_or(0, |found| found.len());
        let copied = maintenance::compact(
            &self.store,
            packing(self.dense),
            &open::options(console),
            &console.job,
        )
        .map_err(open::advise)?;
        let mut value = copied_value(&copied);
        value["fileBytesBefore"] = before.into();
        console.report(
            Answer::Yes,
            value,
            [format!(
                "Compacted from {} to {}.",
                show_bytes(before),
                show_bytes(copied.file_bytes)
            )],
        )
    }
}
